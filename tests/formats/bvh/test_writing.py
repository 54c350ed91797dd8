import numpy as np
import pytest

from iktools.errors import InputError
from iktools.formats import load, save
from iktools.formats.bvh.parsing import parse
from iktools.maths import quaternions, vectors
from iktools.rig.character import Character
from iktools.rig.model import Stated
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from tests.support.cli import iktools
from tests.support.fbx import miss, new_motion, positions, swaying
from tests.support.node import needs_node, run_script, three_positions, validator_errors
from tests.support.real_rigs import SAMPLES

WALK = SAMPLES / "walk.bvh"


@needs_node
@pytest.mark.parametrize("name", ["humanoid.glb", "humanoid.fbx", "crane.glb", "walk.bvh"])
def test_three_js_replays_a_bvh_of_any_rig(name, tmp_path):
    motion = new_motion(rig := load(SAMPLES / name))
    save(rig, [motion], tmp_path / "a.bvh")
    theirs = run_script("play_bvh.js", tmp_path / "a.bvh")
    assert miss(motion, {name: np.transpose(it) for name, it in theirs.items()}) < 1e-5


def test_bones_that_slide_or_scale_get_position_channels_and_uneven_keys_even_frames(tmp_path):
    rig = load(SAMPLES / "fox.glb")
    rest, times, random = (
        rig.skeleton.rest,
        np.array([0, 0.1, 0.2, 0.3, 0.5]),
        np.random.default_rng(0),
    )
    wobble = 1.0 + 0.1 * random.normal(size=(len(rig.skeleton), 5))
    pose = Pose(rest.translation * wobble, rest.rotation, rest.scale * wobble)
    motion = swaying(Motion.of_poses(Character(rig), times, pose))
    save(rig, [motion], tmp_path / "a.bvh")
    assert len(parse((tmp_path / "a.bvh").read_bytes()).rows) == 6
    assert miss(motion, positions(load(tmp_path / "a.bvh"), "a", times)) < 1e-5


def test_a_bvh_keeps_its_hierarchy_unit_axes_and_reference_frame(tmp_path):
    lines = WALK.read_text().replace("Zrotation Xrotation", "Xrotation Zrotation", 3).splitlines()
    lines[-91] = " ".join(["0"] * len(lines[-1].split()))
    (tmp_path / "in.bvh").write_text("\n".join(lines))
    rig = load(tmp_path / "in.bvh", Stated(0.0254, "z"))
    save(rig, [Motion.of_clip(Character(rig), rig.clips[0])], tmp_path / "out.bvh")
    old, new = (parse((tmp_path / name).read_bytes()) for name in ("in.bvh", "out.bvh"))
    assert [vars(joint) for joint in new.joints] == [vars(joint) for joint in old.joints]
    assert new.frame_time == pytest.approx(old.frame_time)
    assert np.allclose(new.rows, old.rows, atol=1e-4)


def test_several_clips_are_refused(tmp_path):
    rig = load(WALK)
    with pytest.raises(InputError, match=r'holds one clip.*"a\.glb"'):
        save(rig, [new_motion(rig, "one"), new_motion(rig, "two")], tmp_path / "a.bvh")


@needs_node
def test_a_glb_of_it_is_in_metres(tmp_path):
    path = tmp_path / "a.glb"
    assert iktools("bake", WALK, "--unit", "cm", "-o", path).code == 0
    assert validator_errors(path) == []
    rig = load(WALK, Stated(0.01))
    walk = Motion.of_clip(Character(rig), rig.clips[0])
    theirs = three_positions(path, "walk", walk.times)[:, rig.skeleton.nodes]
    assert miss(walk, dict(zip(rig.skeleton.names, theirs.swapaxes(0, 1), strict=True))) < 1e-5
    assert len(load(path).skeleton.bones) == 25


def test_a_long_take_is_written_by_chunks_and_read_as_float32(tmp_path, monkeypatch):
    rig = load(WALK)
    motion = Motion.of_clip(Character(rig), rig.clips[0])
    turn = quaternions.about(vectors.Y, 15.0 * motion.times)  # several times round
    spinning = motion.edited(lambda pose, frames: pose.with_rotation(0, turn[:, frames]))
    whole = save(rig, [spinning], tmp_path / "whole.bvh").data
    monkeypatch.setattr("iktools.rig.motion._JOINT_FRAMES_AT_ONCE", 3 * len(rig.skeleton))
    chunked = save(rig, [spinning], tmp_path / "chunked.bvh").data
    wanted = parse(whole).rows
    monkeypatch.setattr("iktools.formats.bvh.parsing._MOST_DOUBLES", 0)
    assert parse(chunked).rows.dtype == np.float32
    np.testing.assert_allclose(parse(chunked).rows, wanted, atol=1e-4)
    assert np.ptp(wanted[:, 3:6]) > 400.0
    back = load(tmp_path / "chunked.bvh")
    played = Motion.of_clip(Character(back), back.clips[0]).world(slice(None))
    np.testing.assert_allclose(played, spinning.world(slice(None)), atol=1e-3)

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from iktools.formats import load, output_suffix, save
from iktools.formats.fbx.objects import Objects, name_of
from iktools.formats.fbx.records import read_tree
from iktools.formats.terrain import terrain_triangles
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from tests.support.cli import iktools, refusal
from tests.support.fbx import (
    SAMPLE,
    as_text,
    miss,
    needs_sdk,
    new_motion,
    positions,
    sample_with,
    swaying,
    through_sdk,
)
from tests.support.node import needs_node, three_positions, validator_errors
from tests.support.real_rigs import SAMPLES

PIVOTS = {"RotationPivot": (1, 2, 3), "ScalingPivot": (3, -1, 2), "RotationOffset": (0, 2, 1)}
VARIANTS = {
    "as it is": {},
    "Z up, in inches": {
        "": {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1, "UnitScaleFactor": 2.54}
    },
    "pivots, orders and post-rotations": {
        "LeftArm": PIVOTS | {"RotationOrder": 4, "Lcl Scaling": (2, 2, 2)},
        "Spine": {"PostRotation": (20, -40, 70), "RotationOrder": 1},
        "Hips": PIVOTS | {"RotationOrder": 3, "ScalingOffset": (1, 1, 0)},
    },
    "left-handed": {"": {"FrontAxisSign": -1}},
    "scale that is not inherited": {
        "Spine": PIVOTS | {"Lcl Scaling": (1, 2, 3)},
        "Spine1": {"InheritType": 0, "Lcl Scaling": (2, 1, 1)},
        "Spine2": {"InheritType": 2},
        "LeftUpLeg": {"Lcl Scaling": (2, 2, 2)},
        "LeftLeg": {"InheritType": 2},
    },
}


@cache
def sample():
    return load(SAMPLE)


def walk():
    return Motion.of_clip(Character(sample()), sample().clips[2])


def written(rig, motions, path):
    save(rig, motions, path)
    return load(path)


def contents(item):
    return item.name, item.fields, [contents(child) for child in item.children]


def test_the_records_come_back_byte_for_byte():
    assert read_tree(SAMPLE.read_bytes()).to_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_take_replays_on_bones_that_had_no_curves(variant, tmp_path):
    (path := tmp_path / "in.fbx").write_bytes(sample_with(VARIANTS[variant], takes=False))
    rig = load(path)
    motion = new_motion(rig)
    copy = written(rig, [motion], tmp_path / "out.fbx")
    assert miss(motion, positions(copy, "new", motion.times)) < 1e-5


@needs_sdk
@pytest.mark.parametrize("variant", list(VARIANTS)[:3])
def test_the_autodesk_sdk_replays_it_past_the_limits_of_the_knees(variant, tmp_path):
    (path := tmp_path / "in.fbx").write_bytes(sample_with(VARIANTS[variant]))
    motion = new_motion(rig := load(path))
    (note,) = save(rig, [motion], tmp_path / "out.fbx").notes
    assert '"mixamorig:LeftLeg" and "mixamorig:RightLeg"' in note
    assert miss(motion, positions(through_sdk(tmp_path / "out.fbx"), "new", motion.times)) < 1e-4


def test_takes_are_replaced_and_added_in_one_save_and_all_else_stays(tmp_path):
    head = [sample().skeleton.names.index("mixamorig:Head")]
    motions = [
        swaying(walk(), head),
        swaying(walk(), head[:1], "copy"),
        new_motion(sample(), "crouch"),
    ]
    motions[2] = swaying(
        Motion.of_poses(Character(sample()), motions[2].times, sample().skeleton.rest, "crouch"),
        head,
    )
    copy = written(sample(), motions, tmp_path / "out.fbx")
    assert [clip.name for clip in copy.clips] == ["idle", "crouch", "walk", "copy"]
    for motion in motions:
        assert miss(motion, positions(copy, motion.name, motion.times)) < 1e-5
    old, new = (Objects(path.read_bytes()) for path in (SAMPLE, tmp_path / "out.fbx"))
    for kind in (b"Model", b"Geometry", b"Deformer", b"Material", b"NodeAttribute"):
        assert list(map(contents, old.all(kind))) == list(map(contents, new.all(kind)))

    def curves(objects, take):
        (stack,) = (it for it in objects.all(b"AnimationStack") if name_of(it) == take)
        return {
            (name_of(model), name): [contents(curve)[2] for curve in objects.parts(group)]
            for group in objects.parts(objects.parts(stack)[0])
            for model, name in objects.targets(group)
        }

    assert curves(new, b"idle") == curves(old, b"idle")
    changed = [
        key for key, keys in curves(new, b"walk").items() if keys != curves(old, b"walk")[key]
    ]
    assert changed == [(b"mixamorig:Head", b"Lcl Rotation")]
    assert len(new.all(b"AnimationCurve")) == sum(
        3 * len(curves(new, it.name.encode())) for it in copy.clips
    )


def test_a_part_of_a_take_starts_at_zero(tmp_path):
    part = replace(walk().picked(np.arange(15, 46), np.arange(31) / 60), name="part")
    copy = written(sample(), [part], tmp_path / "out.fbx")
    assert copy.clips[-1].duration == pytest.approx(0.5)
    assert miss(part, positions(copy, "part", part.times)) < 1e-5


@needs_node
def test_a_glb_of_it_has_the_skin_the_colours_and_every_clip(tmp_path):
    report = iktools("bake", SAMPLE, "-o", path := tmp_path / "out.glb", "--json").json
    assert "left out" in report["notes"][-1]
    assert validator_errors(path) == []
    copy = load(path)
    assert [clip.name for clip in copy.clips] == ["idle", "crouch", "walk"]
    assert [mesh.colour for mesh in copy.meshes] == [mesh.colour for mesh in sample().meshes]
    assert np.allclose(terrain_triangles(copy)[0], terrain_triangles(sample())[0], atol=1e-5)
    theirs, skeleton = three_positions(path, "walk", walk().times), sample().skeleton
    assert (
        miss(
            walk(), dict(zip(skeleton.names, theirs[:, skeleton.nodes].swapaxes(0, 1), strict=True))
        )
        < 1e-5
    )


def test_what_cannot_be_patched_is_refused_with_what_can(tmp_path):
    (text := tmp_path / "text.fbx").write_bytes(as_text(SAMPLE.read_bytes()))
    for model, cause in ((text, "ASCII"), (SAMPLES / "humanoid.glb", "not an FBX")):
        message = refusal("bake", model, "--clip", "walk", "--lock-feet", "-o", tmp_path / "a.fbx")
        assert cause in message
        assert '"a.glb"' in message
    assert not (tmp_path / "a.fbx").exists()
    assert [output_suffix(it) for it in (sample(), load(text))] == [".fbx", ".glb"]


def test_diff_finds_nothing_broken_between_it_and_its_gltf():
    report = iktools("diff", SAMPLE, SAMPLES / "humanoid.glb", "--json").json
    assert [(it["kind"], it["breaking"]) for it in report["changes"]] == [("model-scale", False)]


def test_other_curves_of_a_take_come_along_unless_it_is_retimed(tmp_path):
    objects = Objects(SAMPLE.read_bytes())
    (layer,) = objects.parts(objects.all(b"AnimationStack")[2])
    group = objects.add(b"AnimationCurveNode", b"AnimCurveNode", b"Visibility", [])
    objects.connect(group, layer)
    objects.connect(group, objects.all(b"Model")[-1], b"Visibility")
    objects.connect(objects.add_copy(objects.all(b"AnimationCurve")[0]), group, b"d|Visibility")
    (tmp_path / "in.fbx").write_bytes(objects.to_bytes())
    rig = load(tmp_path / "in.fbx")
    motion = swaying(Motion.of_clip(Character(rig), rig.clips[2]), rig.skeleton.bones[:1])
    slower = motion.picked(np.arange(len(motion.times)), 2.0 * motion.times)
    kept, lost = (save(rig, [it], tmp_path / "out.fbx") for it in (motion, slower))
    assert [it.data.count(b"d|Visibility") for it in (kept, lost)] == [1, 0]
    assert (kept.notes, lost.notes) == (
        (),
        ('"walk" is retimed, so it has no curves for "Visibility".',),
    )

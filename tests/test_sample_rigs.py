import json
from functools import cache

import numpy as np
import pytest

from iktools.formats import load
from iktools.formats.gltf.accessors import read_accessor
from iktools.maths import transforms, vectors
from iktools.rig.clip import find_clip
from iktools.rig.kinematics import world_transforms
from sample_rigs.make import FIGURES, make
from tests.support.gltf import open_document
from tests.support.node import needs_node, three_positions, validator_errors
from tests.support.real_rigs import SAMPLES

CLIPS = [("humanoid", clip) for clip in ("idle", "crouch", "walk")]
CLIPS += [("fox", "idle"), ("fox", "walk")]


@cache
def sample(name):
    return load(SAMPLES / f"{name}.glb")


def played(name, clip_name):
    """(times, world transforms), on the keys and between them."""
    rig = sample(name)
    clip = find_clip(rig.clips, clip_name)
    times = np.linspace(0.0, clip.duration, 241)
    return times, world_transforms(rig.skeleton, clip.sample(times))


def joint(world, name):
    return world[:, 3, sample("humanoid").skeleton.names.index(f"mixamorig:{name}")]


def surface(name, world):
    """(3, vertices, frames)"""
    moved = []
    for mesh in sample(name).meshes:
        skin, points = mesh.skin, mesh.vertices[..., None]
        if skin is None:
            moved.append(transforms.apply_to_point(world[:, :, [mesh.joint]], points))
            continue
        bones = transforms.multiply(world[:, :, skin.joints], skin.inverse_binds[..., None])
        slots = zip(skin.influences, skin.weights[..., None], strict=True)
        moved.append(sum(transforms.apply_to_point(bones[:, :, i], points) * w for i, w in slots))
    return np.concatenate(moved, axis=1)


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(approximately, value))
    return pytest.approx(value, abs=1e-5) if isinstance(value, float) else value


def test_the_committed_files_are_what_the_script_makes(tmp_path):
    make(tmp_path)
    for name in FIGURES:
        made, committed = open_document(tmp_path / name), open_document(SAMPLES / name)
        for node in committed.root.data["nodes"]:
            if node.get("scale") == [1, 1, 1]:  # a released sample keeps its bytes
                del node["scale"]
        assert made.root.data == approximately(committed.root.data)
        for index, accessor in enumerate(made.root.data["accessors"]):
            pair = (read_accessor(file, index, accessor["type"]) for file in (made, committed))
            assert np.allclose(*pair, atol=1e-5)
    for name in ("humanoid.fbx", "walk.bvh"):
        made, committed = (load(folder / name) for folder in (tmp_path, SAMPLES))
        for clips in zip(made.clips, committed.clips, strict=True):
            poses = (clip.sample(np.linspace(0.0, 1.0, 7)) for clip in clips)
            assert np.allclose(*(world_transforms(made.skeleton, it) for it in poses), atol=1e-3)


@needs_node
@pytest.mark.parametrize("name", FIGURES)
def test_a_sample_is_valid(name):
    assert validator_errors(SAMPLES / name) == []


@needs_node
@pytest.mark.parametrize(("name", "clip"), CLIPS)
def test_three_js_plays_a_sample_as_we_do(name, clip):
    times, world = played(name, clip)
    theirs = three_positions(SAMPLES / f"{name}.glb", clip, times)
    assert np.abs(theirs[:, list(sample(name).skeleton.nodes)] - world[:, 3]).max() < 1e-4


@pytest.mark.parametrize("name", ["humanoid", "fox", "crane", "bumps"])
def test_a_sample_stands_on_the_ground(name):
    assert surface(name, sample(name).rest_world)[1].min() == pytest.approx(0.0, abs=1e-6)


def test_the_humanoid_is_175_centimetres_under_a_scaled_node():
    rest = sample("humanoid").rest_world
    assert surface("humanoid", rest)[1].max() == pytest.approx(1.75, abs=0.005)
    bones = list(sample("humanoid").skeleton.bones)
    assert transforms.mean_scale(rest[:, :, bones]) == pytest.approx(0.01)
    assert joint(rest, "LeftToeBase")[2] > joint(rest, "LeftFoot")[2]
    assert joint(rest, "LeftHand")[0] > 0.0 > joint(rest, "RightHand")[0]


@pytest.mark.parametrize("side", ["Left", "Right"])
@pytest.mark.parametrize(
    ("limb", "lengths", "points"),
    [(("Arm", "ForeArm", "Hand"), (0.32, 0.29), -1), (("UpLeg", "Leg", "Foot"), (0.43, 0.42), 1)],
)
def test_a_limb_has_its_length_and_bends_a_little_the_right_way(side, limb, lengths, points):
    root, middle, tip = (joint(sample("humanoid").rest_world, side + name)[:, 0] for name in limb)
    upper, lower = middle - root, tip - middle
    assert (vectors.length(upper), vectors.length(lower)) == pytest.approx(lengths, abs=1e-9)
    assert np.degrees(vectors.angle_between(upper, lower)) == pytest.approx(4.0)
    assert np.sign(upper[2] - lower[2]) == points


@pytest.mark.parametrize(("name", "clip"), CLIPS)
def test_a_clip_loops_and_keeps_to_the_ground(name, clip):
    _, world = played(name, clip)
    assert np.allclose(world[..., 0], world[..., -1], atol=1e-5)
    assert np.abs(surface(name, world[..., ::3])[1].min(axis=0)).max() < 5e-4


@pytest.mark.parametrize("clip", ["idle", "crouch"])
def test_standing_feet_stay_at_their_rest_place(clip):
    _, world = played("humanoid", clip)
    for name in ("LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase"):
        assert np.abs(joint(world, name) - joint(sample("humanoid").rest_world, name)).max() < 1e-4


@pytest.mark.parametrize(("name", "speed", "duration"), [("humanoid", 1.2, 1.0), ("fox", 0.4, 0.8)])
def test_whatever_touches_the_ground_in_a_walk_moves_back_at_one_speed(name, speed, duration):
    times, world = played(name, "walk")
    assert times[-1] == pytest.approx(duration)
    keys = slice(None, None, 240 // round(60 * duration))
    points = surface(name, world[..., keys])
    touching = (points[1, :, 1:] < 1e-5) & (points[1, :, :-1] < 1e-5)
    velocity = (np.diff(points) / np.diff(times[keys]))[:, touching]
    assert touching.any(axis=0).all()
    slide = vectors.length(velocity + speed * vectors.Z)
    assert np.median(slide) < 1e-5
    assert slide.max() < 0.02 * speed  # the sole flexes at the ball


def test_a_planted_toe_moves_back_at_exactly_the_walks_speed():
    times, world = played("humanoid", "walk")
    stance = (times >= 0.14) & (times <= 0.6)
    on_ground = (joint(world, "LeftToeBase") + 1.2 * times * vectors.Z)[:, stance]
    assert np.ptp(on_ground, axis=1).max() < 5e-4


def test_the_doorknob_is_out_of_reach_at_rest_and_within_it_in_the_crouch():
    entities = json.loads((SAMPLES / "ik_doorknob.json").read_text())["entities"]
    knob = np.array([e["position"] for e in entities if e["name"] == "doorknob"]).T
    at_rest = vectors.length(joint(sample("humanoid").rest_world, "RightArm") - knob)
    crouched = vectors.length(joint(played("humanoid", "crouch")[1], "RightArm") - knob)
    assert (at_rest[0], crouched[0]) == pytest.approx((0.66, 0.48), abs=5e-4)
    assert crouched == pytest.approx(0.48, abs=0.005)


def test_the_fox_has_25_bones_with_a_tail_of_five():
    skeleton = sample("fox").skeleton
    names = [skeleton.names[bone] for bone in skeleton.bones]
    assert len(set(names)) == len(names) == 25
    assert len(skeleton.path(skeleton.names.index("Tail1"), skeleton.names.index("Tail5"))) == 5


def test_the_crane_is_a_chain_of_rigid_meshes():
    crane = sample("crane")
    assert not crane.has_skin
    assert crane.skeleton.names == ("Base", "Turret", "Boom", "Jib", "Hook")
    assert crane.skeleton.parents == (-1, 0, 1, 2, 3)
    assert {mesh.joint for mesh in crane.meshes} == set(range(5))


def test_the_bumps_are_a_low_strip():
    points = surface("bumps", sample("bumps").rest_world)[..., 0]
    assert points.min(axis=1) == pytest.approx([-1.5, 0.0, -1.0])
    assert points.max(axis=1) == pytest.approx([1.5, 0.12, 9.0])

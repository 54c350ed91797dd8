import base64
import copy
import json
from dataclasses import replace

import numpy as np
import pytest

from iktools.errors import InputError
from iktools.formats import encode, load
from iktools.formats.gltf.accessors import read_accessor
from iktools.formats.gltf.reading import read_rig
from iktools.maths import quaternions, vectors
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from iktools.rig.skeleton import build_skeleton
from tests.support.gltf import open_document
from tests.support.node import needs_node, three_positions, validator_errors
from tests.support.real_rigs import SAMPLES, each_real_rig, real_path

TIMES = np.linspace(0.0, 1.0, 5)
PNG = b"\x89PNG\r\n\x1a\n and the rest"
PATCHED = {"accessors", "animations", "buffers", "bufferViews", "images", "nodes"}


def motion_of(rig, name, times, pose):
    return Motion.of_poses(Character(rig), times, pose, name)


def wobble(rig, times=TIMES):
    """The rig's first clip, or its rest pose, with every bone turned a little."""
    pose = rig.clips[0].sample(times) if rig.clips else rig.skeleton.rest.held_for(len(times))
    bones = list(rig.skeleton.bones)
    noise = np.random.default_rng(1).normal(0.0, 0.1, (3, len(bones), len(times)))
    turned = quaternions.multiply(pose.rotation[:, bones], quaternions.from_rotation_vector(noise))
    motion = motion_of(rig, "baked", times, pose.with_rotations(bones, turned))
    return replace(motion, source=rig.clips[0] if rig.clips else None)


def reopen(folder, data):
    (folder / "out.glb").write_bytes(data)
    return open_document(folder / "out.glb")


def bake(folder, document, clip_of=wobble):
    rig = read_rig(document)
    return reopen(folder, encode(rig, [clip_of(rig)], folder / "out.glb").data)


def assert_replays(written, skeleton, clip):
    rig = load(written.path)
    wanted = world_transforms(skeleton, clip.pose(slice(None)))[:, 3]
    found = world_transforms(rig.skeleton, rig.clips[-1].sample(clip.times))[:, 3]
    assert np.abs(found - wanted).max() <= 1e-5 * np.abs(wanted).max()


def channels(document):
    """{(node, path): (times, values)} of the last clip."""
    animation, found = document.root.data["animations"][-1], {}
    for channel in animation["channels"]:
        sampler = animation["samplers"][channel["sampler"]]
        kind = document.item("accessors", sampler["output"]).text("type")
        found[channel["target"].get("node"), channel["target"]["path"]] = (
            read_accessor(document, sampler["input"], "SCALAR")[:, 0],
            read_accessor(document, sampler["output"], kind),
        )
    return found


def small_gltf(folder, weights=(0, 1, 1, 0), interpolation="LINEAR", **changes):
    """Two nodes, and a clip of 1 s on two morphs, whose times and values are in two buffers."""
    values = np.array(weights, "<f4").tobytes()
    times = np.array((0, 1), "<f4").tobytes() + b"!"  # leaves the next buffer out of line
    (folder / "morph values.bin").write_bytes(values)
    sampler = {"input": 0, "output": 1, "interpolation": interpolation}
    channel = {"sampler": 0, "target": {"node": 1, "path": "weights"}}
    root = {
        "asset": {"version": "2.0", "copyright": "© us"},
        "nodes": [
            {"children": [1], "matrix": [0, 2, 0, 0, -2, 0, 0, 0, 0, 0, 2, 0, 1, 2, 3, 1]},
            {"translation": [0, 1, 0]},
        ],
        "buffers": [
            {"byteLength": 9, "uri": "data:;base64," + base64.b64encode(times).decode()},
            {"byteLength": len(values), "uri": "morph%20values.bin"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 8}, {"buffer": 1, "byteLength": len(values)}],
        "accessors": [
            {"bufferView": view, "componentType": 5126, "count": count, "type": "SCALAR"}
            for view, count in enumerate((2, len(weights)))
        ],
        "animations": [{"name": "smile", "samplers": [sampler], "channels": [channel]}],
    }
    (folder / "in.gltf").write_text(json.dumps(root | changes))
    return open_document(folder / "in.gltf")


@each_real_rig()
def test_a_real_rig_replays_the_clip_and_keeps_everything_else(name, tmp_path):
    document = open_document(real_path(name))
    before, rig = copy.deepcopy(document.root.data), load(document.path)
    written = bake(tmp_path, document)
    after = written.root.data
    assert document.root.data == before
    assert_replays(written, rig.skeleton, wobble(rig))
    assert all(after[key] == before[key] for key in before.keys() - PATCHED)
    for key in ("accessors", "animations"):
        assert after[key][: document.count(key)] == before.get(key, [])
    assert all(written.view(i) == document.view(i) for i in range(document.count("bufferViews")))
    assert np.allclose(load(written.path).rest_world, rig.rest_world)


@needs_node
@each_real_rig()
def test_a_real_rig_gains_no_validator_error(name, tmp_path):
    errors = validator_errors(bake(tmp_path, open_document(real_path(name))).path)
    assert not errors or set(errors) <= set(validator_errors(real_path(name)))


@needs_node
@pytest.mark.parametrize("name", ["humanoid", "fox", "crane"])
def test_three_js_plays_a_baked_sample_to_the_same_positions(name, tmp_path):
    written = bake(tmp_path, open_document(SAMPLES / f"{name}.glb"))
    rig, times = load(written.path), np.array([0.0, 0.1, 0.5, 0.93, 1.0])
    ours = world_transforms(rig.skeleton, rig.clips[-1].sample(times))[:, 3]
    theirs = three_positions(written.path, "baked", times)[:, list(rig.skeleton.nodes)]
    assert np.abs(ours - theirs).max() < 1e-4
    assert validator_errors(written.path) == []


def test_an_animated_matrix_becomes_trs_and_another_stays(tmp_path):
    document = small_gltf(tmp_path)
    node = bake(tmp_path, document).root.data["nodes"][0]
    assert "matrix" not in node
    assert (node["translation"], node["scale"], node["children"]) == ([1, 2, 3], [2, 2, 2], [1])

    def child_only(rig):
        return motion_of(rig, "up", TIMES, rig.skeleton.rest.held_for(5).with_translation(1, TIMES))

    assert bake(tmp_path, document, child_only).root.data["nodes"] == document.root.data["nodes"]


def test_signs_are_unrolled_still_tracks_are_left_out_and_constant_ones_are_short(tmp_path):
    def spin(rig):
        turns = quaternions.about(vectors.Y, 6.0 * TIMES) * [1, -1, -1, 1, -1]
        pose = rig.skeleton.rest.held_for(5).with_rotations([1], turns[:, None])
        pose.rotation[:, 0, ::2] *= -1.0
        return motion_of(rig, "spin", TIMES, pose.with_translation(1, vectors.X))

    found = channels(bake(tmp_path, small_gltf(tmp_path), spin))
    assert found.keys() == {(1, "rotation"), (1, "translation")}
    assert found[1, "translation"][0].tolist() == [0, 1]
    keys = found[1, "rotation"][1]
    assert ((keys[1:] * keys[:-1]).sum(axis=1) > 0).all()


@pytest.mark.parametrize("times", [[0.0], [0.0, 1.0, 2.5]])
def test_a_clip_of_the_rest_pose_keeps_a_channel_and_its_duration(tmp_path, times):
    def still(rig):
        return motion_of(rig, "still", np.array(times), rig.skeleton.rest)

    written = bake(tmp_path, small_gltf(tmp_path), still)
    assert len(channels(written)) == 1
    assert load(written.path).clips[-1].duration == times[-1]


def test_times_increase_strictly_after_rounding(tmp_path):
    times = np.array([-1.0, 0.0, 0.1, 1000.0, 1000.00001])
    written = bake(tmp_path, small_gltf(tmp_path), lambda rig: wobble(rig, times))
    assert channels(written)[1, "rotation"][0].tolist() == [0, float(np.float32(0.1)), 1000]


def test_a_clip_can_replace_its_own_source_and_still_carry_its_morphs(tmp_path):
    written = bake(tmp_path, small_gltf(tmp_path), lambda rig: replace(wobble(rig), name="smile"))
    assert [clip.name for clip in load(written.path).clips] == ["smile"]
    times, weights = channels(written)[1, "weights"]
    assert (times.tolist(), weights.ravel().tolist()) == ([0, 1], [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("interpolation", "stored", "first_morph"),
    [
        ("LINEAR", (0, 1, 1, 0), [1, 0.75, 0.5, 0.25, 0]),
        ("STEP", (0, 1, 1, 0), [1, 0, 0, 0, 0]),
        ("CUBICSPLINE", (0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0), [1, 0.84375, 0.5, 0.15625, 0]),
    ],
)
def test_morphs_follow_the_source_clips_own_time(tmp_path, interpolation, stored, first_morph):
    document = small_gltf(tmp_path, stored, interpolation)
    written = bake(tmp_path, document, lambda rig: replace(wobble(rig), source_times=1.0 - TIMES))
    weights = channels(written)[1, "weights"][1].reshape(5, 2)
    assert weights.tolist() == [[weight, 1 - weight] for weight in first_morph]


def test_morphs_do_not_lengthen_a_shorter_clip(tmp_path):
    written = bake(tmp_path, small_gltf(tmp_path), lambda rig: wobble(rig, TIMES / 2))
    assert load(written.path).clips[-1].duration == 0.5


def test_a_material_track_is_carried(tmp_path):
    pointer = {"KHR_animation_pointer": {"pointer": "/materials/0/alphaCutoff"}}
    channel = {"sampler": 0, "target": {"path": "pointer", "extensions": pointer}}
    animation = {"samplers": [{"input": 0, "output": 1}], "channels": [channel]}
    document = small_gltf(tmp_path, (0, 1), animations=[animation])
    written = bake(tmp_path, document, lambda rig: replace(wobble(rig), source_times=TIMES / 2))
    assert channels(written)[None, "pointer"][1].ravel().tolist() == (TIMES / 2).tolist()


def test_images_are_embedded_and_those_that_cannot_be_are_listed(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "skin.png").write_bytes(PNG)
    (folder / "notes.txt").write_text("no image")
    (tmp_path / "outside.png").write_bytes(PNG)
    kept = ["absent.png", "https://example.invalid/a.png", "notes.txt", "../outside.png"]
    uris = ["skin.png", "data:image/png;base64," + base64.b64encode(PNG).decode(), *kept]
    document = small_gltf(folder, images=[{"name": "skin", "uri": uri} for uri in uris])
    written = bake(tmp_path, document)
    images = written.root.data["images"]
    for image in images[:2]:
        assert (image["name"], image["mimeType"], image.get("uri")) == ("skin", "image/png", None)
        assert written.view(image["bufferView"])[0] == PNG
    assert [image["uri"] for image in images[2:]] == kept
    rig = load(document.path)
    (note,) = encode(rig, [wobble(rig)], tmp_path / "out.glb").notes
    assert all(uri in note for uri in kept)
    assert [buffer.keys() for buffer in written.root.data["buffers"]] == [{"byteLength"}]
    assert all(view.get("byteOffset", 0) % 4 == 0 for view in written.root.data["bufferViews"])


@pytest.mark.parametrize("marked", [True, False])
def test_a_meshopt_placeholder_moves_behind_the_data(tmp_path, marked):
    name = "EXT_meshopt_compression"
    root = small_gltf(tmp_path).root.data
    placeholder = {"byteLength": 64} | (
        {"extensions": {name: {"fallback": True}}} if marked else {}
    )
    packed = {"buffer": 2, "byteOffset": 4, "byteLength": 8}
    views = [view | {"buffer": view["buffer"] + 1} for view in root["bufferViews"]]
    views.append({"buffer": 0, "byteLength": 64, "extensions": {name: packed}})
    buffers = [placeholder, *root["buffers"]]
    document = small_gltf(tmp_path, buffers=buffers, bufferViews=views, extensionsUsed=[name])
    after = bake(tmp_path, document).root.data
    assert after["buffers"][1:] == [placeholder]
    moved = {name: {"buffer": 0, "byteOffset": 16, "byteLength": 8}}
    assert after["bufferViews"][2] == {"buffer": 1, "byteLength": 64, "extensions": moved}


def test_nan_in_the_source_does_not_reach_the_copy(tmp_path):
    written = bake(tmp_path, small_gltf(tmp_path, extras={"mass": float("nan"), "kept": 1}))
    assert written.root.data["extras"] == {"mass": None, "kept": 1}


@pytest.mark.parametrize(("size", "cause"), [(None, "no such file"), (4, "cut short")])
def test_a_damaged_buffer_is_refused(tmp_path, size, cause):
    document, side_file = small_gltf(tmp_path), tmp_path / "morph values.bin"
    side_file.unlink()
    if size:
        side_file.write_bytes(bytes(size))
    with pytest.raises(InputError, match=rf"in\.gltf: buffer.*{cause}"):
        bake(tmp_path, document)


def test_a_pose_with_nan_is_refused(tmp_path):
    def broken(rig):
        return motion_of(
            rig, "bad", TIMES, wobble(rig).pose(slice(None)).with_translation(1, np.nan)
        )

    with pytest.raises(InputError, match='clip "bad": a translation is NaN'):
        bake(tmp_path, small_gltf(tmp_path), broken)


@pytest.fixture
def inline_arm():
    """A skeleton whose children are listed before their parents, and a clip for it."""
    rest = Pose(np.ones((3, 3, 1)), np.tile(quaternions.IDENTITY, 3)[..., None], np.ones((3, 3, 1)))
    skeleton = build_skeleton(["手", "", "root"], [1, 2, -1], rest)
    turns = quaternions.about(vectors.Z, TIMES)[:, None]
    return skeleton, motion_of(
        Rig(skeleton), "wave", TIMES, skeleton.rest.held_for(5).with_rotations([1], turns)
    )


def test_an_inline_skeleton_keeps_its_node_indices(tmp_path, inline_arm):
    skeleton, clip = inline_arm
    written = reopen(tmp_path, encode(Rig(skeleton), [clip], tmp_path / "out.glb").data)
    found = load(written.path).skeleton
    assert (found.names, found.nodes) == (skeleton.names, skeleton.nodes)
    assert_replays(written, skeleton, clip)


@needs_node
def test_an_inline_skeleton_is_valid_and_the_validator_can_tell(tmp_path, inline_arm):
    data = encode(Rig(inline_arm[0]), inline_arm[1:], tmp_path / "out.glb").data
    assert validator_errors(reopen(tmp_path, data).path) == []
    assert validator_errors(reopen(tmp_path, data.replace(b'"node":1', b'"node":9')).path)

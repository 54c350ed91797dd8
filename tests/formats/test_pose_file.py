import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools.errors import InputError
from iktools.formats import load
from iktools.formats.pose_file import load_pose
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import column
from iktools.maths.spaces import GLTF, SPACES
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from tests.support.gltf import GltfBuilder
from tests.support.node import needs_node, run_script
from tests.support.real_rigs import ROOT, SAMPLES

HUMANOID = SAMPLES / "humanoid.glb"
HERO = Character(load(HUMANOID))
SKELETON = HERO.skeleton
STRIDE = HERO.rig.clips[2].sample(np.array([0.3]))
TURN = [0, 0, 0.6, 0.8]
PLACEMENT = transforms.compose(column((1, 2, 3)), column(TURN), column((2, 2, 2)))


@pytest.fixture
def load(tmp_path):
    def load(document, character=HERO, space=GLTF, encoding="utf-8"):
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / "pose.json").write_text(text, encoding)
        return load_pose(tmp_path / "pose.json", character, space)

    return load


def written(transform, space=GLTF):
    position, rotation, scale = transforms.decompose(transform)
    return {
        "position": space.point_out(position)[:, 0].tolist(),
        "rotation": space.rotation_out(rotation)[:, 0].tolist(),
        "scale": space.scale_out(scale)[:, 0].tolist(),
    }


def by_name(every_transform, space=GLTF):
    return {
        SKELETON.names[joint]: written(every_transform[:, :, joint], space)
        for joint in SKELETON.bones
    }


def code_block(language):
    page = (ROOT / "docs" / "recordings.md").read_text("utf-8")
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


@pytest.mark.parametrize(
    "bones",
    [
        {"mixamorig:LeftArm": {"rotation": TURN}},
        {"mixamorigLeftArm": {"quaternion": TURN, "scale": 1}},
        {"role:leftarm": {"rotation": dict(zip("XYZW", TURN, strict=True))}},
        {"LEFTARM": {"rotation": [0, 0, np.degrees(2 * np.arcsin(0.6))]}},
        [{"name": "leftarm", "rotation": TURN}],
        [{"node": SKELETON.nodes[HERO.find("leftarm")], "rotation": TURN}],
        [{"name": "mixamorig:LeftArm", "node": 0, "rotation": TURN}],  # from another export
    ],
)
def test_each_way_to_write_a_bone_turns_it_and_leaves_the_rest(load, bones):
    captured = load({"bones": bones})
    wanted = SKELETON.rest.with_rotations([HERO.find("leftarm")], column(TURN)[:, None])
    assert_allclose(captured.pose.transforms(), wanted.transforms(), atol=1e-6)
    assert (captured.placement, captured.unmatched) == (None, ())


@pytest.mark.parametrize("space", SPACES.values(), ids=list(SPACES))
@pytest.mark.parametrize("is_world", [False, True])
def test_a_whole_pose_comes_back_from_any_space(load, space, is_world):
    given = world_transforms(SKELETON, STRIDE, PLACEMENT) if is_world else STRIDE.transforms()
    document = {
        "world": is_world,
        "placement": written(PLACEMENT, space),
        "bones": by_name(given, space),
    }
    named = document | {"space": space.name.title()}
    for captured in (load(document, space=space), load(named, space=SPACES["unreal"])):
        assert_allclose(captured.placement, PLACEMENT, atol=1e-9)
        assert_allclose(captured.pose.transforms(), STRIDE.transforms(), atol=1e-5)


def test_in_a_world_capture_what_is_left_out_follows_its_parent(load):
    bones = {"hips": {"position": [4, 1, 0]}, "leftarm": {"rotation": TURN}}
    world = world_transforms(SKELETON, load({"world": True, "bones": bones}).pose)
    hips, arm = HERO.find("hips"), HERO.find("leftarm")
    rest = HERO.rig.rest_world[:, 3]
    assert_allclose(world[:, 3, arm], rest[:, arm] - rest[:, hips] + column((4, 1, 0)), atol=1e-9)
    assert_allclose(transforms.rotation_of(world[:, :, arm]), column(TURN), atol=1e-9)


def test_a_bones_report_is_a_pose(load):
    bones = [
        {"node": SKELETON.nodes[HERO.find(name)], "name": name, "position": [9, 9, 9], "local": it}
        for name, it in by_name(STRIDE.transforms()).items()
    ]
    captured = load({"schemaVersion": 1, "command": "bones", "findings": [], "bones": bones})
    assert_allclose(captured.pose.transforms(), STRIDE.transforms(), atol=1e-6)


def test_names_that_three_js_changed_or_numbered_are_found(load):
    gltf = GltfBuilder()
    gltf.node("Head")  # a mesh, which takes the plain name
    top = gltf.node("Head")
    bones = [top, *(gltf.node(name, top) for name in ("arm.L", "Tip", "Tip", "a b"))]
    gltf.skin(bones)
    character = Character(gltf.rig())
    names = ["Head_1", "armL", "Tip", "Tip_1", "a_b", "Sword"]
    moved = {name: {"position": [index + 1, 0, 0]} for index, name in enumerate(names)}
    captured = load({"bones": moved}, character)
    joints = [character.skeleton.joint_of_node[node] for node in bones]
    assert captured.pose.translation[0, joints, 0].tolist() == [1, 2, 3, 4, 5]
    assert captured.unmatched == ("Sword",)


def test_a_loose_name_never_takes_a_bone_from_its_exact_one(load):
    captured = load({"bones": {"Head": {"scale": 3}, "mixamorig:Head": {"scale": 2}}})
    assert captured.pose.scale[0, HERO.find("head"), 0] == 2
    assert captured.unmatched == ("Head",)


def test_a_file_from_a_windows_editor(load):
    text = '{"bones": {"head": {"scale": 2,},}, // mine\r\n}'
    assert load(text, encoding="utf-16").pose.scale[0, HERO.find("head"), 0] == 2


def head(**transform):
    return {"bones": {"head": transform}}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "the top level: expected an object"),
        ({}, "bones: expected an object or a list"),
        ({"bonse": {}}, 'unknown key "bonse". Did you mean "bones"?'),
        (head() | {"version": 2}, "version: only version 1"),
        (head() | {"space": "unty"}, 'Did you mean "unity"?'),
        (head() | {"world": "yes"}, "world: expected true or false"),
        (head() | {"placement": {"scale": 0}}, "placement: a scale of 0"),
        (head(postion=[0, 0, 0]), 'bones["head"]: unknown key "postion". Did you mean "position"'),
        (head(position=[0, 0]), 'bones["head"].position: expected 3 numbers'),
        (head(position=[0, "1", 0]), "expected finite numbers"),
        (head(position=[0, True, 0]), "expected finite numbers"),
        (head(scale=float("nan")), "expected finite numbers"),
        (head(position={"x": 0, "y": 0, "w": 0}), "expected 3 numbers"),
        (head(quaternion=[0, 0, 0]), "expected 4 numbers"),
        (head(rotation=[0, 0, 0, 0]), "a quaternion has length 1"),
        (head(rotation=TURN, quaternion=TURN), "Give only one"),
        ({"bones": [{"rotation": TURN}]}, 'bones[0]: needs a "name" or a "node"'),
        ({"bones": {"Wing": {}}}, 'start with "Wing"; the model\'s with "mixamorig:Hips"'),
        ({"bones": {name: {"scale": 1e12} for name in SKELETON.names}}, "absurdly large"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(load, document, message):
    with pytest.raises(InputError, match=rf"pose\.json: .*{re.escape(message)}"):
        load(document)


def test_the_example_in_the_docs_loads(load):
    captured = load(code_block("json"))
    assert captured.unmatched == ()
    turn = transforms.rotation_of(captured.placement)
    assert_allclose(np.degrees(quaternions.angle(turn)), 90)


@needs_node
@pytest.mark.parametrize("dropped", [None, "node", "name"])
def test_the_snippet_in_the_docs_captures_what_three_js_shows(load, tmp_path, dropped):
    (tmp_path / "snippet.js").write_text(code_block("js"), "utf-8")
    shown = run_script("capture_pose.js", HUMANOID, "walk", "0.37", tmp_path / "snippet.js")
    document = json.loads(shown["pose"])
    for bone in document["bones"]:
        bone.pop(dropped, None)
    captured = load(document)
    assert captured.unmatched == ()
    assert not np.allclose(captured.pose.rotation, SKELETON.rest.rotation, atol=0.1)
    ours = world_transforms(SKELETON, captured.pose, captured.placement)[:, 3, :, 0]
    assert_allclose(ours.T, np.array(shown["positions"])[list(SKELETON.nodes)], atol=1e-5)

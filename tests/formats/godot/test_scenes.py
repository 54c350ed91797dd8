"""Godot scenes as subjects. Places are worked out by hand, from the text."""

import math

import numpy as np
import pytest

import iktools
from tests.support import cli
from tests.support.gltf import GltfBuilder
from tests.support.godot import (
    HEADER,
    HERO,
    LEG,
    MARKERS,
    MODEL,
    SKELETON,
    WALKER,
    boom,
    import_file,
    moved,
    node,
    project,
    two_bone,
)
from tests.support.real_rigs import SHARED, needs_shared
from tests.support.scenes import HUMANOID

QUARTER_TURN = "0, 0, 1, 0, 1, 0, -1, 0, 0"  # about Y: +Z goes to +X
PROFILE = ["LeftUpperLeg", "LeftLowerLeg", "LeftFoot"]
ENTRIES = dict(zip(PROFILE, LEG, strict=True)) | {"Head": "mixamorig_Head", "Jaw": ""}
INLINE_MAP = ",".join(f'"bone_map/{name}":&"{bone}"' for name, bone in ENTRIES.items())
MAPPED = import_file(f'"retarget/bone_map": Object(BoneMap,"resource_name":"",{INLINE_MAP})')
BOOM = ["b0", "b1", "b2"]
OLD_LEG = [f'root_bone = &"{LEG[0]}"', f'tip_bone = &"{LEG[2]}"']
GENERAL = "hero/Armature/GeneralSkeleton"


def components(path, **options):
    report = iktools.state(path, **options)
    return {it.name: it for entity in report.entities for it in entity.components}


def positions(path):
    bones = iktools.state(path, bones=True).entities[0].bones
    return {bone.name.removeprefix("mixamorig:"): np.array(bone.position) for bone in bones}


def rules(path):
    return [finding.rule for finding in iktools.state(path).findings]


def test_a_two_bone_node_puts_the_foot_on_its_marker(tmp_path):
    path = project(tmp_path, WALKER)
    leg = components(path)["LegIK"]
    assert (leg.target_name, leg.pole_name, leg.solver) == ("Foot", "Knee", "twoBone")
    assert positions(path)["LeftFoot"] == pytest.approx((0.1, 0.3, 0.1), abs=1e-6)
    assert positions(path)["LeftLeg"][2] > 0.2
    assert not rules(path)


def test_a_magnet_is_in_the_skeletons_space_and_a_target_in_the_worlds(tmp_path):
    ik = [*OLD_LEG, "interpolation = 0.5"]
    ik += [moved(2, 0.3, 0).replace("transform", "target"), "use_magnet = true"]
    scene = HERO + node("hero", None, ".", moved(2, 0, 0, QUARTER_TURN))
    scene += node("IK", "SkeletonIK3D", SKELETON, *ik, "magnet = Vector3(0, 50, 100)")
    state = components(project(tmp_path, scene))["IK"]
    assert state.pole == pytest.approx((3, 0.5, 0), abs=1e-6)  # the armature has a scale of 0.01
    assert (state.target, state.weight) == (pytest.approx((2, 0.3, 0)), 0.5)


def test_instanced_and_inherited_scenes_are_overridden(tmp_path):
    base = '[ext_resource type="PackedScene" path="res://{}.tscn" id="1"]\n'
    taller = HEADER + base.format("walker") + node("Taller", None, None, instance="1")
    taller += node("Foot", None, ".", moved(0.1, 0.4, 0))
    level = HEADER + base.format("taller") + node("Level", "Node3D", None, moved(0, 1, 0))
    level += node("A", instance="1") + node("B", None, ".", moved(5, 0, 0), instance="1")
    level += node("LegIK", None, f"B/{SKELETON}", "influence = 0.25")
    found = components(project(tmp_path, level, walker_tscn=WALKER, taller_tscn=taller))
    one, other = found.values()
    assert (one.target, one.weight, one.code) == (pytest.approx((0.1, 1.4, 0)), 1, "reached")
    assert (other.target, other.weight) == (pytest.approx((5.1, 1.4, 0)), 0.25)
    assert other.target_name == "B/Foot"


@pytest.mark.parametrize(
    ("holder", "place"),
    [
        (node("Rail", "Node3D", ".", "position = Vector3(0, 1, 0)"), (7, 1.5, 0)),
        (node("Rail", "Node3D", ".", "top_level = true"), (0, 0.5, 0)),
        (node("Rail", "Node"), (0, 0.5, 0)),
    ],
)
def test_a_marker_is_where_its_parents_put_it(tmp_path, holder, place):
    scene = HERO.replace('type="Node3D"]\n', f'type="Node3D"]\n{moved(7, 0, 0)}\n') + holder
    scene += node("Grip", "Marker3D", "Rail", "unique_name_in_owner = true", moved(0, 0.5, 0))
    scene += node("IK", "TwoBoneIK3D", SKELETON, *two_bone(LEG, "%Grip", "../../../../Rail"))
    assert components(project(tmp_path, scene))["IK"].target == pytest.approx(place)


def test_the_imports_scale_and_an_inner_nodes_transform_move_the_bones(tmp_path):
    plain = positions(project(tmp_path, HERO))["Head"]
    lifted = node("Armature", None, "hero", moved(0, 1, 0, "0.01, 0, 0, 0, 0.01, 0, 0, 0, 0.01"))
    scaled = import_file(settings="nodes/root_scale=2.0")
    scene = WALKER + lifted
    assert positions(project(tmp_path, scene, hero_glb_import=scaled))["Head"] == pytest.approx(
        plain * 2 + (0, 1, 0), abs=1e-6
    )
    unapplied = import_file(settings="nodes/root_scale=2.0\nnodes/apply_root_scale=false")
    assert positions(project(tmp_path, scene, hero_glb_import=unapplied))["Head"] == pytest.approx(
        plain * 2 + (0, 2, 0), abs=1e-6
    )


@pytest.mark.parametrize("source", ["inline", "path", "uid"])
def test_a_bone_map_renames_bones_and_rewrites_their_axes(tmp_path, source):
    tres = '[gd_resource type="BoneMap" format=3 uid="uid://b1"]\n[resource]\n'
    tres += "".join(f'bone_map/{name} = &"{bone}"\n' for name, bone in ENTRIES.items())
    written = {"path": "res://map.tres", "uid": "uid://b1"}.get(source)
    settings = import_file(f'"retarget/bone_map": Resource("{written}")') if written else MAPPED
    scene = HERO + MARKERS + node("Shin", "BoneAttachment3D", GENERAL, 'bone_name = "LeftLowerLeg"')
    scene += node("Pad", "Marker3D", f"{GENERAL}/Shin", moved(0, 0, -0.2))  # in front, in metres
    right = [bone.replace("Left", "Right") for bone in LEG]
    scene += node("Right", "TwoBoneIK3D", GENERAL, *two_bone(right, "../Shin/Pad"))
    scene += node("Left", "TwoBoneIK3D", GENERAL, "active = false", *two_bone(PROFILE))
    path = project(tmp_path, scene, hero_glb_import=settings, map_tres=tres)
    found = components(path)
    assert found["Left"].bones == [bone.replace("_", ":") for bone in LEG]
    assert found["Right"].target == pytest.approx(
        positions(path)["LeftLeg"] + (0, 0, 0.2), abs=1e-6
    )


def test_a_look_at_turns_its_forward_axis_within_its_limit(tmp_path):
    look = ['bone_name = "Head"', 'target_node = NodePath("../../../../Bird")']
    limit = ["use_angle_limitation = true", f"primary_limit_angle = {math.pi / 2}"]
    scene = HERO + node("Bird", "Marker3D", ".", moved(1000, 1.6, 0))
    scene += node("Look", "LookAtModifier3D", GENERAL, *look, *limit)
    state = components(project(tmp_path, scene, hero_glb_import=MAPPED))["Look"]
    assert (state.angle_wanted, state.angle_applied) == pytest.approx((90, 45), abs=0.1)


def iterating(kind, target, *more):
    lines = ['root_bone_name = "b0"', 'end_bone_name = "b2"', 'target_node = NodePath("../../T")']
    settings = (f"settings/0/{line}" for line in (*lines, *more))
    cone = f'[sub_resource type="JointLimitationCone3D" id="c"]\nangle = {math.pi / 3}\n'
    scene = HEADER + cone + boom(1, 1) + node("T", "Marker3D", ".", moved(*target))
    return scene + node("IK", kind, "Skeleton3D", "setting_count = 1", *settings)


@pytest.mark.parametrize("kind", ["CCDIK3D", "FABRIK3D", "JacobianIK3D"])
def test_an_extended_end_bone_reaches_further(tmp_path, kind):
    assert rules(project(tmp_path, iterating(kind, (2, 1, 0)))) == ["out-of-reach"]
    extended = "extend_end_bone = true", "end_bone/length = 0.5"
    state = components(project(tmp_path, iterating(kind, (2, 1, 0), *extended)))["IK"]
    assert (state.code, state.reach_world, state.bones) == ("reached", pytest.approx(2.5), BOOM)


def test_one_extended_bone_is_a_chain_and_its_target_may_have_no_size(tmp_path):
    extended = "extend_end_bone = true", "end_bone/length = 0.5"
    scene = iterating("CCDIK3D", (0.5, 2, 0, ", ".join("0" * 9)), *extended)
    state = components(project(tmp_path, scene.replace('root_bone_name = "b0"', "root_bone = 2")))
    assert (state["IK"].code, state["IK"].bones) == ("reached", ["b2"])


def test_a_cone_about_an_axis_is_a_hinges_range(tmp_path):
    offset = f"Quaternion({math.sin(math.pi / 9)}, 0, 0, {math.cos(math.pi / 9)})"
    joint = ["rotation_axis = 0", 'limitation = SubResource("c")']
    joint += [f"limitation/rotation_offset = {offset}"]
    scene = iterating("JacobianIK3D", (0, 1, 0.5), *(f"joints/1/{line}" for line in joint))
    (clamp,) = components(project(tmp_path, scene))["IK"].clamps
    assert (clamp.bone, clamp.min, clamp.max) == ("b1", pytest.approx(10), pytest.approx(70))


def test_a_virtual_end_lies_in_the_middle_bone(tmp_path):
    virtual = "use_virtual_end = true", "end_bone/direction = 2", "end_bone/length = 2.0"
    scene = HEADER + boom(1) + node("T", "Marker3D", ".", moved(2, 1, 0)) + node("P", "Marker3D")
    ik = two_bone(["b0", "b1"], "../../T", "../../P", *virtual)
    state = components(project(tmp_path, scene + node("IK", "TwoBoneIK3D", "Skeleton3D", *ik)))[
        "IK"
    ]
    assert (state.code, state.reach_world) == ("reached", pytest.approx(3))


@pytest.mark.parametrize(
    ("ik", "cause"),
    [
        (node("IK", "TwoBoneIK3D", SKELETON, *two_bone(LEG, pole=None)), "no pole_node"),
        (node("IK", "TwoBoneIK3D", SKELETON, *two_bone(LEG, None)), "no target_node"),
        (node("IK", "TwoBoneIK3D", "hero/Armature", *two_bone(LEG)), "parent is no Skeleton3D"),
        (node("IK", "SkeletonIK3D", SKELETON, *OLD_LEG), "pulls to the origin"),
    ],
)
def test_what_godot_skips_is_a_finding_and_moves_nothing(tmp_path, ik, cause):
    rest = positions(project(tmp_path, HERO))["LeftFoot"]
    path = project(tmp_path, HERO + MARKERS + ik)
    (finding,) = iktools.state(path).findings
    assert (finding.rule, finding.component) == ("engine-setup", "IK")
    assert cause in finding.message
    assert len(components(path)["IK"].bones) == 3
    assert positions(path)["LeftFoot"] == pytest.approx(rest)


@pytest.mark.parametrize(
    "ik", [two_bone(LEG, "../../../../Fot"), two_bone(LEG, "../../Gone"), two_bone([*LEG[:2], "x"])]
)
def test_a_name_that_leads_nowhere_is_unresolved(tmp_path, ik):
    scene = HERO + MARKERS + node("IK", "TwoBoneIK3D", SKELETON, *ik)
    assert rules(project(tmp_path, scene)) == ["unresolved"]


def test_what_is_not_modelled_is_said_and_no_script_is_opened(tmp_path):
    script = '[ext_resource type="Script" path="res://../missing.gd" id="2"]\n'
    scene = WALKER.replace(HEADER, HEADER + script) + node("Aim", "AimModifier3D", SKELETON)
    scene += node("Foot", None, ".", 'script = ExtResource("2")')
    path = project(tmp_path, scene)
    notes = " ".join(iktools.state(path).notes)
    assert 'scripts of "Foot"' in notes
    assert '"Aim"' in notes
    assert sum('"Aim"' in it.reason for it in iktools.check(path).skipped) == 1


def test_a_look_at_that_would_turn_about_its_own_aim_is_a_finding(tmp_path):
    look = ['bone_name = "mixamorig_Head"', 'target_node = NodePath("/root/Player/Knee")']
    scene = HERO + MARKERS + node("Look", "LookAtModifier3D", SKELETON, *look, "forward_axis = 2")
    assert rules(project(tmp_path, scene)) == ["engine-setup"]
    path = project(tmp_path, scene + "primary_rotation_axis = 0")
    assert (rules(path), components(path)["Look"].target_name) == ([], "Knee")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (node("LegIK", None, SKELETON, "influence = 0.0"), "switched off"),
        (node("Legs", "GodotIK", SKELETON), '"Legs"'),
        (node("A", "SkeletonIK3D", SKELETON, *OLD_LEG, "magnet = Vector3(0, 1, 1)"), "use_magnet"),
    ],
)
def test_what_has_no_effect_here_is_not_called_fine(tmp_path, more, words):
    assert any(words in it.reason for it in iktools.check(project(tmp_path, WALKER + more)).skipped)


@pytest.mark.parametrize(("version", "x"), [("4.2", 0.1), ("4.3", 5.1)])
def test_a_skeleton_ik_carries_its_children_only_since_4_3(tmp_path, version, x):
    scene = HERO + node("hero", None, ".", moved(5, 0, 0))
    scene += node("Armature", None, "hero", moved(0, 0, 0))
    scene += node("IK", "SkeletonIK3D", SKELETON, *OLD_LEG, 'target_node = NodePath("T")')
    scene += node("T", "Marker3D", f"{SKELETON}/IK", moved(0.1, 0, 0))
    features = f'config/features=PackedStringArray("{version}", "Mobile")'
    assert components(project(tmp_path, scene, project_godot=features))["IK"].target[0] == x


def test_an_embedded_bone_may_go_by_its_number(tmp_path):
    scene = iterating("CCDIK3D", (1, 1, 0)).replace('end_bone_name = "b2"', "end_bone = 2")
    assert components(project(tmp_path, scene))["IK"].bones == BOOM


def test_files_that_have_moved_are_found_by_their_uids(tmp_path):
    walker = WALKER.replace('path="res://', 'uid="uid://m" path="res://old/')
    level = HEADER + '[ext_resource type="PackedScene" uid="uid://w" path="res://a.tscn" id="1"]\n'
    files = {
        "walker_tscn": walker.replace("format=3", 'format=3 uid="uid://w"'),
        "hero_glb_import": '[remap]\n\nuid="uid://m"\n',
    }
    path = project(tmp_path, level + node("Level", None, None, instance="1"), **files)
    assert components(path)["LegIK"].code == "reached"


def test_another_model_replaces_the_body_and_not_its_prop(tmp_path):
    prop = GltfBuilder()
    prop.node("Grip", translation=[0.1, 0.3, 0.2])
    prop.save(tmp_path / "prop.glb")
    declared = MODEL.replace("hero", "prop").replace('"1"', '"2"')
    scene = HERO.replace(HEADER, HEADER + declared).replace("hero.glb", "hero.blend") + MARKERS
    scene += node("Prop", instance="2")
    scene += node("IK", "TwoBoneIK3D", SKELETON, *two_bone(LEG, "../../../../Prop/Grip"))
    state = components(project(tmp_path, scene), model=HUMANOID)["IK"]
    assert state.target == pytest.approx((0.1, 0.3, 0.2))


def test_bones_of_one_name_are_numbered_depth_first(tmp_path):
    gltf, names = GltfBuilder(), ["bone_13", "bone_14", "bone_15"]
    bones = [gltf.node()]
    for count in (11, 3):
        for index in range(count):
            bones.append(gltf.node(None, bones[-1] if index else 0, translation=[0, 1, 0]))
    gltf.skin(bones)
    scene = HERO + MARKERS + node("IK", "TwoBoneIK3D", SKELETON, *two_bone(names))
    path = project(tmp_path, scene)
    gltf.save(tmp_path / "hero.glb")
    assert components(path)["IK"].bones == ["@12", "@13", "@14"]


def test_a_command_that_needs_a_rig_says_so(tmp_path):
    arguments = project(tmp_path, WALKER), HUMANOID, "-o", tmp_path / "out.glb"
    assert "Give its model" in cli.refusal("retarget", *arguments)


def test_init_writes_the_same_scene(tmp_path):
    path = project(tmp_path, WALKER)
    assert cli.iktools("init", path, "-o", tmp_path / "out" / "a.json").code == 0
    assert components(tmp_path / "out" / "a.json") == components(path)


def test_check_finds_only_the_scenes_that_set_up_ik(tmp_path):
    walker = HEADER + '[ext_resource type="PackedScene" path="res://main.tscn" id="1"]\n'
    heir = walker + node("Heir", None, None, instance="1")
    level = walker + node("Level", "Node3D", None) + node("Walker", instance="1")
    project(tmp_path, WALKER, heir_tscn=heir, level_tscn=level, plain_tscn=HERO)
    names = [file.path.rpartition("/")[2] for file in iktools.check(tmp_path).files]
    assert names == ["heir.tscn", "hero.glb", "main.tscn"]


@pytest.mark.parametrize("model", ["hero.blend", "gone.glb"])
def test_a_model_that_cannot_be_read_is_named_and_can_be_replaced(tmp_path, model):
    path = project(tmp_path, WALKER.replace("hero.glb", model))
    message = cli.refusal("state", path)
    assert f"res://{model}" in message
    assert "--model" in message
    assert components(path, model=HUMANOID)["LegIK"].code == "reached"


def test_nothing_outside_the_project_is_read(tmp_path):
    project(tmp_path, HERO)
    (inner := tmp_path / "game").mkdir()
    (inner / "link.glb").symlink_to(tmp_path / "hero.glb")
    for written in ("res://../hero.glb", "../hero.glb", tmp_path / "hero.glb", "res://link.glb"):
        path = project(inner, WALKER.replace("res://hero.glb", str(written)))
        assert "outside the project" in cli.refusal("state", path)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (WALKER.replace("format=3", "format=2"), "Godot 3"),
        (WALKER.replace("hero.glb", "main.tscn"), "instances itself"),
        (WALKER.replace('id="1"', 'id="9"'), "not declared"),
        (WALKER.replace(", 0.1, 0.3, 0.1", ""), "Foot: transform: expected 12"),
        (HEADER + node("Menu", "Control", None), "no IK node and no skeleton"),
    ],
)
def test_a_bad_scene_is_refused(tmp_path, scene, cause):
    assert cause in cli.refusal("state", project(tmp_path, scene))


@needs_shared("godot")
def test_the_real_spider():
    found = components(SHARED / "godot/spider-bot/spider_bot/spider_bot.tscn")
    legs = ["FrontLeft", "FrontRight", "BackLeft", "BackRight"]
    assert list(found) == [f"{leg}IK" for leg in legs]
    for leg, state in zip(legs, found.values(), strict=True):
        assert state.bones == [f"{part}{leg}" for part in ("leg1", "leg2", "leg3", "Foot IK")]
        assert (state.target_name, state.code) == (f"{leg}IKTarget", "reached")
        assert state.pole == pytest.approx((0.115582, 30.6884, 0), abs=1e-4)


@needs_shared("godot")
@pytest.mark.parametrize("name", ["male1", "female"])
def test_the_real_avatars(name):
    folder = SHARED / "godot/xr-avatar/addons/godot-xr-avatar/avatars/human"
    found = components(folder / f"{name}_avatar.tscn")
    assert {
        key: (it.bones[0], it.bones[-1], it.target_name, it.pole) for key, it in found.items()
    } == {
        "Spine": ("Root", "head", "Head/Target", None),
        "LeftArm": ("upperarm_l", "hand_l", "LeftHand/Target", pytest.approx((-2, 1, 1))),
        "RightArm": ("upperarm_r", "hand_r", "RightHand/Target", pytest.approx((2, 1, 1))),
        "LeftLeg": ("thigh_l", "foot_l", "LeftFoot/Target", pytest.approx((-0.3, 1, -2))),
        "RightLeg": ("thigh_r", "foot_r", "RightFoot/Target", pytest.approx((0.3, 1, -2))),
    }

"""Odd bodies, faulty ones, things that are no bodies, and what the user or the file says."""

from dataclasses import replace

import numpy as np
import pytest

from iktools.rig.model import Declared
from iktools.rig.roles import ROLES, SIDES, find_body
from tests.support.conventions import (
    LIMB_ROLES,
    Bone,
    below,
    convention,
    moved,
    nameless,
    parse,
    posed,
    renamed,
    rig_of,
    together,
    turn,
    without,
    wrong_roles,
)
from tests.support.creatures import animal

STYLES = ["mixamo", "unreal 4", "smpl", "biped", "genesis 8"]
each_style = pytest.mark.parametrize("name", STYLES)

EXTRAS = {
    "tail": "Hips > Tail1@tail1 Tail2@tail2 Tail3@tail3",
    "wings": "Spine2 > *WingArm@wing1 *WingForeArm@wing2 *WingHand@wing3",
    "cape": "Spine2 > Cape1@back Cape2@tail1 Cape3@tail2",
    "skirt": "Hips > *LegSkirt1@skirt1 *LegSkirt2@skirt2 *LegSkirt3@skirt3",
    "plaits": "Head > *Hair1@plait1 *Hair2@plait2 *Hair3@plait3",
    "sword": "LeftHand > Sword@hilt SwordTip@point",
    "pads": "*Arm > *ArmThing@bicep\n*Leg > *KneeThing@leg",
    "poles": "*UpLeg > *Knee@kneepole\nHips > *Elbow@elbowpole",
}


def indices(bones, *roles):
    return {at for at, bone in enumerate(bones) if bone.role in roles}


def names_by_role(rig, overrides={}):  # noqa: B006
    joints = {role: rig.skeleton.names.index(name) for role, name in overrides.items()}
    return {role: rig.skeleton.names[it.joint] for role, it in find_body(rig, joints).roles.items()}


def forward(bones, **options):
    return find_body(rig_of(bones, **options)).forward[:, 0].tolist()


@pytest.mark.parametrize(
    "extra", [*EXTRAS.values(), "\n".join(EXTRAS.values())], ids=[*EXTRAS, "all"]
)
def test_what_else_hangs_on_a_body_is_no_limb(extra):
    bones = convention("mixamo", extra)
    assert wrong_roles(bones) == {}
    assert not wrong_roles(nameless(bones)).keys() & LIMB_ROLES


@each_style
@pytest.mark.parametrize("role", ["leftarm", "leftforearm", "lefthand", "leftupleg", "leftleg"])
def test_a_missing_part_is_missing_and_the_rest_is_right(name, role):
    bones = convention(name)
    gone = set(below(bones, role)) if role == "lefthand" else indices(bones, role)
    rest = without(bones, gone)
    assert wrong_roles(rest) == {}
    assert role not in find_body(rig_of(rest)).roles


@each_style
@pytest.mark.parametrize(
    "cut",
    [
        ("leftshoulder",),
        ("leftupleg",),
        ("leftshoulder", "leftupleg"),
        ("leftshoulder", "rightshoulder"),
        ("leftupleg", "rightupleg"),
    ],
    ids="+".join,
)
def test_part_of_a_body_is_still_a_humanoid(name, cut):
    bones = convention(name)
    rest = without(bones, {at for role in cut for at in below(bones, role)})
    assert wrong_roles(rest) == {}
    assert set(find_body(rig_of(rest)).roles) & LIMB_ROLES == {it.role for it in rest} & LIMB_ROLES
    assert forward(rest) == [0, 0, 1]


def test_a_neck_is_no_head():
    bones = convention("mixamo")
    roles = find_body(rig_of(without(bones, set(below(bones, "head"))))).roles
    assert ("neck" in roles, "head" in roles) == (True, False)


def test_fingers_on_the_forearm_are_no_hand():
    bones = convention("mixamo")
    rest = without(bones, indices(bones, "lefthand", "righthand"))
    for variant in (rest, nameless(rest)):
        assert set(find_body(rig_of(variant)).roles) & LIMB_ROLES == LIMB_ROLES - {
            "lefthand",
            "righthand",
        }


@pytest.mark.parametrize("name", ["unreal 4", "rigged figure", "blender defaults"])
@pytest.mark.parametrize("loose", [("leftfoot",), ("leftfoot", "rightfoot")], ids="+".join)
def test_a_detached_foot_is_still_the_foot(name, loose):
    bones = [replace(it, parent=0) if it.role in loose else it for it in convention(name)]
    assert wrong_roles(bones) == {}


@pytest.mark.parametrize("name", [*STYLES, "rigged figure", "blender defaults"])
@pytest.mark.parametrize(
    ("role", "onto"),
    [("leftforearm", "leftarm"), ("lefthand", "leftforearm"), ("leftleg", "leftupleg")],
)
def test_a_segment_of_no_length_keeps_its_roles(name, role, onto):
    bones = convention(name)
    part = below(bones, role)
    shift = bones[below(bones, onto)[0]].position - bones[part[0]].position
    bones = [
        replace(it, position=it.position + shift * (at in part)) for at, it in enumerate(bones)
    ]
    assert wrong_roles(bones) == {}


def test_the_order_of_nodes_settles_no_tie():
    arm = "> Hips@hips Spine@chest Head@head\nSpine > *Arm@arm *ForeArm@forearm"
    palms = [f"*ForeArm > *Palm{n}@hand" for n in (1, 2, 3)]
    rigs = (rig_of(parse("\n".join((arm, *order)))) for order in (palms, palms[::-1]))
    assert {names_by_role(rig)["lefthand"] for rig in rigs} == {"LPalm1"}


def test_duplicate_names_keep_their_roles():
    bones = renamed(convention("mixamo"), lambda name, at: name.rstrip("123"))
    assert wrong_roles(bones) == {}


@each_style
def test_names_win_the_sides_but_not_the_facing(name):
    assert wrong_roles(convention(name), root_scale=(-1, 1, 1)) == {}
    assert forward(convention(name), root_scale=(-1, 1, 1)) == [0, 0, 1]
    assert forward(convention(name), root_scale=(1, 1, -1)) == [0, 0, -1]


@pytest.mark.parametrize("name", ["mixamo", "roblox"])  # with toes, and without
@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_reversed_knees_do_not_turn_the_body_round(name, degrees):
    bones = posed(convention(name), *((side + "leg", "x", -25) for side in SIDES))
    bones = moved(bones, lambda at: turn("y", degrees) @ at)
    assert wrong_roles(bones) == {}
    assert forward(bones) == pytest.approx(turn("y", degrees)[:, 2])


@pytest.mark.parametrize(("degrees", "snapped"), [(4, 0), (30, 30), (87, 90), (-135, -135)])
def test_the_facing_snaps_only_when_near_an_axis(degrees, snapped):
    bones = moved(convention("mixamo"), lambda at: turn("y", degrees) @ at)
    assert forward(bones) == pytest.approx(turn("y", snapped)[:, 2])


def test_a_z_up_body_has_its_own_up():
    body = find_body(rig_of(moved(convention("mixamo"), lambda at: turn("x", 90) @ at)))
    assert (body.up[:, 0].tolist(), body.forward[:, 0].tolist()) == ([0, 0, 1], [0, -1, 0])


def test_a_crouch_that_leans_is_upright():
    legs = [(s + p, "x", d) for s in SIDES for p, d in (("upleg", -100), ("leg", 120))]
    arms = ("leftarm", "z", -80), ("rightarm", "z", 80)
    bones = posed(convention("mixamo"), ("spine", "x", 45), *arms, *legs)
    assert wrong_roles(bones) == {}
    assert find_body(rig_of(bones)).up[:, 0].tolist() == [0, 1, 0]


def test_an_override_wins_and_displaces():
    rig = rig_of(convention("mixamo"))
    names = names_by_role(rig, {"head": "Neck", "lefthand": "LeftHandIndex1"})
    assert (names["head"], names["lefthand"]) == ("Neck", "LeftHandIndex1")
    assert (names["leftarm"], names["leftforearm"]) == ("LeftArm", "LeftForeArm")
    assert len(set(names.values())) == len(names)
    assert list(names) == [role for role in ROLES if role in names]


def test_one_override_tells_the_sides_of_a_rig_with_no_names():
    rig = rig_of(renamed(convention("mixamo"), lambda name, at: f"n{at}"))
    plain = names_by_role(rig)
    names = names_by_role(rig, {"lefthand": plain["righthand"]})
    assert (names["leftarm"], names["rightarm"]) == (plain["rightarm"], plain["leftarm"])


def test_overrides_find_limbs_that_shape_alone_cannot():
    bones = convention("mixamo")
    bones = renamed(without(bones, set(below(bones, "rightshoulder"))), lambda name, at: f"n{at}")
    right = {bone.role: bone.name for bone in bones}
    rig = rig_of(bones)
    assert names_by_role(rig) == {}
    names = names_by_role(
        rig, {role: right[role] for role in ("leftarm", "leftupleg", "rightupleg")}
    )
    assert all(names[role] == right[role] for role in LIMB_ROLES & right.keys())


def test_an_override_picks_the_character():
    second = renamed(convention("mixamo"), lambda name, at: "b:" + name)
    rig = rig_of(together(convention("mixamo"), second))
    assert {name[:2] for name in names_by_role(rig, {"head": "b:Head"}).values()} == {"b:"}


def test_the_vrm_map_beats_names_and_an_override_beats_both():
    rig = rig_of(convention("mixamo"))
    named = {role: it.joint for role, it in find_body(rig).roles.items()}
    mapped = named | {"leftarm": named["rightarm"], "rightarm": named["leftarm"]}
    roles = find_body(replace(rig, declared=Declared(mapped)), {"head": named["neck"]}).roles
    assert (roles["leftarm"].joint, roles["leftarm"].source) == (named["rightarm"], "vrm")
    assert roles["head"].source == "override"
    assert "neck" not in roles


def test_each_role_says_where_it_came_from():
    roles = find_body(rig_of(convention("cat"))).roles
    assert (roles["leftfoot"].source, roles["hips"].source) == ("name", "geometry")
    assert "ankle" in roles["leftfoot"].reason


def rope(count, name):
    return [Bone(name, at - 1, np.array((0.0, at, 0.0))) for at in range(count)]


NOT_BODIES = {
    "nothing": [],
    "hand": parse(
        "> LeftForeArm@forearm LeftHand@hand LeftHandIndex1@index1 LeftHandIndex2@index2"
    ),
    "crane": parse("> Base@floor UpperArm@hips Forearm@chest Wrist@back Head@head"),
    "table": parse("> Top@hips\nTop > Leg.*@upleg\nTop > Leg.*.001@skirt1"),
    "bird": parse(
        "> Body@hips Neck@neck Head@head\nBody > Thigh.*@upleg Shin.*@leg\nBody > Wing.*@wing1"
    ),
    "rope": rope(5000, "arm.L"),
    "heap": [Bone(f"leg{at}.{'LR'[at % 2]}", -1, np.array((at, 0.0, 0.0))) for at in range(5000)],
}


@pytest.mark.parametrize("name", NOT_BODIES)
def test_other_things_get_no_roles(name):
    for bones in (NOT_BODIES[name], nameless(NOT_BODIES[name])):
        body = find_body(rig_of(bones))
        assert (body.is_humanoid, body.roles) == (False, {})


ANIMALS = {
    "robot dog": """> trunk:0,0,0
        trunk > F*_hip:5,0,19 F*_thigh:13,0,19 F*_calf:13,-21,19 F*_foot:13,-43,19
        trunk > R*_hip:5,0,-19 R*_thigh:13,0,-19 R*_calf:13,-21,-19 R*_foot:13,-43,-19""",
    "giraffe": """> Hips:0,200,-60 Chest:0,250,50 Neck:0,280,70 Head:0,470,140
        Chest > *Arm:25,230,60 *ForeArm:25,170,50 *Hand:25,90,55 *Hoof:25,10,55
        Hips > *Thigh:25,190,-60 *Shin:25,140,-40 *Foot:25,90,-75 *Toe:25,10,-70""",
    "hen": """> Hips:0,25,-3 Chest:0,31,8 Neck:0,35,11 Head:0,45,13
        Chest > *Wing1:5,32,7 *Wing2:14,32,4 *Wing3:24,32,7
        Hips > *Thigh:4,23,-2 *Shin:5,16,2 *Foot:5,8,-3 *Toe:5,0,0""",
    "seal": """> Hips:0,15,-50 Chest:0,25,35 Neck:0,32,55 Head:0,42,70
        Chest > *Arm:15,20,35 *ForeArm:28,12,30 *Hand:42,3,32
        Hips > *Thigh:7,14,-52 *Shin:9,11,-68 *Foot:10,8,-84""",
    "whale": """> Spine:0,0,0 Chest:0,0,20 Head:0,0,40
        Chest > *Arm:8,-5,22 *ForeArm:16,-8,19 *Hand:25,-10,15""",
}
TOLD_BY_NAME = {
    "sitting cat": """> Hips:0,8,-8 Chest:0,24,1 Neck:0,29,3 Head:0,34,5
        Chest > *Arm:4,22,3 *ForeArm:4,12,2 *Hand:4,2,4
        Hips > *Thigh:4,7,-8 *Shin:6,9,1 *Foot:5,1,-7
        Hips > Tail:0,4,-13""",
    "mantis": """> Hips:0,30,0 Chest:0,55,9 Neck:0,60,10 Head:0,65,12
        Chest > *Arm:4,54,10 *ForeArm:8,42,16 *Hand:8,52,28
        Hips > *LegA1:4,30,3 *LegA2:16,22,10 *LegA3:22,0,15
        Hips > *LegB1:4,30,-6 *LegB2:18,24,-16 *LegB3:24,0,-26""",
}


@pytest.mark.parametrize("name", ANIMALS | TOLD_BY_NAME)
def test_animals_get_no_roles(name):
    bones = animal((ANIMALS | TOLD_BY_NAME)[name])
    assert find_body(rig_of(bones)).roles == {}
    assert name in TOLD_BY_NAME or find_body(rig_of(nameless(bones))).roles == {}


def test_a_non_humanoid_keeps_its_overrides():
    body = find_body(rig_of(NOT_BODIES["crane"]), {"head": 3})
    assert (body.is_humanoid, list(body.roles)) == (False, ["head"])


@pytest.mark.parametrize("seed", range(40))
def test_any_tree_gives_a_sound_body(seed):
    random = np.random.default_rng(seed)
    names = [bone.name for bone in convention("mixamo") + convention("rigify")] + [""] * 20
    spread = random.choice((0.0, 1.0), size=3, p=(0.3, 0.7))  # some are flat, a line or a point
    bones = [
        Bone(
            random.choice(names),
            random.integers(max(-1, at - 4), at),
            random.normal(size=3) * spread,
        )
        for at in range(random.integers(1, 60))
    ]
    rig = rig_of(bones)
    overrides = {random.choice(ROLES): random.choice(rig.skeleton.bones)} if seed % 2 else {}
    body = find_body(rig, overrides)
    directions = np.hstack((body.up, body.forward))
    assert directions.T @ directions == pytest.approx(np.eye(2))
    assert len({role.joint for role in body.roles.values()}) == len(body.roles)
    assert all(body.joint(role) == joint for role, joint in overrides.items())


def test_a_bone_that_only_gathers_the_face_is_not_the_head():
    bones = convention("smpl")
    head = next(index for index, bone in enumerate(bones) if bone.role == "head")
    at = bones[head].position
    bones.append(Bone("", head, at))
    bones += [Bone("", len(bones) - 1, at + [x, 0.05, 0.08]) for x in (-0.03, 0.0, 0.03)]
    rig = rig_of(nameless(bones))
    assert rig.skeleton.nodes[find_body(rig).joint("head")] == head

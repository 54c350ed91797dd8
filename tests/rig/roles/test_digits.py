"""Fingers, eyes and twist bones."""

import pytest

from iktools.rig.roles import FINGER_ROLES, find_body
from tests.support.conventions import convention, nameless, rig_of
from tests.support.creatures import animal

BODY = """> Hips:0,98,0 Spine:0,110,0 Chest:0,132,0 Neck:0,150,0 Head:0,160,0
    Chest > Arm.*:18,144,0 Forearm.*:46,144,-2 Hand.*:72,144,0
    Hips > Thigh.*:9,93,0 Shin.*:10,51,1 Foot.*:10,9,-2 Toe.*:10,2,11"""


def hand(pattern, names, palm=""):
    """Five fingers of three bones and an end marker, listed from the little one to the thumb."""
    lines = []
    for name, z in zip(names[:0:-1], (-3, -1, 1, 3), strict=True):
        bones = [f"{pattern.format(name, n)}:{78 + 3 * n},144,{z}" for n in (1, 2, 3)]
        lines.append(" ".join([f"{palm.format(name)}:74,144,{z / 2}"] * bool(palm) + bones))
    lines.append(
        " ".join(f"{pattern.format(names[0], n)}:{72 + 2 * n},143,{2 * n}" for n in (1, 2, 3))
    )
    return "".join(f"\nHand.* > {line}" for line in lines)


ENGLISH = ("Thumb", "Index", "Middle", "Ring", "Pinky")
HANDS = {
    "words": ("{}{}.*", ENGLISH, ""),
    "metacarpals": ("{}_0{}.*", ENGLISH, "{}_metacarpal.*"),
    "palm bones": ("f_{}.0{}.*", ("thumb", "index", "middle", "ring", "little"), "palm{}.*"),
    "biped": ("Finger{}{}.*", "01234", ""),
    "letters": ("Finger{}{}.*", "ABCDE", ""),
}


@pytest.mark.parametrize("style", HANDS)
def test_fingers_are_found_by_name_or_by_place(style):
    pattern, names, palm = HANDS[style]
    bones = animal(BODY + hand(pattern, names, palm) + "\nHand.L > Sword:76,143,0 Edge:76,143,90")
    right = [pattern.format(it, n).replace("*", s) for s in "LR" for it in names for n in (1, 2, 3)]
    for variant in (bones, nameless(bones)):
        rig = rig_of(variant)
        roles = find_body(rig).roles
        assert [bones[rig.skeleton.nodes[roles[it].joint]].name for it in FINGER_ROLES] == right


def test_eyes_are_told_from_lids_and_targets():
    face = """
        Head > EyeLid.*:3,169,9
        Head > Eye_target.*:3,168,60
        Head > Eye.*:3,168,8 Eye.*_end:3,168,10
        Head > Jaw:0,161,4"""
    rig = rig_of(animal(BODY + face))
    body = find_body(rig)
    found = [rig.skeleton.names[body.joint(it)] for it in ("lefteye", "righteye", "jaw")]
    assert found == ["Eye.L", "Eye.R", "Jaw"]


@pytest.mark.parametrize(
    ("name", "twists"),
    [
        ("mixamo", {}),
        ("unreal 4", {"leftarm": "upperarm_twist_01_l", "leftforearm": "lowerarm_twist_01_l"}),
        ("rigify", {"leftarm": "DEF-upper_arm.L.001", "leftforearm": "DEF-forearm.L.001"}),
    ],
)
def test_twist_bones_belong_to_their_segment(name, twists):
    bones = convention(name)
    for variant in (bones, nameless(bones))[: 1 + (name != "rigify")]:
        rig = rig_of(variant)
        found = {
            role: (bones[rig.skeleton.nodes[twist.joint]].name, round(twist.along, 2))
            for role, (twist,) in find_body(rig).twists.items()
            if role in ("leftarm", "leftforearm")
        }
        assert found == {role: (bone, 0.5) for role, bone in twists.items()}


def test_a_robot_with_claws_on_one_forearm_is_a_humanoid():
    robot = """> Root:0,0,0 Hips:0,91,0 Chest:0,102,-2 Head:0,155,-4
        Hips > Thigh*:14,87,0 Shin*:17,52,3 Foot*:17,12,-1 Toe*:20,3,8
        Chest > ArmL:42,136,-4 ForearmL:60.5,137,-4
        Chest > ArmR:-42,136,-4 ForearmR:-61.1,137.3,-4
        ForearmL > A:101.8,135,1.5
        ForearmL > B:101.7,139,1.7
        ForearmL > C:101.5,137,-2.4"""
    bones = animal(robot)
    rig = rig_of(nameless(bones))
    found = {
        role: bones[rig.skeleton.nodes[it.joint]].name for role, it in find_body(rig).roles.items()
    }
    limbs = [
        found.get(it) for it in ("leftarm", "rightforearm", "leftupleg", "rightfoot", "lefthand")
    ]
    assert limbs == ["ArmL", "ForearmR", "ThighL", "FootR", None]

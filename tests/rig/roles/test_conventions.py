"""Every convention, under every change that should leave its roles alone."""

from dataclasses import replace

import numpy as np
import pytest

from iktools.rig.character import Character
from iktools.rig.roles import SIDES, find_body
from tests.support import conventions as made
from tests.support.conventions import CONVENTIONS, convention, moved, posed, renamed, rig_of, turn

each_convention = pytest.mark.parametrize("name", CONVENTIONS)

ARMS_DOWN = (("leftarm", "z", -80), ("rightarm", "z", 80))
CROUCH = [
    (side + part, "x", degrees)
    for side in SIDES
    for part, degrees in (("upleg", -95), ("leg", 125), ("foot", -30))
]
STRIDE = (
    ("leftupleg", "x", -35),
    ("leftleg", "x", 20),
    ("rightupleg", "x", 25),
    ("rightleg", "x", 70),
    ("leftarm", "x", 35),
    ("rightforearm", "x", -80),
)


def chibi(position):
    x, y, z = position
    return np.array((x * 0.7, np.interp(y, (0, 0.93, 1.6, 1.8), (0, 0.4, 0.85, 1.5)), z))


CHANGES = {
    "as it is": lambda bones: bones,
    "namespace": lambda bones: renamed(bones, lambda name, at: f"Arm_Rig:{name}"),
    "sketchfab": lambda bones: renamed(bones, lambda name, at: f"{name}_0{at}"),
    "prefix": lambda bones: renamed(bones, lambda name, at: f"Sword_Dummy_{name}"),
    "three.js": lambda bones: renamed(bones, lambda name, at: name.replace(" ", "_")),
    "centimetres": lambda bones: moved(bones, lambda at: 100 * at + (500, -98, 0)),
    "facing -z": lambda bones: moved(bones, lambda at: turn("y", 180) @ at),
    "z up": lambda bones: moved(bones, lambda at: turn("x", 90) @ at),
    "chibi": lambda bones: moved(bones, chibi),
    "crouch": lambda bones: posed(bones, *ARMS_DOWN, *CROUCH),
    "stride": lambda bones: posed(bones, *ARMS_DOWN, *STRIDE),
    "arms up": lambda bones: posed(bones, ("leftarm", "z", 75), ("rightarm", "z", -75)),
}


@each_convention
def test_every_role_is_right(name):
    bones = convention(name)
    wrong = {change: made.wrong_roles(apply(bones)) for change, apply in CHANGES.items()}
    assert {change: roles for change, roles in wrong.items() if roles} == {}


@pytest.mark.parametrize("name", sorted(CONVENTIONS.keys() - made.WITH_A_SECOND_SKELETON))
def test_limbs_are_right_with_no_names(name):
    bones = convention(name)
    wrong = {
        change: made.wrong_roles(made.nameless(CHANGES[change](bones))).keys() & made.LIMB_ROLES
        for change in ("as it is", "facing -z", "z up", "crouch", "stride", "arms up")
    }
    assert {change: roles for change, roles in wrong.items() if roles} == {}


@each_convention
def test_on_all_fours_it_is_no_humanoid(name):
    # Stood on its nose, with limbs turned down and the arms drawn out as long as the legs.
    bones = posed(convention(name), ("leftarm", "y", -90), ("rightarm", "y", 90))
    bones = moved(bones, lambda at: at * (1, 1, 1.5))
    bones = posed(bones, ("leftupleg", "x", -90), ("rightupleg", "x", -90))
    bones = moved(bones, lambda at: turn("x", 90) @ at)
    assert find_body(rig_of(bones)).roles == {}
    if name not in made.WITH_A_SECOND_SKELETON:  # which the turns above leave behind
        assert find_body(rig_of(made.nameless(bones))).roles == {}


@each_convention
def test_two_characters_give_one(name):
    other = [replace(bone, role="") for bone in convention("unreal 4")]
    bones = convention(name)
    rig = rig_of(made.together(bones, moved(other, lambda at: at + np.array((2, 0, 0)))))
    roles = find_body(rig).roles
    assert len(roles) >= 15
    assert len({rig.skeleton.nodes[role.joint] < len(bones) for role in roles.values()}) == 1


@each_convention
def test_roles_are_distinct_bones_with_short_reasons(name):
    rig = rig_of(convention(name))
    roles = find_body(rig).roles.values()
    assert len({role.joint for role in roles}) == len(roles)
    assert all(rig.skeleton.is_bone[role.joint] and 0 < len(role.reason) <= 40 for role in roles)


@pytest.mark.parametrize("name", ["mixamo", "rigify", "rigify, flattened"])
def test_the_pelvis_that_sinks_takes_the_head_along(name):
    character = Character(rig_of(convention(name)))
    (pelvis,) = character.pelvis_joints(character.legs)
    for role in ("head", "leftupleg", "rightupleg"):
        assert character.skeleton.is_below(character.role_joints[role], pelvis)

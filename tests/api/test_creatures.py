"""The commands on a body that is no humanoid."""

import json

import numpy as np
import pytest

import iktools
from iktools.formats import load
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import free_setup, solve_chain
from iktools.rig.character import Character
from tests.support.baking import saved
from tests.support.cli import iktools as run
from tests.support.cli import refusal
from tests.support.conventions import rig_of
from tests.support.creatures import CREATURES, animal
from tests.support.faults import LEFT, Draft
from tests.support.real_rigs import SAMPLES
from tests.support.scenes import FOX, HUMANOID

NAMES = ["leftfrontleg", "rightfrontleg", "leftbackleg", "rightbackleg"]


def legs(subject, **options):
    return {leg.name: list(leg.bones) for leg in iktools.bones(subject, **options).legs}


def fox():
    return Draft(load(SAMPLES / "fox.glb")).keep("idle")


def test_bones_lists_the_legs_of_any_body():
    assert list(legs(FOX)) == NAMES
    assert legs(FOX)["leftbackleg"] == ["HindUpperLeg_L", "HindLowerLeg_L", "HindPaw_L"]
    assert list(legs(HUMANOID)) == ["leftleg", "rightleg"]
    assert "not a humanoid, no legs" in run("bones", SAMPLES / "crane.glb").out


def test_a_legs_name_is_a_chain():
    named, typed = (iktools.reach(FOX, it) for it in ("LeftBackLeg", "HindUpperLeg_L..HindPaw_L"))
    assert named.reach_world == typed.reach_world
    assert "leftfrontleg" in refusal("reach", FOX, "leftleg")


def test_a_roles_file_gives_renames_and_removes_legs():
    roles = {"leftleg": "HindUpperLeg_L..HindPaw_L", "rightfrontleg": "none"}
    found = legs(FOX, roles=roles)
    assert set(found) == {"leftfrontleg", "rightbackleg", "leftleg"}
    assert found["leftleg"] == legs(FOX)["leftbackleg"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("HindPaw_L", "ROOT..FOOT"),
        ("HindLowerLeg_L..HindPaw_L", "two segments"),
        ("HindPaw_L..HindUpperLeg_L", "swapped"),
        ("HindUpperLeg_L..Nope", "unknown bone"),
    ],
)
def test_a_wrong_leg_is_refused_by_its_name(given, cause, tmp_path):
    (tmp_path / "roles.json").write_text(json.dumps({"leftbackleg": given}))
    message = refusal("bones", FOX, "--roles", tmp_path / "roles.json")
    assert "leftbackleg" in message and cause in message


def test_init_grounds_all_four_feet_and_lifts_one(tmp_path):
    scene = iktools.init(FOX, tmp_path / "scene.json").scene
    feet, limb = scene["entities"][0]["components"]
    assert (limb["role"], feet["grounding"]) == ("leftfrontleg", True)
    assert run("state", tmp_path / "scene.json", "--strict").code == 0


def kinds_of_change(draft, folder):
    old, new = saved(fox(), folder / "old.glb"), saved(draft, folder / "new.glb")
    return {(it.kind, it.bone) for it in iktools.diff(old, new).changes if it.breaking}


def test_diff_sees_a_longer_leg(tmp_path):
    draft = fox()
    draft["HindPaw_L"]["translation"] *= 1.2
    assert ("reach", "HindLowerLeg_L") in kinds_of_change(draft, tmp_path)


def test_diff_sees_a_joint_that_bends_the_other_way(tmp_path):
    draft = fox()
    draft.turn("HindLowerLeg_R", LEFT, -100)
    assert ("bend-side", "HindLowerLeg_R") in kinds_of_change(draft, tmp_path)


def test_diff_sees_a_leg_go(tmp_path):
    draft = fox()
    draft.reparent("FrontLowerLeg_L", "Head")
    draft.reparent("FrontPaw_L", "Head")
    assert ("role", "FrontUpperLeg_L") in kinds_of_change(draft, tmp_path)


def test_a_limb_of_three_segments_keeps_its_zigzag():
    character = Character(rig_of(animal(CREATURES["tyrannosaur"])))
    chain = character.limb("leftleg").chain
    rest = chain.points(character.rig.rest_world)
    targets = rest[:, -1] + np.random.default_rng(0).uniform(0.0, 1.0, (3, 50)) * [
        [40],
        [150],
        [120],
    ]
    posed = PosedCharacter(character, character.skeleton.rest.held_for(50))
    solve = solve_chain(
        posed, posed.pose, free_setup(character, chain), targets, None, np.ones(50, bool)
    )
    points = chain.points(posed.world(solve.pose))
    sides = [
        np.cross(it[:, :-1], it[:, 1:], axis=0)
        for it in (np.diff(rest, axis=1), np.diff(points, axis=1))
    ]
    assert points[:, -1] == pytest.approx(targets, abs=0.01)
    assert (sides[0] * sides[1]).sum(axis=0).min() > 0.0

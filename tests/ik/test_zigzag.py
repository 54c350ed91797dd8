import numpy as np
import pytest

from iktools.ik.posing import PosedCharacter
from iktools.ik.zigzag import fold_to_reach
from iktools.maths import vectors
from iktools.rig.chains import chain_through, segment_lengths
from iktools.rig.character import Character
from tests.support.conventions import rig_of
from tests.support.creatures import animal

LEGS = {
    "zigzag": "> A:0,90,0 B:0,60,20 C:0,30,-10 D:2,0,0",
    "arch": "> A:0,10,0 B:20,40,0 C:45,42,3 D:60,25,0 E:62,0,0",
    "curled past its hip": "> A:0,0,0 B:20,20,0 C:30,0,0 D:10,-14,0 E:-8,6,1",
}


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("name", LEGS)
def test_a_leg_arrives_smoothly_and_every_joint_keeps_its_side(name, mirror):
    character = Character(rig_of(animal(LEGS[name]), (mirror, 1, 1)))
    chain = chain_through(character.skeleton, list(character.skeleton.bones))
    rest = chain.points(character.rig.rest_world)
    sweep = np.linspace(-1.0, 1.0, 41)
    goal = rest[:, -1] + segment_lengths(rest).sum() * 0.05 * np.outer((1, 1, 0.5), sweep)
    posed = PosedCharacter(character, character.skeleton.rest.held_for(41))
    points = chain.points(posed.world(fold_to_reach(posed, posed.pose, chain, goal, sweep < 2)))
    old, new = (np.diff(it, axis=1) for it in (rest, points))
    sides = vectors.dot(*(vectors.cross(it[:, :-1], it[:, 1:]) for it in (old, new)))
    assert points[:, -1] == pytest.approx(goal, abs=1e-4)
    assert points[..., 20] == pytest.approx(rest[..., 0], abs=1e-9)
    assert sides.min() > 0.0
    assert np.degrees(vectors.angle_between(new[..., 1:], new[..., :-1])).max() < 8.0

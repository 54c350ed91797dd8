import numpy as np
import pytest

import iktools
from tests.support.real_rigs import SAMPLES, SHARED, needs_shared
from tests.support.scenes import FLOOR, FOX, Solved, box, hero, keys, swept, track

GAIT = {"type": "IKRig", "gait": {"stepLength": 0.5, "stepHeight": 0.1, "stepDuration": 0.35}}


def locks(sweep):
    return np.array(
        [[foot.locked for foot in Solved(frame).first.feet] for frame in sweep.frames]
    ).T


@pytest.mark.parametrize("speed", [0.3, 1.0, 2.0])
def test_planted_feet_stick_and_the_swing_foot_follows_an_arc(speed):
    path = keys((0, [0, 0, 0]), (9, [0, 0, 9 * speed]))
    sweep = swept(hero(GAIT, position=path), FLOOR, duration=5, bones=True)
    assert locks(sweep).any(axis=0).all()
    assert not sweep.findings
    for locked, bone in zip(locks(sweep), ("lefttoebase", "righttoebase"), strict=True):
        toe = track(sweep, bone)
        assert np.abs(np.diff(toe, axis=0))[locked[1:] & locked[:-1]].max() < 1e-6
        assert toe[locked, 1] == pytest.approx(0.025, abs=1e-6)
        assert toe[:, 1].max() == pytest.approx(0.125, abs=0.01)
        strides = np.diff(np.unique(toe[locked, 2].round(4)))
        assert np.median(strides[1:]) == pytest.approx(1.0, abs=0.25)


def test_a_body_that_stops_ends_with_its_feet_under_it():
    sweep = swept(
        hero(GAIT, position=keys((0.5, [0, 0, 0]), (2, [0.6, 0, 1]))), FLOOR, duration=4, bones=True
    )
    assert locks(sweep)[:, :3].all() and locks(sweep)[:, -15:].all()
    assert track(sweep, "leftfoot")[-1] == pytest.approx([0.69, 0.08, 1], abs=0.08)


def test_turning_on_the_spot_takes_steps():
    sweep = swept(
        hero(GAIT, rotation=keys((0, [0, 0, 0]), (2, [0, 180, 0]))), FLOOR, duration=3, bones=True
    )
    assert track(sweep, "lefttoebase")[-1, 2] < track(sweep, "leftfoot")[-1, 2] - 0.1


def test_feet_land_on_the_bumps():
    bumps = {"name": "bumps", "model": str(SAMPLES / "bumps.glb"), "ground": True}
    sweep = swept(
        hero(GAIT, position=keys((0, [0, 0, 0]), (9, [0, 0, 8]))), bumps, duration=6, bones=True
    )
    hits = np.array([Solved(frame).first.feet[0].hit for frame in sweep.frames])[locks(sweep)[0]]
    soles = [track(sweep, "leftfoot")[:, 1] - 0.08, track(sweep, "lefttoebase")[:, 1] - 0.025]
    assert np.ptp(hits[:, 1]) > 0.03
    assert np.abs(np.array(soles)[:, locks(sweep)[0]] - hits[:, 1]).min(axis=0).max() < 0.0085


def test_a_quadruped_trots():
    paws = [f"{end}%s_{side}" for end in ("Front", "Hind") for side in "LR"]
    legs = [{"rootBone": paw % "UpperLeg", "tipBone": paw % "Paw"} for paw in paws]
    fox = {"name": "fox", "model": FOX, "position": keys((0, [0, 0, 0]), (9, [0, 0, 3]))}
    sweep = swept(
        fox | {"components": [{"type": "IKRig", "gait": {}, "legs": legs}]}, FLOOR, duration=3
    )
    front_left, front_right, hind_left, hind_right = locks(sweep)
    assert (front_left == hind_right).all() and (front_right == hind_left).all()
    assert (front_left != front_right).mean() > 0.5


@needs_shared("creatures/files/long-spider.glb")
def test_legs_that_sprawl_take_steps_that_they_can_reach():
    model = str(SHARED / "creatures/files/long-spider.glb")
    leg = iktools.reach(model, "leftleg1").reach_world
    path = keys((0, [0, 0, 0]), (9, [0, 0, 9 * 1.5 * leg]))
    spider = {"name": "spider", "model": model, "position": path}
    floor = box("floor", [99 * leg, leg, 99 * leg], [0, -leg / 2, 0])
    walking = spider | {"components": [{"type": "IKRig", "gait": True}]}
    assert "lock-slip" not in {it.rule for it in swept(walking, floor, duration=2).findings}

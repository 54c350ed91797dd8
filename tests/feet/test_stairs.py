import numpy as np
import pytest

from tests.support.scenes import FLOOR, Solved, box, hero, keys, swept, track

ANKLE, TOE, LEG, SPEED, TREAD = 0.08, 0.025, 0.85, 1.17, 0.31


def walking(slope, *components):
    path = keys((0, [0, 0, 0]), (9, [0, 9 * SPEED * slope, 9 * SPEED]))
    return hero(*components, animation={"clip": "walk"}, position=path)


@pytest.mark.parametrize("slope", [0.5, -0.5])
@pytest.mark.parametrize("lock", [False, True])
def test_each_footfall_is_on_one_tread(slope, lock):
    def surface(z):
        return slope * TREAD * (np.floor(z / TREAD) + 0.5)

    middles = TREAD * (np.arange(-4, 16) + 0.5)
    stairs = [box(f"at {z}", [4, 2, TREAD], [0, surface(z) - 1, z]) for z in middles]
    rig = {"type": "IKRig", "grounding": True, "footLock": lock}
    source = swept(walking(0), duration=3, bones=True)
    result = swept(walking(slope, rig), *stairs, duration=3, bones=True)
    ankle, toe = track(result, "leftfoot"), track(result, "lefttoebase")
    lift = np.minimum(
        track(source, "leftfoot")[:, 1] - ANKLE, track(source, "lefttoebase")[:, 1] - TOE
    )
    gap = np.minimum(
        ankle[:, 1] - surface(ankle[:, 2]) - ANKLE, toe[:, 1] - surface(toe[:, 2]) - TOE
    )
    planted = lift < 0.02 * LEG
    assert (surface(ankle[:, 2]) == surface(toe[:, 2]))[planted].all()
    assert (np.abs(gap - lift)[planted] < 0.01 * LEG).mean() >= 0.95
    assert (
        np.abs(np.diff(toe[:, 2])).max() < 1.5 * np.diff(track(source, "lefttoebase")[:, 2]).max()
    )
    for frame in result.frames:
        assert Solved(frame).first.feet[0].lock_error < 1e-3


def test_a_lock_lets_go_as_the_toe_lifts():
    free, locked = (
        track(swept(walking(0, *rig), FLOOR, duration=2, bones=True), "lefttoebase")
        for rig in ([], [{"type": "IKRig", "footLock": True}])
    )
    rises = np.diff(free[:, 1]) > 0.01
    assert np.diff(locked[:, 2])[rises].min() > 0.005
    assert np.diff(locked[:, 2])[rises] == pytest.approx(np.diff(free[:, 2])[rises], abs=0.015)

import re

import numpy as np
import pytest

from iktools.maths import filters
from tests.support.real_rigs import needs_real_rigs, real_path
from tests.support.scenes import FLOOR, Solved, box, hero, keys, rotated, solved, swept, track

LOCK = {"type": "IKRig", "grounding": True, "footLock": True}
WALK_SPEED = 1.2


def gliding(speed, *components, scale=1, **more):
    return hero(
        *components,
        scale=scale,
        position=keys((0, [0, 0, 0]), (20, [0, 0, 20 * speed * scale])),
        **more,
    )


def left_foot(sweep):
    return [Solved(frame).first.feet[0] for frame in sweep.frames]


def slide(source, result, points, leg):
    """Over the frames that the source clip plants, how far the slower point travels."""
    heights = np.array([track(source, point)[:, 1] for point in points])
    planted = (heights - heights.min(axis=1, keepdims=True) < 0.02 * leg).any(axis=0)
    steps = [
        np.linalg.norm(np.diff(track(result, point)[:, ::2], axis=0), axis=1) for point in points
    ]
    return np.min(steps, axis=0)[planted[1:] & planted[:-1]].sum()


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("pace", [0.8, 1.25])
def test_locking_removes_the_slide_of_a_walk_at_the_wrong_speed(pace, scale):
    floor = box("floor", [99 * scale, 0, 99 * scale], [0, 0, 0])
    before, after = (
        swept(
            gliding(WALK_SPEED * pace, *rig, scale=scale, animation={"clip": "walk"}),
            floor,
            duration=3,
            bones=True,
        )
        for rig in ([], [LOCK])
    )
    points, leg = ("leftfoot", "lefttoebase"), 0.85 * scale
    assert slide(before, before, points, leg) > 0.3 * leg
    assert slide(before, after, points, leg) < 0.1 * slide(before, before, points, leg)
    speeds = [np.abs(np.diff(track(s, "leftfoot"), axis=0)).max() for s in (before, after)]
    assert speeds[1] < 1.5 * speeds[0]


@needs_real_rigs
@pytest.mark.parametrize(
    ("name", "clip", "speed", "leg", "points"),
    [
        ("soldier", "Walk", -1.7, 0.87, ("leftfoot", "lefttoebase")),
        ("soldier", "Run", -4.3, 0.87, ("leftfoot", "lefttoebase")),
        ("vincent", "walk", -1.7, 0.9, ("leftfoot",)),
        # It skids after the heel strikes, and opens on a stride that slides far.
        ("kaykit-barbarian", "Walking_A", 0.44, 0.376, ("leftfoot", "lefttoebase")),
    ],
)
def test_locking_removes_nine_tenths_of_a_slide_added_to_a_real_clip(
    name, clip, speed, leg, points
):
    model = {"model": str(real_path(name)), "animation": {"clip": clip}}
    before, after = (
        swept(gliding(1.2 * speed, *rig, **model), FLOOR, duration=3, bones=True)
        for rig in ([], [LOCK])
    )
    assert slide(before, after, points, leg) < 0.1 * slide(before, before, points, leg)
    assert left_foot(after)[0].marker == Solved(after.frames[0]).bone(points[-1]).name


def test_a_locked_foot_rides_a_platform_that_moves_and_turns():
    platform = box(
        "platform",
        [3, 0.2, 3],
        keys((0, [0, -0.1, 0]), (2, [0.2, 0.1, -0.1])),
        rotation=keys((0, [0, 0, 0]), (2, [0, 40, 0])),
    )
    sweep = swept(hero(LOCK), platform, duration=2, bones=True)
    start, end = Solved(sweep.frames[0]), Solved(sweep.frames[-1])
    turn = [0, np.sin(np.radians(20)), 0, np.cos(np.radians(20))]
    for bone in ("leftfoot", "lefttoebase", "rightfoot"):
        assert end.at(bone) == pytest.approx(
            rotated(turn, start.at(bone)) + [0.2, 0.2, -0.1], abs=1e-6
        )
    assert {(foot.locked, foot.anchor) for foot in left_foot(sweep)} == {
        (True, start.first.feet[0].anchor)
    }
    assert start.first.feet[0].anchor == pytest.approx(start.at("lefttoebase") + [0, 0.1, 0])


def test_a_body_that_rides_a_fast_cart_has_its_feet_in_contact():
    cart = box("cart", [3, 0, 3], keys((0, [0, 0, 0]), (1, [30, 0, 0])))
    assert all(
        foot.locked for foot in left_foot(swept(hero(LOCK, parent="cart"), cart, duration=1))
    )


def test_a_dragged_foot_lets_go_smoothly_and_locks_again():
    lock = LOCK | {"footLock": {"releaseDistance": 0.2}}
    sweep = swept(gliding(0.3, lock), FLOOR, duration=3, bones=True)
    anchors = {foot.anchor for foot in left_foot(sweep)} - {None}
    assert len(anchors) >= 3
    assert "lock-slip" in {finding.rule for finding in sweep.findings}
    assert np.abs(np.diff(track(sweep, "lefttoebase"), axis=0)).max() < 0.09


def test_a_leg_is_never_stretched_and_the_body_does_not_squat_to_keep_a_lock():
    sweep = swept(
        gliding(0.5, LOCK | {"footLock": {"releaseDistance": 9}}), FLOOR, duration=2, bones=True
    )
    last = Solved(sweep.frames[-1])
    assert np.linalg.norm(last.at("leftfoot") - last.at("leftupleg")) <= 0.85
    assert last.at("leftfoot")[1] == pytest.approx(0.08)
    assert last.first.pelvis_drop < 0.13
    assert last.first.feet[0].lock_error == pytest.approx(
        last.at("lefttoebase")[2] - 0.13, abs=1e-6
    )
    assert "extension" in {clamp.kind for clamp in last.first.clamps}


def test_a_foot_that_meets_another_support_locks_on_to_that():
    lift = box("lift", [2, 0.1, 2], keys((0, [0, -0.2, 0]), (2, [0, 0.1, 0])))
    feet = left_foot(swept(hero(LOCK), FLOOR, lift, duration=2))
    assert [(foot.support, foot.locked) for foot in (feet[0], feet[-1])] == [
        ("floor", True),
        ("lift", True),
    ]


def test_authored_contacts_and_markers_are_obeyed():
    lock = LOCK | {"footLock": {"contacts": {"leftfoot": [[0.2, 0.5]]}, "markers": ["leftfoot"]}}
    feet = left_foot(swept(gliding(0.1, lock), FLOOR, duration=1))
    assert np.flatnonzero([foot.locked for foot in feet]).tolist() == list(range(6, 16))
    assert feet[0].marker == "mixamorig:LeftFoot"


@pytest.mark.parametrize("rig", [LOCK, {"type": "IKRig", "gait": {}}])
@pytest.mark.parametrize("time", [0.0, 1.2, 2.05])
def test_memory_gives_one_answer_whatever_times_are_asked_for(rig, time):
    entities = (
        gliding(1.4, rig, animation={"clip": "walk"}),
        FLOOR,
        box("step", [2, 0.3, 1], [0, 0, 2.4]),
    )
    inside = Solved(swept(*entities, duration=9, bones=True, fps=20).frames[round(time * 20)])
    alone = solved(*entities, time=time)
    for bone in ("hips", "leftfoot", "rightfoot"):
        assert alone.at(bone) == pytest.approx(inside.at(bone), abs=1e-9)


def test_hysteresis_holds_a_contact_between_its_two_thresholds():
    height = np.array([5, 3, 1, 3, 3, 5, 3])
    assert filters.latched(height < 2, height > 4).tolist() == [0, 0, 1, 1, 1, 0, 0]


def test_debounce_drops_flickers_and_delays_nothing():
    contact = np.array([0, 1, 0, 0, 1, 1, 1, 0, 1, 1], dtype=bool)
    assert filters.debounced(contact, 2).tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("reach", [1, 4, 30])
def test_lowest_nearby_is_the_minimum_of_each_window(reach):
    heights = np.random.default_rng(0).normal(size=20)
    windows = [heights[max(frame - reach, 0) : frame + reach + 1].min() for frame in range(20)]
    assert filters.moving_min(heights, reach).tolist() == windows


@pytest.mark.parametrize("late", ["spawn", "weight"])
def test_a_foot_takes_no_hold_before_its_component_runs(late):
    lock = (
        LOCK | {"weight": keys((0, 0), (1, 1), interpolation="step")} if late == "weight" else LOCK
    )
    result = solved(gliding(0.3, lock, spawnAt=float(late == "spawn")), FLOOR, time=1)
    unlocked = solved(gliding(0.3), FLOOR, time=1)
    assert result.first.feet[0].locked
    assert result.miss("lefttoebase", unlocked.at("lefttoebase")) < 1e-3


@pytest.mark.parametrize("speed", [-WALK_SPEED, 0.1, 4])
def test_a_walk_at_a_hopeless_speed_is_told_the_right_one(speed):
    walk = {"animation": {"clip": "walk"}}
    left, right = swept(gliding(speed, LOCK, **walk), FLOOR, duration=3).findings
    assert left.rule == right.rule == "lock-slip"
    change = float(re.search(r"(\S+)\) m/s", left.fix)[1])
    assert swept(gliding(speed + change, LOCK, **walk), FLOOR, duration=3).findings == []

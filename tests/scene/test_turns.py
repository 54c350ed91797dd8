import re

import numpy as np
import pytest

from tests.support.real_rigs import each_real_humanoid, real_path
from tests.support.scenes import (
    Solved,
    degrees_between,
    hero,
    keys,
    rope,
    solved,
    swept,
    turn_steps,
)

ORBIT = (
    {"name": "o", "position": [0, 1.6, 0], "rotation": keys((0, [0, 0, 0]), (4, [0, 360, 0]))},
    {"name": "t", "parent": "o", "position": [0, 0, 1.5]},
)
LOOK = {"type": "IKLookAt", "target": "t"}
SPINE = ["spine", "spine1", "spine2"]
AIM = {"type": "IKAim", "bone": "spine2", "bones": SPINE, "target": "t"}


@pytest.mark.parametrize("component", [LOOK, LOOK | {"maxAngle": 70}, AIM])
def test_a_turn_that_snaps_is_reported_and_the_speed_named_cures_it(component):
    def run(**more):
        return swept(hero(component | more), *ORBIT, duration=4, bones=True)

    (snap,) = (it for it in run().findings if it.rule == "turn-flip")
    assert snap.from_ <= 2 <= snap.to
    speed = float(re.search(r"to (\d+)", snap.fix)[1])
    slow = run(maxSpeed=speed)
    assert {it.rule for it in slow.findings} <= {"turn-clamped"}
    for bone in ("spine2", "head"):
        assert turn_steps(slow, bone).max() <= speed / 30 + 1e-6
    assert "maxSpeed" in Solved(slow.frames[63]).first.status or "maxAngle" in component
    assert Solved(slow.frames[-1]).first.code == "tracking"

    alone = solved(hero(component | {"maxSpeed": speed}), *ORBIT, time=2.2)
    assert alone.bone("head").rotation == pytest.approx(
        Solved(slow.frames[66]).bone("head").rotation
    )


def test_a_turret_keeps_its_speed_and_takes_the_short_way():
    target = keys((0, [1, 0, -5]), (0.1, [-5, 0, -5]), interpolation="step")
    aim = {"type": "IKAim", "bone": "b0", "axis": "+z", "target": target, "maxSpeed": 90}
    sweep = swept(rope([1], aim), duration=1, bones=True)
    assert turn_steps(sweep, "b0").max() == pytest.approx(3)
    assert turn_steps(sweep, "b0").sum() == pytest.approx(degrees_between([1, 0, -5], [-5, 0, -5]))


def test_a_steady_turn_is_no_snap_at_any_frame_rate_and_a_switched_weight_is():
    target = keys((0, [-2, 1.6, 1]), (1, [2, 1.6, 1]))
    look = {"type": "IKLookAt", "target": target}
    assert all(not swept(hero(look), duration=1, fps=fps).findings for fps in (2, 30))
    switched = look | {"weight": keys((0, 0), (0.9, 1), interpolation="step")}
    assert [it.rule for it in swept(hero(switched), duration=1).findings] == ["weight-snap"]


@pytest.mark.parametrize("place", [{}, {"scale": 3, "rotation": [0, 70, 0]}])
@pytest.mark.parametrize("bones", [SPINE, [*SPINE, "righthand"]])
def test_aim_bones_share_the_turn_and_the_muzzle_is_on_target(place, bones):
    size, rest = place.get("scale", 1), solved(hero(**place))
    target = np.array([-1.5, 2.2, 1.5]) * size
    aim = {"type": "IKAim", "bone": "righthand", "axis": "+y", "bones": bones, "target": target}
    result = solved(hero(aim, **place))
    assert (
        degrees_between(result.axis("righthand", [0, 1, 0]), target - result.at("righthand")) < 1e-4
    )
    turns = [result.turn_from(rest, bone) for bone in bones]
    assert turns == pytest.approx([turns[0]] * len(bones), abs=1)
    assert (result.turn_from(rest, "righthand") > 5) == ("righthand" in bones)


def test_aim_bones_stop_at_the_greatest_angle():
    result = solved(hero(AIM | {"target": [3, 1.3, 0], "maxAngle": 40}))
    assert (result.first.code, result.first.angle_applied) == ("clamped", pytest.approx(40))


@pytest.mark.parametrize("bones", [["spine", "leftarm", "spine2"], ["spine2", "spine"]])
def test_aim_bones_that_are_not_one_line_get_the_nearest_line(bones):
    error = solved(hero(AIM | {"bones": bones}), *ORBIT).first.error
    assert error.endswith('Use "mixamorig:Spine" and "mixamorig:Spine2".')


@each_real_humanoid
def test_a_real_humanoid_aims_with_its_spine(name):
    model = str(real_path(name))
    rest = solved(hero(model=model))
    look = solved(hero({"type": "IKLookAt", "target": [0, 0, 0]}, model=model)).first
    bones = [share.bone for share in look.shares]
    size = rest.miss("head", rest.at("leftleg"))
    target = rest.at("head") + np.array([3, 1, 0.5]) * size
    aim = {"type": "IKAim", "bone": bones[-1], "bones": bones, "axis": "+x", "target": target}
    result = solved(hero(aim, model=model))
    assert result.first.code == "tracking"
    assert degrees_between(result.axis("head", [1, 0, 0]), target - result.at("head")) < 0.01

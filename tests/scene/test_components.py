import numpy as np
import pytest

import iktools
from tests.support.real_rigs import each_real_humanoid, real_path
from tests.support.scenes import (
    FOX,
    Solved,
    chain,
    degrees_between,
    hero,
    keys,
    limb,
    rope,
    rotated,
    solved,
    swept,
)

PLACES = [{}, {"rotation": [0, 120, 0], "scale": 100}, {"scale": [-1, 1, 1]}]


def head_facing(result, rest):
    x, y, z, w = rest.bone("head").rotation
    return result.axis("head", rotated([-x, -y, -z, w], [0, 0, 1]))


@pytest.mark.parametrize("solver", ["ccd", "fabrik", "dls", "auto"])
@pytest.mark.parametrize("place", PLACES)
def test_a_chain_by_bone_names_reaches_on_a_rig_with_no_roles(solver, place):
    fox = {"name": "fox", "model": FOX, **place}
    mark = {"name": "mark", "parent": "fox", "position": [0.1, 0.5, -0.45]}
    tail = {"type": "IKChain", "rootBone": "Tail1", "tipBone": "Tail5", "solver": solver}
    result = solved(fox | {"components": [tail | {"target": "mark"}]}, mark)
    assert result.miss("Tail5", result.report.entities[1].position) <= result.first.tolerance
    assert result.first.bone_count == 5


def test_listed_bones_leave_those_between_them_alone():
    component = {"type": "IKChain", "bones": ["b0", "b2", "b3", "b4"], "target": [1.5, 2, 0.5]}
    result = solved(rope([1] * 4, component, edits={1: {"rotation": [0, 0, 20]}}))
    assert result.miss("b4", [1.5, 2, 0.5]) < 0.004
    assert result.bend("b0", "b1", "b2") == pytest.approx(20)


@pytest.mark.parametrize("segments", [1, 2, 5])
@pytest.mark.parametrize(("plane", "normal"), [("xy", 2), ("xz", 1)])
def test_a_2d_chain_stays_in_its_plane(segments, plane, normal):
    target = np.insert(np.array([0.6, 0.8]) * (80 if segments == 1 else 120), normal, 0)
    result = solved(rope([80] * segments, chain(segments, target, plane=plane), along=(1, 0, 0)))
    assert result.miss(f"b{segments}", target) <= 0.08 * segments
    assert max(abs(result.at(f"b{i}")[normal]) for i in range(segments + 1)) < 1e-9


@pytest.mark.parametrize("segments", [2, 3])
@pytest.mark.parametrize("side", [1, -1])
def test_preferred_angle_or_a_pole_picks_the_side_in_2d(segments, side):
    for hint in ({"constraints": {"b1": {"preferredAngle": -40 * side}}}, {"pole": [1, side, 0]}):
        component = chain(segments, [1.5, 0, 0], plane="xy", **hint)
        assert solved(rope([1] * segments, component, along=(1, 0, 0))).at("b1")[1] * side > 0.3


def test_a_ball_joint_keeps_its_cone():
    constraints = {"b0": {"swing": 30, "twist": [-10, 10]}}
    result = solved(rope([1], chain(1, [1, 0, 0], constraints=constraints)))
    assert degrees_between(result.at("b1"), [0, 1, 0]) == pytest.approx(30, abs=0.01)
    (clamp,) = result.first.clamps
    assert (clamp.kind, clamp.wanted, clamp.max) == ("swing", pytest.approx(90, abs=0.1), 30)


def test_a_hinge_axis_is_learnt_from_the_clips():
    constraints = {"leftleg": {"min": 0, "max": 150}}
    result = solved(hero(limb("leftleg", [0.09, 0.4, 0], constraints=constraints)))
    assert result.first.hinges[0].source == "clips"
    assert result.at("leftleg")[2] > 0.25


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("body_weight", [0, 0.4, 1])
def test_a_look_at_faces_its_target_and_shares_the_turn(place, body_weight):
    mark = {"name": "mark", "parent": "hero", "position": [1, 1.9, 0.8]}
    look = {"type": "IKLookAt", "target": "mark", "bodyWeight": body_weight}
    result, rest = solved(hero(look, **place), mark), solved(hero(**place))
    assert result.first.code == "tracking"
    chest_turn = 2 * np.arccos(
        min(abs(np.dot(*(r.bone("neck").rotation for r in (result, rest)))), 1)
    )
    # A yaw and a pitch add up to a little more than the angle between the two lines of sight.
    share = body_weight * result.first.angle_applied
    assert np.degrees(chest_turn) == pytest.approx(share, rel=0.01, abs=1e-4)
    if not place:
        to_target = result.report.entities[1].position - result.at("head")
        assert degrees_between(head_facing(result, rest), to_target) < 1e-6


@pytest.mark.parametrize("target", [[2, 1.56, -2], [0, 1.56, -2]])
def test_a_look_at_turns_no_further_than_allowed(target):
    result = solved(hero({"type": "IKLookAt", "target": target, "maxAngle": 60}))
    facing = head_facing(result, solved(hero()))
    assert degrees_between(facing, [0, 0, 1]) == pytest.approx(60)
    assert facing[1] == pytest.approx(0, abs=1e-3)
    look = result.first
    assert (look.code, look.clamps[0].kind, result.rules) == ("clamped", "turn", {"turn-clamped"})
    assert look.angle_to_target == pytest.approx(
        degrees_between(facing, target - result.at("head"))
    )


@pytest.mark.parametrize("target", [[0.3, 2.5, -2], [-0.3, 0.5, -2], [2, 3, 0], [-2, 0.2, 0.5]])
@pytest.mark.parametrize("most", [70, 180])
def test_a_look_at_never_rolls_the_head(target, most):
    result = solved(hero({"type": "IKLookAt", "target": target, "maxAngle": most, "bodyWeight": 0}))
    x, y, z, w = solved(hero()).bone("head").rotation
    side, up = (result.axis("head", rotated([-x, -y, -z, w], axis)) for axis in np.eye(3)[:2])
    assert abs(side[1]) < 1e-3
    assert up[1] > 0.5


def test_one_hand_holds_what_the_other_carries():
    grip = {"name": "grip", "parent": "hero/righthand", "position": [10, 0, 0]}
    targets = {"lefthand": "grip", "righthand": [-0.05, 1.2, 0.3]}
    result = solved(hero({"type": "IKRig", "targets": targets}), grip)
    assert result.miss("lefthand", result.report.entities[1].position) < 6e-4
    assert result.rules == set()

    limbs = [limb("leftarm", "grip"), limb("rightarm", targets["righthand"])]
    assert solved(hero(*limbs), grip).first.code == "overridden"
    assert solved(hero(*reversed(limbs)), grip).rules == set()


@pytest.mark.parametrize("place", [{}, {"scale": 3, "rotation": [30, 70, 10]}])
def test_an_aim_puts_the_line_from_its_muzzle_through_the_target(place):
    aim = {"type": "IKAim", "bone": "b1", "axis": "+z", "up": "+y", "offset": [0.2, 0.1, 0.3]}
    result = solved(rope([1], aim | {"target": [9, 4, -6]}, **place))
    muzzle = result.at("b1") + result.axis("b1", aim["offset"]) * place.get("scale", 1)
    assert degrees_between(result.axis("b1", [0, 0, 1]), [9, 4, -6] - muzzle) < 1e-6
    assert abs(result.axis("b1", [1, 0, 0])[1]) < 0.02
    assert result.axis("b1", [0, 1, 0])[1] > 0.5
    assert result.first.code == "tracking"


def test_an_aim_cannot_hit_what_is_behind_its_muzzle():
    aim = {"type": "IKAim", "bone": "b0", "axis": "+z", "offset": [0, 0, 1], "target": [0.5, 0, 0]}
    assert solved(rope([1], aim)).first.code == "tooClose"


def test_the_trunk_leans_only_where_an_arm_falls_short():
    rest = solved(hero())
    for depth, leans in ((0.4, False), (0.75, True)):
        targets = {"lefthand": [0.2, 1.2, depth], "righthand": [-0.2, 1.2, depth]}
        result = solved(hero({"type": "IKRig", "targets": targets}))
        assert max(result.miss(role, target) for role, target in targets.items()) < 6e-4
        assert (result.miss("head", rest.at("head")) > 0.02) == leans
        assert all(result.bone(r) == rest.bone(r) for r in ("hips", "leftfoot", "rightfoot"))


def test_hands_feet_and_head_go_to_their_targets_together():
    targets = {"lefthand": [0.3, 1, 0.5], "rightfoot": [-0.2, 0.3, 0.2], "head": [0.05, 1.5, 0.2]}
    result = solved(hero({"type": "IKRig", "targets": targets, "poles": {"leftarm": [2, 1, 0]}}))
    assert result.first.code == "reached"
    for effector in result.first.effectors:
        miss = result.miss(effector.role, targets[effector.role])
        assert miss < 0.002
        assert effector.distance_to_target == pytest.approx(miss, abs=1e-9)


@each_real_humanoid
def test_a_real_humanoid_looks_and_reaches_with_both_hands_with_no_bone_named(name):
    model = str(real_path(name))
    facing, rest = np.array(iktools.bones(model).facing), solved({"name": "rig", "model": model})
    arms = {side: iktools.reach(model, f"{side}arm") for side in ("left", "right")}
    stretch = 0.9 if name == "boxman" else 1.08  # its arms hang from the hips, so no lean helps
    targets = {f"{s}hand": arm.root + facing * arm.band.max * stretch for s, arm in arms.items()}
    gaze = rest.at("head") + (facing + [0.3, 0.2, 0.3]) * 5 * arms["left"].reach_world
    for component in ({"type": "IKRig", "targets": targets}, {"type": "IKLookAt", "target": gaze}):
        result = solved({"name": "rig", "model": model, "components": [component]})
        assert result.first.code in ("reached", "tracking"), result.first.status
        assert all(result.bone(r) == rest.bone(r) for r in ("hips", "leftleg", "rightleg"))


def test_an_attachment_follows_the_solved_pose_and_can_be_a_target():
    grip = {"name": "grip", "parent": "hero/righthand"}
    arms = limb("rightarm", [0, 1.2, 0.35]), limb("leftarm", "grip")
    result = solved(hero(*arms), grip)
    assert result.report.entities[1].position == pytest.approx((0, 1.2, 0.35))
    assert result.miss("lefthand", [0, 1.2, 0.35]) < 1e-6


def test_two_entities_may_follow_each_other():
    other = hero(limb("rightarm", "hero/righthand"), position=[-0.3, 0, 0.7], rotation=[0, 180, 0])
    result = solved(hero(limb("rightarm", "other/head")), other | {"name": "other"})
    assert result.first.distance_to_target < 0.2


def test_clips_blend_by_weight_before_any_ik():
    def hips(*layers):
        return solved(hero(animation=[{"clip": c, "weight": w} for c, w in layers])).at("hips")

    idle, crouch = hips(("idle", 1)), hips(("crouch", 1))
    assert hips(("idle", 3), ("crouch", 1)) == pytest.approx(0.75 * idle + 0.25 * crouch)
    assert hips(("crouch", 0.5)) == pytest.approx((crouch + hips(("crouch", 0))) / 2)


def test_speed_offset_and_loop_choose_the_time_in_the_clip():
    def foot(time, **layer):
        return solved(hero(animation={"clip": "walk", **layer}), time=time).at("leftfoot")

    assert foot(0.6, speed=2, offset=0.1) == pytest.approx(foot(0.3))
    assert foot(7.3, loop=False) == pytest.approx(foot(1.0))


@pytest.mark.parametrize(
    ("options", "time", "x"),
    [({}, 1.5, 1), ({"interpolation": "step"}, 2.9, 0), ({"interpolation": "smooth"}, 1.5, 0.625),
     ({}, 9, 4), ({}, 0, 0), ({"loop": True}, 3.5, 1)],
)  # fmt: skip
def test_keyed_values(options, time, x):
    position = keys((1, [0, 0, 0]), (3, [4, 0, 0]), **options)
    assert solved(rope([1], position=position), time=time).at("b0")[0] == pytest.approx(x)


def test_one_keyed_angle_may_go_the_long_way_round():
    rotation = keys((0, [0, 0, 0]), (4, [0, 0, 360]))
    assert solved(rope([1], rotation=rotation), time=1).at("b1") == pytest.approx([-1, 0, 0])


def test_a_component_waits_for_its_body_and_that_is_no_error():
    entity = hero(limb("leftarm", [0.3, 1.2, 0.3]), spawnAt=1)
    early, late, paused = solved(entity), solved(entity, time=1), solved(entity, rest=True)
    assert (early.first.code, early.first.ready, early.first.error) == ("waiting", False, None)
    assert early.bone("lefthand") == solved(hero()).bone("lefthand")
    assert late.first.code == "reached"
    assert "will not clear" in paused.first.status
    assert "will not clear" not in early.first.status


def test_a_time_gives_the_same_answer_alone_and_in_a_sweep():
    target = keys((0, [0.3, 1.2, 0.3]), (1, [0.9, 0.4, 0.1]))
    entity = hero(
        limb("leftarm", target), {"type": "IKLookAt", "target": target}, animation={"clip": "walk"}
    )
    inside = Solved(swept(entity, duration=1, bones=True).frames[18])
    alone = solved(entity, time=0.6)
    assert alone.at("lefthand") == pytest.approx(inside.at("lefthand"), abs=1e-12)
    assert [c.status for c in alone.components] == [c.status for c in inside.components]

"""An IKRig's hips, its crouch and the rotations of its targets."""

import numpy as np
import pytest

import iktools
from tests.support.real_rigs import SHARED, each_real_humanoid, needs_shared, real_path
from tests.support.scenes import (
    FLOOR,
    FOX,
    Solved,
    degrees_turned,
    hero,
    keys,
    limb,
    solved,
    swept,
    track,
    turn_steps,
)

FEET = ("leftfoot", "rightfoot")
LEVER = [-0.2, 0.3, 0.45]


def body(targets, **more):
    return {"type": "IKRig", "targets": targets, **more}


def assert_feet_stay(result, rest, size=1.0):
    for foot in {bone.role for bone in rest.report.entities[0].bones} & set(FEET):
        assert result.miss(foot, rest.at(foot)) < 2e-3 * size
        assert degrees_turned(result.bone(foot).rotation, rest.bone(foot).rotation) < 0.05


@pytest.mark.parametrize("more", [{}, {"grounding": True}])
def test_a_hips_target_seats_the_body_over_feet_that_stay(more):
    seat, rest = [0, 0.55, -0.35], solved(hero(body({}, **more)), FLOOR)
    result = solved(hero(body({"hips": seat}, **more)), FLOOR)
    assert result.first.code in ("reached", "grounded")
    assert result.miss("hips", seat) < 1e-6
    assert result.at("leftleg")[2] > result.at("leftupleg")[2] + 0.3
    assert_feet_stay(result, rest)


def test_hips_that_the_legs_cannot_follow_stop_short_and_say_so():
    result = solved(hero(body({"hips": [0.5, 0.9, -1]})))
    assert result.first.code == "outOfReach"
    assert result.first.effectors[0].distance_to_target == pytest.approx(
        result.miss("hips", [0.5, 0.9, -1])
    )
    assert_feet_stay(result, solved(hero()))
    free = {"hips": [0.5, 0.9, -1], "leftfoot": [0.6, 0.2, -0.9], "rightfoot": [0.4, 0.2, -0.9]}
    assert solved(hero(body(free))).first.code == "reached"


@pytest.mark.parametrize("top", ["hips", "spine"])
def test_a_later_aim_that_swings_the_seated_feet_is_named(top):
    seat = body({"hips": [0, 0.55, -0.35]})
    aim = {"type": "IKAim", "bone": "head", "bones": [top, "head"], "target": [3, 1, 1]}
    result, seated = solved(hero(seat, aim)), solved(hero(seat))
    moved = max(result.miss(foot, seated.at(foot)) for foot in FEET)
    assert (moved > 0.1) == (top == "hips")
    assert result.first.code == ("overridden" if top == "hips" else "reached")
    if top == "hips":
        assert result.finding("overridden").measured == pytest.approx(moved, abs=1e-4)
        assert '"IKAim"' in result.first.status


@needs_shared("fbx-bvh/files/rocketbox-biped.fbx")
def test_an_aim_with_the_spine_leaves_legs_that_hang_from_it():
    model = str(SHARED / "fbx-bvh/files/rocketbox-biped.fbx")
    aim = {"type": "IKAim", "bone": "head", "bones": ["spine", "spine1", "spine2"]}
    result = solved(hero(aim | {"target": [3, 2, 3]}, model=model))
    assert result.first.code == "tracking" and result.first.angle_applied > 30
    assert_feet_stay(result, solved(hero(model=model)))


def test_a_later_chain_may_move_a_seated_foot():
    kick = {"type": "IKChain", "rootBone": "leftupleg", "tipBone": "lefttoebase"}
    result = solved(hero(body({"hips": [0, 0.55, -0.35]}), kick | {"target": [0.1, 0.4, 0.3]}))
    assert result.miss("lefttoebase", [0.1, 0.4, 0.3]) < 2e-3
    assert result.first.code == "reached"


@pytest.mark.parametrize("role", ["lefthand", "leftfoot", "head", "hips"])
def test_a_target_gives_its_rotation(role):
    turned = [0, np.sin(0.2), 0, np.cos(0.2)]
    place = solved(hero()).at(role) + ([0, 0, 0] if role == "head" else [-0.05, 0.1, 0.1])
    mark = {"name": "mark", "position": place - [0, 0.3 * (role == "hips"), 0], "rotation": turned}
    result = solved(hero(body({role: "mark"}, rotationWeights={role: 1})), mark)
    assert result.first.code == "reached"
    assert degrees_turned(result.bone(role).rotation, turned) < 1e-4
    assert result.first.effectors[0].angle_to_target < 1e-4


@pytest.mark.parametrize(
    ("entity", "words"),
    [
        (
            hero(body({"head": "hero"}, rotationWeights={"lefthand": 1})),
            'unknown target "lefthand"',
        ),
        (hero(body({"head": [0, 1, 0]}, rotationWeights={"head": 1})), "is a position"),
        (hero(body({}, crouch=True), model=FOX), "need a humanoid"),
    ],
)
def test_keys_that_can_do_nothing_are_errors(entity, words):
    assert words in solved(entity).first.error


def test_a_crouch_squats_to_a_low_lever_and_keeps_its_weight_over_the_feet():
    rest, stiff = solved(hero()), solved(hero(body({"righthand": LEVER})))
    result = solved(hero(body({"righthand": LEVER}, crouch=True)))
    assert (stiff.first.code, result.first.code) == ("outOfReach", "reached")
    assert result.miss("righthand", LEVER) < 1e-3
    assert result.first.pelvis_drop == pytest.approx(rest.at("hips")[1] - result.at("hips")[1])
    assert result.first.pelvis_drop > 0.3
    assert_feet_stay(result, rest)
    middle = np.mean([result.at(it) for it in ("hips", "leftupleg", "spine2", "leftleg")], axis=0)
    assert rest.at("leftfoot")[2] < middle[2] < rest.at("lefttoebase")[2] + 0.02


def test_a_crouch_leaves_a_body_that_reaches_as_it_is():
    plain, willing = (
        solved(hero(body({"righthand": [-0.2, 1.1, 0.3]}, crouch=it))) for it in (False, True)
    )
    for bone in ("hips", "head", "leftleg", "righthand"):
        assert willing.miss(bone, plain.at(bone)) < 1e-6


def test_a_target_that_sinks_smoothly_gives_a_smooth_squat():
    path = keys((0, [-0.2, 1.3, 0.3]), (2, [-0.2, 0.1, 0.5]), (4, [-0.7, 0.4, 0.1]))
    sweep = swept(hero(body({"righthand": path}, crouch=True)), duration=4, bones=True)
    for bone in ("hips", "head", "leftleg"):
        assert np.linalg.norm(np.diff(track(sweep, bone), axis=0), axis=1).max() < 0.07
    assert turn_steps(sweep, "spine2").max() < 6


def test_a_small_move_of_the_head_makes_a_small_bend():
    rest = solved(hero())
    result = solved(hero(body({"head": rest.at("head") + [0, -0.02, 0.02]})))
    assert max(result.turn_from(rest, bone) for bone in ("spine", "spine2", "neck")) < 8


@each_real_humanoid
def test_a_real_humanoid_sits_and_squats(name):
    model = str(real_path(name))
    rest, facing = solved(hero(model=model)), np.array(iktools.bones(model).facing)
    leg, arm = (iktools.reach(model, it) for it in ("leftleg", "rightarm"))
    down = np.array([0, -leg.reach_world, 0])
    seat = rest.at("hips") + 0.4 * down - 0.35 * leg.reach_world * facing
    seated = solved(hero(body({"hips": seat}), model=model))
    assert seated.miss("hips", seat) < 1e-3 * leg.reach_world
    assert_feet_stay(seated, rest, leg.reach_world)

    lever = arm.root + (0.5 * facing + [0, -0.8, 0]) * arm.reach_world + 0.4 * down
    squatting = solved(hero(body({"righthand": lever}, crouch=True), model=model))
    assert squatting.first.code == "reached", squatting.first.status
    assert squatting.at("hips")[1] < rest.at("hips")[1] - 0.01 * leg.reach_world
    assert_feet_stay(squatting, rest, leg.reach_world)


@pytest.mark.parametrize("more", [{}, {"grounding": True}])
def test_the_feet_stay_while_a_seat_fades_in(more):
    result = solved(hero(body({"hips": [0, 0.5, -0.3]}, weight=0.5, **more)), FLOOR)
    assert result.at("hips")[1] == pytest.approx(0.735, abs=0.02)
    assert_feet_stay(result, solved(hero(body({}, weight=0.5, **more)), FLOOR))


def test_a_crouch_also_serves_an_arm_that_another_component_solves():
    arm = limb("rightarm", LEVER, effector=[0, 8, 0], weight=keys((0, 0), (2, 1)))
    sweep = swept(hero(body({}, crouch=True), arm), duration=2, bones=True)
    assert [it.code for it in sweep.timelines[1].spans] == ["off", "blending", "reached"]
    hips = track(sweep, "hips")[:, 1]
    assert hips[0] - hips[-1] > 0.25 and np.abs(np.diff(hips)).max() < 0.03
    assert Solved(sweep.frames[-1]).miss("righthand", LEVER) == pytest.approx(0.08, abs=1e-3)


def test_a_crouch_is_offered_only_where_it_arrives():
    def fix(target):
        return solved(hero(body({"righthand": target}))).finding("out-of-reach").fix

    assert fix(LEVER).startswith('Set "crouch": true.')
    assert "crouch" not in fix([0, 0.3, 3])


def test_hips_that_chase_their_own_target_have_not_reached_it():
    mark = {"name": "mark", "parent": "hero/spine", "position": [0, -40, 0]}
    result = solved(hero(body({"hips": "mark"})), mark)
    assert result.first.code == "outOfReach"
    assert result.first.effectors[0].distance_to_target == pytest.approx(0.3)


@each_real_humanoid
def test_the_knees_of_a_real_humanoid_do_not_pop_in_a_squat(name):
    model = str(real_path(name))
    arm, leg = (iktools.reach(model, it) for it in ("rightarm", "leftleg"))
    high = arm.root + np.array(iktools.bones(model).facing) * 0.6 * arm.reach_world
    low = [high[0], leg.tip[1] + 0.3 * leg.reach_world, high[2]]
    entity = hero(body({"righthand": keys((0, high), (2, low))}, crouch=True), model=model)
    knee = track(swept(entity, duration=2, bones=True), "leftleg")
    assert np.linalg.norm(np.diff(knee, axis=0), axis=1).max() < 3 * (high[1] - low[1]) / 60


@pytest.mark.parametrize("grounding", [False, True])
def test_hips_under_the_ground_are_no_success(grounding):
    def sitting_at(height):
        body = {"type": "IKRig", "grounding": grounding, "targets": {"hips": [0, height, -0.3]}}
        return solved(hero(body), FLOOR)

    buried = sitting_at(-0.3)
    assert (buried.first.code, "foot-penetration" in buried.rules) == ("limited", True)
    assert sitting_at(0.4).first.code in ("reached", "grounded")

"""Scenes that are wrong in a way that the solver's own word would hide."""

import numpy as np
import pytest

import iktools
from iktools.ik import causes
from tests.support.real_rigs import SHARED, needs_shared
from tests.support.scenes import (
    FLOOR,
    chain,
    degrees_between,
    hero,
    keys,
    limb,
    rope,
    scene_file,
    solved,
    swept,
)

NEAR, FAR = [0.3, 1.2, 0.3], [5, 5, 5]
LOOK_AWAY = {"type": "IKLookAt", "name": "look", "target": [2, 1.5, 0.5], "bodyWeight": 0.8}
GRIP = {"name": "grip", "position": NEAR, "rotation": [0, 150, 40]}
STIFF_WRIST = {"lefthand": {"swing": 20, "twist": [-10, 10]}}


def rules_of(*entities, **settings):
    report = iktools.state(scene_file(*entities, duration=1, **settings), sweep=True)
    return {finding.rule for finding in report.findings}


@pytest.mark.parametrize(
    "weight",
    [
        0.99,
        keys((0, 0), (0.25, 1), (0.5, 0)),
        keys((0, 0), (0.11, 0.7), (0.22, 0), loop=True, interpolation="smooth"),
        keys((0, 0), (9, 1)),
    ],
)
@pytest.mark.parametrize("head", [False, True])
def test_a_miss_counts_at_the_greatest_weight_wherever_that_falls(weight, head):
    component = {"type": "IKRig", "targets": {"head": FAR}} if head else limb("leftarm", FAR)
    assert "out-of-reach" in rules_of(hero(component | {"weight": weight}))


def test_a_target_that_leaves_during_a_fade_is_no_miss():
    target, weight = keys((0.5, NEAR), (1, FAR)), keys((0.4, 1), (0.9, 0))
    assert "out-of-reach" not in rules_of(hero(limb("leftarm", target, weight=weight)))


def test_a_weight_that_no_frame_sees_has_no_effect():
    spike = keys((0.24, 0), (0.25, 1), (0.26, 0))
    assert rules_of(hero(limb("leftarm", FAR, weight=spike))) == {"no-effect"}


@pytest.mark.parametrize("weight", [1, 0.99])
def test_a_later_component_is_blamed_at_any_steady_weight(weight):
    aim = {"type": "IKAim", "bone": "lefthand", "target": [0, 1, 3]}
    for first in (limb("leftarm", NEAR), aim):
        result = solved(hero(first | {"weight": weight}, LOOK_AWAY))
        assert result.first.code == "overridden"
        assert '"look"' in result.finding("overridden").message


def test_a_hand_that_arrives_the_wrong_way_round_is_misaligned():
    hand = limb("leftarm", "grip", rotationWeight=1)
    free, stiff = solved(hero(hand), GRIP), solved(hero(hand | {"constraints": STIFF_WRIST}), GRIP)
    both = np.dot(*(it.bone("lefthand").rotation for it in (free, stiff)))
    assert (free.first.code, stiff.first.code) == ("reached", "misaligned")
    assert stiff.first.angle_to_target == pytest.approx(np.degrees(2 * np.arccos(abs(both))))
    assert stiff.rules >= {"misaligned"}
    assert solved(hero(limb("leftarm", "grip")), GRIP).first.angle_to_target is None


def test_a_rotation_is_judged_in_the_final_pose_and_by_its_weight():
    aim = {"type": "IKAim", "name": "aim", "bone": "lefthand", "target": [0, 1, 3]}
    turned = solved(hero(limb("leftarm", "grip", rotationWeight=1), aim), GRIP)
    assert turned.first.code == "misaligned"
    assert '"aim"' in turned.finding("misaligned").message
    half = solved(hero(limb("leftarm", "grip", rotationWeight=0.5)), GRIP).first
    assert half.code == "reached"
    assert f"{half.angle_to_target:.1f}° off its rotation" in half.status


@needs_shared("cases")
def test_a_detached_foot_is_judged_and_the_fix_brings_it_to_the_target():
    model, target = str(SHARED / "rigs/files/quaternius-alien.glb"), [0.34, 0.772, 0.034]

    def run(**more):
        entity = hero(limb("leftleg", target, **more), model=model, animation={"clip": "Jump_Land"})
        return solved(entity, time=0.147)

    assert run().first.code == "overridden"
    assert run().first.distance_to_target == pytest.approx(run().miss("Foot.L", target))
    assert '"effector": "Foot.L"' in run().finding("overridden").fix
    assert run(effector="Foot.L").miss("Foot.L", target) < 1e-6


@pytest.mark.parametrize("fps", [12, 24, 30, 120])
def test_a_snap_of_the_weight_does_not_depend_on_the_frame_rate(fps):
    def snaps(seconds):
        weight = keys((0.25, 0), (0.25 + seconds, 1), interpolation="smooth")
        arm = limb("rightarm", [-0.2, 1.9, 0.2], weight=weight)
        return "weight-snap" in rules_of(hero(arm, animation={"clip": "idle"}), fps=fps)

    assert (snaps(0), snaps(0.15), snaps(0.25)) == (True, True, False)


def test_the_lean_is_the_angle_that_the_trunk_is_seen_to_tip_by():
    result = solved(hero({"type": "IKRig", "targets": {"lefthand": [0.2, 1.1, 0.8]}}))
    seen = degrees_between(*(it.at("neck") - it.at("hips") for it in (result, solved(hero()))))
    assert result.first.lean == pytest.approx(seen)
    assert f"leaning {seen:.1f}°" in result.first.status
    assert result.rules == set()


def test_under_an_uneven_scale_the_reach_is_that_towards_the_target():
    for target, code in (([2.5, 0, 0], "reached"), ([0, 0, 2.5], "outOfReach")):
        result = solved(rope([1, 1], chain(2, target), scale=[3, 1, 1])).first
        assert result.code == code
        assert (result.root_to_target <= result.reach_world) == (code == "reached")


def test_the_search_for_a_cause_says_when_its_budget_ran_out():
    def run(count):
        stiff = {f"b{i}": {"swing": 8 / count} for i in range(count)}
        entity = rope([1 / count] * count, chain(count, [0.4, 0.1, 0], constraints=stiff))
        return swept(entity, duration=0).findings[0].message

    assert "ran out" in run(40)
    assert "ran out" not in run(4)


def test_the_searches_of_one_run_share_a_budget(monkeypatch):
    entity = rope([0.25] * 4, chain(4, [0.6, 0.6, 0], solver="ccd", iterations=1))
    assert "iterations arrive" in swept(entity, duration=0).findings[0].message
    monkeypatch.setattr(causes.Budget.__init__, "__defaults__", (10.0,))
    finding = swept(entity, duration=0).findings[0]
    assert (finding.rule, "ran out" in finding.message) == ("not-converged", True)


def test_a_tolerance_that_hides_a_visible_miss_is_named():
    result = solved(hero(limb("leftarm", [0.3, 1.4, 1.0], tolerance=1)))
    assert f"within {result.miss('lefthand', [0.3, 1.4, 1.0]):.3f} m" in result.first.status


def test_feet_that_all_follow_targets_are_not_called_grounded():
    raised = {"leftfoot": [0.1, 0.5, 0.3], "rightfoot": [-0.1, 0.5, 0.3]}
    result = solved(hero({"type": "IKRig", "grounding": True, "targets": raised}), FLOOR)
    assert result.first.code == "reached"


def test_a_foot_that_no_drop_brings_down_is_a_finding():
    result = solved(hero({"type": "IKRig", "grounding": True}, rotation=[180, 0, 0]), FLOOR)
    assert "cannot stretch" in result.finding("foot-float").message
    assert "alignBody" not in result.finding("foot-penetration").fix


@needs_shared("cases")
def test_a_solve_that_turns_only_a_socket_or_a_control_bone_says_so():
    def status(component):
        model = str(SHARED / "rigs/files/kaykit-barbarian.glb")
        return solved(hero(component, model=model), GRIP).first.status

    socket = {"type": "IKChain", "rootBone": "upperarm.l", "tipBone": "handslot.l"}
    assert "only handslot.l" in status(socket | {"target": "grip", "rotationWeight": 1})
    assert "no skin" in status({"type": "IKAim", "bone": "handIK.l", "target": FAR})
    for bone in ("wrist.l", "handslot.r", "root"):
        assert "no skin" not in status({"type": "IKAim", "bone": bone, "target": FAR})

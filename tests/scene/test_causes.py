"""Each cause in a scene where it is the only true one, beside a healthy twin."""

import re

import numpy as np
import pytest

import iktools
from tests.support.scenes import Solved, chain, hero, keys, limb, rope, scene_file, solved, swept

BENT = {1: {"rotation": [30, 0, 0]}}
HINGES = {f"b{i}": {"min": -20, "max": 20, "axis": "+x"} for i in range(3)}
LOOK_AWAY = {"type": "IKLookAt", "name": "look", "target": [2, 1.5, 0.5], "bodyWeight": 0.8}
HAND = limb("leftarm", [0.3, 1.2, 0.3])

CAUSES = {
    "reached": (rope([1, 1], chain(2, [0, 1, 1]), edits=BENT), None),
    "outOfReach": (rope([1, 1], chain(2, [0, 2, 1]), edits=BENT), "out-of-reach"),
    "tooClose": (rope([1, 0.2], chain(2, [0, 0.5, 0]), edits=BENT), "too-close"),
    "offPlane": (rope([1, 1], chain(2, [0.3, 1, 1], plane="yz"), edits=BENT), None),
    "limited": (rope([1] * 3, chain(3, [0, 1, 1.5], constraints=HINGES)), "limit-blocks-target"),
    "notConverged": (
        rope([1] * 4, chain(4, [0, 3, 2.4], solver="ccd", iterations=1), edits=BENT),
        "not-converged",
    ),
    "softened": (rope([1, 1], chain(2, [0, 1.95, 0], soften=0.3), edits=BENT), None),
    "blending": (rope([1, 1], chain(2, [0, 1, 1], weight=0.5), edits=BENT), None),
    "off": (rope([1, 1], chain(2, [0, 9, 1], weight=0), edits=BENT), "no-effect"),
    "overridden": (hero(HAND, LOOK_AWAY), "overridden"),
    "error": (hero(limb("tail", [0, 1, 0])), "unresolved"),
}


def rules_of(sweep):
    return {finding.rule for finding in sweep.findings}


@pytest.mark.parametrize("code", CAUSES)
def test_each_cause_gets_its_code_and_only_its_finding(code):
    entity, rule = CAUSES[code]
    result = solved(entity)
    assert result.first.code == code
    assert result.rules == {rule} - {None}
    assert all(finding.fix and finding.message for finding in result.report.findings)


@pytest.mark.parametrize("code", ["reached", "outOfReach", "tooClose", "limited", "notConverged"])
def test_a_rig_100_times_larger_gets_the_same_verdict(code):
    entity = CAUSES[code][0]
    component = entity["components"][0]
    larger = component | {"target": np.multiply(component["target"], 100)}
    assert solved(entity | {"scale": 100, "components": [larger]}).first.code == code


def test_out_of_reach_wins_over_a_limit_and_a_weight():
    result = solved(rope([1] * 3, chain(3, [0, 0, 9], constraints=HINGES, weight=0.5)))
    assert (result.first.code, result.first.clamped) == ("outOfReach", True)


@pytest.mark.parametrize("solver", ["auto", "ccd", "fabrik"])
def test_the_range_that_a_finding_names_does_reach_the_target(solver):
    limits = {
        "b0": {"min": -90, "max": 90},
        "b1": {"min": 0, "max": 20},
        "b2": {"min": 0, "max": 5},
    }
    entity = rope([1] * 3, chain(3, [0, 1, 1.5], plane="yz", solver=solver, constraints=limits))
    finding = solved(entity).finding("limit-blocks-target")
    bone, low, high = re.search(r"of (b\d) to (-?\d+)\.\.(-?\d+)°", finding.fix).groups()
    assert bone == finding.bone
    wider = limits | {bone: {"min": int(low), "max": int(high)}}
    result = solved(rope([1] * 3, chain(3, [0, 1, 1.5], plane="yz", constraints=wider)))
    assert result.miss("b3", [0, 1, 1.5]) < 0.003


def test_a_two_bone_clamp_shows_wanted_applied_and_limit():
    result = solved(
        rope([1, 1], chain(2, [0, 1, 0], constraints={"b1": {"max": 90, "min": 0}}), edits=BENT)
    )
    (clamp,) = result.first.clamps
    assert (result.first.code, clamp.bone, clamp.kind) == ("limited", "b1", "hinge")
    assert (clamp.wanted, clamp.applied, clamp.min, clamp.max) == pytest.approx((120, 90, 0, 90))


def test_hinge_axes_that_cannot_get_there_are_named_as_such():
    result = solved(rope([1] * 3, chain(3, [1, 2, 0], constraints=HINGES)))
    assert result.first.code == "limited"
    assert "hinge axes" in result.finding("limit-blocks-target").fix


@pytest.mark.parametrize("solver", ["ccd", "fabrik", "dls"])
def test_the_iterations_that_a_finding_names_are_just_enough(solver):
    def run(iterations):
        return solved(
            rope([1] * 4, chain(4, [0, 3, 2.5], solver=solver, iterations=iterations), edits=BENT)
        )

    needed = int(re.search(r"to (\d+)", run(1).finding("not-converged").fix)[1])
    assert run(needed).miss("b4", [0, 3, 2.5]) <= 0.004 < run(needed - 1).miss("b4", [0, 3, 2.5])


def test_a_solver_in_a_dead_end_is_told_which_one_arrives():
    limits = {"b0": {"min": -170, "max": 40}, "b1": {"min": -150, "max": 150}}
    target = [0, -1, 0.8]

    def run(solver):
        component = chain(2, target, plane="yz", solver=solver, constraints=limits)
        return solved(rope([1, 1], component, edits=BENT))

    assert run("ccd").first.code == "notConverged"
    assert "dls" in run("ccd").finding("not-converged").fix
    assert run("dls").miss("b2", target) <= 0.002


def test_the_component_that_spoils_another_is_named():
    assert '"look"' in solved(hero(HAND, LOOK_AWAY)).finding("overridden").message
    assert solved(hero(LOOK_AWAY, HAND)).rules == set()


@pytest.mark.parametrize(
    ("component", "words"),
    [
        (limb("leftarm", "nowhere"), 'unknown entity "nowhere"'),
        (limb("leftarm", "hero/LeftHnad"), "mixamorig:LeftHand"),
        (
            {"type": "IKChain", "rootBone": "lefthand", "tipBone": "leftarm", "target": "hero"},
            "not below",
        ),
        (limb("leftarm", "hero", constraints={"head": {"swing": 5}}), "not in this chain"),
        ({"type": "IKRig", "targets": {"nose": "hero"}}, 'unknown effector "nose"'),
    ],
)
def test_a_component_in_error_lets_the_others_run(component, words):
    result = solved(hero(component, limb("rightarm", [-0.3, 1.2, 0.3])))
    assert words in result.first.error
    assert result.miss("righthand", [-0.3, 1.2, 0.3]) < 1e-6


def test_a_trace_shows_each_pass_and_ends_in_the_solved_pose():
    result = solved(rope([1] * 4, chain(4, [0, 3, 2], solver="fabrik"), edits=BENT), trace=True)
    trace = result.first.trace
    assert len(trace) == result.first.iterations > 1
    assert trace[0].residual > trace[-1].residual
    assert np.array(trace[-1].positions) == pytest.approx(
        np.array([result.at(f"b{i}") for i in range(5)])
    )


@pytest.mark.parametrize(
    ("rule", "faulty", "healthy"),
    [
        (
            "target-in-chain",
            hero(limb("leftarm", "hero/leftforearm")),
            hero(limb("leftarm", "hero/head")),
        ),
        ("unit-mixup", hero(limb("leftarm", [30, 120, 30])), hero(limb("leftarm", [3, 1.2, 3]))),
        (
            "no-bend-plane",
            rope([1, 1], chain(2, [0, 1, 1])),
            rope([1, 1], chain(2, [0, 1, 1], pole=[0, 1, -1])),
        ),
        (
            "pole-on-line",
            hero(HAND | {"pole": [0.42, 0.97, 0.61]}),
            hero(HAND | {"pole": [1, 1, -1]}),
        ),
        (
            "pole-opposes-bend",
            hero(limb("leftleg", [0.09, 0.3, 0], pole=[0.09, 0.6, -1])),
            hero(limb("leftleg", [0.09, 0.3, 0], pole=[0.09, 0.6, 1])),
        ),
        (
            "bend-flip",
            rope(
                [1, 1],
                chain(2, keys((0, [-0.5, 1, 0.01]), (1, [0.53, 1, 0.01])), pole=[0, 3, 0]),
                edits=BENT,
            ),
            rope(
                [1, 1],
                chain(2, keys((0, [-0.5, 1, 0.01]), (1, [0.53, 1, 0.01])), pole=[0, 1, 3]),
                edits=BENT,
            ),
        ),
        (
            "weight-snap",
            hero(HAND | {"weight": keys((0, 0), (0.5, 1), interpolation="step")}),
            hero(HAND | {"weight": keys((0, 0), (0.5, 1))}),
        ),
        (
            "rest-pose-differs",
            hero(limb("rightarm", [-0.3, 1.04, 0.52]), animation={"clip": "crouch"}),
            hero(limb("rightarm", [-0.3, 1.2, 0.3]), animation={"clip": "crouch"}),
        ),
    ],
)
def test_a_solve_rule_fires_on_its_fault_and_not_on_the_twin(rule, faulty, healthy):
    assert rule in rules_of(swept(faulty, duration=1))
    assert rule not in rules_of(swept(healthy, duration=1))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("limited", [False, True])
def test_a_smooth_target_gives_smooth_poses_or_a_finding_where_they_jump(seed, limited):
    corners = np.random.default_rng(seed).uniform(-0.5, 0.5, (4, 3))
    axes = ["+y", "+z", "+y", "+z", "+y"]
    limits = {f"b{i}": {"min": -120, "max": 120, "axis": axis} for i, axis in enumerate(axes)}
    component = chain(5, keys(*enumerate(corners)), constraints=limits if limited else {})
    sweep = swept(rope([0.2] * 5, component, edits=BENT), duration=3, bones=True)
    points = np.array(
        [[bone.position for bone in Solved(f).report.entities[0].bones] for f in sweep.frames]
    )
    jumps = np.linalg.norm(np.diff(points, axis=0), axis=2).max(axis=1)
    flips = [(f.from_, f.to) for f in sweep.findings if f.rule == "bend-flip"]
    for frame in np.flatnonzero(jumps > 0.2):
        assert any(start <= (frame + 0.5) / 30 <= end for start, end in flips)
    assert flips or jumps.max() <= 0.2


@pytest.mark.parametrize("target", [[0.9, 1.2, 0.2], [0, 3, 0], [5, 0, 5]])
def test_an_ordinary_miss_of_a_centimetre_rig_is_no_unit_mixup(target):
    for role in ("leftarm", "leftleg"):
        result = solved(hero(limb(role, target), animation={"clip": "crouch"}), time=0.5)
        assert "out-of-reach" in result.rules
        assert "unit-mixup" not in result.rules


def test_a_weight_that_rises_only_after_the_scene_ends_has_no_effect():
    late = HAND | {"weight": keys((2, 0), (3, 1))}
    assert solved(hero(late), settings={"duration": 1}).rules == {"no-effect"}
    assert solved(hero(late), settings={"duration": 3}).rules == set()


@pytest.mark.parametrize("scale", [0.55, 1, 6])
def test_the_point_that_a_fix_names_is_in_reach(scale):
    for target in np.random.default_rng(0).normal(size=(8, 3)) * 9 * scale:
        fix = solved(hero(limb("leftarm", target), scale=scale)).finding("out-of-reach").fix
        point = [float(number) for number in re.search(r"\((.*)\)", fix)[1].split(",")]
        assert solved(hero(limb("leftarm", point), scale=scale)).first.code == "reached"


def test_a_target_on_a_bone_goes_to_rest_with_the_rig():
    scene = scene_file(hero(animation={"clip": "crouch"}))
    played, resting = (iktools.reach(scene, "leftarm", "hero/head", rest=r) for r in (False, True))
    assert played.at_rest.root_to_target == pytest.approx(resting.root_to_target)


def test_a_body_that_spawns_with_its_hand_in_place_does_not_snap():
    assert swept(hero(HAND, spawnAt=0.5), duration=1).findings == []

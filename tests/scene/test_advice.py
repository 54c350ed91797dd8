"""Every fix that gives a number is followed here, as it is printed."""

import json
import re

import numpy as np
import pytest

from tests.support.scenes import FLOOR, box, chain, hero, keys, limb, rope, solved, swept

BENT = {1: {"rotation": [30, 0, 0]}}


def point_in(fix):
    return [float(number) for number in re.search(r"to \((.*?)\)", fix)[1].split(",")]


def position_in(fix):
    return json.loads(re.search(r'"position": (\[.*?\])', fix)[1])


def widened(constraints, fix):
    found = re.findall(r"the (\w+) of (\S+) to (?:(-?\d+)\.\.)?(-?\d+)°", fix)
    assert found, fix
    wider = {bone: dict(limit) for bone, limit in constraints.items()}
    for kind, bone, low, high in found:
        ends = [int(low or 0), int(high)]
        changes = {"hinge": {"min": ends[0], "max": ends[1]}, "swing": {"swing": ends[1]}}
        wider[bone] |= changes.get(kind, {"twist": ends})
    return wider


def random_limits(rng, count):
    def limit():
        if rng.random() < 0.3:
            return {"swing": int(rng.integers(15, 60)), "twist": [-20, 20]}
        low = int(rng.integers(-70, 0))
        return {"axis": str(rng.choice(["+x", "+z"])), "min": low, "max": low + 60}

    return {f"b{index}": limit() for index in range(count)}


@pytest.mark.parametrize("seed", range(8))
def test_the_point_offered_to_a_limited_chain_is_reached(seed):
    rng = np.random.default_rng(seed)
    count = 2 + seed % 3
    limits, far = random_limits(rng, count), rng.normal(size=3) * 20

    def run(target):
        return solved(rope([1] * count, chain(count, target, constraints=limits)))

    point = point_in(run(far).finding("out-of-reach").fix)
    assert run(point).miss(f"b{count}", point) <= 1e-3 * count


@pytest.mark.parametrize(
    "component",
    [
        lambda target: limb("leftarm", target, soften=0.1),
        lambda target: {"type": "IKRig", "targets": {"lefthand": target}},
        lambda target: {"type": "IKRig", "targets": {"lefthand": target}, "crouch": True},
        lambda target: {"type": "IKRig", "targets": {"leftfoot": target}, "grounding": True},
        lambda target: limb("leftarm", target, effector=[0, 9, 2]),
    ],
)
def test_the_point_offered_is_reached_whatever_else_shapes_the_reach(component):
    def run(target):
        return solved(hero(component(target), scale=[1, 1.2, 1]), FLOOR)

    point = point_in(run([1, 0.4, 2]).finding("out-of-reach").fix)
    assert run(point).first.code in ("reached", "grounded")


def test_one_point_serves_every_frame_of_a_clip():
    def run(target):
        return swept(hero(limb("leftarm", target), animation={"clip": "walk"}), duration=1)

    (fix,) = {it.fix for it in run([0.3, 1.9, 1]).findings if it.rule == "out-of-reach"}
    assert run(point_in(fix)).codes == {"reached"}


def test_the_body_that_moves_as_told_arrives():
    target = np.array([0.9, 1.5, 0.8])
    first = solved(hero(limb("leftarm", target)))
    by = float(re.search(r"the body ([\d.]+) m towards", first.finding("out-of-reach").fix)[1])
    way = target - first.at("leftarm")
    moved = solved(hero(limb("leftarm", target), position=way / np.linalg.norm(way) * by))
    assert moved.first.code == "reached"


@pytest.mark.parametrize(("parent", "far"), [("hero/righthand", [0, 60, 0]), ("hero", [0, 1, 2])])
def test_a_body_is_never_sent_after_what_hangs_from_it(parent, far):
    def run(position):
        grip = {"name": "grip", "parent": parent, "position": position}
        return solved(hero(limb("leftarm", "grip"), animation={"clip": "crouch"}), grip)

    fix = run(far).finding("out-of-reach").fix
    assert "body" not in fix
    assert (run(position_in(fix)).first.code, run(position_in(fix)).rules) == ("reached", set())


def test_an_offset_that_a_bones_scale_shrinks_is_named_and_corrected():
    def run(position):
        grip = {"name": "grip", "parent": "hero/righthand", "position": position}
        return solved(hero(limb("rightarm", [0, 1.2, 0.3]), limb("leftarm", "grip")), grip)

    finding = run([0, 0.2, 0]).finding("unit-mixup")
    assert "0.002 m" in finding.message
    mended = run(position_in(finding.fix))
    assert mended.miss("righthand", mended.report.entities[1].position) == pytest.approx(0.2)
    assert "unit-mixup" not in mended.rules


@pytest.mark.parametrize("seed", range(6))
def test_the_widened_limits_arrive_in_every_frame(seed):
    rng = np.random.default_rng(seed)
    limits = {f"b{i}": {"swing": 15, "twist": [-20, 20]} for i in range(2 + seed % 2)}
    path = keys(*((time, [1.2, 0.3, 0] + rng.normal(size=3) * 0.2) for time in (0, 0.2)))

    def run(constraints):
        component = chain(len(limits), path, constraints=constraints)
        return swept(rope([1] * len(limits), component, edits=BENT), duration=0.2)

    (fix,) = {it.fix for it in run(limits).findings if it.rule == "limit-blocks-target"}
    assert run(widened(limits, fix)).codes == {"reached"}


def test_the_widened_wrist_takes_the_rotation():
    grip = {"name": "grip", "position": [0.3, 1.2, 0.3], "rotation": [0, 150, 40]}
    stiff = {"mixamorig:LeftHand": {"swing": 20, "twist": [-10, 10]}}

    def run(constraints):
        return solved(
            hero(limb("leftarm", "grip", rotationWeight=1, constraints=constraints)), grip
        )

    assert run(widened(stiff, run(stiff).finding("misaligned").fix)).first.code == "reached"


@pytest.mark.parametrize("solver", ["auto", "ccd", "fabrik"])
def test_the_iterations_named_serve_every_range(solver):
    path = keys((0, [0, 3, 2.4]), (0.1, [0, 3.6, 1.5]), (0.2, [0, 1, 1]), (0.3, [0, 2, 3.4]))

    def run(iterations):
        component = chain(4, path, solver=solver, iterations=iterations)
        return swept(rope([1] * 4, component, edits=BENT), duration=0.3)

    (fix,) = {it.fix for it in run(2).findings if it.rule == "not-converged"}
    assert run(int(re.search(r"to (\d+)", fix)[1])).codes == {"reached"}


def test_one_pelvis_drop_serves_both_feet_in_every_frame():
    def run(drop):
        feet = {"type": "IKRig", "grounding": True, "maxPelvisDrop": drop}
        slope = box("slope", [9, 0.2, 9], [0, -0.4, 0], rotation=[5, 0, 15])
        return swept(hero(feet, animation={"clip": "walk"}), slope, duration=1)

    (fix,) = {it.fix for it in run(0.1).findings if it.rule == "pelvis-capped"}
    assert run(float(re.search(r"to ([\d.]+)", fix)[1])).codes == {"grounded"}


def test_two_solves_of_one_limb_are_not_told_to_swap():
    first, second = limb("leftarm", [0.3, 1.2, 0.3]), limb("leftarm", [0.3, 1.5, 0.3], name="b")
    assert 'Remove "b"' in solved(hero(first, second)).finding("overridden").fix


@pytest.mark.parametrize("roll", [170, 250, -200])
def test_the_twist_named_serves_every_frame(roll):
    def run(**more):
        turn = keys((0, [0, 0, 0]), (1, [roll, 0, 0]))
        grip = {"name": "grip", "parent": "pivot", "rotation": [0, 0, -90]}
        pivot = {"name": "pivot", "position": [0.75, 1.43, 0], "rotation": turn}
        hand = limb("leftarm", "grip", rotationWeight=1, **more)
        found = swept(hero(hand), grip, pivot, duration=1).findings
        return {it.fix for it in found if it.rule == "joint-twist"}

    (fix,) = run()
    assert not run(twist=float(re.search(r'"twist": ([\d.]+)', fix)[1]))

"""`effector`, `keepOffset` and `twist`, and an IKRig that draws both hands in."""

from pathlib import Path

import numpy as np
import pytest

import iktools
from iktools.formats import load
from iktools.rig.character import Character
from tests.support.real_rigs import SHARED, each_real_humanoid, needs_shared, real_path
from tests.support.scenes import (
    HUMANOID,
    Solved,
    chain,
    degrees_turned,
    hero,
    keys,
    limb,
    rope,
    rotated,
    scene_file,
    solved,
    swept,
    track,
    turn_steps,
)

SOCKET = {1: {"rotation": [30, 0, 0]}, 3: {"position": [0.1, 0.3, 0], "rotation": [20, 0, 80]}}
TURNED = [0.5, -0.5, 0.5, 0.5]


def arm(target, **more):
    """Two segments, a hand b2, and a socket b3."""
    return rope([1, 1, 1], chain(2, target, effector="b3", **more), edits=SOCKET)


@pytest.mark.parametrize("more", [{}, {"pole": [2, 0, 0]}, {"solver": "fabrik"}])
@pytest.mark.parametrize("weight", [0, 0.5, 1])
def test_a_socket_arrives_and_is_never_turned_itself(weight, more):
    grip = {"name": "grip", "position": [0.5, 1.2, 0.8], "rotation": TURNED}
    result, rest = (
        solved(arm("grip", rotationWeight=weight, **more), grip),
        solved(arm("b", weight=0)),
    )
    assert result.first.code == "reached"
    assert result.miss("b3", grip["position"]) <= result.first.tolerance
    assert result.turn_from(rest, "b3") < 1e-4
    assert (result.turn_from(rest, "b2") < 1e-4) == (weight == 0)
    assert (degrees_turned(result.bone("b3").rotation, TURNED) < 0.2) == (weight == 1)


def test_a_socket_still_arrives_when_the_wrist_is_at_its_limit():
    grip = {"name": "grip", "position": [0.5, 1.2, 0.8], "rotation": TURNED}
    result = solved(arm("grip", rotationWeight=1, constraints={"b2": {"swing": 10}}), grip)
    assert result.first.code == "misaligned"
    assert result.miss("b3", grip["position"]) < 1e-6


def test_an_effector_adds_to_the_reach():
    reach = 1 + np.hypot(0.1, 1.3)
    near, far = (solved(arm([0, 0, reach + gap])).first for gap in (-0.01, 0.01))
    assert (near.code, far.code) == ("reached", "outOfReach")
    assert (far.reach_world, far.distance_to_target) == pytest.approx((reach, 0.01))


@pytest.mark.parametrize("weight", [0, 1, keys((0, 0), (3, 1))])
def test_an_effector_follows_a_smooth_target_smoothly_out_of_reach_and_back(weight):
    path = keys((0, [0.5, 1, 0.8]), (1.5, [0.3, 2.6, 0.6]), (3, [-0.6, 0.8, 1]))
    grip = {"name": "grip", "position": path, "rotation": [40, 0, 60]}
    sweep = swept(arm("grip", rotationWeight=weight), grip, duration=3, fps=120, bones=True)
    assert sweep.codes == {"reached", "outOfReach"}
    assert np.linalg.norm(np.diff(track(sweep, "b1"), axis=0), axis=1).max() < 0.13


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"effector": "leftforearm"}, 'not below the tip "mixamorig:LeftHand"'),
        ({"keepOffset": {"clip": "wlak"}}, 'Did you mean "walk"?'),
        ({"keepOffset": {"clip": "walk", "time": 9}}, "runs from 0 to 1.00 s"),
        ({"keepOffset": {"clip": "walk"}, "target": [0, 1, 0]}, "the target is a position"),
    ],
)
def test_a_wrong_effector_or_grip_puts_the_component_in_error(more, words):
    assert words in solved(hero(limb("leftarm", "hero/righthand") | more)).first.error


@pytest.mark.parametrize("place", [{}, {"scale": 2, "rotation": [0, 70, 0], "position": [1, 0, 2]}])
def test_keep_offset_holds_the_grip_of_one_frame_in_another_clip(place):
    hold = limb(
        "leftarm", "hero/spine", keepOffset={"clip": "walk", "time": 0.25}, effector=[0, 5, 1]
    )
    taken = solved(hero(animation={"clip": "walk"}, **place), time=0.25)
    held = solved(hero(hold, animation={"clip": "crouch"}, **place), time=0.5)
    assert held.first.code == "reached"
    assert held.seen_from("lefthand", "spine") == pytest.approx(
        taken.seen_from("lefthand", "spine")
    )


def test_an_ikrig_draws_both_hands_in_and_says_how_far():
    grip = {"name": "grip", "parent": "hero/righthand", "position": [0, 60, 0]}
    targets = {"lefthand": "grip", "righthand": [-0.1, 1.3, 0.35]}
    alone = solved(hero({"type": "IKRig", "targets": {"righthand": targets["righthand"]}}), grip)
    result = solved(hero({"type": "IKRig", "targets": targets}), grip)
    place = alone.report.entities[1].position
    short = alone.miss("leftarm", place) - solved(hero(limb("leftarm", place))).first.reach_world
    assert result.miss("lefthand", result.report.entities[1].position) < 1e-6
    assert result.first.drawn_in == pytest.approx(short)
    assert result.miss("righthand", targets["righthand"]) == pytest.approx(short)
    assert f"drawn in by {short:.3f} m" in result.first.status
    assert [it.code for it in result.first.effectors] == ["reached", "overridden"]
    assert result.bone("righthand").rotation == pytest.approx(alone.bone("righthand").rotation)


@needs_shared("rigs/files/kaykit-barbarian.glb")
@pytest.mark.parametrize("tip", ["wrist.l", "hand.l"])
def test_hands_are_drawn_in_for_a_chain_that_runs_past_the_wrist(tip):
    hold = {"type": "IKChain", "rootBone": "upperarm.l", "tipBone": tip}
    hold |= {"target": "hero/handslot.r", "keepOffset": {"clip": "2H_Melee_Idle"}}
    model = str(real_path("kaykit-barbarian"))
    taken = solved(hero(model=model), clip="2H_Melee_Idle")
    held = solved(hero({"type": "IKRig"}, hold, model=model), clip="2H_Melee_Attack_Spin", time=1)
    assert held.first.drawn_in > 0.1
    assert held.seen_from(tip, "handslot.r") == pytest.approx(
        taken.seen_from(tip, "handslot.r"), abs=2e-3
    )


@pytest.mark.parametrize("retarget", [False, True])
def test_a_grip_and_clips_are_found_in_the_source_of_the_animation(retarget, tmp_path):
    model = tmp_path / "bare.bvh"
    iktools.bake(HUMANOID, model, clip="idle")
    hold = limb("leftarm", "hero/spine", keepOffset={"clip": "walk", "time": 0.25})

    def playing(clip, *components):
        animation = {"source": HUMANOID, "clip": clip, "retarget": retarget}
        return hero(*components, model=str(model), animation=animation)

    taken, held = solved(playing("walk"), time=0.25), solved(playing("crouch", hold), time=0.5)
    assert held.seen_from("lefthand", "spine") == pytest.approx(
        taken.seen_from("lefthand", "spine"), abs=1e-4
    )
    scene, output = scene_file(playing("idle", hold)), tmp_path / "held.glb"
    assert [it.clip for it in iktools.state(scene, clips="cr*").clips] == ["crouch"]
    iktools.bake(scene, output, clips="cr*")
    baked = solved(hero(model=str(output)), clip="crouch", time=0.5)
    assert baked.at("lefthand") == pytest.approx(held.at("lefthand"), abs=1e-3)


def rolling(twist, **more):
    grip = {
        "name": "grip",
        "position": [0, 2, 0],
        "rotation": keys((0, [0, 0, 0]), (2, [0, 300, 0])),
    }
    return rope([1, 1], chain(2, "grip", rotationWeight=1, twist=twist), **more), grip


@pytest.mark.parametrize("scale", [1, [-1, 1, 1]])
def test_twist_shares_the_roll_and_does_not_flip_at_half_a_turn(scale):
    sweep = swept(*rolling(0.5, scale=scale), duration=2, bones=True)
    assert sweep.codes == {"reached"}
    assert turn_steps(sweep, "b1") == pytest.approx(2.5)
    assert turn_steps(sweep, "b2") == pytest.approx(5)
    alone = solved(*rolling(0.5, scale=scale), time=1.5)
    assert alone.bone("b1").rotation == pytest.approx(Solved(sweep.frames[45]).bone("b1").rotation)


@needs_shared("cases")
def test_twist_bones_take_the_roll_and_leave_the_hand_and_elbow_alone():
    grip = {"name": "grip", "position": [0.2, 0.8, 0.25], "rotation": [170, -90, 0]}
    model = str(SHARED / "rigs/files/bitmoji.glb")
    plain, shared = (
        solved(hero(limb("leftarm", "grip", rotationWeight=1, twist=twist), model=model), grip)
        for twist in (0, 0.6)
    )
    bones = [it.name for it in plain.report.entities[0].bones]
    turned = {it: shared.turn_from(plain, it) for it in bones if shared.turn_from(plain, it) > 0.01}
    character = Character(load(Path(model)))
    twists = character.body.twists["leftforearm"]
    assert set(turned) == {character.skeleton.label(twist.joint) for twist in twists}
    assert shared.bone("lefthand").rotation == pytest.approx(plain.bone("lefthand").rotation)


@each_real_humanoid
def test_a_real_humanoid_brings_a_palm_to_a_turned_grip(name):
    model = str(real_path(name))
    rest = solved(hero(model=model))
    if "lefthand" not in {bone.role for bone in rest.report.entities[0].bones}:
        return
    length = solved(hero(limb("leftarm", [0, 0, 0]), model=model)).first.reach_world
    place = rest.at("leftarm") + np.array([0.1, -0.5, 0.5]) * length
    palm = np.array([0, 0.1, 0.03]) * length
    offset = palm / rest.report.entities[0].model_to_world
    hold = limb("leftarm", "grip", rotationWeight=1, twist=0.5, effector=offset)
    result = solved(
        hero(hold, model=model), {"name": "grip", "position": place, "rotation": TURNED}
    )
    assert result.first.code == "reached"
    assert degrees_turned(result.bone("lefthand").rotation, TURNED) < 0.1
    assert result.miss("lefthand", place - rotated(TURNED, palm)) < 0.01 * length

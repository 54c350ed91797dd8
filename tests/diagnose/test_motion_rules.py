"""What the newer clip rules measure, what they let be, and clips played on another rig."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import iktools
from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.diagnose.rig_diff import diff_rigs
from iktools.edits.transfer import transfer
from iktools.formats import load
from iktools.maths import quaternions
from iktools.rig.motion import Motion
from tests.support import cli
from tests.support.faults import AHEAD, LEFT, UP, Draft, sample_walker, tiny_body, turn_of
from tests.support.projects import save, write
from tests.support.real_rigs import (
    REAL_WALKS,
    SAMPLES,
    SHARED,
    each_real_walk,
    needs_shared,
    real_rig,
)

SECOND = np.linspace(0.0, 1.0, 31)
HUMP = np.sin(np.pi * SECOND)


def found(draft, rule, on=None, **settings):
    character = draft.character()
    motion = Motion.of_clip(character, character.rig.clips[0])
    motion = transfer(motion, on.character()).motion if on else motion
    return [it for it in check_motions([(motion, ClipSettings(**settings))]) if it.rule == rule]


@pytest.mark.parametrize("rate", [24, 30, 60])
def test_a_frame_is_on_the_clips_own_rate(rate):
    draft, times = tiny_body(), np.arange(rate + 1) / rate
    draft.key_turns("pop", "leftarm", AHEAD, times, 50.0 * (np.arange(rate + 1) == 17))
    assert [it.frame for it in found(draft, "rotation-pop")] == [17]


@pytest.mark.parametrize(("bone", "part"), [("leftfoot", "translation"), ("leftleg", "scale")])
def test_a_stretch_is_blamed_on_the_bone_whose_keys_make_it(bone, part):
    draft = tiny_body()
    draft.key("stretch", bone, part, SECOND, draft[bone][part] * (1.0 + 0.2 * HUMP))
    assert [(it.bone, it.frame) for it in found(draft, "bone-stretch")] == [
        (draft[bone]["name"], 15)
    ]


def test_a_slide_over_the_end_of_a_loop_is_listed_once_a_foot():
    draft = sample_walker()
    times = draft.key_times("walk")
    draft.key_shifts("walk", "hips", times, 0.1 * LEFT * np.sin(8 * np.pi * times))
    assert len(found(draft, "foot-slide", loops=True)) == 2


@pytest.mark.parametrize(("sway", "slides"), [(0.15, True), (0.01, False)])
def test_feet_that_sway_with_the_hips_of_a_standing_clip_slide(sway, slides):
    draft = tiny_body()
    draft.key_shifts("idle", "hips", 2 * SECOND, sway * LEFT * HUMP)
    measured = [it.measured for it in found(draft, "foot-slide")]
    assert measured == pytest.approx([sway / 0.902] * 2 * slides, rel=0.01)


def test_a_body_that_drifts_off_on_flat_feet_slides():
    draft = tiny_body()
    draft.key_shifts("idle", "hips", 2 * SECOND, 0.5 * AHEAD * SECOND)
    measured = [it.measured for it in found(draft, "foot-slide")]
    assert measured == pytest.approx([0.5 / 0.902] * 2, rel=0.01)


@needs_shared("fbx-bvh")
@pytest.mark.parametrize("name", ["cmu-walk.bvh", "bandai-walk.bvh"])
def test_a_captured_foot_that_rolls_about_its_heel_does_not_slide(name):
    assert iktools.check(SHARED / "fbx-bvh/files" / name, select=["foot-slide"]).findings == []


@pytest.mark.parametrize(
    ("heights", "floats"), [(np.full(31, 0.3), True), (0.3 + 0.3 * HUMP, False), (0 * HUMP, False)]
)
def test_a_body_that_stands_in_the_air_floats_and_a_jump_does_not(heights, floats):
    draft = tiny_body()
    draft.key_shifts("up", "hips", 2 * SECOND, UP * heights)
    assert [it.bone for it in found(draft, "foot-float")] == ["Hips"] * floats


def test_a_crouch_that_floats_is_blamed_on_the_hips_though_they_are_below_their_rest():
    draft = Draft(load(SAMPLES / "humanoid.glb")).keep("crouch")
    draft.key_shifts("crouch", "hips", draft.key_times("crouch"), 0.2 * UP)
    assert [it.bone for it in found(draft, "foot-float")] == ["mixamorig:Hips"]


def test_dangling_toes_of_a_swimmer_are_not_sunk():
    draft, wave = tiny_body(), np.sin(2 * np.pi * SECOND)
    draft.key_shifts("tread", "hips", SECOND, UP * (0.05 * wave - 0.08))
    for side in ("left", "right"):
        draft.key_turns("tread", side + "foot", LEFT, SECOND, np.full(31, 50.0))
    assert found(draft, "foot-penetration") == []


def test_an_elbow_that_only_the_unrolled_upper_arm_makes_wrong_is_no_fault():
    draft = tiny_body()
    draft.key_turns("wave", "leftarm", LEFT, SECOND, np.full(31, 90.0))
    draft.key_turns("wave", "leftforearm", UP, SECOND, 60 * HUMP)
    assert found(draft, "hyperextension") == []


def test_jitter_measures_the_noise_and_lets_fast_motion_be():
    times, noisy, fast = np.arange(301) / 30, tiny_body(), tiny_body()
    for axis, noise in zip(
        (LEFT, UP, AHEAD), np.random.default_rng(1).normal(0, 0.6, (3, 301)), strict=True
    ):
        noisy.key_turns("capture", "head", axis, times, noise)
    fast.key_turns("shake", "head", UP, times, 40 * np.sin(2 * np.pi * 5 * times))
    (jitter,) = found(noisy, "jitter")
    assert (jitter.bone, jitter.measured) == ("Head", pytest.approx(0.92, rel=0.15))
    assert found(fast, "jitter") == []


@pytest.mark.parametrize(
    ("turns", "expected"), [(np.full(31, 90.0), [90]), (0 * SECOND, []), (90 * SECOND, [])]
)
def test_a_walk_that_faces_aside_is_noted_and_a_strafe_or_a_turn_is_not(turns, expected):
    draft = sample_walker()
    draft.key_turns("walk", "hips", UP, SECOND, turns)
    draft.key_shifts("walk", "hips", SECOND, 1.2 * LEFT * SECOND)
    assert [it.measured for it in found(draft, "root-heading")] == pytest.approx(expected, abs=1)


def test_a_walk_in_place_that_faces_backwards_is_noted():
    draft = sample_walker()
    draft.key_turns("walk", "hips", UP, draft.key_times("walk"), 180.0)
    assert [it.measured for it in found(draft, "root-heading")] == pytest.approx([180], abs=1)


@pytest.mark.parametrize(("first", "late"), [(1, False), (5, True)])
def test_a_start_at_frame_one_is_not_late(first, late):
    draft = tiny_body()
    draft.key_turns("nod", "head", LEFT, (first + np.arange(31)) / 24, 10 * HUMP)
    assert [it.frame for it in found(draft, "late-start")] == [first] * late


def waving():
    draft = tiny_body()
    for bone in ("leftarm", "leftupleg"):
        draft.key_turns("wave", bone, AHEAD, SECOND, 20 * HUMP)
    draft.key_shifts("wave", "hips", SECOND, 0.01 * UP * HUMP)
    return draft


def a_pose(draft):
    for bone in ("leftforearm", "lefthand"):
        draft[bone]["translation"] = quaternions.rotate(
            turn_of(AHEAD, -45), draft[bone]["translation"]
        )


def rolled_thigh(draft):
    draft.roll("leftupleg", turn_of(UP, 90))


def short_legs(draft):
    for bone in ("hips", "leftleg", "leftfoot", "rightleg", "rightfoot"):
        draft[bone]["translation"] = 0.7 * draft[bone]["translation"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (a_pose, [("LeftArm", 45)]),
        (rolled_thigh, [("LeftUpLeg", 90)]),
        (short_legs, [("Hips", 0.3)]),
        (lambda draft: draft.turn("leftarm", AHEAD, -45), []),
        (lambda draft: draft.wrap(scale=[0.01] * 3), []),
    ],
)
def test_a_clip_is_judged_against_the_rig_that_plays_it(change, expected):
    change(model := tiny_body())
    findings = found(waving(), "rest-pose-mismatch", on=model)
    assert [(it.bone, pytest.approx(it.measured, rel=0.02)) for it in findings] == expected


@each_real_walk
def test_other_bone_axes_are_found_in_a_real_rig(name):
    clip, model = Draft(real_rig(name)).keep(REAL_WALKS[name]), Draft(real_rig(name))
    assert found(clip, "rest-pose-mismatch", on=model) == []
    model.roll("leftleg", turn_of(LEFT + UP + AHEAD, 120))
    assert model["leftleg"]["name"] in [
        it.bone for it in found(clip, "rest-pose-mismatch", on=model)
    ]


def test_diff_sees_a_rest_pose_that_changed_through_translations():
    a_pose(new := tiny_body())
    changes = [
        it for it in diff_rigs(tiny_body().character(), new.character()) if it.kind == "rest-pose"
    ]
    assert [(it.bone, it.breaking, "45°" in it.message) for it in changes] == [
        ("LeftArm", True, True)
    ]


def test_the_flag_and_the_config_both_name_the_model_and_the_advice_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a_pose(model := tiny_body())
    save("hero.glb", model), save("clips/wave.glb", waving())
    only = {"select": ["rest-pose-mismatch"]}
    assert iktools.check(".", **only).findings == []
    (by_flag,) = iktools.check("hero.glb", clip_file="clips", **only).findings
    write("iktools.toml", '[[overrides]]\npaths = ["clips"]\nmodel = "hero.glb"\n')
    assert iktools.check(".", **only).findings == [by_flag]
    assert by_flag.file == "clips/wave.glb"
    assert cli.iktools(*by_flag.fix.split("`")[1].split()[1:]).code == 0
    assert iktools.check("hero.glb", clip_file="retargeted.glb", **only).findings == []
    assert "one rig file" in cli.refusal("check", ".", "--clip-file", "clips/wave.glb")


@pytest.mark.parametrize(("stretch", "offset"), [(1.2, 0.0), (1.0, 0.5), (0.8, 0.3)])
def test_gaits_out_of_step_are_found_and_the_advice_works(tmp_path, stretch, offset):
    draft = sample_walker()
    draft.clips.append(
        ["slow", [replace(it, times=it.times * stretch) for it in draft.tracks("walk")]]
    )
    save(tmp_path / "hero.glb", draft)

    def blend(**keys):
        layers = [{"clip": "walk", "weight": 0.5}, {"clip": "slow", "weight": 0.5, **keys}]
        hero = {"name": "hero", "model": "hero.glb", "animation": layers}
        scene = write(tmp_path / "s.json", {"duration": 6, "entities": [hero]})
        return iktools.check(scene, select=["blend-phase"]).findings

    advice = {
        key: json.loads(it)
        for key, it in re.findall(r'"(\w+)": (\d+(?:\.\d+)?)', blend(offset=offset)[0].fix)
    }
    assert advice.get("speed", 1.0) == pytest.approx(stretch)
    assert blend(**{"offset": offset} | advice) == []

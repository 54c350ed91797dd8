import json

import numpy as np
import pytest

import iktools
from tests.support.baking import saved
from tests.support.cli import iktools as run
from tests.support.cli import refusal
from tests.support.creatures import lunge
from tests.support.faults import AHEAD, LEFT, UP, sample_walker, tiny_body, turn_of
from tests.support.real_rigs import SAMPLES, SHARED, needs_shared
from tests.support.scenes import FOX, HUMANOID

SECOND = np.linspace(0.0, 1.0, 61)


def facts(draft, folder, **options):
    (clip,) = iktools.clips(saved(draft, folder / "clip.glb"), **options).clips
    return clip


def test_a_walk_in_place_gives_the_speed_to_move_at_and_its_footsteps():
    (walk,) = iktools.clips(HUMANOID, "WALK").clips
    assert (walk.kind, walk.loops, walk.travel, walk.heading) == ("locomotion", True, 0.0, None)
    assert walk.ground_speed == pytest.approx(1.2, abs=0.05)
    assert walk.stride_heading == pytest.approx(0.0, abs=1.0)
    (left,), (right,) = walk.footsteps["leftleg"], walk.footsteps["rightleg"]
    assert abs(left - right) == pytest.approx(0.5, abs=0.04)
    for leg, stays in walk.contacts.items():
        foot = leg.replace("leg", "foot")
        heights = [
            iktools.bones(HUMANOID, foot, clip="walk", time=(a + b) / 2).bones[0].position[1]
            for a, b in stays
        ]
        assert min(heights) < 0.1


@pytest.mark.parametrize("turn", [0, 130])
@pytest.mark.parametrize(("way", "heading"), [(AHEAD, 0), (LEFT, 90), (-LEFT + AHEAD, -45)])
def test_travel_and_heading_go_by_the_rigs_facing(way, heading, turn, tmp_path):
    draft = sample_walker()
    draft.key_shifts("walk", "hips", SECOND, 1.2 * way * SECOND)
    clip = facts(draft.wrap(turn_of(UP, turn)), tmp_path)
    length = 1.2 * np.linalg.norm(way)
    assert (clip.travel, clip.ground_speed) == pytest.approx((length, length), abs=0.01)
    assert (clip.heading, clip.loops) == (pytest.approx(heading, abs=0.5), True)


def test_the_slide_is_the_one_that_check_reports(tmp_path):
    draft = sample_walker()
    draft.key_shifts("walk", "hips", SECOND, 1.6 * AHEAD * SECOND)
    clip, path = facts(draft, tmp_path), tmp_path / "clip.glb"
    worst = max(it.measured for it in iktools.check(path).findings if it.rule == "foot-slide")
    assert clip.slide == pytest.approx(worst * iktools.reach(path, "leftleg").reach_world)
    (tmp_path / "iktools.toml").write_text('not-locomotion = ["gait"]')
    assert iktools.clips(path).clips[0].kind == "other"


def test_lengths_follow_the_scale_and_the_space():
    plain, scaled = (
        iktools.clips(FOX, "walk", **it) for it in ({}, {"scale": 2, "space": "unreal"})
    )
    assert scaled.unit == "cm"
    assert scaled.clips[0].ground_speed == pytest.approx(200 * plain.clips[0].ground_speed)


def test_a_lunge_has_no_speed_and_half_a_walk_does_not_loop(tmp_path):
    clip = facts(lunge(), tmp_path)
    assert (clip.kind, clip.ground_speed) == ("other", 0.0)
    (half,) = iktools.clips(saved(sample_walker(), tmp_path / "half.glb", SECOND[6:31])).clips
    assert (half.loops, half.start, half.duration) == (False, pytest.approx(0.1), 0.5)


def test_a_clip_with_no_contacts_says_so(tmp_path):
    draft = tiny_body()
    draft.key_shifts("fly", "hips", SECOND, UP * (1.0 + 0.1 * np.sin(2 * np.pi * SECOND)))
    clip = facts(draft, tmp_path)
    assert (clip.kind, clip.slide) == ("airborne", None)
    assert clip.contacts == {"leftleg": [], "rightleg": []}
    assert "no contacts" in run("clips", tmp_path / "clip.glb").out


def test_each_of_four_feet_has_a_strip_and_a_key():
    assert all(it in run("clips", FOX).out for it in ("LF █", "RF ", "LB ", "RB "))
    report = json.loads(run("clips", FOX, "--clips", "w*", "--json").out)
    legs = [leg.name for leg in iktools.bones(FOX).legs]
    assert [list(clip["contacts"]) for clip in report["clips"]] == [legs]


def test_no_clips_is_a_result_and_a_wrong_pattern_is_not():
    assert "no clips" in run("clips", SAMPLES / "crane.glb").out
    assert "no clip matches" in refusal("clips", FOX, "--clips", "fly*")


@needs_shared("cases")
def test_real_clips():
    kinds = {it.name: it.kind for it in iktools.clips(SHARED / "cases/real/library.glb").clips}
    names = ("Walk_Loop", "Idle_Loop", "Jump_Loop", "Sword_Attack", "Sitting_Idle_Loop")
    assert [kinds[it] for it in names] == ["locomotion", "standing", "airborne", "other", "other"]
    snake = iktools.clips(SHARED / "rigs/files/snake.glb")
    assert "No legs" in snake.notes[-1]
    assert {(it.kind, it.slide) for it in snake.clips} == {("other", None)}

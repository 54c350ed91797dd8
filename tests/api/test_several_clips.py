"""`--clips` on each command, and the clips that a scene lists for `check`."""

import jsonschema
import numpy as np
import pytest

import iktools
from iktools.formats import load
from tests.support import cli
from tests.support.baking import positions
from tests.support.projects import kicking
from tests.support.real_rigs import SAMPLES, SHARED, needs_shared
from tests.support.scenes import HUMANOID, Solved, hero, keys, limb, scene_file

HIGH = [0.3, 1.8, 0.1]  # which the crouch does not reach
CARRYING = SAMPLES / "ik_two_handed.json"


def reaching(**more):
    return scene_file(hero(limb("leftarm", HIGH), animation={"clip": "idle"}, **more))


def test_each_row_is_the_sweep_of_its_clip_and_the_worst_is_first():
    report = iktools.state(reaching(), clips="*")
    assert [it.code for it in report.clips] == ["outOfReach", "reached", "reached"]
    for row in report.clips:
        frames = iktools.state(reaching(), clip=row.clip, sweep=True, bones=True).frames
        misses = [Solved(it).miss("lefthand", HIGH) for it in frames]
        assert row.worst_residual == pytest.approx(max(misses), abs=1e-6)
        assert row.missed == ([(0.0, frames[-1].time)] if row.clip == "crouch" else [])
    asked = iktools.reach(HUMANOID, "leftarm", HIGH, clips=["WALK", "cr*"])
    assert [it.clip for it in asked.clips] == ["crouch", "walk"]
    assert asked.clips[0].margin == pytest.approx(-report.clips[0].worst_residual)
    for each in (report, asked):
        jsonschema.validate(each.to_dict(), iktools.schema("report"))


def test_strict_fails_on_a_miss_in_any_clip():
    assert cli.iktools("state", reaching(), "--clips", "*", "--strict").code == 1
    assert cli.iktools("state", reaching(), "--clips", "walk", "--strict").code == 0


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["state", "--clips", "wlak"], 'Did you mean "walk"?'),
        (["state", "--clips", "*", "--clip", "walk"], "either --clips or --clip"),
        (["bake", "--clips", "*", "--name", "x", "-o", "x.glb"], "keeps its own name"),
        (["bake", "--clips", "*", "-o", "x.bvh"], "a BVH holds one clip"),
    ],
)
def test_what_cannot_be_done_for_several_clips_is_refused(args, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert words in cli.refusal(args[0], CARRYING, *args[1:])
    assert not list(tmp_path.iterdir())


def test_reach_keeps_the_grip_that_the_scene_has_on_the_same_target():
    report = iktools.reach(CARRYING, "leftarm", "crate", clip="walk")
    state = iktools.state(CARRYING).entities[0].components[1]
    assert report.target == pytest.approx(state.target)


def test_bake_writes_the_clips_under_their_own_names_and_leaves_the_others(tmp_path):
    out = tmp_path / "held.glb"
    report = iktools.bake(CARRYING, out, clips=["walk", "idle"])
    assert {it.clip for it in report.clips} == {"walk", "idle"}
    assert [it.name for it in load(out).clips] == [it.name for it in iktools.bones(HUMANOID).clips]
    for clip, subject in (("walk", CARRYING), ("idle", CARRYING), ("crouch", HUMANOID)):
        wanted = positions(subject, 0.4, clip=clip)
        assert positions(out, 0.4, clip=clip) == pytest.approx(wanted, abs=1e-5)


def test_check_runs_a_scene_over_the_clips_that_it_lists():
    assert iktools.check(reaching()).passed
    report = iktools.check(reaching(clips=["walk", "cr*"]))
    assert [it.clip for it in report.findings if it.rule == "out-of-reach"] == ["crouch"]
    assert "leftarm · crouch" in cli.iktools("check", reaching(clips=["*"])).out
    assert "entities[0].clips" in cli.iktools("check", reaching(clips=["wlak"]), "--json").out


@needs_shared("cases")
def test_an_off_hand_stays_on_an_axe_through_every_two_handed_clip(tmp_path):
    model, out = str(SHARED / "rigs/files/kaykit-barbarian.glb"), tmp_path / "held.glb"
    grip = {"effector": "handslot.l", "keepOffset": {"clip": "2H_Melee_Idle"}, "twist": 0.5}
    scene = scene_file(
        hero({"type": "IKRig"}, limb("leftarm", "hero/handslot.r", **grip), model=model)
    )
    clips = [it.clip for it in iktools.bake(scene, out, clips="2H_Melee*").clips]
    assert len(clips) == 6

    def held(frame):
        return frame.seen_from("handslot.l", "handslot.r")

    wanted = held(Solved(iktools.state(model, clip="2H_Melee_Idle", bones=True)))
    for clip in clips:
        for frame in iktools.state(out, clip=clip, sweep=True, bones=True).frames[::3]:
            assert held(Solved(frame)) == pytest.approx(wanted, abs=1e-3)


def test_a_quick_grip_gets_more_keys_or_a_note(tmp_path):
    path = keys((0, [0.1, 1.0, 0.3]), (1, [0.6, 1.8, 0.1]))
    scene, out = scene_file(hero(limb("leftarm", path)), fps=8), tmp_path / "out.glb"
    assert "Between two keys" in iktools.bake(scene, out, clip="walk").notes[0]
    report = iktools.bake(scene, out, clips="walk", force=True)
    assert not report.notes
    for time in (0.19, 0.69):
        wanted = np.add([0.1, 1.0, 0.3], np.multiply([0.5, 0.8, -0.2], time))
        played = Solved(iktools.state(out, clip="walk", time=time, bones=True))
        assert played.miss("lefthand", wanted) < 0.01 * 0.61


def test_check_judges_the_clips_that_match_in_any_of_its_files(tmp_path):
    kicking(tmp_path / "a.glb"), kicking(tmp_path / "b.glb", clips=("stamp",))
    report = iktools.check(tmp_path, clips=["KI*", "stamp"])
    assert {it.clip for it in report.findings if it.clip} == {"kick", "stamp"}
    assert [it.clips for it in report.files] == [1, 1]
    refusal = cli.refusal("check", tmp_path, "--clips", "kick", "--clips", "stomp")
    assert 'no clip matches "stomp". Did you mean "stamp"?' in refusal


def test_a_baseline_keeps_the_clips_that_were_left_out(tmp_path):
    model, baseline = kicking(tmp_path / "a.glb"), tmp_path / "baseline.json"
    iktools.check(model, write_baseline=baseline)
    assert iktools.check(model, clips="kick", write_baseline=baseline).baseline.stale == 0
    assert iktools.check(model, baseline=baseline).findings == []


def test_fix_mends_only_the_clips_that_match(tmp_path):
    rough, output = SAMPLES / "rough.glb", tmp_path / "out.glb"
    assert "no clip matches" in cli.refusal("fix", rough, "-o", output, "--clips", "run")
    assert {it.clip for it in iktools.fix(rough, output=output, clips="w*").fixes} == {"walk"}
    assert {it.clip for it in iktools.check(output).findings if it.is_fault} == {"idle"}
    single = iktools.fix(rough, output=tmp_path / "out.bvh", clips="walk")
    assert single.files[0].clips == 1
    assert load(tmp_path / "out.bvh").clips[0].duration == pytest.approx(1.0)

"""Faults are planted into sound clips. The cure is judged by forward kinematics and the rules."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from iktools.diagnose.clip_rules import FIXERS, ClipSettings, check_clip
from iktools.diagnose.clip_rules.measures import Fixer, Measured, Remedy
from iktools.diagnose.mending import mend
from iktools.formats import load
from iktools.maths import quaternions
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from tests.support import planting
from tests.support.planting import distance
from tests.support.real_rigs import SAMPLES, SHARED, needs_shared


@cache
def sample(clip, file="humanoid.glb"):
    rig = load(SAMPLES / file)
    return Motion.of_clip(Character(rig), find_clip(rig.clips, clip))


def rules_of(motion, **settings):
    return {it.rule for it in check_clip(Measured.of(motion.rekeyed(), ClipSettings(**settings)))}


def mended(motion, *selected, **settings):
    clip = Measured.of(motion.rekeyed(), ClipSettings(**settings))
    return mend(clip, lambda it: it.is_fault or it.rule in selected, frozenset(selected))


@pytest.mark.parametrize("rule", planting.FAULTS)
def test_a_planted_fault_is_cured_once_and_for_all(rule):
    faulty, loops = planting.FAULTS[rule](sample("walk")), rule == "loop-seam"
    assert rule in rules_of(faulty, loops=loops)
    cured = mended(faulty, rule, loops=loops).motion
    assert rules_of(cured, loops=loops) == set()
    assert mended(cured, rule, loops=loops).attempts == []


@pytest.mark.parametrize("clip", ["idle", "walk"])
@pytest.mark.parametrize(
    "plant",
    [
        planting.pop,
        partial(planting.pop, role="rightleg", degrees=90.0),
        partial(planting.pop, degrees=100.0, keys=3),
        partial(planting.pop, degrees=40.0, keys=2),
        planting.jitter,
        partial(planting.lift, legs=-0.25),
        partial(planting.lift, legs=0.25),
    ],
)
def test_the_cure_is_close_to_the_clean_clip(clip, plant):
    result = mended(plant(sample(clip)))
    assert any(it.applied for it in result.attempts)
    assert distance(sample(clip), result.motion) < 0.03


@pytest.mark.parametrize("frame", np.random.default_rng(0).integers(2, 58, 6))
def test_a_stray_key_is_found_and_removed_in_a_fast_move(frame):
    clean = planting.turn(sample("walk"), "leftarm", 14.0 * np.arange(len(sample("walk").times)))
    faulty = planting.turn(clean, "leftarm", 60.0 * (np.arange(len(clean.times)) == frame))
    assert distance(clean, mended(faulty).motion) < 0.03


@pytest.mark.parametrize(("role", "degrees"), [("leftarm", 35.0), ("rightleg", 60.0)])
def test_a_stray_key_on_a_loops_seam_is_removed(role, degrees):
    clean = sample("walk")
    on_seam = np.isin(clean.times, clean.times[[0, -1]])
    faulty = planting.turn(clean, role, degrees * on_seam)
    assert "rotation-pop" not in rules_of(faulty)  # a single action may start and end sharply
    cured = mended(faulty, loops=True).motion
    assert distance(clean, cured) < 0.03 < distance(clean, faulty)
    assert rules_of(cured, loops=True) == set()


def test_a_stray_among_sparse_keys_is_removed_and_not_just_eased():
    clean = sample("idle")
    arm = clean.character.role_joints["leftarm"]
    track = next(it for it in clean.tracks if (it.joint, it.property) == (arm, "rotation"))
    assert np.diff(track.times).min() > 0.06
    keys = track.values.copy()
    keys[20] = quaternions.multiply(keys[20], np.array([0.5, 0.0, 0.0, 0.75**0.5]))
    sparse = clean.rekeyed([replace(track, values=keys)])
    baked = Motion.of_poses(sparse.character, sparse.times, sparse.pose(slice(None)))
    assert distance(clean, mended(sparse).motion) < 0.01
    assert distance(clean, mended(baked).motion) < 0.01


def test_a_sharp_move_keeps_its_peak_when_noise_is_filtered():
    walk = sample("walk")
    jab = 70.0 * np.clip(1.0 - np.abs(np.arange(len(walk.times)) - 30) / 8.0, 0.0, 1.0)
    clean = planting.turn(walk, "leftarm", jab)
    result = mended(planting.jitter(clean))
    assert [it.worst.rule for it in result.attempts if it.applied] == ["jitter"]
    assert distance(clean, result.motion) < 0.03


def test_a_loop_whose_ends_noise_has_parted_loops_again():
    cured = mended(planting.jitter(sample("walk"), 1.0)).motion
    first, last = cured.world(np.array([0, -1]))[:, 3].T
    assert np.allclose(first, last, atol=1e-5)


def test_a_pop_changes_only_its_own_bone_and_frames():
    faulty = planting.pop(sample("walk")).rekeyed()
    old, new = (it.as_clip().sample(faulty.times) for it in (faulty, mended(faulty).motion))
    changed = quaternions.angle(quaternions.relative(old.rotation, new.rotation)) > 1e-3
    arm, frame = faulty.character.role_joints["leftarm"], len(faulty.times) // 2
    assert np.argwhere(changed).tolist() == [[arm, frame]]


def test_one_slide_in_a_long_walk_leaves_the_other_steps_alone():
    walk, times = sample("walk"), np.arange(8 * 30 + 1) / 30
    take = Motion.sampling(walk.character, walk.as_clip(), times % walk.times[-1])
    take = replace(take, times=times)
    skid = np.interp(times, [4.1, 4.4], [0.0, 0.1]) - np.interp(times, [0, 8], [0.0, 0.1])
    faulty = planting.shift(take, walk.character.body.left * skid).rekeyed()
    assert rules_of(faulty) == {"foot-slide"}
    cured = mended(faulty).motion
    assert rules_of(cured) == set()
    far = np.flatnonzero(np.abs(times - 4.25) > 2.0)
    assert np.allclose(cured.world(far), faulty.world(far), atol=1e-5)


def test_a_follow_up_leaves_a_pop_that_is_accepted(monkeypatch):
    accepted = planting.pop(sample("idle"))

    def careless(clip, _):
        yield Remedy("lowering", planting.pop(planting.lift(clip.motion, -0.25), "rightarm"), 9.0)

    monkeypatch.setitem(FIXERS, "foot-float", Fixer(careless))
    clip = Measured.of(planting.lift(accepted, 0.25).rekeyed())
    assert distance(accepted, mend(clip, lambda it: it.rule == "foot-float").motion) < 0.03


def test_a_snap_to_a_new_pose_is_mended_only_when_selected():
    walk = sample("idle")
    punch = planting.pop(walk, "leftforearm", 90.0, keys=len(walk.times))
    (attempt,) = mended(punch).attempts
    assert not attempt.applied
    assert "--select rotation-pop" in attempt.reason
    assert "rotation-pop" not in rules_of(mended(punch, "rotation-pop").motion)


@needs_shared("cases/real/library.glb")
def test_a_spike_that_other_bones_make_up_for_is_left():
    (attempt,) = mended(sample("Roll", SHARED / "cases/real/library.glb")).attempts
    assert not attempt.applied
    assert "jolt" in attempt.reason


def test_a_sound_clip_is_given_back():
    clip = Measured.of(sample("walk"))
    assert mend(clip).motion is clip.motion


def test_a_creature_is_mended_too():
    clean = sample("walk", "fox.glb")
    assert rules_of(planting.lift(clean, -0.25)) == {"foot-penetration"}
    assert distance(clean, mended(planting.lift(clean, -0.25)).motion) < 0.03


@pytest.mark.parametrize(
    ("remedy", "max_move", "objection"),
    [
        (planting.pop, np.inf, "leaves too much"),
        (lambda it: planting.lift(it, 0.04), 0.0, "more than the fault explains"),
        (planting.reverse_knee, np.inf, "would add a hyperextension"),
        (lambda it: planting.turn(it, "leftupleg", 2.5 * planting.bump(it)), np.inf, "still"),
    ],
)
def test_a_remedy_that_harms_is_refused(monkeypatch, remedy, max_move, objection):
    clean = sample("idle")
    fixer = Fixer(lambda *_: iter([Remedy("meddling", remedy(clean), max_move)]))
    monkeypatch.setattr("iktools.diagnose.mending.FIXERS", {"rotation-pop": fixer})
    clip = Measured.of(planting.pop(clean).rekeyed())
    result = mend(clip)
    assert result.motion is clip.motion
    assert objection in result.attempts[0].reason


def test_every_fixer_is_tried_here():
    assert set(FIXERS) == set(planting.FAULTS)

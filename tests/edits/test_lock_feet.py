import numpy as np
import pytest

import iktools
from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.edits.lock_feet import lock_feet
from iktools.errors import InputError
from iktools.feet.clip_contacts import contacts_of, track_feet
from iktools.formats import load
from iktools.maths import vectors
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from tests.support.baking import faults, positions, saved
from tests.support.creatures import lunge
from tests.support.faults import AHEAD, LEFT, UP, Draft, sample_walker, tiny_body, turn_of
from tests.support.real_rigs import (
    REAL_WALKS,
    SAMPLES,
    SHARED,
    each_real_walk,
    needs_shared,
    real_path,
    real_rig,
)
from tests.support.scenes import hero, keys, limb, scene_file

SECOND = np.linspace(0.0, 1.0, 61)
SLIDES = {
    "sways in place": LEFT * 0.1 * np.sin(4 * np.pi * SECOND),
    "surges in place": AHEAD * 0.08 * np.sin(4 * np.pi * SECOND),
    "travels too slowly": AHEAD * 0.8 * SECOND,
    "travels too fast": AHEAD * 1.6 * SECOND,
}


def skater(slide):
    draft = sample_walker()
    draft.key_shifts("walk", "hips", SECOND, SLIDES[slide])
    return draft


def locked(source, **options):
    out = source.with_name("locked.glb")
    return iktools.bake(source, out, lock_feet=True, **options), out


def feet(path, clip, time):
    bones = iktools.bones(path, clip=clip, time=time).bones
    return [bone for bone in bones if bone.role in ("leftfoot", "rightfoot")]


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("slide", SLIDES)
def test_a_slide_is_cured_and_nothing_else_breaks(slide, scale, tmp_path):
    source = saved(skater(slide).wrap(turn_of(UP, 130), [scale] * 3), tmp_path / "in.glb")
    assert faults(source, "gait", loops=True) == {"foot-slide"}
    report, out = locked(source)
    assert faults(out, "baked", loops=True) == set()
    assert report.after.slide < 0.005 * scale < 0.05 * scale < report.before.slide
    assert (report.after.ground_speed is not None) == ("in place" in slide)


@pytest.mark.parametrize("slide", SLIDES)
def test_the_loop_the_keys_and_the_turn_of_the_feet_are_kept(slide, tmp_path):
    source = saved(skater(slide), tmp_path / "in.glb")
    _, out = locked(source)
    old, new = load(out).clips
    assert max((it.times for it in new.tracks), key=len) == pytest.approx(SECOND, abs=1e-7)
    ends = new.sample(np.array([0.0, old.duration])).rotation
    assert np.abs(vectors.dot(ends[..., 0], ends[..., 1])) == pytest.approx(1.0, abs=1e-9)
    for was, now in zip(feet(out, "gait", 0.3), feet(out, "baked", 0.3), strict=True):
        assert abs(np.dot(was.rotation, now.rotation)) == pytest.approx(1.0, abs=1e-9)
        assert now.position[1] == pytest.approx(was.position[1], abs=1e-3)


def test_a_planted_foot_stands_still_in_the_world(tmp_path):
    _, out = locked(saved(skater("travels too fast"), tmp_path / "in.glb"))

    def stillest_foot(clip):
        places = [[it.position for it in feet(out, clip, time)] for time in (0.2, 0.3)]
        return np.linalg.norm(np.diff(places, axis=0), axis=-1).min()

    assert stillest_foot("baked") < 0.002 < 0.03 < stillest_foot("gait")


def test_the_pelvis_sinks_smoothly_for_a_longer_stride(tmp_path):
    report, out = locked(saved(skater("travels too fast"), tmp_path / "in.glb"))
    old, new = (clip.sample(SECOND).translation for clip in load(out).clips)
    drop = np.abs(new - old).max(axis=(0, 1))
    assert report.pelvis_drop > 0.01
    assert np.abs(np.diff(drop)).max() < 0.25 * drop.max()


def test_a_loop_without_its_repeated_frame_is_pinned_like_one_with_it(tmp_path):
    draft, poses = skater("travels too slowly"), []
    for times in (SECOND[::2], SECOND[:-2:2]):
        _, out = locked(saved(draft, tmp_path / "in.glb", times), force=True)
        poses.append(np.array([positions(out, time, clip="baked") for time in SECOND[[0, 56, 58]]]))
    assert np.abs(poses[0] - poses[1]).max() < 0.01


def test_a_hold_past_the_end_of_the_clip_stays_still(tmp_path):
    report, out = locked(saved(skater("sways in place"), tmp_path / "in.glb"), end=2.0, fps=30)
    assert report.after.slide < 0.005
    assert positions(out, 1.9, clip="baked") == pytest.approx(positions(out, 1.1, clip="baked"))


def test_a_bounce_does_not_make_the_foot_jump(tmp_path):
    draft = skater("travels too slowly")
    draft.key_shifts("walk", "hips", SECOND, UP * 0.04 * (np.abs(SECOND - 0.25) < 0.02))
    _, out = locked(saved(draft, tmp_path / "in.glb"))
    places = np.array([[it.position for it in feet(out, "baked", time)] for time in (0.2, 0.3)])
    assert np.linalg.norm(places[1] - places[0], axis=-1).min() < 0.035


def test_feet_that_hang_from_the_root_are_pinned_too(tmp_path):
    out = tmp_path / "out.glb"
    draft = skater("sways in place")
    world = [feet(saved(draft, out), "gait", time) for time in SECOND[::2]]
    root = draft.add("root", None)
    for side, foot in enumerate(("leftfoot", "rightfoot")):
        draft.reparent(foot, root)
        for part, key in (("translation", "position"), ("rotation", "rotation")):
            values = np.transpose([getattr(frame[side], key) for frame in world])
            draft.key("walk", foot, part, SECOND[::2], values)
    source = saved(draft, tmp_path / "in.glb", SECOND[::2])
    assert "foot-slide" in faults(source, "gait")
    assert faults(locked(source)[1], "baked") == faults(source, "gait") - {"foot-slide"}


def test_in_a_scene_feet_are_pinned_to_the_world_and_hands_stay_on_target(tmp_path):
    walker = hero(
        limb("rightarm", "lamp"),
        animation={"clip": "walk"},
        position=keys((0, [0, 0, 0]), (2, [0, 0, 3.2])),
    )
    lamp = {"name": "lamp", "parent": "hero", "position": [-0.3, 1.3, 0.3]}
    out = tmp_path / "out.glb"
    report = iktools.bake(scene_file(walker, lamp), out, lock_feet=True)
    assert report.after.slide < 0.005 < 0.1 < report.before.slide
    assert report.pelvis_drop > 0.01
    assert np.linalg.norm(positions(out, 1.0, clip="baked") - lamp["position"], axis=1).min() < 1e-3
    assert faults(out, "baked") == set()


def test_a_slide_that_no_leg_could_hold_is_reported(tmp_path):
    draft = sample_walker()
    draft.key_shifts("walk", "hips", SECOND, AHEAD * 8.0 * SECOND)
    report, _ = locked(saved(draft, tmp_path / "in.glb"))
    assert any("cannot reach" in note for note in report.notes)


@each_real_walk
def test_a_real_walk_with_sliding_added(name, tmp_path):
    clip, draft = REAL_WALKS[name], Draft(real_rig(name)).keep(REAL_WALKS[name])
    times, leg = draft.key_times(clip), iktools.reach(real_path(name), "leftleg").reach_world
    sway = 0.12 * leg * np.sin(8 * np.pi * (times - times[0]) / np.ptp(times))
    draft.key_shifts(clip, "hips", times, draft.left * sway)
    source = saved(draft, tmp_path / "in.glb")
    before = faults(source, "gait", loops=True)
    assert "foot-slide" in before
    assert faults(locked(source)[1], "baked", loops=True) <= before - {"foot-slide"}


def motion_of(draft):
    character = draft.character()
    return Motion.of_clip(character, character.rig.clips[0])


def foot_tracks(motion):
    return motion.measure(lambda world: track_feet(motion.character.legs, world))


def slip_while_planted(motion, contacts):
    """The most that a foot gets over the ground, well inside its contacts, while it walks."""
    steps = np.diff(foot_tracks(motion).markers)
    steps -= contacts_of(motion).ground_velocity[:, None, None] * np.diff(motion.times)
    down = contacts.planted
    inner = down[:, :-3] & down[:, 1:-2] & down[:, 2:-1] & down[:, 3:]
    inner &= motion.times[2:-1] < 1.1  # the raptor's legs then stop, though its clip goes on
    return (np.hypot(steps[0], steps[2]).min(axis=0)[:, 1:-1] * inner).sum(axis=1).max()


def bend_axes(motion):
    """(3, bends, frames) of every joint inside a leg."""
    world, legs = motion.world(slice(None)), motion.character.legs
    segments = [np.diff(leg.chain.points(world), axis=1) for leg in legs]
    return np.hstack([vectors.unit(vectors.cross(it[:, :-1], it[:, 1:])) for it in segments])


def assert_cured(draft, clip):
    times, body = draft.key_times(clip), draft.character().body
    leg = contacts_of(motion_of(draft)).leg_length
    sway = 0.1 * leg * np.sin(4 * np.pi * (times - times[0]) / np.ptp(times))
    for top in [
        it for it in draft.rig().skeleton.bones if draft.rig().skeleton.parent_bone(it) is None
    ]:
        draft.key_shifts(clip, draft.rig().skeleton.names[top], times, body.left * sway)
    before, looping = motion_of(draft), ClipSettings(loops=True)
    after, contacts = lock_feet(before).motion, contacts_of(before)
    old, new = ({it.rule for it in check_motions([(m, looping)])} for m in (before, after))
    assert "foot-slide" in old
    assert new <= old - {"foot-slide"}
    assert slip_while_planted(after, contacts) < 0.1 * slip_while_planted(before, contacts)
    return before, after


def test_four_legs_are_pinned_and_keep_their_zigzag():
    before, after = assert_cured(Draft(load(SAMPLES / "fox.glb")).keep("walk"), "walk")
    assert vectors.dot(bend_axes(before), bend_axes(after)).min() > 0.8


@needs_shared("creatures")
@pytest.mark.parametrize(
    ("file", "clip"),
    [
        ("creatures/files/canine.glb", "Walk"),
        ("creatures/files/dragon.glb", "Walk"),
        ("creatures/files/long-spider.glb", "Spider_Walk"),
        ("creatures/files/raptor.glb", "Velociraptor_Walk"),
        ("rigs/files/bird.glb", "Walk"),
        ("rigs/files/fox.glb", "Walk"),
        ("rigs/files/stag-meshopt.glb", "Walk"),
    ],
)
def test_a_real_creature_with_sliding_added(file, clip):
    assert_cured(Draft(load(SHARED / file)).keep(clip), clip)


def test_a_lunge_keeps_the_feet_where_they_stood():
    before = motion_of(lunge())
    after = lock_feet(before).motion
    assert foot_tracks(after).markers == pytest.approx(foot_tracks(before).markers, abs=0.01)


def test_a_foot_is_pinned_where_it_stood_still():
    draft = tiny_body()
    draft.key_shifts("slip", "hips", SECOND, LEFT * 0.1 * np.maximum(SECOND - 0.5, 0.0) / 0.5)
    before = motion_of(draft)
    ankles = foot_tracks(lock_feet(before).motion).markers[:, 0]
    assert np.abs(ankles - foot_tracks(before).markers[:, 0, :, :1]).max() < 0.002


def test_a_slide_of_one_foot_adds_no_limp():
    draft = sample_walker()
    draft.key_shifts(
        "walk", "hips", SECOND, AHEAD * (1.2 * SECOND + 0.45 * np.minimum(2 * SECOND, 1))
    )
    before = motion_of(draft)
    result = lock_feet(before)
    sunk = foot_tracks(before).hips[1] - foot_tracks(result.motion).hips[1]
    assert result.pelvis_drop > 0.01
    assert sunk[:30] == pytest.approx(sunk[30:60], abs=0.002)


def test_a_body_with_no_legs_is_refused():
    character = Character(load(SAMPLES / "crane.glb"))
    with pytest.raises(InputError, match="no legs"):
        lock_feet(Motion.of_poses(character, SECOND, character.skeleton.rest))


def test_legs_whose_keys_run_out_are_pinned_as_if_the_clip_ended_there():
    draft, longer = Draft(load(SAMPLES / "fox.glb")).keep("walk"), np.linspace(0.0, 1.6, 49)
    draft.key_shifts("walk", "Hips", longer, LEFT * 0.03 * np.sin(5 * np.pi * longer))
    before = motion_of(draft)
    contacts, after = contacts_of(before), contacts_of(lock_feet(before).motion)
    assert after.ground_velocity == pytest.approx(contacts.ground_velocity, abs=0.03)
    assert after.slide < 0.1 * contacts.slide

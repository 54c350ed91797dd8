import numpy as np
import pytest

import iktools
from iktools.formats import load
from iktools.maths import vectors
from tests.support.baking import faults, positions, saved
from tests.support.faults import AHEAD, LEFT, UP, Draft, sample_walker, turn_of
from tests.support.real_rigs import REAL_WALKS, each_real_walk, real_path, real_rig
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

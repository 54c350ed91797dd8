from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from iktools.errors import InputError
from iktools.rig import tracks as keyframes
from iktools.rig.clip import Clip, find_clip, find_clips
from iktools.rig.pose import Pose
from iktools.rig.tracks import Track

REST = Pose(np.full((3, 4, 1), 7.0), np.full((4, 4, 1), 0.5), np.full((3, 4, 1), 2.0))


def clip_of(*tracks, name="", index=0):
    return Clip(name, index, 1.0, REST, lambda: tracks)


def by_the_specification(track, time):
    """One value, by the formulas in the glTF specification's appendix on interpolation."""
    rotates, cubic = track.property == "rotation", track.interpolation == "CUBICSPLINE"
    values = track.values[1::3] if cubic else track.values
    key = np.searchsorted(track.times, time, side="right") - 1
    if key in (-1, len(values) - 1) or track.interpolation == "STEP":
        return values[max(key, 0)]
    gap = track.times[key + 1] - track.times[key]
    t, start, end = (time - track.times[key]) / gap, values[key], values[key + 1]
    if cubic:
        value = (2 * t**3 - 3 * t**2 + 1) * start + (3 * t**2 - 2 * t**3) * end
        value += gap * (t**3 - 2 * t**2 + t) * track.values[3 * key + 2]
        value += gap * (t**3 - t**2) * track.values[3 * key + 3]
        return value / np.linalg.norm(value) if rotates else value
    if not rotates:
        return (1 - t) * start + t * end
    arc, sign = np.arccos(abs(start @ end)), np.sign(start @ end)
    return (np.sin(arc * (1 - t)) * start + sign * np.sin(arc * t) * end) / np.sin(arc)


@pytest.mark.parametrize("interpolation", ["STEP", "LINEAR", "CUBICSPLINE"])
@pytest.mark.parametrize("part", ["translation", "rotation", "scale"])
@given(seed=st.integers(0, 2**32 - 1))
def test_sampling_follows_the_specification(part, interpolation, seed):
    random = np.random.default_rng(seed)
    shared, own = (np.sort(random.uniform(0, 1, random.integers(1, 6))) for _ in range(2))
    tracks = []
    for joint, times in ((2, shared), (0, own), (1, shared)):
        rows = len(times) * (3 if interpolation == "CUBICSPLINE" else 1)
        values = random.normal(size=(rows, len(getattr(REST, part))))
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        tracks.append(Track(joint, part, interpolation, times, values))
    times = np.r_[random.uniform(-0.2, 1.2, 12), shared]
    sampled = getattr(clip_of(*tracks).sample(times), part)
    for track in tracks:
        expected = [by_the_specification(track, time) for time in times]
        assert_allclose(sampled[:, track.joint].T, expected, atol=1e-7)
    with patch.object(keyframes, "_KEYS_PACKED", 0):  # as in a long take
        few = getattr(clip_of(*tracks).sample(times[10:13]), part)
    assert_allclose(few, sampled[..., 10:13], atol=1e-12)


def test_what_has_no_track_stays_at_rest():
    pose = clip_of(Track(1, "scale", "LINEAR", np.zeros(1), np.ones((1, 3)))).sample(np.zeros(2))
    assert_array_equal(pose.scale[0], [[2, 2], [1, 1], [2, 2], [2, 2]])
    assert_array_equal(pose.translation, np.full((3, 4, 2), 7.0), strict=True)
    assert (REST.scale == 2).all()


def test_tracks_that_hold_still_stand_beside_those_that_move():
    keys = {0: [3, 3, 3], 1: [3, 3, 5], 2: [1, 6], 3: [4]}
    tracks = [
        Track(joint, "scale", "LINEAR", np.arange(float(len(x))), np.outer(x, (1, 1, 1)))
        for joint, x in keys.items()
    ]
    times = np.linspace(0.0, 2.0, 9001)  # so many that each track is sampled on its own
    scale = clip_of(*tracks).sample(times).scale[0]
    for joint, values in keys.items():
        assert_allclose(scale[joint], np.interp(times, range(len(values)), values), atol=1e-6)


def test_a_cubic_track_of_equal_rows_still_moves():
    track = Track(0, "translation", "CUBICSPLINE", np.arange(2.0), np.ones((6, 3)))
    sampled = clip_of(track).sample(np.array([0.25])).translation[:, 0, 0]
    assert_allclose(sampled, by_the_specification(track, 0.25))
    assert (sampled != 1.0).all()


def test_a_frame_lands_on_its_float32_step_key():
    frames = np.arange(300)
    times = (frames / 30).astype("f4").astype(float)
    track = Track(0, "translation", "STEP", times, np.outer(frames, (1, 1, 1)))
    assert_array_equal(clip_of(track).sample(frames / 30).translation[0, 0], frames)


def test_two_keys_at_one_time_make_a_jump():
    values = np.outer([0, 1, 5, 6], (1, 1, 1))
    track = Track(0, "translation", "LINEAR", np.array([0.0, 1, 1, 2]), values)
    assert_allclose(clip_of(track).sample(np.array([0.5, 1, 1.5])).translation[0, 0], [0.5, 5, 5.5])


def test_equal_and_negated_rotation_keys_hold_still():
    key = np.array([0.6, 0, 0, 0.8])
    track = Track(0, "rotation", "LINEAR", np.arange(3.0), np.array([key, key, -key]))
    assert_allclose(clip_of(track).sample(np.array([0.5, 1.5])).rotation[:, 0].T, [key, key])


NAMES = ["Armature|Walk", "run", "Run", "", "idle", "idle"]
CLIPS = [clip_of(name=name, index=index) for index, name in enumerate(NAMES)]


@pytest.mark.parametrize(("reference", "index"), [("walk", 0), ("run", 1), ("Run", 2), ("@3", 3)])
def test_clips_are_found_by_name_or_index(reference, index):
    assert find_clip(CLIPS, reference).index == index


@pytest.mark.parametrize(
    ("clips", "reference", "message"),
    [(CLIPS, "idle", '"@4" or "@5"'), (CLIPS, "idel", 'mean "idle"'), ([], "run", "no clips")],
)
def test_an_unknown_or_ambiguous_clip_is_explained(clips, reference, message):
    with pytest.raises(InputError, match=message):
        find_clip(clips, reference)


def test_patterns_pick_clips_in_the_files_order_and_each_must_match():
    names = ["Armature|Run", "Idle [old]", "run_back", ""]
    clips = [clip_of(name=name, index=index) for index, name in enumerate(names)]

    def picked(patterns):
        return [clip.index for clip in find_clips(clips, patterns)]

    assert picked("RUN*") == picked(["*back", "run", "run*"]) == [0, 2]
    assert picked(["@3", "Idle [old]"]) == [1, 3]
    assert picked("*") == picked(None) == [0, 1, 2, 3]
    with pytest.raises(InputError, match=r'no clip matches "walk\*"'):
        picked(["run*", "walk*"])

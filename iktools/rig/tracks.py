"""Keyframe tracks, packed so that all of a kind are sampled at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints, clamp

Property = Literal["translation", "rotation", "scale"]
PROPERTIES: tuple[Property, ...] = get_args(Property)
Interpolation = Literal["STEP", "LINEAR", "CUBICSPLINE"]

SAME_TIME = 1e-4  # seconds: keys that are closer than this are one key
_SCALE_NOISE = 5e-7  # exporters that bake every bone leave its scale a few float32 steps off 1
_KEYS_PACKED = 250_000  # each takes 72 bytes, where a file takes 16
_LONG_TRACK = 10_000  # keys


@dataclass(frozen=True, eq=False)
class Track:
    joint: int
    property: Property
    interpolation: Interpolation
    times: Floats  # (keys,), never decreasing
    values: Floats  # (keys, components); for CUBICSPLINE in, value and out rows for each key

    def key_values(self) -> Floats:
        """(keys, components), without a spline's tangents."""
        return self.values[1::3] if self.interpolation == "CUBICSPLINE" else self.values


class TrackBundle:
    """Tracks of one property and interpolation, which are sampled together.

    Short ones are packed once. Of a long take, only the keys round the times asked for are.
    """

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.property = tracks[0].property
        self.joints = [track.joint for track in tracks]
        self._tracks = tracks
        self._packed = None if _key_count(tracks) > _KEYS_PACKED else _PackedKeys(tracks)

    def sample(self, times: Floats) -> Floats:
        """(components, tracks, frames). Outside its keys a track holds the nearest."""
        sampled = np.empty((self._tracks[0].values.shape[1], len(self.joints), len(times)))
        for frames in batches.chunks(len(times), _KEYS_PACKED // len(self.joints)):
            for tracks, values in self.in_parts(times[frames]):
                sampled[:, tracks, frames] = values
        return sampled

    def in_parts(self, times: Floats) -> Iterator[tuple[slice, Floats]]:
        """The same, a few tracks at a time."""
        return (self._packed or _PackedKeys(_keys_round(self._tracks, times))).in_parts(times)


def _key_count(tracks: Sequence[Track]) -> int:
    return sum(len(track.values) for track in tracks)


def _keys_round(tracks: Sequence[Track], times: Floats) -> list[Track]:
    """With only the key before and the key after each of `times`, where they sample the same."""
    thinned: dict[int, tuple[Floats, Ints]] = {}
    for key, timeline in {id(track.times): track.times for track in tracks}.items():
        before = _locate_on(timeline, times)[0]
        rows = np.union1d(np.append(before, 0), np.minimum(before + 1, len(timeline) - 1))
        is_cubic = tracks[0].interpolation == "CUBICSPLINE"
        thinned[key] = timeline[rows], (3 * rows[:, None] + (0, 1, 2)).ravel() if is_cubic else rows
    kept = (thinned[id(track.times)] for track in tracks)
    return [
        replace(track, times=timeline, values=_rows_of(track.values, rows))
        for track, (timeline, rows) in zip(tracks, kept, strict=True)
    ]


def _rows_of(values: Floats, rows: Ints) -> Floats:
    """`take` is the quicker by far, but would first copy the whole of a strided array."""
    return values.take(rows, axis=0) if values.flags.c_contiguous else values[rows]


class _PackedKeys:
    """The keys of a bundle, laid end to end."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._is_rotation = tracks[0].property == "rotation"
        self._interpolation = tracks[0].interpolation
        # Exporters share one array of times among many tracks, and then one search serves all.
        timelines = {id(track.times): track.times for track in tracks}
        row_of = {key: row for row, key in enumerate(timelines)}
        self._timelines = list(timelines.values())
        self._timeline_rows = np.array([row_of[id(track.times)] for track in tracks])
        self._first_keys = np.cumsum([0, *(len(track.times) for track in tracks[:-1])])[:, None]
        values = np.concatenate([track.values for track in tracks]).T.astype(float, order="C")
        is_unit = self._is_rotation and self._interpolation != "CUBICSPLINE"
        self._values: Floats = quaternions.normalise(values) if is_unit else values

    def in_parts(self, times: Floats) -> Iterator[tuple[slice, Floats]]:
        found = [_locate_on(timeline, times) for timeline in self._timelines]
        keys, fraction, gap = map(np.array, zip(*found, strict=True))
        for tracks in batches.cached_rows(len(self._first_keys), len(times)):
            rows = self._timeline_rows[tracks] if len(found) > 1 else slice(None)
            before = keys[rows] + self._first_keys[tracks]
            if self._interpolation == "CUBICSPLINE":
                yield tracks, self._cubic(before, fraction[rows], gap[rows])
            else:
                yield tracks, self._step_or_line(before, fraction[rows])

    def _step_or_line(self, keys: Ints, fraction: Floats) -> Floats:
        sampled: Floats = self._values.take(keys, axis=1)
        if self._interpolation == "STEP" or not fraction.any():
            return sampled
        if self._is_rotation:
            towards, arcs = self._arcs
            cosine, fraction = vectors.cosine_and_sine(arcs.take(keys) * fraction)
            sampled *= cosine
        else:
            towards = self._steps
        onward = towards.take(keys, axis=1)
        onward *= fraction
        sampled += onward
        return sampled

    @cached_property
    def _steps(self) -> Floats:
        return np.roll(self._values, -1, axis=1) - self._values

    @cached_property
    def _arcs(self) -> tuple[Floats, Floats]:
        """For each key: the quaternion square to it that leads to the next, and the arc there."""
        following = np.roll(self._values, -1, axis=1)
        cosine = vectors.dot(self._values, following)
        square = (following - self._values * cosine) * np.copysign(1.0, cosine)
        sine = vectors.length(square)
        return square / (sine + TINY), np.arctan2(sine, np.abs(cosine))

    def _cubic(self, keys: Ints, u: Floats, gap: Floats) -> Floats:
        start, out_tangent, in_tangent, end = (
            self._values.take(3 * keys + row, axis=1, mode="clip") for row in (1, 2, 3, 4)
        )
        sampled: Floats = (
            start
            + (end - start) * (u * u * (3.0 - 2.0 * u))
            + (out_tangent * (1.0 - u) - in_tangent * u) * (gap * u * (1.0 - u))
        )
        return quaternions.normalise(sampled) if self._is_rotation else sampled


def hold_still(tracks: Sequence[Track]) -> Bools:
    """Which of these tracks of one property and interpolation repeat one value in every key."""
    if tracks[0].interpolation == "CUBICSPLINE":
        return np.zeros(len(tracks), dtype=bool)
    if len(tracks) > 1 and _key_count(tracks) > _KEYS_PACKED:
        return np.concatenate([hold_still([track]) for track in tracks])
    counts = np.array([len(track.values) for track in tracks])
    values, starts = np.concatenate([track.values for track in tracks]), counts.cumsum() - counts
    first = values[starts].repeat(counts, axis=0)
    noise = _SCALE_NOISE * np.abs(first) if tracks[0].property == "scale" else 0.0
    same = np.abs(values - first) <= noise
    still: Bools = np.logical_and.reduceat(same.ravel(), starts * values.shape[1])
    return still


def _locate_on(timeline: Floats, times: Floats) -> tuple[Ints, Floats, Floats]:
    """For each frame: the key before, the way to the next, and the time between."""
    # Key times are float32, so frame 3 at 30 Hz is stored a hair after 0.1 s.
    keys = np.maximum(timeline.searchsorted(times * (1.0 + 1e-7), side="right") - 1, 0)
    start = timeline[keys]
    gap = timeline.take(keys + 1, mode="clip") - start
    return keys, clamp((times - start) / np.where(gap > 0.0, gap, np.inf), 0.0, 1.0), gap


def linear_track(joint: int, part: Property, times: Floats, values: Floats) -> Track:
    """`values` is (components, keys). A long track is held as float32, as a file would hold it."""
    keys = quaternions.unroll(values) if part == "rotation" else values
    rows = keys.T.astype(np.float32, order="C") if len(times) > _LONG_TRACK else keys.T
    return Track(joint, part, "LINEAR", times, rows)

"""Rules on a clip's keys themselves: their noise, their signs and when they start."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, Rule, Threshold, Thresholds
from iktools.edits.denoising import denoised_rotations
from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.motion import Motion, chunk_size
from iktools.rig.tracks import Track, linear_track

_LEAST_KEYS = 20
_EVEN = 0.1  # of the gap between keys
_NOISE_GAIN = np.sqrt(70.0)  # of a fourth difference: the root of 1 + 16 + 36 + 16 + 1
_PER_AXIS = 1.54  # the median length of a vector with a standard deviation of 1 on each axis
_WORST_NOISE = 8.0  # times the median
_CHANCE = 0.6  # the allowance for chance in a count of n reversals is this times √n

JITTER = Rule(
    "jitter",
    "clip",
    "warning",
    summary="Bones tremble from key to key.",
    explanation="It is the noise of a capture or a lossy compression, and IK on top of it "
    "trembles too. On 20 or more even keys, noise is the median fourth difference of a bone's "
    "rotation over √70. Fast motion has that too, so its acceleration must also keep reversing.",
    fix="Filter the curves with `iktools fix`, or in Blender's Graph Editor with Key > Smooth > "
    "Butterworth Smooth.",
    thresholds={
        "limit": Threshold(0.3, "deg", "the most noise"),
        "reversals": Threshold(0.6, "ratio", "the share of keys at which acceleration reverses"),
    },
)


@dataclass(frozen=True)
class Noise:
    """The noise in one bone's rotation track."""

    joint: int
    degrees: float
    reversals: int
    chances: int  # pairs of successive accelerations
    worst_time: float


def rotation_noise(motion: Motion) -> list[Noise]:
    """Measure each rotation track that has enough evenly spaced keys."""
    return [
        noise
        for tracks in _by_timeline(motion, _LEAST_KEYS)
        if np.ptp(gaps := np.diff(tracks[0].times)[:-1]) < _EVEN * gaps.mean()
        for part in batches.chunks(len(tracks), chunk_size(len(gaps)))
        for noise in _noise(tracks[part])
    ]


def _noise(tracks: Sequence[Track]) -> Iterator[Noise]:
    # A small turn changes a unit quaternion by half its angle. What points along the quaternion
    # itself only keeps it on the sphere, and is no angular acceleration.
    keys = quaternions.unroll(quaternions.normalise(_keys(tracks)))
    accelerations = np.diff(keys, 2)
    accelerations -= keys[..., 1:-1] * vectors.dot(accelerations, keys[..., 1:-1])
    roughness = np.degrees(2.0 * vectors.length(np.diff(accelerations, 2))) / _NOISE_GAIN
    # Where smooth motion passes through no acceleration, rounding must not count as a reversal.
    least = 1e-4 * np.square(accelerations).mean(axis=(0, 2))[:, None]
    reverses = vectors.dot(accelerations[..., 1:], accelerations[..., :-1]) < -least
    degrees = np.sort(roughness, axis=1)[:, roughness.shape[1] // 2].tolist()
    worst = tracks[0].times[roughness.argmax(axis=1) + 2].tolist()
    for track, size, count, time in zip(
        tracks, degrees, reverses.sum(1).tolist(), worst, strict=True
    ):
        yield Noise(track.joint, size, count, reverses.shape[1], time)


def jittering(motion: Motion, thresholds: Thresholds) -> list[Noise]:
    """The bones that jitter, worst first. They are tested as a group and one by one."""
    limit, share = JITTER.threshold(thresholds), JITTER.threshold(thresholds, "reversals")
    noisy = [it for it in rotation_noise(motion) if it.degrees > limit]

    def trembles(group: list[Noise]) -> bool:
        chances = sum(it.chances for it in group)
        return bool(
            sum(it.reversals for it in group) > share * chances + _CHANCE * np.sqrt(chances)
        )

    together = trembles(noisy)
    found = [
        it for it in noisy if trembles([it]) or (together and it.reversals > share * it.chances)
    ]
    return sorted(found, key=lambda it: -it.degrees)


def jittering_bones(clip: Measured) -> Iterator[Finding]:
    thresholds, times = clip.settings.thresholds, clip.motion.times
    if found := jittering(clip.motion, thresholds):
        worst, others = found[0], f", the most of {len(found)} bones" if len(found) > 1 else ""
        yield JITTER.finding(
            f"{clip.name(worst.joint)} trembles by {worst.degrees:.2g}° from key to key{others}.",
            measured=worst.degrees,
            limit=JITTER.threshold(thresholds),
            unit="deg",
            **clip.at(worst.joint, times[0], times[-1], worst.worst_time),
        )


def filter_noise(clip: Measured, _: Sequence[Finding]) -> Iterator[Remedy]:
    """Denoise every bone that jitters even faintly, since the hips shake the whole body."""
    motion, thresholds = clip.motion, clip.settings.thresholds
    found = {it.joint: it.degrees for it in jittering(motion, thresholds)}
    usual = float(np.median(list(found.values())))
    for it in rotation_noise(motion):
        if it.degrees > 0.4 * usual and it.reversals > 0.6 * it.chances:
            found.setdefault(it.joint, min(it.degrees, usual))
    for strength in (1.0, 1.5, 2.5):  # the noise of a real capture is uneven, and not white
        tracks = [
            linear_track(
                it.joint,
                "rotation",
                it.times,
                denoised_rotations(
                    _keys([it])[:, 0], strength * np.radians(found[it.joint]) / _PER_AXIS
                ),
            )
            for it in motion.tracks
            if it.property == "rotation" and it.joint in found
        ]
        sweeps = [clip.sweep(joint, _WORST_NOISE * degrees) for joint, degrees in found.items()]
        yield Remedy("filtering the noise", motion.rekeyed(tracks), float(np.linalg.norm(sweeps)))


SIGN_FLIP = Rule(
    "sign-flip",
    "clip",
    "note",
    summary="Neighbouring rotation keys have opposite signs.",
    explanation="A quaternion and its negative are one rotation, so this is legal, and a player "
    "that takes the shorter arc shows nothing. One that does not spins the bone the long way "
    "round between the two keys, and so does every cubic spline.",
    fix="Negate the keys with `iktools fix --select sign-flip`, which changes no pose.",
)


def sign_flips(motion: Motion) -> dict[int, Floats]:
    """For each joint, the times of the keys whose quaternion opposes the one before."""
    found = {}
    for tracks in _by_timeline(motion, 2):
        for part in batches.chunks(len(tracks), chunk_size(len(tracks[0].times))):
            keys = _keys(tracks[part])
            flips = vectors.dot(keys[..., 1:], keys[..., :-1]) < 0.0
            for row in np.flatnonzero(flips.any(axis=1)).tolist():
                if (track := tracks[part][row]).interpolation != "STEP":
                    found[track.joint] = track.times[1:][flips[row]]
    return found


def flipped_signs(clip: Measured) -> Iterator[Finding]:
    if flips := sign_flips(clip.motion):
        joint = max(flips, key=lambda it: len(flips[it]))
        count, time = sum(map(len, flips.values())), float(flips[joint][0])
        others = f", one of {count:,} such keys in the clip" if count > 1 else ""
        yield SIGN_FLIP.finding(
            f"The rotation of {clip.name(joint)} changes sign at {time:.2f} s{others}.",
            measured=count,
            limit=0,
            unit="keys",
            **clip.at(joint, time, time, time),
        )


def unroll_signs(clip: Measured, _: Sequence[Finding]) -> Iterator[Remedy]:
    tracks, flips, max_move = [], sign_flips(clip.motion), 0.0
    for track in clip.motion.tracks:
        if track.property == "rotation" and track.joint in flips:
            signs = (-1.0) ** np.isin(track.times, flips[track.joint]).cumsum()
            signs = signs.repeat(len(track.values) // len(signs)).astype(track.values.dtype)
            tracks.append(replace(track, values=track.values * signs[:, None]))
            if track.interpolation == "CUBICSPLINE":  # it does go the long way round
                max_move += clip.sweep(track.joint, 180.0)
    yield Remedy("negating keys", clip.motion.rekeyed(tracks), max_move)


LATE_START = Rule(
    "late-start",
    "clip",
    "note",
    summary="A clip's first key is over a frame after time 0.",
    explanation="Players start at 0 and hold the first pose until its key comes. A loop then "
    "stands still once in every cycle, and a single action answers late.",
    fix="Move the keys to 0 with `iktools fix --select late-start`, or in Blender's glTF exporter "
    "turn on Animation > Set All glTF Animation Starting at 0.",
    thresholds={"limit": Threshold(1.0, "frames", "the latest first key")},
)


def first_key(motion: Motion) -> Track | None:
    """The track that starts first. One with a single key holds it at all times, and is left out."""
    keyed = (track for track in motion.tracks if len(track.times) > 1)
    return min(keyed, key=lambda track: float(track.times[0]), default=None)


def late_starts(clip: Measured) -> Iterator[Finding]:
    limit, track = LATE_START.threshold(clip.settings.thresholds), first_key(clip.motion)
    if track is None or (start := float(track.times[0])) <= 0.0:
        return
    if (frames := start * clip.motion.frame_rate) > limit + 0.05:
        end = max(float(it.times[-1]) for it in clip.motion.tracks)
        yield LATE_START.finding(
            f"The clip holds still for {start:.3f} s of its {end:.3f} s: its first key, on "
            f"{clip.name(track.joint)}, is at frame {frames:.0f}.",
            measured=frames,
            limit=limit,
            unit="frames",
            **clip.at(track.joint, 0.0, start, start),
        )


def start_at_zero(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    start, old = faults[0].to or 0.0, clip.motion.as_clip()
    tracks = [replace(it, times=np.maximum(it.times - start, 0.0)) for it in old.tracks]
    new = replace(old, duration=old.duration - start, read_tracks=tracks.copy)
    yield Remedy("moving the keys to 0", Motion.of_clip(clip.character, new), 0.0, start)


def _by_timeline(motion: Motion, least_keys: int) -> list[list[Track]]:
    groups: dict[bytes, list[Track]] = {}
    for track in motion.tracks:
        if track.property == "rotation" and len(track.times) >= least_keys:
            groups.setdefault(track.times.tobytes(), []).append(track)
    return list(groups.values())


def _keys(tracks: Sequence[Track]) -> Floats:
    """(4, tracks, keys) of tracks on one timeline, without a spline's tangents."""
    return np.array([it.key_values() for it in tracks], dtype=float).transpose(2, 0, 1)

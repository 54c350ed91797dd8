"""The rule on sudden turns of a limb's bones."""

from collections.abc import Iterator, Sequence

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold, Thresholds
from iktools.diagnose.ranges import ranges_over
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.maths.batches import chunks
from iktools.rig.motion import DEFAULT_FPS, chunk_size, times_of_keys
from iktools.rig.tracks import Track, TrackBundle

ROTATION_POP = Rule(
    "rotation-pop",
    "clip",
    "warning",
    summary="A limb bone spikes out and back, or jumps, from one frame to the next.",
    explanation="It shows as a twitch, and comes from a stray key, a flipped IK pole or an Euler "
    "discontinuity. A spike is two large steps in a row that nearly cancel. A jump is one very "
    "large step between small ones. Fast motion that builds up and dies down is neither.",
    fix="In Blender's Graph Editor, delete or smooth the key at this time, and run Key > "
    "Discontinuity (Euler) Filter. If the limb is on IK, keep its pole away from the limb's line.",
    thresholds={
        "limit": Threshold(25.0, "deg", "the largest step out and back"),
        "net": Threshold(
            0.5, "ratio", "a spike's net turn is under this share of its smaller step"
        ),
        "jump": Threshold(75.0, "deg", "the largest single step"),
        "contrast": Threshold(4.0, "ratio", "a jump is this many times both neighbouring steps"),
    },
)

_WORDING = {
    "limit": "{bone} spikes at {time:.2f} s: it turns {angle:.0f}° and straight back.",
    "jump": "{bone} jumps at {time:.2f} s: it turns {angle:.0f}° in one frame.",
}


def rotation_pops(clip: Measured) -> Iterator[Finding]:
    if not clip.meter.limbs:
        raise NotJudged("no limbs were found")
    for tracks in _by_timeline(clip):
        times = times_of_keys(tracks, DEFAULT_FPS)
        found = list(_pops(clip, tracks, times))
        yield from found
        if len(times) > 1.5 * (frames := round((times[-1] - times[0]) * DEFAULT_FPS) + 1):
            # In a dense clip, what a player sees as one frame's pop is spread over several keys.
            reported = {finding.node for finding in found}
            played = times[0] + np.arange(frames) / DEFAULT_FPS
            yield from (it for it in _pops(clip, tracks, played) if it.node not in reported)


def _by_timeline(clip: Measured) -> list[list[Track]]:
    """The limbs' rotation tracks. Each is judged on its own keys, which others' would split."""
    skeleton, bones = clip.character.skeleton, set[int]()
    for chain in (limb.chain for limb in clip.meter.limbs):
        bones.update(skeleton.path(chain.joints[0], chain.tip.joint), chain.bones)
    groups: dict[tuple[str, bytes], list[Track]] = {}
    for track in clip.of_limbs.tracks:
        if track.property == "rotation" and track.joint in bones and len(track.times) > 1:
            groups.setdefault((track.interpolation, track.times.tobytes()), []).append(track)
    return list(groups.values())


def _pops(clip: Measured, tracks: Sequence[Track], times: Floats) -> Iterator[Finding]:
    if len(times) < 3:
        return
    thresholds = clip.settings.thresholds
    steps, nets = _turns(TrackBundle(tracks), times)
    sizes = {"limit": _spikes(steps, nets, thresholds), "jump": _jumps(steps, thresholds)}
    for kind, angles in sizes.items():
        limit = ROTATION_POP.threshold(thresholds, kind)
        for row in np.flatnonzero((angles > limit).any(axis=1)).tolist():
            joint = tracks[row].joint
            for span in ranges_over(limit, angles[row], times):
                bone = clip.name(joint)
                yield ROTATION_POP.finding(
                    _WORDING[kind].format(bone=bone, time=span.worst_time, angle=span.worst),
                    measured=span.worst,
                    limit=limit,
                    unit="deg",
                    **clip.during(joint, span),
                )


def _turns(bundle: TrackBundle, times: Floats) -> tuple[Floats, Floats]:
    """Degrees from each frame to the next (tracks, frames − 1), and to the one after that."""
    steps, nets = [], []
    for part in chunks(len(times) - 1, chunk_size(len(bundle.joints))):
        keys = bundle.sample(times[part.start : part.stop + 2])
        steps.append(vectors.dot(keys[..., :-1], keys[..., 1:])[:, : part.stop - part.start])
        nets.append(vectors.dot(keys[..., :-2], keys[..., 2:]))
    return _degrees(np.hstack(steps)), _degrees(np.hstack(nets))


def _degrees(quaternion_dots: Floats) -> Floats:
    angles: Floats = np.degrees(2.0 * np.arccos(np.minimum(np.abs(quaternion_dots), 1.0)))
    return angles


def _spikes(steps: Floats, nets: Floats, thresholds: Thresholds) -> Floats:
    """(tracks, frames): the smaller step at each frame that the bone leaves the way it came."""
    smaller = np.minimum(steps[:, :-1], steps[:, 1:])
    spikes = np.zeros((len(steps), steps.shape[1] + 1))
    spikes[:, 1:-1] = smaller * (nets < ROTATION_POP.threshold(thresholds, "net") * smaller)
    return spikes


def _jumps(steps: Floats, thresholds: Thresholds) -> Floats:
    """(tracks, frames): the step into each frame, where it dwarfs the steps on both sides."""
    edge = np.zeros((len(steps), 1))
    padded = np.hstack((edge, steps, edge))
    neighbours = np.maximum(padded[:, :-2], padded[:, 2:])
    alone = steps > ROTATION_POP.threshold(thresholds, "contrast") * neighbours
    return np.hstack((edge, steps * alone))

"""The rule on sudden turns of a limb's bones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold, Thresholds
from iktools.diagnose.ranges import ranges_over
from iktools.edits import inbetweens
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.maths.batches import chunks
from iktools.rig.kinematics import world_transform
from iktools.rig.motion import DEFAULT_FPS, Motion, chunk_size, times_of_keys
from iktools.rig.pose import Marker, Pose
from iktools.rig.tracks import SAME_TIME, Track, TrackBundle, linear_track

ROTATION_POP = Rule(
    "rotation-pop",
    "clip",
    "warning",
    summary="A limb bone spikes out and back, or jumps, from one frame to the next.",
    explanation="It shows as a twitch, and comes from a stray key, a flipped IK pole or an Euler "
    "discontinuity. A spike is two large steps that nearly cancel, at most a frame apart, or in a "
    "fast move leave only that move. A jump is one very large step between small ones. Fast "
    "motion that builds up and dies down is neither. A clip that is declared as looping may also "
    "spike at its seam.",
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

_STRAY = 0.5  # a key is a stray if removing it leaves under this share of the jolt
_MOST_DETOURS = 100  # only this many are examined; a clip with more has plain spikes too
_ROUGHER = 1.3  # times the jolt that the pop gave
_HAND = 0.25  # in limb lengths: the lever that converts a hand's turn to a distance
_DETOUR = 2.0  # times the steps before and after it
_SOFTENED = 0.8  # of the limit
_LONGEST_GLITCH, _EDGE = 0.5, 0.03  # seconds: within a clip, and at its start or end
_CLOSED = 5.0  # degrees between a loop's first and last key
_SPARSEST = 3  # frames between keys, at most, of a track that may have a stray
_KEYS_AT_ONCE = 250_000  # which bounds the memory for a long take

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
    """The limbs' rotation tracks, grouped by key times. Other keys would split a pop in two."""
    skeleton, bones = clip.character.skeleton, set[int]()
    for chain in (limb.chain for limb in clip.meter.limbs):
        bones.update(skeleton.path(chain.joints[0], chain.tip.joint), chain.bones)
    groups: dict[tuple[str, bytes], list[Track]] = {}
    for track in clip.of_limbs.tracks:
        if track.property == "rotation" and track.joint in bones and len(track.times) > 1:
            groups.setdefault((track.interpolation, track.times.tobytes()), []).append(track)
    return [
        tracks[some]
        for tracks in groups.values()
        for some in chunks(len(tracks), _KEYS_AT_ONCE // len(tracks[0].times))
    ]


def _pops(clip: Measured, tracks: Sequence[Track], times: Floats) -> Iterator[Finding]:
    if len(times) < 3:
        return
    thresholds = clip.settings.thresholds
    steps, nets = _turns(TrackBundle(tracks), times)
    spikes, detours = _spikes(steps, nets, thresholds)
    limit = ROTATION_POP.threshold(thresholds, "limit")
    large = np.argwhere(detours > limit)
    for row, frame in large[:_MOST_DETOURS].tolist():
        spikes[row, frame] = detours[row, frame] * _is_stray(clip, tracks[row], times, frame)
    sizes = {"limit": spikes, "jump": _jumps(steps, thresholds)}
    for row in np.flatnonzero((steps > limit).sum(axis=1) > 1).tolist():
        held = _held_spikes(tracks[row], times, steps[row], thresholds)
        spikes[row] = np.maximum(spikes[row], held)
    if clip.settings.loops:
        jumps = sizes["jump"][:, [1, -1]].max(axis=1) > ROTATION_POP.threshold(thresholds, "jump")
        is_large = steps[:, [0, -1]].min(axis=1) > ROTATION_POP.threshold(thresholds, "net") * limit
        for row in np.flatnonzero(is_large & ~jumps).tolist():
            keys = TrackBundle([tracks[row]]).sample(times)[:, 0]
            if (new := _without_stray_seam(clip, tracks[row].joint, times, keys)) is not None:
                spikes[row, 0] = _degrees(vectors.dot(keys[:, :1], new[:, :1]))[0]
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


def _spikes(steps: Floats, nets: Floats, thresholds: Thresholds) -> tuple[Floats, Floats]:
    """Spikes and detours, each (tracks, frames) in degrees.

    A spike is a step out and straight back, and its size is the smaller step. In a fast move the
    steps cannot cancel, so the detour from the bone's course is measured as well.
    """
    into, out = steps[:, :-1], steps[:, 1:]
    smaller, edged = np.minimum(into, out), np.pad(steps, ((0, 0), (1, 1)), constant_values=np.inf)
    allowed = ROTATION_POP.threshold(thresholds, "net") * smaller
    around, returns = edged[:, :-3] + edged[:, 3:], nets < allowed
    runs_on = ~returns & (np.abs(nets - around) < allowed) & (into + out > _DETOUR * around)
    sizes = smaller * returns, 0.5 * (into + out - nets) * runs_on
    spikes, detours = np.pad(sizes, ((0, 0), (0, 0), (1, 1)))
    return spikes, detours


def _held_spikes(track: Track, times: Floats, steps: Floats, thresholds: Thresholds) -> Floats:
    """(frames,): degrees by which a bone leaves a calm course for two frames, and comes back."""
    sizes, padded = np.zeros(len(times)), np.pad(steps, 1)
    if len(steps) < 3:
        return sizes
    smaller = np.minimum(steps[:-2], steps[2:])
    calm = np.maximum.reduce((padded[:-4], steps[1:-1], padded[4:]))
    limit, contrast, net, jump = (
        ROTATION_POP.threshold(thresholds, it) for it in ("limit", "contrast", "net", "jump")
    )
    is_apart = (smaller > np.maximum(limit, contrast * calm)) & (smaller <= jump)
    for frame in np.flatnonzero(is_apart)[:_MOST_DETOURS].tolist():
        out, _, back = _steps(TrackBundle([track]).sample(times[frame : frame + 4])[:, 0]).T
        if np.degrees(np.linalg.norm(out + back)) < net * smaller[frame]:
            sizes[frame + 1 : frame + 3] = smaller[frame]
    return sizes


def _is_stray(clip: Measured, track: Track, times: Floats, frame: int) -> bool:
    start = max(frame - 2 * _SPARSEST, 0)
    near = times[start : frame + 2 * _SPARSEST + 1]
    keys = TrackBundle([track]).sample(near)[:, 0]
    return _without_stray(clip, track.joint, near, keys, frame - start) is not None


def _jumps(steps: Floats, thresholds: Thresholds) -> Floats:
    """(tracks, frames): the step into each frame, where it dwarfs the steps on both sides."""
    edge = np.zeros((len(steps), 1))
    padded = np.hstack((edge, steps, edge))
    neighbours = np.maximum(padded[:, :-2], padded[:, 2:])
    alone = steps > ROTATION_POP.threshold(thresholds, "contrast") * neighbours
    return np.hstack((edge, steps * alone))


def may_be_a_snap(clip: Measured, fault: Finding) -> str:
    """Why the pop may be intended, or "". A punch is keyed as a jump that is not undone."""
    track = _track_of(clip, clip.joint_of(fault))
    times, keys = _resampled(track)
    key = int(np.abs(times - (fault.time or 0.0)).argmin())
    if track.interpolation == "STEP":
        return "the keys are stepped, which may be meant"
    if _is_jump(clip, fault) and not _glitch(keys, times, key):
        return "a snap to a new pose may be meant"
    return ""


def redraw_pops(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    """Interpolate stray keys from their neighbours. The extreme of a real move is only eased."""
    for spread in (False, True):  # in a dense clip a pop may be several keys wide
        tracks, max_move = dict[int, Track](), 0.0
        for fault in faults:
            joint = clip.joint_of(fault)
            times, keys = _resampled(old := tracks.get(joint) or _track_of(clip, joint))
            new = linear_track(joint, "rotation", times, _redrawn(clip, fault, times, keys, spread))
            tracks[joint] = (
                replace(new, interpolation="STEP") if old.interpolation == "STEP" else new
            )
            max_move += clip.sweep(joint, 2.0 * (fault.measured or 0.0))
        motion = clip.motion.rekeyed(tracks.values())
        if all(_jolt(clip, motion, it) <= _ROUGHER * _jolt(clip, clip.motion, it) for it in faults):
            yield Remedy("redrawing the keys", motion, max_move)
    raise NotJudged("other bones make up for it, so redrawing it would jolt the hand or foot")


def _jolt(clip: Measured, motion: Motion, fault: Finding) -> float:
    """The summed acceleration of the limb's end around a pop."""
    frame = int(clip.times.searchsorted((fault.time or 0.0) - SAME_TIME))
    pose = motion.as_clip().sample(clip.times[max(frame - 3, 0) : frame + 4])
    return float(vectors.length(np.diff(_end_of_limb(clip, clip.joint_of(fault), pose), 2)).sum())


def _redrawn(clip: Measured, fault: Finding, times: Floats, keys: Floats, spread: bool) -> Floats:
    start, end = fault.from_ or 0.0, fault.to or 0.0
    softened = _SOFTENED * np.radians(fault.limit or 0.0)
    margin = (0.99 / DEFAULT_FPS if spread else 0.0) + SAME_TIME
    inside = np.flatnonzero((times >= start - margin) & (times <= end + margin))
    if clip.settings.loops and start < times[0] + SAME_TIME:
        new = _without_stray_seam(clip, clip.joint_of(fault), times, keys)
        keys = keys if new is None else new
    if _is_held(keys, inside, softened) and not _is_jump(clip, fault):
        return inbetweens.without_offset(keys, int(inside[0]), int(inside[-1]))
    if spread and 2 < len(inside) <= len(times) - 2:
        return inbetweens.redrawn(keys, times, int(inside[0]), int(inside[-1]))
    if _is_jump(clip, fault):
        key = int(np.abs(times - (fault.time or 0.0)).argmin())
        if not (glitch := _glitch(keys, times, key)):
            return inbetweens.eased_to(keys, key, -1, softened)
        if glitch[0] in (0, glitch[1]) or glitch[1] == len(times) - 1:
            return inbetweens.redrawn(keys, times, *glitch)
        return inbetweens.without_offset(keys, *glitch)
    for key in inside[(inside > 0) & (inside < len(times) - 1)].tolist():
        into, out = _steps(keys[:, key - 1 : key + 2]).T
        sizes = np.linalg.norm((into, out), axis=1)
        if into @ out >= 0.0 or sizes.min() < softened:
            continue
        side = -1 if sizes[0] < sizes[1] else 1
        new = _without_stray(clip, clip.joint_of(fault), times, keys, key)
        keys = inbetweens.eased_to(keys, key, side, softened) if new is None else new
    return keys


def _is_held(keys: Floats, inside: Ints, radians: float) -> bool:
    """Whether a spike is two keys that lie close together."""
    return len(inside) == 2 and bool(vectors.length(_steps(keys[:, inside]))[0] < radians)


def _without_stray(
    clip: Measured, joint: int, times: Floats, keys: Floats, key: int
) -> Floats | None:
    """The keys with `key` interpolated away, or None if it is the extreme of a real move.

    Of several candidate curves, the one that gives the limb's end the smoothest path wins. A knee's
    own curve may have corners where the foot's path has none.
    """
    near = _keys_around(keys, key)
    first, last = near[near < key][-1] + 1, near[near > key][0] - 1
    curves = [inbetweens.redrawn(keys, times, first, last, bulge) for bulge in (1.0, 0.0, 2.0, 3.0)]
    is_last_cycle = times[near] < clip.times[0] - SAME_TIME
    pose = clip.of_limbs.as_clip().sample(times[near] + is_last_cycle * np.ptp(clip.times))
    old, *paths = (
        _end_of_limb(clip, joint, pose.with_rotation(joint, it[:, near])) for it in (keys, *curves)
    )
    best = int(np.argmin([vectors.length(np.diff(it, 4)).sum() for it in paths]))
    was, now = (vectors.length(np.diff(it, 2)).sum() for it in (old, paths[0]))
    return curves[best] if now < _STRAY * was else None


def _without_stray_seam(clip: Measured, joint: int, times: Floats, keys: Floats) -> Floats | None:
    """The same for the key that a loop both starts and ends on."""
    side, period = min(2 * _SPARSEST, len(times) // 2 - 1), np.ptp(times)
    is_closed = _degrees(vectors.dot(keys[:, :1], keys[:, -1:]))[0] < _CLOSED
    if side < 2 or not is_closed or period < np.ptp(clip.times) - SAME_TIME:
        return None
    around = np.arange(-side, side + 1)
    frames = around % (len(times) - 1)
    new = _without_stray(clip, joint, times[frames] - period * (around < 0), keys[:, frames], side)
    if new is None:
        return None
    keys = keys.copy()
    keys[:, frames], keys[:, -1] = new, new[:, side]
    return keys


def _keys_around(keys: Floats, frame: int) -> Ints:
    """That frame and two keys to each side. Frames that only fill in between keys are skipped."""
    start = max(frame - _SPARSEST, 0)
    steps, stride = _steps(keys[:, start : frame + _SPARSEST + 1]), 1
    at = frame - start
    while stride < min(at, steps.shape[1] - at):
        inner, outer = steps[:, [at - 1, at]], steps[:, [at - 1 - stride, at + stride]]
        if (vectors.length(outer - inner) > 0.05 * vectors.length(inner)).any():
            break
        stride += 1
    near = frame + stride * np.arange(-2, 3)
    return np.extract((near >= 0) & (near < keys.shape[1]), near)


def _end_of_limb(clip: Measured, joint: int, pose: Pose) -> Floats:
    """(3, 3, frames): three points that ride on the end of the limb that `joint` is in."""
    chains = (limb.chain for limb in clip.meter.limbs)
    skeleton = clip.character.skeleton
    tip = next((it.tip for it in chains if skeleton.is_below(it.tip.joint, joint)), Marker(joint))
    end = world_transform(skeleton, pose, tip.joint)
    return tip.position(end)[:, None] + _HAND * clip.size * vectors.unit(end[:, :3])


def _glitch(keys: Floats, times: Floats, key: int) -> tuple[int, int] | None:
    """The first and last key of the glitch that jumps at `key`, or None if it is not one.

    A glitch either touches an end of the clip, or is soon undone by the opposite jump.
    """
    if times[key - 1] - times[0] < _EDGE:
        return 0, key - 1
    if times[-1] - times[key] < _EDGE:
        return key, len(times) - 1
    near = np.flatnonzero(np.abs(times[1:] - times[key]) <= _LONGEST_GLITCH) + 1
    steps = _steps(keys[:, near[0] - 1 : near[-1] + 1])
    jump = steps[:, near == key]
    left = vectors.length(steps + jump)
    other = int(near[left.argmin()])
    return (
        (min(key, other), max(key, other) - 1)
        if left.min() < 0.35 * vectors.length(jump)[0]
        else None
    )


def _is_jump(clip: Measured, fault: Finding) -> bool:
    return fault.limit == ROTATION_POP.threshold(clip.settings.thresholds, "jump")


def _track_of(clip: Measured, joint: int) -> Track:
    return next(it for it in clip.motion.tracks if (it.joint, it.property) == (joint, "rotation"))


def _resampled(track: Track) -> tuple[Floats, Floats]:
    times = times_of_keys([track], DEFAULT_FPS)
    return times, TrackBundle([track]).sample(times)[:, 0]


def _steps(keys: Floats) -> Floats:
    return quaternions.to_rotation_vector(quaternions.relative(keys[:, :-1], keys[:, 1:]))

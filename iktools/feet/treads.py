"""Stairs: moving each footfall along the ground until the whole foot is on one tread."""

from collections.abc import Iterator

import numpy as np

from iktools.feet import contacts
from iktools.feet.footholds import Foot
from iktools.feet.ground import Ground
from iktools.feet.stance import FOOT, HEEL, MARKER, SOLE, Stance
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.maths.filters import moving_min

# Lengths are shares of the leg's.
_DOWN = 0.03
_LEAST_RISER = 0.02
_MARGIN = 0.08  # kept to each edge, where the tread is deep enough
_STEP = 0.02
_MOVES = np.arange(-20, 21)[:, None] * _STEP
_TURNS = np.radians([0.0, 15.0, 30.0, 45.0, 55.0])
# By what is on the tread: the whole sole, both joints, one joint, the arch, or one end.
# A move costs its length, and a turn its radians.
_ONE_JOINT = 4.0
_COSTS = 0.0, 1.0, _ONE_JOINT, 5.0, 6.0
_LONGEST_FOOTFALL = 1.5  # seconds; a foot that stays longer is fitted by how it lands
_NEAR_SECONDS, _BLEND_SECONDS = 0.07, 0.3


def fit_to_treads(foot: Foot, middle: Floats, fps: float) -> None:
    """Shift each footfall that straddles an edge, and add the shifts to `foot.steps`.

    `middle` (3, frames) is between the body's hips.
    """
    stance, steps, shift = foot.stance, foot.steps, foot.steps.shift[:, None]
    lifts = (stance.heights - stance.rest_heights)[SOLE, 0]
    down = contacts.over_own_floor(lifts, foot.length, fps).min(axis=0) + steps.lift
    down = (down < _DOWN * foot.length) | steps.locked
    moves, longest = np.zeros((3, foot.frames)), round(_LONGEST_FOOTFALL * fps)
    risers = batches.piecewise(_meets_riser, foot.frames, stance, foot.ground, shift)
    edges = ~moving_min(~risers, round(_NEAR_SECONDS * fps))
    for run in batches.true_runs(down) if edges.any() else ():
        landing = slice(run.start, min(run.stop, run.start + longest))
        stands = run.start == 0 and run.stop > longest  # it has no swing in which to get there
        if edges[landing].any() and not stands:
            landed = batches.take(stance, landing).shifted(shift[..., landing])
            move = _onto_one_tread(foot, landed, landing, _outward(landed, middle[:, run.start]))
            if move is not None:
                moves[:, run], moves[:, landing] = move[:, -1:], move
    if moves.any():
        eased = _eased_in_the_air(moves, down, round(_BLEND_SECONDS * fps))
        steps.to_tread[:] = eased[:2]
        steps.shift[:] += eased
        _move_anchors(foot, moves[:2])


def _meets_riser(stance: Stance, ground: Ground, shift: Floats) -> Bools:
    """(frames,): whether one sole is over a riser, or has crossed one since the frame before."""
    points = stance.shifted(shift).points[:, FOOT, 0]
    hits = stance.ground_under(ground, points[:, :, None])
    heights = np.where(hits.hit, hits.height, np.nan)[:, 0]
    slopes = np.hypot(hits.normal[0], hits.normal[2]) / np.maximum(hits.normal[1], 0.1)
    points, heights, slopes = (
        np.concatenate((it, batches.previous(it)), axis=-2)
        for it in (points, heights, slopes[:, 0])
    )
    explained = slopes.max(axis=0) * vectors.length(np.ptp(points[::2], axis=1))
    rise = np.fmax.reduce(heights) - np.fmin.reduce(heights)
    is_riser: Bools = rise > explained + _LEAST_RISER * stance.leg_length[0]
    return is_riser


def _outward(stance: Stance, middle: Floats) -> float:
    """The sign of the yaw that turns the toes away from the body's `middle` (3,)."""
    heel, tip = stance.points[:, HEEL:, 0, 0].T
    return float(np.copysign(1.0, np.cross(tip - heel, stance.hips[:, 0, 0] - middle)[1]))


def _onto_one_tread(foot: Foot, stance: Stance, frames: slice, outward: float) -> Floats | None:
    """([x, z, yaw], frames): the least shift that keeps the sole on one level tread.

    A foot that is too long for that turns out, as people's do on narrow stairs, and then overhangs
    the tread below with as little as it can.
    """
    ground, length = batches.take(foot.ground, frames), foot.length[frames.start]
    if any(np.ptp(it.to_world, axis=-1).any() for it in ground.supports):
        return None
    best, least = None, np.inf
    for turn in _TURNS:
        if least < _ONE_JOINT:
            break
        turned = stance.shifted(np.array([0.0, 0.0, outward * turn])[:, None, None])
        for yaw in stance.heading[0] + np.array([0.0, 0.5 * np.pi]):
            along = length * np.array([[np.cos(yaw)], [0.0], [-np.sin(yaw)]])
            for overhang, move in _fits(turned, ground, along):
                # Holding back a slide is worse than landing a little further off.
                cost = overhang + turn + np.abs(move).max() + np.ptp(move)
                if cost < least:
                    turns = np.full(move.shape, outward * turn)
                    best, least = np.vstack((along[::2] * move, turns)), cost
    return best


def _fits(stance: Stance, ground: Ground, along: Floats) -> Iterator[tuple[float, Floats]]:
    """Each way to stand on a tread: how badly it overhangs, and its move (frames,) `along`."""
    flat = _LEAST_RISER * stance.leg_length[0, 0]
    arch = stance.points[:, HEEL:].mean(axis=1, keepdims=True)
    points = np.hstack((stance.points[:, FOOT], arch))
    # Every frame tries the same places on the ground, or a foot that is held back would judder.
    marker = stance.points[:, MARKER, 0]
    moves = _MOVES - vectors.dot(marker - marker[:, :1], along) / vectors.dot(along, along) % _STEP
    hits = stance.ground_under(ground, points + along[:, None, None] * moves)
    for tread in np.unique(np.round(hits.height[hits.hit] / flat)) * flat:
        over = np.where(hits.hit, hits.height - tread, -np.inf)  # (points, moves, frames)
        on, borne = np.abs(over) <= flat, np.abs(over.max(axis=0)) <= flat
        fits = on.all(axis=0), on[SOLE].all(axis=0), on[SOLE].any(axis=0), on[-1], borne
        for overhang, fit in zip(_COSTS, fits, strict=True):
            on_tread = fit & borne
            if on_tread.any(axis=0).all() and not on_tread.all():
                yield overhang, _least_move(moves, on_tread)


def _least_move(moves: Floats, on_tread: Bools) -> Floats:
    """(frames,) from arrays of (moves, frames). A foot that slides off the tread is held back."""
    low = np.where(on_tread, moves, np.inf).min(axis=0)
    high = np.where(on_tread, moves, -np.inf).max(axis=0)
    margin = np.clip(0.5 * (high.min() - low.max()), 0.0, _MARGIN)
    low, high = low + margin, high - margin
    steady = np.clip(0.0, low.max(), high.min()) if margin else 0.5 * (low.max() + high.min())
    least: Floats = np.clip(steady, low, high)
    return least


def _eased_in_the_air(moves: Floats, down: Bools, blend: int) -> Floats:
    """Blend from one footfall's shift to the next during the swing.

    A long swing returns to zero.
    """
    eased = moves.copy()
    for run in batches.true_runs(~down):
        count = run.stop - run.start
        span = min(count, 2 * blend) + 1
        leaving = 1.0 - vectors.smoothstep(np.arange(1, count + 1) / span)
        before = moves[:, run.start - 1, None] if run.start else 0.0
        after = moves[:, run.stop, None] if run.stop < len(down) else 0.0
        eased[:, run] = before * leaving + after * leaving[::-1]
    return eased


def _move_anchors(foot: Foot, moves: Floats) -> None:
    """Move each lock's anchor with its foot, onto whichever support is then below it."""
    steps = foot.steps
    frames = np.flatnonzero(steps.locked & moves.any(axis=0))
    if not len(frames):
        return
    ground, stance = foot.ground.during(frames), batches.take(foot.stance, frames)
    to_world = ground.transforms_of(steps.support[frames])
    anchors = transforms.apply_to_point(to_world, steps.anchor[:, frames])
    anchors[::2] += moves[:, frames]
    hits = stance.ground_under(ground, anchors[:, None])
    anchors[1] = hits.height[0] + stance.rest_heights[MARKER, 0]
    steps.support[frames] = hits.support[0]
    to_support = transforms.inverse(ground.transforms_of(hits.support[0]))
    steps.anchor[:, frames] = transforms.apply_to_point(to_support, anchors)

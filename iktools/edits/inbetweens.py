"""Local repairs to one bone's rotation keys (4, keys). Each changes a few neighbouring keys."""

import numpy as np

from iktools.maths import quaternions
from iktools.maths.arrays import Floats


def redrawn(keys: Floats, times: Floats, first: int, last: int, bulge: float = 1.0) -> Floats:
    """Replace keys `first` to `last` by the cubic through the two keys on each side.

    `bulge` scales the cubic's distance from the straight line. At either end of the clip, the
    motion is extrapolated.
    """
    near = [it for it in (first - 2, first - 1, last + 1, last + 2) if 0 <= it < len(times)]
    origin = keys[:, [near[len(near) // 2]]]
    turns = quaternions.to_rotation_vector(quaternions.relative(origin, keys[:, near]))
    since = times - times[first]
    curve = np.polynomial.polynomial.polyfit(since[near], turns.T, len(near) - 1)
    between = np.polynomial.polynomial.polyval(since[first : last + 1], curve)
    if len(near) == 4:
        line = np.array([np.interp(since[first : last + 1], since[near], it) for it in turns])
        between = line + bulge * (between - line)
    return _spliced(
        keys, first, quaternions.multiply(origin, quaternions.from_rotation_vector(between))
    )


def without_offset(keys: Floats, first: int, last: int) -> Floats:
    """Remove a temporary offset, which the keys jump to at `first` and back from after `last`.

    The first pass predicts each jump from the step outside it. Later passes, with the offset mostly
    gone, also use the step inside it.
    """
    for inner_weight in (0.0, 0.5, 0.5):
        offsets = []
        for outside, inside in ((first - 1, first), (last + 1, last)):
            line = outside + (inside - outside) * np.arange(-1, 3)
            far, out, own, next_ = keys.take(line[:, None], axis=1, mode="clip").swapaxes(0, 1)
            steps = quaternions.relative(far, out), quaternions.relative(own, next_)
            expected = quaternions.multiply(out, quaternions.slerp(*steps, inner_weight))
            offsets.append(quaternions.relative(own, expected))
        undone = quaternions.slerp(offsets[0], offsets[1], np.linspace(0.0, 1.0, last - first + 1))
        keys = _spliced(keys, first, quaternions.multiply(keys[:, first : last + 1], undone))
    return keys


def eased_to(keys: Floats, extreme: int, side: int, radians: float) -> Floats:
    """Ease in or out: move the key on that `side` (−1 or 1) to within `radians` of `extreme`.

    The extreme keeps its pose and time, and the next key out takes part of the change.
    """
    eased, beside = keys.copy(), extreme + side
    step = quaternions.relative(keys[:, [beside]], keys[:, [extreme]])
    share = max(1.0 - radians / float(quaternions.angle(step)[0]), 0.0)
    for key, part in ((beside, share), (beside + side, 0.4 * share)):
        if key == beside or 0 < key < keys.shape[1] - 1:
            eased[:, [key]] = quaternions.multiply(keys[:, [key]], quaternions.power(step, part))
    return eased


def _spliced(keys: Floats, first: int, new: Floats) -> Floats:
    return np.hstack((keys[:, :first], new, keys[:, first + new.shape[1] :]))

"""How much three joints look like the root, middle and tip of a limb."""

from itertools import pairwise

from iktools.rig.roles.shape import Chain, RestShape, joints_of

COINCIDENT = 0.02  # of the length in question
_MOST_JOINTS_IN_A_SEGMENT = 12
_STRAIGHT = 1.01  # the way through a split segment, over its length
_EXACT = 0.998  # of two lengths that are meant to be equal and in line
_UNEVEN = 2.7  # no limb has one segment this many times the other
_GUESSED = 0.6  # what a length is worth when the joint that would confirm it is missing


def limb_fit(rest: RestShape, chain: Chain) -> float:
    """A mean of the two segments' lengths, less for all that is unlike a limb.

    A limb is the two longest neighbouring segments of its branch, so the best fit is the limb.
    """
    root, middle, tip = chain
    if root is not None and middle is not None and tip is not None:
        shorter, longer = sorted((rest.distance(root, middle), rest.distance(middle, tip)))
        (upper, above), (lower, below) = _split(rest, root, middle), _split(rest, middle, tip)
        alike = 1.0 if above == below else 0.8  # riggers split both segments the same way
        is_even = longer < _UNEVEN * shorter or above == below > 1
        mean: float = shorter**0.65 * longer**0.35 if is_even else shorter
        # Two equal lengths in one line are more often the halves of one segment.
        is_halved = rest.distance(root, tip) > _EXACT * 2.0 * longer
        return mean * upper * lower * alike * (0.8 if is_halved else 1.0)
    ends = joints_of(chain)
    if len(ends) < 2:
        return 0.0
    # With no third joint, one between these two is more likely part of the limb than a twist bone.
    steps = max(1, abs(rest.skeleton.depths[ends[0]] - rest.skeleton.depths[ends[1]]))
    if middle is None:
        return _GUESSED * rest.distance(*ends) / 2.0 * 0.85 ** (steps - 1)
    return _GUESSED * rest.distance(*ends) / steps


def _split(rest: RestShape, top: int, bottom: int) -> tuple[float, int]:
    """How surely (0 to 1) the joints between two only split one segment, and into how many."""
    way = [bottom]
    while way[-1] > top and len(way) < _MOST_JOINTS_IN_A_SEGMENT:
        way.append(rest.skeleton.parents[way[-1]])
    if way[-1] != top:
        return _GUESSED, 1
    length = rest.distance(top, bottom)
    steps = [rest.distance(a, b) for a, b in pairwise(way)]
    pieces = [step for step in steps if step > COINCIDENT * length] or [1.0]
    if len(pieces) > 1 and (
        sum(pieces) > _STRAIGHT * length or any(is_fan(rest, joint) for joint in way[1:-1])
    ):
        return 0.4, len(pieces)
    # Each joint passed costs a little, so of two in one place the one next to the segment wins.
    return (0.4 + 0.6 * min(pieces) / max(pieces)) * 0.97 ** (len(steps) - 1), len(pieces)


def is_fan(rest: RestShape, joint: int) -> bool:
    """Whether several chains start at `joint`, as fingers do."""
    children = rest.children[joint][:_MOST_JOINTS_IN_A_SEGMENT]
    return sum(bool(rest.children[child]) for child in children) >= 3

"""How much three joints look like the root, middle and tip of a limb."""

from itertools import pairwise

from iktools.rig.roles.figure import Chain, Figure

COINCIDENT = 0.02  # of the length in question
_MOST_JOINTS_IN_A_SEGMENT = 12
_STRAIGHT = 1.01  # the way through a split segment, over its length
_GUESSED = 0.6  # what a length is worth when the joint that would confirm it is missing


def limb_fit(figure: Figure, chain: Chain) -> float:
    """The shorter segment's length, less for all that is unlike a limb.

    A limb is the two longest neighbouring segments of its branch, so the best fit is the limb.
    """
    root, middle, tip = chain
    if root is not None and middle is not None and tip is not None:
        shorter = min(figure.distance(root, middle), figure.distance(middle, tip))
        return shorter * _wholeness(figure, root, middle) * _wholeness(figure, middle, tip)
    if middle is None and root is not None and tip is not None:
        return _GUESSED * figure.distance(root, tip) / 2.0
    end = tip if root is None else root
    if middle is None or end is None:
        return 0.0
    # With no third joint, one between these two is more likely the middle than a twist bone.
    depths = figure.skeleton.depths
    return _GUESSED * figure.distance(end, middle) / max(1, abs(depths[end] - depths[middle]))


def _wholeness(figure: Figure, top: int, bottom: int) -> float:
    """0 to 1: how surely the joints between two others only split one straight segment."""
    way = [bottom]
    while way[-1] > top and len(way) < _MOST_JOINTS_IN_A_SEGMENT:
        way.append(figure.skeleton.parents[way[-1]])
    if way[-1] != top:
        return _GUESSED
    length = figure.distance(top, bottom)
    steps = [figure.distance(a, b) for a, b in pairwise(way)]
    pieces = [step for step in steps if step > COINCIDENT * length]
    if len(pieces) < 2:
        return 1.0
    if sum(pieces) > _STRAIGHT * length or any(is_fan(figure, joint) for joint in way[1:-1]):
        return 0.4
    return 0.5 + 0.5 * min(pieces) / max(pieces)


def is_fan(figure: Figure, joint: int) -> bool:
    """Whether several chains start at `joint`, as fingers do."""
    children = figure.children[joint][:_MOST_JOINTS_IN_A_SEGMENT]
    return sum(bool(figure.children[child]) for child in children) >= 3

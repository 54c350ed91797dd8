"""What a bone's place in a limb says against its name."""

from iktools.rig.roles.figure import Chain, Figure
from iktools.rig.roles.proportions import is_fan

_MOST_SIBLINGS = 16


def is_a_cap(figure: Figure, joint: int) -> bool:
    """Whether an `Elbow` or a `Knee` only sits on the joint at which the limb goes on."""
    parent, labels = figure.skeleton.parent_bone(joint), figure.labels
    if parent is None or figure.child_bones(joint):
        return False
    length = figure.distance(parent, joint)
    return any(
        labels[other].is_plain
        and not labels[other].part
        and figure.distance(joint, other) < 0.1 * length
        and any(figure.distance(other, it) > 0.5 * length for it in figure.child_bones(other))
        for other in figure.child_bones(parent)
    )


def continues_its_parent(figure: Figure, joint: int) -> bool:
    """`forearm.001` below `forearm` is its second half, and `hand_x` below `hand` a part of it."""
    parent = figure.skeleton.parent_bone(joint)
    if parent is None:
        return False
    above, label = figure.labels[parent], figure.labels[joint]
    return above == label._replace(strange_words=min(above.strange_words, label.strange_words))


def is_beside_the_tip(figure: Figure, joint: int) -> bool:
    """A `Wrist` next to the `Hand`, and not above it, only helps the skin."""
    labels, label = figure.labels, figure.labels[joint]
    siblings = figure.children[figure.skeleton.parents[joint]][:_MOST_SIBLINGS]
    return label.word != label.part and any(
        labels[it].word == labels[it].part == label.part and labels[it].is_plain for it in siblings
    )


def is_named_for_its_end(figure: Figure, joint: int) -> bool:
    """Whether a `Wrist` or an `Ankle` is the whole long bone that leads to the hand or foot."""
    labels, parent = figure.labels, figure.skeleton.parent_bone(joint)
    return labels[joint].part in ("hand", "foot") and any(
        labels[child].part in (labels[joint].part, "palm")
        and labels[child].word != labels[joint].word
        and ends_a_limb(figure, (parent, joint, child))
        for child in figure.children[joint]
    )


def is_bypassed(figure: Figure, chain: Chain) -> bool:
    """Whether the way from root to tip misses the middle, as it does a pole called `Knee`."""
    root, middle, tip = chain
    if root is None or middle is None or tip is None:
        return False
    return figure.skeleton.is_below(tip, root) and not figure.skeleton.is_below(tip, middle)


def ends_a_limb(figure: Figure, chain: Chain) -> bool:
    """Whether a tip that is not named as one lies where one would, and is no finger."""
    root, middle, tip = chain
    if root is None or middle is None or tip is None:
        return False
    upper, lower = figure.distance(root, middle), figure.distance(middle, tip)
    is_finger = not figure.labels[tip].part and is_fan(figure, middle)
    return 0.55 * upper <= lower <= 2.2 * upper and not is_finger

"""What a bone's place in a limb says against its name."""

from iktools.rig.roles.proportions import is_fan
from iktools.rig.roles.shape import Chain, RestShape

_MOST_SIBLINGS = 16


def is_a_cap(rest: RestShape, joint: int) -> bool:
    """Whether an `Elbow` or a `Knee` only sits on the joint at which the limb goes on."""
    parent, labels = rest.skeleton.parent_bone(joint), rest.labels
    if parent is None or rest.child_bones(joint):
        return False
    length = rest.distance(parent, joint)
    return any(
        labels[other].is_plain
        and not labels[other].part
        and rest.distance(joint, other) < 0.1 * length
        and any(rest.distance(other, it) > 0.5 * length for it in rest.child_bones(other))
        for other in rest.child_bones(parent)
    )


def continues_its_parent(rest: RestShape, joint: int) -> bool:
    """`forearm.001` below `forearm` is its second half, and `hand_x` below `hand` a part of it."""
    parent = rest.skeleton.parent_bone(joint)
    if parent is None:
        return False
    above, label = rest.labels[parent], rest.labels[joint]
    return above == label._replace(strange_words=min(above.strange_words, label.strange_words))


def is_beside_the_tip(rest: RestShape, joint: int) -> bool:
    """A `Wrist` next to the `Hand`, and not above it, only helps the skin."""
    labels, label = rest.labels, rest.labels[joint]
    siblings = rest.children[rest.skeleton.parents[joint]][:_MOST_SIBLINGS]
    return label.word != label.part and any(
        labels[it].word == labels[it].part == label.part and labels[it].is_plain for it in siblings
    )


def is_named_for_its_end(rest: RestShape, joint: int) -> bool:
    """Whether a `Wrist` or an `Ankle` is the whole long bone that leads to the hand or foot."""
    labels, parent = rest.labels, rest.skeleton.parent_bone(joint)
    return labels[joint].part in ("hand", "foot") and any(
        labels[child].part in (labels[joint].part, "palm")
        and labels[child].word != labels[joint].word
        and ends_a_limb(rest, (parent, joint, child))
        for child in rest.children[joint]
    )


def is_bypassed(rest: RestShape, chain: Chain) -> bool:
    """Whether the way from root to tip misses the middle, as it does a pole called `Knee`."""
    root, middle, tip = chain
    if root is None or middle is None or tip is None:
        return False
    return rest.skeleton.is_below(tip, root) and not rest.skeleton.is_below(tip, middle)


def ends_a_limb(rest: RestShape, chain: Chain) -> bool:
    """Whether a tip that is not named as one lies where one would, and is no finger."""
    root, middle, tip = chain
    if root is None or middle is None or tip is None:
        return False
    upper, lower = rest.distance(root, middle), rest.distance(middle, tip)
    is_finger = not rest.labels[tip].part and is_fan(rest, middle)
    return 0.55 * upper <= lower <= 2.2 * upper and not is_finger

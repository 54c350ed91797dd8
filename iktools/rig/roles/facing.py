"""Which way is up for a body, and which way it faces. Directions are (3,)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats, clamp
from iktools.rig.roles.body import SIDES
from iktools.rig.roles.labels import name_tokens
from iktools.rig.roles.posture import trunk_direction
from iktools.rig.roles.shape import SLOTS, Found, RestShape, chain_of, limbs_of, roots_of

X, Y, Z = np.eye(3)

_UP_SNAP = math.radians(20.0)
_FORWARD_SNAP = math.radians(6.0)
_SQUARE = math.radians(0.5)
_CLEAR_BEND = math.sin(math.radians(4.0))

# What each sign of the front is worth. Both knees together weigh less than the names and glTF's
# convention together, so reversed knees do not turn a body round; and nor do swapped names.
_TOES, _FACE, _DECLARED, _TAIL = 2.0, 2.0, 2.0, 0.6
_FOOT_AXIS, _THUMB, _ELBOW, _KNEE = 0.5, 0.5, 0.45, 0.4
_SIDE_NAMES, _CONVENTION = 0.55, 0.3


def find_up(rest: RestShape, found: Found) -> Floats:
    trunk = trunk_direction(rest, found)
    feet = [leg[-1] for leg in limbs_of(found, "leg") if len(leg) > 1]
    top = roots_of(found, "arm") or roots_of(found, "leg")
    guesses = [] if trunk is None else [trunk]
    if feet and top:  # a crouch leans, but keeps its shoulders over its feet
        guesses.insert(0, vectors.unit_or(rest.centre(top) - rest.centre(feet), Y))
    if not guesses or any(guess[1] > math.cos(_UP_SNAP) for guess in guesses):
        return Y
    return _snapped(max(guesses, key=lambda guess: abs(guess).max()), _UP_SNAP)


def find_forward(rest: RestShape, found: Found, up: Floats, declared: Floats | None) -> Floats:
    """The facing: perpendicular to `up` and to the line across the body. A vote picks its sign."""
    across, doubt = _across(rest, found, up)
    ahead = vectors.cross(across, up)
    ahead = vectors.unit(vectors.reject(_squared(rest, found, ahead, up, doubt), up))
    votes = _CONVENTION * Z + sum(_facing_votes(rest, found, vectors.cross(up, ahead), up))
    if declared is not None:
        votes = votes + _DECLARED * declared[:, 0]
    return (ahead if votes @ ahead >= 0.0 else -ahead) + 0.0


def creature_forward(rest: RestShape) -> Floats:
    """For a body with no legs: towards the head, else away from the tail, else +Z."""
    ahead = _headwards(rest, Y)
    return _snapped(ahead, _UP_SNAP) if ahead.any() else Z


def legged_forward(
    rest: RestShape, legs: Sequence[tuple[Sequence[int], Floats]], across: Floats, up: Floats
) -> Floats:
    """A creature's facing, perpendicular to `across` and `up`.

    Each leg is given as its joints, and its points (3, n) down to the tip.
    """
    ahead = _snapped(vectors.cross(across, up), _FORWARD_SNAP)
    middle = np.mean([points[:, 0] for _, points in legs], axis=0)
    votes = _CONVENTION * Z + _FACE * _headwards(rest, up)
    for joints, points in legs:
        outwards = vectors.unit(points[:, 1] - middle)
        words = name_tokens(rest.skeleton.names[joints[1]])
        row = ("front" in words) - any(it in words for it in ("back", "hind", "rear"))
        side = {"left": 1.0, "right": -1.0}.get(rest.labels[joints[1]].side, 0.0)
        named = _FACE * row * outwards * (len(legs) > 2)
        named += _SIDE_NAMES * side * np.sign(outwards @ across) * vectors.cross(across, up)
        toes = vectors.unit(points[:, -1] - points[:, -2])
        votes = votes + (named + _TOES * toes) / len(legs)
    # The head is carried higher than the tail.
    highest = rest.bone_points[(rest.bone_points @ up).argmax()]
    votes = votes + _TAIL * vectors.unit(highest - middle)
    return (ahead if votes @ ahead >= 0.0 else -ahead) + 0.0


def _headwards(rest: RestShape, up: Floats) -> Floats:
    """The horizontal direction to a bone named the head, else away from the tail, else zero."""
    bones = rest.skeleton.bones
    for part, sign in (("head", 1.0), ("tail", -1.0)):
        named = [it for it in bones if rest.labels[it].part == part and rest.labels[it].is_plain]
        if not named:
            continue
        trunk = [it for it in bones if rest.labels[it].part in ("hips", "spine")]
        end = named[0] if part == "head" else named[-1]
        offset = rest.points[end] - rest.centre(trunk or bones)
        level = vectors.reject(offset, up)
        if vectors.length(level) > 0.2 * vectors.length(offset):
            return sign * vectors.unit(level)
    return np.zeros(3)


def _snapped(direction: Floats, within_radians: float) -> Floats:
    axis = abs(direction).argmax()
    if abs(direction[axis]) < math.cos(within_radians):
        return direction
    snapped: Floats = (X, Y, Z)[axis] * np.sign(direction[axis]) + 0.0
    return snapped


def _squared(rest: RestShape, found: Found, ahead: Floats, up: Floats, doubt: float) -> Floats:
    """Snapped to an axis of the file, or of the node by which the whole body was turned."""
    is_square = abs(ahead).max() > math.cos(_SQUARE)
    knees = [leg[1] for leg in limbs_of(found, "leg") if len(leg) > 1]
    for node in rest.skeleton.lineage(knees[0]) if knees and not is_square else ():
        if rest.points[node].any() and up @ rest.points[node] >= up @ rest.points[knees[0]]:
            break  # a node at the hips, as a Biped has, turns with the pose
        axes = vectors.unit(rest.frames[:, :, node])
        is_yawed = abs(up @ axes).max() > math.cos(_SQUARE) > abs(axes).max(axis=0).min()
        if is_yawed and abs(ahead @ axes).max() > math.cos(_FORWARD_SNAP + doubt):
            turned: Floats = axes @ _snapped(ahead @ axes, math.pi)
            return turned
    return _snapped(ahead, _FORWARD_SNAP + doubt)


def _across(rest: RestShape, found: Found, up: Floats) -> tuple[Floats, float]:
    """The line through both sides, and the angle by which it may be off, as in a twisted pose."""
    roots = [roots_of(found, kind) for kind in SLOTS]
    pairs = [pair for pair in roots if len(pair) == 2]
    is_one_sided = not pairs
    if is_one_sided and "hips" in found:
        pairs = [[*lone, found["hips"]] for lone in roots if lone]
    lines = [vectors.reject(rest.points[a] - rest.points[b], up) for a, b in pairs]
    total = sum((line if line @ lines[0] >= 0.0 else -line for line in lines), np.zeros(3))
    if not total.any():
        return vectors.unit_or(vectors.reject(X, up), Z), 0.0
    between = float(vectors.angle_between(lines[0], lines[-1]))
    return vectors.unit(total), _UP_SNAP if is_one_sided else min(between, math.pi - between)


def _facing_votes(rest: RestShape, found: Found, across: Floats, up: Floats) -> Iterator[Floats]:
    """The votes on the facing: vectors that point forwards, with confidence as their length."""
    at = rest.points
    for side in SIDES:
        yield from _leg_votes(rest, found, side, across, up)
        arm, forearm, hand = chain_of(found, side, "arm")
        if arm is not None and forearm is not None:
            wrist = _end_of(rest, forearm) if hand is None else at[hand]
            upper, lower = vectors.unit(at[forearm] - at[arm]), vectors.unit(wrist - at[forearm])
            yield _ELBOW * _clear(vectors.reject(lower, upper), 2.0 * _CLEAR_BEND)
            yield _THUMB * _towards(rest, hand, "thumb")
    yield _FACE * _towards(rest, found.get("head"), "face")
    yield -_TAIL * _towards(rest, found.get("hips"), "tail")
    for kind in SLOTS:
        roots = roots_of(found, kind)
        if [rest.labels[root].side for root in roots] == list(SIDES):
            yield _SIDE_NAMES / 2.0 * vectors.cross(vectors.unit(at[roots[0]] - at[roots[1]]), up)


def _leg_votes(
    rest: RestShape, found: Found, side: str, across: Floats, up: Floats
) -> Iterator[Floats]:
    """A leg's votes. Each comes from a bend about `across`, so it holds in mid-stride too."""
    thigh, shin, foot = chain_of(found, side, "leg")
    if thigh is None or shin is None:
        return
    at, ahead = rest.points, vectors.cross(across, up)
    ankle = _end_of(rest, shin) if foot is None else at[foot]
    upper, lower = vectors.unit(at[shin] - at[thigh]), vectors.unit(ankle - at[shin])

    def turn(before: Floats, after: Floats, clear: float) -> Floats:
        sine = vectors.cross(after, before) @ across
        sign: Floats = ahead * clamp(sine / clear, -1.0, 1.0)
        return sign

    yield -_KNEE * turn(upper, lower, _CLEAR_BEND)
    if foot is None:
        return
    lower = lower if lower.any() else upper
    toes = at[found[side + "toebase"]] if side + "toebase" in found else _end_of(rest, foot)
    if vectors.length(toes - ankle) > 0.02 * rest.distance(thigh, foot):
        yield _TOES * turn(lower, vectors.unit(toes - ankle), 0.5)
    else:  # the foot points along the same axis of its own as the thigh does
        pointing = vectors.unit(rest.frames[:, :, foot] @ (upper @ rest.frames[:, :, thigh]))
        yield _FOOT_AXIS * turn(lower, pointing, 1.0) * abs(pointing @ ahead)


def _end_of(rest: RestShape, joint: int) -> Floats:
    """Where a bone with no role below it ends: at its end marker if it has just one child."""
    children: Sequence[int] = rest.children[joint]
    end: Floats = rest.points[children[0] if len(children) == 1 else joint]
    return end


def _towards(rest: RestShape, joint: int | None, part: str) -> Floats:
    """The direction from `joint` to the bones of one part below it, or zero."""
    below = [] if joint is None else rest.subtree(joint)
    named = [it for it in below if rest.labels[it].part == part]
    if not named:
        return np.zeros(3)
    return vectors.unit(rest.centre(named) - rest.points[below[0]])


def _clear(sign: Floats, full_length: float) -> Floats:
    """`sign` scaled to reach length 1 at `full_length`, and no more."""
    return sign / max(full_length, float(vectors.length(sign)))

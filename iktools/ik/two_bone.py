"""Two segments, by the law of cosines: bend to the right length, swing, then turn to the pole."""

from dataclasses import dataclass

import numpy as np

from iktools.ik.chain import Band, Chain, aimed, bulge
from iktools.ik.limits import Hinge
from iktools.ik.problem import Problem, Solution, solved_by
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, clamp

NEARLY_STRAIGHT = np.radians(10.0)
"""A limb that is bent by less says too little about its bend plane, and its hinge decides."""

_CLEARLY_BENT = np.radians(15.0)


@dataclass(frozen=True, eq=False)
class Elbow:
    """The two segments as they come in, (3, frames) in the base frame of the middle joint."""

    upper: Floats
    lower: Floats

    @staticmethod
    def of(chain: Chain) -> "Elbow":
        return Elbow(
            quaternions.unrotate(chain.bases[:, 1], chain.offsets[:, 0]),
            quaternions.rotate(chain.turns[:, 1], chain.offsets[:, 1]),
        )

    def span_terms(self, axis: Floats) -> tuple[Floats, Floats]:
        """(a, b), where at a bend of θ about `axis` the tip is √(a + b cos θ) from the root."""
        upper_along, lower_along = vectors.dot(self.upper, axis), vectors.dot(self.lower, axis)
        upper, lower = vectors.dot(self.upper, self.upper), vectors.dot(self.lower, self.lower)
        across = np.sqrt(np.abs((upper - upper_along**2) * (lower - lower_along**2)))
        return upper + lower + 2.0 * upper_along * lower_along, 2.0 * across


def solve_two_bone(problem: Problem) -> Solution:
    middle_limit = problem.chain.limits[1]
    if isinstance(middle_limit, Hinge):
        turns, residual = _solve_hinged(problem, middle_limit)
    else:
        middle, axis = _free_bend(problem)
        middle = middle_limit.project(middle) if middle_limit else middle
        turns, residual = _aim(problem, middle, axis)
    return solved_by("twoBone", turns, residual, np.ones(problem.frames, dtype=int))


def hinge_angle(chain: Chain, hinge: Hinge) -> Floats:
    """The middle joint's angle on its hinge's scale, whatever else the animation turns it by."""
    elbow = Elbow.of(chain)
    bend = vectors.angle_about(hinge.axis, elbow.upper, elbow.lower)
    return vectors.wrap_angle(bend + _straight_angle(chain, elbow, hinge), hinge.ranges[0].centre)


def hinged_band(chain: Chain, hinge: Hinge) -> Band:
    """The band that is left under a limit on the middle joint."""
    elbow = Elbow.of(chain)
    constant, swing = elbow.span_terms(hinge.axis)
    straight, allowed = _straight_angle(chain, elbow, hinge), hinge.ranges[0]
    near, far = (allowed.nearest(straight + bend) - straight for bend in (np.pi, 0.0))
    return Band(*(np.sqrt(np.abs(constant + swing * np.cos(bend))) for bend in (near, far)))


def softened(target: Floats, far: Floats, softness: Floats | float) -> Floats:
    """Soft IK: pull `target` in over the last `softness` of the reach, so that no limb snaps."""
    softness = np.minimum(softness, far) + TINY
    beyond = np.maximum(vectors.length(target) - (far - softness), 0.0)
    return vectors.cap(target, far - softness * np.exp(-np.minimum(beyond / softness, 50.0)))


def _straight_angle(chain: Chain, elbow: Elbow, hinge: Hinge) -> Floats:
    """What the straight limb measures on the hinge's scale."""
    return hinge.rest_angle - vectors.angle_about(hinge.axis, elbow.upper, chain.offsets[:, 1])


def _bend_for(target: Floats, constant: Floats, swing: Floats) -> Floats:
    cosine = (vectors.dot(target, target) - constant) / (swing + TINY)
    bend: Floats = np.arccos(clamp(cosine, -1.0, 1.0))
    return bend


def _free_bend(problem: Problem) -> tuple[Floats, Floats]:
    """The middle joint's turn, and the axis that it then bends about."""
    elbow = Elbow.of(problem.chain)
    upper, lower = vectors.length(elbow.upper), vectors.length(elbow.lower)
    along = vectors.unit_or(elbow.upper, vectors.Y)
    wanted = _bend_for(problem.target, upper**2 + lower**2, 2.0 * upper * lower)
    normal = vectors.cross(along, elbow.lower)
    incoming = np.arctan2(vectors.length(normal), vectors.dot(along, elbow.lower))
    axis = vectors.unit_or(normal, vectors.perpendicular(along), 1e-9 * lower)
    if problem.bend_axis is not None:
        hinge = vectors.unit_or(vectors.reject(problem.bend_axis, along), axis, 1e-3)
        trust = _incoming_plane_weight(incoming, wanted, hinge, axis, _suits_pole(problem))
        off_hinge = vectors.angle_about(along, hinge, axis) * trust
        axis = hinge * np.cos(off_hinge) + vectors.cross(along, hinge) * np.sin(off_hinge)
        straighten = quaternions.between(elbow.lower, along, hinge)
        bend = quaternions.multiply(quaternions.about(axis, wanted), straighten)
    else:
        bend = quaternions.about(axis, wanted - incoming)
    return quaternions.multiply(bend, problem.chain.turns[:, 1]), axis


def _suits_pole(problem: Problem) -> Bools | bool:
    """Whether the incoming bend is on the side of the pole, if there is one."""
    if problem.pole is None:
        return True
    return vectors.dot(bulge(problem.chain.points()), problem.pole) >= 0.0


def _incoming_plane_weight(
    incoming: Floats, wanted: Floats, hinge: Floats, axis: Floats, suits_pole: Bools | bool
) -> Floats:
    """How much of the incoming bend plane to keep, from 0 to 1. The rest comes from the hinge.

    A nearly straight limb keeps its plane only while it need not bend further, so that a target on
    the tip changes nothing; and not if the pole would then roll it half a turn. The switch at 10°
    is eased, except from a bend the wrong way.
    """
    eased = vectors.smoothstep((incoming - NEARLY_STRAIGHT) / (_CLEARLY_BENT - NEARLY_STRAIGHT))
    clear = np.where(vectors.dot(hinge, axis) < -0.5, incoming > _CLEARLY_BENT, eased)
    unchanged = np.minimum(incoming / (wanted + 1e-12), 1.0) ** 4
    trust: Floats = np.maximum(clear, unchanged * suits_pole)
    return trust


def _solve_hinged(problem: Problem, hinge: Hinge) -> tuple[Floats, Floats]:
    """Solve with a hinge. Two bends give the right length, and a tie goes to the usual side."""
    chain, allowed = problem.chain, hinge.ranges[0]
    elbow = Elbow.of(chain)
    wanted = _bend_for(problem.target, *elbow.span_terms(hinge.axis))
    incoming = vectors.angle_about(hinge.axis, elbow.upper, elbow.lower)
    straight = _straight_angle(chain, elbow, hinge)
    usual = _usual_side(problem, hinge, incoming, straight)
    tries = []
    for side in (usual, -usual):
        bend = allowed.nearest(side * wanted + straight) - straight
        middle = quaternions.multiply(
            quaternions.about(hinge.axis, bend - incoming), chain.turns[:, 1]
        )
        tries.append(_aim(problem, middle, hinge.axis * side))
    (turns, residual), (other_turns, other_residual) = tries
    switch = other_residual < residual - 0.5 * problem.tolerance
    return np.where(switch, other_turns, turns), np.where(switch, other_residual, residual)


def _usual_side(problem: Problem, hinge: Hinge, incoming: Floats, straight: Floats) -> Floats:
    """The side to bend to, ±1.

    It comes from the pole if the root cannot turn to that, else the preferred angle, else the pose,
    else the range.
    """
    chain = problem.chain
    if problem.pole is not None and isinstance(chain.limits[0], Hinge):
        axis = quaternions.rotate(chain.frames()[:, 1], hinge.axis)
        lean = vectors.dot(vectors.cross(problem.target, axis), problem.pole)
    elif hinge.preferred is not None:
        lean = hinge.preferred - straight
    else:
        middle = hinge.ranges[0].centre - straight
        # A range that is even about the straight limb prefers no side, so any bend decides.
        least = np.where(np.abs(middle) > NEARLY_STRAIGHT, NEARLY_STRAIGHT, 1e-6)
        lean = np.where(np.abs(incoming) > least, incoming, middle + 1e-6)
    return np.where(lean < 0.0, -1.0, 1.0)


def _aim(problem: Problem, middle: Floats, bend_axis: Floats) -> tuple[Floats, Floats]:
    """Both turns and the residual, given the middle joint's turn and its axis in its base."""
    chain, limit = problem.chain, problem.chain.limits[0]
    base, middle_base, root = chain.bases[:, 0], chain.bases[:, 1], chain.turns[:, 0]
    upper = chain.offsets[:, 0]
    tip = upper + quaternions.rotate(middle_base, quaternions.rotate(middle, chain.offsets[:, 1]))
    target = quaternions.unrotate(base, problem.target)
    if isinstance(limit, Hinge):
        root = limit.project(root)
        root = aimed(root, quaternions.rotate(root, tip), target, limit)
    else:
        normal = quaternions.rotate(middle_base, bend_axis)
        swing = quaternions.between(
            quaternions.rotate(root, tip), target, quaternions.rotate(root, normal)
        )
        root = quaternions.multiply(swing, root)
        if problem.pole is not None:
            # A straight limb has no elbow to point, but its hinge still has a side.
            side = vectors.unit_or(
                vectors.reject(upper, vectors.unit(tip)),
                vectors.cross(vectors.unit(tip), normal),
                1e-5 * vectors.length(upper),
            )
            root = _turned_to_pole(root, side, target, quaternions.unrotate(base, problem.pole))
        root = limit.project(root) if limit else root
    turns = np.empty((4, 2, problem.frames))
    turns[:, 0], turns[:, 1] = root, middle
    return turns, vectors.length(quaternions.rotate(root, tip) - target)


def _turned_to_pole(root: Floats, side: Floats, target: Floats, pole: Floats) -> Floats:
    line = vectors.unit(target)
    swivel = vectors.angle_about(line, quaternions.rotate(root, side), pole)
    # A pole on the line, or a target on the root, names no side.
    swivel *= vectors.length(vectors.cross(line, pole)) > 1e-9 * vectors.length(pole)
    return quaternions.multiply(quaternions.about(line, swivel), root)

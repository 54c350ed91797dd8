"""Solving one chain of bones for a world-space target. Every limb and leg goes through here."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.ik.chain import Band, reachable_band
from iktools.ik.chain_view import ChainView, view_chain, with_turns
from iktools.ik.limits import Hinge, Limit
from iktools.ik.posing import PosedCharacter
from iktools.ik.problem import SOLVERS, Problem, Solution, SolverName, Watcher, watching_only
from iktools.ik.solve import solve
from iktools.ik.two_bone import hinged_band, softened
from iktools.ik.zigzag import fold_to_reach
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints, spread
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.character import Character
from iktools.rig.pose import Marker, Pose

DEFAULT_TOLERANCE = 1e-3
"""Of the chain's length."""

_SHEAR_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class ChainSetup:
    """A chain, and how it is to be solved. Lengths are in world units."""

    bones: BoneChain
    limits: tuple[Limit, ...]
    hinge_sources: tuple[str | None, ...]  # for each joint, where its axis came from
    bend_axis: Floats | None = None
    solver: SolverName = "auto"
    passes: int | None = None
    tolerance: float | None = None
    soften: float = 0.0
    plane_normal: int | None = None  # the entity's own axis that a 2D chain turns about
    fixed: tuple[int, ...] = ()  # bones that the user named and the solver leaves alone
    is_leg: bool = False

    @property
    def keeps_zigzag(self) -> bool:
        """Whether it is a leg of three or more segments with no limits, which `zigzag` solves."""
        is_free = self.solver == "auto" and not (any(self.limits) or self.soften)
        return self.is_leg and len(self.limits) > 2 and is_free

    @property
    def first_solver(self) -> SolverName:
        """The solver that runs first; `auto` may go on with another."""
        if self.solver != "auto":
            return self.solver
        return "twoBone" if len(self.limits) == 2 else "dls" if any(self.limits) else "fabrik"


def free_setup(character: Character, bones: BoneChain) -> ChainSetup:
    """The chain with no limits, on `auto`."""
    count = len(bones.joints)
    hinge = character.hinge(bones) if count == 2 else None
    if hinge is None:
        is_leg = count > 2 and any(leg.chain == bones for leg in character.legs)
        return ChainSetup(bones, (None,) * count, (None,) * count, is_leg=is_leg)
    return ChainSetup(bones, (None, None), (None, hinge.source), hinge.axis)


@dataclass(frozen=True, eq=False)
class EndTurn:
    """How the end bone was turned towards a target's rotation. Arrays end in (frames,)."""

    weight: Floats
    wanted: Floats  # its turn from rest, before its own limit
    left: Floats  # the angle to the target that a weight under 1 is meant to leave


@dataclass(frozen=True, eq=False)
class ChainSolve:
    """A solve at full strength. Lengths are (frames,) and points (3, frames), in the world."""

    setup: ChainSetup
    pose: Pose
    target: Floats
    pole: Floats | None
    view: ChainView  # of the incoming pose
    problem: Problem
    solution: Solution
    reach: Floats
    tolerance: Floats
    off_plane: Floats
    goal: Floats  # the target, brought onto the plane and softened
    last_view: ChainView  # differs from `view` only for a sheared chain
    trace: list[list[Floats]]  # by frame and pass, (3, points); empty unless it was `traced`
    end_turn: EndTurn | None = None
    roll: Floats | None = None  # of the end bone, where that is shared
    effector: Marker | None = None  # then `target` and `goal` are for this, and not for the tip
    added_reach: Band | None = None  # what the effector adds to each edge of the band

    @property
    def shown(self) -> Marker:
        """The point that should be seen to arrive: the effector, the end bone or the tip."""
        bones = self.setup.bones
        return self.effector or (bones.tip if bones.end is None else Marker(bones.end))

    def reach_to_target(self) -> Floats:
        """The length of the chain and its effector, if they pointed at the target."""
        length: Floats = self.last_view.chain.lengths.sum(axis=0) * self._stretch()
        return length + self.added_reach.far if self.added_reach else length

    def band(self, within_limits: bool) -> Band:
        """The reachable shell along the line to the target.

        Non-uniform scale makes it an ellipsoid.
        """
        view, chain = self.last_view, self.last_view.chain
        hinge = chain.limits[1] if len(chain) == 2 else None
        if within_limits and isinstance(hinge, Hinge):
            band = hinged_band(chain, hinge)
        elif self.setup.plane_normal is not None and isinstance(chain.limits[0], Hinge):
            band = _flat_band(view, chain.limits[0])
        else:
            band = reachable_band(chain.lengths)
        stretch = self._stretch()
        near, far = band.near * stretch, band.far * stretch
        if added := self.added_reach:
            near, far = np.maximum(near + added.near, 0.0), far + added.far
        return Band(near, far)

    def _stretch(self) -> Floats:
        direction = vectors.unit_or(self.last_view.local(self.target), vectors.Y)
        return vectors.length(transforms.apply_to_vector(self.last_view.to_world, direction))


def solve_chain(
    posed: PosedCharacter,
    pose: Pose,
    setup: ChainSetup,
    target: Floats,
    pole: Floats | None,
    active: Bools,
    traced: bool = False,
) -> ChainSolve:
    """Solve the `active` frames, starting from `pose`."""
    if setup.keeps_zigzag:
        pose = fold_to_reach(posed, pose, setup.bones, target, active)
    view = view_chain(posed, pose, setup.bones, setup.limits)
    points = view.world(view.points)
    reach = segment_lengths(points).sum(axis=0)
    tolerance = DEFAULT_TOLERANCE * reach
    if setup.tolerance is not None:
        tolerance = np.full(len(reach), setup.tolerance)
    in_plane = _onto_plane(posed, setup, target, points[:, -1])
    goal = in_plane
    if setup.soften:
        goal = view.root + softened(in_plane - view.root, reach, setup.soften)
    problem = Problem(
        view.chain,
        view.local(goal),
        # A hair inside, so that rounding never turns an arrival into a miss.
        (1.0 - 1e-6) * tolerance / (view.largest_stretch() + TINY),
        None if pole is None else view.local(pole),
        setup.bend_axis,
    )
    trace: list[list[Floats]] = [[] for _ in active] if traced else []
    solution = _solve_frames(problem, setup, active, _recorder(view, trace) if trace else None)
    solved = with_turns(posed, pose, setup.bones, solution.turns, active)
    solved, last_view = _undo_shear(posed, solved, setup, problem, view, view.sheared & active)
    measures = reach, tolerance, vectors.length(target - in_plane), goal
    return ChainSolve(
        setup, solved, target, pole, view, problem, solution, *measures, last_view, trace
    )


def _solve_frames(
    problem: Problem, setup: ChainSetup, active: Bools, watch: Watcher | None = None
) -> Solution:
    if active.all():
        return solve(problem, setup.solver, setup.passes, watch)
    skipped = Solution(
        problem.chain.turns,
        np.zeros(problem.frames),
        np.zeros(problem.frames, dtype=int),
        np.full(problem.frames, SOLVERS.index(setup.first_solver)),
    )
    frames = np.flatnonzero(active)
    if not len(frames):
        return skipped
    some = batches.take(problem, frames)
    return skipped.updated(
        frames, solve(some, setup.solver, setup.passes, watching_only(watch, frames))
    )


def _undo_shear(
    posed: PosedCharacter,
    pose: Pose,
    setup: ChainSetup,
    problem: Problem,
    view: ChainView,
    going: Bools,
) -> tuple[Pose, ChainView]:
    """Unevenly scaled bones change length as they turn, so solve again until they settle."""
    for _ in range(_SHEAR_ROUNDS):
        if not going.any():
            break
        before, view = view, view_chain(posed, pose, setup.bones, setup.limits)
        change = vectors.length(view.chain.offsets - before.chain.offsets).sum(axis=0)
        going = going & (change > 1e-3 * problem.tolerance)
        solution = _solve_frames(replace(problem, chain=view.chain), setup, going)
        pose = with_turns(posed, pose, setup.bones, solution.turns, going)
    return pose, view


def _onto_plane(posed: PosedCharacter, setup: ChainSetup, target: Floats, tip: Floats) -> Floats:
    if setup.plane_normal is None:
        return target
    placement = posed.placement
    in_model = transforms.apply_to_vector(transforms.inverse(placement), target - tip)
    flat: Floats = target - placement[:, setup.plane_normal] * in_model[setup.plane_normal]
    return flat


def _flat_band(view: ChainView, root: Hinge) -> Band:
    """The shell of a 2D chain. Offsets along the plane's normal add nothing to its reach."""
    normal = quaternions.rotate(view.chain.bases[:, 0], root.axis)
    segments = vectors.reject(view.points[:, 1:] - view.points[:, :-1], normal[:, None])
    flat, height = reachable_band(vectors.length(segments)), vectors.dot(view.points[:, -1], normal)
    return Band(np.hypot(flat.near, height), np.hypot(flat.far, height))


def _recorder(view: ChainView, trace: list[list[Floats]]) -> Watcher:
    def record(frames: Ints, points: Floats) -> None:
        to_world = view.to_world[:, :, None, frames]
        world = transforms.apply_to_point(to_world, spread(points, len(frames)))
        for column, frame in enumerate(frames):
            trace[frame].append(world[..., column])

    return record

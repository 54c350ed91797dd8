"""Solver-level chains, and forward kinematics that shares no code with the solvers."""

import numpy as np

from iktools.ik.chain import Chain
from iktools.ik.limits import Hinge
from iktools.ik.problem import Problem

AXES = dict(zip("XYZ", np.eye(3), strict=True))


def straight_chain(lengths, along="Y", limits=None):
    identity = np.tile(np.array([0.0, 0, 0, 1])[:, None, None], (1, len(lengths), 1))
    offsets = np.outer(AXES[along], lengths)[:, :, None]
    return Chain(identity, identity, offsets, tuple(limits or [None] * len(lengths)))


def hinge(axis, low, high, **options):
    return Hinge(AXES[axis][:, None], np.radians(low), np.radians(high), **options)


FREE = straight_chain([0.3] * 10)
ARM = straight_chain(
    [0.1, 0.15, 0.2, 0.15, 0.2, 0.1, 0.1],
    limits=[
        *(hinge("Y", -160, 160), hinge("Z", -100, 100), hinge("Y", -160, 160), hinge("Z", 5, 145)),
        *(hinge("Y", -160, 160), hinge("Z", -80, 80), hinge("X", -60, 60)),
    ],
)
PLANAR = straight_chain([80.0] * 6, "X", [hinge("Z", -30, 45)] * 6)


def matrices(quaternion):
    """(frames, 3, 3), by Rodrigues' formula."""
    x, y, z, w = quaternion
    skew = np.array([[0 * x, -z, y], [z, 0 * x, -x], [-y, x, 0 * x]]).transpose(2, 0, 1)
    return np.eye(3) + 2 * w[:, None, None] * skew + 2 * skew @ skew


def points_of(chain, turns):
    """(3, joints + 1, frames)"""
    frame, points = np.eye(3), [np.zeros((turns.shape[-1], 3))]
    for joint in range(len(chain)):
        frame = frame @ matrices(chain.bases[:, joint]) @ matrices(turns[:, joint])
        points.append(points[-1] + (frame @ chain.offsets[:, joint].T[:, :, None])[..., 0])
    return np.array(points).transpose(2, 0, 1)


def legal_turns(chain, count, seed=0):
    rng = np.random.default_rng(seed)
    turns = rng.normal(size=(4, len(chain), count))
    turns /= np.linalg.norm(turns, axis=0)
    for joint, limit in enumerate(chain.limits):
        if isinstance(limit, Hinge):
            turns[:, joint] = limit.turn(rng.uniform(limit.low, limit.high, count))
    return chain.turned(turns).legal().turns


def problem_for(chain, targets, **options):
    targets = np.asarray(targets, dtype=float).reshape(3, -1)
    tolerance = np.full(targets.shape[1], 1e-3 * chain.lengths.sum())
    return Problem(chain, targets, tolerance, **options)


def reachable_problem(chain, count, seed=0):
    return problem_for(chain, points_of(chain, legal_turns(chain, count, seed))[:, -1])


def misses(problem, solution):
    return np.linalg.norm(points_of(problem.chain, solution.turns)[:, -1] - problem.target, axis=0)

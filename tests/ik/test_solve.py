import numpy as np
import pytest

from iktools.ik.joint_space import coordinates_of
from iktools.ik.limits import Ball
from iktools.ik.problem import SOLVERS
from iktools.ik.solve import solve
from iktools.maths import batches
from tests.support.chains import (
    ARM,
    AXES,
    FREE,
    PLANAR,
    hinge,
    legal_turns,
    matrices,
    misses,
    points_of,
    problem_for,
    reachable_problem,
    straight_chain,
)

BALLS = straight_chain([0.3] * 4, limits=[Ball(AXES["Y"][:, None], 0.6, -0.3, 0.3)] * 4)
MIXED = straight_chain([0.3] * 3, limits=[None, hinge("X", 0, 140), Ball(AXES["Y"][:, None], 0.5)])
CHAINS = {"free": FREE, "arm": ARM, "planar": PLANAR, "balls": BALLS, "mixed": MIXED}
ITERATIVE = ("ccd", "fabrik", "dls", "auto")


def assert_legal(chain, turns):
    for joint, limit in enumerate(chain.limits):
        if limit is None:
            continue
        axis = limit.axis[:, 0]
        tilt = np.arccos(np.clip(matrices(turns[:, joint]) @ axis @ axis, -1, 1))
        twist = 2 * np.arctan(axis @ turns[:3, joint] / turns[3, joint])
        is_ball = isinstance(limit, Ball)
        low, high = (limit.twist_low, limit.twist_high) if is_ball else (limit.low, limit.high)
        assert tilt.max() <= (limit.swing if is_ball else 0) + 1e-6
        assert low - 1e-9 <= twist.min() <= twist.max() <= high + 1e-9


@pytest.mark.parametrize("name", CHAINS)
def test_auto_arrives_at_targets_made_from_legal_poses(name):
    problem = reachable_problem(CHAINS[name], 10_000 if name in ("free", "arm", "planar") else 2000)
    solution = solve(problem)
    assert (misses(problem, solution) <= problem.tolerance * 1.000001).mean() >= 0.999
    assert_legal(problem.chain, solution.turns)


@pytest.mark.parametrize("solver", ITERATIVE)
@pytest.mark.parametrize("name", CHAINS)
def test_no_pass_breaks_a_limit_and_the_residual_is_true(name, solver):
    chain = CHAINS[name]
    targets = np.random.default_rng(1).normal(size=(3, 40)) * chain.lengths.sum() * 0.6
    problem = problem_for(chain, targets)
    solution = solve(problem, solver, passes=3)
    assert_legal(chain, solution.turns)
    assert solution.passes.max() <= 3
    assert solution.residual == pytest.approx(misses(problem, solution), abs=1e-7 * targets.max())


@pytest.mark.parametrize("solver", ITERATIVE)
@pytest.mark.parametrize("height", [2.9, 1.5, 0.3, 0.0, -1.5])
def test_a_straight_chain_that_points_at_the_target_does_not_stall(solver, height):
    problem = problem_for(FREE, [0, height, 0])
    assert misses(problem, solve(problem, solver)) <= problem.tolerance * 1.000001


@pytest.mark.parametrize("solver", ITERATIVE)
def test_out_of_reach_a_free_chain_points_at_the_target(solver):
    problem = problem_for(FREE, [4, 0, 3])
    assert misses(problem, solve(problem, solver)) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("lengths", [[0, 1], [1, 0], [0, 0], [1, 1]])
@pytest.mark.parametrize("limits", [None, [None, hinge("X", 0, 150)], [hinge("Y", -9, 9)] * 2])
def test_degenerate_chains_and_targets_give_unit_turns(solver, lengths, limits):
    targets = np.array([[0, 0, 0], [0, -1, 0], [0, -2, 0], [0, 1, 0], [1e9, 0, 0]]).T
    problem = problem_for(straight_chain(lengths, limits=limits), targets, pole=targets * 1.0)
    turns = solve(problem, solver, passes=8).turns
    assert np.linalg.norm(turns, axis=0) == pytest.approx(1)


@pytest.mark.parametrize("name", CHAINS)
def test_a_frame_gets_the_same_pose_alone_as_in_a_batch(name):
    problem = reachable_problem(CHAINS[name], 200, seed=3)
    together = solve(problem)
    for frame in [*np.argsort(-together.passes)[:3], *range(5)]:
        alone = solve(batches.take(problem, np.array([frame])))
        assert alone.turns[..., 0] == pytest.approx(together.turns[..., frame], abs=1e-6)


def test_dls_stays_near_the_incoming_pose():
    incoming = legal_turns(ARM, 200, seed=5)
    before = points_of(ARM, incoming)
    problem = problem_for(ARM, before[:, -1] * 0.99).starting_from(incoming)
    moved = np.linalg.norm(points_of(ARM, solve(problem, "dls").turns) - before, axis=0).max(axis=0)
    assert np.percentile(moved, 90) < 0.05


@pytest.mark.parametrize("solver", ITERATIVE)
@pytest.mark.parametrize("side", [1, -1])
def test_a_pole_picks_the_side_of_a_long_chain(solver, side):
    pole = np.array([[0.0], [1.0], [side * 5.0]])
    planar = straight_chain([0.3] * 4, limits=[hinge("X", -120, 120)] * 4)
    for chain in (FREE, planar):
        problem = problem_for(chain, [0, 0.7 * chain.lengths.sum(), 0], pole=pole)
        solution = solve(problem, solver)
        assert misses(problem, solution) <= problem.tolerance * 1.000001
        assert points_of(chain, solution.turns)[2].mean() * side > 0.05


@pytest.mark.parametrize("name", CHAINS)
def test_the_jacobian_matches_finite_differences(name):
    chain = CHAINS[name].turned(legal_turns(CHAINS[name], 6))
    coordinates = coordinates_of(chain)
    angles = coordinates.angles(legal_turns(chain, 6, seed=1))
    _, jacobian = coordinates.space.points_and_jacobian(angles)
    for row, nudge in enumerate(np.eye(len(angles))[:, :, None] * 1e-6):
        ahead, behind = (points_of(chain, coordinates.turns(angles + s * nudge)) for s in (1, -1))
        slope = (ahead - behind)[:, -1] / 2e-6
        assert jacobian[:, row] == pytest.approx(slope, abs=1e-6 * chain.lengths.sum())

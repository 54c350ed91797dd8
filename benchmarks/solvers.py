"""Each solver, set up for a linkage. Every solve starts from the legal pose nearest to rest.

A solver takes targets (solves, 3), and gives seconds in all and rotations (solves, joints, xyzw).
Building its model of the chain is not timed, and it stops as soon as the tip is within tolerance.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.chains import AXES, Linkage
from benchmarks.measuring import best_of, in_three
from benchmarks.needs import python_peer
from iktools.ik.chain import Chain
from iktools.ik.limits import Hinge
from iktools.ik.problem import Problem
from iktools.ik.solve import solve
from iktools.maths.arrays import Floats

Solver = Callable[[Linkage, Floats], tuple[float, Floats]]

_PEER_PASSES = 100  # a miss costs a peer no more than this, although more would arrive


def batched(linkage: Linkage, targets: Floats) -> tuple[float, Floats]:
    problem = _problem(linkage, targets)
    seconds, solution = best_of(lambda: solve(problem))
    return seconds, solution.turns.T


def one_by_one(linkage: Linkage, targets: Floats) -> tuple[float, Floats]:
    problems = [_problem(linkage, target[None]) for target in targets]
    seconds, solutions = best_of(lambda: [solve(problem) for problem in problems], rounds=3)
    return seconds, np.concatenate([solution.turns.T for solution in solutions])


def _problem(linkage: Linkage, targets: Floats) -> Problem:
    joints = len(linkage.lengths)
    rest = np.tile(np.eye(4)[:, 3, None, None], (1, joints, 1))
    hinges = [Hinge(AXES[axis][:, None], *np.radians(ends)) for axis, *ends in linkage.hinges]
    chain = Chain(rest, rest, linkage.offsets.T[..., None], tuple(hinges or [None] * joints))
    return Problem(chain, targets.T.copy(), np.full(len(targets), linkage.tolerance))


def three(linkage: Linkage, targets: Floats) -> tuple[float, Floats]:
    task = {"offsets": linkage.offsets.tolist(), "hinges": linkage.hinges, "passes": _PEER_PASSES}
    task |= {"targets": targets.tolist(), "tolerance": linkage.tolerance}
    answer = in_three("solve.js", task)
    return answer["seconds"], np.reshape(answer["rotations"], (len(targets), -1, 4))


def mink(linkage: Linkage, targets: Floats) -> tuple[float, Floats]:
    mink, mujoco = python_peer("mink"), python_peer("mujoco")
    model = mujoco.MjModel.from_xml_string(_mujoco_xml(linkage))
    pose, limits = mink.Configuration(model), [mink.ConfigurationLimit(model)]
    task = mink.FrameTask("tip", "site", position_cost=1.0, orientation_cost=0.0, lm_damping=0.1)
    start, tip = np.clip(0.0, *linkage.bounds), pose.data.site_xpos[0]

    def reach(target: Floats) -> Any:
        pose.update(start)
        task.set_target(mink.SE3.from_translation(target))
        for _ in range(_PEER_PASSES):
            if np.linalg.norm(tip - target) <= linkage.tolerance:
                break
            pose.integrate_inplace(mink.solve_ik(pose, [task], 1.0, "daqp", limits=limits), 1.0)
        return pose.q

    seconds, angles = best_of(lambda: [reach(target) for target in targets], rounds=3)
    return seconds, linkage.hinged(np.array(angles))


def _mujoco_xml(linkage: Linkage) -> str:
    places = [" ".join(map(str, offset)) for offset in [(0, 0, 0), *linkage.offsets]]
    bodies = "".join(
        f'<body pos="{place}"><geom size="0.01"/>'
        f'<joint axis="{" ".join(map(str, AXES[axis]))}" range="{low} {high}"/>'
        for place, (axis, low, high) in zip(places[:-1], linkage.hinges, strict=True)
    )
    tip = f'<site name="tip" pos="{places[-1]}"/>{"</body>" * len(linkage.hinges)}'
    return f"<mujoco><worldbody>{bodies}{tip}</worldbody></mujoco>"


def ikpy(linkage: Linkage, targets: Floats) -> tuple[float, Floats]:
    link, zero = python_peer("ikpy.link").URDFLink, np.zeros(3)
    joints = zip([zero, *linkage.offsets[:-1]], linkage.hinge_axes, linkage.bounds.T, strict=True)
    links = [link("", at, zero, rotation=axis, bounds=tuple(ends)) for at, axis, ends in joints]
    tip = link("tip", linkage.offsets[-1], zero, joint_type="fixed")
    chain = python_peer("ikpy.chain").Chain([*links, tip], [True] * len(links) + [False])

    def stop_on_arrival(intermediate_result: Any) -> None:
        if np.linalg.norm(intermediate_result.fun) <= linkage.tolerance:
            raise StopIteration

    options = {
        "initial_position": [*np.clip(0.0, *linkage.bounds), 0.0],
        "optimizer_budget": _PEER_PASSES,
        "optimizer_kwargs": {"callback": stop_on_arrival},
    }
    seconds, angles = best_of(
        lambda: [chain.inverse_kinematics(target, **options) for target in targets], rounds=2
    )
    return seconds, linkage.hinged(np.array(angles)[:, :-1])

"""What to do about a chain's miss. A number is given only after a solve with it has arrived."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import quoted
from iktools.ik.limits import Ball, Hinge, Limit
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.scene.components.chain.measure import ALIGNED, ChainMeasure
from iktools.scene.components.chain.wording import ChainWording
from iktools.scene.model import Attachment, Entity
from iktools.scene.reading import Clamping
from iktools.scene.trials import staged

_JOINT_FRAMES = 4096  # in one trial
MOST_PLACES = 8  # for a target that moves, of which each needs its own trials
_MOST_WIDENED = 12
# How far past the tip of one try the next goes, in last digits. The tip itself may be all there
# is, as for two hinges, whose reach is a surface.
_OVERSHOOTS = (0, 2, 0, 8, 0, 24, 60, 0)
_SPARE_DEGREES = (0, 1, 4, 15)


def moves_into_band(chain: ChainWording, worst_frames: Sequence[int], too_far: bool) -> list[str]:
    """A fix for each of those frames. Where one place serves all the frames, they share it."""
    context, measure, target = chain.context, chain.measure, chain.target
    way = "nearer to" if too_far else "away from"
    vague = f"Move the target {way} the root, or fade the weight out there."
    if isinstance(target, Attachment) and target.grip:
        vague = 'Fade the weight out there, or take "keepOffset" from another frame.'
        if too_far and context.carries(target, partial(_is_in_a_hand, context.entity)):
            vague += " An IKRig draws both hands in, unless another component places the other."
        return [vague] * len(worst_frames)
    ranked = sorted(worst_frames, key=lambda frame: -measure.full_residual[frame])
    if ranked and not np.ptp(measure.target, axis=1).any():
        frames = _some(chain, chain.at_full)
        if fix := _move(chain, ranked[0], np.union1d(frames, ranked[0]), too_far):
            return [fix] * len(ranked)
    moves = {}
    for frame in ranked[:MOST_PLACES]:
        fix = _move(chain, frame, np.array([frame]), too_far)
        when = f"For {context.times[frame]:.2f} s, move" if len(context.times) > 1 else "Move"
        moves[frame] = fix and fix.replace("Move", when, 1)
    return [moves.get(frame) or vague for frame in worst_frames]


def _is_in_a_hand(entity: Entity, joint: int) -> bool:
    assert entity.character is not None
    line, limbs = entity.character.skeleton.lineage(joint), entity.character.limbs.values()
    return any(it.kind == "arm" and it.chain.end in line for it in limbs)


def _move(chain: ChainWording, worst: int, frames: Ints, too_far: bool) -> str | None:
    context, measure = chain.context, chain.measure
    size = measure.reach[worst]
    digit = context.units.last_digit(size)
    # Far enough inside that it still is when it has been rounded.
    point = measure.nearest_reachable(worst, inside=digit + chain.setup.soften * too_far)
    for overshoot in _OVERSHOOTS[: _JOINT_FRAMES // (4 * len(chain.setup.limits))]:
        point = _rounded(chain, point, size)
        tried = chain.tried(frames, point[:, None])
        if _arrives(tried):
            fix = f"Move the target to {_place(chain, point, worst, size)}"
            fix += f"{_body_move(chain, point, worst, too_far)}."
            if chain.setup.fixed:
                fix += ' Or let the solver "auto" turn the whole chain.'
            return fix
        tip = tried.full_tip[:, (tried.full_residual - tried.tolerance).argmax()]
        point, size = tip + vectors.unit(tip - point) * overshoot * digit, measure.reach[worst] / 10
    return None


def _body_move(chain: ChainWording, point: Floats, frame: int, too_far: bool) -> str:
    """Advice to move the body instead, if that move is straight towards or from the target."""
    context, measure, entity = chain.context, chain.measure, chain.context.entity
    scene, target = context.scene, chain.target
    is_tied = scene.hangs_from(target, entity.name) or (
        isinstance(target, Attachment) and scene.hangs_from(entity.parent, target.entity)
    )
    # The ground holds a body with feet. A pole stays behind, which can matter under limits.
    if is_tied or entity.soles or (measure.pole is not None and any(chain.setup.limits)):
        return ""
    step, digit = measure.target[:, frame] - point, context.units.last_digit(measure.reach[frame])
    line = vectors.unit(measure.target[:, frame] - measure.root[:, frame])
    if vectors.length(vectors.reject(step, line)) > digit or not line.any():
        return ""
    by = round(float(vectors.length(step)) / digit) * digit
    as_if = measure.target[:, frame] - line * (by if too_far else -by)
    if not _arrives(chain.tried(np.array([frame]), as_if[:, None])):
        return ""
    return f", or the body {chain.length(by, frame)} {'towards' if too_far else 'away from'} it"


def place_if_reached(chain: ChainWording, point: Floats, frame: int) -> str | None:
    size = chain.measure.reach[frame]
    point = _rounded(chain, point, size)
    arrives = _arrives(chain.tried(np.array([frame]), point[:, None]))
    return _place(chain, point, frame, size) if arrives else None


def _place(chain: ChainWording, point: Floats, frame: int, size: float) -> str:
    """A point as text. For a target with a parent, its local position is given too."""
    context, target = chain.context, chain.target
    text = context.scene_point(point, size)
    if not isinstance(target, Attachment) or target.joint is not None:
        return text
    if (parent := context.scene.by_name[target.entity].parent) is None:
        return text
    to_parent = transforms.inverse(staged(context, np.array([frame])).transform(parent))
    local = transforms.apply_to_point(to_parent, point[:, None])[:, 0]
    decimals = 4 - math.floor(math.log10(size * transforms.mean_scale(to_parent)[0] or 1.0))
    numbers = ", ".join(f"{number:z.{max(decimals, 0)}f}" for number in local)
    return f'{text} in the world, which is "position": [{numbers}] on {quoted(parent.label)}'


def wider_limits(chain: ChainWording, blocked: Bools, on_end: bool) -> str | None:
    """Ranges that serve all the `blocked` frames: of the chain's joints, or of its end bone."""
    clamps = [it for it in chain.clamps(on_end) if (it.active & blocked).any()]
    if not 0 < len(clamps) <= _MOST_WIDENED:
        return None
    setup, frames = chain.setup, _some(chain, blocked)
    solvers = [setup]
    if _names_its_solver(chain):
        solvers.append(replace(setup, solver="auto", passes=None))
    for solver in solvers:
        for spare in _SPARE_DEGREES:
            ranges = [(it, *_needed(it, blocked, spare)) for it in clamps]
            limits = dict(zip(setup.bones.bones, (*setup.limits, chain.end.limit), strict=False))
            for clamp, low, high in ranges:
                limits[clamp.joint] = _widened(limits[clamp.joint], clamp, low, high)
            wider = replace(solver, limits=tuple(limits[it] for it in setup.bones.joints))
            end = replace(chain.end, limit=limits[clamps[0].joint]) if on_end else chain.end
            tried = chain.tried(frames, None, setup=wider, end=end)
            is_turned = on_end and tried.alignment and tried.alignment.full_excess.max() > ALIGNED
            if _arrives(tried) and not is_turned:
                words = " and ".join(_range_words(chain, *each) for each in ranges)
                return f"Widen {words}{'' if solver is setup else f' and use {_auto(chain)}'}"
    return None


def _needed(clamp: Clamping, blocked: Bools, spare: int) -> tuple[int, int]:
    """The range in whole degrees that a limit needs. Only an end that is exceeded moves."""
    wanted = np.degrees(clamp.wanted[clamp.active & blocked])
    low, high = math.degrees(clamp.low[0]), math.degrees(clamp.high[0])
    low = wanted.min() - spare if wanted.min() < low else low
    high = wanted.max() + spare if wanted.max() > high else high
    most = 180 if clamp.kind == "swing" else 360
    return max(math.floor(low + 1e-6), -most), min(math.ceil(high - 1e-6), most)


def _widened(limit: Limit, clamp: Clamping, low_degrees: int, high_degrees: int) -> Limit:
    low, high = math.radians(low_degrees), math.radians(high_degrees)
    if isinstance(limit, Hinge):
        return replace(limit, low=low, high=high)
    assert isinstance(limit, Ball)
    if clamp.kind == "swing":
        return replace(limit, swing=high)
    return replace(limit, twist_low=low, twist_high=high)


def _range_words(chain: ChainWording, clamp: Clamping, low: int, high: int) -> str:
    extent = f"{high}°" if clamp.kind == "swing" else f"{low}..{high}°"
    return f"the {clamp.kind} of {chain.context.bone(clamp.joint)} to {extent}"


def better_solver(chain: ChainWording, short: Bools) -> str:
    """One fix for all the frames that stopped `short`."""
    setup, measure, frames = chain.setup, chain.measure, _some(chain, short)

    def arrives(**changes: Any) -> bool:
        return _arrives(chain.tried(frames, None, setup=replace(setup, **changes)))

    if measure.passes_needed[short].all():
        needed = int(measure.passes_needed[short].max())
        for passes in (needed, min(4 * needed + 40, capacity.ITERATIONS.most)):
            if arrives(passes=passes):
                return f'Raise "iterations" to {passes}.'
    if _names_its_solver(chain) and arrives(solver="auto", passes=None):
        also = ' or "dls"' if setup.passes is None and arrives(solver="dls") else ""
        return f"Use {_auto(chain)}{also}."
    return 'Raise "tolerance", or remove any uneven scale from the bones of the chain.'


def _names_its_solver(chain: ChainWording) -> bool:
    return chain.setup.solver != "auto" or chain.setup.passes is not None


def _auto(chain: ChainWording) -> str:
    if chain.setup.passes is None:
        return 'the solver "auto"'
    return 'the solver "auto" with no "iterations"'


def _arrives(tried: ChainMeasure) -> bool:
    return bool((tried.full_residual <= tried.tolerance).all())


def _rounded(chain: ChainWording, point: Floats, size: float) -> Floats:
    digit = chain.context.units.last_digit(size)
    rounded: Floats = np.round(point / digit) * digit
    return rounded


def _some(chain: ChainWording, mask: Bools) -> Ints:
    """The frames of `mask`, or as many as one trial may solve, evenly spread."""
    frames, most = np.flatnonzero(mask), max(_JOINT_FRAMES // len(chain.setup.limits), 2)
    return frames[np.linspace(0, len(frames) - 1, min(most, len(frames)), dtype=int)]

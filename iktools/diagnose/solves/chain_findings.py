"""The findings of one measured chain."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding, Rule
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.chain_wording import ChainWording, sentence
from iktools.diagnose.solves.codes import is_code
from iktools.diagnose.solves.reading import NOBODY, Clamping, angles
from iktools.diagnose.solves.weights import weight_snaps
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.scene.model import Attachment


def chain_findings(chain: ChainWording) -> Iterator[Finding]:
    for rule_family in (_band, _limits, _solver, _moved, _unit_mixup, _rest_pose, _weight_snaps):
        yield from rule_family(chain)
    if bends := chain.measure.bends:
        yield from bends.findings(chain.subject, chain.reacher, chain.strength > 0.0)


def _finding(chain: ChainWording, rule: Rule, words: str, fix: str | None, **more: Any) -> Finding:
    """About the chain's root bone."""
    return chain.subject.finding(rule, sentence(words), fix, chain.reacher.bones.joints[0], **more)


def _place(chain: ChainWording, point: Floats, frame: int) -> str:
    text, target = chain.subject.scene_point(point, chain.measure.reach[frame]), chain.target
    is_local = isinstance(target, Attachment) and chain.subject.scene.by_name[target.entity].parent
    return f"{text} in the world" if is_local else text


def _band(chain: ChainWording) -> Iterator[Finding]:
    subject, measure = chain.subject, chain.measure
    for rule, too_far in ((rules.OUT_OF_REACH, True), (rules.TOO_CLOSE, False)):
        edge = measure.free_band.far if too_far else measure.free_band.near
        gap = np.abs(measure.distance - edge)
        outside = is_code(measure.code, "outOfReach" if too_far else "tooClose")
        for frame, times in subject.ranges(outside & (chain.strength >= 1.0), gap):
            # Far enough inside that it still is when it has been rounded.
            digit = subject.units.last_digit(measure.reach[frame])
            nearest = _place(chain, measure.nearest_reachable(frame, inside=digit), frame)
            way = "towards it" if too_far else "away from it"
            by = chain.length(gap[frame], frame)
            fix = f"Move the target to {nearest}, or the body {by} {way}."
            if chain.leaning is not None and chain.leaning[frame]:
                # The lean follows the target, so that the band moves when the target does.
                change = "shorten" if too_far else "widen"
                fix = f"Move the target or the body, to {change} the gap by over {by}."
            if chain.reacher.fixed:
                fix += ' Or let the solver "auto" turn the whole chain.'
            numbers = subject.lengths(measure.distance[frame], edge[frame])
            yield _finding(chain, rule, chain.outside_band(frame, too_far), fix, **times, **numbers)


def _limits(chain: ChainWording) -> Iterator[Finding]:
    subject, measure, rule = chain.subject, chain.measure, rules.LIMIT_BLOCKS_TARGET
    for frame, times in subject.ranges(is_code(measure.code, "limited"), measure.full_residual):
        clamps = chain.active_clamps(frame)
        if not clamps or not measure.wider_limits_arrive[frame]:
            fix = 'No range on these hinge axes reaches it. Set another "axis", or move the target.'
            numbers = subject.lengths(measure.full_residual[frame], measure.tolerance[frame])
            yield _finding(chain, rule, chain.blocked(frame), fix, **times, **numbers)
            continue
        during = slice(
            *subject.times.searchsorted([times["from_"], np.nextafter(times["to"], np.inf)])
        )
        wider = [_widened(chain, c, during) for c in measure.clamps if c.active[during].any()]
        fix, worst = f"Widen {' and '.join(wider)}, or move the target.", clamps[0]
        numbers = angles(worst.wanted[frame], worst.stop(frame))
        yield subject.finding(
            rule, sentence(chain.blocked(frame)), fix, worst.joint, **times, **numbers
        )


def _widened(chain: ChainWording, clamp: Clamping, during: slice) -> str:
    wanted = clamp.wanted[during][clamp.active[during]]
    needed = np.degrees(np.append(wanted, (clamp.low[0], clamp.high[0])))
    low, high = math.floor(needed.min() + 1e-6), math.ceil(needed.max() - 1e-6)
    extent = f"{high}°" if clamp.kind == "swing" else f"{low}..{high}°"
    return f"the {clamp.kind} of {chain.subject.bone(clamp.joint)} to {extent}"


def _solver(chain: ChainWording) -> Iterator[Finding]:
    subject, measure = chain.subject, chain.measure
    # The frame that is hardest to cure speaks for its range.
    hardness = np.where(measure.passes_needed > 0, measure.passes_needed, np.inf)
    for frame, times in subject.ranges(is_code(measure.code, "notConverged"), hardness):
        if needed := measure.passes_needed[frame]:
            fix = f'Raise "iterations" to {needed}.'
        elif measure.legal_pose_arrives[frame]:
            fix = 'Use the solver "auto" or "dls".'
        else:
            fix = 'Raise "tolerance", or remove any uneven scale from the bones of the chain.'
        numbers = subject.lengths(measure.full_residual[frame], measure.tolerance[frame])
        yield _finding(
            chain, rules.NOT_CONVERGED, chain.stopped_short(frame), fix, **times, **numbers
        )


def _moved(chain: ChainWording) -> Iterator[Finding]:
    subject, measure = chain.subject, chain.measure

    def moves(joint: int) -> bool:
        return chain.reacher.bones.moves(subject.skeleton, joint)

    if subject.carries(chain.target, moves):
        words = f"the target {chain.name} hangs from a bone that this chain moves"
        yield _finding(chain, rules.TARGET_IN_CHAIN, words, None)
    for frame, times in subject.ranges(measure.spoilt_by != NOBODY, measure.residual):
        fix = subject.reorder_advice(measure.spoilt_by[frame])
        numbers = subject.lengths(measure.residual[frame], measure.tolerance[frame])
        yield _finding(chain, rules.OVERRIDDEN, chain.spoilt(frame), fix, **times, **numbers)


def _unit_mixup(chain: ChainWording) -> Iterator[Finding]:
    subject, measure = chain.subject, chain.measure
    for frame, times in subject.ranges(measure.in_reach_in_model_units, measure.distance):
        scale, reach = measure.model_to_world[frame], measure.reach[frame]
        words = (
            f"the position of {chain.name} looks like model units: times {scale:.4g} it is in reach"
        )
        meant = _place(chain, measure.target_if_model_units[:, frame], frame)
        fix = f"Targets are in world units. Try {meant}."
        numbers = subject.lengths(measure.distance[frame], reach)
        yield _finding(chain, rules.UNIT_MIXUP, words, fix, **times, **numbers)


def _rest_pose(chain: ChainWording) -> Iterator[Finding]:
    subject, measure, rest = chain.subject, chain.measure, chain.measure.at_rest
    if rest is None or not (subject.entity.layers or subject.entity.captured):
        return
    differs = (chain.strength > 0.0) & (rest.reachable != measure.reachable)
    for frame, times in subject.ranges(differs, np.abs(rest.distance - measure.distance)):
        now, then = ("out of", "in") if rest.reachable[frame] else ("in", "out of")
        posed, resting = (chain.length(d[frame], frame) for d in (measure.distance, rest.distance))
        words = (
            f"in this pose {chain.name} is {now} reach, {posed} from the root. "
            f"At rest it is {then} reach, at {resting}"
        )
        numbers = subject.lengths(rest.distance[frame], measure.band.far[frame])
        yield _finding(chain, rules.REST_POSE_DIFFERS, words, None, **times, **numbers)


def _weight_snaps(chain: ChainWording) -> Iterator[Finding]:
    measure, root = chain.measure, chain.reacher.bones.joints[0]
    gained = vectors.length(measure.target - measure.incoming_tip) - measure.full_residual
    return weight_snaps(chain.subject, root, chain.strength, np.maximum(gained, 0.0), measure.reach)

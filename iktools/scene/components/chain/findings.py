"""The findings of a measured chain."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding, Rule
from iktools.errors import quoted
from iktools.maths import transforms, vectors
from iktools.scene.codes import is_code
from iktools.scene.components.chain import fixes
from iktools.scene.components.chain.measure import ALIGNED
from iktools.scene.components.chain.wording import ChainWording
from iktools.scene.components.weight_snaps import weight_snaps
from iktools.scene.reading import angles, sentence
from iktools.scene.stage import NOBODY, Playback

# Of the chain's length: an attachment's offset outside these is unlikely to be meant.
_LEAST_OFFSET, _MOST_OFFSET = 0.02, 5.0


def chain_findings(chain: ChainWording) -> Iterator[Finding]:
    families = _engine_miss, _band, _limits, _solver, _misaligned, _moved, _unit_mixup
    for family in (*families, _scaled_offset, _rest_pose, _weight_snaps):
        yield from family(chain)
    if bends := chain.measure.bends:
        yield from bends.findings(chain.context, chain.setup, chain.strength > 0.0)


def _finding(chain: ChainWording, rule: Rule, words: str, fix: str | None, **more: Any) -> Finding:
    """About the chain's root bone."""
    return chain.context.finding(rule, sentence(words), fix, chain.setup.bones.joints[0], **more)


def _engine_miss(chain: ChainWording) -> Iterator[Finding]:
    context, measure, rule = chain.context, chain.measure, rules.ENGINE_MISS
    if (miss := measure.captured_residual) is None:
        return
    most = np.maximum(rule.threshold(context.thresholds) * measure.reach, measure.tolerance)
    arrives = (measure.full_residual <= measure.tolerance) | is_code(measure.code, "notConverged")
    for frame, times in context.ranges((chain.strength >= 1.0) & arrives & (miss > most), miss):
        gap = chain.length(miss[frame], frame)
        words = f"the captured tip is {gap} from {chain.name}, which this chain can reach"
        yield _finding(
            chain, rule, words, None, **times, **context.lengths(miss[frame], most[frame])
        )


def _band(chain: ChainWording) -> Iterator[Finding]:
    context, measure = chain.context, chain.measure
    for rule, too_far in ((rules.OUT_OF_REACH, True), (rules.TOO_CLOSE, False)):
        edge = measure.free_band.far if too_far else measure.free_band.near
        outside = is_code(measure.code, "outOfReach" if too_far else "tooClose")
        ranges = list(context.ranges(outside & chain.at_full, np.abs(measure.distance - edge)))
        moves = fixes.moves_into_band(chain, [frame for frame, _ in ranges], too_far)
        for (frame, times), fix in zip(ranges, moves, strict=True):
            numbers = context.lengths(measure.distance[frame], edge[frame])
            yield _finding(chain, rule, chain.outside_band(frame, too_far), fix, **times, **numbers)


def _limits(chain: ChainWording) -> Iterator[Finding]:
    context, measure, rule = chain.context, chain.measure, rules.LIMIT_BLOCKS_TARGET
    limited = is_code(measure.code, "limited")
    widen = fixes.wider_limits(chain, limited & measure.wider_limits_arrive, on_end=False)
    for frame, times in context.ranges(limited, measure.full_residual):
        words, clamps = sentence(chain.blocked(frame)), chain.active_clamps(frame)
        if clamps and measure.wider_limits_arrive[frame]:
            fix, worst = widen and f"{widen}, or move the target.", clamps[0]
            numbers = angles(worst.wanted[frame], worst.stop(frame))
            yield context.finding(rule, words, fix, worst.joint, **times, **numbers)
            continue
        fix = 'No range on these hinge axes reaches it. Set another "axis", or move the target.'
        numbers = context.lengths(measure.full_residual[frame], measure.tolerance[frame])
        fix = rule.fix if measure.search_ran_out[frame] else fix
        yield context.finding(rule, words, fix, chain.setup.bones.joints[0], **times, **numbers)


def _solver(chain: ChainWording) -> Iterator[Finding]:
    context, measure = chain.context, chain.measure
    short = is_code(measure.code, "notConverged")
    fix = fixes.better_solver(chain, short) if short.any() else None
    # The frame that is hardest to cure speaks for its range.
    hardness = np.where(measure.passes_needed > 0, measure.passes_needed, np.inf)
    for frame, times in context.ranges(short, hardness):
        numbers = context.lengths(measure.full_residual[frame], measure.tolerance[frame])
        yield _finding(
            chain, rules.NOT_CONVERGED, chain.stopped_short(frame), fix, **times, **numbers
        )


def _misaligned(chain: ChainWording) -> Iterator[Finding]:
    context, turned, end = chain.context, chain.measure.alignment, chain.setup.bones.end
    if turned is None:
        return
    off = is_code(chain.measure.code, "misaligned")
    widen = fixes.wider_limits(chain, off & (turned.spoilt_by == NOBODY), on_end=True)
    for frame, times in context.ranges(off & chain.at_full, turned.angle):
        fix = widen and f"{widen}, or turn the target."
        if turned.spoilt_by[frame] != NOBODY:
            fix = context.reorder_advice(turned.spoilt_by[frame])
        words, numbers = sentence(chain.turned_off(frame)), angles(turned.angle[frame], ALIGNED)
        yield context.finding(rules.MISALIGNED, words, fix, end, **times, **numbers)


def _moved(chain: ChainWording) -> Iterator[Finding]:
    context, measure, bones = chain.context, chain.measure, chain.setup.bones
    overridden = is_code(measure.code, "overridden")
    if context.carries(chain.target, lambda joint: bones.moves(context.skeleton, joint)):
        words = f"the target {chain.name} hangs from a bone that this chain moves"
        yield _finding(chain, rules.TARGET_IN_CHAIN, words, None)
        overridden &= measure.spoilt_by != NOBODY
    if measure.captured_residual is not None:  # the engine has placed any detached foot itself
        overridden &= (measure.spoilt_by != NOBODY) | (
            measure.captured_residual > measure.tolerance
        )
    for frame, times in context.ranges(overridden & chain.at_full, measure.residual):
        fix = "Let the target follow something that this pose does not move."
        if measure.spoilt_by[frame] != NOBODY:
            fix = context.reorder_advice(measure.spoilt_by[frame])
        elif chain.is_drawn_in(frame):
            fix = "Move this target towards the other shoulder, or the grip nearer to this hand."
        elif measure.detached_gap[frame]:
            where = "Use an IKLimb with" if context.component.runs_first else "Add"
            bone = quoted(context.bone(bones.bones[-1]))
            fix = f'{where} "effector": {bone}, so that the bone itself is brought to the target.'
        numbers = context.lengths(measure.residual[frame], measure.tolerance[frame])
        yield _finding(chain, rules.OVERRIDDEN, chain.spoilt(frame), fix, **times, **numbers)


def _unit_mixup(chain: ChainWording) -> Iterator[Finding]:
    context, measure = chain.context, chain.measure
    ranges = context.ranges(measure.in_reach_in_model_units, measure.distance)
    for count, (frame, times) in enumerate(ranges):
        scale, reach = measure.model_to_world[frame], measure.reach[frame]
        words = (
            f"the position of {chain.name} looks like model units: times {scale:.4g} it is in reach"
        )
        point = measure.target_if_model_units[:, frame]
        meant = count < fixes.MOST_PLACES and fixes.place_if_reached(chain, point, frame)
        fix = f"Targets are in world units.{f' Try {meant}.' if meant else ''}"
        numbers = context.lengths(measure.distance[frame], reach)
        yield _finding(chain, rules.UNIT_MIXUP, words, fix, **times, **numbers)


def _scaled_offset(chain: ChainWording) -> Iterator[Finding]:
    """Find an attachment whose position looks like metres but is in its bone's units."""
    context, scene, reach = chain.context, chain.context.scene, chain.measure.reach[0]
    if not (scene.follows_a_bone(chain.target) and chain.strength.any()):
        return
    stage = Playback(scene, paused=True).at(context.times[:1], frozenset(scene.by_name))
    for held in (scene.by_name[link.entity] for link in scene.links_above(chain.target)):
        if held.parent is None or not scene.follows_a_bone(held.parent):
            continue
        offset = held.position.at(context.times[:1])[:, 0]
        length = float(np.linalg.norm(offset))
        scale = float(transforms.mean_scale(stage.transform(held.parent))[0])
        is_plausible = _LEAST_OFFSET * reach < length * scale < _MOST_OFFSET * reach
        is_rescaled = scale > 0.0 and abs(math.log10(scale)) > 0.9
        if is_rescaled and not is_plausible and _LEAST_OFFSET * reach < length < 1.5 * reach:
            actual = chain.length(length * scale, 0)
            words = (
                f"the offset of {held.name}, {length:.4g}, comes to {actual}, "
                f"since {held.parent.label} has a scale of {scale:.4g}"
            )
            meant = ", ".join(f"{number:z.4g}" for number in offset / scale)
            fix = f'For {length:.4g} {scene.unit}, give {quoted(held.name)} "position": [{meant}].'
            numbers = context.lengths(length * scale, length)
            yield _finding(chain, rules.UNIT_MIXUP, words, fix, **numbers)


def _rest_pose(chain: ChainWording) -> Iterator[Finding]:
    context, measure, rest = chain.context, chain.measure, chain.measure.at_rest
    if rest is None or not (context.entity.layers or context.entity.captured):
        return
    if context.scene.hangs_from(chain.target, context.entity.name):
        return  # such a target is placed for a pose, and goes anywhere at rest
    differs = (chain.strength > 0.0) & (rest.reachable != measure.reachable)
    if chain.is_helped:  # at rest the body would help too, which `rest` leaves out
        differs &= rest.reachable
    for frame, times in context.ranges(differs, np.abs(rest.distance - measure.distance)):
        now, then = ("out of", "in") if rest.reachable[frame] else ("in", "out of")
        posed, resting = (chain.length(d[frame], frame) for d in (measure.distance, rest.distance))
        words = (
            f"in this pose {chain.name} is {now} reach, {posed} from the root. "
            f"At rest it is {then} reach, at {resting}"
        )
        numbers = context.lengths(rest.distance[frame], measure.band.far[frame])
        yield _finding(chain, rules.REST_POSE_DIFFERS, words, None, **times, **numbers)


def _weight_snaps(chain: ChainWording) -> Iterator[Finding]:
    measure, root = chain.measure, chain.setup.bones.joints[0]
    gained = vectors.length(measure.target - measure.incoming_tip) - measure.full_residual
    return weight_snaps(chain.context, root, chain.strength, np.maximum(gained, 0.0), measure.reach)

"""A measured chain in words: its status and its findings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding, Rule
from iktools.diagnose.units import degrees_text
from iktools.errors import listed, quoted
from iktools.ik.problem import SOLVERS
from iktools.ik.reaching import ChainSetup
from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats
from iktools.scene.codes import CODES, is_code
from iktools.scene.components.chain.measure import ChainMeasure
from iktools.scene.model import Attachment, Target
from iktools.scene.reading import Clamping, Context, angles, sentence, target_name, weight_snaps
from iktools.scene.stage import NOBODY


@dataclass(frozen=True, eq=False)
class ChainWording:
    context: Context[Any]
    setup: ChainSetup
    target: Target | None
    measure: ChainMeasure
    strength: Floats  # the weight, or 0 while the component waits
    leaning: Bools | None = None  # where an IKRig's trunk has moved the root towards the target

    @property
    def name(self) -> str:
        return target_name(self.target)

    def length(self, value: Floats | float, frame: int) -> str:
        """With one more digit for a miss that would read as 0."""
        size, units = self.measure.reach[frame], self.context.units
        return units.length_text(value, size / 10.0 if value < units.last_digit(size) else size)

    def status(self, frame: int) -> str:
        return "; ".join([self._verdict(frame), *chain_remarks(self.context, self.setup)])

    def _verdict(self, frame: int) -> str:
        measure, name = self.measure, self.name
        match code := CODES[measure.code[frame]]:
            case "outOfReach" | "tooClose":
                return self.outside_band(frame, too_far=code == "outOfReach")
            case "offPlane":
                off = self.length(measure.off_plane[frame], frame)
                return f"off plane: {name} is {off} out of the chain's plane"
            case "limited":
                return f"limited: {self.blocked(frame)}"
            case "notConverged":
                return f"not converged: {self.stopped_short(frame)}"
            case "softened":
                miss = self.length(measure.full_residual[frame], frame)
                return f"softened: {name} is near full stretch, where the tip eases {miss} short"
            case "blending":
                weight, left = self.strength[frame], self.length(measure.residual[frame], frame)
                return (
                    f"blending at weight {weight:.2f}: {left} from {name}, which weight 1 reaches"
                )
            case "overridden":
                return f"overridden: {self.spoilt(frame)}"
        return f"reached {name}{'' if measure.captured_residual is None else ', when solved again'}"

    def outside_band(self, frame: int, too_far: bool) -> str:
        band, distance = self.measure.free_band, self.measure.distance[frame]
        edge = (band.far if too_far else band.near)[frame]
        gap, away, limit = (self.length(v, frame) for v in (abs(distance - edge), distance, edge))
        verdict, can = ("out of reach", "reaches") if too_far else ("too close", "folds to")
        return f"{verdict} by {gap}: {self.name} is {away} from the root; the chain {can} {limit}"

    def active_clamps(self, frame: int) -> list[Clamping]:
        """The one that is furthest past its limit first."""
        active = [clamp for clamp in self.measure.clamps if clamp.active[frame]]
        return sorted(active, key=lambda clamp: -abs(clamp.wanted[frame] - clamp.stop(frame)))

    def blocked(self, frame: int) -> str:
        cause = "the joints cannot turn that way"
        if not self.measure.wider_limits_arrive[frame]:
            cause = "no turn about these hinge axes gets there"
            if len(self.setup.limits) == 2:
                cause += " with the animation's off-axis bend kept"
        elif clamps := self.active_clamps(frame):
            worst, more = clamps[0], f" (and {len(clamps) - 1} more)" if clamps[1:] else ""
            wanted, stop = degrees_text(worst.wanted[frame]), degrees_text(worst.stop(frame))
            bone = self.context.bone(worst.joint)
            cause = f"the {worst.kind} of {bone} needs {wanted} and stops at {stop}{more}"
        miss = self.length(self.measure.full_residual[frame], frame)
        return f"{cause}, so the tip stays {miss} from {self.name}"

    def stopped_short(self, frame: int) -> str:
        measure = self.measure
        solver, passes = SOLVERS[measure.solver[frame]], int(measure.passes[frame])
        after = "" if solver == "twoBone" else f" after {passes} iteration{'s' * (passes != 1)}"
        miss = self.length(measure.full_residual[frame], frame)
        stopped = f"the solver {solver} is {miss} short of {self.name}{after}"
        if needed := measure.passes_needed[frame]:
            return (
                f"{stopped}; {needed} {'iterations arrive' if needed > 1 else 'iteration arrives'}"
            )
        if measure.legal_pose_arrives[frame]:
            return f"{stopped}; more iterations do not help, but the solver dls arrives"
        return stopped

    def spoilt(self, frame: int) -> str:
        culprit, left = (
            self.measure.spoilt_by[frame],
            self.length(self.measure.residual[frame], frame),
        )
        if culprit == NOBODY:
            return f"it reached {self.name}, which then moved {left} with the pose"
        later = quoted(self.context.name_of(culprit))
        return f"{later} ran afterwards, and left the tip {left} from {self.name}"


def chain_remarks(context: Context[Any], setup: ChainSetup) -> Iterator[str]:
    """What is unusual about how this chain is solved."""
    bones, character = setup.bones, context.entity.character
    limbs = character.limbs.values() if character and bones.end is None else ()
    if setup.fixed:
        yield f"the solver twoBone leaves {listed(map(context.bone, setup.fixed), 'and')} fixed"
    if any(limb.chain == bones for limb in limbs):
        last = context.bone(bones.joints[-1])
        yield f"the tip is estimated, since {last} has no hand or foot bone"
    elif bones.tip_kind == "detached":
        yield f"the tip is virtual, since {context.bone(bones.end)} is not below the limb"


def chain_findings(chain: ChainWording) -> Iterator[Finding]:
    yield from _engine_miss(chain)
    for rule_family in (_band, _limits, _solver, _moved, _unit_mixup, _rest_pose, _weight_snaps):
        yield from rule_family(chain)
    if bends := chain.measure.bends:
        yield from bends.findings(chain.context, chain.setup, chain.strength > 0.0)


def _finding(chain: ChainWording, rule: Rule, words: str, fix: str | None, **more: Any) -> Finding:
    """About the chain's root bone."""
    return chain.context.finding(rule, sentence(words), fix, chain.setup.bones.joints[0], **more)


def _place(chain: ChainWording, point: Floats, frame: int) -> str:
    text, target = chain.context.scene_point(point, chain.measure.reach[frame]), chain.target
    is_local = isinstance(target, Attachment) and chain.context.scene.by_name[target.entity].parent
    return f"{text} in the world" if is_local else text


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
        gap = np.abs(measure.distance - edge)
        outside = is_code(measure.code, "outOfReach" if too_far else "tooClose")
        for frame, times in context.ranges(outside & (chain.strength >= 1.0), gap):
            # Far enough inside that it still is when it has been rounded.
            digit = context.units.last_digit(measure.reach[frame])
            nearest = _place(chain, measure.nearest_reachable(frame, inside=digit), frame)
            way = "towards it" if too_far else "away from it"
            by = chain.length(gap[frame], frame)
            fix = f"Move the target to {nearest}, or the body {by} {way}."
            if chain.leaning is not None and chain.leaning[frame]:
                # The lean follows the target, so that the band moves when the target does.
                change = "shorten" if too_far else "widen"
                fix = f"Move the target or the body, to {change} the gap by over {by}."
            if chain.setup.fixed:
                fix += ' Or let the solver "auto" turn the whole chain.'
            numbers = context.lengths(measure.distance[frame], edge[frame])
            yield _finding(chain, rule, chain.outside_band(frame, too_far), fix, **times, **numbers)


def _limits(chain: ChainWording) -> Iterator[Finding]:
    context, measure, rule = chain.context, chain.measure, rules.LIMIT_BLOCKS_TARGET
    for frame, times in context.ranges(is_code(measure.code, "limited"), measure.full_residual):
        clamps = chain.active_clamps(frame)
        if not clamps or not measure.wider_limits_arrive[frame]:
            fix = 'No range on these hinge axes reaches it. Set another "axis", or move the target.'
            numbers = context.lengths(measure.full_residual[frame], measure.tolerance[frame])
            yield _finding(chain, rule, chain.blocked(frame), fix, **times, **numbers)
            continue
        during = slice(
            *context.times.searchsorted([times["from_"], np.nextafter(times["to"], np.inf)])
        )
        wider = [_widened(chain, c, during) for c in measure.clamps if c.active[during].any()]
        fix, worst = f"Widen {' and '.join(wider)}, or move the target.", clamps[0]
        numbers = angles(worst.wanted[frame], worst.stop(frame))
        yield context.finding(
            rule, sentence(chain.blocked(frame)), fix, worst.joint, **times, **numbers
        )


def _widened(chain: ChainWording, clamp: Clamping, during: slice) -> str:
    wanted = clamp.wanted[during][clamp.active[during]]
    needed = np.degrees(np.append(wanted, (clamp.low[0], clamp.high[0])))
    low, high = math.floor(needed.min() + 1e-6), math.ceil(needed.max() - 1e-6)
    extent = f"{high}°" if clamp.kind == "swing" else f"{low}..{high}°"
    return f"the {clamp.kind} of {chain.context.bone(clamp.joint)} to {extent}"


def _solver(chain: ChainWording) -> Iterator[Finding]:
    context, measure = chain.context, chain.measure
    # The frame that is hardest to cure speaks for its range.
    hardness = np.where(measure.passes_needed > 0, measure.passes_needed, np.inf)
    for frame, times in context.ranges(is_code(measure.code, "notConverged"), hardness):
        if needed := measure.passes_needed[frame]:
            fix = f'Raise "iterations" to {needed}.'
        elif measure.legal_pose_arrives[frame]:
            fix = 'Use the solver "auto" or "dls".'
        else:
            fix = 'Raise "tolerance", or remove any uneven scale from the bones of the chain.'
        numbers = context.lengths(measure.full_residual[frame], measure.tolerance[frame])
        yield _finding(
            chain, rules.NOT_CONVERGED, chain.stopped_short(frame), fix, **times, **numbers
        )


def _moved(chain: ChainWording) -> Iterator[Finding]:
    context, measure = chain.context, chain.measure

    def moves(joint: int) -> bool:
        return chain.setup.bones.moves(context.skeleton, joint)

    if context.carries(chain.target, moves):
        words = f"the target {chain.name} hangs from a bone that this chain moves"
        yield _finding(chain, rules.TARGET_IN_CHAIN, words, None)
    for frame, times in context.ranges(measure.spoilt_by != NOBODY, measure.residual):
        fix = context.reorder_advice(measure.spoilt_by[frame])
        numbers = context.lengths(measure.residual[frame], measure.tolerance[frame])
        yield _finding(chain, rules.OVERRIDDEN, chain.spoilt(frame), fix, **times, **numbers)


def _unit_mixup(chain: ChainWording) -> Iterator[Finding]:
    context, measure = chain.context, chain.measure
    for frame, times in context.ranges(measure.in_reach_in_model_units, measure.distance):
        scale, reach = measure.model_to_world[frame], measure.reach[frame]
        words = (
            f"the position of {chain.name} looks like model units: times {scale:.4g} it is in reach"
        )
        meant = _place(chain, measure.target_if_model_units[:, frame], frame)
        fix = f"Targets are in world units. Try {meant}."
        numbers = context.lengths(measure.distance[frame], reach)
        yield _finding(chain, rules.UNIT_MIXUP, words, fix, **times, **numbers)


def _rest_pose(chain: ChainWording) -> Iterator[Finding]:
    context, measure, rest = chain.context, chain.measure, chain.measure.at_rest
    if rest is None or not (context.entity.layers or context.entity.captured):
        return
    differs = (chain.strength > 0.0) & (rest.reachable != measure.reachable)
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

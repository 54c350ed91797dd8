"""A measured chain in words: its status, and its findings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.chains import ChainMeasure
from iktools.diagnose.solves.codes import CODES, is_code
from iktools.diagnose.solves.reading import (
    NOBODY,
    Clamping,
    Subject,
    angles,
    follows,
    target_name,
    with_frame_before,
)
from iktools.diagnose.units import degrees_text
from iktools.errors import listed, quoted
from iktools.maths import batches, vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.scene.model import Target
from iktools.scene.reaching import Reacher
from iktools.solvers.problem import SOLVERS


@dataclass(frozen=True, eq=False)
class ChainWording:
    subject: Subject[Any]
    reacher: Reacher
    target: Target | None
    measure: ChainMeasure
    strength: Floats  # the weight, or 0 while the component waits

    def status(self, frame: int) -> str:
        return "; ".join([self._verdict(frame), *chain_remarks(self.subject, self.reacher)])

    def findings(self) -> Iterator[Finding]:
        yield from self._band_findings()
        yield from self._limit_findings()
        yield from self._solver_findings()
        yield from self._moved_findings()
        yield from self._hints()
        yield from self.measure.bends.findings(self.subject, self.reacher, self.strength > 0.0)
        yield from self._weight_snaps()

    def _length(self, values: Floats, frame: int) -> str:
        return self.subject.units.length_text(values[frame], self.measure.reach[frame])

    def _verdict(self, frame: int) -> str:
        measure, name = self.measure, target_name(self.target)
        code, miss = CODES[measure.code[frame]], self._length(measure.full_residual, frame)
        left = self._length(measure.residual, frame)
        match code:
            case "outOfReach" | "tooClose":
                return self._outside_band(frame, code == "outOfReach")
            case "offPlane":
                return (
                    f"off the plane: {name} is {self._length(measure.off_plane, frame)} out of it"
                )
            case "limited":
                return f"limited: {self._blocked_by(frame)}, so the tip stays {miss} from {name}"
            case "notConverged":
                return f"not converged: {self._stopped_short(frame)}; {self._cure(frame)}"
            case "softened":
                return f"softened: {name} is near full stretch, where the tip eases {miss} short"
            case "blending":
                weight = f"{self.strength[frame]:.2f}"
                return f"blending at weight {weight}: the tip is {left} from {name}, and would reach it"
            case "overridden":
                return f"overridden: it reached {name}, then {self._spoilt(frame)}"
        return f"reached {name}"

    def _outside_band(self, frame: int, too_far: bool) -> str:
        measure, name = self.measure, target_name(self.target)
        root_to_target = vectors.length(measure.target[:, frame] - measure.root[:, frame])
        edge = (measure.free_band.far if too_far else measure.free_band.near)[frame]
        gap, distance, limit = (
            self.subject.units.length_text(value, measure.reach[frame])
            for value in (abs(root_to_target - edge), root_to_target, edge)
        )
        verdict, ability = ("out of reach", "reaches") if too_far else ("too close", "folds to")
        return f"{verdict} by {gap}: {name} is {distance} from the root, and the chain {ability} {limit}"

    def _active_clamps(self, frame: int) -> list[Clamping]:
        """The one that is furthest past its limit first."""
        active = [clamp for clamp in self.measure.clamps if clamp.active[frame]]
        return sorted(
            active, key=lambda c: -max(c.low[0] - c.wanted[frame], c.wanted[frame] - c.high[0])
        )

    def _blocked_by(self, frame: int) -> str:
        clamps = self._active_clamps(frame)
        if not clamps:
            return "the joints cannot turn that way"
        worst, more = clamps[0], f" (and {len(clamps) - 1} more)" if len(clamps) > 1 else ""
        stop = worst.high[0] if worst.wanted[frame] > worst.high[0] else worst.low[0]
        wanted, bone = degrees_text(worst.wanted[frame]), self.subject.bone(worst.joint)
        return f"{bone} needs {wanted} and its {worst.kind} stops at {degrees_text(stop)}{more}"

    def _stopped_short(self, frame: int) -> str:
        measure = self.measure
        solver, passes = SOLVERS[measure.solver[frame]], measure.passes[frame]
        after = "" if solver == "twoBone" else f" after {passes} iteration{'s' * int(passes != 1)}"
        miss = self._length(measure.full_residual, frame)
        return f"{solver} is {miss} short of {target_name(self.target)}{after}"

    def _cure(self, frame: int) -> str:
        if needed := self.measure.passes_needed[frame]:
            return f"{needed} iterations arrive"
        if self.measure.legal_pose_arrives[frame]:
            return "more iterations do not help, but the solver auto (dls) arrives"
        return "no solver was found to arrive"

    def _spoilt(self, frame: int) -> str:
        culprit, left = self.measure.spoilt_by[frame], self._length(self.measure.residual, frame)
        if culprit == NOBODY:
            return f"the target moved {left} with the pose"
        return f"{quoted(self.subject.name_of(culprit))} moved the tip {left} away"

    def _band_findings(self) -> Iterator[Finding]:
        subject, measure, distance = self.subject, self.measure, self.measure.distance
        for rule, too_far in ((rules.OUT_OF_REACH, True), (rules.TOO_CLOSE, False)):
            edge = measure.free_band.far if too_far else measure.free_band.near
            gap = np.abs(distance - edge)
            outside = is_code(measure.code, "outOfReach" if too_far else "tooClose")
            for frame, times in subject.ranges(outside & (self.strength >= 1.0), gap):
                nearest = subject.units.point_text(
                    measure.nearest_reachable(frame), measure.reach[frame]
                )
                way = "towards it" if too_far else "away from it"
                fix = f"Move the target to {nearest}, or the body {self._length(gap, frame)} {way}."
                if self.reacher.fixed:
                    fix += ' Or let the solver "auto" turn the whole chain.'
                message = sentence(self._outside_band(frame, too_far))
                numbers = subject.lengths(distance[frame], edge[frame])
                yield subject.finding(rule, message, fix, self._root, **times, **numbers)

    def _limit_findings(self) -> Iterator[Finding]:
        subject, measure = self.subject, self.measure
        for run in batches.true_runs(is_code(measure.code, "limited")):
            frame = run.start + int(measure.full_residual[run].argmax())
            times = {
                "from_": float(subject.times[run.start]),
                "to": float(subject.times[run.stop - 1]),
            }
            message = sentence(self._verdict(frame).removeprefix("limited: "))
            clamps = self._active_clamps(frame)
            if not clamps or not measure.wider_limits_arrive[frame]:
                fix = "No range on these hinge axes reaches it. Free a joint, or move the target."
                numbers = subject.lengths(measure.full_residual[frame], measure.tolerance[frame])
                joint = self._root
            else:
                worst, joint = clamps[0], clamps[0].joint
                wider = [self._widened(c, run) for c in measure.clamps if c.active[run].any()]
                fix = f"Widen {' and '.join(wider)}, or move the target."
                stop = np.clip(worst.wanted[frame], worst.low[0], worst.high[0])
                numbers = angles(worst.wanted[frame], stop)
            yield subject.finding(
                rules.LIMIT_BLOCKS_TARGET, message, fix, joint, **times, **numbers
            )

    def _widened(self, clamp: Clamping, run: slice) -> str:
        wanted = np.degrees(
            np.append(clamp.wanted[run][clamp.active[run]], (clamp.low[0], clamp.high[0]))
        )
        low, high = math.floor(wanted.min() + 1e-6), math.ceil(wanted.max() - 1e-6)
        extent = f"{high}°" if clamp.kind == "swing" else f"{low}..{high}°"
        return f"the {clamp.kind} of {self.subject.bone(clamp.joint)} to {extent}"

    def _solver_findings(self) -> Iterator[Finding]:
        subject, measure = self.subject, self.measure
        # The frame that is hardest to cure speaks for its range.
        hardness = np.where(measure.passes_needed > 0, measure.passes_needed, np.inf)
        for frame, times in subject.ranges(is_code(measure.code, "notConverged"), hardness):
            message = sentence(f"{self._stopped_short(frame)}; {self._cure(frame)}")
            fix = 'Use the solver "auto" or "dls".'
            if needed := measure.passes_needed[frame]:
                fix = f'Raise "iterations" to {needed}, or leave it out.'
            elif not measure.legal_pose_arrives[frame]:
                fix = 'Raise "tolerance", or remove any uneven scale from the chain\'s bones.'
            numbers = subject.lengths(measure.full_residual[frame], measure.tolerance[frame])
            yield subject.finding(rules.NOT_CONVERGED, message, fix, self._root, **times, **numbers)

    def _moved_findings(self) -> Iterator[Finding]:
        subject, measure, character = self.subject, self.measure, self.subject.entity.character
        assert character is not None

        def moves(joint: int) -> bool:
            return self.reacher.bones.moves(character.skeleton, joint)

        if follows(subject.scene, self.target, subject.entity.name, moves):
            message = f"{target_name(self.target)} hangs from a bone that this chain moves."
            yield subject.finding(rules.TARGET_IN_CHAIN, message, None, self._root)
        for frame, times in subject.ranges(measure.spoilt_by != NOBODY, measure.residual):
            culprit, own = subject.name_of(measure.spoilt_by[frame]), subject.component.name
            fix = f"List {quoted(culprit)} before {quoted(own)}, or keep it off these bones."
            message = sentence(self._verdict(frame).removeprefix("overridden: "))
            numbers = subject.lengths(measure.residual[frame], measure.tolerance[frame])
            yield subject.finding(rules.OVERRIDDEN, message, fix, self._root, **times, **numbers)

    def _hints(self) -> Iterator[Finding]:
        subject, measure, name = self.subject, self.measure, target_name(self.target)
        for frame, times in subject.ranges(measure.in_reach_in_model_units, measure.full_residual):
            scale, reach = measure.model_to_world[frame], measure.reach[frame]
            meant = subject.units.point_text(measure.target[:, frame] * scale, reach)
            message = (
                f"The position of {name} looks like model units: times {scale:.4g} it is in reach."
            )
            fix = f"Targets are in world units. Try {meant}."
            numbers = subject.lengths(measure.distance[frame], reach)
            yield subject.finding(rules.UNIT_MIXUP, message, fix, self._root, **times, **numbers)
        if (
            (rest := measure.at_rest)
            and self.target
            and (subject.entity.layers or subject.entity.captured)
        ):
            differs = (self.strength > 0.0) & (rest.reachable != measure.reachable)
            for frame, times in subject.ranges(differs, np.abs(rest.distance - measure.distance)):
                now, then = ("out of", "in") if rest.reachable[frame] else ("in", "out of")
                message = (
                    f"In this pose {name} is {now} reach, {self._length(measure.distance, frame)} from "
                    f"the root. At rest it is {then} reach, at {self._length(rest.distance, frame)}."
                )
                numbers = subject.lengths(rest.distance[frame], measure.band.far[frame])
                yield subject.finding(
                    rules.REST_POSE_DIFFERS, message, None, self._root, **times, **numbers
                )

    def _weight_snaps(self) -> Iterator[Finding]:
        measure = self.measure
        pull = np.maximum(
            vectors.length(measure.target - measure.incoming_tip) - measure.full_residual, 0.0
        )
        pull = np.where(self.strength > 0.0, pull, 0.0)  # a skipped solve pulls nowhere
        pull = np.maximum(pull, np.concatenate((pull[:1], pull[:-1])))
        moved = pull * np.abs(np.diff(self.strength, prepend=self.strength[0]))
        limit = rules.WEIGHT_SNAP.threshold(self.subject.thresholds) * measure.reach
        snaps: Bools = with_frame_before(moved > limit)
        for frame, times in self.subject.ranges(snaps, moved / (limit + TINY)):
            change = f"{self.strength[frame - 1]:.2f} to {self.strength[frame]:.2f}"
            message = f"The weight goes from {change} in one frame, which moves the tip {self._length(moved, frame)}."
            numbers = self.subject.lengths(moved[frame], limit[frame])
            yield self.subject.finding(
                rules.WEIGHT_SNAP, message, None, self._root, **times, **numbers
            )

    @property
    def _root(self) -> int:
        return self.reacher.bones.joints[0]


def chain_remarks(subject: Subject[Any], reacher: Reacher) -> Iterator[str]:
    """What is unusual about how this chain is solved."""
    bones = reacher.bones
    if reacher.fixed:
        yield f"twoBone leaves {listed(map(subject.bone, reacher.fixed), 'and')} fixed"
    if bones.end is None:
        yield f"the tip is estimated, since {subject.bone(bones.joints[-1])} has no hand or foot bone"
    elif bones.tip_kind == "detached":
        yield f"the tip is virtual, since {subject.bone(bones.end)} is not below the limb"


def sentence(words: str) -> str:
    """A status as a sentence. One that starts with a bone's name keeps its spelling."""
    plain_start = words.split(" ")[0] in ("out", "too", "it", "the", "off")
    return (words[0].upper() + words[1:] if plain_start else words) + "."

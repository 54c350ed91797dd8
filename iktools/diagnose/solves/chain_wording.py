"""A measured chain in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from iktools.diagnose.solves.chains import ChainMeasure
from iktools.diagnose.solves.codes import CODES
from iktools.diagnose.solves.reading import NOBODY, Clamping, Subject, target_name
from iktools.diagnose.units import degrees_text
from iktools.errors import listed, quoted
from iktools.maths.arrays import Bools, Floats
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
    leaning: Bools | None = None  # where an IKRig's trunk has moved the root towards the target

    @property
    def name(self) -> str:
        return target_name(self.target)

    def length(self, value: Floats | float, frame: int) -> str:
        """With one more digit for a miss that would read as 0."""
        size, units = self.measure.reach[frame], self.subject.units
        return units.length_text(value, size / 10.0 if value < units.last_digit(size) else size)

    def status(self, frame: int) -> str:
        return "; ".join([self._verdict(frame), *chain_remarks(self.subject, self.reacher)])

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
        return f"reached {name}"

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
            if len(self.reacher.limits) == 2:
                cause += " with the animation's off-axis bend kept"
        elif clamps := self.active_clamps(frame):
            worst, more = clamps[0], f" (and {len(clamps) - 1} more)" if clamps[1:] else ""
            wanted, stop = degrees_text(worst.wanted[frame]), degrees_text(worst.stop(frame))
            bone = self.subject.bone(worst.joint)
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
        later = quoted(self.subject.name_of(culprit))
        return f"{later} ran afterwards, and left the tip {left} from {self.name}"


def chain_remarks(subject: Subject[Any], reacher: Reacher) -> Iterator[str]:
    """What is unusual about how this chain is solved."""
    bones = reacher.bones
    if reacher.fixed:
        yield f"the solver twoBone leaves {listed(map(subject.bone, reacher.fixed), 'and')} fixed"
    if bones.end is None:
        last = subject.bone(bones.joints[-1])
        yield f"the tip is estimated, since {last} has no hand or foot bone"
    elif bones.tip_kind == "detached":
        yield f"the tip is virtual, since {subject.bone(bones.end)} is not below the limb"


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."

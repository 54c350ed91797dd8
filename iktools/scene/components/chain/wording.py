"""A measured chain in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from iktools.diagnose.units import degrees_text
from iktools.errors import counted, listed, quoted
from iktools.ik.end_effector import EndSetup
from iktools.ik.limits import Hinge
from iktools.ik.problem import SOLVERS
from iktools.ik.reaching import ChainSetup
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.scene.codes import CODES
from iktools.scene.components.chain.measure import ALIGNED, ChainMeasure
from iktools.scene.model import Attachment, Target
from iktools.scene.reading import Clamping, Context, target_name
from iktools.scene.stage import NOBODY

_VISIBLE_MISS = 0.01  # of the reach
_RAN_OUT = "the search for a cause ran out of its budget"


class Trial(Protocol):
    """Solves those frames again, with the target at `point` or with `changes` to the component."""

    def __call__(self, frames: Ints, point: Floats | None, **changes: Any) -> ChainMeasure: ...


@dataclass(frozen=True, eq=False)
class ChainWording:
    context: Context[Any]
    setup: ChainSetup
    end: EndSetup
    target: Target | None
    has_rotation_weight: bool
    measure: ChainMeasure
    strength: Floats  # the weight, or 0 while the component waits
    tried: Trial
    is_helped: bool = False  # an IKRig moves the chain's root towards the target
    drawn_in: Floats | None = None  # how far an IKRig moved this hand for the sake of the other

    @property
    def name(self) -> str:
        return target_name(self.target)

    @property
    def at_full(self) -> Bools:
        return self.context.at_full_weight & (self.strength > 0.0)

    def length(self, value: Floats | float, frame: int) -> str:
        """A length as text, with one more digit if a miss would otherwise read as 0."""
        size, units = self.measure.reach[frame], self.context.units
        return units.length_text(value, size / 10.0 if value < units.last_digit(size) else size)

    def status(self, frame: int) -> str:
        parts = [self._verdict(frame), *chain_remarks(self.context, self.setup, self.end)]
        if self.has_rotation_weight and not isinstance(self.target, Attachment):
            parts.append("rotationWeight does nothing, since a position has no rotation")
        elif self.has_rotation_weight and self.setup.bones.end is None:
            parts.append("rotationWeight does nothing, since there is no tip bone to turn")
        elif self.has_rotation_weight and (socket := self._socket()):
            parts.append(f'only {socket} takes the rotation, not the hand: make it the "effector"')
        if self.context.moves_no_skin(*self.setup.bones.bones):
            parts.append("no skin moves with these bones")
        return "; ".join(parts)

    def _socket(self) -> str | None:
        """The end bone, if it hangs from a hand and is no part of the body."""
        character, end = self.context.entity.character, self.setup.bones.end
        if character is None or end is None or end in character.role_joints.values():
            return None
        hands = (character.role_joints.get(it) for it in ("lefthand", "righthand"))
        is_held = any(it in character.skeleton.lineage(end) for it in hands)
        return self.context.bone(end) if is_held and not self.end.effector else None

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
            case "misaligned":
                return f"misaligned: {self.turned_off(frame)}"
            case "softened":
                miss = self.length(measure.full_residual[frame], frame)
                return f"softened: {name} is near full stretch, where the tip eases {miss} short"
            case "blending":
                weight, left = self.strength[frame], self.length(measure.residual[frame], frame)
                if measure.alignment and measure.alignment.weight[frame]:
                    left += f" and {degrees_text(measure.alignment.angle[frame])}"
                return (
                    f"blending at weight {weight:.2f}: {left} from {name}, which weight 1 reaches"
                )
            case "overridden":
                return f"overridden: {self.spoilt(frame)}"
        if measure.residual[frame] > _VISIBLE_MISS * measure.reach[frame]:
            name += f", to within {self.length(measure.residual[frame], frame)} by its tolerance"
        if (turned := measure.alignment) and turned.angle[frame] > ALIGNED:
            left, weight = degrees_text(turned.angle[frame]), turned.weight[frame]
            name += f", {left} off its rotation at rotationWeight {weight:.2f}"
        return f"reached {name}{'' if measure.captured_residual is None else ', when solved again'}"

    def outside_band(self, frame: int, too_far: bool) -> str:
        band, distance = self.measure.free_band, self.measure.distance[frame]
        edge = (band.far if too_far else band.near)[frame]
        gap, away, limit = (self.length(v, frame) for v in (abs(distance - edge), distance, edge))
        verdict, can = ("out of reach", "reaches") if too_far else ("too close", "folds to")
        return f"{verdict} by {gap}: {self.name} is {away} from the root; the chain {can} {limit}"

    def clamps(self, on_end: bool) -> list[Clamping]:
        """Those of the end bone, or those of the joints that move it."""
        return [it for it in self.measure.clamps if (it.joint == self.setup.bones.end) == on_end]

    def active_clamps(self, frame: int, on_end: bool = False) -> list[Clamping]:
        """The one that is furthest past its limit first."""
        active = [it for it in self.clamps(on_end) if it.active[frame]]
        return sorted(active, key=lambda clamp: -abs(clamp.wanted[frame] - clamp.stop(frame)))

    def blocked(self, frame: int) -> str:
        cause = "the joints cannot turn that way"
        if not (self.measure.wider_limits_arrive[frame] or self.measure.search_ran_out[frame]):
            cause = "no turn about these hinge axes gets there"
            if len(self.setup.limits) == 2:
                cause += " with the animation's off-axis bend kept"
        elif clamps := self.active_clamps(frame):
            cause = self._clamped(clamps, frame)
        miss = self.length(self.measure.full_residual[frame], frame)
        words = f"{cause}, so the tip stays {miss} from {self.name}"
        return f"{words}; {_RAN_OUT}" if self.measure.search_ran_out[frame] else words

    def _clamped(self, clamps: list[Clamping], frame: int) -> str:
        worst, more = clamps[0], f" (and {len(clamps) - 1} more)" if clamps[1:] else ""
        wanted, stop = degrees_text(worst.wanted[frame]), degrees_text(worst.stop(frame))
        bone = self.context.bone(worst.joint)
        return f"the {worst.kind} of {bone} needs {wanted} and stops at {stop}{more}"

    def turned_off(self, frame: int) -> str:
        turned = self.measure.alignment
        assert turned is not None
        words = f"the tip is {degrees_text(turned.angle[frame])} off the rotation of {self.name}"
        if (culprit := turned.spoilt_by[frame]) != NOBODY:
            return f"{words}, since {quoted(self.context.name_of(culprit))} ran afterwards"
        if clamps := self.active_clamps(frame, on_end=True):
            return f"{words}; {self._clamped(clamps, frame)}"
        if isinstance(self.end.limit, Hinge):
            words += ", which its hinge cannot turn to"
        return words

    def stopped_short(self, frame: int) -> str:
        measure = self.measure
        solver, passes = SOLVERS[measure.solver[frame]], int(measure.passes[frame])
        after = "" if solver == "twoBone" else f" after {counted(passes, 'iteration')}"
        miss = self.length(measure.full_residual[frame], frame)
        stopped = f"the solver {solver} is {miss} short of {self.name}{after}"
        if needed := measure.passes_needed[frame]:
            return (
                f"{stopped}; {needed} {'iterations arrive' if needed > 1 else 'iteration arrives'}"
            )
        if measure.search_ran_out[frame]:
            also = ", but the solver dls arrives" if measure.legal_pose_arrives[frame] else ""
            return f"{stopped}; {_RAN_OUT}{also}"
        if measure.legal_pose_arrives[frame]:
            return f"{stopped}; more iterations do not help, but the solver dls arrives"
        return stopped

    def is_drawn_in(self, frame: int) -> bool:
        return self.drawn_in is not None and bool(self.drawn_in[frame] > 0.0)

    def spoilt(self, frame: int) -> str:
        culprit, left = (
            self.measure.spoilt_by[frame],
            self.length(self.measure.residual[frame], frame),
        )
        if culprit == NOBODY and self.is_drawn_in(frame):
            return f"the hand is {left} from {self.name}, so that the other reaches what it holds"
        if culprit == NOBODY and self.measure.detached_gap[frame]:
            bone = self.context.bone(self.setup.bones.bones[-1])
            return f"{bone} is {left} from {self.name}, since the clip moves it off the limb's tip"
        if culprit == NOBODY:
            return f"it reached {self.name}, which then moved {left} with the pose"
        later = quoted(self.context.name_of(culprit))
        return f"{later} ran afterwards, and left the tip {left} from {self.name}"


def chain_remarks(context: Context[Any], setup: ChainSetup, end: EndSetup) -> Iterator[str]:
    """What is unusual about how this chain is solved."""
    bones, character = setup.bones, context.entity.character
    limbs = character.limbs.values() if character and bones.end is None else ()
    if setup.fixed:
        yield f"the solver twoBone leaves {listed(map(context.bone, setup.fixed), 'and')} fixed"
    if any(limb.chain == bones for limb in limbs):
        last = context.bone(bones.joints[-1])
        yield f"the tip is estimated, since {last} has no hand or foot bone"
    elif bones.tip_kind == "detached" and not end.effector:
        yield f"the tip is virtual, since {context.bone(bones.bones[-1])} is not below the limb"

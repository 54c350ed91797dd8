"""The reading of an IKLimb or an IKChain."""

from collections.abc import Iterator
from dataclasses import dataclass

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves.chain_findings import chain_findings
from iktools.diagnose.solves.chain_wording import ChainWording
from iktools.diagnose.solves.chains import ChainMeasure, limit_clamps, measure_chain
from iktools.diagnose.solves.reading import Reading, Subject
from iktools.maths import quaternions
from iktools.maths.arrays import Bools, spread
from iktools.scene.components.chain import ChainComponent
from iktools.scene.components.full_body import BodySolved, FullBody
from iktools.scene.model import Attachment
from iktools.scene.reaching import Reached
from iktools.scene.stage import Actor, Run


@dataclass(frozen=True, eq=False)
class ChainReading(Reading):
    measure: ChainMeasure

    def describe(self, subject: Subject[ChainComponent], frame: int) -> str:
        status, component = self._wording(subject).status(frame), subject.component
        if component.rotation_weight.values.any() and not isinstance(component.target, Attachment):
            return f"{status}; rotationWeight does nothing, since a position has no rotation"
        return status

    def findings(self, subject: Subject[ChainComponent]) -> Iterator[Finding]:
        return chain_findings(self._wording(subject))

    def _wording(self, subject: Subject[ChainComponent]) -> ChainWording:
        component = subject.component
        return ChainWording(
            subject, component.reacher, component.target, self.measure, self.strength
        )


def read_chain(actor: Actor, run: Run, component: ChainComponent, search: bool) -> ChainReading:
    reached = run.solved
    assert isinstance(reached, Reached)
    excused = _in_reach_after_drop(actor, component) & (run.weight < 1.0)
    measure = measure_chain(actor, run, reached, component.target, search, excused)
    clamps, limit, end = measure.clamps, component.end_limit, component.reacher.bones.end
    if limit and end is not None:
        turn = reached.end_turn_wanted
        turn = spread(quaternions.IDENTITY, len(run.ready)) if turn is None else turn
        turning = (
            run.weight * run.ready * component.rotation_weight.at(actor.stage.times)[0]
        ) > 0.0
        wanted, applied = limit.angles(turn), limit.angles(limit.project(turn))
        clamps += tuple(limit_clamps(end, limit, wanted, applied, turning))
    return ChainReading(run.weight, run.ready, measure.code, clamps, measure)


def _in_reach_after_drop(actor: Actor, component: ChainComponent) -> Bools | bool:
    """An IKRig lowers the pelvis for a leg's target only by that leg's weight."""
    for run in actor.runs:
        body, solved = run.component, run.solved
        if isinstance(body, FullBody) and isinstance(solved, BodySolved) and solved.footed:
            for leg, claim in enumerate(body.footing.claims if body.footing else ()):
                if claim and claim.component is component:
                    reaches: Bools = solved.footed.reached_by_drop[leg]
                    return reaches & (run.weight * run.ready >= 1.0)
    return False

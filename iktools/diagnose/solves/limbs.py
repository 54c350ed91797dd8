"""The reading of an IKLimb or an IKChain."""

from collections.abc import Iterator
from dataclasses import dataclass

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves.chain_findings import chain_findings
from iktools.diagnose.solves.chain_wording import ChainWording
from iktools.diagnose.solves.chains import ChainMeasure, limit_clamps, measure_chain
from iktools.diagnose.solves.reading import Reading, Subject
from iktools.maths import quaternions
from iktools.maths.arrays import spread
from iktools.scene.components.chain import ChainComponent
from iktools.scene.reaching import Reached
from iktools.scene.stage import Actor, Run


@dataclass(frozen=True, eq=False)
class ChainReading(Reading):
    measure: ChainMeasure

    def describe(self, subject: Subject[ChainComponent], frame: int) -> str:
        return self._wording(subject).status(frame)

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
    measure = measure_chain(actor, run, reached, component.target, search)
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

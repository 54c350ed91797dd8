"""Measured feet in words: their status, and their findings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.feet import FeetMeasure
from iktools.diagnose.solves.reading import (
    NOBODY,
    Subject,
    angles,
)
from iktools.diagnose.units import degrees_text
from iktools.errors import quoted
from iktools.maths.arrays import Bools, Floats
from iktools.scene.components.footing import Footing
from iktools.scene.components.legs import supports_for
from iktools.scene.reaching import DEFAULT_TOLERANCE


@dataclass(frozen=True, eq=False)
class FeetWording:
    subject: Subject[Any]
    footing: Footing
    measure: FeetMeasure

    def support_name(self, leg: int, frame: int) -> str | None:
        support = self.measure.support[leg, frame]
        return (
            None
            if support < 0
            else supports_for(self.subject.scene, self.subject.entity)[support].name
        )

    def status(self, frame: int) -> str:
        measure, legs = self.measure, range(len(self.footing.soles.legs))
        parts = []
        if short := [
            leg for leg in legs if measure.short[leg, frame] and not measure.claimed[leg, frame]
        ]:
            parts.append(f"limited: {self._short(short[0], frame)}")
        if missing := [
            leg
            for leg in legs
            if measure.support[leg, frame] < 0 and not measure.claimed[leg, frame]
        ]:
            parts.append(f"no ground under {' and '.join(map(self._foot, missing))}")
        if (culprit := measure.spoilt_by[frame]) != NOBODY:
            parts.append(f"overridden: {quoted(self.subject.name_of(culprit))} moved a foot")
        if on := [
            self.support_name(leg, frame)
            for leg in legs
            if leg not in missing and not measure.claimed[leg, frame]
        ]:
            parts.append(f"grounded on {' and '.join(dict.fromkeys(map(str, on)))}")
        if self.footing.settings.lock or self.footing.settings.gait:
            parts.append(f"{measure.locked[:, frame].sum()} of {len(legs)} feet locked")
        return "; ".join([*parts, f"pelvis down {self._length(measure.drop[frame], frame)}"])

    def findings(self, solving: Bools) -> Iterator[Finding]:
        subject, measure = self.subject, self.measure
        for index, leg in enumerate(self.footing.soles.legs):
            joint, foot = leg.ankle.joint, self._foot(index)
            for _, times in subject.ranges(solving & measure.ungrounded[index], solving):
                message = f"There is no ground under {foot}, so it stays as animated."
                yield subject.finding(rules.NO_GROUND, message, None, joint, **times)
            for frame, times in subject.ranges(measure.capped[index], measure.drop_wanted[index]):
                wanted = measure.drop_wanted[index, frame]
                needed = self._length(wanted, frame)
                fix = f'Raise "maxPelvisDrop" to {needed}, or lower the entity.'
                numbers = subject.lengths(wanted, measure.most_drop[frame])
                message = self._short(index, frame) + "."
                yield subject.finding(rules.PELVIS_CAPPED, message, fix, joint, **times, **numbers)
            yield from self._slips(index)
        for clamp in (clamp for clamp in measure.clamps if clamp.kind == "slope"):
            for frame, times in subject.ranges(clamp.active, clamp.wanted):
                slope, most = clamp.wanted[frame], clamp.high[frame]
                message = (
                    f"The ground under {subject.bone(clamp.joint)} slopes {degrees_text(slope)}, "
                    f"and the foot tilts by {degrees_text(most)}."
                )
                numbers = angles(slope, most)
                yield subject.finding(
                    rules.SLOPE_CLAMPED, message, None, clamp.joint, **times, **numbers
                )
        for frame, times in subject.ranges(
            measure.spoilt_by != NOBODY, measure.residual.max(axis=0)
        ):
            culprit, left = (
                subject.name_of(measure.spoilt_by[frame]),
                measure.residual[:, frame].max(),
            )
            message = f"{quoted(culprit)} moves a foot {self._length(left, frame)} out of place."
            fix = f"Keep {quoted(culprit)} off the hips and legs."
            numbers = subject.lengths(left, DEFAULT_TOLERANCE * measure.leg_length[0, frame])
            yield subject.finding(rules.OVERRIDDEN, message, fix, **times, **numbers)

    def _slips(self, leg: int) -> Iterator[Finding]:
        subject, measure = self.subject, self.measure
        limit = rules.LOCK_SLIP.threshold(subject.thresholds) * measure.leg_length[leg]
        off = np.maximum(measure.lock_error[leg] * measure.short[leg], measure.dragged[leg])
        for frame, times in subject.ranges(off > limit, off):
            how = "and lets go" if measure.dragged[leg, frame] else "at the leg's full stretch"
            distance = self._length(off[frame], frame)
            message = f"{self._foot(leg)} is pulled {distance} from its anchor {how}."
            joint, numbers = (
                self.footing.soles.legs[leg].ankle.joint,
                subject.lengths(off[frame], limit[frame]),
            )
            yield subject.finding(rules.LOCK_SLIP, message, None, joint, **times, **numbers)

    def _short(self, leg: int, frame: int) -> str:
        measure = self.measure
        wanted, most = measure.drop_wanted[leg, frame], measure.most_drop[frame]
        if wanted <= most:
            left = self._length(measure.residual[leg, frame], frame)
            return f"the leg leaves {self._foot(leg)} {left} from its place"
        needs, may = self._length(wanted, frame), self._length(most, frame)
        return f"{self._foot(leg)} needs the pelvis {needs} lower, and it may drop {may}"

    def _foot(self, leg: int) -> str:
        return self.subject.bone(self.footing.soles.legs[leg].ankle.joint)

    def _length(self, value: Floats | float, frame: int) -> str:
        return self.subject.units.length_text(value, self.measure.leg_length[0, frame])

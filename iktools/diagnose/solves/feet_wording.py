"""Measured feet in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose.solves.feet import FeetMeasure
from iktools.diagnose.solves.reading import NOBODY, Subject
from iktools.errors import quoted
from iktools.maths.arrays import Floats
from iktools.scene.components.footing import Footing
from iktools.scene.components.legs import supports_for


@dataclass(frozen=True, eq=False)
class FeetWording:
    subject: Subject[Any]
    footing: Footing
    measure: FeetMeasure

    def ankle(self, leg: int) -> int:
        return self.footing.soles.legs[leg].ankle.joint

    def foot(self, leg: int) -> str:
        return self.subject.bone(self.ankle(leg))

    def length(self, value: Floats | float, frame: int) -> str:
        return self.subject.units.length_text(value, self.measure.leg_length[0, frame])

    def support_name(self, leg: int, frame: int) -> str | None:
        if (support := int(self.measure.support[leg, frame])) < 0:
            return None
        return supports_for(self.subject.scene, self.subject.entity)[support].name

    def status(self, frame: int) -> str:
        measure, parts = self.measure, []
        own = np.flatnonzero(~measure.claimed[:, frame]).tolist()
        supports = {leg: self.support_name(leg, frame) for leg in own}
        if short := [leg for leg in own if measure.short[leg, frame]]:
            verdict = "too close" if measure.cramped[short[0], frame] else "limited"
            parts.append(f"{verdict}: {self.shortfall(short[0], frame)}")
        if missing := [self.foot(leg) for leg, support in supports.items() if support is None]:
            parts.append(f"no ground under {' and '.join(missing)}")
        if (culprit := measure.spoilt_by[frame]) != NOBODY:
            parts.append(f"overridden: {quoted(self.subject.name_of(culprit))} moved a foot")
        if names := dict.fromkeys(filter(None, supports.values())):
            parts.append(f"grounded on {' and '.join(names)}")
        if self.footing.settings.lock or self.footing.settings.gait:
            parts.append(f"{measure.locked[:, frame].sum()} of {len(measure.locked)} feet locked")
        return "; ".join([*parts, f"pelvis down {self.length(measure.drop[frame], frame)}"])

    def shortfall(self, leg: int, frame: int) -> str:
        measure, foot = self.measure, self.foot(leg)
        if measure.capped[leg, frame]:
            needs = self.length(measure.drop_wanted[leg, frame], frame)
            may = self.length(measure.most_drop[frame], frame)
            return f"the pelvis must drop {needs} for {foot}, and may drop {may}"
        cannot = "fold" if measure.cramped[leg, frame] else "stretch"
        left = self.length(measure.residual[leg, frame], frame)
        return f"the leg cannot {cannot} enough, and leaves {foot} {left} from its place"

"""What clip rules and fixers work with: a motion under test, and the remedies for it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from iktools.diagnose.clip_rules.limb_meter import LimbMeter, Readings
from iktools.diagnose.findings import Finding, NotJudged, Thresholds, bone_keys
from iktools.diagnose.ranges import TimeRange
from iktools.errors import quoted
from iktools.feet.clip_contacts import PLANTED_HEIGHT, Contacts, FootTracks, find_contacts
from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from iktools.rig.tracks import SAME_TIME


@dataclass(frozen=True)
class ClipSettings:
    loops: bool = False
    locomotion: bool | None = None  # None: tell from how the feet move
    thresholds: Thresholds = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Measured:
    """A motion under test. Each measurement is made once, for the first rule that needs it."""

    motion: Motion
    settings: ClipSettings
    meter: LimbMeter

    @classmethod
    def of(cls, motion: Motion, settings: ClipSettings | None = None) -> "Measured":
        return cls(motion, settings or ClipSettings(), LimbMeter(motion.character))

    @property
    def character(self) -> Character:
        return self.motion.character

    @cached_property
    def of_limbs(self) -> Motion:
        """The motion without tracks that cannot move a limb.

        Fingers and faces are most of a clip.
        """
        return self.motion.only(self.meter.joints_in_use)

    @property
    def times(self) -> Floats:
        """The times of the readings."""
        return self.of_limbs.times

    @cached_property
    def readings(self) -> Readings | None:
        """None for a character with no limbs."""
        return self.of_limbs.measure(self.meter.read) if self.meter.limbs else None

    @property
    def limb_readings(self) -> Readings:
        """The readings, for a rule that cannot be judged without limbs."""
        if self.readings is None:
            raise NotJudged("no limbs were found")
        return self.readings

    @property
    def feet(self) -> FootTracks:
        if self.readings is None or self.readings.feet is None:
            raise NotJudged("no legs were found")
        return self.readings.feet

    @cached_property
    def contacts(self) -> Contacts:
        height = self.settings.thresholds.get("foot-slide", {}).get("planted", PLANTED_HEIGHT)
        declared = bool(self.settings.locomotion)
        return find_contacts(self.feet, self.times, self.character, height, declared)

    @property
    def size(self) -> float:
        """The longest limb, or with no limbs half the skeleton's extent."""
        if self.meter.limbs:
            return float(self.meter.rest.lengths.max()) or np.inf
        positions = self.character.rig.rest_world[:, 3, list(self.character.skeleton.bones), 0]
        return 0.5 * vectors.extent(positions) or np.inf

    def sweep(self, joint: int, degrees: float) -> float:
        """The furthest that turning `joint` by `degrees` can move any bone below it."""
        skeleton, points = self.character.skeleton, self.character.rig.rest_world[:, 3, :, 0]
        distances = {joint: 0.0}
        for below, parent in enumerate(skeleton.parents):
            if parent in distances and below != joint:
                distances[below] = distances[parent] + math.dist(
                    points[:, below], points[:, parent]
                )
        rest = self.character.rig.rest_world
        for tip in (
            limb.chain.tip for limb in self.meter.limbs if limb.chain.tip.joint in distances
        ):
            distances[tip.joint] += math.dist(
                tip.position(rest[:, :, tip.joint]).flat, points[:, tip.joint]
            )
        return 2.0 * math.sin(math.radians(min(degrees, 180.0)) / 2.0) * max(distances.values())

    def joint_of(self, finding: Finding) -> int:
        return self.character.skeleton.joint_of_node[finding.node or 0]

    def frames_of(self, findings: Sequence[Finding]) -> Bools:
        """A mask of the motion's frames that the findings cover."""
        times, frames = self.motion.times, np.zeros(len(self.motion.times), dtype=bool)
        for it in findings:
            frames |= (times >= (it.from_ or 0.0) - SAME_TIME) & (
                times <= (it.to or 0.0) + SAME_TIME
            )
        return frames

    def in_frames(self, reading: Floats) -> Floats:
        """Resample a reading to the whole motion's frames, of which there may be more."""
        return np.interp(self.motion.times, self.times, reading)

    def name(self, joint: int) -> str:
        return quoted(self.character.skeleton.label(joint))

    def at(self, joint: int, start: float, end: float, worst: float) -> dict[str, Any]:
        """The keys of a finding that say which bone it is about, and when."""
        return bone_keys(self.character.skeleton, joint) | {
            "clip": self.motion.label,
            "from_": float(start),
            "to": float(end),
            "time": float(worst),
        }

    def during(self, joint: int, span: TimeRange) -> dict[str, Any]:
        return self.at(joint, span.start, span.end, span.worst_time)


@dataclass(frozen=True, eq=False)
class Remedy:
    """A proposed fix for some findings. `mending` verifies it before it is kept."""

    method: str  # what it does, as the subject of a sentence: "pinning the feet"
    motion: Motion
    max_move: float  # the furthest that a joint may move, given the size of the fault
    advance: float = 0.0  # seconds that it moves the keys earlier


@dataclass(frozen=True)
class Fixer:
    """How one rule's findings are mended."""

    remedies: Callable[[Measured, Sequence[Finding]], Iterator[Remedy]]  # the gentlest first
    is_local: bool = False  # it can mend one finding, and leave the others
    doubt: Callable[[Measured, Finding], str] = lambda *_: ""  # why it may be intended, if so

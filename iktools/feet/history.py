"""What feet remember: simulated once from time 0 at the scene's rate, then read at any time."""

from dataclasses import dataclass, fields

import numpy as np

from iktools.feet import contacts, gait, locking, smoothing
from iktools.feet.footholds import Foot, Steps
from iktools.feet.ground import NO_SUPPORT, Ground
from iktools.feet.grounding import Placed, place, sole_normal
from iktools.feet.stance import MARKER, Stance
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Bools, Floats

PLANTED = 0.025  # of the leg's length


@dataclass(frozen=True)
class FootSettings:
    grounding: bool
    max_slope: float  # radians
    max_drop: float | None  # None scales with the legs
    lock: locking.LockSettings | None
    gait: gait.GaitSettings | None

    def lookahead(self, stance: Stance) -> float:
        """How many seconds of the future can change a frame."""
        deepest = float((stance.ray_depth / np.maximum(stance.leg_length, 1e-30)).max())
        seconds = min(deepest, 15.0) / smoothing.EASY_CLIMB + 1.0
        if self.gait:
            seconds += gait.LOOKAHEAD_SECONDS + 2.0 * self.gait.step_duration
        return seconds + (
            2.0 * locking.LOOKAHEAD_SECONDS + self.lock.debounce if self.lock else 0.0
        )


@dataclass(frozen=True, eq=False)
class Easing:
    """Where an edge is near, what the foot does instead of following the surface. (legs, frames)"""

    tilting: Bools
    normal: Floats  # (3, legs, frames)
    climbing: Bools
    level: Floats  # the world Y that the clip's floor is moved to under the foot


@dataclass(frozen=True, eq=False)
class History:
    fps: float
    steps: Steps
    easing: Easing | None

    @property
    def end(self) -> float:
        return float(self.steps.lift.shape[-1] - 1) / self.fps

    def at(self, times: Floats, stance: Stance, ground: Ground) -> tuple[Steps, Easing | None]:
        """Between two simulated frames values are interpolated, and a held foot stays exact."""
        position = np.maximum(times, 0.0) * self.fps
        first = np.floor(position + 1e-6).astype(int)
        fraction = np.maximum(position - first, 0.0)
        second = np.where(fraction > 1e-6, first + 1, first)

        def between(values: Floats) -> Floats:
            mixed: Floats = (
                values[..., first] + (values[..., second] - values[..., first]) * fraction
            )
            return mixed

        def either(flags: Bools) -> Bools:
            return flags[..., first] | flags[..., second]

        steps, anchor = self.steps, self.steps.anchor[..., first]
        kept = steps.locked[..., second] & (anchor == steps.anchor[..., second]).all(axis=0)
        support = np.where(kept, steps.support[..., first], NO_SUPPORT)
        held = transforms.apply_to_point(ground.transforms_of(support), anchor)
        shift = between(steps.shift)
        shift[:2] = np.where(kept, (held - stance.points[:, MARKER])[::2], shift[:2])
        now = Steps(shift, between(steps.lift), support, anchor, steps.dragged[..., first])
        if (easing := self.easing) is None:
            return now, None
        normal = vectors.unit(between(easing.normal))
        return now, Easing(
            either(easing.tilting), normal, either(easing.climbing), between(easing.level)
        )


def simulate(stance: Stance, ground: Ground, settings: FootSettings, fps: float) -> History:
    """`stance` and `ground` hold every frame from time 0."""
    legs, frames = stance.leg_length.shape
    feet = [Foot(stance.of_leg(leg), ground) for leg in range(legs)]
    if settings.gait:
        gait.walk(feet, settings.gait, fps)
    elif lock := settings.lock:
        for leg, foot in enumerate(feet):
            intervals = lock.contacts[leg] if lock.contacts else None
            if intervals is None:
                contact = locking.detect_contact(foot, lock, fps, settings.grounding)
            else:
                contact = contacts.authored(intervals, np.arange(frames) / fps)
            locking.lock(foot, contact, lock, fps, is_stride=intervals is None)
    steps = Steps(
        *(np.stack([getattr(foot.steps, f.name) for foot in feet], axis=-2) for f in fields(Steps))
    )
    easing = _ease(stance.shifted(steps.shift), ground, steps, settings, fps)
    return History(fps, steps, easing)


def floor_level(placed: Placed) -> Floats:
    """(legs, frames): the world Y of the clip's floor under each foot, before it rises."""
    level: Floats = placed.stance.points[1, MARKER] - placed.stance.heights[MARKER]
    return level


def _ease(
    stance: Stance, ground: Ground, steps: Steps, settings: FootSettings, fps: float
) -> Easing | None:
    if not settings.grounding:
        return None
    legs = range(len(stance.leg_length))
    exact = sole_normal(stance, ground, settings.max_slope)
    normal = np.stack([smoothing.eased_normals(exact[:, leg], fps) for leg in legs], axis=1)
    placed = place(stance, ground, normal)
    level, hits = floor_level(placed) + placed.rise, placed.hits

    carried = ground.carried(placed.hit_point, hits.support)
    travel = contacts.steps_on_support(stance.points[:, MARKER], hits.support, ground)
    steepness = np.hypot(hits.normal[0], hits.normal[2]) / np.maximum(hits.normal[1], 0.5)
    natural = np.abs(carried[1] - hits.height) + np.hypot(travel[0], travel[2]) * steepness
    natural = np.concatenate((natural[:, :1], natural[:, :-1]), axis=1)
    planted = stance.lift + steps.lift < PLANTED * stance.leg_length
    floor = stance.points[1, MARKER] - stance.heights[MARKER]
    rates = smoothing.climb_rates(stance.leg_length, floor, fps)
    per_leg = zip(level, hits.hit, planted, natural, rates, strict=True)
    eased = np.array([smoothing.eased_heights(*leg, fps) for leg in per_leg])
    tilting = vectors.length(normal - exact) > 1e-9
    return Easing(tilting, normal, eased > level + 1e-6 * stance.leg_length, eased)

"""The feet's state over time: simulated once from time 0, and then sampled at any time."""

from dataclasses import dataclass

import numpy as np

from iktools.feet import contacts, gait, locking, treads
from iktools.feet.alignment import Alignment
from iktools.feet.contacts import detect_contact
from iktools.feet.easing import Easing, find_easing
from iktools.feet.footholds import Foot, Steps, no_steps
from iktools.feet.ground import NO_SUPPORT, Ground
from iktools.feet.settings import FootSettings
from iktools.feet.stance import MARKER, Stance
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.maths.filters import moving_min

_AIRBORNE = 1.5  # seconds: no jump keeps the feet up for this long, before and after


@dataclass(frozen=True, eq=False)
class History:
    fps: float
    steps: Steps
    easing: Easing | None
    hover: Floats  # (frames,): the nearest that any sole comes to the floor, within a stride or two

    @property
    def end(self) -> float:
        return float(self.steps.lift.shape[-1] - 1) / self.fps

    def hover_at(self, times: Floats) -> Floats:
        return self.hover.take(np.rint(np.maximum(times, 0.0) * self.fps).astype(int))

    def at(self, times: Floats, stance: Stance, ground: Ground) -> tuple[Steps, Easing | None]:
        """Sample it at `times`.

        Values are interpolated, but a locked foot stays exactly on its anchor.
        """
        position = np.maximum(times, 0.0) * self.fps
        first = np.floor(position + 1e-6).astype(int)
        fraction = np.maximum(position - first, 0.0)
        second = np.where(fraction > 1e-6, first + 1, first)

        def between(values: Floats) -> Floats:
            start = values[..., first]
            mixed: Floats = start + (values[..., second] - start) * fraction
            return mixed

        def either(flags: Bools) -> Bools:
            return flags[..., first] | flags[..., second]

        steps, anchor = self.steps, self.steps.anchor[..., first]
        kept = (steps.support[..., second] != NO_SUPPORT) & (
            steps.support[..., first] != NO_SUPPORT
        )
        kept &= (anchor == steps.anchor[..., second]).all(axis=0)
        support = np.where(kept, steps.support[..., first], NO_SUPPORT)
        held = transforms.apply_to_point(ground.transforms_of(support), anchor)
        shift = between(steps.shift)
        shift[:2] = np.where(kept, (held - stance.points[:, MARKER])[::2], shift[:2])
        diagnostics = (each[..., first] for each in (steps.dragged, steps.skid, steps.skating))
        now = Steps(
            shift, between(steps.to_tread), between(steps.lift), support, anchor, *diagnostics
        )
        if (easing := self.easing) is None:
            return now, None
        body = easing.alignment
        return now, Easing(
            tilting=either(easing.tilting),
            normal=vectors.unit(between(easing.normal)),
            climbing=either(easing.climbing),
            level=between(easing.level),
            sinking=either(easing.sinking),
            drop=between(easing.drop),
            alignment=body and Alignment(between(body.turn), between(body.rise)),
        )


def simulate(
    stance: Stance, ground: Ground, active: Bools, settings: FootSettings, fps: float
) -> History:
    """Run locks, gait and easing over every frame from time 0. Feet lock only while `active`."""
    steps = no_steps(*stance.leg_length.shape)
    for run in batches.true_runs(active):
        _step(*batches.take((stance, ground, steps), run), run, settings, fps)
    easing = find_easing(stance, ground, steps, settings, fps) if settings.grounding else None
    lowest = (stance.lift + steps.lift).min(axis=0)
    return History(fps, steps, easing, moving_min(lowest, round(_AIRBORNE * fps)))


def _step(
    stance: Stance, ground: Ground, steps: Steps, run: slice, settings: FootSettings, fps: float
) -> None:
    """Fill in the `steps` of one `run` of frames."""
    legs = range(len(stance.leg_length))
    feet = [Foot(stance.of_leg(leg), ground, steps.of_leg(leg)) for leg in legs]
    if settings.gait:
        gait.walk(feet, settings.gait, fps)
    elif lock := settings.lock:
        for leg, foot in enumerate(feet):
            intervals = lock.contacts[leg] if lock.contacts else None
            if intervals is None:
                contact = detect_contact(foot, lock, fps, settings.grounding)
            else:
                contact = contacts.authored(intervals, np.arange(run.start, run.stop) / fps)
            locking.lock(foot, contact, lock, fps, is_stride=intervals is None)
    if settings.grounding:
        middle = stance.hips.mean(axis=1)
        for foot in feet:
            treads.fit_to_treads(foot, middle, fps)

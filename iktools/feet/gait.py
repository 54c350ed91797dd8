"""A procedural gait: two groups of feet take turns to step under a body that has no walk clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.feet import contacts
from iktools.feet.footholds import Foot, first_frame
from iktools.feet.pelvis import DROP_FOR_A_LOCK, level_reach
from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats, Ints, clamp

STEP_LENGTH, STEP_HEIGHT = 0.65, 0.12
"""Defaults, in leg lengths."""

LOOKAHEAD_SECONDS = 1.0

_MOST_TWIST = np.radians(35.0)
_STANDING_SPEED = 0.02  # leg lengths a second
_SHORTEST_STEP = 0.15  # leg lengths
_TIDY = 0.15  # of a step: a standing foot that is further from home steps back under the body


@dataclass(frozen=True)
class GaitSettings:
    """In world units and seconds. None scales with the leg."""

    groups: tuple[int, ...]  # 0 or 1 for each leg; a group steps together
    step_length: float | None = None
    step_height: float | None = None
    step_duration: float = 0.4  # a fast body makes swings shorter than this


def walk(feet: Sequence[Foot], settings: GaitSettings, fps: float) -> None:
    """Decide every step, and write it into the feet."""
    walkers = [_Walker(foot, settings, fps) for foot in feet]
    groups = [[w for w, g in zip(walkers, settings.groups, strict=True) if g == n] for n in (0, 1)]
    frames, longest_swing = feet[0].frames, max(round(settings.step_duration * fps), 2)
    now, turn = 0, 0
    while now < frames:
        due = [min((w.due(now) for w in group), default=2 * frames) for group in groups]
        if min(due) >= frames:
            break
        turn = turn if due[turn] <= due[1 - turn] else 1 - turn
        # This group must be down again by the time that the other one has to go.
        start = max(now, min(due[turn], due[1 - turn] - longest_swing))
        now = start + min(max(due[1 - turn] - start, 2), longest_swing)
        for walker in groups[turn]:
            walker.step(start, now)
        turn = 1 - turn
    for walker in walkers:
        walker.stand_until(frames)


def _usual_step(foot: Foot) -> Floats:
    """(frames,): shorter for a leg that sprawls, and has little reach to spare."""
    span, longest = (foot.stance.tips - foot.stance.hips)[:, 0], foot.stance.longest[0]
    height = np.maximum(-span[1] - DROP_FOR_A_LOCK * foot.length, 0.0)
    spare = level_reach(longest, height) - np.hypot(span[0], span[2])
    return clamp(2.0 * spare, _SHORTEST_STEP * foot.length, STEP_LENGTH * foot.length)


class _Walker:
    def __init__(self, foot: Foot, settings: GaitSettings, fps: float) -> None:
        self._foot = foot
        self._lookahead = max(round(LOOKAHEAD_SECONDS * fps), 1)
        under = foot.stance.ground_under(foot.ground, foot.marker[:, None]).support[0]
        steps = contacts.steps_on_support(foot.marker, under, foot.ground)[::2]
        self._path = np.cumsum(steps, axis=1) - steps  # where home has got to, over its support
        speed = vectors.length(steps) * fps
        self._standing = speed < _STANDING_SPEED * foot.length
        self._step = np.broadcast_to(settings.step_length or _usual_step(foot), foot.frames)
        height = STEP_HEIGHT * foot.length if settings.step_height is None else settings.step_height
        self._height = np.broadcast_to(height, foot.frames)
        # Two steps make one stride: the swing, and a stance from this far ahead to this far behind.
        half_stance = self._step - 0.5 * speed * settings.step_duration
        longest = 1.0 if settings.step_length else 0.65  # left to itself, a slow walk steps short
        self._range = clamp(half_stance, 0.5 * self._step, longest * self._step)
        self._hold, self._since = foot.hold_at(0, np.zeros(3)), 0

    def due(self, now: int) -> int:
        """The frame by which this foot has to lift."""

        def strained(frames: Ints) -> Bools:
            x, z, yaw = self._foot.held(self._hold, frames)[0]
            allowed = np.where(
                self._standing[frames], _TIDY * self._step[frames], self._range[frames]
            )
            too_far: Bools = (np.hypot(x, z) > allowed) | (np.abs(yaw) > _MOST_TWIST)
            return too_far

        frames = self._foot.frames
        due = first_frame(strained, now, frames)
        return due if due < frames else 2 * frames

    def stand_until(self, frame: int) -> None:
        self._foot.plant(self._hold, np.arange(self._since, min(frame, self._foot.frames)))

    def step(self, start: int, landing: int) -> None:
        """Swing in an arc from the hold at `start` to a new one, found by a ray, at `landing`."""
        foot, last = self._foot, self._foot.frames - 1
        self.stand_until(start + 1)
        down = min(landing, last)
        ahead = self._path[:, min(down + self._lookahead, last)] - self._path[:, down]
        lead = vectors.cap(ahead[:, None], 0.95 * self._range[down])[:, 0]
        old, self._hold, self._since = self._hold, foot.hold_at(down, np.append(lead, 0.0)), landing
        frames = np.arange(start + 1, min(landing, foot.frames))
        progress = (frames - start) / (landing - start)
        behind, before = foot.held(old, frames)[0], foot.held(self._hold, frames)[0]
        foot.steps.shift[:, frames] = behind + (before - behind) * vectors.smoothstep(progress)
        foot.steps.lift[frames] = self._height[frames] * np.sin(np.pi * progress)

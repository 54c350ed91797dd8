"""Running an entity's feet from time 0, once for each playback."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from iktools.feet.ground import Ground, Support
from iktools.feet.history import History, simulate
from iktools.feet.settings import FootSettings
from iktools.feet.stance import Stance
from iktools.maths import batches
from iktools.maths.arrays import Bools
from iktools.scene.components.legs import Soles, ground_for
from iktools.scene.model import Component, frame_times
from iktools.scene.stage import Actor

if TYPE_CHECKING:
    from iktools.scene.components.footing import Footed


@dataclass(eq=False)
class FootMemory:
    """What a playback knows of one entity's feet. No target or pole has a part in it."""

    history: History | None = None
    # By its time and whether it was active. Dragging a hand asks for it again and again.
    last_frame: "tuple[tuple[float, bool], Footed] | None" = None


def memory_of(actor: Actor, soles: Soles) -> FootMemory:
    memory: FootMemory = actor.stage.playback.memory.setdefault(soles, FootMemory())
    return memory


def foot_history(
    actor: Actor, owner: Component, soles: Soles, settings: FootSettings, lookahead: float
) -> History:
    """A history that goes `lookahead` seconds past every time asked for."""
    stage, playback, fps = actor.stage, actor.stage.playback, actor.stage.scene.fps
    needed = max(float(stage.times.max()), playback.horizon, 0.0) + lookahead
    memory = memory_of(actor, soles)
    if memory.history and memory.history.end >= needed - 1.0 / fps:
        return memory.history
    times = frame_times(0.0, np.ceil(needed * fps + 1.0) / fps, fps)
    grounds, sizes = [], []

    def animated_chunks() -> Iterator[tuple[tuple[Stance, Bools], int]]:
        for past in playback.in_chunks(times, stage.unsolved | set(stage.solving)):
            animated = past.actor(actor.entity.name)
            stance = soles.stance(animated, animated.world(), settings.max_drop or 0.0)
            grounds.append(ground_for(past, actor.entity))
            sizes.append(past.frames)
            yield (stance, np.multiply(*past.readiness(actor.entity, owner)) > 0.0), past.frames

    stance, active = batches.gather(animated_chunks(), len(times))
    memory.history = simulate(stance, _joined(grounds, sizes), active, settings, fps)
    return memory.history


def _joined(grounds: list[Ground], sizes: list[int]) -> Ground:
    """All the frames as one ground. A support that never moves keeps its single transform."""

    def joined(parts: tuple[Support, ...]) -> Support:
        is_still = parts[0].to_world.shape[-1] == 1 and sizes[0] > 1
        moves = [part.to_world for part in parts]
        to_world = moves[0] if is_still else batches.concatenate(moves, sizes)
        return Support(parts[0].surface, to_world, np.concatenate([part.present for part in parts]))

    return Ground(tuple(map(joined, zip(*(ground.supports for ground in grounds), strict=True))))

"""Shots of a solved scene: its characters and props, its ground and its targets."""

from functools import partial

import numpy as np

from iktools.feet.ground import Ground
from iktools.maths.arrays import Floats, spread
from iktools.picture.shots import Figure, Shot, rest_floor
from iktools.picture.strips import caption
from iktools.scene.model import Entity
from iktools.scene.stage import Playback, Stage

_FAR = 1e4  # world units over and under a body that its ground is looked for


def scene_shots(
    playback: Playback, subject: Entity, times: Floats, frame_rate: float
) -> list[Shot]:
    """The camera follows `subject`."""
    stage, scene = playback.at(times), playback.scene
    others = [
        it for it in scene.entities if it.character and not it.is_ground and it is not subject
    ]
    cast = {it.name: _figures(stage, it) for it in (subject, *others)}
    targets = [
        (stage.position(target), stage.readiness(entity, component)[1])
        for entity in scene.entities
        for component in entity.components
        for target in component.targets
    ]
    ground, shots = stage.ground_for(subject), []
    is_resting = playback.paused and not subject.captured
    for frame, time in enumerate(times.tolist()):
        present = (name for name in cast if name == subject.name or stage.has_spawned(name)[frame])
        figures = [cast[name][frame] for name in present]
        shots.append(
            Shot(
                "rest pose" if is_resting else caption(time, frame_rate),
                figures,
                partial(_heights, ground, frame) if ground.supports else rest_floor(figures[0]),
                [points[:, frame] for points, ready in targets if ready[frame]],
                time=time,
            )
        )
    return shots


def _figures(stage: Stage, entity: Entity) -> list[Figure]:
    actor = stage.actor(entity.name)
    world, placement = (spread(it, stage.frames) for it in (actor.world(), actor.placement))
    return [
        Figure(actor.character, world[..., frame], placement[..., frame, None], entity.name)
        for frame in range(stage.frames)
    ]


def _heights(ground: Ground, frame: int, points: Floats) -> Floats:
    """The ground under `points`; where there is none, that over them, as for a buried body."""
    ground, starts = ground.during(np.array([frame])), points[..., None]
    under = ground.cast_down(starts, np.array(_FAR))
    over = ground.cast_down(starts + np.array([0.0, _FAR, 0.0])[:, None, None], np.array(_FAR))
    heights: Floats = np.where(under.hit, under.height, np.where(over.hit, over.height, np.nan))
    return heights[:, 0]

"""Trying a fix before it is given: some frames of the scene are solved again with it."""

from dataclasses import replace
from typing import Any

from iktools.maths.arrays import Floats, Ints
from iktools.scene.model import Component, Target
from iktools.scene.reading import Context, Reading
from iktools.scene.stage import Playback, Stage


def staged(
    context: Context[Any],
    frames: Ints,
    changed: Component | None = None,
    moved: tuple[Target, Floats] | None = None,
) -> Stage:
    """Solve those frames with `changed` replacing the component, or with a target `moved`."""
    own, entity = context.component, context.entity
    components = tuple(changed or own if it is own else it for it in entity.components)
    scene = context.scene.with_entity(replace(entity, components=components))
    # What the feet remember depends on no target and on no other component.
    feet = {key: it for key, it in context.memory.items() if not isinstance(key, Component)}
    return Playback(scene, context.paused, memory=feet, moved=moved).at(context.times[frames])


def try_out(
    context: Context[Any],
    frames: Ints,
    changed: Component | None = None,
    moved: tuple[Target, Floats] | None = None,
) -> Reading:
    """The reading that following the fix would give."""
    actor = staged(context, frames, changed, moved).actor(context.entity.name)
    run = next(it for it in actor.runs if it.component is (changed or context.component))
    return run.component.read(actor, run, search=False)

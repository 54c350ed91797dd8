"""A scene file's JSON as a Scene."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, listed, located, quoted, unknown
from iktools.feet.rays import Box, Sphere, Surface
from iktools.formats.files import beside
from iktools.formats.validation import validate
from iktools.maths.arrays import column
from iktools.rig.character import Character
from iktools.rig.clip import Clip, find_clips
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, build_skeleton
from iktools.scene import values
from iktools.scene.components.table import bind_components
from iktools.scene.keyed import constant
from iktools.scene.library import Library
from iktools.scene.model import Entity, Layer, Scene
from iktools.scene.spec import EntitySpec, InlineBone, SceneSpec


@dataclass(frozen=True)
class ModelOverride:
    """Another file, roles or pose for one entity: the named one, else the only rigged one."""

    entity: str | None = None
    model: Path | None = None
    roles: tuple[tuple[str, str], ...] = ()
    pose: Path | None = None


def build_scene(
    data: Any, path: Path, library: Library | None = None, override: ModelOverride | None = None
) -> Scene:
    """`data` is the parsed JSON of the file `path`, from whose folder it refers to others."""
    library = library or Library()
    with located(path):
        spec = validate(SceneSpec, data)
        if repeated := [
            n for n, count in Counter(e.name for e in spec.entities).items() if count > 1
        ]:
            raise InputError(f"entities: more than one is called {quoted(repeated[0])}")
        specs = _overridden(spec.entities, override) if override else spec.entities
        entities = [
            _entity(entity, f"entities[{index}]", path.parent, library)
            for index, entity in enumerate(specs)
        ]
        # Parents and components name other entities, so they are bound once all of those exist.
        bare = Scene(tuple(entities), path, spec.fps, spec.duration, spec.unit)
        entities = list((bare := bare.with_captured_targets()).entities)
        in_world = {name for it in entities if it.capture for name in it.capture.targets}
        for index, each in enumerate(specs):
            with located(f"entities[{index}].parent"):
                parent = bare.attachment(each.parent) if each.parent else None
            if each.name in in_world or ((own := entities[index].capture) and own.is_placed):
                parent = None  # a pose file gives places in the world
            components = bind_components(bare, entities[index], each.components)
            notes = (*each.notes, *entities[index].notes)
            entities[index] = replace(
                entities[index], parent=parent, components=components, notes=notes
            )
        scene = replace(bare, entities=tuple(entities))
        _require_no_parent_cycle(scene)
    return scene


def _overridden(specs: list[EntitySpec], override: ModelOverride) -> list[EntitySpec]:
    rigs = [spec for spec in specs if (spec.model or spec.bones) and not spec.ground]
    names = [spec.name for spec in rigs if spec.components or spec.animation or spec.pose]
    names = [override.entity] if override.entity else names or [spec.name for spec in rigs]
    if len(names) != 1:
        choices = f"Name one of {listed(names)}, with --scene." if names else "This scene has none."
        what = "a pose file needs" if override.pose else "another model or other roles need"
        raise InputError(f"{what} one rigged entity. {choices}")

    def changed(spec: EntitySpec) -> EntitySpec:
        model = {"model": str(override.model.absolute()), "bones": None} if override.model else {}
        pose = {"pose": str(override.pose.absolute()), "clips": []} if override.pose else {}
        return spec.model_copy(update={**model, **pose, "roles": spec.roles | dict(override.roles)})

    return [changed(spec) if spec.name == names[0] else spec for spec in specs]


def _entity(spec: EntitySpec, place: str, folder: Path, library: Library) -> Entity:
    character = None
    if spec.model:
        with located(f"{place}.model"):
            library.rig(beside(folder, spec.model), spec.stated)
        with located(place):
            character = library.character(beside(folder, spec.model), spec.roles, spec.stated)
    elif spec.bones:
        with located(f"{place}.bones"):
            rig = _inline_rig(spec.bones)
        with located(f"{place}.roles"):
            character = Character(rig, spec.roles)
    with located(f"{place}.model"):
        surface = _surface(spec, character, library)
    entity = Entity(
        name=spec.name,
        position=values.keyed_numbers(spec.position),
        rotation=values.keyed_rotation(spec.rotation),
        scale=constant(np.ravel(spec.scale)),
        character=character,
        surface=surface,
        is_ground=spec.ground,
        spawn_at=-np.inf if spec.spawn_at is None else spec.spawn_at,
    )
    if spec.clips and character:
        with located(f"{place}.clips"):
            entity = replace(entity, checked_clips=_listed_clips(character, spec, folder, library))
    if spec.pose:
        with located(f"{place}.pose"):
            return library.with_captured_pose(entity, beside(folder, spec.pose))
    with located(f"{place}.animation"):
        return _with_layers(entity, spec, folder, library)


def _listed_clips(
    character: Character, spec: EntitySpec, folder: Path, library: Library
) -> tuple[Clip, ...]:
    """They are in the same file as the entity's animation."""
    played = (
        next(iter(spec.animation), None) if isinstance(spec.animation, list) else spec.animation
    )
    if played is None or played.source is None:
        return tuple(find_clips(character.rig.clips, spec.clips))
    source = beside(folder, played.source)
    return tuple(
        library.clip(character, f"@{it.index}", source, spec.stated, played.retarget)[0]
        for it in find_clips(library.rig(source, spec.stated).clips, spec.clips)
    )


def _surface(spec: EntitySpec, character: Character | None, library: Library) -> Surface | None:
    if spec.shape:
        return Box(spec.shape.box) if spec.shape.box else Sphere(spec.shape.sphere or 0.0)
    return library.terrain(character.rig) if character and spec.ground else None


def _with_layers(entity: Entity, spec: EntitySpec, folder: Path, library: Library) -> Entity:
    if not spec.animation or entity.character is None:
        return entity
    layers = []
    notes: dict[str, None] = {}
    for each in spec.animation if isinstance(spec.animation, list) else [spec.animation]:
        source = beside(folder, each.source) if each.source else None
        clip, unmatched = library.clip(
            entity.character, each.clip, source, spec.stated, each.retarget
        )
        weight = values.keyed_numbers(each.weight)
        layers.append(Layer(clip, each.speed, each.offset, each.loop, weight))
        notes |= dict.fromkeys(unmatched)
    return replace(entity, layers=tuple(layers), notes=tuple(notes))


def _inline_rig(bones: list[InlineBone]) -> Rig:
    names = [bone.name for bone in bones]
    index_of, uses = {name: index for index, name in enumerate(names)}, Counter(names)

    def parent_of(bone: InlineBone) -> int:
        if isinstance(bone.parent, int):
            if bone.parent >= len(bones):
                raise InputError(f"there is no bone at position {bone.parent}")
            return bone.parent
        if bone.parent is not None and uses[bone.parent] > 1:
            raise InputError(f"several bones are called {quoted(bone.parent)}. Give its position.")
        if bone.parent is not None and bone.parent not in index_of:
            raise unknown("bone", bone.parent, names)
        return NO_PARENT if bone.parent is None else index_of[bone.parent]

    parents = []
    for bone in bones:
        with located(f"the parent of {quoted(bone.name)}"):
            parents.append(parent_of(bone))
    rest = Pose(
        np.stack([column(bone.position) for bone in bones], axis=1),
        np.stack([values.quaternion(bone.rotation) for bone in bones], axis=1),
        np.stack([column(np.ravel(bone.scale)) for bone in bones], axis=1),
    )
    rig = Rig(build_skeleton(names, parents, rest))
    rig.require_sane_size()
    return rig


def _require_no_parent_cycle(scene: Scene) -> None:
    for index, entity in enumerate(scene.entities):
        with located(f"entities[{index}].parent"):
            above, depth = entity, 0
            while above.parent:
                above, depth = scene.by_name[above.parent.entity], depth + 1
                if above is entity:
                    raise InputError(
                        f"{quoted(entity.name)} is its own ancestor: a cycle of parents"
                    )
                capacity.ENTITY_NESTING.require(depth)

"""Component specs as components. One that cannot resolve becomes `Unresolved`."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from iktools.errors import InputError, located, quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, chain_between, chain_through, last_two_segments
from iktools.rig.character import Character
from iktools.rig.pose import Marker
from iktools.rig.references import fold
from iktools.scene.components.aim import Aim
from iktools.scene.components.chain import ChainComponent
from iktools.scene.components.look_at import LookAt
from iktools.scene.components.trunk import spine_below
from iktools.scene.components.unresolved import Unresolved
from iktools.scene.loading import values
from iktools.scene.loading.constraints import bind_limit, constraints_by_joint
from iktools.scene.loading.full_body import bind_full_body
from iktools.scene.model import Component, Entity, Scene
from iktools.scene.reaching import free_reacher
from iktools.scene.schema.components import IKAim, IKChain, IKLimb, IKLookAt, IKRig

Spec = IKLimb | IKChain | IKLookAt | IKAim | IKRig

_PLANE_NORMALS = {"yz": 0, "xz": 1, "xy": 2, None: None}


def bind_components(scene: Scene, entity: Entity, specs: Sequence[Spec]) -> tuple[Component, ...]:
    bound: dict[int, Component] = {}
    names = _names(specs)
    # An IKRig comes last, since it has to know which legs other components drive.
    for index, spec in sorted(enumerate(specs), key=lambda entry: entry[1].type == "IKRig"):
        common: dict[str, Any] = {
            "type": spec.type,
            "name": names[index],
            "weight": values.keyed_numbers(spec.weight),
        }
        try:
            bound[index] = _bind(scene, entity, spec, common, list(bound.values()))
        except InputError as error:
            bound[index] = Unresolved(**common, error=str(error))
    return tuple(bound[index] for index in range(len(specs)))


def _names(specs: Sequence[Spec]) -> list[str]:
    """A component with no name goes by its limb or its type, numbered if that repeats."""
    taken = Counter(spec.name for spec in specs if spec.name)
    names = []
    for spec in specs:
        name = spec.name or (fold(spec.role) if isinstance(spec, IKLimb) else "") or spec.type
        if not spec.name:
            taken[name] += 1
            name += f"#{taken[name]}" if taken[name] > 1 else ""
        names.append(name)
    return names


def _bind(
    scene: Scene, entity: Entity, spec: Spec, common: dict[str, Any], others: list[Component]
) -> Component:
    character = entity.character
    if character is None:
        raise InputError(f'the entity {quoted(entity.name)} has no "model" or "bones" to solve')
    if isinstance(spec, IKRig):
        return bind_full_body(scene, character, spec, common, others)
    with located("target"):
        common = common | {"target": values.target(scene, spec.target)}
    if isinstance(spec, IKLookAt):
        return _look_at(character, spec, common)
    if isinstance(spec, IKAim):
        return _aim(character, spec, common)
    return _chain(scene, character, spec, common)


def _named_chain(character: Character, spec: IKLimb | IKChain) -> BoneChain:
    if isinstance(spec, IKLimb):
        return character.limb(spec.role)
    if spec.bones:
        return chain_through(character.skeleton, [character.find(bone) for bone in spec.bones])
    root, tip = (character.find(bone or "") for bone in (spec.root_bone, spec.tip_bone))
    return chain_between(character.rig, character.limbs, root, tip)


def _chain(
    scene: Scene, character: Character, spec: IKLimb | IKChain, common: dict[str, Any]
) -> ChainComponent:
    named = chain = _named_chain(character, spec)
    settings: dict[str, Any] = {"tolerance": spec.tolerance, "soften": spec.soften}
    normal = None
    if isinstance(spec, IKChain):
        normal = _PLANE_NORMALS[spec.plane]
        settings |= {"solver": spec.solver, "passes": spec.iterations, "plane_normal": normal}
        if spec.solver == "twoBone" and len(chain.joints) < 2:
            raise InputError("twoBone needs two segments, and this chain has one")
        if spec.solver == "twoBone":
            chain = last_two_segments(character.rig, character.body, named)
    constraints = constraints_by_joint(character, named, spec.constraints)
    bound = [
        bind_limit(character, chain, index, constraints.get(joint), normal)
        for index, joint in enumerate(chain.joints)
    ]
    free = free_reacher(character, chain)
    reacher = replace(
        free,
        limits=tuple(each.limit for each in bound),
        hinge_sources=tuple(
            each.source if each.limit else usual
            for each, usual in zip(bound, free.hinge_sources, strict=True)
        ),
        fixed=tuple(sorted(set(named.joints) - set(chain.joints))),
        **settings,
    )
    on_end = None if chain.end is None else constraints.get(chain.end)
    with located("pole"):
        pole = None if spec.pole is None else values.target(scene, spec.pole)
    return ChainComponent(
        **common,
        reacher=reacher,
        pole=pole,
        rotation_weight=values.keyed_numbers(spec.rotation_weight),
        end_limit=bind_limit(character, chain, len(chain.joints), on_end, None).limit,
    )


def _look_at(character: Character, spec: IKLookAt, common: dict[str, Any]) -> LookAt:
    if spec.bones:
        *body, head = chain_through(character.skeleton, [*map(character.find, spec.bones)]).bones
    elif "head" in character.role_joints:
        head = character.role_joints["head"]
        body = spine_below(character, head)
    else:
        raise InputError('no bone has the role "head". List the "bones", from body to head.')
    return LookAt(
        **common,
        eye=Marker(head),
        axis=values.direction(spec.forward) if spec.forward else _facing_in(character, head),
        max_angle=math.radians(spec.max_angle),
        body=tuple(body),
        body_weight=spec.body_weight,
    )


def _aim(character: Character, spec: IKAim, common: dict[str, Any]) -> Aim:
    bone = character.find(spec.bone)
    axis = values.direction(spec.axis) if spec.axis else _facing_in(character, bone)
    up = values.direction(spec.up) if spec.up else None
    if up is not None and vectors.length(vectors.cross(axis, up))[0] < 1e-3:
        raise InputError('"up" lies along "axis". Both are in the bone; choose one across it.')
    x, y, z = spec.offset
    eye = Marker(bone, (x, y, z))
    return Aim(**common, eye=eye, axis=axis, max_angle=math.radians(spec.max_angle), up=up)


def _facing_in(character: Character, joint: int) -> Floats:
    """The rig's facing as an axis of `joint`, in the rest pose."""
    to_joint = transforms.inverse(character.rig.rest_world[:, :, joint])
    return vectors.unit_or(transforms.apply_to_vector(to_joint, character.body.forward), vectors.Z)

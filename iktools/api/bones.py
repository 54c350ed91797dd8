"""`iktools bones`: what the bones are called, which role each has, and where it is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

from iktools.api.arguments import PathLike
from iktools.api.pose_flags import PoseOptions
from iktools.api.reports import PoseReport
from iktools.api.subjects import one_time, open_subject
from iktools.diagnose.units import Units
from iktools.errors import listed, nearest, quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, Point, Record, Rotation
from iktools.rig.character import Character
from iktools.rig.roles.body import RoleSource
from iktools.scene.model import Entity
from iktools.scene.stage import Actor

FROM_ROLES = "its roles"


@dataclass(frozen=True)
class LocalTransform(Record):
    translation: Point
    rotation: Rotation
    scale: Point


@dataclass(frozen=True)
class Bone(Record):
    node: int
    name: str
    parent: int | None
    role: str | None
    position: Point
    rotation: Rotation
    local: LocalTransform


@dataclass(frozen=True)
class ClipSummary(Record):
    name: str
    index: int
    duration: float


@dataclass(frozen=True)
class RoleSummary(Record):
    bone: str
    node: int
    source: RoleSource
    reason: str


@dataclass(frozen=True)
class LegSummary(Record):
    name: str
    bones: Sequence[str]  # from its root to its foot
    reason: str


@dataclass(frozen=True, kw_only=True)
class BonesReport(PoseReport):
    command: str = "bones"
    entity: str
    clips: Sequence[ClipSummary]
    model_to_world: float
    humanoid: bool
    facing: Point | None  # of the rest pose, in the world
    roles: Mapping[str, RoleSummary]
    legs: Sequence[LegSummary]
    twists: Mapping[str, Sequence[str]]  # by the role of the segment whose roll they spread
    bones: Sequence[Bone]
    filter: str | None = field(metadata=NOT_IN_JSON)
    bone_count: int = field(metadata=NOT_IN_JSON)


def bones(
    subject: PathLike,
    filter: str | None = None,
    *,
    solved: bool = False,
    time: float = 0.0,
    **options: Unpack[PoseOptions],
) -> BonesReport:
    """The bones of a rig in its animated pose, or with `solved` in the pose after IK."""
    opened, times = open_subject(subject, **options), one_time(time)
    entity, units = opened.rigged(), opened.units
    unsolved = frozenset(() if solved else [entity.name])
    header = opened.header([entity], times)
    header["notes"] += tuple(_unsolved(entity)) if solved else ()
    assert entity.character is not None
    if opened.paused and (zero := entity.character.rig.declared.zero_pose) and not solved:
        as_stored = replace(entity, captured=zero, layers=())
        opened = replace(opened, scene=opened.scene.with_entity(as_stored), paused=False)
        header["notes"] += ("This is the zero pose. For IK the body rests on its motion's floor.",)
    actor = opened.playback(times).at(times, unsolved).actor(entity.name)
    character, skeleton, body = actor.character, actor.skeleton, actor.character.body
    shown = list(skeleton.bones)
    if filter is not None:
        from iktools.rig.search import matching_bones

        shown = matching_bones(character, filter)
        header["notes"] += () if shown else (_no_match(character, filter),)
    forward = units.space.point_out(transforms.apply_to_vector(actor.placement, body.forward))
    x, y, z = vectors.unit(forward)[:, 0].tolist()
    return BonesReport(
        **header,
        entity=entity.name,
        clips=[ClipSummary(clip.label, clip.index, clip.duration) for clip in character.rig.clips],
        model_to_world=units.length(actor.model_to_world[0]),
        humanoid=body.is_humanoid,
        facing=(x, y, z) if body.is_humanoid else None,
        roles={
            name: RoleSummary(
                skeleton.label(role.joint), skeleton.nodes[role.joint], role.source, role.reason
            )
            for name, role in body.roles.items()
        },
        legs=[
            LegSummary(it.name, [*map(skeleton.label, it.chain.bones)], it.reason or FROM_ROLES)
            for it in character.legs
        ],
        twists={
            role: [skeleton.label(it.joint) for it in twists]
            for role, twists in body.twists.items()
        },
        bones=bone_records(actor, actor.world(), 0, shown, units),
        filter=filter,
        bone_count=len(skeleton.bones),
    )


def _unsolved(entity: Entity) -> Iterator[str]:
    """Notes on why a pose asked for with --solved lacks some IK."""
    if not entity.components:
        yield f"{entity.name} has no IK components, so --solved changes nothing."
    for component in entity.components:
        if component.error:
            yield f"This pose lacks {quoted(component.name)}, which is in error: {component.error}"


def bone_records(
    actor: Actor, world: Floats, frame: int, joints: Sequence[int], units: Units
) -> list[Bone]:
    """`joints` in one frame of the actor's pose, whose transforms are `world`."""
    skeleton, space, pose, picked = actor.skeleton, units.space, actor.pose, list(joints)
    role_of = {joint: role for role, joint in actor.character.role_joints.items()}
    here = world[:, :, picked, frame]
    columns = (
        space.point_out(here[:, 3]),
        space.rotation_out(transforms.rotation_of(here)),
        space.point_out(pose.translation[:, picked, frame]),
        space.rotation_out(pose.rotation[:, picked, frame]),
        space.scale_out(pose.scale[:, picked, frame]),
    )
    rows = zip(picked, *(map(tuple, array.T.tolist()) for array in columns), strict=True)
    return [
        Bone(
            node=skeleton.nodes[joint],
            name=skeleton.label(joint),
            parent=None
            if (above := skeleton.parent_bone(joint)) is None
            else skeleton.nodes[above],
            role=role_of.get(joint),
            position=position,
            rotation=rotation,
            local=LocalTransform(*local),
        )
        for joint, position, rotation, *local in rows
    ]


def _no_match(character: Character, query: str) -> str:
    close = nearest(query, [*character.skeleton.names, *character.role_joints])
    return f"No bone matches {quoted(query)}." + (
        f" Did you mean {listed(close)}?" if close else ""
    )

"""From a pose in the world to the local transforms that an engine sets."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from iktools.api.arguments import PathLike, numbers
from iktools.api.bones import LocalTransform
from iktools.api.pose_flags import PoseOptions
from iktools.api.subjects import one_time, open_subject
from iktools.errors import InputError, located, quoted
from iktools.ik.posing import local_rotation
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats, column
from iktools.maths.spaces import Space
from iktools.rig.skeleton import NO_PARENT

WorldPlace = tuple[Sequence[float], Sequence[float]]
"""A position, and a rotation as `[x, y, z, w]`."""


def local_transforms(
    subject: PathLike,
    world: Mapping[str, WorldPlace],
    *,
    time: float = 0.0,
    **options: Unpack[PoseOptions],
) -> dict[str, LocalTransform]:
    """The transform, relative to its glTF parent, that puts each bone of `world` in its place.

    `world` maps bone references to (position, rotation), as `bones` reports them. The result has
    the same keys. Scales, and the bones that `world` leaves out, stay as `bones` would show them.
    """
    opened, times = open_subject(subject, **options), one_time(time)
    name, space = opened.rigged().name, opened.units.space
    actor = opened.playback(times).at(times, frozenset([name])).actor(name)
    with located(opened.path):
        joints = {reference: actor.character.find(reference) for reference in world}
    if len(set(joints.values())) < len(joints):
        raise InputError("world: two of its keys mean the same bone")
    places = {joints[key]: _place_in(space, key, place) for key, place in world.items()}
    posed, placed, found = actor.pose.transforms(), {NO_PARENT: actor.placement}, {}
    for joint, parent in enumerate(actor.skeleton.parents):
        local = posed[:, :, joint]
        if joint in places:
            found[joint] = _local(placed[parent], actor.pose.scale[:, joint], *places[joint])
            local = transforms.compose(*found[joint])
        placed[joint] = transforms.multiply(placed[parent], local)
    return {reference: _record(space, *found[joint]) for reference, joint in joints.items()}


def _place_in(space: Space, reference: str, place: WorldPlace) -> tuple[Floats, Floats]:
    with located(quoted(reference)):
        if len(place) != 2:
            raise InputError("expected a position and a rotation")
        position = column(numbers("position", place[0], [3]))
        rotation = column(numbers("rotation", place[1], [4]))
        if not rotation.any():
            raise InputError("rotation: a quaternion may not be all zeros")
    return space.point_in(position), quaternions.normalise(space.rotation_in(rotation))


def _local(
    parent: Floats, scale: Floats, position: Floats, rotation: Floats
) -> tuple[Floats, Floats, Floats]:
    translation = transforms.apply_to_point(transforms.inverse(parent), position)
    return translation, local_rotation(parent, scale, rotation), scale


def _record(space: Space, translation: Floats, rotation: Floats, scale: Floats) -> LocalTransform:
    parts = space.point_out(translation), space.rotation_out(rotation), space.scale_out(scale)
    return LocalTransform(*(tuple(part[:, 0].tolist()) for part in parts))

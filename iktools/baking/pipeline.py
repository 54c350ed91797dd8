"""The order of a bake: the clips, their feet pinned, the components, and then root motion.

Feet are pinned before the components run, so that a hand stays on its target when the pelvis
drops, and grounding starts from feet that stand still.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from iktools.baking import takes
from iktools.baking.model_file import ModelFile
from iktools.baking.pinning import Pinned, pin_feet, planting_of
from iktools.baking.root_motion import RootMotion, find_carriers, moves, travel_of
from iktools.baking.takes import Take
from iktools.diagnose.units import Units
from iktools.errors import InputError
from iktools.feet.planted import Planting
from iktools.maths.arrays import Floats
from iktools.scene.model import Entity
from iktools.scene.stage import Playback


@dataclass(frozen=True, eq=False)
class Version:
    """The motion before or after the bake."""

    take: Take  # its pose is as the clip would hold it
    planting: Planting | None  # with the entity's movement; None for a rig with no legs


@dataclass(frozen=True, eq=False)
class Baked:
    before: Version
    after: Version
    pinned: Pinned | None


def bake_motion(
    playback: Playback,
    entity: Entity,
    model: ModelFile,
    times: Floats,
    units: Units,
    *,
    lock_feet: bool,
    fold_root: bool,
) -> Baked:
    scene, character = playback.scene, entity.character
    assert character is not None
    record = partial(takes.record, name=entity.name, times=times, units=units)
    # Solved first if it can be, so that the measuring pass shares its simulation of the feet.
    solved = record(playback, search=True) if entity.components and not lock_feet else None
    animated = record(replace(playback, scene=takes.without_ik(scene, entity)), search=False)
    root = RootMotion(character.skeleton, [], travel_of(animated.placement))
    if moves(animated.placement) and (fold_root or _walks_the_world(entity)):
        carriers = find_carriers(character.rig, animated.pose, model.is_skinned())
        root = replace(root, carriers=carriers)

    def version(take: Take) -> Version:
        in_world = root.folded(take.pose)
        as_written = replace(take, pose=in_world) if fold_root else take
        return Version(as_written, planting_of(character, in_world, times))

    before, pinned = version(animated), None
    if lock_feet:
        if before.planting is None:
            raise InputError(
                "--lock-feet: found no legs. If the rig is a biped, name its bones with --roles."
            )
        pinned = pin_feet(character, root.folded(animated.pose), times, before.planting)
        solved = replace(animated, pose=root.unfolded(pinned.pose))
        if entity.components:
            scene = takes.playing(scene, entity, times, solved.pose)
            solved = record(replace(playback, scene=scene, memory={}), search=True)
    return Baked(before, version(solved or animated), pinned)


def _walks_the_world(entity: Entity) -> bool:
    """Whether its own movement counts as slide. A passenger's does not, and shear cannot."""
    sizes = np.abs(entity.scale.values)
    return entity.parent is None and bool(sizes.min() == sizes.max())

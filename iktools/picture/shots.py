"""What a picture shows: posed characters at one moment, in the world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from iktools.feet.soles import sole_level
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.character import Character
from iktools.rig.skin import Mesh, posed_vertices

Heights = Callable[[Floats], Floats]
"""The height of the ground under each of some points (3, points), and NaN where there is none."""


@dataclass(frozen=True, eq=False)
class Figure:
    """One character in one pose."""

    character: Character
    world: Floats  # (3, 4, joints)
    placement: Floats  # (3, 4, 1): where the model stands, which `world` includes
    name: str | None = None  # of its entity

    @cached_property
    def surfaces(self) -> list[tuple[Mesh, Floats]]:
        """Each mesh with its posed vertices (3, vertices)."""
        meshes = self.character.rig.readable_meshes
        return [(mesh, posed_vertices(mesh, self.world)) for mesh in meshes]

    @cached_property
    def bones(self) -> Floats:
        """(3, [start, end], bones). A limb with no hand or foot below it ends at its tip."""
        tips = [limb.chain.tip for limb in self.character.limbs.values()]
        world = self.world[..., None]
        ends = [
            np.stack((world[:, 3, tip.joint], tip.position(world[:, :, tip.joint])), axis=1)
            for tip in tips
            if tip.is_virtual
        ]
        return np.concatenate([self.world[:, 3][:, _links(self.character)], *ends], axis=2)

    @cached_property
    def points(self) -> Floats:
        """(3, points): all that has to be in the frame."""
        surfaces = [vertices for _, vertices in self.surfaces]
        points = np.hstack([self.bones.reshape(3, -1), *surfaces])
        return points if points.size else self.world[:, 3]

    @property
    def left(self) -> Floats:
        """(3, 1): the level way to the model's left as it is placed, however its pose turns it."""
        left = transforms.apply_to_vector(self.placement, self.character.body.left)
        return vectors.unit_or(vectors.reject(left, vectors.UP), vectors.X)


@dataclass(frozen=True, eq=False)
class Mark:
    """A numbered ring round the place of a finding."""

    point: Floats  # (3,)
    label: str
    severity: str


@dataclass(frozen=True, eq=False)
class Shot:
    """The camera follows the first of `figures`."""

    caption: str
    figures: Sequence[Figure]
    ground: Heights | None = None
    targets: Sequence[Floats] = ()  # each (3,)
    marks: Sequence[Mark] = ()
    time: float = 0.0


def rest_floor(figure: Figure) -> Heights:
    """The level floor that the model rests on. With no legs to tell, that is at its origin."""
    character, (_, scale, _, height) = figure.character, figure.placement[1, :, 0]
    level = sole_level(character.neutral_rig, character.legs) if character.legs else 0.0
    return lambda points: np.full(points.shape[1], scale * level + height)


@lru_cache(maxsize=16)
def _links(character: Character) -> Ints:
    """([parent, child], links). A humanoid's root and IK controls would only hide its body."""
    skeleton, drawn = character.skeleton, set(character.role_joints.values())
    is_scenery = not (character.rig.has_skin or character.rig.clips) and character.rig.path
    links = []
    for bone in () if is_scenery and not drawn else skeleton.bones:
        if not character.body.is_humanoid or skeleton.parents[bone] in drawn:
            drawn.add(bone)
            if (parent := skeleton.parent_bone(bone)) is not None:
                links.append((parent, bone))
    return np.array(links, dtype=int).reshape(-1, 2).T

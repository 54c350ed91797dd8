"""Everything that one rig file holds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from iktools.capacity import LARGEST_PRODUCT
from iktools.errors import InputError, quoted
from iktools.maths import transforms
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton
from iktools.rig.skin import Mesh
from iktools.rig.skin_map import SkinMap

METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


@dataclass(frozen=True, eq=False)
class Declared:
    """What a file says about itself. None, or empty, where it says nothing."""

    roles: Mapping[str, int] = field(default_factory=dict)  # role: joint
    facing: Floats | None = None  # (3, 1), at rest
    t_pose: bool = False  # it rests in a T-pose, standing on its origin
    clips_by_role: bool = False  # its clips are for any humanoid, and only roles carry motion
    unit: float | None = None  # metres in one of the file's own units
    lacks_unit: bool = False  # its format has none, and the user has stated none
    frame_rate: float | None = None
    space_notes: Mapping[str, str] = field(default_factory=dict)  # on what holds in a `--space`
    zero_pose: Pose | None = None  # the pose that it stores, if that is not fit to be the rest pose


@dataclass(frozen=True)
class Stated:
    """The unit and up axis that the user gives for a file whose format stores neither."""

    unit: float | None = None  # metres in one of its units
    up: str | None = None  # "y" or "z"


UNSTATED = Stated()


def metres_in(unit: str | float) -> float:
    """`unit` is the name of one, or a number of metres."""
    with suppress(ValueError):
        metres = METRES_IN.get(str(unit).strip().lower()) or float(unit)
        if 1e-9 <= metres <= 1e9:
            return metres
    raise InputError(f"expected m, cm, mm, in or the metres in one unit, not {quoted(unit)}")


class Original(Protocol):
    """The file as its format read it, from which the format can patch a copy."""

    def side_files(self) -> Iterable[Path]:
        """The other files that it keeps data in."""


@dataclass(frozen=True, eq=False)
class Rig:
    skeleton: Skeleton
    clips: Sequence[Clip] = ()
    path: Path | None = None  # None for a skeleton written into a scene
    has_skin: bool = False
    declared: Declared = Declared()
    read_meshes: Callable[[], Sequence[Mesh]] = tuple  # called once, on first use
    original: Original | None = None
    format: str = ""  # that of its file, by its first suffix
    notes: Sequence[str] = ()  # sentences on how the file was read
    unapplied: Sequence[str] = ()  # clauses on what moves its bones in an engine, and not here
    reweighted: frozenset[int] = frozenset()  # joints whose meshes' weights are not the file's

    @property
    def caveats(self) -> tuple[str, ...]:
        """Sentences for any report that poses it."""
        return (*self.notes, *(f"{it}." for it in self.unapplied))

    @cached_property
    def meshes(self) -> Sequence[Mesh]:
        return self.read_meshes()

    @cached_property
    def mesh_error(self) -> InputError | None:
        """Most work goes on without the meshes."""
        try:
            _ = self.meshes
        except InputError as error:
            return error
        return None

    @property
    def mesh_problem(self) -> str | None:
        """Why the meshes cannot be decoded, as a clause."""
        cause = str(self.mesh_error).removeprefix(f"{self.path}: ").rstrip(".")
        return f"the mesh cannot be read: {cause}" if self.mesh_error else None

    @property
    def readable_meshes(self) -> Sequence[Mesh]:
        return () if self.mesh_problem else self.meshes

    @cached_property
    def skin(self) -> SkinMap:
        """The skinned meshes. It is falsy if there is none that can be read."""
        return SkinMap(self.readable_meshes if self.has_skin else (), len(self.skeleton))

    @cached_property
    def rest_world(self) -> Floats:
        """(3, 4, joints, 1): the rest pose in the file's own space."""
        return world_transforms(self.skeleton, self.skeleton.rest)

    @cached_property
    def bind_world(self) -> Floats:
        """The same of the bind pose, which Blender's importers make an armature's rest pose.

        A joint stays at rest in its parent unless one skin is bound to both. Then it has no scale.
        """
        world, local = self.rest_world.copy(), self.skeleton.rest.transforms()
        for joint, parent in enumerate(self.skeleton.parents):
            if parent != NO_PARENT:
                own = local[:, :, joint]
                if (binds := self.skin.inverse_binds(parent, joint)).size:
                    own = transforms.multiply(binds[..., :1], transforms.inverse(binds[..., 1:]))
                    own = transforms.compose(*transforms.decompose(own)[:2], np.ones((3, 1)))
                world[:, :, joint] = transforms.multiply(world[:, :, parent], own)
        return world

    def resting_in(self, rest: Pose) -> "Rig":
        """A copy with another rest pose. Its clips play as before."""
        skeleton = replace(self.skeleton, rest=rest)
        return replace(self, skeleton=skeleton, read_meshes=lambda: self.meshes)

    def require_sane_size(self) -> None:
        with np.errstate(all="ignore"):
            if not (np.abs(self.rest_world) <= LARGEST_PRODUCT).all():
                raise InputError("the scales of its nodes multiply to an absurdly large size")


def has_sane_scales(skeleton: Skeleton, pose: Pose) -> bool:
    """Whether the scales down every line of joints stay small enough to calculate with."""
    scales = pose.scale if pose.scale.strides[-1] else pose.scale[..., :1]  # one frame, repeated
    largest = np.maximum(scales.max(axis=(0, 2)), -scales.min(axis=(0, 2)))
    products: list[float] = []
    for parent, scale in zip(skeleton.parents, largest.tolist(), strict=True):
        products.append(scale if parent == NO_PARENT else scale * products[parent])
    return all(product <= LARGEST_PRODUCT for product in products)

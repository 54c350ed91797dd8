"""Which bone carries which part of the skin, over all of a rig's meshes at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.maths import transforms
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.rig.skin import Mesh, posed_vertices, shares_of

_HOLDS = 0.25  # the weight from which a vertex counts as part of a bone's flesh


@dataclass(frozen=True, eq=False)
class Flesh:
    """Each bone's vertices: the (vertex, bone) pairs with a substantial weight, sorted by bone."""

    joints: Ints  # (pairs,)
    points: Floats  # (3, pairs): in the bone's own space
    vertices: Ints  # (pairs,)
    shares: Floats  # (pairs,): of the vertex's weight

    def of(self, joint: int) -> Floats:
        """(3, points)"""
        return self.points[:, self.pairs_of(joint)]

    def pairs_of(self, joint: int) -> slice:
        return slice(*self.joints.searchsorted([joint, joint + 1]))


class SkinMap:
    """The skinned vertices of `meshes` in one numbering, without those that no triangle uses."""

    def __init__(self, meshes: Sequence[Mesh], joint_count: int) -> None:
        self.joint_count = joint_count
        self.meshes = _merged([mesh for mesh in meshes if mesh.skin and mesh.triangles.size])
        self._skins = [mesh.skin for mesh in self.meshes if mesh.skin]
        self._shares = [shares_of(skin) for skin in self._skins]
        self._firsts = np.cumsum([0, *(mesh.vertices.shape[1] for mesh in self.meshes)])

    def __bool__(self) -> bool:
        return bool(self.meshes)

    @cached_property
    def leaders(self) -> Ints:
        """Each vertex's dominant joint: the one with the most weight."""
        return np.concatenate(
            [
                skin.joints[np.take_along_axis(skin.influences, shares.argmax(axis=0)[None], 0)[0]]
                for skin, shares in zip(self._skins, self._shares, strict=True)
            ]
        )

    @cached_property
    def deforms(self) -> Bools:
        """For each joint, whether it is dominant at any vertex."""
        return np.bincount(self.leaders, minlength=self.joint_count) > 0

    @cached_property
    def triangles(self) -> Ints:
        """(3, triangles)"""
        return np.hstack([mesh.triangles + self._firsts[i] for i, mesh in enumerate(self.meshes)])

    @cached_property
    def edges(self) -> Ints:
        """(2, edges) between vertices, once for each triangle that has them."""
        return np.stack((self.triangles.ravel(), self.triangles[[1, 2, 0]].ravel()))

    @cached_property
    def neighbours(self) -> dict[tuple[int, int], int]:
        """For each two bones whose skins meet, the higher first: the edges between them."""
        ends = np.sort(self.edges, axis=0).astype(np.int64)
        ends = ends[:, self.leaders[ends[0]] != self.leaders[ends[1]]]
        edges = np.unique(ends[0] * len(self.leaders) + ends[1])
        upper, lower = np.sort(self.leaders[np.array(divmod(edges, len(self.leaders)))], axis=0)
        pairs, counts = np.unique(upper * self.joint_count + lower, return_counts=True)
        keys = (divmod(pair, self.joint_count) for pair in pairs.tolist())
        return dict(zip(keys, counts.tolist(), strict=True))

    @cached_property
    def flesh(self) -> Flesh:
        parts = []
        for index, (skin, shares) in enumerate(zip(self._skins, self._shares, strict=True)):
            slot, vertex = np.nonzero(shares > _HOLDS)
            influence = skin.influences[slot, vertex]
            binds = skin.inverse_binds.take(influence, axis=2)
            points = transforms.apply_to_point(binds, self.meshes[index].vertices[:, vertex])
            numbers = vertex + self._firsts[index]
            parts.append((skin.joints[influence], points, numbers, shares[slot, vertex]))
        joints, *others = (np.hstack(it) for it in zip(*parts, strict=True))
        order = joints.argsort(kind="stable")
        return Flesh(joints[order], *(it[..., order] for it in others))

    def posed(self, world: Floats) -> Floats:
        """(3, vertices), given `world` (3, 4, joints, 1)."""
        return np.hstack([posed_vertices(mesh, world[..., 0]) for mesh in self.meshes])

    def inverse_binds(self, *joints: int) -> Floats:
        """(3, 4, joints), of the first skin that is bound to them all; empty if none is."""
        for skin in self._skins:
            bound = skin.joints.tolist()
            if all(joint in bound for joint in joints):
                return skin.inverse_binds[:, :, list(map(bound.index, joints))]
        return np.empty((3, 4, 0))


def _merged(meshes: Sequence[Mesh]) -> list[Mesh]:
    """Primitives that share their vertices become one mesh."""
    groups: dict[tuple[int, int, int], list[Mesh]] = {}
    for mesh in meshes:
        assert mesh.skin is not None
        key = id(mesh.vertices), id(mesh.skin.weights), id(mesh.skin.inverse_binds)
        groups.setdefault(key, []).append(mesh)
    return [
        _trimmed(parts[0], np.hstack([it.triangles for it in parts])) for parts in groups.values()
    ]


def _trimmed(mesh: Mesh, triangles: Ints) -> Mesh:
    skin, vertices = mesh.skin, mesh.vertices
    assert skin is not None
    used = np.bincount(triangles.ravel(), minlength=vertices.shape[1]) > 0
    if not used.all():
        skin = skin.of(used)
        vertices, triangles = vertices[:, used], (used.cumsum() - 1)[triangles]
    return Mesh(mesh.name, mesh.joint, vertices, triangles, skin, mesh.colour)

"""An entity's meshes as one skin, which the browser can pose from the bones alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats, Ints, column
from iktools.rig.skin import Mesh, Skin, posed_vertices, shares_of
from iktools.viewer.json_edits import Json
from iktools.viewer.sketch import CUBE, SPHERE, Solid, joined

_SLOTS = 4  # the influences on a vertex that a browser takes
_STRETCH = 5e-3
_CREASE = 0.75  # the cosine of the turn
_NET_SPACING, _MOST_NET_LINES = 0.2, 200  # in the display, where a rig is 2 tall; each way


@dataclass(frozen=True, eq=False)
class SkinnedMesh:
    """A browser's bones cannot scale, so the scale of the first pose is baked into the vertices."""

    solid: Solid
    skin: Skin

    def bones(self, world: Floats) -> tuple[Floats, Floats] | None:
        """Rotations (4, bones) and positions (3, bones), given `world` (3, 4, joints).

        None if a bone has changed its scale, so that only `posed` can show it.
        """
        moves = transforms.multiply(world[:, :, self.skin.joints], self.skin.inverse_binds)
        axes = moves[:, :3]
        stretch = np.einsum("ijb,ikb->jkb", axes, axes) - np.eye(3)[:, :, None]
        if np.abs(stretch).max() > _STRETCH or transforms.determinant(moves).min() < 0.0:
            return None
        return quaternions.normalise(quaternions.from_matrix(axes)), moves[:, 3]

    def posed(self, world: Floats) -> Solid:
        mesh = Mesh("", 0, self.solid.vertices, self.solid.triangles, self.skin, None)
        return Solid(posed_vertices(mesh, world), self.solid.triangles)


def shape_mesh(shape: Json) -> Mesh:
    """A scene's box or sphere, on joint 0."""
    unit, size = (CUBE, shape["box"]) if shape.get("box") else (SPHERE, [shape["sphere"]])
    return Mesh("", 0, unit.vertices * column(size), unit.triangles, None, None)


def part_of(mesh: Mesh, joints: Collection[int]) -> Mesh:
    """The triangles that mostly follow those `joints` at some corner."""
    skin = mesh.skin or _rigid_skin(mesh)
    follows = (np.isin(skin.joints, list(joints))[skin.influences] * shares_of(skin)).sum(
        axis=0
    ) > 0.5
    return replace(mesh, triangles=mesh.triangles[:, follows[mesh.triangles].any(axis=0)])


def figure_of(meshes: Sequence[Mesh], world: Floats) -> SkinnedMesh | None:
    """`world` (3, 4, joints) is any pose of their rig. None if there is nothing to show."""
    meshes = [mesh for mesh in meshes if mesh.triangles.size]
    if not meshes:
        return None
    tables: dict[bytes, tuple[int, Floats]] = {}  # primitives that share a skin share its bones
    joints: list[int] = []
    binds, solids, influences, weights = [], [], [], []
    for mesh in meshes:
        skin = mesh.skin or _rigid_skin(mesh)
        key = skin.joints.tobytes() + skin.inverse_binds.tobytes()
        if key not in tables:
            baked = _baked_scale(skin, world)
            tables[key] = len(joints), baked
            joints.extend(skin.joints.tolist())
            binds.append(transforms.multiply(skin.inverse_binds, transforms.inverse(baked)))
        first, baked = tables[key]
        used, triangles = np.unique(mesh.triangles, return_inverse=True)
        vertices = transforms.apply_to_point(baked, mesh.vertices[:, used])
        solids.append(Solid(vertices, triangles.reshape(3, -1)))
        strongest, shares = _strongest(skin.influences[:, used], skin.weights[:, used])
        influences.append(strongest + first)
        weights.append(shares)
    needed, renumbered = np.unique(np.hstack(influences), return_inverse=True)
    skin = Skin(
        np.array(joints)[needed],
        np.concatenate(binds, axis=2)[:, :, needed],
        renumbered.reshape(_SLOTS, -1),
        np.hstack(weights),
    )
    return SkinnedMesh(joined(solids), skin)


def draped_net(solid: Solid) -> Floats:
    """(3, segments, 2): where upright planes, evenly spaced along x and z, cut its triangles."""
    corners, cuts = solid.vertices[:, solid.triangles], []
    spacing = max(_NET_SPACING, np.ptp(solid.vertices[::2], axis=1).max() / _MOST_NET_LINES)
    for axis in (0, 2):
        ordered = np.take_along_axis(corners, corners[axis].argsort(axis=0)[None], axis=1)
        first, last = np.ceil(ordered[axis, ::2] / spacing).astype(int)
        counts = last - first
        triangle = np.repeat(np.arange(len(counts)), counts)
        plane = (np.arange(len(triangle)) + (last - counts.cumsum())[triangle]) * spacing
        low, middle, high = ordered[:, :, triangle].transpose(1, 0, 2)
        beside = np.where(plane < middle[axis], (low, middle), (middle, high))
        ends = [
            start + (end - start) * (plane - start[axis]) / (end[axis] - start[axis] + TINY)
            for start, end in ((low, high), beside)
        ]
        cuts.append(np.stack(ends, axis=2))
    lifted: Floats = np.concatenate(cuts, axis=1) + vectors.UP[..., None] * (0.01 * spacing)
    return lifted


def creases(solid: Solid) -> Floats:
    """(3, segments, 2): the edges at which its surface turns sharply, such as those of steps."""
    points, welded = np.unique(solid.vertices.T, axis=0, return_inverse=True)
    triangles = welded.reshape(-1)[solid.triangles]
    a, b, c = points.T[:, triangles].transpose(1, 0, 2)
    normals = np.tile(vectors.unit(vectors.cross(b - a, c - a)), 3)
    edges = np.sort(np.stack((triangles, np.roll(triangles, 1, axis=0))).reshape(2, -1), axis=0)
    order = np.lexsort(edges)
    edges, normals = edges[:, order], normals[:, order]
    is_shared = (edges[:, 1:] == edges[:, :-1]).all(axis=0)
    turns = np.abs(vectors.dot(normals[:, 1:], normals[:, :-1])) < _CREASE
    ends: Floats = points.T[:, edges[:, 1:][:, is_shared & turns].T]
    return ends


def _rigid_skin(mesh: Mesh) -> Skin:
    shape = 1, mesh.vertices.shape[1]
    return Skin(np.array([mesh.joint]), transforms.IDENTITY, np.zeros(shape, int), np.ones(shape))


def _baked_scale(skin: Skin, world: Floats) -> Floats:
    """(3, 4, 1): the whole move of the bone that most vertices follow."""
    main = [np.bincount(skin.influences.ravel(), skin.weights.ravel()).argmax()]
    move = transforms.multiply(world[:, :, skin.joints[main]], skin.inverse_binds[:, :, main])
    return move if transforms.inverse(move).any() else transforms.IDENTITY


def _strongest(influences: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Each (4, vertices). The weights sum to 1, and an empty slot repeats the first influence."""
    order = np.argsort(-weights, axis=0, kind="stable")[:_SLOTS]
    spare = ((0, _SLOTS - len(order)), (0, 0))
    influences = np.pad(np.take_along_axis(influences, order, axis=0).astype(int), spare)
    weights = np.pad(np.take_along_axis(weights, order, axis=0).astype(float), spare)
    weights[0] += weights.sum(axis=0) <= 0.0
    return np.where(weights > 0.0, influences, influences[0]), weights / weights.sum(axis=0)

"""How deep a point is inside the body.

Discrete oriented polytopes (26-DOPs) of the skin are quick enough for every frame, but a little
large. Rays against the posed mesh then settle a single frame.
"""

from itertools import product

import numpy as np

from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.limbs import Limb

_DIRECTIONS = vectors.unit(np.array([it for it in product((-1, 0, 1), repeat=3) if any(it)]).T)
_LEAST_VERTICES = 8
_MOST_GAIN = 3.0  # of the depth in a hull alone, so that its surface stays where it is
_MOST_HOLES = 4  # rays that may leave a body where its arms were, or between its pieces
_ELBOW_TO_PALM = np.linspace(0.0, 1.25, 6)[:, None]  # in forearms


class Hulls:
    """A convex hull of the skin for each bone of the spine, the head and the thighs."""

    def __init__(self, character: Character) -> None:
        rig, body = character.rig, character.body
        self.joints = [
            joint
            for joint in _carriers(character)
            if rig.skin and rig.skin.flesh.of(joint).shape[1] >= _LEAST_VERTICES
        ]
        self._head = body.joint("head")
        directions = body.axes @ _DIRECTIONS
        # (hulls, 26, 3), in each bone's own space, and scaled to give depths in the model's.
        self._normals = np.einsum("id,ijh->hdj", directions, rig.rest_world[:, :3, self.joints, 0])
        pairs = zip(self.joints, self._normals, strict=True)
        extents = [(normals @ rig.skin.flesh.of(joint)).max(axis=1) for joint, normals in pairs]
        self._extents = np.reshape(extents, (-1, _DIRECTIONS.shape[1]))
        self._joined = self._extents.copy()
        self._overlap(character, rig.rest_world[:, 3, self.joints, 0].T @ directions)

    def _overlap(self, character: Character, origins: Floats) -> None:
        """Extend each trunk hull up and down through its neighbours, for measuring depth.

        Otherwise the middle of a chest would be near the top or bottom of a thin slice, and seem
        shallow.
        """
        roles, skeleton = character.role_joints, character.skeleton
        tops = [roles[it] for it in ("neck", "head", "leftupleg", "rightupleg") if it in roles]
        trunk = [
            row
            for row, joint in enumerate(self.joints)
            if set(tops).isdisjoint(skeleton.lineage(joint))
        ]
        in_model = self._extents + origins
        for index, row in enumerate(trunk):
            joined = in_model[trunk[max(index - 1, 0) : index + 2]].max(axis=0) - origins[row]
            self._joined[row] = np.where(_DIRECTIONS[1] == 0.0, self._extents[row], joined)

    @property
    def trunk_width(self) -> float:
        """The width of the widest hull other than the head's."""
        sides = np.abs(_DIRECTIONS[0]) == 1.0
        widths = zip(self.joints, self._extents, strict=True)
        return max((it[sides].sum() for joint, it in widths if joint != self._head), default=0.0)

    def depths(self, world: Floats, points: Floats) -> Floats:
        """(hulls, points, frames) of `points` (3, points, frames), negative outside.

        `world` is (3, 4, joints, frames). Depths are at the scale that the model has at rest.
        """
        if not self.joints:
            return np.zeros((0, *points.shape[1:]))
        to_bones = transforms.inverse(world[:, :, self.joints])
        local = transforms.apply_to_point(to_bones[:, :, :, None], points[:, None])
        depths = np.empty(local.shape[1:])
        for hulls in batches.cached_rows(len(self.joints), points[0].size):
            heights = self._normals[hulls] @ local[:, hulls].reshape(
                3, -1, points[0].size
            ).swapaxes(0, 1)
            depth = (self._extents[hulls, :, None] - heights).min(axis=1)
            hull, point = np.nonzero(depth > 0.0)
            joined = (self._joined[hulls][hull] - heights[hull, :, point]).min(axis=1)
            depth[hull, point] = np.minimum(joined, _MOST_GAIN * depth[hull, point])
            depths[hulls] = depth.reshape(-1, *points.shape[1:])
        return depths


def depths_in_skin(character: Character, world: Floats, points: Floats) -> Floats:
    """(points,): how far each is under the mesh of the body without its arms; 0 outside.

    `world` is (3, 4, joints, 1). Of 26 rays, the shortest gives the depth. Each is followed to the
    last triangle that it meets, so layers of clothes and inner faces do not count.
    """
    skin, skeleton = character.rig.skin, character.skeleton
    shoulders = {limb.chain.joints[0] for limb in character.limbs.values() if limb.kind == "arm"}
    of_body = np.array([shoulders.isdisjoint(skeleton.lineage(it)) for it in range(len(skeleton))])
    corners = skin.posed(world)[:, skin.triangles[:, of_body[skin.leaders][skin.triangles].any(0)]]
    depths = np.zeros(points.shape[1])
    for index, point in enumerate(points.T):
        # A line meets a triangle if it passes all three edges on one side.
        offsets = corners - point[:, None, None]
        normals = vectors.cross(offsets, offsets[:, [1, 2, 0]])
        sides = np.tensordot(_DIRECTIONS[:, :13], normals, (0, 0))  # the others are their opposites
        line, triangle = np.nonzero((sides > 0.0).any(axis=1) != (sides < 0.0).any(axis=1))
        volumes = vectors.dot(offsets[:, 2, triangle], normals[:, 0, triangle])
        distances, reach = volumes / sides[line, :, triangle].sum(axis=1), np.zeros(26)
        np.maximum.at(reach, line + 13 * (distances < 0.0), np.abs(distances))
        if np.count_nonzero(reach == 0.0) <= _MOST_HOLES:
            depths[index] = reach[reach > 0.0].min()
    return depths


def forearm_points(arm: Limb, world: Floats) -> Floats:
    """(3, points, frames), from the elbow to the palm: what is tested against the hulls."""
    elbow, wrist = arm.chain.points(world)[:, -2:, None].swapaxes(0, 1)
    points: Floats = elbow + (wrist - elbow) * _ELBOW_TO_PALM
    return points


def _carriers(character: Character) -> list[int]:
    skeleton, roles = character.skeleton, character.role_joints
    named = ("hips", "spine", "spine1", "spine2", "head", "leftupleg", "rightupleg")
    joints = {roles[role] for role in named if role in roles}
    if "hips" in roles and "head" in roles and skeleton.is_below(roles["head"], roles["hips"]):
        joints.update(skeleton.path(roles["hips"], roles["head"]))
    return sorted(joints)

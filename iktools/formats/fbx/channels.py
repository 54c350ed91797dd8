"""Poses as the translation, rotation and scaling that an FBX node stores.

A node's transform is `T · Roff · Rp · Rpre · R · Rpost⁻¹ · Rp⁻¹ · Soff · Sp · S · Sp⁻¹`. This
solves it for T, R and S, after undoing what ufbx did to the unit, the axes and inherited scale.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.formats.fbx.reading import FbxFile
from iktools.formats.fbx.ufbx_child import PIVOTS
from iktools.maths import quaternions
from iktools.maths.arrays import TINY, Floats, column
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Channels:
    """One node's translation, rotation and scaling, in the file's units."""

    translation: Floats  # (3, frames)
    rotation: Floats  # (4, frames)
    scaling: Floats  # (3, frames)

    def differences(self, other: "Channels") -> set[str]:
        """The letters of those that differ by more than rounding."""
        size = float(np.abs(other.translation).max())
        gaps = {
            "T": np.abs(self.translation - other.translation).max() > 1e-6 * size + 1e-9,
            "R": quaternions.angle(quaternions.relative(self.rotation, other.rotation)).max()
            > 1e-6,
            "S": (np.abs(self.scaling - other.scaling) > 1e-6 * np.abs(other.scaling)).any(),
        }
        return {letter for letter, differs in gaps.items() if differs}


class Nodes:
    """The file's own nodes, without ufbx's helpers."""

    def __init__(self, file: FbxFile, skeleton: Skeleton) -> None:
        self.all = [node for node in file.scene["nodes"] if not node["is_helper"]]
        self.joints = {id_: skeleton.joint_of_node[node] for id_, node in file.node_of_id.items()}
        self._helpers = {
            node["parent"]: self.joints[node["id"]]
            for node in file.scene["nodes"]
            if node["is_helper"]
        }

    def channels(self, node: dict[str, Any], pose: Pose) -> Channels:
        joint = self.joints[node["id"]]
        translation, rotation = pose.translation[:, joint] / node["unit"], pose.rotation[:, joint]
        if node["is_mirrored"]:
            translation, rotation = (
                translation * column((-1, 1, 1)),
                rotation * column((1, -1, -1, 1)),
            )
        translation = quaternions.unrotate(column(node["turned"]), translation)
        rotation = quaternions.relative(column(node["turned"]), rotation)
        scaling = pose.scale[:, joint] / node["compensation"]
        offset, pivot, scaling_offset, scaling_pivot = (_vector(node, name) for name in PIVOTS)
        inside = scaling_offset + scaling_pivot * (1.0 - scaling) - pivot
        translation = translation - offset - pivot - quaternions.rotate(rotation, inside)
        pre, post = (
            quaternions.from_euler(np.radians(_vector(node, name)), "ZYX")
            for name in ("PreRotation", "PostRotation")
        )
        return Channels(
            translation / self._helper_scale(node["parent"], pose),
            quaternions.multiply(quaternions.relative(pre, rotation), post),
            self._scaling(node, pose, scaling),
        )

    def _scaling(self, node: dict[str, Any], pose: Pose, own: Floats) -> Floats:
        if node["id"] in self._helpers:
            own = own * self._helper_scale(node["id"], pose)
            own = own / self._helper_scale(node["scaled_by"], pose)
        return own

    def _helper_scale(self, node_id: int | None, pose: Pose) -> Floats:
        helper = self._helpers.get(node_id)
        return np.ones((3, 1)) if helper is None else pose.scale[:, helper] + TINY


def degrees(node: dict[str, Any], rotation: Floats, earlier: Floats | None) -> Floats:
    """`rotation` as the node's Euler angles.

    FBX lists the axes in the order that they apply, which is the reverse of their product.
    """
    # FBX names the axes in the order that they apply in, which is the reverse of their product.
    order = node["rotation_order"].replace("SPHERIC", "XYZ")[::-1]
    near = _vector(node, "Lcl Rotation") if earlier is None else earlier[:, -1:]
    return np.degrees(quaternions.to_euler(rotation, order, np.radians(near)))


def _vector(node: dict[str, Any], name: str) -> Floats:
    return column(node["properties"].get(name, (0.0, 0.0, 0.0)))

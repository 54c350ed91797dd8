"""An entity's model or shape in the browser. After the first frame only bones are sent."""

from typing import Any

import numpy as np
import viser
from viser._messages import SetBoneOrientationMessage, SetBonePositionMessage

from iktools.maths.arrays import Floats
from iktools.viewer.figures import SkinnedMesh
from iktools.viewer.sketch import Ink

_UNSEEN = 1e-5  # in the display, where a rig is 2 tall


def wxyz(rotations: Floats) -> Floats:
    """Quaternions (4, ...) in viser's order and layout."""
    return rotations[[3, 0, 1, 2]].T


class ShownFigure:
    def __init__(self, scene: viser.SceneApi, name: str, figure: SkinnedMesh, ink: Ink) -> None:
        self._scene, self._name, self._figure, self._ink = scene, name, figure, ink
        self._skinned: viser.MeshSkinnedHandle | None = None
        self._stretched: viser.MeshHandle | None = None
        self._world = np.empty(0)
        self._sent = np.full((len(figure.skin.joints), 7), np.inf)
        self._is_rigid = True
        self._lines: list[viser.LineSegmentsHandle] = []

    def add_lines(self, ink: Ink, ends: Floats) -> None:
        """`ends` (3, segments, 2) lie on its first pose, and follow its first bone."""
        if ends.size:
            name, points = f"{self._name}-{len(self._lines)}", ends.transpose(1, 2, 0)
            self._lines.append(
                self._scene.add_line_segments(
                    name, points, ink.colour, thickness=ink.width, thickness_units="screen"
                )
            )

    def show(self, world: Floats, visible: bool) -> None:
        """`world` (3, 4, joints) is in the display."""
        if visible and not np.array_equal(world, self._world):
            self._world, bones = world, self._figure.bones(world)
            self._is_rigid = bones is not None
            if bones:
                self._send_bones(*bones)
            else:
                self._send_vertices(world)
        for node in filter(None, (self._skinned, *self._lines)):
            node.visible = visible and self._is_rigid
        if self._stretched:
            self._stretched.visible = visible and not self._is_rigid

    def remove(self) -> None:
        for node in filter(None, (self._skinned, self._stretched, *self._lines)):
            node.remove()

    def _send_bones(self, rotations: Floats, positions: Floats) -> None:
        self._skinned = self._skinned or self._add_skinned()
        poses = np.hstack((wxyz(rotations), positions.T))
        moved = np.flatnonzero(np.abs(poses - self._sent).max(axis=1) > _UNSEEN)
        self._sent[moved] = poses[moved]
        for lines in self._lines if len(moved) else ():
            lines.wxyz, lines.position = poses[0, :4], poses[0, 4:]
        # viser's bone handles check each value in turn, which takes longer than the solve.
        send = self._scene._queue_scene_message
        for bone, pose in zip(moved.tolist(), poses[moved].tolist(), strict=True):
            send(SetBoneOrientationMessage(self._name, bone, tuple(pose[:4])))
            send(SetBonePositionMessage(self._name, bone, tuple(pose[4:])))

    def _send_vertices(self, world: Floats) -> None:
        posed = self._figure.posed(world)
        if self._stretched:
            self._stretched.vertices = posed.vertices.T.astype(np.float32, order="C")
        else:
            self._stretched = self._scene.add_mesh_simple(
                f"{self._name}-stretched", posed.vertices.T, posed.triangles.T, **self._looks()
            )

    def _add_skinned(self) -> viser.MeshSkinnedHandle:
        """viser wants a weight for each vertex and bone, so it gets one vertex, then the rest."""
        solid, skin = self._figure.solid, self._figure.skin
        count = len(skin.joints)
        node = self._scene.add_mesh_skinned(
            self._name,
            np.zeros((1, 3)),
            np.zeros((1, 3)),
            bone_wxyzs=np.tile([1.0, 0.0, 0.0, 0.0], (count, 1)),
            bone_positions=np.zeros((count, 3)),
            skin_weights=np.ones((1, count)),
            **self._looks(),
        )
        node.skin_indices = skin.influences.T.astype(np.uint16, order="C")
        node.skin_weights = skin.weights.T.astype(np.float32, order="C")
        node.vertices = solid.vertices.T.astype(np.float32, order="C")
        node.faces = solid.triangles.T.astype(np.uint32, order="C")
        return node

    def _looks(self) -> dict[str, Any]:
        return looks(self._ink) | {"flat_shading": True}


def looks(ink: Ink) -> dict[str, Any]:
    return {
        "color": ink.colour,
        "opacity": None if ink.opacity == 1.0 else ink.opacity,
        "side": "double",
        "cast_shadow": False,
        "receive_shadow": False,
    }

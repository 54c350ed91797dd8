"""Framing the scene, and keeping up with a rig that walks away."""

import math
from typing import Any

import numpy as np
import viser

from iktools.viewer.framing import Display, Viewpoint, find_viewpoint, travels, whereabouts
from iktools.viewer.session import Session

WORLD = "/world"
"""The node that holds the scene. Following moves it, which leaves the camera to the user."""


class ViewCamera:
    def __init__(self, server: viser.ViserServer, session: Session, display: Display) -> None:
        self._server, self._session = server, session
        self.follows = False
        self._played: object = None  # what the view was chosen for
        self._world = server.scene.add_frame(WORLD, show_axes=False)
        self._grid = server.scene.add_grid(
            f"{WORLD}/grid",
            6.0,
            6.0,
            plane="xz",
            cell_size=0.25,
            shadow_opacity=0.0,
            cell_color=(228, 230, 234),
            section_color=(205, 208, 214),
        )
        self.frame(display)

    def frame(self, display: Display, this_pose: bool = False) -> None:
        """Show the whole timeline, unless `this_pose` is wanted or the rig is followed."""
        session, now = self._session, self._session.shot.stage
        if self._played != session.playing_now:
            self._played, self.follows = session.playing_now, travels(session.overview(), display)
        viewpoint = find_viewpoint(session, display, this_pose or self.follows)
        self._display, self._start = display, whereabouts(now)[:, 0]
        self._world.position = np.zeros(3)
        has_ground = any(entity.is_ground for entity in now.scene.entities)
        self._grid.visible = not (has_ground or viewpoint.is_flat)
        self._look_from(viewpoint)

    def follow(self, follows: bool) -> None:
        self.follows = follows
        self.frame(self._display)

    def keep_up(self) -> None:
        """Follow a rig that travels, and frame the scene again when the clip changes."""
        if self._played != self._session.playing_now and not self._session.at_rest:
            self.frame(self._display)
        # The world must not slide under a handle that is held.
        if self.follows and not self._session.held:
            gone = whereabouts(self._session.shot.stage)[:, 0] - self._start
            self._world.position = -gone * self._display.scale

    def _look_from(self, viewpoint: Viewpoint) -> None:
        position, look_at = map(self._display.shown, (viewpoint.position, viewpoint.look_at))
        distance = math.dist(position, look_at)
        clients = [client.camera for client in self._server.get_clients().values()]
        cameras: list[Any] = [self._server.initial_camera, *clients]
        for camera in cameras:
            camera.position, camera.look_at, camera.fov = position, look_at, viewpoint.lens
            camera.near, camera.far = 0.01 * distance, 100.0 * distance
        self._server.initial_camera.up = viewpoint.up
        for camera in clients:
            camera.up_direction = viewpoint.up

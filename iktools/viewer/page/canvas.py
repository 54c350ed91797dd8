"""The 3D picture. Nodes are numbered and never named by the user, whose slashes would nest them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import viser

from iktools.maths.arrays import Floats
from iktools.render.text import printable
from iktools.rig.model import Rig
from iktools.rig.skin import Mesh
from iktools.viewer import inks
from iktools.viewer.figures import creases, draped_net, figure_of, part_of, shape_mesh
from iktools.viewer.framing import Display
from iktools.viewer.ghosts import Ghost
from iktools.viewer.json_edits import Json
from iktools.viewer.overlay import shows_bones
from iktools.viewer.page.camera import WORLD
from iktools.viewer.page.meshes import ShownFigure, looks
from iktools.viewer.session import Session
from iktools.viewer.sketch import Ink, Sketch, Solid

_NUDGE = 1e-3  # of the rig's size: two surfaces in one place would flicker


@dataclass(frozen=True)
class _Part:
    rig: Rig
    joints: frozenset[int]  # whose skin is drawn


@dataclass(frozen=True, eq=False)
class _Body:
    name: str  # of its entity
    ink: Ink
    made_from: Rig | _Part | Json  # or a shape
    world: Floats  # (3, 4, joints)
    is_there: bool


class Canvas:
    def __init__(self, scene: viser.SceneApi, display: Display) -> None:
        self.display = display
        self._hidden: set[str] = set()  # layers
        self._scene = scene
        self._names = (f"{WORLD}/drawn-{number}" for number in itertools.count())
        self._figures: dict[tuple[str, Ink], tuple[object, ShownFigure | None]] = {}
        self._ghosted: dict[Ghost, frozenset[int]] = {}
        self._lines: dict[Ink, viser.LineSegmentsHandle] = {}
        self._solids: dict[Ink, viser.MeshHandle] = {}
        self._labels: list[viser.LabelHandle] = []

    def rescale(self, display: Display) -> None:
        self.display = display
        for key in list(self._figures):
            self._remove(key)

    def show_layer(self, layer: str, shown: bool) -> None:
        self._hidden = self._hidden - {layer} if shown else self._hidden | {layer}

    def show(self, session: Session, sketch: Sketch) -> None:
        bodies = {
            (body.name, body.ink): body for body in (*_bodies(session), *self._ghosts(session))
        }
        for key, (made_from, _) in list(self._figures.items()):
            if key not in bodies or bodies[key].made_from != made_from:
                self._remove(key)
        for key, body in bodies.items():
            world = self.display.transforms(body.world)
            if key not in self._figures:
                self._figures[key] = body.made_from, self._figure_of(body, world)
            if figure := self._figures[key][1]:
                is_hidden = body.ink.layer in self._hidden and body.ink not in inks.GROUNDS
                figure.show(world, body.is_there and not is_hidden)
        self._show_labels(sketch)
        segments, solids = sketch.all_segments(), sketch.all_solids()
        for ink, ends in segments.items():
            if ink.layer not in self._hidden:
                self._show_lines(ink, ends)
        for ink, solid in solids.items():
            if ink.layer not in self._hidden:
                self._show_solid(ink, solid)
        for nodes, drawn in ((self._lines, segments), (self._solids, solids)):
            for ink, node in nodes.items():
                node.visible = ink in drawn and ink.layer not in self._hidden

    def _ghosts(self, session: Session) -> Iterator[_Body]:
        """The part that is drawn only grows, so that playing seldom sends a new mesh."""
        before, self._ghosted = self._ghosted, {}
        for ghost, world in session.ghosts_now:
            differing = np.flatnonzero(ghost.differing(world, session.shot)).tolist()
            self._ghosted[ghost] = joints = before.get(ghost, frozenset()).union(differing)
            world[:, 3] += _NUDGE * self.display.size
            part = _Part(ghost.motion.character.rig, joints)
            yield _Body(ghost.entity, inks.GHOST_BODY, part, world, True)

    def _figure_of(self, body: _Body, world: Floats) -> ShownFigure | None:
        if (figure := figure_of(_meshes(body.made_from), world)) is None:
            return None
        shown = ShownFigure(self._scene, next(self._names), figure, body.ink)
        if body.ink in inks.GROUNDS:
            shown.add_lines(inks.RELIEF, draped_net(figure.solid))
            shown.add_lines(inks.EDGE, creases(figure.solid))
        return shown

    def _remove(self, key: tuple[str, Ink]) -> None:
        if figure := self._figures.pop(key)[1]:
            figure.remove()

    def _show_labels(self, sketch: Sketch) -> None:
        labels = [label for label in sketch.labels if label[0].layer not in self._hidden]
        for number in range(len(self._labels), len(labels)):
            name = f"{WORLD}/label-{number}"
            self._labels.append(self._scene.add_label(name, "", anchor="bottom-center"))
        for node, (_, point, words) in zip(self._labels, labels, strict=False):
            node.text, node.position = printable(words), self.display.shown(point)
        for index, node in enumerate(self._labels):
            node.visible = index < len(labels)

    def _show_lines(self, ink: Ink, ends: Floats) -> None:
        points = self.display.shown(ends).astype(np.float32, order="C")
        if ink in self._lines:
            self._lines[ink].points = points
        else:
            self._lines[ink] = self._scene.add_line_segments(
                next(self._names), points, ink.colour, thickness=ink.width, thickness_units="screen"
            )

    def _show_solid(self, ink: Ink, solid: Solid) -> None:
        vertices = self.display.shown(solid.vertices).astype(np.float32, order="C")
        faces = solid.triangles.T.astype(np.uint32, order="C")
        if node := self._solids.get(ink):
            node.vertices, node.faces = vertices, faces
        else:
            # Only the far side of a shell, or it would veil whatever is inside.
            style = looks(ink)
            style["side"] = "back" if ink is inks.BAND else "double"
            self._solids[ink] = self._scene.add_mesh_simple(
                next(self._names), vertices, faces, **style
            )


def _bodies(session: Session) -> Iterator[_Body]:
    shot, stage, grounds = session.shot, session.shot.stage, itertools.cycle(inks.GROUNDS)
    # A recording may add targets after those of the JSON.
    for entity, described in zip(stage.scene.entities, session.data["entities"], strict=False):
        name, is_there = entity.name, bool(stage.has_spawned(entity.name)[0])
        ink = inks.BODY if shows_bones(stage.scene, entity) else inks.PROP
        ink = next(grounds) if entity.is_ground else ink
        if entity.character:
            yield _Body(name, ink, entity.character.rig, shot.world(name)[..., 0], is_there)
        elif shape := described.get("shape"):
            yield _Body(name, ink, shape, stage.placement(name), is_there)


def _meshes(made_from: Rig | _Part | Json) -> Sequence[Mesh]:
    if isinstance(made_from, _Part):
        return [part_of(mesh, made_from.joints) for mesh in made_from.rig.readable_meshes]
    return [shape_mesh(made_from)] if isinstance(made_from, dict) else made_from.readable_meshes

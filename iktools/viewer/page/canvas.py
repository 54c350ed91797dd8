"""The 3D picture. Nodes are numbered and never named by the user, whose slashes would nest them."""

import itertools
from dataclasses import dataclass

import numpy as np
import viser

from iktools.maths.arrays import Floats
from iktools.render.text import printable
from iktools.scene.model import Entity
from iktools.viewer import inks
from iktools.viewer.figures import figure_of, shape_mesh
from iktools.viewer.framing import Display
from iktools.viewer.json_edits import Json
from iktools.viewer.overlay import shows_bones
from iktools.viewer.page.camera import WORLD
from iktools.viewer.page.meshes import ShownFigure, looks
from iktools.viewer.session import Session
from iktools.viewer.shot import Shot
from iktools.viewer.sketch import Ink, Sketch, Solid


@dataclass(frozen=True, eq=False)
class _Body:
    made_from: object  # a rig, or a shape's JSON
    figure: ShownFigure | None


class Canvas:
    def __init__(self, scene: viser.SceneApi, display: Display) -> None:
        self.display = display
        self._hidden: set[str] = set()  # layers
        self._scene = scene
        self._names = (f"{WORLD}/drawn-{number}" for number in itertools.count())
        self._bodies: dict[str, _Body] = {}
        self._lines: dict[Ink, viser.LineSegmentsHandle] = {}
        self._solids: dict[Ink, viser.MeshHandle] = {}
        self._labels: list[viser.LabelHandle] = []

    def rescale(self, display: Display) -> None:
        self.display = display
        for name in list(self._bodies):
            self._remove_body(name)

    def show_layer(self, layer: str, shown: bool) -> None:
        self._hidden = self._hidden - {layer} if shown else self._hidden | {layer}

    def show(self, session: Session, sketch: Sketch) -> None:
        shot, scene = session.shot, session.shot.stage.scene
        for name in self._bodies.keys() - scene.by_name.keys():
            self._remove_body(name)
        for entity, described in zip(scene.entities, session.data["entities"], strict=True):
            self._show_body(shot, entity, described.get("shape"))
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

    def _show_body(self, shot: Shot, entity: Entity, shape: Json | None) -> None:
        name, rig = entity.name, entity.character and entity.character.rig
        if name in self._bodies and self._bodies[name].made_from != (rig or shape):
            self._remove_body(name)
        if not (rig or shape):
            return
        world = shot.world(name)[..., 0] if rig else shot.stage.placement(name)
        world = self.display.transforms(world)
        if name not in self._bodies:
            figure = figure_of(rig.meshes if rig else [shape_mesh(shape or {})], world)
            ink = inks.BODY if shows_bones(shot.stage.scene, entity) else inks.PROP
            ink = inks.GROUND if entity.is_ground else ink
            shown = ShownFigure(self._scene, next(self._names), figure, ink) if figure else None
            if shown and entity.is_ground:
                shown.drape(inks.RELIEF)
            self._bodies[name] = _Body(rig or shape, shown)
        if shown := self._bodies[name].figure:
            is_hidden = inks.MESH in self._hidden and not entity.is_ground
            shown.show(world, bool(shot.stage.has_spawned(name)[0]) and not is_hidden)

    def _remove_body(self, name: str) -> None:
        if figure := self._bodies.pop(name).figure:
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

"""The view of a chain: its reach as shells, and its joint limits as wedges and cones."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import cast

import numpy as np

from iktools.diagnose.units import fixed
from iktools.ik.limits import Ball, Hinge
from iktools.ik.reaching import ChainSetup, ChainSolve
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import segment_lengths
from iktools.scene.codes import CODES, MISSES
from iktools.scene.components.chain.component import ChainComponent, ChainReading, ChainState
from iktools.scene.components.chain.measure import ChainMeasure
from iktools.viewer import inks
from iktools.viewer.components.plain import ComponentView, Row
from iktools.viewer.handles import Handle
from iktools.viewer.json_edits import Json
from iktools.viewer.knobs import HeldChain, Knob
from iktools.viewer.sketch import SPHERE, Sketch, arc, cone_rim

_RINGS = [cone_rim(axis, 0.5 * math.pi) for axis in np.eye(3)]
_ALONG_ARC = np.linspace(0.0, 1.0, 25)
_OFF_AXIS = 0.3  # the sine of the angle from it


class ReachingView(ComponentView):
    """What a chain and the limbs of a body share."""

    def _draw_solve(
        self, sketch: Sketch, solved: ChainSolve, measure: ChainMeasure, is_watched: bool
    ) -> None:
        """Many shells would hide the rig, so a chain has them only if it is watched, or misses."""
        points = self._draw_chain(sketch, solved.setup.bones)
        sketch.dotted(inks.SPAN, points[:, 0], points[:, -1])
        shown = solved.shown.position(self.world[:, :, solved.shown.joint])[:, 0]
        sketch.between(inks.CHAIN, points[:, -1], shown)
        self._draw_target(sketch, shown, measure.target[:, 0], measure.code)
        if solved.pole is not None:
            self._draw_pole(sketch, points, solved.pole[:, 0])
        if is_watched or CODES[measure.code[0]] in MISSES:
            self._draw_band(sketch, measure, solved.setup.plane_normal)

    def _draw_band(self, sketch: Sketch, measure: ChainMeasure, plane_normal: int | None) -> None:
        root, rings = measure.root[:, 0], _RINGS
        if plane_normal is not None:
            rings = [vectors.unit(self.actor.placement[:, :3, 0] @ _RINGS[plane_normal])]
        for radius in (measure.band.near[0], measure.band.far[0]):
            if radius <= 0.0:
                continue
            for ring in rings:
                sketch.line(inks.BAND, root[:, None] + ring * radius)
            if plane_normal is None:
                sketch.solid(inks.BAND, SPHERE.placed(root, radius))

    def _draw_limits(self, sketch: Sketch, chain: ChainComponent) -> None:
        bones, actor = chain.setup.bones, self.actor
        points = bones.points(self.world)[..., 0]
        size = 0.45 * segment_lengths(points).sum() / len(bones.joints)
        active = {(clamp.joint, clamp.kind) for clamp in self.reading.clamps if clamp.active[0]}
        limits = (*chain.setup.limits, chain.end_limit)
        for index, (joint, limit) in enumerate(zip(bones.bones, limits, strict=False)):
            if limit:
                rest = actor.skeleton.rest.rotation[:, joint]
                turn = quaternions.relative(rest, actor.pose.rotation[:, joint])
                bone, beyond = self.world[:, :, joint], points[:, index + 1 : index + 4]
                kinds = [each.kind for each in limit.ranges if (joint, each.kind) in active]
                _draw_limit(sketch, limit, bone, turn, beyond, size, kinds)


class SolvedChainView(ReachingView):
    component: ChainComponent
    reading: ChainReading
    state: ChainState

    @property
    def setup(self) -> ChainSetup:
        return self.component.setup

    @property
    def _solved(self) -> ChainSolve:
        return cast(ChainSolve, self.run.solved)

    def passes(self) -> list[Floats]:
        trace, view = self.reading.measure.trace, self._solved.view
        return [] if trace is None else [view.world(view.points)[..., 0], *trace[0]]

    def handles(self, data: Json) -> Iterator[Handle]:
        yield from super().handles(data)
        bones, names = self.setup.bones, (self.entity.name, self.component.name)
        if not self.component.pole and len(bones.joints) > 1 and self.setup.plane_normal is None:
            yield Handle((*self.place, "pole"), "pole", *names, None, bones)

    def rows(self, size: float) -> list[Row]:
        state = self.state

        def length(value: float) -> str:
            return f"{fixed(value, state.reach_world)} {self.units.name}"

        rows = [
            ("residual", length(state.distance_to_target)),
            ("root to target", f"{length(state.root_to_target)} of {length(state.reach_world)}"),
        ]
        if state.angle_to_target is not None:
            rows.append(("angle to target", f"{state.angle_to_target:z.1f}°"))
        if state.captured:
            rows.insert(0, ("captured miss", length(state.captured.distance_to_target)))
        return rows if self.component.target else []

    def draw(self, sketch: Sketch, dragged_part: str | None) -> None:
        is_alone = sum(len(it.context.component.chains) for it in self.shot.surveyed) == 1
        is_dragged = dragged_part == self.component.name
        self._draw_solve(sketch, self._solved, self.reading.measure, is_alone or is_dragged)
        self._draw_limits(sketch, self.component)


class HeldView(ReachingView):
    """A chain that the joint knobs have taken from its solver."""

    component: HeldChain

    @property
    def setup(self) -> ChainSetup:
        return self.component.chain.setup

    @property
    def knobs(self) -> Sequence[Knob]:
        return self.component.knobs

    def rows(self, size: float) -> list[Row]:
        turned = (knob for knob in self.knobs if knob.angle != knob.start)
        return [*super().rows(size), *((knob.name, f"{knob.angle:z.1f}°") for knob in turned)]

    def draw(self, sketch: Sketch, dragged_part: str | None) -> None:
        chain, position = self.component.chain, self.shot.stage.position
        points = self._draw_chain(sketch, self.setup.bones)
        if chain.target:
            tip, target = self.actor.position(self.component.tip), position(chain.target)
            self._draw_target(sketch, tip[:, 0], target[:, 0], self.reading.code)
        if chain.pole:
            self._draw_pole(sketch, points, position(chain.pole)[:, 0])
        self._draw_limits(sketch, chain)


def _draw_limit(
    sketch: Sketch,
    limit: Hinge | Ball,
    bone: Floats,
    turn: Floats,
    beyond: Floats,
    size: float,
    clamping: Collection[str],
) -> None:
    """`bone` (3, 4, 1) has made `turn` (4, 1) from rest, and carries the points `beyond` (3, n)."""
    axes, pivot, axis = bone[:, :3, 0], bone[:, 3, 0], limit.axis[:, 0]
    for allowed, angle in zip(limit.ranges, limit.angles(turn), strict=True):
        if not allowed.is_bounded or (allowed.kind == "hinge" and allowed.low == allowed.high):
            continue
        if allowed.kind == "swing":
            rim = cone_rim(quaternions.unrotate(turn, limit.axis)[:, 0], allowed.high)
        else:
            sweep = allowed.low - angle + (allowed.high - allowed.low) * _ALONG_ARC
            rim = arc(axis, _spoke(limit.axis, bone, beyond), sweep)
        radius = 0.5 * size if allowed.kind == "twist" else size
        rim = pivot[:, None] + vectors.unit(axes @ rim) * radius
        ink = inks.CLAMPING if allowed.kind in clamping else inks.LIMIT
        sketch.fan(ink, pivot, rim)
        sketch.line(ink, rim if allowed.kind == "swing" else np.column_stack((pivot, rim, pivot)))


def _spoke(axis: Floats, bone: Floats, beyond: Floats) -> Floats:
    """The direction (3,) in the bone to the first point that a turn moves, such as a boom's end."""
    carried = vectors.unit(transforms.apply_to_point(transforms.inverse(bone), beyond))
    spokes = np.hstack((vectors.reject(carried, axis), vectors.perpendicular(axis)))
    return vectors.unit(spokes[:, (vectors.length(spokes) > _OFF_AXIS).argmax()])

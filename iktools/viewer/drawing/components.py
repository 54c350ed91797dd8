"""What each component is doing: its chain, target, reach, limits, line of sight and feet."""

import math

import numpy as np

from iktools.ik.limits import Limit
from iktools.ik.reaching import ChainSolve
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.scene.codes import CODES, MISSES
from iktools.scene.components.body.component import BodyReading, BodySolved
from iktools.scene.components.body.feet import FeetSolve, FootIK
from iktools.scene.components.body.feet_measure import FeetMeasure
from iktools.scene.components.chain.component import ChainReading
from iktools.scene.components.chain.measure import ChainMeasure
from iktools.scene.components.turn.component import TurnComponent
from iktools.scene.reading import Clamping
from iktools.scene.stage import Run
from iktools.scene.survey import Surveyed
from iktools.viewer.drawing import inks
from iktools.viewer.drawing.limits import draw_limit
from iktools.viewer.drawing.shapes import BEAD, DIAMOND, SPHERE, Ink, Sketch, cone_rim
from iktools.viewer.editing.shot import Shot

_RINGS = [cone_rim(axis, 0.5 * math.pi) for axis in np.eye(3)]
_MOST_BEADS = 64


class ComponentArtist:
    """Draws one component. `mark` is the radius of a target, in the world."""

    def __init__(self, sketch: Sketch, shot: Shot, surveyed: Surveyed, mark: float) -> None:
        self._sketch, self._shot, self._surveyed, self._mark = sketch, shot, surveyed, mark
        self._actor = shot.stage.actor(surveyed.context.entity.name)
        self._world = shot.world(surveyed.context.entity.name)

    def draw(self, dragged_part: str | None) -> None:
        component, reading = self._surveyed.context.component, self._surveyed.reading
        run = self._shot.run_of(self._surveyed)
        if isinstance(reading, ChainReading) and isinstance(run.solved, ChainSolve):
            self._chain(run.solved, reading.measure, with_band=True)
            self._limits(run.solved, component.end_limit, reading.clamps)
        elif isinstance(component, TurnComponent):
            self._turn(component, run)
        elif isinstance(reading, BodyReading) and isinstance(run.solved, BodySolved):
            self._body(run.solved, reading, dragged_part)

    def _chain(self, reached: ChainSolve, measure: ChainMeasure, with_band: bool) -> None:
        sketch, points = self._sketch, reached.setup.bones.points(self._world)[..., 0]
        sketch.line(inks.CHAIN, points)
        for point in points.T if points.shape[1] <= _MOST_BEADS else ():
            sketch.solid(inks.JOINT, BEAD.placed(point, 0.6 * self._mark))
        sketch.dotted(inks.SPAN, points[:, 0], points[:, -1])
        self._target(points[:, -1], measure.target[:, 0], measure.code)
        if reached.pole is not None:
            sketch.solid(inks.POLE, DIAMOND.placed(reached.pole[:, 0], 1.6 * self._mark))
            sketch.dotted(inks.POLE, points[:, points.shape[1] // 2], reached.pole[:, 0])
        if with_band:
            self._band(measure, reached.setup.plane_normal)

    def _target(self, tip: Floats, target: Floats, code: Ints) -> None:
        ink = _ink_of(code)
        self._sketch.solid(ink, BEAD.placed(target, self._mark))
        self._sketch.between(ink, tip, target)

    def _band(self, measure: ChainMeasure, plane_normal: int | None) -> None:
        root, rings = measure.root[:, 0], _RINGS
        if plane_normal is not None:
            rings = [vectors.unit(self._actor.placement[:, :3, 0] @ _RINGS[plane_normal])]
        for radius in (measure.band.near[0], measure.band.far[0]):
            if radius <= 0.0:
                continue
            for ring in rings:
                self._sketch.line(inks.BAND, root[:, None] + ring * radius)
            if plane_normal is None:
                self._sketch.solid(inks.BAND, SPHERE.placed(root, radius))

    def _limits(self, reached: ChainSolve, on_end: Limit, clamps: tuple[Clamping, ...]) -> None:
        bones, actor = reached.setup.bones, self._actor
        points = bones.points(self._world)[..., 0]
        size = 0.45 * reached.reach[0] / len(bones.joints)
        active = {(clamp.joint, clamp.kind) for clamp in clamps if clamp.active[0]}
        limits = (*reached.setup.limits, on_end)
        for index, (joint, limit) in enumerate(zip(bones.bones, limits, strict=False)):
            if limit:
                rest = actor.skeleton.rest.rotation[:, joint]
                turn = quaternions.relative(rest, actor.pose.rotation[:, joint])
                bone, beyond = self._world[:, :, joint], points[:, index + 1 : index + 4]
                kinds = [each.kind for each in limit.ranges if (joint, each.kind) in active]
                draw_limit(self._sketch, limit, bone, turn, beyond, size, kinds)

    def _turn(self, component: TurnComponent, run: Run) -> None:
        sketch, reading = self._sketch, self._surveyed.reading
        eye, facing = (each[:, 0] for each in component.sight(self._actor, self._actor.pose))
        target, ink = self._shot.stage.position(component.target)[:, 0], _ink_of(reading.code)
        sketch.solid(ink, BEAD.placed(target, self._mark))
        sketch.between(ink, eye, eye + facing * math.dist(eye, target))
        sketch.dotted(inks.SPAN, eye, target)
        if component.max_angle < math.pi:
            ahead = component.sight(self._actor, run.before)[1][:, 0]
            rim = eye[:, None] + cone_rim(ahead, component.max_angle) * (14.0 * self._mark)
            ink = inks.CLAMPING if reading.clamps[0].active[0] else inks.LIMIT
            sketch.fan(ink, eye, rim)
            sketch.line(ink, rim)

    def _body(self, solved: BodySolved, reading: BodyReading, dragged_part: str | None) -> None:
        component = self._surveyed.context.component
        for effector, measure in zip(component.effectors, reading.effectors, strict=True):
            if isinstance(measure, ChainMeasure):
                # Four shells at once would hide the body.
                matters = effector.role == dragged_part or CODES[measure.code[0]] in MISSES
                self._chain(solved.limbs[effector.part], measure, with_band=matters)
            else:
                head = self._world[:, 3, component.lean.carried["head"], 0]
                self._target(head, solved.targets["head"][:, 0], measure.code)
        if component.foot_ik and solved.feet_solve and reading.feet and reading.strength[0] > 0.0:
            for leg in range(len(component.foot_ik.setups)):
                self._foot(component.foot_ik, solved.feet_solve, reading.feet, leg)

    def _foot(self, foot_ik: FootIK, feet_solve: FeetSolve, feet: FeetMeasure, leg: int) -> None:
        sketch, mark = self._sketch, self._mark
        points = foot_ik.setups[leg].bones.points(self._world)[..., 0]
        ankle, rise = points[:, -1], vectors.UP[:, 0] * (0.5 * feet.leg_length[leg, 0])
        sketch.line(inks.CHAIN, points)
        if pole := foot_ik.poles[leg]:
            sketch.solid(
                inks.POLE, DIAMOND.placed(self._shot.stage.position(pole)[:, 0], 1.6 * mark)
            )
        if feet.short[leg, 0]:
            sketch.between(inks.MISSED, ankle, feet_solve.goals[:, leg, 0])
        if feet.support[leg, 0] < 0:
            sketch.dotted(inks.LOST_RAY, ankle + rise, ankle - rise)
            return
        hit, normal = feet.hit[:, leg, 0], feet_solve.placed.hits.normal[:, leg, 0]
        sketch.dotted(inks.RAY, hit + rise, hit)
        ring = (
            hit[:, None]
            + normal[:, None] * (0.1 * mark)
            + cone_rim(normal, 0.5 * math.pi) * 4.0 * mark
        )
        sketch.line(inks.CONTACT if feet.planted[leg, 0] else inks.RAY, ring)
        if feet.locked[leg, 0]:
            support = feet_solve.ground.transforms_of(feet.support[leg])
            anchor = transforms.apply_to_point(support, feet.anchor[:, leg])[:, 0]
            sketch.solid(inks.ANCHOR, BEAD.placed(anchor, 1.2 * mark))
            sketch.between(inks.ANCHOR, anchor, anchor + 0.4 * rise)


def _ink_of(codes: Ints) -> Ink:
    code = CODES[codes[0]]
    if code in ("reached", "tracking"):
        return inks.MET
    return inks.MISSED if code in MISSES else inks.IDLE

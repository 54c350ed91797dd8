"""The view of an IKRig: each limb with a target, and each foot with its ray, contact and anchor."""

import math
from collections.abc import Iterator
from typing import cast

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.limbs import LIMB_ROLES
from iktools.rig.pose import Marker
from iktools.scene.components.body.component import BodySolved, FullBody
from iktools.scene.components.body.feet import FeetSolve
from iktools.scene.components.body.feet_measure import FeetMeasure
from iktools.scene.components.body.reading import BodyReading, BodyState
from iktools.scene.components.chain.measure import ChainMeasure
from iktools.viewer import inks
from iktools.viewer.components.chain import ReachingView
from iktools.viewer.components.plain import Row
from iktools.viewer.handles import Handle
from iktools.viewer.json_edits import Json
from iktools.viewer.sketch import BEAD, Sketch, cone_rim


def body_parts(character: Character) -> dict[str, Marker]:
    """The hands, feet and head that the rig has, by their keys in an IKRig's `targets`."""
    limbs, head = character.limbs, character.role_joints.get("head")
    ends = {LIMB_ROLES[name][-1]: it.chain.tip for name, it in limbs.items() if it.is_humanoid}
    return ends if head is None else ends | {"head": Marker(head)}


class BodyView(ReachingView):
    component: FullBody
    reading: BodyReading
    state: BodyState

    def handles(self, data: Json) -> Iterator[Handle]:
        """It also offers a pole for each limb that it solves."""
        declared = list(super().handles(data))
        yield from declared
        with_pole = {handle.part for handle in declared if handle.kind == "pole"}
        setups = (effector.setup for effector in self.component.effectors)
        solved = {*self.component.chains, *(setup.bones for setup in setups if setup)}
        for name, limb in self.actor.character.limbs.items():
            if limb.chain in solved and name not in with_pole:
                place = (*self.place, "poles", name)
                yield Handle(place, "pole", self.entity.name, name, None, limb.chain)

    def rows(self, size: float) -> list[Row]:
        state = self.state
        rows = [
            (f"{each.role} residual", self._length(each.distance_to_target, size))
            for each in state.effectors
        ]
        for foot in state.feet:
            stance = "locked on" if foot.locked else "over"
            where = f"{stance} {foot.support}" if foot.support else "no ground"
            off = self._length(foot.distance_to_target, size)
            rows.append((f"{foot.bone} residual", f"{off}, {where}"))
        drop = ("pelvis drop", self._length(state.pelvis_drop, size))
        return [*rows, drop] if state.feet else rows

    def draw(self, sketch: Sketch, dragged_part: str | None) -> None:
        component, reading = self.component, self.reading
        solved = cast(BodySolved, self.run.solved)
        for effector, measure in zip(component.effectors, reading.effectors, strict=True):
            if effector.setup:
                limb, is_dragged = solved.limbs[effector.part], effector.role == dragged_part
                self._draw_solve(sketch, limb, cast(ChainMeasure, measure), is_dragged)
            else:
                bone = self.world[:, 3, self.actor.character.role_joints[effector.role], 0]
                target = self.shot.stage.position(effector.target)[:, 0]
                self._draw_target(sketch, bone, target, measure.code)
        if component.foot_ik and solved.feet_solve and reading.feet and reading.strength[0] > 0.0:
            for leg, setup in enumerate(component.foot_ik.setups):
                points = setup.bones.points(self.world)[..., 0]
                sketch.line(inks.CHAIN, points)
                if pole := component.foot_ik.poles[leg]:
                    self._draw_pole(sketch, points, self.shot.stage.position(pole)[:, 0])
                _draw_foot(sketch, points[:, -1], solved.feet_solve, reading.feet, leg)


def _draw_foot(
    sketch: Sketch, ankle: Floats, solved: FeetSolve, feet: FeetMeasure, leg: int
) -> None:
    mark, rise = sketch.mark, vectors.UP[:, 0] * (0.5 * feet.leg_length[leg, 0])
    if feet.short[leg, 0]:
        sketch.between(inks.MISSED, ankle, solved.goals[:, leg, 0])
    if feet.support[leg, 0] < 0:
        sketch.dotted(inks.LOST_RAY, ankle + rise, ankle - rise)
        return
    hit, normal = feet.hit[:, leg, 0], solved.placed.hits.normal[:, leg, 0]
    sketch.dotted(inks.RAY, hit + rise, hit)
    ring = (hit + normal * (0.1 * mark))[:, None] + cone_rim(normal, 0.5 * math.pi) * 4.0 * mark
    sketch.line(inks.CONTACT if feet.planted[leg, 0] else inks.RAY, ring)
    if feet.locked[leg, 0]:
        support = solved.ground.transforms_of(feet.support[leg])
        anchor = transforms.apply_to_point(support, feet.anchor[:, leg])[:, 0]
        sketch.solid(inks.ANCHOR, BEAD.placed(anchor, 1.2 * mark))
        sketch.between(inks.ANCHOR, anchor, anchor + 0.4 * rise)

"""The view of a look-at or an aim: its line of sight, and the cone that it may turn in."""

import math

from iktools.scene.components.turn.component import TurnComponent
from iktools.viewer import inks
from iktools.viewer.components.plain import ComponentView, ink_of
from iktools.viewer.sketch import BEAD, Sketch, cone_rim


class TurnView(ComponentView):
    component: TurnComponent

    def draw(self, sketch: Sketch, dragged_part: str | None) -> None:
        component, actor = self.component, self.actor
        eye, facing = (each[:, 0] for each in component.sight(actor, actor.pose))
        target, ink = self.shot.stage.position(component.target)[:, 0], ink_of(self.reading.code)
        sketch.solid(ink, BEAD.placed(target, sketch.mark))
        seen = eye + facing * math.dist(eye, target)
        sketch.between(ink, eye, seen)
        sketch.dotted(inks.SPAN, eye, target)
        if ink is inks.MISSED:
            sketch.callout(ink, seen, f"{self.surveyed.residuals()[0][0]:z.1f}°")
        if component.max_angle < math.pi:
            ahead = component.sight(actor, self.run.before)[1][:, 0]
            rim = eye[:, None] + cone_rim(ahead, component.max_angle) * (14.0 * sketch.mark)
            ink = inks.CLAMPING if self.reading.clamps[0].active[0] else inks.LIMIT
            sketch.fan(ink, eye, rim)
            sketch.line(ink, rim)

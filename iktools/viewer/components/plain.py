"""The view of any component, from what it declares: its targets, its chains and its residual."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from iktools.diagnose.units import fixed
from iktools.ik.reaching import ChainSetup
from iktools.maths.arrays import Floats, Ints
from iktools.rig.chains import BoneChain
from iktools.rig.references import fold
from iktools.scene import values
from iktools.scene.codes import CODES, MISSES
from iktools.scene.reading import LENGTH_CLAMPS
from iktools.scene.stage import Actor, Run
from iktools.scene.survey import Surveyed
from iktools.viewer import inks
from iktools.viewer.handles import Handle, HandleKind
from iktools.viewer.json_edits import Json, Place, component_place, value_at
from iktools.viewer.knobs import Knob
from iktools.viewer.shot import SolvedFrame
from iktools.viewer.sketch import BEAD, DIAMOND, Ink, Sketch

Row = tuple[str, str]

_KINDS: tuple[HandleKind, ...] = ("target", "pole")
_MOST_BEADS = 64


class ComponentView:
    """One component in one frame. A subclass narrows `component`, `reading` and `state`."""

    def __init__(self, shot: SolvedFrame, surveyed: Surveyed) -> None:
        self.shot, self.surveyed = shot, surveyed
        self.entity, self.units = surveyed.context.entity, surveyed.context.units
        self.component: Any = surveyed.context.component
        self.reading: Any = surveyed.reading
        self.state: Any = surveyed.state(0)

    @cached_property
    def place(self) -> Place:
        entity = self.shot.stage.scene.entities.index(self.entity)
        return component_place(entity, self.entity.components.index(self.component))

    @property
    def actor(self) -> Actor:
        return self.shot.stage.actor(self.entity.name)

    @property
    def world(self) -> Floats:
        return self.shot.world(self.entity.name)

    @property
    def run(self) -> Run:
        return next(run for run in self.actor.runs if run.component is self.component)

    @property
    def setup(self) -> ChainSetup | None:
        """Its chain's set-up, if it is a single chain. It then offers other solvers and knobs."""
        return None

    @property
    def knobs(self) -> Sequence[Knob]:
        """Its joint knobs, while the user poses it by hand."""
        return ()

    def passes(self) -> list[Floats]:
        """Its chain's points (3, points) as it came in, and after each pass. Empty if untraced."""
        return []

    def handles(self, data: Json) -> Iterator[Handle]:
        """One for its `target` and its `pole`, and for each entry of `targets` and `poles`."""
        described = value_at(data, self.place)
        for kind in _KINDS:
            if described.get(kind) is not None:
                yield self._handle(data, (kind,), kind, self.component.name)
            for key in described.get(f"{kind}s", ()):
                yield self._handle(data, (f"{kind}s", key), kind, fold(key))

    def rows(self, size: float) -> list[Row]:
        """Its figures. Lengths are rounded for a body of that `size`, in the world."""
        if self.component.error:
            return []
        off, unit = self.surveyed.residuals()
        return [("residual", f"{off[0]:z.1f}°" if unit == "deg" else self._length(off[0], size))]

    def clamp_rows(self) -> Iterator[Row]:
        for clamp in self.state.clamps:
            wanted, applied = (
                f"{fixed(value, clamp.wanted)} {self.units.name}"
                if clamp.kind in LENGTH_CLAMPS
                else f"{value:z.1f}°"
                for value in (clamp.wanted, clamp.applied)
            )
            yield f"{clamp.bone} {clamp.kind}", f"wanted {wanted}, applied {applied}"

    def draw(self, sketch: Sketch, dragged_part: str | None) -> None:
        """Its first targets are taken to be those of its chains."""
        tips = [self._draw_chain(sketch, chain)[:, -1] for chain in self.component.chains]
        for index, target in enumerate(self.component.targets):
            point = self.shot.stage.position(target)[:, 0]
            tip = tips[index] if index < len(tips) else point
            self._draw_target(sketch, tip, point, self.reading.code)

    def _handle(self, data: Json, keys: Place, kind: HandleKind, part: str) -> Handle:
        place = (*self.place, *keys)
        spec = value_at(data, place)
        spec = values.PositionKeys.model_validate(spec) if isinstance(spec, dict) else spec
        target = values.target(self.shot.stage.scene, spec)
        if kind == "target" and value_at(data, self.place).get("keepOffset"):
            target = self.component.targets[0]  # which is at the grip, not at what is held
        normal = self.setup.plane_normal if self.setup else None
        return Handle(place, kind, self.entity.name, part, target, plane_normal=normal)

    def _length(self, value: float, size: float) -> str:
        """`value` is in the user's units."""
        return f"{fixed(value, 0.3 * self.units.length(size))} {self.units.name}"

    def _draw_chain(self, sketch: Sketch, chain: BoneChain) -> Floats:
        """Returns its points (3, points)."""
        points = chain.points(self.world)[..., 0]
        sketch.line(inks.CHAIN, points)
        for point in points.T if points.shape[1] <= _MOST_BEADS else ():
            sketch.solid(inks.JOINT, BEAD.placed(point, 0.6 * sketch.mark))
        return points

    def _draw_target(self, sketch: Sketch, tip: Floats, target: Floats, code: Ints) -> None:
        ink, gap = ink_of(code), math.dist(tip, target)
        sketch.solid(ink, BEAD.placed(target, sketch.mark))
        sketch.between(ink, tip, target)
        if ink is inks.MISSED and gap > 0.0:
            sketch.misses.append((tip, target))
            figure = self._length(self.units.length(gap), sketch.size)
            sketch.callout(ink, 0.5 * (tip + target), figure)

    def _draw_pole(self, sketch: Sketch, points: Floats, pole: Floats) -> None:
        sketch.solid(inks.POLE, DIAMOND.placed(pole, 1.6 * sketch.mark))
        sketch.dotted(inks.POLE, points[:, points.shape[1] // 2], pole)


def ink_of(codes: Ints) -> Ink:
    code = CODES[codes[0]]
    if code in ("reached", "tracking"):
        return inks.MET
    return inks.MISSED if code in MISSES else inks.IDLE

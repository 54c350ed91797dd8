"""The controls of one component: its weight, its solver, the solver's passes, and joint knobs."""

import math
from functools import partial
from typing import Any

import viser

from iktools.ik.problem import SOLVERS
from iktools.maths.arrays import Floats
from iktools.scene.components.chain.component import ChainComponent, ChainReading
from iktools.scene.survey import Surveyed
from iktools.viewer.drawing import words
from iktools.viewer.drawing.overlay import solver_passes
from iktools.viewer.editing.chains import with_solver
from iktools.viewer.editing.json_edits import Json, Place, component_place, value_at
from iktools.viewer.editing.knobs import Knobs, knobs_for
from iktools.viewer.editing.session import Session
from iktools.viewer.page.controls import Controls, set_value

_MOST_KNOBS = 36


class ComponentPanel:
    def __init__(self, controls: Controls, session: Session) -> None:
        self._controls, self._session = controls, session
        self._outer = controls.gui.add_folder("Component")
        self._inner: viser.GuiFolderHandle | None = None
        self._listed: list[tuple[str, str, str]] = []
        self._chosen = 0
        self._pass: int | None = None  # None while not stepping
        self._knobs: Knobs | None = None
        self._unheld: Json = {}  # the component as it was before the knobs took it
        self._held: Json | None = None  # its constraints, as they last left them

    @property
    def passes(self) -> list[Floats]:
        """Those to draw: up to the one that the user has stepped to."""
        if self._pass is None:
            return []
        return solver_passes(self._session.shot, self._surveyed)[: self._pass + 1]

    def show(self) -> None:
        subjects = [each.context for each in self._session.shot.surveyed]
        listed = [(s.entity.name, s.component.name, type(s.component).__name__) for s in subjects]
        if listed != self._listed:
            is_added = bool(self._listed) and listed[:-1] == self._listed
            self._listed = listed
            self._choose(
                len(listed) - 1 if is_added else min(self._chosen, max(len(listed) - 1, 0))
            )
        elif self._knobs and self._constraints is not self._held:
            self._choose(self._chosen)  # an undo or a reload has taken the chain from the knobs
        self._outer.visible = bool(listed)
        if listed:
            set_value(self._weight, round(float(self._surveyed.reading.weight[0]), 2))
            if isinstance(self._surveyed.reading, ChainReading):
                self._show_chain(self._surveyed.reading)

    @property
    def _surveyed(self) -> Surveyed:
        return self._session.shot.surveyed[self._chosen]

    @property
    def _place(self) -> Place:
        subject = self._surveyed.context
        entity = subject.scene.entities.index(subject.entity)
        return component_place(entity, subject.entity.components.index(subject.component))

    @property
    def _constraints(self) -> Any:
        return value_at(self._session.data, (*self._place, "constraints"))

    def _choose(self, index: int) -> None:
        self._chosen, self._pass, self._knobs = index, None, None
        self._build()

    def _build(self) -> None:
        controls = self._controls
        if self._inner:
            self._inner.remove()
        with self._outer:
            self._inner = controls.gui.add_folder(None)
        if not self._listed:
            return
        with self._inner:
            names = (f"{entity} · {component}" for entity, component, _ in self._listed)
            controls.choice("Edit", names, self._chosen, self._choose)
            self._weight = controls.slider("Weight", (0.0, 1.0), 0.01, partial(self._set, "weight"))
            if isinstance(self._surveyed.context.component, ChainComponent):
                self._build_chain()

    def _build_chain(self) -> None:
        controls = self._controls
        self._solver = controls.choice("Solver", SOLVERS, 0, self._switch_solver)
        stepping = self._pass is not None
        controls.checkbox("Step passes", stepping, lambda on: self._step(0 if on else None))
        self._stepper = controls.slider("Pass", (0, 1), 1, self._step)
        turning = controls.checkbox("Joint knobs", self._knobs is not None, self._use_knobs)
        turning.disabled = self._surveyed.context.component.setup.bones.end is None
        self._readout = controls.gui.add_html("")
        for index, knob in enumerate(self._knobs.knobs[:_MOST_KNOBS] if self._knobs else ()):
            ends = round(knob.low, 1), round(knob.high, 1)
            slider = controls.slider(knob.name, ends, 0.1, partial(self._turn, index))
            set_value(slider, round(knob.angle, 1))

    def _show_chain(self, reading: ChainReading) -> None:
        shot, subject, measure = self._session.shot, self._surveyed.context, reading.measure
        setup, units, size = subject.component.setup, subject.units, measure.reach[0]
        set_value(self._solver, setup.solver)
        self._solver.disabled = self._knobs is not None
        passes = solver_passes(shot, self._surveyed)
        self._stepper.visible = self._pass is not None
        self._stepper.disabled = not passes
        tip = setup.bones.points(shot.world(subject.entity.name))[:, -1]
        lines = [f"tip at {units.point_text(tip, size)} {units.name}"]
        if self._pass is not None and passes:
            number = min(self._pass, len(passes) - 1)
            self._stepper.max = max(len(passes) - 1, 1)
            set_value(self._stepper, number)
            left = units.length_text(
                math.dist(passes[number][:, -1], measure.target[:, 0]), size / 10
            )
            lines.append(f"after pass {number} of {len(passes) - 1}: residual {left}")
        self._readout.content = words.block("chain", "<br>".join(map(words.text, lines)))

    def _set(self, key: str, value: Any) -> None:
        self._session.edit((*self._place, key), value)

    def _switch_solver(self, index: int) -> None:
        described = value_at(self._session.data, self._place)
        self._session.edit(self._place, with_solver(described, self._surveyed, SOLVERS[index]))

    def _step(self, number: int | None) -> None:
        self._pass = None if number is None else int(number)

    def _use_knobs(self, using: bool) -> None:
        if using:
            self._unheld, self._held = value_at(self._session.data, self._place), self._constraints
            self._knobs = knobs_for(self._session.shot, self._surveyed)
        elif self._knobs:
            target = value_at(self._session.data, (*self._place, "target"))
            self._knobs = None
            self._session.edit(self._place, self._unheld | {"target": target})
        self._build()

    def _turn(self, index: int, angle: float) -> None:
        if self._knobs:
            self._knobs = self._knobs.turned(index, angle)
            described = value_at(self._session.data, self._place)
            name = self._surveyed.context.component.name
            self._session.edit(self._place, self._knobs.holding(described, name))
            self._held = self._constraints

"""The controls of one component: its weight, its solver, the solver's passes, and joint knobs."""

import math
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np

from iktools.ik.problem import SOLVERS
from iktools.ik.reaching import ChainSetup
from iktools.maths.arrays import Floats
from iktools.rig.chains import segment_lengths
from iktools.viewer import words
from iktools.viewer.chain_edits import with_solver
from iktools.viewer.components.plain import ComponentView
from iktools.viewer.json_edits import value_at
from iktools.viewer.knobs import Knob, knobs_for
from iktools.viewer.page.controls import Controls, Folder, set_value
from iktools.viewer.session import Session

_MOST_KNOBS = 36


class ComponentPanel:
    """It keeps no edit of its own: every input shows what the session has."""

    def __init__(self, controls: Controls, session: Session) -> None:
        self._controls, self._session = controls, session
        self._section = Folder(controls.gui, "Component")
        self._knob_section = Folder(controls.gui, "Knobs")
        self._listed: list[str] = []
        self._chosen = 0
        self._pass: int | None = None  # None while not stepping

    @property
    def passes(self) -> list[Floats]:
        """Those to draw: up to the one that the user has stepped to."""
        return [] if self._pass is None else self._view.passes()[: self._pass + 1]

    def show(self) -> None:
        views = self._session.views
        listed = [f"{view.entity.name} · {view.component.name}" for view in views]
        if listed != self._listed:
            is_added = listed[:-1] == self._listed
            self._chosen = max(
                len(listed) - 1 if is_added else min(self._chosen, len(listed) - 1), 0
            )
            self._listed, self._pass = listed, None
        for index, view in enumerate(views):
            if view.knobs:  # an undo may bring back the knobs of another
                self._chosen = index
        self._section.keep(listed and (listed, self._view.setup is None), self._build)
        knobs = self._knobs
        self._knob_section.keep([(it.name, it.low, it.high) for it in knobs], self._build_knobs)
        for slider, knob in zip(self._sliders if knobs else (), knobs, strict=True):
            set_value(slider, round(knob.angle, 1))
        if listed:
            self._show_component(self._view)

    @property
    def _view(self) -> ComponentView:
        return self._session.views[self._chosen]

    @property
    def _knobs(self) -> Sequence[Knob]:
        return next((view.knobs[:_MOST_KNOBS] for view in self._session.views if view.knobs), ())

    def _build(self) -> None:
        controls = self._controls
        self._choice = controls.choice("Edit", self._listed, self._chosen, self._choose)
        self._weight = controls.slider("Weight", (0.0, 1.0), 0.01, self._weigh)
        if self._view.setup:
            self._solver = controls.choice("Solver", SOLVERS, 0, self._switch_solver)
            self._stepping = controls.checkbox(
                "Step passes", False, lambda on: self._step(0 if on else None)
            )
            self._stepper = controls.slider("Pass", (0, 1), 1, lambda number, _: self._step(number))
            hint = "Pose the chain by hand. The scene itself stays as it is."
            self._holding = controls.checkbox("Joint knobs", False, self._use_knobs, hint)
            self._readout = controls.gui.add_html("")

    def _build_knobs(self) -> None:
        self._sliders = [
            self._controls.slider(
                knob.name,
                (round(knob.low, 1), round(knob.high, 1)),
                0.1,
                partial(self._turn, index),
            )
            for index, knob in enumerate(self._knobs)
        ]

    def _show_component(self, view: ComponentView) -> None:
        session = self._session
        own = session.scene.by_name[view.entity.name].components[int(view.place[-1])]
        set_value(self._choice, self._choice.options[self._chosen])
        set_value(self._weight, round(float(own.weight.at(np.array([session.time]))[0, 0]), 2))
        if view.setup:
            self._show_chain(view, view.setup)

    def _show_chain(self, view: ComponentView, setup: ChainSetup) -> None:
        passes, points = view.passes(), setup.bones.points(view.world)
        size, units = segment_lengths(points).sum(), view.units
        set_value(self._solver, setup.solver)
        set_value(self._holding, bool(view.knobs))
        set_value(self._stepping, self._pass is not None)
        self._solver.disabled = bool(view.knobs)
        self._stepper.visible, self._stepper.disabled = self._pass is not None, not passes
        lines = [f"tip at {units.point_text(points[:, -1], size)} {units.name}"]
        if self._pass is not None and passes:
            number = min(self._pass, len(passes) - 1)
            self._stepper.max = max(len(passes) - 1, 1)
            set_value(self._stepper, float(number))
            gap = math.dist(passes[number][:, -1], view.reading.measure.target[:, 0])
            left = units.length_text(gap, size / 10)
            lines.append(f"after pass {number} of {len(passes) - 1}: residual {left}")
        self._readout.content = words.block("chain", "<br>".join(map(words.text, lines)))

    def _choose(self, index: int) -> None:
        self._session.hold(None)
        self._chosen, self._pass = index, None

    def _weigh(self, weight: float, gesture: Hashable) -> None:
        self._session.edit((*self._view.place, "weight"), weight, gesture)

    def _switch_solver(self, index: int) -> None:
        session, view = self._session, self._view
        described = value_at(session.data, view.place)
        session.edit(view.place, with_solver(described, view, SOLVERS[index]))

    def _step(self, number: float | None) -> None:
        self._pass = None if number is None else int(number)

    def _use_knobs(self, using: bool) -> None:
        self._session.hold(knobs_for(self._view.actor, self._view.run) if using else None)

    def _turn(self, index: int, angle: float, gesture: Hashable) -> None:
        if knobs := self._session.knobs:
            self._session.hold(knobs.turned(self._knobs[index], angle), gesture)

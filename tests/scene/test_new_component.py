"""A component that has only what docs/architecture.md asks for is solved, judged and printed."""

from dataclasses import dataclass

import numpy as np
import pytest

from iktools.diagnose.units import Units
from iktools.formats import load
from iktools.ik import posing
from iktools.render.components import print_component
from iktools.render.terminal import Terminal
from iktools.rig.character import Character
from iktools.rig.pose import Pose
from iktools.scene.codes import first_that_applies, idle_codes
from iktools.scene.judging import judge_scene
from iktools.scene.model import Entity, Scene
from iktools.scene.reading import Reading
from iktools.scene.stage import IKComponent, Playback
from tests.support.real_rigs import ROOT


@dataclass
class Lifted:
    pose: Pose


class Lift(IKComponent):
    def solve(self, actor, active):
        hips = actor.character.find("hips")
        return Lifted(posing.moved_by(actor, actor.pose, hips, np.array([[0.0], [0.5], [0.0]])))

    def read(self, actor, run, search):
        code = first_that_applies(idle_codes(run.weight, run.ready), "reached")
        return Reading(run.weight, run.ready, code, ())


def test_the_defaults_serve_a_new_component(capsys):
    character = Character(load(ROOT / "sample_rigs/humanoid.glb"))
    hero = Entity("hero", character=character, components=(Lift(type="IKLift", name="lift"),))
    playback, times, hips = Playback(Scene((hero,))), np.zeros(1), character.find("hips")

    height = playback.at(times).actor("hero").transform(hips)[1, 3, 0]
    assert height == pytest.approx(character.rig.rest_world[1, 3, hips, 0] + 0.5)

    (surveyed,), findings = judge_scene(playback, times, Units())
    assert not findings
    print_component(surveyed.state(0), "m", Terminal())
    assert capsys.readouterr().out.strip() == "REACHED"

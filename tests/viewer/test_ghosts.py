import json

import numpy as np
import pytest

from iktools.viewer.session import Session


def bone(character, world, role):
    return world[:, 3, character.find(role)]


@pytest.fixture
def recorded(demo):
    """The game held the arm out at rest, while its target went by below it."""
    unmoved = {"head": {"scale": [1, 1, 1]}}
    frames = [
        {"time": time, "bones": unmoved, "targets": {"cup": {"translation": [0.4, 1.1, time]}}}
        for time in (0.0, 0.1, 0.3)
    ]
    (demo / "game.json").write_text(json.dumps({"frames": frames}))
    limb = {"type": "IKLimb", "role": "leftarm", "target": "cup"}
    hero = {"name": "hero", "model": "humanoid.glb", "pose": "game.json", "components": [limb]}
    (demo / "scene.json").write_text(json.dumps({"entities": [hero]}))
    return demo / "scene.json"


def test_a_recording_lies_over_our_solve(recorded):
    session = Session(recorded, time=0.2)
    ((_, ghost),), (actor,) = session.ghosts_now, session.shot.actors
    character, solved = actor.character, actor.world()[..., 0]
    assert ghost == pytest.approx(character.rig.rest_world[..., 0], abs=1e-6)
    assert bone(character, solved, "lefthand") == pytest.approx([0.4, 1.1, 0.2], abs=1e-3)
    session.rest(True)
    assert session.ghosts_now == []


def test_a_drag_wins_over_a_recorded_target(recorded, assert_state_agrees):
    session, point = Session(recorded, time=0.2), np.array([0.3, 1.3, 0.3])
    session.drag(("hero", "leftarm", "target"), point)
    session.release()
    (actor,) = session.shot.actors
    assert bone(actor.character, actor.world()[..., 0], "lefthand") == pytest.approx(
        point, abs=1e-3
    )
    assert_state_agrees(session)

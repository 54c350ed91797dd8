import json
import re
from dataclasses import replace

import numpy as np
import pytest

from iktools.diagnose.clip_rules import FIXERS
from iktools.diagnose.clip_rules.measures import Remedy
from iktools.formats import load, save
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from iktools.viewer import inks
from iktools.viewer.figures import figure_of, part_of
from iktools.viewer.findings import check_source, go_to, mend_of
from iktools.viewer.overlay import draw_overlay
from iktools.viewer.session import Session
from tests.support import planting
from tests.support.cli import iktools
from tests.support.real_rigs import SAMPLES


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


def test_a_source_stands_beside_its_retarget_and_keeps_pace():
    flags = {"clip_file": SAMPLES / "walk.bvh", "retarget": True}
    session, apart = Session(SAMPLES / "humanoid.glb", **flags), []
    for share in (0.0, 0.5, 0.99):
        session.seek(share * session.scene.duration)
        ((ghost, world),), (actor,) = session.ghosts_now, session.shot.actors
        for role in ("leftfoot", "rightfoot", "head"):
            own = bone(actor.character, actor.world()[..., 0], role)
            apart.append(bone(ghost.motion.character, world, role) - own)
    left, up, forward = np.transpose(apart)
    assert 0.5 < left.min() <= left.max() < 1.5
    assert np.abs((up, forward)).max() < 0.2


def visited(path, rule):
    """A session at the finding of that rule, with its mend."""
    session = Session(path)
    fault = next(it for it in check_source(session.source).faults if it.repeats.worst.rule == rule)
    assert fault.is_mendable
    go_to(session, fault)
    mend = mend_of(session.source, session.scene.entity(fault.entity), fault)
    session.mended = mend.ghost
    return session, mend


@pytest.mark.parametrize(
    ("rule", "late"), [("rotation-pop", 0.0), ("foot-slide", 0.0), ("late-start", 0.25)]
)
def test_a_mend_is_what_its_command_writes_in_step_with_the_original(rule, late, tmp_path):
    session, mend = visited(planted(tmp_path, planting.FAULTS[rule]), rule)
    command = re.search(r"iktools (fix.*) mends", mend.ghost.words)[1].split()
    assert ("--select" in command) == (rule == "late-start")
    iktools(*command, session.source.path, "-o", tmp_path / "mended.glb")
    for time in (0.3, 0.55):
        session.seek(time)
        written = Session(tmp_path / "mended.glb", time - late, clip="walk").shot.actors[0].world()
        assert session.ghosts_now[0][1][:, 3] == pytest.approx(written[:, 3, :, 0], abs=1e-4)


def test_only_what_a_mend_moves_is_drawn(tmp_path):
    session, _ = visited(planted(tmp_path, planting.pop), "rotation-pop")
    ((ghost, world),), character = session.ghosts_now, session.shot.actors[0].character
    skeleton, arm = character.skeleton, character.find("leftarm")
    joints = np.flatnonzero(ghost.differing(world, session.shot)).tolist()
    assert joints == [it for it in range(len(skeleton)) if arm in skeleton.lineage(it)]
    drawn = figure_of([part_of(mesh, joints) for mesh in character.rig.meshes], world).posed(world)
    assert drawn.vertices[0].min() > 0.05  # all on the left
    session.seek(0.0)
    assert inks.GHOST_BONE not in draw_overlay(session, 2.0).all_segments()


def test_a_fault_that_cannot_be_mended_says_why(tmp_path, monkeypatch):
    def remedies(clip, faults):
        yield Remedy("doing nothing", clip.motion, 1.0)

    monkeypatch.setitem(FIXERS, "rotation-pop", replace(FIXERS["rotation-pop"], remedies=remedies))
    _, mend = visited(planted(tmp_path, planting.pop), "rotation-pop")
    assert mend.ghost is None
    assert mend.words.startswith("It cannot be mended: doing nothing")


def planted(folder, plant):
    rig = load(SAMPLES / "humanoid.glb")
    walk = Motion.of_clip(Character(rig), find_clip(rig.clips, "walk"))
    save(rig, [plant(walk)], folder / "planted.glb")
    return folder / "planted.glb"

import numpy as np
import pytest

import iktools
from iktools.diagnose.harm import largest_move, new_faults, skating_feet
from iktools.formats import load
from iktools.maths import vectors
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from tests.support import cli
from tests.support.real_rigs import SAMPLES
from tests.support.scenes import hero, keys, limb, scene_file


@pytest.fixture
def idle():
    character = Character(load(SAMPLES / "humanoid.glb"))
    return Motion.of_clip(character, find_clip(character.rig.clips, "idle"))


def moved(motion, shifts):
    """`shifts` (3, frames) are in the rig's centimetres."""
    hips = motion.character.find("hips")
    return motion.edited(
        lambda pose, frames: pose.with_translation(
            hips, pose.translation[:, hips] + shifts[:, frames]
        )
    )


def test_only_faults_that_are_new_or_much_worse_count(idle):
    down = -vectors.Y * np.ones(len(idle.times))
    sunk = moved(idle, 15.0 * down)
    assert {it.rule for it in new_faults(idle, sunk)} == {"foot-penetration"}
    assert new_faults(sunk, moved(idle, 16.0 * down)) == []
    assert new_faults(sunk, moved(idle, 30.0 * down))
    assert largest_move(idle, sunk)[0] == pytest.approx(0.15)


def test_feet_that_were_still_and_now_move_are_named(idle):
    assert skating_feet(idle, moved(idle, 30.0 * vectors.X * idle.times)) == idle.character.legs
    assert skating_feet(idle, moved(idle, 30.0 * vectors.X + 0.0 * idle.times)) == []


def test_a_bake_shows_the_pop_that_it_writes(tmp_path):
    near, far = [0.3, 1.2, 0.3], [0.2, 1.8, 0.0]
    target = keys((0, near), (0.5, far), (0.52, near), interpolation="step")
    scene = scene_file(hero(limb("leftarm", target), animation={"clip": "idle"}))
    report = iktools.bake(scene, tmp_path / "a.glb")
    written = {it.rule for it in iktools.check(tmp_path / "a.glb").findings}
    assert "rotation-pop" in written & {it.rule for it in report.findings}
    assert "new fault" in cli.iktools("bake", scene, "-o", tmp_path / "b.glb").out

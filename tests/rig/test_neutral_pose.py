"""A rig that was saved in a frame of a clip is understood as it is in its bind pose."""

from dataclasses import replace

import numpy as np
import pytest

from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.edits.retarget import Retargeter
from iktools.formats import load
from iktools.maths import quaternions, vectors
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from tests.support.bodies import height_of, places
from tests.support.real_rigs import SAMPLES, needs_real_rigs, real_rig

HERO = load(SAMPLES / "humanoid.glb")


def played(rig, name, character=None):
    return Motion.of_clip(character or Character(rig), find_clip(rig.clips, name))


def saved_in(rig, name, share):
    clip = find_clip(rig.clips, name)
    return rig.resting_in(clip.sample(np.array([share * clip.duration])))


def moved(rig, metres, degrees=0.0):
    """With its hips higher, and leaning forwards."""
    character = Character(rig)
    hips, rest = character.role_joints["hips"], rig.skeleton.rest
    offset = rest.translation[:, hips]
    rest = rest.with_translation(hips, offset * (1 + metres / rig.rest_world[1, 3, hips]))
    lean = quaternions.about(vectors.X, np.radians([degrees]))
    return rig.resting_in(
        rest.with_rotation(hips, quaternions.multiply(lean, rest.rotation[:, hips]))
    )


def warnings(motion):
    return {it.rule for it in check_motions([(motion, ClipSettings())]) if it.is_fault}


@pytest.mark.parametrize(("metres", "degrees"), [(0.3, 0), (0.4, 30), (0.1, 60)])
def test_a_rest_pose_in_mid_air_moves_neither_the_floor_nor_the_facing(metres, degrees):
    leaping = Character(moved(saved_in(HERO, "walk", 0.2), metres, degrees))
    assert warnings(played(HERO, "walk", leaping)) == set()
    assert np.allclose(leaping.body.axes, Character(HERO).body.axes)


def test_a_bind_pose_on_another_floor_is_not_used():
    lower = moved(saved_in(HERO, "walk", 0.2), -0.9)
    assert Character(lower).neutral_rig is lower


def test_one_wrong_bind_matrix_does_not_move_a_creatures_foot():
    fox = load(SAMPLES / "fox.glb")
    foot, meshes = Character(fox).legs[0].chain.bones[-1], []
    for mesh in fox.meshes:
        binds = mesh.skin.inverse_binds.copy()
        binds[2, 3, mesh.skin.joints == foot] += 0.1
        meshes.append(replace(mesh, skin=replace(mesh.skin, inverse_binds=binds)))
    faulty = replace(fox, read_meshes=meshes.copy)
    assert Character(faulty).neutral_rig is faulty


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_retargeting_gives_the_same_from_it_and_onto_it(share):
    plain, posed = Character(HERO), Character(moved(saved_in(HERO, "walk", share), 0.3, 40))
    walk = played(HERO, "walk")
    for source, target in ((posed, plain), (plain, posed)):
        result = Retargeter(source, target).retarget(replace(walk, character=source)).motion
        gaps = vectors.length(places(result.rekeyed()) - places(walk))[list(HERO.skeleton.bones)]
        assert result.character is target
        assert gaps.max() < 0.01 * height_of(plain)


@needs_real_rigs
@pytest.mark.parametrize("share", [0.0, 0.4])
def test_a_fox_that_was_saved_running_has_its_four_legs(share):
    fox = real_rig("fox")
    legs = [
        [it.chain.bones for it in Character(rig).legs] for rig in (fox, saved_in(fox, "Run", share))
    ]
    assert legs[0] == legs[1]


def test_with_no_skin_a_stride_in_mid_air_does_not_raise_the_floor():
    bare = replace(moved(saved_in(HERO, "walk", 0.25), 0.3), read_meshes=tuple)
    assert warnings(played(HERO, "walk", Character(bare))) == set()

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools.formats import load, save
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import free_setup, solve_chain
from iktools.maths import quaternions, vectors
from iktools.rig import motion as motions
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from iktools.rig.pose import fade
from iktools.rig.tracks import Track
from tests.support.real_rigs import SAMPLES


@pytest.fixture
def walk():
    character = Character(load(SAMPLES / "humanoid.glb"))
    return Motion.of_clip(character, find_clip(character.rig.clips, "walk"))


def spinning(motion, role="head"):
    joint, angles = motion.character.find(role), 9.0 * motion.times
    return motion.edited(
        lambda pose, frames: pose.with_rotation(joint, quaternions.about(vectors.Y, angles[frames]))
    )


def positions(motion):
    return motion.measure(lambda world: world[:, 3])


@pytest.mark.parametrize("kept", [0, 10**6])
def test_an_edit_and_its_keys_do_not_depend_on_the_chunks(walk, monkeypatch, kept):
    monkeypatch.setattr(motions, "_MOST_CHANGES_KEPT", kept)
    whole = spinning(walk)
    wanted, keys = positions(whole), whole.tracks
    monkeypatch.setattr(motions, "_JOINT_FRAMES_AT_ONCE", 2 * len(walk.skeleton))
    chunked = spinning(walk)
    assert max(pose.frames for _, pose in chunked.chunks()) == 2
    assert_allclose(positions(chunked), wanted, atol=1e-12)
    for one, other in zip(chunked.tracks, keys, strict=True):
        assert_allclose(one.values, other.values, atol=1e-7)


def test_an_untouched_step_track_is_saved_as_it_is(walk, tmp_path):
    hand = walk.character.find("lefthand")
    step = Track(hand, "scale", "STEP", np.array([0, 0.75]), np.array([[1.0] * 3, [2.0] * 3]))
    clip = replace(walk.source, read_tracks=lambda: [*walk.tracks, step])
    save(walk.character.rig, [spinning(Motion.of_clip(walk.character, clip))], tmp_path / "a.glb")
    written = load(tmp_path / "a.glb").clips[-1]
    assert written.sample(np.array([0.745, 0.755])).scale[0, hand].tolist() == [1.0, 2.0]


def test_many_clips_are_saved_at_once_and_a_namesake_keeps_its_place(walk, tmp_path):
    rig, edited = walk.character.rig, spinning(walk)
    save(rig, [replace(walk, name="copy"), edited], tmp_path / "a.glb")
    written = Character(load(tmp_path / "a.glb"))
    assert [it.name for it in written.rig.clips] == [*(it.name for it in rig.clips), "copy"]
    for name, motion in (("walk", edited), ("copy", walk)):
        replayed = Motion.sampling(written, find_clip(written.rig.clips, name), motion.times)
        assert_allclose(replayed.world(slice(None)), motion.world(slice(None)), atol=1e-5)


def test_ik_needs_no_scene(walk):
    character, arm = walk.character, walk.character.limb("leftarm").chain
    target, always = np.array([[0.3], [1.2], [0.3]]), np.ones(len(walk.times), dtype=bool)

    def reaching(pose, frames):
        posed, setup = PosedCharacter(character, pose), free_setup(character, arm)
        return solve_chain(posed, pose, setup, target, None, always[frames]).pose

    assert vectors.length(positions(walk.edited(reaching))[:, arm.end] - target).max() < 1e-6


def test_a_weight_blends_translation_and_scale(walk):
    pose = walk.pose(slice(0, 1))
    solved = replace(pose, translation=pose.translation + 1.0, scale=2.0 * pose.scale)
    faded = fade(pose, solved, np.array([0.99]))
    assert_allclose(faded.scale, 1.99 * pose.scale)
    assert_allclose(faded.translation, pose.translation + 0.99)


def test_a_saved_edit_does_not_store_the_untouched_tracks_again(walk, tmp_path):
    rig = walk.character.rig
    plain = len(save(rig, [], tmp_path / "plain.glb").data)
    turned = replace(spinning(walk), name="turned")
    added = len(save(rig, [turned], tmp_path / "turned.glb").data) - plain
    assert added < 0.5 * sum(track.values.nbytes for track in walk.tracks)
    written = load(tmp_path / "turned.glb")
    played = Motion.of_clip(Character(written), find_clip(written.clips, "turned"))
    assert_allclose(positions(played), positions(turned), atol=1e-6)

"""Heel and toe tip come from the skin. These tests judge by the skinned mesh itself."""

import numpy as np
import pytest

from iktools.api.subjects import open_subject
from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.rig.motion import Motion
from iktools.rig.skin import posed_vertices
from tests.support.faults import LEFT
from tests.support.projects import write
from tests.support.scenes import FLOOR, box, hero, keys, swept, track
from tests.support.skins import Skinned

GROUNDING = {"type": "IKRig", "grounding": True}
TREAD = 0.31


def solved_vertices(path, times, *entities):
    """(frames, 3, vertices) of the hero."""
    opened = open_subject(write(path, {"entities": list(entities)}))
    actor = opened.playback(times).at(times).actor("hero")
    meshes, worlds = actor.character.rig.meshes, np.moveaxis(actor.world(), -1, 0)
    return np.array([np.hstack([posed_vertices(it, world) for it in meshes]) for world in worlds])


@pytest.mark.parametrize("edge", [0.17, -0.04])
def test_a_step_that_only_the_toe_tip_or_the_heel_is_over_bears_the_foot(tmp_path, edge):
    step = box("step", [2, 0.2, 1], [0, 0, edge + np.copysign(0.5, edge)])
    (points,) = solved_vertices(tmp_path / "s.json", np.zeros(1), hero(GROUNDING), FLOOR, step)
    over_step = points[2] * np.sign(edge) > abs(edge)
    assert points[1, over_step].min() == pytest.approx(0.1, abs=0.01)


def climbing(tread):
    """The hero on stairs of 1 in 2."""
    middles = np.arange(-4, 24) + 0.5
    stairs = [box(f"{n}", [4, 2, tread], [0, n * tread / 2 - 1, n * tread]) for n in middles]
    path = keys((0, [0, 0, 0]), (9, [0, 9 * 1.17 / 2, 9 * 1.17]))
    return hero(GROUNDING, animation={"clip": "walk"}, position=path), *stairs


def test_no_shoe_goes_through_a_riser(tmp_path):
    vertices = solved_vertices(tmp_path / "s.json", np.arange(60) / 30, *climbing(TREAD))
    _, y, z = vertices.swapaxes(0, 1)
    depths = np.minimum(TREAD / 2 * (np.floor(z / TREAD) + 0.5) - y, z % TREAD)
    assert depths.max() < 0.02


@pytest.mark.parametrize(("tread", "turns"), [(TREAD, False), (0.17, True)])
@pytest.mark.parametrize(("side", "outward"), [("left", 1), ("right", -1)])
def test_a_shoe_turns_out_only_to_fit_a_narrow_tread(tread, turns, side, outward):
    flat = swept(hero(animation={"clip": "walk"}), duration=2, bones=True)
    planted = track(flat, f"{side}foot")[:, 1] < 0.085
    result = swept(*climbing(tread), duration=2, bones=True)
    ankle, toe = (track(result, side + it)[planted] for it in ("foot", "toebase"))
    assert (ankle[:, 2] // tread == toe[:, 2] // tread).all()
    assert ankle[:, 1] == pytest.approx(tread / 2 * (ankle[:, 2] // tread + 0.5) + 0.08, abs=0.01)
    steps = np.linalg.norm(np.diff(toe[:, ::2], axis=0), axis=1)
    assert steps[steps < tread].max() < 0.008  # it does not judder
    toes_out = outward * np.degrees(np.arctan2(*(toe - ankle).T[::2]))
    assert (toes_out > 10).all() if turns else (abs(toes_out) < 1).all()


@pytest.mark.parametrize(("longer", "found"), [(1.0, False), (3.0, True)])
def test_a_long_toe_goes_through_the_floor_where_the_joints_do_not(longer, found):
    body = Skinned()
    toes = body.vertices_of("lefttoebase")
    body.move(toes, [0, 0, 0.1 * (longer - 1) + 0.05 * (longer > 1)])
    times = np.linspace(0, 1, 31)
    body.draft.key_turns("tap", "lefttoebase", LEFT, times, 60 * np.sin(np.pi * times) ** 2)
    character = body.character()
    findings = check_motions([(Motion.of_clip(character, character.rig.clips[0]), ClipSettings())])
    assert [it.rule for it in findings] == ["foot-penetration"] * found

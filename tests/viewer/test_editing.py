import copy
import json
import math

import numpy as np
import pytest

from iktools.errors import InputError
from iktools.viewer.drawing.overlay import solver_passes
from iktools.viewer.editing.chains import likely_chain, with_chain, with_solver
from iktools.viewer.editing.json_edits import component_place, value_at, with_value
from iktools.viewer.editing.knobs import knobs_for
from iktools.viewer.editing.session import Session
from tests.support.cli import iktools
from tests.support.real_rigs import SAMPLES, each_real_humanoid, real_path

SCENES = sorted(path.name for path in SAMPLES.glob("ik_*.json"))
FIRST = component_place(0, 0)
TARGET = (*FIRST, "target")


def where(session, place):
    return session.handles[place].position(session.shot)


def nudge(session, place, by):
    point = where(session, place) + by
    session.drag(place, point - 0.5 * np.asarray(by))
    session.drag(place, point)
    return point


def test_a_json_edit_leaves_the_original_alone():
    data = {"a": [{"b": 1, "c": 2}]}
    original = copy.deepcopy(data)
    assert with_value(data, ("a", 0, "d", "e"), 3) == {"a": [{"b": 1, "c": 2, "d": {"e": 3}}]}
    assert with_value(data, ("a", 0, "b"), None) == {"a": [{"c": 2}]}
    assert data == original


@pytest.mark.parametrize("name", SCENES)
def test_state_repeats_the_drag_of_every_handle(name, assert_state_agrees):
    session = Session(SAMPLES / name, time=0.7)
    assert_state_agrees(session)
    for place in list(session.handles):
        point = nudge(session, place, [0.05, -0.1, 0.0])
        during = session.shot.actors[0].world()
        session.release()
        assert where(session, place) == pytest.approx(point)
        assert session.shot.actors[0].world() == pytest.approx(during, abs=1e-9)
        assert_state_agrees(session)


def test_a_bare_humanoid_offers_hands_feet_and_head(assert_state_agrees):
    session = Session(SAMPLES / "humanoid.glb", clip="walk", time=0.3)
    offered = {handle.part: place for place, handle in session.handles.items()}
    assert set(offered) == {"lefthand", "righthand", "leftfoot", "rightfoot", "head"}
    assert session.shot.actors[0].pose.rotation == pytest.approx(
        session.shot.actors[0].animated.rotation
    )
    point = nudge(session, offered["lefthand"], [0.0, 0.3, 0.2])
    session.release()
    session.seek(0.8)
    actor = session.shot.actors[0]
    assert actor.transform(actor.character.find("lefthand"))[:, 3, 0] == pytest.approx(point)
    assert (*FIRST, "poles", "leftarm") in session.handles
    assert_state_agrees(session)


@each_real_humanoid
def test_every_handle_of_a_real_humanoid_can_be_dragged(name, assert_state_agrees):
    session = Session(real_path(name))
    size = np.ptp(session.shot.actors[0].world()[1, 3])
    for place in list(session.handles):
        nudge(session, place, np.array([0.0, 0.05, 0.05]) * size)
        session.release()
    assert len(session.shot.states[0].effectors) >= 4
    assert_state_agrees(session)


@pytest.mark.parametrize(
    ("subject", "options"),
    [
        ("humanoid.glb", {"clip": "crouch", "position": "1,2,3", "rotation": "0,40,0", "scale": 2}),
        ("humanoid.glb", {"position": "100,0,50", "rotation": "0,0,30", "space": "unreal"}),
        ("humanoid.glb", {"clip": "walk", "clip_file": "humanoid.glb"}),
        ("ik_doorknob.json", {"rest": True}),
        ("ik_doorknob.json", {"clip": "walk", "model": "humanoid.glb"}),
        ("ik_doorknob.json", {"roles": {"rightarm": "RightShoulder"}}),
    ],
)
def test_flags_become_part_of_the_scene(subject, options, monkeypatch, assert_state_agrees):
    from iktools.api.subjects import open_subject

    monkeypatch.chdir(SAMPLES)
    session, times = Session(subject, time=0.4, **options), np.array([0.4])
    opened = open_subject(subject, **options)
    wanted = opened.playback(times).at(times).actor(opened.rigged().name).world()
    assert session.shot.actors[0].world() == pytest.approx(wanted, abs=1e-7)
    assert_state_agrees(session)


def test_relative_paths_stay_as_they_were_written():
    session = Session(SAMPLES / "ik_reach.json")
    written = json.loads((SAMPLES / "ik_reach.json").read_text())
    assert json.loads(session.source.text(session.data, full_paths=False)) == written


def test_a_held_handle_stays_under_the_mouse_while_its_parent_turns():
    session = Session(SAMPLES / "ik_lookat.json")
    session.play(True)
    point = nudge(session, TARGET, [0.2, 0.1, 0.0])
    session.advance(0.8)
    assert where(session, TARGET) == pytest.approx(point)


def test_a_drag_that_is_not_kept_springs_back():
    session = Session(SAMPLES / "ik_reach.json", time=1.0)
    session.keeps_drags, start = False, where(session, TARGET)
    nudge(session, TARGET, [0.2, 0.0, 0.0])
    session.release()
    assert where(session, TARGET) == pytest.approx(start)
    assert not session.can_undo


def test_a_drag_and_a_slide_each_undo_in_one_step():
    session = Session(SAMPLES / "ik_reach.json", time=1.0)
    nudge(session, TARGET, [0.2, 0.0, 0.0])
    session.release()
    dragged = session.data
    for weight in (0.9, 0.7, 0.5):
        session.edit((*FIRST, "weight"), weight)
    assert session.shot.states[0].code == "blending"
    session.undo()
    assert session.data == dragged
    session.undo()
    assert session.data == session.source.data


def test_a_bad_edit_changes_nothing():
    session = Session(SAMPLES / "ik_reach.json")
    with pytest.raises(InputError, match="weight"):
        session.edit((*FIRST, "weight"), 7)
    assert session.data is session.source.data
    assert not session.can_undo


def test_a_drag_keeps_what_the_feet_have_simulated(demo):
    path = demo / "ik_grounded.json"
    data = json.loads(path.read_text())
    path.write_text(json.dumps(with_value(data, (*FIRST, "targets"), {"LeftHand": [0.3, 1, 1]})))
    session = Session(path, time=1.0)
    remembered = list(session.shot.stage.playback.memory.values())
    nudge(session, (*FIRST, "targets", "LeftHand"), [0.1, 0.0, 0.0])
    now = session.shot.stage.playback.memory.values()
    assert remembered
    assert list(map(id, now)) == list(map(id, remembered))


@pytest.mark.parametrize("solver", ["ccd", "fabrik"])
def test_a_limb_takes_another_solver_and_shows_its_passes(solver, assert_state_agrees):
    session = Session(SAMPLES / "ik_doorknob.json", time=0.5)
    session.edit(
        FIRST, with_solver(value_at(session.data, FIRST), session.shot.surveyed[0], solver)
    )
    (state,) = session.shot.states
    assert (state.name, state.solver, state.code) == ("rightarm", solver, "reached")
    passes, target = solver_passes(session.shot, session.shot.surveyed[0]), where(session, TARGET)
    assert len(passes) == state.iterations + 1
    assert math.dist(passes[0][:, -1], target) > 0.1 > 1e-3 > math.dist(passes[-1][:, -1], target)
    assert_state_agrees(session)


def turn(session, knobs):
    session.edit(FIRST, knobs.holding(value_at(session.data, FIRST), "held"))
    return session.shot.actors[0].world()


def test_knobs_are_forward_kinematics(assert_state_agrees):
    session = Session(SAMPLES / "ik_2d.json")
    knobs = knobs_for(session.shot, session.shot.surveyed[0])
    assert [(knob.name, round(knob.low), round(knob.high)) for knob in knobs.knobs] == [
        ("shoulder", -180, 180),
        ("elbow", 0, 150),
        ("wrist", -45, 45),
    ]
    world = turn(session, knobs.turned(0, 90.0).turned(1, 90.0).turned(2, 0.0))
    assert world[:, 3, -1, 0] == pytest.approx([-140.0, 120.0, 0.0], abs=1e-5)
    assert_state_agrees(session)


@pytest.mark.parametrize("name", ["ik_doorknob.json", "ik_chain.json", "ik_crane.json"])
def test_knobs_start_from_the_solved_pose(name):
    session = Session(SAMPLES / name, time=0.5)
    solved = session.shot.actors[0].world()
    knobs = knobs_for(session.shot, session.shot.surveyed[0])
    assert turn(session, knobs) == pytest.approx(solved, abs=1e-6)
    moved = turn(session, knobs.turned(0, knobs.knobs[0].angle + 20.0))
    assert np.abs(moved - solved).max() > 1e-3


@pytest.mark.parametrize("rig", ["fox.glb", "crane.glb", "humanoid.glb"])
def test_any_rig_can_be_given_a_chain(rig, assert_state_agrees):
    session = Session(SAMPLES / rig)
    ends = likely_chain(session.shot.actors[0].character)
    session.replace_all(with_chain(session.data, session.shot, 0, *ends))
    assert session.shot.states[-1].code == "reached"
    assert_state_agrees(session)


def saved(session):
    """It takes two looks to know that the writing is over."""
    return [session.reload_if_saved() for _ in range(3)] == [False, True, False]


def test_a_broken_save_keeps_the_last_good_scene(demo):
    path = demo / "ik_doorknob.json"
    session, good = Session(path), path.read_text()
    assert not session.reload_if_saved()
    path.write_text(good[:100])
    assert saved(session)
    assert f"error: {session.reload_error}\n" == iktools("state", path).err
    assert session.shot.states[0].code == "reached"
    path.write_text(good.replace("0.518", "2.5"))
    assert saved(session)
    assert (session.reload_error, session.shot.states[0].code) == (None, "outOfReach")


def test_edits_outlive_a_new_export_of_the_model(demo):
    session, model = Session(demo / "ik_doorknob.json"), demo / "humanoid.glb"
    point, rig = nudge(session, TARGET, [0.1, 0.0, 0.0]), session.shot.actors[0].character.rig
    session.release()
    exported = model.read_bytes()
    model.unlink()
    assert saved(session)
    assert "no such file" in session.reload_error
    model.write_bytes(exported)
    assert saved(session)
    assert session.shot.actors[0].character.rig is not rig
    assert where(session, TARGET) == pytest.approx(point)


@pytest.mark.parametrize("role", ["lefthand", "leftfoot"])
def test_a_grounded_body_shows_during_a_drag_what_it_shows_after(demo, role):
    path = demo / "ik_grounded.json"
    data = json.loads(path.read_text())
    path.write_text(json.dumps(with_value(data, (*FIRST, "targets"), {role: [0.3, 0.4, 1]})))
    session = Session(path, time=1.0)
    nudge(session, (*FIRST, "targets", role), [0.0, -0.3, 0.0])
    for time in (1.0, 2.0):
        session.seek(time)
        nudge(session, (*FIRST, "targets", role), [0.1, -0.1, 0.0])
        during = session.shot.world("hero")
        session.release()
        assert session.shot.world("hero") == pytest.approx(during, abs=1e-9)

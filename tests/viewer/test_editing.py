import copy
import json
import math

import numpy as np
import pytest

from iktools.errors import InputError
from iktools.viewer.chain_edits import likely_chain, new_chain, with_solver
from iktools.viewer.json_edits import component_place, value_at, with_value
from iktools.viewer.knobs import knobs_for
from iktools.viewer.session import Session
from tests.support.cli import iktools
from tests.support.real_rigs import SAMPLES, each_real_humanoid, real_path

SCENES = sorted(path.name for path in SAMPLES.glob("ik_*.json"))
FIRST = component_place(0, 0)


def first(session):
    return next(iter(session.handles))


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


def test_a_grip_has_its_handle_at_the_hand_and_a_drag_lets_go():
    session, key = Session(SAMPLES / "ik_two_handed.json", time=0.7), ("hero", "leftarm", "target")
    assert where(session, key) == pytest.approx(session.views[1].reading.measure.target[:, 0])
    nudge(session, key, [0.0, -0.05, 0.0])
    session.release()
    assert session.views[1].state.code == "reached"
    assert session.data["entities"][1] == session.source.data["entities"][1]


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
    assert ("humanoid", "leftarm", "pole") in session.handles
    assert_state_agrees(session)


@each_real_humanoid
def test_every_handle_of_a_real_humanoid_can_be_dragged(name, assert_state_agrees):
    session = Session(real_path(name))
    size = np.ptp(session.shot.actors[0].world()[1, 3])
    for place in list(session.handles):
        nudge(session, place, np.array([0.0, 0.05, 0.05]) * size)
        session.release()
    assert len(session.views[0].state.effectors) >= 4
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
    point = nudge(session, first(session), [0.2, 0.1, 0.0])
    session.advance(0.8)
    assert where(session, first(session)) == pytest.approx(point)


def test_a_drag_that_is_not_kept_springs_back():
    session = Session(SAMPLES / "ik_reach.json", time=1.0)
    session.keeps_drags, start = False, where(session, first(session))
    nudge(session, first(session), [0.2, 0.0, 0.0])
    session.release()
    assert where(session, first(session)) == pytest.approx(start)
    assert not session.can_undo


def test_a_drag_and_a_slide_each_undo_in_one_step():
    session = Session(SAMPLES / "ik_reach.json", time=1.0)
    nudge(session, first(session), [0.2, 0.0, 0.0])
    session.release()
    dragged = session.data
    for weight in (0.9, 0.7, 0.5):
        session.edit((*FIRST, "weight"), weight, "one pull")
    assert session.views[0].state.code == "blending"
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
    soles = session.scene.entity("hero").soles
    history = session.shot.stage.playback.memory[soles].history
    nudge(session, ("hero", "lefthand", "target"), [0.1, 0.0, 0.0])
    assert history is not None
    assert session.shot.stage.playback.memory[session.scene.entity("hero").soles].history is history


@pytest.mark.parametrize("solver", ["ccd", "fabrik"])
def test_a_limb_takes_another_solver_and_shows_its_passes(solver, assert_state_agrees):
    session = Session(SAMPLES / "ik_doorknob.json", time=0.5)
    session.edit(FIRST, with_solver(value_at(session.data, FIRST), session.views[0], solver))
    state = session.views[0].state
    assert (state.name, state.solver, state.code) == ("rightarm", solver, "reached")
    passes, target = session.views[0].passes(), where(session, first(session))
    assert len(passes) == state.iterations + 1
    assert math.dist(passes[0][:, -1], target) > 0.1 > 1e-3 > math.dist(passes[-1][:, -1], target)
    assert_state_agrees(session)


def take_knobs(session):
    session.hold(knobs_for(session.views[0].actor, session.views[0].run))
    return session.views[0].component.knobs


def turn(session, index, angle):
    session.hold(session.knobs.turned(session.views[0].component.knobs[index], angle))
    return session.shot.actors[0].world()


def test_knobs_are_forward_kinematics():
    session = Session(SAMPLES / "ik_2d.json")
    assert [(knob.name, round(knob.low), round(knob.high)) for knob in take_knobs(session)] == [
        ("shoulder", -180, 180),
        ("elbow", 0, 150),
        ("wrist", -45, 45),
    ]
    for index, angle in enumerate((90.0, 90.0, 0.0)):
        world = turn(session, index, angle)
    assert world[:, 3, -1, 0] == pytest.approx([-140.0, 120.0, 0.0], abs=1e-5)
    assert session.data is session.source.data


@pytest.mark.parametrize("name", ["ik_doorknob.json", "ik_chain.json", "ik_crane.json"])
def test_knobs_start_from_the_solved_pose(name):
    session = Session(SAMPLES / name, time=0.5)
    solved = session.shot.actors[0].world()
    knobs = take_knobs(session)
    assert session.shot.actors[0].world() == pytest.approx(solved, abs=1e-6)
    assert np.abs(turn(session, 0, knobs[0].angle + 20.0) - solved).max() > 1e-3


def test_knobs_obey_the_limits_that_are_saved_under_them(demo):
    path = demo / "ik_crane.json"
    session = Session(path)
    take_knobs(session)
    turn(session, 0, 50.0)
    path.write_text(path.read_text().replace('"max": 60', '"max": 20'))
    assert session.reload()
    x, _, z = session.views[0].setup.bones.points(session.shot.world("crane"))[:, -1, 0]
    assert math.degrees(math.atan2(x, z)) == pytest.approx(20.0, abs=1e-3)
    path.write_text(path.read_text().replace('"tipBone": "Hook"', '"tipBone": "Jib"'))
    assert session.reload()
    assert session.knobs is None


def test_a_component_that_the_viewer_does_not_know_is_still_shown(monkeypatch):
    from iktools.viewer import components, inks, words
    from iktools.viewer.overlay import draw_overlay

    monkeypatch.setattr(components, "_VIEWS", {})
    session = Session(SAMPLES / "ik_reach.json", time=1.0)
    assert [handle.kind for handle in session.handles.values()] == ["target", "pole"]
    point = nudge(session, first(session), [0.0, 2.0, 0.0])
    lines, state = draw_overlay(session, 1.8).all_segments(), session.views[0].state
    tip = lines[inks.CHAIN][:, -1, 1]
    assert pytest.approx(np.array([tip, point])) == lines[inks.MISSED][:, 0].T
    shown = words.status_blocks(session.views, 1.8)
    assert "OUT OF REACH" in shown
    assert f"residual</span> {state.distance_to_target:.3f} m" in shown


def test_each_leg_of_a_bare_creature_has_a_handle(assert_state_agrees):
    session = Session(SAMPLES / "fox.glb", clip="walk", time=0.2)
    legs = session.shot.actors[0].character.legs
    assert [part for _, part, _ in session.handles] == [leg.name for leg in legs]
    points = []
    for key in list(session.handles):
        points.append(nudge(session, key, [0.0, 0.04, 0.01]))
        session.release()
    tips = [leg.chain.points(session.shot.world("fox"))[:, -1, 0] for leg in legs]
    assert len(tips) == 4
    assert np.array(tips) == pytest.approx(np.array(points), abs=1e-3)
    assert_state_agrees(session)


@pytest.mark.parametrize("rig", ["fox.glb", "crane.glb", "humanoid.glb"])
def test_any_rig_can_be_given_a_chain(rig, assert_state_agrees):
    session = Session(SAMPLES / rig)
    ends = likely_chain(session.shot.actors[0].character)
    session.edit(FIRST[:-1], [new_chain(session.shot.actors[0], *ends)])
    assert session.views[-1].state.code == "reached"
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
    assert session.views[0].state.code == "reached"
    path.write_text(good.replace("0.518", "2.5"))
    assert saved(session)
    assert (session.reload_error, session.views[0].state.code) == (None, "outOfReach")


def test_edits_outlive_a_new_export_of_the_model(demo):
    session, model = Session(demo / "ik_doorknob.json"), demo / "humanoid.glb"
    point, rig = (
        nudge(session, first(session), [0.1, 0.0, 0.0]),
        session.shot.actors[0].character.rig,
    )
    session.release()
    exported = model.read_bytes()
    model.unlink()
    assert saved(session)
    assert "no such file" in session.reload_error
    model.write_bytes(exported)
    assert saved(session)
    assert session.shot.actors[0].character.rig is not rig
    assert where(session, first(session)) == pytest.approx(point)


@pytest.mark.parametrize("role", ["lefthand", "leftfoot"])
def test_a_grounded_body_shows_during_a_drag_what_it_shows_after(demo, role):
    path = demo / "ik_grounded.json"
    data = json.loads(path.read_text())
    path.write_text(json.dumps(with_value(data, (*FIRST, "targets"), {role: [0.3, 0.4, 1]})))
    session = Session(path, time=1.0)
    nudge(session, ("hero", role, "target"), [0.0, -0.3, 0.0])
    for time in (1.0, 2.0):
        session.seek(time)
        nudge(session, ("hero", role, "target"), [0.1, -0.1, 0.0])
        during = session.shot.world("hero")
        session.release()
        assert session.shot.world("hero") == pytest.approx(during, abs=1e-9)

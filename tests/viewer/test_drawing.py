import json

import numpy as np
import pytest

from iktools.maths import quaternions, vectors
from iktools.rig.skin import posed_vertices
from iktools.viewer import inks, words
from iktools.viewer.figures import creases, draped_net, figure_of
from iktools.viewer.framing import find_display, find_viewpoint, travels
from iktools.viewer.overlay import draw_overlay
from iktools.viewer.session import Session
from iktools.viewer.sketch import CUBE, SPHERE
from tests.support.real_rigs import SAMPLES, each_real_rig, real_path


def sketch_of(name, time=0.0, **options):
    session = Session(SAMPLES / name, time, **options)
    return session, draw_overlay(session, find_display(session.shot.stage).size)


def viewpoint_of(session):
    display = find_display(session.shot.stage)
    return display, find_viewpoint(session, display, this_pose=False)


def test_a_wedge_spans_its_limit_and_is_lit_only_while_it_clamps():
    assert inks.CLAMPING not in sketch_of("ik_crane.json", 1.5)[1].all_solids()
    fan = sketch_of("ik_crane.json", 4.0)[1].all_solids()[inks.CLAMPING].vertices
    x, _, z = fan[:, :-1] - fan[:, -1:]
    assert np.degrees(np.arctan2(x, z))[[0, -1]] == pytest.approx([-60.0, 60.0], abs=1e-3)


def test_a_ball_joint_is_a_cone_about_the_rest_direction(tmp_path):
    bones = [{"name": "a"}, {"name": "b", "parent": "a", "position": [0, 1, 0]}]
    chain = {"type": "IKChain", "bones": ["a", "b"], "target": [1, 0, 0]}
    chain["constraints"] = {"a": {"swing": 40, "twist": [-20, 20]}}
    path = tmp_path / "ball.json"
    path.write_text(
        json.dumps({"entities": [{"name": "e", "bones": bones, "components": [chain]}]})
    )
    solids = sketch_of(path)[1].all_solids()
    rim = solids[inks.CLAMPING].vertices[:, :-1]
    assert np.degrees(vectors.angle_between(rim, vectors.Y)) == pytest.approx(40.0)
    assert inks.LIMIT in solids


def test_the_shell_is_the_reach_and_the_red_line_the_miss():
    session, sketch = sketch_of("ik_doorknob.json", rest=True)
    state, root = session.views[0].state, session.shot.surveyed[0].reading.measure.root
    shell = sketch.all_solids()[inks.BAND].vertices
    assert vectors.length(shell - root).max() == pytest.approx(state.reach_world)
    miss = np.diff(sketch.all_segments()[inks.MISSED])
    assert vectors.length(miss).item() == pytest.approx(state.distance_to_target)
    assert [words for _, _, words in sketch.labels] == ["0.050 m"]


def test_anchors_ride_their_platform_with_the_feet():
    session, sketch = sketch_of("ik_platform.json", 1.0)
    actor, anchors = session.shot.actors[0], sketch.all_segments()[inks.ANCHOR][..., 0]
    for anchor, foot in zip(anchors.T, session.views[0].state.feet, strict=True):
        marker = actor.transform(actor.character.find(foot.marker))[:, 3, 0]
        assert anchor[::2] == pytest.approx(marker[::2], abs=2e-3)


def test_a_net_lies_on_the_ground_that_it_is_draped_over():
    ends = draped_net(SPHERE)
    assert vectors.length(ends) == pytest.approx(1.0, abs=0.015)
    on_a_plane = np.abs(ends[::2] / 0.2 - np.round(ends[::2] / 0.2)).max(axis=2) < 1e-6
    assert on_a_plane.any(axis=0).all()
    girdle = ends[:, np.abs(ends[0] - 0.6).max(axis=1) < 1e-6]
    assert vectors.length(np.diff(girdle)).sum() == pytest.approx(2.0 * np.pi * 0.8, rel=0.02)


def test_creases_are_the_edges_of_a_box_and_nothing_of_a_ball():
    assert vectors.length(np.diff(creases(CUBE))).ravel() == pytest.approx([1.0] * 12)
    assert creases(SPHERE).size == 0


def test_a_2d_chain_is_seen_square_on():
    viewpoint = viewpoint_of(Session(SAMPLES / "ik_2d.json"))[1]
    assert viewpoint.is_flat
    assert vectors.unit(viewpoint.position - viewpoint.look_at) == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_the_picture_is_the_same_at_any_size_and_place(scale):
    def shown(**options):
        display, viewpoint = viewpoint_of(Session(SAMPLES / "humanoid.glb", **options))
        return display.shown(viewpoint.position)

    assert shown(scale=scale, position="1e5,20,-3e4") == pytest.approx(shown(), abs=0.02)


def test_a_rig_is_seen_from_its_front():
    viewpoint = viewpoint_of(Session(SAMPLES / "humanoid.glb", rotation="0,180,0"))[1]
    assert viewpoint.position[2] < -1.0


@pytest.mark.parametrize(("name", "followed"), [("ik_walk.json", True), ("ik_reach.json", False)])
def test_only_a_rig_that_goes_far_is_followed(name, followed):
    session = Session(SAMPLES / name)
    assert travels(session.overview(), find_display(session.shot.stage)) == followed


def assert_skinned_as_the_file_says(session):
    """By the arithmetic of the browser's shader where the bones suffice, else by `posed`."""
    (actor,) = session.shot.actors
    meshes = [mesh for mesh in actor.character.rig.meshes if mesh.triangles.size]
    figure = figure_of(meshes, actor.world()[..., 0])
    session.seek(0.4)
    world = session.shot.actors[0].world()[..., 0]
    if figure is None:
        assert not meshes
        return None
    if bones := figure.bones(world):
        drawn = sum(
            weight
            * (quaternions.rotate(bones[0][:, bone], figure.solid.vertices) + bones[1][:, bone])
            for bone, weight in zip(figure.skin.influences, figure.skin.weights, strict=True)
        )
    else:
        drawn = figure.posed(world).vertices
    wanted = np.hstack([posed_vertices(m, world)[:, np.unique(m.triangles)] for m in meshes])
    assert np.abs(drawn - wanted).max() <= 0.01 * np.ptp(wanted, axis=1).max()
    return bones is not None


@pytest.mark.parametrize(("scale", "by_bones"), [(1, True), ("-2,2,2", True), ("1,3,1", False)])
def test_the_mesh_follows_the_bones(scale, by_bones):
    session = Session(SAMPLES / "humanoid.glb", clip="walk", scale=scale)
    assert assert_skinned_as_the_file_says(session) == by_bones


@each_real_rig()
def test_a_real_rig_is_skinned_and_in_the_frame(name):
    session = Session(real_path(name))
    if session.shot.actors[0].character.rig.clips:
        session.edit(("entities", 0, "animation"), {"clip": "@0"})
    assert_skinned_as_the_file_says(session)
    (actor,), viewpoint = session.shot.actors, viewpoint_of(session)[1]
    bones = actor.world()[:, 3, list(actor.skeleton.bones), 0] - viewpoint.position[:, None]
    off_axis = vectors.angle_between(bones, (viewpoint.look_at - viewpoint.position)[:, None])
    assert off_axis.max() < 0.7 * viewpoint.lens


def test_names_stay_text():
    session = Session(SAMPLES / "ik_doorknob.json")
    written = json.dumps(session.data).replace('"doorknob"', '"<i>\\u202e"')
    session.edit((), json.loads(written.replace('"hero"', '"<i>"')))
    shown = words.status_blocks(session.views, 1.0) + words.error_card("<i>")
    assert "<i>" not in shown
    assert "\u202e" not in shown
    assert shown.count("&lt;i&gt;") == 3

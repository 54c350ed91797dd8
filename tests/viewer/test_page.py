"""The server and its panel, with no browser."""

import json
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection
from importlib.metadata import version

import pytest

from iktools.viewer.session import Session
from tests.support.browser import needs_viser, served
from tests.support.cli import iktools, refusal
from tests.support.real_rigs import SAMPLES

pytestmark = needs_viser

REACH = SAMPLES / "ik_reach.json"


@pytest.fixture
def server():
    from iktools.viewer.page.server import running_server

    with running_server(0) as running:
        yield running


@pytest.fixture(scope="module")
def idle_server():
    from iktools.viewer.page.server import running_server

    with running_server(0) as running:
        yield running


def viewer_of(server, subject, **options):
    from iktools.viewer.page.viewer import Viewer

    viewer = Viewer(server, Session(subject, **options))
    while "Checking" in viewer._findings._list.content:
        viewer.step()
    return viewer


def use(viewer, server, label, value=True):
    """Give an input a value as a user would, and let the viewer act on it."""
    import asyncio
    from types import SimpleNamespace

    (control,) = inputs(server, label)
    event = SimpleNamespace(client=object(), target=SimpleNamespace(value=value))
    for callback in control._impl.update_cb:
        asyncio.run_coroutine_threadsafe(callback(event), server.get_event_loop()).result()
    viewer.step()


def inputs(server, label):
    return [each for each in server.gui._gui_input_handle_from_uuid.values() if each.label == label]


def test_the_panel_edits_a_chain(server, assert_state_agrees):
    viewer = viewer_of(server, SAMPLES / "ik_doorknob.json")
    session = viewer.session
    use(viewer, server, "Solver", "ccd")
    use(viewer, server, "Step passes")
    use(viewer, server, "Pass", 2)
    (stepper,) = inputs(server, "Pass")
    assert (stepper.value, stepper.max) == (2, session.views[0].state.iterations)
    use(viewer, server, "Weight", 0.5)
    assert session.views[0].state.code == "blending"

    before = session.data
    use(viewer, server, "Joint knobs")
    use(viewer, server, "mixamorig:RightArm z", 40.0)
    assert session.views[0].state.code == "limited"
    use(viewer, server, "Joint knobs", False)
    assert session.data == before
    assert_state_agrees(session)
    assert not inputs(server, "mixamorig:RightArm z")
    use(viewer, server, "Revert all")
    assert session.data == session.source.data


def test_the_panel_gives_a_bare_rig_a_clip_and_a_chain(server, assert_state_agrees):
    viewer = viewer_of(server, SAMPLES / "fox.glb")
    use(viewer, server, "Clip", "idle")
    use(viewer, server, "Root", "Tail5")
    use(viewer, server, "Tip", "Tail1")
    use(viewer, server, "Add chain")
    assert "swapped" in viewer._error.content
    use(viewer, server, "Root", "Tail1")
    use(viewer, server, "Tip", "Tail5")
    use(viewer, server, "Add chain")
    use(viewer, server, "Seconds", 0.5)
    assert viewer._error.content == ""
    assert assert_state_agrees(viewer.session)["entities"][0]["animation"] == {"clip": "idle"}
    use(viewer, server, "Undo")
    assert not inputs(server, "Weight")


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("ik_*.json")))
def test_every_sample_plays(name, server):
    viewer = viewer_of(server, SAMPLES / name)
    use(viewer, server, "Play")
    while viewer.session.time == 0.0:
        viewer.step()
    use(viewer, server, "At rest")
    assert viewer.session.shot.stage.playback.paused
    assert viewer._error.content == ""


@pytest.mark.parametrize(
    "entities",
    [
        [],
        [{"name": "point"}],
        [{"name": "flat", "shape": {"box": [0, 0, 0]}, "ground": True}],
        [{"name": "one", "bones": [{"name": "a"}]}],
        [{"name": "no rig", "components": [{"type": "IKLimb", "role": "tail", "target": "x"}]}],
        [
            {
                "name": "no length",
                "spawnAt": 1,
                "bones": [{"name": "a"}, {"name": "b", "parent": "a"}],
                "components": 2
                * [{"type": "IKChain", "name": "same", "bones": ["a", "b"], "target": [0, 0, 0]}],
            }
        ],
    ],
)
def test_a_reload_may_bring_a_scene_with_next_to_nothing(entities, server, demo):
    path = demo / "ik_reach.json"
    viewer = viewer_of(server, path)
    use(viewer, server, "Joint knobs")
    path.write_text(json.dumps({"entities": entities}))
    while viewer.session.data["entities"] != entities and not viewer.session.reload_error:
        viewer.step()
    assert viewer._error.content == ""


def test_a_drag_sends_only_what_it_moves(server):
    viewer = viewer_of(server, SAMPLES / "ik_doorknob.json")
    place = next(iter(viewer.session.handles))
    point = viewer.session.handles[place].position(viewer.session.shot)
    viewer.drag(place, point + 0.01)
    recording = server.get_scene_serializer()
    already = len(recording._messages)
    viewer.drag(place, point + 0.02)
    sent = [message["type"] for _, message in recording._messages[already:]]
    assert all(kind.startswith("Set") or "Update" in kind for kind in sent)
    assert (
        0 < sent.count("SetBonePositionMessage") < len(viewer.session.shot.actors[0].skeleton) / 2
    )


@pytest.mark.parametrize(
    ("host", "origin", "is_served"),
    [
        ("127.0.0.1:{}", "http://127.0.0.1:{}", True),
        ("localhost:{}", "http://localhost:{}", True),
        ("localhost:9000", "http://localhost:9000", True),  # through a tunnel
        ("127.0.0.1:{}", None, True),
        ("127.0.0.1:{}", "https://other.example", False),
        ("127.0.0.1:{}", "http://127.0.0.1:1", False),
        ("127.0.0.1:{}", "null", False),
        ("other.example:{}", "http://other.example:{}", False),
        ("localhost.other.example:{}", None, False),
    ],
)
def test_only_its_own_page_is_served(host, origin, is_served, idle_server):
    """Every request goes to our own server. The other names are only written in its headers."""
    port = idle_server.get_port()
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade |= {
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": f"viser-v{version('viser')}",
    }
    named = {"Host": host.format(port)} | ({"Origin": origin.format(port)} if origin else {})
    for headers, success in ((named, 200), (named | upgrade, 101)):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/", headers=headers)
            assert connection.getresponse().status == (success if is_served else 403)


def test_it_is_private(server):
    assert server.get_host() == "127.0.0.1"
    assert type(server).request_share_url.__module__.startswith("iktools")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to a child")
def test_ctrl_c_ends_it_cleanly_and_it_writes_nothing(demo):
    before = {path: path.stat().st_mtime_ns for path in demo.iterdir()}
    with served(demo / "ik_reach.json") as running:
        assert running.address.startswith("http://127.0.0.1:")
        code, printed = running.interrupt()
    assert code == 130
    assert "Traceback" not in printed
    assert {path: path.stat().st_mtime_ns for path in demo.iterdir()} == before


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is busy" in refusal("view", REACH, "--port", port, "--no-browser")


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "viser", None)
    assert 'pip install "iktools[view]"' in refusal("view", REACH)


@pytest.mark.parametrize("name", ["ik_doorknob.json", "humanoid.glb"])
def test_html_never_replaces_an_input(name, demo):
    before = (demo / name).read_bytes()
    assert "is an input" in refusal("view", demo / "ik_doorknob.json", "--html", demo / name)
    assert (demo / name).read_bytes() == before


def test_html_carries_the_words_of_a_sweep(tmp_path):
    page = tmp_path / "crane.html"
    assert iktools("view", SAMPLES / "ik_crane.json", "--html", page).code == 0
    assert "the hinge of Turret" in page.read_text(encoding="utf-8")

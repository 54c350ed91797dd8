"""The page as a user works it. The tests share one tab, which follows `view` through restarts."""

import itertools
import json
import re
import shutil
import socket
import threading
from contextlib import ExitStack
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from urllib.parse import urlsplit

import numpy as np
import pytest

from iktools.formats import load, save
from iktools.maths import vectors
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from iktools.viewer import inks
from tests.support import godot, planting
from tests.support.browser import chromium, expect, needs_browser, opened, served
from tests.support.cli import iktools
from tests.support.real_rigs import SAMPLES

pytestmark = needs_browser

MARKUP = "<img src=x onerror=alert(1)>/**b**"


def sample(name):
    return json.loads((SAMPLES / f"ik_{name}.json").read_text())


def reaching(height=1.3):
    limb = {"type": "IKLimb", "name": MARKUP, "role": "leftarm", "target": "a/b"}
    hero = {"name": "hero", "model": "humanoid.glb", "components": [limb]}
    return {"duration": 0.1, "entities": [hero, {"name": "a/b", "position": [0.5, height, 0.2]}]}


class Desk:
    """A folder of samples, `iktools view` on one port, and one tab."""

    def __init__(self, browser, folder, stack):
        self.browser, self.folder, self.scene = browser, folder, folder / "scene.json"
        self.server = self.tab = self._arguments = None
        self._stack, self._serving, self._saves = (
            stack,
            stack.enter_context(ExitStack()),
            itertools.count(),
        )

    def view(self, *arguments):
        if arguments != self._arguments:
            port = urlsplit(self.server.address).port if self.server else 0
            self._serving.close()
            if self.tab:  # it may reconnect, and show the new title, just before it reloads
                self.tab.page.evaluate("window.isStale = true")
            self.server = self._serving.enter_context(served(*arguments, port=port))
            self._arguments = arguments
            self.tab = self.tab or self._stack.enter_context(
                opened(self.browser, self.server.address)
            )
            title = f"{arguments[0].name} · iktools"
            self.tab.until("title => !window.isStale && document.title === title", title)
        return self.tab

    def stop(self):
        self._arguments = None
        return self.server.interrupt()

    def save(self, data):
        """Write the scene, and wait until the page shows it."""
        mark = f"save {next(self._saves)}."
        first, *others = data["entities"]
        self.scene.write_text(json.dumps(data | {"entities": [first | {"notes": [mark]}, *others]}))
        self.view(self.scene).until_text("note", mark)
        return self.tab

    def open(self, data):
        """The same, with nothing left of the test before."""
        self.save({"duration": 1, "entities": [{"name": "empty"}]})
        if self.tab.control("At rest").locator("input").is_checked():
            self.tab.tick("At rest")
        self.tab.type("Seconds", 0)
        self.save(data).unfold("Show", "Handles")
        self.tab.press("Frame this pose")
        return self.tab

    def downloaded(self):
        path = self.tab.download("Download scene", self.folder / "elsewhere" / "edited.json")
        return json.loads(path.read_text())

    def baked(self):
        return load(self.tab.download("Download baked clip", self.folder / "baked.glb"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def shared_desk(browser, tmp_path_factory):
    folder = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("view") / "demo")
    with ExitStack() as stack:
        yield Desk(browser, folder, stack)


@pytest.fixture
def desk(shared_desk):
    yield shared_desk
    if tab := shared_desk.tab:
        errors, tab.errors[:] = list(tab.errors), []
        assert errors == []
        assert tab.hosts - {None} == {"127.0.0.1"}


def grab(tab, by, which=0):
    """Press the mouse on the upright arrow of a handle, and move it down `by` pixels."""
    x, y = tab.settled(lambda: tab.pixel_of(tab.handles()[which], [0, 0.7, 0]))
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    tab.page.mouse.move(x, y + by, steps=2)


def visit(tab, rule):
    tab.page.locator(".iktools-finding button", has_text=rule).click()


def holding_crane(desk, turret):
    tab = desk.open(sample("crane"))
    tab.tick("Joint knobs")
    tab.type("Turret", turret)
    tab.until_text("status", f"Turret {turret:.1f}°")
    return tab


def hoist(scene):
    return scene["entities"][0]["components"][0]


def test_a_target_is_dragged_with_the_mouse(desk):
    tab = desk.open(reaching())
    tab.until_text("status", "REACHED a/b")
    assert MARKUP in tab.text_of("status")
    before = tab.bones()
    grab(tab, 240)
    tab.until_text("status", "OUT OF REACH")
    tab.page.mouse.up()
    assert np.abs(np.subtract(tab.bones(), before)).max() > 0.1
    desk.downloaded()
    edited = desk.folder / "elsewhere" / "edited.json"
    (limb,) = iktools("state", edited, "--json").json["entities"][0]["components"]
    assert limb["distanceToTarget"] > 0.05
    tab.until_text("status", f"residual {limb['distanceToTarget']:.3f} m")
    assert desk.baked().clips[-1].label == "baked"
    assert tab.page.locator("img[src=x], .tabler-icon-share").count() == 0


def test_undo_takes_back_one_knob_and_the_limits_stay(desk):
    tab = holding_crane(desk, 20)
    residual = re.search(r"residual \S+", tab.text_of("status"))[0]
    grab(tab, 60)
    expect(tab.page.locator(".iktools-status")).not_to_contain_text(residual)
    tab.page.mouse.up()
    tab.type("Boom", 25)
    tab.until_text("status", "Boom 25.0°")
    tab.press("Undo")
    expect(tab.page.locator(".iktools-status")).not_to_contain_text("Boom")
    tab.until_value("Joint knobs", True)
    tab.until_value("Turret", "20")
    scene = desk.downloaded()
    assert hoist(scene) == hoist(sample("crane"))
    assert len(scene["entities"][1]["position"]) == 3


def test_choosing_another_component_gives_the_chain_back(desk):
    scene = sample("crane")
    scene["entities"].append(scene["entities"][0] | {"name": "twin"})
    tab = desk.open(scene)
    tab.choose("Edit", "crane · hoist")
    tab.tick("Joint knobs")
    tab.type("Turret", 20)
    tab.until_text("status", "joint knobs hold it")
    tab.choose("Edit", "twin · hoist")
    tab.until_text("status", "REACHED load")
    tab.until_value("Joint knobs", False)
    tab.press("Undo")
    tab.until_value("Edit", "crane · hoist")
    tab.until_value("Turret", "20")


def test_edits_under_the_knobs_outlive_them(desk):
    tab, scene = holding_crane(desk, 20), sample("crane")
    hoist(scene)["pole"] = [0, 9, 0]
    desk.save(scene)
    tab.until_text("status", "Turret 20.0°")
    tab.type("Weight", 0.5)
    tab.tick("Joint knobs")
    tab.until_text("status", "BLENDING")
    assert hoist(desk.downloaded()) == hoist(scene) | {"weight": 0.5}


def test_a_knob_keeps_its_sign_and_its_stops(desk):
    tab = holding_crane(desk, -40.5)
    tab.type("Turret", 90)
    tab.until_text("status", "Turret 60.0°")
    tab.until_value("Turret", "60")


def test_each_change_is_one_undo(desk):
    tab = desk.open(sample("crane"))
    for solver in ("ccd", "dls"):
        tab.choose("Solver", solver)
    tab.tick("Joint knobs")
    track, angles = tab.control("Turret").locator(".mantine-Slider-root"), []
    track.scroll_into_view_if_needed()
    for end in (0.1, 0.9):
        box = tab.settled(track.bounding_box)
        tab.page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 0.5 * box["height"])
        tab.page.mouse.down()
        tab.page.mouse.move(box["x"] + end * box["width"], box["y"], steps=3)
        angles.append(tab.settled(tab.control("Turret").locator("input:visible").input_value))
        tab.page.mouse.up()
    assert float(angles[0]) < -40 < 40 < float(angles[1])
    tab.press("Undo")
    tab.until_value("Turret", angles[0])
    tab.press("Undo")
    expect(tab.page.locator(".iktools-status")).not_to_contain_text("Turret")
    tab.press("Undo")
    tab.until_value("Joint knobs", False)
    tab.until_value("Solver", "dls")
    tab.press("Undo")
    tab.until_value("Solver", "ccd")


def test_the_baked_clip_is_of_the_chosen_rig_and_mode(desk):
    scene = sample("crane")
    scene["entities"].append({"name": "fox", "model": "fox.glb", "animation": {"clip": "walk"}})
    tab = desk.open(scene)
    tab.unfold("Rig", "Entity")
    tab.choose("Entity", "fox")
    tab.until_value("Clip", "(as opened)")
    desk.save(scene | {"duration": 0.5})
    rig = desk.baked()
    assert "Tail1" in rig.skeleton.names
    assert rig.clips[-1].duration == pytest.approx(0.5)
    tab.tick("At rest")
    rig = desk.baked()
    held = rig.clips[-1].sample(np.array([0.0, 0.3])).rotation
    assert np.abs((held * rig.skeleton.rest.rotation).sum(axis=0)) == pytest.approx(1.0, abs=1e-6)


def test_errors_and_the_dragged_chain_stay_in_sight(desk):
    scene = reaching()
    idle = {"type": "IKAim", "bone": "head", "target": "hero/head", "weight": 0}
    scene["entities"][0]["components"][:0] = [idle | {"target": "far"}] * 12
    scene["entities"].append({"name": "far", "position": [0, 1.6, 99]})
    tab = desk.open(scene)
    tab.page.get_by_role("button", name="Frame this pose").scroll_into_view_if_needed()
    grab(tab, 240, which=-1)
    tab.until_text("status", "OUT OF REACH")
    assert tab.is_in_sight("status")
    tab.page.mouse.up()
    desk.scene.write_text("{")
    tab.until_text("error", "The last good scene is shown.")
    assert tab.is_in_sight("error")
    assert "OUT OF REACH" in tab.text_of("status")


def test_a_download_that_fails_says_so_in_sight(desk):
    tab = desk.open({"entities": [{"name": "point"}]})
    tab.page.get_by_role("button", name="Frame this pose").scroll_into_view_if_needed()
    tab.press("Download baked clip")
    tab.until_text("error", "nothing to bake")
    assert tab.is_in_sight("error")


def test_a_chain_is_added_only_once(desk):
    tab = desk.open({"entities": [{"name": "crane", "model": "crane.glb"}]})
    assert "Drag" not in tab.text_of("hint")
    tab.unfold("Rig", "Root")
    tab.press("Add chain")
    tab.until_text("status", "REACHED")
    tab.press("Add chain")
    tab.until_text("error", "already has these bones")
    assert tab.is_in_sight("error")
    assert tab.page.locator(".iktools-status").count() == 1


def test_a_miss_has_its_figure_and_its_handle_stands_back(desk):
    tab = desk.open(sample("doorknob"))
    tab.tick("At rest")
    tab.until_text("status", "OUT OF REACH by 0.050 m")
    label, arrows = tab.position_of("/world/label-0"), tab.position_of(tab.handles()[0])
    assert 0.15 < np.hypot(*np.subtract(label, arrows)[::2]) < 0.2
    before = tab.text_of("status")
    grab(tab, 2)
    expect(tab.page.locator(".iktools-status")).not_to_have_text(before)
    tab.page.mouse.up()
    assert 0.04 < float(re.search(r"residual (\S+)", tab.text_of("status"))[1]) < 0.06


def test_holding_the_time_slider_holds_the_time(desk):
    tab = desk.open(sample("crane") | {"duration": 100})
    shown = tab.control("Seconds").locator("input:visible")
    shown.scroll_into_view_if_needed()
    box = tab.settled(tab.control("Seconds").locator(".mantine-Slider-root").bounding_box)
    tab.press("Play")
    expect(shown).not_to_have_value("0")
    tab.page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 0.5 * box["height"])
    tab.page.mouse.down()
    held = tab.settled(shown.input_value)
    assert 45 < float(held) < 55
    assert tab.settled(shown.input_value) == held
    tab.page.mouse.up()
    expect(shown).not_to_have_value(held)
    tab.press("Pause")


def test_bumps_show_in_the_picture(desk):
    hero, land = {"name": "hero", "model": "humanoid.glb"}, {"name": "land", "model": "bumps.glb"}
    tab = desk.open({"entities": [hero, land | {"ground": True}]})
    shades = tab.picture(x=100, y=560, width=300, height=100).mean(axis=2)
    assert shades.max() < 250  # all of it is ground
    assert shades.std() > 4.0


def test_a_retargeted_clip_has_its_source_beside_it(desk):
    played = {"source": "walk.bvh", "retarget": True}
    tab = desk.open({"entities": [{"name": "hero", "model": "humanoid.glb", "animation": played}]})
    tab.until_text("ghost", "as walk.bvh has it")
    tab.catch_up()
    source, rig = tab.lines(inks.GHOST_BONE), tab.lines(inks.BONE)
    assert source[:, 0].min() > rig[:, 0].max()
    assert np.ptp(source[:, 1]) == pytest.approx(np.ptp(rig[:, 1]), rel=0.2)


def test_a_recording_lies_over_our_solve(desk):
    """The game left the arm out at rest, above the target."""
    frames = [{"time": time, "bones": {"head": {"scale": [1, 1, 1]}}} for time in (0.0, 0.1)]
    (desk.folder / "game.json").write_text(json.dumps({"frames": frames}))
    scene = reaching(height=1.1)
    scene["entities"][0]["pose"] = "game.json"
    tab = desk.open(scene)
    tab.until_text("ghost", "the recording")
    tab.catch_up()
    recorded, solved = tab.lines(inks.GHOST_BONE), tab.lines(inks.CHAIN)
    assert np.ptp(recorded[:, 1]) < 0.1
    assert recorded[:, 1].min() > solved[:, 1].min() + 0.2


def test_a_link_cannot_point_the_page_at_another_server(desk):
    """The other server is a socket of this test's own."""
    tab = desk.open(reaching())
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"ws://127.0.0.1:{other.getsockname()[1]}/"
        tab.page.evaluate(
            """address => {
                addEventListener("securitypolicyviolation", it => window.refused = it.blockedURI);
                new WebSocket(address);
            }""",
            address,
        )
        assert tab.until("() => window.refused") == address


def test_a_page_of_another_origin_is_refused(desk):
    """That page is the error page of a server of this test's own."""
    desk.open(reaching())
    other = ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    with other, desk.browser.new_context() as context:
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
        with page.expect_console_message(lambda message: "code: 403" in message.text):
            address = desk.server.address.replace("http", "ws")
            page.evaluate("to => { new WebSocket(...to) }", [address, f"viser-v{version('viser')}"])


@pytest.fixture
def faulty_rig(desk):
    """The sample FBX with a clip that walks away, and one with a pop in its left forearm."""
    path = desk.folder / "faulty.fbx"
    if not path.exists():
        rig = load(SAMPLES / "humanoid.fbx")
        walk = Motion.of_clip(Character(rig), find_clip(rig.clips, "walk"))
        away = planting.shift(walk, vectors.Z * 10.0 * walk.times)
        popped = planting.pop(walk, "leftforearm", 70.0)
        save(rig, [replace(away, name="away"), replace(popped, name="popped")], path)
    return path


def test_the_tab_follows_a_restart(desk, faulty_rig):
    tab = desk.open(reaching())
    assert desk.stop() == (130, "Press Ctrl-C to stop.\n")
    tab.until_text("stopped", "reloads when it runs again")
    desk.view(faulty_rig).until_text("hint", "Drag the arrows")
    assert len(tab.handles()) == 5
    assert tab.bones()


def test_a_travelling_clip_stays_in_the_picture(desk, faulty_rig):
    tab = desk.view(faulty_rig)
    tab.choose("Clip", "away")
    tab.until_value("Clip", "away")
    tab.type("Seconds", 0.9)
    tab.until("() => Math.hypot(...window.__viserMutable.nodePoseData['/world'].position) > 5")
    x, y = tab.settled(lambda: tab.pixel_of(tab.handles()[-1], [0, 0, 0]))
    assert 0 < x < 1040
    assert 0 < y < 680
    tab.choose("Clip", "(none)")


def test_a_finding_leads_to_its_clip_moment_and_bone(desk, faulty_rig):
    tab = desk.view(faulty_rig)
    found = iktools("check", faulty_rig, "--json").json["findings"]
    (pop,) = (each for each in found if each["rule"] == "rotation-pop")
    visit(tab, "rotation-pop")
    tab.until_text("fault", pop["message"])
    tab.until_value("Clip", "popped")
    time = float(tab.control("Seconds").locator("input:visible").input_value())
    assert time == pytest.approx(pop["from"], abs=0.01)
    assert "LeftForeArm" in pop["bone"]
    label = tab.position_of("/world/label-0")
    tab.page.get_by_label("Close", exact=True).click()
    tab.until_text("hint", "Drag the arrows")
    hand = tab.settled(lambda: tab.position_of(tab.handles()[0]))
    assert 0.05 < np.hypot(*np.subtract(hand, label)[::2]) < 0.35


def test_a_mended_clip_lies_over_its_original(desk, faulty_rig):
    tab = desk.view(faulty_rig)
    visit(tab, "rotation-pop")
    tab.until_text("mend", "It can be mended by")
    tab.until_text("ghost", "popped as iktools fix")
    picture = tab.picture(x=330, y=0, width=700, height=680)
    assert 0.001 < (picture[..., 0] > picture[..., 2] + 40).mean() < 0.05  # the orange of one arm
    mended, original = tab.lines(inks.GHOST_BONE), tab.lines(inks.BONE)
    gaps = np.linalg.norm(mended[:, None] - original, axis=2).min(axis=1)
    assert gaps.min() < 1e-3  # at the elbow
    assert gaps.max() > 0.1
    tab.choose("Clip", "(none)")
    expect(tab.page.locator(".iktools-fault, .iktools-ghost")).to_have_count(0)
    assert tab.settled(lambda: tab.lines(inks.GHOST_BONE).size) == 0


def test_each_leg_of_a_creature_in_a_bvh_is_marked_and_can_be_dragged(desk):
    rig, path = load(SAMPLES / "fox.glb"), desk.folder / "fox.bvh"
    save(rig, [Motion.of_clip(Character(rig), find_clip(rig.clips, "walk"))], path)
    tab = desk.view(path)
    legs = iktools("bones", path, "--json").json["legs"]
    assert tab.settled(lambda: len(tab.handles())) == len(legs) == 4
    assert len(tab.lines(inks.LEG)) == sum(2 * (len(leg["bones"]) - 1) for leg in legs)
    grab(tab, -20)
    tab.until_text("status", "IKLimb")
    tab.page.mouse.up()


def test_a_godot_scene_is_solved_and_can_be_dragged(desk, tmp_path):
    tab = desk.view(godot.project(tmp_path, godot.WALKER))
    tab.until_text("status", "REACHED Foot")
    grab(tab, 150)
    tab.until_text("status", "OUT OF REACH")
    tab.page.mouse.up()


def test_the_recorded_page_needs_no_server(desk):
    scene, page = desk.folder / "recorded.json", desk.folder / "report.html"
    scene.write_text(json.dumps(reaching()))
    assert iktools("view", scene, "--html", page).code == 0
    with opened(desk.browser, page.as_uri()) as tab:
        assert MARKUP in tab.text_of("status")
        assert "REACHED" in tab.text_of("status")
        assert "worst" in tab.text_of("status")
        tab.until(
            """() => Object.values(window.__viserMutable?.skinnedMeshState ?? {})[0]
                ?.poses.some(pose => Math.abs(pose.wxyz[0]) < 0.99)"""
        )
        assert tab.page.title() == "recorded.json · iktools"
        assert tab.hosts - {None} == set()
        assert tab.errors == []


def test_the_recorded_page_of_a_bare_rig_names_no_component(desk):
    page = desk.folder / "bare.html"
    assert iktools("view", desk.folder / "fox.glb", "--clip", "walk", "--html", page).code == 0
    with opened(desk.browser, page.as_uri()) as tab:
        expect(tab.page.locator("body > details")).to_have_text("fox.glb · walk")
        assert tab.page.title() == "fox.glb · iktools"

import json
import shutil

import numpy as np
import pytest

from iktools.formats import load
from tests.support.browser import needs_browser, opened, served
from tests.support.cli import iktools
from tests.support.real_rigs import SAMPLES

pytestmark = needs_browser

MARKUP = "<img src=x onerror=alert(1)>/**b**"


@pytest.fixture
def scene(tmp_path):
    shutil.copy(SAMPLES / "humanoid.glb", tmp_path)
    limb = {"type": "IKLimb", "name": MARKUP, "role": "leftarm", "target": "a/b"}
    hero = {"name": "hero", "model": "humanoid.glb", "components": [limb]}
    entities = [hero, {"name": "a/b", "position": [0.5, 1.3, 0.2]}]
    path = tmp_path / "scene.json"
    path.write_text(json.dumps({"duration": 0.1, "entities": entities}))
    return path


def download(tab, button, path):
    with tab.page.expect_download() as started:
        tab.page.get_by_role("button", name=button).dispatch_event("click")
    started.value.save_as(path)
    return path


def test_a_target_is_dragged_with_the_mouse(scene, tmp_path):
    with served(scene) as server, opened(server.address) as tab:
        tab.until_text("status", "REACHED a/b")
        assert MARKUP in tab.text_of("status")
        assert "residual 0.000 m" in tab.text_of("status")
        tab.pixel_of("/world/handle-0", [0, 0, 0])
        tab.next_frames(4)  # in which the camera and the handle take their places
        before, (x, y) = tab.bones(), tab.pixel_of("/world/handle-0", [0, 0.7, 0])

        tab.page.mouse.move(x, y)
        tab.page.mouse.down()
        tab.page.mouse.move(x, y + 170, steps=2)
        tab.until_text("status", "OUT OF REACH")
        tab.page.mouse.up()
        tab.page.locator("button:enabled", has_text="Undo").wait_for()

        assert np.abs(np.subtract(tab.bones(), before)).max() > 0.1
        edited = download(tab, "Download scene", tmp_path / "elsewhere" / "edited.json")
        (limb,) = iktools("state", edited, "--json").json["entities"][0]["components"]
        assert limb["distanceToTarget"] > 0.05
        assert f"residual {limb['distanceToTarget']:.3f} m" in tab.text_of("status")
        baked = download(tab, "Download baked clip", tmp_path / "baked.glb")
        assert load(baked).clips[-1].label == "baked"

        good = scene.read_text()
        scene.write_text(good.replace('"role"', '"rôle"'), encoding="utf-8")
        tab.until_text("error", "The last good scene is shown.")
        assert "OUT OF REACH" in tab.text_of("status")
        scene.write_text(good.replace("1.3", "1.4"))
        tab.until_text("status", "REACHED a/b")

        assert tab.page.locator("img[src=x], .tabler-icon-share").count() == 0
        assert tab.hosts - {None} == {"127.0.0.1"}
        assert tab.errors == []
        assert server.interrupt() == (130, "Press Ctrl-C to stop.\n")


def test_the_recorded_page_needs_no_server(scene, tmp_path):
    page = tmp_path / "report.html"
    assert iktools("view", scene, "--html", page).code == 0
    with opened(page.as_uri()) as tab:
        assert MARKUP in tab.text_of("status")
        assert "REACHED" in tab.text_of("status")
        tab.until(
            """() => Object.values(window.__viserMutable?.skinnedMeshState ?? {})[0]
                ?.poses.some(pose => Math.abs(pose.wxyz[0]) < 0.99)"""
        )
        assert tab.hosts - {None} == set()
        assert tab.errors == []

"""`iktools view` in a process of its own, and headless Chromium to look at it."""

import io
import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

import numpy as np
import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
PATIENCE_SECONDS = 180  # without a GPU, the first frame alone can take a minute

needs_viser = pytest.mark.skipif(not find_spec("viser"), reason="install iktools[view]")
needs_browser = pytest.mark.skipif(
    not (CHROMIUM and find_spec("playwright") and find_spec("viser")),
    reason="install iktools[test], and put chromium on PATH",
)

# A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
_MAIN = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    "from iktools.cli import main; main()"
)

# The warning about software rendering would lie between the mouse and the scene.
_HIDE_WARNING = """
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(".mantine-Notifications-root { display: none }");
    document.adoptedStyleSheets = [sheet];
"""

# Drawing in software would take most of the tests' time, so it waits until a picture is wanted.
_DRAW_ON_DEMAND = """
    const gl = WebGL2RenderingContext.prototype;
    for (const name of Object.keys(gl).filter(it => /^(draw(Arrays|Elements)|clear$)/.test(it))) {
        const draw = gl[name];
        gl[name] = function (...all) { if (window.isWatched) draw.apply(this, all); };
    }
"""


@dataclass
class Served:
    process: subprocess.Popen
    address: str

    def interrupt(self):
        """Press Ctrl-C. Returns the exit code, and what else was printed."""
        self.process.send_signal(signal.SIGINT)
        out, err = self.process.communicate(timeout=PATIENCE_SECONDS)
        return self.process.returncode, out + err


@contextmanager
def served(*arguments, port=0):
    command = [sys.executable, "-c", _MAIN, "view", *map(str, arguments), "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*command, "--port", str(port)], **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield Served(process, line.split()[-1])
        finally:
            if process.poll() not in (None, 130):
                print(process.stderr.read())  # pytest shows it beside the failure
            process.kill()


@dataclass
class Tab:
    page: object
    hosts: set = field(default_factory=set)  # all that the page has asked for anything
    errors: list = field(default_factory=list)

    def until(self, expression, argument=None):
        """The expression's value, once it is true."""
        return self.page.wait_for_function(expression, arg=argument, polling=100).json_value()

    def text_of(self, block):
        return self.page.locator(f".iktools-{block}").first.text_content()

    def until_text(self, block, words):
        expect(self.page.locator(f".iktools-{block}").first).to_contain_text(words)

    def bones(self):
        """Where the browser has the bones of its skinned meshes."""
        return self.until(
            """() => Object.values(window.__viserMutable.skinnedMeshState)
                .flatMap(mesh => mesh.poses).map(pose => [...pose.position, ...pose.wxyz])"""
        )

    def pixel_of(self, node, offset):
        """Of a handle's part, at `offset` in units of the handle's own size."""
        return self.until(
            """([name, offset]) => {
                const viewer = window.__viserMutable, node = viewer?.nodeRefFromName[name];
                if (!node) return null;
                const parts = node.children[0], box = viewer.canvas.getBoundingClientRect();
                const at = parts.localToWorld(parts.position.clone().set(...offset));
                at.project(viewer.camera);
                return [box.x + (1 + at.x) * box.width / 2, box.y + (1 - at.y) * box.height / 2];
            }""",
            [node, offset],
        )

    def position_of(self, node):
        """In its parent, in the display, where a rig is 2 tall."""
        return self.until("name => window.__viserMutable.nodePoseData[name]?.position", node)

    def handles(self):
        """Their nodes' names, oldest first."""
        names = self.until(
            """() => {
                const nodes = Object.entries(window.__viserMutable.nodeRefFromName);
                const live = nodes.filter(([name, node]) => node && name.includes("handle-"));
                return live.length ? live.map(([name]) => name) : null;
            }"""
        )
        return sorted(names, key=lambda name: int(name.rpartition("-")[2]))

    def settled(self, read):
        """What `read` gives once the server has caught up, and a frame changes it no more."""
        self.catch_up()
        seen = [read()]
        while len(seen) < 2 or seen[-2] != seen[-1]:
            assert len(seen) < 200, "it never settles"
            self._draw()
            seen.append(read())
        return seen[-1]

    def catch_up(self):
        """Wait until the page shows all that was done so far.

        A download waits its turn among the events, and a second one for the picture after them.
        """
        self._pause()  # or the click would take the place of a slider's last value
        for _ in range(2):
            with self.page.expect_download():
                self.press("Download scene")
        self._draw()

    def picture(self, **box):
        """(height, width, 3), of that part of the window."""
        from PIL import Image

        self.catch_up()
        self.page.evaluate("window.isWatched = true")
        self._draw()
        png = self.page.screenshot(clip=box)
        self.page.evaluate("window.isWatched = false")
        return np.array(Image.open(io.BytesIO(png)).convert("RGB"), dtype=int)

    def lines(self, ink):
        """(points, 3): the ends of the lines of that ink that are shown, in the display."""
        ends = self.page.evaluate(
            """([colour, width]) => {
                const found = [];
                window.__viserMutable.scene.traverseVisible(({ geometry, material }) => {
                    if (material?.linewidth === width && material.color.getHexString() === colour)
                        found.push(...geometry.attributes.instanceStart.data.array);
                });
                return found;
            }""",
            [bytes(ink.colour).hex(), ink.width],
        )
        return np.reshape(ends, (-1, 3))

    def control(self, label):
        """The panel's row of that label."""
        row = self.page.locator(f"label:text-is({json.dumps(label)})")
        return row.locator("xpath=ancestor::div[.//input][1]")

    def until_value(self, label, value):
        """True or False for a checkbox, else the text in its box."""
        box = expect(self.control(label).locator("input:visible"))
        box.to_be_checked(checked=value) if isinstance(value, bool) else box.to_have_value(value)

    def tick(self, label):
        self.control(label).locator("input").dispatch_event("click")
        self._pause()

    def press(self, label):
        button = self.page.locator(f"button:enabled:has(:text-is({json.dumps(label)}))")
        button.dispatch_event("click")
        self._pause()

    def type(self, label, value):
        self.control(label).locator("input:visible").fill(str(value))
        self._pause()

    def choose(self, label, option):
        self.control(label).locator("input:visible").dispatch_event("click")
        self.page.get_by_role("option", name=option, exact=True).dispatch_event("click")
        self._pause()

    def unfold(self, folder, label):
        if not self.page.locator(f"label:text-is({json.dumps(label)})").is_visible():
            self.page.get_by_text(folder, exact=True).dispatch_event("click")

    def download(self, button, path):
        with self.page.expect_download() as started:
            self.press(button)
        started.value.save_as(path)
        return path

    def is_in_sight(self, block):
        """Whether its first line is in the window, with nothing over it."""
        return self.page.evaluate(
            """name => {
                const block = document.querySelector(name), box = block.getBoundingClientRect();
                return block.contains(document.elementFromPoint(box.x + 20, box.y + 10));
            }""",
            f".iktools-{block}",
        )

    def _draw(self):
        self.page.evaluate(
            """async () => {
                window.__viserMutable.requestRender();
                for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
            }"""
        )

    def _pause(self):
        """Of the inputs that change within 50 ms, viser sends only the first and the last.

        A page's timers fire in order, so this one follows viser's on a machine of any speed.
        """
        self.page.evaluate("() => new Promise(done => setTimeout(done, 60))")


def expect(what):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    return expect(what)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [
            "--use-angle=swiftshader",
            "--enable-unsafe-swiftshader",
            "--disable-gpu-compositing",
        ]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser


@contextmanager
def opened(browser, address, sharpness=0.25):
    """In the window of a small laptop. Software rendering is quick only with few pixels."""
    with browser.new_context(viewport={"width": 1366, "height": 680}) as context:
        tab = Tab(context.new_page())
        page = tab.page
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.on("request", lambda sent: tab.hosts.add(urlsplit(sent.url).hostname))
        page.on("websocket", lambda socket: tab.hosts.add(urlsplit(socket.url).hostname))
        page.on("pageerror", lambda error: tab.errors.append(str(error)))
        page.add_init_script(_HIDE_WARNING + _DRAW_ON_DEMAND)
        page.goto(f"{address}{'&' if '?' in address else '?'}fixedDpr={sharpness}")
        yield tab

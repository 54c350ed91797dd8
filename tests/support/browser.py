"""`iktools view` in a process of its own, and headless Chromium to look at it."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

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
def served(*arguments):
    command = [sys.executable, "-c", _MAIN, "view", *map(str, arguments), "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*command, "--port", "0"], **pipes) as process:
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
        return self.page.wait_for_function(expression, arg=argument, polling=250).json_value()

    def text_of(self, block):
        return self.page.locator(f".iktools-{block}").first.text_content()

    def until_text(self, block, words):
        from playwright.sync_api import expect

        shown = expect(self.page.locator(f".iktools-{block}").first)
        shown.to_contain_text(words, timeout=PATIENCE_SECONDS * 1000)

    def bones(self):
        """Where the browser has the bones of the first skinned mesh."""
        return self.until(
            """() => Object.values(window.__viserMutable?.skinnedMeshState ?? {})[0]
                ?.poses.map(pose => [...pose.position, ...pose.wxyz])"""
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

    def next_frames(self, count=2):
        for _ in range(count):
            self.page.evaluate("() => new Promise(requestAnimationFrame)")


@contextmanager
def opened(address):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            tab = Tab(browser.new_page(viewport={"width": 800, "height": 480}))
            page = tab.page
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.context.on("request", lambda sent: tab.hosts.add(urlsplit(sent.url).hostname))
            page.on("websocket", lambda socket: tab.hosts.add(urlsplit(socket.url).hostname))
            page.on("pageerror", lambda error: tab.errors.append(str(error)))
            page.goto(f"{address}?fixedDpr=0.5")
            # The warning about software rendering would lie between the mouse and the scene.
            page.locator("canvas").first.wait_for(state="attached")
            page.add_style_tag(content=".mantine-Notifications-root { display: none }")
            yield tab
        finally:
            browser.close()

"""Measure iktools beside its peers, and print a Markdown table."""

import argparse
import json
import os
import platform
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from benchmarks import commands, dragging, kernels, needs, retargeting, rows, scaling, solving
from iktools.cli import keep_freed_memory

PAGE = needs.ROOT / "docs" / "performance.md"

BENCHMARKS: dict[str, Callable[[], Iterator[rows.Row]]] = {
    "fox": commands.fox,
    "barbarian": commands.barbarian,
    "fix": commands.fix,
    "sheet": commands.sheet,
    "fbx": commands.fbx,
    "bvh": commands.bvh,
    "two-bone": solving.two_bone,
    "free": solving.free,
    "arm": solving.arm,
    "planar": solving.planar,
    "poses": kernels.poses,
    "retarget": retargeting.retarget,
    "rays": kernels.rays,
    "drag": dragging.drag,
    "terrain": commands.terrain,
    "bake": commands.bake,
    "tenfold": scaling.tenfold,
    "cache": scaling.cached,
    "take": scaling.long_take,
    "memory": scaling.memory,
    "far": scaling.far,
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--install", action="store_true", help="install the peers first")
    parser.add_argument("--write", action="store_true", help=f"put the table into {PAGE.name}")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}. Use {', '.join(BENCHMARKS)}.")
    if options.write and options.names:
        parser.error("--write replaces the whole table, so it takes no names")
    if options.install:
        needs.install_peers()
    os.environ["IKTOOLS_NO_CACHE"] = "1"  # or every round but the first would do no work
    keep_freed_memory()  # as every command does
    print(rows.heading())
    measured = []
    for row in _rows(options.names or list(BENCHMARKS)):
        print(rows.line(row), flush=True)
        measured.append(row)
    print(machine := f"\nMeasured on {_hardware()}, with {', '.join(_versions())}.")
    if options.write:
        figures = f"{rows.table(measured)}\n{machine}"
        PAGE.write_text(rows.with_figures(PAGE.read_text("utf-8"), figures), "utf-8")


def _rows(names: Sequence[str]) -> Iterator[rows.Row]:
    for name in names:
        try:
            yield from BENCHMARKS[name]()
        except needs.NotMeasured as reason:
            yield rows.unmeasured(name, reason)


def _hardware() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{os.cpu_count()} cores of {processor} under {platform.system()}"


def _versions() -> Iterator[str]:
    yield f"Python {platform.python_version()}"
    for name in ("numpy", "mink", "mujoco", "ikpy", "trimesh", "rtree", "pygltflib"):
        with suppress(metadata.PackageNotFoundError):
            yield f"{name} {metadata.version(name)}"
    with suppress(OSError):
        yield f"node {subprocess.check_output(['node', '--version'], text=True).strip()}"
    for name in ("three", "@gltf-transform/cli"):
        with suppress(OSError):
            manifest = (needs.JS / "node_modules" / name / "package.json").read_bytes()
            yield f"{name} {json.loads(manifest)['version']}"


if __name__ == "__main__":
    main()

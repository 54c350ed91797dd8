"""The rows about whole processes, from start to exit."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from benchmarks import fixtures
from benchmarks.measuring import Command, iktools, processes
from benchmarks.needs import node_command, python_peer, real_rig
from benchmarks.rows import Row, Timing, memory_budget, minor, multiple, race, time_budget

_EMPTY = [sys.executable, "-c", "import numpy, rich.console, typer; typer.run(lambda: None)"]
_EMPTY_NAME = "an empty typer command"
_INSPECT_NAME = "`gltf-transform inspect`"


def _seconds(command: Command, rounds: int) -> Timing:
    return Timing(processes([command], rounds)[0].seconds)


def _inspect(path: Path) -> Callable[[], Timing]:
    def run() -> Timing:
        package = "@gltf-transform/cli"
        command = node_command(package, f"node_modules/{package}/bin/cli.js")
        return _seconds([*command, "inspect", path], rounds=7)

    return cache(run)


def fox() -> Iterator[Row]:
    path = real_rig("fox")
    bones, empty = processes([iktools("bones", path), _EMPTY], rounds=15)
    work, ours = "`bones` on `fox`", Timing(bones.seconds)
    yield race(work, ours, _INSPECT_NAME, _inspect(path), 1.5)
    yield minor(multiple(work, ours, _EMPTY_NAME, Timing(empty.seconds), 1.3))


def barbarian() -> Iterator[Row]:
    path = real_rig("kaykit-barbarian")
    commands = [iktools("bones", path), iktools("check", path), _EMPTY]
    (bones, check, empty), inspect = processes(commands, rounds=7), _inspect(path)

    def pygltflib() -> Timing:
        python_peer("pygltflib")
        load = "import sys, pygltflib; pygltflib.GLTF2.load(sys.argv[1])"
        return _seconds([sys.executable, "-c", load, path], rounds=1)

    work, ours = "`bones` on `kaykit-barbarian`", Timing(bones.seconds)
    yield race(work, ours, _INSPECT_NAME, inspect, 2.3)
    yield minor(race(work, ours, "a pygltflib load", pygltflib, 12))
    yield minor(multiple(work, ours, _EMPTY_NAME, Timing(empty.seconds), 1.8))
    yield minor(memory_budget(work, bones.megabytes, 150))
    work = "`check` on `kaykit-barbarian`: every frame of 76 clips"
    yield race(work, Timing(check.seconds), _INSPECT_NAME, inspect, 1)
    yield minor(multiple(work, Timing(check.seconds), "`bones`", ours, 5))
    yield minor(memory_budget(work, check.megabytes, 400))


def fix() -> Iterator[Row]:
    path, output = real_rig("kaykit-barbarian"), fixtures.scratch("mended.glb")
    commands = [iktools("fix", path, "-o", output, "--force"), iktools("check", path)]
    ours, check = (Timing(it.seconds) for it in processes(commands, rounds=3))
    yield multiple("`fix` on `kaykit-barbarian`", ours, "`check`", check, 5)


def sheet() -> Iterator[Row]:
    path, output = real_rig("soldier"), fixtures.scratch("sheet.png")
    draw = iktools("draw", path, "--clip", "Walk", "--poses", "12", "-o", output, "--force")
    ours, bones = (Timing(it.seconds) for it in processes([draw, iktools("bones", path)], rounds=7))
    yield multiple("`draw`: a sheet of 12 poses of `soldier`", ours, "`bones`", bones, 4)


def fbx() -> Iterator[Row]:
    yield _beside_loader("rocketbox-idle.fbx", "FBXLoader", 1)


def bvh() -> Iterator[Row]:
    yield _beside_loader("boxing-extra-row.bvh", "BVHLoader", 1.5)


def _beside_loader(name: str, loader: str, times: float) -> Row:
    path = real_rig(name)
    commands: list[Command] = [iktools("bones", path), [*node_command("three", "load.js"), path]]
    ours, theirs = (Timing(it.seconds) for it in processes(commands, rounds=9))
    return race(f"`bones` on `{name}`", ours, f"three.js's {loader}", lambda: theirs, times)


def terrain() -> Iterator[Row]:
    scene = fixtures.scene("terrain", 10_000, fixtures.walker(10_000), fixtures.ground())
    (sweep,) = processes([iktools("state", scene, "--sweep")], rounds=3)
    work = "`state --sweep`: 10,000 frames, grounded and locked, on a million triangles"
    yield time_budget(work, Timing(sweep.seconds), 5)
    yield minor(memory_budget(work, sweep.megabytes, 600))


def bake() -> Iterator[Row]:
    frames = 60 * fixtures.FPS + 1
    scene = fixtures.scene("minute", frames, fixtures.walker(frames), fixtures.FLOOR)
    command = iktools("bake", scene, "-o", fixtures.scratch("baked.glb"), "--force")
    yield time_budget("`bake`: a minute on 65 bones, grounded and locked", _seconds(command, 3), 2)

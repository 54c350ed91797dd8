"""The rows about growth, in size and in distance from the origin."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks import fixtures
from benchmarks.measuring import Command, iktools, peaks, processes
from benchmarks.rows import (
    Row,
    Timing,
    memory_budget,
    memory_growth,
    minor,
    multiple,
    race,
    verdict,
)
from iktools import state
from iktools.cli import main
from iktools.maths.arrays import Floats


def _in_process(arguments: Command, repeats: int) -> float:
    """The seconds of one run, without the start-up, which would flatter the ratio."""
    start = time.perf_counter()
    for _ in range(repeats):
        with patch("sys.argv", ["iktools", *map(str, arguments)]), redirect_stdout(io.StringIO()):
            try:
                main()
            except SystemExit as ending:
                if ending.code not in (0, 1):
                    raise
    return (time.perf_counter() - start) / repeats


def _sweep(frames: int) -> Command:
    scene = fixtures.scene(f"walk{frames}", frames, fixtures.walker(frames), fixtures.FLOOR)
    return ["state", scene, "--sweep"]


def _files(count: int) -> Command:
    model = fixtures.biped().read_bytes()
    return ["check", "--jobs=1", *(fixtures.scratch(f"many/{n}.glb", model) for n in range(count))]


def tenfold() -> Iterator[Row]:
    cases: tuple[tuple[str, int, Callable[[int], Command]], ...] = (
        ("`state --sweep` of {:,} frames", 2000, _sweep),
        ("`bones` on {:,} bones", 500, lambda count: ["bones", fixtures.rope(count)]),
        ("`check` on {:,} bones", 500, lambda count: ["check", fixtures.rope(count)]),
        ("`check` on {:,} clips", 20, lambda count: ["check", fixtures.biped(count)]),
        ("`check` on {:,} files", 5, _files),
    )
    for work, size, arguments_for in cases:
        # Ten small runs to one large, in turns, so that both meet as much of the noise.
        few, many = arguments_for(size), arguments_for(10 * size)
        rounds = [(_in_process(few, 10), _in_process(many, 1)) for _ in range(3)]
        small, large = (Timing(min(seconds)) for seconds in zip(*rounds, strict=True))
        yield minor(multiple(work.format(10 * size), large, "a tenth of them", small, 12))


def cached() -> Iterator[Row]:
    model, count = fixtures.biped().read_bytes(), 2000
    files = [fixtures.scratch(f"library/{n}.glb", model) for n in range(count)]
    check = iktools("check", "--jobs=1", files[0].parent)
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, IKTOOLS_CACHE_DIR=folder, IKTOOLS_NO_CACHE="0"),
    ):
        first, again = (Timing(processes([check], rounds)[0].seconds) for rounds in (1, 3))
    yield race(f"`check` on {count:,} unchanged files", again, "the first run", lambda: first, 10)


def _reach(frames: int) -> Command:
    hand = {"type": "IKLimb", "role": "rightarm", "target": "rail"}
    rail = {"name": "rail", "parent": "hero", "position": [-0.3, 1.2, 0.3]}
    hero = fixtures.walker(frames) | {"components": [hand]}
    return ["state", fixtures.scene(f"reach{frames}", frames, hero, rail), "--sweep"]


def memory() -> Iterator[Row]:
    for what, arguments_for, most in (("one arm", _reach, 1.5), ("with locked feet", _sweep, 1.3)):
        short, long = peaks([iktools(*arguments_for(n)) for n in (10_000, 100_000)])
        work = f"`state --sweep` of 100,000 frames, {what}"
        row = memory_growth(work, long, f"a tenth of them: {short:.0f} MB", long / short, most)
        yield minor(row) if arguments_for is _reach else row


def _on_take(minutes: int) -> dict[str, Command]:
    take = fixtures.take(minutes)

    def writing(name: str, *arguments: str | Path) -> Command:
        return iktools(name, *arguments, "-o", fixtures.scratch(f"{name}.glb"), "--force")

    return {
        "`bake --lock-feet`": writing("bake", take, "--lock-feet"),
        "`fix`": writing("fix", take),
        "`retarget`": writing("retarget", fixtures.biped(), take),
    }


def long_take() -> Iterator[Row]:
    edits, size = _on_take(30), fixtures.take(30).stat().st_size / 1e6
    *long, check = peaks([*edits.values(), iktools("check", fixtures.take(30))])
    short = peaks(list(_on_take(3).values()))
    work = f"`check` on a take of 30 minutes at 120 Hz on 68 nodes, {size:.0f} MB"
    yield memory_budget(work, check, 700)
    for name, megabytes in zip(edits, long, strict=True):
        yield memory_budget(f"{name} on that take", megabytes, 1500)
    added = size - fixtures.take(3).stat().st_size / 1e6
    growths = sorted(zip(np.subtract(long, short), edits, strict=True), reverse=True)
    for rank, (grown, name) in enumerate(growths):
        work = f"{name}: growth from 3 minutes to 30{'' if rank else ', the most of the three'}"
        row = memory_growth(work, grown, f"the file's: {added:.0f} MB", grown / added, 4)
        yield minor(row) if rank else row


def _solved_positions(place: Floats) -> Floats:
    """(frames, bones, 3), seen from `place`: a biped walks up a ramp with a hand on a rail."""
    body = {"type": "IKRig", "grounding": True, "footLock": True}
    hand = {"type": "IKLimb", "role": "rightarm", "target": "rail"}
    path = {"keys": [[0, [0, 0, 0]], [2, [0, 0.2, 2.4]]]}
    hero = fixtures.walker(0) | {"position": path, "rotation": [0, 0, 0], "parent": "place"}
    scene = fixtures.scene(
        "far",
        2 * fixtures.FPS,
        hero | {"components": [body, hand]},
        {"name": "place", "position": place.tolist()},
        {"name": "rail", "parent": "hero", "position": [-0.3, 1.2, 0.3]},
        fixtures.FLOOR | {"parent": "place", "rotation": [-5, 0, 0]},
    )
    frames = state(scene, sweep=True, bones=True).frames
    world = [[bone.position for bone in frame.entities[0].bones or ()] for frame in frames]
    seen: Floats = np.array(world) - place
    return seen


def far() -> Iterator[Row]:
    near, far = (_solved_positions(np.array([0.6, 0.0, 0.8]) * metres) for metres in (0, 10_000))
    worst = np.linalg.norm(far - near, axis=-1).max()
    work = "A solved walk 10 km from the origin: how far any bone differs"
    yield minor(Row(work, f"{worst:.1e} m", target="≤ 1e-06 m", met=verdict(worst <= 1e-6)))

"""The rows about growth, in size and in distance from the origin."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout

import numpy as np

from benchmarks import fixtures
from benchmarks.measuring import Command, best_of, iktools, processes
from benchmarks.rows import Row, Timing, multiple, verdict
from iktools import state
from iktools.cli.app import run
from iktools.maths.arrays import Floats


def _in_process(arguments: Command) -> Timing:
    """Without the start-up, which would flatter the ratio."""

    def command() -> None:
        try:
            with redirect_stdout(io.StringIO()):
                run([str(argument) for argument in arguments])
        except SystemExit as ending:
            if ending.code not in (0, 1):
                raise

    return Timing(best_of(command, rounds=3)[0])


def _sweep(frames: int) -> Command:
    scene = fixtures.scene(f"walk{frames}", frames, fixtures.walker(frames), fixtures.FLOOR)
    return ["state", scene, "--sweep"]


def _files(count: int) -> Command:
    model = fixtures.biped().read_bytes()
    return ["check", *(fixtures.scratch(f"many/{n}.glb", model) for n in range(count))]


def tenfold() -> Iterator[Row]:
    cases: tuple[tuple[str, int, Callable[[int], Command]], ...] = (
        ("`state --sweep` of {:,} frames", 2000, _sweep),
        ("`bones` on {:,} bones", 500, lambda count: ["bones", fixtures.rope(count)]),
        ("`check` on {:,} bones", 500, lambda count: ["check", fixtures.rope(count)]),
        ("`check` on {:,} clips", 20, lambda count: ["check", fixtures.biped(count)]),
        ("`check` on {:,} files", 5, _files),
    )
    for work, size, arguments_for in cases:
        small, large = (_in_process(arguments_for(count)) for count in (size, 10 * size))
        yield multiple(work.format(10 * size), large, "a tenth of them", small, 12)


def memory() -> Iterator[Row]:
    short, long = processes([iktools(*_sweep(frames)) for frames in (10_000, 100_000)], rounds=1)
    growth = long.megabytes / short.megabytes
    figures = f"{long.megabytes:.0f} MB", f"a tenth of them: {short.megabytes:.0f} MB"
    work = "`state --sweep` of 100,000 frames"
    yield Row(work, *figures, f"{growth:.2f}× as much", "≤ 1.5×", verdict(growth <= 1.5))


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
    yield Row(work, f"{worst:.1e} m", target="≤ 1e-06 m", met=verdict(worst <= 1e-6))

"""Clocks. Noise only ever adds time, so a figure is the best of several rounds, for all alike."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.needs import node_command

Result = TypeVar("Result")
Command = Sequence[str | Path]

ROUNDS = 5


def best_of(work: Callable[[], Result], rounds: int = ROUNDS) -> tuple[float, Result]:
    """The seconds of the quickest round, and what the last one returned."""
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def in_three(script: str, task: dict[str, Any]) -> Any:
    """What a script answers to `task`. It times its own work, by the same rule as `best_of`."""
    command, given = node_command("three", script), json.dumps(task | {"rounds": ROUNDS})
    answer = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(answer.stdout)


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float


def iktools(*arguments: str | Path) -> Command:
    return [sys.executable, "-m", "iktools", *arguments]


def processes(commands: Sequence[Command], rounds: int = ROUNDS) -> list[Process]:
    """Whole processes, taking turns so that a busy moment is shared out among them."""
    runs = [[_launch(command) for command in commands] for _ in range(rounds)]
    return [
        Process(min(run.seconds for run in each), max(run.megabytes for run in each))
        for each in zip(*runs, strict=True)
    ]


def peaks(commands: Sequence[Command]) -> list[float]:
    """The megabytes of each. They run two at a time, which costs them time but no memory."""
    with ThreadPoolExecutor(2) as pool:
        return [process.megabytes for process in pool.map(_launch, commands)]


def _launch(command: Command) -> Process:
    # The first round leaves its bytecode for the others, as an install would have.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    launcher = [sys.executable, "-S", "-I", str(Path(__file__).with_name("launcher.py"))]
    done = subprocess.run([*launcher, *command], env=environment, capture_output=True, text=True)
    done.check_returncode()
    code, seconds, peak_bytes = map(float, done.stdout.split())
    # These exit 1 for their findings; a crash that exits 1 is quick, and must not count.
    if code and (code != 1 or {"check", "fix"}.isdisjoint(command) or "Traceback" in done.stderr):
        raise RuntimeError(f"{' '.join(map(str, command))} exited with {code:g}:\n{done.stderr}")
    return Process(seconds, peak_bytes / 1e6)

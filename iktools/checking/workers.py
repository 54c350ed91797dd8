"""Running one function over many files, on all cores once that pays."""

import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from iktools.errors import InputError

Result = TypeVar("Result")

_BYTES_WORTH_SHARING = 20e6  # about a second of work, twice what it takes to start a worker
_BYTES_A_FILE = 4e5  # what even a small file costs
_MOST_WORKERS = 61  # Windows can wait for no more


def map_files(
    work: Callable[[Path], Result],
    paths: Sequence[Path],
    jobs: int | None,
    on_progress: Callable[[int, int], None] | None,
    finish: Callable[[Path, Result], Result] = lambda _, result: result,
) -> list[Result]:
    """The results, in the order of `paths`. With `jobs` None, the work decides how many.

    `finish` gets each result as it comes, in this process.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs: must be at least 1, not {jobs}")
    results: dict[Path, Result] = {}
    # Only this process can read standard input.
    with closing(_as_finished(work, paths, 1 if Path("-") in paths else jobs)) as finished:
        for path, result in finished:
            results[path] = finish(path, result)
            if on_progress:
                on_progress(len(results), len(paths))
    return [results[path] for path in paths]


def _as_finished(
    work: Callable[[Path], Result], paths: Sequence[Path], jobs: int | None
) -> Generator[tuple[Path, Result], None, None]:
    workers = min(jobs or _cores(), _MOST_WORKERS, len(paths))
    size = sum(_size(path) + _BYTES_A_FILE for path in paths)
    if workers > 1 and (jobs or size > _BYTES_WORTH_SHARING):
        yield from _in_workers(work, paths, workers)
    else:
        yield from ((path, work(path)) for path in paths)


def _in_workers(
    work: Callable[[Path], Result], paths: Sequence[Path], count: int
) -> Iterator[tuple[Path, Result]]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import active_children

    others = set(active_children())
    with ProcessPoolExecutor(count, initializer=_start_worker) as pool:
        try:
            largest_first = sorted(paths, key=_size, reverse=True)
            futures = {pool.submit(work, path): path for path in largest_first}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        except BrokenExecutor:
            raise InputError("a worker was killed, perhaps for memory. Try --jobs 1.") from None
        except BaseException:
            for worker in set(active_children()) - others:
                worker.terminate()
            raise


def _start_worker() -> None:
    from multiprocessing import parent_process
    from threading import Thread

    def exit_with_parent() -> None:
        """A parent that is killed cannot stop its workers, which would hold its stdout open."""
        if parent := parent_process():
            parent.join()
            os._exit(1)

    # Ctrl-C is for the parent to answer, or each worker would print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_with_parent, daemon=True).start()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return 0

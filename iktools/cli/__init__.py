"""The command line: one small module a subcommand, which parses, calls the API and renders."""

import gc
import os
import sys
from typing import NoReturn

# These two exit codes are needed even when nothing else can be imported.
BUG = 70
INTERRUPTED = 130


def main() -> None:
    # Our matrices are tiny, so BLAS threads would only cost their start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and parsed JSON make many objects and no garbage.
    gc.set_threshold(200_000)
    keep_freed_memory()
    try:
        from iktools.cli.app import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:
        exit_on_bug()
    finally:
        gc.freeze()  # so that exit does not search them either


def exit_on_bug() -> NoReturn:
    """Print the traceback and exit with 70. Python's own 1 would look like a finding to CI."""
    import traceback

    traceback.print_exc()
    print("This is a bug in iktools, not a fault in your files. Please report it.", file=sys.stderr)
    sys.exit(BUG)


def keep_freed_memory() -> None:
    """Make glibc keep freed memory, so that each chunk of frames does not fault in new pages.

    It keeps up to twice the largest block that it has seen freed, of 32 MiB at most. That affects
    the whole process, so the library never does it.
    """
    bytes(31 * 2**20)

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
    """Python's own code for an uncaught exception is 1, which CI would take for a finding."""
    import traceback

    traceback.print_exc()
    print("This is a bug in iktools, not a fault in your files. Please report it.", file=sys.stderr)
    sys.exit(BUG)


def keep_freed_memory() -> None:
    """Or each chunk of frames pays the system for fresh pages, which costs as much as its sums.

    glibc keeps freed memory up to twice the largest block it has seen freed, of 32 MiB at most.
    That is a choice for a whole process, so the library never makes it.
    """
    bytes(31 * 2**20)

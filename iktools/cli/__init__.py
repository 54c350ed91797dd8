"""The command line: one small module a subcommand, which parses, calls the API and renders."""

import gc
import os
import sys


def main() -> None:
    # Our matrices are tiny, so BLAS threads would only cost their start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and parsed JSON make many objects and no garbage.
    gc.set_threshold(200_000)
    try:
        from iktools.cli.app import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # so that exit does not search them either

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.projects import write

WAITING = """
import os, pathlib, time
from iktools.checking.workers import map_files

def wait(path):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(60)

if __name__ == "__main__":
    map_files(wait, [pathlib.Path("a"), pathlib.Path("b")], 2, None)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent_and_free_its_stdout(name):
    command = [sys.executable, write("waiting.py", WAITING)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.send_signal(getattr(signal, name))
        try:
            assert parent.communicate(timeout=20)[0] == b""
        except subprocess.TimeoutExpired:
            for worker in workers:
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
            raise

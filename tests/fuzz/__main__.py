"""Damage our own samples, and run the real commands on them: python -m tests.fuzz --cases 1000"""

import argparse
import faulthandler
import gc
import os
import resource
import shlex
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

MEMORY_CAP = 2 * 2**30
SECONDS_CAP = 20


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--keep", type=Path, help="a folder for the files of each kind of fault")
    options = parser.parse_args()
    keep = options.keep and options.keep.absolute()

    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "NO_COLOR": "1", "IKTOOLS_NO_CACHE": "1"}
    os.environ.pop("FORCE_COLOR", None)
    gc.set_threshold(50_000)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        faults = fuzz(range(options.first, options.first + options.cases), Path(folder), keep)
    sys.exit(bool(faults))


def fuzz(numbers, folder, keep):
    from tests.fuzz.cases import Cases
    from tests.fuzz.faults import run_capped

    cases, kinds, codes, faults = Cases(folder), Counter(), Counter(), Counter()
    for done, number in enumerate(numbers, start=1):
        case = cases.numbered(number)
        (folder / case.name).write_bytes(case.data)
        (folder / "baked.glb").unlink(missing_ok=True)
        code, fault = run_capped(case.arguments, SECONDS_CAP)
        kinds[case.kind] += 1
        codes[code] += 1
        if fault:
            title = fault.partition("\n")[0]
            faults[title] += 1
            print(f"case {number}: iktools {shlex.join(case.arguments)}")
            print(fault if faults[title] == 1 else title, flush=True)
            if keep and faults[title] == 1:
                shutil.copytree(folder, keep / str(number), dirs_exist_ok=True)
        if done % 1000 == 0 or done == len(numbers):
            print(
                f"{done:,} cases, {faults.total()} faults, {codes[2]:,} refused as bad input,",
                f"{time.process_time():.0f} s of processor time",
                flush=True,
            )
    print(", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items())))
    for title, count in faults.most_common():
        print(f"{count:6} {title}")
    return faults


if __name__ == "__main__":
    main()

"""Running one command on a damaged file, and saying what went wrong, if anything."""

import json
import re
import signal
import traceback
import warnings
from contextlib import contextmanager

from tests.support.cli import iktools

_NOT_FINITE = re.compile(
    r"(?<![\w\\\"])(nan|inf|NaN|Infinity)(?![\w\"])(?!,\s+infinity|\s+or\s+absurd)"
)
_CONTROL = re.compile(r"[\0-\t\v-\x1f\x7f-\x9f]")


class _OutOfTime(BaseException):
    """Not an Exception, so that the command cannot catch it."""


def run_capped(arguments, seconds):
    """(exit code, fault). The fault is None, or text whose first line names its kind."""
    try:
        with _capped(seconds), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            result = iktools(*arguments)
    except _OutOfTime:
        return None, f"over {seconds} s\n{traceback.format_exc()}"
    except Exception:
        return None, _crash(traceback.format_exc())
    return result.code, fault_in(result, wants_json="--json" in arguments)


def fault_in(result, wants_json):
    if result.code not in (0, 1, 2) or "Traceback" in result.err:
        return _crash(result.err)
    if "not enough memory" in result.err:
        return "out of memory"
    if _CONTROL.search(result.out + result.err):
        return f"a control character in the output\n{result.out + result.err!a}"
    if result.code != 2 and (found := _NOT_FINITE.search(result.out)):
        return f"NaN or infinity in the output\n{result.out[: found.end() + 40][-300:]}"
    if wants_json:
        try:
            json.loads(result.out)
        except ValueError:
            return f"not one JSON document\n{result.out[-300:]}"
    return None


def _crash(text):
    """Named after the exception and the last line of ours that it passed."""
    places = re.findall(r'iktools[/\\](\S+)", line (\d+)', text) or [("?", "?")]
    errors = re.findall(r"^[\w.]+(?:Error|Warning)\b", text, re.MULTILINE) or ["a crash"]
    return f"{errors[-1]} at {':'.join(places[-1])}\n{text}"


@contextmanager
def _capped(seconds):
    """By processor time, so that a busy machine does not look like a hang."""

    def interrupt(*_):
        raise _OutOfTime

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)

"""Running the command line inside the test's process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from iktools.cli.app import run


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def iktools(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            run([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = int(stop.code or 0)
    return Result(code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line with which a command refuses bad input."""
    result = iktools(*arguments)
    assert (result.code, result.out) == (2, ""), result.err
    assert result.err.startswith("error: ")
    assert result.err.count("\n") == 1
    return result.err

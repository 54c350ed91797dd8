import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from iktools.cli.options import Subject, with_pose_flags
from iktools.errors import InputError
from iktools.render.text import printable

if TYPE_CHECKING:
    from iktools.viewer.session import Session

EXAMPLES = """
iktools view demo/ik_reach.json
iktools view demo/humanoid.glb --clip walk
iktools view demo/ik_grounded.json --html report.html
"""

_USUAL_PORT = 8080


@with_pose_flags
def command(
    subject: Subject,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="0 is any free port. [default: 8080, if free]"),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    html: Annotated[
        str | None, Option(metavar="FILE", help="Write a page that plays with no server, and exit.")
    ] = None,
    time: Annotated[float, Option("--time", metavar="T", help="The time to open at.")] = 0.0,
    **pose: Any,
) -> None:
    """See the solve in a browser, and drag its targets."""
    if find_spec("viser") is None:
        # The `pip` on the PATH may belong to another Python, as it does under pipx.
        install = f'{sys.executable} -m pip install "iktools[view]"'
        raise InputError(f"view needs an optional extra. Install it: {install}")
    from iktools.viewer.session import Session

    session = Session(subject, time, **pose)
    if html is None:
        _serve(session, port, no_browser)
    else:
        _record(session, Path(html))


def _serve(session: "Session", port: int | None, no_browser: bool) -> None:
    import threading
    import webbrowser

    from iktools.viewer.page.server import HOST, is_free, running_server
    from iktools.viewer.page.viewer import Viewer

    if port is None:
        port = _USUAL_PORT if is_free(_USUAL_PORT) else 0
        if not port:
            print(f"Port {_USUAL_PORT} is busy, so another is used.", file=sys.stderr)
    with running_server(port) as server:
        viewer, address = Viewer(server, session), f"http://{HOST}:{server.get_port()}"
        print(f"Viewing {printable(str(session.source.path))} at {address}", flush=True)
        print("Press Ctrl-C to stop.", file=sys.stderr)
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        viewer.run()


def _record(session: "Session", path: Path) -> None:
    from iktools.api.outputs import write_output
    from iktools.viewer.page.recording import recorded_page

    write_output(path, recorded_page(session), session.source.files)
    print(f"Wrote {printable(str(path))}")

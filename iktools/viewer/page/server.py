"""A viser server that only this machine can reach, and no other site in its browser."""

import errno
import io
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from http import HTTPStatus
from unittest.mock import patch

import viser
from websockets.asyncio import server as sockets
from websockets.http11 import Request, Response

from iktools.errors import InputError

HOST = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # a tunnel may change the port


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Refuse to open viser's tunnel, which a client could ask for even with no button."""


@contextmanager
def running_server(port: int) -> Iterator[viser.ViserServer]:
    """Port 0 is any free one."""
    _require_free(port)
    # viser has no switch for its banner, and no hook for requests.
    guarded = partial(sockets.serve, process_response=_for_our_page_only)
    with redirect_stdout(io.StringIO()), patch.object(sockets, "serve", guarded):
        server = _PrivateServer(HOST, port, label="iktools", verbose=False)
    try:
        if port not in (0, server.get_port()):  # viser moves on to the next port without a word
            raise _busy(port)
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.scene.set_up_direction("+y")
        server.scene.configure_default_lights(cast_shadow=False)
        server.scene.configure_environment_map(None)  # it bleaches colours, and is slow to draw
        server.scene.add_light_hemisphere("/sky", ground_color=(120, 120, 130), intensity=0.9)
        # From low on one side, so that slopes differ in shade.
        server.scene.add_light_directional("/sun", intensity=1.2, position=(3.0, 1.5, -1.0))
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def _for_our_page_only(
    connection: sockets.ServerConnection, request: Request, response: Response
) -> Response:
    """Refuse requests from other origins, and from hosts that suggest DNS rebinding."""
    host = ", ".join(request.headers.get_all("Host"))
    origins = request.headers.get_all("Origin")
    if not _OWN_HOST.fullmatch(host) or any(each != f"http://{host}" for each in origins):
        return connection.respond(HTTPStatus.FORBIDDEN, "iktools view serves only its own page.\n")
    # A link could otherwise point the page at another server (?websocket=), whose scripts it runs.
    response.headers["Content-Security-Policy"] = f"connect-src 'self' ws://{host} data: blob:"
    return response


def is_free(port: int) -> bool:
    try:
        _require_free(port)
    except InputError:
        return False
    return True


def _require_free(port: int) -> None:
    with socket.socket() as probe:
        if os.name == "posix":  # as the server will, so that a port just closed counts as free
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise _busy(port) from None
            raise InputError(f"--port: cannot listen on port {port}: {error.strerror}") from None


def _busy(port: int) -> InputError:
    return InputError(f"--port: port {port} is busy. Choose another, or 0 for any free one.")

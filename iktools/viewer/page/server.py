"""A viser server that only this machine can reach."""

import errno
import io
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import viser

from iktools.errors import InputError

HOST = "127.0.0.1"


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Hiding the share button leaves its tunnel to the internet for any client to ask for."""


@contextmanager
def running_server(port: int) -> Iterator[viser.ViserServer]:
    """Port 0 is any free one."""
    _require_free(port)
    with redirect_stdout(io.StringIO()):  # viser has no switch for its banner
        server = _PrivateServer(HOST, port, label="iktools", verbose=False)
    try:
        if port not in (0, server.get_port()):  # viser moves on to the next port without a word
            raise _busy(port)
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.scene.set_up_direction("+y")
        server.scene.configure_default_lights(cast_shadow=False)
        server.scene.configure_environment_map(None)  # it bleaches colours, and is slow to draw
        server.scene.add_light_hemisphere("/sky", ground_color=(120, 120, 130), intensity=1.2)
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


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

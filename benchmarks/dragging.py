"""The rows about the viewer: a hand of a grounded body is dragged in and out of reach."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks import fixtures
from benchmarks.needs import python_peer
from benchmarks.rows import Row, Timing, duration, minor, time_budget
from iktools.maths.arrays import Floats
from iktools.viewer.handles import HandleKey
from iktools.viewer.session import Session

_EVENTS = 400
_PLACES = {
    "righthand": [-0.3, 1.2, 0.3],
    "lefthand": [0.3, 1.2, 0.3],
    "head": [0.0, 1.6, 2.0],
}


def _session() -> Session:
    body = {"type": "IKRig", "grounding": True, "targets": {role: role for role in _PLACES}}
    hero = fixtures.walker(fixtures.FPS) | {"position": [0, 0, 0], "components": [body]}
    props = [{"name": role, "position": place} for role, place in _PLACES.items()]
    return Session(fixtures.scene("drag", fixtures.FPS, hero, fixtures.FLOOR, *props), time=0.25)


def _slowest_events(session: Session, drag: Callable[[HandleKey, Floats], None]) -> Timing:
    place = next(key for key, handle in session.handles.items() if handle.part == "righthand")
    turns = np.linspace(0.0, 4.0 * np.pi, _EVENTS)
    path = np.array((0.4 * np.sin(turns) - 0.3, 1.2 + 0.4 * np.cos(turns), 0.2 + 0.06 * turns))

    def seconds(point: Floats) -> float:
        start = time.perf_counter()
        drag(place, point)
        return time.perf_counter() - start

    rounds = [np.percentile(list(map(seconds, path.T)), (99, 50)) for _ in range(3)]
    p99, median = min(map(tuple, rounds))
    return Timing(p99, f"median {duration(median)}")


def drag() -> Iterator[Row]:
    session = _session()
    work = "One full-body drag event at p99"
    yield time_budget(f"{work}: edit and solve", _slowest_events(session, session.drag), 0.008)
    python_peer("viser")
    from iktools.viewer.page.server import running_server
    from iktools.viewer.page.viewer import Viewer

    with running_server(0) as server:
        timing = _slowest_events(session, Viewer(server, session).drag)
    yield minor(time_budget(f"{work}: also draw and queue", timing, 0.016))

    def drag_in_next_frame(key: HandleKey, point: Floats) -> None:
        session.time = (session.time + 0.01) % session.scene.duration
        session.drag(key, point)

    timing = _slowest_events(session, drag_in_next_frame)
    yield minor(Row(f"{work}: edit and solve, the feet too", str(timing)))

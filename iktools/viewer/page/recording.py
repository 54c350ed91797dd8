"""One HTML page that plays a scene with no server."""

import math

import numpy as np

from iktools.maths.arrays import Floats
from iktools.scene.survey import survey
from iktools.viewer import words
from iktools.viewer.framing import find_display
from iktools.viewer.overlay import draw_overlay
from iktools.viewer.page.camera import ViewCamera
from iktools.viewer.page.canvas import Canvas
from iktools.viewer.page.server import running_server
from iktools.viewer.session import Session

_MOST_FRAMES = 1800


def recorded_page(session: Session) -> str:
    """A long scene is played at fewer frames a second. Its caption still covers every frame."""
    scene = session.scene
    times = scene.times(0.0, 0.0 if session.at_rest else None)
    shown = times[:: math.ceil(len(times) / _MOST_FRAMES)]
    session.play(True)  # the picture needs no traces, and the caption finds the causes
    session.seek(0.0)
    with running_server(0) as server:  # viser records only what a server would send
        canvas = Canvas(server.scene, find_display(session.shot.stage))
        camera = ViewCamera(server, session, canvas.display)
        recording = server.get_scene_serializer()
        for time, step in zip(shown, np.diff(shown, append=shown[-1]), strict=True):
            session.seek(float(time))
            canvas.show(session, draw_overlay(session, canvas.display.size))
            camera.keep_up()
            recording.insert_sleep(float(step))
        page = recording.as_html()
    title = f"<title>{words.text(session.source.title)}</title>"
    before, end, after = page.replace("<title>Viser</title>", title, 1).rpartition("</body>")
    return before + _caption(session, times) + end + after


def _caption(session: Session, times: Floats) -> str:
    surveyed = survey(session.shot.stage.playback, times, session.source.units)
    clips = {layer.clip.label: None for it in session.scene.entities for layer in it.layers}
    playing = "at rest" if session.at_rest else " + ".join(clips)
    heading = " · ".join(filter(None, (session.source.path.name, playing)))
    return (
        f'<details open style="{words.TOP_CARD}">'
        f'<summary style="padding:0 12px 4px">{words.text(heading)}</summary>'
        f"{words.timeline_blocks([each.timeline() for each in surveyed])}"
        f"{words.note_blocks(session)}</details>"
    )

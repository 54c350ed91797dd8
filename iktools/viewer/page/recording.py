"""One HTML page that plays a scene with no server."""

import math

import numpy as np

from iktools.scene.model import frame_times
from iktools.scene.survey import survey
from iktools.viewer.drawing import words
from iktools.viewer.drawing.framing import find_display
from iktools.viewer.drawing.overlay import draw_overlay
from iktools.viewer.editing.session import Session
from iktools.viewer.page.camera import Camera
from iktools.viewer.page.canvas import Canvas
from iktools.viewer.page.server import running_server

_MOST_FRAMES = 1800
_CAPTION = (
    "position:fixed;top:8px;left:8px;z-index:9;width:22em;max-height:70vh;overflow:auto;"
    "padding:8px 0;background:#fffe;color:#222;border:1px solid #ddd;border-radius:6px;"
    "font:13px sans-serif"
)


def recorded_page(session: Session) -> str:
    """A long scene is played at fewer frames a second. Its caption still covers every frame."""
    scene = session.scene
    times = frame_times(0.0, 0.0 if session.at_rest else scene.duration, scene.fps)
    shown = times[:: math.ceil(len(times) / _MOST_FRAMES)]
    session.play(True)  # the picture needs no traces, and the caption finds the causes
    session.seek(0.0)
    with running_server(0) as server:  # viser records only what a server would send
        canvas = Canvas(server.scene, find_display(session.shot.stage))
        camera = Camera(server, session, canvas.display)
        recording = server.get_scene_serializer()
        for time, step in zip(shown, np.diff(shown, append=shown[-1]), strict=True):
            session.seek(float(time))
            canvas.show(session.shot, session.data, draw_overlay(session.shot, canvas.display.mark))
            camera.keep_up()
            recording.insert_sleep(float(step))
        page = recording.as_html()
    surveyed = survey(session.shot.stage.playback, times, session.source.units)
    caption = (
        f'<details open style="{_CAPTION}">'
        f'<summary style="padding:0 12px">{words.text(session.source.path.name)}</summary>'
        f"{words.timeline_blocks([each.timeline() for each in surveyed])}</details>"
    )
    before, end, after = page.rpartition("</body>")
    return before + caption + end + after

import json
import shutil

import pytest

from tests.support.cli import iktools
from tests.support.real_rigs import SAMPLES


@pytest.fixture
def demo(tmp_path):
    """A copy of the samples that a test may change."""
    return shutil.copytree(SAMPLES, tmp_path / "demo", ignore=shutil.ignore_patterns("*.py*"))


@pytest.fixture
def assert_state_agrees(tmp_path):
    """The downloaded scene, saved in another folder, gives what the view shows."""

    def check(session):
        path = tmp_path / "downloaded.json"
        path.write_text(session.source.text(session.data, full_paths=True))
        flags = ["--time", session.time, *(["--rest"] if session.at_rest else [])]
        entities = iktools("state", path, "--json", "--bones", *flags).json["entities"]
        reported = [(c["code"], c["status"]) for entity in entities for c in entity["components"]]
        assert reported == [
            (state.code, state.status) for state in (view.state for view in session.views)
        ]
        for actor in session.shot.actors:
            (entity,) = (each for each in entities if each["name"] == actor.entity.name)
            shown = session.shot.world(entity["name"])[:, 3, list(actor.skeleton.bones), 0]
            positions = [number for bone in entity["bones"] for number in bone["position"]]
            assert positions == pytest.approx(shown.T.ravel(), rel=1e-6, abs=1e-6)
        return json.loads(path.read_text())

    return check

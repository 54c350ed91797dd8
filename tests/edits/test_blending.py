import numpy as np
import pytest

from iktools.edits.blending import Clock, envelope, interpolate_gaps

TIMES = np.linspace(0.0, 1.0, 31)


@pytest.mark.parametrize("seam", [None, 0.0, 1 / 30])
def test_an_envelope_covers_every_peak_and_rises_slowly(seam):
    least = np.zeros(31)
    least[[1, 15]] = 1.0, 0.5
    curve = envelope(least, 0.25, Clock(TIMES, seam))
    assert (curve >= least - 1e-12).all()
    assert np.abs(np.diff(curve)).max() < 0.25
    assert (abs(curve[-1] - curve[0]) < 0.25) == (seam is not None)


def test_a_bridge_closes_a_cycle_and_holds_at_open_ends():
    known = (TIMES > 0.2) & (TIMES < 0.6)
    values = TIMES[None] * known
    held, closed = (interpolate_gaps(values, known, Clock(TIMES, seam))[0] for seam in (None, 0.0))
    assert held[known].tolist() == closed[known].tolist() == TIMES[known].tolist()
    assert held[-1] - held[0] > 0.3
    assert closed[-1] == pytest.approx(closed[0])

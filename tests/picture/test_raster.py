import numpy as np
import pytest

from iktools.picture.raster import BACKGROUND, rasterise


@pytest.mark.parametrize("seed", range(5))
def test_each_pixel_has_the_nearest_triangle_that_covers_its_centre(seed):
    corners = np.random.default_rng(seed).uniform(-10, 50, (3, 3, 30))
    found, _ = rasterise(corners, 40, 30)
    rows, columns = np.mgrid[:30, :40]
    centres = np.array([columns.ravel() + 0.5, rows.ravel() + 0.5, np.ones(1200)])
    depths = []
    for x, y, z in corners.transpose(2, 0, 1):
        shares = np.linalg.solve([x, y, np.ones(3)], centres)
        depths.append(np.where((shares >= 0).all(axis=0), z @ shares, -np.inf))
    nearest = np.where(np.isfinite(depths).any(axis=0), np.argmax(depths, axis=0), BACKGROUND)
    assert (found.ravel() == nearest).all()


def test_triangles_with_no_area_or_off_the_picture_draw_nothing():
    flat, away = np.full((3, 3, 1), 5.0), np.random.default_rng(0).uniform(-9, -1, (3, 3, 4))
    assert (rasterise(np.concatenate((flat, away), axis=2), 8, 8)[0] == BACKGROUND).all()

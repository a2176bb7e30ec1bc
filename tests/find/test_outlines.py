import cv2
import numpy as np
import pytest

from crackline.find.areas import areas_in
from crackline.io.photos import Photo

SIDE_PX, RADIUS_PX = 640, 70
DISTANCES_PX = np.hypot(*(np.mgrid[:SIDE_PX, :SIDE_PX] - 300.0))


def wall(level, grain=2):
    noise = np.random.default_rng(0).normal(size=DISTANCES_PX.shape)
    grey = np.where(DISTANCES_PX < RADIUS_PX, level + grain * noise, 150 + 2 * noise)
    return np.dstack([cv2.GaussianBlur(grey, (0, 0), 1).clip(0, 255).astype(np.uint8)] * 3)


def found(rgb, said_px):
    """By a network that sees a disc of the second kind."""
    inside = cv2.resize(np.clip(0.5 + (said_px - DISTANCES_PX) / 16, 0, 1), (160, 160))
    maps = (255 * np.stack([1 - inside, 0 * inside, inside])).astype(np.uint8)
    return areas_in(Photo(rgb), 320, 0.75, lambda _: maps).labels


@pytest.mark.parametrize("said_px", [64, 76])
@pytest.mark.parametrize(("level", "grain"), [(60, 2), (200, 2), (110, 40)])
def test_an_outline_that_is_a_sixth_out_is_drawn_to_the_edge(level, grain, said_px):
    labels = found(wall(level, grain), said_px)
    assert np.unique(labels).tolist() == [0, 2]
    assert np.count_nonzero(labels) == pytest.approx(np.pi * RADIUS_PX**2, rel=0.02)


def test_where_the_photo_shows_no_edge_the_networks_outline_stands():
    assert np.count_nonzero(found(wall(150), 76)) == pytest.approx(np.pi * 76**2, rel=0.02)


def test_specks_by_the_outline_become_neither_patches_nor_holes():
    rgb = wall(60)
    rgb[297:303, 374:379], rgb[297:303, 236:241] = 60, 150
    assert len(cv2.findContours(found(rgb, RADIUS_PX), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) == 1

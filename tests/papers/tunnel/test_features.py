import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackline.io.labels.shapes import boxes_mask
from crackline.papers.tunnel.features import binarise, clean, grey_features


def by_the_equations(grey, boxes, valid):
    """Eqs 1 to 3, a pixel at a time."""
    inside, outside = [], []
    for (y, x), level in np.ndenumerate(grey):
        if valid[y, x]:
            boxed = any(left <= x < right and top <= y < bottom for left, top, right, bottom in boxes)
            (inside if boxed else outside).append(int(level))
    means = [sum(levels) / len(levels) for levels in (inside, outside)]
    sds = [
        math.sqrt(sum((level - mean) ** 2 for level in levels) / len(levels))
        for levels, mean in zip((inside, outside), means, strict=True)
    ]
    k, ordered = math.ceil(len(inside) / 100), sorted(inside)
    return *means, *sds, sum(ordered[-k:]) / k - sum(ordered[:k]) / k


@given(st.integers(0, 10**6))
def test_overlapping_boxes_over_partly_invalid_pixels(seed):
    rng = np.random.default_rng(seed)
    grey, valid = rng.integers(0, 256, (30, 40), np.uint8), rng.random((30, 40)) > 0.2
    boxes = np.array([[2, 3, 25, 20], [10, 10, rng.integers(26, 41), 28]])
    assert grey_features(grey, boxes_mask(boxes, (40, 30)), valid) == pytest.approx(
        by_the_equations(grey, boxes, valid)
    )


def test_edir_rounds_its_count_up():
    grey = np.arange(101, dtype=np.uint8)[None]
    assert grey_features(grey, grey >= 0).edir == (100 + 99) / 2 - (0 + 1) / 2
    assert grey_features(grey, grey < 100).edir == 99 - 0


def test_an_empty_background_takes_the_foregrounds_values():
    grey = np.array([[10, 30]], np.uint8)
    assert grey_features(grey, grey > 0) == (20, 20, 10, 10, 20)


def test_no_valid_pixel_in_a_box_gives_no_features():
    grey = np.array([[10, 30]], np.uint8)
    assert grey_features(grey, grey > 99) is None
    assert grey_features(grey, grey == 10, valid=grey == 30) is None


def test_a_threshold_includes_its_own_level():
    levels = np.arange(256, dtype=np.uint8)
    assert [int(binarise(levels, level / 255).sum()) for level in range(256)] == list(range(1, 257))
    assert not binarise(levels, -0.01).any()


def test_cleaning_drops_seven_pixels_keeps_a_diagonal_of_eight_and_closes_a_gap():
    dark, expected = np.zeros((2, 40, 40), bool)
    dark[1, 1:11] = dark[1, 13:23] = expected[1, 1:23] = True
    dark[10, 5:12] = True
    dark[range(20, 28), range(20, 28)] = expected[range(20, 28), range(20, 28)] = True
    assert np.array_equal(clean(dark), expected)

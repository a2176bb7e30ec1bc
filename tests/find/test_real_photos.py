"""Floors on real photos, a little under the figures on the segmenter's card."""

import numpy as np
import pytest
from steadiness import MOVES, changes, cracked_photos

from crackline.evaluate.folder import evaluate
from crackline.find.unet import UNetFinder


def pooled(data, name):
    return evaluate(data / "segmentation" / name / "test", UNetFinder()).pooled


@pytest.mark.parametrize(
    ("name", "floor"), [("sdnet-walls", 0.96), ("facades", 0.9), ("tunnel", 0.75), ("cracksight", 0.69)]
)
def test_centre_lines_are_found(data, name, floor):
    assert pooled(data, name).line_f1 >= floor


def test_sound_walls_are_left_alone(data):
    assert pooled(data, "crack-free").false_line_px_per_mp < 100


def test_a_turn_a_mirror_or_a_crop_changes_little(data):
    widths, lengths, disjoint = changes(list(cracked_photos(data, "test", 2)), list(MOVES.values())).T
    assert np.percentile(widths, 80) < 0.15
    assert np.percentile(lengths, 80) < 0.05
    assert disjoint.mean() <= 0.05

"""Floors on real photos, a little under the figures in docs/finding.md."""

import numpy as np
import pytest
from steadiness import MOVES, changes, cracked_photos

from crackline.evaluate.folder import evaluate
from crackline.evaluate.scores import count
from crackline.find.unet import UNetFinder
from crackline.io.masks import read_mask
from crackline.io.photos import read_photo


def pooled(data, name, model="open"):
    return evaluate(data / "segmentation" / name / "test", UNetFinder(model)).pooled


@pytest.mark.parametrize(
    ("name", "open_floor", "research_floor"),
    [("sdnet-walls", 0.96, 0.97), ("facades", 0.88, 0.91), ("tunnel", 0.76, 0.84), ("cracksight", 0.63, 0.72)],
)
def test_centre_lines_are_found(data, name, open_floor, research_floor):
    assert pooled(data, name).line_f1 >= open_floor
    assert pooled(data, name, "research").line_f1 >= research_floor


def test_sound_walls_are_left_alone(data):
    assert pooled(data, "crack-free").false_line_px_per_mp < 100


def test_a_turn_a_mirror_or_a_crop_changes_little(data):
    widths, lengths, disjoint = changes(list(cracked_photos(data, "test", 2)), list(MOVES.values())).T
    assert np.percentile(widths, 80) < 0.15
    assert np.percentile(lengths, 80) < 0.05
    assert disjoint.mean() <= 0.05


def test_a_soft_crack_that_only_the_coarser_view_sees_is_found(data):
    folder = data / "segmentation/deepcrack/train"
    photo = read_photo(folder / "images/7Q3A9064-2.jpg")
    label = read_mask(folder / "masks/7Q3A9064-2.png", photo.size)
    assert count(UNetFinder().find(photo).mask, label).line_recall > 0.8

import json

import numpy as np
import pytest
from drawing import save
from PIL import Image
from skimage.filters import threshold_otsu
from sklearn.metrics import f1_score, jaccard_score

from crackline.evaluate.scores import count
from crackline.find.otsu import OtsuFinder
from crackline.io.photos import photo_from_array


def bar(rows, columns=slice(0, 100)):
    mask = np.zeros((100, 100), bool)
    mask[rows, columns] = True
    return mask


def test_pixel_scores_agree_with_scikit_learn():
    predicted, label = np.random.default_rng(0).random((2, 60, 60)) < 0.3
    counts = count(predicted, label)
    assert counts.f1 == pytest.approx(f1_score(label.ravel(), predicted.ravel()))
    assert counts.iou == pytest.approx(jaccard_score(label.ravel(), predicted.ravel()))
    assert counts.miou == pytest.approx(jaccard_score(label.ravel(), predicted.ravel(), average="macro"))


def test_an_empty_prediction_scores_zero():
    counts = count(bar(slice(0, 0)), bar(50))
    assert (counts.f1, counts.iou, counts.line_f1) == (0, 0, 0)


@pytest.mark.parametrize(("offset", "line_f1"), [(4, 1), (5, 0)])
def test_centre_lines_may_be_four_pixels_apart(offset, line_f1):
    assert count(bar(50 + offset), bar(50)).line_f1 == line_f1


def test_otsu_agrees_with_scikit_image():
    grey = np.random.default_rng(0).normal(np.where(bar(slice(40, 60)), 60, 160), 15).astype(np.uint8)
    assert np.array_equal(OtsuFinder().find(photo_from_array(grey)).mask, grey <= threshold_otsu(grey))


def test_evaluate_pools_averages_and_paints(cli, tmp_path):
    pairs = {
        "whole": (bar(50), bar(50)),
        "half": (bar(50, slice(0, 50)), bar(50)),
        "clean": (bar(9, slice(0, 20)), bar(slice(0, 0))),
    }
    for name, (predicted, label) in pairs.items():
        save(tmp_path / f"set/images/{name}.png", np.full((100, 100), 128, np.uint8))
        save(tmp_path / f"set/masks/{name}.png", label)
        save(tmp_path / f"made/{name}.png.png", predicted)
    save(tmp_path / "set/images/unlabelled.png", np.full((100, 100), 128, np.uint8))
    status, printed = cli("evaluate", tmp_path / "set", "--predictions", tmp_path / "made", "--out", tmp_path / "out")
    scores = json.loads((tmp_path / "out/scores.json").read_text())
    assert status == 1
    assert "unlabelled.png" in printed
    assert scores["pooled"]["f1"] == pytest.approx(300 / 370, abs=1e-5)
    assert scores["image_mean_and_sd"]["iou"] == pytest.approx([0.75, np.sqrt(0.125)])
    assert scores["crack_free_line_px_per_mp"] == 2000
    half, clean = (np.asarray(Image.open(tmp_path / f"out/errors/{name}.png.png")) for name in ("half", "clean"))
    assert [pixel.argmax() for pixel in (half[50, 10], half[50, 90], clean[9, 5])] == [1, 2, 0]  # green, blue, orange

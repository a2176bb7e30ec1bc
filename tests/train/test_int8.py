import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional
from walls import long_wall

from crackline.errors import UsageError
from crackline.find.contrast import with_contrast
from crackline.find.unet import UNetFinder
from crackline.models.card import BUNDLED, CARD_FILE, JUDGE_FILE, NETWORK_FILE
from crackline.models.runtime import integer_file
from crackline.train import quantise, speed_up
from crackline.train.integer_graph import Filters
from crackline.train.unet import with_local_contrast


@pytest.fixture
def model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    for name in (CARD_FILE, NETWORK_FILE, JUDGE_FILE):
        shutil.copy(BUNDLED / name, folder)
    return folder


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    monkeypatch.setattr(speed_up, "_CROPS", 8)
    monkeypatch.setattr(speed_up, "_CROP_PX", 96)
    monkeypatch.setattr(speed_up, "_CLOSE_UP_STEPS", 4)
    monkeypatch.setattr(speed_up, "_EVENNESSES", speed_up._EVENNESSES[:3])
    for kind, picture in (("images", long_wall().rgb), ("masks", long_wall().mask())):
        (tmp_path / "site" / kind).mkdir(parents=True)
        for left in range(0, 1200, 150):
            Image.fromarray(picture[280:, left : left + 150]).save(tmp_path / "site" / kind / f"{left}.png")
    return tmp_path / "site"


def test_the_twin_finds_the_same_cracks_and_is_never_taken_for_other_weights(cli, model, labelled, monkeypatch):
    monkeypatch.setattr(speed_up, "MOST_F1_LOST", 0.02)  # it is calibrated on very little here
    rgb, floats = long_wall().rgb[:160, :384], UNetFinder(model)
    assert cli("train", "int8", labelled, "--model", model)[0] == 0
    integers = UNetFinder(model)
    assert integers.name != floats.name
    before, after = (np.array(finder.probabilities(rgb)) > 127 for finder in (floats, integers))
    assert 2 * (before & after).sum() / (before.sum() + after.sum()) > 0.96

    close_ups = np.stack([long_wall().rgb[top : top + 64, 128:256] for top in range(0, 384, 48)])
    assert 0 < np.abs(integers.judge(close_ups) - floats.judge(close_ups)).mean() < 0.5

    for digit, name in enumerate((NETWORK_FILE, JUDGE_FILE)):
        integer_file(model / name).rename(model / f"int8-{str(digit) * 12}.onnx")
    assert UNetFinder(model).name == floats.name


@pytest.mark.parametrize("name", [NETWORK_FILE, JUDGE_FILE])
def test_a_twin_that_is_cut_short_is_the_file_that_is_blamed(model, name):
    (twin := integer_file(model / name)).write_bytes(integer_file(BUNDLED / name).read_bytes()[:9000])
    with pytest.raises(UsageError, match=f"{twin.name}: not a readable.*Delete it to run {name} in floats"):
        UNetFinder(model)


@pytest.mark.parametrize("size", [(4, 4), (64, 128), (160, 36)])
def test_a_twin_is_given_the_planes_that_its_network_works_out(size):
    pictures = np.stack([long_wall().rgb[: size[0], : size[1]], np.full((*size, 3), 200, np.uint8)])
    pictures[1, 2, 1] = 0
    expected = with_local_contrast(torch.from_numpy(pictures).permute(0, 3, 1, 2).float()).permute(0, 2, 3, 1).numpy()
    assert np.abs(with_contrast(pictures, 0.02, 150) - (expected / 0.02 + 150).clip(0, 255)).max() < 0.51


def test_filters_that_are_laid_out_for_speed_give_the_same_sums():
    rng = np.random.default_rng(0)

    def summed(planes, filters):
        top, left, bottom, right = filters.options["pads"]
        padded = functional.pad(planes, (left, right, top, bottom))
        weight = torch.from_numpy(filters.steps * filters.scales[:, None, None, None])
        return functional.conv2d(padded, weight, torch.from_numpy(filters.bias), filters.options["strides"])

    def drawn(stride):
        options = {"strides": [stride] * 2, "pads": [1] * 4}
        return Filters(rng.integers(-63, 64, (8, 4, 3, 3)), rng.random(8), rng.random(8), options)

    def regrouped(planes, channels):
        return planes.permute(0, 2, 3, 1).reshape(1, planes.shape[2], -1, channels).permute(0, 3, 1, 2)

    planes, first, later = torch.from_numpy(rng.random((1, 4, 8, 12))), drawn(2), drawn(1)
    of_pairs = summed(regrouped(planes, 8), first.over_pairs().two_at_once())
    assert torch.allclose(regrouped(of_pairs, 8), summed(planes, first))
    assert torch.allclose(regrouped(summed(planes, later.two_at_once()), 8), plain := summed(planes, later))
    maps = functional.pixel_shuffle(summed(planes, later.four_at_once()), 4)
    assert torch.allclose(maps, functional.pixel_shuffle(plain, 2))


def test_a_twin_that_scores_worse_is_not_kept(cli, model, labelled, monkeypatch):
    monkeypatch.setattr(quantise, "_TOP_WEIGHT", 0.5)  # every weight rounds to zero
    status, printed = cli("train", "int8", labelled, "--model", model)
    assert (status, "is as it was" in printed) == (1, True)
    assert not list(model.glob("int8*"))

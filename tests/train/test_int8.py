import shutil

import numpy as np
import pytest
from PIL import Image
from walls import long_wall

from crackline.find.unet import UNetFinder
from crackline.models.card import BUNDLED, CARD_FILE, JUDGE_FILE, NETWORK_FILE
from crackline.models.runtime import integer_file
from crackline.train import quantise, speed_up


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

    twin = integer_file(model / NETWORK_FILE)
    twin.rename(twin.with_name(f"int8-{'0' * 12}.onnx"))
    assert UNetFinder(model).name == floats.name


def test_a_twin_that_scores_worse_is_not_kept(cli, model, labelled, monkeypatch):
    monkeypatch.setattr(quantise, "_TOP_WEIGHT", 0.5)  # every weight rounds to zero
    status, printed = cli("train", "int8", labelled, "--model", model)
    assert (status, "is as it was" in printed) == (1, True)
    assert not list(model.glob("int8*"))

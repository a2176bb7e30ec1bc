import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file
from training_sets import write_patches

from crackline.errors import UsageError
from crackline.io.photos import read_photo
from crackline.models.card import BUNDLED, WEIGHTS_FILE
from crackline.papers.stereo.screen import Screen
from crackline.papers.stereo.train_classifier.network import Classifier, DualAttention
from crackline.papers.stereo.train_classifier.patches import read_patches
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings
from crackline.papers.stereo.train_classifier.trainer import train_classifier
from crackline.synth import crack_shape, render


def test_the_paper_preset_is_table_1():
    with torch.device("meta"):
        network = Classifier("paper")
        features, table = torch.zeros(1, 3, 224, 224), []
        for stage in network.stages:
            side, features = features.shape[-1], stage(features)
            table.append((side // features.shape[-1], features.shape[1], len(stage)))
    assert table[1:] == [(1, 24, 2), (2, 48, 4), (2, 64, 4), (2, 128, 6), (1, 160, 9), (2, 256, 15)]
    assert (table[0][:2], network.widen[0].out_channels) == ((2, 24), 1280)
    assert sum(isinstance(module, DualAttention) for module in network.modules()) == 6 + 9 + 15


def test_attention_follows_its_formula_and_a_warm_start_is_se():
    torch.manual_seed(0)
    squeeze, features = timm.models._efficientnet_blocks.SqueezeExcite(8), torch.randn(2, 8, 9, 9)
    torch.testing.assert_close(DualAttention(squeeze, warm=True)(features), squeeze(features))
    block = DualAttention(squeeze, warm=False)
    pools = (torch.nn.AdaptiveAvgPool2d(1), torch.nn.AdaptiveMaxPool2d(1))
    by_channel = features * sum(block.channel(pool(features)) for pool in pools).sigmoid()
    by_place = block.spatial(torch.stack([by_channel.mean(1), by_channel.max(1).values], 1)).sigmoid()
    torch.testing.assert_close(block(features), by_channel * by_place)


def test_validation_holds_out_whole_photos(tmp_path):
    write_patches(tmp_path)
    training, validation = read_patches(tmp_path, 32).split(0.3)
    assert (len(training), len(validation)) == (16, 8)
    assert not set(training.sources) & set(validation.sources)


def test_training_learns_and_its_model_can_start_another(tmp_path):
    folders, settings = [write_patches(tmp_path / "set")], ClassifierSettings(start="random", epochs=20, side_px=32)
    assert train_classifier(folders, tmp_path / "model", settings).steps == 25
    screen = Screen(tmp_path / "model")
    cracked, sound = (
        np.array([screen.patch_probability(read_photo(file).rgb) for file in (tmp_path / "set" / name).iterdir()])
        for name in ("Positive", "Negative")
    )
    assert np.mean(cracked[:, None] > sound) > 0.9

    train_classifier(folders, tmp_path / "next", settings.changed(start=tmp_path / "model", epochs=0.1, seed=1))
    first, second = (load_file(tmp_path / name / WEIGHTS_FILE) for name in ("model", "next"))
    assert 0 < (first["widen.0.weight"] - second["widen.0.weight"]).abs().max() < 1e-3
    with pytest.raises(UsageError, match="can be run but not trained further"):
        train_classifier(folders, tmp_path / "last", settings.changed(start="bundled"))


def test_the_bundled_screen_finds_a_thin_crack_in_a_corner():
    rng, screen = np.random.default_rng(0), Screen()
    assert screen.has_crack(render(rng, (640, 480), [crack_shape(rng, (480, 470), (630, 340), 1.5)]).rgb)
    assert not screen.has_crack(render(rng, (640, 480), []).rgb)
    assert sum(file.stat().st_size for file in BUNDLED.with_name("classifier").iterdir()) <= 15e6


@pytest.mark.parametrize(("name", "floor"), [("ozgenel", 0.97), ("sdnet-walls", 0.85)])
def test_real_patches(data, name, floor):
    screen, files = Screen(), sorted((data / "classification" / name / "test").glob("*/*.jpg"))[::5]
    right = [(screen.patch_probability(read_photo(file).rgb) > 0.5) == (file.parent.name == "crack") for file in files]
    assert np.mean(right) > floor

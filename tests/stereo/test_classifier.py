import numpy as np
import pytest
import timm
import torch

from crackline.errors import UsageError
from crackline.io.photos import read_photo, write_picture
from crackline.papers.stereo.screen import BUNDLED_CLASSIFIER, Screen
from crackline.papers.stereo.studies.attention import study_attention
from crackline.papers.stereo.studies.chain import VIEWS, study_stereo
from crackline.papers.stereo.train_classifier.network import Classifier, DualAttention
from crackline.papers.stereo.train_classifier.patches import read_patches
from crackline.papers.stereo.train_classifier.trainer import train_classifier
from crackline.synth import crack_shape, render


def write_patches(folder, count=12):
    rng = np.random.default_rng(0)
    for index in range(count):
        for name in ("Positive", "Negative"):
            patch = rng.integers(140, 180, (48, 48, 3), np.uint8)
            if name == "Positive":
                patch[:, (x := rng.integers(4, 38)) : x + 6] = 20
            write_picture(folder / name / f"photo{index // 2}-{index}.png", patch)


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


def test_training_learns_resumes_and_exports(tmp_path):
    write_patches(tmp_path / "set")
    options = {"epochs": 20, "side_px": 32, "pretrained": False}
    assert train_classifier([tmp_path / "set"], tmp_path / "model", minutes=0, **options).steps == 1
    card = train_classifier([tmp_path / "set"], tmp_path / "model", **options)
    assert card.steps == 25
    screen = Screen(tmp_path / "model")
    cracked, sound = (
        np.array([screen.patch_probability(read_photo(file).rgb) for file in (tmp_path / "set" / name).iterdir()])
        for name in ("Positive", "Negative")
    )
    assert np.mean(cracked[:, None] > sound) > 0.9
    with pytest.raises(UsageError, match="other settings"):
        train_classifier([tmp_path / "set"], tmp_path / "model", seed=1, **options)
    with pytest.raises(UsageError, match="not empty"):
        train_classifier([tmp_path / "set"], tmp_path / "set", **options)


def test_the_bundled_screen_finds_a_thin_crack_in_a_corner():
    rng, screen = np.random.default_rng(0), Screen()
    assert screen.has_crack(render(rng, (640, 480), [crack_shape(rng, (480, 470), (630, 340), 1.5)]).rgb)
    assert not screen.has_crack(render(rng, (640, 480), []).rgb)
    assert sum(file.stat().st_size for file in BUNDLED_CLASSIFIER.iterdir()) <= 15e6


def test_the_attention_study_fills_both_tables(tmp_path):
    for split in ("train", "test"):
        write_patches(tmp_path / split, 2)
    choices, attention = study_attention(tmp_path, side_px=48, epochs=0.5, pretrained=False).tables
    assert (len(choices.rows), len(attention.rows)) == (5, 3)
    assert choices.rows[1][1] == attention.rows[1][1]  # one run, shown in both
    assert {row[1] for row in choices.rows} <= {0, 25, 50, 75, 100}


def test_the_stereo_study_shows_what_tilt_does_to_mean_depth(monkeypatch):
    monkeypatch.setattr(
        "crackline.papers.stereo.studies.chain.VIEWS", {name: VIEWS[name] for name in ("Flat, 0°", "Tunnel, 35°")}
    )
    errors, widths = study_stereo(1).tables
    assert errors.cell("Tunnel, 35°, ours", "Length %") < 2
    assert errors.cell("Tunnel, 35°, ours", "Angle °") < 1 < errors.cell("Tunnel, 35°, paper's", "Angle °")
    assert len(widths.rows) == 5
    assert max(abs(row[-2]) for row in widths.rows) < 1.4  # each edge is rounded to a pixel of 0.96 mm

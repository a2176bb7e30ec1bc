import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from drawing import save, wavy_scene
from safetensors.torch import load_file

import crackline
from crackline.find.unet import UNetFinder
from crackline.models.card import (
    CARD_FILE,
    JUDGE_FILE,
    JUDGE_WEIGHTS_FILE,
    NETWORK_FILE,
    SEGMENTERS,
    WEIGHTS_FILE,
    SegmenterCard,
    SetScore,
    open_model,
)
from crackline.models.runtime import integer_file
from crackline.train import segmenter, validation
from crackline.train.examples import load_split
from crackline.train.judge import JudgeNetwork
from crackline.train.recipe import folder_recipe
from crackline.train.unet import DeepUNet


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for index in range(8):
        scene = wavy_scene(4, (96, 96), seed=index)
        save(folder / f"images/{index}.png", scene.rgb)
        save(folder / f"masks/{index}.png", scene.mask())
    (folder / "sources.csv").write_text(
        "Image;Source photo\n" + "".join(f"images\\{i}.png;p{i // 2}\n" for i in range(8))
    )
    return folder


def test_whole_source_photos_are_held_out(labelled):
    split = load_split(folder_recipe([labelled]).sets[0], 0.25)
    held, taught = ({example.source_photo for example in part} for part in (split.validation, split.training))
    assert (len(split.validation), len(held), held & taught) == (2, 1, set())


def test_fine_tuning_compares_before_and_after_and_its_model_inspects(cli, labelled, tmp_path):
    options = ("--from", "bundled", "--steps", 3, "--batch", 2, "--crop-px", 64, "--out", tmp_path / "model")
    status, printed = cli("train", "segmenter", labelled, *options)
    assert status == 0
    assert "before" in printed
    assert "after" in printed
    assert {"MODEL_CARD.md", "curves.png"} < {file.name for file in (tmp_path / "model").iterdir()}
    ours, bundled = (open_model(model, SegmenterCard)[1] for model in (tmp_path / "model", "bundled"))
    assert (ours.history[0].verdict, ours.started_from) == (bundled.thresholds.verdict, "the bundled segmenter")
    assert ours.history[1].verdict != bundled.thresholds.verdict
    assert ours.thresholds.verdict == ours.chosen.verdict
    assert "rendered look-alikes" in ours.chosen.sets
    assert len(crackline.inspect(wavy_scene(4).rgb, model=tmp_path / "model").cracks) == 1


def test_a_rise_in_false_marks_is_shown(cli, labelled, tmp_path, monkeypatch):
    real = validation.validate

    def careless_after_training(*given, refit):
        scores = SetScore(f1=None, line_f1=None, false_line_px_per_mp=900 if refit else 100)
        return replace(real(*given, refit=refit), score=float(refit), sets={"joints": scores})

    monkeypatch.setattr(segmenter, "validate", careless_after_training)
    options = ("--from", "open", "--steps", 1, "--batch", 1, "--crop-px", 64, "--out", tmp_path)
    printed = " ".join(cli("train", "segmenter", labelled, *options)[1].split())
    assert "more false marks on joints: 900 px per MP, from 100" in printed
    assert "900 px per MP, from 100" in (tmp_path / "MODEL_CARD.md").read_text("utf-8")


@pytest.mark.parametrize("model", SEGMENTERS)
def test_a_bundled_network_is_its_bundled_weights(tmp_path, model):
    network, folder = DeepUNet().eval(), SEGMENTERS[model]
    network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    rgb = wavy_scene(size=(320, 256)).rgb
    expected = 255 * network(torch.from_numpy(rgb)[None].permute(0, 3, 1, 2).float())[0].sigmoid().detach().numpy()
    for name in (CARD_FILE, NETWORK_FILE, JUDGE_FILE):
        shutil.copy(folder / name, tmp_path)
    in_floats, in_integers = (np.array(UNetFinder(each)._segment(rgb)) for each in (tmp_path, folder))
    assert np.abs(in_floats - expected).max() < 1.1
    assert 0 < np.abs(in_integers - in_floats.astype(int))[expected > 25].mean() < 4
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    assert (
        sizes.pop(JUDGE_FILE) + sizes.pop(JUDGE_WEIGHTS_FILE) + sizes.pop(integer_file(folder / JUDGE_FILE).name) < 4e6
    )
    assert sum(sizes.values()) < 10e6
    judge, close_ups = JudgeNetwork(network), rgb[:, 64:192].reshape(4, 64, 128, 3).copy()
    judge.load_state_dict(load_file(folder / JUDGE_WEIGHTS_FILE))
    assert UNetFinder(tmp_path).judge(close_ups) == pytest.approx(judge.judged(close_ups), abs=1e-3)
    assert 0 < np.abs(UNetFinder(folder).judge(close_ups) - judge.judged(close_ups)).mean() < 0.3


@pytest.mark.parametrize("kind", ["segmenter", "detector"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "sets: Field required"), ("[[sets]]\nname = 'a'", "sets.0.folder: Field required"), ("[[sets", "Expected")],
)
def test_a_bad_recipe_is_named(cli, tmp_path, kind, text, cause):
    (tmp_path / "mix.toml").write_text(text)
    status, printed = cli("train", kind, tmp_path, "--recipe", tmp_path / "mix.toml", "--out", tmp_path / "model")
    assert (status, f"mix.toml: {cause}" in printed) == (2, True)

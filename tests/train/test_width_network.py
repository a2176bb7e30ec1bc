from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from drawing import scene_of, stroke
from safetensors.torch import load_file
from training_sets import write_backgrounds_and_profiles

from crackline.evaluate.gauge import Profile, calibrated, gauged, held
from crackline.geometry import normals
from crackline.io.colour import to_linear
from crackline.io.photos import Photo
from crackline.measure.reader import width_reader
from crackline.measure.strips import Guide
from crackline.models.card import WEIGHTS_FILE, open_model
from crackline.models.width_card import Calibration, WidthCard
from crackline.results import Sight
from crackline.synth.close_up import close_up
from crackline.train.settings import WidthSettings
from crackline.train.steadiness import Move, disagreement
from crackline.train.widths import run, trainer
from crackline.train.widths.examples import OPEN_BACKGROUNDS


def test_a_close_ups_truth_is_where_its_picture_is_dark():
    rng, misses = np.random.default_rng(0), []
    for scene in (close_up(rng, [], 160, 5) for _ in range(400)):
        plain = (scene.sights == Sight.OPENING) & (scene.widths_px > 4) & (scene.widths_px < 14)
        if plain.sum() > 90 and scene.blur_px < 1.2 and scene.photo.tone == "srgb":
            across = np.arange(-20, 20, 0.25)
            places = (
                scene.line[:, None] + (scene.offsets_px[:, None] + across)[..., None] * normals(scene.line)[:, None]
            )
            light = cv2.remap(to_linear(scene.photo.rgb)[..., 1], places.astype(np.float32), None, cv2.INTER_LINEAR)
            middle = np.percentile(light[:, 60:100], 10, axis=1, keepdims=True)
            is_dark = light < (middle + np.median(light[:, np.abs(across) > 12])) / 2
            misses.append(np.median((is_dark.sum(axis=1) / 4 / np.maximum(scene.widths_px, 1))[plain]))
    assert len(misses) >= 4
    assert np.median(misses) == pytest.approx(1, abs=0.12)


def test_the_bundled_reader_learnt_from_open_backgrounds_alone():
    card = open_model("bundled", WidthCard)[1]
    assert [each.folder for each in card.backgrounds] == [each.folder for each in OPEN_BACKGROUNDS]
    assert all(each.terms.startswith("CC BY 4.0") and "/train/" in each.folder for each in card.backgrounds)


def test_one_command_trains_a_reader_and_another_goes_on_from_it(cli, tmp_path, monkeypatch):
    data, out = write_backgrounds_and_profiles(tmp_path / "data"), tmp_path / "model"
    monkeypatch.setattr(trainer, "_VALIDATION_STRIPS", 20)
    status, printed = cli("train", "widths", data, "--out", out, "--steps", 2)
    assert status == 1
    assert "train it for longer" in printed
    monkeypatch.setattr(trainer, "calibrated", lambda _, reader: reader)  # it would take minutes to get that far
    status, printed = cli("train", "widths", data, "--out", out, "--steps", 60)
    assert status == 0, printed
    assert "Step 60 of 60" in printed
    assert "--steps 60" in (out / "MODEL_CARD.md").read_text()
    guide = Guide(stroke((100, 100), (299, 100), width=1).points, np.ones(200))
    thin, wide = (
        width_reader(out).read(Photo(scene_of([stroke((50, 100), (350, 100), width=width)]).rgb, tone="srgb"), guide)
        for width in (1, 10)
    )
    assert np.median(wide.log_widths[0] - thin.log_widths[0]) > np.log(2)

    for earlier, later in (("model", "second"), ("second", "third")):
        cli("train", "widths", data, "--from", tmp_path / earlier, "--out", tmp_path / later, "--steps", 1)
    card = open_model(tmp_path / "third", WidthCard)[1]
    assert (card.earlier_steps, card.steps) == (61, 1)
    first, last = (load_file(tmp_path / name / WEIGHTS_FILE) for name in ("model", "third"))
    assert 0 < max((first[key] - last[key]).abs().max() for key in first) < 1e-3


@pytest.mark.parametrize("step", [1, 4, 5, 9])
def test_a_resumed_pool_holds_the_strips_that_an_unbroken_one_does(monkeypatch, step):
    monkeypatch.setattr(run, "_POOL", 26)
    monkeypatch.setattr(run, "example", lambda rng, _: (rng.random((2, 2)), rng.random((4, 2))))
    unbroken, resumed = (run.Pool([], WidthSettings(steps=20)) for _ in range(2))
    *_, expected = map(unbroken.__getitem__, range(step + 1))
    assert np.array_equal(resumed[step][0], expected[0])


def test_calibration_brings_hairlines_onto_their_references():
    across = np.arange(-15, 16)
    levels = [150 * (1 - depth * np.exp(-0.5 * (across / 0.8) ** 2)) for depth in np.linspace(0.2, 0.45, 8)]
    raw = replace(width_reader(), calibration=Calibration())
    readings_px = gauged([Profile("A", 1, 1, each) for each in levels], raw)[1]
    profiles = [Profile("A", 0.1, 0.08 * px, each) for px, each in zip(readings_px, levels, strict=True)]
    references, ours, *_ = readings = gauged(profiles, calibrated(profiles, raw))
    assert np.median(ours / references) == pytest.approx(1, abs=0.05)
    assert held(readings).all()


def test_missing_backgrounds_are_named(cli, tmp_path):
    (tmp_path / "gauge-profiles.csv").write_text("site,mm_per_px,reference_mm,grey_levels\nA,0.1,0.3,9 1 9\n")
    status, printed = cli("train", "widths", tmp_path, "--out", tmp_path / "model")
    assert status == 2
    assert "no crack-free pictures" in " ".join(printed.split())


@pytest.mark.parametrize("seed", range(8))
def test_a_moved_crop_is_laid_back_over_the_original(seed):
    planes, move = torch.randn(2, 2, 48, 48), Move.drawn(np.random.default_rng(seed))
    moved = move.applied(planes)
    assert torch.equal(move.undone(moved), move.shared(planes))
    assert disagreement(planes, planes) == 0 < disagreement(moved, planes)

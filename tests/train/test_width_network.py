import numpy as np
import pytest
from drawing import scene_of, stroke
from safetensors.torch import load_file
from training_sets import write_backgrounds_and_profiles

from crackline.io.photos import Photo
from crackline.measure.reader import width_reader
from crackline.measure.strips import Guide
from crackline.models.card import WEIGHTS_FILE, open_model
from crackline.models.width_card import WidthCard
from crackline.train.settings import WidthSettings
from crackline.train.widths import run, trainer
from crackline.train.widths.examples import OPEN_BACKGROUNDS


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


def test_missing_backgrounds_are_named(cli, tmp_path):
    (tmp_path / "gauge-profiles.csv").write_text("site,mm_per_px,reference_mm,grey_levels\nA,0.1,0.3,9 1 9\n")
    status, printed = cli("train", "widths", tmp_path, "--out", tmp_path / "model")
    assert status == 2
    assert "no crack-free pictures" in " ".join(printed.split())

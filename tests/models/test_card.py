"""format1/ holds the bundled cards of version 0.1.0, and the metadata of a checkpoint from each of its trainers."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from training_sets import wall, write_patches

import crackline
from crackline.errors import UsageError
from crackline.models.card import BUNDLED, NETWORK_FILE, SegmenterCard, open_model
from crackline.models.runtime import integer_file
from crackline.models.width_card import WidthCard
from crackline.papers.stereo.screen import ClassifierCard, Screen
from crackline.papers.stereo.train_classifier.network import Classifier
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings
from crackline.papers.stereo.train_classifier.trainer import train_classifier
from crackline.papers.tunnel.cards import DetectorCard, ThresholdCard
from crackline.papers.tunnel.train_detector.settings import detector_settings
from crackline.papers.tunnel.train_detector.trainer import DetectorLog
from crackline.train.checkpoint import CHECKPOINT_FILE
from crackline.train.folder import write_card
from crackline.train.recipe import Recipe, TrainingSet
from crackline.train.segmenter import SegmenterLog

FORMAT_1 = Path(__file__).parent / "format1"
OLD = {"segmenter": SegmenterCard, "detector": DetectorCard, "threshold": ThresholdCard, "classifier": ClassifierCard}
CARDS = OLD | {"widths": WidthCard}


def old_checkpoint(kind, folder, tensors=None):
    metadata = json.loads((FORMAT_1 / kind / "checkpoint-metadata.json").read_text())
    save_file(tensors or {}, folder / CHECKPOINT_FILE, metadata)


@pytest.mark.parametrize("kind", OLD)
def test_a_card_of_format_1_opens_with_every_value(kind):
    _, card = open_model(FORMAT_1 / kind, OLD[kind])
    stored = json.loads((FORMAT_1 / kind / "card.json").read_bytes())
    if kind == "segmenter":  # its verdict was a list, and it had no judge
        names = "bias", "near", "coarse_near", "log_length", "log_width", "log_waviness"
        stored["thresholds"]["verdict"] = dict(zip(names, stored["thresholds"]["verdict"], strict=True))
        assert card.thresholds.verdict.unseen_width == card.thresholds.verdict.judge == 0
    assert card.model_dump(mode="json", exclude_unset=True) == stored


def test_models_with_cards_of_format_1_find_a_crack(tmp_path):
    for kind in OLD:
        shutil.copytree(BUNDLED.with_name(kind), tmp_path / kind)
        shutil.copy(FORMAT_1 / kind / "card.json", tmp_path / kind)
    shutil.copy(FORMAT_1 / "threshold/delm-boxes.json", tmp_path / "threshold")
    card = json.loads((tmp_path / "segmenter/card.json").read_bytes())
    (tmp_path / "segmenter/card.json").write_text(json.dumps(card | {"preset": "deep"}))  # as the graph here is
    card = json.loads((tmp_path / "detector/card.json").read_bytes())
    card["design"]["input_px"] = open_model("bundled", DetectorCard)[1].design.input_px  # the graph here is today's
    (tmp_path / "detector/card.json").write_text(json.dumps(card))
    rgb, mask = wall(3, (320, 256), 7)
    by_threshold = {"method": "threshold", "detector": tmp_path / "detector", "threshold_model": tmp_path / "threshold"}
    for options in ({"model": tmp_path / "segmenter"}, by_threshold):
        found = crackline.inspect(rgb, **options).cracks
        assert sum(crack.length_px for crack in found) == pytest.approx(mask.sum() / 7, rel=0.25)
    assert Screen(tmp_path / "classifier").has_crack(rgb)


def test_an_8_bit_twin_keeps_its_name(tmp_path):
    (tmp_path / NETWORK_FILE).write_bytes(b"abc")
    assert integer_file(tmp_path / NETWORK_FILE).name == "int8-ba7816bf8f01.onnx"  # SHA-256's first test vector


def test_the_logs_of_format_1_resume(tmp_path):
    old_checkpoint("segmenter", tmp_path)
    recipe = Recipe(sets=[TrainingSet(name="walls", folder="walls")], batch=2, crop_px=64).settled()
    log = SegmenterLog.opened(tmp_path, recipe)
    assert (log.step, log.thresholds.accept, log.history[0].training_loss) == (1, 0.45, 3.9014)
    with pytest.raises(UsageError, match="other batch"):
        SegmenterLog.opened(tmp_path, recipe.changed(batch=3))
    old_checkpoint("detector", tmp_path)
    log = DetectorLog.opened(tmp_path, detector_settings(input_px=64))
    assert (log.step, log.settled_stages, log.design.anchors_px[0], len(log.history)) == (1, 2, (12.9, 36.9), 1)


def test_a_classifiers_checkpoint_of_format_1_gives_its_weights(tmp_path):
    weights = Classifier("compact", warm=True).state_dict()
    weights["decide.1.bias"] = torch.tensor([0.0, 99.0])
    old_checkpoint("classifier", tmp_path, weights)
    settings = ClassifierSettings(start="random", side_px=32, epochs=1.6)
    assert train_classifier([write_patches(tmp_path / "set")], tmp_path, settings).steps == 2
    assert Screen(tmp_path).patch_probability(wall(0)[0]) == 1


@pytest.mark.parametrize("kind", CARDS)
def test_a_model_is_taken_for_no_other_kind(kind):
    folder, _ = open_model("bundled", CARDS[kind])
    for other in CARDS.keys() - {kind}:
        with pytest.raises(UsageError, match=f"card.json: not a {other} model"):
            open_model(folder, CARDS[other])


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "not a model folder"), ("{", "Invalid JSON"), ('{"format_version": 2}', "newer")]
)
def test_a_bad_card_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "card.json").write_text(content)
    with pytest.raises(UsageError, match=cause):
        open_model(tmp_path, SegmenterCard)


def test_a_card_saved_by_notepad_opens(tmp_path):
    (tmp_path / "card.json").write_text((BUNDLED / "card.json").read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert open_model(tmp_path, SegmenterCard)[1] == open_model("bundled", SegmenterCard)[1]


@pytest.mark.parametrize(
    ("kind", "package"),
    [
        ("detector", "papers.tunnel.train_detector"),
        ("threshold", "papers.tunnel.train_threshold"),
        ("classifier", "papers.stereo.train_classifier"),
    ],
)
def test_a_bundled_page_says_what_its_card_does(tmp_path, kind, package):
    folder, card = open_model("bundled", CARDS[kind])
    write_card(card, tmp_path, f"crackline.{package}")
    assert (tmp_path / "MODEL_CARD.md").read_text("utf-8") == (folder / "MODEL_CARD.md").read_text("utf-8")


def test_the_open_segmenters_page_says_what_its_card_does(tmp_path):
    folder, card = open_model("open", SegmenterCard)
    write_card(card, tmp_path, "crackline.train")
    assert (tmp_path / "MODEL_CARD.md").read_text("utf-8") == (folder / "MODEL_CARD.md").read_text("utf-8")


def test_a_users_credit_stays_text_in_one_cell(tmp_path):
    card = open_model("bundled", ClassifierCard)[1]
    odd = card.sets[0].model_copy(update={"credit": "A | B\n<img src=x> [c](d)"})
    write_card(card.model_copy(update={"sets": (odd,)}), tmp_path, "crackline.papers.stereo.train_classifier")
    assert r"| A \| B \<img src=x> \[c](d) |" in (tmp_path / "MODEL_CARD.md").read_text("utf-8")

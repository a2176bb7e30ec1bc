import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from drawing import wavy_scene
from safetensors.torch import load_file
from scipy.special import expit
from training_sets import write_walls

from crackline.errors import UsageError
from crackline.evaluate.scores import Counts, count
from crackline.find.protocol import Found
from crackline.find.unet import UNetFinder
from crackline.io.photos import Photo
from crackline.models.card import CARD_FILE, SEGMENTERS, WEIGHTS_FILE, SegmenterCard, Verdict, open_model
from crackline.train import targets as planes
from crackline.train.examples import Example, _example, load_split
from crackline.train.pool import Pool
from crackline.train.recipe import Recipe, TrainingSet
from crackline.train.segmenter import train_segmenter
from crackline.train.teacher import taught
from crackline.train.transplant import transplant_crack, transplant_ruled_line
from crackline.train.verdict import fitted_verdict


@pytest.mark.parametrize("seed", range(8))
def test_a_pooled_crop_and_its_targets_move_together(seed):
    rng, pool = np.random.default_rng(seed), Pool(batch=3)
    for _ in range(2):
        marks = 255 * torch.from_numpy(rng.random((1, 1, 48, 48)) < 0.1).float()
        rgb, targets = pool.mixed_with(rng, marks.expand(1, 3, 48, 48), marks.expand(1, 4, 48, 48))
    assert rgb.shape == (3, 3, 48, 48)
    assert torch.equal(rgb[:, 0] > rgb[:, 0].mean((1, 2), keepdim=True), targets[:, 0] > 0)
    assert not torch.equal(targets[0, 0], marks[0, 0])


def shown_crops(is_mistaken):
    """The numbers of the crops in each of 250 batches, which have one fresh crop and one earlier one."""
    rng, pool, shown = np.random.default_rng(0), Pool(batch=2), []
    for number in range(250):
        _, numbered = pool.mixed_with(rng, torch.zeros(1, 3, 24, 24), torch.full((1, 4, 24, 24), number))
        shown.append(numbered[:, 0, 0, 0].int().tolist())
        said = torch.stack([torch.full((2, 24, 24), float(is_mistaken(each))) for each in shown[-1]])
        pool.note_false_marks(said, torch.from_numpy(planes.blank_targets((24, 24))).expand(2, -1, -1, -1))
    return np.array(shown)


def test_the_pool_shows_each_fresh_crop_and_forgets_its_oldest():
    fresh, earlier = shown_crops(lambda _: False).T
    assert fresh.tolist() == list(range(250))
    assert 110 < (fresh - earlier).max() < 128


def test_crops_with_false_marks_come_back_ten_times_as_often():
    earlier = shown_crops(lambda number: number % 10 == 5)[:, 1]
    assert np.mean(earlier % 10 == 5) == pytest.approx(10 / 19, abs=0.1)


@pytest.mark.parametrize(("trust", "expected"), [(1, 0.4), (0.25, 0.7), (0, 0.8)])
def test_a_teacher_counts_for_more_where_labels_count_for_less(trust, expected):
    blank = torch.from_numpy(planes.blank_targets((2, 2), trust))[None]
    targets = taught(blank, torch.full((1, 2, 2, 2), 0.8))[0, :, 0, 0]
    assert targets[[planes.NEAR, planes.NEAR_WEIGHT]].tolist() == pytest.approx([expected, 1])


@pytest.mark.parametrize("seed", range(6))
def test_a_transplanted_crack_lies_under_its_label(seed):
    scene, light = wavy_scene(6), np.full((192, 192, 3), 0.4, np.float32)
    targets = planes.blank_targets(light.shape)
    transplant_crack(np.random.default_rng(seed), light, targets, _example("", Photo(scene.rgb), scene.mask()))
    depth = 1 - light[..., 1] / 0.4
    assert depth.max() > 0.07
    assert count(depth > depth.max() / 2, targets[planes.NEAR] > 0).line_f1 > 0.9


def test_the_verdict_recovers_true_odds_from_many_pieces_and_keeps_its_prior_with_none():
    rng, truth = (
        np.random.default_rng(0),
        Verdict(bias=-4, near=3, coarse_near=2, log_length=0.5, log_width=-1, unseen_width=-2, judge=1),
    )
    evidence = np.column_stack([np.ones(20_000), rng.uniform(0, 2, (20_000, 7))])
    judged = np.column_stack([evidence, rng.random(20_000) < expit(evidence @ truth.weights), np.ones(20_000)])
    assert fitted_verdict(judged, Verdict()).weights == pytest.approx(truth.weights, abs=0.2)
    assert fitted_verdict(judged[:0], truth) == truth


def test_a_judge_alone_is_trained_for_a_model_that_has_none_and_learns_its_close_ups(tmp_path, monkeypatch):
    monkeypatch.setattr("crackline.train.validation._RENDERED_SCENES", 4)
    monkeypatch.setattr("crackline.train.judge._BATCH", 16)
    monkeypatch.setattr("crackline.train.judge._MOST_CLOSE_UPS", 24)
    bare = shutil.copytree(SEGMENTERS["open"], tmp_path / "bare", ignore=shutil.ignore_patterns("judge.*"))
    card = open_model(bare, SegmenterCard)[1]
    (bare / CARD_FILE).write_text(card.model_copy(update={"judge_steps": 0}).model_dump_json())
    sets, reports = (TrainingSet(name="mine", folder=write_walls(tmp_path / "walls")),), []
    recipe = Recipe(sets=sets, start=bare, steps=0, judge_steps=12, validate_every=6, crop_px=64, keep_last=True)
    assert train_segmenter(recipe, tmp_path / "out", on_progress=reports.append).judge_steps == 12
    assert reports[1].loss < 0.8 * reports[0].loss
    torch.testing.assert_close(*(load_file(each / WEIGHTS_FILE) for each in (bare, tmp_path / "out")), rtol=0, atol=0)
    assert UNetFinder(bare).judge is None
    kept = (tmp_path / "out/judge.onnx").read_bytes()
    again = train_segmenter(recipe, tmp_path / "out", on_progress=reports.append)
    assert (again.judge_steps, len(reports), (tmp_path / "out/judge.onnx").read_bytes()) == (12, 2, kept)
    assert UNetFinder(tmp_path / "out").judge(np.zeros((3, 64, 128, 3), np.uint8)).shape == (3,)


def test_a_pupil_inherits_its_teachers_sources_and_only_with_one_reads_unlabelled_photos(tmp_path):
    walls = write_walls(tmp_path / "walls")
    mine, unlabelled = TrainingSet(name="mine", folder=walls), TrainingSet(name="more", folder=walls / "images")
    sets = mine, unlabelled.changed(labels="unknown")
    recipe = Recipe(sets=sets, start="open", steps=1, batch=2, reuse=2, crop_px=64, rendered_share=0)
    warnings = []
    alone = train_segmenter(recipe, tmp_path / "alone", on_warning=warnings.append)
    assert warnings == ["left out, since there is no --labeller or --teacher: more"]
    pupil = train_segmenter(recipe.changed(teacher=SEGMENTERS["research"]), tmp_path / "pupil")
    assert [[entry.name for entry in card.sets] for card in (alone, pupil)] == [["mine"], ["mine", "more"]]
    assert "its trainer's own photos, and may be used commercially" in alone.terms
    assert "not for commercial use" in pupil.terms
    assert "deepcrack" in {source.name for source in pupil.manifest} - {source.name for source in alone.manifest}


def test_a_labeller_labels_the_photos_in_which_it_finds_a_crack_and_passes_on_its_sources(tmp_path):
    walls = write_walls(tmp_path / "walls")
    cv2.imwrite(str(walls / "images/blank.png"), np.full((96, 96, 3), 150, np.uint8))
    unlabelled = TrainingSet(name="more", folder=walls / "images", labels="unknown")
    examples = load_split(unlabelled, 0.2, labeller=UNetFinder()).training
    assert "blank.png" not in [example.source_photo for example in examples]
    truths = [cv2.imread(str(walls / "masks" / example.source_photo), 0) > 0 for example in examples]
    assert sum(map(count, [example.mask for example in examples], truths), Counts()).line_f1 > 0.9
    assert all(example.doubtful.all() for example in load_split(unlabelled, 0.2).training)

    (walls / "images/blank.png").unlink()
    sets = TrainingSet(name="mine", folder=write_walls(tmp_path / "mine")), unlabelled
    recipe = Recipe(sets=sets, start="random", labeller="research", steps=1, batch=2, crop_px=64, rendered_share=0)
    pupil = train_segmenter(recipe, tmp_path / "pupil")
    assert [entry.name for entry in pupil.sets] == ["mine", "more"]
    assert "not for commercial use" in pupil.terms


def test_a_labeller_s_candidates_teach_nothing(tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.full((96, 96, 3), 150, np.uint8))
    mask, candidates = np.zeros((2, 96, 96), bool)
    mask[20] = candidates[60] = True
    labeller = SimpleNamespace(find=lambda photo: Found(mask, candidates=candidates))
    entry = TrainingSet(name="more", folder=tmp_path, labels="unknown")
    [example] = load_split(entry, 0.2, labeller=labeller).training
    assert example.doubtful[[20, 40, 57, 63]].mean(axis=1).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("labels", "cause"), [("tight", "nothing to label"), ("unknown", "Add one with labels")])
def test_a_labeller_needs_a_set_with_labels_and_one_without(tmp_path, labels, cause):
    with pytest.raises(UsageError, match=cause):
        Recipe(sets=(TrainingSet(name="mine", folder=tmp_path, labels=labels),), labeller="open").settled()


@pytest.mark.parametrize("seed", range(4))
def test_a_crack_that_is_ironed_out_lies_along_a_ruler(seed):
    x = np.arange(200)
    mask = np.abs(np.arange(120)[:, None] - 60 - 15 * np.sin(x / 14)) < 2
    spots = np.argwhere(mask)[:, ::-1]
    donor = Example("wave", np.dstack([np.where(mask, 50, 160).astype(np.uint8)] * 3), mask, None, spots, spots)
    light = np.full((256, 256, 3), 0.4, np.float32)
    transplant_ruled_line(np.random.default_rng(seed), light, donor)
    along_px, across_px = np.sqrt(np.linalg.eigvalsh(np.cov(np.nonzero(light[..., 1] < 0.3))))[::-1]
    assert along_px > 30
    assert across_px < 2  # the wave's is 10


def test_a_teacher_learns_and_teaches(tmp_path):
    sets = (TrainingSet(name="mine", folder=write_walls(tmp_path / "walls")),)
    recipe = Recipe(sets=sets, start="random", steps=1, batch=2, crop_px=64, rendered_share=0)
    assert train_segmenter(recipe.changed(preset="teacher"), tmp_path / "teacher").weights > 20e6
    alone = train_segmenter(recipe, tmp_path / "alone")
    pupil = train_segmenter(recipe.changed(teacher=tmp_path / "teacher"), tmp_path / "pupil")
    assert pupil.chosen.training_loss != alone.chosen.training_loss

import shutil
from dataclasses import replace

import numpy as np
import pytest

from crackline.papers.page import Page
from crackline.papers.tunnel.delm import Fitness
from crackline.papers.tunnel.prepare import prepare
from crackline.papers.tunnel.studies import run_studies, searches
from crackline.papers.tunnel.studies.bench import PAPER_SIZE, Bench, Size
from crackline.papers.tunnel.studies.finding import CONDITIONS, conditions, imaging_measures, one_for_each_source
from crackline.papers.tunnel.studies.prediction import PAPER_RANGES, first_order_indices
from crackline.papers.tunnel.studies.searches import paired_p
from crackline.papers.tunnel.train_threshold.records import build_records
from crackline.papers.tunnel.train_threshold.trainer import Choice
from crackline.train.labelled_sets import labelled_sets

TINY = Size(
    50, (5, 8), 2, 1, seeds=3, budget=20, timed_images=2, timed_passes=1, sensitivity_samples=128, sensitivity_runs=2
)


def test_every_study_on_rendered_walls(walls):
    *_, page = run_studies(Bench(labelled_sets([walls / "train"]), labelled_sets([walls / "test"]), TINY))

    def table(title):
        return next(each for each in page.tables if title in each.title)

    def mean(title, row, column):
        return float(table(title).cell(row, column).split()[0])

    assert table("Distributions").cell("AGIF", "r with the threshold") > 0.8  # the walls differ mostly by exposure
    assert table("Boxes at IoU").rows[0][1:3] == (6, 6)
    assert len(table("Threshold prediction").rows) == 12 + 2
    assert table("Threshold prediction").cell("WOO-DELM", "R², test") > 0.7
    assert table("Table 2").cell("Detected boxes", "RMSE") < 0.05
    assert all(mean("Table 1", row, "Test RMSE") < 0.05 for row in ("WOO", "Grid search", "Random search"))
    assert mean("Image means", "Best threshold, by the label", "IoU") >= mean("Image means", "WOO-DELM", "IoU") > 0.6
    html = page.html()
    assert all(f"Figure {number}:" in html for number in (2, 3, 8, 10, 11, 12, 13, 14, 15))
    assert "://" not in html


def test_the_command_writes_the_page_and_refuses_a_leak(cli, walls, tmp_path):
    test = shutil.copytree(walls / "test", tmp_path / "<i>")
    arguments = [
        "study",
        "tunnel",
        "detection",
        "--train",
        walls / "train",
        "--test",
        test,
        "--out",
        tmp_path / "a.html",
    ]
    assert cli(*arguments)[0] == 0
    assert "<td>&lt;i&gt;</td>" in (tmp_path / "a.html").read_text("utf-8")
    shutil.copy(walls / "train/images/3.png", test / "images/100.png")
    status, printed = cli(*arguments)
    assert status == 1
    assert "100.png: is the same picture as" in printed


def test_pixels_of_a_prepared_set_are_scored_on_its_originals(walls, tmp_path):
    prepare(walls / "test", tmp_path / "set")
    records = build_records(labelled_sets([tmp_path / "set/test"]), 0, 0)
    assert len(records) > 1
    assert [record.picture.picture.parent.name for record in one_for_each_source(records)] == ["original"]


def test_each_search_is_given_the_papers_evaluations(walls, monkeypatch):
    asked = []

    def choose(_fitness, method, budget, seed, population=None):
        asked.append((method, budget, seed, population))
        return Choice(1.0, 1, abs((population or 0) - 50))

    monkeypatch.setattr(searches, "choose", choose)
    monkeypatch.setattr(Fitness, "__call__", lambda *_: 0)
    bench = Bench(labelled_sets([walls / "train"]), labelled_sets([walls / "test"]), replace(PAPER_SIZE, records=0))
    searches.populations(bench, page := Page(""))
    assert sum(budget for _, budget, *_ in asked) == 6_600_000
    assert ("woo", 50 * 500, 2024, 50) in asked
    assert page.tables[0].cell("WOO", "Smallest size that does best") == 50
    asked.clear()
    searches.equal_budget(bench, page)
    assert asked == [(method, 1000, seed, None) for method in ("woo", "grid", "random") for seed in range(1001, 1021)]


def test_indices_of_a_linear_model_are_its_shares_of_variance():
    slopes = np.array([1, 0, 4, 2, 0])
    indices, impossible = first_order_indices(lambda features: features @ slopes, PAPER_RANGES, 1024, 3)
    variances = (slopes * PAPER_RANGES[:, 1]) ** 2
    assert indices.mean(axis=0) == pytest.approx(variances / variances.sum(), abs=0.03)
    assert impossible == pytest.approx(1 - (np.pi / 4) ** 2, abs=0.02)  # each pair must lie under a semicircle


def test_the_paired_test():
    values = np.arange(1.0, 7)
    assert paired_p(values, 2 * values) == 2 / 2**6
    assert paired_p(values, values) == 1


def test_pictures_are_grouped_by_their_conditions():
    mask, noise = np.eye(120, dtype=bool), np.random.default_rng(0).normal(size=(120, 120))
    clear = 150 + 3 * noise - 100 * mask
    pictures = [clear + 25 * noise, clear, clear * np.linspace(0.5, 1, 120)]
    measures = np.array([imaging_measures(each.clip(0, 255).astype(np.uint8), mask) for each in pictures])
    assert conditions(measures) == [CONDITIONS[2], CONDITIONS[0], CONDITIONS[1]]

"""Training a threshold model from start to stored folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from jinja2 import Environment, PackageLoader

from crackline.evaluate.scores import count
from crackline.io.atomic import write_atomic
from crackline.io.labels.sources import held_out
from crackline.models.card import CARD_FILE
from crackline.papers.tunnel.cards import Region, ThresholdCard, ThresholdFit
from crackline.papers.tunnel.delm import BASE_SEED
from crackline.papers.tunnel.detector import BoxDetector
from crackline.papers.tunnel.finder import ThresholdFinder, delm_file
from crackline.papers.tunnel.optimize import METHODS
from crackline.papers.tunnel.train_threshold.records import Record, build_records
from crackline.papers.tunnel.train_threshold.search import choose, fit_rule, fitness_of
from crackline.train.labelled_sets import LabelledSet, refuse_used_folder

PAPER_RECORDS = 800
_EVALUATIONS = {"compact": 1000, "paper": 50 * 500}
_VALIDATION_SHARE = 0.12  # the detector's, so that neither model has seen the photos that choose the region


def train_threshold(
    sets: Sequence[LabelledSet],
    out: Path,
    *,
    preset: Literal["compact", "paper"] = "compact",
    detector: str | Path = "bundled",
    optimiser: str = "woo",
    evaluations: int | None = None,
    records: int = PAPER_RECORDS,
    seed: int = BASE_SEED,
    on_warning: Callable[[str], None] = lambda _: None,
) -> ThresholdCard:
    """Fit a DELM for each region, see which does better behind `detector`, and store both in `out`.

    The paper preset takes the features as they are, puts no bounds on a prediction, and thresholds the whole picture.
    """
    refuse_used_folder(out)
    boxes_from = BoxDetector(detector)
    table = build_records(sets, records, seed, on_warning)
    budget, compact = evaluations or _EVALUATIONS[preset], preset == "compact"
    training, validation = _split(table)
    rules, fits = {}, {}
    for region in get_args(Region):
        choice = choose(fitness_of(table, region, seed, compact=compact), optimiser, budget, seed)
        rules[region], trial = (fit_rule(each, region, choice, seed, compact=compact) for each in (table, training))
        fits[region] = ThresholdFit(
            regularisation=choice.regularisation,
            depth=choice.depth,
            validation_rmse=round(choice.validation_rmse, 4),
            validation_iou=_mean_iou(ThresholdFinder(boxes_from, trial), validation),
            darkness_range=rules[region].darkness_range,
        )
    whole_is_better = (fits["whole"].validation_iou or 0) > (fits["boxes"].validation_iou or 0)
    card = ThresholdCard(
        preset=preset,
        region="whole" if preset == "paper" or whole_is_better else "boxes",
        references=tuple(sorted({"readings in a CSV" if each.reviewed else "each mask's best IoU" for each in table})),
        optimiser=METHODS[optimiser].label,
        evaluations=budget,
        seed=seed,
        records=len(table),
        sets=tuple(entry.record(_originals(table, entry), _originals(validation, entry)) for entry in sets),
        boxes=fits["boxes"],
        whole=fits["whole"],
    )
    for region, rule in rules.items():
        write_atomic(out / delm_file(region), rule.delm.to_json())
    templates = Environment(loader=PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True)
    write_atomic(out / "MODEL_CARD.md", templates.get_template("model_card.md.jinja").render(card=card))
    write_atomic(out / CARD_FILE, card.model_dump_json(indent=1) + "\n")
    return card


def _originals(records: Sequence[Record], entry: LabelledSet) -> int:
    return sum(record.set_name == entry.name and record.augmentation == "original" for record in records)


def _split(records: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    aside = {
        name: held_out((record.source_photo for record in records if record.set_name == name), _VALIDATION_SHARE)
        for name in {record.set_name for record in records}
    }
    return (
        [record for record in records if record.source_photo not in aside[record.set_name]],
        [record for record in records if record.source_photo in aside[record.set_name]],
    )


def _mean_iou(finder: ThresholdFinder, records: Sequence[Record]) -> float | None:
    samples = (record.picture.load() for record in records if record.augmentation == "original")
    scores = [count(finder.find(each.photo).mask, each.mask).iou for each in samples if each.mask is not None]
    return round(float(np.mean(scores)), 4) if scores else None

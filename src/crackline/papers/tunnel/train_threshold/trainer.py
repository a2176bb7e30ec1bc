"""Training a threshold model from start to stored folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from crackline.evaluate.scores import count
from crackline.io.atomic import write_atomic
from crackline.io.labels.sources import held_out
from crackline.papers.tunnel.cards import Region, ThresholdCard, ThresholdFit
from crackline.papers.tunnel.detector import BoxDetector
from crackline.papers.tunnel.finder import ThresholdFinder, delm_file
from crackline.papers.tunnel.optimize import METHODS
from crackline.papers.tunnel.train_threshold.records import Record, build_records
from crackline.papers.tunnel.train_threshold.search import choose, fit_rule, fitness_of
from crackline.papers.tunnel.train_threshold.settings import ThresholdSettings
from crackline.train.folder import refuse_used_folder, write_card
from crackline.train.labelled_sets import LabelledSet

_VALIDATION_SHARE = 0.12  # the detector's, so that neither model has seen the photos that choose the region


def train_threshold(
    sets: Sequence[LabelledSet],
    out: Path,
    settings: ThresholdSettings | None = None,
    *,
    detector: str | Path = "bundled",
    on_warning: Callable[[str], None] = lambda _: None,
) -> ThresholdCard:
    """Fit a DELM for each region, see which does better behind `detector`, and store both in `out`."""
    refuse_used_folder(out)
    settings, boxes_from = settings or ThresholdSettings(), BoxDetector(detector)
    seed, compact = settings.seed, settings.preset == "compact"
    table = build_records(sets, settings.records, seed, on_warning)
    training, validation = _split(table)
    rules, fits = {}, {}
    for region in get_args(Region):
        choice = choose(fitness_of(table, region, seed, compact=compact), settings.optimiser, settings.budget, seed)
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
        preset=settings.preset,
        region="whole" if whole_is_better or not compact else "boxes",
        references=tuple(sorted({"readings in a CSV" if each.reviewed else "each mask's best IoU" for each in table})),
        optimiser=METHODS[settings.optimiser].label,
        evaluations=settings.budget,
        seed=seed,
        records=len(table),
        sets=tuple(entry.record(_originals(table, entry), _originals(validation, entry)) for entry in sets),
        boxes=fits["boxes"],
        whole=fits["whole"],
    )
    for region, rule in rules.items():
        write_atomic(out / delm_file(region), rule.delm.to_json())
    write_card(card, out, __package__)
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

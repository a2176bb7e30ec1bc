"""Choosing a DELM's C and depth (the tunnel paper's section 5.2), and fitting it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackline.papers.tunnel.cards import Region
from crackline.papers.tunnel.delm import SEARCH_BOUNDS, Fitness, fit_delm, grouped_folds
from crackline.papers.tunnel.finder import ThresholdRule, delm_terms
from crackline.papers.tunnel.optimize import minimise
from crackline.papers.tunnel.train_threshold.records import Record, features_of, groups_of, references_of

_USUAL_DARKNESS_PERCENTILES = (5, 95)


@dataclass(frozen=True)
class Choice:
    regularisation: float
    depth: int
    validation_rmse: float


def choose(fitness: Fitness, method: str, budget: int, seed: int, population: int | None = None) -> Choice:
    rng = np.random.default_rng(seed)
    best = minimise(fitness, SEARCH_BOUNDS, method, budget=budget, rng=rng, population=population, integers=[1])
    return Choice(float(10 ** best.point[0]), int(best.point[1]), best.value)


def fitness_of(records: Sequence[Record], region: Region, seed: int, *, compact: bool) -> Fitness:
    """In either preset, the error is that of the threshold itself."""
    inputs, offset, unit = delm_terms(features_of(records), compact)
    targets = (references_of(records, region) - offset) / unit
    return Fitness(inputs, targets, grouped_folds(groups_of(records), seed), seed, unit)


def fit_rule(records: Sequence[Record], region: Region, choice: Choice, seed: int, *, compact: bool) -> ThresholdRule:
    """The compact preset works in relative terms, and keeps a prediction as dark as references usually are."""
    features, references = features_of(records), references_of(records, region)
    inputs, offset, unit = delm_terms(features, compact)
    delm = fit_delm(inputs, (references - offset) / unit, choice.regularisation, choice.depth, seed)
    darkness = (features[:, 0] - 255 * references) / np.maximum(features[:, 2], 1)
    least, most = np.percentile(darkness, _USUAL_DARKNESS_PERCENTILES).round(3).tolist()
    return ThresholdRule(delm, region, (least, most) if compact else None, relative=compact)

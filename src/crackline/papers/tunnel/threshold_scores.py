"""Scores of predicted thresholds: the tunnel paper's Eqs 18 to 21, and its composite score (Eqs 23 to 25)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackline.geometry import Floats


class ThresholdScores(NamedTuple):
    rmse: float
    mape_percent: float
    r2: float
    a10: float
    """The share of predictions within a tenth of their reference."""


def score_thresholds(predicted: Floats, reference: Floats) -> ThresholdScores:
    """Thresholds run from 0 to 1. In the two ratios, a reference of black counts as one grey level.

    >>> score_thresholds(np.array([0.25, 0.5]), np.array([0.25, 0.75])).a10
    0.5
    """
    squared = float(np.mean((predicted - reference) ** 2))
    relative = np.abs(predicted - reference) / np.maximum(reference, 1 / 255)
    r2 = 1 - squared / float(reference.var()) if reference.var() else float(squared == 0)
    return ThresholdScores(squared**0.5, 100 * float(relative.mean()), r2, float(np.mean(relative <= 0.1 + 1e-12)))


def composite_scores(training: Sequence[ThresholdScores], test: Sequence[ThresholdScores]) -> Floats:
    """0 to 8 for each model: where each of its eight scores lies between the worst and the best of all the models."""
    gains = np.hstack([np.array(training), np.array(test)]) * np.tile([-1, -1, 1, 1], 2)
    spread = np.ptp(gains, axis=0)
    return np.asarray(np.divide(gains - gains.min(axis=0), spread, np.ones_like(gains), where=spread > 0).sum(axis=1))

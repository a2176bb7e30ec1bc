"""The tunnel paper's scores.

Of a detector: the matching rule of its section 4, and its Figure 8. Of predicted thresholds: its Eqs 18 to 21, and its
composite score (Eqs 23 to 25).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from crackline.geometry import Floats, Mask
from crackline.io.labels.shapes import Boxes

MATCH_IOU = 0.5
CURVES_INCHES = (12, 3.1)
_PANELS = (("confidence", "precision"), ("confidence", "recall"), ("recall", "precision"), ("confidence", "f1"))


def box_iou(first: Boxes, second: Boxes) -> Floats:
    """Eq 12, for every pair.

    >>> box_iou(np.array([[0, 0, 2, 2]]), np.array([[1, 0, 2, 2], [5, 5, 6, 6]])).tolist()
    [[0.5, 0.0]]
    """
    overlap = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = np.maximum(overlap, 0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second)]
    return np.asarray(shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-12))


@dataclass(frozen=True)
class Matches:
    """The predictions for a set of pictures, most confident first."""

    confidence: Floats
    correct: Mask
    labelled: int

    @property
    def precision(self) -> Floats:
        """Eq 13, with each prediction in turn as the last one kept."""
        return np.asarray(np.cumsum(self.correct) / np.arange(1, len(self.correct) + 1))

    @property
    def recall(self) -> Floats:
        """Eq 14, likewise."""
        return np.asarray(np.cumsum(self.correct) / max(self.labelled, 1))

    @property
    def f1(self) -> Floats:
        """Eq 16, likewise."""
        return np.asarray(2 * np.cumsum(self.correct) / (np.arange(1, len(self.correct) + 1) + self.labelled))

    @property
    def average_precision(self) -> float:
        """Eq 15: the area under the whole curve, with no smoothing."""
        return float(self.precision[self.correct].sum() / max(self.labelled, 1))

    @property
    def coco_average_precision(self) -> float:
        """The curve's upper envelope, at 101 recalls. For comparing with work that reports COCO's AP50."""
        envelope = np.append(np.maximum.accumulate(self.precision[::-1])[::-1], 0)
        return float(envelope[np.searchsorted(self.recall, np.linspace(0, 1, 101))].mean())

    def at(self, confidence: float) -> tuple[float, float, float]:
        """Precision, recall and F1 of the predictions that are at least this confident."""
        last = int(np.count_nonzero(self.confidence >= confidence)) - 1
        if last < 0:
            return 0.0, 0.0, 0.0
        return float(self.precision[last]), float(self.recall[last]), float(self.f1[last])


def match_boxes(pictures: Iterable[tuple[Boxes, Floats, Boxes]]) -> Matches:
    """Takes each picture's predicted boxes, their confidences and its labelled boxes.

    A prediction is tried against its closest label only. If that is taken it is false, where COCO tries the next.
    """
    confidences, correct, labelled = [], [], 0
    for predicted, confidence, labels in pictures:
        labelled += len(labels)
        overlaps, taken = box_iou(predicted, labels), set()
        for index in np.argsort(-confidence, kind="stable"):
            closest = int(overlaps[index].argmax()) if len(labels) else None
            hit = closest is not None and overlaps[index, closest] >= MATCH_IOU and closest not in taken
            if hit:
                taken.add(closest)
            confidences.append(confidence[index])
            correct.append(hit)
    order = np.argsort(-np.array(confidences), kind="stable")
    return Matches(np.array(confidences)[order], np.array(correct, bool)[order], labelled)


def draw_curves(figure: Figure, sets: Mapping[str, Matches], confidence: float) -> None:
    """Figure 8."""
    for axes, (x, y) in zip(figure.subplots(1, 4), _PANELS, strict=True):
        for name, matches in sets.items():
            label = f"{name}, AP {matches.average_precision:.3f}".replace("$", r"\$")
            axes.plot(getattr(matches, x), getattr(matches, y), label=label)
        if x == "confidence":
            axes.axvline(confidence, color="grey", linestyle=":")
        else:
            axes.legend(loc="lower left")
        axes.set(xlabel=x.capitalize(), ylabel=y.capitalize(), xlim=(0, 1), ylim=(0, 1.02))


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

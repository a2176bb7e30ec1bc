"""Scores of a detector, by the matching rule of the tunnel paper's section 4."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crackline.geometry import Floats, Mask
from crackline.io.labels.shapes import Boxes

MATCH_IOU = 0.5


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

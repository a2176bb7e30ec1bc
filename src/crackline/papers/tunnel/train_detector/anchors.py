"""Anchor shapes from the training boxes."""

import numpy as np

from crackline.geometry import Floats
from crackline.papers.tunnel.box_scores import box_iou


def _distances(sizes: Floats, anchors: Floats) -> Floats:
    """One minus the IoU of shapes that share a corner."""
    return 1 - box_iou(np.pad(sizes, ((0, 0), (2, 0))), np.pad(anchors, ((0, 0), (2, 0))))


def cluster_anchors(sizes: Floats, count: int, rng: np.random.Generator, restarts: int = 5) -> Floats:
    """(count, 2) widths and heights, smallest first: k-medians under the IoU distance, seeded as k-means++ is."""
    attempts = []
    for _ in range(restarts):
        anchors = sizes[rng.integers(len(sizes), size=1)].astype(float)
        while len(anchors) < count:
            odds = _distances(sizes, anchors).min(axis=1) ** 2 + 1e-12
            anchors = np.vstack([anchors, sizes[rng.choice(len(sizes), p=odds / odds.sum())]])
        for _ in range(100):
            nearest, before = _distances(sizes, anchors).argmin(axis=1), anchors.copy()
            for index in np.unique(nearest):
                anchors[index] = np.median(sizes[nearest == index], axis=0)
            if np.array_equal(anchors, before):
                break
        attempts.append(anchors)
    best = min(attempts, key=lambda anchors: float(_distances(sizes, anchors).min(axis=1).mean()))
    return np.asarray(best[np.argsort(best.prod(axis=1))])

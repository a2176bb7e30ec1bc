"""Spots that can be known again in another picture, however far it is shifted, turned or zoomed."""

from typing import NamedTuple

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels, Points


class Features(NamedTuple):
    points: Points
    descriptors: Floats
    """A row for each point: SIFT's floats, or bytes of bits such as ORB's."""


def even_contrast(grey: Pixels, reach_px: int = 15) -> Pixels:
    """Texture alone, at one strength everywhere, so that faint concrete counts and unequal exposures do not."""
    detail = grey.astype(np.float32)
    detail -= cv2.blur(detail, (reach_px, reach_px))
    strength = cv2.blur(np.abs(detail), (reach_px, reach_px)) + 0.7
    return cv2.convertScaleAbs(np.clip(detail / strength, -3.9, 3.9), alpha=32, beta=128)


def features_of(grey: Pixels, count: int) -> Features:
    """The strongest SIFT features. Concrete is faint, so give it the picture after `even_contrast`."""
    found, descriptors = cv2.SIFT.create(count).detectAndCompute(grey, None)
    return Features(np.array([feature.pt for feature in found]).reshape(-1, 2), descriptors)


def matched(first: Features, second: Features, ratio: float) -> tuple[Points, Points]:
    """The same spots in each picture. A match must beat the next best by `ratio`, so a repeating pattern gives none."""
    pairs = []
    if min(len(first.points), len(second.points)) >= 2:
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING if first.descriptors.dtype == np.uint8 else cv2.NORM_L2)
        nearest = matcher.knnMatch(first.descriptors, second.descriptors, k=2)
        pairs = [(best.queryIdx, best.trainIdx) for best, rival in nearest if best.distance < ratio * rival.distance]
    mine, theirs = np.array(pairs, int).reshape(-1, 2).T
    return first.points[mine], second.points[theirs]


def agreed_homography(sources: Points, targets: Points, tolerance_px: float, least_points: int) -> Floats | None:
    """From matches of which many may be wrong. None unless that many different spots agree on it."""
    if len(sources) < max(4, least_points):
        return None
    homography, agreed = cv2.findHomography(sources, targets, cv2.USAC_MAGSAC, tolerance_px)
    if homography is None or abs(np.linalg.det(homography)) < 1e-6:
        return None
    return np.asarray(homography) if len(np.unique(targets[agreed.ravel() > 0], axis=0)) >= least_points else None

"""Drawing a patch's outline in to the edge that the photo shows.

The area network sees in cells, and learnt from generous polygons. Along its outline, the colours just inside and just
outside give a linear discriminant. Where they differ, that moves the outline; where they do not, the network's stands.
"""

import cv2
import numpy as np
from scipy.special import expit

from crackline.geometry import Floats, Mask, Pixels

_REACH, _WINDOW = 1 / 64, 1 / 10  # of the picture's side: how far an outline may move, and what counts as beside it
_LEAST_SPREAD = 2.0  # grey levels
_MOST_LOG_ODDS = 16.0
_WEIGHT_IN_DOUBT = 0.1  # so that a patch that is thinner than the reach still has a colour


def snapped(maps: Pixels, rgb: Pixels) -> Pixels:
    """8-bit probabilities of nothing and of each kind, enlarged to a square picture's size and drawn to its edges."""
    size, across_px = rgb.shape[:2], 2 * round(_REACH * len(rgb)) + 1
    planes = np.stack([cv2.resize(plane, size) for plane in maps]).astype(np.float32)
    log_odds = np.log((planes[1:].max(axis=0) + 0.5) / (planes[0] + 0.5))
    is_inside, disc = log_odds > 0, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across_px, across_px))
    in_doubt = cv2.morphologyEx(is_inside.view(np.uint8), cv2.MORPH_GRADIENT, disc).view(bool)
    votes = np.tanh(_log_likelihood_ratio(rgb, is_inside, in_doubt) / 2) * in_doubt
    log_odds += _MOST_LOG_ODDS * cv2.GaussianBlur(votes, (0, 0), 1.2)
    for sign in (1, -1):  # a speck beside the outline is no patch, and a pale one inside it is no hole
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((sign * log_odds > 0).view(np.uint8), connectivity=4)
        log_odds[(stats[:, cv2.CC_STAT_AREA] < disc.sum() / 2)[np.asarray(pieces, int)]] *= -1
    kinds = np.stack([cv2.blur(plane, (across_px, across_px)) for plane in planes[1:]])
    kinds, inside = kinds / (kinds.max(axis=0) + 1e-6), expit(log_odds)
    return np.asarray(255 * np.concatenate([1 - inside[None], inside * kinds]), np.uint8)


def _log_likelihood_ratio(rgb: Pixels, is_inside: Mask, in_doubt: Mask) -> Floats:
    """Of inside over outside. The two share a variance, or a blurred edge would all go to the rougher side."""
    colours = cv2.transform(rgb.astype(np.float32), np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1]]))
    window = (round(_WINDOW * len(rgb)) | 1,) * 2
    means, variance = [], np.full_like(colours, _LEAST_SPREAD**2)
    for side in (is_inside, ~is_inside):
        weights = np.dstack([side * np.where(in_doubt, np.float32(_WEIGHT_IN_DOUBT), np.float32(1))] * 2)
        total = cv2.blur(weights, window) + 1e-6
        mean, square = (cv2.blur(weights * each, window) / total for each in (colours, colours**2))
        means.append(mean)
        variance += np.maximum(square - mean**2, 0) / 2
    ratios = (colours - (means[0] + means[1]) / 2) * (means[0] - means[1]) / variance
    return np.asarray(ratios[..., 0] + ratios[..., 1])

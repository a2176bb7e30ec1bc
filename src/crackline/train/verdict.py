"""Fitting the verdict on stretches of line, so that it is the probability that a stretch is a crack."""

import cv2
import numpy as np
from scipy.optimize import minimize

from crackline.find.stretches import STRETCH_PX, Stretches
from crackline.geometry import Floats, Mask
from crackline.models.card import Verdict

_ON_LABEL_PX = 10  # line labels are often several pixels off
_PRIOR_SPREAD = 2.0
_LONG_PX = 400  # the stretches of a longer piece say much the same, and each counts for less


def judged_stretches(stretches: Stretches, evidence: Floats, label: Mask, trust_in_blanks: float) -> Floats:
    """A row for each stretch: its evidence, whether most of it lies on the label, and how much that counts."""
    off_label_px = cv2.distanceTransform((~label).view(np.uint8), cv2.DIST_L2, 5)[tuple(stretches.line.T[::-1])]
    is_crack = stretches.means(off_label_px <= _ON_LABEL_PX) > 0.5
    weights = stretches.lengths_px / STRETCH_PX / np.sqrt(np.maximum(stretches.piece_lengths_px / _LONG_PX, 1))
    return np.column_stack([evidence, is_crack, np.where(is_crack, 1, trust_in_blanks) * weights])


def fitted_verdict(judged: Floats, prior: Verdict) -> Verdict:
    """Logistic regression that is drawn towards `prior`, so that a few photos move it only as far as they prove."""
    evidence, is_crack, weight = judged[:, :-2], judged[:, -2], judged[:, -1]
    *start, waviness, judge = prior.weights  # waviness is held, or straightness would become the cue again

    def cost(weights: Floats) -> float:
        surprise = np.logaddexp(0, (1 - 2 * is_crack) * (evidence @ np.insert(weights, -1, waviness)))
        return float(weight @ surprise + np.sum((weights - [*start, judge]) ** 2) / (2 * _PRIOR_SPREAD**2))

    fitted = np.insert(minimize(cost, [*start, judge]).x.round(2), -1, waviness).tolist()
    return Verdict(**dict(zip(Verdict.model_fields, fitted, strict=True)))

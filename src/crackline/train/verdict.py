"""Fitting the verdict on whole pieces of line, so that it is the probability that a piece is a crack."""

import cv2
import numpy as np
from scipy.optimize import minimize

from crackline.find.decide import SHORTEST_PX, Pieces
from crackline.geometry import Floats, Mask
from crackline.models.card import Verdict

_ON_LABEL_PX = 10  # line labels are often several pixels off
_PRIOR_SPREAD = 2.0
_USUAL_PX, _LONG_PX = 100, 400  # a mistake on a long piece costs more


def judged_pieces(pieces: Pieces, label: Mask, trust_in_blanks: float) -> Floats:
    """A row for each piece: its evidence, whether most of it lies on the label, and how much that counts."""
    off_label_px = cv2.distanceTransform((~label).view(np.uint8), cv2.DIST_L2, 5)[tuple(pieces.line.T[::-1])]
    on_label_px = np.bincount(pieces.piece_of_line, off_label_px <= _ON_LABEL_PX, len(pieces.lengths_px))
    is_crack = on_label_px > pieces.lengths_px / 2
    weights = np.where(is_crack, 1, trust_in_blanks) * np.sqrt(np.minimum(pieces.lengths_px, _LONG_PX) / _USUAL_PX)
    rows = np.column_stack([pieces.evidence, is_crack, weights])
    return rows[pieces.lengths_px >= SHORTEST_PX]


def fitted_verdict(judged: Floats, prior: Verdict) -> Verdict:
    """Logistic regression that is drawn towards `prior`, so that a few photos move it only as far as they prove."""
    evidence, is_crack, weight = judged[:, :-2], judged[:, -2], judged[:, -1]
    *start, waviness, judge = prior.weights  # waviness is held, or straightness would become the cue again

    def cost(weights: Floats) -> float:
        surprise = np.logaddexp(0, (1 - 2 * is_crack) * (evidence @ np.insert(weights, -1, waviness)))
        return float(weight @ surprise + np.sum((weights - [*start, judge]) ** 2) / (2 * _PRIOR_SPREAD**2))

    fitted = np.insert(minimize(cost, [*start, judge]).x.round(2), -1, waviness).tolist()
    return Verdict(**dict(zip(Verdict.model_fields, fitted, strict=True)))

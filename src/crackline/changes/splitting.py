"""Cutting a line into the stretches that the evidence is for, and those that it is against."""

import numpy as np

from crackline.geometry import Floats, Mask


def best_split(odds: Floats, switch_odds: float) -> Mask:
    """The stations whose log odds add up to the most, where each change of mind has a cost (Viterbi).

    >>> best_split(np.array([-2, 1, -2, -1, 2, 2, -1, 2.0]), 2).astype(int).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    lead, leads = 0.0, []  # of the best path that is in, over the best that is out
    for each in odds.tolist():
        leads.append(lead := min(max(lead, -switch_odds), switch_odds) + each)
    chosen = [leads.pop() > 0]
    for lead in reversed(leads):
        chosen.append(chosen[-1] if abs(lead) < switch_odds else lead > 0)
    return np.array(chosen[::-1])

"""What is stored beside the width network."""

from pathlib import Path
from typing import Literal

import numpy as np
from scipy.special import erfc

from crackline.geometry import Floats
from crackline.models.card import Card
from crackline.options import Tone
from crackline.results import Frozen, Sight

BUNDLED_WIDTHS = Path(__file__).parent / "widths"

SIGHTS = len(Sight)
CENTRE, LOG_WIDTH, LOG_LOW, LOG_HIGH, LOG_BLUR = range(SIGHTS, SIGHTS + 5)
"""The outputs that follow a logit for each sight. Low and high are the 5th and 95th percentiles."""

# The gauge readings come from too few cameras to show how much cameras differ. One that adds no contrast at all makes
# a hairline look this much narrower than theirs do, on a log scale, and every interval must reach that far up.
_FLATTEST_CURVE = np.log(1.6)
_CURVE_FADE = 0.3  # a curve moves the edges of a resolved crack too, so this doubt outlasts the unresolved share
_USUAL_DOUBT = np.log(3)  # the gauged cracks are plain ones, and cannot speak for a doubt that is greater than theirs


class Calibration(Frozen):
    """Three numbers for the camera tone, fitted to gauge readings of real cracks, and one for the sRGB tone."""

    hairline_gain: float = 1.0
    """The factor on a width that rests wholly on darkness. Worn lips make a real hairline look wider."""
    hairline_spread: float = 1.0
    resolved_spread: float = 1.0
    """The factors on the network's own interval, on a log scale, for such a width and for one whose edges are seen."""
    srgb_hairline_gain: float = 1.0
    """Fitted to plain rendered hairlines, which the network reads wide since some that it has seen were pale."""

    def applied(self, log_widths: Floats, tone: Tone = "camera", blurs_px: Floats | float = 1.0) -> Floats:
        """To (3, n) logarithms of widths in pixels and of their intervals' ends.

        Under sRGB, how far a width rests on darkness goes by the blur. A camera's sharpening hides its true blur.
        """
        if tone == "srgb":  # the upper end still allows for a pale one
            share = unresolved_share(np.exp(log_widths[0]) / blurs_px)
            return log_widths + np.outer([1, 1, 0], share * np.log(self.srgb_hairline_gain))
        share = unresolved_share(np.exp(log_widths[0]))
        spread = share * self.hairline_spread + (1 - share) * self.resolved_spread
        doubts = np.abs(log_widths[1:] - log_widths[0])
        below, above = doubts + (spread - 1) * np.minimum(doubts, _USUAL_DOUBT)
        middle = log_widths[0] + share * np.log(self.hairline_gain)
        return np.array([middle, middle - below, middle + np.hypot(above, share**_CURVE_FADE * _FLATTEST_CURVE)])


def unresolved_share(widths_px: Floats) -> Floats:
    """How much of its darkness a slot loses under a usual blur, of one pixel."""
    return np.asarray(erfc(widths_px / np.sqrt(8)))


class BackgroundRecord(Frozen):
    folder: str
    patches: int
    credit: str
    terms: str


class WidthScores(Frozen):
    """At the plain stations of freshly rendered strips, by the true width."""

    widths_px: tuple[float, float]
    median_error_percent: float
    held_percent: float


class WidthCard(Card):
    kind: Literal["widths"] = "widths"
    weights: int
    steps: int
    earlier_steps: int = 0
    """Those of the models that it started from."""
    batch: int
    seed: int
    backgrounds: tuple[BackgroundRecord, ...]
    validation: tuple[WidthScores, ...]
    calibration: Calibration = Calibration()

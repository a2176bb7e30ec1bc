"""The crack of a close-up: its two edges, and how its inside looks."""

from dataclasses import dataclass

import numpy as np

from crackline.geometry import Floats
from crackline.io.colour import LUMINANCE
from crackline.results import Sight
from crackline.synth.close_up.sheet import ALONG_PX, STEP_PX, Sheet, kinked, smoothed, stretch, wandering, waved
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.surfaces import paint, shade

_DEEP = 0.78


@dataclass(frozen=True)
class Opening:
    low: Floats
    high: Floats
    typical_px: float
    darkness: float
    """The share of the light that it swallows."""

    @property
    def centre(self) -> Floats:
        return smoothed((self.low + self.high) / 2, max(1.0, self.typical_px / 4))

    @property
    def widths_px(self) -> Floats:
        """Square to the centre line."""
        return smoothed((self.high - self.low) / np.hypot(1, np.gradient(self.centre, STEP_PX)), 1.5)

    def narrowed(self, share: Floats, by: Floats | float = 0.0) -> "Opening":
        """With a share of its width, and moved across `by` so much."""
        middle, half = (self.low + self.high) / 2 + by, (self.high - self.low) / 2 * share
        return Opening(middle - half, middle + half, self.typical_px, self.darkness)


def draw_width_px(rng: Rng) -> float:
    low, high = ((0.12, 1.1), (1.0, 5.0), (4.0, 12.0), (12.0, 42.0))[rng.choice(4, p=(0.29, 0.38, 0.26, 0.07))]
    return log_uniform(rng, low, high)


def opening(rng: Rng, width_px: float, darkness: float, *, is_ruled: bool = False) -> Opening:
    """Jagged with ragged edges, smooth, or as if ruled. Some truly widen for a stretch.

    One that widens much is deep, and so dark: a wide, pale stretch on a thin crack is a broken edge.
    """
    is_jagged = not is_ruled and rng.random() < 0.68
    if is_jagged:
        centre = wandering(rng, rng.uniform(0.06, 0.3), max(log_uniform(rng, 2.5, 14), width_px * rng.uniform(0.5, 2)))
    else:
        grain_px = max(log_uniform(rng, 6, 50), 2 * width_px)
        centre = wandering(rng, 0 if is_ruled else rng.uniform(0, 0.2), grain_px, is_kinked=False)
    inside = np.abs(ALONG_PX) < 80
    centre -= np.polyval(np.polyfit(ALONG_PX[inside], centre[inside], 1), ALONG_PX)
    swell = rng.uniform(0, 0.35) * waved(rng, log_uniform(rng, 30, 150))
    swell += rng.uniform(0, 0.3 if is_jagged else 0.1) * waved(rng, log_uniform(rng, 7, 25) + width_px)
    gap = width_px * np.exp(swell * (not is_ruled))
    # Where the two faces have simply moved apart, a slanting stretch is narrower.
    if not is_jagged or rng.random() < 0.5:
        gap *= np.hypot(1, np.gradient(smoothed(centre, max(1, width_px / 4)), STEP_PX))
    if width_px < 16 and rng.random() < 0.22:
        factor = log_uniform(rng, 1.3, min(10 if darkness > _DEEP else 1.7, 36 / width_px))
        length_px = max(17, 2.3 * factor * width_px) * log_uniform(rng, 1, 6)
        fade_px = log_uniform(rng, 0.7, length_px / (2 if factor < 2 or length_px > 70 else 5))
        more = gap * (factor - 1) * stretch(rng.uniform(-70, 70), length_px, fade_px)
        gap, centre = gap + more, centre + more * rng.choice([0, rng.uniform(-0.5, 0.5)])
    ragged = rng.uniform(0, 0.2) * is_jagged
    low, high = (
        centre + side * gap * np.maximum(0.5 + ragged * kinked(rng, rng.uniform(2, 5) + width_px / 3), 0.05)
        for side in (-1, 1)
    )
    return Opening(low, high, width_px, darkness)


def draw_opening(sheet: Sheet, crack: Opening, others: Floats | float) -> None:
    """The crack, and `others`, the share of each pixel that is as dark as it."""
    rng = sheet.rng
    is_lit = crack.typical_px > 1.8 and sheet.contrast != 1 and rng.random() < 0.2
    share = _lit_from_the_camera(sheet, crack) if is_lit else sheet.frame.band(crack.low, crack.high)
    share *= sheet.frame.spread(sheet.shown)
    if rng.random() < 0.3:
        left = np.clip(1 - rng.uniform(0, 0.3) * np.abs(waved(rng, log_uniform(rng, 5, 60))), 0.2, 1)
        for _ in range(rng.poisson(0.7)):  # plugs of dust or paint
            plug = stretch(rng.uniform(-80, 80), log_uniform(rng, 2, 22), rng.uniform(1, 5))
            left *= 1 - rng.uniform(0.5, 1) * plug
        sheet.hide(left < 0.35, Sight.COVER)
        share *= sheet.frame.spread(left)
    if crack.typical_px > 3.5 and not is_lit and rng.random() < 0.55:
        share *= _depths(sheet, crack)
    share = np.maximum(share, others)
    floor = (1 - crack.darkness) * np.exp(rng.normal(0, rng.choice([0.02, 0.25]), 3))
    if rng.random() < 0.5:
        shade(sheet.light, share, floor)
    else:
        wall = np.percentile(sheet.light[::6, ::6], 40, axis=(0, 1))
        paint(sheet.light, share, floor * (wall if rng.random() < 0.3 else wall @ LUMINANCE))  # grey under any paint


def _lit_from_the_camera(sheet: Sheet, crack: Opening) -> Floats:
    """A flash reaches the face that slopes towards it. Only where the crack runs straight in is all of it dark.

    Shades that face, and returns the share of each pixel that stays dark.
    """
    rng, gap = sheet.rng, crack.high - crack.low
    slope = rng.uniform(0.3, 0.9) * waved(rng, log_uniform(rng, 14, 60)) + 0.15 * kinked(rng, 5)
    slope = slope + rng.choice([-1, 1]) * rng.uniform(0, 0.7)
    lit = np.clip(1.3 * np.abs(slope) - 0.25, 0, rng.uniform(0.75, 0.97))
    low, high = crack.low + gap * lit * (slope > 0), crack.high - gap * lit * (slope <= 0)
    brightness = rng.uniform(0.4, 0.95)
    face = sheet.frame.band(crack.low, crack.high) * sheet.mottle(rng.uniform(0.1, 0.6), rng.uniform(2, 6))
    shade(sheet.light, np.minimum(face, 1.4), brightness ** (1 + rng.uniform(0, 0.5) * np.array([-1, 0, 1])))
    crease = rng.uniform(0, 0.35) * np.clip(1 + waved(rng, 15), 0, 2)
    shade(sheet.light, sheet.frame.band(crack.low, crack.low + crease), 0.2)
    shade(sheet.light, sheet.frame.band(crack.high - crease, crack.high), 0.2)
    sheet.hide(smoothed(lit * brightness, 2) > 0.45, Sight.COVER)
    return sheet.frame.band(low, high)


def _depths(sheet: Sheet, crack: Opening) -> Floats:
    """The share of its darkness that a wide crack keeps at each pixel, past grit, wedged crumbs and a lit face."""
    rng, gap = sheet.rng, crack.high - crack.low
    grit = np.clip(sheet.mottle(1, log_uniform(rng, 1.5, 6)) - rng.uniform(0.8, 2.5), 0, 1)
    crumbs = np.clip(2 * sheet.mottle(1, rng.uniform(1.5, 1.5 + crack.typical_px / 3)) - rng.uniform(2.2, 4), 0, 1)
    crumbs *= sheet.frame.spread(stretch(rng.uniform(-70, 70), log_uniform(rng, 8, 70), 5)) * (rng.random() < 0.5)
    face = gap * np.clip(rng.uniform(0, 0.5) + 0.2 * waved(rng, 20), 0, 0.7)
    low, high = (crack.low - 2, crack.low + face) if rng.random() < 0.5 else (crack.high - face, crack.high + 2)
    lit = rng.uniform(0, 0.45) * sheet.frame.band(low, high, rng.uniform(0.4, 1.5))
    return np.asarray((1 - rng.uniform(0, 0.6) * grit) * (1 - rng.uniform(0.4, 1) * crumbs) * (1 - lit))

"""How the inside of a close-up's crack looks: dark in daylight, and pale between two thin lines under a flash."""

import numpy as np

from crackline.geometry import Floats
from crackline.io.colour import LUMINANCE
from crackline.results import Sight
from crackline.synth.close_up.hazards import dirt
from crackline.synth.close_up.opening import DEEP, Opening
from crackline.synth.close_up.sheet import Sheet, kinked, smoothed, stretch, waved
from crackline.synth.noise import log_uniform
from crackline.synth.surfaces import paint, shade

_PLAIN_EDGE_PX = 0.3  # of black. With less darkness along it, an edge cannot be followed


def draw_dark(sheet: Sheet, crack: Opening, others: Floats | float) -> None:
    """The crack, and `others`, the share of each pixel that is as dark as it."""
    rng = sheet.rng
    is_rounded = crack.typical_px > 2.5 and crack.darkness > DEEP and rng.random() < 0.2
    share = sheet.frame.band(crack.low, crack.high, is_rounded * crack.typical_px * rng.uniform(0.05, 0.17))
    share *= sheet.frame.spread(sheet.shown)
    if rng.random() < 0.3:
        left = np.clip(1 - rng.uniform(0, 0.3) * np.abs(waved(rng, log_uniform(rng, 5, 60))), 0.2, 1)
        for _ in range(rng.poisson(0.7)):  # plugs of dust or paint
            plug = stretch(rng.uniform(-80, 80), log_uniform(rng, 2, 22), rng.uniform(1, 5))
            left *= 1 - rng.uniform(0.5, 1) * plug
        sheet.hide(left < 0.35, Sight.COVER)
        share *= sheet.frame.spread(left)
    if crack.typical_px > 3.5 and rng.random() < 0.5:
        share *= _depths(sheet, crack)
    _darken(sheet, np.maximum(share, others), crack.darkness)


def draw_lit(sheet: Sheet, crack: Opening, others: Floats | float) -> Floats:
    """Light from the camera reaches a face that slopes towards it, and any dust that lies in the crack.

    What stays dark is a line under each lip, and a core where the crack runs straight in. Returns the share of its
    darkness that the crack keeps at each point.
    """
    rng, gap = sheet.rng, crack.high - crack.low
    size = max(1, crack.typical_px / 8)
    sheet.light *= max(1, rng.uniform(0.1, 0.7) / float(sheet.light.mean()))  # such a wall is seldom dim
    core = rng.uniform(-0.15, 0.55) + rng.uniform(0.12, 0.45) * waved(rng, size * log_uniform(rng, 12, 50))
    core = np.clip(core + rng.uniform(0, 0.15) * kinked(rng, size * 4) - 0.3 * (rng.random() < 0.25), 0, 1)
    place = np.clip(rng.uniform(-0.4, 1.4) + 0.8 * waved(rng, size * log_uniform(rng, 20, 90)), 0, 1)
    core_low = crack.low + gap * (1 - core) * place

    paleness = np.minimum(rng.uniform(0.35, 0.95) * np.exp(rng.uniform(0, 0.3) * waved(rng, size * 20)), 1.1)
    face = sheet.frame.spread(paleness) * sheet.mottle(rng.uniform(0.03, 0.3), size * rng.uniform(2, 5))
    whole = sheet.frame.band(crack.low, crack.high)
    sheet.light *= 1 + whole[..., None] * (face[..., None] * dirt(rng, 0.6) / 0.6 - 1).astype(np.float32)

    typical_line_px, edges = log_uniform(rng, 0.3, 1.3 * size), []
    dark = sheet.frame.band(core_low, core_low + gap * core, size * rng.uniform(0.2, 0.8))
    for side, edge, is_at_core in ((1, crack.low, place < 0.1), (-1, crack.high, place > 0.9)):
        line = 1 + rng.uniform(0.05, 0.6) * waved(rng, size * log_uniform(rng, 7, 30))
        line = np.minimum(typical_line_px * rng.uniform(0.5, 1.1) * np.maximum(line, 0), gap / 6)
        dark += (1 - dark) * sheet.frame.band(*np.sort([edge, edge + side * line], axis=0))
        edges.append(line + 1 - paleness + is_at_core * core * gap)
    if rng.random() < 0.5:  # a ledge on the face
        ledge = crack.low + gap * np.clip(0.5 + 0.3 * waved(rng, size * 15), 0, 0.9)
        thickness = np.clip(0.5 * typical_line_px * waved(rng, size * 15), 0, gap / 8)
        dark += (1 - dark) * sheet.frame.band(ledge, ledge + thickness)
    _darken(sheet, np.maximum(dark, others * rng.uniform(0.4, 1)), rng.uniform(0.82, 0.99))
    sheet.hide(smoothed(np.minimum(*edges), 3) < _PLAIN_EDGE_PX, Sight.COVER)
    return np.asarray(1 - 0.7 * (1 - core) * paleness)


def _darken(sheet: Sheet, share: Floats, darkness: float) -> None:
    rng = sheet.rng
    floor = (1 - darkness) * np.exp(rng.normal(0, rng.choice([0.02, 0.25]), 3))
    if rng.random() < 0.5:
        shade(sheet.light, share, floor)
    else:
        wall = np.percentile(sheet.light[::6, ::6], 40, axis=(0, 1))
        paint(sheet.light, share, floor * (wall if rng.random() < 0.3 else wall @ LUMINANCE))  # grey under any paint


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

"""What lies on or beside a crack and is not its opening. Each function draws one, and notes what it hides."""

import numpy as np

from crackline.geometry import Floats
from crackline.results import Sight
from crackline.synth.close_up.opening import Opening, opening
from crackline.synth.close_up.sheet import ALONG_PX, Sheet, smoothed, stretch, wandering, waved
from crackline.synth.noise import Rng, blobs, log_uniform
from crackline.synth.surfaces import paint, shade

_INKS = np.array(
    [(0.1, 0.25, 0.85), (0.18, 0.2, 0.7), (0.85, 0.1, 0.1), (0.9, 0.75, 0.1), (0.1, 0.6, 0.25), (0.8, 0.15, 0.6)]
)
_INK_ODDS = (0.22, 0.3, 0.2, 0.06, 0.12, 0.1)


def _extent(rng: Rng, whole_odds: float) -> Floats:
    if rng.random() < whole_odds:
        return np.ones(len(ALONG_PX))
    return stretch(rng.uniform(-70, 70), log_uniform(rng, 20, 160), log_uniform(rng, 2, 50))


def dirt(rng: Rng, transmitted: float) -> Floats:
    """Grey, or brown like rust and soil."""
    return np.asarray(transmitted ** (1 + rng.choice([0, rng.uniform(-0.1, 0.4)]) * np.array([-1, 0, 1])))


def halo(sheet: Sheet, crack: Opening) -> None:
    """Damp, dirt or lime that has spread from the crack: fading away, or a band with an edge of its own."""
    rng = sheet.rng
    reach = log_uniform(rng, 1.2, 14) * max(1, crack.typical_px / 6)
    is_band, ragged = rng.random() < 0.5, rng.choice([0, rng.uniform(0, 0.6)])
    low, high = (
        edge + side * reach * rng.choice([1, 1, rng.uniform(0.2, 1.3)]) * np.exp(ragged * waved(rng, 4 + 2 * reach))
        for side, edge in ((-1, smoothed(crack.low, 2)), (1, smoothed(crack.high, 2)))
    )
    share = sheet.frame.band(low, high, min(6, reach * (rng.uniform(0.05, 0.3) if is_band else rng.uniform(0.4, 0.9))))
    strength = _extent(rng, 0.45) * np.clip(1 + ragged * waved(rng, log_uniform(rng, 8, 50)), 0, 1)
    share *= sheet.frame.spread(strength) * np.minimum(sheet.mottle(ragged, rng.uniform(2, 8)), 1)
    transmitted = rng.uniform(1.1, 1.9) if rng.random() < 0.15 else 1 - rng.uniform(0.08, 0.88)
    transmitted = max(transmitted, 1.5 * (1 - crack.darkness), 0.45 if reach < 2 else 0)
    shade(sheet.light, share, dirt(rng, transmitted))
    sheet.hide(1 + sheet.under(share, crack.centre) * (transmitted - 1) < 0.22, Sight.COVER)


def damp_edges(sheet: Sheet, crack: Opening) -> None:
    """A narrow, brownish stain that follows a hairline's every jag, as a leaking crack looks from far off."""
    rng = sheet.rng
    reach = log_uniform(rng, 0.4, 2.2) * np.exp(rng.uniform(0.15, 0.5) * waved(rng, log_uniform(rng, 15, 70)))
    low, high = (
        edge + side * reach * np.exp(0.35 * waved(rng, log_uniform(rng, 6, 25)))
        for side, edge in ((-1, crack.low), (1, crack.high))
    )
    share = sheet.frame.band(low, high, rng.uniform(0.4, 1.1)) * sheet.frame.spread(_extent(rng, 0.4))
    transmitted = max(rng.uniform(0.3, 0.8), 1.5 * (1 - crack.darkness))
    shade(sheet.light, share, transmitted ** (1 + rng.uniform(0.05, 0.35) * np.array([-1, 0, 1])))


def seepage(sheet: Sheet, crack: Opening) -> None:
    """A dark, blotchy run of water or dirt, in a paler stain, that swallows a thin crack for a stretch."""
    rng = sheet.rng
    extent = stretch(rng.uniform(-70, 70), log_uniform(rng, 20, 260), log_uniform(rng, 4, 40))
    _run_off(sheet, smoothed(crack.centre, rng.uniform(5, 20)), crack.typical_px + log_uniform(rng, 1, 7), extent)
    sheet.swallow(extent, 0.7)
    sheet.hide(extent > 0.4, Sight.COVER)


def _run_off(sheet: Sheet, line: Floats, half_px: float, extent: Floats) -> None:
    """A soft, dark core that swells and fades as it goes, in a paler stain."""
    rng = sheet.rng
    middle = line + 0.2 * half_px * waved(rng, 40)
    for spread, transmitted in ((rng.uniform(2, 5), rng.uniform(0.35, 0.85)), (1, rng.uniform(0.12, 0.6))):
        reach = spread * half_px * np.exp(rng.uniform(0.1, 0.45) * waved(rng, log_uniform(rng, 20, 70))) * extent**0.5
        low, high = (middle + side * reach * np.exp(0.25 * waved(rng, 4 * spread * half_px)) for side in (-1, 1))
        share = sheet.frame.band(low, high, min(5, max(0.7, spread * half_px * rng.uniform(0.1, 0.5))))
        share *= sheet.frame.spread(extent * np.clip(1 + rng.uniform(0, 0.3) * waved(rng, 40), 0, 1))
        share *= np.minimum(sheet.mottle(rng.uniform(0.03, 0.3), rng.uniform(2, 7)), 1)
        shade(sheet.light, share, transmitted ** (1 + rng.uniform(0, 0.35) * np.array([-1, 0, 1])))


def neighbour(sheet: Sheet, crack: Opening, *, end_px: float | None = None) -> Floats:
    """Another crack that forks from this one, crosses it or runs beside it. Returns the share that it covers."""
    rng = sheet.rng
    width_px = min(16, crack.typical_px * rng.choice([1, log_uniform(rng, 0.25, 2.2 if end_px else 1.3)], p=(0.2, 0.8)))
    other = opening(rng, width_px, crack.darkness, is_ruled=rng.random() < 0.15)
    side, at = rng.choice([-1, 1]), end_px or rng.uniform(-70, 70)
    if end_px or rng.random() < 0.5:
        other = other.narrowed((0 if not end_px and rng.random() < 0.8 else -np.inf) < ALONG_PX, -other.centre[320])
        origin = at, float(np.interp(at, ALONG_PX, crack.centre))
        share = sheet.frame.turned(side * rng.uniform(0.45, 2.7), origin).band(other.low, other.high)
        touching = np.maximum(sheet.under(share, crack.low - 0.7), sheet.under(share, crack.high + 0.7))
        is_near = smoothed(touching * other.typical_px > 0.25 * min(1, other.typical_px) * crack.typical_px, 1) > 0.2
    else:
        clear = (crack.typical_px + other.typical_px) / 2
        if rng.random() < 0.5:
            apart = np.maximum((ALONG_PX - at) * rng.choice([-1, 1]), 0) * log_uniform(rng, 0.05, 0.6)
            there = apart > 0
        else:
            apart = (clear + log_uniform(rng, 1, 14)) * np.exp(rng.uniform(0, 0.3) * waved(rng, 30))
            extent = _extent(rng, 0.35)
            there, apart = extent > 0.05, apart * (extent if rng.random() < 0.5 else 1)
        other = other.narrowed(there, crack.centre + side * apart - other.centre * rng.choice([1, 0.8]))
        share = sheet.frame.band(other.low, other.high)
        beyond = np.maximum(other.high - crack.high, crack.low - other.low)
        between = np.maximum(other.low - crack.high, crack.low - other.high)
        is_near = there & (between < 3) & (np.minimum(beyond, other.typical_px) > 0.12 * crack.typical_px)
    sheet.hide(is_near, Sight.NEIGHBOUR)
    return share


def mesh(sheet: Sheet, crack: Opening) -> Floats:
    """Map cracking: cracks as wide as this one meet it again and again. Returns the share that they cover."""
    rng = sheet.rng
    pitch_px, shares = max(log_uniform(rng, 22, 80), 6 * crack.typical_px), []
    for at in np.arange(-90 + rng.uniform(0, pitch_px), 90, pitch_px):
        origin = at, float(np.interp(at, ALONG_PX, crack.centre))
        arm = crack.narrowed(rng.choice([0, -np.inf]) < ALONG_PX, -crack.centre[320])
        shares.append(sheet.frame.turned(rng.choice([-1, 1]) * rng.normal(1.57, 0.3), origin).band(arm.low, arm.high))
        sheet.hide(np.abs(ALONG_PX - at) < 1 + crack.typical_px / 2, Sight.NEIGHBOUR)
    return np.asarray(np.max(shares, axis=0))


def _ink(sheet: Sheet, share: Floats, darkest_grey: float) -> Floats:
    """Lay on a pen's stroke, and return the share of the light that it lets through."""
    rng = sheet.rng
    share = share * np.minimum(sheet.mottle(rng.choice([0, rng.uniform(0, 0.45)]), rng.uniform(1.2, 4)), 1)
    if rng.random() < 0.5:
        ink = rng.choice(_INKS, p=_INK_ODDS) ** rng.uniform(0.5, 1.4) * log_uniform(rng, 0.25, 1)
        if rng.random() < 0.6:  # it skips over a rough wall, which leaves it as ragged as a crack
            inked = log_uniform(rng, 1.5, 8) * (blobs(rng, sheet.size, rng.uniform(3, 10)) + rng.uniform(0, 1.4))
            share = share * np.clip(inked + 0.5, rng.uniform(0, 0.3), 1)
    else:
        ink = np.full(3, rng.triangular(darkest_grey, darkest_grey, 0.9) ** (2.2 / sheet.contrast))
    shade(sheet.light, share, ink)
    return np.asarray(1 + share * (float(ink[1]) - 1), np.float32)


def pen_across(sheet: Sheet, crack: Opening) -> None:
    """A stroke that crosses the crack, or traces it."""
    rng = sheet.rng
    half = log_uniform(rng, 1, 7)
    line = wandering(rng, rng.uniform(0, 0.12), 40, is_kinked=False)
    if rng.random() < 0.4:
        frame, line = sheet.frame, line + smoothed(crack.centre, 12) + rng.normal(0, 7)
    else:
        at = rng.uniform(-60, 60)
        angle = rng.choice([-1, 1]) * log_uniform(rng, 0.1, 1.6)
        frame = sheet.frame.turned(angle, (at, float(np.interp(at, ALONG_PX, crack.centre))))
    halves = half * (_extent(rng, 0.6) > 0.5)
    left = _ink(sheet, frame.band(line - halves, line + halves, rng.uniform(0.3, 1)), 0.2)
    darkest = np.minimum(sheet.under(left, crack.low - 0.5), sheet.under(left, crack.high + 0.5))
    sheet.hide(smoothed(darkest < 0.33, 1) > 0.2, Sight.COVER)


def mark(sheet: Sheet, line: Floats, where: Floats, *, is_crossed: bool) -> float:
    """A pen's stroke or a soft streak along `line`. Returns half its width.

    It is dark only if a crack crosses it, which is darker still. Alone, nobody could tell a black one from a crack.
    """
    rng = sheet.rng
    if (kind := rng.random()) < 0.2:
        half = log_uniform(rng, 3 if is_crossed else 2, 8)
        _run_off(sheet, line, half, where)
    elif kind < 0.82:
        half = log_uniform(rng, 2.2, 9)
        middle = line + rng.choice([-1, 0, 1]) * half * (1 - where)  # a chisel tip ends on the slant
        share = sheet.frame.band(middle - half * where, middle + half * where, rng.uniform(0.3, 1.3))
        _ink(sheet, share, 0.45 if is_crossed else 0.56)
    else:
        half = log_uniform(rng, 3, 14)
        low, high = (line + side * half * where * np.exp(0.4 * waved(rng, 2 * half)) for side in (-1, 1))
        share = sheet.frame.band(low, high, half * rng.uniform(0.15, 0.5))
        share *= np.minimum(sheet.mottle(rng.uniform(0.1, 0.5), rng.uniform(2, 8)), 1)
        shade(sheet.light, share, dirt(rng, rng.uniform(0.35, 0.85)))
    return half


def shadow(sheet: Sheet, crack: Opening) -> None:
    """A step in the light or the paint: along the crack, or at any angle."""
    rng = sheet.rng
    if rng.random() < 0.7:
        line = smoothed(crack.centre, rng.choice([0.5, 20]))
        frame, edge = sheet.frame, line + rng.choice([0, 4, 4, 8]) * rng.normal()
    else:
        frame = sheet.frame.turned(rng.choice([0.2, 1.5]) * rng.normal(), (rng.uniform(-70, 70), rng.normal(0, 10)))
        edge = wandering(rng, rng.choice([0, 0.2]), 6)
    share = frame.band(edge, edge + rng.choice([400, log_uniform(rng, 14, 60)]), log_uniform(rng, 0.2, 4))
    shade(sheet.light, share, log_uniform(rng, 0.25, 1.5))


def cable(sheet: Sheet, crack: Opening) -> None:
    """Something opaque in front."""
    rng = sheet.rng
    frame = sheet.frame.turned(rng.uniform(0.3, 2.8), (rng.uniform(-70, 70), 0))
    half = np.full(len(ALONG_PX), log_uniform(rng, 1.5, 25))
    share = frame.band(-half, half)
    paint(sheet.light, share, log_uniform(rng, 0.005, 0.8) * np.exp(rng.normal(0, 0.2, 3)))
    over = np.maximum(sheet.under(share, crack.low - 1), sheet.under(share, crack.high + 1))
    sheet.hide(smoothed(over, 1) > 0.2, Sight.COVER)

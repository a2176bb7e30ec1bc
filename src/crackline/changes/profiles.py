"""What the two sides of a patch show along one line."""

import cv2
import numpy as np

from crackline.branches import runs
from crackline.changes.patches import Side, log_levels, sampled
from crackline.changes.splitting import best_split
from crackline.changes.trails import View, blank_readings
from crackline.geometry import Floats, Points, along, arc_lengths, normals, resample, smooth_line, unit
from crackline.measure.following import UNITS_A_WIDTH
from crackline.measure.reader import width_reader
from crackline.measure.strips import GUIDE_SMOOTHING, Guide
from crackline.results import Z_90, Sight

_OFFSETS = np.arange(-26, 26.1, 0.5)
_UNITS_A_DEPTH = 4.0  # a wider line is looked at in a coarser unit
_ALONG = 2.5
_ASTRAY = 1.5  # how far the other picture's line may lie off
_GRAIN_ROWS, _NOISE_ROWS = 12.0, 20.0
_BESIDE_PX, _SHORTEST_COVER_ROWS = 22, 16
_TONES_APART, _LEAST_LIKENESS, _USUAL_LIKENESS = (0.15, 0.4), (0.35, 0.65), 0.4
_FLANK_PX = np.arange(24.0, 42)
_GAINS_APART = np.log(2)
_TIP_ROWS, _MOSTLY = 8, 2 / 3


def read_along(own: Side, other: Side, line: Points, width_px: float) -> np.recarray:
    """A reading for each point of a line, which lies in the patch's pixels."""
    readings, distances = blank_readings(len(line)), arc_lengths(line)
    unit_px = max(1, width_px / _UNITS_A_DEPTH)
    rows = resample(line, unit_px)
    places = rows[:, None] + unit_px * _OFFSETS[:, None] * normals(smooth_line(rows, 3))[:, None]
    found = _lines(own, other, places, width_px / unit_px) | _surroundings(own, other, places, width_px, unit_px)
    readings.log_contrast = log_contrast(own, other)
    found["breadth"] = found["breadth"] * unit_px
    for columns in (found, _openings(own, other, line, width_px)):
        for name, values in columns.items():
            readings[name] = values[np.rint(distances / max(distances[-1], 1e-6) * (len(values) - 1)).astype(int)]
    return readings


def _lines(own: Side, other: Side, places: Floats, width: float) -> dict[str, Floats]:
    """How much darker the line is than both of its flanks, beyond what parallel lines beside it are by chance."""
    flank, depths, noises, breadths = round(width + 5), [], [], []
    is_beside = (np.abs(_OFFSETS) > width + 2.5) & (np.abs(_OFFSETS) < _OFFSETS[-1] - flank / 2)
    for side in (own, other):
        strip = sampled(side.log_grey, places)
        smooth = cv2.GaussianBlur(strip, (0, 0), sigmaX=max(1, width / 2), sigmaY=_ALONG)
        dips = np.minimum(np.roll(smooth, flank, axis=1), np.roll(smooth, -flank, axis=1)) - smooth
        dips = cv2.dilate(dips, np.ones((1, round(4 * _ASTRAY) + 1), np.uint8))
        low, usual, high = (
            along(each, _NOISE_ROWS) for each in np.percentile(dips[:, is_beside], (16, 50, 84), axis=1)
        )
        depths.append(dips[:, len(_OFFSETS) // 2] - usual)
        noises.append((high - low) / 2)
        breadths.append(_breadth(strip, width))
    gloom = np.median(smooth, axis=1) - smooth[:, np.abs(_OFFSETS) <= 5].min(axis=1) - depths[1].clip(0)
    return {"depth": np.column_stack(depths), "noise": noises[1], "gloom": gloom, "breadth": np.column_stack(breadths)}


def _breadth(strip: Floats, width: float) -> Floats:
    """The light that the line takes, over the most that it takes at one point: the same for a pale line and a dark."""
    reach, grey = np.abs(_OFFSETS) - (0.75 * width + 3), np.exp(strip)
    flanks = grey[:, (reach > 0) & (reach <= 3)].mean(axis=1, keepdims=True)
    taken = 1 - grey[:, reach <= 0] / flanks
    return np.asarray(0.5 * along(np.maximum(taken, 0).sum(axis=1), 4) / np.maximum(along(taken.max(axis=1), 4), 1e-3))


def _surroundings(own: Side, other: Side, places: Floats, width_px: float, unit_px: float) -> dict[str, Floats]:
    """The other picture shows this place if it shows the same grain beside it."""
    aside_px = np.abs(_OFFSETS) * unit_px - 0.75 * width_px
    beside, likeness, usual, gains = places[:, aside_px <= _BESIDE_PX], [], [], []
    for mine, theirs in zip(own.grains, other.grains, strict=True):
        usual.append(_likeness(mine[::3, ::3].reshape(1, -1), theirs[::3, ::3].reshape(1, -1))[0])
        likeness.append(_likeness(sampled(mine, beside), sampled(theirs, beside)))
        strengths = (np.abs(sampled(each, places[:, aside_px <= _BESIDE_PX / 2])) for each in (theirs, mine))
        gains.append(np.divide(*(along(each.mean(axis=1), _GRAIN_ROWS) + 1e-5 for each in strengths)))
    # A shadow changes the tone as a cover does, but leaves the grain. So the more it differs, the more proof is asked.
    apart = _tones_apart(own, other, beside)
    usual_likeness = max(_USUAL_LIKENESS, float(np.mean(usual)))
    least = np.interp(apart, _TONES_APART, _LEAST_LIKENESS) * usual_likeness
    # Another grain of the same tone and strength is the wall's own face, as after a repair.
    # A band along the crack, with the old grain on both sides, may stand out more. Its edges swamp the coarse grain.
    is_flanked = _flanks_likeness(own, other, places) > _LEAST_LIKENESS[0] * usual_likeness
    is_as_fine, is_as_coarse = np.abs(np.log(gains)) < _GAINS_APART
    is_wall = is_as_fine & np.where(is_flanked, apart < _TONES_APART[1], is_as_coarse & (apart < _TONES_APART[0]))
    odds = np.clip(np.mean(likeness, axis=0) / least - 1, -1, 1)
    is_alike, may_be = (best_split(each, _SHORTEST_COVER_ROWS / 2) for each in (odds, np.where(is_wall, 1, odds)))
    is_open = is_alike.copy()
    for run in runs(~is_alike):  # a cover may pass for wall in places, but not for the most part
        is_open[run] = may_be[run] & (may_be[run].mean() > _MOSTLY)
    views = np.where(is_open, View.OPEN, View.HIDDEN)
    middle = places[:, aside_px <= 2]
    for side in (own, other):
        if side.photo.surface is not None:
            views[sampled(side.photo.surface.view(np.uint8), middle).min(axis=1) == 0] = View.EXCLUDED
    for side in (own, other):
        views[sampled(side.is_in_frame.view(np.uint8), middle).min(axis=1) == 0] = View.OUT_OF_FRAME
    views[((middle < 0) | (middle > np.array(own.photo.size) - 1)).any(axis=(1, 2))] = View.OUT_OF_FRAME
    relit = np.full(len(views), 1 - usual[-1])
    return {"shown": views, "gain": np.minimum(*gains), "relit": relit}


def _tones_apart(own: Side, other: Side, places: Floats) -> Floats:
    """Beyond what the whole patch differs by, in the colour that differs most."""
    is_bare = own.grains[0][::4, ::4] != 0
    mine, theirs = (log_levels(side.photo.rgb[::4, ::4][is_bare]) for side in (own, other))
    exposures = np.median(mine - theirs, axis=0) if is_bare.any() else 0
    mine, theirs = (log_levels(sampled(side.photo.rgb, places)) for side in (own, other))
    return np.asarray(np.abs(np.median(mine - theirs, axis=1) - exposures).max(axis=1))


def _flanks_likeness(own: Side, other: Side, places: Floats) -> Floats:
    """Of the grain further off, on the side of the line where it is less alike."""
    middles, outwards = places[:, [len(_OFFSETS) // 2]], unit(places[:, -1] - places[:, 0])[:, None]
    sides = []
    for flank in (middles + sign * _FLANK_PX[:, None] * outwards for sign in (-1, 1)):
        pairs = zip(own.grains, other.grains, strict=True)
        likeness = [_likeness(sampled(mine, flank), sampled(theirs, flank)) for mine, theirs in pairs]
        sides.append(along(np.mean(likeness, axis=0), _GRAIN_ROWS))
    return np.asarray(np.minimum(*sides))


def log_contrast(own: Side, other: Side) -> float:
    """Of one's grain over the other's, by the strongest spots that both show, which noise adds little to."""
    mine, theirs = (side.grains[1][::2, ::2] for side in (own, other))
    shared = mine * theirs
    is_strong = shared > max(0, np.percentile(shared, 97))
    return float(np.median(np.log(mine[is_strong] / theirs[is_strong]))) if is_strong.any() else 0


def _likeness(mine: Floats, theirs: Floats) -> Floats:
    """The correlation round each row, in which no one pore or edge outweighs the rest."""
    a, b = (np.tanh(each / (3 * along(np.abs(each).mean(axis=1), _ALONG)[:, None] + 1e-5)) for each in (mine, theirs))
    shared, first, second = (along(each.mean(axis=1), _ALONG) for each in (a * b, a * a, b * b))
    return np.asarray(shared / np.sqrt(first * second + 1e-6))


def _openings(own: Side, other: Side, line: Points, width_px: float) -> dict[str, Floats]:
    """Today's width network reads both, so the method by which either visit was measured plays no part."""
    unit_px = max(1, width_px / UNITS_A_WIDTH)
    length_px = arc_lengths(line)[-1]
    if (count := 2 * round(length_px / unit_px / 2)) < 2 * _TIP_ROWS:
        return {}
    guide = Guide(smooth_line(resample(line, length_px / (count - 1)), GUIDE_SMOOTHING), np.full(count, unit_px))
    both = [width_reader().read(side.photo, guide, flips=2) for side in (own, other)]
    logs = np.array([each.log_widths for each in both])
    apart_px = np.abs(both[0].offsets_px - both[1].offsets_px)
    is_plain = np.min([along(each.sights[:, Sight.OPENING], 1.5) for each in both], axis=0) > 0.5
    return {
        "is_plain": is_plain & (apart_px < _ASTRAY + width_px / 2),
        "width": np.exp(logs[:, 0]).T,
        "doubt": (logs[:, 2] - logs[:, 1]).max(axis=0) / (2 * Z_90),
        "blur": np.mean([each.blurs_px for each in both], axis=0),
    }

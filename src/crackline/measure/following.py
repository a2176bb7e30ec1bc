"""Moving a traced course onto its crack, at a zoom that suits the crack, and reading it there."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from crackline.geometry import Floats, Points, along, arc_lengths, smooth_line, unit
from crackline.io.photos import Photo
from crackline.measure.courses import Course
from crackline.measure.reader import Readings, WidthReader
from crackline.measure.strips import GUIDE_SMOOTHING, Guide
from crackline.results import Sight

UNITS_A_WIDTH = 8.0
"""A wider crack is read in a shrunken picture, in which it is this wide."""
_MARGIN_ROWS = 20  # read past each end, for context and to find a tip
_MOST_LOOKS = 3
_SETTLED_SHIFT, _SETTLED_ZOOM = 3.0, 1.5
_STEP_BACK = 4.0
_LARGEST_UNIT_PX = 64.0


@dataclass(frozen=True)
class Track:
    """A line with any spacing of points."""

    points: Points
    places: Floats
    """Where each lies on the course, as an index among its points. Margins lie outside that range."""
    units_px: Floats


@dataclass(frozen=True)
class Followed:
    track: Track
    """The crack's centre at each row."""
    readings: Readings


def follow(photo: Photo, course: Course, reader: WidthReader) -> Followed:
    """Quick looks find the centre and the zoom, so that the last, full reading hardly depends on the mask."""
    count = len(course.points)

    def look(track: Track, flips: int = 1) -> Followed:
        rows, guide = _guide(track, count - 1)
        readings = reader.read(photo, guide, flips=flips)
        sure = np.clip(2 * readings.presence - 0.4, 0, 1)[:, None]
        centres = sure * (guide.points + guide.normals * readings.offsets_px[:, None]) + (1 - sure) * rows.points
        return Followed(replace(rows, points=smooth_line(centres, 1.0)), readings)

    traced = Track(course.points, np.arange(count, dtype=float), _units_px(along(course.radii_px, 10) * 1.3, count))
    seen = look(traced)
    # A mask may be far thinner than its crack, whose inside or edge then shows nothing.
    farther = replace(traced, units_px=traced.units_px * _STEP_BACK)
    if _plainness(seen, count) < 0.25 and count > 40 * farther.units_px.mean():
        other = look(farther)
        is_wide = np.median(other.readings.log_widths[0] - np.log(other.track.units_px)) > np.log(UNITS_A_WIDTH / 2)
        seen = other if is_wide and _plainness(other, count) > 0.6 else seen
    for looks in range(1, _MOST_LOOKS + 1):
        widths_px = np.exp(seen.readings.log_widths[0] * np.minimum(1, 2 * seen.readings.presence))
        track = replace(seen.track, units_px=_units_px(np.exp(along(np.log(widths_px), 8)), count))
        shifts = np.abs(seen.readings.offsets_px) * seen.readings.presence / track.units_px
        zooms = np.abs(np.log(track.units_px / seen.track.units_px))
        if looks == _MOST_LOOKS or np.mean((shifts > _SETTLED_SHIFT) | (zooms > np.log(_SETTLED_ZOOM))) < 0.1:
            break
        seen = look(track)
    return look(track, flips=4)


def _plainness(seen: Followed, count: int) -> float:
    inside = np.abs(seen.track.places - count / 2) <= count / 2 + seen.track.units_px
    return float(seen.readings.sights[inside, Sight.OPENING].mean())


def _units_px(widths_px: Floats, length_px: int) -> Floats:
    wanted = np.clip(widths_px / UNITS_A_WIDTH, 1, np.clip(length_px / UNITS_A_WIDTH, 1, _LARGEST_UNIT_PX))
    return np.maximum(1, np.exp(along(maximum_filter1d(np.log(wanted), 15), 15)))


def _guide(track: Track, last_place: int) -> tuple[Track, Guide]:
    """The course's part of the track with fresh margins, at rows one unit apart on a smoothed copy of it."""
    inside = track.places[(track.places > 0) & (track.places < last_place)]
    places = np.concatenate([[0], inside, [last_place]])
    table = _at(places, track.places, np.column_stack([track.points, track.places, track.units_px]))
    table = _by_units(np.vstack([_margin(table, -1), table, _margin(table[::-1], 1)]))
    table = _by_units(np.column_stack([smooth_line(table[:, :2], GUIDE_SMOOTHING), table]))
    return Track(table[:, 2:4], table[:, 4], table[:, 5]), Guide(table[:, :2], table[:, 5])


def _margin(table: Floats, sign: int) -> Floats:
    """A row that lies straight on from the first. Columns are x, y, place and unit."""
    end = table[0]
    behind = table[min(len(table) - 1, int(np.searchsorted(arc_lengths(table[:100, :2]), 12 * end[3])))]
    reach_px = _MARGIN_ROWS * end[3]
    heading = unit(end[:2] - behind[:2]) if (end[:2] != behind[:2]).any() else np.array([sign, 0])
    return np.array([*end[:2] + reach_px * heading, end[2] + sign * reach_px, end[3]])


def _by_units(table: Floats) -> Floats:
    """An even number of rows, one unit apart. The first two columns are x and y, and the last is the unit."""
    steps = 2 * np.diff(arc_lengths(table[:, :2])) / (table[1:, -1] + table[:-1, -1])
    distances = np.concatenate([[0], steps.cumsum()])
    count = 2 * round(distances[-1] / 2)
    return _at(np.arange(count) + (distances[-1] - count + 1) / 2, distances, table)


def _at(wanted: Floats, known: Floats, table: Floats) -> Floats:
    return np.column_stack([np.interp(wanted, known, column) for column in table.T])

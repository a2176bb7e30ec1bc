"""Measuring traced networks on their photo."""

from collections.abc import Iterator, Sequence

import numpy as np

from crackline.geometry import Floats, Points, arc_lengths
from crackline.io.photos import Photo
from crackline.measure.courses import Course, courses
from crackline.measure.cracks import assemble, rounded
from crackline.measure.following import Followed, follow
from crackline.measure.hidden import measured_in_sight
from crackline.measure.marks import without_marks
from crackline.measure.reader import WidthReader, width_reader
from crackline.measure.widths import STREAK_ROWS, Widths, median_log_width, sure_log_width, sustained_widths
from crackline.results import BOUNDED_STATIONS, Branch, Crack, Sight, Station
from crackline.scale.protocol import Scale
from crackline.trace import Network

_STORED_STEP_PX, _LONGEST_TWIG_PX = 2, 80
_SURELY_ABSENT = 0.7  # the finder saw a crack here, so it takes more than even odds to say that there is none
_SHORT_MASK_PX = 3  # how far a crack may be followed past its mask, beside the mask's own radius
_LONGEST_OVERSHOOT_ROWS, _OVERSHOOT_SHARE = 48, 0.3


def measure(
    photo: Photo, networks: Sequence[Network], scale: Scale | None = None, reader: WidthReader | None = None
) -> tuple[Crack, ...]:
    """A crack for each network, numbered from 1."""
    return tuple(
        assemble(number, without_marks(measure_branches(photo, network, reader)), scale)
        for number, network in enumerate(networks, 1)
    )


def measure_branches(photo: Photo, network: Network, reader: WidthReader | None = None) -> list[Branch]:
    """Centre lines and widths in pixels: a branch for each line."""
    return measured_in_sight(network, lambda seen: _measure_seen(photo, seen, reader))


def _measure_seen(photo: Photo, network: Network, reader: WidthReader | None) -> list[Branch]:
    branches: dict[int, Branch] = {}
    read = [(course, follow(photo, course, reader or width_reader())) for course in courses(network)]
    whole = [followed.readings for _, followed in read]
    logs = sure_log_width(whole), median_log_width(whole), sure_log_width(whole, STREAK_ROWS)
    trunks = [followed.readings for course, followed in read if not _is_short_twig(course)]
    trunk_log = sure_log_width(trunks) if trunks else np.inf
    for course, followed in read:
        widths = sustained_widths(followed.readings, *logs, trunk_log if _is_short_twig(course) else np.inf)
        branches.update(_branches(network, course, followed, widths))
    return [branches[index] for index in range(len(network))]


def _is_short_twig(course: Course) -> bool:
    """It leaves or crosses another line, and soon ends."""
    meets_another = len(course.entries) > 1 or not all(course.is_tip)
    return meets_another and any(course.is_tip) and len(course.points) < _LONGEST_TWIG_PX


def _branches(network: Network, course: Course, followed: Followed, widths: Widths) -> Iterator[tuple[int, Branch]]:
    track = followed.track
    rows, distances = np.arange(len(track.places)), arc_lengths(track.points)
    cuts = np.interp(course.cuts, track.places, rows)
    traced = cuts.copy()
    for end, inner in ((0, 1), (-1, -2)):
        if course.is_tip[end]:
            cuts[end] = _tip(followed, traced[end], cuts[inner], course.radii_px[end])
    for (index, side), first, last in zip(course.entries, cuts, cuts[1:], strict=False):
        line = network[index]
        start, stop = np.interp((last, first) if side else (first, last), rows, distances)
        steps = max(1, round(abs(stop - start) / _STORED_STEP_PX))
        at = np.interp(np.linspace(start, stop, steps + 1), distances, rows)
        points = np.column_stack([np.interp(at, rows, column) for column in track.points.T])
        is_gap = np.interp(np.interp(at, rows, track.places), np.arange(len(course.gaps)), course.gaps) > 0.4
        letters = np.where(is_gap, Station.GAP, widths.stations[at.round().astype(int)])
        for end, inner in ((0, 1), (-1, -2)):  # a tip's last point is half off the crack by definition
            letters[end] = letters[inner] if line.is_tip[end] else letters[end]
        stations = "".join(letters)
        middle, low, high = (
            rounded(np.interp(at, rows, values), 3) if set(stations) & set(BOUNDED_STATIONS) else None
            for values in widths.widths_px
        )
        for end in (end for end in (0, -1) if not line.is_tip[end]):
            _pin(points[:: -1 if end else 1], line.points[end], line.radii_px[end])
        yield (
            index,
            Branch(
                nodes=line.nodes,
                points_px=points.round(2).tolist(),
                stations=stations,
                widths_px=middle,
                widths_low_px=low,
                widths_high_px=high,
            ),
        )


def _tip(followed: Followed, traced_row: float, inner_row: float, radius_px: float) -> float:
    """The row at which the crack ends: where the evidence for it, summed outwards, is greatest."""
    sign, unit_px = 1 if traced_row > inner_row else -1, followed.track.units_px[round(traced_row)]
    outermost = traced_row + sign * (radius_px + _SHORT_MASK_PX) / unit_px
    rows = np.arange(round(inner_row), np.clip(round(outermost), 1, len(followed.track.places) - 2) + sign, sign)
    needed = np.where(sign * (rows - traced_row) > 0, 1 - _SURELY_ABSENT, _SURELY_ABSENT)
    evidence = np.append(needed - followed.readings.sights[rows, Sight.NOTHING], -1)
    best = int(evidence[:-1].cumsum().argmax())
    between = np.clip(evidence[best] / max(evidence[best] - evidence[best + 1], 1e-6), 0, 1)
    trimmed = sign * (traced_row - rows[best]) - between
    # A long stretch that shows nothing is no overshoot. It is a crack under lime or paint, and the longer, the surer.
    most = min(_LONGEST_OVERSHOOT_ROWS, _OVERSHOOT_SHARE * abs(traced_row - inner_row))
    return float(traced_row - sign * min(trimmed, max(0, 2 * most - trimmed)))


def _pin(points: Points, junction: Floats, radius_px: float) -> None:
    """Bend the line's start onto the junction, in place, since branches must go on meeting."""
    reach = min((8 + 3 * radius_px) / _STORED_STEP_PX, len(points) - 1)
    points += np.maximum(0, 1 - np.arange(len(points)) / reach)[:, None] * (junction - points[0])

"""What is kept of a judged crack for showing it: its coloured stretches, its two profiles and its close-ups."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from crackline.branches import runs
from crackline.changes.model import CloseUp, Stretch, StretchKind
from crackline.changes.presence import Presence
from crackline.changes.verdicts import Judged
from crackline.geometry import Mask, Points, project
from crackline.register.motion import inside, similarity

_KINDS: tuple[StretchKind, ...] = ("not comparable", "unchanged", "narrower", "wider", "new", "gone")
_PROFILE_POINTS = 160


def kinds_of(each: Judged) -> np.ndarray:
    """For each station, an index into the kinds of stretch."""
    kinds = (each.presence == Presence.THERE) & ~each.trail.is_bridged & (not each.is_set_aside)
    kinds = kinds.astype(int)
    if each.widening and each.gauged_mm is None:
        kinds[each.widening.stations] = _KINDS.index("narrower" if each.widening.direction < 0 else "wider")
    kinds[each.is_absent] = _KINDS.index("new" if each.is_later else "gone")
    return np.asarray(kinds)


def stretches_of(each: Judged, points_px: Points, is_wanted: Mask) -> tuple[Stretch, ...]:
    kinds, found = kinds_of(each), []
    for part in each.trail.branches:
        for kind in np.unique(kinds[part]):
            for run in runs((kinds[part] == kind) & is_wanted[part]):
                last = run[-1] + 1  # so that stretches meet
                line = points_px[part][run[0] : last + int(is_wanted[part][last : last + 1].any())]
                if len(line) > 1:
                    simple = shapely.get_coordinates(shapely.LineString(line).simplify(0.3))
                    found.append(Stretch(kind=_KINDS[kind], points_px=simple.round(1).tolist()))
    return tuple(found)


def profile_of(each: Judged) -> tuple[tuple[float, float | None, float | None], ...]:
    """Its branches end to end."""
    trail, readings = each.trail, each.trail.readings
    along, across = np.ones((2, len(readings))) if each.mm_per_px is None else each.mm_per_px.T
    is_read = readings.is_plain & (each.presence == Presence.THERE) & ~trail.is_bridged
    widths = (readings.width * (readings.across_px * across)[:, None])[:, :: -1 if each.is_later else 1]
    distances, rows = np.cumsum(trail.shares_px * along), []
    for part in np.array_split(np.arange(len(readings)), np.clip(len(readings) // 4, 1, _PROFILE_POINTS)):
        pair = np.median(widths[part[is_read[part]]], axis=0).round(4).tolist() if is_read[part].any() else (None, None)
        rows.append((round(float(distances[part].mean()), 1), pair[0], pair[1]))
    return tuple(rows) if is_read.any() else ()


def close_ups_of(each: Judged, sizes_px: Sequence[tuple[int, int]]) -> Iterator[CloseUp]:
    """One for each kind of change, where there is most of it. For a crack with none, one where most was compared."""
    readings, kinds, shown = each.trail.readings, kinds_of(each), set()
    present = np.unique(kinds[readings.patch >= 0])[::-1]
    for kind in present[present > 1] if (present > 1).any() else present[:1]:
        is_of_kind = (kinds == kind) & (readings.patch >= 0)
        number = int(np.bincount(readings.patch[is_of_kind]).argmax())
        if number not in shown:
            shown.add(number)
            is_here = readings.patch == number
            # Stations beyond the patch's core were read in other patches, but may be in view in this one.
            own, read = each.trail.points_px, readings.in_patch_px.astype(float)
            points = np.where(
                is_here[:, None],
                read,
                project(similarity(own[is_here], read[is_here]), own) if is_here.sum() > 2 else np.nan,
            )
            per_px = readings.across_px * (1 if each.mm_per_px is None else each.mm_per_px[:, 1])
            yield CloseUp(
                number=number,
                size_px=sizes_px[number],
                stretches=stretches_of(each, points, inside(points, sizes_px[number])),
                per_px=float(np.median(per_px[is_here])),
            )

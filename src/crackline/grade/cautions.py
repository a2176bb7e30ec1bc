"""The notices that follow from a picture's capture, scale and cracks as they stand after review."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from crackline import notices
from crackline.geometry import median
from crackline.results import Capture, Crack, InputResult, ScaleRecord, Station
from crackline.scale.coverage import coverage, holes

_BLURRED_PX, _CLIPPED_SHARE, _STEEP_DEG, _FINEST_GRADED_MM = 2.0, 0.1, 45.0, 0.1
_MOST_NAMED = 8


def cautions(result: InputResult) -> Iterator[notices.Notice]:
    if result.capture:
        yield from capture_faults(result.capture, result.scale)
        if (finest_mm := result.capture.finest_visible_mm or 0) > _FINEST_GRADED_MM and not result.wall:
            yield notices.TooCoarse(finest_mm=finest_mm)  # a wall says so once for its photos
        yield from _of_widths(result.cracks, result.capture)
    if result.photos and (missing := holes(covered := coverage(result))):
        area_px = sum(hole.area for hole in missing)
        yield notices.CoverageHoles(count=len(missing), percent=100 * area_px / (covered.area + area_px))
    unscaled = (crack for crack in result.cracks if result.scale and crack.length_mm is None)
    for cause, count in Counter(crack.no_scale_cause for crack in unscaled).items():
        yield notices.NoMillimetres(count=count, cause=cause or "they lie where the scale does not hold")


def capture_faults(capture: Capture, scale: ScaleRecord | None) -> Iterator[notices.Notice]:
    if capture.blur_px > _BLURRED_PX:
        yield notices.Blurred(blur_px=capture.blur_px)
    for share, shade in ((capture.clipped_dark_share, "black"), (capture.clipped_bright_share, "white")):
        if share > _CLIPPED_SHARE:
            yield notices.Clipped(share=share, shade=shade)
    if (tilt_deg := (scale and scale.tilt_deg) or 0) > _STEEP_DEG:
        yield notices.Tilted(tilt_deg=tilt_deg)


def _of_widths(cracks: Sequence[Crack], capture: Capture) -> Iterator[notices.Notice]:
    unread = [crack for crack in cracks if crack.max_width_px is None]
    bounded = [crack for crack in unread if crack.max_width_high_px]
    if len(unread) > len(bounded):
        yield notices.NoWidth(count=len(unread) - len(bounded))
    if bounded:
        yield notices.WidthOnlyBounded(count=len(bounded))
    read = [crack for crack in cracks if crack.max_width_px and crack.max_width_high_px]  # and not overruled
    if marked := [crack.crack_id for crack in read if any(Station.MARK in each.stations for each in crack.branches)]:
        named = ", ".join(map(str, marked[:_MOST_NAMED])) + " and others" * (len(marked) > _MOST_NAMED)
        yield notices.MarksLeftOut(crack_ids=named)
    if unresolved := [*bounded, *(crack for crack in read if crack.width_quality == "below resolution")]:
        longest = max(unresolved, key=lambda crack: crack.length_px)
        likely_px = longest.max_width_px or median(np.concatenate([b.widths_px or () for b in longest.branches]))
        yield notices.GoCloser(crack_id=longest.crack_id, times=max(2, round(capture.finest_resolved_px / likely_px)))

"""Stretches of wall side by side on one sheet, each pixel from the view that shows it best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from crackline.geometry import Floats, Mask, Pixels
from crackline.register.views import View
from crackline.tiling import Window, in_parallel

MAX_SHEET_PIXELS = 120_000_000
_GAP_PX = 96  # wider than any gap that the tracer bridges
_CELL_PX = 16
_EDGE_PX = 2
_FEATHER = 0.06  # views whose merits are this close are blended
BLANK = 235
_VIEWS_AT_ONCE = 4


@dataclass(frozen=True)
class Stretch:
    """Views that have been placed on one piece of wall."""

    views: list[View]
    in_mm: bool
    why_new: str = ""


@dataclass(frozen=True)
class Sheet:
    rgb: Pixels
    seen: Mask
    views: list[View]
    """Their wall is this picture."""
    mm_per_px: float | None
    """Of the stretches that have a scale."""
    left_out: Stretch | None
    """The first that did not fit."""


def stitch(stretches: Sequence[Stretch]) -> Sheet:
    in_mm = [view for stretch in stretches if stretch.in_mm for view in stretch.views]
    mm_per_px = _pitch(in_mm) if in_mm else None
    pitches = [mm_per_px if mm_per_px and stretch.in_mm else _pitch(stretch.views) for stretch in stretches]
    bounds = [np.vstack([view.bounds for view in stretch.views]) for stretch in stretches]
    corners = [points / pitch for points, pitch in zip(bounds, pitches, strict=True)]
    extents = np.array([np.ceil(np.ptp(points, axis=0)) + 1 for points in corners])
    row_width = max(extents[:, 0].max(), 1.5 * np.sqrt(min(extents.prod(axis=1).sum(), MAX_SHEET_PIXELS)))

    views: list[View] = []
    place, size, left_out = np.zeros(2), np.zeros(2), None
    for stretch, pitch, points, extent in zip(stretches, pitches, corners, extents, strict=True):
        if place[0] + extent[0] > row_width:
            place = np.array([0, size[1] + _GAP_PX])
        if views and np.maximum(size, place + extent).prod() > MAX_SHEET_PIXELS:
            left_out = stretch
            break
        x, y = place - points.min(axis=0)
        views += [view.moved(np.array([[1 / pitch, 0, x], [0, 1 / pitch, y], [0, 0, 1]])) for view in stretch.views]
        size = np.maximum(size, place + extent)
        place[0] += extent[0] + _GAP_PX

    return Sheet(*painted(views, size), views, mm_per_px, left_out)


def painted(views: Sequence[View], size: Floats) -> tuple[Pixels, Mask]:
    """A picture of this size from the views, and which of its pixels they show."""
    rgb = np.full((int(size[1]), int(size[0]), 3), BLANK, np.uint8)
    merit = np.zeros(rgb.shape[:2], np.float16)
    views = [view for view in views if (view.bounds[0] < size - 1).all() and (view.bounds[1] > 0).all()]
    for first in range(0, len(views), _VIEWS_AT_ONCE):
        batch = views[first : first + _VIEWS_AT_ONCE]
        for window, picture, mine in in_parallel(lambda view: _warped(view, size), batch):
            theirs = merit[window].astype(np.float32)
            share = np.clip(0.5 + (mine - theirs) / (2 * _FEATHER * (mine + theirs) + 1e-9), 0, 1) * (mine > 0)
            rgb[window] = cv2.blendLinear(picture, rgb[window], share, 1 - share)
            merit[window] = np.maximum(mine, theirs)
    return rgb, merit > 0


def _pitch(views: Sequence[View]) -> float:
    """As fine as the closest view, so that no hairline is shrunk away, but for one that is far closer than the rest."""
    pitches = [view.pitch for view in views]
    return float(f"{max(min(pitches), float(np.median(pitches)) / 2):.4g}")


def _warped(view: View, sheet_size: Floats) -> tuple[Window, Pixels, Floats]:
    """The part of the sheet that a view covers, its picture there, and its merit at each pixel."""
    low = np.maximum(np.floor(view.bounds[0]), 0).astype(int)
    high = np.minimum(np.ceil(view.bounds[1]) + 1, sheet_size).astype(int)
    # The mapping is smooth, so it is worked out at the middle of each cell, with one more cell all round.
    x, y = (
        start + (np.arange(-1, side // _CELL_PX + 2) + 0.5) * _CELL_PX - 0.5
        for start, side in zip(low, high - low, strict=True)
    )
    sources = view.to_pixels(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    merits = np.maximum(view.merits(sources), 1e-2) * np.where(view.off_surface(sources), 0.2, 1)
    cells = np.column_stack([np.nan_to_num(sources, nan=-1e6), merits]).astype(np.float32).reshape(len(y), len(x), 3)
    from_x, from_y, mine = (
        cv2.resize(plane, None, fx=_CELL_PX, fy=_CELL_PX)[_CELL_PX:, _CELL_PX:][: high[1] - low[1], : high[0] - low[0]]
        for plane in cv2.split(cells)
    )
    photo = view.shot.read()
    (width, height), surface = photo.size, photo.surface
    is_inside = (np.minimum(from_x, from_y) >= _EDGE_PX) & (from_x < width - _EDGE_PX) & (from_y < height - _EDGE_PX)
    mine = mine * is_inside
    picture = cv2.remap(photo.rgb, from_x, from_y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if surface is not None:
        nearest = partial(cv2.remap, map1=from_x, map2=from_y, interpolation=cv2.INTER_NEAREST)
        mine = mine * nearest(surface.view(np.uint8))
        # Beside what is no surface, interpolation would draw that in, as a fine line.
        picture = cv2.copyTo(picture, nearest(cv2.erode(surface.view(np.uint8), np.ones((5, 5)))), nearest(photo.rgb))
    return (slice(low[1], high[1]), slice(low[0], high[0])), picture, mine

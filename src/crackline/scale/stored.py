"""Scales from their records, so that a line can be measured anywhere in a picture long after it was inspected."""

from collections.abc import Iterable

import numpy as np
import shapely

from crackline.geometry import Floats, Mask, Points
from crackline.results import Polygons, Region, ScaleRecord
from crackline.scale.plane import PlaneScale
from crackline.scale.protocol import Scale, jacobians
from crackline.scale.stereo.scale import SurfaceScale

_INSIDE_SHARE = 0.9  # of a line. A region's edge is only as fine as the cells that it was made from
_SD_STEP = 1.3


def scale_of(record: ScaleRecord) -> Scale | None:
    """Its own mapping, whatever its regions say. None if it has none."""
    if record.surface:
        return SurfaceScale.of(record)
    return PlaneScale(record) if record.homography else None


def record_along(record: ScaleRecord, points_px: Points) -> ScaleRecord | None:
    """The scale that a line through these points of the picture is measured by. None if no one scale holds for it."""
    for region in record.regions:
        if _inside(region, points_px).mean() >= _INSIDE_SHARE:
            return region.scale
    return None if record.only_in_regions or scale_of(record) is None else record


def jacobians_at(record: ScaleRecord, points_px: Points) -> Floats:
    """As `jacobians`, each by the scale that holds at its own point. NaN where none does."""
    if record.only_in_regions:
        steps = np.full((len(points_px), 2, 2), np.nan)
    elif scale := scale_of(record):
        steps = jacobians(scale, points_px)
    else:
        steps = np.tile(record.mm_per_px * np.eye(2), (len(points_px), 1, 1))
    for region in reversed(record.regions):
        if (inside := _inside(region, points_px)).any():
            steps[inside] = jacobians_at(region.scale, points_px[inside])
    return steps


def _inside(region: Region, points_px: Points) -> Mask:
    return np.asarray(shapely.intersects_xy(shape_of(region.polygons_px), points_px))


def with_regions(
    record: ScaleRecord, regions: Iterable[tuple[ScaleRecord, Mask]], size_px: tuple[int, int], *, only: bool = True
) -> ScaleRecord:
    """Each region is a scale and a coarse map, laid over the whole picture, of where it holds."""
    outlined = tuple(
        Region(polygons_px=outline_of(cells, size_px), scale=scale) for scale, cells in regions if cells.any()
    )
    return record.model_copy(update={"regions": outlined, "only_in_regions": only})


def by_uncertainty(record: ScaleRecord, sds: Floats, size_px: tuple[int, int]) -> ScaleRecord:
    """For a stitched picture, whose one scale is known better in some places than in others.

    `sds` is a coarse map of the relative standard deviation: infinite where there is no scale, and NaN in blank parts.
    """
    levels = sd_levels(sds[np.isfinite(sds)])
    regions = ((record.model_copy(update={"relative_sd": round(level, 5)}), sds <= level) for level in levels)
    return with_regions(record, regions, size_px, only=bool(np.isinf(sds).any()))


def sd_levels(sds: Floats) -> list[float]:
    """A few rising values, of which one lies at or a little above each of these."""
    steps = np.floor(np.log(sds := sds.clip(1e-4)) / np.log(_SD_STEP))
    return [float(sds[steps == step].max()) for step in np.unique(steps)]


def outline_of(cells: Mask, size_px: tuple[int, int]) -> Polygons:
    """Of a coarse map that is laid over the whole picture."""
    rows, columns = np.nonzero(np.diff(cells, prepend=False, append=False))  # where each row's runs begin and end
    shape = shapely.union_all(shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)).simplify(0)
    return polygons_of(shapely.transform(shape, lambda points: points * size_px / cells.shape[::-1] - 0.5))


def shape_of(polygons: Polygons) -> shapely.MultiPolygon:
    return shapely.MultiPolygon([(shell, holes) for shell, *holes in polygons])


def polygons_of(shape: shapely.Geometry, digits: int = 1) -> Polygons:
    """Its parts that have an area."""
    parts = (part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area)
    rings = (
        (shapely.get_coordinates(ring).round(digits).tolist() for ring in shapely.get_rings(part)) for part in parts
    )
    return tuple(tuple(tuple(map(tuple, ring)) for ring in own) for own in rings)

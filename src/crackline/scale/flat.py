"""Regions of a picture, laid flat on the surface."""

import numpy as np
import shapely

from crackline.results import Polygons, ScaleRecord
from crackline.scale.stored import record_along, scale_of, shape_of

_STEP_PX = 16  # a lens or a curve bends a longer side


def mended(shape: shapely.Geometry) -> shapely.Geometry:
    """Fit for set operations, however it was rounded, moved or drawn, and without any part that has no area.

    >>> mended(shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])).area
    2.0
    """
    return shapely.make_valid(shape).buffer(0)


def region_of(polygons: Polygons) -> shapely.Geometry:
    return mended(shape_of(polygons))


def laid_flat(record: ScaleRecord | None, region_px: shapely.Geometry) -> shapely.Geometry | None:
    """In millimetres on the surface. None unless one scale holds all along its outline."""
    dense = region_px.segmentize(_STEP_PX)
    points = shapely.get_coordinates(dense)
    own = record_along(record, points) if record and len(points) else None
    if own is None or (scale := scale_of(own)) is None or not np.isfinite(flat := scale.to_surface(points)).all():
        return None
    return mended(shapely.set_coordinates(dense, flat))

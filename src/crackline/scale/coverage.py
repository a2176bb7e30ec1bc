"""Which part of a picture's frame was photographed."""

import shapely

from crackline.results import InputResult
from crackline.scale.stored import shape_of

_LEAST_HOLE_PX = 100  # in area. Outlines that merely touch leave slivers


def coverage(result: InputResult) -> shapely.Geometry:
    """In its pixels: what a wall's photos show between them, and the whole of any other picture."""
    if not result.photos:
        width, height = result.size_px or (1, 1)
        return shapely.box(-0.5, -0.5, width - 0.5, height - 0.5)
    return shapely.union_all([shapely.make_valid(shapely.Polygon(photo.outline_px)) for photo in result.photos])


def holes(covered: shapely.Geometry) -> list[shapely.Geometry]:
    """What is missing, although it has been photographed all round.

    >>> [hole.area for hole in holes(shapely.box(0, 0, 90, 90) - shapely.box(10, 10, 30, 40))]
    [600.0]
    """
    rings = (ring for part in shapely.get_parts(covered) if part.area for ring in part.interiors)
    return [hole for ring in rings if (hole := shapely.Polygon(ring) - covered).area >= _LEAST_HOLE_PX]


def elsewhere(result: InputResult) -> shapely.Geometry:
    """Where a wall's photos show only another surface, such as the face beyond a corner."""
    others = [shapely.make_valid(shape_of(photo.elsewhere_px)) for photo in result.photos]
    if (shown := shapely.union_all(others)).is_empty:
        return shown
    outlines = [shapely.make_valid(shapely.Polygon(photo.outline_px)) for photo in result.photos]
    return shown - shapely.union_all(shapely.difference(outlines, others))

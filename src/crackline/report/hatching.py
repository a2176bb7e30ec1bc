"""Areas as lines, for whatever has no hatching of its own."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from crackline.geometry import heading
from crackline.grade.kinds import Look, look_of
from crackline.results import Area
from crackline.scale.flat import region_of


def by_look(areas: Sequence[Area]) -> Iterator[tuple[Look, shapely.Geometry]]:
    for kind in sorted({area.kind for area in areas}):
        yield look_of(kind), shapely.union_all([region_of(area.polygons_px) for area in areas if area.kind == kind])


def hatching(region: shapely.Geometry, angles_deg: Sequence[float], spacing: float) -> shapely.MultiLineString:
    """
    >>> round(hatching(shapely.box(0, 0, 100, 100), [45], 2).length, -2)
    5000.0
    """
    lines = []
    for part in (part for part in shapely.get_parts(region) if part.area):
        corners = shapely.get_coordinates(part.envelope)
        for along, across in ((heading(angle), heading(angle + 90)) for angle in angles_deg):
            offsets = np.arange(np.floor((corners @ across).min() / spacing), (corners @ across).max() / spacing)
            ends = np.outer([(corners @ along).min(), (corners @ along).max()], along)
            lines += [*shapely.get_parts(shapely.linestrings(ends + spacing * offsets[:, None, None] * across) & part)]
    return shapely.MultiLineString([line for line in lines if line.length])

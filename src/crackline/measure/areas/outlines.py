"""Between maps of labels and the outlines of their patches."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np
import shapely
from skimage.measure import find_contours

from crackline.find.protocol import FoundAreas
from crackline.geometry import Pixels, Points
from crackline.results import Area
from crackline.scale.flat import mended, region_of
from crackline.scale.stored import polygons_of
from crackline.tiling import Window, corner_of

_SUBPIXEL_BITS = 4
_STRAIGHTENING_PX, _STRAIGHTENING_SHARE = 0.4, 0.002  # the second is of a patch's mean breadth


def outlined(found: FoundAreas, kinds: Sequence[str]) -> Iterator[Area]:
    """Each connected patch, not yet numbered. Outlines run between pixels, so those of adjoining maps meet exactly."""
    for label, kind in enumerate(kinds, 1):
        if not (marked := found.labels == label).any():
            continue
        _, patches, stats, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8), connectivity=4)
        for number, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1):
            window = slice(top, top + height), slice(left, left + width)
            own = patches[window] == number
            rings = [shapely.LineString(ring[:, ::-1] + (left - 1, top - 1)) for ring in find_contours(np.pad(own, 1))]
            polygons = polygons_of(shapely.build_area(shapely.MultiLineString(rings)).simplify(0))
            yield Area(
                area_id=0, kind=kind, polygons_px=polygons, confidence=found.probability[window][own].mean() / 255
            )


def moved(area: Area, mapping: Callable[[Points], Points], step_px: float | None = None) -> Area:
    """Give `step_px` if the mapping bends straight lines."""
    region = region_of(area.polygons_px)
    region = shapely.transform(region.segmentize(step_px) if step_px else region, mapping)
    return area.model_copy(update={"polygons_px": polygons_of(mended(region))})


def joined(pieces: Sequence[Area], least_px: float) -> tuple[Area, ...]:
    """Pieces of one kind that touch become one patch. They are numbered from the largest down.

    Patches and holes of under `least_px` pixels are dropped.
    """
    patches = []
    for kind in sorted({piece.kind for piece in pieces}):
        own = [piece for piece in pieces if piece.kind == kind]
        regions = np.array([region_of(piece.polygons_px) for piece in own])
        tree, confidences = shapely.STRtree(regions), np.array([piece.confidence or 0 for piece in own])
        for part in (part for part in shapely.get_parts(shapely.union_all(regions)) if part.area >= least_px):
            near = tree.query(part)
            confidence = np.average(confidences[near], weights=shapely.area(regions[near] & part))
            holes = [hole for hole in part.interiors if shapely.Polygon(hole).area >= least_px]
            patches.append((shapely.Polygon(part.exterior, holes), kind, round(float(confidence), 3)))
    patches.sort(key=lambda patch: (-patch[0].area, patch[0].bounds))
    return tuple(
        Area(area_id=number, kind=kind, polygons_px=polygons_of(_straightened(region)), confidence=confidence)
        for number, (region, kind, confidence) in enumerate(patches, 1)
    )


def _straightened(region: shapely.Geometry) -> shapely.Geometry:
    return region.simplify(_STRAIGHTENING_PX + _STRAIGHTENING_SHARE * 4 * region.area / region.length)


def label_map(areas: Iterable[Area], kinds: Sequence[str], window: Window) -> Pixels:
    """0 for nothing, and one more than its place in `kinds` for each patch."""
    labels, corner = np.zeros([span.stop - span.start for span in window], np.uint8), corner_of(window)
    frame = shapely.box(*corner - 2, window[1].stop + 1, window[0].stop + 1)
    for area in areas:
        # OpenCV also paints the pixels that an outline passes through.
        if not (seen := region_of(area.polygons_px) & frame).area:
            continue
        rings = shapely.get_rings(shapely.get_parts(seen.buffer(-0.45, join_style="mitre")))
        points = [
            ((shapely.get_coordinates(ring) - corner) * 2**_SUBPIXEL_BITS).round().astype(np.int32) for ring in rings
        ]
        cv2.fillPoly(labels, points, kinds.index(area.kind) + 1, shift=_SUBPIXEL_BITS)
    return labels

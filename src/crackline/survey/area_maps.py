"""areas/SOURCE.png, and a mosaic's TIFF."""

from math import prod

import shapely

from crackline.io.mosaic import mask_tiff
from crackline.io.photos import picture_bytes
from crackline.io.tiff import LARGEST_PHOTO_PIXELS
from crackline.measure.areas.outlines import label_map
from crackline.results import Georeference, InputResult
from crackline.scale.flat import region_of
from crackline.tiling import grid, whole

_WINDOW_PX = 4096


def area_maps(result: InputResult, placement: Georeference | None = None) -> dict[str, bytes]:
    """By the kind of part. There are none unless areas were looked for."""
    size_px, kinds, maps = result.size_px, result.area_kinds, {}
    if not (size_px and kinds):
        return {}
    if not result.pyramid or prod(size_px) <= LARGEST_PHOTO_PIXELS:
        maps["areas"] = picture_bytes(label_map(result.areas, kinds, whole(size_px)), ".png")
    if result.kind == "mosaic":
        tree = shapely.STRtree([region_of(area.polygons_px) for area in result.areas])
        windows = (tile.core for tile in grid(size_px, _WINDOW_PX, 0).values())
        near = (((y, x), sorted(tree.query(shapely.box(x.start, y.start, x.stop, y.stop)))) for y, x in windows)
        parts = ((window, label_map((result.areas[i] for i in own), kinds, window)) for window, own in near if own)
        maps["areas_tiff"] = mask_tiff(size_px, placement, parts)
    return maps

"""An input's picture laid flat under a drawing."""

import math

import cv2
import numpy as np
import shapely

from crackline.geometry import Floats, Pixels, project
from crackline.io import pyramid
from crackline.report.pictures import read_preview
from crackline.results import InputResult
from crackline.scale.coverage import coverage
from crackline.scale.plane import undistort
from crackline.store.folder import ResultFolder

_SUBPIXEL_BITS = 4


def is_flat(result: InputResult) -> bool:
    """Whether one homography takes the whole picture, and every crack in it, to millimetres."""
    if result.scale is None or result.scale.homography is None:
        return False
    others = (*(region.scale for region in result.scale.regions), *(crack.scale for crack in result.cracks))
    return all(each is None or each.homography == result.scale.homography for each in others)


def onto_canvas(corner: Floats, pitch: float) -> Floats:
    """3x3, from a sheet with y up to the pixels of a picture whose outer top left corner lies at `corner`.

    >>> project(onto_canvas(np.array([100, 50]), 10), np.array([[105.0, 45.0], [115.0, 25.0]])).round(9).tolist()
    [[0.0, 0.0], [1.0, 2.0]]
    """
    left, top = corner / pitch
    return np.array([[1 / pitch, 0, -left - 0.5], [0, -1 / pitch, top - 0.5], [0, 0, 1]])


def lay(folder: ResultFolder, result: InputResult, to_canvas: Floats, canvas: Pixels) -> None:
    """Paint what was photographed. `to_canvas` takes its pixels, after the lens is undone, to those of `canvas`.

    Only the tiles that are needed are read, at the level that is needed. Raises InputError for a missing picture.
    """
    lens, size_px = result.scale.lens if result.scale else None, result.size_px or (1, 1)
    frame = shapely.box(-0.5, -0.5, canvas.shape[1] - 0.5, canvas.shape[0] - 0.5)
    if len(ahead := _ahead(to_canvas, size_px)) < 3:
        return
    ideal = shapely.transform(coverage(result), lambda points: undistort(points, lens)) & shapely.Polygon(ahead)
    shown = shapely.make_valid(shapely.transform(ideal, lambda points: project(to_canvas, points))) & frame
    if not shown.area:
        return
    needed = shapely.transform(shown, lambda points: project(np.linalg.inv(to_canvas), points))
    level = max(0, math.floor(math.log2(needed.area / shown.area) / 2 + 0.01))
    low = np.zeros(2, int)
    if result.pyramid:
        level = min(level, result.pyramid.levels - 1)
        bounds, shrink = np.reshape(needed.bounds, (2, 2)) / 2**level + [[-2], [3]], float(2**level)
        low, high = np.clip(bounds, 0, pyramid.size_at(size_px, level)).astype(int)
        picture = pyramid.read_region(folder.part("views", result.source), (*low, *high), level)
    else:
        preview, by = read_preview(folder, result.source, size_px)
        picture = pyramid.within(preview, max(size_px) / 2**level)
        shrink = by * max(preview.shape) / max(picture.shape)
    from_picture = np.vstack([np.c_[shrink * np.eye(2), shrink * (low + 0.5) - 0.5], [0, 0, 1]])
    if lens:
        picture = cv2.undistort(picture, np.linalg.inv(from_picture) @ lens.matrix, np.array(lens.distortion))
    left, top, right, bottom = (round(edge + 0.5) for edge in shown.bounds)
    if (part := canvas[top:bottom, left:right]).size:
        into_part = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_canvas @ from_picture
        warped = cv2.warpPerspective(picture, into_part, part.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shown)))
        corners = [((ring - (left, top)) * 2**_SUBPIXEL_BITS).astype(np.int32) for ring in rings]
        inside = cv2.fillPoly(np.zeros(part.shape[:2], np.uint8), corners, 1, shift=_SUBPIXEL_BITS)
        np.copyto(part, warped, where=inside.view(bool)[..., None])


def _ahead(homography: Floats, size_px: tuple[int, int]) -> Floats:
    """Round the part of the picture, with a margin for its lens, that lies well short of the surface's horizon."""
    grid = np.stack(np.meshgrid(*(np.linspace(-0.25, 1.25, 61) * side for side in size_px)), axis=2).reshape(-1, 2)
    nearness = grid @ homography[2, :2] + homography[2, 2]
    return np.asarray(shapely.get_coordinates(shapely.multipoints(grid[nearness > nearness.max() / 20]).convex_hull))

"""ArUco and AprilTag targets: finding them, their corners to a fraction of a pixel, and the area that they cover."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Mask, Points, polyline_length, project, unit
from crackline.io.photos import Photo
from crackline.io.sampling import sample
from crackline.results import Lens
from crackline.scale.plane import PlaneScale, from_rectangle, undistort

DICTIONARY = cv2.aruco.DICT_4X4_50
"""That of our own sheet."""
# Each begins with the smaller ones of its kind. Of 4 x 4 bits, a thousand codes would match too much by chance.
_FAMILIES: tuple[str, ...] = ("4X4_250", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "ARUCO_MIP_36h12")
_FAMILIES += tuple(f"APRILTAG_{name}" for name in ("16h5", "25h9", "36h10", "36h11"))
CARD = (-0.25, -0.25, 1.25, 1.5)
"""Left, top, right and bottom of the printed card, in sides of its black square."""
_CELLS = 6
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
_SEARCH_PX = 2000
_SMALLEST_SIDE_PX = 30
_PAPER_REACH, _PAPER_PX_PER_SIDE = 9, 24


def find_markers(photo: Photo) -> list[Points]:
    """The four corners of each target, the largest first."""
    shrink = _shrink(photo)
    if min(photo.size) < _SMALLEST_SIDE_PX * shrink:
        return []
    grey = cv2.cvtColor(cv2.resize(photo.rgb, None, fx=1 / shrink, fy=1 / shrink), cv2.COLOR_RGB2GRAY)
    parameters = cv2.aruco.DetectorParameters()
    parameters.errorCorrectionRate = 0  # a guessed target would be a wrong scale
    parameters.maxErroneousBitsInBorderRate = 0.05
    parameters.adaptiveThreshWinSizeMin = parameters.adaptiveThreshWinSizeMax = 31
    parameters.adaptiveThreshConstant = 14
    parameters.minMarkerDistanceRate, parameters.minDistanceToBorder = 0.02, 1  # or the card's outline hides its square
    parameters.perspectiveRemovePixelPerCell, parameters.perspectiveRemoveIgnoredMarginPerCell = 10, 0.3
    families = [cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}")) for name in _FAMILIES]
    found, *_ = cv2.aruco.ArucoDetector(families, parameters).detectMarkersMultiDict(grey)
    markers = [(corners.reshape(4, 2).astype(float) + 0.5) * shrink - 0.5 for corners in found]
    return sorted((corners for corners in markers if _side(corners) >= _SMALLEST_SIDE_PX), key=_side, reverse=True)


def _shrink(photo: Photo) -> int:
    return max(1, round(max(photo.size) / _SEARCH_PX))


def _side(corners: Points) -> float:
    return polyline_length(corners[[0, 1, 2, 3, 0]]) / 4


def from_markers(photo: Photo, markers: Sequence[Points], side_mm: float, lens: Lens | None) -> PlaneScale:
    if not markers:
        raise NoScaleError(
            f"no target was found. It must be whole, flat and at least {_SMALLEST_SIDE_PX * _shrink(photo)} px across"
        )
    corners, corner_sd_px = _refined(photo, markers[0], lens)
    scale = from_rectangle(corners, (side_mm, side_mm), "ArUco target", corner_sd_px, photo.size, lens)
    for other in markers[1:]:
        if not abs(_side(scale.to_surface(other)) / side_mm - 1) < 0.1:
            raise NoScaleError("it shows targets that differ in size or lie on different surfaces")
    return scale


def _refined(photo: Photo, corners: Points, lens: Lens | None) -> tuple[Points, float]:
    """Undistorted corners, where lines fitted to the four edges cross, and their standard deviation."""
    reach_px = float(np.clip(0.4 * min(np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1)) / _CELLS, 2.5, 12))
    for _ in range(2):
        edges = [_edge_points(photo, corners[i], corners[(i + 1) % 4], reach_px) for i in range(4)]
        corners, _ = _crossings(edges)
    corners, scatter_px = _crossings([undistort(edge, lens) for edge in edges])
    if scatter_px > 0.5 + 0.003 * _side(corners):
        raise NoScaleError("the target's edges are not straight: it is bent, or partly hidden")
    return corners, float(np.hypot(0.03, 0.5 * scatter_px))


def _edge_points(photo: Photo, start: Floats, end: Floats, reach_px: float) -> Points:
    """Where the step from black to white lies. In linear light, blur does not move it."""
    stations = np.linspace(start, end, 60)[5:-5]
    outward = unit(end - start)[::-1] * (1, -1)
    offsets = np.linspace(-reach_px, reach_px, 33)
    light = sample(photo, stations[:, None] + offsets[:, None] * outward)
    black, white = light[:, :3].mean(axis=1, keepdims=True), light[:, -3:].mean(axis=1, keepdims=True)
    whiteness = np.trapezoid((light - black) / np.maximum(white - black, 1e-3), offsets, axis=1)
    points = stations + (reach_px - whiteness)[:, None] * outward
    points = points[np.isfinite(whiteness)]
    if len(points) < 20:
        raise NoScaleError("the target runs off the picture")
    return np.asarray(points)


def _crossings(edges: Sequence[Points]) -> tuple[Points, float]:
    lines, scatters = [], []
    for points in edges:
        dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0.3, 1e-3, 1e-4).ravel().astype(float)
        lines.append(np.array([-dy, dx, dy * x - dx * y]))
        scatters.append(1.48 * np.median(np.abs(points @ lines[-1][:2] + lines[-1][2])))
    crossings = np.cross(np.roll(lines, 1, axis=0), lines)
    return crossings[:, :2] / crossings[:, 2:], float(max(scatters))


def covered(photo: Photo, markers: Sequence[Points]) -> Mask:
    """Each target's card, and the rest of its sheet if that was not cut away."""
    area = np.zeros(photo.rgb.shape[:2], np.uint8)
    for corners in markers:
        to_picture = cv2.getPerspectiveTransform(_SQUARE, corners.astype(np.float32))
        outline = project(to_picture, _paper(photo, to_picture))
        hull = cv2.convexHull(np.clip(outline[np.isfinite(outline[:, 0])], -1e5, 1e5).round().astype(np.int32))
        cv2.fillConvexPoly(area, hull, 1)
        cv2.polylines(area, [hull], True, 1, int(9 + 0.06 * _side(corners)))  # the paper's edge casts a shadow
    return area.view(bool)


def _paper(photo: Photo, to_picture: Floats) -> Points:
    """Points round the white paper, in sides of the square. Unless it is shaped like a sheet, just the card."""
    count = (2 * _PAPER_REACH + 1) * _PAPER_PX_PER_SIDE
    to_sides = np.array(
        [[1 / _PAPER_PX_PER_SIDE, 0, -_PAPER_REACH], [0, 1 / _PAPER_PX_PER_SIDE, -_PAPER_REACH], [0, 0, 1]]
    )
    flat = cv2.warpPerspective(photo.rgb, to_picture @ to_sides, (count, count), flags=cv2.WARP_INVERSE_MAP)
    grey = cv2.medianBlur(flat.min(axis=2), 3)
    first, last = _PAPER_REACH * _PAPER_PX_PER_SIDE - 2, (_PAPER_REACH + 1) * _PAPER_PX_PER_SIDE + 2
    rim = np.zeros(grey.shape, np.uint8)
    cv2.rectangle(rim, (first, first), (last, last), 1)
    white = cv2.morphologyEx((grey > 0.88 * np.median(grey[rim > 0])).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    _, labels = cv2.connectedComponents(cv2.morphologyEx(white, cv2.MORPH_OPEN, np.ones((3, 3))))
    paper = np.argwhere(labels == np.bincount(labels[rim > 0], minlength=2)[1:].argmax() + 1)[:, ::-1].astype(np.int32)
    if len(paper):
        outline = project(to_sides, cv2.convexHull(paper).reshape(-1, 2))
        (left, top), (right, bottom) = outline.min(axis=0), outline.max(axis=0)
        is_centred = abs(left + right - 1) < 0.15 * (right - left)
        is_our_sheet = 1.25 < (bottom - top) / (right - left) < 1.46 and -1.2 < top < -0.3
        is_a_margin = abs(top + bottom - 1) < 0.3 and max(right - left, bottom - top) < 2.2
        if is_centred and (is_our_sheet or is_a_margin):
            # Its box, since the filters round its corners, and one that is left bare looks like a crack.
            low, high = np.array([[left, top], [right, bottom]]) + np.array([[-0.5], [0.5]]) / _PAPER_PX_PER_SIDE
            return np.vstack([low + _SQUARE * (high - low), _SQUARE])
    return np.array(CARD)[[[0, 1], [2, 1], [2, 3], [0, 3]]]

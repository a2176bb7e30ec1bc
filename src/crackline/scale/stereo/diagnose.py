"""Why a pair does not match along its rows, found from features that are matched anywhere."""

from dataclasses import replace

import cv2
import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Pixels, Points
from crackline.io.rigs import Rig
from crackline.register.features import even_contrast, features_of, matched
from crackline.scale.stereo.optics import WORKING_WIDTH_PX, Rectifier, rays, rectifier_for

_LEAST_MATCHES = 15


class OutOfLineError(NoScaleError):
    """The rows of the two views do not line up."""


def stale_calibration(row_error_px: float, remedy: str = "Calibrate again") -> OutOfLineError:
    return OutOfLineError(
        f"the two views are {row_error_px:.1f} px out of line vertically, so the calibration is stale or another "
        "rig's, or the views were not taken at the same instant",
        remedy,
    )


def are_swapped(rig: Rig, left: Pixels, right: Pixels, most_row_error: float) -> bool:
    """Raises NoScaleError if the views do not line up either way round. `most_row_error` is in radians."""
    size = (left.shape[1], left.shape[0])
    first, second = _matched_features(left, right)
    if len(first) < _LEAST_MATCHES:
        return False
    rectifier, focal_px = rectifier_for(rig, size), rig.left.matrix[0, 0]
    if np.median(np.linalg.norm(first - second, axis=1)) < 0.2:
        raise NoScaleError("the left and the right picture are the same")
    disparity, row_error = _typical_gaps(rectifier, first, second)
    swapped = disparity < 0
    if swapped:
        first, second = second, first
        disparity, row_error = _typical_gaps(rectifier, first, second)
    if row_error <= most_row_error:
        return swapped
    if _typical_gaps(Rectifier(replace(rig, rotation=rig.rotation.T), size), first, second)[1] <= most_row_error:
        raise stale_calibration(
            row_error * focal_px, "They do line up if its R is transposed, as one copied from MATLAB needs"
        )
    raise stale_calibration(row_error * focal_px)


def _typical_gaps(rectifier: Rectifier, left: Points, right: Points) -> tuple[float, float]:
    """The median disparity and row error, in radians."""

    def rectified(index: int, points: Points) -> Floats:
        turned = rays((rectifier.rig.left, rectifier.rig.right)[index], points) @ rectifier.turns[index].T
        return np.asarray(turned[:, :2] / turned[:, 2:])

    gaps = rectified(0, left) - rectified(1, right)
    return float(np.median(gaps[:, 0])), float(np.median(np.abs(gaps[:, 1])))


def _matched_features(left: Pixels, right: Pixels) -> tuple[Points, Points]:
    zoom = min(1.0, WORKING_WIDTH_PX / left.shape[1])
    found = []
    for picture in (left, right):
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        found.append(features_of(even_contrast(grey, 31), 1000))
    first, second = matched(found[0], found[1], ratio=0.7)
    # Chance matches lie at any height. True ones, even on a knocked rig, lie near their own row.
    near = np.abs(first[:, 1] - second[:, 1]) < 0.15 * zoom * left.shape[0]
    return (first[near] + 0.5) / zoom - 0.5, (second[near] + 0.5) / zoom - 0.5

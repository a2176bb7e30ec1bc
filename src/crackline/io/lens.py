"""One camera's calibration, from an OpenCV YAML, XML or JSON file."""

from pathlib import Path

import cv2
import numpy as np

from crackline.errors import NoScaleError, UsageError
from crackline.io.photos import Photo
from crackline.io.text import read_text
from crackline.results import Lens


def read_lens(path: Path) -> Lens:
    """`image_width`, `image_height`, and `M1` with `D1` or `camera_matrix` with `distortion_coefficients`."""
    try:
        storage = cv2.FileStorage(read_text(path, 10**6).content, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        names = (
            ("M1", "D1") if storage.getNode("camera_matrix").empty() else ("camera_matrix", "distortion_coefficients")
        )
        matrix, distortion = (np.array(storage.getNode(name).mat(), float) for name in names)
        size = [round(storage.getNode(name).real()) for name in ("image_width", "image_height")]
        is_fisheye = storage.getNode("fisheye_model").real() == 1
    except (OSError, ValueError, SystemError, cv2.error) as error:
        raise UsageError(f"{path}: not a readable OpenCV calibration file: {error}") from error
    if is_fisheye:
        raise UsageError(f"{path}: the fisheye lens model is not supported")
    if matrix.shape != (3, 3) or distortion.size not in (4, 5, 8, 12, 14) or min(size) <= 0:
        raise UsageError(
            f"{path}: it needs image_width, image_height, a 3x3 {names[0]} and 4 to 14 values in {names[1]}"
        )
    if matrix[2].tolist() != [0, 0, 1] or not (
        np.isfinite([*matrix.flat, *distortion.flat]).all() and min(matrix.diagonal()) > 0
    ):
        raise UsageError(f"{path}: {names[0]} must be [fx 0 cx; 0 fy cy; 0 0 1], with finite values. Is it transposed?")
    return Lens(size_px=size, matrix=matrix.tolist(), distortion=distortion.ravel().tolist())


def lens_for(photo: Photo, lens: Lens) -> Lens:
    """The calibration of the sensor as it lies in the file, turned upright with the photo."""
    (fx, _, cx), (_, fy, cy), _ = lens.matrix
    (width, height), (k1, k2, p1, p2, *rest) = lens.size_px, lens.distortion
    if photo.orientation >= 5:
        fx, fy, cx, cy, width, height, p1, p2 = fy, fx, cy, cx, height, width, p2, p1
    if photo.orientation in (2, 3, 6, 7):
        cx, p2 = width - 1 - cx, -p2
    if photo.orientation in (3, 4, 7, 8):
        cy, p1 = height - 1 - cy, -p1
    if (width, height) != photo.size:
        raise NoScaleError(
            "the lens was calibrated at {} x {} px, and the photo is {} x {} px".format(width, height, *photo.size)
        )
    if photo.orientation > 1 and any(rest[4:]):
        raise NoScaleError("the photo is rotated, and the lens's prism and tilt terms cannot be turned with it")
    return Lens(size_px=photo.size, matrix=((fx, 0, cx), (0, fy, cy), (0, 0, 1)), distortion=(k1, k2, p1, p2, *rest))

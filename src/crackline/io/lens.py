"""One camera's calibration."""

from pathlib import Path

from crackline.errors import NoScaleError
from crackline.io.calibration import naming, read_document
from crackline.io.photos import Photo
from crackline.results import Lens


def read_lens(path: Path) -> Lens:
    """`image_width`, `image_height`, and `M1` with `D1` or `camera_matrix` with `distortion_coefficients`."""
    with naming(path):
        document = read_document(path)
        document.check_pinhole()
        names = ("camera_matrix", "distortion_coefficients") if "camera_matrix" in document else ("M1", "D1")
        camera, distortion, size = document.matrix(names[0]), document.numbers(names[1]), document.stated_size()
        if distortion.size not in (4, 5, 8, 12, 14) or not size or min(size) <= 0:
            raise ValueError(f"it needs image_width, image_height, and 4, 5, 8, 12 or 14 values in {names[1]}")
        if camera[2].tolist() != [0, 0, 1] or min(camera.diagonal()) <= 0:
            raise ValueError(f"{names[0]} must be [fx 0 cx; 0 fy cy; 0 0 1]. Is it transposed?")
    return Lens(size_px=size, matrix=camera.tolist(), distortion=distortion.tolist())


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

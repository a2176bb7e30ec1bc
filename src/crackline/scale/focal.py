"""A scale from the distance to the surface and the camera's focal length."""

import numpy as np
from PIL.ExifTags import Base as Tag

from crackline.errors import NoScaleError
from crackline.io.photos import Photo
from crackline.results import Lens
from crackline.scale.plane import PlaneScale, uniform

_FULL_FRAME_DIAGONAL_MM = 43.27
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_SENSOR_WIDTHS_MM = np.array([6.17, 7.5, 13.2, 17.3, 22.3, 23.5, 27.9, 36.0, 43.8, 53.4])
_ASPECTS = np.array([4 / 3, 3 / 2])
_EXIF_SD, _CALIBRATED_SD = 0.04, 0.015  # a nominal focal length is rounded, and changes with focus
_DISTANCE_SD_MM = 10.0


def from_distance(photo: Photo, distance_mm: float, lens: Lens | None) -> PlaneScale:
    """For a square-on camera, with `distance_mm` from the surface to the lens."""
    from_tape = _DISTANCE_SD_MM / distance_mm
    if lens:
        pitch = distance_mm / lens.matrix[0][0], distance_mm / lens.matrix[1][1]
        return uniform(pitch, "distance and lens calibration", float(np.hypot(_CALIBRATED_SD, from_tape)), lens)
    focal_mm = _number(photo, Tag.FocalLength)
    if distance_mm < 3 * focal_mm:
        raise NoScaleError(f"{distance_mm:g} mm is too close for a {focal_mm:g} mm lens", "Is the distance in metres?")
    mm_per_px = (distance_mm - focal_mm) / _focal_px(photo)  # the thin-lens equation
    return uniform((mm_per_px,) * 2, "distance and EXIF focal length", float(np.hypot(_EXIF_SD, from_tape)))


def _number(photo: Photo, tag: int) -> float:
    try:
        return float(np.nan_to_num(float(photo.exif.get(tag, 0))))
    except (TypeError, ValueError):
        return 0.0


def _focal_px(photo: Photo) -> float:
    """EXIF outlives cropping and resizing, so it is believed only where the picture still fits it."""
    long_px, aspect = max(photo.size), max(photo.size) / min(photo.size)
    if _number(photo, Tag.DigitalZoomRatio) > 1.01:
        raise NoScaleError("it was taken with digital zoom, which EXIF focal lengths may or may not include")
    taken = sorted(_number(photo, tag) for tag in (Tag.ExifImageWidth, Tag.ExifImageHeight))
    equivalent_mm = _number(photo, Tag.FocalLengthIn35mmFilm)
    is_reshaped = taken[0] and abs(taken[1] / taken[0] / aspect - 1) > 0.005
    if is_reshaped or (equivalent_mm and min(abs(aspect / _ASPECTS - 1)) > 0.015):
        raise NoScaleError("it seems to have been cropped, so its EXIF focal length no longer gives its field of view")
    if equivalent_mm:
        return equivalent_mm * float(np.hypot(*photo.size)) / _FULL_FRAME_DIAGONAL_MM
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(int(_number(photo, Tag.FocalPlaneResolutionUnit) or 2), np.inf)
    px_per_mm = _number(photo, Tag.FocalPlaneXResolution) / unit_mm
    if not (px_per_mm and _number(photo, Tag.FocalLength)):
        raise NoScaleError("its EXIF data gives no focal length and sensor size")
    # An editor that resizes a photo rewrites its size but not its pitch, which then passes for a smaller sensor's.
    if Tag.Software in photo.exif or not taken[1]:
        raise NoScaleError("its EXIF pixel pitch cannot be trusted, since the photo may have been resized")
    if np.abs(taken[1] / px_per_mm / _SENSOR_WIDTHS_MM - 1).min() > 0.025:
        raise NoScaleError("it seems to have been resized or cropped: its EXIF pixel pitch fits no known sensor")
    return _number(photo, Tag.FocalLength) * px_per_mm * long_px / taken[1]

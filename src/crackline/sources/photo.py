"""A photo, from a file or an array."""

from dataclasses import replace

import numpy as np

from crackline.dates import taken_at
from crackline.errors import InputError, NoScaleError
from crackline.geometry import Mask
from crackline.io.lens import lens_for
from crackline.io.masks import crack_pixels, read_ignored, read_mask
from crackline.io.photos import MAX_PIXELS, Photo, photo_from_array, read_photo
from crackline.io.tiff import is_geotiff
from crackline.notices import GeoExtraMissing, NoScale
from crackline.options import Curve
from crackline.scale.choice import scale_for
from crackline.scale.marker import find_markers
from crackline.sources.scene import Given, InMemory, Scene, without
from crackline.sources.wall.framing import framing_of


def open_photo(given: Given) -> Scene:
    photo = read_photo(given.files[0], curve=given.options["curve"])
    if is_geotiff(given.files[0]):  # with the extra, it would be a mosaic
        photo = replace(photo, notices=(*photo.notices, GeoExtraMissing()))
    return photo_scene(given, photo)


def open_array(given: Given, array: np.ndarray, mask: np.ndarray | None) -> Scene:
    photo = _array_photo(array, given.source, given.options["curve"] or "gamma")
    if mask is not None and mask.shape[:2] != array.shape[:2]:
        raise InputError("masks", f"its shape {mask.shape} does not match the picture's {array.shape}")
    if mask is not None and not (mask.dtype == bool and mask.ndim == 2):
        mask = crack_pixels(_array_photo(mask, "masks"), "masks")
    return photo_scene(given, photo, mask)


def photo_scene(given: Given, photo: Photo, mask: Mask | None = None) -> Scene:
    if given.masks:
        mask = read_mask(given.masks, photo.size)
    ignored = read_ignored(given.ignored, photo.size) if given.ignored else None
    photo = without(replace(photo, tone=given.options["tone"]), ignored)
    targets, scale, notices = find_markers(photo), None, photo.notices
    try:
        scale = scale_for(given.options, photo, targets, given.lens and lens_for(photo, given.lens)).record
    except NoScaleError as error:
        notices += (NoScale.of(error),)
    return Scene(
        given,
        "photo",
        InMemory(photo),
        scale,
        notices=notices,
        taken=taken_at(photo.exif),
        marks=None if mask is None else mask.__getitem__,
        targets=targets,
        is_in_file=given.options["curve"] != "linear",  # review and the report read a file as it stands
        framing=framing_of(given, photo, targets, scale),
    )


def _array_photo(array: np.ndarray, name: str, curve: Curve = "gamma") -> Photo:
    if np.prod(array.shape[:2]) > MAX_PIXELS:
        raise InputError(name, f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        return photo_from_array(array, curve)
    except (ValueError, TypeError) as error:
        raise InputError(name, str(error)) from error

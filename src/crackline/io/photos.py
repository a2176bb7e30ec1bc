"""Picture files as upright 8-bit RGB on the sRGB curve."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from crackline.errors import InputError, UsageError, needs_extra
from crackline.geometry import Mask, Pixels
from crackline.io.atomic import write_atomic
from crackline.io.colour import Tone
from crackline.io.icc import Curve, curve_of, inks_to_srgb
from crackline.notices import Notices, SeveralPictures

MAX_PIXELS = 250_000_000
_BAND_BYTES = 1 << 18
PICTURE_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".tif",
        ".tiff",
        ".bmp",
        ".webp",
        ".avif",
        ".gif",
        ".pgm",
        ".ppm",
        ".jp2",
        ".heic",
        ".heif",
    }
)
RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"})
_RANGES = (1, 3, 15, 63, 255, 1023, 4095, 16383, 65535)
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "GIF", "PPM", "JPEG2000")

# Pillow's own guard stops at 179 MP, below our limit.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True)
class Photo:
    rgb: Pixels
    surface: Mask | None = None
    """False where the picture is transparent or is to be ignored. None when all of it is surface."""
    exif: Mapping[int, Any] = field(default_factory=dict)
    orientation: int = 1
    """The EXIF orientation that has been undone."""
    notices: Notices = ()
    tone: Tone = "camera"

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]


def read_photo(path: Path, *, as_stored: bool = False) -> Photo:
    """Decode a picture. Raises InputError, with the cause, for any file that cannot be decoded whole.

    `as_stored` ignores its colour profile, for masks, whose values are labels and not light.
    """
    if path.suffix.lower() in RAW_SUFFIXES:
        raise InputError(path, "a camera raw file. Develop it into a JPEG or TIFF of the same name")
    try:
        if path.stat().st_size == 0:
            raise InputError(path, "the file is empty")
        with Image.open(path, formats=_heif(path) if path.suffix.lower() in (".heic", ".heif") else _FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _decode(image, path, as_stored)
    except Image.DecompressionBombError as error:
        raise InputError(path, f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise InputError(
            path, "not a readable picture: it is damaged, or of a format other than " + ", ".join(_FORMATS)
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(path, f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _heif(path: Path) -> list[str]:
    try:
        with needs_extra("heic"):
            import pillow_heif
    except UsageError as error:
        raise InputError(path, str(error)) from error
    pillow_heif.register_heif_opener()
    return ["HEIF", *_FORMATS]


def _decode(image: Image.Image, path: Path, as_stored: bool) -> Photo:
    is_deep = ";16" in str(getattr(image, "tile", ""))
    is_deep_colour = is_deep and image.mode == "RGB"
    is_tiff = image.format == "TIFF"
    exif = image.getexif()
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    orientation = tags.get(ExifTags.Base.Orientation, 1)
    pages = getattr(image, "n_frames", 1) if image.format != "MPO" else 1  # a phone's extra frames are previews
    ImageOps.exif_transpose(image, in_place=True)
    curve = None
    if "icc_profile" in image.info and not as_stored and image.mode != "LAB":
        profile = image.info["icc_profile"]
        profile = profile if isinstance(profile, bytes) else b""  # Pillow gives None for one that it cannot unpack
        if image.mode == "CMYK" and profile[16:20] == b"CMYK":
            image = inks_to_srgb(image, profile)
        else:
            curve = curve_of(profile)
    if not image.mode.startswith(("I", "F")):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    if curve:
        bits = int(np.max(tags.get(ExifTags.Base.BitsPerSample, 0))) if is_tiff else 0
        photo = _by_curve(_samples(image), curve, bits or (16 if is_deep else 0), path)
    else:
        photo = photo_from_array(_samples(image))
    # Pillow keeps only the top 8 bits of 16-bit colour, which leaves next to nothing of a camera's 12.
    if is_deep_colour and not curve and np.mean(photo.rgb >= 64) <= 0.001:
        deep = _deep_colour(path)
        if deep is None or deep.shape != photo.rgb.shape:
            raise ValueError("its colours use only the lower of their 16 bits, in a layout that we cannot decode")
        photo = photo_from_array(deep)
    notices = (SeveralPictures(count=pages),) if pages > 1 else ()
    return Photo(photo.rgb, photo.surface, tags, orientation if orientation in range(1, 9) else 1, notices)


def _deep_colour(path: Path) -> np.ndarray | None:
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB)


def _by_curve(samples: np.ndarray, curve: Curve, bits: int, path: Path) -> Photo:
    """A profile describes the whole range that the file can hold, so a dark picture is not taken for a 12-bit one."""
    if samples.ndim == 2:
        white = 2 ** (bits or 16) - 1 if samples.dtype.name == "uint16" else _full_range(samples)
        return photo_from_array(curve.apply(samples[..., None], white))
    photo = photo_from_array(samples)
    if bits != 16:
        return Photo(curve.apply(photo.rgb, 255), photo.surface)
    deep = _deep_colour(path)
    # OpenCV scrambles some layouts without a word, so its top 8 bits must be Pillow's.
    if (
        deep is None
        or deep.shape != photo.rgb.shape
        or np.abs((deep[::7, ::7] >> 8) - 1.0 * photo.rgb[::7, ::7]).max() > 1
    ):
        raise ValueError("its profile needs all 16 bits, in a layout that we cannot decode. Export it again as sRGB")
    return Photo(curve.apply(deep, 65535), photo.surface)


def _samples(image: Image.Image) -> np.ndarray:
    """Copied in bands that stay in the cache. At one go, Pillow would hold the picture three times over."""
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    samples = np.empty((image.height, *first.shape[1:]), first.dtype)
    rows = max(1, _BAND_BYTES // first.nbytes)
    for top in range(0, image.height, rows):
        samples[top : top + rows] = image.crop((0, top, image.width, min(image.height, top + rows)))
    return samples


def photo_from_array(array: np.ndarray) -> Photo:
    """Take grey, RGB or RGBA samples: 8-bit, deeper integers, or floats from 0 to 1."""
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise ValueError(f"a picture has the shape (height, width) or (height, width, 3 or 4), not {array.shape}")
    surface = None
    if array.shape[2] == 4:
        opaque = array[..., 3] > array[..., 3].max() / 2
        surface, array = None if opaque.all() else opaque, array[..., :3]
    array = _eight_bit(array)
    return Photo(np.ascontiguousarray(np.broadcast_to(array, (*array.shape[:2], 3))), surface)


def _eight_bit(array: np.ndarray) -> Pixels:
    if array.dtype == np.uint8:
        return array
    array = np.nan_to_num(array.astype(np.float32), copy=False)
    array *= 255 / _full_range(array)
    return array.round(out=array).clip(0, 255, out=array).astype(np.uint8)


def _full_range(array: np.ndarray) -> int:
    # Cameras put 10, 12 or 14 bits in a 16-bit file, so the range is the smallest that holds the data.
    # Hot pixels and overshoot are clipped, and black or white fill says nothing of the range.
    telling = array[(array > 0) & (array < _RANGES[-1])]
    full_range = next(top for top in _RANGES if np.count_nonzero(telling > top) <= 0.001 * telling.size)
    if array.max() > _RANGES[-1] or array.min() < -full_range / 4:
        raise ValueError(f"its samples run from {array.min():g} to {array.max():g}, outside 0 to 65535")
    return full_range


def write_picture(path: Path, pixels: Pixels | Mask) -> None:
    """Save RGB, grey or a mask (as 0/255), as PNG or JPEG by the suffix."""
    write_atomic(path, picture_bytes(pixels, path.suffix))


def picture_bytes(pixels: Pixels | Mask, suffix: str) -> bytes:
    if pixels.dtype == bool:  # run lengths alone pack a mask, several times faster
        options = [
            cv2.IMWRITE_PNG_FILTER,
            cv2.IMWRITE_PNG_FILTER_NONE,
            cv2.IMWRITE_PNG_STRATEGY,
            cv2.IMWRITE_PNG_STRATEGY_RLE,
        ]
        return cv2.imencode(suffix, pixels.view(np.uint8) * 255, options if suffix == ".png" else [])[1].tobytes()
    stream = io.BytesIO()
    if suffix == ".png":
        Image.fromarray(pixels).save(stream, "PNG", compress_level=2)
    else:
        Image.fromarray(pixels).save(stream, "JPEG", quality=88)
    return stream.getvalue()

"""Picture files as upright 8-bit RGB on the sRGB curve."""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from crackline.errors import InputError, needs_extra
from crackline.geometry import Mask, Pixels
from crackline.io.atomic import write_atomic
from crackline.io.icc import curve_of
from crackline.io.samples import Stored, eight_bit, from_pillow, upright, white_level
from crackline.io.stills import tagged_curve, with_declared_curve
from crackline.io.tiff import ORIENTATION, read_tiff, tiff_size
from crackline.io.undeclared import assumed_curve, check_was_eight_bit
from crackline.io.unread import UNREAD
from crackline.notices import FlashFired, Notices, SeveralPictures, TakenAsLinear
from crackline.options import Curve, Tone

MAX_PIXELS = 250_000_000
PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".avif", ".gif", ".pgm", ".ppm"}
    | {".jp2", ".j2k", ".pnm", ".mpo", ".heic", ".heif", ".hif"}
)
FLASH_TAG = ExifTags.Base.Flash
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "GIF", "PPM", "JPEG2000")
_SRGB = 1  # in EXIF's ColorSpace
_JPEG_END = b"\xff\xd9"
_SCAN_OF_THREE = b"\xff\xda\x00\x0c\x03"  # how the 14-byte header of a scan of all three colours begins (T.81, B.2.3)
_JPEG_FILL = 127, 128  # libjpeg paints mid-grey from an early end marker on
_JPEG_PADDING = b"\xff\x00" * 8  # libjpeg reads 64 bits ahead, so it needs these or the end marker to finish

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

    @property
    def has_flashed(self) -> bool:
        """Whether EXIF says that the flash fired, which is its tag's lowest bit. The others are the flash's mode."""
        flash = self.exif.get(FLASH_TAG)
        return isinstance(flash, int) and flash % 2 == 1

    def cropped(self, window: tuple[slice, slice]) -> "Photo":
        """It shares its pixels with this one."""
        return replace(self, rgb=self.rgb[window], surface=None if self.surface is None else self.surface[window])


def read_photo(path: Path, *, as_stored: bool = False, curve: Curve | None = "gamma") -> Photo:
    """Decode a picture. Raises InputError, with the cause, for any file that cannot be decoded whole.

    `as_stored` ignores its colour profile, for masks, whose values are labels and not light. `curve` is for a file that
    declares none. With None, such a file is refused unless it is plainly an ordinary picture.
    """
    if cause := UNREAD.get(path.suffix.lower()):
        raise InputError(path, cause)
    try:
        if path.stat().st_size == 0:
            raise InputError(path, "the file is empty")
        with path.open("rb") as file:
            is_tiff = file.read(4) in TiffImagePlugin.PREFIXES
        stored = read_tiff(path, MAX_PIXELS, as_stored=as_stored) if is_tiff else _read_other(path, as_stored)
        return _developed(replace(stored, declares_curve=True) if as_stored else stored, curve)
    except Image.DecompressionBombError as error:
        raise InputError(path, f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        cause = "not a readable picture: it is damaged, or of a format other than " + ", ".join(_FORMATS)
        raise InputError(path, cause) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        raise InputError(path, f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def stored_size(path: Path) -> tuple[int, int]:
    """From the header alone, before any orientation. Zeros for a file that cannot be read."""
    if not any(size := tiff_size(path)):
        with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
            size = image.size
    return size


def _read_other(path: Path, as_stored: bool) -> Stored:
    if is_heif := path.suffix.lower() in (".heic", ".heif", ".hif"):
        with needs_extra("heic"):
            import pillow_heif
        pillow_heif.register_heif_opener()
    with Image.open(path, formats=("HEIF", *_FORMATS) if is_heif else _FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        # Pillow gives None for a profile that it cannot unpack.
        profile = image.info["icc_profile"] or b"" if "icc_profile" in image.info and not as_stored else None
        is_jpeg = image.format in ("JPEG", "MPO")
        stored = _jpeg(path, profile) if is_jpeg else _deep(image, path, profile) or from_pillow(image, profile)
        exif = image.getexif()
        pictures = 1 if is_jpeg else getattr(image, "n_frames", 1)  # a phone's extra frames are previews
        return replace(
            stored if as_stored else with_declared_curve(path, image, stored),
            tags={**exif, **exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base.XMLPacket: image.info.get("xmp")},
            pictures=pictures,
            turned=image.info.get("original_orientation") or 1,
        )


def _deep(image: ImageFile.ImageFile, path: Path, profile: bytes | None) -> Stored | None:
    """Pillow keeps only the top 8 bits of 16-bit colour, which leaves next to nothing of a camera's 12."""
    layout = image.tile[0].args if image.format in ("PNG", "PPM") else ""
    top = layout[1] if isinstance(layout, tuple) and len(layout) == 2 else 0  # a PPM's maxval
    if image.format == "JPEG2000" and image.mode in ("LA", "RGB", "RGBA"):
        return Stored(imagecodecs.jpeg2k_decode(path.read_bytes(), planar=False))
    if image.format == "HEIF" and image.info["bit_depth"] > 8:
        import pillow_heif

        return Stored(np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False)), profile=profile)
    if top <= 255 and layout not in ("RGB;16B", "RGBA;16B", "LA;16B"):
        return None
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise ValueError("it is damaged or cut short")
    return Stored(samples[..., [2, 1, 0, 3][: samples.shape[2]]] if samples.ndim == 3 else samples, top, profile)


def _jpeg(path: Path, profile: bytes | None) -> Stored:
    """Its rows decide whether it is whole, and not its end marker, which some cameras omit and repair tools add."""
    content = path.read_bytes()
    image = JpegImageFile(stream := io.BytesIO(content + _JPEG_PADDING))  # `Image.open` would rewind a phone's MPO
    start, is_progressive = stream.tell(), image.info.get("progressive")
    end = content.find(_JPEG_END, start)  # previews lie before the rows, and phones' trailers after the marker
    # Straight into an array takes half the time, but does not say what is missing. In a single scan that shows as fill.
    if end > 0 and image.mode == "RGB" and not is_progressive and content.startswith(_SCAN_OF_THREE, start - 14):
        with suppress(imagecodecs.Jpeg8Error):
            samples = imagecodecs.jpeg8_decode(content)
            if not np.isin(samples[-1, -1], _JPEG_FILL).all():
                return Stored(samples, profile=profile)
    image.load()
    # Without an early marker, libjpeg runs out of data instead of filling in.
    if end > 0 and np.isin(image.getpixel((-1, -1)) or 0, _JPEG_FILL).all() and not is_progressive:
        JpegImageFile(io.BytesIO(content[:end] + _JPEG_PADDING)).load()
    return from_pillow(image, profile)


def photo_from_array(array: np.ndarray, curve: Curve = "gamma") -> Photo:
    """Take grey, RGB or RGBA samples: 8-bit, deeper integers, or floats from 0 to 1."""
    if array.size == 0 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"a picture has the shape (height, width) or (height, width, 3 or 4), not {array.shape}")
    return _developed(Stored(array), curve)


def _developed(stored: Stored, given: Curve | None) -> Photo:
    """Settles transparency, depth, curve and orientation, whichever library decoded the file."""
    samples, surface = np.atleast_3d(stored.samples), None
    if samples.shape[2] in (2, 4):
        samples, alpha = samples[..., :-1], samples[..., -1]
        surface = alpha > (opaque := np.nanmax(alpha)) / 2
        if stored.is_premultiplied:
            opaque = 255 if alpha.dtype == np.uint8 else opaque  # even if no pixel reaches it
            feathered = surface & (alpha < opaque)
            samples[feathered] = np.minimum(samples[feathered] / alpha[feathered][:, None], 1) * opaque
    if samples.dtype.kind == "f":
        surface = np.isfinite(samples).all(axis=2) & (True if surface is None else surface)
    surface = None if surface is None or surface.all() else surface
    curve = curve_of(stored.profile) if stored.curve is None and stored.profile is not None else stored.curve
    notices: Notices = (SeveralPictures(count=stored.pictures),) if stored.pictures > 1 else ()
    seen = [samples if surface is None or samples.dtype == np.uint8 else samples[surface]]
    if stored.profile is None and not stored.declares_curve and stored.tags.get(ExifTags.Base.ColorSpace) != _SRGB:
        curve = tagged_curve(stored.tags)
        if curve is None:
            curve = assumed_curve(given)
            notices += (TakenAsLinear(),) * (given == "linear" and samples.dtype == np.uint8)
            if given is None and samples.dtype != np.uint8:
                check_was_eight_bit(seen)
    white = white_level(seen, samples.dtype, stored.top, curve, is_negative=stored.is_negative)
    white = 65535 if stored.is_absolute and samples.dtype == np.uint16 else white
    orientation = next((turn for turn in range(1, 9) if stored.tags.get(ORIENTATION) == turn), 1)
    rgb = upright(eight_bit(samples, white, curve, is_negative=stored.is_negative), orientation)
    surface = None if surface is None else upright(surface.view(np.uint8), orientation).view(bool)
    photo = Photo(rgb, surface, stored.tags, stored.turned if stored.turned in range(2, 9) else orientation)
    return replace(photo, notices=(*notices, FlashFired()) if photo.has_flashed else notices)


def write_picture(path: Path, pixels: Pixels | Mask) -> None:
    """Save RGB, grey or a mask (as 0/255), as PNG or JPEG by the suffix."""
    write_atomic(path, picture_bytes(pixels, path.suffix))


def picture_bytes(pixels: Pixels | Mask, suffix: str) -> bytes:
    if pixels.dtype == bool:  # run lengths alone pack a mask, several times faster
        options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
        options += [cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE]
        return cv2.imencode(suffix, pixels.view(np.uint8) * 255, options if suffix == ".png" else [])[1].tobytes()
    if suffix == ".png" and pixels.shape[2:] == (3,):  # Pillow tries every filter on each row, in twice the time
        options = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP]
        return cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1].tobytes()
    settings: dict[str, Any] = {"compress_level": 2} if suffix == ".png" else {"quality": 88}
    Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG" if suffix == ".png" else "JPEG", **settings)
    return stream.getvalue()

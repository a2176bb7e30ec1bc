"""TIFF files, through tifffile, and telling a mosaic from a photo without decoding it or needing the `geo` extra."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

LARGEST_PHOTO_PIXELS = 200_000_000
ORIENTATION = 274
_WIDTH, _HEIGHT = 256, 257
_GEO_TAGS = (33550, 34264, 42113)  # a pixel scale, a transformation, a no-data value


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # it logs each odd tag
    try:
        with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
            yield tiff
    except (OSError, MemoryError):
        raise
    except Exception as error:  # neither it nor its codecs keep to one kind of error
        raise ValueError(f"the TIFF is damaged, or laid out in a way that is not supported ({error})") from error


def tiff_tags(path: Path) -> Mapping[int, Any]:
    """Those of the first picture that matter here. Empty for any other file, which the photo reader then judges."""
    if path.suffix.lower() in (".tif", ".tiff") and path.is_file():
        with suppress(OSError, ValueError), _opened(path) as tiff:
            page = tiff.pages.first
            found = {code: page.tags.valueof(code) for code in (ORIENTATION, *_GEO_TAGS) if code in page.tags}
            return found | {_WIDTH: int(page.imagewidth), _HEIGHT: int(page.imagelength)}
    return {}


def tiff_size(path: Path) -> tuple[int, int]:
    tags = tiff_tags(path)
    return tags.get(_WIDTH, 0), tags.get(_HEIGHT, 0)


def is_geotiff(path: Path) -> bool:
    return not tiff_tags(path).keys().isdisjoint(_GEO_TAGS)


def is_mosaic(path: Path, window_px: int | None = None) -> bool:
    """Whether the file is read in windows. Where rasterio is missing, a small GeoTIFF is a photo like any other."""
    width, height = tiff_size(path)
    if width * height > (0 if window_px else LARGEST_PHOTO_PIXELS):
        return True
    return is_geotiff(path) and find_spec("rasterio") is not None

"""Pictures too large for memory, read in windows through rasterio."""

import base64
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crackline.errors import InputError, UsageError, needs_extra
from crackline.geometry import Mask, Pixels
from crackline.io.icc import curve_of
from crackline.io.photos import Photo
from crackline.io.samples import eight_bit, white_level
from crackline.io.tiff import gdal_name
from crackline.io.undeclared import assumed_curve, check_was_eight_bit
from crackline.options import Curve
from crackline.results import Georeference
from crackline.tiling import Window, grid

MAX_MOSAIC_PIXELS = 50_000_000_000
_MAX_BLOCK_BYTES = 256 << 20
_STRIPED_PIXELS = 30_000_000  # up to here, reading whole rows for each window costs less than a tiled copy
_DRIVERS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}  # for masks. Other drivers can name further files or URLs
_COPY_ROWS = 64
MASK_BLOCK_PX = 512


@contextmanager
def gdal(**options: Any) -> Iterator[Any]:
    """rasterio, set to look at the one file alone: a result is tied to that file's content, and nothing is fetched."""
    with needs_extra("geo"):
        import rasterio
        import rasterio.shutil
        import rasterio.warp
    os.environ["PROJ_NETWORK"] = "OFF"
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    alone = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO", "GDAL_GEOREF_SOURCES": "INTERNAL"}
    with rasterio.Env(**alone | {"GDAL_CACHEMAX": 48 << 20} | options):
        yield rasterio


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # GDAL's errors share no public base
        detail = str(error.__cause__ or error).replace(f"{path}: ", "").replace(f"{path.name}, ", "")
        detail = f"it is damaged or cut short ({detail.rstrip('.')})" if "IReadBlock" in detail else detail
        raise InputError(path, f"cannot be read: {detail}") from error


@dataclass(frozen=True)
class Mosaic:
    path: Path
    dataset: Any
    known_range: int | None = None
    curve: Pixels | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.dataset.width, self.dataset.height

    @property
    def placement(self) -> Georeference | None:
        """The file's own coordinates. Their `crs` is empty if it does not say what they are."""
        if self.dataset.transform.is_identity or not np.isfinite(self.dataset.transform).all():
            return None
        crs = self.dataset.crs.to_wkt() if self.dataset.crs else ""
        return Georeference(crs=crs, transform=self.dataset.transform[:6])

    @property
    def marks_no_data_by_value(self) -> bool:
        return self.dataset.nodata is not None

    @property
    def may_lack_data(self) -> bool:
        return "all_valid" not in [flag.name for flag in self.dataset.mask_flag_enums[0]] or "alpha" in self._meanings

    @property
    def wants_tiles(self) -> bool:
        rows, columns = self.dataset.block_shapes[0]
        is_striped = rows == 1 or columns >= self.size[0] > 2 * MASK_BLOCK_PX
        return bool(is_striped and np.prod(self.size) > _STRIPED_PIXELS)

    def full_range(self) -> int:
        """The sample that stands for white. Deep samples take a pass over the file, so that all windows agree."""
        if self.known_range:
            return self.known_range
        dtype, bits = np.dtype(self.dataset.dtypes[0]), self.dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS")
        top = 2 ** int(bits) - 1 if bits and dtype in (np.uint8, np.uint16) else None
        try:
            return white_level(self._valid_samples(), dtype, top, self.curve, is_negative=self._is_negative)
        except ValueError as error:
            raise InputError(self.path, str(error)) from error

    def check_curve_is_known(self) -> None:
        """Raises InputError for deep samples that declare no curve, unless they are plainly an ordinary picture's."""
        if self.dataset.dtypes[0] != "uint8" and not _profile(self.path, self.dataset):
            try:
                check_was_eight_bit(self._valid_samples())
            except ValueError as error:
                raise InputError(self.path, str(error)) from error

    def read(self, window: Window) -> Photo:
        """8-bit RGB on the sRGB curve. No-data, transparent and masked pixels are not surface."""
        samples, valid = self._samples(window)
        if self._meanings[0] == "palette" and not self._is_negative:  # GDAL makes one up for a negative
            colours = self.dataset.colormap(1)
            table = np.array([colours.get(index, (0, 0, 0))[:3] for index in range(max(256, len(colours)))], np.uint8)
            samples, white = table.take(samples[..., 0], axis=0, mode="clip"), 255
        else:
            white = self.full_range()
        return Photo(eight_bit(samples, white, self.curve, is_negative=self._is_negative), valid)

    @property
    def _is_negative(self) -> bool:
        return "MINISWHITE" in self.dataset.tags(ns="IMAGE_STRUCTURE")

    @property
    def _meanings(self) -> list[str]:
        return [meaning.name for meaning in self.dataset.colorinterp]

    def _valid_samples(self) -> Iterator[np.ndarray]:
        windows = (self._samples(tile.core) for tile in grid(self.size, 2048, 0).values())
        return (samples if valid is None else samples[valid] for samples, valid in windows)

    def _samples(self, window: Window) -> tuple[np.ndarray, Mask | None]:
        meanings, place = self._meanings, tuple((span.start, span.stop) for span in window)
        if {"red", "green", "blue"} <= set(meanings):
            bands = [meanings.index(colour) + 1 for colour in ("red", "green", "blue")]
        else:
            bands = [1, 2, 3] if len(meanings) - meanings.count("alpha") >= 3 else [1]
        samples = np.empty((*(stop - start for start, stop in place), len(bands)), self.dataset.dtypes[0])
        tests = []
        with _blaming(self.path):
            self.dataset.read(bands, window=place, out=samples.transpose(2, 0, 1))
            if "alpha" in meanings:
                alpha = self.dataset.read(meanings.index("alpha") + 1, window=place)
                tests.append(alpha > alpha.max() / 2)
            elif "per_dataset" in [flag.name for flag in self.dataset.mask_flag_enums[0]]:
                tests.append(self.dataset.read_masks(1, window=place) > 0)
        if self.marks_no_data_by_value:
            tests.append(np.logical_or.reduce([band != self.dataset.nodata for band in samples.transpose(2, 0, 1)]))
        if samples.dtype.kind == "f":
            tests.append(np.isfinite(samples).all(axis=2))
        valid = np.logical_and.reduce(tests)
        return samples, None if valid.all() else valid

    def copy_as_tiles(self, copy: Path) -> None:
        """In strips, every window would decode the picture's whole width. This takes one pass."""
        swath = 2 * _COPY_ROWS * self.size[0] * self.dataset.count * np.dtype(self.dataset.dtypes[0]).itemsize
        copy.parent.mkdir(parents=True, exist_ok=True)
        partial = copy.with_suffix(".partial")
        layout = {"tiled": True, "blockxsize": 512, "blockysize": _COPY_ROWS, "bigtiff": "YES"}
        layout |= {"photometric": "MINISWHITE"} if self._is_negative else {}
        try:
            with gdal(GDAL_SWATH_SIZE=str(swath), GDAL_TIFF_INTERNAL_MASK="YES") as rasterio, _blaming(self.path):
                rasterio.shutil.copy(self.dataset, partial, driver="GTiff", compress="ZSTD", zstd_level=1, **layout)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(copy)
        except InputError as error:
            if partial.name in error.cause or "space" in error.cause or "write" in error.cause.lower():
                raise OSError(f"a tiled copy of {self.path.name} could not be written to {copy.parent}") from error
            raise
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def open_mosaic(
    path: Path, full_range: int | None = None, *, as_stored: bool = False, curve: Curve | None = None
) -> Iterator[Mosaic]:
    """Raises InputError, with the cause, for a file that cannot be read in windows. `as_stored` is for masks."""
    try:
        with gdal() as rasterio:
            with _blaming(path):
                dataset = rasterio.open(gdal_name(path), driver=_DRIVERS.get(path.suffix.lower(), "GTiff"))
            with dataset:
                _check_size(path, dataset)
                yield Mosaic(path, dataset, full_range, None if as_stored else _curve(path, dataset, curve))
    except UsageError as error:
        raise InputError(path, f"it is read in windows, but {error}") from error


def _profile(path: Path, dataset: Any) -> str:
    with _blaming(path):
        return str(dataset.tags(ns="COLOR_PROFILE").get("SOURCE_ICC_PROFILE", ""))


def _curve(path: Path, dataset: Any, given: Curve | None) -> Pixels | None:
    profile = _profile(path, dataset)
    try:
        return curve_of(base64.b64decode(profile)) if profile else assumed_curve(given)
    except ValueError as error:
        raise InputError(path, f"cannot be read: {error}") from error


def _check_size(path: Path, dataset: Any) -> None:
    if dataset.width * dataset.height > MAX_MOSAIC_PIXELS:
        raise InputError(path, f"the mosaic is over the limit of {MAX_MOSAIC_PIXELS // 10**9} gigapixels")
    if dataset.dtypes[0].startswith("complex"):
        raise InputError(path, "its samples are complex numbers")
    if dataset.colorinterp[0].name in ("cyan", "Y"):
        raise InputError(path, "its colours are stored as inks or as YCbCr. Save it as RGB")
    if np.prod(dataset.block_shapes[0]) * dataset.count * np.dtype(dataset.dtypes[0]).itemsize > _MAX_BLOCK_BYTES:
        raise InputError(
            path,
            f"its strips or tiles are over {_MAX_BLOCK_BYTES >> 20} MB each. "
            "Save it in tiles, as with gdal_translate -co TILED=YES",
        )


def mask_tiff(size: tuple[int, int], placement: Georeference | None, parts: Iterable[tuple[Window, Pixels]]) -> bytes:
    """A tiled TIFF of the given windows, zero elsewhere. It is built in memory, where empty tiles cost next to none."""
    layout = {"tiled": True, "blockxsize": MASK_BLOCK_PX, "blockysize": MASK_BLOCK_PX, "compress": "DEFLATE"}
    with gdal() as rasterio, rasterio.MemoryFile() as memory:
        if placement:
            layout |= {"crs": placement.crs or None, "transform": rasterio.Affine(*placement.transform)}
        with memory.open(driver="GTiff", width=size[0], height=size[1], count=1, dtype="uint8", **layout) as dataset:
            for (rows, columns), pixels in parts:
                for block in grid(pixels.shape[::-1], MASK_BLOCK_PX, 0).values():
                    if pixels[block.core].any():
                        top, left = rows.start + block.core[0].start, columns.start + block.core[1].start
                        height, width = pixels[block.core].shape
                        dataset.write(pixels[block.core], 1, window=((top, top + height), (left, left + width)))
        return bytes(memory.read())

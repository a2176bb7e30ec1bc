"""A picture that is too large to hold: its files made ready to be read in windows, and its scale.

What is surface, and what a mask beside it marks, is the same wherever a window's edges fall.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import InputError, NoScaleError
from crackline.geometry import Floats, Mask, Pixels, project
from crackline.io.masks import crack_pixels
from crackline.io.mosaic import Mosaic, open_mosaic
from crackline.io.photos import Photo
from crackline.io.tiff import ORIENTATION, tiff_tags
from crackline.notices import NoScale, Notices
from crackline.options import Curve, Tone, scales_in
from crackline.results import Framing, Georeference, Polygons
from crackline.scale.choice import scale_for
from crackline.scale.geo import file_scale
from crackline.scale.plane import PlaneScale
from crackline.scale.stored import outline_of
from crackline.sources.scene import Given, Scene
from crackline.tiling import Window, grid

_FRINGE_PX = 2  # resampling and JPEG darken the pixels beside no-data
_CELLS_A_SIDE, _READ_AT_ONCE_PX = 256, 2048
_SPECK_PIXELS = 64
_WIDEST_CORE_PX = 49
_SLOPE_PX = 6
_MOST_CRACK_PAINT = 0.4
_SAME_SCALE = 0.02


def _trusted(rgb: Pixels, valid: Mask, is_by_value: bool) -> Mask:
    """The surface. Where black means no data, a crack's blackest pixels are still surface."""
    lacking = (~valid).view(np.uint8)
    if is_by_value and valid.any():
        lacking &= ~(_specks(lacking) | _crack_cores(rgb, lacking))
    return np.asarray(cv2.dilate(lacking, _square(2 * _FRINGE_PX + 1)) == 0)


def _square(side_px: int) -> Pixels:
    return np.ones((side_px, side_px), np.uint8)


def _specks(lacking: Pixels) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(lacking)
    return np.asarray((stats[:, cv2.CC_STAT_AREA] <= _SPECK_PIXELS)[labels.astype(np.int32, copy=False)])


def _crack_cores(rgb: Pixels, lacking: Pixels) -> Mask:
    """Narrow places that the picture fades into. A gap in the data is cut out of it, with no slope."""
    narrow = cv2.morphologyEx(lacking, cv2.MORPH_TOPHAT, _square(_WIDEST_CORE_PX))
    if not narrow.any():
        return np.asarray(narrow > 0)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    beside = cv2.dilate(grey, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    is_rim = (narrow > 0) & (beside > 0)
    count, labels = cv2.connectedComponents(narrow)
    near, far = (
        np.bincount(labels[is_rim], levels[is_rim], count)
        for levels in (beside, cv2.dilate(grey, _square(2 * _SLOPE_PX + 1)))
    )
    return np.asarray((near < far / 2)[labels.astype(np.int32, copy=False)])


class Marking(Enum):
    """How a mask marks. One window cannot tell: it may be all paint, or nearly all no-data."""

    BY_COLOUR = auto()
    BY_OPACITY = auto()
    BY_VALUE = auto()
    """As a GIS saves it: anything but 0 and no-data."""


def _marking_of(mask: Mosaic, *, is_of_cracks: bool) -> Marking:
    if not mask.may_lack_data:
        return Marking.BY_COLOUR
    windows = (mask.read(tile.core) for tile in grid(mask.size, _READ_AT_ONCE_PX, 0).values())
    if mask.marks_no_data_by_value:
        return Marking.BY_VALUE if any(_valued(window).any() for window in windows) else Marking.BY_COLOUR
    share = sum(np.count_nonzero(_opaque(window)) for window in windows) / np.prod(mask.size)
    return Marking.BY_OPACITY if share < (_MOST_CRACK_PAINT if is_of_cracks else 1) else Marking.BY_COLOUR


def _opaque(window: Photo) -> Mask:
    return np.ones(window.rgb.shape[:2], bool) if window.surface is None else window.surface


def _brightness(window: Photo) -> Pixels:
    return np.asarray(np.maximum.reduce(window.rgb.transpose(2, 0, 1)))


def _valued(window: Photo) -> Mask:
    return np.asarray(_opaque(window) & (_brightness(window) > 0))


def _marked_to_ignore(window: Photo, marking: Marking) -> Mask:
    if marking is Marking.BY_COLOUR:
        brightness = _brightness(window)
        return np.asarray(brightness > brightness.max() // 2)
    return _opaque(window) if marking is Marking.BY_OPACITY else _valued(window)


@dataclass(frozen=True)
class Raster:
    """A file that is ready to be read in windows."""

    path: Path
    full_range: int
    marking: Marking = Marking.BY_COLOUR
    """Of a mask."""

    def cracks_in(self, window: Window) -> Mask:
        with open_mosaic(self.path, self.full_range, as_stored=True) as masks:
            photo = masks.read(window)
        if self.marking is Marking.BY_OPACITY:
            return _opaque(photo)
        rgb = photo.rgb * _opaque(photo)[..., None] if self.marking is Marking.BY_VALUE else photo.rgb
        return crack_pixels(Photo(rgb), self.path)

    def ignored_px(self) -> Polygons:
        """The cells of a coarse grid that this mask marks wholly."""
        with open_mosaic(self.path, self.full_range, as_stored=True) as mask:
            size_px, rows = mask.size, defaultdict(list)
            step = min(-(-max(size_px) // _CELLS_A_SIDE), _READ_AT_ONCE_PX)
            for (_, row), tile in grid(size_px, _READ_AT_ONCE_PX // step * step, 0).items():
                marked = _marked_to_ignore(mask.read(tile.core), self.marking)
                for axis, side in enumerate(marked.shape):
                    marked = np.logical_and.reduceat(marked, range(0, side, step), axis)
                rows[row].append(marked)
        cells = np.block([*rows.values()])
        return outline_of(cells, (cells.shape[1] * step, cells.shape[0] * step))


@dataclass(frozen=True)
class MosaicPicture:
    size_px: tuple[int, int]
    raster: Raster
    ignored: Raster | None
    tone: Tone
    curve: Curve | None

    @contextmanager
    def reader(self) -> Iterator[Callable[[Window], Photo]]:
        with ExitStack() as stack:
            picture, *ignored = (
                stack.enter_context(open_mosaic(each.path, each.full_range, as_stored=is_mask, curve=self.curve))
                for each, is_mask in ((self.raster, False), (self.ignored, True))
                if each
            )

            def read(window: Window) -> Photo:
                photo = picture.read(window)
                is_by_value = picture.marks_no_data_by_value
                kept = [] if photo.surface is None else [_trusted(photo.rgb, photo.surface, is_by_value)]
                if self.ignored:
                    kept.append(~_marked_to_ignore(ignored[0].read(window), self.ignored.marking))
                surface = np.logical_and.reduce(kept)
                return replace(photo, surface=None if surface.all() else surface, tone=self.tone)

            yield read


def open_mosaic_scene(given: Given) -> Scene:
    """Tiled copies of striped files go into the scratch folder, and are reused."""
    path, curve = given.files[0], given.options["curve"]
    if tiff_tags(path).get(ORIENTATION, 1) != 1:
        cause = "its orientation tag turns or mirrors it, which a mosaic's cannot. Save it upright"
        raise InputError(given.source, cause)
    with open_mosaic(path) as mosaic:
        size_px, placement = mosaic.size, mosaic.placement
    scale, georeference, notices = _scale(given, size_px, placement)

    def ready_mask(file: Path, name: str) -> Raster:
        with open_mosaic(file, as_stored=True) as opened:
            if opened.size != size_px:
                sizes = (*opened.size, *size_px)
                raise InputError(file, "the mask is {} x {} px, but the mosaic is {} x {} px".format(*sizes))
            raster = _ready(opened, given.scratch / f"{name}.tif")
        with open_mosaic(raster.path, raster.full_range, as_stored=True) as opened:
            return replace(raster, marking=_marking_of(opened, is_of_cracks=name == "masks"))

    marks = ready_mask(given.masks, "masks").cracks_in if given.masks else None
    ignored = ready_mask(given.ignored, "ignore") if given.ignored else None
    with open_mosaic(path, curve=curve) as mosaic:
        if curve is None:
            mosaic.check_curve_is_known()
        raster = _ready(mosaic, given.scratch / "picture.tif")
    picture = MosaicPicture(size_px, raster, ignored, given.options["tone"], curve)
    return Scene(
        given,
        "mosaic",
        picture,
        scale.record if scale else None,
        notices=notices,
        marks=marks,
        framing=Framing(off_surface_px=ignored.ignored_px()) if ignored else None,
        is_in_file=True,
        georeference=georeference,
        file_placement=placement,
    )


def _ready(mosaic: Mosaic, copy: Path) -> Raster:
    if not mosaic.wants_tiles:
        return Raster(mosaic.path.absolute(), mosaic.full_range())
    if not copy.exists():
        mosaic.copy_as_tiles(copy)
    with open_mosaic(copy, as_stored=True) as tiled:
        return Raster(copy.absolute(), replace(tiled, curve=mosaic.curve).full_range())


def _pixel_sides_mm(scale: PlaneScale, size_px: tuple[int, int]) -> Floats:
    """Across and down, at the middle."""
    corners = project(np.array(scale.record.homography), np.array(size_px) / 2 + np.array([[0, 0], [1, 0], [0, 1]]))
    return np.asarray(np.linalg.norm(corners[1:] - corners[0], axis=1))


def _scale(
    given: Given, size_px: tuple[int, int], placement: Georeference | None
) -> tuple[PlaneScale | None, Georeference | None, Notices]:
    """The file's scale, or the user's. Only a table row, which names the file, may overrule what the file says."""
    choice = given.options
    own = chosen = None
    why = NoScale(cause="none was given")
    try:
        if choice["marker_mm"] or choice["distance_mm"]:
            raise NoScaleError("a target or a distance gives the scale of one photo, not of a mosaic")
        outline = Photo(np.broadcast_to(np.uint8(0), (*size_px[::-1], 3)))
        chosen = scale_for(choice, outline, [], None)
    except NoScaleError as error:
        why = NoScale.of(error)
    try:
        own = file_scale(placement, size_px) if placement else None
    except NoScaleError as error:
        why = NoScale.of(error)
    if own is None:
        return chosen, None, () if chosen else (why,)
    if chosen is None:
        return own.scale, own.georeference, own.notices
    if scales_in(given.facts.scale):
        return chosen, own.georeference, ()
    own_mm, chosen_mm = (_pixel_sides_mm(scale, size_px) for scale in (own.scale, chosen))
    if not np.abs(chosen_mm / own_mm - 1).max() <= _SAME_SCALE:
        says, other = (" x ".join(dict.fromkeys(f"{side:.4g}" for side in sides)) for sides in (own_mm, chosen_mm))
        raise InputError(
            given.source,
            f"the scale is given twice: the file says {says} mm a pixel, and {scales_in(choice)[0]} says {other}. "
            "To overrule the file, name it in a --scales table",
        )
    return chosen, own.georeference, ()

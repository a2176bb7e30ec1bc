"""What is settled about a mosaic before its windows are handed out: its files, its scale and its grid."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crackline.errors import InputError, NoScaleError
from crackline.geometry import Floats, project
from crackline.io.inputs import Input
from crackline.io.mosaic import Mosaic, open_mosaic
from crackline.io.photos import Photo
from crackline.io.tiff import ORIENTATION, tiff_tags
from crackline.notices import NoScale, Notices
from crackline.options import Tone, scales_in
from crackline.pipeline.inspector import Inspector
from crackline.pipeline.mosaic.surface import Marking, marked_to_ignore, marking_of, trusted
from crackline.results import Georeference, ScaleRecord
from crackline.scale.choice import scale_for
from crackline.scale.geo import file_scale
from crackline.scale.plane import PlaneScale
from crackline.scale.table import PhotoFacts
from crackline.tiling import Tile, Window, grid

WINDOW_PX = 4096
MARGIN_PX = 192
_SAME_SCALE = 0.02

Cell = tuple[int, int]  # a window's column and row


@dataclass(frozen=True)
class Raster:
    """A file that is ready to be read in windows."""

    path: Path
    full_range: int
    marking: Marking = Marking.BY_COLOUR
    """Of a mask."""


@dataclass(frozen=True)
class MosaicPlan:
    source: str
    size_px: tuple[int, int]
    window_px: int
    picture: Raster
    masks: Raster | None
    ignored: Raster | None
    placement: Georeference | None
    """The file's coordinates, whatever they are worth. The mask gets the same."""
    georeference: Georeference | None
    scale: PlaneScale | None
    notices: Notices
    tone: Tone

    @property
    def record(self) -> ScaleRecord | None:
        return self.scale.record if self.scale else None

    def windows(self) -> dict[Cell, Tile]:
        return grid(self.size_px, self.window_px, MARGIN_PX)

    @contextmanager
    def reader(self) -> Iterator[Callable[[Window], Photo]]:
        """Yields a function that reads a window, with no-data and ignored areas taken off its surface."""
        with ExitStack() as stack:
            picture, *ignored = (
                stack.enter_context(open_mosaic(raster.path, raster.full_range, as_stored=raster is self.ignored))
                for raster in (self.picture, self.ignored)
                if raster
            )

            def read(window: Window) -> Photo:
                photo = picture.read(window)
                is_by_value = picture.marks_no_data_by_value
                kept = [] if photo.surface is None else [trusted(photo.rgb, photo.surface, is_by_value)]
                if self.ignored:
                    kept.append(~marked_to_ignore(ignored[0].read(window), self.ignored.marking))
                surface = np.logical_and.reduce(kept)
                return replace(photo, surface=None if surface.all() else surface, tone=self.tone)

            yield read


def plan_mosaic(inspector: Inspector, item: Input, scratch: Path) -> MosaicPlan:
    """Tiled copies of striped files go into `scratch`, and are reused. Raises InputError."""
    path, source, settings = item.files[0], item.source, inspector.settings
    if settings["measures"] != "image":
        raise InputError(source, f"the measures {settings['measures']} need a whole mask in memory, and it is a mosaic")
    if tiff_tags(path).get(ORIENTATION, 1) != 1:
        raise InputError(source, "its orientation tag turns or mirrors it, which a mosaic's cannot. Save it upright")
    with open_mosaic(path) as mosaic:
        size_px, placement = mosaic.size, mosaic.placement
    scale, georeference, notices = _scale(inspector, source, size_px, placement)

    def ready(file: Path, name: str) -> Raster:
        with open_mosaic(file, as_stored=name != "picture") as opened:
            if opened.size != size_px:
                raise InputError(
                    file, "the mask is {} x {} px, but the mosaic is {} x {} px".format(*opened.size, *size_px)
                )
            return _ready(opened, scratch / f"{name}.tif")

    def ready_mask(file: Path, name: str) -> Raster:
        raster = ready(file, name)
        with open_mosaic(raster.path, raster.full_range, as_stored=True) as opened:
            return replace(raster, marking=marking_of(opened, is_of_cracks=name == "masks"))

    masks = ready_mask(inspector.masks.find(source), "masks") if inspector.masks else None
    is_ignoring = inspector.ignored and source in inspector.ignored
    ignored = ready_mask(inspector.ignored.find(source), "ignore") if inspector.ignored and is_ignoring else None
    window_px = settings["window_px"] or WINDOW_PX
    picture = ready(path, "picture")
    return MosaicPlan(
        source, size_px, window_px, picture, masks, ignored, placement, georeference, scale, notices, settings["tone"]
    )


def _ready(mosaic: Mosaic, copy: Path) -> Raster:
    if not mosaic.wants_tiles:
        return Raster(mosaic.path.absolute(), mosaic.full_range())
    if not copy.exists():
        mosaic.copy_as_tiles(copy)
    with open_mosaic(copy, as_stored=mosaic.curve is None) as tiled:
        return Raster(copy.absolute(), tiled.full_range())


def _pixel_sides_mm(scale: PlaneScale, size_px: tuple[int, int]) -> Floats:
    """Across and down, at the middle."""
    corners = project(np.array(scale.record.homography), np.array(size_px) / 2 + np.array([[0, 0], [1, 0], [0, 1]]))
    return np.asarray(np.linalg.norm(corners[1:] - corners[0], axis=1))


def _scale(
    inspector: Inspector, source: str, size_px: tuple[int, int], placement: Georeference | None
) -> tuple[PlaneScale | None, Georeference | None, Notices]:
    """The file's scale, or the user's. Only a table row, which names the file, may overrule what the file says."""
    facts = inspector.facts.get(source, PhotoFacts())
    choice = inspector.scale_choice(facts)
    own = given = None
    why = NoScale(cause="none was given")
    try:
        if choice["marker_mm"] or choice["distance_mm"]:
            raise NoScaleError("a target or a distance gives the scale of one photo, not of a mosaic")
        outline = Photo(np.broadcast_to(np.uint8(0), (*size_px[::-1], 3)))
        given = scale_for(choice, outline, [], None)
    except NoScaleError as error:
        why = NoScale.of(error)
    try:
        own = file_scale(placement, size_px) if placement else None
    except NoScaleError as error:
        why = NoScale.of(error)
    if own is None:
        return given, None, () if given else (why,)
    if given is None:
        return own.scale, own.georeference, own.notices
    if scales_in(facts.scale):
        return given, own.georeference, ()
    own_mm, given_mm = (_pixel_sides_mm(scale, size_px) for scale in (own.scale, given))
    if not np.abs(given_mm / own_mm - 1).max() <= _SAME_SCALE:
        says, other = (" x ".join(dict.fromkeys(f"{side:.4g}" for side in sides)) for sides in (own_mm, given_mm))
        raise InputError(
            source,
            f"the scale is given twice: the file says {says} mm a pixel, and {scales_in(choice)[0]} says {other}. "
            "To overrule the file, name it in a --scales table",
        )
    return given, own.georeference, ()

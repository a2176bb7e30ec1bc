"""The first pass: a window's mask, kept as a list of its pixels, and its tiles of the picture."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from crackline.find.given import GivenMask
from crackline.find.protocol import Finder
from crackline.geometry import Ints, Pixels
from crackline.io.mosaic import open_mosaic
from crackline.io.photos import Photo
from crackline.io.pyramid import BLANK, TILE_PX, level_within, window_tiles
from crackline.measure.capture import check_capture
from crackline.options import ScaleChoice
from crackline.pipeline.mosaic.plan import MosaicPlan
from crackline.pipeline.mosaic.surface import marked_as_cracks
from crackline.pipeline.photo import scale_photo
from crackline.results import Box, Capture, Frozen
from crackline.tiling import Tile


class WindowFacts(Frozen):
    surface_px: int = 0
    capture: Capture | None = None
    threshold: float | None = None
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class FoundWindow:
    pixels: Ints
    """(n, 2): x and y in the mosaic of each mask pixel in the window's core."""
    levels: Pixels
    """The finder's probability at each, 0 to 255. Empty if it gives none."""
    facts: WindowFacts

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        np.savez_compressed(stream, pixels=self.pixels, levels=self.levels, facts=self.facts.model_dump_json())
        return stream.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(stored["pixels"], stored["levels"], WindowFacts.model_validate_json(str(stored["facts"])))


def window_levels(plan: MosaicPlan) -> int:
    """How many levels of the pyramid each window makes by itself."""
    return 1 + min(level_within(plan.size_px, TILE_PX), level_within((plan.window_px, 1), TILE_PX))


def find_in_window(finder: Finder, plan: MosaicPlan, tile: Tile) -> tuple[FoundWindow, dict[str, bytes]]:
    with plan.reader() as read:
        photo = read(tile.window)
    if photo.surface is None or photo.surface[tile.core_in_window].any():
        found = _find(finder, plan, tile, photo)
    else:
        found = FoundWindow(np.empty((0, 2), np.int32), np.empty(0, np.uint8), WindowFacts())
    if photo.surface is not None:
        np.copyto(photo.rgb, BLANK, where=~photo.surface[..., None])
    corner_px = tile.core[1].start, tile.core[0].start
    return found, dict(window_tiles(photo.rgb[tile.core_in_window], corner_px, window_levels(plan)))


def _find(finder: Finder, plan: MosaicPlan, tile: Tile, photo: Photo) -> FoundWindow:
    if plan.masks:
        with open_mosaic(plan.masks.path, plan.masks.full_range, as_stored=True) as masks:
            finder = GivenMask(marked_as_cracks(masks.read(tile.window), plan.masks.marking, plan.masks.path))
    photo, _ = scale_photo(photo, ScaleChoice(), None)  # takes any printed target off the surface
    found = finder.find(photo)
    core = tile.core_in_window
    rows, columns = np.divmod(np.flatnonzero(found.mask[core]), core[1].stop - core[1].start)
    inner = Photo(photo.rgb[core], None if photo.surface is None else photo.surface[core])
    facts = WindowFacts(
        surface_px=np.prod(inner.size) if inner.surface is None else np.count_nonzero(inner.surface),
        capture=check_capture(inner, plan.record),
        threshold=found.threshold,
        boxes=_own_boxes(found.boxes, tile),
    )
    pixels = np.column_stack([columns + tile.core[1].start, rows + tile.core[0].start]).astype(np.int32)
    levels = np.empty(0, np.uint8) if found.probability is None else found.probability[core][rows, columns]
    return FoundWindow(pixels, levels, facts)


def _own_boxes(boxes: tuple[Box, ...], tile: Tile) -> tuple[Box, ...]:
    """Those whose middle is in the core, in the mosaic's pixels."""
    (rows, columns), (y, x) = tile.core_in_window, (span.start for span in tile.window)
    return tuple(
        Box(
            left_px=box.left_px + x,
            top_px=box.top_px + y,
            right_px=box.right_px + x,
            bottom_px=box.bottom_px + y,
            score=box.score,
        )
        for box in boxes
        if columns.start <= (box.left_px + box.right_px) / 2 < columns.stop
        and rows.start <= (box.top_px + box.bottom_px) / 2 < rows.stop
    )

"""The first pass: a window's mask, kept as a list of its pixels, and its tiles of the picture."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from crackline.geometry import Ints, Pixels
from crackline.io.pyramid import BLANK, TILE_PX, level_within, window_tiles
from crackline.pipeline import Means, Search, search, without_targets
from crackline.sources.scene import Scene
from crackline.tiling import Tile, corner_of


@dataclass(frozen=True)
class FoundWindow:
    pixels: Ints
    """(n, 2): x and y in the picture of each mask pixel in the window's core."""
    levels: Pixels
    """The finder's probability at each, 0 to 255. Empty if it gives none."""
    facts: Search

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        np.savez_compressed(stream, pixels=self.pixels, levels=self.levels, facts=self.facts.model_dump_json())
        return stream.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(stored["pixels"], stored["levels"], Search.model_validate_json(str(stored["facts"])))


def window_levels(size_px: tuple[int, int], window_px: int) -> int:
    """How many levels of the pyramid each window makes by itself."""
    return 1 + min(level_within(size_px, TILE_PX), level_within((window_px, 1), TILE_PX))


def find_in_window(scene: Scene, means: Means, tile: Tile, levels: int) -> tuple[FoundWindow, dict[str, bytes]]:
    with scene.picture.reader() as read:
        photo = read(tile.window)
    found, facts = search(scene, means, without_targets(scene, photo), tile)
    core, corner = photo.cropped(tile.core_in_window), corner_of(tile.core)
    rows, columns = np.divmod(np.flatnonzero(found.mask[tile.core_in_window]), core.size[0])
    pixels = (np.column_stack([columns, rows]) + corner).astype(np.int32)
    sure = np.empty(0, np.uint8) if found.probability is None else found.probability[tile.core_in_window][rows, columns]
    shown = core.rgb if core.surface is None else np.where(core.surface[..., None], core.rgb, np.uint8(BLANK))
    return FoundWindow(pixels, sure, facts), dict(window_tiles(shown, tuple(corner.tolist()), levels))

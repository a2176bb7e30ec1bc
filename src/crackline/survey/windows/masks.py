"""The first two passes, over masks that are kept as lists of their pixels.

The first finds a window's mask, and makes its tiles of the picture. The second thins the joined mask, window by
window, and then traces one graph for all of it. Thinning looks no farther than a crack is wide. So a window that is
thinned with its neighbours' masks in its margin gets the very pixels that the whole mask would, and the tracer never
learns that there were seams.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Ints, Pixels
from crackline.io.pyramid import BLANK, TILE_PX, level_within, window_tiles
from crackline.measure.networks import confidence_along
from crackline.pipeline import Means, Search, search, target_area
from crackline.skeleton import thin
from crackline.sources.scene import Scene, without
from crackline.tiling import Tile, corner_of, inside, painted
from crackline.trace import Network
from crackline.trace.networks import check_traceable, trace_skeleton
from crackline.trace.outline import fill_pinholes


class _Stored:
    def to_bytes(self) -> bytes:
        np.savez_compressed(stream := io.BytesIO(), **vars(self))
        return stream.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(**stored)


@dataclass(frozen=True)
class FoundWindow(_Stored):
    pixels: Ints
    """(n, 2): x and y in the picture of each mask pixel in the window's core."""
    levels: Pixels
    """The finder's probability at each, 0 to 255. Empty if it gives none."""
    facts: str
    """Its Search, as JSON."""


def window_levels(size_px: tuple[int, int], window_px: int) -> int:
    """How many levels of the pyramid each window makes by itself."""
    return 1 + min(level_within(size_px, TILE_PX), level_within((window_px, 1), TILE_PX))


def find_in_window(scene: Scene, means: Means, tile: Tile, levels: int) -> tuple[FoundWindow, dict[str, bytes]]:
    with scene.picture.reader() as read:
        photo = read(tile.window)
    covered = target_area(scene, photo)
    found, facts = search(scene, means, without(photo, covered), tile)
    if covered is not None:
        contours, _ = cv2.findContours(covered.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outlines = [(cv2.convexHull(contour)[:, 0] + corner_of(tile.window)).tolist() for contour in contours]
        facts = Search(**dict(facts) | {"targets_px": outlines})
    core, corner = photo.cropped(tile.core_in_window), corner_of(tile.core)
    rows, columns = np.divmod(np.flatnonzero(found.mask[tile.core_in_window]), core.size[0])
    pixels = (np.column_stack([columns, rows]) + corner).astype(np.int32)
    sure = np.empty(0, np.uint8) if found.probability is None else found.probability[tile.core_in_window][rows, columns]
    shown = core.rgb if core.surface is None else np.where(core.surface[..., None], core.rgb, np.uint8(BLANK))
    return FoundWindow(pixels, sure, facts.model_dump_json()), dict(window_tiles(shown, tuple(corner.tolist()), levels))


@dataclass(frozen=True)
class Skeleton(_Stored):
    pixels: Ints
    edge_pixels: Ints
    levels: Pixels
    """The finder's probability at each of `pixels`. Empty if it gives none."""


def thin_window(tile: Tile, mask_pixels: Ints, levels: Pixels) -> Skeleton:
    """The core's part of the skeleton, from the mask's pixels in the whole window. Raises TooComplexError."""
    corner = corner_of(tile.window)
    mask, edge_pixels = fill_pinholes(painted(mask_pixels, 1, tile.window).view(bool))
    pixels, edge_pixels = (
        (found[inside(found, tile.core_in_window)] + corner).astype(np.int32) for found in (thin(mask), edge_pixels)
    )
    check_traceable(pixels.astype(np.int64), mask.size)
    if len(levels):
        levels = levels[cKDTree(mask_pixels, balanced_tree=False).query(pixels)[1]]
    return Skeleton(pixels, edge_pixels, levels)


def join(skeletons: Sequence[Skeleton]) -> tuple[list[Network], list[float | None]]:
    """The picture's cracks, longest first, and the confidence in each."""
    if not skeletons:
        return [], []
    pixels = np.vstack([skeleton.pixels for skeleton in skeletons]).astype(np.int64)
    edge_pixels = np.vstack([skeleton.edge_pixels for skeleton in skeletons]).astype(float)
    networks = trace_skeleton(pixels[np.lexsort(pixels.T)], edge_pixels)
    levels = np.concatenate([skeleton.levels for skeleton in skeletons])
    if not len(levels):
        return networks, [None] * len(networks)
    tree = cKDTree(pixels, balanced_tree=False)
    nearest = (tree.query(np.vstack([line.points for line in network]))[1] for network in networks)
    return networks, [confidence_along(levels[indices]) for indices in nearest]

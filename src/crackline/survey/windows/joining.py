"""The second pass: the skeleton of the joined mask, window by window, and then one graph for all of it.

Thinning looks no farther than a crack is wide. So a window that is thinned with its neighbours' masks in its margin
gets the very pixels that the whole mask would, and the tracer never learns that there were seams.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Ints, Mask, Pixels
from crackline.measure.networks import confidence_along
from crackline.skeleton import thin
from crackline.tiling import Tile, Window, corner_of
from crackline.trace import Network
from crackline.trace.networks import check_traceable, trace_skeleton
from crackline.trace.outline import fill_pinholes


@dataclass(frozen=True)
class Skeleton:
    pixels: Ints
    edge_pixels: Ints
    levels: Pixels
    """The finder's probability at each of `pixels`. Empty if it gives none."""

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        np.savez_compressed(stream, **vars(self))
        return stream.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(**stored)


def inside(pixels: Ints, window: Window) -> Mask:
    (rows, columns), (x, y) = window, pixels.T
    return np.asarray((x >= columns.start) & (x < columns.stop) & (y >= rows.start) & (y < rows.stop))


def painted(pixels: Ints, values: Pixels | int, window: Window) -> Pixels:
    """A window of zeros, with the values at the pixels, which lie in it."""
    picture = np.zeros([span.stop - span.start for span in window], np.uint8)
    picture[pixels[:, 1] - window[0].start, pixels[:, 0] - window[1].start] = values
    return picture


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

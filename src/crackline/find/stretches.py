"""Marked lines, cut into short stretches that share their evidence with the stretches that carry them on.

A crack and the joint that it runs into make one connected piece, but neither carries the other on.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Floats, Ints, Mask
from crackline.skeleton import chains, components, neighbours, spurs, thin
from crackline.tiling import in_parallel

STRETCH_PX = 64
SHORTEST_PX = 12
_SPUR_PX = 16
_ROW_PX = 32
_HEADING_PX = 32  # of line, that sets the direction in which an end points
_LONGEST_GAP_PX, _OVERLAP_PX = 48, 8
# How firmly two ends are tied; and the turn, gap and step aside that each loosen them by e. Chosen on training photos.
_FIRMEST, _TURN_RAD, _GAP_PX, _ASIDE_PX = 40, 0.25, 10, 3
_ROUNDS = 24


@dataclass(frozen=True)
class Stretches:
    """Of the connected pieces of a band of pixels. A piece with no stretch is a speck, and is left out."""

    pixels: Ints
    """Flat indices."""
    of_pixel: Ints
    line: Ints
    """(x, y) along the skeleton."""
    of_line: Ints
    paths: list[Floats]
    """Each stretch's own points, in order, as complex numbers. The rest of `line` is spurs and junctions."""
    piece: Ints
    """Of each stretch."""

    @property
    def lengths_px(self) -> Ints:
        return np.bincount(self.of_line, minlength=len(self.paths)).clip(min=1)

    @property
    def piece_lengths_px(self) -> Floats:
        return np.asarray(np.bincount(self.piece, self.lengths_px)[self.piece])

    def means(self, along_line: Floats | Mask) -> Floats:
        return np.asarray(np.bincount(self.of_line, along_line, len(self.paths)) / self.lengths_px)

    def places(self) -> Floats:
        """(x, y) of each one's middle, and the angle of its main axis in radians."""
        middles = np.array([path[len(path) // 2] for path in self.paths])
        spreads = np.array([np.sum((path - path.mean()) ** 2) for path in self.paths])
        return np.column_stack([middles.real, middles.imag, np.angle(spreads) / 2])

    def pooled(self, values: Floats) -> tuple[Floats, Floats]:
        """The rows of `values`, each averaged along the line that it is part of; and how many stretches that is worth.

        These are the means and precisions of a Gaussian field, by belief propagation (Weiss and Freeman 2001).
        """
        first, second, firmness = _ties(self.paths)
        senders, receivers, firmness = np.r_[first, second], np.r_[second, first], np.tile(firmness, 2)[:, None]
        own = np.column_stack([np.ones(len(values)), values]) * np.minimum(self.lengths_px / STRETCH_PX, 1.5)[:, None]
        totals, messages = own, np.zeros((len(senders), own.shape[1]))
        for _ in range(_ROUNDS):
            told = totals[senders] - np.roll(messages, len(first), axis=0)
            messages = told * firmness / (firmness + told[:, :1])
            totals = own.copy()
            np.add.at(totals, receivers, messages)
        return totals[:, 1:] / totals[:, :1], totals[:, 0]


def stretches_of(band: Mask) -> Stretches:
    """
    >>> [len(path) for path in stretches_of(np.ones((1, 130), bool)).paths]
    [65, 65]
    """
    width, pixels = band.shape[1], np.flatnonzero(band)
    line, piece_of_pixel = thin(band, pixels), components(pixels, width)[1]
    pixel_of_line = np.searchsorted(pixels, line @ (1, width))
    runs = [
        run
        for chain in _between_junctions(line)
        if len(chain) >= SHORTEST_PX
        for run in np.array_split(chain, max(1, round(len(chain) / STRETCH_PX)))
    ]
    if not runs:
        return Stretches(pixels[:0], pixels[:0], line[:0], pixels[:0], [], pixels[:0])
    piece = piece_of_pixel[pixel_of_line[[run[0] for run in runs]]]
    is_kept = np.isin(piece_of_pixel, piece)
    # A third axis holds pieces apart, so that each pixel goes to the nearest stretch of its own piece.
    spots = np.column_stack([*np.divmod(pixels, width), piece_of_pixel * sum(band.shape)])
    owners = np.full(len(pixels), -1)
    owners[is_kept] = _nearest([spots[pixel_of_line[run]] for run in runs], spots[is_kept])
    paths, on_line = [line[run] @ (1, 1j) for run in runs], is_kept[pixel_of_line]
    return Stretches(pixels[is_kept], owners[is_kept], line[on_line], owners[pixel_of_line[on_line]], paths, piece)


def _nearest(lines: list[Ints], spots: Ints) -> Ints:
    """The nearest line to each (row, column, piece), in reading order. A short row whose ends agree is taken whole."""
    tree = cKDTree(np.concatenate(lines), balanced_tree=False)
    line_of_point = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    rows, columns, _ = spots.T
    begins = (np.diff(rows, prepend=-2) != 0) | (np.diff(columns, prepend=-2) != 1) | (columns % _ROW_PX == 0)
    first, last = in_parallel(lambda each: line_of_point[tree.query(spots[each])[1]], (begins, np.roll(begins, -1)))
    nearest = np.where(first == last, first, -1)[begins.cumsum() - 1]
    nearest[nearest < 0] = line_of_point[tree.query(spots[nearest < 0])[1]]
    return np.asarray(nearest)


def _between_junctions(line: Ints) -> list[Ints]:
    """Indices into `line`. A short spur makes no junction."""
    if not len(line):
        return []
    kept = np.delete(np.arange(len(line)), spurs(neighbours(line), _SPUR_PX))
    return [kept[chain] for chain in chains(neighbours(line[kept]))]


def _ties(paths: list[Floats]) -> tuple[Ints, Ints, Floats]:
    """Pairs of stretches whose ends face each other, and how firmly each pair is tied."""
    ends, behind = np.array([each[:_HEADING_PX][[0, -1]] for path in paths for each in (path, path[::-1])]).T
    headings = np.exp(1j * np.angle(ends - behind))
    tree = cKDTree(np.column_stack([ends.real, ends.imag]))
    first, second = tree.query_pairs(_LONGEST_GAP_PX, output_type="ndarray").T
    gaps = ends[second] - ends[first]
    as_seen = np.array([gaps / headings[first], -gaps / headings[second]])
    ahead_px, aside_px = as_seen.real.min(axis=0), np.abs(as_seen.imag).mean(axis=0)
    turns_rad = np.abs(np.angle(-headings[first] / headings[second]))
    is_tied = (first // 2 != second // 2) & (ahead_px > -_OVERLAP_PX)
    firmness = _FIRMEST * np.exp(-turns_rad / _TURN_RAD - np.abs(gaps) / _GAP_PX - aside_px / _ASIDE_PX)
    return first[is_tied] // 2, second[is_tied] // 2, firmness[is_tied]

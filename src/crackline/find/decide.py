"""From probabilities to a mask, with one verdict for each whole piece of line."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from crackline.find.marks import Judge, opinions
from crackline.geometry import Floats, Ints, Mask, Pixels
from crackline.models.card import Thresholds
from crackline.skeleton import components, thin

SHRINK = 4
"""Of the coarser view that each view is judged with."""
SHORTEST_PX = 12
_WAVE_PX = 200  # a crack wanders the farther the longer it is; a ragged joint does not
_PLUS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


class Level(NamedTuple):
    """A picture at one size, and the segmenter's two maps of it, 0 to 255."""

    rgb: Pixels
    near: Pixels
    body: Pixels


@dataclass(frozen=True)
class Pieces:
    """The connected stretches over which *near* stays above the low threshold."""

    pixels: Ints
    """Flat indices."""
    piece_of_pixel: Ints
    line: Ints
    """(x, y) along their skeletons."""
    piece_of_line: Ints
    lengths_px: Ints
    evidence: Floats
    """For each piece: 1, mean *near*, mean *near* in the coarser view, log length, log width, log waviness, and
    the judge's opinion, or 0 where it was not asked."""

    def lines(self, chosen: Mask) -> list[Ints]:
        """The skeleton of each chosen piece."""
        lines = np.split(self.line[np.argsort(self.piece_of_line, kind="stable")], np.cumsum(self.lengths_px))
        return [lines[piece] for piece in np.flatnonzero(chosen)]


def find_pieces(near: Pixels, coarse_near: Pixels, follow: float) -> Pieces:
    band = near > int(255 * follow)
    pixels, line = np.flatnonzero(band), thin(band)
    count, owners = components(pixels, band.shape[1])
    count, piece = count + 1, owners[np.searchsorted(pixels, line @ (1, band.shape[1]))]
    lengths = np.bincount(piece, minlength=count)
    divisor = np.maximum(lengths, 1)
    x, y = line.T
    coarse_x, coarse_y = np.minimum(line // SHRINK, np.array(coarse_near.shape[::-1]) - 1).T
    evidence = [
        np.ones(count),
        np.bincount(piece, near[y, x], count) / divisor / 255,
        np.bincount(piece, coarse_near[coarse_y, coarse_x], count) / divisor / 255,
        np.log(np.clip(lengths, 1, 1000)),
        np.log(np.clip(np.bincount(owners, minlength=count) / divisor, 1, 25)),
        np.log(np.clip(_waviness_px(line, piece, divisor) / np.clip(lengths / _WAVE_PX, 1, 6), 0.3, 3)),
        np.zeros(count),
    ]
    return Pieces(pixels, owners, line, piece, lengths, np.column_stack(evidence))


def weighed_pieces(level: Level, coarse_near: Pixels, follow: float, judge: Judge | None) -> Pieces:
    pieces = find_pieces(level.near, coarse_near, follow)
    if judge and (is_long := pieces.lengths_px >= SHORTEST_PX).any():
        pieces.evidence[is_long, -1] = opinions(level.rgb, pieces.lines(is_long), judge)
    return pieces


def _waviness_px(line: Ints, piece: Ints, lengths: Ints) -> Floats:
    """Root-mean-square distance from the best parabola. Joints, cables and scratches have next to none."""

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(piece, values, len(lengths)) / lengths)

    x, y = (column - mean(column)[piece] for column in line.T)
    axis = np.exp(-0.5j * np.arctan2(2 * mean(x * y), mean(x * x - y * y)))
    turned = (x + 1j * y) * axis[piece]
    along, aside = turned.real, turned.imag
    bend = along**2 - mean(along**2)[piece] - along * (mean(along**3) / (mean(along**2) + 1e-9))[piece]
    return np.asarray(np.sqrt(np.maximum(mean(aside**2) - mean(aside * bend) ** 2 / (mean(bend**2) + 1e-9), 0)))


@dataclass(frozen=True)
class Decided:
    mask: Mask
    candidates: Mask
    probability: Pixels
    """0 to 255 over each accepted or doubtful piece, that it is a crack."""


def decide(level: Level, coarse_near: Pixels, thresholds: Thresholds, judge: Judge | None = None) -> Decided:
    pieces = weighed_pieces(level, coarse_near, thresholds.follow, judge)
    odds = expit(pieces.evidence @ thresholds.verdict.weights) * (pieces.lengths_px >= SHORTEST_PX)
    accepted = odds > thresholds.accept
    doubtful = ~accepted & (odds > thresholds.doubt)
    probability = np.zeros(level.near.shape, np.uint8)
    probability.ravel()[pieces.pixels] = (255 * odds * (accepted | doubtful))[pieces.piece_of_pixel]
    mask, candidates = (_mask_of(pieces, chosen, level.body, thresholds.body) for chosen in (accepted, doubtful))
    return Decided(mask, candidates, probability)


def _mask_of(pieces: Pieces, chosen: Mask, body: Pixels, least_body: float) -> Mask:
    mask, pixels = np.zeros(body.shape, bool), pieces.pixels[chosen[pieces.piece_of_pixel]]
    mask.ravel()[pixels] = body.ravel()[pixels] > 255 * least_body
    # A hairline may be too faint to have a body, and gets a thin line in its place.
    line = pieces.line[chosen[pieces.piece_of_line]]
    x, y = np.clip(line[:, None] + _PLUS, 0, np.array(body.shape[::-1]) - 1).T
    bare = ~mask[y, x].any(axis=0)
    mask[y[0], x[0]] = mask[y[:, bare], x[:, bare]] = True
    return mask

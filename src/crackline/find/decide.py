"""From probabilities to a mask, with a verdict for each stretch of line."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from crackline.find.marks import Judge, Said, opinions
from crackline.find.stretches import Stretches, stretches_of
from crackline.geometry import Floats, Ints, Mask, Pixels
from crackline.models.card import Thresholds, Verdict

SHRINK = 4
"""Of the coarser view that each view is judged with."""
_MOST_WORTH = 16  # close-ups of one line share its mistakes
_PLAIN_FROM_AFAR_PX = 3 * SHRINK  # the coarser view sees a mark this wide, and enough of its shape to know a pen's
_WAVE_PX = 200  # a crack wanders the farther the longer it is; a ragged joint does not
_PLUS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


class Level(NamedTuple):
    """A picture at one size, and the segmenter's two maps of it, 0 to 255."""

    rgb: Pixels
    near: Pixels
    body: Pixels
    said: Said | None = None


def weighed_stretches(
    level: Level, coarse_near: Pixels, follow: float, judge: Judge | None
) -> tuple[Stretches, Floats]:
    """Those over which *near* stays above `follow`, and a row of evidence for each, in the order of a `Verdict`.

    Length and waviness are those of the whole piece. The rest are pooled along the line, and the judge's log odds
    count for more where many close-ups agree.
    """
    stretches = stretches_of(level.near > int(255 * follow))
    if not (count := len(stretches.paths)):
        return stretches, np.zeros((0, len(Verdict.model_fields)))
    x, y = stretches.line.T
    coarse_x, coarse_y = np.minimum(stretches.line // SHRINK, np.array(coarse_near.shape[::-1]) - 1).T
    own = [
        stretches.means(level.near[y, x] / 255),
        stretches.means(coarse_near[coarse_y, coarse_x] / 255),
        np.log(np.clip(np.bincount(stretches.of_pixel, minlength=count) / stretches.lengths_px, 1, 25)),
        opinions(level.rgb, stretches.places(), judge, level.said) if judge else np.zeros(count),
    ]
    pooled, worth = stretches.pooled(np.column_stack(own))
    near, coarse, log_width, opinion = pooled.T
    lengths_px = stretches.piece_lengths_px
    waviness_px = _waviness_px(stretches.line, stretches.piece[stretches.of_line])[stretches.piece]
    evidence = [
        np.ones(count),
        near,
        coarse,
        np.log(np.minimum(lengths_px, 1000)),
        log_width,
        (1 - coarse) * np.maximum(log_width - np.log(_PLAIN_FROM_AFAR_PX), 0),
        np.log(np.clip(waviness_px / np.clip(lengths_px / _WAVE_PX, 1, 6), 0.3, 3)),
        opinion * np.sqrt(np.minimum(worth, _MOST_WORTH)),
    ]
    return stretches, np.column_stack(evidence)


def _waviness_px(line: Ints, piece: Ints) -> Floats:
    """Root-mean-square distance from the best parabola. Only the verdicts of stored models weigh it."""
    lengths = np.bincount(piece).clip(min=1)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(piece, values) / lengths)

    x, y = (column - mean(column)[piece] for column in line.T)
    axis = np.exp(-0.5j * np.arctan2(2 * mean(x * y), mean(x * x - y * y)))
    turned = (x + 1j * y) * axis[piece]
    along, aside = turned.real, turned.imag
    bend = along**2 - mean(along**2)[piece] - along * (mean(along**3) / (mean(along**2) + 1e-9))[piece]
    return np.asarray(np.sqrt(np.maximum(mean(aside**2) - mean(aside * bend) ** 2 / (mean(bend**2) + 1e-9), 0)))


@dataclass(frozen=True)
class Decided:
    """Each plane is painted only if it is asked for."""

    stretches: Stretches
    verdicts: Floats
    body: Pixels
    thresholds: Thresholds

    @cached_property
    def mask(self) -> Mask:
        return _mask_of(self.stretches, self.verdicts > self.thresholds.accept, self.body, self.thresholds.body)

    @cached_property
    def candidates(self) -> Mask:
        doubtful = (self.verdicts > self.thresholds.doubt) & (self.verdicts <= self.thresholds.accept)
        return _mask_of(self.stretches, doubtful, self.body, self.thresholds.body)

    @cached_property
    def probability(self) -> Pixels:
        """0 to 255 over each accepted or doubtful stretch, that it is a crack."""
        plane = np.zeros(self.body.shape, np.uint8)
        is_kept = self.verdicts > min(self.thresholds.doubt, self.thresholds.accept)
        plane.ravel()[self.stretches.pixels] = (255 * self.verdicts * is_kept)[self.stretches.of_pixel]
        return plane


def decide(level: Level, coarse_near: Pixels, thresholds: Thresholds, judge: Judge | None = None) -> Decided:
    stretches, evidence = weighed_stretches(level, coarse_near, thresholds.follow, judge)
    return Decided(stretches, expit(evidence @ thresholds.verdict.weights), level.body, thresholds)


def _mask_of(stretches: Stretches, chosen: Mask, body: Pixels, least_body: float) -> Mask:
    mask, pixels = np.zeros(body.shape, bool), stretches.pixels[chosen[stretches.of_pixel]]
    mask.ravel()[pixels] = body.ravel()[pixels] > 255 * least_body
    # A hairline may be too faint to have a body, and gets a thin line in its place.
    line = stretches.line[chosen[stretches.of_line]]
    x, y = np.clip(line[:, None] + _PLUS, 0, np.array(body.shape[::-1]) - 1).T
    bare = ~mask[y, x].any(axis=0)
    mask[y[0], x[0]] = mask[y[:, bare], x[:, bare]] = True
    return mask

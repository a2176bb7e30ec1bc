"""Pictures at the network's size, varied anew in each epoch."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Pixels
from crackline.io.labels import Labelled
from crackline.io.labels.shapes import JOIN_GAP_PX, SHORTEST_CRACK_PX, Boxes, boxes_from_mask
from crackline.papers.tunnel.finder import squared
from crackline.papers.tunnel.prepare import DISTURBANCES, disturb
from crackline.papers.tunnel.train_detector.settings import DetectorSettings
from crackline.synth.noise import Rng
from crackline.train.labelled_sets import LabelledSet


@dataclass(frozen=True)
class Example:
    rgb: Pixels
    boxes: Boxes
    """In `rgb`."""
    mask: Pixels | None
    """Where the boxes were derived from one, so that they can be derived again after a turn or a crop."""
    shrink: float
    """Of `rgb` against the photo."""

    def resized(self, side_px: int) -> tuple[Pixels, Boxes]:
        return squared(self.rgb, side_px), self.boxes * side_px / (self.rgb.shape[1::-1] * 2)


@dataclass(frozen=True)
class Split:
    entry: LabelledSet
    training: list[Example]
    validation: list[Example]


def load_example(item: Labelled, side_px: int) -> Example:
    """Kept at no more than twice the network's size, which bounds the memory that large photos take."""
    sample = item.load()
    rgb, boxes = sample.photo.rgb, sample.boxes
    derived = item.annotation is None or all(shape.kind != "box" for shape in item.annotation.shapes)
    mask = sample.mask.view(np.uint8) * 255 if derived and sample.mask is not None else None
    shrink = min(1.0, 2 * side_px / max(sample.photo.size))
    if shrink < 1:
        size = [max(1, round(side * shrink)) for side in sample.photo.size]
        rgb, boxes = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), boxes * (size * 2) / (sample.photo.size * 2)
        if mask is not None:
            mask = (cv2.resize(mask, size, interpolation=cv2.INTER_AREA) > 0).view(np.uint8) * 255
    return Example(rgb, boxes, mask, shrink)


class Batches:
    """Batch number n depends on the seed and n alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, sets: Sequence[Sequence[Example]], shares: Sequence[float], settings: DetectorSettings) -> None:
        self.settings = settings
        self.examples = [example for examples in sets for example in examples]
        odds = np.concatenate([np.full(len(each), share / len(each)) for each, share in zip(sets, shares, strict=True)])
        self._cumulative = np.cumsum(odds) / odds.sum()

    def __getitem__(self, step: int) -> tuple[Pixels, list[Boxes]]:
        rng = np.random.default_rng([self.settings.seed, 0, step])
        first = step * self.settings.batch
        drawn = (self._drawn(position) for position in range(first, first + self.settings.batch))
        pictures, boxes = zip(*(self._varied(example, rng) for example in drawn), strict=True)
        return np.stack(pictures), list(boxes)

    def _drawn(self, position: int) -> Example:
        """Evenly spaced draws in a shuffled order: with one set, an epoch shows each picture exactly once."""
        count = len(self.examples)
        epoch, place = divmod(position, count)
        rng = np.random.default_rng([self.settings.seed, 1, epoch])
        draw = (rng.permutation(count)[place] + rng.uniform(0.001, 0.999)) / count
        return self.examples[int(np.searchsorted(self._cumulative, draw))]

    def _varied(self, example: Example, rng: Rng) -> tuple[Pixels, Boxes]:
        side, compact = self.settings.input_px, self.settings.preset == "compact"
        if compact and example.mask is not None and rng.random() < 0.6:
            rgb, boxes = _reframed(example, example.mask, side, rng)
        else:
            rgb, boxes = example.resized(side)
        if compact:
            rgb, boxes = _mirrored(rgb, boxes, rng)
        if rng.random() < len(DISTURBANCES) / (len(DISTURBANCES) + 1):
            altered = disturb(rgb, str(rng.choice(list(DISTURBANCES))), rng)
            rgb = rgb if altered is None else altered
        return rgb, boxes


def _mirrored(rgb: Pixels, boxes: Boxes, rng: Rng) -> tuple[Pixels, Boxes]:
    """One of the square's eight symmetries."""
    side = len(rgb)
    if rng.random() < 0.5:
        rgb, boxes = cv2.flip(rgb, 1), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (side, 0, side, 0)
    if rng.random() < 0.5:
        rgb, boxes = cv2.flip(rgb, 0), boxes[:, [0, 3, 2, 1]] * (1, -1, 1, -1) + (0, side, 0, side)
    if rng.random() < 0.5:
        rgb, boxes = cv2.transpose(rgb), boxes[:, [1, 0, 3, 2]]
    return rgb, boxes


def _reframed(example: Example, mask: Pixels, side: int, rng: Rng) -> tuple[Pixels, Boxes]:
    """A shifted, zoomed and often turned view. What falls outside the photo is its mirror image."""
    size = np.array(mask.shape[::-1])
    view = size * rng.uniform(0.7, 1.15) * rng.uniform(0.9, 1.1, 2)
    centre = size / 2 + rng.uniform(-0.5, 0.5, 2) * np.abs(size - view)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-25, 25) * (rng.random() < 0.5), 1)[:, :2]
    linear = (side / view)[:, None] * turn
    warp = np.column_stack([linear, side / 2 - linear @ centre])
    rgb, mask = (
        cv2.warpAffine(each, warp, (side, side), borderMode=cv2.BORDER_REFLECT) for each in (example.rgb, mask)
    )
    zoom = example.shrink * side / np.sqrt(view.prod())
    return rgb, boxes_from_mask(mask > 40, max(2, round(JOIN_GAP_PX * zoom)), max(4, SHORTEST_CRACK_PX * zoom))

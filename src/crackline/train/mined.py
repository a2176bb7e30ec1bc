"""What the judge learns from: close-ups of the lines that a U-Net marks in training crops, rightly or wrongly."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.find.marks import CLOSE_UP_PX, close_up
from crackline.find.protocol import Segment
from crackline.find.stretches import stretches_of
from crackline.geometry import Floats, Mask, Pixels
from crackline.synth.noise import Rng
from crackline.train import targets as planes
from crackline.train.crops import Batches

_STORED_PX = (144, 80)  # with room to be moved
_FOLLOW = 20  # of 255: far under a model's own, since it makes few mistakes on the photos that it has learnt from
_ON_LABEL_PX, _OFF_LABEL_PX = 3, 14
_MOST_MARKED, _MOST_DARK = (5, 2), (1, 1)  # of one crop: places off a crack, and on one
_SHORTEST_DARK_PX = 40


def mined(rng: Rng, crops: Batches, segment: Segment) -> Iterator[tuple[Pixels, bool, float]]:
    """From one new crop: close-ups, whether each shows a crack, and how far its label is trusted.

    Plain dark lines are taken too. They are the joints that the U-Net knows by heart here, and will mark elsewhere.
    """
    rgb, targets = crops.crop(rng)
    off_label_px = cv2.distanceTransform((targets[planes.NEAR] < 0.5).view(np.uint8), cv2.DIST_L2, 5)
    sources = (segment(rgb)[0] > _FOLLOW, 0, _MOST_MARKED), (_dark_lines(rng, rgb), _SHORTEST_DARK_PX, _MOST_DARK)
    for band, shortest_px, most in sources:
        stretches = stretches_of(band)
        places = stretches.places()[stretches.piece_lengths_px >= shortest_px]
        left = list(most)
        for place in rng.permutation(places):
            at = int(place[1]), int(place[0])
            is_crack = bool(off_label_px[at] <= _ON_LABEL_PX)
            trust = 1.0 if is_crack else float(targets[planes.NEAR_WEIGHT][at] * (off_label_px[at] >= _OFF_LABEL_PX))
            if trust and left[is_crack]:
                left[is_crack] -= 1
                yield close_up(rgb, place, _STORED_PX), is_crack, trust


def _dark_lines(rng: Rng, rgb: Pixels) -> Mask:
    grey, side_px = cv2.GaussianBlur(rgb[..., 1], (0, 0), 1.2), int(rng.choice([7, 11, 19]))
    filled = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((side_px, side_px), np.uint8)).astype(np.float32)
    depth = (filled - grey) / (filled + 8)
    return np.asarray(depth > max(0.04, np.percentile(depth[::3, ::3], 95)))


@dataclass(frozen=True)
class CloseUps:
    """Batch number n depends on the seed and n alone."""

    pictures: list[Pixels]
    is_crack: Floats
    trust: Floats
    batch: int
    seed: int

    def __getitem__(self, step: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([self.seed, step])
        drawn = rng.choice(len(self.trust), self.batch, p=self.trust / self.trust.sum())
        return np.stack([_varied(rng, self.pictures[each]) for each in drawn]), self.is_crack[drawn]


def _varied(rng: Rng, stored: Pixels) -> Floats:
    place = np.array([*(np.array(_STORED_PX) / 2 - 0.5), 0]) + rng.normal(0, (4, 1, 0.06))
    rgb = close_up(stored, place, CLOSE_UP_PX, rng.lognormal(0, 0.12) * rng.choice([-1, 1], 2)).astype(np.float32)
    mean = rgb.mean()
    relit = (rgb - mean) * rng.lognormal(0, 0.25) + mean * rng.lognormal(0, 0.15) * rng.lognormal(0, 0.04, 3)
    return np.asarray(relit.clip(0, 255), np.float32)

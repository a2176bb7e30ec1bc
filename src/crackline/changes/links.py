"""Which plates of the two visits show the same surface, by their content alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from crackline.changes.visits import Plate
from crackline.geometry import Floats, Points, project
from crackline.io.pyramid import within
from crackline.register.landmarks import landmarks_of
from crackline.register.overlap import overlap_of
from crackline.register.pairs import likely_pairs
from crackline.register.texture import Sample, zoom_at

_ALL_PAIRS_UP_TO = 150
_SAMPLE_PX = 1600
_LEAST_SHARE = 0.2  # of the texture. Dirt, repairs and light change much of it between visits


@dataclass(frozen=True, eq=False)
class Link:
    """Two plates, in the order of their fineness."""

    coarse: Plate
    fine: Plate
    homography: Floats
    """From the fine one's pixels to the coarse one's."""
    ties: Points
    """Spots that both show, in the coarse one."""
    misses: Points
    """How far each lies from where the homography puts it, as through a lens or on a curve."""

    def near(self, point: Floats) -> Floats:
        """The homography, shifted to fit round a point of the coarse plate."""
        weights = (1 + (np.linalg.norm(self.ties - point, axis=1) / (0.08 * max(self.coarse.size_px))) ** 2) ** -2
        x, y = weights @ self.misses / weights.sum()
        return np.asarray(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ self.homography)


def links_between(before: Sequence[Plate], after: Sequence[Plate], on_step: Callable[[], None]) -> list[Link]:
    plates, packed, landmarks = [*before, *after], [], []
    for plate in plates:
        photo = plate.photo()
        grey = within(cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2GRAY), _SAMPLE_PX)
        surface = None if photo.surface is None else within(photo.surface.view(np.uint8), 128) > 0
        landmarks.append(landmarks_of(grey, plate.size_px, surface))
        packed.append((cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 92])[1], surface))
        on_step()

    @lru_cache(4)
    def sample(index: int) -> Sample:
        grey, size_px = np.asarray(cv2.imdecode(packed[index][0], cv2.IMREAD_GRAYSCALE)), plates[index].size_px
        return Sample(grey, size_px, max(size_px) / max(grey.shape), packed[index][1])

    if len(before) * len(after) <= _ALL_PAIRS_UP_TO:
        pairs = list(product(range(len(before)), range(len(before), len(plates))))
    else:
        # In turns, so that each batch of the search holds the like parts of both visits.
        order = np.argsort([*np.linspace(0, 1, len(before)), *np.linspace(0, 1, len(after))], kind="stable")
        found = np.sort(order[likely_pairs(len(plates), lambda index: landmarks[order[index]])], axis=1).tolist()
        pairs = sorted((first, second) for first, second in found if first < len(before) <= second)
    links = []
    for first, second in pairs:
        samples = lambda pair=(first, second): (sample(pair[0]), sample(pair[1]))  # noqa: E731
        sizes_px = plates[first].size_px, plates[second].size_px
        overlap = overlap_of(landmarks[first], landmarks[second], sizes_px, samples, least_share=_LEAST_SHARE)
        if overlap and overlap.first:
            spots = np.array(overlap.first), np.array(overlap.second)
            links.append(_link(plates[first], plates[second], np.array(overlap.homography), *spots))
    return links


def _link(first: Plate, second: Plate, homography: Floats, here: Points, there: Points) -> Link:
    if zoom_at(homography, here.mean(axis=0)) > 1:
        first, second, homography, here, there = second, first, np.linalg.inv(homography), there, here
    return Link(second, first, homography, there, there - project(homography, here))

"""Sorting overlapping photos into planes. Each grows photo by photo, for as long as the whole stays flat."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackline.geometry import Floats
from crackline.register.joint import Frame, JointFit, Placing, Ties, misses, straightened

MOST_MISS = 0.008
"""Of a half-diagonal, for a typical spot of an overlap. More is a curved surface."""
_CONTRADICTED = 0.12
_MOST_MISFIT, _MOST_TILT_DEG, _MOST_PERSPECTIVE = 0.15, 52, 0.7
_PLAIN_MISFIT, _GROWTH_BETWEEN_FITS = 0.05, 1.25


@dataclass(frozen=True)
class Plane:
    members: list[int]
    ties: list[Ties]
    """Those that it holds to, by place in `members`, as the rest is."""
    placing: Placing
    size_covariance: Floats
    shape_variances: Floats


def planes(frames: Sequence[Frame], ties: Sequence[Ties]) -> Iterator[Plane]:
    """Those of two photos or more. What ties one to another, or a photo to none, is not flat."""
    of_photo: dict[int, list[Ties]] = defaultdict(list)
    for each in ties:
        of_photo[each.first].append(each)
        of_photo[each.second].append(each)
    free = set(of_photo)
    for root in sorted(free, key=lambda index: (-sum(min(0.4, each.area) for each in of_photo[index]), index)):
        if root in free and (plane := _Growth(frames, of_photo, root).grown(free)):
            free -= set(plane.members)
            yield plane


class _Growth:
    def __init__(self, frames: Sequence[Frame], of_photo: Mapping[int, Sequence[Ties]], root: int) -> None:
        self._frames, self._of_photo = frames, of_photo
        self._places, self._ties = {root: 0}, list[Ties]()
        self._placing = Placing(np.eye(3)[None], np.array([[np.log(frames[root].focal), 0]]))
        self._fitted = 1

    def grown(self, free: set[int]) -> Plane | None:
        waiting, newest = list[tuple[float, int, int, int]](), next(iter(self._places))
        while True:
            for number, each in enumerate(self._of_photo[newest]):
                heapq.heappush(waiting, (-each.area, each.first + each.second - newest, newest, number))
            while waiting:
                _, newest, known, number = heapq.heappop(waiting)
                if newest in free and newest not in self._places and self._add(newest, self._of_photo[known][number]):
                    break
            else:
                break
        if not self._ties:
            return None
        fit = JointFit([self._frames[index] for index in self._places], self._ties)
        placing = fit.settled(self._placing)
        return Plane(list(self._places), self._ties, placing, *fit.uncertainty(placing))

    def _add(self, photo: int, through: Ties) -> bool:
        places = self._places | {photo: len(self._places)}
        frames = [self._frames[index] for index in places]

        def renumbered(ties: Ties) -> Ties:
            return replace(ties, first=places[ties.first], second=places[ties.second])

        if (placing := self._with(frames, renumbered(through))) is None:
            return False
        own = [renumbered(each) for each in self._of_photo[photo] if {each.first, each.second} <= places.keys()]
        own = [each for each in own if np.median(misses(placing, each)) < _CONTRADICTED]
        ties, misfit = self._ties + own, np.linalg.norm(placing.misfits()[-1])
        is_plain = misfit < max(_PLAIN_MISFIT, 3 * placing.misfit_sd) and _is_flat(placing, own, 4 * MOST_MISS)
        is_plain = is_plain and _is_flat(placing, [renumbered(through)], MOST_MISS)
        if not (is_plain and len(places) < _GROWTH_BETWEEN_FITS * self._fitted):
            if not own or not _is_flat(placing := JointFit(frames, ties).settled(placing), own, MOST_MISS):
                return False
            self._fitted = len(places)
        self._places, self._ties, self._placing = places, ties, placing
        return True

    def _with(self, frames: Sequence[Frame], through: Ties) -> Placing | None:
        """The placing with one more photo, where these ties put it."""
        placing, new = self._placing, frames[-1]
        alike = (lens for lens, frame in zip(placing.lenses, frames, strict=False) if frame.camera == new.camera)
        lenses = np.vstack([placing.lenses, next(alike, (np.log(new.focal), 0))])
        spots = {through.first: through.here, through.second: through.there}
        known, own = sorted(spots)
        sources, targets = (straightened(spots[index], lenses[index, 1]) for index in (own, known))
        homography, _ = cv2.findHomography(sources, targets)
        if homography is None:
            return None
        homography = placing.homographies[known] @ homography
        homographies = np.vstack([placing.homographies, [homography / np.cbrt(np.linalg.det(homography))]])
        return replace(placing, homographies=homographies, lenses=lenses)


def _is_flat(placing: Placing, ties: Sequence[Ties], most_miss: float) -> bool:
    return bool(
        (placing.homographies[:, 2, 2] > 0).all()
        and np.linalg.norm(placing.misfits(), axis=1).max() < _MOST_MISFIT
        and np.linalg.norm(placing.perspectives, axis=1).max() < _MOST_PERSPECTIVE
        and placing.tilts_deg.max() < _MOST_TILT_DEG
        and all(np.median(misses(placing, each)) < max(most_miss, 4 * each.sd) for each in ties)
    )

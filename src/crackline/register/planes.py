"""Sorting overlapping photos into planes. Each grows photo by photo, for as long as the whole stays flat."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely
from scipy.spatial.distance import cdist

from crackline.geometry import Floats, Mask, Points
from crackline.register.faces import Faces, Key
from crackline.register.joint import JointFit
from crackline.register.placing import Frame, Placing, Ties, misses, straightened

MOST_MISS = 0.008
"""Of a half-diagonal, for a typical spot of an overlap. More is a curved surface."""
_CONTRADICTED = 0.12
_MOST_MISFIT, _MOST_TILT_DEG, _MOST_PERSPECTIVE = 0.15, 52, 0.7
_CURVATURES = -0.45, 0.15  # over a half-diagonal: a tunnel is unrolled, and a column is not
_COLUMN = 0.22
_TRUE_CAMERAS, _TRUE_MISFIT_SD, _TRUE_MISFIT, _CORNER_MISFIT = 3, 0.012, 0.04, 0.065
_SAME_PLACE, _SHARED, _MOST_FOLDED = 0.06, 0.15, 0.3
_PLAIN_MISFIT, _GROWTH_BETWEEN_FITS = 0.05, 1.25


@dataclass(frozen=True)
class Plane:
    members: list[int]
    ties: list[Ties]
    """Those that it holds to, by place in `members`, as the rest is."""
    placing: Placing
    size_covariance: Floats
    shape_variances: Floats


def planes(frames: Mapping[int, Frame], ties: Sequence[Ties]) -> tuple[list[Plane], Faces]:
    """Those of two photos or more. What ties one to another, or a photo to none, is not flat.

    Only a first fit can tell a step from what a lens or a curve does. If there is one, they are grown again.
    """
    found, held = list(_grown(frames, ties, Faces([], ()), set())), {}
    for plane in found:
        for each in plane.ties:
            first, second = plane.members[each.first], plane.members[each.second]
            held[first, second] = replace(_less_explained(each, plane.placing), first=first, second=second)
    faces = Faces([held.get((each.first, each.second), each) for each in ties], held)
    tying = {faces.of(each.first, each.second) for each in ties}
    if faces.rivals(tying) & tying:
        # A photo of two faces goes to the first wall that asks, so that should be one with a scale.
        scaled = {index for index, frame in frames.items() if frame.is_square_on or frame.rectangle is not None}
        found = list(_grown(frames, ties, faces, scaled))
    return found, faces


def _grown(frames: Mapping[int, Frame], ties: Sequence[Ties], faces: Faces, first: set[int]) -> Iterator[Plane]:
    of_photo: dict[int, list[Ties]] = defaultdict(list)
    for each in ties:
        of_photo[each.first].append(each)
        of_photo[each.second].append(each)
    free = set(of_photo)
    shared = {index: sum(min(0.4, each.area) for each in own) for index, own in of_photo.items()}
    for root in sorted(free, key=lambda index: (index not in first, -shared[index], index)):
        if root in free and (plane := _Growth(frames, of_photo, faces, free, root).grown()):
            free -= set(plane.members)
            yield plane


class _Growth:
    def __init__(
        self,
        frames: Mapping[int, Frame],
        of_photo: Mapping[int, Sequence[Ties]],
        faces: Faces,
        free: set[int],
        root: int,
    ) -> None:
        self._frames, self._of_photo, self._free = frames, of_photo, free
        self._places, self._ties = {root: 0}, list[Ties]()
        self._placing = Placing(np.eye(3)[None], frames[root].lens[None])
        self._held: dict[int, list[Ties]] = defaultdict(list)
        self._fitted, self._faces, self._rivals = 1, faces, set[Key]()

    def grown(self) -> Plane | None:
        waiting, newest = list[tuple[float, int, int, int]](), next(iter(self._places))
        while True:
            for number, each in enumerate(self._of_photo[newest]):
                heapq.heappush(waiting, (-each.area, each.first + each.second - newest, newest, number))
            while waiting:
                _, newest, known, number = heapq.heappop(waiting)
                is_open = {newest, known} <= self._free and newest not in self._places
                if is_open and self._add(newest, self._of_photo[known][number]):
                    break
            else:
                break
        if not self._ties:
            return None
        fit = JointFit([self._frames[index] for index in self._places], self._ties)
        placing = fit.finished(self._placing)
        placing = placing if _is_flat(placing, [], MOST_MISS) else self._placing
        return Plane(list(self._places), self._ties, placing, *fit.uncertainty(placing))

    def _add(self, photo: int, through: Ties) -> bool:
        if (face := self._faces.of(through.first, through.second)) in self._rivals:
            return False
        places = self._places | {photo: len(self._places)}
        frames = [self._frames[index] for index in places]

        def renumbered(ties: Ties) -> Ties:
            return replace(ties, first=places[ties.first], second=places[ties.second])

        if (placing := self._with(frames, renumbered(through))) is None:
            return False
        if self._is_on_another(first := _less_explained(renumbered(through), placing)):
            return False
        own, rivals = list[Ties](), self._rivals | self._faces.rivals({face})
        for each in self._of_photo[photo]:
            face = self._faces.of(each.first, each.second)
            if {each.first, each.second} <= places.keys() and face not in rivals:
                own.append(renumbered(each))
                rivals |= self._faces.rivals({face})
        own = [each for each in own if np.median(misses(placing, each)) < _CONTRADICTED]
        own = [each for each in own if not self._is_on_another(_less_explained(each, placing), first)]
        ties, misfit = self._ties + own, np.linalg.norm(placing.misfits()[-1])
        is_plain = misfit < max(_PLAIN_MISFIT, 3 * placing.misfit_sd) and _is_flat(placing, own, 4 * MOST_MISS)
        is_plain = is_plain and _is_flat(placing, [renumbered(through)], MOST_MISS)
        if not (is_plain and len(places) < _GROWTH_BETWEEN_FITS * self._fitted):
            if not own or not _is_flat(placing := JointFit(frames, ties).settled(placing), own, MOST_MISS):
                if len(places) == 2 and _curvatures(placing)[1] > _COLUMN:  # a narrower overlap would not show it
                    self._free -= places.keys()
                return False
            self._fitted = len(places)
        if np.linalg.norm(placing.misfits(), axis=1).max() > self._most_misfit(own):
            return False
        self._places, self._ties, self._placing, self._rivals = places, ties, placing, rivals
        for each in (_less_explained(each, placing) for each in own):
            self._held[each.first].append(each)
            self._held[each.second].append(each)
        return True

    def _most_misfit(self, own: Sequence[Ties]) -> float:
        """A photo that no camera could have taken of this plane shows another, unless three photos share a place."""
        for ties, photo in ((each, end) for each in own for end in (each.first, each.second)):
            for hull in (shapely.multipoints(_spots_in(held, photo)[0]).convex_hull for held in self._held[photo]):
                if shapely.intersects_xy(hull, _spots_in(ties, photo)[0]).mean() > _SHARED:
                    return _MOST_MISFIT
        has_true_cameras = self._fitted > _TRUE_CAMERAS and self._placing.misfit_sd < _TRUE_MISFIT_SD
        so_far = np.linalg.norm(self._placing.misfits(), axis=1).max() * bool(self._ties)
        return max(_TRUE_MISFIT if has_true_cameras else _CORNER_MISFIT, 1.5 * float(so_far))

    def _is_on_another(self, ties: Ties, *others: Ties) -> bool:
        """Whether its spots lie where a held overlap has another surface, or the other way round."""
        for held in (*self._held[ties.first], *self._held[ties.second], *others):
            for photo in {held.first, held.second} & {ties.first, ties.second}:
                (on, off), (own, own_off) = (_spots_in(each, photo) for each in (held, ties))
                if max(_share_nearer(own, off, on), _share_nearer(on, own_off, own)) > 0.3:
                    return True
        return False

    def _with(self, frames: Sequence[Frame], through: Ties) -> Placing | None:
        """The placing with one more photo, where these ties put it."""
        placing, new = self._placing, frames[-1]
        alike = (lens for lens, frame in zip(placing.lenses, frames, strict=False) if frame.camera == new.camera)
        lenses = np.vstack([placing.lenses, next(alike, new.lens)])
        spots = {through.first: through.here, through.second: through.there}
        known, own = sorted(spots)
        sources, targets = (straightened(spots[index], lenses[index, 1:]) for index in (own, known))
        homography, _ = cv2.findHomography(sources, targets)
        if homography is None:
            return None
        homography = placing.homographies[known] @ homography
        homographies = np.vstack([placing.homographies, [homography / np.cbrt(np.linalg.det(homography))]])
        return replace(placing, homographies=homographies, lenses=lenses)


def are_apart(ties: Ties, placing: Placing) -> Mask:
    """Which spots that seemed to lie on another surface do. A lens or a curve also bends some off one homography."""
    return misses(placing, ties, apart=True) > 2 * MOST_MISS


def _less_explained(ties: Ties, placing: Placing) -> Ties:
    kept = are_apart(ties, placing)
    return replace(ties, apart=(ties.apart[0][kept], ties.apart[1][kept]))


def _spots_in(ties: Ties, photo: int) -> tuple[Points, Points]:
    return (ties.here, ties.apart[0]) if photo == ties.first else (ties.there, ties.apart[1])


def _share_nearer(spots: Points, to: Points, than: Points) -> float:
    if not len(to):
        return 0
    near, far = (cdist(spots, each).min(axis=1) for each in (to, than))
    return float(np.mean((near < far) & (near < 3 * _SAME_PLACE) & (far > _SAME_PLACE)))


def _curvatures(placing: Placing) -> Floats:
    """The least and the greatest, over a half-diagonal."""
    frame = np.median(np.sqrt(np.abs(np.linalg.det(placing.steps))))
    return np.asarray(np.linalg.eigvalsh(np.nan_to_num(placing.curvature[[[0, 1], [1, 2]]])) * frame)


def _is_flat(placing: Placing, ties: Sequence[Ties], most_miss: float) -> bool:
    least, most = _curvatures(placing)
    folded = (each for each in ties if each.folded_area > _MOST_FOLDED * each.area)
    return bool(
        (placing.homographies[:, 2, 2] > 0).all()
        and _CURVATURES[0] < least <= most < _CURVATURES[1]
        and np.linalg.norm(placing.misfits(), axis=1).max() < _MOST_MISFIT
        and np.linalg.norm(placing.perspectives, axis=1).max() < _MOST_PERSPECTIVE
        and placing.tilts_deg.max() < _MOST_TILT_DEG
        and all(np.median(misses(placing, each)) < max(most_miss, 4 * each.sd) for each in ties)
        and all(np.median(misses(placing, each, apart=True)) < 2 * most_miss for each in folded)
    )

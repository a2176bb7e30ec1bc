"""Which parts of a wall's photos show another surface: beyond a corner, or across a step."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.geometry import Mask, Points, frame_grid, project
from crackline.register.faces import Faces, Key, Patch
from crackline.register.motion import inside
from crackline.register.overlap import Overlap
from crackline.register.planes import Plane, are_apart
from crackline.results import Point, WallPhoto
from crackline.scale.placement import to_wall
from crackline.scale.stored import outline_of, polygons_of, shape_of

Overlaps = Mapping[tuple[int, int], Overlap]

_CELLS_A_SIDE, _STEEP_DEG, _BEYOND_SPOTS, _LEAST_SPOTS = 48, 39, 0.04, 10


@dataclass(frozen=True)
class _Standing:
    """Of a photo on its plane."""

    plane: int
    tilt_deg: float
    known: shapely.Geometry
    """The part of it that other photos of that plane bear out, in its own pixels."""


class Surfaces:
    """Photos go by their places among all the members, and spots are in their own pixels."""

    def __init__(self, found: Sequence[Plane], faces: Faces, overlaps: Overlaps) -> None:
        self._planes, self._faces, self._overlaps = found, faces, overlaps
        self._held = {(p.members[t.first], p.members[t.second]): t for p in found for t in p.ties}
        self._own_faces = [{faces.of(p.members[t.first], p.members[t.second]) for t in p.ties} for p in found]
        self._rivals = list(map(faces.rivals, self._own_faces))
        spots: dict[int, list[Point]] = defaultdict(list)
        for pair in self._held:
            spots[pair[0]] += overlaps[pair].first
            spots[pair[1]] += overlaps[pair].second
        self._standings = {
            index: _Standing(number, tilt_deg, shapely.multipoints(spots[index]).convex_hull)
            for number, plane in enumerate(found)
            for index, tilt_deg in zip(plane.members, plane.placing.tilts_deg, strict=True)
        }

    def off_wall(self, index: int, size_px: tuple[int, int]) -> Mask:
        """A coarse map of where the overlaps show another surface in this photo."""
        (on, off), middles = self._spots(index), _middles(size_px)
        is_off = np.zeros(len(middles), bool)
        if len(off := off[~shapely.intersects_xy(shapely.multipoints(on).convex_hull, off)]) >= _LEAST_SPOTS:
            is_off = cKDTree(off).query(middles)[0] < cKDTree(on).query(middles)[0]
        if self._rivals[plane := self._standings[index].plane]:
            own = self._patches(index, self._own_faces[plane])
            across = np.vstack([self._across_steps(index), *self._told_by_neighbours(index)])
            across = across[inside(across, size_px) & ~np.any([each.covers(across) for each in own], axis=0)]
            if len(across) >= _LEAST_SPOTS:
                on = np.vstack([each.without_strays for each in own])
                to_on, to_off = (spots[cKDTree(spots).query(middles)[1]] - middles for spots in (on, across))
                (near, far), margin = np.linalg.norm([to_on, to_off], axis=2), _BEYOND_SPOTS * np.hypot(*size_px)
                # The edge may lie anywhere between the two faces' spots.
                is_between = ((to_on * to_off).sum(axis=1) < 0) & (near > margin)
                is_behind = np.any([each.covers(middles + way * to_off) for each in own for way in (0, 0.3, 0.6)], 0)
                is_off |= (far < near + margin) | (is_between & ~is_behind)
        return is_off.reshape(_CELLS_A_SIDE, -1)

    def with_elsewhere(self, index: int, photo: WallPhoto, is_off: Mask) -> WallPhoto:
        """A photo at a steep slant may be of a corner, so it counts only as far as others bear it out."""
        if photo.tilt_deg > _STEEP_DEG:
            known = self._standings[index].known.buffer(_BEYOND_SPOTS * np.hypot(*photo.size_px))
            is_off = is_off | ~shapely.intersects_xy(known, _middles(photo.size_px)).reshape(is_off.shape)
        if not is_off.any():
            return photo
        shape = shape_of(outline_of(is_off, photo.size_px))
        on_wall = shapely.make_valid(shapely.transform(shape, lambda points: to_wall(photo, points)))
        return photo.model_copy(update={"elsewhere_px": polygons_of(on_wall)})

    def _patches(self, index: int, faces: set[Key]) -> list[Patch]:
        patches = []
        for first, second, is_apart in self._faces.patches(index, faces):
            each = self._overlaps[first, second]
            spots = (each.first_apart, each.second_apart) if is_apart else (each.first, each.second)
            patches.append(Patch(np.array(spots[index == second])))
        return patches

    def _across_steps(self, index: int) -> Points:
        patches = self._patches(index, self._rivals[self._standings[index].plane])
        return np.vstack([np.empty((0, 2)), *(each.without_strays for each in patches)])

    def _told_by_neighbours(self, index: int) -> Iterator[Points]:
        """Roughly where it has the other faces that they show. Only for a photo that has no spots there itself."""
        for pair in () if len(self._across_steps(index)) else self._held:
            if index in pair and len(spots := self._across_steps(sum(pair) - index)):
                homography = np.array(self._overlaps[pair].homography)
                yield project(homography if index == pair[1] else np.linalg.inv(homography), spots)

    def _spots(self, index: int) -> tuple[Points, Points]:
        """Those that are known to lie on its wall, and those that are known not to, but for steps."""
        on, off, own = [np.empty((0, 2))], [np.empty((0, 2))], self._standings[index]
        rivals = self._rivals[own.plane]
        for pair, overlap in self._overlaps.items():
            if index in pair:
                side = pair.index(index)
                spots, twins = np.array([overlap.first, overlap.second])[[side, 1 - side]]
                apart = np.array((overlap.first_apart, overlap.second_apart)[side]).reshape(-1, 2)
                if pair in self._held:
                    on.append(spots)
                    off.append(apart[are_apart(self._held[pair], self._planes[own.plane].placing)])
                elif (
                    overlap.folded_area
                    or not rivals
                    or self._faces.of(*pair) not in rivals | self._own_faces[own.plane]
                ):
                    off += _across_a_corner(own, self._standings.get(pair[1 - side]), spots, twins, apart)
        return np.vstack(on), np.vstack(off)


def _middles(size_px: tuple[int, int]) -> Points:
    return frame_grid(size_px, _CELLS_A_SIDE, 0.5 / _CELLS_A_SIDE)


def _across_a_corner(
    own: _Standing, other: _Standing | None, spots: Points, twins: Points, apart: Points
) -> Iterator[Points]:
    """What a photo shows of the next face, by an overlap that its wall does not bear out. `twins` are the other's."""
    if other is None or own.tilt_deg > other.tilt_deg:  # the one that is held at the greater slant shows both faces
        yield spots
    elif other.plane != own.plane:
        yield spots[shapely.intersects_xy(other.known, twins)]
    reached = [shapely.intersects_xy(own.known, each).sum() for each in (spots, apart)]
    if len(apart) and any(reached):  # they share both faces, and its own is the one that its wall's spots reach
        yield spots if reached[1] > reached[0] else apart

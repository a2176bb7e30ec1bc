"""Growth that the later visit does not list, because its finder missed a tip, or a crack that is new or wider."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import cv2
import numpy as np
import shapely

from crackline.branches import runs
from crackline.changes.difference import has_plainly_grown, may_hold_a_line, new_lines
from crackline.changes.grafting import add_candidates, graft, is_apart
from crackline.changes.laid import Laid, laid_on, pitches_of
from crackline.changes.links import Link
from crackline.changes.patches import covered
from crackline.changes.reading import middle_of, patch_at, tiles_of, ways_into
from crackline.changes.visits import Picture, Plate, Visit
from crackline.find.protocol import Finder
from crackline.geometry import Floats, Mask, Points, frame_grid, project
from crackline.io.photos import Photo
from crackline.register.motion import inside
from crackline.register.texture import Sample, resampled, zoom_at
from crackline.tiling import Tile, corner_of, in_parallel

_SHORTEST_PX, _RIM_PX = 6, 7
_Either = TypeVar("_Either")


@dataclass(frozen=True)
class _Line:
    """In the later picture's pixels."""

    points_px: Points
    width_px: float
    pitch: float
    """Its pixels to one of those that were compared."""


def add_unlisted(after: Visit, links: Sequence[Link], finder: Finder) -> None:
    """To the trails of its pictures: their candidates, and what a search of the difference finds.

    Each place is searched once, in the finest pair of plates that shows it.
    """
    photo, searched = lru_cache(4)(Plate.photo), defaultdict[Picture, shapely.Geometry](shapely.Polygon)
    for picture in after.pictures:
        add_candidates(picture)
    is_later = set(after.pictures).__contains__

    def search_of(link: Link) -> _Search:
        return _Search(link, is_later(link.fine.picture), photo, finder)

    # Each is made anew, since it holds on to its photos.
    for search in map(search_of, sorted(links, key=lambda link: round(np.log2(search_of(link).pitch)))):
        picture = search.later.picture
        wanted = {tile: shape for tile, shape in search.shapes() if (shape - searched[picture]).area > 0.1 * shape.area}
        searched[picture] = shapely.union_all([searched[picture], *wanted.values()])
        for line in (line for lines in in_parallel(search.lines_in, wanted) for line in lines):
            graft(picture, line.points_px, line.width_px, line.pitch)


@dataclass(frozen=True)
class _Search:
    link: Link
    is_fine_later: bool
    photo: Callable[[Plate], Photo]
    finder: Finder

    @property
    def later(self) -> Plate:
        return self.link.fine if self.is_fine_later else self.link.coarse

    @cached_property
    def pitch(self) -> float:
        return float(np.nan_to_num(pitches_of(self._to_picture, self.link.ties[:1])[0], nan=1e6))

    @cached_property
    def _photos(self) -> tuple[Photo, Photo]:
        return self.photo(self.link.coarse), self.photo(self.link.fine)

    @cached_property
    def _fine(self) -> Sample:
        photo = self._photos[1]
        return Sample(cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2GRAY), photo.size, 1, photo.surface)

    @cached_property
    def _laid(self) -> dict[Plate, list[Laid]]:
        return {plate: laid_on(plate) for plate in (self.link.coarse, self.link.fine)}

    def _to_picture(self, coarse_px: Points) -> Points:
        back = np.linalg.inv(self.link.homography)
        return self.later.to_picture(project(back, coarse_px) if self.is_fine_later else coarse_px)

    def shapes(self) -> Iterator[tuple[int, shapely.Geometry]]:
        """For each tile's number, the part of the later picture in its core that both plates show."""
        for number, tile in enumerate(tiles_of(self.link)):
            size = tuple(span.stop - span.start for span in tile.core[::-1])
            grid = frame_grid((size[0], size[1]), 9) + corner_of(tile.core)
            is_shared = inside(project(np.linalg.inv(self.link.homography), grid), self.link.fine.size_px)
            grid = self._to_picture(grid[is_shared])
            yield number, shapely.multipoints(grid[np.isfinite(grid).all(axis=1)]).convex_hull

    def lines_in(self, number: int) -> list[_Line]:
        link, tile = self.link, tiles_of(self.link)[number]
        if not self._is_suspect(tile) or not (patch := patch_at(link, self._photos, tile, self._laid.__getitem__)):
            return []
        sides = self._later_first(patch.coarse, patch.fine)
        way, found = ways_into(patch, link, tile)[self.later], []
        for line, width_px in new_lines(*sides, patch.is_listed, self.finder):
            points = way.to_picture(line)
            for run in runs(is_apart(self.later.picture, points, width_px * self.pitch, self.pitch)):
                if len(run) >= _SHORTEST_PX and has_plainly_grown(*sides, line[run], width_px):
                    found.append(_Line(points[run], width_px * self.pitch, self.pitch))
        return found

    def _is_suspect(self, tile: Tile) -> bool:
        """By the homography alone, in the tile's core."""
        base = cv2.cvtColor(self._photos[0].rgb[tile.core], cv2.COLOR_RGB2GRAY)
        size, shift = (base.shape[1], base.shape[0]), np.eye(3) - np.outer([*corner_of(tile.core), 0], [0, 0, 1])
        back = np.linalg.inv(shift @ self.link.near(middle_of(tile)))
        px_each = float(np.nan_to_num(zoom_at(back, np.divide(size, 2)), nan=1))
        fine, is_shown = resampled(self._fine, back, size, px_each)
        now, then = self._later_first(
            self._listed(self.link.coarse, shift, 1, size),
            self._listed(self.link.fine, np.linalg.inv(back), 1 / px_each, size),
        )
        kernel = np.ones((_RIM_PX,) * 2, np.uint8)
        is_searched = cv2.erode(is_shown, kernel).view(bool) & ~now
        is_by_a_crack = cv2.dilate((now | then).view(np.uint8), kernel).view(bool)
        return bool(is_searched.any()) and may_hold_a_line(*self._later_first(base, fine), is_searched, is_by_a_crack)

    def _listed(self, plate: Plate, into: Floats, zoom: float, size: tuple[int, int]) -> Mask:
        lines = (line for each in self._laid[plate] for line in each.lines)
        return covered([(project(into, points), zoom * width_px) for points, width_px in lines], size)

    def _later_first(self, coarse: _Either, fine: _Either) -> tuple[_Either, _Either]:
        return (fine, coarse) if self.is_fine_later else (coarse, fine)

"""Reading the cracks of two linked plates, patch by patch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from crackline.branches import runs
from crackline.changes.laid import Laid, steps_of
from crackline.changes.links import Link
from crackline.changes.patches import Patch, patch_of
from crackline.changes.profiles import read_along
from crackline.changes.trails import Trail, stretches
from crackline.changes.visits import Picture, Plate
from crackline.geometry import Floats, Ints, Mask, Pixels, Points, normals, project, smooth_line
from crackline.io.photos import Photo
from crackline.register.motion import inside
from crackline.scale.stored import jacobians_at
from crackline.tiling import Tile, corner_of, tiles

_CORE_PX, _MARGIN_PX = 448, 96
_NEAR_PX = 3.0  # beyond the opening, for two lines to be one crack


def tiles_of(link: Link) -> list[Tile]:
    return tiles(link.coarse.size_px, _CORE_PX, _MARGIN_PX)


def patch_at(link: Link, photos: tuple[Photo, Photo], tile: Tile, laid: Callable[[Plate], list[Laid]]) -> Patch | None:
    """`photos` are the coarse and the fine one."""
    coarse, fine = ([line for each in laid(plate) for line in each.lines] for plate in (link.coarse, link.fine))
    return patch_of(*photos, link.near(middle_of(tile)), tile.window, (coarse, fine))


def middle_of(tile: Tile) -> Floats:
    return np.array([np.mean([span.start, span.stop]) for span in tile.core[::-1]])


def ways_into(patch: Patch, link: Link, tile: Tile) -> dict[Plate, "Way"]:
    corner = corner_of(tile.window)
    return {
        link.coarse: Way(link.coarse, lambda points: points - corner, lambda points: points + corner),
        link.fine: Way(link.fine, patch.from_fine, patch.to_fine),
    }


@dataclass(frozen=True)
class LinkReader:
    link: Link
    photos: tuple[Photo, Photo]
    laid: Callable[[Plate], list[Laid]]
    wanted: dict[tuple[Plate, int], Mask]
    numbers: dict[Picture, int]

    def read(self, tile: Tile) -> tuple[tuple[Pixels, Pixels], list[tuple[Trail, Ints, np.recarray]]] | None:
        """The coarse and the fine close-up, and the readings of the wanted stations in the tile's core."""
        plates = self.link.coarse, self.link.fine
        if not (chosen := dict(self._in_core(tile))):
            return None
        if not (patch := patch_at(self.link, self.photos, tile, self.laid)):
            return None
        ways = ways_into(patch, self.link, tile)
        found = []
        for own, other in (plates, plates[::-1]):
            partners = _Partners(ways[other], self.laid(other), patch.coarse.photo.size)
            for each in (each for each in self.laid(own) if (own, each.index) in chosen):
                for stations, readings in self._along(patch, ways[own], ways[other], each, chosen[own, each.index]):
                    readings.partner = partners.at(
                        readings.in_patch_px, each.trail.widths_px[stations] / readings.across_px
                    )
                    found.append((each.trail, stations, readings))
        return (patch.coarse.picture, patch.fine.picture), found

    def _in_core(self, tile: Tile) -> Iterator[tuple[tuple[Plate, int], Mask]]:
        low, high = corner_of(tile.core), np.array([span.stop for span in tile.core[::-1]])
        for plate, to_coarse in ((self.link.coarse, np.eye(3)), (self.link.fine, self.link.homography)):
            for each in (each for each in self.laid(plate) if (plate, each.index) in self.wanted):
                places = np.clip(project(to_coarse, each.points_px), 0, np.subtract(self.link.coarse.size_px, 1))
                if (
                    is_chosen := self.wanted[plate, each.index] & ((low <= places) & (places < high)).all(axis=1)
                ).any():
                    yield (plate, each.index), is_chosen

    def _along(
        self, patch: Patch, own: "Way", other: "Way", laid: Laid, is_chosen: Mask
    ) -> Iterator[tuple[Ints, np.recarray]]:
        trail, points = laid.trail, own.into(laid.points_px)
        sides = (patch.coarse, patch.fine) if own.plate is self.link.coarse else (patch.fine, patch.coarse)
        is_inside = inside(points, patch.coarse.photo.size)
        for run in (part.start + run for part in trail.branches for run in runs(is_inside[part])):
            if len(run) < 2 or not is_chosen[run].any():
                continue
            line = points[run]
            into_patch = np.linalg.inv(np.nan_to_num(steps_of(own.to_picture, line), nan=1) + 1e-9 * np.eye(2))
            zooms = stretches(into_patch, trail.tangents[run])
            readings = read_along(*sides, line, float(np.median(trail.widths_px[run] * zooms[:, 1])))
            readings.in_patch_px, readings.there_px = line, other.to_picture(line)
            readings.smear = np.abs(normals(smooth_line(line, 3)) @ patch.smear_px)
            readings.other = self.numbers[other.plate.picture]
            readings.step, readings.across_px = trail.shares_px[run] * zooms[:, 0], 1 / zooms[:, 1]
            if scale := other.plate.picture.scale:
                to_mm = (
                    jacobians_at(scale, readings.there_px.astype(float)) @ steps_of(other.to_picture, line) @ into_patch
                )
                readings.other_mm = stretches(to_mm, trail.tangents[run])
            yield run[is_chosen[run]], readings[is_chosen[run]]


@dataclass(frozen=True)
class Way:
    """Between a plate and a patch."""

    plate: Plate
    into: Callable[[Points], Points]
    out_of: Callable[[Points], Points]

    def to_picture(self, points_px: Points) -> Points:
        return self.plate.to_picture(self.out_of(points_px))


class _Partners:
    """The cracks that a visit lists in a patch."""

    def __init__(self, way: Way, laid: Sequence[Laid], size: tuple[int, int]) -> None:
        lines, self._owners, self._widths_px = [], list[int](), list[float]()
        for each in laid:
            points = way.into(each.points_px)
            is_inside = inside(points, size, -_MARGIN_PX)
            for run in (
                part.start + run for part in each.trail.branches for run in runs(is_inside[part]) if len(run) > 1
            ):
                lines.append(line := shapely.LineString(points[run]))
                self._owners.append(each.index)
                self._widths_px.append(
                    each.trail.widths_px[run[0]] * line.length / max(each.trail.shares_px[run].sum(), 1)
                )
        self._tree = shapely.STRtree(lines)

    def at(self, points_px: Points, widths_px: Floats) -> Ints:
        """The index of the one that runs through each point, or -1. None runs on past its tip."""
        found, spots = np.full(len(points_px), -1), shapely.points(points_px)
        (asked, nearest), distances = self._tree.query_nearest(spots, return_distance=True, all_matches=False)
        shares = shapely.line_locate_point(self._tree.geometries[nearest], spots[asked], normalized=True)
        is_on = distances <= np.where(
            (shares > 0) & (shares < 1),
            _NEAR_PX + np.maximum(widths_px[asked] / 2, np.take(self._widths_px, nearest)),
            1.5,
        )
        found[asked[is_on]] = np.array(self._owners, int)[nearest[is_on]]
        return found

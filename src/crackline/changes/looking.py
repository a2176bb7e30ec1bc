"""Reading every station of both visits' cracks in the pair of plates that shows it best."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely

from crackline.branches import runs
from crackline.changes.links import Link
from crackline.changes.patches import Lines, Patch, patch_of
from crackline.changes.profiles import read_along
from crackline.changes.trails import Trail, View, stretches
from crackline.changes.visits import Picture, Plate, Visit
from crackline.geometry import Floats, Ints, Mask, Pixels, Points, frame_grid, project
from crackline.io.photos import Photo
from crackline.register.motion import inside
from crackline.scale.stored import jacobians_at
from crackline.tiling import Tile, corner_of, in_parallel, tiles

_CORE_PX, _MARGIN_PX = 448, 96
TRIES = 2  # where the best pair of plates does not show a place, another may
_NEAR_PX = 3.0  # beyond the opening, for two lines to be one crack

OnPatch = Callable[[Pixels, Pixels], int]
"""Is given the earlier and the later close-up, and returns the number by which it keeps them."""


@dataclass(frozen=True)
class _Laid:
    """A trail in the pixels of one plate."""

    trail: Trail
    index: int
    """Among its picture's."""
    points_px: Points
    widths_px: Floats

    @property
    def lines(self) -> Lines:
        return [(self.points_px[part], float(self.widths_px[part][0])) for part in self.trail.branches]


def look(before: Visit, after: Visit, links: Sequence[Link], on_patch: OnPatch, on_step: Callable[[], None]) -> None:
    """Fills in the trails' readings."""
    numbers = {picture: number for visit in (before, after) for number, picture in enumerate(visit.pictures)}
    is_later, laid, photo = set(after.pictures).__contains__, lru_cache(64)(_laid), lru_cache(4)(Plate.photo)
    ranked = _ranked(links, laid)
    for attempt in range(TRIES):
        for number, link in enumerate(links):
            wanted: dict[tuple[Plate, int], Mask] = {}
            for plate in (link.coarse, link.fine):
                for each in laid(plate):
                    is_wanted = (ranked[each.trail][attempt] == number) & (each.trail.readings.shown < View.OPEN)
                    wanted |= {(plate, each.index): is_wanted} if is_wanted.any() else {}
            if wanted:
                reader = _Reader(link, (photo(link.coarse), photo(link.fine)), laid, wanted, numbers)
                for patch, found in filter(None, in_parallel(reader.read, reader.tiles())):
                    close_ups = patch if is_later(link.fine.picture) else patch[::-1]
                    _keep(found, on_patch(*close_ups))
            on_step()


def _keep(found: Sequence[tuple[Trail, Ints, np.recarray]], patch: int) -> None:
    for trail, stations, readings in found:
        readings.patch = patch
        is_better = (readings.shown > trail.readings.shown[stations]) | (trail.readings.patch[stations] < 0)
        trail.readings[stations[is_better]] = readings[is_better]


def _laid(plate: Plate) -> list[_Laid]:
    """The trails that cross it. Points outside it are NaN."""
    outline, found = plate.to_picture(frame_grid(plate.size_px, 9)), []
    for index, trail in enumerate(plate.picture.trails):
        is_near = ((trail.points_px >= outline.min(axis=0) - 8) & (trail.points_px <= outline.max(axis=0) + 8)).all(
            axis=1
        )
        if is_near.any():
            points = np.where(is_near[:, None], plate.from_picture(trail.points_px), np.nan)
            points[~inside(points, plate.size_px, -1)] = np.nan
            if np.isfinite(points).any():
                pitch = np.nanmedian(_pitches(plate.to_picture, points[np.isfinite(points[:, 0])][::8]))
                found.append(_Laid(trail, index, points, trail.widths_px / pitch))
    return found


def _steps(mapping: Callable[[Points], Points], points: Points) -> Floats:
    return np.stack([mapping(points + step) - mapping(points - step) for step in np.eye(2) / 2], axis=2)


def _pitches(mapping: Callable[[Points], Points], points: Points) -> Floats:
    return np.asarray(np.sqrt(np.prod(stretches(_steps(mapping, points), np.tile([1.0, 0], (len(points), 1))), axis=1)))


def _ranked(links: Sequence[Link], laid: Callable[[Plate], list[_Laid]]) -> dict[Trail, Ints]:
    """For each station, the numbers of the links that show it best: finely, and away from both plates' edges."""
    merits: dict[Trail, Floats] = {}
    numbers: dict[Trail, Ints] = {}
    for number, link in enumerate(links):
        for plate, each in ((plate, each) for plate in (link.coarse, link.fine) for each in laid(plate)):
            coarse = each.points_px if plate is link.coarse else project(link.homography, each.points_px)
            fine = project(np.linalg.inv(link.homography), coarse)
            offsets = (
                np.hstack(
                    [2 * (coarse + 1) / np.add(link.coarse.size_px, 1), 2 * (fine + 1) / np.add(link.fine.size_px, 1)]
                )
                - 1
            )
            back = np.eye(3) if plate is link.coarse else np.linalg.inv(link.homography)
            pitch = _pitches(
                lambda points, plate=plate, back=back: plate.to_picture(project(back, points)), link.ties[:1]
            )
            merit = np.clip(1 - np.nan_to_num(offsets, nan=1) ** 2, 0, 1).prod(axis=1) ** 0.15 / np.nan_to_num(
                pitch, nan=1e6
            )
            shape = TRIES, len(merit)
            stacked = np.vstack([merits.get(each.trail, np.zeros(shape)), merit])
            order = np.argsort(-stacked, axis=0, kind="stable")[:TRIES]
            listed = np.vstack([numbers.get(each.trail, np.full(shape, -1)), np.full(len(merit), number)])
            merits[each.trail], numbers[each.trail] = (np.take_along_axis(rows, order, 0) for rows in (stacked, listed))
    return numbers


@dataclass(frozen=True)
class _Reader:
    link: Link
    photos: tuple[Photo, Photo]
    laid: Callable[[Plate], list[_Laid]]
    wanted: dict[tuple[Plate, int], Mask]
    numbers: dict[Picture, int]

    def tiles(self) -> list[Tile]:
        return tiles(self.link.coarse.size_px, _CORE_PX, _MARGIN_PX)

    def read(self, tile: Tile) -> tuple[tuple[Pixels, Pixels], list[tuple[Trail, Ints, np.recarray]]] | None:
        """The coarse and the fine close-up, and the readings of the wanted stations in the tile's core."""
        plates, corner = (self.link.coarse, self.link.fine), corner_of(tile.window)
        if not (chosen := dict(self._in_core(tile))):
            return None
        near = self.link.near(np.array([np.mean([span.start, span.stop]) for span in tile.core[::-1]]))
        coarse, fine = ([line for each in self.laid(plate) for line in each.lines] for plate in plates)
        if not (patch := patch_of(*self.photos, near, tile.window, (coarse, fine))):
            return None
        ways = {
            plates[0]: _Way(plates[0], lambda points: points - corner, lambda points: points + corner),
            plates[1]: _Way(plates[1], patch.from_fine, patch.to_fine),
        }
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
        self, patch: Patch, own: "_Way", other: "_Way", laid: _Laid, is_chosen: Mask
    ) -> Iterator[tuple[Ints, np.recarray]]:
        trail, points = laid.trail, own.into(laid.points_px)
        sides = (patch.coarse, patch.fine) if own.plate is self.link.coarse else (patch.fine, patch.coarse)
        is_inside = inside(points, patch.coarse.photo.size)
        for run in (part.start + run for part in trail.branches for run in runs(is_inside[part])):
            if len(run) < 2 or not is_chosen[run].any():
                continue
            line = points[run]
            into_patch = np.linalg.inv(np.nan_to_num(_steps(own.to_picture, line), nan=1) + 1e-9 * np.eye(2))
            zooms = stretches(into_patch, trail.tangents[run])
            readings = read_along(*sides, line, float(np.median(trail.widths_px[run] * zooms[:, 1])))
            readings.in_patch_px, readings.there_px = line, other.to_picture(line)
            readings.other = self.numbers[other.plate.picture]
            readings.step, readings.across_px = trail.shares_px[run] * zooms[:, 0], 1 / zooms[:, 1]
            if scale := other.plate.picture.scale:
                to_mm = (
                    jacobians_at(scale, readings.there_px.astype(float)) @ _steps(other.to_picture, line) @ into_patch
                )
                readings.other_mm = stretches(to_mm, trail.tangents[run])
            yield run[is_chosen[run]], readings[is_chosen[run]]


@dataclass(frozen=True)
class _Way:
    """Between a plate and a patch."""

    plate: Plate
    into: Callable[[Points], Points]
    out_of: Callable[[Points], Points]

    def to_picture(self, points_px: Points) -> Points:
        return self.plate.to_picture(self.out_of(points_px))


class _Partners:
    """The cracks that a visit lists in a patch."""

    def __init__(self, way: _Way, laid: Sequence[_Laid], size: tuple[int, int]) -> None:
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

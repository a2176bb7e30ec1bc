"""A result folder as one visit: its pictures, the original pixels behind them, and its cracks. It is only read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache, partial
from pathlib import Path
from statistics import median_low

import cv2
import numpy as np
import shapely

from crackline.changes.folder import is_comparison
from crackline.changes.trails import Trail
from crackline.errors import InputError, UsageError
from crackline.geometry import Points
from crackline.grade.assessed import AssessedArea, AssessedInput
from crackline.io.folders import INDEX_FILE
from crackline.io.mosaic import open_mosaic
from crackline.io.photos import Photo, read_photo
from crackline.report.opened import OpenedFolder
from crackline.results import Candidate, Crack, ScaleRecord, WallPhoto
from crackline.scale.placement import to_photo, to_wall
from crackline.scale.stored import shape_of
from crackline.sources.mosaic import MosaicPicture, Raster
from crackline.sources.scene import without
from crackline.store.folder import ResultFolder
from crackline.tiling import Window, corner_of, tiles, whole

_WINDOW_PX, _WINDOW_MARGIN_PX = 1600, 224  # of a stitched picture, which no one homography fits
_OUTLINE_STEP_PX = 32


@dataclass(eq=False)
class Picture:
    """A photo, a wall, a video or a mosaic: whatever has cracks of its own."""

    source: str
    sha256: str
    size_px: tuple[int, int]
    scale: ScaleRecord | None
    taken: date | None
    method: str
    trails: list[Trail]
    rejected: shapely.Geometry
    """The lines that a person has said are no cracks."""
    areas: tuple[AssessedArea, ...] = ()
    area_kinds: tuple[str, ...] = ()
    traced: shapely.Geometry = field(default_factory=shapely.MultiLineString)
    """Every line that the visit knew of, also those that were then rejected, dismissed, trimmed or left out."""
    excluded: shapely.Geometry = field(default_factory=shapely.MultiPolygon)
    """In review."""
    plates: list["Plate"] = field(default_factory=list)
    is_missing: bool = False
    """Some of its original pixels have gone."""
    is_paired: bool = False
    candidates: tuple[Candidate, ...] = ()


@dataclass(frozen=True, eq=False)
class Plate:
    """Original pixels that show a picture, or a part of it."""

    picture: Picture
    size_px: tuple[int, int]
    read: Callable[[], Photo]
    corner_px: tuple[int, int] = (0, 0)
    on_wall: WallPhoto | None = None
    unseen: shapely.Geometry | None = None
    """What is under a target, was ignored, or was excluded in review, in its own pixels."""

    def to_picture(self, points_px: Points) -> Points:
        return to_wall(self.on_wall, points_px) if self.on_wall else points_px + self.corner_px

    def from_picture(self, points_px: Points) -> Points:
        return to_photo(self.on_wall, points_px) if self.on_wall else points_px - self.corner_px

    def photo(self) -> Photo:
        if self.unseen is None or self.unseen.is_empty:
            return self.read()
        unseen = np.zeros(self.size_px[::-1], np.uint8)
        for part in (part for part in shapely.get_parts(self.unseen) if part.area):
            cv2.fillPoly(
                unseen, [shapely.get_coordinates(ring).astype(np.int32) for ring in shapely.get_rings(part)], 1
            )
        return without(self.read(), unseen.view(bool))


class Visit:
    def __init__(self, path: Path, lent_scales: Mapping[str, ScaleRecord]) -> None:
        if not (path / INDEX_FILE).exists():
            advice = (
                "Give it as --follows"
                if is_comparison(path)
                else "Run crackline inspect on the photos, and give its --out"
            )
            raise UsageError(f"{path} is not a result folder. {advice}")
        self._lent_scales = lent_scales
        self.path, self.opened = path, OpenedFolder(ResultFolder(path))
        self.faults: list[str] = []
        """Why pixels are missing, each with the name of its file."""
        self._tone = self.opened.index.settings.get("tone", "camera")
        self._read = lru_cache(2)(lambda file: replace(read_photo(file), tone=self._tone))
        results = (result for result in self.opened.results() if not result.wall)
        self.pictures = [picture for result in results if (picture := self._picture(result))]

    @property
    def plates(self) -> list[Plate]:
        return [plate for picture in self.pictures for plate in picture.plates]

    @property
    def date(self) -> date | None:
        """By the cameras' clocks, or else the report's."""
        days = [picture.taken for picture in self.pictures if picture.taken]
        return median_low(days) if days else self.opened.settings.date

    def _picture(self, result: AssessedInput) -> Picture | None:
        if result.status == "failed" or result.size_px is None:
            self.faults.append(f"{result.source}: it was not inspected: {result.message}")
            return None
        entry, moments = self.opened.entries[result.source], [result.taken, *(each.taken for each in result.photos)]
        days = [moment.date() for moment in moments if moment]
        lent = None if result.scale else self._lent_scales.get(entry.sha256)
        scales = (lent if crack.length_mm is None else crack.scale or result.scale for crack in result.cracks)
        picture = Picture(
            result.source,
            entry.sha256,
            result.size_px,
            result.scale or lent,
            median_low(days) if days else None,
            result.method,
            list(map(Trail.of, result.cracks, scales)),
            shapely.MultiLineString([branch.points_px for crack in result.rejected for branch in crack.branches]),
            result.areas,
            result.area_kinds,
            candidates=result.candidates,
        )
        stored, open_ids = self.opened.stored(entry), {each.candidate_id for each in result.candidates}
        settled = (each for each in stored.candidates if each.candidate_id not in open_ids)
        known: tuple[Crack | Candidate, ...] = (*result.rejected, *stored.cracks, *settled)
        picture.traced = shapely.MultiLineString([branch.points_px for crack in known for branch in crack.branches])
        picture.excluded = shapely.union_all([shapely.make_valid(shapely.Polygon(each)) for each in result.excluded_px])
        shapely.prepare([picture.rejected, picture.traced])
        for on_wall in result.photos or (None,):
            try:
                picture.plates += self._plates(picture, result, on_wall)
            except InputError as error:
                picture.is_missing = True
                self.faults.append(f"{error}, with --out {self.path}")
        return picture

    def _plates(self, picture: Picture, result: AssessedInput, on_wall: WallPhoto | None) -> Iterator[Plate]:
        entry = self.opened.entries[on_wall.source if on_wall else result.source]
        file, framing = self.opened.folder.original_file(entry), self.opened.stored(entry).framing
        read: Callable[[Window], Photo] = lambda window: self._read(file).cropped(window)  # noqa: E731
        if result.kind == "mosaic":
            read = self._mosaic(file, picture.size_px)
        windows = [whole(on_wall.size_px if on_wall else picture.size_px)]
        if result.kind in ("mosaic", "video"):
            side_px = min(_WINDOW_PX, 2 * min(picture.size_px))
            windows = [tile.window for tile in tiles(picture.size_px, max(side_px, 512), _WINDOW_MARGIN_PX)]
        for rows, columns in windows:
            size_px, (x, y) = (
                (columns.stop - columns.start, rows.stop - rows.start),
                corner_of((rows, columns)).tolist(),
            )
            plate = Plate(picture, size_px, partial(read, (rows, columns)), (x, y), on_wall)
            unseen = [shapely.make_valid(shape_of(framing.off_surface_px))] if framing else []
            yield replace(plate, unseen=shapely.union_all([*unseen, *_excluded(plate, result)]))

    def _mosaic(self, file: Path, size_px: tuple[int, int]) -> Callable[[Window], Photo]:
        curve = self.opened.index.settings.get("curve")
        with open_mosaic(file, curve=curve) as mosaic:
            picture = MosaicPicture(size_px, Raster(file, mosaic.full_range()), None, self._tone, curve)

        def read(window: Window) -> Photo:
            with picture.reader() as reader:
                return reader(window)

        return read


def _excluded(plate: Plate, result: AssessedInput) -> Iterator[shapely.Geometry]:
    for outline in result.excluded_px:
        area = shapely.make_valid(shapely.Polygon(outline))
        if plate.on_wall:
            area = area.intersection(shapely.Polygon(plate.on_wall.outline_px)).segmentize(_OUTLINE_STEP_PX)
        yield shapely.make_valid(shapely.transform(area, lambda points: np.nan_to_num(plate.from_picture(points))))

"""A scene's three passes as tasks. Each window of each pass is committed by itself, and never done twice."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import groupby, product
from math import ceil, prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from crackline.branches import end_to_end
from crackline.errors import InputError
from crackline.geometry import Ints, Pixels
from crackline.io import pyramid
from crackline.io.atomic import write_atomic
from crackline.io.inputs import Input
from crackline.io.mosaic import mask_tiff
from crackline.io.photos import picture_bytes
from crackline.io.tiff import LARGEST_PHOTO_PIXELS
from crackline.measure.areas.outlines import joined
from crackline.options import InspectOptions
from crackline.pipeline import Outline, Search, crack_of, result_of
from crackline.report.pictures import write_overview
from crackline.results import Area, Branch, Crack, InputResult, Pyramid
from crackline.sources.scene import Picture, Scene
from crackline.store.folder import Entry, Files, Record, ResultFolder
from crackline.survey.area_maps import area_maps
from crackline.survey.claim import BEGUN, clear
from crackline.survey.inspector import Inspector
from crackline.survey.tasks import Pool, Task
from crackline.survey.windows.areas import PIECES, find_areas
from crackline.survey.windows.masks import CoreSkeleton, FoundWindow, find_in_window, join, thin_window, window_levels
from crackline.survey.windows.pieces import Cell, Key, Part, cut, measure_parts, unmeasured
from crackline.tiling import Tile, corner_of, grid, inside, painted, whole
from crackline.trace.found import Traced

WINDOW_PX = 4096
_MARGIN_PX = 192
_OVERVIEW_PX = 2400
_MEASURED = TypeAdapter(list[tuple[Key, Branch]])


def window_megapixels(size_px: tuple[int, int], options: InspectOptions) -> list[float]:
    """Of each window, near enough to plan by."""
    side = options["window_px"] or WINDOW_PX
    count = min(10**6, prod(ceil(length / side) for length in size_px))
    return [prod(min(length, side + 2 * _MARGIN_PX) for length in size_px) / 1e6] * count


class WindowedRun:
    """Raises InputError if the input cannot be inspected at all. A window that cannot is left out, and named."""

    def __init__(self, folder: ResultFolder, inspector: Inspector, item: Input, entry: Entry) -> None:
        if measures := inspector.means.measures:
            cause = f"the measures {measures.name} need a whole mask in memory, and it is a mosaic"
            raise InputError(item.source, cause)
        self._folder, self._means, self._entry = folder, inspector.means, entry
        self._work = folder.work(item.source) / f"{entry.sha256[:16]}-{entry.recipe[:16]}"
        self._views = folder.part("views", item.source)
        self._work.mkdir(parents=True, exist_ok=True)
        self._scene = inspector.open(item, self._work)
        self._size_px, self._window_px = self._scene.picture.size_px, inspector.options["window_px"] or WINDOW_PX
        self._levels = window_levels(self._size_px, self._window_px)
        if not (self._work / BEGUN).exists():
            clear(folder, item.source, but=self._work)
            for stage in self._work.glob("*/"):  # half deleted when a run was killed
                shutil.rmtree(stage)
            write_atomic(self._work / BEGUN, b"")
        folder.part("record", item.source).unlink(missing_ok=True)
        self._windows = grid(self._size_px, self._window_px, _MARGIN_PX)
        self._faults: dict[Cell, InputError] = {}

    def finish(self, pool: Pool, on_window: Callable[[], None]) -> Record:
        """Writes every part but the record."""
        found = self._find(pool, on_window)
        facts = [Search.model_validate_json(str(FoundWindow.read(path).facts)) for path in found.values()]
        if self._faults and not any(each.surface_px for each in facts):  # all that may be surface is unreadable
            raise self._faults[min(self._faults)]
        marked = map(CoreSkeleton.read, self._thin(pool, found).values())
        traced = join(self._scene, marked, (FoundWindow.read(path).doubtful for path in found.values()))
        targets = [card for each in facts for card in each.targets_px]
        cracks, areas = self._measure(pool, traced, targets), self._find_areas(pool, targets)
        tiles = Pyramid(tile_px=pyramid.TILE_PX, levels=pyramid.level_within(self._size_px, pyramid.TILE_PX) + 1)
        result = result_of(
            self._scene, self._means, facts, cracks, traced.candidates, areas, broke_off=self._left_out(), pyramid=tiles
        )
        maps = area_maps(result, self._scene.file_placement)
        for kind, content in maps.items():
            write_atomic(self._folder.part(kind, result.source), content)
        parts = (*self._write_masks(found), *maps, "overlay")
        self._write_pictures(result)
        return Record(sha256=self._entry.sha256, recipe=self._entry.recipe, parts=parts, result=result)

    def _left_out(self) -> str:
        if not self._faults:
            return ""
        first, given = min(self._faults, key=lambda cell: cell[::-1]), self._scene.given
        error, (x, y) = self._faults[first], np.array(first) * self._window_px
        is_mask = Path(error.file) in [path.absolute() for path in (given.masks, given.ignored) if path]
        cause = f"{Path(error.file).name}: {error.cause}" if is_mask else error.cause
        count = f"{len(self._faults)} of its {len(self._windows)} windows were left out"
        return f"{count}. The first, at x {x}, y {y}: {cause}".encode(errors="replace").decode()

    def _pass(
        self,
        pool: Pool,
        function: Callable[..., Files],
        cells: Collection[Cell],
        arguments: Callable[[Cell], tuple[Any, ...]],
        on_window: Callable[[], None] = lambda: None,
    ) -> dict[Cell, Path]:
        """Run `function` for each window that lacks its file. Returns the files of those that have one."""
        # What a pass makes depends on which windows failed before it, and another run may read them after all.
        faults = hashlib.sha256(repr(sorted(self._faults)).encode()).hexdigest()[:8]
        stage = self._work / f"{function.__name__.strip('_')}-{faults}"
        files = {cell: stage / "{}_{}".format(*cell) for cell in cells}
        missing = [cell for cell, file in files.items() if not file.exists()]
        for _ in range(len(files) - len(missing)):
            on_window()
        megapixels = np.prod([span.stop for span in self._windows[0, 0].window]) / 1e6
        names = {files[cell].relative_to(self._folder.path).as_posix(): cell for cell in missing}
        tasks = (Task(self._entry.source, megapixels, function, (name, *arguments(names[name]))) for name in names)
        for task, outcome in pool(tasks, len(missing)):
            if isinstance(outcome, InputError):
                self._faults[names[task.arguments[0]]] = outcome
                del files[names[task.arguments[0]]]
            else:
                self._folder.write(outcome)
            on_window()
        return files

    def _find(self, pool: Pool, on_window: Callable[[], None]) -> dict[Cell, Path]:
        views = self._views.relative_to(self._folder.path).as_posix()
        for stale in [] if self._views.exists() else self._work.glob("find-*/*"):  # someone deleted its tiles
            stale.unlink()
        return self._pass(
            pool, _find, self._windows, lambda cell: (self._scene, self._windows[cell], self._levels, views), on_window
        )

    def _thin(self, pool: Pool, found: dict[Cell, Path]) -> dict[Cell, Path]:
        def arguments(cell: Cell) -> tuple[Tile, Ints, Pixels]:
            tile = self._windows[cell]
            around = product(*(range(place - 1, place + 2) for place in cell))
            windows = [FoundWindow.read(found[other]) for other in around if other in found]
            pixels = np.vstack([window.pixels for window in windows])
            levels, kept = np.concatenate([window.levels for window in windows]), inside(pixels, tile.window)
            return tile, pixels[kept], levels[kept] if len(levels) else levels

        cracked = [cell for cell, path in found.items() if len(FoundWindow.read(path).pixels)]
        return self._pass(pool, _thin, cracked, arguments)

    def _measure(self, pool: Pool, traced: Traced, targets: list[Outline]) -> tuple[Crack, ...]:
        networks, confidences = traced.networks, traced.confidences
        parts = cut(networks, self._window_px)
        measured = self._pass(pool, _measure, parts, lambda cell: (self._scene.picture, parts[cell], targets))
        pieces: dict[Key, Branch] = {}
        for cell, own in parts.items():
            pieces.update(_MEASURED.validate_json(measured[cell].read_bytes()) if cell in measured else unmeasured(own))
        cracks = []
        for number, keys in groupby(sorted(pieces), lambda key: key[0]):
            lines = groupby(keys, lambda key: key[1])
            branches = [end_to_end([pieces.pop(key) for key in line]) for _, line in lines]
            cracks.append(crack_of(self._scene, number + 1, networks[number], branches, confidences[number]))
        return tuple(cracks)

    def _find_areas(self, pool: Pool, targets: list[Outline]) -> tuple[Area, ...]:
        """Each window takes the views that start in it."""
        if self._means.area_finder is None:
            return ()
        glances, views = self._scene.glances, defaultdict[Cell, list[Tile]](list)
        for view in glances.views:
            column, row = (corner_of(view.core) // self._window_px).tolist()
            views[column, row].append(view)
        files = self._pass(pool, find_areas, views, lambda cell: (self._scene, views[cell], targets))
        pieces = [piece for file in files.values() for piece in PIECES.validate_json(file.read_bytes())]
        return joined(pieces, glances.least_px)

    def _write_masks(self, found: dict[Cell, Path]) -> Iterator[str]:
        source, size_px = self._entry.source, self._size_px
        pixels = ((self._windows[cell].core, FoundWindow.read(path).pixels) for cell, path in found.items())
        windows = ((core, painted(own, 255, core)) for core, own in pixels if len(own))
        write_atomic(self._folder.part("mask_tiff", source), mask_tiff(size_px, self._scene.file_placement, windows))
        yield "mask_tiff"
        if np.prod(size_px) <= LARGEST_PHOTO_PIXELS:
            marked = np.vstack([FoundWindow.read(path).pixels for path in found.values()])
            mask = painted(marked, 1, whole(size_px)).view(bool)
            write_atomic(self._folder.part("mask", source), picture_bytes(mask, ".png"))
            yield "mask"

    def _write_pictures(self, result: InputResult) -> None:
        size_px = self._size_px
        for level in range(self._levels if self._faults else 0):
            for name in pyramid.tile_names(size_px, level):
                if not (self._views / name).exists():
                    write_atomic(self._views / name, pyramid.blank_tile())
        finish_pictures(self._folder, result, self._levels)


def finish_pictures(folder: ResultFolder, result: InputResult, levels: int) -> None:
    """The coarser tiles, the preview and the overlay, once the windows have made the first `levels`."""
    views, size_px = folder.part("views", result.source), result.size_px or (1, 1)
    for level in range(levels, pyramid.level_within(size_px, pyramid.TILE_PX) + 1):
        for name, content in pyramid.merged_tiles(views, size_px, level):
            write_atomic(views / name, content)
    level = pyramid.level_within(size_px, _OVERVIEW_PX)
    overview = pyramid.read_region(views, (0, 0, *pyramid.size_at(size_px, level)), level)
    write_overview(folder, result.source, overview, size_px, result.cracks, result.areas)


def _find(inspector: Inspector, name: str, scene: Scene, tile: Tile, levels: int, views: str) -> Files:
    found, tiles = find_in_window(scene, inspector.means, tile, levels)
    return {f"{views}/{tile_name}": content for tile_name, content in tiles.items()} | {name: found.to_bytes()}


def _thin(_: Inspector, name: str, tile: Tile, pixels: Ints, levels: Pixels) -> Files:
    return {name: thin_window(tile, pixels, levels).to_bytes()}


def _measure(_: Inspector, name: str, picture: Picture, parts: list[Part], targets: list[Outline]) -> Files:
    return {name: _MEASURED.dump_json(measure_parts(picture, parts, targets), exclude_defaults=True)}

"""Lines drawn on a result's picture: measured when they are drawn, and again when the method changes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from crackline.branches import shifted, stretch
from crackline.edits.model import Draw, Edit
from crackline.edits.snap import MAX_STRAY_PX, snap
from crackline.edits.store import EditStore
from crackline.errors import InputError
from crackline.geometry import Points, arc_lengths, resample
from crackline.io.photos import Photo, read_photo
from crackline.io.pyramid import read_region
from crackline.measure.reader import width_reader
from crackline.options import Tone
from crackline.results import InputResult, Station
from crackline.store.folder import Entry, Index, ResultFolder

_CLICK_STEP_PX, _SAME_PLACE_PX = 16, 6


@dataclass(frozen=True)
class Canvas:
    folder: ResultFolder
    entry: Entry
    result: InputResult
    tone: Tone
    photo_of: Callable[[Entry], Photo]

    def draw(self, clicks: Points, reach_px: float) -> Draw:
        clicks, size_px = clicks[np.r_[True, np.diff(arc_lengths(clicks)) > 0]], self.result.size_px
        if self.result.pyramid is None:
            low, photo = np.zeros(2), self.photo_of(self.entry)
        else:
            low = np.maximum(clicks.min(axis=0) - 4 * MAX_STRAY_PX, 0).astype(int)
            high = np.minimum(clicks.max(axis=0) + 4 * MAX_STRAY_PX, np.array(size_px)).astype(int)
            photo = Photo(read_region(self.folder.part("views", self.entry.source), (low[0], low[1], high[0], high[1])))
        branch = shifted(snap(replace(photo, tone=self.tone), clicks - low, reach_px), low)
        return Draw(size_px=size_px, branch=branch, reach_px=reach_px, method=width_reader().name, tone=self.tone)

    def measured_again(self, edit: Edit) -> Edit:
        """The line stays where it is, since later edits name it by its place. One that was kept as clicked stays so."""
        now = width_reader().name, self.tone
        if not isinstance(edit, Draw) or edit.size_px != self.result.size_px or (edit.method, edit.tone) == now:
            return edit
        branch, points = edit.branch, np.array(edit.branch.points_px)
        if branch.stations.strip(Station.SKIPPED):
            traced = self.draw(resample(points, _CLICK_STEP_PX), edit.reach_px).branch
            distances, nearest = cKDTree(traced.points_px).query(points)
            read = stretch(traced, nearest, branch.nodes)
            stations = "".join(np.where(distances <= _SAME_PLACE_PX, list(read.stations), Station.SKIPPED))
            branch = read.model_copy(update={"points_px": branch.points_px, "stations": stations})
        return edit.model_copy(update={"branch": branch, "method": width_reader().name, "tone": self.tone})


def measure_drawn_lines_again(folder: ResultFolder, index: Index) -> None:
    """Those that another method or tone measured, undone ones too."""
    store, tone = EditStore(folder, index.inputs), index.settings.get("tone", "camera")
    photo_of = lru_cache(1)(lambda entry: read_photo(folder.original_file(entry)))
    for entry in (entry for entry in index.inputs if store.file(entry).exists()):
        log, again = store.read(entry), Canvas(folder, entry, folder.result(entry), tone, photo_of).measured_again
        with suppress(InputError):  # the photo has just gone. Its lines then have a notice
            edits, undone = tuple(map(again, log.edits)), tuple(map(again, log.undone))
            if (edits, undone) != (log.edits, log.undone):
                store.write(entry, log.model_copy(update={"edits": edits, "undone": undone}))

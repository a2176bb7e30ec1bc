"""Lines drawn and candidates accepted on a result's picture: measured then, and again when the method changes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.branches import shifted, stretch
from crackline.edits.adding import linked, read_along
from crackline.edits.matching import anchor
from crackline.edits.model import Add, Draw, Edit
from crackline.edits.originals import in_photos, into, out_of
from crackline.edits.snap import MAX_STRAY_PX, snap
from crackline.edits.store import EditStore
from crackline.errors import InputError
from crackline.geometry import Ints, Points, arc_lengths, resample
from crackline.io.photos import Photo, read_photo
from crackline.io.pyramid import read_region
from crackline.measure.fields import doubted
from crackline.measure.marks import without_marks
from crackline.measure.reader import width_reader
from crackline.notices import Interlaced
from crackline.options import Tone
from crackline.results import Branch, Candidate, InputResult, Station, WallPhoto
from crackline.scale.placement import merits, pitches
from crackline.store.folder import Entry, Index, ResultFolder
from crackline.tiling import Window, corner_of, grown
from crackline.trace.between import Surroundings

_CLICK_STEP_PX, _SAME_PLACE_PX = 16, 6


@dataclass(frozen=True)
class Canvas:
    folder: ResultFolder
    entry: Entry
    result: InputResult
    tone: Tone
    photo_of: Callable[[Entry], Photo]

    def draw(self, clicks: Points, reach_px: float) -> Draw:
        clicks = clicks[np.r_[True, np.diff(arc_lengths(clicks)) > 0]]
        return Draw(branch=self._snapped(clicks, reach_px), reach_px=reach_px, **self._stamp)

    def _snapped(self, clicks: Points, reach_px: float) -> Branch:
        if not self.result.photos:
            photo, low = self._round(clicks)
            return self._placed(snap(photo, clicks - low, reach_px), low)

        def in_photo(photo: WallPhoto, points: Points) -> Branch:
            own_reach_px = np.clip(reach_px / pitches(photo, points[:1])[0], _SAME_PLACE_PX, MAX_STRAY_PX)
            return self._of(photo)._snapped(
                shapely.get_coordinates(shapely.LineString(points).simplify(0.5)), own_reach_px
            )

        dense = shapely.get_coordinates(shapely.LineString(clicks).segmentize(_SAME_PLACE_PX))
        return in_photos(self.result.photos, dense, in_photo)

    def _of(self, photo: WallPhoto) -> "Canvas":
        """One of a wall's photos."""
        entry = next(entry for entry in self.folder.read_index().inputs if entry.source == photo.source)
        result = self.result.model_copy(update={"photos": (), "pyramid": None, "size_px": photo.size_px})
        return replace(self, entry=entry, result=result)

    def add(self, candidate: Candidate) -> Add:
        branches = self._read_along(candidate.branches, candidate.mask_width_px)
        around = Surroundings(self.result.size_px or (1, 1), self._read)
        branches = linked(without_marks(branches), candidate.mask_width_px, self.result.cracks, around)
        return Add(candidate=anchor(candidate), branches=branches, confidence=candidate.confidence, **self._stamp)

    def measured_again(self, edit: Edit) -> Edit:
        """The line stays where it is, since later edits name it by its place. One that was kept as clicked stays so."""
        stamp = self._stamp
        if (
            not isinstance(edit, Draw | Add)
            or edit.size_px != stamp["size_px"]
            or (edit.origin and edit.origin.left_out)
        ):
            return edit
        if (edit.method, edit.tone) == (stamp["method"], stamp["tone"]):
            return edit
        if isinstance(edit, Add):
            width_px = max(float(np.median(branch.widths_px or 0)) for branch in edit.branches)
            read = self._read_along(edit.branches, width_px)
            return edit.model_copy(update={"branches": tuple(map(_with_widths_of, edit.branches, read)), **stamp})
        if (branch := edit.branch).stations.strip(Station.SKIPPED):
            clicks = resample(np.array(branch.points_px), _CLICK_STEP_PX)
            branch = _with_widths_of(branch, self.draw(clicks, edit.reach_px).branch)
        return edit.model_copy(update={"branch": branch, **stamp})

    @property
    def _stamp(self) -> dict[str, Any]:
        return {"size_px": self.result.size_px, "method": width_reader().name, "tone": self.tone}

    def _read_along(self, branches: Sequence[Branch], width_px: float) -> list[Branch]:
        points = np.vstack([branch.points_px for branch in branches])
        if photos := self.result.photos:
            return self._read_in_photos(photos, branches, width_px)
        photo, low = self._round(points)
        read = read_along(photo, [shifted(each, -low) for each in branches], width_px)
        return [self._placed(each, low) for each in read]

    def _read_in_photos(self, photos: Sequence[WallPhoto], branches: Sequence[Branch], width_px: float) -> list[Branch]:
        """Together in one photo if that shows them all, and otherwise each by itself, where it lies."""
        points = np.vstack([branch.points_px for branch in branches])
        worst = [merits(photo, points).min() for photo in photos]
        if max(worst) > 0:
            photo = photos[index := int(np.argmax(worst))]
            pitch = float(pitches(photo, into(photo).points(points[:1]))[0])
            read = self._of(photo)._read_along(list(into(photo).branches(branches)), width_px / pitch)
            if len(read := out_of(photos, index, read)) == len(branches):
                return read
        return [_with_widths_of(each, self._snapped(np.array(each.points_px), width_px)) for each in branches]

    def _placed(self, branch: Branch, corner: Ints) -> Branch:
        """A result does not keep which way an interlaced video's rows ran, so any line may run along them."""
        return shifted(doubted(branch, 1) if Interlaced() in self.result.notices else branch, corner)

    def _round(self, points: Points) -> tuple[Photo, Ints]:
        """The picture round the points, and its corner."""
        (left, top), (right, bottom) = points.min(axis=0).astype(int).tolist(), points.max(axis=0).astype(int).tolist()
        window = grown((slice(top, bottom), slice(left, right)), 4 * MAX_STRAY_PX, self.result.size_px or (1, 1))
        return replace(self._read(window), tone=self.tone), corner_of(window)

    def _read(self, window: Window) -> Photo:
        if self.result.pyramid is None:
            return self.photo_of(self.entry).cropped(window)
        box = window[1].start, window[0].start, window[1].stop, window[0].stop
        return Photo(read_region(self.folder.part("views", self.entry.source), box))


def _with_widths_of(branch: Branch, traced: Branch) -> Branch:
    distances, nearest = cKDTree(traced.points_px).query(branch.points_px)
    read, own = stretch(traced, nearest, branch.nodes), np.array(list(branch.stations))
    stations = np.where(distances <= _SAME_PLACE_PX, list(read.stations), Station.SKIPPED)
    changes = {"points_px": branch.points_px, "stations": "".join(np.where(own == Station.GAP, own, stations))}
    return read.model_copy(update=changes)


def measure_drawn_lines_again(folder: ResultFolder, index: Index) -> None:
    """Those that another method or tone measured, undone ones too."""
    store, tone = EditStore(folder, index.inputs), index.settings.get("tone", "camera")
    photo_of = lru_cache(1)(lambda entry: read_photo(folder.original_file(entry)))
    for entry in (entry for entry in index.inputs if store.file(entry).exists() and not entry.wall):
        log, again = store.read(entry), Canvas(folder, entry, folder.result(entry), tone, photo_of).measured_again
        with suppress(InputError):  # the photo has just gone. Its lines then have a notice
            edits, undone = tuple(map(again, log.edits)), tuple(map(again, log.undone))
            if (edits, undone) != (log.edits, log.undone):
                store.write(entry, log.model_copy(update={"edits": edits, "undone": undone}))

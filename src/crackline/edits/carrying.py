"""Edits follow their photos: onto a wall, onto that wall again when photos join it, and back onto lone photos.

The picture that now holds a photo takes over the logs of those that held it before. They stay on the disk, marked as
handed on. An edit that comes back to the picture it was made on is taken from there, so a round trip costs nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import shapely

from crackline.edits import model
from crackline.edits.matching import geometry, share_along
from crackline.edits.passage import Passage, alone
from crackline.edits.store import EditStore
from crackline.io.atomic import write_atomic
from crackline.results import InputResult, WallPhoto
from crackline.store.folder import Entry, Index, ResultFolder

_OF_THE_OVERLAP, _MOSTLY = 0.5, 0.7
_GONE = "on a photo that is no longer part of it"
_TWICE = "to count an overlap once, which the wall does by itself"
_ACCEPTED = "against another photo in which it was accepted"


@dataclass(frozen=True)
class _Donor:
    file: Path
    log: model.EditLog

    @cached_property
    def edits(self) -> list[model.Edit]:
        return _with_origins(self.log)

    @property
    def contents(self) -> set[str]:
        return {photo.sha256 for photo in self.log.photos} or {self.log.sha256}

    def passage(self, edit: model.Edit, after: Sequence[WallPhoto]) -> Passage:
        return Passage.between(self.log.photos or alone(self.log.source, self.log.sha256, edit.size_px), after)


def carry_edits(folder: ResultFolder, index: Index) -> list[str]:
    """Returns the sources that took over edits. A run that is killed in here is finished by the next."""
    store = EditStore(folder, index.inputs)
    logs = [(store.file(entry), store.read(entry)) for entry in index.inputs if entry.wall]
    logs = [(file, log) for file, log in logs if file.exists()] + [each for each in store.unclaimed() if each[1].photos]
    donors = [_Donor(file, log) for file, log in logs if not log.is_handed_on]
    contents, heirs = {entry.source: entry.sha256 for entry in index.inputs}, []
    for entry in (entry for entry in index.inputs if donors and not entry.wall):
        held = {contents[source] for source in entry.photos or [entry.source]}
        if (own := [donor for donor in donors if donor.contents & held]) and (result := folder.result(entry)).size_px:
            heirs.append(_Heir(entry, result, own, contents))
    moved = [heir.moved() for heir in heirs]
    placed = {edit.origin.key for own in moved for edit in own if edit.origin and not edit.origin.left_out}
    for heir, edits in zip(heirs, moved, strict=True):
        # What stays behind here may have gone to another picture. If not, the first one shows it as unmatched.
        edits = [edit for edit in edits if not (edit.origin and edit.origin.left_out and edit.origin.key in placed)]
        placed |= set(map(_key, edits))
        store.write(heir.entry, _taken_over(store.read(heir.entry), heir.donors, edits))
    for donor in {donor.file: donor for heir in heirs for donor in heir.donors}.values():
        write_atomic(donor.file, donor.log.model_copy(update={"is_handed_on": True}).model_dump_json())
    return [heir.entry.source for heir, edits in zip(heirs, moved, strict=True) if edits]


def _with_origins(log: model.EditLog) -> list[model.Edit]:
    photos, seen, edits = tuple(photo.sha256 for photo in log.photos) or (log.sha256,), Counter[str](), []
    for edit in log.edits:
        if edit.origin is None:
            name = f"{log.sha256[:12]} {log.source} {edit.made.timestamp():.0f} {edit.action}"
            seen[name] += 1
            origin = model.Origin(key=f"{name} {seen[name]}", source=log.source, photos=photos)
            edit = edit.model_copy(update={"origin": origin})
        edits.append(edit)
    return edits


def _key(edit: model.Edit) -> str:
    return edit.origin.key if edit.origin else ""


def _taken_over(log: model.EditLog, donors: Sequence[_Donor], moved: Sequence[model.Edit]) -> model.EditLog:
    """Its own edits, less those that were undone while a donor had them, and then the new ones."""
    undone = {key for donor in donors for key in donor.log.taken} - {_key(e) for donor in donors for e in donor.edits}
    arriving = {_key(edit) for edit in moved if edit.origin and not edit.origin.left_out}
    kept = [
        (edit, _key(named))
        for edit, named in zip(log.edits, _with_origins(log), strict=True)
        if _key(named) not in undone and not (edit.origin and edit.origin.left_out and _key(edit) in arriving)
    ]
    known = {key for _, key in kept}
    edits = [edit for edit, _ in kept] + [edit for edit in moved if _key(edit) not in known]
    taken = {*log.taken, *map(_key, moved), *(key for donor in donors for key in donor.log.taken)}
    changes = {"edits": tuple(sorted(edits, key=lambda edit: edit.made)), "taken": tuple(sorted(taken))}
    return log.model_copy(update={**changes, "is_handed_on": False})


@dataclass(frozen=True)
class _Heir:
    entry: Entry
    result: InputResult
    donors: Sequence[_Donor]
    contents: dict[str, str]

    @cached_property
    def photos(self) -> Sequence[WallPhoto]:
        return self.result.photos or alone(self.entry.source, self.entry.sha256, self.result.size_px or (1, 1))

    def moved(self) -> list[model.Edit]:
        edits = [each for donor in self.donors for edit in donor.edits for each in self._moved(donor, edit)]
        return [_left_out(edit, _ACCEPTED) if _is_overruled(edit, edits) else edit for edit in edits]

    def _moved(self, donor: _Donor, edit: model.Edit) -> list[model.Edit]:
        if edit.origin and edit.origin.left_out:
            return [edit]
        passage, cause = donor.passage(edit, self.photos), _GONE
        if isinstance(edit, model.Exclude):
            area = passage.area(edit.points_px)
            if not donor.log.photos:
                area, cause = self._unless_for_an_overlap(donor, area), _TWICE
            edits: list[model.Edit] = [edit.model_copy(update={"points_px": own}) for own in _rings(area)]
        else:
            edits = passage.edits(edit)
        return [each.model_copy(update={"size_px": self.result.size_px}) for each in edits] or [_left_out(edit, cause)]

    def _unless_for_an_overlap(self, donor: _Donor, area: shapely.Geometry) -> shapely.Geometry:
        """Excluding an overlap, or a copy, from one photo was the way to count it once. The other photo then holds."""
        outlines = {photo.sha256: shapely.Polygon(photo.outline_px) for photo in self.photos}
        own, others = outlines[donor.log.sha256], []
        names = [name for name in self.entry.photos if self.contents[name] == donor.log.sha256]
        for source in (each for each in self.entry.photos if each != (donor.log.source if names[1:] else names[0])):
            shared = own.intersection(outlines[self.contents[source]])
            if area.intersection(shared).area > _OF_THE_OVERLAP * shared.area > 0:
                excluded = [
                    other.passage(edit, self.photos).area(edit.points_px)
                    for other in self.donors
                    for edit in other.edits
                    if other.log.source == source and isinstance(edit, model.Exclude)
                ]
                others.append(shared.buffer(3).difference(shapely.union_all(excluded)))
        return area.difference(shapely.union_all(others))


def _left_out(edit: model.Edit, cause: str) -> model.Edit:
    assert edit.origin is not None
    return edit.model_copy(update={"origin": edit.origin.model_copy(update={"left_out": cause})})


def _is_overruled(edit: model.Edit, edits: Sequence[model.Edit]) -> bool:
    """A crack that was rejected in one photo and accepted in another is a duplicate, and not a mistake."""
    if not (isinstance(edit, model.Verdict) and edit.action == "reject" and edit.origin and not edit.origin.left_out):
        return False
    last: dict[str, str] = {}
    for other in (each for each in edits if isinstance(each, model.Verdict)):
        if other.origin and not other.origin.left_out and not set(other.origin.photos) & set(edit.origin.photos):
            lines = geometry(edit.crack.lines_px), geometry(other.crack.lines_px)
            if share_along(*lines, edit.crack.reach_px) >= _MOSTLY:
                last[other.origin.source] = other.action
    return "accept" in last.values()


def _rings(area: shapely.Geometry) -> Iterator[tuple[tuple[float, float], ...]]:
    """An excluded area has no holes, so one that has is cut through them."""
    for part in (part for part in shapely.get_parts(shapely.get_parts(area)) if part.area > 4):
        holes = [hole for hole in map(shapely.Polygon, part.interiors) if hole.area > 4]
        if holes:
            (left, top, right, bottom), x = part.bounds, holes[0].representative_point().x
            for half in (shapely.box(left, top, x, bottom), shapely.box(x, top, right, bottom)):
                yield from _rings(part.intersection(half))
        else:
            corners = shapely.get_coordinates(part.exterior.simplify(0.5))[:-1].round(1)
            if len(corners) >= 3:
                yield tuple(map(tuple, corners[:: 1 + len(corners) // model.MAX_POINTS].tolist()))

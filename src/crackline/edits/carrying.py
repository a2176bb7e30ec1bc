"""Edits follow their photos: onto a wall, onto that wall again when photos join or leave it, and onto lone photos.

An edit stays in the log of the picture that it was made on. Other pictures get copies, always straight from there, so
what one picture could not hold is not lost to the next. What was made on one photo goes to its wall and no farther.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import numpy as np

from crackline.edits import model
from crackline.edits.passage import Passage, alone
from crackline.edits.repeats import Repeats
from crackline.edits.store import EditStore
from crackline.io.atomic import write_atomic
from crackline.scale.placement import best_photos
from crackline.store.folder import Entry, Index, ResultFolder

_GONE = "on a photo that is no longer part of it"


@dataclass(frozen=True)
class _Donor:
    """The log of a picture that is no longer reviewed: a former wall's, or that of `entry`, which is now in a wall."""

    file: Path
    log: model.EditLog
    entry: Entry | None = None

    @cached_property
    def contents(self) -> tuple[str, ...]:
        return tuple(photo.sha256 for photo in self.log.photos) or (self.log.sha256,)

    def edits(self, undone: Container[str]) -> Iterator[model.Edit]:
        """Those that were made on it, marked as copies."""
        source = self.entry.source if self.entry else self.log.source
        for edit in (edit for edit in self.log.edits if edit.origin is None and edit.key not in undone):
            yield edit.model_copy(update={"origin": model.Origin(source=source, photos=self.contents)})


def carry_edits(folder: ResultFolder, index: Index) -> list[str]:
    """Returns the sources that took over edits. A run that is killed in here is finished by the next."""
    store, contents = EditStore(folder, index.inputs), {entry.source: entry.sha256 for entry in index.inputs}
    logs = {entry.source: store.read(entry) for entry in index.inputs}
    pictures = [entry for entry in index.inputs if not entry.wall]
    present, unclaimed = set(contents.values()), store.unclaimed()
    donors = [_Donor(store.file(entry), logs[entry.source], entry) for entry in index.inputs if entry.wall]
    donors += [_Donor(file, log) for file, log in unclaimed if present & {photo.sha256 for photo in log.photos}]
    donors = [_with_keys(donor) for donor in donors if donor.file.exists()]
    undone = {key for log in (*logs.values(), *(log for _, log in unclaimed)) for key in log.undone_keys}

    by_photo: dict[str, list[_Donor]] = defaultdict(list)
    for donor in donors:
        for name in [donor.entry.source] if donor.entry else donor.contents:
            by_photo[name].append(donor)
    heirs = []
    for entry in pictures:
        names = (name for source in entry.photos or [entry.source] for name in (source, contents[source]))
        own = list({donor.file: donor for name in names for donor in by_photo[name]}.values())
        if own or logs[entry.source].is_handed_on or logs[entry.source].taken:
            heirs.append((entry, own))
    if all(donor.log.is_handed_on for donor in donors) and not any(
        not store.file(entry).exists() or _is_stale(logs[entry.source], undone) for entry, _ in heirs
    ):
        return []

    moved = {entry.source: _copies(folder, entry, own, undone) for entry, own in heirs}
    placed, changed = {edit.key for edits in moved.values() for edit in edits or ()}, []
    handed: dict[Path, _Donor] = {}
    for entry, own in heirs:
        if (edits := moved[entry.source]) is None:
            continue
        # The first picture that has some of a wall's photos lists what none of them could take.
        handed |= (first := {donor.file: donor for donor in own if donor.file not in handed})
        edits += [edit for donor in first.values() for edit in _left_behind(donor, undone, placed, present)]
        log, known = logs[entry.source], {edit.key for donor in own for edit in donor.log.edits}
        store.write(entry, _taken_over(log, edits, undone, known))
        if edits and (log.is_handed_on or {edit.key for edit in edits} - set(log.taken)):
            changed.append(entry.source)
    for donor in handed.values():
        write_atomic(donor.file, donor.log.model_copy(update={"is_handed_on": True}).model_dump_json())
    return changed


def _with_keys(donor: _Donor) -> _Donor:
    if all(edit.key for edit in donor.log.edits):
        return donor
    edits = tuple(edit.model_copy(update={"key": edit.key or uuid4().hex}) for edit in donor.log.edits)
    log = donor.log.model_copy(update={"edits": edits, "is_handed_on": False})
    write_atomic(donor.file, log.model_dump_json())
    return _Donor(donor.file, log, donor.entry)


def _is_stale(log: model.EditLog, undone: Container[str]) -> bool:
    """What stayed behind is tried again by every run."""
    return log.is_handed_on or any(edit.key in undone or (edit.origin and edit.origin.left_out) for edit in log.edits)


def _taken_over(log: model.EditLog, copies: Sequence[model.Edit], undone: set[str], known: set[str]) -> model.EditLog:
    """With its own edits, less those that were undone in another picture, and with new copies for the old."""
    own = [edit for edit in log.edits if edit.origin is None and edit.key not in undone]
    changes = {
        "edits": tuple(sorted([*copies, *own], key=lambda edit: edit.made)),
        "undone": tuple(edit for edit in log.undone if edit.origin is None or edit.key in known),
        "taken": tuple(sorted({edit.key for edit in copies} | log.undone_keys)),
    }
    return log.model_copy(update={**changes, "is_handed_on": False})


def _copies(folder: ResultFolder, entry: Entry, donors: Sequence[_Donor], undone: set[str]) -> list[model.Edit] | None:
    """None while the picture has no result to put them on."""
    if (size_px := (result := folder.result(entry)).size_px) is None:
        return None
    photos, copies = result.photos or alone(entry.source, entry.sha256, size_px), []
    on_photos = {donor.entry.source: list(donor.edits(undone)) for donor in donors if donor.entry}
    repeats = Repeats(folder, entry, photos, on_photos)
    for donor in donors:
        for edit in donor.edits(undone):
            passage = Passage.between(donor.log.photos or alone("", donor.log.sha256, edit.size_px), photos)
            moved = [each.model_copy(update={"size_px": size_px}) for each in passage.edits(edit)]
            copies += repeats.without(donor.entry.source, moved) if donor.entry else moved
    return copies


def _left_behind(donor: _Donor, undone: set[str], placed: set[str], present: set[str]) -> Iterator[model.Edit]:
    remaining = [photo for photo in donor.log.photos if photo.sha256 in present]
    for edit in donor.edits(undone):
        branches = [edit.branch] if isinstance(edit, model.Draw) else getattr(edit, "branches", ())
        lines = (np.array(branch.points_px) for branch in branches if len(remaining) < len(donor.log.photos))
        if edit.key not in placed:
            yield model.with_origin(edit, left_out=_GONE)
        elif any(
            ((best_photos(remaining, line) < 0) & (best_photos(donor.log.photos, line) >= 0)).any() for line in lines
        ):
            yield model.with_origin(edit, left_out=f"partly {_GONE}")

"""Steps that span pictures: verdicts on many cracks of a whole job, made and undone at once."""

from collections.abc import Iterator
from typing import Any, Literal
from uuid import uuid4

from crackline.edits.model import EditLog
from crackline.report.opened import OpenedFolder
from crackline.report.summary import Summary
from crackline.store.folder import Entry

_ACROSS = "job-"  # review.js knows it too
_FILTERED_BY = ("crack_id", "review", "confidence", "length_mm", "length_px", "max_width_mm", "max_width_px")


def new_batch(*, is_across: bool) -> str:
    return _ACROSS * is_across + uuid4().hex[:12]


def crack_sizes(summary: Summary) -> list[dict[str, Any]]:
    """What the page needs to choose among the cracks of pictures that it has not opened."""
    return [
        {
            "source": digest.source,
            "revision": digest.revision,
            "checked": bool(digest.row["checked"]),
            "cracks": [
                {name: row[name] for name in _FILTERED_BY if row[name] not in (None, "")} for row in digest.crack_rows()
            ],
        }
        for digest in summary.inspected
    ]


def stepped(opened: OpenedFolder, entry: Entry, way: Literal["undo", "redo"]) -> Iterator[tuple[Entry, EditLog]]:
    """This picture's log comes last. One that was edited since the step keeps its share of it."""

    def next_batch(log: EditLog) -> str:
        edits = log.edits if way == "undo" else log.undone
        return edits[-1].batch if edits else ""

    own = opened.edits.read(entry)
    if next_batch(own).startswith(_ACROSS):
        for other in (each for each in opened.index.inputs if each.source != entry.source and not each.wall):
            if next_batch(log := opened.edits.read(other)) == next_batch(own):
                yield other, log.stepped(way)
    yield entry, own.stepped(way)

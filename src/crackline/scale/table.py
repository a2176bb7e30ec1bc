"""A CSV that gives each photo its scale, element, chainage and clock position."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from crackline.errors import UsageError
from crackline.io.masks import name_key
from crackline.io.tables import Row, column_key, read_table
from crackline.notices import EncodingAssumed, Notice, UnmatchedRows, UnusedColumns
from crackline.options import ScaleChoice, checked

_NAME_COLUMNS = ("source", "file", "filename", "photo", "image")
_NUMBER_COLUMNS = ("marker_mm", "distance_mm", "ruler_mm", "scale_sd_percent")
_SCALE_COLUMNS = (*_NUMBER_COLUMNS, "mm_per_px", "mm_per_px_y", "two_points", "rectangle")
_COLUMNS = (*_SCALE_COLUMNS, "element", "chainage_m", "chainage", "chainage_ft", "clock")
_M_PER_FT = 0.3048


@dataclass(frozen=True)
class PhotoFacts:
    scale: ScaleChoice = field(default_factory=ScaleChoice)
    element: str = ""
    chainage_m: float | None = None
    clock: float | None = None


def read_photo_table(path: Path, sources: Iterable[str]) -> tuple[dict[str, PhotoFacts], list[Notice]]:
    """The facts for each source that has a row, and notices of what in the table went unused."""
    rows = read_table(path, _NAME_COLUMNS)
    columns = set(rows[0].cells) if rows else set()
    if not columns & set(map(column_key, _COLUMNS)):
        raise UsageError(f"{path}: no rows under a column named {', '.join(_COLUMNS)}")
    exact, by_ending = {}, defaultdict(list)
    for source in sources:
        exact[name_key(source)] = source
        for ending in {*_endings(source), *_endings(str(PurePosixPath(source).with_suffix("")))}:
            by_ending[ending].append(source)
    facts: dict[str, PhotoFacts] = {}
    unmatched = []
    for row in rows:
        typed = next(filter(None, map(row.text, _NAME_COLUMNS)), "")
        name = typed.removeprefix("'").replace("\\", "/").removeprefix("./")
        # Only a full path may be cut short: "south/a.jpg" must never lend its scale to "a.jpg".
        endings = list(_endings(name)) if re.match(r"/|[A-Za-z]:/", name) else [name_key(name)]
        matches = next(([exact[end]] for end in endings if end in exact), by_ending.get(name_key(name), []))
        if len(matches) > 1:
            raise row.fault(f"{name} could be {' or '.join(matches[:3])}. Give its path and extension")
        if not name:
            raise row.fault("this row names no photo")
        if not matches:
            unmatched.append(f"{name} (line {row.line})")
        elif facts.setdefault(matches[0], given := _facts(row)) != given:
            raise row.fault(f"{matches[0]} is given twice, with different values")
    encoding = rows[0].assumed_encoding
    notices: list[Notice] = [EncodingAssumed(table=path.name, encoding=encoding)] if encoding else []
    if not facts:
        fault = f"{path}: none of its rows names one of the photos. The first is {unmatched[0]}"
        raise UsageError(". ".join(map(str, (fault, *notices))))
    if unmatched:
        notices.append(UnmatchedRows(table=path.name, count=len(unmatched), example=unmatched[0]))
    if unused := sorted(columns - set(map(column_key, (*_COLUMNS, *_NAME_COLUMNS))) - {"?", ""}):
        notices.append(UnusedColumns(table=path.name, columns=", ".join(unused)))
    return facts, notices


def _endings(name: str) -> Iterator[str]:
    parts = name_key(name).split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _facts(row: Row) -> PhotoFacts:
    values: dict[str, object] = {column: row.number(column) for column in _NUMBER_COLUMNS}
    values |= {column: row.text(column) or None for column in ("two_points", "rectangle")}
    if "x" in row.text("mm_per_px"):
        values["mm_per_px"] = row.text("mm_per_px")
    elif (sizes := (row.number("mm_per_px"), row.number("mm_per_px_y"))) != (None, None):
        values["mm_per_px"] = sizes[0] if sizes[1] is None else sizes
    try:
        scale = checked(ScaleChoice, values)
    except UsageError as error:
        raise row.fault(str(error)) from error
    element = re.sub(r"^'(?=[=+@-])", "", row.text("element"))  # as our own tables keep it from being a formula
    return PhotoFacts(scale, element, _chainage_m(row), _clock(row))


def _clock(row: Row) -> float | None:
    """Hours, as 10.5, 10:30, 10h30 or 10 o'clock. A spreadsheet saves 10:30 as 10:30:00 AM."""
    text = row.text("clock").lower()
    if match := re.fullmatch(r"(\d\d?) ?(?:[:h]([0-5]\d)(?::00)?(?: ?[ap]m)?|h|o.?clock)", text):
        hours: float | None = int(match[1]) + int(match[2] or 0) / 60
    else:
        hours = row.number("clock")
    if hours is not None and not 0 <= hours < 13:
        raise row.fault(f"the clock position {row.text('clock')!r} is not on the dial. Give hours, as 10.5 or 10:30")
    return None if hours is None else hours % 12 or 12.0


def _chainage_m(row: Row) -> float | None:
    """Metres, or kilometres plus metres as in K12+345.6. Else feet, or hundreds of feet plus feet as in 12+50."""
    if not (row.text("chainage_m") or row.text("chainage")):
        station = re.fullmatch(r"(\d{1,6}) ?\+ ?(\d{2}(?:[.,]\d+)?)", row.text("chainage_ft"))
        feet = 100 * int(station[1]) + float(station[2].replace(",", ".")) if station else row.number("chainage_ft")
        return None if feet is None else feet * _M_PER_FT
    column = "chainage_m" if row.text("chainage_m") else "chainage"
    if match := re.fullmatch(r"[A-Za-z]{0,3}\.? ?(\d{1,6}) ?\+ ?(\d{3}(?:[.,]\d+)?)", row.text(column)):
        return 1000 * int(match[1]) + float(match[2].replace(",", "."))
    if re.search(r"\d ?\+ ?\d", row.text(column)):
        raise row.fault(
            f"the station {row.text(column)!r} may count in 100 ft, 100 m or 20 m. "
            "If it is in feet, name the column chainage_ft. "
            "If not, give it in metres, or as kilometres plus three digits of metres, as in 1+250"
        )
    return row.number(column)

"""A user's table of treatments and rates, for the bill. docs/bill.md describes it."""

import math
from itertools import combinations
from pathlib import Path
from typing import Literal

from pydantic import Field

from crackline.errors import UsageError
from crackline.grade.kinds import kind_named
from crackline.io.tables import Row, column_key, read_table
from crackline.results import Frozen

EXAMPLE = "example"
EXAMPLE_FILE = Path(__file__).with_name("example-rates.csv")
CRACK, UNMEASURED = "crack", "unmeasured crack"
"""The second is a stretch that is hidden, or has no width. Any other defect is a kind of area."""
_COLUMNS = ("defect", "width_over_mm", "width_up_to_mm", "treatment", "rate")
_MOST_RATES = 200
_WIDTHS_MM = (0.001, 1000)


class Rate(Frozen):
    defect: str
    condition: Literal["", "wet", "dry"] = ""
    width_over_mm: float | None = None
    width_up_to_mm: float | None = None
    treatment: str
    rate: float | None = None
    """For a metre of crack, or a square metre of an area. None leaves it to whoever prices the bill."""

    @property
    def band_mm(self) -> tuple[float, float]:
        return self.width_over_mm or 0, self.width_up_to_mm or math.inf

    def covers(self, defect: str, condition: str, band_mm: tuple[float, float]) -> bool:
        low, high = self.band_mm
        return self.defect == defect and self.condition in ("", condition) and low <= band_mm[0] and band_mm[1] <= high

    def overlaps(self, other: "Rate") -> bool:
        (low, high), (other_low, other_high) = self.band_mm, other.band_mm
        is_apart = {self.condition, other.condition} == {"wet", "dry"} or high <= other_low or other_high <= low
        return self.defect == other.defect and not is_apart


class Rates(Frozen):
    name: str
    """Of its file."""
    rates: tuple[Rate, ...] = Field(min_length=1, max_length=_MOST_RATES)

    @property
    def is_example(self) -> bool:
        """A copy that has not been changed is still the example."""
        return self.rates == read_rates(EXAMPLE_FILE).rates


def unit_of(defect: str) -> str:
    return "m" if defect in (CRACK, UNMEASURED) else "m²"


def read_rates(file: Path) -> Rates:
    """Raises UsageError, with the line, for a table that could price anything twice or be read in two ways."""
    rows = read_table(file, ["defect"])
    if not 0 < len(rows) <= _MOST_RATES:
        raise UsageError(f"{file}: it needs from 1 to {_MOST_RATES} rows under its header")
    if missing := [column for column in _COLUMNS if column_key(column) not in rows[0].cells]:
        raise UsageError(f"{file}: it has no column {missing[0]}. `crackline rates` prints a table to start from")
    rates = [_rate(row) for row in rows]
    for (first, one), (second, other) in combinations(zip(rows, rates, strict=True), 2):
        if one.overlaps(other):
            raise second.fault(f"it covers some of what line {first.line} does, which would be priced twice")
    return Rates(name=file.name, rates=rates)


def _rate(row: Row) -> Rate:
    defect, condition = kind_named(row.text("defect")), row.text("condition").casefold()
    defect = defect.removesuffix("s") if defect.removesuffix("s") in (CRACK, UNMEASURED) else defect
    condition = "" if condition in ("any", "-", "–") else condition
    over, up_to, rate = (row.number(column) for column in ("width_over_mm", "width_up_to_mm", "rate"))
    faults = {
        "it needs a defect, which is crack or a kind of area": not defect,
        "it needs a treatment": not row.text("treatment"),
        f"condition {row.text('condition')!r} is not wet, dry or empty": condition not in ("", "wet", "dry"),
        f"only a crack is wet or dry, and {defect!r} is taken for a kind of area": condition and unit_of(defect) != "m",
        f"only the defect crack has a band of widths, and {defect!r} is not that": (over or up_to) and defect != CRACK,
        "a width must be from {} to {} mm".format(*_WIDTHS_MM): any(
            not _WIDTHS_MM[0] <= width <= _WIDTHS_MM[1] for width in (over or None, up_to) if width is not None
        ),
        "width_up_to_mm must be above width_over_mm": over and up_to and up_to <= over,
        "a rate cannot be negative": rate and rate < 0,
    }
    if cause := next((cause for cause, holds in faults.items() if holds), None):
        raise row.fault(cause)
    band = {"width_over_mm": over or None, "width_up_to_mm": up_to}
    return Rate(defect=defect, condition=condition, treatment=row.text("treatment"), rate=rate, **band)

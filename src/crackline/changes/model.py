"""What a comparison finds. These models are also its stored format, described in docs/comparing.md."""

import datetime
from typing import Literal, get_args

from pydantic import Field

from crackline.results import Frozen, Point, Polygons, ScaleRecord
from crackline.store.versioned import Versioned

Verdict = Literal["longer and wider", "wider", "new", "longer", "narrower", "gone", "not comparable", "unchanged"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""Worst first."""
GROWTH = VERDICTS[:4]
StretchKind = Literal["new", "wider", "narrower", "gone", "not comparable", "unchanged"]
AreaVerdict = Literal["new", "larger", "smaller", "gone", "not comparable", "unchanged"]
AREA_VERDICTS: tuple[AreaVerdict, ...] = get_args(AreaVerdict)
_DAYS_A_YEAR = 365.25


class Stretch(Frozen):
    kind: StretchKind
    points_px: tuple[Point, ...]
    on_sheet: tuple[Point, ...] = ()
    """Where it lies in the later visit's DXF drawing, if that has it."""


class CloseUp(Frozen):
    """The two pictures as they were compared, in `close-ups/NUMBER-before.jpg` and `-after.jpg`."""

    number: int
    size_px: tuple[int, int]
    stretches: tuple[Stretch, ...]
    per_px: float
    """Millimetres, or the picture's own pixels where the crack has no scale."""


class Sighting(Frozen):
    """A crack at one visit. Its sizes are those that the visit lists, and are None if it does not list the crack."""

    visit: str
    date: datetime.date | None = None
    length_px: float | None = None
    length_mm: float | None = None
    max_width_px: float | None = None
    max_width_mm: float | None = None
    gauge_mm: float | None = None
    overruled_by: Literal["", "person", "gauge"] = ""
    method: str = ""
    change: Verdict | None = None
    """Since the visit before, as are the two figures. None at the first."""
    length_change_mm: float | None = None
    width_change_mm: float | None = None
    change_by: Literal["", "person"] = ""


class Overruling(Frozen):
    change: Verdict
    note: str = Field("", max_length=2000)
    sha256: str
    place_px: Point
    """A point of the crack in the picture with that digest, since numbers may change."""


class Figures(Frozen):
    """Millimetres are None if neither visit has a scale there."""

    length_change_mm: float | None = None
    width_change_mm: float | None = None
    smallest_width_change_mm: float | None = None
    length_change_px: float | None = None
    width_change_px: float | None = None
    smallest_width_change_px: float | None = None
    width_from: Literal["", "photos", "person", "gauge"] = ""


class Change(Figures):
    """One crack."""

    name: str = ""
    source: str = ""
    crack_id: int | None = None
    before_source: str = ""
    before_crack_id: int | None = None
    joins: tuple[str, ...] = ()
    """The names of further earlier cracks that are now part of it."""
    found: Verdict
    """What the pictures say."""
    overruled: Overruling | None = None
    found_figures: Figures | None = None
    """The pictures' own, while a person's verdict differs from theirs."""
    reason: str = ""
    compared_percent: int = 0
    history: tuple[Sighting, ...] = ()
    sha256: str = ""
    """Of the picture that `stretches` lie in: the later one, unless that does not show the place."""
    stretches: tuple[Stretch, ...] = ()
    profile: tuple[tuple[float, float | None, float | None], ...] = ()
    """The distance along it, and its earlier and later width, in millimetres or else in pixels."""
    close_ups: tuple[CloseUp, ...] = ()
    in_mm: bool = False
    """Whether either visit has a scale there."""

    @property
    def change(self) -> Verdict:
        return self.overruled.change if self.overruled else self.found

    @property
    def sightings(self) -> tuple[Sighting, ...]:
        """The history, with any overruling."""
        now = {name: getattr(self, name) for name in ("change", "length_change_mm", "width_change_mm")}
        now["change_by"] = "person" if self.overruled else ""
        return (*self.history[:-1], *(last.model_copy(update=now) for last in self.history[-1:]))

    def rate(self, what: Literal["length", "width"]) -> float | None:
        """Millimetres a year, over the intervals that could be compared. What was within the noise counts as 0."""
        counts = ("longer and wider", *(("longer", "new") if what == "length" else ("wider", "narrower")))
        total, days = 0.0, 0
        for earlier, later in zip(self.sightings, self.sightings[1:], strict=False):
            mm = getattr(later, f"{what}_change_mm")
            if earlier.date and later.date and mm is not None and later.change not in ("not comparable", "gone"):
                if later.change in counts:
                    total += min(mm, 0) if later.change == "narrower" else max(mm, 0)
                days += (later.date - earlier.date).days
        return round(total * _DAYS_A_YEAR / days, 4) if days > 0 else None


class AreaChange(Frozen):
    """The areas of one kind, at either visit, that overlap each other. Sizes are of what both visits show of them."""

    kind: str
    change: AreaVerdict
    reason: str = ""
    source: str = ""
    area_ids: tuple[int, ...] = ()
    before_source: str = ""
    before_area_ids: tuple[int, ...] = ()
    area_m2: float | None = None
    before_area_m2: float | None = None
    area_px: float | None = None
    before_area_px: float | None = None
    sha256: str
    """Of the picture that the pixels and outlines are of: the later one, unless that does not show the place."""
    polygons_px: Polygons = ()
    before_polygons_px: Polygons = ()
    on_sheet: Polygons = ()
    before_on_sheet: Polygons = ()


class Drawing(Frozen):
    """A picture that has changes on it. Its preview is `drawings/NUMBER.jpg`."""

    source: str
    sha256: str
    size_px: tuple[int, int]
    is_earlier: bool = False


class VisitRecord(Frozen):
    name: str
    pictures: tuple[str, ...] = ()
    """The start of each input's digest, by which the visit is known wherever its folder lies."""
    date: datetime.date | None = None
    is_date_given: bool = False

    def is_same(self, other: "VisitRecord") -> bool:
        return not set(self.pictures).isdisjoint(other.pictures)


class Comparison(Versioned):
    before: VisitRecord
    after: VisitRecord
    changes: tuple[Change, ...]
    """Worst first."""
    areas: tuple[AreaChange, ...] = ()
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """The pictures that could not be read, each with its cause."""
    drawings: tuple[Drawing, ...] = ()
    names_used: int = 0
    follows_another: bool = False
    retired: dict[str, tuple[Sighting, ...]] = Field(default_factory=dict)
    """The histories of names that have no row any more."""
    lent_scales: dict[str, ScaleRecord] = Field(default_factory=dict)
    """By digest, for the later pictures that have none of their own."""
    inches: bool = False
    is_sheet_in_mm: bool = False
    unmatched: tuple[Overruling, ...] = ()
    """Kept for a later run, since their cracks are not in this one."""

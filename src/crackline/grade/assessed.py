"""Results with the inspector's edits and the grades added. They are worked out on reading, and never stored."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from crackline.grade.kinds import kind_named
from crackline.results import Area, Candidate, Crack, Frozen, InputResult, Point, Polygons

Review = Literal["", "accepted", "rejected", "drawn", "extended", "trimmed", "added", "split", "joined"]
""""added" is a candidate that was accepted."""
BY_HAND = ("drawn", "extended", "added")
"""Those whose lines the machine's mask lacks."""


WidthFrom = Literal["", "photo", "person", "gauge"]
WIDTH_FROM_WORDS = {"photo": "photo", "person": "measured by hand", "gauge": "gauge"}
"""As pages and drawings say it."""


class Spot(Frozen):
    """A width that a person took at one place: with a gauge, or between two edges in the picture."""

    by: Literal["person", "gauge"]
    at_px: Point
    governs: bool
    """It is to stand for the crack's maximum."""
    width_px: float | None = None
    width_mm: float | None = None
    edges_px: tuple[Point, Point] | None = None
    is_at_point: bool = Field(True, exclude=True)
    """Otherwise it was given for the whole crack, and stands at its widest place."""
    seen_px: tuple[tuple[Point, ...], ...] = Field((), exclude=True)
    seen_within_px: float = Field(0, exclude=True)
    """The crack as the person saw it. The spot overrules no width farther from it than this."""


class AssessedCrack(Crack):
    review: Review = ""
    """Empty as long as it is the machine's word alone."""
    gauge_mm: float | None = None
    """The widest of its gauge readings."""
    spots: tuple[Spot, ...] = ()
    overruled_by: Literal["", "person", "gauge"] = ""
    """What kind of spot gave the maximum, which then has no interval."""
    photo_width_px: float | None = None
    photo_width_mm: float | None = None
    """The maximum that was overruled."""
    cause: str = ""
    """Its type or cause, in the engineer's words."""
    note: str = ""
    grade: str = ""
    """Empty without a standard or a scale. "borderline" if the two ends of the interval get different grades."""
    grade_low: str = ""
    grade_high: str = ""
    severity: float | None = None
    """0 for the standard's mildest grade and 1 for its worst. A borderline crack lies between its two."""
    width_class: str = ""
    orientation: str = ""
    spacing_mm: float | None = None
    """To the nearest crack that runs beside it, if one does."""
    wet: bool = False
    """It runs through leakage."""

    @staticmethod
    def of(crack: Crack) -> "AssessedCrack":
        return AssessedCrack.model_construct(**dict(crack))

    @property
    def width_from(self) -> WidthFrom:
        """Where the maximum came from. Empty if it has none."""
        return self.overruled_by or ("" if self.max_width_px is None else "photo")

    @property
    def gauge_disagrees(self) -> bool:
        """Whether the reading lies outside the widest place's interval, by more than a card can be read to."""
        if self.gauge_mm is None or self.max_width_low_mm is None or self.max_width_high_mm is None:
            return False
        return not self.max_width_low_mm - 0.025 <= self.gauge_mm <= self.max_width_high_mm + 0.025


class AssessedArea(Area):
    """Square metres and millimetres are None unless one scale holds for all of it."""

    review: Literal["", "accepted", "rejected", "drawn", "reshaped"] = ""
    note: str = ""
    area_px: float = 0
    area_m2: float | None = None
    length_px: float = 0
    breadth_px: float = 0
    """The sides of the smallest rectangle round it."""
    length_mm: float | None = None
    breadth_mm: float | None = None
    place_px: Point = (0, 0)
    """Its middle, or else some point inside it."""
    polygons_mm: Polygons = ()
    """On the surface, laid flat, as a branch's `points_mm`."""
    crack_ids: tuple[int, ...] = ()
    """The cracks that run through it."""

    @staticmethod
    def of(area: Area) -> "AssessedArea":
        return AssessedArea.model_construct(**dict(area)).model_copy(update={"kind": kind_named(area.kind)})


class EditOutcome(Frozen):
    action: str
    made: datetime
    description: str
    applied: bool
    """False for an edit whose crack the present result does not hold."""
    lines_px: tuple[tuple[Point, ...], ...] = ()
    """Where an edit that no longer applies was made."""
    batch: str = ""


class AssessedInput(InputResult):
    cracks: tuple[AssessedCrack, ...] = ()
    """Those that count: without the rejected and the excluded, and with the drawn."""
    rejected: tuple[AssessedCrack, ...] = ()
    under_minimum: tuple[AssessedCrack, ...] = ()
    """Those that are too short or too fine to report."""
    candidates: tuple[Candidate, ...] = ()
    """Those that nobody has accepted or dismissed."""
    areas: tuple[AssessedArea, ...] = ()
    """Those that count, as for the cracks."""
    rejected_areas: tuple[AssessedArea, ...] = ()
    excluded_px: tuple[tuple[Point, ...], ...] = ()
    edits: tuple[EditOutcome, ...] = ()
    note: str = ""
    checked: bool = False
    """An inspector has marked the whole picture as looked over."""
    reference_threshold: float | None = None
    area_m2: float | None = None
    """Of the surface that has a scale, less the excluded areas."""

    @staticmethod
    def of(result: InputResult) -> "AssessedInput":
        fields: dict[str, Any] = {
            "cracks": tuple(map(AssessedCrack.of, result.cracks)),
            "areas": tuple(map(AssessedArea.of, result.areas)),
            "area_kinds": tuple(map(kind_named, result.area_kinds)),
        }
        return AssessedInput.model_construct(**dict(result) | fields)

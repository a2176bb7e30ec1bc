"""Results with the inspector's edits and the grades added. They are worked out on reading, and never stored."""

from datetime import datetime
from typing import Any, Literal

from crackline.grade.kinds import kind_named
from crackline.results import Area, Candidate, Crack, Frozen, InputResult, Point, Polygons

Review = Literal["", "accepted", "rejected", "drawn", "extended", "trimmed", "added"]
""""added" is a candidate that was accepted."""
BY_HAND = ("drawn", "extended", "added")
"""Those whose lines the machine's mask lacks."""


class AssessedCrack(Crack):
    review: Review = ""
    """Empty as long as it is the machine's word alone."""
    gauge_mm: float | None = None
    """An inspector's reading. It stands beside the measured width, and does not replace it."""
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


class AssessedInput(InputResult):
    cracks: tuple[AssessedCrack, ...] = ()
    """Those that count: without the rejected and the excluded, and with the drawn."""
    rejected: tuple[AssessedCrack, ...] = ()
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

"""What the review page sends."""

from typing import Literal

from pydantic import Field

from crackline.edits import model
from crackline.edits.snap import MAX_STRAY_PX
from crackline.results import Frozen, Point

_OnCrack = Literal["accept", "reject", "gauge", "measure", "join", "cause", "note", model.PartAction]
_OnPicture = Literal["draw", "exclude", "scale", "element", "threshold", "check"]


class Request(Frozen):
    """One action on one input, with the fields that it needs."""

    source: str
    revision: str
    """As the page last saw it. Crack numbers mean nothing once another page or run has changed the input."""
    action: Literal[_OnCrack, _OnPicture, model.AreaAction, "add", "dismiss", "judge", "minimum", "undo", "redo"]
    crack_id: int | None = None
    other_id: int | None = None
    """The crack that it is joined to."""
    candidate_id: int | None = None
    area_id: int | None = None
    kind: str | None = None
    """Of an area that is drawn, cut from or relabelled."""
    verdicts: dict[Literal["accept", "reject", "add", "dismiss"], tuple[int, ...]] = Field(default_factory=dict)
    """To judge many cracks or candidates at once."""
    others: tuple["Request", ...] = ()
    """Verdicts in other pictures, which are one step with these."""
    points_px: tuple[Point, ...] | None = Field(None, max_length=model.MAX_POINTS)
    at_px: Point | None = None
    """The place of a gauge reading or a measurement, if not the crack's widest."""
    edges_px: tuple[Point, Point] | None = None
    governs: bool = False
    reach_px: float = Field(8, ge=1, le=MAX_STRAY_PX)
    distance_mm: float | None = None
    height_mm: float | None = None
    width_mm: float | None = None
    text: str | None = None
    threshold: float | None = None
    min_length_mm: float = Field(0, ge=0, le=100_000)
    min_width_mm: float = Field(0, ge=0, le=100)

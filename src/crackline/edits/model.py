"""The edits, which are also their stored format. Each names a place in the picture, never a crack's number."""

import math
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crackline.grade.kinds import kind_named
from crackline.options import Tone
from crackline.results import Branch, Frozen, Point, Polygons, WallPhoto
from crackline.store import format_1
from crackline.store.versioned import Versioned

MAX_POINTS = 2000

Line = Annotated[tuple[Point, ...], Field(min_length=2)]
AreaKind = Annotated[str, AfterValidator(kind_named), Field(min_length=1, max_length=60)]
PartAction = Literal["leave out", "delete", "split"]
AreaAction = Literal["accept area", "reject area", "draw area", "cut area", "relabel area", "note area"]


class Anchor(Frozen):
    """A crack as it was when the edit was made, so that it can be found again in another model's result."""

    lines_px: tuple[Line, ...] = Field(min_length=1)
    reach_px: float = Field(gt=0)
    at_px: Point
    """Its widest place, or the one that the edit is about."""


class Patch(Frozen):
    """An area as it was when the edit was made, or the outline that was clicked."""

    kind: AreaKind
    polygons_px: Polygons = Field(min_length=1)


class Origin(Frozen):
    """Where an edit was made, if it has been carried here from another picture."""

    source: str
    photos: tuple[str, ...]
    """The SHA-256 of each that the picture was made of."""
    left_out: str = ""
    """Why it could not be carried. Its places are then still those of that picture."""
    needless: str = ""
    """Why it does nothing here, although it was carried."""


class _Edit(Frozen):
    key: str = ""
    """Given when it is first carried, and the same in all of its copies."""
    origin: Origin | None = None
    batch: str = ""
    """The same in edits that were made at once, and are undone at once."""
    size_px: tuple[int, int]
    """Of the picture. A wall that is stitched again to another size is another picture."""
    made: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Replaying walks along each line, which would take hours if a damaged point lay far away."""
        parts = [part for value in vars(self).values() for part in (value if isinstance(value, tuple) else [value])]
        lines = [part.points_px for part in parts if isinstance(part, Branch)]
        lines += [line for part in parts if isinstance(part, Anchor) for line in part.lines_px]
        lines += [ring for part in parts if isinstance(part, Patch) for rings in part.polygons_px for ring in rings]
        lines += [(part.at_px,) for part in parts if isinstance(part, Anchor)]
        if any(abs(value) > 2 * max(self.size_px) for line in lines for point in line for value in point):
            raise ValueError("a line runs far outside its picture")
        return self


class Verdict(_Edit):
    action: Literal["accept", "reject"]
    crack: Anchor


class Draw(_Edit):
    action: Literal["draw"] = "draw"
    branch: Branch
    """Snapped and measured, in pixels."""
    reach_px: float = Field(0, ge=0)
    """An end that stops this near a crack was meant to meet it."""
    method: str = format_1.METHOD
    """What read its widths."""
    tone: Tone = "camera"


class Add(_Edit):
    """A candidate is accepted."""

    action: Literal["add"] = "add"
    candidate: Anchor
    branches: tuple[Branch, ...] = Field(min_length=1)
    """Measured, in pixels, with a bridge to any crack that it continues."""
    confidence: float | None = None
    method: str
    tone: Tone = "camera"


class Dismiss(_Edit):
    action: Literal["dismiss"] = "dismiss"
    candidate: Anchor


class Exclude(_Edit):
    action: Literal["exclude"] = "exclude"
    points_px: tuple[Point, ...] = Field(min_length=3, max_length=MAX_POINTS)


class Rescale(_Edit):
    action: Literal["scale"] = "scale"
    points_px: tuple[Point, Point] | tuple[Point, Point, Point, Point]
    """Two points, or the corners of a rectangle in order round it."""
    distance_mm: float = Field(ge=0.01, le=1e7)
    """Between the first two."""
    height_mm: Annotated[float, Field(ge=0.01, le=1e7)] | None = None
    """A rectangle's other side."""

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        if (len(self.points_px) == 4) != (self.height_mm is not None):
            raise ValueError("a rectangle needs four corners and both of its sides")
        return self

    @property
    def line(self) -> tuple[tuple[Point, ...], float]:
        """Two points and their distance: a rectangle's diagonal."""
        return self.points_px[:: len(self.points_px) // 2], math.hypot(self.distance_mm, self.height_mm or 0)


class Gauge(_Edit):
    action: Literal["gauge"] = "gauge"
    crack: Anchor
    width_mm: Annotated[float, Field(gt=0, le=1000)] | None
    """None takes an earlier reading back."""
    governs: bool = False
    is_at_point: bool = False
    """It replaces only a reading at its own place, and not all of the crack's."""


class Measure(_Edit):
    action: Literal["measure"] = "measure"
    crack: Anchor
    edges_px: tuple[Point, Point] | None
    """None takes back the measurement at this place."""
    governs: bool = False


class OnPart(_Edit):
    action: PartAction
    crack: Anchor
    """The stretch itself, or the crack that is split."""


class Join(_Edit):
    action: Literal["join"] = "join"
    crack: Anchor
    other: Anchor


class Cause(_Edit):
    action: Literal["cause"] = "cause"
    crack: Anchor
    text: str = Field(max_length=200)


class Element(_Edit):
    action: Literal["element"] = "element"
    text: str = Field(max_length=200)


class Note(_Edit):
    action: Literal["note"] = "note"
    crack: Anchor | None = None
    """None for a note on the whole picture."""
    text: str = Field(max_length=2000)


class Threshold(_Edit):
    action: Literal["threshold"] = "threshold"
    threshold: float = Field(gt=0, lt=1)


class Check(_Edit):
    action: Literal["check"] = "check"
    seen: tuple[Anchor, ...] = ()
    """The cracks that were shown. The mark says nothing of those that a later model adds."""
    seen_areas: tuple[Patch, ...] = ()


class OnArea(_Edit):
    action: AreaAction
    area: Patch
    new_kind: AreaKind | None = None
    text: str = Field("", max_length=2000)


_OnCracks = Verdict | Gauge | Measure | OnPart | Join | Cause | Note
Edit = Annotated[
    _OnCracks | Draw | Add | Dismiss | Exclude | Rescale | Element | Threshold | Check | OnArea,
    Field(discriminator="action"),
]


def with_origin(edit: Edit, **changes: str) -> Edit:
    return edit.model_copy(update={"origin": edit.origin and edit.origin.model_copy(update=changes)})


class EditLog(Versioned):
    source: str
    sha256: str
    copies: tuple[str, ...] = ()
    """The other inputs that had the same content. None of them is this one under a new name."""
    photos: tuple[WallPhoto, ...] = ()
    """Those of a wall, as they lay when the edits were made."""
    taken: tuple[str, ...] = ()
    """The key of every edit that was carried here, so that one which is missing is known to have been undone."""
    is_handed_on: bool = False
    """Its photos are now in another picture, which has taken over its edits."""
    edits: tuple[Edit, ...] = ()
    """In the order made."""
    undone: tuple[Edit, ...] = ()
    """The last one is the first to be redone."""

    def stepped(self, way: Literal["undo", "redo"]) -> Self:
        """By one edit, or by all that were made at once with it."""
        source, target = (self.edits, self.undone) if way == "undo" else (self.undone, self.edits)
        kept = len(source) - bool(source)
        while kept and source[kept - 1].batch == source[-1].batch != "":
            kept -= 1
        both = source[:kept], target + source[kept:][::-1]
        return self.model_copy(update=dict(zip(("edits", "undone"), both[:: 1 if way == "undo" else -1], strict=True)))

    @property
    def undone_keys(self) -> set[str]:
        return set(self.taken) - {edit.key for edit in self.edits}

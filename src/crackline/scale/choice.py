"""The ways a user can give a photo's scale, checked, and turned into a Scale."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from crackline.errors import NoScaleError
from crackline.geometry import Points
from crackline.io.photos import Photo
from crackline.results import Frozen, Lens
from crackline.scale import plane
from crackline.scale.focal import from_distance
from crackline.scale.marker import from_markers
from crackline.scale.marker_sheet import RULER_MM

Size = Annotated[float, Field(ge=1e-6, le=1e7)]
_SHORTEST_REFERENCE_PX = 10
_EXPECTED = {
    "mm_per_px": "a number above zero, such as 0.1, or two, such as 0.1x0.2",
    "two_points": "x1,y1,x2,y2,MM with a distance above zero",
    "rectangle": "x1,y1,x2,y2,x3,y3,x4,y4,W,H with sides above zero",
    "marker_mm": "a number above zero",
    "distance_mm": "millimetres, 20 or more. Is it in metres?",
}


def _pair(value: Any) -> Any:
    """0.1, "0,1" and "0.1x0.2" are all pixel sizes."""
    if isinstance(value, str):
        value = value.lower().replace(",", ".").split("x")
    value = value if isinstance(value, list | tuple) else [value]
    return value * 2 if len(value) == 1 else value


def _listed(value: Any) -> Any:
    """Commas separate the numbers, unless spaces or semicolons already do: then they are decimal marks."""
    if not isinstance(value, str):
        return value
    return (
        re.split(r"[;\s]+", value.strip().replace(",", ".")) if re.search(r"\d[;\s]+[-\d]", value) else value.split(",")
    )


class ScaleChoice(Frozen):
    """At most one of the first five. Positions are pixels of the upright photo."""

    mm_per_px: Annotated[tuple[Size, Size], BeforeValidator(_pair)] | None = None
    """One number, or two where a pixel is not square: across and down."""
    two_points: Annotated[tuple[float, float, float, float, Size], BeforeValidator(_listed)] | None = None
    """x1, y1, x2, y2, and the millimetres between the two points."""
    rectangle: (
        Annotated[tuple[float, float, float, float, float, float, float, float, Size, Size], BeforeValidator(_listed)]
        | None
    ) = None
    """x and y of four corners in order, then the millimetres of the first side and of the second."""
    marker_mm: Size | None = None
    """The side of the target's black square."""
    distance_mm: Annotated[float, Field(ge=20, le=1e6)] | None = None
    """From the lens to the surface."""
    ruler_mm: Annotated[float, Field(ge=RULER_MM / 2, le=RULER_MM * 2)] | None = None
    """What the check ruler on the target's sheet really measures."""
    scale_sd_percent: Annotated[float, Field(ge=0, le=50)] | None = None
    """How well `mm_per_px` is known, if not to 1%."""

    @property
    def sources(self) -> list[str]:
        return [
            name for name in ("mm_per_px", "two_points", "rectangle", "marker_mm", "distance_mm") if getattr(self, name)
        ]

    @property
    def points_px(self) -> Points:
        return np.array(
            self.two_points[:4] if self.two_points else self.rectangle[:8] if self.rectangle else []
        ).reshape(-1, 2)

    @field_validator(*_EXPECTED, mode="wrap")
    @classmethod
    def _in_plain_words(cls, value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return check(value)
        except ValidationError as error:
            raise ValueError(f"expected {_EXPECTED[str(info.field_name)]}") from error

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.sources) > 1:
            raise ValueError(f"the scale is given twice, as {' and '.join(self.sources)}")
        points = self.points_px
        if (np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1) < _SHORTEST_REFERENCE_PX).any():
            raise ValueError(f"the scale's points must be at least {_SHORTEST_REFERENCE_PX} px apart")
        return self

    def scale_for(self, photo: Photo, markers: Sequence[Points], lens: Lens | None) -> plane.PlaneScale:
        """Raises NoScaleError, with the cause, if this photo cannot be given one."""
        if ((self.points_px < -1) | (self.points_px > photo.size)).any():
            raise NoScaleError("the scale's points lie outside the upright photo of {} x {} px".format(*photo.size))
        if self.mm_per_px:
            relative_sd = plane.SQUARE_ON_SD if self.scale_sd_percent is None else self.scale_sd_percent / 100
            return plane.uniform(self.mm_per_px, "given pixel size", relative_sd, lens)
        if self.two_points:
            return plane.between_points(self.points_px, self.two_points[4], lens)
        if self.rectangle:
            corners = plane.undistort(self.points_px, lens)
            return plane.from_rectangle(corners, self.rectangle[8:], "rectangle", plane.CLICK_SD_PX, photo.size, lens)
        if self.marker_mm:
            return from_markers(photo, markers, self.marker_mm * (self.ruler_mm or RULER_MM) / RULER_MM, lens)
        if self.distance_mm:
            return from_distance(photo, self.distance_mm, lens)
        if markers:
            raise NoScaleError("it shows a target of unknown size", "--marker-mm was not given")
        raise NoScaleError("none was given")

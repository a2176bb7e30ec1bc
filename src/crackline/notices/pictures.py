"""Of one picture: its file, its scale and its finder."""

from typing import Literal, Self

from crackline.errors import NoScaleError
from crackline.notices.base import Notice


class SeveralPictures(Notice):
    wording = "The file holds {.count} pictures. Only the {.which} was inspected."
    count: int
    which: Literal["largest", "first"] = "largest"


class TakenAsLinear(Notice):
    wording = "It has 8 bits and was read as linear light. If it is an ordinary picture, its widths are too narrow."
    advice = "If so, inspect it without --curve linear."


class NoSurface(Notice):
    wording = "All of it is transparent or ignored, so nothing was inspected."


class GeoExtraMissing(Notice):
    wording = "Its coordinates and no-data were not read."
    advice = 'That needs the geo extra: pip install ".[geo]"'


class NoScale(Notice):
    wording = "No scale, so sizes are in pixels only: {.cause}."
    advice = "{.remedy}"
    falls_with_scale = True
    cause: str
    remedy: str = ""

    @classmethod
    def of(cls, error: NoScaleError) -> Self:
        return cls(cause=error.cause, remedy=error.remedy)


class ProjectionStretches(Notice):
    wording = "The file's projection makes lengths {.factor:.3f} times their size here. Sizes are those on the ground."
    falls_with_scale = True
    factor: float


class NoLining(Notice):
    wording = "No chainage or clock position: they need the scale of a flat picture."


class NoClock(Notice):
    wording = "No clock position: it is not known where round the tunnel this picture lies."
    advice = "Give its clock in a --scales table, or --crown-px."


class LiningOverruns(Notice):
    wording = "No chainage or clock position: the picture would go {.turns:.1f} times round the tunnel."
    advice = "Check its radius, direction and scale."
    turns: float


class PlacesDisagree(Notice):
    wording = "The chainage and clock position given for {.photo} are {.off_m:.1f} m from where it lies on its wall."
    advice = "Check its row in the table."
    photo: str
    off_m: float


class NoBox(Notice):
    wording = "The threshold method drew no box, so it marked no crack. That does not show the surface to be sound."
    advice = "It can miss hairlines: inspect with --method unet."


class ScreenedOut(Notice):
    wording = "The screening classifier saw no crack{.where}, so none was looked for."
    percent: int = 100

    @property
    def where(self) -> str:
        return f" in {self.percent}% of the surface" * (self.percent < 100)

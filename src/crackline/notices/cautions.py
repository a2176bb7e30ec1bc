"""Of the capture and the cracks. These are never stored: they are worked out after the review's edits."""

from typing import Literal

from crackline.notices.base import Notice, counted


class Blurred(Notice):
    wording = "Blurred by about {.blur_px:.1f} px. Fine cracks may be missed."
    worse_with = "blur_px"
    blur_px: float


class Clipped(Notice):
    wording = "{.share:.0%} of the picture is clipped to {.shade}. Cracks there are missed or misread."
    worse_with = "share"
    share: float
    shade: Literal["black", "white"]


class FlashFired(Notice):
    wording = "The flash fired. It lights the inside of a crack, so widths are less sure, and may read too narrow."
    advice = "Use daylight, or a lamp held well to one side."


class Tilted(Notice):
    wording = "The surface is tilted by {.tilt_deg:.0f}°. A crack's near edge may hide part of its width."
    worse_with = "tilt_deg"
    tilt_deg: float


class TooCoarse(Notice):
    wording = "Cracks under about {.finest_mm:.2g} mm may have been too fine to see."
    worse_with = "finest_mm"
    finest_mm: float


class CoverageHoles(Notice):
    wording = "The photos leave {.holes} in the wall, {.percent:.2g}% of its area. Cracks there are not counted."
    advice = "Photograph the hatched places, and run again."
    count: int
    percent: float

    @property
    def holes(self) -> str:
        return counted(self.count, "gap")


class NoWidth(Notice):
    wording = "No width for {.count} of the cracks: no plain opening is seen."
    count: int


class WidthOnlyBounded(Notice):
    wording = "Only an upper bound on the width of {.count} of the cracks: no stretch is clear."
    count: int


class MarksLeftOut(Notice):
    wording = "A line on or beside crack {.crack_ids} was taken for a pen stroke or a stain, and not measured."
    crack_ids: str


class GoCloser(Notice):
    advice = "To see both edges of crack {.crack_id}, hold still and go about {.times} times closer."
    crack_id: int
    times: int


class DrawnByAnotherMethod(Notice):
    wording = "Lines drawn in review were measured by another method than the rest: {.method}."
    method: str


class RejectedInOnePhoto(Notice):
    wording = "A crack that was rejected in {.photos} counts on the wall, since another photo left it in."
    advice = "If it is no crack, reject it on the wall. Otherwise accept it."
    photos: str


class NoMillimetres(Notice):
    wording = "No millimetres for {.count} of the cracks: {.cause}."
    count: int
    cause: str

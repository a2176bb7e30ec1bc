"""Every notice that a result can carry: its code, its fields, and its wording for each reader.

A notice is stored as its fields and its code, which is its class's name in snake case. So a class keeps its name.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer
from pydantic.alias_generators import to_snake

from crackline.errors import NoScaleError

CATALOGUE: dict[str, type["Notice"]] = {}


class Notice(BaseModel):
    """Something to know before trusting a figure. `str(notice)` is for the inspector, and `finding` for the client.

    >>> notice = NoScale(cause="none was given", remedy="Give --mm-per-px")
    >>> notice.code, notice.finding
    ('no_scale', 'No scale, so sizes are in pixels only: none was given.')
    >>> print(notice)
    No scale, so sizes are in pixels only: none was given. Give --mm-per-px.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    code: ClassVar[str]
    wording: ClassVar[str] = ""
    """What was found, for any reader. `{.name}` is a field."""
    advice: ClassVar[str] = ""
    """For the inspector alone: what to do about it, and anything that names an option or a working file."""
    falls_with_scale: ClassVar[bool] = False
    """It no longer holds once the picture is given another scale in review."""

    def __init_subclass__(cls) -> None:
        cls.code = to_snake(cls.__name__)
        CATALOGUE[cls.code] = cls

    @property
    def finding(self) -> str:
        return self._filled(self.wording)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.finding, self._filled(self.advice))))

    def _filled(self, template: str) -> str:
        text = template.replace("{.", "{0.").format(self)
        return text if text.endswith((".", "?", '"')) or not text else f"{text}."


def _read(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if str(stored.get("code")) not in CATALOGUE:
        raise ValueError(f"no notice has the code {stored.get('code')!r}")
    return CATALOGUE[stored["code"]].model_validate({name: stored[name] for name in stored.keys() - {"code"}})


def _written(notice: Notice) -> dict[str, Any]:
    return {"code": notice.code, **notice.model_dump(mode="json", exclude_defaults=True)}


Notices = tuple[Annotated[Notice, BeforeValidator(_read), PlainSerializer(_written)], ...]


def findings(notices: Iterable[Notice]) -> list[str]:
    """What a client's report says of them."""
    return [notice.finding for notice in notices if notice.wording]


def without_advice(message: str) -> str:
    """What a client's report says of a failure: its cause, less what it goes on to say about an option or a command.

    >>> without_advice("its mask is noise. Leave that area out with --ignore")
    'its mask is noise'
    """
    return re.sub(r"\. (?=[A-Z])[^.]*( --[a-z]| the command |pip install|gdal_translate).*", "", message)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(items: Sequence[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


# The file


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


# The scale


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


class LiningOverruns(Notice):
    wording = "No chainage or clock position: the picture would go {.turns:.1f} times round the tunnel."
    advice = "Check its radius, direction and scale."
    turns: float


class PlacesDisagree(Notice):
    wording = "The chainage and clock position given for {.photo} are {.off_m:.1f} m from where it lies on its wall."
    advice = "Check its row in the table."
    photo: str
    off_m: float


# The finder


class NoBox(Notice):
    wording = "The threshold method drew no box, so it marked no crack. That does not show the surface to be sound."
    advice = "It can miss hairlines: inspect with --method unet."


class ScreenedOut(Notice):
    wording = "The screening classifier saw no crack{.where}, so none was looked for."
    percent: int = 100

    @property
    def where(self) -> str:
        return f" in {self.percent}% of the surface" * (self.percent < 100)


# Stereo and video


class EyesSwapped(Notice):
    wording = "The left and the right view were swapped, and were read the other way round."


class MayBeSideBySide(Notice):
    wording = "If these frames are side by side, each crack is counted twice."
    advice = "If so, give --stereo."


class Interlaced(Notice):
    wording = "The video is interlaced, so half of its rows were read. Where a thin crack runs level, it has no width."
    advice = "Record in a progressive mode, such as 1080p."


class OutOfStep(Notice):
    wording = "The two views were {.frames:.1f} frames out of step, and were put in step."
    frames: float


class LeftVideoShorter(Notice):
    wording = "The left video is {.seconds:.1f} s shorter. What only the right one shows was not inspected."
    seconds: float


class UnscaledKeyframes(Notice):
    wording = "No scale of their own in {.count} of {.keyframes} keyframes: {.cause}."
    advice = "{.remedy}"
    falls_with_scale = True
    count: int
    keyframes: int
    cause: str
    remedy: str = ""


class NewStretch(Notice):
    wording = "A new stretch starts at {.times}: {.cause}. A crack that is seen in two stretches is counted in both."
    times_s: tuple[float, ...]
    cause: str

    @property
    def times(self) -> str:
        return some([f"{time_s:.1f} s" for time_s in self.times_s])


class SoftSpells(Notice):
    wording = "At {.spells} the video shows far less detail than elsewhere. If that is blur, cracks there may be missed"
    advice = "Move more slowly."
    spells_s: tuple[tuple[float, float], ...]

    @property
    def spells(self) -> str:
        return some([f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in self.spells_s])


class FramesNotMerged(Notice):
    wording = (
        "The paper's chain does not merge frames: {.passed} of {.keyframes} keyframes passed its screen, "
        "and a crack has a row for each one that shows it."
    )
    passed: int
    keyframes: int


# Walls


class NotMerged(Notice):
    wording = "It was not merged with {.others}: {.cause}. A crack that both show is counted twice."
    advice = "{.remedy}"
    others: str
    cause: str
    remedy: str = ""


class DoNotMeet(Notice):
    wording = "Some of its photos overlap, but do not meet once it is laid flat, so a crack may count twice: {.pairs}."
    pairs: str


class NotCompared(Notice):
    wording = "It could not be compared with the other photos, so a crack that it shares may count twice: {.cause}."
    advice = "Run the command again."
    cause: str


class OtherSurface(Notice):
    wording = "Part of {.photos} may show another surface, such as a corner's. Cracks there have no millimetres."
    advice = "Photograph each face square-on."
    photos: str


class ScalesDisagree(Notice):
    wording = "The scales of its photos differ by up to {.percent}%. {.outcome}."
    advice = "Check them, or give a scale only for the photos that it holds for."
    falls_with_scale = True
    percent: int
    left_out: str = ""

    @property
    def outcome(self) -> str:
        return f"Not used: {self.left_out}" if self.left_out else "Their mean is used, with a wider uncertainty"


class TwoVisits(Notice):
    wording = "Its photos were taken from {.first} to {.last}, so they may be of two visits. It has the cracks of both."
    advice = "Inspect each visit into a folder of its own."
    first: str
    last: str


class NotInAllPhotos(Notice):
    wording = (
        "All or part of crack {.crack_ids} shows in {.photos}, but not in most photos of that place. It is counted: "
        "it may be new, or covered in those."
    )
    advice = "If it is no crack, reject it in review."
    crack_ids: str
    photos: str


class WidthsDisagree(Notice):
    wording = "Two photos disagree on the widest place of crack {.crack_ids}. Its interval holds both readings."
    crack_ids: str


# The capture and the cracks. These are never stored: grade/cautions.py works them out, after the review's edits.


class Blurred(Notice):
    wording = "Blurred by about {.blur_px:.1f} px. Fine cracks may be missed."
    blur_px: float


class Clipped(Notice):
    wording = "{.share:.0%} of the picture is clipped to {.shade}. Cracks there are missed or misread."
    share: float
    shade: Literal["black", "white"]


class FlashFired(Notice):
    wording = "The flash fired. It lights the inside of a crack, so widths are less sure, and may read too narrow."
    advice = "Use daylight, or a lamp held well to one side."


class Tilted(Notice):
    wording = "The surface is tilted by {.tilt_deg:.0f}°. A crack's near edge may hide part of its width."
    tilt_deg: float


class TooCoarse(Notice):
    wording = "Cracks under about {.finest_mm:.2g} mm may have been too fine to see."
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


# The inspection as a whole


class EncodingAssumed(Notice):
    advice = "{.table} was read as {.encoding}. If its letters look wrong, save it as UTF-8."
    table: str
    encoding: str


class UnmatchedRows(Notice):
    advice = "{.table} names {.count} photos that are not here, such as {.example}."
    table: str
    count: int
    example: str


class UnusedColumns(Notice):
    advice = "{.table} has columns that were not used: {.columns}."
    table: str
    columns: str


class NoChainage(Notice):
    wording = "{.count} pictures, such as {.example}, have no chainage. Each is taken to start at 0 m."
    advice = "Give each its own in a --scales table."
    count: int
    example: str


class Superseded(Notice):
    advice = "Changed, renamed or gone since the last run: {.listed}. Earlier results are in superseded/."
    example: str
    others: int = 0

    @property
    def listed(self) -> str:
        return self.example + f" and {self.others} more" * bool(self.others)


class AreaOverstated(Notice):
    wording = "Its area includes any blank or ignored parts of the picture, so its crack density may be too low."
    advice = "Inspect it again."


class Remark(Notice):
    """A sentence that format 1 stored, and whose fields cannot be had back from it."""

    wording = "{.text}"
    text: str

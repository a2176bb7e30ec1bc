"""Of overlapping photos, and the walls that they make."""

from crackline.notices.base import Notice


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
    wording = "Part of {.photos} may show another surface, past a corner or a step. Cracks there have no millimetres."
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


class ScaleElsewhere(Notice):
    wording = "The scale of {.photos} is not used: it is for another surface than the wall's, past a corner or a step."
    advice = "Give a scale on each face."
    falls_with_scale = True
    photos: str


class MayStep(Notice):
    wording = (
        "The wall may step forward or back at {.photos}, as at a pilaster or a recess: the scale or the camera's "
        "distance changes there. Cracks there have a wider interval, or no millimetres."
    )
    advice = "Give each face an element and a scale of its own. On a flat wall, overlap by over half."
    falls_with_scale = True
    photos: str


class BeyondEdge(Notice):
    wording = (
        "A straight edge in {.photos} may be that of a step, a pilaster or a recess, and no overlap shows both of its "
        "sides to be one plane. Cracks beyond it have no millimetres."
    )
    advice = "Give a scale beyond it as well. On a flat wall, a photo of the edge from a step aside will also do."
    falls_with_scale = True
    photos: str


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

"""Of stereo pairs and video."""

from crackline.notices.base import Notice, some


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

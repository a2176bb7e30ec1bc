"""One or two video files as a run of moments, each with the eyes in order and in step."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackline.errors import InputError
from crackline.geometry import Mask
from crackline.io.arrays import ONE_AT_A_TIME
from crackline.io.masks import read_ignored
from crackline.io.photos import Photo
from crackline.io.rigs import WIDEST_SINGLE_FRAME, Rig, Size, rig_for
from crackline.io.video import Frame, Video, in_step
from crackline.notices import EyesSwapped, Interlaced, LeftVideoShorter, MayBeSideBySide, Notice, Notices, OutOfStep
from crackline.options import Tone
from crackline.sources.scene import Given, without
from crackline.sources.stereo import one_eye
from crackline.sources.video.sync import MOST_LAG_S, Lag, find_lags, motions
from crackline.sources.video.tracking import Moment


@dataclass
class Footage:
    videos: list[Video]
    rig: Rig | None
    eye_size: Size
    tone: Tone
    ignored: Mask | None
    """What is no surface in any frame, such as burnt-in text."""
    swapped: bool = False
    lags: list[Lag] | None = None
    """None while the eyes are taken to be in step, as the halves of one frame are."""

    @classmethod
    def open(cls, given: Given) -> "Footage":
        if given.masks:
            raise InputError(given.source, "a video's cracks are found on its stitched wall, so it takes no mask")
        files = given.files
        videos = [Video(file, given.options["curve"]) for file in files]
        rig, size = None, videos[0].size
        if size != videos[-1].size:
            raise InputError(files[0], f"its frames differ in size from those of its partner, {files[1].name}")
        if given.rigs:
            rig, size = rig_for(given.rigs, files[0], size, side_by_side=len(files) == 1)
        return cls(videos, rig, size, given.options["tone"], one_eye(read_ignored, given.ignored, size))

    @property
    def rate(self) -> float:
        return self.videos[0].rate

    @property
    def broke_off(self) -> str:
        named = len(self.videos) > 1
        return "; ".join(f"{v.path.name}: {v.broke_off}" if named else v.broke_off for v in self.videos if v.broke_off)

    @property
    def notices(self) -> Notices:
        told: list[Notice] = [EyesSwapped()] if self.swapped else []
        if not self.rig and self.eye_size[0] >= WIDEST_SINGLE_FRAME * self.eye_size[1]:
            told.append(MayBeSideBySide())
        if any(video.is_interlaced for video in self.videos):
            told.append(Interlaced())
        if lag := max((lag.offset_s for lag in self.lags or []), key=abs, default=0):
            told.append(OutOfStep(frames=abs(lag) * self.rate))
        left, right = (self.videos[0], self.videos[-1])[:: -1 if self.swapped else 1]
        if left.duration_s and right.duration_s - left.duration_s > 0.5:
            told.append(LeftVideoShorter(seconds=right.duration_s - left.duration_s))
        return tuple(told)

    def kept_frame(self, file: Path) -> Photo:
        with ONE_AT_A_TIME:
            rgb = np.load(file)
        return without(Photo(rgb, orientation=self.videos[0].orientation, tone=self.tone), self.ignored)

    def swap(self) -> None:
        self.swapped = not self.swapped
        self.lags = self.lags and [Lag(lag.time_s + lag.offset_s, -lag.offset_s, lag.sd_s) for lag in self.lags]

    def find_lags(self) -> None:
        self.lags = find_lags(motions(self._eye(0)), motions(self._eye(1)), self.rate) or [Lag(0, 0, MOST_LAG_S)]

    def correct(self, remaining: Lag) -> bool:
        """Take in what the rows showed. Returns whether that changes which frames go together."""
        before = self.lags or []
        self.lags = [lag.refined(remaining, self.rate) for lag in before]
        changes_s = (abs(new.offset_s - old.offset_s) for new, old in zip(self.lags, before, strict=True))
        return any(change_s * self.rate > 0.02 for change_s in changes_s)

    def lag(self, time_s: float) -> Lag:
        return min(self.lags or [Lag(0, 0, 0)], key=lambda lag: abs(lag.time_s - time_s))

    def moments(self) -> Iterator[Moment]:
        if self.rig is None:
            yield from (Moment((frame,)) for frame in self.videos[0])
        elif self.lags is None:
            yield from (Moment(frame.halves()[:: -1 if self.swapped else 1]) for frame in self.videos[0])
        else:
            for left, right in in_step(self._eye(0), self._eye(1), lambda time_s: self.lag(time_s).offset_s):
                late_s = right.time_s - left.time_s - self.lag(left.time_s).offset_s
                # Past the end of the right video there is no partner, but the left frame is still worth inspecting.
                yield Moment((left, right) if abs(late_s) < 1.1 / self.rate else (left,), late_s)

    def _eye(self, index: int) -> Iterator[Frame]:
        index ^= self.swapped
        if len(self.videos) == 2:
            return iter(self.videos[index])
        return (frame.halves()[index] for frame in self.videos[0])

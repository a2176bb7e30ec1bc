"""Reading a video, and keeping its keyframes with their depth."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Pixels
from crackline.notices import NoScale
from crackline.register.motion import Thumb
from crackline.register.views import Shot
from crackline.scale.stereo.depth import FindDepth
from crackline.scale.stereo.diagnose import OutOfLineError
from crackline.scale.stereo.scale import SurfaceScale
from crackline.sources.video.footage import Footage
from crackline.sources.video.sync import Lag, lag_from_rows
from crackline.sources.video.tracking import Tracked, choose_keyframes, track
from crackline.tiling import thread_share

MAX_KEYFRAMES = 2000
MAX_KEYFRAME_BYTES = 6 * 10**9
_MOST_LAG_SD = 0.015  # of the scale
_MOST_REREADS = 3
_KEYFRAMES_AT_ONCE = 2
_UNKNOWN_LAG = NoScale(
    cause="nothing shows whether the two views are in step, and while the rig moves one frame of lag changes the scale",
    remedy="Sway the rig up and down as you go, or use a camera that records side by side",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Keyframe(Shot):
    time_s: float
    thumb: Thumb
    step: Floats | None
    """The tracked homography from the keyframe before. None where a new stretch starts."""
    velocity_px_s: Floats | None
    surface: SurfaceScale | None = None
    disparity_px: float = 0.0
    row_offset_px: float = 0.0
    """How much lower the right eye saw things."""
    no_depth: NoScale | None = None
    """Why a stereo keyframe has no surface."""
    swapped: bool = False
    out_of_line: bool = False


@dataclass
class Reading:
    keyframes: list[Keyframe] = field(default_factory=list)
    steps: dict[float, Floats | None] = field(default_factory=dict)
    """By time, each tracked frame's homography from the one before."""
    stopped: str = ""
    """Why the video was not read to its end."""

    @property
    def is_swapped(self) -> bool:
        return sum(key.swapped for key in self.keyframes) > sum(key.surface is not None for key in self.keyframes)

    def remaining_lag(self, rate: float) -> Lag | None:
        seen = [key for key in self.keyframes if key.surface and key.velocity_px_s is not None]
        velocities = np.array([key.velocity_px_s for key in seen]).reshape(-1, 2)
        return lag_from_rows(velocities[:, 1], np.array([key.row_offset_px for key in seen]), rate)


def read_keyframes(footage: Footage, folder: Path, find_depth: FindDepth) -> Reading:
    """Puts the footage's eyes in order and in step, reading it again if it turns out that they were not."""
    if len(footage.videos) == 2:
        footage.find_lags()
    reading = _read(footage, folder, find_depth)
    if reading.is_swapped:
        footage.swap()
        reading = _read(footage, folder, find_depth)
    if footage.lags is None:
        # One camera's side-by-side frames are in step, but two videos that were pasted together may not be.
        lag = reading.remaining_lag(footage.rate)
        now_and_then = 1 < sum(key.out_of_line for key in reading.keyframes) < len(reading.keyframes)
        if not (now_and_then or (lag and abs(lag.offset_s) * footage.rate > 0.4)):
            return reading
        footage.find_lags()
        reading = _read(footage, folder, find_depth)
    for _ in range(_MOST_REREADS):
        if (lag := reading.remaining_lag(footage.rate)) is None or not footage.correct(lag):
            break
        reading = _read(footage, folder, find_depth)
    reading.keyframes = [_allowing_for(footage.lag(key.time_s), key) for key in reading.keyframes]
    return reading


def _allowing_for(lag: Lag, key: Keyframe) -> Keyframe:
    if key.surface is None:
        return key
    sd = np.inf if key.velocity_px_s is None else lag.sd_s * abs(key.velocity_px_s[0]) / key.disparity_px
    if sd > _MOST_LAG_SD:
        return replace(key, surface=None, elsewhere=None, no_depth=_UNKNOWN_LAG)
    return replace(key, surface=replace(key.surface, depth_sd=float(np.hypot(key.surface.depth_sd, sd))))


def _read(footage: Footage, folder: Path, find_depth: FindDepth) -> Reading:
    reading = Reading()

    def noted(frames: Iterator[Tracked]) -> Iterator[Tracked]:
        for frame in frames:
            reading.steps[frame.moment.time_s] = frame.step
            yield frame

    waiting = deque[Future[Keyframe]]()
    with ThreadPoolExecutor(thread_share()) as pool:  # keyframes get their depth while the next is tracked to
        for index, frame in enumerate(choose_keyframes(noted(track(footage.moments())))):
            if index >= min(MAX_KEYFRAMES, MAX_KEYFRAME_BYTES // (3 * prod(frame.thumb.size))):
                until_s = frame.moment.time_s
                reading.stopped = f"only the first {until_s:.0f} s fit in {index} keyframes: split the video"
                break
            if len(waiting) == _KEYFRAMES_AT_ONCE:
                reading.keyframes.append(waiting.popleft().result())
            if len(reading.keyframes) >= 2 and reading.is_swapped and not footage.swapped:
                return reading
            pictures = [frame.moment.frames[0].rgb(), *(right.grey() for right in frame.moment.frames[1:])]
            waiting.append(pool.submit(_keyframe, frame, pictures, folder / f"{index}.npy", footage, find_depth))
        reading.keyframes += [key.result() for key in waiting]
    reading.stopped = reading.stopped or footage.broke_off
    return reading


def _keyframe(frame: Tracked, pictures: list[Pixels], file: Path, footage: Footage, find_depth: FindDepth) -> Keyframe:
    np.save(file, pictures[0])
    key = Keyframe(
        size=frame.thumb.size,
        sharpness=frame.sharpness,
        read=partial(footage.kept_frame, file),
        field_rows=frame.moment.frames[0].field_rows,
        time_s=frame.moment.time_s,
        thumb=frame.thumb,
        step=frame.step,
        velocity_px_s=frame.velocity_px_s,
    )
    if footage.rig is None:
        return key
    if len(pictures) == 1:
        return replace(key, no_depth=NoScale(cause="the right video has no frame for this moment"))
    left, right = pictures
    if frame.moment.lag_s and frame.velocity_px_s is not None:  # undo what the rig moved between the two exposures
        move = np.column_stack([np.eye(2), -frame.moment.lag_s * frame.velocity_px_s])
        right = cv2.warpAffine(right, move, key.size, borderMode=cv2.BORDER_REPLICATE)
    try:
        depth = find_depth(footage.rig, left, right, broadly=True)
        if depth.swapped:
            return replace(key, no_depth=NoScale(cause="the eyes seem to change places"), swapped=True)
        return replace(
            key,
            surface=depth.overall,
            elsewhere=depth.elsewhere(depth.main_surface),
            disparity_px=float(np.median(depth.disparities)) / depth.rectifier.zoom,
            row_offset_px=depth.row_offset_px / depth.rectifier.zoom,
        )
    except NoScaleError as error:
        return replace(key, no_depth=NoScale.of(error), out_of_line=isinstance(error, OutOfLineError))

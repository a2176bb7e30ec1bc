"""Following the surface from frame to frame, and choosing the frames that are worth keeping."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels, frame_grid, project
from crackline.io.video import Frame
from crackline.register.motion import Thumb, follow

_PATIENCE = 6  # frames that may be lost to a jolt or a flash before the track is given up
_UNTRACKED_RUN = 15
_TRAVEL = (0.22, 0.42)  # of the frame: a keyframe is the sharpest frame between these
_TURNED_BACK = 0.04
_LONGEST_WAIT_S = 3.0


@dataclass(frozen=True)
class Moment:
    """One instant of the video, as the left (or only) eye and the right one saw it."""

    frames: tuple[Frame, ...]
    lag_s: float = 0.0
    """How much later the right frame was taken."""

    @property
    def time_s(self) -> float:
        return self.frames[0].time_s


@dataclass(frozen=True)
class Tracked:
    moment: Moment
    thumb: Thumb
    sharpness: float
    step: Floats | None = None
    """The homography from the frame before this one. None where a new stretch starts."""
    velocity_px_s: Floats | None = None


def track(moments: Iterable[Moment]) -> Iterator[Tracked]:
    """Every frame that could be followed, and the sharpest of each run that could not."""
    queue: deque[Tracked] = deque()
    unmatched: list[Tracked] = []
    last: Tracked | None = None
    guess, nothing_yet = np.eye(3), True
    for moment in moments:
        grey = moment.frames[0].grey()
        queue.append(Tracked(moment, Thumb.of(grey), _sharpness(grey)))
        while queue:
            frame = queue.popleft()
            before = last or (unmatched[-1] if unmatched else None)
            ahead = np.linalg.matrix_power(guess, len(unmatched) + 1) if last else np.eye(3)
            if before and (motion := follow(before.thumb, frame.thumb, ahead)):
                velocity = _velocity(motion.homography, before, frame)
                if last is None:
                    yield from _sharpest(unmatched[:-1], at_least=3)
                    yield replace(before, velocity_px_s=velocity)
                guess = guess if last and unmatched else motion.homography
                last, unmatched, nothing_yet = frame, [], False
                yield replace(frame, step=motion.homography, velocity_px_s=velocity)
                continue
            unmatched.append(frame)
            if last and len(unmatched) > _PATIENCE:  # they may be the start of what comes after a cut
                queue.extendleft(reversed(unmatched))
                last, unmatched = None, []
            elif len(unmatched) > _UNTRACKED_RUN:
                yield from _sharpest(unmatched[:-1], at_least=1)
                unmatched, nothing_yet = unmatched[-1:], False
    yield from _sharpest(unmatched, at_least=1 if nothing_yet else 3)


def _sharpest(frames: list[Tracked], at_least: int) -> Iterator[Tracked]:
    if len(frames) >= at_least:
        yield max(frames, key=lambda frame: frame.sharpness)


def _sharpness(grey: Pixels) -> float:
    """Mean curvature of the brightness, the weaker way: a moving camera smears only along its motion."""
    across, down = grey[::4], grey[:, ::4]
    bends = (cv2.Sobel(across, cv2.CV_16S, 2, 0, ksize=1), cv2.Sobel(down, cv2.CV_16S, 0, 2, ksize=1))
    return min(cv2.norm(bend, cv2.NORM_L1) / bend.size for bend in bends) + 1e-3


def _velocity(step: Floats, before: Tracked, after: Tracked) -> Floats:
    middle = np.array([after.thumb.size]) / 2
    return np.asarray((project(step, middle) - middle)[0] / max(after.moment.time_s - before.moment.time_s, 1e-3))


def choose_keyframes(tracked: Iterable[Tracked]) -> Iterator[Tracked]:
    """Each stretch's first and last frame, each place where the camera turns back, and sharp frames between.

    A keyframe overlaps the one before by over half, and its `step` leads from that one.
    """
    since = _SinceKeyframe(0.0)
    for frame in tracked:
        if frame.step is None:
            yield from since.closing()
            yield frame
            since = _SinceKeyframe(frame.moment.time_s)
        elif key := since.add(replace(frame, step=frame.step @ since.step)):
            yield key
            since = since.restarted_at(key)
    yield from since.closing()


class _SinceKeyframe:
    """The only frames since the last keyframe that could become the next. Their steps lead from it."""

    def __init__(self, time_s: float) -> None:
        self.time_s = time_s
        self.sharpest: Tracked | None = None
        self.farthest: Tracked | None = None
        self.latest: Tracked | None = None

    @property
    def step(self) -> Floats:
        return np.eye(3) if self.latest is None else _step(self.latest)

    def add(self, frame: Tracked) -> Tracked | None:
        """The next keyframe, if it is time to choose."""
        travel, waited = _travel(frame), (frame.moment.time_s - self.time_s) / _LONGEST_WAIT_S
        self.latest = frame
        if (travel > _TRAVEL[0] or waited > 0.5) and not (self.sharpest and self.sharpest.sharpness >= frame.sharpness):
            self.sharpest = frame
        if self.farthest is None or travel > _travel(self.farthest):
            self.farthest = frame
        elif _travel(self.farthest) - travel > _TURNED_BACK:
            return self.farthest
        return self.sharpest if travel > _TRAVEL[1] or waited > 1 else None

    def restarted_at(self, key: Tracked) -> "_SinceKeyframe":
        after = _SinceKeyframe(key.moment.time_s)
        for frame in (self.farthest, self.latest):
            if frame and frame.moment.time_s > key.moment.time_s:
                after.latest = replace(frame, step=_step(frame) @ np.linalg.inv(_step(key)))
                after.farthest = max(after.farthest or after.latest, after.latest, key=_travel)
        return after

    def closing(self) -> Iterator[Tracked]:
        if self.sharpest and self.latest and self.sharpest.sharpness > 1.1 * self.latest.sharpness:
            yield self.sharpest
            yield from self.restarted_at(self.sharpest).closing()
        elif self.latest:
            yield self.latest


def _step(frame: Tracked) -> Floats:
    return np.eye(3) if frame.step is None else frame.step


def _travel(frame: Tracked) -> float:
    """The farthest that a corner has moved, as a share of the frame."""
    corners = frame_grid(frame.thumb.size, 2)
    return float(np.nan_to_num(np.abs(project(_step(frame), corners) - corners) / frame.thumb.size, nan=1).max())

"""How the surface moved between two frames."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels, Points, frame_grid, project
from crackline.register.features import even_contrast

Size = tuple[int, int]

_THUMB_PIXELS = 320 * 240
_LEAST_POINTS = 8
_FIRM_POINTS = 45
_EXACT_ENOUGH = 0.001  # of the frame
_LEAST_CORRELATION = 0.3
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)


@dataclass(frozen=True)
class Thumb:
    """A frame's texture, small enough to track at the video's own rate."""

    texture: Pixels
    size: Size
    """Of the frame."""

    @classmethod
    def of(cls, grey: Pixels) -> "Thumb":
        zoom = 1 / max(1, round(np.sqrt(grey.size / _THUMB_PIXELS)))
        small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        return cls(even_contrast(cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0), 21), grey.shape[1::-1])

    @property
    def to_frame(self) -> Floats:
        x, y = np.divide(self.size, self.texture.shape[::-1])
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


@dataclass(frozen=True)
class Motion:
    """In the frames' own pixels."""

    homography: Floats
    before: Points
    after: Points
    is_firm: bool = False
    """Enough points bear it out for its zoom to be believed. On a smooth wall only a crack's own may."""

    @classmethod
    def assumed(cls, homography: Floats, size: Size) -> "Motion":
        """Points that follow a homography which could not be checked."""
        grid = frame_grid(size, 9)
        moved = project(homography, grid)
        shared = inside(moved, size)
        shared = shared if shared.sum() >= 18 else np.isfinite(moved[:, 0])
        return cls(homography, grid[shared], moved[shared])

    def reversed(self) -> "Motion":
        return replace(self, homography=np.linalg.inv(self.homography), before=self.after, after=self.before)

    @property
    def zoom(self) -> float:
        return float(np.hypot(*similarity(self.before, self.after)[:2, 0]))


def inside(points: Points, size: Size, margin_px: float = 0.0) -> Floats:
    return np.asarray(((points >= margin_px) & (points <= np.array(size) - 1 - margin_px)).all(axis=1))


def follow(before: Thumb, after: Thumb, guess: Floats) -> Motion | None:
    """As `align`, but a sudden jerk is looked for anywhere in the frame."""
    if motion := align(before, after, guess):
        return motion
    textures = [thumb.texture.astype(np.float32) - 128 for thumb in (before, after)]
    shift, _ = cv2.phaseCorrelate(textures[0], textures[1])
    x, y = after.to_frame.diagonal()[:2] * shift
    return align(before, after, np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]))


def align(
    before: Thumb, after: Thumb, guess: Floats, *, points_across: int = 8, least_correlation: float = _LEAST_CORRELATION
) -> Motion | None:
    """Correct a guessed homography, or None if the two do not show the same surface near it.

    The points lie on an even grid, not on corners, so that a faint wall outvotes a busy background.
    """
    to_frame, size = after.to_frame, (after.texture.shape[1], after.texture.shape[0])
    to_thumb = np.linalg.inv(to_frame)
    guess = to_thumb @ guess @ to_frame
    grid = frame_grid(size, points_across, 0.05)
    sources = project(np.linalg.inv(guess), grid)
    shared = inside(sources, size, 6)
    if shared.sum() < _LEAST_POINTS:
        return None
    starts = grid[shared].astype(np.float32)
    warped = cv2.warpPerspective(before.texture, guess, size, borderValue=[128])
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        warped, after.texture, starts, starts.copy(), winSize=(21, 21), maxLevel=2, criteria=_UNTIL
    )
    found = status.ravel() > 0
    if found.sum() < _LEAST_POINTS:
        return None
    _, agreed = cv2.estimateAffine2D(starts[found], ends[found], ransacReprojThreshold=1.2, maxIters=200, refineIters=0)
    if agreed is None or agreed.sum() < _LEAST_POINTS:
        return None
    sources, ends = sources[shared][found][agreed.ravel() > 0], ends[found][agreed.ravel() > 0]
    homography = fit_motion(sources, ends, size)
    if not _correlation(before.texture, after.texture, homography) >= least_correlation:
        return None
    points = project(to_frame, sources), project(to_frame, ends)
    return Motion(to_frame @ homography @ to_thumb, *points, is_firm=len(ends) >= _FIRM_POINTS)


def similarity(sources: Points, targets: Points) -> Floats:
    """The turn, zoom and shift that best take one set of points to the other."""
    z, w = (points[:, 0].astype(float) + 1j * points[:, 1] for points in (sources, targets))
    turn = np.vdot(z - z.mean(), w - w.mean()) / np.vdot(z - z.mean(), z - z.mean())
    shift = w.mean() - turn * z.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def fit_motion(sources: Points, targets: Points, size: Size) -> Floats:
    """A similarity, unless the points clearly call for a homography, whose errors grow far faster along a chain."""
    simple = similarity(sources, targets)
    if len(sources) < 20 or _miss_px(simple, sources, targets) < _EXACT_ENOUGH * min(size):
        return simple
    if np.linalg.eigvalsh(np.cov(sources.T))[0] < (0.12 * min(size)) ** 2:  # too near one line
        return simple
    full, _ = cv2.findHomography(sources, targets)
    if full is None or not _miss_px(full, sources, targets) < 0.4 * _miss_px(simple, sources, targets):
        return simple
    return np.asarray(full)


def _miss_px(homography: Floats, sources: Points, targets: Points) -> float:
    return float(np.linalg.norm(project(homography, sources) - targets, axis=1).mean())


def _correlation(before: Pixels, after: Pixels, homography: Floats) -> float:
    half = np.diag([0.5, 0.5, 1])
    first = cv2.warpPerspective(before, half @ homography, after[::2, ::2].shape[::-1])  # 0 is kept for "outside"
    shared = first > 0
    a, b = (picture[shared].astype(np.float32) - 128 for picture in (first, after[::2, ::2]))
    return float(a @ b / np.sqrt((a @ a + 1) * (b @ b + 1)))

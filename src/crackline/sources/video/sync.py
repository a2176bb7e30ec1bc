"""How far out of step two videos are.

During a sideways pan, a right frame that is late shifts the disparity and leaves every row in line: one frame of lag
can be 12% of the scale. Two things betray it: the eyes speed up and slow down at different moments, and their rows
part whenever the rig rises or falls. At a steady speed on a level track nothing does, and the lag is unknown.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crackline.geometry import Floats, project
from crackline.io.video import Frame
from crackline.register.motion import Thumb, follow

MOST_LAG_S = 3.0
_WINDOW_FRAMES = 240
_LEAST_FRAMES = 16
_LEAST_PAIRS = 4
_MOST_SD_FRAMES = 0.2
_ROW_SD_PX = 0.03
_SHORTFALL = 0.35  # compression holds faint texture still between frames, so a lag can read this much too small
_TRACKING_SD_PX = 0.01
_SD_INFLATION = 3  # tracking errors run on from frame to frame


@dataclass(frozen=True)
class Lag:
    """The right video shows at `time_s + offset_s` what the left one shows at `time_s`."""

    time_s: float
    offset_s: float
    sd_s: float

    @classmethod
    def rounded(cls, time_s: float, frames: float, sd: float, rate: float) -> "Lag":
        """Cameras on one trigger are out by whole frames, so a lag that could be whole is taken to be."""
        if (fraction := abs(frames - round(frames))) < max(2 * sd, 0.05):
            return cls(time_s, round(frames) / rate, sd / rate)
        return cls(time_s, frames / rate, float(np.hypot(sd, _SHORTFALL * fraction)) / rate)

    def refined(self, remaining: "Lag", rate: float) -> "Lag":
        """With a further measurement of what is left, unless this is surer and the two agree."""
        if self.sd_s < remaining.sd_s and abs(remaining.offset_s) < 3 * remaining.sd_s:
            return self
        frames = (self.offset_s + remaining.offset_s) * rate
        if abs(remaining.offset_s) * rate > 0.5:  # only good for choosing the frames to try next
            return Lag(self.time_s, round(frames) / rate, _SHORTFALL * abs(remaining.offset_s))
        return Lag.rounded(self.time_s, frames, remaining.sd_s * rate, rate)


def lag_from_rows(falls_px_s: Floats, row_offsets_px: Floats, rate: float) -> Lag | None:
    """The lag that is left in pairs whose rows part in proportion to how fast the picture moves down."""
    if len(falls_px_s) < _LEAST_PAIRS:
        return None
    falls, offsets = (values - values.mean() for values in (falls_px_s / rate, row_offsets_px))
    spread = falls @ falls + 1e-12
    late = falls @ offsets / spread
    noise_px = np.hypot(_ROW_SD_PX, np.linalg.norm(offsets - late * falls) / np.sqrt(len(falls) - 2))
    sd = 1.5 * noise_px / np.sqrt(spread)
    return Lag(0, float(-late / rate), float(sd / rate)) if sd < _MOST_SD_FRAMES else None


def motions(frames: Iterable[Frame]) -> Floats:
    """A row for each step between frames: its time, then the rates of shift (x, y) and stretch (2x2), NaN if lost."""
    rows, guess = [], np.eye(3)
    before, before_s = None, 0.0
    for frame in frames:
        thumb = Thumb.of(frame.grey())
        if before and frame.time_s > before_s:
            rates = np.full(6, np.nan)
            if motion := follow(before, thumb, guess):
                guess, middle = motion.homography, np.array(frame.size) / 2
                terms = np.column_stack([np.ones(len(motion.after)), motion.after - middle])
                stretch = np.linalg.lstsq(terms, motion.after - motion.before)[0][1:]
                shift = (project(guess, middle[None])[0] - middle) / thumb.to_frame[0, 0]
                rates = np.r_[shift, stretch.ravel()] / (frame.time_s - before_s)
            rows.append([(frame.time_s + before_s) / 2, *rates])
        before, before_s = thumb, frame.time_s
    return np.array(rows).reshape(-1, 7)


def find_lags(left: Floats, right: Floats, rate: float) -> list[Lag]:
    """The lag in each few seconds of two eyes' `motions` where it can be told, since two clocks drift apart.

    If it can nowhere be told well, the best guess.
    """
    if min(len(left), len(right)) < _LEAST_FRAMES:
        return []
    windows = np.array_split(left, max(1, round(len(left) / _WINDOW_FRAMES)))
    lags = [lag for window in windows if (lag := _lag(window, right, rate))]
    sure = [lag for lag in lags if lag.sd_s * rate < _MOST_SD_FRAMES]
    return sure or sorted(lags, key=lambda lag: lag.sd_s)[:1]


def _lag(left: Floats, right: Floats, rate: float) -> Lag | None:
    reach = int(min(MOST_LAG_S * rate, 0.4 * len(left)))
    fits = {frames: fit for frames in range(-reach, reach + 1) if (fit := _compare(left, right, frames / rate, rate))}
    if not fits:
        return None
    # A regular sway fits again a whole period later, so of the fits that are about as good the nearest is taken.
    least_miss = min(miss for miss, _, _ in fits.values())
    good = [frames for frames, (miss, rest, _) in fits.items() if miss < 1.5 * least_miss and abs(rest) < 0.75]
    if not good:
        return None
    frames = min(good, key=lambda frames: abs(frames + fits[frames][1]) // 3 + abs(fits[frames][1]))
    _, rest, sd = fits[frames]
    return Lag.rounded(float(left[:, 0].mean()), frames + rest, sd, rate)


def _compare(left: Floats, right: Floats, offset_s: float, rate: float) -> tuple[float, float, float] | None:
    """With the right eye's motion moved by `offset_s`: the misfit, and the frames of lag that remain, with their SD."""
    moved = np.column_stack([np.interp(left[:, 0] + offset_s, right[:, 0], c, np.nan, np.nan) for c in right.T[1:]])
    mine, other = left[:, 1:] / rate, moved / rate
    changes = [np.gradient(eye[:, :2], axis=0) for eye in (mine, other)]
    known = np.isfinite(np.hstack([mine, other, *changes])).all(axis=1)
    if known.sum() < max(_LEAST_FRAMES, 0.4 * len(left)):
        return None
    # The eyes look at different spots, so their shifts also differ with the zoom, the roll and the wall's slope.
    stretch = (mine + other)[known, 2:]
    parallax = np.column_stack([np.ones(known.sum()), stretch[:, [0, 1, 3]]])

    def unexplained(values: Floats) -> Floats:
        return np.asarray(values[known] - parallax @ np.linalg.lstsq(parallax, values[known])[0])

    gap, my_change, other_change = (unexplained(values) for values in (mine[:, :2] - other[:, :2], *changes))
    change = (my_change + other_change) / 2
    shared = (my_change * other_change).sum(axis=0)  # what both eyes saw; each one's own noise cancels
    alike = shared / np.sqrt((my_change**2).sum(axis=0) * (other_change**2).sum(axis=0) + 1e-12) > 0.5
    if not alike.any():
        return None
    rests = (gap * change).sum(axis=0) / np.where(alike, shared, 1)
    variances = np.mean((gap - np.where(alike, rests, 0) * change) ** 2, axis=0) + _TRACKING_SD_PX**2
    weights = np.where(alike, shared / variances, 0)
    miss = float(np.prod(np.mean(gap**2, axis=0) + _TRACKING_SD_PX**2) ** 0.5)
    return miss, float(np.average(rests, weights=weights)), float(_SD_INFLATION / np.sqrt(weights.sum()))

"""Files that declare no curve. Read on the wrong one, a thin crack is half as wide again, or a third narrower."""

from collections.abc import Iterable

import numpy as np

from crackline.geometry import Pixels
from crackline.io.transfer import LINEAR, srgb_table
from crackline.options import Curve

_ENOUGH_SAMPLES = 20_000
_LEAST_SHARE = 0.9  # the rest may be feathered edges, hot pixels or a resampled patch
_WHOLE_STEPS = [step for bits in range(10, 17) for step in ((2**bits - 1) / 255, 2 ** (bits - 8))]
_REFUSAL = (
    "it has over 8 bits and declares no tone curve, on which widths depend. "
    "Give --curve linear if its values are proportional to light, or --curve gamma if it is an ordinary picture"
)


def assumed_curve(curve: Curve | None) -> Pixels | None:
    """As `icc.curve_of` gives one."""
    return srgb_table(LINEAR, 65535, 1.0) if curve == "linear" else None


def check_was_eight_bit(parts: Iterable[np.ndarray]) -> None:
    """Deep samples are as often linear as not. But an ordinary picture that was only widened keeps its 256 levels."""
    kept: list[np.ndarray] = []
    steps: list[float] = []
    for part in parts:
        steps = [] if part.dtype == np.uint16 else [1]  # a dim 10-bit picture also stays under 256
        samples = part.ravel()[:: max(1, part.size // _ENOUGH_SAMPLES) | 1].astype(float)
        kept.append(samples[(samples > 0) & (samples < 65535) & (samples != 1)])  # fill fits any depth
        if sum(map(len, kept)) >= _ENOUGH_SAMPLES / 2:
            break
    samples = np.concatenate([np.empty(0), *kept])
    steps += _WHOLE_STEPS if (samples % 1 == 0).all() else [1 / 255, 1 / 256]
    if len(samples) and not any(_share_on_levels(samples / step, step) >= _LEAST_SHARE for step in steps):
        raise ValueError(_REFUSAL)


def _share_on_levels(levels: np.ndarray, step: float) -> float:
    """An integer is rounded or cut short by under 1, and a half-precision float is off by a sixteenth of a level."""
    slack = min(0.25, 1 / step) if step > 1 else 0.07
    return float(np.mean((np.abs(levels - levels.round()) < slack) & (levels < 256)))

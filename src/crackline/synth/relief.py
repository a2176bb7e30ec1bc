"""A wall that steps forward or back, in the lights that make its edge plain or faint."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from crackline.geometry import Floats
from crackline.synth.hand_held import Face

Light = Literal["overcast", "sun", "flash", "shadowless"]
"""The last is no real light: every face is equally bright."""

_BOUNCED = 0.25  # of the sky's light that a wall hides, and gives back
_SHADOW, _GRAZED = 0.35, 0.25


@dataclass(frozen=True)
class Step:
    """From `start_mm` to `stop_mm` the wall stands `depth_mm` proud, or back if that is negative."""

    depth_mm: float
    start_mm: float
    stop_mm: float = np.inf

    def along(self, x_mm: float) -> float:
        """The face's own millimetres, which run round its sides, at this place of its elevation."""
        return x_mm + abs(self.depth_mm) * (int(x_mm > self.start_mm) + int(x_mm > self.stop_mm))

    def proud(self, x_mm: float) -> float:
        return self.depth_mm * (self.start_mm < x_mm < self.stop_mm)

    def on(self, face: Face, light: Light = "shadowless", *, sun_deg: float = 30, flash_mm: float = 400) -> Face:
        """The sun stands `sun_deg` to the right of the wall's normal, and the flash `flash_mm` before the wall."""
        side, folds = abs(self.depth_mm), list[tuple[float, float]]()
        xs = (np.arange(face.light.shape[1]) + 0.5) * face.texel_mm
        gains = np.ones_like(xs)
        for at_mm, way in ((self.start_mm, np.sign(self.depth_mm)), (self.stop_mm + side, -np.sign(self.depth_mm))):
            if at_mm < np.inf:
                folds += [(at_mm, -90 * way), (at_mm + side, 90 * way)]
                gains *= _beside((way * (at_mm + side / 2 - xs) - side / 2) / side, light, np.radians(way * sun_deg))
        if light == "flash":
            gains[(xs > self.start_mm + side) & (xs < self.stop_mm + side)] *= (1 - self.depth_mm / flash_mm) ** -2
        return replace(face, light=face.light * gains[:, None].astype(np.float32), folds=tuple(folds))


def _beside(depths: Floats, light: Light, sun_behind: float) -> Floats:
    """The light at so many of an edge's depths from its foot: -1 to 0 on its side, and over 0 on the recessed face."""
    is_side, is_recessed = (depths > -1) & (depths < 0), depths >= 0
    sky = 1 - (1 - _BOUNCED) * np.select([is_side, is_recessed], [0.5, (1 - depths / np.hypot(depths, 1)) / 2])
    if light == "overcast":
        return np.asarray(sky)
    if light == "sun":
        direct = np.select([is_side, is_recessed], [max(0, -np.tan(sun_behind)), depths > np.tan(sun_behind)], 1)
        return np.asarray(_SHADOW * sky + (1 - _SHADOW) * direct)
    return np.where(is_side & (light == "flash"), _GRAZED, 1.0)

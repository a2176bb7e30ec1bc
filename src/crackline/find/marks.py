"""Close-ups of a line, each turned so that the line runs along it, for the judge to say whether it is a crack."""

import hashlib
from collections.abc import Callable

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels
from crackline.tiling import in_parallel

Judge = Callable[[Pixels], Floats]
"""From (n, 64, 128, 3) close-ups to the log odds that the line through each one's middle is a crack."""

CLOSE_UP_PX = (128, 64)
_BATCH = 8


def close_up(rgb: Pixels, place: Floats, size: tuple[int, int] = CLOSE_UP_PX, zoom: Floats | float = 1) -> Pixels:
    """Turned whole and never straightened, since a crack's zigzag is what tells it from a joint."""
    cos, sin = np.cos(place[2]), np.sin(place[2])
    turn = np.array([[cos, -sin], [sin, cos]]) / zoom
    warp = np.column_stack([turn, place[:2] - turn @ (np.array(size) / 2 - 0.5)])
    return cv2.warpAffine(rgb, warp, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)


def opinions(rgb: Pixels, places: Floats, judge: Judge) -> Floats:
    """The judge's log odds at each (x, y, angle in radians)."""
    batches = np.split(places, range(_BATCH, len(places), _BATCH))
    return np.concatenate(in_parallel(lambda batch: judge(np.stack([close_up(rgb, at) for at in batch])), batches))


def remembering(judge: Judge) -> Judge:
    """One that reads each close-up once, since a second look leaves most stretches as they were."""
    said: dict[bytes, float] = {}

    def judged(close_ups: Pixels) -> Floats:
        keys = [hashlib.sha1(each, usedforsecurity=False).digest() for each in close_ups]
        if fresh := [index for index, key in enumerate(keys) if key not in said]:
            said.update(zip((keys[index] for index in fresh), judge(close_ups[fresh]), strict=True))
        return np.array([said[key] for key in keys])

    return judged

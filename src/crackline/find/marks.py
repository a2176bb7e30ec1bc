"""Close-ups of a line, each turned so that the line runs along it, for the judge to say whether it is a crack."""

from collections.abc import Callable

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels
from crackline.tiling import in_parallel

Judge = Callable[[Pixels], Floats]
"""From (n, 64, 128, 3) close-ups to the log odds that the line through each one's middle is a crack."""
Said = dict[bytes, float]
"""What a judge has said of places in one picture. A second look leaves most stretches where they were."""

CLOSE_UP_PX = (128, 64)
_BATCH = 8


def close_up(rgb: Pixels, place: Floats, size: tuple[int, int] = CLOSE_UP_PX, zoom: Floats | float = 1) -> Pixels:
    """Turned whole and never straightened, since a crack's zigzag is what tells it from a joint."""
    cos, sin = np.cos(place[2]), np.sin(place[2])
    turn = np.array([[cos, -sin], [sin, cos]]) / zoom
    warp = np.column_stack([turn, place[:2] - turn @ (np.array(size) / 2 - 0.5)])
    return cv2.warpAffine(rgb, warp, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)


def opinions(rgb: Pixels, places: Floats, judge: Judge, said: Said | None = None) -> Floats:
    """The judge's log odds at each (x, y, angle in radians). `said` gains them."""
    said = {} if said is None else said
    fresh = [place for place in places if place.tobytes() not in said]

    def ask(first: int) -> None:
        batch = fresh[first : first + _BATCH]
        answers = judge(np.stack([close_up(rgb, place) for place in batch]))
        said.update(zip((place.tobytes() for place in batch), answers, strict=True))

    in_parallel(ask, range(0, len(fresh), _BATCH))
    return np.array([said[place.tobytes()] for place in places])

"""Close-ups of a line, each turned so that the line runs along it, for the judge to say whether it is a crack."""

from collections.abc import Callable

import cv2
import numpy as np

from crackline.geometry import Floats, Ints, Pixels
from crackline.tiling import in_parallel

Judge = Callable[[Pixels], Floats]
"""From (n, 64, 128, 3) close-ups to the log odds that the line through each one's middle is a crack."""

CLOSE_UP_PX = (128, 64)
_STEP_PX, _MOST_PLACES = 64, 16
_BATCH = 8
_REACH_PX = 48  # of line, each way, that sets a close-up's direction


def places_on(line: Ints) -> Floats:
    """(x, y, angle in radians) of places that are spread evenly over a piece's skeleton, branches and all.

    >>> places_on(np.column_stack([np.arange(128), np.full(128, 7)])).tolist()
    [[32.0, 7.0, 0.0], [96.0, 7.0, 0.0]]
    """
    points = line @ (1, 1j)
    points = points[np.argsort((points * np.exp(-1j * _direction(points))).real, kind="stable")]
    count = int(np.clip(round(len(points) / _STEP_PX), 1, _MOST_PLACES))
    middles = points[((np.arange(count) + 0.5) / count * len(points)).astype(int)]
    return np.array([(at.real, at.imag, _direction(points[np.abs(points - at) < _REACH_PX])) for at in middles])


def _direction(points: np.ndarray) -> float:
    """Of the main axis of points that are complex numbers."""
    return float(np.angle(np.sum((points - points.mean()) ** 2)) / 2)


def close_up(rgb: Pixels, place: Floats, size: tuple[int, int] = CLOSE_UP_PX, zoom: Floats | float = 1) -> Pixels:
    """Turned whole and never straightened, since a crack's zigzag is what tells it from a joint."""
    cos, sin = np.cos(place[2]), np.sin(place[2])
    turn = np.array([[cos, -sin], [sin, cos]]) / zoom
    warp = np.column_stack([turn, place[:2] - turn @ (np.array(size) / 2 - 0.5)])
    return cv2.warpAffine(rgb, warp, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)


def opinions(rgb: Pixels, lines: list[Ints], judge: Judge) -> Floats:
    """For each line, the judge's mean log odds times the root of its close-ups: many that agree are surer than one."""
    places = [places_on(line) for line in lines]
    owners = np.repeat(np.arange(len(lines)), [len(each) for each in places])
    batches = np.split(np.vstack(places), range(_BATCH, len(owners), _BATCH))
    said = in_parallel(lambda batch: judge(np.stack([close_up(rgb, place) for place in batch])), batches)
    return np.asarray(np.bincount(owners, np.concatenate(said)) / np.sqrt(np.bincount(owners)))

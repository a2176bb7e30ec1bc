"""What every label format is read into, and its conversion to boxes and masks.

Label coordinates are on pixel edges, as the labelling tools have them: pixel i covers i to i + 1.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.geometry import Floats, Mask

Boxes = Floats  # (n, 4): left, top, right, bottom, on pixel edges

MAX_LABEL_BYTES = 500_000_000
JOIN_GAP_PX = 16
SHORTEST_CRACK_PX = 16
LINE_WIDTH_PX = 3
_FRACTION_BITS = 4


@dataclass(frozen=True)
class Shape:
    label: str
    kind: Literal["box", "polygon", "line", "points", "runs"]
    values: Floats
    """(n, 2) points, of which a box has two. "runs" are COCO's lengths of background and object, column by column."""


@dataclass(frozen=True)
class Annotation:
    """One picture's entry in a label file."""

    file: Path
    shapes: tuple[Shape, ...]
    picture: str = ""
    """As the file names it. Often a stale path from another computer."""
    size: tuple[int, int] = (0, 0)
    """As the file states it; zeros if it does not."""
    normalised: bool = False
    """Coordinates are shares of the picture's width and height."""
    named_after_picture: bool = True


@contextmanager
def reading(path: Path, format_name: str) -> Iterator[None]:
    """Turns whatever a label file's content breaks into an error that names it."""
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise InputError(path, f"a label file may hold at most {MAX_LABEL_BYTES // 10**6} MB")
        yield
    except KeyError as error:
        raise InputError(path, f"not valid {format_name}: {error} is missing") from error
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError, ParseError) as error:
        raise InputError(path, f"not valid {format_name}: {error}") from error


def points(values: object, fewest: int) -> Floats:
    array = np.array(values, float)
    if array.size % 2 or array.size < 2 * fewest or not np.isfinite(array).all():
        raise ValueError(f"a shape needs at least {fewest} pairs of numbers, and one has {str(values)[:60]}")
    return array.reshape(-1, 2)


def bounds(shapes: Sequence[Shape]) -> Boxes:
    return np.array([[*shape.values.min(axis=0), *shape.values.max(axis=0)] for shape in shapes]).reshape(-1, 4)


def draw(shapes: Sequence[Shape], size: tuple[int, int]) -> Mask:
    """Polygons, lines and runs as one mask. A polygon includes its outline, or a hairline's would break into dots."""
    mask = np.zeros(size[::-1], np.uint8)
    for shape in shapes:
        if shape.kind == "runs":
            inside = np.repeat(np.arange(len(shape.values)) % 2 == 1, shape.values)
            mask |= inside.reshape(size).T
            continue
        corners = np.round((shape.values - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        if shape.kind == "polygon":
            cv2.fillPoly(mask, [corners], (1,), shift=_FRACTION_BITS)
        else:  # OpenCV's lines come out a pixel wider than the thickness asked for
            cv2.polylines(mask, [corners], False, (1,), LINE_WIDTH_PX - 1, shift=_FRACTION_BITS)
    return mask.view(bool)


def boxes_from_mask(mask: Mask, gap_px: int = JOIN_GAP_PX, shortest_px: float = SHORTEST_CRACK_PX) -> Boxes:
    """One tight box for each continuous crack. Pieces up to `gap_px` apart are one crack, and specks are none.

    >>> mask = np.zeros((50, 100), bool)
    >>> mask[10, 5:40] = mask[12, 50:90] = mask[45, 3] = True
    >>> boxes_from_mask(mask).tolist()
    [[5.0, 10.0, 90.0, 13.0]]
    """
    # Each pixel grows right and down only, into padding, so that a grown crack's box is its own plus the gap.
    padded = np.pad(mask, ((0, gap_px), (0, gap_px))).view(np.uint8)
    grown = cv2.dilate(padded, np.ones((gap_px + 1, gap_px + 1), np.uint8), anchor=(gap_px, gap_px))
    stats = cv2.connectedComponentsWithStats(grown)[2][1:].astype(float)
    corner, extent = stats[:, :2], stats[:, 2:4] - gap_px
    return np.asarray(np.hstack([corner, corner + extent])[extent.max(axis=1) >= shortest_px])


def boxes_mask(boxes: Boxes, size: tuple[int, int]) -> Mask:
    """The pixels whose centres lie in any of the boxes."""
    mask = np.zeros(size[::-1], bool)
    for left, top, right, bottom in np.maximum(np.ceil(boxes - 0.5), 0).astype(int):
        mask[top:bottom, left:right] = True
    return mask

"""A picture with its cracks outlined and numbered."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackline.geometry import Pixels
from crackline.results import Crack

PREVIEW_PX = 2400
_LINE, _INK, _HALO = (255, 40, 120), (20, 20, 20), (255, 255, 255)


def shrunk(picture: Pixels) -> tuple[Pixels, int]:
    """The picture at most PREVIEW_PX a side, and the whole factor by which it was shrunk."""
    shrink = -(-max(picture.shape[:2]) // PREVIEW_PX)
    size = [max(1, side // shrink) for side in picture.shape[1::-1]]
    return cv2.resize(picture[: size[1] * shrink, : size[0] * shrink], size, interpolation=cv2.INTER_AREA), shrink


def outlined(preview: Pixels, shrink: int, cracks: Sequence[Crack]) -> Pixels:
    """The outline runs beside each crack, so that the crack itself stays in view. A ring marks the widest place."""
    canvas, size = preview.copy(), preview.shape[1::-1]
    pen = max(1, round(max(size) / 1100))
    band = np.zeros(canvas.shape[:2], np.uint8)
    for branch in (branch for crack in cracks for branch in crack.branches):
        points = (np.array(branch.points_px) / shrink).round().astype(np.int32)
        cv2.polylines(band, [points], False, 1, round((branch.median_width_px or 0) / shrink) + 7 * pen)
    cv2.drawContours(
        canvas, cv2.findContours(band, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, _LINE, pen, cv2.LINE_AA
    )
    for crack in cracks:
        x, y = (round(value / shrink) for value in crack.place_px)
        radius = round((crack.max_width_px or 0) / shrink / 2) + 7 * pen
        cv2.circle(canvas, (x, y), radius, _HALO, pen, cv2.LINE_AA)
        corner = (min(x + radius + 2, size[0] - 24 * pen), max(y - radius, 14 * pen))
        (width, height), _ = cv2.getTextSize(str(crack.crack_id), cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, pen)
        cv2.rectangle(
            canvas, (corner[0] - 2, corner[1] - height - 1), (corner[0] + width + 2, corner[1] + 3), _HALO, -1
        )
        cv2.putText(canvas, str(crack.crack_id), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, _INK, pen, cv2.LINE_AA)
    return canvas

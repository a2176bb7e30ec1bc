"""The video again, with each crack's line and number drawn where it is seen."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels, Points, project
from crackline.io.video import video_writer
from crackline.register.motion import inside
from crackline.register.views import View
from crackline.results import Crack
from crackline.sources.video.footage import Footage

_COLOUR = (255, 60, 30)
_FRACTION_BITS = 3


def annotate(
    footage: Footage, steps: Mapping[float, Floats | None], views: Sequence[View], cracks: Sequence[Crack], path: Path
) -> None:
    """Lines are placed in each keyframe, and carried by the tracked `steps` to the frames nearest to it."""
    nearest = _from_keyframes(steps, {view.shot.time_s: view for view in views})
    lines_near = lru_cache(1)(lambda view: _lines_near(view, cracks))
    with video_writer(path, views[0].shot.size, footage.rate, quantiser=3) as write:
        for moment in footage.moments():
            rgb = moment.frames[0].rgb().copy()
            if moment.time_s in nearest:
                view, carry = nearest[moment.time_s]
                for crack, branches in lines_near(view):
                    _draw(rgb, crack, [project(carry, points) for points in branches])
            write(rgb, moment.time_s)


def _from_keyframes(
    steps: Mapping[float, Floats | None], keys: Mapping[float | None, View]
) -> dict[float, tuple[View, Floats]]:
    """By time: the nearest keyframe of the same stretch, and the homography from it to that frame."""
    times = sorted(steps)
    found: dict[float, tuple[View, Floats]] = {}
    for backwards in (False, True):
        carried: tuple[View, Floats] | None = None
        later_step: Floats | None = None
        for time_s in reversed(times) if backwards else times:
            step = (None if later_step is None else np.linalg.inv(later_step)) if backwards else steps[time_s]
            later_step = steps[time_s]
            carried = (carried[0], step @ carried[1]) if carried and step is not None else None
            carried = (keys[time_s], np.eye(3)) if time_s in keys else carried
            options = [option for option in (found.get(time_s), carried) if option]
            if options:
                found[time_s] = min(options, key=lambda option: abs((option[0].shot.time_s or 0) - time_s))
    return found


def _lines_near(view: View, cracks: Sequence[Crack]) -> list[tuple[Crack, list[Points]]]:
    reach = np.ptp(view.bounds, axis=0) / 4
    lines = []
    for crack in cracks:
        branches = [np.array(branch.points_px) for branch in crack.branches]
        points = np.vstack(branches)
        if (points.min(axis=0) < view.bounds[1] + reach).all() and (points.max(axis=0) > view.bounds[0] - reach).all():
            lines.append((crack, [view.to_pixels(branch) for branch in branches]))
    return lines


def _draw(rgb: Pixels, crack: Crack, branches: list[Points]) -> None:
    size = (rgb.shape[1], rgb.shape[0])
    weight = max(1, round(max(size) / 900))
    for points in branches:
        seen = inside(points, size)
        steps = np.stack([points[:-1], points[1:]], axis=1)[seen[:-1] & seen[1:]]
        fixed = list(np.round(steps * 2**_FRACTION_BITS).astype(np.int32))
        cv2.polylines(rgb, fixed, False, _COLOUR, weight, cv2.LINE_AA, _FRACTION_BITS)
    points = np.vstack(branches)
    if len(points := points[inside(points, size, 20)]):
        width = f"{crack.max_width_mm:.2f} mm" if crack.max_width_mm else f"{crack.max_width_px or 0:.1f} px"
        label = f"{crack.crack_id}: {width}" if crack.max_width_px else str(crack.crack_id)
        x, y = points[len(points) // 2].astype(int) + 10 * weight * np.array([1, -1])
        cv2.putText(rgb, label, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.55 * weight, _COLOUR, weight, cv2.LINE_AA)

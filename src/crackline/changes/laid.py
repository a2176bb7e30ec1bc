"""A visit's cracks in the pixels of one of its plates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crackline.changes.patches import Lines
from crackline.changes.trails import Trail
from crackline.changes.visits import Plate
from crackline.geometry import Floats, Points, frame_grid
from crackline.register.motion import inside


@dataclass(frozen=True)
class Laid:
    """A trail in the pixels of one plate."""

    trail: Trail
    index: int
    """Among its picture's."""
    points_px: Points
    widths_px: Floats

    @property
    def lines(self) -> Lines:
        return [(self.points_px[part], float(self.widths_px[part][0])) for part in self.trail.branches]


def laid_on(plate: Plate) -> list[Laid]:
    """The trails that cross it. Points outside it are NaN."""
    outline, found = plate.to_picture(frame_grid(plate.size_px, 9)), []
    for index, trail in enumerate(plate.picture.trails):
        is_near = ((trail.points_px >= outline.min(axis=0) - 8) & (trail.points_px <= outline.max(axis=0) + 8)).all(
            axis=1
        )
        if is_near.any():
            points = np.where(is_near[:, None], plate.from_picture(trail.points_px), np.nan)
            points[~inside(points, plate.size_px, -1)] = np.nan
            if np.isfinite(points).any():
                pitch = np.nanmedian(pitches_of(plate.to_picture, points[np.isfinite(points[:, 0])][::8]))
                found.append(Laid(trail, index, points, trail.widths_px / pitch))
    return found


def steps_of(mapping: Callable[[Points], Points], points: Points) -> Floats:
    return np.stack([mapping(points + step) - mapping(points - step) for step in np.eye(2) / 2], axis=2)


def pitches_of(mapping: Callable[[Points], Points], points: Points) -> Floats:
    (a, b), (c, d) = steps_of(mapping, points).transpose(1, 2, 0)
    return np.asarray(np.sqrt(np.abs(a * d - b * c)))

"""What one photo showed, moved onto its wall."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.branches import hidden
from crackline.geometry import Floats, Ints, Mask, Points, along, unit
from crackline.results import Candidate, Capture, Crack, InputResult, WallPhoto
from crackline.scale.placement import merits, pitches, steps_on_wall, to_wall
from crackline.scale.stored import shape_of

_SAME_LINE_PX, _SAME_LINE_SHARE, _MISSES = 5, 0.002, 2
_SAMPLING_PX = 1.0  # what a pixel's own size adds to the blur


@dataclass(frozen=True)
class Seen:
    photo: WallPhoto
    miss_px: float
    """How far it may lie off its neighbours, in the wall's pixels."""
    read: Callable[[], InputResult]


@dataclass(frozen=True)
class Lines:
    """Cracks or candidates, with a row for each point, in the wall's pixels."""

    points: Points
    tangents: Points
    widths: Floats
    """(n, 3): the width, low and high. NaN where the branch has none."""
    letters: np.ndarray
    confidences: Floats
    """NaN for a mask that came without."""
    is_hidden: Mask
    branches: list[tuple[int, tuple[int, int], Ints]]
    """The number of each one's crack, its nodes and its rows."""

    @classmethod
    def of(cls, photo: WallPhoto, marks: Sequence[Crack | Candidate]) -> "Lines":
        rows, letters, branches, count = [np.empty((0, 9))], list[str](), [], 0
        for number, mark in enumerate(marks):
            for branch in mark.branches:
                own = np.full((len(branch.stations), 9), np.nan)
                own[:, :2] = branch.points_px
                own[:, 2:4] = np.column_stack([along(steps, 2.0) for steps in np.gradient(own[:, :2].T, axis=1)])
                if isinstance(mark, Candidate):
                    own[:, 4] = mark.mask_width_px
                elif branch.widths_px:
                    own[:, 4:7] = np.transpose([branch.widths_px, branch.widths_low_px, branch.widths_high_px])
                own[:, 7], own[:, 8] = np.nan if mark.confidence is None else mark.confidence, hidden(branch)
                rows.append(own)
                letters += branch.stations
                branches.append((number, branch.nodes, np.arange(count, count := count + len(own))))
        table = np.vstack(rows)
        steps = steps_on_wall(photo, table[:, :2])
        tangents = np.einsum("nij,nj->ni", steps, unit(table[:, 2:4] + 1e-9))
        widths = table[:, 4:7] * (np.abs(np.linalg.det(steps)) / np.linalg.norm(tangents, axis=1))[:, None]
        points = to_wall(photo, table[:, :2])
        return cls(points, unit(tangents), widths, np.array(letters, "U1"), table[:, 7], table[:, 8] > 0, branches)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)


class Tracing:
    def __init__(self, seen: Seen) -> None:
        result, photo = seen.read(), seen.photo
        self.photo = photo
        self.result = result.model_copy(update={"cracks": (), "candidates": ()})
        self.cracks, self.candidates = Lines.of(photo, result.cracks), Lines.of(photo, result.candidates)
        self.pitch = float(pitches(photo, np.array([photo.size_px]) / 2)[0])
        self._blur_px = float(np.hypot(result.capture.blur_px if result.capture else 1, _SAMPLING_PX))
        own_px = _SAME_LINE_PX + _SAME_LINE_SHARE * float(np.hypot(*photo.size_px))
        self.reach_px = own_px * self.pitch + _MISSES * seen.miss_px
        """How far its line may lie from another photo's of the same crack."""
        off = shape_of(result.framing.off_surface_px if result.framing else ())
        off = shapely.make_valid(shapely.transform(off, lambda points: to_wall(photo, points)))
        self.elsewhere = shapely.make_valid(shape_of(photo.elsewhere_px))
        self.surface = shapely.Polygon(photo.outline_px).difference(off).difference(self.elsewhere)
        self.bounds = np.reshape(shapely.Polygon(photo.outline_px).buffer(self.reach_px).bounds, (2, 2))

    @property
    def finest_px(self) -> float:
        """The size of the detail that it shows, in the wall's pixels."""
        return self.pitch * self._blur_px

    def merits(self, points: Points) -> Floats:
        return merits(self.photo, points) / self._blur_px

    def rows_near(self, points: Points) -> Ints:
        return np.flatnonzero(((points >= self.bounds[0]) & (points <= self.bounds[1])).all(axis=1))

    def is_near(self, other: "Tracing") -> bool:
        return bool((self.bounds[0] <= other.bounds[1]).all() and (other.bounds[0] <= self.bounds[1]).all())

    def capture(self, mm_per_px: float | None) -> Capture | None:
        """Its own, with the finest widths in the wall's pixels."""
        if (own := self.result.capture) is None:
            return None
        sizes = {
            name: round(getattr(own, name) * self.pitch, 2) for name in ("finest_visible_px", "finest_resolved_px")
        }
        return own.model_copy(update=sizes).at_scale(mm_per_px)


def own_areas_px(tracings: Sequence[Tracing]) -> Iterator[tuple[Tracing, float]]:
    """Each with the area of the surface that no finer photo shows."""
    ranked = sorted(tracings, key=lambda tracing: tracing.finest_px)
    for place, tracing in enumerate(ranked):
        finer = shapely.union_all([other.surface for other in ranked[:place] if other.is_near(tracing)])
        yield tracing, tracing.surface.difference(finer).area

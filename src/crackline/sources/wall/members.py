"""A photo as the joint fit sees it: what is known of its camera, and its pixels as points of its frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crackline.geometry import Floats, Points, project
from crackline.register.overlap import Overlap
from crackline.register.placing import Frame, Ties
from crackline.results import Framing, InputResult, Lens, Point
from crackline.scale.plane import undistort

_EXIF_FOCAL_SD, _CALIBRATED_FOCAL_SD = 0.06, 0.01
_CARD_SD = 0.003  # a card never lies quite flat
_NO_BEND = 1e-5


@dataclass(frozen=True)
class Member:
    result: InputResult
    """As it was inspected alone. Its cracks may be left out."""
    sha256: str = ""
    is_in_tunnel: bool = False
    edges_px: Sequence[Points] = ()
    """The straight edges that cross it."""

    @property
    def size_px(self) -> tuple[int, int]:
        return self.result.size_px or (1, 1)

    @property
    def framing(self) -> Framing:
        return self.result.framing or Framing()

    @property
    def scale_at_px(self) -> Floats:
        """The place that its scale is for: its target, its points, or else its middle."""
        return np.asarray(np.mean(self.framing.reference_px or [np.divide(self.size_px, 2)], axis=0))

    @property
    def radius_px(self) -> float:
        return float(np.hypot(*self.size_px)) / 2

    @cached_property
    def to_frame(self) -> Floats:
        """From its pixels, once a known lens is undone. It makes them square."""
        lens, scale, aspect = self.framing.lens, self.result.scale, 1.0
        middle = (np.array(self.size_px) - 1) / 2
        if lens:
            middle, aspect = np.array(lens.matrix)[:2, 2], lens.matrix[0][0] / lens.matrix[1][1]
        elif scale and scale.homography and not scale.corners_px:
            aspect = scale.homography[1][1] / scale.homography[0][0]
        x, y = np.array([1, aspect]) / self.radius_px
        return np.array([[x, 0, -x * middle[0]], [0, y, -y * middle[1]], [0, 0, 1]])

    def in_frame(self, points_px: Sequence[Point]) -> Points:
        return project(self.to_frame, undistort(np.array(points_px, float).reshape(-1, 2), self.framing.lens))

    @property
    def frame(self) -> Frame:
        framing, scale = self.framing, self.result.scale
        known: dict[str, object] = {"camera": repr((framing.camera, sorted(self.size_px), bool(framing.lens)))}
        known["is_in_tunnel"] = self.is_in_tunnel
        if framing.lens:
            focal = framing.lens.matrix[0][0] / self.radius_px
            known |= {"focal": focal, "focal_sd": _CALIBRATED_FOCAL_SD, "is_calibrated": True}
        elif framing.focal_px:
            known |= {"focal": framing.focal_px / self.radius_px, "focal_sd": _EXIF_FOCAL_SD}
        if scale and scale.corners_px:
            corners = np.array(scale.corners_px)
            sides_mm = np.linalg.norm(np.diff(project(np.array(scale.homography), corners[:3]), axis=0), axis=1)
            shortest_px = np.linalg.norm(np.diff(corners[:3], axis=0), axis=1).min()
            known |= {
                "rectangle": project(self.to_frame, corners),
                "rectangle_aspect": sides_mm[0] / sides_mm[1],
                "rectangle_sd": np.hypot(_CARD_SD, 1.5 * scale.corner_sd_px / shortest_px),
            }
        return Frame(is_square_on=bool(scale and not scale.corners_px), **known)  # type: ignore[arg-type]

    def lens_with(self, bends: Floats) -> Lens | None:
        """Its own, or else one with the radial distortion that the overlaps show."""
        if self.framing.lens or np.abs(bends).max() < _NO_BEND:
            return self.framing.lens
        matrix = np.linalg.inv(self.to_frame).round(6).tolist()
        return Lens(size_px=self.size_px, matrix=matrix, distortion=(*bends.round(6).tolist(), 0, 0))


def ties_of(members: list[Member], first: int, second: int, overlap: Overlap) -> Ties:
    here, there = members[first].in_frame(overlap.first), members[second].in_frame(overlap.second)
    apart = members[first].in_frame(overlap.first_apart), members[second].in_frame(overlap.second_apart)
    return Ties(
        first, second, here, there, overlap.sd_px / members[second].radius_px, overlap.area, apart, overlap.folded_area
    )

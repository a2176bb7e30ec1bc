"""One scale for a wall, from those that its photos were given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crackline.geometry import Floats, Ints, Mask, polyline_length, project
from crackline.notices import NoScale, Notices, ScaleElsewhere, some
from crackline.register.placing import straightened
from crackline.register.planes import Plane
from crackline.scale.vote import vote
from crackline.sources.wall.members import Member

_SD_FOR_EACH_FRAME = 0.002  # what the fit cannot see, growing as the root of the distance


@dataclass(frozen=True)
class Size:
    mm_per_unit: float | None
    source: str
    sds: Floats
    """Of a length in each photo, as a share. Without a scale, against the wall's average."""
    notices: Notices = ()
    given: dict[int, tuple[float, float]] = field(default_factory=dict)
    """For each photo that has a scale: the `mm_per_unit` by that alone, and its standard deviation."""
    gaps: dict[int, float] = field(default_factory=dict)
    """For each of those that was outvoted: by how much, as a logarithm."""


def size_of(members: Sequence[Member], plane: Plane, off_wall: Sequence[Mask]) -> Size:
    """`members` are the plane's, and `off_wall` their coarse maps of other surfaces."""
    scaled = [index for index, member in enumerate(members) if member.result.scale]
    astray = [index for index in scaled if _is_for_another_surface(members[index], off_wall[index])]
    size = _voted(members, plane, np.setdiff1d(scaled, astray).astype(int))
    if not astray:
        return size
    notice = ScaleElsewhere(photos=some(sorted(members[index].result.source for index in astray)))
    return replace(size, notices=(notice, *(size.notices if size.given else ())))


def _is_for_another_surface(member: Member, is_off: Mask) -> bool:
    column, row = ((member.scale_at_px / member.size_px).clip(0, 0.999) * is_off.shape[::-1]).astype(int)
    return bool(is_off[row, column])


def _voted(members: Sequence[Member], plane: Plane, scaled: Ints) -> Size:
    if not len(scaled):
        causes = [each for member in members for each in member.result.notices if isinstance(each, NoScale)]
        return Size(None, "", drifts(plane), tuple(sorted(causes, key=lambda each: "none was given" in each.cause)[:1]))
    logs, own_sds = np.array([_log_size(members[index], plane, index) for index in scaled]).T
    given = {int(index): (float(np.exp(log)), float(sd)) for index, log, sd in zip(scaled, logs, own_sds, strict=True)}
    names = [members[index].result.source for index in scaled]
    voted = vote(names, logs, own_sds, plane.shape_variances[scaled], plane.size_covariance[np.ix_(scaled, scaled)])
    if voted.size is None:
        return Size(None, "", drifts(plane), voted.notices, given)
    weights, kept = np.zeros(len(members)), voted.shares > 0
    weights[scaled] = voted.shares
    kinds = dict.fromkeys(scale.source for index in scaled[kept] if (scale := members[index].result.scale))
    where = names[int(kept.argmax())] if kept.sum() == 1 else f"{kept.sum()} photos"
    sds = np.hypot(voted.sd, drifts(plane, weights))
    gaps = dict(zip(scaled[~kept].tolist(), np.abs(logs[~kept] - np.log(voted.size)).tolist(), strict=True))
    return Size(voted.size, f"{' and '.join(kinds)}, in {where}", sds, voted.notices, given, gaps)


def drifts(plane: Plane, weights: Floats | None = None) -> Floats:
    """How well each photo's size is known against a weighted mean of them all."""
    covariance, placing = plane.size_covariance, plane.placing
    weights = np.full(len(covariance), 1 / len(covariance)) if weights is None else weights
    variances = covariance.diagonal() - 2 * covariance @ weights + weights @ covariance @ weights
    middles = placing.homographies[:, :2, 2] / placing.homographies[:, 2:, 2]
    frame = np.median(np.sqrt(np.abs(np.linalg.det(placing.steps))))
    distances = np.linalg.norm(middles[:, None] - middles[weights > 0], axis=2) @ weights[weights > 0] / frame
    return np.asarray(np.sqrt(variances.clip(0) + plane.shape_variances + _SD_FOR_EACH_FRAME**2 * distances))


def _log_size(member: Member, plane: Plane, index: int) -> tuple[float, float]:
    """The logarithm of the millimetres in a unit of the wall, by this photo's scale, and its standard deviation."""
    scale, placing = member.result.scale, plane.placing
    assert scale is not None
    points_px = np.array(member.framing.reference_px)
    if len(points_px):
        in_frame = straightened(project(member.to_frame, points_px), placing.lenses[index, 1:])
        length_mm = polyline_length(project(np.array(scale.homography), points_px))
        sd = np.hypot(scale.relative_sd, scale.corner_sd_px / np.linalg.norm(points_px[0] - points_px[1]))
        return np.log(length_mm / polyline_length(project(placing.homographies[index], in_frame))), sd
    # A pixel's size holds in the middle, along the direction that the tilt does not shorten, as in scale/tilt.py.
    middle = (np.array(member.size_px) - 1) / 2 + np.array([[0, 0], [1, 0], [0, 1]])
    here, *beside = project(np.array(scale.homography), middle)
    steps = np.subtract(beside, here).T @ np.linalg.inv(member.to_frame[:2, :2]), placing.steps[index]
    in_mm, on_wall = np.linalg.svd(steps, compute_uv=False)[:, 1]
    return np.log(in_mm / on_wall), scale.relative_sd

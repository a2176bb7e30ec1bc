"""One part of the surface as both visits saw it: in the same pixels, and at the same sharpness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackline.changes.sharpness import blurred_by, extra_blur, smear_of
from crackline.geometry import Floats, Mask, Pixels, Points, frame_grid, project
from crackline.io.colour import to_linear, to_srgb
from crackline.io.photos import Photo
from crackline.io.pyramid import BLANK
from crackline.register.features import even_contrast
from crackline.register.texture import zoom_at
from crackline.tiling import Window, corner_of

_FLOW_STEP_PX, _FLOW_REACH_PX = 8, 36
_DARKEST_LEVEL, _BLUR_EXPONENT = 8, 0.75
_LINE_MARGIN_PX = 7
_MARGIN_PX = 48  # of the fine plate that is read beyond the patch, for the flow to reach into

Lines = Sequence[tuple[Points, float]]
"""Centre lines, each with its width."""


@dataclass(frozen=True)
class Side:
    photo: Photo
    is_in_frame: Mask
    log_grey: Floats
    grains: tuple[Floats, ...]
    """The surface's texture, fine and coarse. It is 0 on the cracks of either visit."""

    @property
    def picture(self) -> Pixels:
        return np.where(self.is_in_frame[..., None], self.photo.rgb, np.uint8(BLANK))


@dataclass(frozen=True)
class Patch:
    coarse: Side
    fine: Side
    homography: Floats
    """From the fine plate to the patch, but for the `flow`."""
    flow: Floats
    is_listed: Mask
    """On or beside a crack of either visit."""
    smear_px: Floats
    """The blur along one direction by which the two differed, as a vector."""

    def from_fine(self, points_px: Points) -> Points:
        rough = project(self.homography, points_px)
        return np.asarray(rough - sampled(self.flow, rough))

    def to_fine(self, points_px: Points) -> Points:
        return project(np.linalg.inv(self.homography), points_px + sampled(self.flow, points_px))


def sampled(plane: Floats, points_px: Points) -> Floats:
    """At (n, 2) or (n, m, 2) points."""
    places = np.nan_to_num(points_px, nan=-1).astype(np.float32)
    if places.ndim == 2:
        return sampled(plane, places[:, None])[:, 0]
    parts = np.split(places, range(30_000, len(places), 30_000))  # OpenCV's limit
    return np.concatenate(
        [cv2.remap(plane, each, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for each in parts]
    )


def patch_of(
    coarse: Photo, fine: Photo, homography: Floats, window: Window, lines: tuple[Lines, Lines]
) -> Patch | None:
    """A window of the coarse photo, with the fine one laid over it. `lines` are the cracks in each one's pixels."""
    base, corner = coarse.cropped(window), corner_of(window)
    homography = np.array([[1, 0, -corner[0]], [0, 1, -corner[1]], [0, 0, 1]]) @ homography
    if not (shrunk := _shrunk(fine, homography, base.size)):
        return None
    light, surface, from_patch = shrunk
    grid = np.stack(np.meshgrid(*map(np.arange, base.size)), axis=-1).astype(np.float32)

    def laid(places: Floats) -> tuple[Floats, Mask, Mask]:
        places = cv2.perspectiveTransform(places, from_patch)
        is_in_frame, is_surface = (
            cv2.remap(each, places, None, cv2.INTER_NEAREST) > 0 for each in (surface | 1, surface)
        )
        return (
            cv2.remap(light, places, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE),
            is_in_frame,
            is_surface,
        )

    zoom = np.nan_to_num(zoom_at(homography, project(np.linalg.inv(homography), np.array([base.size]) / 2)[0]), nan=1)
    drawn = [(line - corner, width) for line, width in lines[0]]
    drawn += [(project(homography, line), width * zoom) for line, width in lines[1]]
    is_bare = ~(is_listed := covered(drawn, base.size)) & (True if base.surface is None else base.surface)
    rough, _, is_surface = laid(grid)
    flow = _flow(_grey(base.rgb), _grey(to_srgb(rough)), is_bare & is_surface)
    moved, is_in_frame, is_surface = laid(grid + flow)
    is_bare &= cv2.erode(is_surface.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
    excess = extra_blur(*(_grain(_log_grey(rgb), is_bare, 0, 8) for rgb in (base.rgb, to_srgb(moved))))
    base = replace(base, rgb=_softened(to_linear(base.rgb), excess))
    fine = replace(fine, rgb=_softened(moved, -excess), surface=is_surface)
    sides = _side(base, np.ones_like(is_bare), is_bare), _side(fine, is_in_frame, is_bare)
    return Patch(*sides, homography, flow, is_listed, smear_of(excess))


def _softened(light: Floats, covariance: Floats) -> Pixels:
    """A lens blurs the light, and resizing blurs the grey levels, which widens a dark line more. This lies between."""
    return to_srgb(blurred_by(np.maximum(light, 0) ** _BLUR_EXPONENT, covariance).clip(0) ** (1 / _BLUR_EXPONENT))


def _shrunk(fine: Photo, homography: Floats, size: tuple[int, int]) -> tuple[Floats, Pixels, Floats] | None:
    """The light that the patch needs, about as coarse as it; where that is surface; and the homography into both."""
    back = np.linalg.inv(homography)
    places = project(back, frame_grid(size, 5, -_MARGIN_PX / max(size)))
    if not len(places := places[np.isfinite(places[:, 0])]):
        return None
    low, high = (np.clip(ends, 0, fine.size).astype(int) for ends in (places.min(axis=0), places.max(axis=0) + 2))
    if (high - low).min() < 8:
        return None
    part = fine.cropped((slice(low[1], high[1]), slice(low[0], high[0])))
    zoom = min(1, 1.25 * np.nan_to_num(zoom_at(homography, (low + high) / 2), nan=1))
    small = np.maximum(np.rint((high - low) * zoom), 2).astype(int)
    light = cv2.resize(to_linear(part.rgb), small.tolist(), interpolation=cv2.INTER_AREA)
    surface = np.ones((1, 1), np.uint8) if part.surface is None else part.surface.astype(np.uint8)
    zooms = small / (high - low)
    into = np.vstack([np.column_stack([np.diag(zooms), (0.5 - low) * zooms - 0.5]), (0, 0, 1)])
    return light, cv2.resize(surface, small.tolist()), into @ back


def covered(lines: Lines, size: tuple[int, int]) -> Mask:
    covered = np.zeros(size[::-1], np.uint8)
    for line, width_px in lines:
        if len(line := line[(np.abs(line) < 1e5).all(axis=1)]):
            cv2.polylines(covered, [line.round().astype(np.int32)], False, 1, round(1.5 * width_px) + _LINE_MARGIN_PX)
    return covered.view(bool)


def _flow(base: Pixels, moved: Pixels, is_bare: Mask) -> Floats:
    """Where each pixel of the first lies in the second, by the grain alone, and too smooth to reshape a crack."""
    first, second = (np.where(is_bare, even_contrast(each), 128).astype(np.uint8) for each in (base, moved))
    if min(base.shape) < 32:
        return np.zeros((*base.shape, 2), np.float32)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(first, second, np.empty(0))
    grid = np.stack(np.meshgrid(*map(np.arange, base.shape[::-1])), axis=-1).astype(np.float32)
    mine, theirs = first - np.float32(128), sampled(second, grid + flow) - np.float32(128)
    shared, my_power, their_power = (cv2.blur(each, (25, 25)) for each in (mine * theirs, mine**2, theirs**2))
    weights = np.maximum(shared / np.sqrt(my_power * their_power + 1e3) - 0.2, 0) ** 3 * is_bare
    sums = np.dstack([flow * weights[..., None], weights])
    sums = cv2.resize(sums, None, fx=1 / _FLOW_STEP_PX, fy=1 / _FLOW_STEP_PX, interpolation=cv2.INTER_AREA)
    near, far = (cv2.GaussianBlur(sums, (0, 0), reach * _FLOW_REACH_PX / _FLOW_STEP_PX) for reach in (1, 4))
    sums = near + 0.05 * far
    return np.asarray(cv2.resize(sums[..., :2] / (sums[..., 2:] + 1e-5), base.shape[::-1]))


def _grey(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def log_levels(levels: Pixels) -> Floats:
    return np.asarray(np.log(levels + np.float32(_DARKEST_LEVEL)))


def _log_grey(rgb: Pixels) -> Floats:
    return log_levels(_grey(rgb))


def _grain(log_grey: Floats, is_bare: Mask, finest_px: float, coarsest_px: float) -> Floats:
    """Band-passed, with nothing of what is not bare spreading into it."""
    weights = is_bare.astype(np.float32)

    def mean(sigma_px: float) -> Floats:
        sums, counts = (cv2.GaussianBlur(each, (0, 0), sigma_px) for each in (log_grey * weights, weights))
        return np.asarray(sums / (counts + 1e-6))

    return np.asarray(((mean(finest_px) if finest_px else log_grey) - mean(coarsest_px)) * weights)


def _side(photo: Photo, is_in_frame: Mask, is_bare: Mask) -> Side:
    log_grey = _log_grey(photo.rgb)
    return Side(photo, is_in_frame, log_grey, tuple(_grain(log_grey, is_bare, *band) for band in ((0.7, 2), (1.8, 5))))

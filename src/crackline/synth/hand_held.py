"""Overlapping shots of one wall, as a person with a camera takes them, with cracks whose millimetres are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackline.geometry import Floats, Mask, Pixels, Points, arc_lengths, resample
from crackline.io.colour import to_linear
from crackline.synth.camera import Camera
from crackline.synth.cracks import CrackShape
from crackline.synth.noise import Rng, Size
from crackline.synth.stereo import Pose
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import concrete, shade

_FINENESS, _GRID_STEP_PX = 2, 4
_BRUSH_PX = 3
_FAR_MM, _SEAM_MM = 1e6, 1e-6


@dataclass(frozen=True)
class Optics:
    size_px: Size = (800, 600)
    focal_px: float = 800.0
    barrel: float = 0.0
    """How much farther out than it appears a corner of the frame really is, as a share."""

    def rays(self, points_px: Points) -> Floats:
        offsets = points_px - (np.array(self.size_px) - 1) / 2
        reach = (offsets**2).sum(axis=-1, keepdims=True) / (np.hypot(*self.size_px) / 2) ** 2
        return np.concatenate([offsets * (1 + self.barrel * reach) / self.focal_px, np.ones_like(reach)], axis=-1)


@dataclass(frozen=True)
class Face:
    """A wall. Its millimetres run right and down from its top left corner, and beyond its edges it is plain grey."""

    light: Floats
    texel_mm: float
    marked: Pixels
    """255 along the cracks."""
    folds: tuple[tuple[float, float], ...] = ()
    """Upright edges: at how many millimetres, and by how many degrees it turns away. Many small ones make a column."""

    def seen_at(self, pose: Pose, optics: Optics, points_px: Points) -> Points:
        """The wall's millimetres at these pixels of a shot."""
        starts = np.array([-_FAR_MM, *(at_mm for at_mm, _ in self.folds)])
        angles = np.radians(np.cumsum([0, *(turn_deg for _, turn_deg in self.folds)]))
        lengths, headings = np.diff([*starts, _FAR_MM]), np.exp(1j * angles)  # in plan, as x + iz
        corners = -_FAR_MM + np.cumsum([0, *(lengths * headings)[:-1]])
        own = int(np.searchsorted(starts, pose.at_mm[0])) - 1
        axis, rays = pose.rotation[:, 2], optics.rays(points_px) @ pose.rotation.T
        eye = corners[own] + headings[own] * (pose.at_mm[0] - starts[own] - pose.distance_mm * complex(*axis[::2]))
        ahead = headings[own] * (rays[..., 0] + 1j * rays[..., 2])
        nearest, along = np.full(ahead.shape, _FAR_MM), np.full(ahead.shape, -_FAR_MM)
        for start, length, corner, heading in zip(starts, lengths, corners, headings, strict=True):
            origin, step = (eye - corner) / heading, ahead / heading
            reach = -origin.imag / np.where(step.imag > 1e-9, step.imag, np.nan)
            there = origin.real + reach * step.real
            hits = (reach > 0) & (reach < nearest) & (there >= -_SEAM_MM) & (there <= length + _SEAM_MM)
            nearest[hits], along[hits] = reach[hits], start + there[hits]
        return np.stack([along, pose.at_mm[1] - pose.distance_mm * axis[1] + nearest * rays[..., 1]], axis=-1)

    def photograph(
        self, rng: Rng, pose: Pose, optics: Optics, camera: Camera | None = None, stops: float = 0.0
    ) -> tuple[Pixels, Mask]:
        """The picture, `stops` brighter than usual, and a mask of its cracks."""
        size, zoom = optics.size_px, _FINENESS * _GRID_STEP_PX
        grid = ((np.arange(-1, side // _GRID_STEP_PX + 2) + 0.5) * _GRID_STEP_PX - 0.5 for side in size)
        texels = self.seen_at(pose, optics, np.stack(np.meshgrid(*grid), axis=-1)) / self.texel_mm - 0.5
        fine = cv2.resize(texels.astype(np.float32), None, fx=zoom, fy=zoom)[zoom:, zoom:]
        x, y = cv2.split(fine[: _FINENESS * size[1], : _FINENESS * size[0]])
        light, marked = self.light, self.marked
        if (coarseness := pose.distance_mm / optics.focal_px / _FINENESS / self.texel_mm) > 1.5:
            light = cv2.GaussianBlur(light, (0, 0), 0.4 * coarseness)
            marked = cv2.dilate(marked, np.ones((round(2 * coarseness) | 1,) * 2, np.uint8))
        light, marked = (
            cv2.resize(cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderValue=rest), size, interpolation=cv2.INTER_AREA)
            for plane, rest in ((light, (0.3,) * 3), (marked, (0,)))
        )
        return (camera or Camera(blur_px=0.6)).photograph(rng, light * np.float32(2**stops)), marked > 127

    def with_sticker(self, grey: Pixels, top_left_mm: tuple[float, float], width_mm: float) -> "Face":
        """With a printed sheet on it, such as a scale target."""
        zoom = width_mm / self.texel_mm / grey.shape[1]
        ink = cv2.resize(to_linear(grey), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        (x, y), light = (round(mm / self.texel_mm) for mm in top_left_mm), self.light.copy()
        light[y : y + ink.shape[0], x : x + ink.shape[1]] = 0.03 + 0.65 * ink[..., None]
        return replace(self, light=light)


def build_face(
    rng: Rng,
    size_mm: tuple[float, float],
    cracks: Sequence[CrackShape],
    mm_per_px: float,
    background: Floats | None = None,
) -> Face:
    """Cracks given in millimetres, on concrete or a `background` in linear light, to be seen at about `mm_per_px`."""
    size = round(size_mm[0] / mm_per_px), round(size_mm[1] / mm_per_px)
    size, light = (_FINENESS * size[0], _FINENESS * size[1]), concrete(rng, size) if background is None else background
    light, texel_mm = cv2.resize(light, size), mm_per_px / _FINENESS
    rows = (np.column_stack([s.points, s.widths]) / texel_mm for crack in cracks for s in crack.strokes)
    dense = (resample(own, 1.0, arc_lengths(own[:, :2])) for own in rows)
    strokes = [Stroke(own[:, :2] - 0.5, own[:, 2]) for own in dense]
    shade(light, coverage(strokes, size), 0.13)
    marked = coverage([stroke.widened(at_least=_BRUSH_PX * _FINENESS) for stroke in strokes], size)
    return Face(light, texel_mm, (255 * marked).astype(np.uint8))


def walk(
    rng: Rng,
    size_mm: tuple[float, float],
    counts: tuple[int, int],
    optics: Optics,
    mm_per_px: float,
    *,
    tilt_deg: float = 12,
    roll_deg: float = 8,
) -> list[Pose]:
    """Row by row, `counts` across and down, with the outermost frames inside the wall if they are square-on.

    Each is held up to `tilt_deg` and `roll_deg` off, and up to 8% nearer or farther.
    """
    half_mm = 0.55 * mm_per_px * np.array(optics.size_px)
    xs, ys = (np.linspace(half, side - half, count) for half, side, count in zip(half_mm, size_mm, counts, strict=True))
    poses = []
    for at_mm in np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2):
        tilt = tilt_deg * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        x, y = at_mm + 0.04 * half_mm * rng.uniform(-1, 1, 2)
        distance_mm = mm_per_px * optics.focal_px * rng.uniform(0.92, 1.08)
        poses.append(Pose((x, y), distance_mm, tilt.real, tilt.imag, rng.uniform(-roll_deg, roll_deg)))
    return poses

"""A photograph of a flat, cracked wall, with its exact truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Floats, Mask, Pixels, Points, project
from crackline.io.colour import to_linear
from crackline.options import Tone
from crackline.synth.camera import Camera
from crackline.synth.cracks import CrackShape
from crackline.synth.noise import Rng, Size, blobs
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import concrete, paint, shade

_FOCAL_PER_DIAGONAL = 1.0


@dataclass(frozen=True)
class Sticker:
    """A printed sheet on the wall, such as a scale target."""

    grey: Pixels
    top_left: tuple[float, float]
    width: float


@dataclass(frozen=True)
class Scene:
    rgb: Pixels
    cracks: tuple[CrackShape, ...]
    """On the wall, whose unit is one pixel of the square-on view."""
    wall_to_picture: Floats
    tone: Tone = "srgb"
    """What to measure it with."""

    def mask(self, brush_px: float = 2.0, margin_px: float = 0.0) -> Mask:
        """A label at least `brush_px` wide, and `margin_px` wider than the crack."""
        strokes = [
            Stroke(project(self.wall_to_picture, stroke.points), stroke.widths).widened(by=margin_px, at_least=brush_px)
            for crack in self.cracks
            for stroke in crack.strokes
        ]
        return np.asarray(coverage(strokes, (self.rgb.shape[1], self.rgb.shape[0])) >= 0.5)


def render(
    rng: Rng,
    size: Size,
    cracks: Sequence[CrackShape],
    *,
    darkness: float = 0.85,
    dust: float = 0.0,
    tilt_deg: float = 0.0,
    tilt_axis_deg: float = 90.0,
    camera: Camera | None = None,
    wall: Floats | None = None,
    stickers: Sequence[Sticker] = (),
) -> Scene:
    """Photograph cracks on a wall that is turned by `tilt_deg` about a line through the picture's middle.

    `darkness` is the share of the light that a crack swallows; a negative one makes it lighter than the wall.
    `dust`, 0 to 1, is how much of that its dustiest stretches lose. `wall` is a background in linear light, in place
    of rendered concrete.

    >>> from crackline.synth import crack_shape
    >>> rng = np.random.default_rng(0)
    >>> render(rng, (200, 100), [crack_shape(rng, (20, 50), (180, 50), 3.0)]).rgb.shape
    (100, 200, 3)
    """
    wall_to_picture = _tilt(size, tilt_deg, tilt_axis_deg)
    corners = project(np.linalg.inv(wall_to_picture), np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size).round()
    origin = corners.min(axis=0)
    extent = (int(np.ptp(corners[:, 0])), int(np.ptp(corners[:, 1])))
    light = concrete(rng, extent) if wall is None else cv2.resize(wall, extent)
    fineness = 2 if tilt_deg or stickers else 1  # warping would otherwise add its own blur
    light = cv2.resize(light, None, fx=fineness, fy=fineness)
    canvas = light.shape[1], light.shape[0]
    wall_to_canvas = _enlarging(fineness) @ np.array([[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, 1]])

    strokes = [
        Stroke(project(wall_to_canvas, s.points), s.widths * fineness) for crack in cracks for s in crack.strokes
    ]
    filled = dust * np.clip(0.5 + 0.5 * blobs(rng, canvas, 60 * fineness), 0, 1)
    shade(light, coverage(strokes, canvas) * (1 - filled), 1 - darkness)
    for sticker in stickers:
        _stick(light, sticker, wall_to_canvas)
    if fineness > 1:
        warp = _enlarging(fineness) @ wall_to_picture @ np.linalg.inv(wall_to_canvas)
        light = cv2.warpPerspective(
            light, warp, (size[0] * fineness, size[1] * fineness), borderMode=cv2.BORDER_REFLECT
        )
        light = cv2.resize(light, size, interpolation=cv2.INTER_AREA)
    camera = camera or Camera()
    return Scene(camera.photograph(rng, light), tuple(cracks), wall_to_picture, camera.tone)


def _enlarging(factor: float) -> Floats:
    """Between two pixel grids with centres on integers."""
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def _tilt(size: Size, tilt_deg: float, axis_deg: float) -> Floats:
    focal = _FOCAL_PER_DIAGONAL * float(np.hypot(*size))
    middle: Points = (np.array(size) - 1) / 2
    axis = np.array([np.cos(np.radians(axis_deg)), -np.sin(np.radians(axis_deg)), 0])
    rotation, _ = cv2.Rodrigues(axis * np.radians(tilt_deg))
    pose = np.column_stack([rotation[:, :2], (0, 0, focal) - rotation[:, :2] @ middle])
    return np.asarray(np.array([[focal, 0, middle[0]], [0, focal, middle[1]], [0, 0, 1]]) @ pose / focal)


def _stick(light: Floats, sticker: Sticker, wall_to_canvas: Floats) -> None:
    canvas = light.shape[1], light.shape[0]
    pitch = sticker.width / sticker.grey.shape[1]
    x, y = np.array(sticker.top_left) + pitch / 2
    warp = wall_to_canvas @ np.array([[pitch, 0, x], [0, pitch, y], [0, 0, 1]])
    ink = cv2.GaussianBlur(to_linear(sticker.grey), (0, 0), 0.4 / warp[0, 0])
    reflectance = cv2.warpPerspective(0.03 + 0.75 * ink, warp, canvas, borderMode=cv2.BORDER_REPLICATE)
    paint(light, cv2.warpPerspective(np.ones_like(ink), warp, canvas), reflectance[..., None])

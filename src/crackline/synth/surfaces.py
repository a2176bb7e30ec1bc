"""Backgrounds in linear light: concrete, and the clutter that surrounds a structure."""

import cv2
import numpy as np

from crackline.geometry import Floats, heading
from crackline.io.colour import to_linear
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform


def paint(light: Floats, share: Floats, colour: Floats | float) -> None:
    """Cover each pixel with `colour` by `share`, in place."""
    light += share[..., None] * (np.asarray(colour, np.float32) - light)


def shade(light: Floats, share: Floats, transmitted: Floats | float) -> None:
    """Scale the light by `transmitted` where `share` is 1, in place."""
    light *= 1 + share[..., None] * (np.asarray(transmitted, np.float32) - 1)


def concrete(rng: Rng, size: Size, *, mottle: float = 0.1, grit: float = 0.05, pores_per_mp: float = 150) -> Floats:
    """A cast surface. `mottle` and `grit` are the relative strengths of its broad and fine texture."""
    texture = np.exp(mottle * clouds(rng, size, 160, 10, 0.7) + grit * clouds(rng, size, 6, 1.2, 1.1))
    tone = 0.36 * np.exp(rng.normal(0, 0.03, 3) + np.array([0.03, 0, -0.08]))
    light = texture[..., None] * tone.astype(np.float32)
    add_pores(rng, light, rng.poisson(pores_per_mp * size[0] * size[1] / 1e6))
    return np.asarray(light)


def add_pores(rng: Rng, light: Floats, count: int, largest_px: float = 4.0) -> None:
    height, width = light.shape[:2]
    pores = np.zeros((height, width), np.uint8)
    for _ in range(count):
        diameter = 1 + (largest_px - 1) * rng.random() ** 3
        box = (
            (rng.uniform(0, width), rng.uniform(0, height)),
            (diameter * rng.uniform(1, 2), diameter),
            rng.uniform(0, 180),
        )
        cv2.ellipse(pores, box, int(rng.integers(70, 256)), -1, cv2.LINE_AA)
    shade(light, pores.astype(np.float32) / 255, 0.2)


def add_lichen(rng: Rng, light: Floats) -> None:
    """Specks of growth or soot, dense in patches."""
    size = light.shape[1], light.shape[0]
    specks = clouds(rng, size, log_uniform(rng, 4, 14), 1.5, 0.8) + rng.uniform(0.2, 0.8) * clouds(rng, size, 150, 20)
    green = rng.uniform(0, 0.2)
    share = np.clip((specks - rng.uniform(-0.3, 1)) * rng.uniform(0.6, 2), 0, 1)
    shade(light, share, rng.uniform(0.3, 0.75) * np.array([1 - green, 1, 1 - green]))


def shade_relief(rng: Rng, light: Floats, height: Floats, strength: float) -> None:
    """Light an uneven surface from one side."""
    slopes = np.dstack([cv2.Sobel(height.astype(np.float32), cv2.CV_32F, *axis) / 8 for axis in ((1, 0), (0, 1))])
    facing = slopes @ heading(rng.uniform(0, 360)).astype(np.float32)
    light *= np.exp(np.clip(3 * strength * facing, -1.8, 0.5))[..., None]


def add_relief(rng: Rng, light: Floats) -> None:
    """A rough or flaking finish in raking light, whose steps throw short, dark and crooked lines."""
    size = light.shape[1], light.shape[0]
    flakes = clouds(rng, size, log_uniform(rng, 12, 120), 2, 0.7) - rng.uniform(0, 1.4)
    skin = np.clip(flakes * rng.uniform(2, 8), 0, 1) * rng.choice([0, 1, 1])
    bumps = clouds(rng, size, log_uniform(rng, 5, 25), 2.5) * np.exp(0.6 * blobs(rng, size, 90))
    shade(light, skin, log_uniform(rng, 0.7, 1.3))
    shade_relief(rng, light, rng.uniform(0, 0.4) * bumps - skin, log_uniform(rng, 0.12, 0.7))


def clutter(rng: Rng, size: Size) -> Floats:
    """Leaves, twigs against the sky, or railings and windows: full of thin dark lines, none of them a crack."""
    canvas = np.empty((size[1], size[0], 3), np.uint8)
    kind = rng.choice(["leaves", "twigs", "built"], p=(0.25, 0.45, 0.3))
    sky = np.array([rng.uniform(130, 235), rng.uniform(195, 240), 250])
    base = {
        "leaves": rng.uniform((30, 60, 10), (150, 170, 70)),
        "twigs": sky,
        "built": rng.uniform(30, 220) + rng.normal(0, 25, 3),
    }[kind]
    canvas[:] = np.clip(base * (0.3 if kind == "leaves" else 1), 0, 255)
    if kind == "leaves" or rng.random() < 0.25:
        _scatter_leaves(rng, canvas, base)
    if kind == "built" or rng.random() < 0.3:
        _scatter_boxes(rng, canvas, base)
    if kind == "twigs" or rng.random() < 0.3:
        bark = rng.uniform(0.15, 1) * np.array([190, rng.uniform(130, 180), rng.uniform(80, 160)])
        kink_deg = rng.uniform(9, 28)
        for _ in range(rng.integers(2, 9)):
            root, width_px = rng.uniform(0, size), log_uniform(rng, 1.5, 12)
            grow_twig(rng, canvas, root, rng.uniform(0, 360), width_px, bark.tolist(), kink_deg)
    return np.asarray(to_linear(canvas) * np.exp(rng.uniform(0, 0.15) * clouds(rng, size, 40, 3, 0.8))[..., None])


def grow_twig(
    rng: Rng, canvas: Floats, root: Floats, angle_deg: float, width_px: float, colour: list[float], kink_deg: float = 9
) -> None:
    """Draw a forking twig on an 8-bit canvas. One that kinks much at its nodes has the very shape of a crack."""
    shoots = [(root, angle_deg, width_px)]
    for _ in range(45):
        if not shoots:
            break
        start, angle, width = shoots.pop(0)
        end = start + heading(angle) * rng.uniform(12, 30) * max(1, width / 4)
        cv2.line(
            canvas, tuple(int(v) for v in start), tuple(int(v) for v in end), colour, max(1, round(width)), cv2.LINE_AA
        )
        if width > 0.8:
            shoots.append((end, angle + rng.normal(0, kink_deg), width * 0.92))
            if rng.random() < 0.35:
                shoots.append((end, angle + rng.choice([-1, 1]) * rng.uniform(20, 55), width * 0.6))


def _scatter_leaves(rng: Rng, canvas: Floats, colour: Floats) -> None:
    typical = log_uniform(rng, 6, 40)
    slender = rng.uniform(0.08, 0.7)
    count = min(700, int(1.5 * canvas[..., 0].size / (typical**2 * slender)))
    for x, y, length, angle, brightness in rng.random((count, 5)):
        length = typical * (0.5 + 1.5 * length)
        box = ((x * canvas.shape[1], y * canvas.shape[0]), (length, length * slender), angle * 180)
        cv2.ellipse(canvas, box, (colour * (0.3 + 1.2 * brightness)).tolist(), -1, cv2.LINE_AA)


def _scatter_boxes(rng: Rng, canvas: Floats, colour: Floats) -> None:
    skew = rng.uniform(0, 90)
    for _ in range(rng.integers(4, 30)):
        centre = rng.uniform(0, canvas.shape[1::-1])
        box = (tuple(centre), (log_uniform(rng, 2, 120), log_uniform(rng, 15, 400)), skew + 90 * rng.integers(2))
        corners = cv2.boxPoints(box).round().astype(np.int32)
        fill = colour * rng.uniform(0.05, 1.6) + rng.normal(0, 20, 3)
        pitch = (heading(-box[2]) * box[1][0] * rng.uniform(1.3, 4)).astype(np.int32)
        for repeat in range(rng.choice([1, 1, 6])):
            cv2.fillConvexPoly(canvas, corners + repeat * pitch, fill.tolist(), cv2.LINE_AA)
            cv2.polylines(canvas, [corners + repeat * pitch], True, (fill * 0.4).tolist(), 1, cv2.LINE_AA)

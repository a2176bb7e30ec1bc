"""Leakage and spalling. Each function draws on linear light in place, and returns the share of each pixel it covers."""

import cv2
import numpy as np

from crackline.geometry import Floats, heading
from crackline.synth.lookalikes.drawing import blurred, size_of
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform
from crackline.synth.surfaces import paint, shade, shade_relief


def _depth_inside(rng: Rng, size: Size, across_px: float, along_px: float, angle_deg: float) -> Floats:
    """1 at the middle of an ellipse that lies anywhere, and 0 on its outline."""
    offsets = np.dstack(np.meshgrid(*map(np.arange, size))) - rng.uniform(0.1, 0.9, 2) * size
    along, across = offsets @ heading(angle_deg) / along_px, offsets @ heading(angle_deg + 90) / across_px
    return np.asarray(1 - np.hypot(along, across), np.float32)


def leakage(rng: Rng, light: Floats) -> Floats:
    """Dark and often brown, with a ragged edge, runs down the wall, and now and then a tide mark of lime."""
    size = size_of(light)
    across_px = size[0] * log_uniform(rng, 0.03, 0.25)
    angle_deg = 90 + rng.normal(0, 5) if rng.random() < 0.7 else rng.uniform(0, 180)
    runs = blobs(rng, size, log_uniform(rng, 4, 20), size[1] * rng.uniform(0.3, 1))
    inside = _depth_inside(rng, size, across_px, across_px * log_uniform(rng, 1, 8), angle_deg)
    inside += rng.uniform(0.1, 0.25) * clouds(rng, size, 2 * across_px, 3) + rng.uniform(0, 0.2) * runs
    share = np.clip(0.5 + inside * across_px / log_uniform(rng, 1, 6), 0, 1)
    if rng.random() < 0.35:
        rim = np.clip(1 - np.abs(inside + 0.12) / rng.uniform(0.08, 0.3), 0, 1) * (1 - share)
        shade(light, rim * np.clip(0.7 + 0.5 * blobs(rng, size, 25), 0, 1), rng.uniform(1.2, 1.9))
    brown = rng.uniform(0, 0.45)
    shade(light, share, log_uniform(rng, 0.15, 0.6) * np.array([1 + brown / 2, 1, 1 - brown]))
    light *= np.exp(share * (rng.uniform(0, 0.35) * runs + rng.uniform(0, 0.3) * clouds(rng, size, 40, 2)))[..., None]
    if rng.random() < 0.3:  # glints
        paint(light, share * np.clip(blobs(rng, size, 2) + 0.5 * blobs(rng, size, 40) - 2.2, 0, 1), 0.8)
    return np.asarray(share)


def spalling(rng: Rng, light: Floats) -> Floats:
    """A broken hollow with stones in it, lit from one side."""
    size = size_of(light)
    across_px = size[0] * log_uniform(rng, 0.025, 0.18)
    inside = _depth_inside(rng, size, across_px, across_px * log_uniform(rng, 1, 2.5), rng.uniform(0, 180))
    inside += rng.uniform(0.12, 0.25) * clouds(rng, size, 1.5 * across_px, 3, 0.55)
    share = np.clip(0.5 + inside * across_px, 0, 1)
    stone_px = max(2.5, across_px * log_uniform(rng, 0.05, 0.25))
    stones = np.clip(3 * (clouds(rng, size, stone_px, stone_px / 2.1, 0.4) - rng.uniform(0.2, 1)), 0, 1)
    tones = rng.normal(0, 0.3) + rng.uniform(0.2, 0.7) * blobs(rng, size, 2 * stone_px)
    broken = 0.15 * clouds(rng, size, across_px, 1.5, 0.9) + stones * tones + rng.normal(-0.15, 0.25)
    wall = cv2.blur(light, (31, 31)) * np.exp(rng.normal(0, 0.04, 3)).astype(np.float32)
    paint(light, share, wall * np.exp(broken)[..., None])
    floor = 0.4 * stones + 0.1 * across_px**0.7 * clouds(rng, size, across_px, 3) - 0.25 * across_px**0.7
    shade_relief(rng, light, blurred(share, 1.2) * floor, log_uniform(rng, 0.15, 0.6))
    return np.asarray(share)


PATCHES = {"leakage": leakage, "spalling": spalling}

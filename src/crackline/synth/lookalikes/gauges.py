"""What an inspector holds or fixes to a wall to read a crack by."""

import cv2
import numpy as np

from crackline.geometry import Floats, Points, heading, normals
from crackline.synth.lookalikes.drawing import blurred, crossing_line, size_of
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import paint, shade


def ruler(rng: Rng, light: Floats) -> Floats:
    """A tape or a rule, held beside the crack."""
    size = size_of(light)
    line = crossing_line(rng, size)
    line = line[: int(len(line) * rng.uniform(0.5, 1))]
    width, sideways = log_uniform(rng, 12, 90), normals(line)[0]
    share = blurred(coverage([Stroke.uniform(line[[0, -1]], width)], size), 0.7)
    drop = (sideways[::-1] * rng.uniform(-5, 5)).round().astype(int)
    shade(light, blurred(np.roll(share, drop, (0, 1)), rng.uniform(0.7, 3)), rng.uniform(0.1, 0.8))
    faces = [(0.7, 0.55, 0.05), (0.8, 0.8, 0.78), (0.3, 0.3, 0.32), (0.45, 0.3, 0.12)]
    paint(light, share, np.array(faces[rng.integers(len(faces))]) * rng.uniform(0.4, 1.1))
    ink = np.zeros(size[::-1], np.uint8)
    for mark, at in enumerate(line[:: max(2, round(width * rng.uniform(0.06, 0.2)))]):
        for side in (-0.5, 0.5):
            ends = at + np.outer([side, side * (0.4 if mark % 5 == 0 else 0.65)], sideways) * width
            cv2.polylines(ink, [ends.round().astype(np.int32)], False, 255, 1, cv2.LINE_AA)
        if mark % 10 == 0:
            cv2.putText(ink, str(mark // 10), at.round().astype(int).tolist(), 0, width / 80, 255, 1, cv2.LINE_AA)
    shade(light, blurred(ink.astype(np.float32) / 255, 0.6) * share, 0.05)
    return share


def tell_tale(rng: Rng, light: Floats) -> Floats:
    """A plate that is fixed across a crack, with a printed grid and a coloured cross."""
    size = size_of(light)
    middle, half_px = rng.uniform(0.2, 0.8, 2) * size, log_uniform(rng, 25, 200)
    angle = rng.uniform(0, 180) if rng.random() < 0.3 else 90 * rng.integers(2) + rng.normal(0, 3)
    axes = half_px * np.array([heading(angle), heading(angle + 90) * rng.uniform(0.5, 0.8)])

    def printed(lines: list[Points], width_px: float) -> Floats:
        strokes = [Stroke.uniform(middle + line @ axes, width_px) for line in lines]
        return blurred(coverage(strokes, size), focus_px)

    focus_px = rng.uniform(0.5, 1.2)
    corners = middle + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ axes
    plate = blurred(cv2.fillConvexPoly(np.zeros(size[::-1], np.float32), corners.astype(np.int32), 1), focus_px)
    shade(light, blurred(np.roll(plate, rng.integers(-4, 5, 2), (0, 1)), rng.uniform(0.7, 3)), rng.uniform(0.2, 0.8))
    paint(light, plate * rng.uniform(0.9, 1), min(0.9, float(light.mean()) * rng.uniform(1.1, 2.5)))
    rules = [np.array([(at, -0.55), (at, 0.55)]) for at in np.linspace(-0.8, 0.8, 11)]
    rules += [np.array([(-0.8, at), (0.8, at)]) for at in np.linspace(-0.55, 0.55, 5)]
    shade(light, printed(rules, half_px * rng.uniform(0.004, 0.012)), rng.uniform(0.05, 0.5))
    cross = [np.array([-arm, arm]) + rng.normal(0, 0.02, 2) for arm in 0.9 * np.eye(2)]
    ink = np.array([rng.uniform(0.4, 0.9), 0.12, 0.12]) if rng.random() < 0.8 else 0.1
    shade(light, printed(cross, max(1, half_px * rng.uniform(0.008, 0.025))), ink)
    return plate

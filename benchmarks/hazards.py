"""Rendered cracks with one thing that may be taken for their opening. They share no drawing code with training's."""

import cv2
import numpy as np

from crackline.geometry import heading, normals
from crackline.synth import Camera, Stroke, crack_shape, render
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete, shade

SIZE_PX = (420, 420)
KINDS = (
    "halo",
    "wet band",
    "pen stroke",
    "twin",
    "pores",
    "smear",
    "true widening",
    "true widening, by a camera's curve",
)


def hazard_scene(rng, kind, width_px):
    """The scene's first crack is the one to measure."""
    angle = rng.uniform(0, 180)
    reach = 185 * heading(angle)
    crack = crack_shape(rng, 210 - reach, 210 + reach, width_px, roughness=rng.uniform(0.1, 0.2), width_variation=0.12)
    trunk = crack.strokes[0]
    start = rng.integers(40, 180)
    part = slice(start, start + rng.integers(60, 160))
    beside = Stroke(trunk.points[part], trunk.widths[part])
    wall = concrete(rng, SIZE_PX)

    def darken(strokes, softness_px, transmitted):
        shade(wall, cv2.GaussianBlur(coverage(strokes, SIZE_PX), (0, 0), softness_px), transmitted)

    smear_px = (0.0, 0.0)
    if kind == "halo":
        darken([beside.widened(by=rng.uniform(4, 14))], rng.uniform(2, 5), rng.uniform(0.45, 0.8))
    elif kind == "wet band":
        darken([beside.widened(by=rng.uniform(5, 16))], rng.uniform(0.6, 1.5), rng.uniform(0.35, 0.6))
    elif kind == "pen stroke":
        half = rng.uniform(50, 110) * heading(angle + rng.choice([-1, 1]) * rng.uniform(12, 80))
        middle = beside.points[len(beside.points) // 2]
        darken([Stroke.uniform([middle - half, middle + half], rng.uniform(5, 10))], 0.7, rng.uniform(0.25, 0.5))
    elif kind == "twin":
        twin = beside.shifted(normals(beside.points) * (beside.widths[:, None] + rng.uniform(1.5, 4)))
        shade(wall, coverage([twin.widened(rng.uniform(0.6, 1))], SIZE_PX), 0.15)
    elif kind == "pores":
        pores = np.zeros(SIZE_PX, np.float32)
        for x, y in rng.choice(trunk.points, 4) + rng.normal(0, 2, (4, 2)):
            cv2.ellipse(pores, ((x, y), tuple(rng.uniform(1.5, 2.4, 2) * (width_px + 2)), rng.uniform(0, 180)), 1, -1)
        shade(wall, pores, 0.15)
    elif kind == "smear":
        smear_px = tuple(rng.uniform(4, 12) * heading(rng.uniform(0, 180)))
    elif kind.startswith("true widening"):
        wide_px = width_px * rng.uniform(1.8, 4)
        trunk.widths[start : start + int(max(25, 3 * wide_px) * rng.uniform(1, 2))] = wide_px
    contrast = rng.uniform(1.1, 1.9) if kind.endswith("curve") else 1
    camera = Camera(blur_px=rng.uniform(0.6, 1), jpeg_quality=92, smear_px=smear_px, contrast=contrast)
    return render(rng, SIZE_PX, [crack], darkness=rng.uniform(0.8, 0.92), wall=wall, camera=camera)


def is_right(kind, scene, crack):
    """Within 25%. Under a smear, the interval must hold the truth, or there must be no width."""
    truth = scene.cracks[0].max_width
    if kind == "smear":
        return (crack.max_width_low_px or 0) <= truth <= (crack.max_width_high_px or np.inf)
    return abs((crack.max_width_px or 0) / truth - 1) <= 0.25

"""Cracks and look-alikes drawn onto a training crop, in linear light, with what they add to its targets."""

import cv2
import numpy as np

from crackline.geometry import Floats, heading
from crackline.synth import weathering
from crackline.synth.cracks import CrackShape, crack_shape, mesh_shape
from crackline.synth.lookalikes import LOOK_ALIKES
from crackline.synth.lookalikes.drawing import blurred, one_side, size_of
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import shade
from crackline.train import targets as planes

_WIDTHS_PX = (0.3, 1.5), (1.5, 6), (6, 24), (24, 64)


def draw_crack(rng: Rng, light: Floats, targets: Floats) -> None:
    """Many hairlines, which the public sets lack, and many wide cracks, which matter most."""
    size, wall = size_of(light), bare_wall(light)
    width = log_uniform(rng, *_WIDTHS_PX[rng.choice(4, p=(0.43, 0.31, 0.22, 0.04))])
    odds = (0.75, 0.1, 0.15) if width < 1.5 else (0.32, 0.2, 0.48) if width < 6 else (0.55, 0.33, 0.12)
    kind = rng.choice(["rough", "smooth", "straight"], p=odds) if width < 30 else "rough"
    shape = _shape(rng, size, width, kind)
    if kind == "straight" and width > 1.2 and rng.random() < 0.65:
        _draw_shadow_up_to(rng, light, shape)
    if kind == "straight" and rng.random() < 0.3:  # in a grid, as over reinforcing bars
        others = (_shape(rng, size, width, kind, shape.angle_deg + 90 * rng.integers(2)) for _ in range(3))
        shape = CrackShape(shape.strokes + tuple(other.strokes[0] for other in others))
    elif 0.5 < width < 5 and rng.random() < 0.12:
        shape = mesh_shape(rng, size, log_uniform(rng, max(16, 8 * width), 200), width, roughness=rng.uniform(0, 0.22))
    if kind == "rough" and rng.random() < 0.5 + width / 50:
        shape = weathering.chipped(rng, shape)
    share = coverage(shape.strokes, size)
    if width < 1.5 and kind == "rough" and rng.random() < 0.25:
        _draw_stained_trace(rng, light, share * wall)
    elif kind == "smooth" and width > 2 and rng.random() < 0.5:  # clean and fresh: only its shape tells it from a cable
        shade(light, blurred(share, rng.uniform(0.35, 1)) * wall, rng.uniform(0.06, 0.22))
    else:
        softest_px = 1.1 if width < 1.6 or rng.random() < 0.75 else 2.2
        _draw_opening(rng, light, shape, blurred(share, rng.uniform(0.35, softest_px)) * wall, width, kind)
    body = coverage([stroke.widened(by=0.6, at_least=1.8) for stroke in shape.strokes], size)
    planes.add_tight(targets, body * wall)


def _draw_opening(rng: Rng, light: Floats, shape: CrackShape, share: Floats, width_px: float, kind: str) -> None:
    depth = rng.uniform(0.45 if width_px < 4 else 0.6, 0.97)
    fading = log_uniform(rng, 0.06, 0.6) if width_px < 3 and kind == "rough" and rng.random() < 0.45 else 1
    weather = rng.random()
    if kind == "rough" and weather < 0.2:
        weathering.worn_lips(rng, light, shape, width_px)
    elif kind != "straight" and 0.2 < weather < 0.28:
        weathering.lime(rng, light, shape)
    share = np.minimum(1, plain_to_see(rng, light, fading * depth * share) / depth)
    if weather > 0.92 and width_px < 8 and fading == 1:
        weathering.wet_band(rng, light, shape)
    elif weather > 0.68:
        weathering.halo(rng, light, share, width_px)
    if rng.random() < (0.05 if kind == "straight" else 0.25):
        shade(light, np.roll(share, rng.integers(-2, 3, 2), (0, 1)), rng.uniform(1.1, 1.6))  # a lit lip
    if width_px > 4 and rng.random() < 0.7:
        weathering.open_up(rng, light, share, width_px, depth)
    else:
        dust = 1 - rng.uniform(0, 0.6 if width_px < 4 else 0.15) * blobs(rng, size_of(light), log_uniform(rng, 2.5, 25))
        shade(light, share * np.clip(dust, 0.15, 1 / depth), 1 - (depth if width_px < 6 else max(depth, 0.8)))


def _draw_stained_trace(rng: Rng, light: Floats, share: Floats) -> None:
    """A crack too fine to see, which shows by the dirt that it has drawn. Only its path tells it from a smudge."""
    trace = blurred(share, log_uniform(rng, 1, 3.2)) + rng.choice([0, 0.15]) * blurred(share, 0.7)
    patchy = np.exp(rng.uniform(0.15, 0.45) * clouds(rng, size_of(light), 70, 2, 0.9))
    depth = trace / (trace.max() + 1e-6) * log_uniform(rng, 0.05, 0.45)
    shade(
        light, np.minimum(plain_to_see(rng, light, depth) * patchy, 0.8), rng.choice([0, 0.3]) * np.array([1, 0.5, 0])
    )


def _draw_shadow_up_to(rng: Rng, light: Floats, shape: CrackShape) -> None:
    points = shape.strokes[0].points
    edge = np.linspace(points[0], points[-1], 9)
    edge += (points.mean(axis=0) - edge[4]) + rng.normal(0, rng.choice([0.3, 1.5]), 2)
    edge = edge[4] + (edge - edge[4]) * 20
    shade(light, blurred(one_side(edge, size_of(light)), log_uniform(rng, 0.7, 4)), log_uniform(rng, 0.25, 0.7))


def _shape(rng: Rng, size: Size, width: float, kind: str, angle_deg: float | None = None) -> CrackShape:
    if angle_deg is None:
        angle_deg = 90 * int(rng.integers(4)) if kind == "straight" and rng.random() < 0.5 else rng.uniform(0, 360)
    middle, direction = rng.uniform(0.2, 0.8, 2) * size, heading(angle_deg + rng.normal(0, 2))
    roughness, grain, variation = {
        "rough": ((0.11, 0.3), max(rng.uniform(2.5, 7), width * rng.uniform(0.4, 1)), (0.08, 0.45)),
        "smooth": ((0.07, 0.18), max(log_uniform(rng, 12, 60), width), (0.1, 0.22)),
        "straight": ((0.09, 0.25), max(rng.uniform(4, 12), width), (0.15, 0.45)),
    }[kind]
    return crack_shape(
        rng,
        middle - direction * size[0] * rng.uniform(0.15, 1.0),
        middle + direction * size[0] * rng.uniform(0.3, 1.0),
        width,
        roughness=rng.uniform(*roughness),
        grain=grain,
        sway=log_uniform(rng, 1.2, 4.5) if kind == "straight" else 48,
        width_variation=rng.uniform(*variation),
        taper=rng.random() < 0.4,
        branches=int(rng.choice([0, 0, 0, 1, 2])) * (kind != "straight"),
    )


def bare_wall(light: Floats) -> Floats:
    """0 on cables, gaps and fittings, which are far darker than the wall or full of bold edges, and 1 elsewhere."""
    shrunk = cv2.resize(light[..., 1], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    level = np.log(shrunk.clip(min=0) + 0.004)
    edges = cv2.blur(np.abs(level - cv2.blur(level, (5, 5))), (7, 7))
    is_wall = (cv2.blur(level, (3, 3)) > np.percentile(level, 80) - 1.9) & (edges < 0.4)
    return np.asarray(cv2.resize(is_wall.astype(np.float32), size_of(light)))


def plain_to_see(rng: Rng, light: Floats, depth: Floats) -> Floats:
    """Deepened where need be: a crack that the texture drowns would teach the network to guess."""
    if depth.max() <= 0:
        return depth
    grey, on_crack = light[..., 1], depth > depth.max() / 3
    texture = float(np.mean(np.abs(grey[on_crack] / (cv2.blur(grey, (7, 7))[on_crack] + 1e-3) - 1)))
    return depth * max(1, rng.uniform(0.6, 1) * (0.075 + 1.9 * texture) / float(np.median(depth[on_crack])))


def draw_look_alike(rng: Rng, light: Floats, targets: Floats) -> None:
    draw = list(LOOK_ALIKES)[rng.choice(len(LOOK_ALIKES), p=list(LOOK_ALIKES.values()))]
    hidden = draw(rng, light)
    if hidden is not None:
        planes.hide(targets, hidden > 0.5)

"""Cracks and look-alikes drawn onto a training crop, in linear light, with what they add to its targets."""

import cv2
import numpy as np

from crackline.geometry import Floats, heading
from crackline.io.colour import to_linear
from crackline.synth.cracks import CrackShape, crack_shape, mesh_shape
from crackline.synth.lookalikes import LOOK_ALIKES
from crackline.synth.lookalikes.drawing import blurred, one_side, size_of
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import shade
from crackline.train import targets as planes
from crackline.train.examples import Example

_SURROUND_PX = (41, 41)
_WIDTHS_PX = (0.3, 1.5), (1.5, 6), (6, 28)


def draw_crack(rng: Rng, light: Floats, targets: Floats) -> None:
    """Many hairlines, which the public sets lack, and many wide cracks, which matter most."""
    size = size_of(light)
    width = log_uniform(rng, *_WIDTHS_PX[rng.choice(3, p=(0.4, 0.3, 0.3))])
    odds = (0.7, 0.12, 0.18) if width < 1.5 else (0.28, 0.2, 0.52) if width < 6 else (0.55, 0.33, 0.12)
    kind = rng.choice(["rough", "smooth", "straight"], p=odds)
    shape = _shape(rng, size, width, kind)
    if kind == "straight" and width > 1.2 and rng.random() < 0.6:  # along a shadow's edge
        edge = np.linspace(shape.strokes[0].points[0], shape.strokes[0].points[-1], 9)
        edge += (shape.strokes[0].points.mean(axis=0) - edge[4]) + rng.normal(0, rng.choice([0.3, 1.5]), 2)
        edge = edge[4] + (edge - edge[4]) * 20
        shade(light, blurred(one_side(edge, size), log_uniform(rng, 0.7, 4)), log_uniform(rng, 0.25, 0.7))
    if kind == "straight" and rng.random() < 0.3:  # in a grid, as over reinforcing bars
        others = (_shape(rng, size, width, kind, shape.angle_deg + 90 * rng.integers(2)) for _ in range(3))
        shape = CrackShape(shape.strokes + tuple(other.strokes[0] for other in others))
    elif 0.5 < width < 5 and rng.random() < 0.12:
        shape = mesh_shape(rng, size, log_uniform(rng, 40, 200), width, roughness=rng.uniform(0, 0.22))
    share = blurred(
        coverage(shape.strokes, size), rng.uniform(0.35, 1.1 if width < 1.6 or rng.random() < 0.75 else 2.2)
    )
    depth = rng.uniform(0.45 if width < 4 else 0.6, 0.97)
    fading = log_uniform(rng, 0.1, 0.6) if width < 3 and kind == "rough" and rng.random() < 0.4 else 1
    share = np.minimum(1, _plain_to_see(rng, light, fading * depth * share) / depth)
    if rng.random() < 0.08 and width < 8 and fading == 1:
        _draw_wet_band(rng, light, shape)
    elif rng.random() < 0.3:
        _draw_halo(rng, light, share, width)
    if rng.random() < (0.08 if kind == "straight" else 0.25):
        shade(light, np.roll(share, rng.integers(-2, 3, 2), (0, 1)), rng.uniform(1.1, 1.6))  # a lit lip
    dust = 1 - rng.uniform(0, 0.6 if width < 4 else 0.15) * blobs(rng, size, log_uniform(rng, 2.5, 25))
    shade(light, share * np.clip(dust, 0.15, 1 / depth), 1 - depth)
    planes.add_tight(targets, coverage([stroke.widened(by=0.6, at_least=1.8) for stroke in shape.strokes], size))


def _shape(rng: Rng, size: Size, width: float, kind: str, angle_deg: float | None = None) -> CrackShape:
    if angle_deg is None:
        angle_deg = 90 * int(rng.integers(4)) if kind == "straight" and rng.random() < 0.5 else rng.uniform(0, 360)
    middle, direction = rng.uniform(0.2, 0.8, 2) * size, heading(angle_deg + rng.normal(0, 2))
    roughness, grain, variation = {
        "rough": ((0.11, 0.3), max(rng.uniform(2.5, 7), width * rng.uniform(0.4, 1)), (0.08, 0.45)),
        "smooth": ((0.05, 0.2), max(log_uniform(rng, 10, 90), width), (0.08, 0.25)),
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


def _draw_halo(rng: Rng, light: Floats, share: Floats, width_px: float) -> None:
    """Damp, dirt or lime along the crack, in patches."""
    patches = np.clip(1 + rng.uniform(0, 0.7) * blobs(rng, size_of(light), log_uniform(rng, 5, 60)), 0, 2)
    halo = np.clip(blurred(share, rng.uniform(2, 8)) * patches * 8 / width_px, 0, 1)
    shade(light, halo, log_uniform(rng, 0.6, 1.45))


def _draw_wet_band(rng: Rng, light: Floats, shape: CrackShape) -> None:
    """Water from the crack, with a sharp and ragged edge."""
    size, reach_px = size_of(light), log_uniform(rng, 3, 14)
    beside = blurred(coverage([stroke.widened(0, by=2) for stroke in shape.strokes], size), reach_px)
    wetness = beside * reach_px * np.exp(0.7 * clouds(rng, size, 90, 4)) - 0.4
    shade(light, np.clip(wetness * rng.uniform(2, 10), 0, 1), rng.uniform(0.25, 0.7))


def _plain_to_see(rng: Rng, light: Floats, depth: Floats) -> Floats:
    """Deepened where need be: a crack that the texture drowns would teach the network to guess."""
    if depth.max() <= 0:
        return depth
    grey, on_crack = light[..., 1], depth > depth.max() / 3
    texture = float(np.mean(np.abs(grey[on_crack] / (cv2.blur(grey, (7, 7))[on_crack] + 1e-3) - 1)))
    return depth * max(1, rng.uniform(0.6, 1) * (0.06 + 2 * texture) / float(np.median(depth[on_crack])))


def transplant_crack(rng: Rng, light: Floats, targets: Floats, donor: Example) -> None:
    """A real crack from another photo, shrunk and faded, and often pressed straighter.

    Most labelled cracks are bold ones on plain walls. This makes hairlines of them, on every surface that there is.
    """
    layer = _lifted(donor)
    if np.ptp(donor.crack_spots[:, 1]) > np.ptp(donor.crack_spots[:, 0]):
        layer = cv2.transpose(layer)
    zoom, squash = log_uniform(rng, 0.3, 1), log_uniform(rng, 0.3, 1) if rng.random() < 0.4 else 1
    size = max(2, round(zoom * layer.shape[1])), max(2, round(zoom * squash * layer.shape[0]))
    layer = cv2.resize(layer, size, interpolation=cv2.INTER_AREA)
    spots = np.argwhere(layer[..., 1] > 0.25)[:, ::-1]
    if not len(spots):
        return
    more = int(rng.uniform(0, 0.6) * layer.shape[1])
    layer = cv2.copyMakeBorder(layer, 0, 0, more, more, cv2.BORDER_REFLECT)
    angle = rng.uniform(0, 360)
    turn = np.array([heading(angle), heading(angle - 90) * rng.choice([-1, 1])])
    place = rng.uniform(0.25, 0.75, 2) * size_of(light) - turn @ (rng.choice(spots) + np.array([more, 0]))
    depth, label = cv2.split(
        cv2.warpAffine(layer, np.column_stack([turn, place]), size_of(light), flags=cv2.INTER_CUBIC)
    )
    if depth.max() > 0.1:
        if rng.random() < 0.2:
            _draw_halo(rng, light, np.maximum(depth, 0), 2)
        shade(light, np.minimum(_plain_to_see(rng, light, depth * log_uniform(rng, 0.15, 1.2)), 0.97), 0)
        planes.add_loose(targets, label > 0.25)


def _lifted(donor: Example) -> Floats:
    """Two planes: the share of the light that the crack takes, and its label."""
    grey = to_linear(donor.rgb)[..., 1]
    inside = cv2.dilate(donor.mask.astype(np.float32), np.ones((5, 5), np.uint8))
    surround = cv2.blur(grey * (1 - inside), _SURROUND_PX) / (cv2.blur(1 - inside, _SURROUND_PX) + 1e-4)
    depth = 1 - grey / (surround + 1e-3)
    texture = np.median(np.abs(depth[::4, ::4]))  # it would show as a band, and give the crack away
    depth = np.clip(depth - np.clip(depth, -1.5 * texture, texture), -0.2, 1)
    return np.dstack([depth * cv2.blur(inside, (3, 3)), donor.mask.astype(np.float32)])


def draw_look_alike(rng: Rng, light: Floats, targets: Floats) -> None:
    draw = list(LOOK_ALIKES)[rng.choice(len(LOOK_ALIKES), p=list(LOOK_ALIKES.values()))]
    hidden = draw(rng, light)
    if hidden is not None:
        planes.hide(targets, hidden > 0.5)

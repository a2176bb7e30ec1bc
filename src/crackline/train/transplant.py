"""Real cracks, lifted from their photos and laid onto others."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from crackline.geometry import Floats, Mask, heading
from crackline.io.colour import to_linear
from crackline.synth.lookalikes.drawing import blurred, size_of
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.surfaces import shade
from crackline.synth.weathering import halo
from crackline.train import targets as planes
from crackline.train.drawn import bare_wall, plain_to_see
from crackline.train.examples import Example

_SURROUND_PX = (41, 41)
_RULED_PX = 24  # kept on each side of a line that is ironed out
_WIDEST_RULED_PX = 7  # a wider one would still pass for a crack, and those must not be lost


def transplant_crack(rng: Rng, light: Floats, targets: Floats, donor: Example) -> None:
    """A real crack from another photo, shrunk and faded, and often pressed straighter.

    Most labelled cracks are bold ones on plain walls. This makes hairlines of them, on every surface that there is.
    """
    zoom, squash = log_uniform(rng, 0.3, 1), log_uniform(rng, 0.3, 1) if rng.random() < 0.4 else 1
    layer = _resized(_lifted(donor), zoom, zoom * squash)
    planes.add_loose(targets, _lay(rng, light, layer, log_uniform(rng, 0.06, 1.2)))


def transplant_ruled_line(rng: Rng, light: Floats, donor: Example) -> None:
    """A real crack with its zigzag ironed out, which is how a fin or a seam of the formwork looks.

    Rendered look-alikes alone would teach that whatever line has a real texture is a crack.
    """
    layer = _lifted(donor)
    layer = layer[:, layer[..., 1].any(axis=0)]
    darkness = np.cumsum(np.maximum(layer[..., 0], 0) ** 2 + 1e-6, axis=0)
    rows, foot = np.arange(len(layer)) + 0.5, rng.uniform(0.1, 0.5)
    feet = gaussian_filter1d([np.interp(foot * each[-1], each, rows) for each in darkness.T], rng.uniform(0.5, 3))
    x, y = np.meshgrid(np.arange(len(feet), dtype=np.float32), np.arange(-_RULED_PX, _RULED_PX + 1))
    ruled = cv2.remap(layer, x, (y + feet).astype(np.float32), cv2.INTER_CUBIC)
    width_px = np.mean(np.sum(ruled[..., 0] > ruled[..., 0].max(axis=0) / 2, axis=0))
    across = log_uniform(rng, 0.45, 1.1) * _WIDEST_RULED_PX / max(width_px, _WIDEST_RULED_PX)
    ruled = _resized(np.hstack([ruled, ruled[:, ::-1]]), log_uniform(rng, 0.7, 1.6), across)
    if rng.random() < 0.6:  # one side is lit
        shadow = np.maximum(ruled[..., 0], 0)
        ruled[..., 0] -= rng.uniform(0.3, 1) * np.maximum(np.roll(shadow, -rng.integers(2, 4), 0) - 2 * shadow, 0)
    _lay(rng, light, ruled, log_uniform(rng, 0.5, 1.5))


def _resized(layer: Floats, along: float, across: float) -> Floats:
    size = max(2, round(along * layer.shape[1])), max(2, round(across * layer.shape[0]))
    return cv2.resize(layer, size, interpolation=cv2.INTER_AREA)


def _lay(rng: Rng, light: Floats, layer: Floats, strength: float) -> Mask:
    """Anywhere, and at any angle. Returns where its label lies."""
    spots, nowhere = np.argwhere(layer[..., 1] > 0.25)[:, ::-1], np.zeros(light.shape[:2], bool)
    if not len(spots):
        return nowhere
    more = int(rng.uniform(0, 0.6) * layer.shape[1])
    layer = cv2.copyMakeBorder(layer, 0, 0, more, more, cv2.BORDER_REFLECT)
    angle = rng.uniform(0, 360)
    turn = np.array([heading(angle), heading(angle - 90) * rng.choice([-1, 1])])
    place = rng.uniform(0.25, 0.75, 2) * size_of(light) - turn @ (rng.choice(spots) + np.array([more, 0]))
    depth, label = cv2.split(
        cv2.warpAffine(layer, np.column_stack([turn, place]), size_of(light), flags=cv2.INTER_CUBIC)
    )
    wall = bare_wall(light)
    depth = wall * (blurred(depth, rng.uniform(0.6, 1.6)) if rng.random() < 0.25 else depth)
    if depth.max() <= 0.1:
        return nowhere
    depth = np.minimum(plain_to_see(rng, light, depth * strength), 0.97)
    if rng.random() < 0.25:
        halo(rng, light, np.maximum(depth, 0), 2)
    shade(light, depth, 0)
    return np.asarray(label * wall > 0.25)


def _lifted(donor: Example) -> Floats:
    """Two planes: the share of the light that the crack takes, and its label. It runs from left to right."""
    grey = to_linear(donor.rgb)[..., 1]
    inside = cv2.dilate(donor.mask.astype(np.float32), np.ones((5, 5), np.uint8))
    surround = cv2.blur(grey * (1 - inside), _SURROUND_PX) / (cv2.blur(1 - inside, _SURROUND_PX) + 1e-4)
    depth = 1 - grey / (surround + 1e-3)
    texture = np.median(np.abs(depth[::4, ::4]))  # it would show as a band, and give the crack away
    depth = np.clip(depth - np.clip(depth, -1.5 * texture, texture), -0.2, 1)
    layer = np.dstack([depth * cv2.blur(inside, (3, 3)), donor.mask.astype(np.float32)])
    return cv2.transpose(layer) if np.ptp(donor.crack_spots[:, 1]) > np.ptp(donor.crack_spots[:, 0]) else layer

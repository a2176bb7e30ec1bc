"""Real cracks, lifted from their photos and laid onto others."""

import cv2
import numpy as np

from crackline.geometry import Floats, heading
from crackline.io.colour import to_linear
from crackline.synth.lookalikes.drawing import blurred, size_of
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.surfaces import shade
from crackline.synth.weathering import halo
from crackline.train import targets as planes
from crackline.train.drawn import bare_wall, plain_to_see
from crackline.train.examples import Example

_SURROUND_PX = (41, 41)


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
    wall = bare_wall(light)
    depth = wall * (blurred(depth, rng.uniform(0.6, 1.6)) if rng.random() < 0.25 else depth)
    if depth.max() > 0.1:
        depth = np.minimum(plain_to_see(rng, light, depth * log_uniform(rng, 0.06, 1.2)), 0.97)
        if rng.random() < 0.25:
            halo(rng, light, np.maximum(depth, 0), 2)
        shade(light, depth, 0)
        planes.add_loose(targets, label * wall > 0.25)


def _lifted(donor: Example) -> Floats:
    """Two planes: the share of the light that the crack takes, and its label."""
    grey = to_linear(donor.rgb)[..., 1]
    inside = cv2.dilate(donor.mask.astype(np.float32), np.ones((5, 5), np.uint8))
    surround = cv2.blur(grey * (1 - inside), _SURROUND_PX) / (cv2.blur(1 - inside, _SURROUND_PX) + 1e-4)
    depth = 1 - grey / (surround + 1e-3)
    texture = np.median(np.abs(depth[::4, ::4]))  # it would show as a band, and give the crack away
    depth = np.clip(depth - np.clip(depth, -1.5 * texture, texture), -0.2, 1)
    return np.dstack([depth * cv2.blur(inside, (3, 3)), donor.mask.astype(np.float32)])

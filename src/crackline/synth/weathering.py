"""What years of weather do along a crack. Each function draws on linear light, in place."""

import numpy as np

from crackline.geometry import Floats, heading, normals
from crackline.synth.cracks import CrackShape
from crackline.synth.lookalikes.drawing import blurred, size_of
from crackline.synth.noise import Rng, blobs, clouds, log_uniform, wobble
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import paint, shade, shade_relief


def chipped(rng: Rng, shape: CrackShape) -> CrackShape:
    """Each edge breaks on its own, in crumbs and now and then a chip."""

    def loss(stroke: Stroke) -> Floats:
        count, width = len(stroke.points), float(stroke.widths.mean())
        crumbs = rng.uniform(0.03, 0.14) * wobble(rng, count, 2 + width * rng.uniform(0.1, 0.4))
        chips = np.maximum(wobble(rng, count, 4 + width * rng.uniform(0.6, 2)) - rng.uniform(0.8, 2), 0)
        return np.asarray(stroke.widths * np.maximum(crumbs + rng.uniform(0.2, 0.9) * chips, -0.3))

    def broken(stroke: Stroke) -> Stroke:
        left, right = loss(stroke), loss(stroke)
        return Stroke(
            stroke.points + normals(stroke.points) * (left - right)[:, None] / 2, stroke.widths + left + right
        )

    return CrackShape(tuple(map(broken, shape.strokes)))


def _beside(light: Floats, shape: CrackShape, reach_px: float) -> Floats:
    """About 1 on the crack's line, and a half at `reach_px` from it."""
    line = coverage([stroke.widened(0, by=2) for stroke in shape.strokes], size_of(light))
    return np.asarray(1.25 * reach_px * blurred(line, reach_px))


def halo(rng: Rng, light: Floats, share: Floats, width_px: float) -> None:
    """Damp, dirt or lime along the crack, in patches."""
    patches = np.clip(1 + rng.uniform(0, 0.7) * blobs(rng, size_of(light), log_uniform(rng, 5, 60)), 0, 2)
    band = np.clip(blurred(share, rng.uniform(2, 8)) * patches * 8 / width_px, 0, 1)
    shade(light, band, log_uniform(rng, 0.6, 1.45))


def wet_band(rng: Rng, light: Floats, shape: CrackShape) -> None:
    """Water from the crack, with a sharp and ragged edge."""
    wetness = _beside(light, shape, log_uniform(rng, 3, 20)) * np.exp(0.7 * clouds(rng, size_of(light), 90, 4)) - 0.5
    shade(light, np.clip(wetness * rng.uniform(2, 10), 0, 1), rng.uniform(0.25, 0.7))


def lime(rng: Rng, light: Floats, shape: CrackShape) -> None:
    """The crust that seeping water leaves, white or rusty."""
    size = size_of(light)
    crust = _beside(light, shape, log_uniform(rng, 2, 16)) * np.exp(0.6 * clouds(rng, size, 60, 3, 0.8)) - 0.45
    rust = rng.choice([0, 0, rng.uniform(0, 0.5)])
    colour = min(0.9, float(light.mean()) * rng.uniform(1.4, 3)) * np.array([1, 1 - rust / 2, 1 - rust])
    paint(light, np.clip(crust * rng.uniform(1, 5), 0, rng.uniform(0.4, 0.9)), colour)


def worn_lips(rng: Rng, light: Floats, shape: CrackShape, width_px: float) -> None:
    """A broken furrow that the crack lies in, lit from one side."""
    size, reach_px = size_of(light), (1.5 + width_px / 2) * log_uniform(rng, 0.8, 2.5)
    furrow = _beside(light, shape, reach_px) * np.exp(0.7 * clouds(rng, size, 12 * reach_px, 3, 0.85)) - 0.55
    shade_relief(rng, light, -blurred(np.sqrt(np.maximum(furrow, 0)), 0.8), rng.uniform(0.25, 0.9))


def open_up(rng: Rng, light: Floats, share: Floats, width_px: float, depth: float) -> None:
    """Put a wide crack's inside in the wall's place: a shadow shows the wall's texture, and a crack does not."""
    size = size_of(light)
    rubble = np.exp(rng.uniform(0, 0.8) * clouds(rng, size, 3 * width_px, 2, 0.8))
    lit_face = np.clip(share - np.roll(share, (heading(rng.uniform(0, 360)) * width_px / 3).astype(int), (0, 1)), 0, 1)
    brightness = (
        (1 - depth) ** 1.4 * rubble * (1 + rng.choice([0, rng.uniform(0, 2)]) * blurred(lit_face, 1 + width_px / 8))
    )
    inside = light.mean(axis=(0, 1)) * np.minimum(brightness, 0.85)[..., None]
    paint(light, share, inside)

"""What people and the weather leave on a wall."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from crackline.geometry import Floats, Points, heading, normals, resample
from crackline.synth.lookalikes.drawing import blurred, crossing_line, one_side, size_of, swung_line
from crackline.synth.noise import Rng, blobs, clouds, log_uniform, wobble
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import paint, shade, shade_relief


def chalk(rng: Rng, light: Floats) -> None:
    """Chalk, crayon and marker: loops, strokes and figures."""
    size = size_of(light)
    width = log_uniform(rng, 1.5, 9)
    if rng.random() < 0.35:
        canvas = np.zeros(size[::-1], np.uint8)
        text = "".join(rng.choice(list("0123456789.=-/LWKRSmx"), rng.integers(2, 9)))
        origin = (int(rng.uniform(-0.1, 0.5) * size[0]), int(rng.uniform(0.2, 1) * size[1]))
        cv2.putText(
            canvas,
            text,
            origin,
            int(rng.integers(8)),
            log_uniform(rng, 0.5, 4),
            255,
            round(width / 2 + 0.5),
            cv2.LINE_AA,
        )
        share, may_be_black = canvas.astype(np.float32) / 255, True
    else:
        count = int(rng.uniform(80, 500))
        curl = rng.choice([0, rng.uniform(0.015, 0.05)])
        turn = rng.uniform(0, 6.3) + rng.uniform(0.1, 0.9) * wobble(rng, count, 50) + curl * np.arange(count)
        line = rng.uniform(0.2, 0.8, 2) * size + np.cumsum(np.column_stack([np.cos(turn), np.sin(turn)]), axis=0)
        # A black stroke that merely wanders cannot be told from a crack, even by eye.
        share, may_be_black = coverage([Stroke.uniform(resample(line, 2), width)], size), curl > 0
    inks = [(0.85, 0.85, 0.8), (0.04, 0.15, 0.6), (0.5, 0.03, 0.03), (0.8, 0.65, 0.08), (0.05, 0.35, 0.15), (0.03,) * 3]
    ink = np.array(inks[rng.integers(5 + may_be_black)]) * min(1.2, 3 * float(light.mean()))
    grain = np.clip(0.9 + rng.uniform(0, 0.5) * blobs(rng, size, 2), 0, 1)
    paint(light, blurred(share, 0.6) * grain * rng.uniform(0.45, 1), ink)


def marker(rng: Rng, light: Floats) -> None:
    """A felt pen's tick or squiggle: evenly wide, and thin enough in colour for the wall to show through."""
    size, width_px = size_of(light), log_uniform(rng, 3, 40)
    if rng.random() < 0.35:
        line = _squiggle(rng, width_px) + rng.uniform(0.25, 0.75, 2) * size
    else:
        line, half_length = crossing_line(rng, size, rng.normal(0, 0.15)), int(rng.uniform(25, 160))
        line = line[len(line) // 2 - half_length : len(line) // 2 + half_length]
        line += normals(line) * rng.uniform(0, 2) * wobble(rng, len(line), 90)[:, None]
    share = blurred(coverage([Stroke.uniform(line, width_px)], size), rng.uniform(0.5, 1.3))
    skipped = np.clip(blobs(rng, size, log_uniform(rng, 2, 9)) - rng.uniform(-0.3, 3), 0, 0.8)  # the pits of the wall
    is_coloured = rng.random() < 0.5
    ink = log_uniform(rng, 0.2 if width_px < 6 and not is_coloured else 0.06, 0.6)
    shade(light, share * (1 - skipped), ink ** np.exp(rng.normal(0, 0.7 if is_coloured else 0.05, 3)))


def _squiggle(rng: Rng, width_px: float) -> Points:
    """A few strokes of a letter or an arrow, round the origin: straight runs, and tight turns between them."""
    runs = rng.integers(2, 6)
    turns = rng.uniform(0, 6.3) + np.cumsum(rng.uniform(0.8, 2.6, runs) * rng.choice([-1, 1], runs))
    turn = gaussian_filter1d(np.repeat(turns, (width_px * rng.uniform(2.5, 9, runs)).astype(int)), 0.7 * width_px)
    line = np.cumsum(np.column_stack([np.cos(turn), np.sin(turn)]), axis=0)
    return np.asarray(line - line.mean(axis=0))


def graffiti(rng: Rng, light: Floats) -> None:
    """Spray paint: bold, swung strokes, some with an outline."""
    size = size_of(light)
    for _ in range(rng.integers(1, 4)):
        stroke, width = np.zeros(size[::-1], np.uint8), log_uniform(rng, 4, 70)
        line = swung_line(rng, size, rng.uniform(150, 900), 25 + 2 * width)[::3].round().astype(np.int32)
        cv2.polylines(stroke, [line], False, 255, round(width), cv2.LINE_AA)
        share = blurred(stroke.astype(np.float32) / 255, 0.6 + min(width, 25) * rng.uniform(0.05, 0.25))
        mist = 4 * share * (1 - share)
        share = np.clip(share + rng.uniform(0, 0.3) * mist * blobs(rng, size, 2), 0, 1)
        colour = rng.uniform(0.1, 1, 3) ** 3 if rng.random() < 0.7 else log_uniform(rng, 0.02, 1)
        # The wall's texture still shows through paint.
        shade(light, share * rng.uniform(0.6, 1), np.minimum(0.7 * colour / (light.mean(axis=(0, 1)) + 0.02), 3))
        if width > 15 and rng.random() < 0.3:
            shade(light, mist**2, 0.1)


def paintwork(rng: Rng, light: Floats) -> None:
    """A broad coat, brushed up to a line or sprayed: black, grey or a strong colour."""
    size = size_of(light)
    if rng.random() < 0.4:
        share = one_side(crossing_line(rng, size, rng.normal(0, 0.2)), size)
    else:
        stroke, width = np.zeros(size[::-1], np.uint8), size[0] * log_uniform(rng, 0.07, 0.35)
        line = swung_line(rng, size, size[0] * rng.uniform(1, 3), 2 * width)[::3].round().astype(np.int32)
        share = cv2.polylines(stroke, [line], False, 1, round(width)).astype(np.float32)
    share = blurred(share, log_uniform(rng, 0.6, 5))
    share = np.clip(share + 1.5 * share * (1 - share) * blobs(rng, size, 2), 0, 1)
    colour = np.roll((rng.uniform(0.3, 1), 0.08, rng.uniform(0.2, 1)), rng.integers(3))
    shade(light, share, colour if rng.random() < 0.5 else log_uniform(rng, 0.02, 0.15))


def flaking(rng: Rng, light: Floats) -> None:
    """Paint or render that has come away in ragged flakes, or a patchy coat. The wall beneath is whole."""
    size = size_of(light)
    field = clouds(rng, size, size[0] * log_uniform(rng, 0.08, 0.7), 1.5, rng.uniform(0.55, 0.85))
    share = np.clip((field - rng.uniform(-1, 0.8)) * log_uniform(rng, 2, 25), 0, 1)
    tint = np.exp(rng.normal(0, rng.choice([0.02, 0.3]), 3))
    coat = cv2.addWeighted(light, 0.3, cv2.blur(light, (41, 41)), 0.7, 0) * log_uniform(rng, 0.8, 2.6) * tint
    paint(light, share, coat)
    shade_relief(rng, light, blurred(share, 0.7), rng.uniform(0, 0.4))


def scratch(rng: Rng, light: Floats) -> None:
    """Scuffs, trowel marks, hairs and cobwebs: thin and smooth, and as often pale as dark."""
    size = size_of(light)
    line = swung_line(rng, size, log_uniform(rng, 40, 500), rng.uniform(150, 900))
    lines = [line + rng.normal(0, 12, 2) for _ in range(rng.choice([1, 1, 2, 5]))]
    strokes = [Stroke.uniform(each[: rng.integers(30, len(each) + 1)], log_uniform(rng, 0.7, 3)) for each in lines]
    worn = np.clip(0.9 + rng.uniform(0, 0.5) * blobs(rng, size, log_uniform(rng, 3, 30)), 0, 1)
    transmitted = rng.uniform(1.15, 2) if rng.random() < 0.55 else rng.uniform(0.35, 0.85)
    shade(light, blurred(coverage(strokes, size), rng.uniform(0.5, 1.2)) * worn, transmitted)


def stain(rng: Rng, light: Floats) -> None:
    """Leaks that run down a wall, and damp or peeled patches, whose ragged edges are steps and not slots."""
    size = size_of(light)
    if rng.random() < 0.5:
        field = blobs(rng, size, log_uniform(rng, 5, 30), rng.uniform(120, 400)) + 0.25 * clouds(rng, size, 40, 3)
        share = np.clip((field - rng.uniform(0.2, 1.2)) * rng.uniform(0.6, 1.5), 0, 1)
    else:
        share = np.clip(
            (clouds(rng, size, rng.uniform(50, 200), 2) - rng.uniform(0, 1)) * log_uniform(rng, 2, 30), 0, 1
        )
    rust = rng.choice([0, rng.uniform(0, 0.35)])
    shade(light, share, log_uniform(rng, 0.25, 1.7) * np.array([1 + rust, 1, 1 - rust]))


def drip(rng: Rng, light: Floats) -> None:
    """A run of water, rust or tar: smooth, sharp-edged and nearly straight."""
    size = size_of(light)
    start = rng.uniform(0.1, 0.9, 2) * size
    line = resample(np.array([start, start + heading(rng.uniform(0, 360)) * rng.uniform(30, 400)]), 1)
    line += normals(line) * rng.uniform(0, 2) * wobble(rng, len(line), 70)[:, None]
    swell = np.exp(0.2 * wobble(rng, len(line), 30)) * np.sin(np.linspace(0.3, 3.1, len(line))) ** 0.4
    share = coverage([Stroke(line, log_uniform(rng, 3, 40) * swell)], size)
    rust = rng.choice([0, rng.uniform(0, 0.5)])
    shade(light, blurred(share, rng.uniform(0.9, 3)), rng.uniform(0.15, 0.8) * np.array([1 + rust, 1, 1 - rust]))


def tide_marks(rng: Rng, light: Floats) -> None:
    """Runs of water that have dried. Each leaves its dirt along both edges, as two thin, wavering, brown lines."""
    size, line = size_of(light), crossing_line(rng, size_of(light))
    sideways, runs = normals(line), np.zeros(light.shape[:2], np.float32)
    for _ in range(rng.choice([1, 1, 2, 3])):
        middle = rng.normal(0, 30) + rng.uniform(1, 5) * wobble(rng, len(line), 90)
        half_px, grain_px = log_uniform(rng, 3, 22), log_uniform(rng, 10, 40)
        left, right = (
            line
            + sideways * (middle + side * half_px + rng.uniform(0.5, 2) * wobble(rng, len(line), grain_px))[:, None]
            for side in (-1, 1)
        )
        outline = np.vstack([left, right[::-1]]) * 16
        runs = np.maximum(runs, cv2.fillPoly(0 * runs, [outline.astype(np.int32)], 1, shift=4))
    inside = blurred(runs, rng.uniform(0.8, 1.8))
    rim = (4 * inside * (1 - inside)) ** 2 * np.clip(1 + 0.4 * blobs(rng, size, log_uniform(rng, 8, 60)), 0, 1.3)
    brown = 1 + rng.uniform(0.15, 0.7) * np.array([-1, 0, 1])
    shade(light, inside, rng.uniform(0.88, 1.08) ** brown)
    shade(light, rim / 1.3, rng.uniform(0.35, 0.8) ** brown)

"""Things on a wall that are mistaken for cracks.

Each function draws on linear light in place and returns the share of each pixel that it hides, if it hides any.
"""

from collections.abc import Callable

import cv2
import numpy as np

from crackline.geometry import Floats, Points, heading, normals, resample
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform, wobble
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import add_pores, grow_twig, paint, shade

LookAlike = Callable[[Rng, Floats], Floats | None]


def _size(light: Floats) -> Size:
    return light.shape[1], light.shape[0]


def _blurred(share: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(share, (0, 0), sigma_px)


def _crossing_line(rng: Rng, size: Size, sag: float = 0.0) -> Points:
    """A line right across the picture, more often than not near level or plumb."""
    angle = rng.uniform(0, 180) if rng.random() < 0.4 else 90 * rng.integers(2) + rng.normal(0, 2)
    reach = float(np.hypot(*size))
    along = np.arange(-reach, reach)
    line = rng.uniform(0.1, 0.9, 2) * size + np.outer(along, heading(angle))
    return np.asarray(line + np.outer(sag * along**2 / reach, heading(angle + 90)))


def _one_side(line: Points, size: Size) -> Floats:
    side = np.zeros(size[::-1], np.uint8)
    far = line[[-1, 0]] + 3 * max(size) * normals(line)[len(line) // 2]
    cv2.fillPoly(side, [np.vstack([line[::8], far]).round().astype(np.int32)], 255, cv2.LINE_AA)
    return side.astype(np.float32) / 255


def joint(rng: Rng, light: Floats) -> None:
    """Formwork lines and panel joints: straight, however ragged and dirty."""
    size = _size(light)
    for _ in range(rng.choice([1, 1, 2, 3])):
        line = _crossing_line(rng, size, rng.normal(0, 0.006))
        if rng.random() < 0.25:
            line = line[: int(len(line) * rng.uniform(0.5, 0.7))]
        width = log_uniform(rng, 0.5, 20)
        ragged = wobble(rng, len(line), rng.uniform(2, 10)) * rng.uniform(0, 0.25 + 0.06 * width)
        swell = np.exp(rng.uniform(0, 0.5) * wobble(rng, len(line), log_uniform(rng, 4, 60)))
        groove = Stroke(line + ragged[:, None] * normals(line), width * swell)
        dirt = np.clip(1 + rng.uniform(0, 0.6) * blobs(rng, size, log_uniform(rng, 6, 60)), 0, 1)
        share = _blurred(coverage([groove], size), log_uniform(rng, 0.4, 2)) * dirt
        shade(light, share, rng.uniform(0.05, 0.7))
        if rng.random() < 0.4:
            shade(
                light,
                np.roll(share, (normals(line)[0, ::-1] * (width + 1)).round().astype(int), (0, 1)),
                rng.uniform(1.1, 1.7),
            )
        if rng.random() < 0.3:
            shade(light, np.clip(3 * _blurred(share, rng.uniform(3, 7)), 0, 1), rng.uniform(0.6, 1.3))
        if rng.random() < 0.4:
            shade(light, _one_side(line, size), rng.uniform(0.7, 1.3))


def cable(rng: Rng, light: Floats) -> Floats:
    """Smooth, evenly wide, with a sheen, a shadow and clips."""
    size = _size(light)
    line = _crossing_line(rng, size, rng.normal(0, 0.25))
    line += normals(line) * (rng.uniform(0, 4) * np.sin(np.arange(len(line)) / rng.uniform(45, 110)))[:, None]
    width = log_uniform(rng, 1.2, 50)
    sideways = normals(line)[len(line) // 2]
    wires = [Stroke.uniform(line + i * 1.2 * width * sideways, width) for i in range(rng.choice([1, 1, 1, 2, 3]))]
    share = _blurred(coverage(wires, size), rng.uniform(0.4, 1.0))
    drop = (sideways[::-1] * rng.uniform(0.3, 1.5) * (width + 2)).round().astype(int)
    shade(
        light, _blurred(np.roll(share, drop, (0, 1)), 0.8 + min(width, 12) * rng.uniform(0.1, 0.5)), rng.uniform(0.3, 1)
    )
    colour = log_uniform(rng, 0.004, 0.5) * np.exp(rng.normal(0, rng.choice([0.08, 0.08, 0.7]), 3))
    paint(light, share, colour)
    if width > 3 and rng.random() < 0.75:
        sheen = coverage([wire.widened(0.2).shifted(-0.15 * width * sideways) for wire in wires], size)
        paint(light, _blurred(sheen, 0.12 * width) * rng.uniform(0.1, 0.9), colour * 2 + 0.1)
    if rng.random() < 0.5:
        stations = line[rng.integers(100) :: rng.integers(90, 260)]
        reach = (width + rng.uniform(3, 14)) * sideways
        clips = coverage([Stroke.uniform(np.array([at - reach, at + reach]), 2 + width / 2) for at in stations], size)
        paint(light, clips, log_uniform(rng, 0.005, 0.4))
        share = np.maximum(share, clips)
    return share


def twig_shadow(rng: Rng, light: Floats) -> None:
    """Soft-edged, lit by the sky, and with the wall's texture still showing inside."""
    size = _size(light)
    shadow = np.zeros(size[::-1], np.uint8)
    width = log_uniform(rng, 4, 50)
    for _ in range(rng.integers(1, 4)):
        root = rng.uniform(0, size)
        towards = np.array(size) / 2 - root
        grow_twig(
            rng,
            shadow,
            root - towards,
            np.degrees(np.arctan2(-towards[1], towards[0])) + rng.normal(0, 25),
            width,
            [255],
        )
    blue = rng.uniform(0, 0.35)
    share = _blurred(shadow.astype(np.float32) / 255, max(1.3, width * rng.uniform(0.13, 0.35)))
    shade(light, share, rng.uniform(0.25, 0.7) * np.array([1 - blue, 1, 1 + blue]))


def chalk(rng: Rng, light: Floats) -> None:
    """Chalk, crayon and marker: loops, strokes and figures."""
    size = _size(light)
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
    paint(light, _blurred(share, 0.6) * grain * rng.uniform(0.45, 1), ink)


def marker(rng: Rng, light: Floats) -> None:
    """A broad felt pen's stroke: even, straight or nearly, and thin enough in colour for the wall to show through."""
    size = _size(light)
    line = _crossing_line(rng, size, rng.normal(0, 0.15))
    half_length = int(rng.uniform(40, 160))
    stroke = Stroke.uniform(line[len(line) // 2 - half_length : len(line) // 2 + half_length], log_uniform(rng, 5, 16))
    ink = rng.uniform(0.22, 0.6) ** np.exp(rng.normal(0, rng.choice([0.02, 0.7]), 3))
    shade(light, _blurred(coverage([stroke], size), rng.uniform(0.5, 1.3)), ink)


def stain(rng: Rng, light: Floats) -> None:
    """Leaks that run down a wall, and damp or peeled patches, whose ragged edges are steps and not slots."""
    size = _size(light)
    if rng.random() < 0.5:
        field = blobs(rng, size, log_uniform(rng, 5, 30), rng.uniform(120, 400)) + 0.25 * clouds(rng, size, 40, 3)
        share = np.clip((field - rng.uniform(0.2, 1.2)) * rng.uniform(0.6, 1.5), 0, 1)
    else:
        share = np.clip(
            (clouds(rng, size, rng.uniform(50, 200), 2) - rng.uniform(0, 1)) * log_uniform(rng, 2, 30), 0, 1
        )
    rust = rng.choice([0, rng.uniform(0, 0.35)])
    shade(light, share, log_uniform(rng, 0.25, 1.7) * np.array([1 + rust, 1, 1 - rust]))


def pits(rng: Rng, light: Floats) -> None:
    """Air voids and tie holes."""
    many = rng.random() < 0.6
    add_pores(rng, light, int(rng.integers(20, 150) if many else rng.integers(1, 6)), 6 if many else 45)


def border(rng: Rng, light: Floats) -> Floats:
    """The edge of a member, or the blank margin of a stitched picture."""
    size = _size(light)
    if rng.random() < 0.5:
        share = _blurred(_one_side(_crossing_line(rng, size), size), rng.uniform(0.3, 1.5))
        share = 1 - share if share.mean() > 0.5 else share
    else:
        left, top, right, bottom = (rng.uniform(1, 25, 4) * (rng.random(4) < 0.5)).astype(int)
        share = np.ones(size[::-1], np.float32)
        share[top : size[1] - bottom, left : size[0] - right] = 0
    paint(light, share, rng.choice([0, 0, 1, rng.uniform(0, 0.1)]))
    return share


def fitting(rng: Rng, light: Floats) -> Floats:
    """Plates, brackets, rings and recesses: made things, with regular outlines and a line of shadow along them."""
    size = _size(light)
    hidden = np.zeros(size[::-1], np.float32)
    middle, extent, angle = (
        rng.uniform(0.1, 0.9, 2) * size,
        log_uniform(rng, 15, 170),
        rng.choice([0, rng.uniform(0, 180)]),
    )
    for _ in range(rng.integers(1, 5)):
        box = (tuple(middle), (extent, extent * rng.uniform(0.25, 1)), angle)
        outline = np.zeros(size[::-1], np.uint8)
        if rng.random() < 0.4:
            cv2.ellipse(outline, box, 255, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(outline, cv2.boxPoints(box).round().astype(np.int32), 255, cv2.LINE_AA)
        share = np.clip(3 * _blurred(outline.astype(np.float32) / 255, rng.uniform(0.6, 4)) - 1, 0, 1)
        rim = _blurred(np.roll(share, rng.integers(-3, 4, 2), (0, 1)), rng.uniform(0.7, 4))
        shade(light, np.clip(3 * np.abs(rim - share), 0, 1), rng.uniform(0.05, 0.8))
        if rng.random() < 0.5:
            paint(light, share, log_uniform(rng, 0.01, 0.6) * np.exp(rng.normal(0, 0.2, 3)))
            hidden = np.maximum(hidden, share)
        middle, extent = middle + rng.normal(0, 0.2 * extent, 2), extent * rng.uniform(0.3, 0.9)
    return hidden


def ruler(rng: Rng, light: Floats) -> Floats:
    """A tape or a rule, held beside the crack."""
    size = _size(light)
    line = _crossing_line(rng, size)
    line = line[: int(len(line) * rng.uniform(0.5, 1))]
    width, sideways = log_uniform(rng, 12, 90), normals(line)[0]
    share = _blurred(coverage([Stroke.uniform(line[[0, -1]], width)], size), 0.7)
    drop = (sideways[::-1] * rng.uniform(-5, 5)).round().astype(int)
    shade(light, _blurred(np.roll(share, drop, (0, 1)), rng.uniform(0.7, 3)), rng.uniform(0.1, 0.8))
    faces = [(0.7, 0.55, 0.05), (0.8, 0.8, 0.78), (0.3, 0.3, 0.32), (0.45, 0.3, 0.12)]
    paint(light, share, np.array(faces[rng.integers(len(faces))]) * rng.uniform(0.4, 1.1))
    ink = np.zeros(size[::-1], np.uint8)
    for mark, at in enumerate(line[:: max(2, round(width * rng.uniform(0.06, 0.2)))]):
        for side in (-0.5, 0.5):
            ends = at + np.outer([side, side * (0.4 if mark % 5 == 0 else 0.65)], sideways) * width
            cv2.polylines(ink, [ends.round().astype(np.int32)], False, 255, 1, cv2.LINE_AA)
        if mark % 10 == 0:
            cv2.putText(ink, str(mark // 10), at.round().astype(int).tolist(), 0, width / 80, 255, 1, cv2.LINE_AA)
    shade(light, _blurred(ink.astype(np.float32) / 255, 0.6) * share, 0.05)
    return share


def drip(rng: Rng, light: Floats) -> None:
    """A run of water or tar: smooth, sharp-edged and nearly straight."""
    size = _size(light)
    start = rng.uniform(0.1, 0.9, 2) * size
    line = resample(np.array([start, start + heading(rng.uniform(0, 360)) * rng.uniform(30, 220)]), 1)
    line += normals(line) * rng.uniform(0, 2) * wobble(rng, len(line), 70)[:, None]
    swell = np.exp(0.2 * wobble(rng, len(line), 30)) * np.sin(np.linspace(0.3, 3.1, len(line))) ** 0.4
    share = coverage([Stroke(line, log_uniform(rng, 6, 40) * swell)], size)
    shade(light, _blurred(share, rng.uniform(0.7, 3)), rng.uniform(0.15, 0.7))


LOOK_ALIKES: dict[LookAlike, float] = {
    joint: 0.22,
    cable: 0.14,
    twig_shadow: 0.12,
    chalk: 0.08,
    marker: 0.08,
    stain: 0.1,
    fitting: 0.09,
    pits: 0.04,
    ruler: 0.04,
    drip: 0.04,
    border: 0.05,
}
"""Each look-alike, with how often training draws it."""

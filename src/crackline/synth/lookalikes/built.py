"""Lines that a structure was built with, and things that are fixed to it."""

import cv2
import numpy as np

from crackline.geometry import Floats, Points, heading, normals
from crackline.synth.lookalikes.drawing import blurred, crossing_line, one_side, size_of
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform, wobble
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import add_pores, paint, shade


def joint(rng: Rng, light: Floats) -> None:
    """Panel joints, saw cuts and gaps between members. However dirty or chipped, they run along a ruled line."""
    size = size_of(light)
    for _ in range(rng.choice([1, 1, 2, 3])):
        line = crossing_line(rng, size, rng.normal(0, 0.006))
        if rng.random() < 0.25:
            line = line[: int(len(line) * rng.uniform(0.5, 0.7))]
        width = log_uniform(rng, 0.5, 40)
        swell = rng.uniform(0, 0.12) * wobble(rng, len(line), log_uniform(rng, 3, 100))
        chips = np.maximum(wobble(rng, len(line), rng.uniform(3, 15)) - rng.uniform(1, 3), 0) * (2 + width / 3)
        groove = Stroke(line + chips[:, None] / 2 * normals(line), width * np.exp(swell) + chips)
        dirt = np.clip(1 + rng.uniform(0, 0.8) * blobs(rng, size, log_uniform(rng, 3, 60)), 0, 1)
        share = blurred(coverage([groove], size), log_uniform(rng, 0.4, 2)) * dirt
        shade(light, share, rng.uniform(0.05, 0.8))
        if rng.random() < 0.4:
            beside = (normals(line)[0, ::-1] * (width + 1)).round().astype(int)
            shade(light, np.roll(share, beside, (0, 1)), rng.uniform(1.1, 1.7))
        if rng.random() < 0.3:
            shade(light, np.clip(3 * blurred(share, rng.uniform(3, 7)), 0, 1), rng.uniform(0.6, 1.3))
        if rng.random() < 0.4:
            shade(light, one_side(line, size), rng.uniform(0.7, 1.3))


def formwork(rng: Rng, light: Floats) -> None:
    """Where boards met: a ragged fin or step, lit on one side and shaded on the other, with pits and lost grout."""
    size = size_of(light)
    line, pitch = crossing_line(rng, size)[::2], log_uniform(rng, 40, 400)
    sideways, fins, steps = normals(line)[0], [], np.zeros(size[::-1], np.float32)
    for board in range(-rng.integers(3), rng.integers(1, 3)):
        edge, width = line + board * pitch * sideways, log_uniform(rng, 1, 8)
        ragged = rng.uniform(0, 0.25) * width * wobble(rng, len(line), rng.uniform(1.5, 6))
        swell = np.exp(rng.uniform(0.1, 0.5) * wobble(rng, len(line), log_uniform(rng, 2, 20)))
        fins.append(Stroke(edge + ragged[:, None] * sideways, width * swell))
        steps += rng.normal(0, 0.1) * one_side(edge, size)
    ridge = blurred(coverage(fins, size), rng.uniform(0.6, 1.6))
    ridge *= np.clip(rng.uniform(0.3, 1) + 0.5 * blobs(rng, size, log_uniform(rng, 4, 40)), 0, 1)
    relief = ridge - np.roll(ridge, (sideways[::-1] * rng.uniform(1.2, 3)).round().astype(int), (0, 1))
    pitted = np.clip(4 * blurred(ridge, 2.5), 0, 1) * np.clip(blobs(rng, size, rng.uniform(2, 5)) - 0.5, 0, 1)
    log_gain = steps + rng.normal(0, 0.6) * relief + rng.normal(0, 0.25) * ridge - rng.uniform(0, 1.2) * pitted
    light *= np.exp(log_gain)[..., None]


def fin(rng: Rng, light: Floats) -> None:
    """Grout that ran between two forms, in raking light. Its shadow is as dark and ragged as a crack, but on one side
    alone: the other is the fin's ruled foot, and often lit."""
    size = size_of(light)
    for _ in range(rng.choice([1, 1, 2])):
        foot = crossing_line(rng, size, rng.normal(0, rng.choice([0.004, 0.004, 0.1])))
        count, away = len(foot), normals(foot) * rng.choice([-1, 1])
        reach_px, grain_px = log_uniform(rng, 0.8, 13), log_uniform(rng, 2.5, 9)
        broken = sum(rng.uniform(0.08, 0.35) * wobble(rng, count, grain_px * octave) for octave in (1, 3, 12))
        height = np.maximum(1 + broken + rng.uniform(0, 0.6) * wobble(rng, count, 120), 0)
        crumbled = rng.uniform(0, 0.15) * reach_px * (wobble(rng, count, 2 * grain_px) + wobble(rng, count, 40))
        foot = foot + away * crumbled[:, None]
        face_px = rng.uniform(1, 4) * np.sqrt(height) * np.exp(0.25 * wobble(rng, count, 2 * grain_px))
        shadow, face = (_band(foot, away * across[:, None], size) for across in (reach_px * height, -face_px))
        focus_px, blue = rng.uniform(0.5, 1.3), rng.choice([0, rng.uniform(0, 0.5)])
        shade(light, blurred(face, focus_px), rng.uniform(1.08 if reach_px > 3 else 1.2, 1.9))
        shade(light, blurred(shadow, focus_px), log_uniform(rng, 0.08, 0.6) * np.array([1 - blue, 1, 1 + blue]))


def seam(rng: Rng, light: Floats) -> None:
    """Where two sheets of formwork met: a ruled row of beads and pits, or a hair of a step, with one side lit."""
    size = size_of(light)
    line = crossing_line(rng, size, rng.normal(0, rng.choice([0.003, 0.003, 0.06])))
    if rng.random() < 0.3:
        line = line[: int(len(line) * rng.uniform(0.5, 0.65))]
    ridge = blurred(coverage([Stroke.uniform(line, log_uniform(rng, 1.5, 6))], size), rng.uniform(0.6, 1.2))
    beads = np.clip(1 + rng.uniform(0.1, 0.9) * blobs(rng, size, log_uniform(rng, 2.5, 12)), 0, 2)
    height = ridge * beads * np.clip(1 + rng.uniform(0, 0.6) * blobs(rng, size, 70), 0, 2)
    across = normals(line)[len(line) // 2] * rng.choice([-1, 1])
    facing = height - cv2.warpAffine(height, np.column_stack([np.eye(2), across * rng.uniform(1.2, 3)]), size)
    strength, lit = log_uniform(rng, 0.25, 1.6), rng.uniform(0.2, 0.7)
    light *= np.exp(strength * np.where(facing > 0, lit * facing, facing))[..., None]
    shade(light, blurred(one_side(line, size), 1), rng.uniform(0.88, 1.12))


def _band(edge: Points, across: Points, size: Size) -> Floats:
    """The share of each pixel between a line and that line moved by `across`."""
    fineness = 4
    outline = (np.vstack([edge, (edge + across)[::-1]]) + 0.5) * fineness
    band = cv2.fillPoly(np.zeros(np.multiply(size[::-1], fineness), np.uint8), [outline.astype(np.int32)], 255)
    return cv2.resize(band, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def grooves(rng: Rng, light: Floats) -> None:
    """A brushed or tined finish, or the grain that a board left."""
    size, side = size_of(light), int(1.5 * max(light.shape))
    grain = blobs(rng, (side, side), log_uniform(rng, 2, 9), log_uniform(rng, 40, 500))
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.choice([0, 90, rng.uniform(0, 180)]), 1)
    turn[:, 2] -= (side - np.array(size)) / 2
    shade(light, np.clip(cv2.warpAffine(grain, turn, size) - rng.uniform(0, 1.2), 0, 1), rng.uniform(0.55, 0.92))


def cable(rng: Rng, light: Floats) -> Floats:
    """Smooth, evenly wide, with a sheen, a shadow and clips."""
    size = size_of(light)
    line = crossing_line(rng, size, rng.normal(0, 0.25))
    line += normals(line) * (rng.uniform(0, 4) * np.sin(np.arange(len(line)) / rng.uniform(45, 110)))[:, None]
    width = log_uniform(rng, 1.2, 50)
    sideways = normals(line)[len(line) // 2]
    wires = [Stroke.uniform(line + i * 1.2 * width * sideways, width) for i in range(rng.choice([1, 1, 1, 2, 3]))]
    share = blurred(coverage(wires, size), rng.uniform(0.4, 1.0))
    drop = (sideways[::-1] * rng.uniform(0.3, 1.5) * (width + 2)).round().astype(int)
    shade(
        light, blurred(np.roll(share, drop, (0, 1)), 0.8 + min(width, 12) * rng.uniform(0.1, 0.5)), rng.uniform(0.3, 1)
    )
    colour = log_uniform(rng, 0.004, 0.5) * np.exp(rng.normal(0, rng.choice([0.08, 0.08, 0.7]), 3))
    paint(light, share, colour)
    if width > 3 and rng.random() < 0.75:
        sheen = coverage([wire.widened(0.2).shifted(-0.15 * width * sideways) for wire in wires], size)
        paint(light, blurred(sheen, 0.12 * width) * rng.uniform(0.1, 0.9), colour * 2 + 0.1)
    if rng.random() < 0.5:
        stations = line[rng.integers(100) :: rng.integers(90, 260)]
        reach = (width + rng.uniform(3, 14)) * sideways
        clips = coverage([Stroke.uniform(np.array([at - reach, at + reach]), 2 + width / 2) for at in stations], size)
        paint(light, clips, log_uniform(rng, 0.005, 0.4))
        share = np.maximum(share, clips)
    return share


def border(rng: Rng, light: Floats) -> Floats:
    """The edge of a member, or the blank margin of a stitched picture."""
    size = size_of(light)
    if rng.random() < 0.5:
        share = blurred(one_side(crossing_line(rng, size), size), rng.uniform(0.3, 1.5))
        share = 1 - share if share.mean() > 0.5 else share
    else:
        left, top, right, bottom = (rng.uniform(1, 25, 4) * (rng.random(4) < 0.5)).astype(int)
        share = np.ones(size[::-1], np.float32)
        share[top : size[1] - bottom, left : size[0] - right] = 0
    paint(light, share, rng.choice([0, 0, 1, rng.uniform(0, 0.1)]))
    return share


def cast_shadow(rng: Rng, light: Floats) -> None:
    """Of a deck, a pipe or a tree's crown: a broad patch that only the sky lights."""
    size = size_of(light)
    if rng.random() < 0.6:
        share = one_side(crossing_line(rng, size, rng.normal(0, 0.15)), size)
    else:
        share = (clouds(rng, size, size[0] * rng.uniform(0.2, 0.8), 12, 0.5) > rng.normal(0, 0.5)).astype(np.float32)
    blue = rng.uniform(0, 0.3)
    shade(
        light, blurred(share, log_uniform(rng, 1, 9)), log_uniform(rng, 0.18, 0.7) * np.array([1 - blue, 1, 1 + blue])
    )


def fitting(rng: Rng, light: Floats) -> Floats:
    """Plates, brackets, rings and recesses: made things, with regular outlines and a line of shadow along them."""
    size = size_of(light)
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
        share = np.clip(3 * blurred(outline.astype(np.float32) / 255, rng.uniform(0.6, 4)) - 1, 0, 1)
        rim = blurred(np.roll(share, rng.integers(-3, 4, 2), (0, 1)), rng.uniform(0.7, 4))
        shade(light, np.clip(3 * np.abs(rim - share), 0, 1), rng.uniform(0.05, 0.8))
        if rng.random() < 0.5:
            paint(light, share, log_uniform(rng, 0.01, 0.6) * np.exp(rng.normal(0, 0.2, 3)))
            hidden = np.maximum(hidden, share)
        middle, extent = middle + rng.normal(0, 0.2 * extent, 2), extent * rng.uniform(0.3, 0.9)
    return hidden


def tie_hole(rng: Rng, light: Floats) -> None:
    """Plugged with mortar, a little sunk or proud: its chipped rim throws a crescent of shadow."""
    size, radius_px = size_of(light), log_uniform(rng, 10, 110)
    turn = np.linspace(0, 2 * np.pi, int(6 * radius_px))
    chips, lobes = (rng.uniform(0.01, 0.06) * wobble(rng, len(turn), radius_px * grain) for grain in (0.15, 0.7))
    rim = radius_px * (1 + chips + lobes)[:, None] * np.column_stack([np.cos(turn), rng.uniform(0.7, 1) * np.sin(turn)])
    outline = 16 * (rng.uniform(0.2, 0.8, 2) * size + rim)
    plug = cv2.fillPoly(np.zeros(size[::-1], np.float32), [outline.astype(np.int32)], 1, shift=4)
    away = heading(rng.uniform(0, 360)) * (1.5 + radius_px * rng.uniform(0.02, 0.25))
    facing = plug - cv2.warpAffine(plug, np.column_stack([np.eye(2), away]), size)
    facing = blurred(facing * rng.choice([-1, 1]), rng.uniform(0.6, 1.5))
    shade(light, blurred(plug, 1), rng.uniform(0.6, 1.3))
    shade(light, facing.clip(min=0), log_uniform(rng, 0.08, 0.6))
    shade(light, (-facing).clip(min=0), rng.uniform(1, 1.5))


def pits(rng: Rng, light: Floats) -> None:
    """Air voids and open tie holes."""
    many = rng.random() < 0.6
    add_pores(rng, light, int(rng.integers(20, 150) if many else rng.integers(1, 6)), 6 if many else 45)

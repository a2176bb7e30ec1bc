"""One close-up: a wall, a crack or a false line, its hazards, and a camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Floats, Ints, Mask, Pixels, Points, along, arc_lengths, median
from crackline.io.colour import LUMINANCE, quantise, to_linear
from crackline.io.photos import FLASH_TAG, Photo
from crackline.options import Tone
from crackline.results import Sight
from crackline.synth.camera import Camera
from crackline.synth.close_up import edges, hazards
from crackline.synth.close_up.hazards import dirt
from crackline.synth.close_up.inside import draw_dark, draw_lit
from crackline.synth.close_up.opening import DEEP, Opening, draw_width_px, opening
from crackline.synth.close_up.sheet import ALONG_PX, STEP_PX, Sheet, smoothed, stretch, waved
from crackline.synth.noise import Rng, Size, blobs, clouds, log_uniform
from crackline.synth.surfaces import add_pores, concrete, shade

_EXTENT_PX = np.array([176, 84])
_UNDER_THE_CRACK = (
    (hazards.halo, 0.4),
    (edges.lips, 0.33),
    (edges.nicks, 0.25),
    (edges.chip, 0.35),
    (edges.chip, 0.2),
    (edges.spall, 0.25),
    (edges.pit, 0.11),
)
_UNDER_A_LIT_CRACK = ((hazards.halo, 0.3), (edges.lit_chip, 0.45), (edges.lit_chip, 0.2))
_OVER_THE_CRACK = ((hazards.pen_across, 0.12), (hazards.shadow, 0.28), (hazards.cable, 0.05))
_PLAIN_SHARE = 0.27
_PROFILE_SHARE = 0.08
_FLASH_SHARE = 0.06


@dataclass(frozen=True)
class CloseUp:
    photo: Photo
    line: Points
    """Roughly along the crack, as a mask's centre line would be. The rest has a value for each of its points."""
    sights: Ints
    offsets_px: Floats
    """From the line to the crack's centre, along `geometry.normals`."""
    widths_px: Floats
    """Of the opening, even where it is hidden. 0 where there is no crack."""
    blur_px: float
    """Standard deviation of the blur across the crack."""


def close_up(rng: Rng, backgrounds: Sequence[Pixels], points: int, smoothing_px: float) -> CloseUp:
    """`backgrounds` are photos of sound surfaces. The line has `points` a pixel apart, and is smoothed so much."""
    tone: Tone = "srgb" if rng.random() < 0.35 else "camera"
    contrast = 1.0 if tone == "srgb" else 0.95 + 1.4 * rng.beta(1.8, 1.5)
    is_ruled, is_plain = rng.random() < 0.1, rng.random() < _PLAIN_SHARE
    angle = rng.choice([0, rng.uniform(-0.2, 0.2), rng.uniform(-0.8, 0.8)], p=(0.1, 0.6, 0.3))
    if is_profile := tone == "camera" and rng.random() < _PROFILE_SHARE:
        is_ruled, angle = True, 0.0
    cos, sin = np.abs([np.cos(angle), np.sin(angle)])
    size = int(_EXTENT_PX @ (cos, sin)), int(_EXTENT_PX @ (sin, cos))
    sheet = Sheet(
        rng,
        _wall(rng, backgrounds, size, is_streaked=is_ruled and not is_profile and abs(angle) < 0.2),
        angle,
        contrast,
    )

    width_px = draw_width_px(rng)
    has_flashed = not is_profile and rng.random() < _FLASH_SHARE
    is_lit = not is_ruled and rng.random() < _lit_odds(width_px, tone, has_flashed=has_flashed)
    if is_lit and 4 < width_px < 12 and rng.random() < 0.3:  # its mask is thin, so the first look is not shrunken
        width_px *= 1.8
    crack = opening(rng, width_px, DEEP if is_lit else _darkness(rng, width_px, is_ruled=is_ruled), is_ruled=is_ruled)
    crack, course, is_there, others = _ended(sheet, crack, may_end=not is_profile)
    is_lit = is_lit and bool(is_there.any())
    for hazard, odds in _UNDER_A_LIT_CRACK if is_lit else _UNDER_THE_CRACK:
        if not is_plain and is_there.any() and rng.random() < odds:
            hazard(sheet, crack)
    if width_px < 2.5 and not is_lit and is_there.any() and rng.random() < 0.16:
        hazards.seepage(sheet, crack)
    if width_px < 1.5 and tone == "camera" and not is_lit and is_there.any() and rng.random() < 0.2:
        hazards.damp_edges(sheet, crack)
    for odds in (0.36, 0.1, 0.04):
        if not is_plain and is_there.any() and rng.random() < odds:
            others = np.maximum(others, hazards.neighbour(sheet, crack))
    if width_px < 10 and not is_profile and is_there.all() and rng.random() < 0.1:
        others = np.maximum(others, hazards.mesh(sheet, crack))
    absent = np.where(sheet.sights == Sight.MARK, Sight.MARK, Sight.NOTHING)
    darkness = np.full(len(ALONG_PX), crack.darkness)
    if is_lit:
        darkness *= draw_lit(sheet, crack, others)
        course = course + crack.widths_px * _hugging(rng)
    else:
        draw_dark(sheet, crack, others)
    for hazard, odds in _OVER_THE_CRACK:
        if not is_plain and rng.random() < odds:
            hazard(sheet, crack)
    sheet.sights[~is_there] = absent[~is_there]
    surface = _surface(sheet, crack) if not is_profile and rng.random() < 0.22 else None

    camera = _camera(rng, tone, contrast, crack.typical_px)
    photo = Photo(
        _levelled(rng, camera.photograph(rng, sheet.light), tone), surface, {FLASH_TAG: int(has_flashed)}, tone=tone
    )
    smear_px = abs(camera.smear_px[1] * np.cos(angle) - camera.smear_px[0] * np.sin(angle))
    blur_px = float(np.sqrt(camera.blur_px**2 + camera.softening_px**2 + (1 + smear_px**2) / 12))

    depths = smoothed(darkness * crack.widths_px, 6) / (np.sqrt(2 * np.pi) * blur_px)
    sheet.hide(is_there & (depths < _faintest_depth(photo.rgb, contrast)), Sight.NOTHING)
    if is_lit and blur_px > max(1.3, crack.typical_px / 5):  # without its edges, a pale stretch is like any stain
        sheet.hide(is_there & (smoothed(darkness, 3) < 0.7 * crack.darkness), Sight.COVER)
    if is_profile:
        column = int(rng.integers(10, size[0] - 10))
        at = int(np.searchsorted(ALONG_PX, column - sheet.middle[0]))
        photo = Photo(_drawn_out(rng, photo.rgb[:, column - 2 : column + 3], round(sheet.middle[1]), size[0]))
        low, high = (np.full(len(ALONG_PX), edge[at]) for edge in (crack.low, crack.high))
        crack = Opening(low, high, width_px, crack.darkness)
        course, sheet.sights[:] = crack.centre, sheet.sights[at]

    astray = log_uniform(rng, 0.1, 2.2) * max(1, crack.typical_px / 8)
    course = smoothed(course + astray * (rng.normal() + waved(rng, log_uniform(rng, 8, 60))), smoothing_px)
    slope = np.arctan(np.gradient(course, STEP_PX))
    line = sheet.in_picture(ALONG_PX, course)
    distances = arc_lengths(line)
    wanted = distances[len(distances) // 2] + np.arange(points) - points / 2
    aside = crack.centre - course
    abreast = np.interp(
        wanted, np.maximum.accumulate(distances + aside.clip(-8, 8) * np.sin(slope)), np.arange(len(line))
    )
    nearest = abreast.round().astype(int)
    return CloseUp(
        photo,
        np.column_stack([np.interp(wanted, distances, column) for column in line.T]),
        sheet.sights[nearest],
        np.interp(abreast, np.arange(len(line)), aside * np.cos(slope)),
        (crack.widths_px * is_there)[nearest],
        blur_px,
    )


def _lit_odds(width_px: float, tone: Tone, *, has_flashed: bool) -> float:
    """EXIF data gets lost, and a lamp leaves none. Then only a wide crack shows that it is lit inside."""
    if has_flashed:
        return 0.75
    return float(np.interp(width_px, (1.5, 5), (0, 0.3))) * (tone == "camera")


def _hugging(rng: Rng) -> Floats:
    """How far a lit crack's mask lies off its centre, in widths. It keeps to the dark side, or to one edge alone."""
    if rng.random() < 0.4:
        return np.asarray(0.5 * np.tanh(3 * (rng.normal(0, 2) + waved(rng, 80))))
    return np.asarray(rng.uniform(0, 0.35) * np.tanh(waved(rng, 50)))


def _levelled(rng: Rng, rgb: Pixels, tone: Tone) -> Pixels:
    """Some pictures use a part of their grey levels, and some cameras crush or lift their blacks."""
    white = log_uniform(rng, 0.25, 1) if rng.random() < 0.15 else 1
    black = rng.uniform(-0.05, 0.08) if tone == "camera" and rng.random() < 0.25 else 0
    return np.asarray(cv2.LUT(rgb, quantise(white * np.linspace(black, 1, 256))))


def _darkness(rng: Rng, width_px: float, *, is_ruled: bool) -> float:
    """More light gets into a wide crack. Some are full of dust."""
    if not is_ruled and rng.random() < 0.15:
        return rng.uniform(0.45, 0.8)
    return rng.uniform(0.68 if width_px > 2.5 and not is_ruled and rng.random() < 0.6 else 0.8, 0.995)


def _drawn_out(rng: Rng, columns: Pixels, middle: int, length_px: int) -> Pixels:
    """One profile, repeated along the line. The gauged cracks that calibrate widths come in this form.

    Unless the network reads such a picture as it would the photo, its calibration would not carry over to photos.
    """
    profile = along(columns.mean(axis=(1, 2)), rng.uniform(0.34, 0.9))  # taking it blurs it a little
    profile[np.abs(np.arange(len(profile)) - middle) > rng.uniform(14, 45)] = np.median(profile)
    grey = profile[:, None] + rng.normal(0, rng.uniform(0.5, 3), (len(profile), length_px))
    return np.asarray(grey.round().clip(0, 255), np.uint8)[..., None].repeat(3, axis=2)


def _faintest_depth(rgb: Pixels, contrast: float) -> float:
    """A line that dims the light by less is lost in the texture. To teach its width would teach guessing."""
    grey = rgb[..., 1].astype(np.float32) + 4
    texture = 1.48 * median(np.abs(grey / cv2.blur(grey, (7, 7)) - 1)[::2, ::2])
    return 0.03 + 0.8 * texture * 2.2 / contrast


def _ended(sheet: Sheet, crack: Opening, *, may_end: bool) -> tuple[Opening, Floats, Mask, Floats | float]:
    """Let the line run on past the crack, or have none. Also gives where the crack is, and what it ends at."""
    rng, course = sheet.rng, crack.centre
    kind = rng.choice(["whole", "tip", "tee", "turn", "false"], p=(0.54, 0.21, 0.06, 0.07, 0.12))
    at = rng.uniform(-40, 70)
    past = ALONG_PX - at
    if kind == "whole" or not may_end:
        return crack, course, np.ones(len(past), bool), 0.0
    if kind == "false":
        nowhere = np.zeros(len(past), bool)
        course, crossing = _false_line(sheet, crack)
        return crack.narrowed(nowhere), course, nowhere, crossing
    if kind == "turn":
        aside = np.maximum(past, 0) * rng.choice([-1, 1]) * log_uniform(rng, 0.2, 1)
        is_there = np.abs(aside) < 7 + crack.typical_px / 2
        course = course + np.clip(past / 15, 0, 1) * (smoothed(course, 30) - course)
        if crack.typical_px < 6 and rng.random() < 0.75:
            hazards.mark(sheet, smoothed(course, 30), (past > -rng.uniform(0, 20)).astype(float), is_crossed=True)
            sheet.hide(past > 0, Sight.COVER)
            sheet.hide(~is_there, Sight.MARK)
        return crack.narrowed(np.ones(len(past)), aside), course, is_there, 0.0
    others = hazards.neighbour(sheet, crack, end_px=at) if kind == "tee" else 0.0
    taper_px = log_uniform(rng, 4, 90) if kind == "tip" and rng.random() < 0.55 else STEP_PX
    share = np.clip(-past / taper_px, 0, 1) ** rng.uniform(0.4, 1)
    if rng.random() < 0.2:
        share *= past > -log_uniform(rng, 20, 110)
    return crack.narrowed(share), course, share * crack.typical_px > 0.1, others


def _false_line(sheet: Sheet, shape: Opening) -> tuple[Floats, Floats | float]:
    """A pen's stroke, a blot, a pale line, an edge or nothing. Gives its course, and any crack that crosses it."""
    rng, course = sheet.rng, shape.centre
    kind = rng.choice(["mark", "blot", "pale", "edge", "none"], p=(0.56, 0.16, 0.09, 0.12, 0.07))
    if kind == "mark":
        course = rng.choice([0, rng.normal(0, 0.0015)]) * ALONG_PX**2
        is_crossed, length_px = rng.random() < 0.65, rng.choice([400, log_uniform(rng, 50, 250)])
        extent = stretch(rng.uniform(-40, 40), length_px, log_uniform(rng, 1, 25))
        half_px = hazards.mark(sheet, course, extent, is_crossed=is_crossed)
        sheet.hide(extent > 0.15, Sight.MARK)
        course = course + rng.uniform(0, 0.6) * half_px * (rng.normal() + waved(rng, 40))
        if is_crossed:
            thin = opening(rng, log_uniform(rng, 0.8, 5), shape.darkness)
            frame = sheet.frame.turned(rng.choice([-1, 1]) * log_uniform(rng, 0.15, 1.6), (rng.uniform(-80, 80), 0))
            return course, frame.band(thin.low, thin.high)
    elif kind == "blot":
        half_px = log_uniform(rng, 3, 25)
        outline = half_px * np.sqrt(
            np.maximum(1 - ((ALONG_PX - rng.uniform(-40, 40)) / (half_px * rng.uniform(1, 2))) ** 2, 0)
        )
        low, high = (side * outline * np.exp(rng.choice([0, 0.25]) * waved(rng, half_px)) for side in (-1, 1))
        shade(sheet.light, sheet.frame.band(low, high), 1 - shape.darkness)
        sheet.hide(outline > 0, Sight.MARK)
        course = np.zeros(len(course))
    elif kind == "pale":
        shade(sheet.light, sheet.frame.band(shape.low, shape.high), rng.uniform(1.2, 2.5))
    elif kind == "edge":
        shade(sheet.light, sheet.frame.band(course, course + 400), log_uniform(rng, 0.1, 0.8))
    return course, 0.0


def _surface(sheet: Sheet, crack: Opening) -> Mask:
    """The picture's edge, or that of an ignored area."""
    rng = sheet.rng
    if rng.random() < 0.7:
        # Half a chip is harder to know than a whole one, so the edge often runs through one.
        chipped = ALONG_PX[(sheet.sights == Sight.CHIP) & (ALONG_PX > -30)]
        at = rng.choice(chipped) if len(chipped) and rng.random() < 0.5 else rng.uniform(0, 75)
        frame = sheet.frame.turned(rng.uniform(-1.3, 1.3), (at, 0))
        outside = frame.along_px > 0
    else:
        outside = sheet.frame.turned(rng.normal(0, 0.1)).across_px > crack.typical_px / 2 + rng.uniform(0, 25)
    plane = outside.astype(np.float32)
    cut = np.maximum(sheet.under(plane, crack.low - 1), sheet.under(plane, crack.high + 1))
    sheet.hide(cut > 0.3, Sight.COVER)
    sheet.hide(sheet.under(plane, crack.centre) > 0.5, Sight.NOTHING)
    return np.asarray(~outside)


def _wall(rng: Rng, backgrounds: Sequence[Pixels], size: Size, *, is_streaked: bool) -> Floats:
    if backgrounds and rng.random() < 0.72:
        photo = backgrounds[int(rng.integers(len(backgrounds)))]
        zoom, turn = log_uniform(rng, 0.5, 1.4), rng.uniform(0, 360)
        warp = cv2.getRotationMatrix2D(tuple(rng.uniform(0.35, 0.65, 2) * photo.shape[1::-1]), turn, zoom)
        warp[:, 2] += np.array(size) / 2 - warp @ (photo.shape[1] / 2, photo.shape[0] / 2, 1)
        light = to_linear(cv2.warpAffine(photo, warp, size, borderMode=cv2.BORDER_REFLECT)) + 0.002
        mean = np.array(cv2.mean(light)[:3], np.float32)
        roughest = 0.5 / max(0.1, float(light[::3, ::3, 1].std() / mean[1]))
        light = cv2.pow(light / mean, min(roughest, log_uniform(rng, 0.6, 2.6))) * (mean / mean.mean())
    else:
        light = concrete(rng, size, mottle=rng.uniform(0, 0.25), grit=log_uniform(rng, 0.005, 0.2)) / 0.36
    if rng.random() < 0.25:  # sand and stones in relief, lit from one side
        relief = blobs(rng, size, log_uniform(rng, 1.3, 6))
        light *= np.exp(log_uniform(rng, 0.03, 0.3) * (relief - np.roll(relief, 1, rng.integers(2))))[..., None]
    if rng.random() < 0.3:
        add_pores(rng, light, int(log_uniform(rng, 2, 150)), log_uniform(rng, 2, 9))
    if rng.random() < 0.16:  # paint that flakes, or lichen
        flakes = clouds(rng, size, log_uniform(rng, 8, 50), 3, 0.8) - rng.uniform(-0.5, 1)
        shade(light, np.clip(log_uniform(rng, 2, 16) * flakes, 0, 1), dirt(rng, rng.uniform(0.35, 0.85)))
    if rng.random() < 0.1:  # dirty water has run down it
        streaks = blobs(rng, size, log_uniform(rng, 60, 400), log_uniform(rng, 3, 14)) + 0.4 * blobs(rng, size, 9, 3)
        shade(light, np.clip(0.3 + 0.4 * streaks, 0, 1), dirt(rng, rng.uniform(0.25, 0.7)))
    if is_streaked and rng.random() < 0.6:  # brushed, or cast against boards
        light = np.asarray(cv2.blur(light, (int(rng.integers(20, 200)), 1)))
        light *= 1 + (log_uniform(rng, 0.01, 0.16) * blobs(rng, size, 900, rng.uniform(1, 4)))[..., None]
    if rng.random() < 0.15:
        light = light[..., 1:2].repeat(3, axis=2)
    elif rng.random() < 0.25:  # painted, or earthen
        tint = np.exp(rng.normal(0, 0.3, 3) + rng.normal(0.3, 0.7) * np.array([1, 0, -1]))
        light = light * (tint / (tint @ LUMINANCE))
    return np.asarray(light * np.clip(np.exp(rng.normal(-1.35, 0.5)), 0.04, 0.95), np.float32)


def _camera(rng: Rng, tone: Tone, contrast: float, width_px: float) -> Camera:
    is_finished = tone == "camera"
    # A shrunken picture is sharper and cleaner than any camera's, and every wide crack is read in one.
    is_shrunken = rng.random() < (0.35 if width_px > 4 else 0.18)
    if is_shrunken and rng.random() < 0.6:
        return Camera(log_uniform(rng, 0.05, 0.4), noise=log_uniform(rng, 0.0003, 0.006), contrast=contrast)
    blurs_px = (0.1, 0.4) if is_shrunken else (0.4, 1.15) if rng.random() < 0.8 else (1.1, 3)
    is_enlarged = width_px > 3 and not is_shrunken and rng.random() < 0.25
    smear = rng.uniform(2, 14) * np.exp(1j * rng.uniform(0, np.pi)) * (rng.random() < 0.13)
    return Camera(
        blur_px=log_uniform(rng, *blurs_px),
        noise=log_uniform(rng, 0.002, 0.025),
        sharpening=rng.uniform(0, 1.5) * (rng.random() < (0.6 if is_finished else 0.2)),
        sharpening_px=log_uniform(rng, 0.7, 2.2),
        jpeg_quality=int(rng.integers(55, 98)) if rng.random() < 0.65 else None,
        skirt=rng.uniform(0, 0.25) * (rng.random() < (0.5 if is_finished else 0.1)),
        smear_px=(smear.real, smear.imag),
        contrast=contrast,
        overshoot=min(1, rng.uniform(0.2, 1.3)) if is_finished else 1,
        softening_px=rng.uniform(0.3, 2 if is_enlarged else 1.1) * (is_finished and rng.random() < 0.35),
    )

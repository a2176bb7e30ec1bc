"""The sections of walls.py on what may be taken for one flat wall and is not: `steps`, `one_spot` and `cards`."""

import os
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import cv2
import numpy as np
import shapely

import crackline
from crackline.geometry import frame_grid
from crackline.io.colour import to_linear
from crackline.io.folders import files_below
from crackline.io.photos import read_photo, write_picture
from crackline.scale.marker import DICTIONARY
from crackline.scale.placement import steps_on_wall, to_wall
from crackline.scale.stored import record_along, shape_of
from crackline.synth.hand_held import Optics, build_face
from crackline.synth.relief import Light, Step
from crackline.synth.revisit import any_camera
from crackline.synth.stereo import Pose
from crackline.synth.surfaces import concrete, paint

SPLIT = os.environ.get("SPLIT", "test")  # develop on train
OPTICS, DISTANCE_MM, SIZE_MM, SHOTS = Optics((480, 360), 480, 0.02), 400, (2000, 520), 4
SCENES, WRONG, LOST = 24, 0.05, 0.05
FLAT = ("bare", "joints", "panels", "panels, overlapping by two thirds", "panels, in two rows")
AGAIN = ("each shot taken twice", "a second row by turning the camera up")
CARDS = ("lighter or darker", "as light as the wall", "held from below", "in opposite corners")


def generator(kind, number):
    return np.random.default_rng([number, SPLIT == "test", *kind.encode()])


def row_of_shots(kind, number, again=""):
    """A wall, and its poses and photos. `kind` is a light, in which the wall has a step, or else one of `FLAT`."""
    rng = generator(kind, number)
    face, step, follows = build_face(rng, SIZE_MM, [], 1), Step(0, np.inf), rng.random() < 0.3
    xs = 260 + DISTANCE_MM * (1 / 3 if "two thirds" in kind else rng.uniform(0.55, 0.72)) * np.arange(SHOTS)
    if kind in FLAT:
        face = face if kind == "bare" else with_joints(rng, face, 0.15 * (kind != "joints"))
    else:
        start_mm = rng.uniform(xs[0] + 0.55 * DISTANCE_MM, xs[-1])  # clear of the photo that has the scale
        depth_mm = rng.choice([-1, 1]) * rng.uniform(0.08, 0.25) * DISTANCE_MM
        step = Step(depth_mm, start_mm, start_mm + rng.choice([rng.uniform(100, 400), np.inf]))
        face = step.on(face, kind, sun_deg=rng.uniform(-50, 50), flash_mm=DISTANCE_MM)
    poses = []
    for x, y in ((x, y) for y in ((165, 355) if "two rows" in kind else (260,)) for x in xs):
        distance_mm = (DISTANCE_MM - step.proud(x) * (not follows)) * rng.uniform(0.96, 1.04)
        poses.append(Pose((step.along(x), y), distance_mm, *rng.uniform(-6, 6, 3)))
    if again:
        poses += [turned_up(pose, 18 * (again == AGAIN[1]) + rng.uniform(-2, 2)) for pose in poses]
    camera = any_camera(rng)
    return face, poses, [face.photograph(rng, pose, OPTICS, camera, rng.uniform(-0.5, 0.3))[0] for pose in poses]


def turned_up(pose, by_deg):
    """With the camera where it was."""
    before, after = pose.rotation[:, 2], (turned := replace(pose, pitch_deg=pose.pitch_deg + by_deg)).rotation[:, 2]
    distance_mm = pose.distance_mm * before[2] / after[2]
    at_mm = pose.at_mm + (distance_mm * after - pose.distance_mm * before)[:2]
    return replace(turned, at_mm=tuple(at_mm), distance_mm=distance_mm)


def with_joints(rng, face, tone_sd):
    """Upright and level lines, a little less than a frame apart. The panels between them differ in tone."""
    light, pitch = face.light.copy(), round(rng.uniform(200, 400) / face.texel_mm)
    width, darkness = round(rng.uniform(1, 4) / face.texel_mm), rng.uniform(0.3, 0.7)
    for x in range(-rng.integers(pitch), light.shape[1], pitch):
        light[:, max(x, 0) : x + pitch] *= np.exp(rng.normal(0, tone_sd))
        light[:, max(x, 0) : max(x + width, 0)] *= darkness
    light[(y := rng.integers(len(light))) : y + width] *= darkness
    return replace(face, light=light)


def walls_in(shots, first_mm_per_px=None):
    """With empty masks, since only the placing is in question."""
    with TemporaryDirectory(prefix="walls-") as name:
        for index, rgb in enumerate(shots):
            write_picture(Path(name, f"in/{index}.png"), rgb)
            write_picture(Path(name, f"masks/{index}.png"), np.zeros(rgb.shape[:2], bool))
        (scales := Path(name, "scales.csv")).write_text(f"source,mm_per_px\n0.png,{first_mm_per_px or ''}\n")
        inputs = crackline.inspect(Path(name, "in"), masks=Path(name, "masks"), scales=scales, workers=1).inputs
    return [result for result in inputs if result.kind == "wall"]


def shares_served(face, poses, walls):
    """Of all the photos' places: those with millimetres, and those whose millimetres are wrong past their interval."""
    served, wrong, grid = 0, 0, frame_grid(OPTICS.size_px, 10, 0.05)
    for wall, photo in ((each, own) for each in walls if each.scale for own in each.photos):
        here, below = (face.seen_at(poses[int(photo.source[0])], OPTICS, grid + step) for step in (0, (0, 1)))
        sizes = np.linalg.norm(below - here, axis=1) / np.linalg.norm(steps_on_wall(photo, grid)[..., 1], axis=1)
        for point, size in zip(to_wall(photo, grid), sizes, strict=True):
            record = record_along(wall.scale, point[None])
            if record and not shapely.intersects_xy(shape_of(photo.elsewhere_px), *point):
                served += 1
                wrong += abs(size / record.mm_per_px - 1) > max(WRONG, 1.645 * record.relative_sd)
    return np.array([served, wrong]) / len(grid) / len(poses)


def steps(*_):
    """Rows of four photos, the first with a scale, that overlap by 28% to 45%. A step is 8% to 25% of the distance."""
    for kind in (*get_args(Light), *FLAT):
        shares = []
        for number in range(SCENES if kind in get_args(Light) else SCENES // 2):
            face, poses, shots = row_of_shots(kind, number)
            shares.append(shares_served(face, poses, walls_in(shots, poses[0].distance_mm / OPTICS.focal_px)))
        served, wrong = np.array(shares).T
        if kind in FLAT:
            lost = f"{(served < 1 - LOST).sum()} of {len(served)}; {1 - served.mean():.0%} of the area"
            yield f"a flat wall, {kind}: millimetres needlessly withheld", lost, "few"
        else:
            said = f"{(wrong > LOST).sum()} of {len(wrong)}; {wrong.mean():.1%} of the area"
            yield f"a step, a pilaster or a recess, {kind}: wrong millimetres", said, "none"


def one_spot(*_):
    """Those rows, with a second photo from each spot, which agrees with the first across any step."""
    for again in AGAIN:
        wrong = 0
        for number in range(SCENES // 2):
            face, poses, shots = row_of_shots(get_args(Light)[number % 3], number, again)
            wrong += shares_served(face, poses, walls_in(shots, poses[0].distance_mm / OPTICS.focal_px))[1] > LOST
        yield f"a step in a real light, with {again}: wrong millimetres", f"{wrong} of {SCENES // 2}", "none"


@cache
def real_walls(data):
    return [
        file
        for name in ("cracksight", "facades")
        for file in files_below(data / "segmentation" / name / SPLIT / "images")
    ]


def carried_card(data, kind, number, has_target=True):
    """Two real walls, with one grainy card at the rim of both: as they would lie if they overlapped by it alone."""
    rng, size = generator(kind, number), np.array(OPTICS.size_px)
    card = concrete(rng, tuple(rng.integers((150, 190), (260, 300))), mottle=0.03, grit=rng.uniform(0.03, 0.08))
    square = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 72)
    if not has_target:
        square[:, 30:42] = 255
    card[20:92, 40:112] *= 0.08 + 0.92 * to_linear(square)[..., None]
    sides = np.array(card.shape[1::-1])
    top = size[1] - sides[1] + rng.uniform(0, 40) if kind == "held from below" else rng.uniform(0, size[1] - sides[1])
    shots = []
    for way, file in zip((1, 0), rng.choice(real_walls(data), 2, replace=False), strict=True):
        light = to_linear(cv2.resize(read_photo(file).rgb, (size[0],) * 2, interpolation=cv2.INTER_AREA)[: size[1]])
        place = way * (size - sides) + (2 * way - 1) * rng.uniform(0, 25, 2)
        warp = cv2.getRotationMatrix2D(sides / 2, rng.uniform(-4, 4), rng.uniform(0.95, 1.05))
        warp[:, 2] += place if kind == "in opposite corners" else (place[0], top)
        tone = np.median(light) / 0.36 if kind == "as light as the wall" else (0.45, 1.9)[number % 2]
        paint(
            light,
            cv2.warpAffine(np.ones_like(card[..., 0]), warp, OPTICS.size_px),
            tone * cv2.warpAffine(card, warp, OPTICS.size_px, borderMode=cv2.BORDER_REPLICATE),
        )
        shots.append(any_camera(rng).photograph(rng, light))
    return shots


def cards(data, _):
    for has_target, kind in product((True, False), CARDS):
        merged = sum(bool(walls_in(carried_card(data, kind, number, has_target))) for number in range(16))
        printed = "a target" if has_target else "other print"
        yield f"two real walls that share only a card with {printed}, {kind}: merged", f"{merged} of 16", "none"

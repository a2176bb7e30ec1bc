"""Hand-held shots of rendered walls, saved as a user would have them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from crackline.io.colour import to_linear
from crackline.io.photos import photo_from_array, write_picture
from crackline.register.landmarks import landmarks_of
from crackline.register.overlap import overlap_of
from crackline.register.texture import Sample
from crackline.scale.marker import DICTIONARY, find_markers
from crackline.synth import Camera, crack_shape
from crackline.synth.hand_held import Optics, build_face, walk
from crackline.synth.surfaces import concrete

MM_PER_PX, TARGET_MM = 0.25, 24
OPTICS = Optics((480, 360), 480)
SIZE_MM = (290, 160)


def card():
    """A target in a white margin, a third wider than its square."""
    square = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 288)
    return np.pad(square, 48, constant_values=255)


@cache
def cracks():
    """Longest first. The first runs through three shots, and the second through both rows."""
    rng = np.random.default_rng(3)
    return crack_shape(rng, (25, 45), (265, 70), 1.1), crack_shape(rng, (190, 85), (150, 140), 0.9)


@cache
def face():
    return build_face(np.random.default_rng(1), SIZE_MM, cracks(), MM_PER_PX)


@dataclass(frozen=True)
class Shot:
    pose: object
    rgb: np.ndarray
    mask: np.ndarray

    @property
    def mm_per_px(self):
        return self.pose.distance_mm / OPTICS.focal_px


def shoot(wall, poses, optics=OPTICS):
    rng = np.random.default_rng(2)
    return [Shot(pose, *wall.photograph(rng, pose, optics, stops=rng.uniform(-0.5, 0.5))) for pose in poses]


@cache
def six_shots():
    """Two rows of three."""
    return shoot(face(), walk(np.random.default_rng(4), SIZE_MM, (3, 2), OPTICS, MM_PER_PX))


def sharing_a_target(margin):
    """Two unevenly lit shots that share a corner. Its target's paper is `margin` times as light as the rest."""
    light = concrete(rng := np.random.default_rng(0), (760, 500), mottle=0.03)
    light[160:256, 300:396] *= margin * (0.08 + 0.92 * to_linear(card()[::4, ::4]))[..., None]
    light *= np.linspace(0.5, 1.3, 760, dtype=np.float32)[:, None]
    return [Camera().photograph(rng, part) for part in (light[:360, :480], light[140:, 280:])]


def save_shots(folder, shots, names="abcdefghijklmnop", scaled=(0,)):
    """Into folder/pier. Returns that, and the options that give their masks and the scales of the `scaled`."""
    for name, shot in zip(names, shots, strict=False):
        write_picture(folder / "pier" / f"{name}.png", shot.rgb)
        write_picture(folder / "masks" / f"{name}.png", shot.mask)
    options = {"masks": folder / "masks", "tone": "srgb", "workers": 1}
    if scaled:
        rows = "".join(f"{names[index]}.png,{shots[index].mm_per_px}\n" for index in scaled)
        (folder / "scales.csv").write_text(f"source,mm_per_px\n{rows}")
        options["scales"] = folder / "scales.csv"
    return folder / "pier", options


def sample_of(rgb):
    targets = find_markers(photo_from_array(rgb))
    return Sample(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rgb.shape[1::-1], targets=targets)


def overlaps_among(pictures, pairs):
    """Those of the pairs that overlap, or seem to."""
    samples = list(map(sample_of, pictures))
    marks = [landmarks_of(each.grey, each.size_px) for each in samples]

    def between(a, b):
        both = samples[a], samples[b]
        return overlap_of(marks[a], marks[b], [each.size_px for each in both], lambda: both)

    return {pair: overlap for pair in map(tuple, pairs) if (overlap := between(*pair))}

"""One wall at two visits: from another pose, with another camera, in other light. Its unit is a pixel of the first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crackline.geometry import Floats, Mask, Pixels, arc_lengths
from crackline.synth.camera import Camera
from crackline.synth.cracks import CrackShape
from crackline.synth.hand_held import Optics, build_face
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.stereo import Pose
from crackline.synth.strokes import Stroke

_FOCAL_PX = 900.0


def widened(crack: CrackShape, factor: float) -> CrackShape:
    return CrackShape(tuple(stroke.widened(factor) for stroke in crack.strokes))


def shortened(crack: CrackShape, by: float) -> CrackShape:
    """At its trunk's end."""
    trunk, *branches = crack.strokes
    kept = (distances := arc_lengths(trunk.points)) <= distances[-1] - by
    return CrackShape((Stroke(trunk.points[kept], trunk.widths[kept]), *branches))


def any_camera(rng: Rng) -> Camera:
    return Camera(
        blur_px=log_uniform(rng, 0.55, 1.2),
        noise=rng.uniform(0.003, 0.012),
        uneven_light=rng.uniform(0, 0.25),
        sharpening=rng.uniform(0, 0.7),
        contrast=rng.uniform(1, 1.3),
        overshoot=0.6,
        jpeg_quality=int(rng.integers(82, 96)),
    )


def visit(
    rng: Rng, wall: Floats, cracks: Sequence[CrackShape], *, is_first: bool, camera: Camera | None = None
) -> tuple[Pixels, Mask]:
    """A photo of `wall`, which is in linear light, and a mask of its cracks.

    The first is square-on. A later one is up to 25° off, and 20% nearer or farther.
    """
    size = wall.shape[1], wall.shape[0]
    face, bare = (build_face(rng, size, own, 1, wall) for own in (cracks, ()))
    pose = Pose((size[0] / 2, size[1] / 2), _FOCAL_PX)
    if not is_first:
        tilt, (x, y) = (
            25 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random()),
            pose.at_mm + rng.uniform(-20, 20, 2),
        )
        pose = Pose((x, y), _FOCAL_PX * log_uniform(rng, 1 / 1.2, 1.2), tilt.real, tilt.imag, rng.uniform(-25, 25))
    light = face.light + rng.uniform(0, 0.08) * (bare.light - face.light)  # more or less light gets into the crack
    face = replace(face, light=(light * np.exp(rng.normal(0, 0.08, 3))).astype(np.float32))
    return face.photograph(rng, pose, Optics(size, _FOCAL_PX), camera or any_camera(rng), rng.uniform(-0.9, 0.3))

"""Small rendered captures with known truth. The rig is the paper's at half size, so a pixel is about 2 mm."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pytest

from crackline.find.protocol import Found
from crackline.io.inputs import Input
from crackline.io.rigs import write_calibration
from crackline.io.video import video_writer
from crackline.means import means_for
from crackline.options import InspectOptions, checked
from crackline.pipeline import inspect_scene
from crackline.survey.inspector import Inspector
from crackline.synth.cracks import crack_shape
from crackline.synth.stereo import Pose, build_wall, paper_rig

RIG = paper_rig(0.5)
SIZE = (320, 240)


class DarkFinder:
    """Keeps these tests about geometry, whatever the bundled weights are."""

    name = "dark"

    def find(self, photo):
        dark = cv2.blur(cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2GRAY), (3, 3)) < 108
        return Found(dark if photo.surface is None else dark & photo.surface)


def crack(seed, start, end, width=9.0):
    return crack_shape(np.random.default_rng(seed), start, end, width, roughness=0.08, grain=40, width_variation=0.1)


STILL_CRACK = crack(0, (-60, 110), (70, -110))
# In the order of their length, as rows are. The first is longer than a frame is wide.
PAN_CRACKS = (
    crack(1, (-330, 60), (380, -30)),
    crack(2, (-470, 120), (-430, -130), 11),
    crack(3, (450, 100), (560, -70)),
)


@cache
def still_wall(texture=1.0):
    return build_wall(np.random.default_rng(0), (1100, 800), [STILL_CRACK], mm_per_px=1.9, texture=texture)


@cache
def long_wall():
    return build_wall(np.random.default_rng(1), (2000, 1300), PAN_CRACKS, mm_per_px=1.9)


def pair(wall=None, pose=None):
    return np.hsplit((wall or still_wall()).photograph(np.random.default_rng(0), RIG, pose or Pose()), 2)


def film(poses, wall=None):
    rng = np.random.default_rng(0)
    return [(wall or long_wall()).photograph(rng, RIG, pose) for pose in poses]


@cache
def pan():
    """Hand-held: the speed, height, distance and aim all wander."""
    return film(
        Pose(
            (-480 + 18 * i + 14 * np.sin(i / 3), 22 * np.sin(i / 4)),
            500 + 20 * np.sin(i / 9),
            yaw_deg=4 * np.sin(i / 11),
            roll_deg=np.sin(i / 4.5),
        )
        for i in range(56)
    )


def lefts(frames):
    return [frame[:, : SIZE[0]] for frame in frames]


def rights(frames):
    return [frame[:, SIZE[0] :] for frame in frames]


def write_video(path, frames, rate=30, codec="mjpeg"):
    with video_writer(path, frames[0].shape[1::-1], rate, codec) as write:
        for index, frame in enumerate(frames):
            write(frame, index / rate)
    return path


def write_rig(folder, rig=RIG):
    write_calibration(folder / "rig.yml", SIZE, rig)
    return folder / "rig.yml"


def inspect_files(*files, **options):
    """As one input, whatever the files are called."""
    options = checked(InspectOptions, {"tone": "srgb"} | options)
    inspector = Inspector(options, ["input"], lambda options: replace(means_for(options), finder=DarkFinder()))
    with TemporaryDirectory() as scratch:
        return inspect_scene(inspector.open(Input("input", files), Path(scratch)), inspector.means)


def assert_true_to(cracks, shapes, length=0.03, width=0.06):
    assert len(cracks) == len(shapes)
    for measured, shape in zip(cracks, shapes, strict=True):
        assert measured.length_mm == pytest.approx(shape.length, rel=length)
        assert measured.max_width_mm == pytest.approx(shape.max_width, rel=width)
        assert abs((measured.angle_deg - shape.angle_deg + 90) % 180 - 90) < 1

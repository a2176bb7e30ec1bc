"""Patches of known size, painted blue for leakage and red for spalling, and a finder that goes by those colours."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
import shapely
from jobs import MM_PER_PX, WALL, Job, wall_scene

from crackline.find.protocol import FoundAreas
from crackline.io.photos import write_picture

TINTS = {"leakage": (0.6, 0.9, 1.6), "spalling": (1.6, 0.9, 0.6)}
LEAK, SPALL, STAIN = 1, 2, 3
"""The patched job's areas by number, which goes by size. The wide crack runs through the first."""
PATCHES_PX = {
    LEAK: ("leakage", shapely.box(99.5, 29.5, 299.5, 129.5)),
    SPALL: ("spalling", shapely.box(419.5, 229.5, 499.5, 329.5)),
    STAIN: ("leakage", shapely.box(99.5, 239.5, 159.5, 279.5)),
}
M2_PER_PX = (MM_PER_PX / 1000) ** 2


@dataclass
class ColourFinder:
    name: str = "colours"
    kinds: tuple = ("leakage", "spalling")
    loaded: list = field(default_factory=list)
    sizes_px: list = field(default_factory=list)
    """Of each picture that it was shown."""

    def find(self, photo):
        self.sizes_px.append(photo.size)
        red, _, blue = cv2.split(cv2.blur(np.log(photo.rgb + np.float32(8)), (3, 3)))
        labels = np.select([blue - red > 0.2, red - blue > 0.25], [1, 2]).astype(np.uint8)
        return FoundAreas(labels if photo.surface is None else labels * photo.surface, np.full_like(labels, 204))


@contextmanager
def finding_by_colour(finder=None):
    finder = finder or ColourFinder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crackline.means.AreaNetwork", lambda model: finder.loaded.append(model) or finder)
        yield finder


def tinted(light, patches, to_texels=lambda points: points):
    """Linear light, with each (kind, shape) painted on."""
    light, (y, x) = light.copy(), np.ogrid[: light.shape[0], : light.shape[1]]
    for kind, shape in patches:
        light[shapely.contains_xy(shapely.transform(shape, to_texels), x, y)] *= np.float32(TINTS[kind])
    return light


def painted(rgb, patches):
    return (255 * tinted((rgb / np.float32(255)) ** 2.2, patches) ** (1 / 2.2)).clip(0, 255).round().astype(np.uint8)


class PatchedJob(Job):
    def inspect(self, finder=None, **options):
        with finding_by_colour(finder):
            return super().inspect(**{"areas": True} | options)

    def paint(self, patches, **options):
        write_picture(self.path / "photos" / WALL, painted(wall_scene().rgb, patches))
        shutil.rmtree(self.out)
        return self.inspect(standard="en1992:XC3", **options)

    def areas(self):
        return {area.area_id: area for area in self.result().areas}


def corners(shape):
    return shapely.get_coordinates(shape)[:-1].tolist()


@pytest.fixture(scope="session")
def pristine_patched(pristine, tmp_path_factory):
    job = PatchedJob(shutil.copytree(pristine.path, tmp_path_factory.mktemp("patched") / "job"))
    job.paint(PATCHES_PX.values())
    return job


@pytest.fixture
def patched(pristine_patched, tmp_path):
    return PatchedJob(shutil.copytree(pristine_patched.path, tmp_path / "patched"))

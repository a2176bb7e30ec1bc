"""A stereo pair: the picture is the left view, and each crack's scale is that of the surface round it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crackline.dates import taken_at
from crackline.errors import NoScaleError
from crackline.geometry import Mask
from crackline.io.masks import read_ignored, read_mask
from crackline.io.pairs import read_eyes
from crackline.io.photos import Photo, read_photo
from crackline.io.rigs import Rig, Size, rig_for
from crackline.notices import EyesSwapped, NoScale
from crackline.scale.stereo.depth import Depth, FindDepth
from crackline.scale.stereo.scale import SurfaceScale
from crackline.sources.scene import Given, InMemory, Scene, without
from crackline.trace import Network


def open_pair(given: Given, find_depth: FindDepth) -> Scene:
    eyes, frame = read_eyes(given.files, given.options["curve"])
    rig, size = rig_for(given.rigs, given.files[0], frame, side_by_side=len(given.files) == 1)
    ignored = one_eye(read_ignored, given.ignored, size)
    left, right = (without(replace(eye, tone=given.options["tone"]), ignored) for eye in eyes)
    return pair_scene(given, left, right, rig, find_depth)


def pair_scene(given: Given, left: Photo, right: Photo, rig: Rig, find_depth: FindDepth) -> Scene:
    mask = one_eye(read_mask, given.masks, left.size)
    marks = None if mask is None else mask.__getitem__
    scene = Scene(given, "stereo", InMemory(left), notices=left.notices, taken=taken_at(left.exif), marks=marks)
    try:
        depth = find_depth(rig, left.rgb, right.rgb)
        if depth.swapped and given.masks:
            raise NoScaleError("the left and the right view are swapped, and the mask was made for the wrong one")
        if depth.swapped:
            scene = replace(scene, picture=InMemory(right), notices=(*scene.notices, EyesSwapped()))
        return replace(scene, scale=depth.record(), scale_along=partial(_scale_along, depth))
    except NoScaleError as error:
        return replace(scene, notices=(*scene.notices, NoScale.of(error)))


def one_eye(read: Callable[[Path, Size], Mask], path: Path | None, size: Size) -> Mask | None:
    """A mask's file may have the size of one eye, or of the side-by-side frame."""
    if path is None:
        return None
    both = 2 * size[0], size[1]
    return read(path, both if read_photo(path).size == both else size)[:, : size[0]].copy()


def _scale_along(depth: Depth, network: Network) -> SurfaceScale:
    points = np.vstack([line.points[::6] for line in network])
    scale = depth.around(points)
    if not np.isfinite(scale.to_surface(points)).all():
        raise NoScaleError("the surface there is seen almost edge-on")
    return scale

"""The kinds of input. Each source turns its files into a Scene, and that is all it does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crackline.io.inputs import Input
from crackline.io.photos import stored_size
from crackline.io.tiff import is_mosaic, tiff_size
from crackline.io.video import is_video
from crackline.options import InspectOptions
from crackline.scale.stereo.depth import FindDepth, find_depth
from crackline.sources.mosaic import open_mosaic_scene
from crackline.sources.photo import open_photo
from crackline.sources.scene import Given, Scene
from crackline.sources.stereo import open_pair
from crackline.sources.video.scene import open_video


@dataclass(frozen=True)
class Source:
    takes: Callable[[Input, InspectOptions], bool]
    open: Callable[[Given], Scene]
    """Raises InputError for files that cannot be inspected."""
    size_px: Callable[[Path], tuple[int, int]] = stored_size
    """Had cheaply, and near enough to plan memory and progress by."""
    weight: float = 1
    """Its memory for each pixel, as a multiple of a photo's."""
    in_windows: bool = False
    """Its picture is never held whole. Each window is a task, so its Scene must pickle."""


def all_sources(depth: FindDepth = find_depth, video: Callable[..., Scene] = open_video) -> tuple[Source, ...]:
    """The first that takes an input opens it."""
    return (
        Source(
            lambda item, _: is_video(item.files[0]),
            partial(video, find_depth=depth),
            lambda _: (10_000, 5_000),  # a stitched wall and its keyframes can take as much memory as such a photo
        ),
        Source(lambda _, options: bool(options["stereo"]), partial(open_pair, find_depth=depth), weight=4),
        Source(
            lambda item, options: is_mosaic(item.files[0], options["window_px"]),
            open_mosaic_scene,
            tiff_size,
            in_windows=True,
        ),
        Source(lambda *_: True, open_photo),
    )

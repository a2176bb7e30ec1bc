"""A wall's layout and its photos' results as a Scene."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import shapely

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Points
from crackline.io.photos import Photo, read_photo
from crackline.measure.walls.tracings import Seen
from crackline.options import Curve
from crackline.register.sheet import painted
from crackline.register.views import Shot, View
from crackline.results import InputResult, WallPhoto
from crackline.scale.placement import pitches, to_photo, to_wall
from crackline.scale.plane import PlaneScale
from crackline.scale.stored import record_along
from crackline.sources.scene import Given, Scene
from crackline.sources.wall.layout import Layout
from crackline.tiling import Window, corner_of
from crackline.trace import Network

_BEYOND_PX = 32


@dataclass(frozen=True)
class WallPicture:
    """Blended from the photos whenever it is read. Nothing is found or measured in it."""

    size_px: tuple[int, int]
    photos: tuple[tuple[WallPhoto, Path, float], ...]
    """Each with its file and its gain."""
    curve: Curve | None = None

    def within(self, window: Window) -> "WallPicture":
        """With only the photos that the window needs."""
        low, high = corner_of(window), (window[1].stop, window[0].stop)
        bounds = [(np.min(photo.outline_px, axis=0), np.max(photo.outline_px, axis=0)) for photo, _, _ in self.photos]
        kept = (each for each, (a, b) in zip(self.photos, bounds, strict=True) if (a < high).all() and (low < b).all())
        return replace(self, photos=tuple(kept))

    @contextmanager
    def reader(self) -> Iterator[Callable[[Window], Photo]]:
        yield self._read

    def _read(self, window: Window) -> Photo:
        into_window = np.eye(3) - np.outer([*corner_of(window), 0], [0, 0, 1])
        views = [_view(*each, self.curve).moved(into_window) for each in self.within(window).photos]
        return Photo(*painted(views, np.array([span.stop - span.start for span in window[::-1]])))


def _view(photo: WallPhoto, file: Path, gain: float, curve: Curve | None) -> View:
    def read() -> Photo:
        whole = read_photo(file, curve=curve)
        rgb, pitch = whole.rgb, float(pitches(photo, np.array([photo.size_px]) / 2)[0])
        if pitch < 0.7:
            rgb = cv2.blur(rgb, (round(1 / pitch) | 1,) * 2)
        return replace(whole, rgb=cv2.convertScaleAbs(rgb, alpha=gain))

    return View(Shot(size=photo.size_px, sharpness=1, read=read), _Chart(photo), np.eye(3))


@dataclass(frozen=True)
class _Chart:
    photo: WallPhoto

    def to_surface(self, points_px: Points) -> Points:
        return to_wall(self.photo, points_px)

    def to_pixels(self, flat: Points) -> Points:
        """NaN well outside the photo, where a lens or a bow would fold back."""
        near = shapely.Polygon(self.photo.outline_px).buffer(_BEYOND_PX)
        return np.where(shapely.intersects_xy(near, flat)[:, None], to_photo(self.photo, flat), np.nan)

    def relative_sd(self, points_px: Points) -> Floats:
        return np.full(len(points_px), np.inf)


def open_wall(given: Given, layout: Layout, results: Sequence[Callable[[], InputResult]]) -> Scene:
    """`given.files` and `results` are those of the layout's photos. A result is read only when it is needed."""
    photos = tuple(zip(layout.photos, given.files, layout.gains, strict=True))
    picture = WallPicture(layout.size_px, photos, given.options["curve"])
    dates = [photo.taken for photo in layout.photos if photo.taken]
    return Scene(
        given,
        "wall",
        picture,
        layout.scale,
        partial(_scale_along, layout) if layout.scale else None,
        notices=layout.notices,
        taken=max(dates, key=lambda date: date.replace(tzinfo=None), default=None),
        seen=[Seen(*each) for each in zip(layout.photos, layout.misses_px, results, strict=True)],
    )


def _scale_along(layout: Layout, network: Network) -> PlaneScale:
    assert layout.scale is not None
    if record := record_along(layout.scale, np.vstack([line.points[::4] for line in network])):
        return PlaneScale(record)
    raise NoScaleError("they lie too far from any photo that has a scale, or perhaps off the wall's plane")

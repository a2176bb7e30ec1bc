"""Finding leakage and spalling. They are broad, and known by what is round them, so it looks at the whole."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from crackline.find.outlines import snapped
from crackline.find.protocol import FoundAreas
from crackline.find.unet import painted_over
from crackline.geometry import Pixels
from crackline.io.photos import Photo
from crackline.models.area_card import AreaCard
from crackline.models.card import NETWORK_FILE, open_model
from crackline.models.runtime import OnnxNetwork

_OUTLINE_ZOOM = 1.6


class AreaNetwork:
    def __init__(self, model: str | Path = "bundled") -> None:
        folder, self.card = open_model(model, AreaCard)
        self._network = OnnxNetwork(folder / NETWORK_FILE)
        self.kinds = self.card.kinds
        self.name = f"ViT {Path(model).name} {self._network.digest} {self.card.sure}"

    def find(self, photo: Photo) -> FoundAreas:
        return areas_in(photo, self.card.side_px, self.card.sure, lambda rgb: self._network(rgb[None])[0][0])


def areas_in(photo: Photo, side_px: int, sure: float, network: Callable[[Pixels], Pixels]) -> FoundAreas:
    """`network` maps a square picture to the 8-bit probabilities of nothing and of each kind."""

    def seen(side_px: int) -> Pixels:
        rgb = squeezed(photo.rgb, side_px)
        if photo.surface is None:
            return rgb
        return painted_over(rgb, squeezed(photo.surface * np.uint8(255), side_px) == 255)

    maps = without_doubtful(network(seen(side_px)), sure)
    if maps.argmax(axis=0).any():
        maps = snapped(maps, seen(round(_OUTLINE_ZOOM * side_px)))
    found = likeliest(maps, photo.size)
    if photo.surface is not None:
        found.labels[~photo.surface] = 0
    return found


def squeezed(picture: Pixels, side_px: int) -> Pixels:
    is_smaller = max(picture.shape[:2]) < side_px
    return cv2.resize(picture, (side_px, side_px), interpolation=cv2.INTER_CUBIC if is_smaller else cv2.INTER_AREA)


def without_doubtful(maps: Pixels, sure: float) -> Pixels:
    """A patch is kept or dropped whole, by its mean probability."""
    patches, count = ndimage.label(maps.argmax(axis=0))
    is_doubtful = np.append(False, ndimage.mean(maps.max(axis=0), patches, range(1, count + 1)) < 255 * sure)[patches]
    return np.where(is_doubtful, 255 * (np.arange(len(maps)) == 0)[:, None, None], maps).astype(np.uint8)


def likeliest(maps: Pixels, size: tuple[int, int]) -> FoundAreas:
    """From the 8-bit probabilities of nothing and of each kind. They are enlarged first, for smooth outlines."""
    labels, probability = np.zeros(size[::-1], np.uint8), cv2.resize(maps[0], size)
    for label in np.setdiff1d(maps.argmax(axis=0), 0):
        enlarged = cv2.resize(maps[label], size)
        labels[enlarged > probability] = label
        np.maximum(probability, enlarged, out=probability)
    return FoundAreas(labels, probability)

"""The screening classifier at work: is there a crack anywhere in this frame?"""

from collections.abc import Sequence
from itertools import product
from math import ceil
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from crackline.find.protocol import Finder, Found
from crackline.geometry import Pixels
from crackline.io.photos import Photo
from crackline.models.card import NETWORK_FILE, Card, CardPart, open_model
from crackline.models.runtime import OnnxNetwork
from crackline.register.views import View

TILE_PX = 256
"""The size of the patches that hairlines were learnt from. A whole frame shrunk to one patch would lose them."""


class PatchSet(CardPart):
    name: str
    training_patches: int
    validation_patches: int
    validation_accuracy: float
    credit: str


class ClassifierCard(Card):
    kind: Literal["classifier"] = "classifier"
    preset: Literal["compact", "paper"]
    side_px: int
    weights: int
    started_from: str
    seed: int
    steps: int
    sets: tuple[PatchSet, ...]


def shrink_patch(rgb: Pixels, side_px: int) -> Pixels:
    return cv2.resize(rgb, (side_px, side_px), interpolation=cv2.INTER_AREA)


class Screen:
    """`model` is "bundled" or a folder that `crackline train classifier` wrote."""

    def __init__(self, model: str | Path = "bundled") -> None:
        folder, self.card = open_model(model, ClassifierCard)
        self._network = OnnxNetwork(folder / NETWORK_FILE)
        self.digest = self._network.digest

    def patch_probability(self, rgb: Pixels) -> float:
        """That one patch holds a crack."""
        return float(self._network(shrink_patch(rgb, self.card.side_px)[None])[0][0])

    def has_crack(self, rgb: Pixels) -> bool:
        """Whether any tile of the frame is more likely cracked than not. It stops at the first that is."""
        starts = [np.linspace(0, max(0, side - TILE_PX), ceil(side / TILE_PX)).astype(int) for side in rgb.shape[:2]]
        return any(self.patch_probability(rgb[y : y + TILE_PX, x : x + TILE_PX]) > 0.5 for y, x in product(*starts))

    def find(self, finder: Finder, photo: Photo, views: Sequence[View]) -> Found:
        """The finder sees only a picture that passes. Of a stitched one, it sees the parts whose own shots pass."""
        wanted = np.full(photo.rgb.shape[:2], not views and self.has_crack(photo.rgb))
        for view in views:
            (left, top), (right, bottom) = (view.bounds + np.array([[0], [1]])).clip(0).astype(int)
            if (seen := wanted[top:bottom, left:right]).size and self.has_crack(view.shot.read().rgb):
                seen[:] = True
        if wanted.all():
            return finder.find(photo)
        mask, probability, parts = np.zeros_like(wanted), np.zeros(wanted.shape, np.uint8), []
        for outline in cv2.findContours(wanted.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            window = slice(y, y + height), slice(x, x + width)
            parts.append(part := finder.find(photo.cropped(window)))
            mask[window] |= part.mask
            probability[window], wanted[window] = 0 if part.probability is None else part.probability, True
        notices = parts[0].notices if parts and all(part.notices for part in parts) else ()
        return Found(mask, probability if probability.any() else None, skipped=~wanted, notices=notices)

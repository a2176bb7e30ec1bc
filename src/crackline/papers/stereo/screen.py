"""The screening classifier at work: is there a crack anywhere in this frame?"""

from itertools import product
from math import ceil
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from crackline.geometry import Pixels
from crackline.models.card import NETWORK_FILE, Card, CardPart, open_model
from crackline.models.runtime import OnnxNetwork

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

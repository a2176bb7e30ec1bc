"""The tunnel paper's first stage: boxes round cracks, from a stored Faster R-CNN."""

from pathlib import Path

import cv2

from crackline.geometry import Floats, Pixels
from crackline.io.labels.shapes import Boxes
from crackline.models.card import NETWORK_FILE, open_model
from crackline.models.runtime import OnnxNetwork
from crackline.papers.tunnel.cards import DetectorCard


def squared(rgb: Pixels, side_px: int) -> Pixels:
    """Stretched to the network's square, as the paper does."""
    enlarging = max(rgb.shape[:2]) < side_px
    return cv2.resize(rgb, (side_px, side_px), interpolation=cv2.INTER_LINEAR if enlarging else cv2.INTER_AREA)


class BoxDetector:
    def __init__(self, model: str | Path = "bundled") -> None:
        folder, self.card = open_model(model, DetectorCard)
        self._network = OnnxNetwork(folder / NETWORK_FILE)
        self.digest = self._network.digest

    def detect(self, rgb: Pixels, confidence: float | None = None) -> tuple[Boxes, Floats]:
        """Boxes in the picture's own coordinates, and their confidences. The card's cut-off is the default."""
        side = self.card.design.input_px
        boxes, scores = self._network(squared(rgb, side))
        boxes = boxes.astype(float) * (rgb.shape[1::-1] * 2) / side
        kept = scores >= (self.card.confidence if confidence is None else confidence)
        return boxes[kept], scores[kept]

"""Finding cracks with the segmenter: the stored network, run tile by tile."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from crackline.find.contrast import with_contrast
from crackline.find.decide import decide
from crackline.find.protocol import Found, Maps
from crackline.find.pyramid import close_gaps, cracks_in, pyramid
from crackline.find.second_look import look_again
from crackline.find.views import View, own_view
from crackline.geometry import Floats, Mask, Pixels
from crackline.io.photos import Photo
from crackline.models.card import JUDGE_FILE, NETWORK_FILE, SegmenterCard, open_model, stride_px
from crackline.models.runtime import OnnxNetwork
from crackline.tiling import Tile, in_parallel, tiles

_MARGIN_PX = 32  # a multiple of every stride. Faint lines near a seam differ from an untiled run, as they do at 64


class UNetFinder:
    def __init__(self, model: str | Path = "bundled", *, tile_px: int = 1024) -> None:
        folder, card = open_model(model, SegmenterCard)
        self.thresholds = card.thresholds
        self._network = OnnxNetwork(folder / NETWORK_FILE)
        self._tile_px, self._stride_px = tile_px, stride_px(card.preset)
        self._judge = OnnxNetwork(folder / JUDGE_FILE) if card.judge_steps else None
        self.judge = self._judged if self._judge else None
        digests = [network.digest for network in (self._network, self._judge) if network]
        digest = hashlib.sha256(f"{digests} {self.thresholds}".encode()).hexdigest()[:12]
        self.name = f"U-Net {Path(model).name} {digest}"

    def find(self, photo: Photo) -> Found:
        rgb = photo.rgb if photo.surface is None else painted_over(photo.rgb, photo.surface)
        view = own_view(rgb)
        found = self._find_in(view, rgb, photo.surface)
        assert found.probability is not None
        assert found.candidates is not None
        mask, candidates = (view.undone(marks.view(np.uint8)).view(bool) for marks in (found.mask, found.candidates))
        if photo.surface is not None:
            mask, candidates = mask & photo.surface, candidates & photo.surface
        return Found(mask, view.undone(found.probability), candidates=candidates)

    def _find_in(self, view: View, rgb: Pixels, surface: Mask | None) -> Found:
        fine, *coarser = levels = [level._replace(said={}) for level in pyramid(view.applied(rgb), self.probabilities)]
        for level in coarser:
            look_again(level, self._segment)
        look_again(fine, self._segment, decide(fine, coarser[0].near, self.thresholds, self.judge).probability)
        close_gaps(fine.near, coarser[0])
        fine.near[: view.down_px] = fine.near[:, : view.right_px] = 0
        if surface is not None:
            fine.near[...] *= view.applied(surface.view(np.uint8))
        return cracks_in(levels, self.thresholds, self.judge)

    def probabilities(self, rgb: Pixels) -> Maps:
        near, body = np.empty(rgb.shape[:2], np.uint8), np.empty(rgb.shape[:2], np.uint8)

        def run(tile: Tile) -> None:
            maps = self._segment(rgb[tile.window])
            near[tile.core], body[tile.core] = (plane[tile.core_in_window] for plane in maps)

        in_parallel(run, tiles((rgb.shape[1], rgb.shape[0]), self._tile_px, _MARGIN_PX, self._stride_px))
        return near, body

    def _segment(self, rgb: Pixels) -> Maps:
        height, width = rgb.shape[:2]
        padded = cv2.copyMakeBorder(rgb, 0, -height % self._stride_px, 0, -width % self._stride_px, cv2.BORDER_REFLECT)
        near, body = _answer(self._network, padded[None])[0, :, :height, :width]
        return near, body

    def _judged(self, close_ups: Pixels) -> Floats:
        assert self._judge
        return _answer(self._judge, close_ups)


def _answer(network: OnnxNetwork, pictures: Pixels) -> np.ndarray:
    if "step" in network.metadata:
        pictures = with_contrast(pictures, float(network.metadata["step"]), float(network.metadata["zero"]))
    return network(pictures)[0]


def painted_over(rgb: Pixels, surface: Mask) -> Pixels:
    """Replace what is not surface with the tone of the nearest surface, so that neither it nor its edge is seen."""
    if not surface.any():
        return rgb
    step = max(4, max(surface.shape) // 256)
    coarse = surface[::step, ::step]
    nearest = tuple(distance_transform_edt(~coarse, return_distances=False, return_indices=True))
    # The median keeps a crack that reaches the edge from being drawn out into a straight bar, like a cable.
    tone = cv2.resize(cv2.medianBlur(np.ascontiguousarray(rgb[::step, ::step][nearest]), 11), surface.shape[::-1])
    return cv2.copyTo(rgb, surface.view(np.uint8), tone)

"""Scoring a network on held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from crackline.evaluate.scores import Counts, count
from crackline.find.pyramid import Maps, cracks_in, pyramid
from crackline.geometry import Pixels
from crackline.models.card import SetScore, Thresholds
from crackline.train import targets as planes
from crackline.train.examples import Example, SplitSet
from crackline.train.unet import STRIDE_PX, UNet

_MAX_IMAGES = 40  # of each set
_WINDOW_PX = 1024  # of a larger photo, the part round a crack
_FALSE_PX_PER_MP_THAT_HALVES = 2000


@dataclass(frozen=True)
class Validation:
    loss: float
    miou: float
    score: float
    """Mean over the sets of: centre-line F1 (averaged with pixel F1 where labels are tight), or, for a crack-free
    set, a figure that falls from 1 as false cracks grow."""
    sets: dict[str, SetScore]


@torch.no_grad()
def validate(network: UNet, sets: Sequence[SplitSet], thresholds: Thresholds) -> Validation:
    network.eval()
    losses, scores, by_set, everything = [], [], {}, Counts()
    for split in (split for split in sets if split.validation):
        tight = split.entry.labels == "tight"
        counts = Counts()
        for example in split.validation[:: -(-len(split.validation) // _MAX_IMAGES)]:
            loss, example_counts = _score(network, example, thresholds, tight)
            losses.append(loss)
            counts += example_counts
        everything += counts
        if counts.has_crack:
            scores.append((counts.line_f1 + counts.f1) / 2 if tight else counts.line_f1)
        else:
            scores.append(1 / (1 + counts.false_line_px_per_mp / _FALSE_PX_PER_MP_THAT_HALVES))
        by_set[split.entry.name] = SetScore(
            f1=round(counts.f1, 4) if tight and counts.has_crack else None,
            line_f1=round(counts.line_f1, 4) if counts.has_crack else None,
            false_line_px_per_mp=round(counts.false_line_px_per_mp),
        )
    return Validation(float(np.mean(losses)), everything.miou, float(np.mean(scores)), by_set)


def _logits(network: UNet, rgb: Pixels) -> torch.Tensor:
    height, width = rgb.shape[:2]
    padded = np.pad(rgb, ((0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0)), "symmetric")
    batch = torch.from_numpy(padded)[None].to(next(network.parameters()).device).permute(0, 3, 1, 2).float()
    return network.near_and_body(network(batch))[..., :height, :width].cpu()


def _score(network: UNet, example: Example, thresholds: Thresholds, tight: bool) -> tuple[float, Counts]:
    spots = example.crack_spots if len(example.crack_spots) else example.busy_spots
    corner = np.clip(
        spots[len(spots) // 2, ::-1] - _WINDOW_PX // 2, 0, np.maximum(np.array(example.mask.shape) - _WINDOW_PX, 0)
    )
    window = tuple(slice(start, start + _WINDOW_PX) for start in corner)
    label = example.mask[window]
    seen: list[torch.Tensor] = []

    def segment(rgb: Pixels) -> Maps:
        seen.append(_logits(network, rgb))
        near, body = (255 * seen[-1][0].sigmoid()).byte().contiguous().numpy()
        return near, body

    picture = np.ascontiguousarray(example.rgb[window])
    predicted = cracks_in(picture, pyramid(picture, segment), thresholds).mask
    targets = planes.blank_targets(label.shape)
    if tight:
        planes.add_tight(targets, label.astype(np.float32))
    else:
        planes.add_loose(targets, np.ascontiguousarray(label))
    if example.doubtful is not None:
        predicted &= ~example.doubtful[window]
    loss = network.loss(seen[0], torch.from_numpy(targets)[None])
    return float(loss), count(predicted, label)

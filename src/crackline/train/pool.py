"""Showing crops again, most often those in which the network sees a crack that is not there."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crackline.synth.noise import Rng
from crackline.train.targets import NEAR, NEAR_WEIGHT

_BATCHES_HELD = 64
_SHIFT_PX = 32
_FALSE_PX_A_TICKET, _MOST_TICKETS = 40, 10  # capped, since the boldest false marks are cracks that have no label


class Pool:
    """The latest crops and their targets, on the device. No checkpoint holds them: a resumed run starts empty."""

    def __init__(self, batch: int) -> None:
        self.batch, self.added = batch, 0
        self.planes: Tensor | None = None
        self.tickets, self.shown = np.ones(_BATCHES_HELD * batch), np.zeros(0, int)

    def mixed_with(self, rng: Rng, rgb: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Fresh crops, and earlier ones to fill the batch. All are (n, c, side, side), and 0 to 255."""
        fresh = torch.cat([rgb, targets], dim=1).round().to(torch.uint8)
        if self.planes is None:
            self.planes = fresh.new_empty((_BATCHES_HELD * self.batch, *fresh.shape[1:]))
        places = np.arange(self.added, self.added + len(fresh)) % len(self.tickets)
        self.planes[torch.from_numpy(places)] = fresh
        self.added += len(fresh)
        tickets = self.tickets[: self.added]
        self.shown = np.append(places, rng.choice(len(tickets), self.batch - len(fresh), p=tickets / tickets.sum()))
        planes = _moved(rng, self.planes[torch.from_numpy(self.shown)].float())
        return _relit(rng, planes[:, :3]), planes[:, 3:]

    def note_false_marks(self, said: Tensor, targets: Tensor) -> None:
        """Of the last batch, 0 to 1. This is what mines hard negatives."""
        false_px = (targets[:, NEAR_WEIGHT] * (said[:, NEAR] - targets[:, NEAR] > 0.25)).sum((1, 2)).cpu().numpy()
        self.tickets[self.shown] = np.minimum(1 + false_px / _FALSE_PX_A_TICKET, _MOST_TICKETS)


def _moved(rng: Rng, planes: Tensor) -> Tensor:
    """One of the eight symmetries of a square, after a shift within the network's stride."""
    right_px, down_px = rng.integers(min(_SHIFT_PX, planes.shape[2] // 2), size=2).tolist()
    planes = functional.pad(planes, (right_px, 0, down_px, 0), "reflect")[..., : planes.shape[2], : planes.shape[3]]
    return (planes.flip(3) if rng.random() < 0.5 else planes).rot90(int(rng.integers(4)), (2, 3))


def _relit(rng: Rng, rgb: Tensor) -> Tensor:
    """Some also lose contrast, as in haze or on a smooth wall, or take the colour of a low sun or a lamp."""
    shape = len(rgb), 1, 1, 1
    cast = rng.lognormal(0, rng.choice([0.025, 0.15], shape, p=(0.85, 0.15)), (len(rgb), 3, 1, 1))
    dimming = np.where(rng.random(shape) < 0.12, rng.uniform(0.4, 1, shape), 1)
    contrast = np.where(rng.random(shape) < 0.25, rng.uniform(0.5, 1, shape), 1)
    drawn = rng.lognormal(-0.03, 0.08, shape) * dimming * cast, rng.lognormal(0, 0.1, shape), contrast
    gain, gamma, kept = (torch.tensor(each).to(rgb) for each in drawn)
    levels = rgb.mean((2, 3), keepdim=True).lerp(rgb, kept) / 255
    return (255 * gain * levels**gamma).clamp(max=255).round()

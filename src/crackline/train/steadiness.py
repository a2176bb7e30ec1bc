"""Teaching the segmenter to find the same cracks in a picture that is turned, mirrored or cut a little differently."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor
from torch.nn import functional

from crackline.synth.noise import Rng
from crackline.train.targets import NEAR
from crackline.train.unet import STRIDE_PX

_FLOOR_PX = 100


@dataclass(frozen=True)
class Move:
    """A shift within the network's stride, then one of the eight symmetries of a square. Planes are (n, c, h, w)."""

    right_px: int
    down_px: int
    quarter_turns: int
    is_mirrored: bool

    @classmethod
    def drawn(cls, rng: Rng) -> Self:
        right_px, down_px, quarter_turns = rng.integers([STRIDE_PX, STRIDE_PX, 4]).tolist()
        return cls(right_px, down_px, quarter_turns, rng.random() < 0.5)

    def shared(self, planes: Tensor) -> Tensor:
        """The part that is still in view after the move."""
        return planes[..., : planes.shape[2] - self.down_px, : planes.shape[3] - self.right_px]

    def applied(self, planes: Tensor) -> Tensor:
        shifted = functional.pad(self.shared(planes), (self.right_px, 0, self.down_px, 0), "reflect")
        return (shifted.flip(3) if self.is_mirrored else shifted).rot90(self.quarter_turns, (2, 3))

    def undone(self, planes: Tensor) -> Tensor:
        """Moved planes, laid back over the `shared` part."""
        upright = planes.rot90(-self.quarter_turns, (2, 3))
        return (upright.flip(3) if self.is_mirrored else upright)[..., self.down_px :, self.right_px :]


def disagreement(logits: Tensor, other: Tensor) -> Tensor:
    """Between two views' *near*, as a share of all that they mark."""
    first, second = logits[:, NEAR].sigmoid(), other[:, NEAR].sigmoid()
    return (first - second).square().sum() / ((first.square() + second.square()).sum().detach() + _FLOOR_PX)

"""Cross-entropy plus Dice, under the targets' weights."""

from torch import Tensor
from torch.nn import functional

# Cracks are a few percent of the pixels, which leaves a mean cross-entropy far smaller than the Dice term.
_ENTROPY_WEIGHT = 4.0
_DICE_FLOOR_PX = 100


def segmentation_loss(near_and_body: Tensor, targets: Tensor) -> Tensor:
    """Of (n, planes, h, w) logits. `targets` holds what each plane should say, and then each one's weight."""
    wanted, weight = targets.chunk(2, dim=1)
    pooled = (0, 2, 3)
    entropy = functional.binary_cross_entropy_with_logits(near_and_body, wanted, weight, reduction="none").mean(pooled)
    said = near_and_body.sigmoid()
    overlap = (weight * said * wanted).sum(pooled)
    dice = (2 * overlap + _DICE_FLOOR_PX) / ((weight * (said + wanted)).sum(pooled) + _DICE_FLOOR_PX)
    return (_ENTROPY_WEIGHT * entropy + 1 - dice).sum()

"""What each output should say at each pixel, and how much that counts.

Labels disagree on width by a factor of three, so *near* is taught the same band by all of them, and *body* is
taught only by labels that follow the crack's edges.
"""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from crackline.geometry import Floats, Mask

NEAR, BODY, NEAR_WEIGHT, BODY_WEIGHT = range(4)
TRUST_IN_BLANKS = {"partial": 0.25, "unknown": 0.25}
"""How far it counts that these kinds of label show no crack."""

_BAND_PX = 2.1
_FAR_BODY_WEIGHT = 0.05  # near already rules these pixels out


def _distance_to(mask: Mask) -> Floats:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def blank_targets(shape: tuple[int, ...], trust: float = 1.0) -> Floats:
    """The four planes of a crop without a crack."""
    targets = np.zeros((4, *shape[:2]), np.float32)
    targets[NEAR_WEIGHT], targets[BODY_WEIGHT] = trust, trust * _FAR_BODY_WEIGHT
    return targets


def add_tight(targets: Floats, share: Floats) -> None:
    """Add a crack that covers `share` of each pixel."""
    if share.max() < 0.4:
        return
    distance = _distance_to(share >= 0.4)
    band = distance <= _BAND_PX
    targets[NEAR_WEIGHT][(distance <= _BAND_PX + 1) & (targets[NEAR] == 0)] = 0
    targets[NEAR][band] = targets[NEAR_WEIGHT][band] = 1
    targets[BODY] = np.maximum(targets[BODY], share)
    targets[BODY_WEIGHT][distance <= 6] = 1


def add_loose(targets: Floats, mask: Mask) -> None:
    """Add a label that may be too wide, too thin or a few pixels off."""
    if not mask.any():
        return
    distance = _distance_to(mask)
    to_line = _distance_to(skeletonize(mask))
    band = (to_line <= _BAND_PX + 0.5) | (_distance_to(~mask) > 4)
    targets[NEAR_WEIGHT][(distance <= 2) | (to_line <= 5)] = 0
    targets[NEAR][band] = targets[NEAR_WEIGHT][band] = 1
    targets[BODY_WEIGHT][distance <= 5] = 0


def hide(targets: Floats, hidden: Mask) -> None:
    """Something now lies on top: there is no crack to see there."""
    targets[NEAR][hidden] = targets[BODY][hidden] = 0

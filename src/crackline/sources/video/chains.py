"""Keyframes in chains that each show one connected piece of wall, joined again where tracking was lost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from crackline.register.features import Features, agreed_homography, features_of, matched
from crackline.register.motion import Motion, Thumb, align
from crackline.sources.video.keyframes import Keyframe

LINK_POINTS = 16
_REMEMBERED = 16  # keyframes among which a lost track is looked for
_LEAST_MATCHES = 15
_LEAST_CORRELATION = 0.45  # more than tracking asks: a target or a sign may be all that two walls share
_MISHAP_S = 1.5
_SMEARED = 0.5
_BLANK_LEVELS = 8


class Link(NamedTuple):
    """The same spots of the wall, in the pixels of two of a chain's keyframes."""

    first: int
    second: int
    motion: Motion


@dataclass
class Chain:
    keys: list[Keyframe]
    """In order of time."""
    links: list[Link] = field(default_factory=list)
    """To each but the first, from an earlier one."""

    @property
    def zoom_range(self) -> float:
        """The farthest distance from the wall over the nearest."""
        zooms = [1.0]
        for link in self.links:
            zooms.append(zooms[link.first] * link.motion.zoom)
        return max(zooms) / min(zooms)


def chains_of(keyframes: Sequence[Keyframe]) -> list[Chain]:
    """Wall that is recognised after a break carries on its chain, so that its cracks are not counted again."""
    features = lru_cache(2 * _REMEMBERED)(lambda key: features_of(key.thumb.texture, 500))
    chains: list[Chain] = []
    places: list[tuple[Chain, int]] = []
    shown = [key for key, after in zip_longest(keyframes, keyframes[1:]) if not _is_blank(key, after)]
    for key in shown or keyframes[:1]:
        for chain, index in reversed(places[-_REMEMBERED:]):
            known = chain.keys[index]
            if key.step is None:
                motion = _recognised(known.thumb, key.thumb, features(known), features(key))
            else:
                motion = align(known.thumb, key.thumb, key.step, points_across=LINK_POINTS)
                motion = motion or Motion.assumed(key.step, key.size)
            if motion:
                chain.links.append(Link(index, len(chain.keys), motion))
                chain.keys.append(key)
                break
        else:
            chains.append(chain := Chain([key]))
        places.append((chain, len(chain.keys) - 1))
    return [chain for chain in chains if not _is_mishap(chain, chains)]


def _is_blank(key: Keyframe, after: Keyframe | None) -> bool:
    """A fade or a covered lens. Nothing can be tracked from it, so it stands alone."""
    if key.step is not None or (after and after.step is not None):
        return False
    return int(np.ptp(cv2.blur(key.read().rgb[..., 1], (3, 3)))) < _BLANK_LEVELS


def _is_mishap(chain: Chain, chains: Sequence[Chain]) -> bool:
    """A lone frame or a smear within a short break of another chain: a hand or a jolt, and no new wall."""
    sharpest = max(key.sharpness for key in chain.keys)
    return any(
        before.time_s < chain.keys[0].time_s <= chain.keys[-1].time_s < after.time_s < before.time_s + _MISHAP_S
        and (len(chain.keys) == 1 or sharpest < _SMEARED * min(before.sharpness, after.sharpness))
        for other in chains
        for before, after in pairwise(other.keys)
    )


def _recognised(before: Thumb, after: Thumb, first: Features, second: Features) -> Motion | None:
    if (guess := agreed_homography(*matched(first, second, ratio=0.75), 3, _LEAST_MATCHES)) is None:
        return None
    guess = after.to_frame @ guess @ np.linalg.inv(before.to_frame)
    motion = align(before, after, guess, points_across=LINK_POINTS, least_correlation=_LEAST_CORRELATION)
    return motion if motion and motion.is_firm else None

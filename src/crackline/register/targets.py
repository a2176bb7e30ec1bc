"""No target is printed on a wall. So what runs on from its margin, in one tone, may be the sheet that bears it."""

import cv2
import numpy as np
import shapely

from crackline.geometry import Floats, Points, polyline_length, project
from crackline.register.motion import inside
from crackline.register.texture import Sample

_MOST_SIDES, _MOST_SHARE = 6, 0.5  # how far a sheet may reach from its target, and how much of a frame it may fill
_MARGIN, _PAST_CARD = 1.25, 1.8  # squares round the black one, in its sides
_LEAST_RIM, _SAME_TONE, _MOSTLY = 0.035, 0.12, 0.8  # the first two in the logarithm of grey levels


def may_be_a_targets_sheet(samples: tuple[Sample, Sample], spots: tuple[Points, Points], homography: Floats) -> bool:
    """Of the spots that agree in two pictures, with a target that lies in what those share."""
    for sample, own in zip(samples, spots, strict=True):
        if shapely.multipoints(own).convex_hull.area > _MOST_SHARE * np.prod(sample.size_px):
            return False
    return any(
        inside(project(across, corners.mean(axis=0)[None]), samples[1 - index].size_px)[0]
        and _run_on_from(corners, samples[index], spots[index])
        for index, across in enumerate((homography, np.linalg.inv(homography)))
        for corners in samples[index].targets
    )


def _run_on_from(corners: Points, sample: Sample, spots: Points) -> bool:
    middle, side = corners.mean(axis=0), polyline_length(corners) / 3
    square = np.linspace(corners, np.roll(corners, 1, axis=0), 16).reshape(-1, 2) - middle
    margin, past_card = (_tones(sample, middle + size * square) for size in (_MARGIN, _PAST_CARD))
    offsets, tones = (spots - middle) / side, _tones(sample, spots) - np.median(margin)
    if np.hypot(*offsets.T).max() > _MOST_SIDES or abs(np.median(past_card - margin)) > _LEAST_RIM:
        return False
    slope = np.linalg.lstsq(offsets - offsets.mean(axis=0), tones, rcond=None)[0]  # of uneven light
    return bool(np.quantile(np.abs(tones - offsets @ slope), _MOSTLY) < _SAME_TONE)


def _tones(sample: Sample, points: Points) -> Floats:
    places = ((points + 0.5) / sample.px_each).astype(int).clip(0, np.array(sample.grey.shape[::-1]) - 1)
    return np.asarray(np.log(cv2.blur(sample.grey, (3, 3))[places[:, 1], places[:, 0]] + 4.0))

"""A scale that one visit lends to the next, so that a single target serves every later year."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from crackline.changes.links import Link
from crackline.changes.visits import Picture, Visit
from crackline.geometry import Points, project
from crackline.register.texture import zoom_at
from crackline.results import ScaleRecord
from crackline.scale.stored import scale_of

_MOST_MISS = 0.01  # of the tie points' spread. A surface that is farther from a plane lends nothing


def lent_scales(visit: Visit, links: Sequence[Link]) -> dict[str, ScaleRecord]:
    """By digest, for the visit's pictures that have no scale of their own."""
    ties, lacking = (
        defaultdict[tuple[Picture, Picture], list[Points]](list),
        {each for each in visit.pictures if not each.scale},
    )
    for link in links:
        fine = project(np.linalg.inv(link.homography), link.ties - link.misses)
        ends = (link.coarse.picture, link.coarse.to_picture(link.ties)), (link.fine.picture, link.fine.to_picture(fine))
        for (own, here), (other, there) in (ends, ends[::-1]):
            if own in lacking and other.scale and other.scale.is_one_plane and (scale := scale_of(other.scale)):
                ties[own, other].append(np.hstack([here, scale.to_surface(there)]))
    lent = {}
    for (own, other), parts in sorted(ties.items(), key=lambda item: sum(map(len, item[1]))):
        rows = np.vstack(parts)
        px, mm = np.hsplit(rows[np.isfinite(rows).all(axis=1)], 2)
        if other.scale and len(px) > 8 and (homography := cv2.findHomography(px, mm)[0]) is not None:
            miss, size = (
                np.std(project(homography, px) - mm) / np.std(mm - mm.mean(axis=0)),
                zoom_at(homography, px.mean(axis=0)),
            )
            if miss < _MOST_MISS and np.isfinite(size):
                sd = float(np.hypot(other.scale.relative_sd, miss))
                lent[own.sha256] = ScaleRecord(
                    source="an earlier visit's", mm_per_px=size, relative_sd=sd, homography=homography.tolist()
                )
    return lent

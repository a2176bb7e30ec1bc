"""A line on a wall is measured in its photos, never in the blended picture."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crackline.branches import end_to_end, stretch
from crackline.edits.passage import Passage, alone
from crackline.geometry import Points, resample
from crackline.results import Branch, Station, WallPhoto
from crackline.scale.placement import merits

_WORTH_A_CHANGE = 0.6  # of the best photo's merit. Each change of photo leaves a seam in the line
_SHORTEST_POINTS = 4


def into(photo: WallPhoto) -> Passage:
    return Passage([photo], alone(photo.source, photo.sha256, photo.size_px))


def out_of(photos: Sequence[WallPhoto], index: int, branches: Sequence[Branch]) -> list[Branch]:
    back = Passage(alone(photos[index].source, "", photos[index].size_px), [photos[index]])
    return [each.model_copy(update={"photos": (index,) * len(each.stations)}) for each in back.branches(branches)]


def spans(photos: Sequence[WallPhoto], points: Points) -> Iterator[tuple[int, slice]]:
    """As few stretches as will do, each with a photo that shows it well, or -1. Neighbours share a point."""
    merit = np.array([np.full(len(points), 1e-9), *(merits(photo, points) for photo in photos)])
    is_good, first = merit >= _WORTH_A_CHANGE * merit.max(axis=0), 0
    while first < len(points) - 1:
        reaches = np.logical_and.accumulate(is_good[:, first + 1 :], axis=1).sum(axis=1)
        best = int(np.lexsort((merit[:, first:][:, : reaches.max() + 1].sum(axis=1), reaches))[-1])
        yield best - 1, slice(first, first + reaches[best] + 1)
        first += reaches[best]


def in_photos(photos: Sequence[WallPhoto], points: Points, measure: Callable[[WallPhoto, Points], Branch]) -> Branch:
    """One branch along points of the wall. `measure` is given each stretch in its photo's pixels."""
    pieces: list[Branch] = []
    for index, span in spans(photos, points):
        there = into(photos[index]).points(points[span]) if index >= 0 else np.empty((0, 2))
        read = []
        if len(there := there[np.isfinite(there[:, 0])]) >= _SHORTEST_POINTS:
            read = out_of(photos, index, [measure(photos[index], there)])
        line = resample(points[span], 2.0).round(2)
        for piece in read or [Branch(nodes=(0, 1), points_px=line.tolist(), stations=Station.SKIPPED * len(line))]:
            if pieces:  # each runs on a little past its clicks
                start = np.linalg.norm(np.subtract(piece.points_px[:-1], pieces[-1].points_px[-1]), axis=1).argmin()
                piece = stretch(piece, np.arange(start, len(piece.points_px)), (0, 1))
            pieces.append(piece)
    return end_to_end(pieces).model_copy(update={"nodes": (0, 1)})

"""Which of many pictures are worth comparing, without trying every pair.

Landmarks are sorted into bins of like ones, and look for their twins only there. Pictures whose twins also lie alike
are paired.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from crackline.geometry import Floats, Ints
from crackline.register.landmarks import Landmarks, largest_accord, unit_rows
from crackline.register.overlap import Overlap
from crackline.register.texture import zoom_at
from crackline.tiling import in_parallel

ALL_PAIRS_UP_TO = 12
_BATCH = 1000  # pictures that are searched together, which bounds the memory
_BIN, _ROWS_AT_ONCE = 700, 2048
_TWINS, _RATIO = 3, 0.86  # a twin must stand out from the next one after these
_LEAST_ACCORD, _MOST_VOTES = 4, 120
_WEIGHED, _PARTNERS = 24, 8
_OVERVIEW_ZOOM, _CLOSE_UPS = 2, 12


def likely_pairs(count: int, landmarks: Callable[[int], Landmarks]) -> list[tuple[int, int]]:
    """Each with its lower index first. Neighbours in the list are always paired: photos are mostly named in a row."""
    if count <= ALL_PAIRS_UP_TO:
        return list(combinations(range(count), 2))
    pairs = {(first, first + 1) for first in range(count - 1)}
    for start in range(0, max(1, count - _BATCH // 5), _BATCH - _BATCH // 5):
        batch = [landmarks(index) for index in range(start, min(count, start + _BATCH))]
        pairs |= {(start + min(pair), start + max(pair)) for pair in _partners(batch)}
    return sorted(pairs)


def close_up_pairs(count: int, overlaps: Mapping[tuple[int, int], Overlap]) -> list[tuple[int, int]]:
    """A close-up has few twins in its overview. So once one is found, the pictures named round about are tried too."""
    pairs = set()
    for (first, second), overlap in overlaps.items():
        zoom = zoom_at(np.array(overlap.homography), np.array(overlap.first[0])) if overlap.first else 1
        if max(zoom, 1 / zoom) > _OVERVIEW_ZOOM:
            far = first if zoom > 1 else second
            others = range(max(0, far - _CLOSE_UPS), min(count, far + _CLOSE_UPS + 1))
            pairs |= {(min(far, other), max(far, other)) for other in others if other != far}
    return sorted(pairs)


def _partners(pictures: Sequence[Landmarks]) -> Iterator[tuple[int, int]]:
    counts = [len(each.points) for each in pictures]
    owners, starts = np.repeat(np.arange(len(pictures)), counts), np.cumsum([0, *counts])
    twins = _twins(np.concatenate([each.descriptors for each in pictures]), owners)
    twins = np.unique(np.vstack([twins, twins[:, ::-1]]) @ (len(owners), 1))
    twins = np.column_stack(np.divmod(twins, max(1, len(owners))))
    for first, own in enumerate(np.split(twins, np.searchsorted(twins[:, 0], starts[1:-1]))):
        others, accords = owners[own[:, 1]], {}
        votes = np.bincount(others, minlength=len(pictures))
        for second in np.argsort(-votes, kind="stable")[:_WEIGHED].tolist():
            if votes[second] >= _LEAST_ACCORD:
                shared = (own[others == second] - starts[[first, second]])[:: 1 + votes[second] // _MOST_VOTES]
                accord = largest_accord(pictures[first], pictures[second], shared)
                accords[second] = len(accord) * votes[second] / len(shared)
        best = sorted(accords, key=lambda second: -accords[second])[:_PARTNERS]
        yield from ((first, second) for second in best if accords[second] >= _LEAST_ACCORD)


def _twins(descriptors: Ints, owners: Ints) -> Ints:
    """(n, 2) indices of landmarks of two pictures that are far more alike than their other neighbours."""
    if len(descriptors) <= _TWINS:
        return np.empty((0, 2), int)
    homes = _nearest_bins(descriptors)
    held, asking = _by_bin(homes[:, 0]), _by_bin(homes.T.ravel())

    def twins_in(number: int) -> Ints:
        found, members = [], held[number]
        theirs, askers = unit_rows(descriptors[members]).T, asking[number] % len(descriptors)
        for asked in np.split(askers, range(_ROWS_AT_ONCE, len(askers), _ROWS_AT_ONCE)):
            likeness = unit_rows(descriptors[asked]) @ theirs
            likeness[owners[asked, None] == owners[members]] = -1
            nearest, likenesses = _best(likeness, _TWINS + 1)
            is_twin = (1 - likenesses[:, :-1] < _RATIO**2 * (1 - likenesses[:, -1:])) & (likenesses[:, -1:] > 0)
            rows, ranks = np.nonzero(is_twin)
            found.append(np.column_stack([asked[rows], members[nearest[rows, ranks]]]))
        return np.vstack(found)

    return np.vstack(in_parallel(twins_in, held))


def _nearest_bins(descriptors: Ints) -> Ints:
    """(n, 2): each one's own bin and the next nearest, by one step of k-means on a sample."""
    centres = unit_rows(descriptors[::_BIN])
    sample = unit_rows(descriptors[:: _BIN // 20])
    np.add.at(centres, _nearest(sample, centres, 1)[:, 0], sample)
    return _nearest(descriptors, centres / np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-6), 2)


def _nearest(descriptors: Floats, centres: Floats, count: int) -> Ints:
    parts = np.split(descriptors, range(_ROWS_AT_ONCE, len(descriptors), _ROWS_AT_ONCE))
    return np.vstack(in_parallel(lambda part: _best(part.astype(np.float32) @ centres.T, count)[0], parts))


def _best(likeness: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns of each row's greatest values, and those values. It spoils `likeness`."""
    rows, columns, values = np.arange(len(likeness)), [], []
    for _ in range(count):
        columns.append(likeness.argmax(axis=1))
        values.append(likeness[rows, columns[-1]])
        likeness[rows, columns[-1]] = -1
    return np.column_stack(columns), np.column_stack(values)


def _by_bin(bins: Ints) -> dict[int, Ints]:
    order = np.argsort(bins, kind="stable")
    numbers, firsts = np.unique(bins[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True))

"""A mask's one-pixel skeleton, worked out on its crack pixels alone.

Library thinning sweeps the whole picture once for each pixel of width, which takes seconds on a large photo.
"""

from collections.abc import Iterator
from functools import cache
from itertools import cycle

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crackline.geometry import Ints, Mask

_RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # (dy, dx) from the east, anticlockwise


@cache
def _removable() -> tuple[Mask, Mask]:
    """Guo and Hall's (1989) two sub-iterations, as tables over the 256 neighbourhoods."""
    x = [(np.arange(256) >> bit & 1).astype(bool) for bit in (*range(8), 0)]
    crossings = sum(~x[i] & (x[i + 1] | x[i + 2]) for i in (0, 2, 4, 6))
    neighbours = np.minimum(sum(x[i] | x[i + 1] for i in (0, 2, 4, 6)), sum(x[i] | x[i + 1] for i in (1, 3, 5, 7)))
    simple = (crossings == 1) & (neighbours >= 2) & (neighbours <= 3)
    return simple & ~((x[1] | x[2] | ~x[7]) & x[0]), simple & ~((x[5] | x[6] | ~x[3]) & x[4])


def thin(mask: Mask, flat: Ints | None = None) -> Ints:
    """The (x, y) of each skeleton pixel, in reading order. `flat` is `np.flatnonzero(mask)`, for a caller that has it.

    >>> thin(np.ones((3, 5), bool)).tolist()
    [[1, 1], [2, 1], [3, 1]]
    """
    flat, stride = np.flatnonzero(mask) if flat is None else flat, mask.shape[1] + 2
    pixels = touched = inside = flat + 2 * (flat // mask.shape[1]) + stride + 1
    grid = np.zeros((len(mask) + 2) * stride, bool)  # with a margin of one pixel
    grid[inside] = True
    ring = [dy * stride + dx for dy, dx in _RING]
    # A pixel's verdict can change only when a neighbour has gone since the same table last saw it.
    for table in cycle(_removable()):
        if not len(pixels):
            break
        code = sum(grid.take(pixels + step).view(np.uint8) * np.uint8(1 << bit) for bit, step in enumerate(ring))
        gone, beside = pixels[table.take(code)], []
        grid[gone] = False
        for step in ring:  # each is hidden once it is listed, so that none is listed twice
            beside.append((gone + step).compress(grid.take(gone + step)))
            grid[beside[-1]] = False
        earlier, touched = touched.compress(grid.take(touched)), np.concatenate(beside)
        grid[touched] = True
        pixels = np.concatenate([earlier, touched])
    y, x = np.divmod(inside[grid[inside]], stride)
    return np.column_stack([x - 1, y - 1])


def components(pixels: Ints, width: int) -> tuple[int, Ints]:
    """How many 8-connected pieces the pixels, ascending flat indices, make; and the piece of each, from 1.

    >>> components(np.flatnonzero([[1, 0, 1], [1, 0, 0], [0, 1, 0]]), 3)[1].tolist()
    [1, 2, 1, 1]
    """
    spaced = pixels + pixels // width  # a spare column keeps one row's end from touching the next one's start
    begins = np.diff(spaced, prepend=-2) > 1
    starts, ends = spaced[begins], spaced[np.roll(begins, -1)]
    # Each run of pixels touches a range of runs in the row below.
    first, beyond = np.searchsorted(ends, starts + width), np.searchsorted(starts, ends + width + 2, "right")
    upper = np.repeat(np.arange(len(starts)), beyond - first)
    lower = np.arange(len(upper)) + (beyond - np.cumsum(beyond - first))[upper]
    links = coo_array((np.ones(len(upper), bool), (upper, lower)), shape=(len(starts),) * 2)
    count, piece_of_run = connected_components(links, directed=False)
    return count, piece_of_run[np.cumsum(begins) - 1] + 1


def neighbours(pixels: Ints) -> Ints:
    """(n, 8) indices of each pixel's neighbours, or -1. A diagonal counts only where no pixel turns the corner."""
    stride = pixels[:, 0].max() + 3
    keys = pixels[:, 1] * stride + pixels[:, 0]

    def at_and_opposite(dx: int, dy: int) -> dict[tuple[int, int], Ints]:
        wanted = keys + dy * stride + dx
        index = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        found, (ahead, behind) = np.flatnonzero(keys[index] == wanted), np.full((2, len(keys)), -1)
        ahead[found], behind[index[found]] = index[found], found
        return {(dx, dy): ahead, (-dx, -dy): behind}

    sides, aslant = at_and_opposite(1, 0) | at_and_opposite(0, 1), at_and_opposite(1, 1) | at_and_opposite(1, -1)
    corners = [np.where((sides[dx, 0] < 0) & (sides[0, dy] < 0), own, -1) for (dx, dy), own in aslant.items()]
    return np.array([*sides.values(), *corners]).T


def spurs(adjacent: Ints, under_px: int) -> Ints:
    """The pixels of short runs from a tip to a junction, given their `neighbours`. The junction counts, but stays.

    >>> tee = np.argwhere([[0, 0, 0, 1, 0, 0, 0], [1, 1, 1, 1, 1, 1, 1]])[:, ::-1]
    >>> tee[spurs(neighbours(tee), 4)].tolist()
    [[3, 0]]
    """
    degrees, sums = _degrees_and_sums(adjacent)
    walks = [tips := np.flatnonzero(degrees == 1), sums[tips]]
    while len(walks) < under_px - 1:
        walks.append(np.where(degrees[walks[-1]] == 2, sums[walks[-1]] - walks[-2], walks[-1]))
    walked = np.array(walks)[:, degrees[walks[-1]] > 2]
    return np.asarray(walked[degrees[walked] <= 2])


def _degrees_and_sums(adjacent: Ints) -> tuple[Ints, Ints]:
    """Along a line, the next pixel is the sum of this one's neighbours less the one before."""
    return (adjacent >= 0).sum(axis=1), adjacent.clip(min=0).sum(axis=1)


def chains(adjacent: Ints) -> Iterator[list[int]]:
    """The runs of pixels from one tip or junction to the next, given their `neighbours`."""
    degrees, sums = _degrees_and_sums(adjacent)
    onward, is_node, walked = sums.tolist(), (degrees != 2).tolist(), bytearray(len(degrees))

    def walk(start: int, here: int) -> list[int]:
        chain, before = [start], start
        while not is_node[here] and here != start:
            walked[here] = True
            chain.append(here)
            before, here = here, onward[here] - before
        return [*chain, here]

    nodes = np.flatnonzero(degrees != 2)
    for node, steps in zip(nodes.tolist(), np.sort(adjacent[nodes])[:, ::-1].tolist(), strict=True):
        for step in steps[: degrees[node]]:
            if (step > node) if is_node[step] else not walked[step]:
                yield walk(node, step)
    for pixel in np.flatnonzero((degrees == 2) & ~np.frombuffer(walked, bool)).tolist():  # these lie on closed rings
        if not walked[pixel]:
            yield walk(pixel, int(adjacent[pixel].max()))

"""Cutting a picture into overlapping tiles whose cores fit together exactly, and working on several at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import TypeVar

import loky
import numpy as np

from crackline.geometry import Ints, Mask, Pixels

Window = tuple[slice, slice]  # rows, columns
Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # each holds a tile's activations, and more gain little on one picture
_share: ContextVar[Callable[[], int]] = ContextVar("share", default=lambda: 0)


@dataclass(frozen=True)
class Tile:
    core: Window
    """The part of the picture that this tile answers for."""
    window: Window
    """The core with its margin."""

    @property
    def core_in_window(self) -> Window:
        rows, columns = (
            slice(core.start - window.start, core.stop - window.start)
            for core, window in zip(self.core, self.window, strict=True)
        )
        return rows, columns


def tiles(size: tuple[int, int], core_px: int, margin_px: int, stride_px: int = 16) -> list[Tile]:
    """Tiles of even size over a (width, height) picture.

    With a margin that is a multiple of `stride_px`, every window starts on one, so a strided network sees each
    pixel in the same phase as it would in the whole picture.

    >>> [tile.core[1] for tile in tiles((100, 10), 64, 16)]
    [slice(0, 64, None), slice(64, 100, None)]
    """
    steps = (stride_px * ceil(length / ceil(length / core_px) / stride_px) for length in size)
    return list(grid(size, tuple(steps), margin_px).values())


def grid(size: tuple[int, int], core_px: int | tuple[int, ...], margin_px: int) -> dict[tuple[int, int], Tile]:
    """Tiles by (column, row), whose cores start at multiples of `core_px`: one side, or a width and a height.

    >>> grid((100, 10), 64, 8)[1, 0].window
    (slice(0, 10, None), slice(56, 100, None))
    """
    width, height = (core_px, core_px) if isinstance(core_px, int) else core_px
    cells = {}
    for top, left in product(range(0, size[1], height), range(0, size[0], width)):
        core = grown((slice(top, top + height), slice(left, left + width)), 0, size)
        cells[left // width, top // height] = Tile(core, grown(core, margin_px, size))
    return cells


def whole(size: tuple[int, int]) -> Window:
    return slice(0, size[1]), slice(0, size[0])


def corner_of(window: Window) -> Ints:
    """(x, y) of its first pixel."""
    return np.array([window[1].start, window[0].start])


def grown(window: Window, margin_px: int, size: tuple[int, int]) -> Window:
    """The window with a margin, as far as the (width, height) picture reaches."""
    rows, columns = (
        slice(max(0, span.start - margin_px), min(length, span.stop + margin_px))
        for span, length in zip(window, size[::-1], strict=True)
    )
    return rows, columns


def inside(pixels: Ints, window: Window) -> Mask:
    (rows, columns), (x, y) = window, pixels.T
    return np.asarray((x >= columns.start) & (x < columns.stop) & (y >= rows.start) & (y < rows.stop))


def painted(pixels: Ints, values: Pixels | int, window: Window) -> Pixels:
    """A window of zeros, with the values at the pixels, which lie in it."""
    picture = np.zeros([span.stop - span.start for span in window], np.uint8)
    picture[pixels[:, 1] - window[0].start, pixels[:, 0] - window[1].start] = values
    return picture


def usable_cores() -> int:
    """The cores that this process may use, which in a container or a batch job are fewer than the machine has."""
    return int(loky.cpu_count())


@contextmanager
def thread_limit(threads: int | Callable[[], int]) -> Iterator[None]:
    """Within the block, `in_parallel` uses this many threads. A function is for a share that may grow."""
    token = _share.set(threads if callable(threads) else lambda: threads)
    try:
        yield
    finally:
        _share.reset(token)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The function's result for each item, in order, on this task's share of the cores. Calls within it use one."""
    results, waiting = [], deque(items)
    while len(waiting) > 1 and thread_share() == 1:
        results.append(function(waiting.popleft()))
    if len(waiting) <= 1:
        return [*results, *map(function, waiting)]
    with ThreadPoolExecutor(thread_share(), initializer=_share.set, initargs=(lambda: 1,)) as pool:
        return [*results, *pool.map(function, waiting)]


def thread_share() -> int:
    """How many threads this task may use just now."""
    return min(_share.get()() or usable_cores(), _MOST_THREADS)

"""The state of a replay is copied before each edit, so that it can be gone back to."""

import copy
from typing import Self


class Forkable:
    """Its lists and dictionaries hold only values that are never changed."""

    def forked(self) -> Self:
        fork = copy.copy(self)
        for name, own in vars(self).items():
            if isinstance(own, Forkable | dict | list):
                setattr(fork, name, own.forked() if isinstance(own, Forkable) else own.copy())
        return fork


class Numbers(Forkable):
    """Those after the last."""

    def __init__(self, last: int) -> None:
        self._last = last

    def __next__(self) -> int:
        self._last += 1
        return self._last

"""The tones round a patch that two pictures share, as one of them shows them. They tell a card from a beam."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from crackline.geometry import Floats
from crackline.register.texture import Sample, resampled, zoom_at

_CELL = 3  # samples along a cell's side
_AROUND = 16 * _CELL
_LEAST_SAMPLES, _PIECES, _LEAST_TIMES = 12, 4, 1.5
_LEAST_CONTRAST, _LEAST_JUMP = 0.1, 0.05  # in the logarithm of grey levels


@dataclass(frozen=True)
class Surroundings:
    """Its methods look at the patch's right side, and onward from there down the rows."""

    tones: Floats
    """The patch, with `_AROUND` samples on every side. NaN where the picture does not show the surface."""

    @classmethod
    def of(cls, sample: Sample, to_picture: Floats, spots: Floats, turn: complex) -> Self:
        """The `spots` are complex numbers in cells. Over `turn`, they are points that `to_picture` takes."""
        low, high = (np.array([end(spots.real), end(spots.imag)]) for end in (np.min, np.max))
        step, corner = 1 / turn / _CELL, complex(*(low - _AROUND / _CELL)) / turn
        size = np.rint((high - low) * _CELL).astype(int) + 1 + 2 * _AROUND
        grid = to_picture @ [[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag], [0, 0, 1]]
        px_each = float(np.nan_to_num(zoom_at(grid, size / 2), nan=1))
        grey, is_shown = resampled(sample, grid, tuple(size.tolist()), px_each)
        return cls(np.where(is_shown, np.log(grey + 4), np.nan))

    def turned(self, quarters: int) -> Self:
        return type(self)(np.rot90(self.tones, -quarters))

    def mirrored(self) -> Self:
        return type(self)(self.tones[::-1])

    @property
    def has_room(self) -> bool:
        return bool(np.isfinite(self._quarters(_CELL, _CELL)).all())

    @property
    def runs_on(self) -> bool:
        """Whether the patch keeps its tone onward, and that beside it stays another."""
        patch, flank, beyond, flank_beyond = self._quarters(_CELL, _CELL)
        contrast = patch - flank
        is_kept = abs(beyond - patch) < abs(contrast) / 2 and (beyond - flank_beyond) * contrast > contrast**2 / 3
        return abs(contrast) > _LEAST_CONTRAST and is_kept

    @cached_property
    def edges(self) -> dict[int, tuple[int, float]]:
        """By side, in quarter turns: how far off an edge lies that runs all along it, and its change of tone."""
        return {side: edge for side in range(4) if (edge := self.turned(side)._edge())[1]}

    def corner_sides(self) -> Iterator[int]:
        """Those that end at a corner of the patch, with one tone all round its outside."""
        for side, (aside, jump) in self.edges.items():
            onward, next_jump = self.edges.get((side - 1) % 4, (0, 0))
            if jump * next_jump > 0:
                patch, *around = self.turned(side)._quarters(aside, onward, 3 * _CELL)
                if (outside := (np.array(around) - patch) / jump).min() > max(0.5, np.ptp(outside)):
                    yield from (side, (side - 1) % 4)

    def _edge(self) -> tuple[int, float]:
        """How far off the greatest change of tone lies that runs all along this side, and its size. That may be 0."""
        pieces = np.array_split(self.tones[_AROUND:-_AROUND, -_AROUND - _CELL :], _PIECES)
        if not len(pieces[-1]):
            return 0, 0
        profiles = np.array([np.sort(each, axis=0)[len(each) // 2] for each in pieces])
        jumps = profiles[:, _CELL:] - profiles[:, :-_CELL]
        least = max(_LEAST_JUMP, _LEAST_TIMES * np.median(np.append(np.abs(jumps[np.isfinite(jumps)]), 0)))
        jumps = np.sort(np.nan_to_num(jumps), axis=0)
        sure = jumps[1].clip(0) + jumps[-2].clip(None, 0)  # one piece may cross a stain
        best = int(np.abs(sure).argmax())
        return best - _CELL // 2, float(sure[best]) * (abs(sure[best]) > least)

    def _quarters(self, aside: int, onward: int, reach: int = _AROUND) -> list[float]:
        """The tones of the patch, beside it, beyond it, and beside that, round a corner that lies so far off."""
        bottom, right = np.add(self.tones.shape, (onward, aside)) - _AROUND
        rows = slice(max(_AROUND, bottom - reach), bottom - 1), slice(bottom + 2, bottom + reach)
        columns = slice(max(_AROUND, right - reach), right - 1), slice(right + 1, right + 3 * _CELL)
        parts = (self.tones[own, across] for own in rows for across in columns)
        shown = (part[np.isfinite(part)] for part in parts)
        return [float(np.median(each)) if len(each) >= _LEAST_SAMPLES else np.nan for each in shown]

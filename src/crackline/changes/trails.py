"""A crack as one row of stations, with what the two pictures show at each."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Self

import numpy as np

from crackline.geometry import Floats, Ints, Points, arc_lengths, unit
from crackline.grade.assessed import AssessedCrack
from crackline.results import Candidate, ScaleRecord, Station
from crackline.scale.stored import jacobians_at

_UNREAD_WIDTH_PX = 3.0


class View(IntEnum):
    """How well the other visit shows a station's place, worst first."""

    OUT_OF_FRAME = 0
    EXCLUDED = 1
    HIDDEN = 2
    OPEN = 3


READING = np.dtype(
    [
        ("shown", np.int8),
        ("patch", np.int32),  # the index of the pair of close-ups that it was read in
        ("in_patch_px", np.float32, 2),
        ("other", np.int32),  # the index of the other visit's picture
        ("there_px", np.float32, 2),  # in that picture
        ("partner", np.int32),  # the index there of a crack that runs through this place, or -1
        ("step", np.float32),  # the length that it stands for, in the patch's pixels
        ("across_px", np.float32),  # its own picture's pixels to one of the patch's
        ("other_mm", np.float32, 2),  # millimetres to its own pixel by the other's scale: along and across
        ("depth", np.float32, 2),  # of the line. From here on, pairs are its own and the other's
        ("noise", np.float32),  # of the other's depth
        ("gloom", np.float32),  # how dark the other is there, apart from any line
        ("gain", np.float32),  # how strongly the other shows the grain beside it
        ("log_contrast", np.float32),  # of its own grain over the other's, in the whole patch
        ("relit", np.float32),  # 1 less the correlation of the patch's coarse grain in the two pictures
        ("is_plain", np.bool_),  # both show an opening
        ("width", np.float32, 2),  # in the patch's pixels
        ("doubt", np.float32),  # of a width, as a share
        ("breadth", np.float32, 2),  # of the dark line, however dark it is
        ("blur", np.float32),
        ("smear", np.float32),  # across the line, that only one of the two had
    ]
)


@dataclass(frozen=True)
class Strand:
    """A branch, as far as comparing needs it."""

    nodes: tuple[int, int]
    points_px: Points
    letters: np.ndarray
    """A `Station` for each point."""
    width_px: float


class Trail:
    def __init__(
        self,
        strands: Sequence[Strand],
        scale: ScaleRecord | None,
        crack: AssessedCrack | None,
        *,
        candidate_id: int | None = None,
    ) -> None:
        """`crack` is as its visit lists it, if that does."""
        self.strands, self.scale, self.crack, self.candidate_id = strands, scale, crack, candidate_id
        lines = [strand.points_px for strand in strands]
        self.branches = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, lines)]).tolist())]
        self.points_px = np.vstack(lines)
        self.neighbours = _neighbours(strands, self.branches)
        self.tangents = np.vstack([unit(np.gradient(line, axis=0) + 1e-9) for line in lines])
        self.shares_px = np.concatenate([np.convolve(np.diff(arc_lengths(line)), [0.5, 0.5]) for line in lines])
        self.widths_px = np.repeat([strand.width_px for strand in strands], list(map(len, lines)))
        letters = np.concatenate([strand.letters for strand in strands])
        self.is_bridged, self.is_left_out = letters == Station.GAP, letters == Station.LEFT_OUT
        self.mm_per_px = np.full((len(self.points_px), 2), np.nan)
        """Along the crack and across it."""
        if scale:
            self.mm_per_px = stretches(jacobians_at(scale, self.points_px), self.tangents)
        self.readings = blank_readings(len(self.points_px))

    @classmethod
    def of(cls, crack: AssessedCrack, scale: ScaleRecord | None) -> Self:
        strands = [
            Strand(
                each.nodes,
                np.array(each.points_px),
                np.array(list(each.stations)),
                each.median_width_px or _UNREAD_WIDTH_PX,
            )
            for each in crack.branches
        ]
        return cls(strands, scale, crack.model_copy(update={"branches": ()}))

    @classmethod
    def of_candidate(cls, mark: Candidate, scale: ScaleRecord | None) -> Self:
        strands = [
            Strand(each.nodes, np.array(each.points_px), np.array(list(each.stations)), mark.mask_width_px)
            for each in mark.branches
        ]
        return cls(strands, scale, None, candidate_id=mark.candidate_id)

    @property
    def crack_id(self) -> int | None:
        return self.crack.crack_id if self.crack else None


def _neighbours(strands: Sequence[Strand], parts: list[slice]) -> Ints:
    """(n, 2) stations that follow each other, or meet at a junction."""
    pairs, at_node = list[tuple[int, int]](), dict[int, int]()
    for strand, part in zip(strands, parts, strict=True):
        pairs += pairwise(range(part.start, part.stop))
        pairs += [
            (at_node.setdefault(node, end), end)
            for node, end in zip(strand.nodes, (part.start, part.stop - 1), strict=True)
        ]
    return np.array(pairs, np.int32)


def blank_readings(count: int) -> np.recarray:
    readings = np.zeros(count, READING).view(np.recarray)
    readings.patch = readings.other = readings.partner = -1
    readings.other_mm = readings.there_px = np.nan
    return readings


def stretches(jacobians: Floats, tangents: Points) -> Floats:
    """(n, 2): how much a mapping enlarges a line's length and its width.

    >>> stretches(np.array([[[2.0, 0], [0, 3]]]), np.array([[1.0, 0]])).tolist()
    [[2.0, 3.0]]
    """
    along = np.linalg.norm(np.einsum("nij,nj->ni", jacobians, tangents), axis=1)
    (a, b), (c, d) = jacobians.transpose(1, 2, 0)
    return np.column_stack([along, np.abs(a * d - b * c) / np.maximum(along, 1e-12)])

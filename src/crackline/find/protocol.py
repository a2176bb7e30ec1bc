"""What every way of finding cracks, or areas, offers the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from crackline.geometry import Mask, Pixels
from crackline.io.photos import Photo
from crackline.notices import Notices
from crackline.results import Box

Maps = tuple[Pixels, Pixels]
"""*near* and *body*, 0 to 255."""
Segment = Callable[[Pixels], Maps]


@dataclass(frozen=True)
class Found:
    mask: Mask
    probability: Pixels | None = None
    """0 to 255 on the mask and on the candidates, that what lies there is a crack."""
    threshold: float | None = None
    boxes: tuple[Box, ...] = ()
    skipped: Mask | None = None
    """Where it did not look."""
    notices: Notices = ()
    """A result carries one only if every window of its picture gave it."""
    candidates: Mask | None = None
    """Doubtful marks, kept for review. None of it is on the mask."""


class Finder(Protocol):
    @property
    def name(self) -> str:
        """Shown in reports. It changes whenever the results could, so it includes a digest of the weights."""

    def find(self, photo: Photo) -> Found:
        """A full-size mask, empty wherever `photo.surface` is False. May be called from several threads."""


@dataclass(frozen=True)
class FoundAreas:
    labels: Pixels
    """Full size: 0 for nothing, and one more than its place in the finder's `kinds` for anything else."""
    probability: Pixels
    """Full size, 0 to 255, of the kind at each labelled pixel."""


class AreaFinder(Protocol):
    @property
    def name(self) -> str:
        """As a `Finder`'s: it includes a digest of the weights."""

    @property
    def kinds(self) -> tuple[str, ...]:
        """Such as leakage and spalling."""

    def find(self, photo: Photo) -> FoundAreas:
        """Nothing wherever `photo.surface` is False. It takes in the whole of `photo` at a glance, as one photo."""

"""Looking for overlaps in the inputs' previews, as tasks. What was found is kept for the next run."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import shapely
from pydantic import TypeAdapter

from crackline.errors import InputError
from crackline.geometry import frame_grid
from crackline.io.atomic import write_atomic
from crackline.io.pyramid import within
from crackline.register.edges import edges_in
from crackline.register.landmarks import ALWAYS_THOROUGH_PX, Landmarks, landmarks_of
from crackline.register.overlap import Overlap, overlap_of, without_islands
from crackline.register.pairs import ALL_PAIRS_UP_TO, close_up_pairs, likely_pairs
from crackline.register.texture import Sample
from crackline.report.pictures import PREVIEW_FILE, shrink_of
from crackline.results import Framing, Frozen
from crackline.scale.stored import shape_of
from crackline.sources.wall.members import Member
from crackline.store.folder import WORK, Files, ResultFolder
from crackline.store.versioned import read_cache
from crackline.survey.inspector import Inspector
from crackline.survey.tasks import Pool, Task

METHOD = "10"
"""Raised whenever the landmarks, the overlaps or the walls would come out otherwise."""
_PREVIEW_MEGAPIXELS, _SURFACE_CELLS = 6, 128
_FEW = 4  # a thorough search of these takes less than the command needs to start
_FLAGGING_PIXELS = 400 * 300  # enough to see that two pictures overlap, in under half the time
_OUTCOME: TypeAdapter[Overlap | None] = TypeAdapter(Overlap | None)


class _Known(Frozen):
    pairs: dict[str, Overlap | None]


@dataclass(frozen=True)
class _Preview:
    """A worker may not see the result folder, so it is sent this."""

    jpeg: bytes
    size_px: tuple[int, int]
    framing: Framing

    def sample(self) -> Sample:
        grey, surface = np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)), None
        if off_surface := self.framing.off_surface_px:
            middles = frame_grid(self.size_px, _SURFACE_CELLS, 0.5 / _SURFACE_CELLS)
            surface = ~shapely.intersects_xy(shape_of(off_surface), middles).reshape(_SURFACE_CELLS, -1)
        targets = list(map(np.array, self.framing.targets_px))
        return Sample(grey, self.size_px, shrink_of(grey.shape, self.size_px), surface, targets)


class OverlapSearch:
    def __init__(self, folder: ResultFolder, members: Sequence[Member], pool: Pool, *, merges: bool) -> None:
        self._folder, self._members, self._pool = folder, members, pool
        self._only_flags = not merges and len(members) > ALL_PAIRS_UP_TO
        self._cache = folder.path / WORK / "overlaps"
        self.faults: dict[str, str] = {}
        """By source, why a task failed."""
        self._keys: list[str] = []
        """Of each member's landmarks, in the search that is under way."""
        self._in_use: set[Path] = set()

    def overlaps(self) -> dict[tuple[int, int], Overlap]:
        """By the places of the two in `members`, the lower first.

        A thorough search of small pictures takes as long as inspecting them. So a dozen get it only once a quick one
        has shown that some overlap, and a few, which give the quick one few chances, get it at once.
        More than a dozen that are not to be merged only need flags, for which a coarser search will do.
        """
        if (count := len(self._members)) < 2:
            return {}
        earlier = read_cache(file := self._cache / "pairs.json", _Known) or _Known(pairs={})
        known = dict[str, Overlap | None]()
        found = self._search(earlier, known, is_thorough=count <= _FEW)
        if found and _FEW < count <= ALL_PAIRS_UP_TO:
            found = self._search(earlier, known, is_thorough=True)
        if known != earlier.pairs:
            write_atomic(file, _Known(pairs=dict(sorted(known.items()))).model_dump_json(exclude_defaults=True))
        return without_islands(dict(sorted(found.items())))

    def _search(
        self, earlier: _Known, known: dict[str, Overlap | None], *, is_thorough: bool
    ) -> dict[tuple[int, int], Overlap]:
        closely = [is_thorough and max(each.size_px) < ALWAYS_THOROUGH_PX for each in self._members]
        method = METHOD, self._only_flags
        facts = (
            (method, own, each.sha256, each.size_px, each.framing.off_surface_px, each.framing.targets_px)
            for each, own in zip(self._members, closely, strict=True)
        )
        self._keys = [hashlib.sha256(repr(own).encode()).hexdigest()[:24] for own in facts]
        self._in_use |= set(map(self._file, range(count := len(self._members))))
        self._find_landmarks(closely)
        pairs = likely_pairs(count, lambda index: Landmarks.from_bytes(self._landmarks(index)))
        found = self._compared(pairs, earlier, known)
        return found | self._compared(close_up_pairs(count, found), earlier, known)

    def _compared(
        self, pairs: Sequence[tuple[int, int]], earlier: _Known, known: dict[str, Overlap | None]
    ) -> dict[tuple[int, int], Overlap]:
        """`known` gains what each pair comes to."""
        names = {pair: f"{self._keys[pair[0]]} {self._keys[pair[1]]}" for pair in pairs}
        known |= {name: earlier.pairs[name] for name in names.values() if name in earlier.pairs}
        lacking = {index for index, each in enumerate(self._members) if each.result.source in self.faults}
        missing = [pair for pair in pairs if names[pair] not in known and lacking.isdisjoint(pair)]
        for task, outcome in self._pool(self._comparisons(missing, names), len({first for first, _ in missing})):
            if isinstance(outcome, InputError):
                self.faults[task.source] = outcome.cause
            else:
                known |= {name: _OUTCOME.validate_json(content) for name, content in outcome.items()}
        return {pair: overlap for pair in pairs if (overlap := known.get(names[pair]))}

    def with_edges(self, index: int) -> Member:
        return replace(self._members[index], edges_px=edges_in(self._preview(index).sample()))

    def forget_others(self) -> None:
        for file in set(self._cache.glob("*.landmarks")) - self._in_use:
            file.unlink()

    def _file(self, index: int) -> Path:
        return self._cache / f"{self._keys[index]}.landmarks"

    def _landmarks(self, index: int) -> bytes:
        if self._members[index].result.source in self.faults and not self._file(index).exists():
            return landmarks_of(np.zeros((1, 1), np.uint8), (1, 1)).to_bytes()
        return self._file(index).read_bytes()

    def _preview(self, index: int) -> _Preview:
        member = self._members[index]
        file = self._folder.part("views", member.result.source) / PREVIEW_FILE
        return _Preview(file.read_bytes(), member.size_px, member.framing)

    def _task(self, index: int, function: Callable[..., Files], *arguments: object) -> Task:
        member = self._members[index]
        megapixels = min(_PREVIEW_MEGAPIXELS, member.size_px[0] * member.size_px[1] / 1e6)
        return Task(member.result.source, megapixels, function, arguments)

    def _find_landmarks(self, closely: Sequence[bool]) -> None:
        missing = [index for index in range(len(self._members)) if not self._has_landmarks(index)]
        missing.sort(key=lambda index: -max(self._members[index].size_px))  # so that no core waits at the end
        tasks = (
            self._task(index, _find, self._file(index).name, self._preview(index), closely[index], self._only_flags)
            for index in missing
        )
        for task, outcome in self._pool(tasks, len(missing)):
            if isinstance(outcome, InputError):
                self.faults[task.source] = outcome.cause
            else:
                ResultFolder(self._cache).write(outcome)

    def _has_landmarks(self, index: int) -> bool:
        with suppress(OSError, ValueError):
            return bool(Landmarks.from_bytes(self._landmarks(index)))
        return False

    def _comparisons(self, pairs: Sequence[tuple[int, int]], names: Mapping[tuple[int, int], str]) -> Iterator[Task]:
        for first, own in groupby(pairs, lambda pair: pair[0]):
            others = {names[pair]: (self._landmarks(pair[1]), self._preview(pair[1])) for pair in own}
            yield self._task(first, _compare, self._landmarks(first), self._preview(first), others, self._only_flags)


def _find(_: Inspector, name: str, preview: _Preview, is_thorough: bool, only_flags: bool) -> Files:
    sample = preview.sample()
    grey = sample.grey
    if only_flags:
        grey = within(grey, max(grey.shape) * np.sqrt(_FLAGGING_PIXELS / grey.size))
    return {name: landmarks_of(grey, sample.size_px, sample.surface, is_thorough=is_thorough).to_bytes()}


def _compare(
    _: Inspector, landmarks: bytes, preview: _Preview, others: Mapping[str, tuple[bytes, _Preview]], only_flags: bool
) -> Files:
    mine, sample, found = Landmarks.from_bytes(landmarks), cache(preview.sample), {}
    for name, (theirs, other) in others.items():
        samples = cache(lambda other=other: (sample(), other.sample()))
        sizes_px = preview.size_px, other.size_px
        overlap = overlap_of(mine, Landmarks.from_bytes(theirs), sizes_px, samples, needs_ties=not only_flags)
        found[name] = _OUTCOME.dump_json(overlap, exclude_defaults=True)
    return found

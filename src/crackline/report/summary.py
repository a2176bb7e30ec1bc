"""A whole survey, added up."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pydantic import ValidationError

from crackline.errors import WriteError
from crackline.grade.quantities import Totals
from crackline.io.atomic import write_atomic
from crackline.notices import findings
from crackline.report.digest import Digest, digests
from crackline.report.opened import OpenedFolder
from crackline.report.overlaps import LANDMARKS_FILE, Overlap, find_overlaps
from crackline.report.rows import Row
from crackline.results import Frozen

Scope = Literal["total", "element", "chainage", "input"]


@dataclass
class Group:
    scope: Scope
    name: str
    totals: Totals = field(default_factory=Totals)
    sources: set[str] = field(default_factory=set)
    may_count_twice: bool = False
    """Two of its photos show the same surface."""


class _KnownOverlaps(Frozen):
    of: str
    overlaps: tuple[Overlap, ...]


class Summary:
    def __init__(self, opened: OpenedFolder) -> None:
        self.opened, self.settings = opened, opened.settings
        self.notes: list[str] = []
        """For the user, on what writing it left out or moved aside."""
        self.faults: list[WriteError] = []
        self.inputs: list[Digest] = list(digests(opened, self.faults.append))
        self.overlaps = self._overlaps()
        self.overlapping: dict[str, list[str]] = defaultdict(list)
        for overlap in self.overlaps:
            self.overlapping[overlap.first].append(overlap.second)
            self.overlapping[overlap.second].append(overlap.first)
        self.whole = self._group("total", "", [(digest, digest.totals) for digest in self.inputs])

    def raise_faults(self) -> None:
        """Raise the first, if there are any, with the others and the notes attached."""
        if self.faults:
            first, *others = {str(fault): fault for fault in self.faults}.values()
            for line in (*map(str, others), *self.notes, "The rest is written. Run the command again for these."):
                first.add_note(line)
            raise first

    def crack_rows(self) -> Iterator[Row]:
        return (row for digest in self.inputs for row in digest.crack_rows())

    def input_rows(self, *, for_inspector: bool = False) -> Iterator[Row]:
        """Only the inspector's messages hold advice."""
        for digest in self.inputs:
            told = map(str, digest.notices) if for_inspector else findings(digest.notices)
            overlaps = "; ".join(self.overlapping.get(digest.source, ()))
            yield digest.row | {"message": " ".join([digest.message, *told]).strip(), "overlaps": overlaps}

    @property
    def inspected(self) -> list[Digest]:
        return [digest for digest in self.inputs if digest.row["status"] != "failed"]

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever an export would."""
        parts = [self.settings.model_dump_json(), *(f"{digest.source}{digest.fingerprint}" for digest in self.inputs)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]

    @cached_property
    def by_element(self) -> list[Group]:
        members = defaultdict(list)
        for digest in self.inspected:
            members[digest.row["element"]].append((digest, digest.totals))
        named = sorted(members, key=lambda name: (not name, name)) if any(members) else []
        return [self._group("element", name or "(no element)", members[name]) for name in named]

    @cached_property
    def by_chainage(self) -> list[Group]:
        members, step = defaultdict(list), self.settings.chainage_step_m
        for digest in self.inspected:
            for number, totals in digest.by_chainage.items():
                members[number].append((digest, totals))
        named = [(f"{n * step:.10g} to {(n + 1) * step:.10g} m", members[n]) for n in sorted(members)]
        if named and (unplaced := [(digest, digest.totals) for digest in self.inspected if not digest.by_chainage]):
            named.append(("(no chainage)", unplaced))
        return [self._group("chainage", name, listed) for name, listed in named]

    def _group(self, scope: Scope, name: str, members: list[tuple[Digest, Totals]]) -> Group:
        group = Group(scope, name, sources={digest.source for digest, _ in members})
        for _, totals in members:
            group.totals.add(totals)
        group.may_count_twice = any(group.sources.intersection(self.overlapping.get(own, ())) for own in group.sources)
        return group

    def _overlaps(self) -> list[Overlap]:
        """Copies of one file, and photos of the same surface that both have cracks which count."""
        folder, contents = self.opened.folder, {entry.source: entry.sha256 for entry in self.opened.index.inputs}
        originals: dict[str, str] = {}
        repeats = [
            Overlap(first=first, second=digest.source, share=1, identical=True)
            for digest in self.inspected
            if not digest.is_left_out
            and (first := originals.setdefault(contents[digest.source], digest.source)) != digest.source
        ]
        files = {source: folder.part("views", source) / LANDMARKS_FILE for source in originals.values()}
        files = {source: file for source, file in files.items() if file.exists()}
        if len(files) < 2:
            return repeats
        key = hashlib.sha256(repr([(source, contents[source]) for source in files]).encode()).hexdigest()
        cache, known = folder.path / "views" / ".overlaps.json", None
        with suppress(OSError, ValidationError):
            known = _KnownOverlaps.model_validate_json(cache.read_bytes())
        if known is None or known.of != key:
            known = _KnownOverlaps(of=key, overlaps=find_overlaps(list(files), list(files.values())))
            with suppress(WriteError):  # it only saves time
                write_atomic(cache, known.model_dump_json())
        cracked = {digest.source for digest in self.inputs if digest.totals.cracks}
        return repeats + [overlap for overlap in known.overlaps if {overlap.first, overlap.second} <= cracked]

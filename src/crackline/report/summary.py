"""A whole survey, added up."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import PurePosixPath

from crackline.errors import WriteError
from crackline.grade.profile import BORDERLINE, NOT_GRADED
from crackline.grade.quantities import Totals
from crackline.grade.rating import rating_of
from crackline.notices import counted, findings, without_advice
from crackline.report.digest import Digest, digests
from crackline.report.opened import OpenedFolder
from crackline.report.plan import Plan
from crackline.report.rows import Row, worst_first
from crackline.store import format_1
from crackline.store.signing import SIGNING_FILE


@dataclass(frozen=True)
class Group:
    scope: str
    name: str
    totals: Totals
    may_count_twice: bool = False
    """Two of its photos show the same surface."""


@dataclass(frozen=True)
class Overlap:
    first: str
    second: str
    is_copy: bool = False


class Summary:
    def __init__(self, opened: OpenedFolder, *, is_read_only: bool = False) -> None:
        self.opened, self.folder, self.settings = opened, opened.folder, opened.settings
        self.notes: list[str] = []
        """For the user, on what writing it left out or moved aside."""
        self.faults: list[WriteError] = []
        self.inputs: list[Digest] = list(digests(opened, None if is_read_only else self.faults.append))
        self.viewable = [digest for digest in self.inputs if digest.row["status"] != "failed"]
        self.inspected = [digest for digest in self.viewable if not digest.row["wall"]]
        """Those with cracks of their own: not the photos that have become part of a wall."""
        self.members = [digest for digest in self.viewable if digest.row["wall"]]
        self.overlaps = self._overlaps()
        self.overlapping: dict[str, list[str]] = defaultdict(list)
        for overlap in self.overlaps:
            self.overlapping[overlap.first].append(overlap.second)
            if overlap.second != overlap.first:  # a wall that goes full circle overlaps itself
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

    def area_rows(self) -> Iterator[Row]:
        return (row for digest in self.inputs for row in digest.area_rows())

    @cached_property
    def sought_kinds(self) -> list[str]:
        """The kinds of area that a model looked for."""
        return list(dict.fromkeys(kind for digest in self.inspected for kind in digest.area_kinds))

    @cached_property
    def area_kinds(self) -> list[str]:
        """Those, and then any other that was drawn. Empty for a survey of cracks alone."""
        return [*self.sought_kinds, *sorted(self.whole.totals.kind_areas.keys() - set(self.sought_kinds))]

    @property
    def unchecked(self) -> list[str]:
        """The pictures that keep the PDF a draft. A wall stands for its photos."""
        return [digest.source for digest in self.inspected if not digest.row["checked"]]

    def rating(self, group: Group) -> str:
        """An element's, if the standard rates them. A survey that names none is one element."""
        is_element = group.scope == "element" or (group is self.whole and not self.by_element)
        return rating_of(group.totals, self.settings.standard) if is_element and self.settings.standard else ""

    def worst_inputs(self, most: int) -> set[str]:
        """By their cracks, and those without any by their number of areas."""
        worst = {
            each.source: min(map(worst_first, each.crack_rows()), default=(2.0, -each.totals.kind_areas.total()))
            for each in self.inspected
        }
        return set(heapq.nsmallest(most, worst, key=worst.__getitem__))

    def input_rows(self, *, for_inspector: bool = False) -> Iterator[Row]:
        """Only the inspector's messages hold advice."""
        for digest in self.inputs:
            told = map(str, digest.notices) if for_inspector else findings(digest.notices)
            cause = digest.message if for_inspector else without_advice(digest.message)
            overlaps = "; ".join(self.overlapping.get(digest.source, ()))
            yield digest.row | {"message": " ".join([cause, *told]).strip(), "overlaps": overlaps}

    @property
    def title(self) -> str:
        roots = self.opened.index.roots
        named = f": {name}" if len(roots) == 1 and (name := PurePosixPath(roots[0]).name).strip(".") else ""
        return self.settings.title or f"Crack survey{named}"

    @cached_property
    def noun(self) -> str:
        """What to call one of its inputs."""
        kinds = {digest.row["kind"] for digest in self.inspected} or {"photo"}
        return "input" if len(kinds) > 1 else str(kinds.pop()).replace("stereo", "stereo pair")

    @property
    def described(self) -> str:
        """Such as "3 photos", or "2 walls of 14 photos, and 1 other input"."""
        walls = [digest.row["photos"] for digest in self.inspected if digest.row["photos"]]
        if not walls:
            return counted(len(self.inspected), self.noun)
        others = len(self.inspected) - len(walls)
        rest = f", and {counted(others, 'other input')}" * bool(others)
        return f"{counted(len(walls), 'wall')} of {sum(walls):,} photos{rest}"

    @cached_property
    def plan(self) -> Plan | None:
        """Several pictures without a chainage would all lie at 0 m, and are left off it."""
        lined = [(digest.on_plan, digest.row["chainage_m"]) for digest in self.inspected if digest.on_plan]
        parts = [part for part, chainage_m in lined if chainage_m is not None or len(lined) == 1]
        return Plan(parts) if parts else None

    @property
    def grade_names(self) -> list[str]:
        """Worst first. Borderline cracks come just above the mildest grade."""
        if self.settings.standard is None:
            return []
        mildest, *others = self.settings.standard.profile.grades
        return [*reversed(others), BORDERLINE, mildest, *[NOT_GRADED] * (NOT_GRADED in self.whole.totals.grade_cracks)]

    @cached_property
    def sources_by_views(self) -> dict[str, str]:
        """By the path of each one's folder below `views`, which differs where Windows forbids its name."""
        views = {self.folder.part("views", digest.source): digest.source for digest in self.viewable}
        return {path.relative_to(self.folder.path / "views").as_posix(): source for path, source in views.items()}

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever an export would."""
        parts = [self.settings.model_dump_json(), *(f"{digest.source}{digest.fingerprint}" for digest in self.inputs)]
        if (signing := self.folder.path / SIGNING_FILE).is_file():
            parts.append(hashlib.sha256(signing.read_bytes()).hexdigest())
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

    def _group(self, scope: str, name: str, members: list[tuple[Digest, Totals]]) -> Group:
        sources = {digest.source for digest, _ in members}
        may_count_twice = any(sources.intersection(self.overlapping.get(own, ())) for own in sources)
        return Group(scope, name, reduce(Totals.add, (totals for _, totals in members), Totals()), may_count_twice)

    def _overlaps(self) -> list[Overlap]:
        """Copies of one file, and inputs that seem to show the same surface and both have cracks or areas."""
        originals: dict[str, str] = {}
        copies = [
            Overlap(first, each.source, is_copy=True)
            for each in self.inspected
            if not each.is_left_out
            and (first := originals.setdefault(self.opened.entries[each.source].sha256, each.source)) != each.source
        ]
        marked = {each.source for each in self.inspected if each.totals.cracks or each.totals.kind_areas}
        marked -= {copy.second for copy in copies}
        pairs = {tuple(sorted((each.source, other))) for each in self.inspected for other in each.overlaps}
        if not self.opened.index.matched:
            pairs |= {tuple(sorted(pair)) for pair in format_1.overlaps(self.folder.path)}
        return copies + [Overlap(first, second) for first, second in sorted(pairs) if {first, second} <= marked]

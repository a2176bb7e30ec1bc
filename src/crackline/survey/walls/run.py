"""Bringing a folder's walls up to date with its inspected inputs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median_low

import networkx as nx
import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from threadpoolctl import threadpool_limits

from crackline.errors import CracklineError, InputError
from crackline.io.inputs import Input
from crackline.io.masks import name_key
from crackline.notices import DoNotMeet, NotCompared, NotMerged, some
from crackline.report.pictures import PREVIEW_FILE
from crackline.scale.placement import scale_in
from crackline.scale.table import PhotoFacts
from crackline.sources.scene import Given
from crackline.sources.wall.layout import Layout, layouts
from crackline.sources.wall.members import Member
from crackline.sources.wall.scene import open_wall
from crackline.sources.wall.surfaces import Overlaps
from crackline.store.folder import Entry, ResultFolder
from crackline.survey.claim import clear
from crackline.survey.inspector import Inspector
from crackline.survey.tasks import Pool, blamed
from crackline.survey.walls.building import build
from crackline.survey.walls.naming import wall_name
from crackline.survey.walls.overlaps import METHOD, OverlapSearch

_UNSURE = "they look alike, but too little of their fine texture agrees, as with a pattern, a column or a shared card"
_NOT_FLAT = "they do not lie on one plane, as at a corner or a step, or round a column"
_ELEMENTS = "they are of different elements"
_REMEDIES = {_UNSURE: "If they do overlap, take sharper photos that share a third or more"}


@dataclass(frozen=True)
class _Wall:
    entry: Entry
    layout: Layout
    copies: dict[str, int]
    """Each photo's place in the layout, and that of any copy of its file."""


@dataclass
class WallRun:
    folder: ResultFolder
    inspector: Inspector
    inputs: Sequence[tuple[Input, Entry]]
    pool: Pool

    def __post_init__(self) -> None:
        self._items = {item.source: item for item, _ in self.inputs}
        self._entries = {entry.source: entry for _, entry in self.inputs}
        # The papers' measures keep no width at each point, so theirs cannot be merged.
        self._merges = self.inspector.options["merge"] and not self.inspector.means.measures

    def bring_up_to_date(self) -> None:
        index, everyone = self.folder.read_index(), list(self._members())
        facts = [(each.result.source, each.sha256, self._entries[each.result.source].recipe) for each in everyone]
        matched = _digest(METHOD, self._merges, facts)
        if index.matched == matched and all(self._is_built(entry) for entry in index.inputs if entry.photos):
            return
        # Of copies of one file, the one that was given the most stands for them all.
        told = sorted(everyone, key=lambda each: (not each.result.scale, not each.result.element))
        members = sorted({each.sha256: each for each in told[::-1]}.values(), key=lambda each: each.result.source)
        search = OverlapSearch(self.folder, members, self.pool, merges=self._merges)
        with threadpool_limits(1):  # so that the sums are added in one order, whatever the machine
            overlaps = search.overlaps()
            causes = dict(sorted(self._why_not(members, overlaps)))
            placed = sorted(self._placed(members, search, overlaps, causes), key=lambda layout: layout.members)
        if self._merges:
            search.forget_others()
        for source, cause in search.faults.items():
            self._entries[source] = self._entries[source].model_copy(update={"notices": (NotCompared(cause=cause),)})
            matched = ""
        walls, held = list(self._walls(placed, everyone)), {pair for layout in placed for pair in layout.held}
        loose = {
            (members[first].result.source, members[second].result.source): _NOT_FLAT if cause is None else cause
            for (first, second), cause in causes.items()
            if (first, second) not in held
        }
        names = {wall.entry.source for wall in walls}
        for entry in (entry for entry in index.inputs if entry.photos and entry.source not in names):
            clear(self.folder, entry.source)
        self.folder.write_index(index.model_copy(update={"inputs": self._listed(walls, loose), "matched": ""}))
        for wall in [wall for wall in walls if not self._is_built(wall.entry)]:
            if fault := self._build(wall):
                walls.remove(wall)
                sources = [(members[a].result.source, members[b].result.source) for a, b in sorted(wall.layout.held)]
                loose, matched = loose | dict.fromkeys(sources, f"their wall could not be made: {fault}"), ""
        self.folder.write_index(index.model_copy(update={"inputs": self._listed(walls, loose), "matched": matched}))

    def _members(self) -> Iterator[Member]:
        """The inputs that may overlap. Where none is merged, only those with cracks or areas could count one twice."""
        is_in_tunnel = bool(self.inspector.options["tunnel_radius_m"])
        for entry in self._entries.values() if len(self._entries) > 1 else ():
            result = self.folder.own_result(entry)
            if (
                result.status != "failed"
                and not result.pyramid
                and (result.cracks or result.areas or (self._merges and result.framing))
            ):
                bare = result.model_copy(update={"cracks": (), "candidates": (), "areas": ()})
                yield Member(bare, entry.sha256, is_in_tunnel)

    def _why_not(self, members: Sequence[Member], overlaps: Overlaps) -> Iterator[tuple[tuple[int, int], str | None]]:
        """For each pair: None if it is to be merged, and empty where that was never asked for.

        A photo of no element goes with the one that it shares most with.
        """
        groups, elements = DisjointSet(range(len(members))), [member.result.element for member in members]
        for pair in sorted(overlaps, key=lambda pair: -overlaps[pair].area):
            named = {elements[groups[index]] for index in pair} - {""}
            if not self._merges or not all(members[index].result.framing for index in pair):
                yield pair, ""
            elif not overlaps[pair].first or len(named) > 1:
                yield pair, _ELEMENTS if overlaps[pair].first else _UNSURE
            else:
                groups.merge(*pair)
                elements[groups[pair[0]]] = max(named, default="")
                yield pair, None

    def _placed(
        self,
        members: list[Member],
        search: OverlapSearch,
        overlaps: Overlaps,
        causes: dict[tuple[int, int], str | None],
    ) -> Iterator[Layout]:
        """A group whose fit breaks down stays apart, and `causes` says so: a survey runs unattended."""
        graph = nx.Graph([pair for pair, cause in causes.items() if cause is None])
        for group in nx.connected_components(graph):
            pairs = sorted((min(edge), max(edge)) for edge in graph.edges(group))
            try:
                with np.errstate(all="ignore"):
                    known = [search.with_edges(index) if index in group else each for index, each in enumerate(members)]
                    found = layouts(known, {pair: overlaps[pair] for pair in pairs})
            except Exception as error:
                causes |= dict.fromkeys(pairs, f"they could not be placed: {blamed('', error).cause}")
            else:
                yield from found

    def _walls(self, placed: Sequence[Layout], everyone: Sequence[Member]) -> Iterator[_Wall]:
        taken = {name_key(source.partition("/")[0]) for source in self._entries}
        with_content = defaultdict(list)
        for member in everyone:
            with_content[member.sha256].append(member.result)
        for layout in placed:
            own = [
                (result, place) for place, photo in enumerate(layout.photos) for result in with_content[photo.sha256]
            ]
            files = [self._items[result.source].files[0] for result, _ in own]
            frame = [(photo.sha256, photo.homography, photo.lens, photo.bow) for photo in layout.photos]
            entry = Entry(
                source=wall_name([result.element for result, _ in own], files, taken),
                files=(),
                sha256=_digest(frame, layout.size_px),
                recipe=_digest(METHOD, [(each.source, self._entries[each.source].recipe) for each in layout.photos]),
                photos=sorted(result.source for result, _ in own),
            )
            yield _Wall(entry, layout, {result.source: place for result, place in own})

    def _listed(self, walls: Sequence[_Wall], loose: dict[tuple[str, str], str]) -> tuple[Entry, ...]:
        """Every input's entry, with the walls', and with who overlaps whom."""
        entries = self._entries | {wall.entry.source: wall.entry for wall in walls}
        for wall in walls:
            for source, place in wall.copies.items():
                layout, sd = wall.layout, wall.layout.scale_sds[place]
                scale = scale_in(layout.photos[place], layout.scale, sd) if layout.scale and sd < np.inf else None
                entries[source] = entries[source].model_copy(update={"wall": wall.entry.source, "scale": scale})
        others: dict[str, dict[str, str]] = defaultdict(dict)
        unmet = defaultdict(list)
        for pair, cause in loose.items():
            first, second = (entries[source].wall or source for source in pair)
            if first != second:
                others[first][second] = others[second][first] = cause
            elif cause == _NOT_FLAT:  # it has come full circle, or is too curved to close a loop
                others[first][first] = ""
                unmet[first].append(" with ".join(pair))
        for source, causes in others.items():
            notices = [*entries[source].notices, *[DoNotMeet(pairs=some(unmet[source], 3))] * bool(unmet[source])]
            for cause in sorted(set(causes.values()) - {""}):
                named = [other for other in sorted(causes) if causes[other] == cause]
                notices.append(NotMerged(others=some(named), cause=cause, remedy=_REMEDIES.get(cause, "")))
            changes = {"overlaps": tuple(sorted(causes)), "notices": tuple(notices)}
            entries[source] = entries[source].model_copy(update=changes)
        return tuple(entry for _, entry in sorted(entries.items()))

    def _is_built(self, entry: Entry) -> bool:
        record, folder = self.folder.read_record(entry.source), self.folder
        if record is None or (record.sha256, record.recipe) != (entry.sha256, entry.recipe):
            return False
        parts = [folder.part(kind, entry.source) for kind in record.parts]
        return all(part.exists() for part in (*parts, folder.part("views", entry.source) / PREVIEW_FILE))

    def _build(self, wall: _Wall) -> str:
        """Says why, if it cannot be."""
        photos, source = wall.layout.photos, wall.entry.source
        elements = (self.inspector.facts.get(each, PhotoFacts()).element for each in wall.entry.photos)
        chainages_m = [photo.chainage_m for photo in photos if photo.chainage_m is not None]
        facts = PhotoFacts(element=max(elements), chainage_m=median_low(chainages_m) if chainages_m else None)
        files = tuple(self._items[photo.source].files[0].absolute() for photo in photos)
        results = [partial(self.folder.own_result, self._entries[photo.source]) for photo in photos]
        scene = open_wall(Given(source, files, self.inspector.options, facts), wall.layout, results)
        try:
            build(self.folder, wall.entry, scene, self.inspector.means, self.pool)
        except Exception as error:
            if isinstance(error, CracklineError | OSError) and not isinstance(error, InputError):
                raise  # the disk, the workers or the cluster
            clear(self.folder, source)
            return blamed(source, error).cause
        return ""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()

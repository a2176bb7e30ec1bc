"""A crack keeps its name, its history and a person's verdict by its place, since its number may change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import shapely

from crackline.changes.model import Change, Comparison, Overruling, Sighting
from crackline.changes.overruling import with_word
from crackline.geometry import Points

_SAME_PLACE_PX = 8
Place = tuple[str, Points]
"""A picture's digest, and points in it."""


class Places:
    """Rows, to be looked up by where they run."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._lines: dict[str, list[tuple[Change, shapely.LineString]]] = defaultdict(list)
        for change in changes:
            self._lines[change.sha256] += [(change, shapely.LineString(each.points_px)) for each in change.stretches]
        self._trees = {key: shapely.STRtree([line for _, line in own]) for key, own in self._lines.items()}

    def along(self, sha256: str, points_px: Points) -> Change | None:
        """The one that most of these points lie on, if at least half of them lie on any."""
        if sha256 not in self._trees or not len(points_px):
            return None
        spots = shapely.points(points_px[:: 1 + len(points_px) // 200])
        nearest = self._trees[sha256].query_nearest(spots, _SAME_PLACE_PX, all_matches=False)[1]
        rows: list[Change] = [self._lines[sha256][index][0] for index in nearest]
        if 2 * len(rows) < len(spots):
            return None
        name = Counter(row.name for row in rows).most_common(1)[0][0]
        return next(row for row in rows if row.name == name)


class Known(NamedTuple):
    name: str
    history: tuple[Sighting, ...]
    """Up to the earlier visit."""


class Register:
    """It hands out the names: those of the comparison that this follows, then of its own last run, then new ones."""

    def __init__(self, past: Comparison | None, last_run: Comparison | None) -> None:
        self.names_used = max((each.names_used for each in (past, last_run) if each), default=0)
        self._past, self._last_run = (Places(each.changes if each else ()) for each in (past, last_run))
        self._given = {row.name for row in past.changes} if past else set()
        self._on_rows: set[str] = set()

    def known(self, earlier: Place, later: Place, first: Sighting) -> Known:
        """Of a crack that lies at these places of the two visits. `first` is how the earlier one lists it."""
        if row := self._past.along(*earlier):
            *history, last = row.sightings
            return Known(row.name, (*history, last.model_copy(update={"date": first.date})))
        row = self._last_run.along(*later) or self._last_run.along(*earlier)
        names = (row.name.partition(".")[0], *row.joins) if row else ()
        if not (name := next((name for name in names if name not in self._given), "")):
            self.names_used += 1
            name = f"C{self.names_used}"
        self._given.add(name)
        return Known(name, (first,))

    def unique(self, name: str) -> str:
        """The name itself for its first row, and then with .2, .3 and so on."""
        numbered = (f"{name}.{number}" for number in count(2))
        free = (each for each in numbered if each not in self._on_rows and each not in self._given)
        self._on_rows.add(name := next(free) if name in self._on_rows else name)
        return name


def place_of(change: Change) -> tuple[float, float]:
    points = max((each.points_px for each in change.stretches), key=lambda line: shapely.LineString(line).length)
    middle = shapely.LineString(points).interpolate(0.5, normalized=True)
    return round(middle.x, 1), round(middle.y, 1)


def overruled(changes: Sequence[Change], words: Iterable[Overruling]) -> tuple[list[Change], list[Overruling]]:
    """The rows with people's verdicts on them, and the verdicts that have no row."""
    places, by_name, unmatched = Places(changes), {}, []
    for word in words:
        if (row := places.along(word.sha256, np.array([word.place_px]))) and row.name not in by_name:
            by_name[row.name] = word
        else:
            unmatched.append(word)
    return [with_word(each, by_name.get(each.name)) for each in changes], unmatched

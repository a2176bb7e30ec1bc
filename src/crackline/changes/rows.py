"""A row for each crack of the later visit, and for each earlier one that none of those continues."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from crackline.changes import drawn
from crackline.changes.model import VERDICTS, Change, Comparison, Sighting, VisitRecord
from crackline.changes.names import Places
from crackline.changes.presence import Presence
from crackline.changes.trails import Trail
from crackline.changes.verdicts import Judged, judged
from crackline.changes.visits import Picture, Visit
from crackline.geometry import Points

_Known = tuple[str, tuple[Sighting, ...]]
"""A name, and the history up to the earlier visit."""


def worst_first(changes: Iterable[Change]) -> tuple[Change, ...]:
    def rank(each: Change) -> tuple[float, ...]:
        sizes = (each.width_change_mm, each.length_change_mm, each.width_change_px, each.length_change_px)
        if each.change in ("new", "longer", "gone"):
            sizes = each.history[-1].max_width_mm, each.length_change_mm, each.history[-1].max_width_px, sizes[-1]
        return VERDICTS.index(each.change), *(-abs(size or 0) for size in sizes)

    return tuple(sorted(changes, key=rank))


@dataclass
class Roster:
    """It hands out the names, which go on from those of the `past` comparison, if there is one."""

    visits: tuple[VisitRecord, VisitRecord]
    past: Comparison | None
    names_used: int = field(init=False)

    def __post_init__(self) -> None:
        self.names_used = self.past.names_used if self.past else 0
        self._places = Places(self.past.changes if self.past else ())
        self._taken: set[str] = set()

    def rows(self, before: Visit, after: Visit, patch_sizes_px: Sequence[tuple[int, int]]) -> list[Change]:
        earlier, later = (
            [
                judged(picture, trail, other, is_later=own is after)
                for picture in own.pictures
                for trail in picture.trails
            ]
            for own, other in ((before, after), (after, before))
        )
        known = {each.trail: self._known(each.picture, each.trail.points_px, each.trail) for each in earlier}
        rows, continued = [], {trail for each in later for _, trail in each.partners}
        # Where a crack has split, the part that has most of it keeps the name.
        for each in sorted(later, key=lambda each: -next(iter(each.partners.values()), 0)):
            own, *joined = [known[trail] for _, trail in each.partners] or [self._unlisted(each)]
            rows.append(self._row(each, own, patch_sizes_px, [name for name, _ in joined if name != own[0]]))
        left = (each for each in earlier if each.trail not in continued)
        return rows + [self._row(each, known[each.trail], patch_sizes_px) for each in left]

    def _known(self, picture: Picture | None, points_px: Points, listed: Trail | None) -> _Known:
        if picture and (row := self._places.along(picture.sha256, points_px)):
            return row.name, row.sightings
        self.names_used += 1
        return f"C{self.names_used}", (_sighting(self.visits[0], picture, listed),)

    def _unlisted(self, each: Judged) -> _Known:
        """The earlier visit lacks it, but one before that may have named it."""
        readings = each.trail.readings
        is_there = (each.presence == Presence.THERE) & (each.figures["found"] != "new")
        return self._known(each.counterpart, readings.there_px[is_there].astype(float), None)

    def _row(
        self, each: Judged, known: _Known, sizes_px: Sequence[tuple[int, int]], joins: Sequence[str] = ()
    ) -> Change:
        trail, picture, points = each.trail, each.picture, each.trail.points_px
        name = next(name for n in count(1) if (name := f"{known[0]}.{n}".removesuffix(".1")) not in self._taken)
        self._taken.add(name)
        partner, is_drawn = next(iter(each.partners), (None, None))[1], np.ones(len(points), bool)
        sides = [(picture, trail), (each.counterpart, partner)][:: -1 if each.is_later else 1]
        if not each.is_later and each.counterpart and each.figures["compared_percent"] > 0:
            others = trail.readings.other
            is_shown = others == np.bincount(others[others >= 0]).argmax()
            if not partner and is_shown.sum() > 2:
                picture, points, is_drawn = each.counterpart, trail.readings.there_px.astype(float), is_shown
        figures = {key: each.figures.get(key) for key in ("length_change_mm", "width_change_mm")}
        latest = _sighting(self.visits[1], *sides[1]).model_copy(update={"change": each.figures["found"], **figures})
        stretches = drawn.stretches_of(each, points, is_drawn)
        if not stretches:
            picture, stretches = each.picture, drawn.stretches_of(each, trail.points_px, is_drawn | True)
        return Change(
            name=name,
            before_source=sides[0][0].source if sides[0][0] else "",
            before_crack_id=sides[0][1] and sides[0][1].crack.crack_id,
            source=sides[1][0].source if sides[1][0] else "",
            crack_id=sides[1][1] and sides[1][1].crack.crack_id,
            joins=tuple(dict.fromkeys(joins)),
            history=(*known[1], latest),
            sha256=picture.sha256,
            stretches=stretches,
            profile=drawn.profile_of(each),
            close_ups=tuple(drawn.close_ups_of(each, sizes_px)),
            **each.figures,
        )


def _sighting(visit: VisitRecord, picture: Picture | None, trail: Trail | None) -> Sighting:
    sizes = ("length_px", "length_mm", "max_width_px", "max_width_mm", "gauge_mm")
    listed = {name: getattr(trail.crack, name) for name in sizes} if trail else {}
    return Sighting(visit=visit.name, date=visit.date, method=picture.method if picture and trail else "", **listed)

"""A picture's areas while edits are applied. An edit holds its own outline, so it means the same after another run."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import shapely

from crackline.edits.forking import Forkable, Numbers
from crackline.edits.model import OnArea, Patch
from crackline.grade.assessed import AssessedArea, AssessedInput
from crackline.results import Area, Point
from crackline.scale.flat import mended, region_of
from crackline.scale.stored import polygons_of

_MOSTLY, _WHOLLY = 0.5, 0.99
_LEAST_PX = 4


def patch_of(area: Area) -> Patch:
    return Patch(kind=area.kind, polygons_px=area.polygons_px)


def named(numbers: Sequence[int]) -> str:
    return f"area{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def describe(edit: OnArea, area: str = "an area") -> str:
    area = f"{area} ({edit.area.kind})"
    return {
        "accept area": f"Accepted {area}",
        "reject area": f"Rejected {area}",
        "draw area": f"Drew {area}",
        "cut area": f"Cut from {area}",
        "relabel area": f"Changed {area} to {edit.new_kind}",
        "note area": f"Note on {area}: {edit.text or 'cleared'}",
    }[edit.action]


class EditedAreas(Forkable):
    """Counted areas of one kind never overlap. Those of two kinds may, as where bars lie exposed in a spall."""

    def __init__(self, result: AssessedInput) -> None:
        self._by_number = {area.area_id: area for area in result.areas}
        self._regions = {area.area_id: region_of(area.polygons_px) for area in result.areas}
        self._new_numbers = Numbers(max(self._by_number, default=0))
        self._excluded: shapely.Geometry = shapely.Polygon()

    def listed(self, *, rejected: bool) -> tuple[AssessedArea, ...]:
        return tuple(area for _, area in sorted(self._by_number.items()) if (area.review == "rejected") == rejected)

    def apply(self, edit: OnArea) -> str | None:
        """What was done, or None if its area is not there."""
        kind, region = edit.area.kind, region_of(edit.area.polygons_px)
        same = self._within(kind, region)
        larger = [number for number in self._counted_at(kind, region) if number not in same]
        match edit.action:
            case "draw area":
                numbers = self._draw(kind, region)
            case "cut area":
                numbers = self._cut(self._counted_at(kind, region), region, review="reshaped")
            case "reject area":  # of a larger one, which another model or more photos show, only that part goes
                numbers = self._mark(same, review="rejected") or self._cut(larger, region)
            case "accept area":
                numbers = self._accept(kind, region, same)
            case "relabel area":
                self._cut(larger, region)
                numbers = self._accept(edit.new_kind or kind, region, same)
            case "note area":
                numbers = self._mark(same or self._counted_at(kind, region)[:1], note=edit.text)
        return describe(edit, named(numbers)) if numbers else None

    def exclude(self, corners: Sequence[Point]) -> None:
        self._excluded |= (region := mended(shapely.Polygon(corners)))
        self._cut([number for number, own in self._regions.items() if own.intersects(region)], region)

    def unseen(self, seen: Iterable[Patch]) -> list[int]:
        """Those that nobody has vouched for, and that lie mostly outside what was seen of their kind."""
        regions = [(patch.kind, region_of(patch.polygons_px)) for patch in seen]
        kinds = {kind for kind, _ in regions}
        united = {kind: shapely.union_all([region for own, region in regions if own == kind]) for kind in kinds}
        return [
            number
            for number, area in self._by_number.items()
            if not area.review and (area.kind not in united or self._share_in(number, united[area.kind]) < _MOSTLY)
        ]

    def _share_in(self, number: int, region: shapely.Geometry) -> float:
        return float((self._regions[number] & region).area / self._regions[number].area)

    def _within(self, kind: str, region: shapely.Geometry) -> list[int]:
        """The area itself, or else those that lie mostly in it."""
        near = [n for n, area in self._by_number.items() if area.kind == kind and self._share_in(n, region) >= _MOSTLY]
        itself = [n for n in near if (self._regions[n] ^ region).area <= (1 - _WHOLLY) * region.area]
        return itself[-1:] or near

    def _counted_at(self, kind: str, region: shapely.Geometry) -> list[int]:
        own = (area.area_id for area in self.listed(rejected=False) if area.kind == kind)
        return [number for number in own if (self._regions[number] & region).area]

    def _mark(self, numbers: list[int], **fields: Any) -> list[int]:
        for number in numbers:
            self._by_number[number] = self._by_number[number].model_copy(update=fields)
        return numbers

    def _take(self, number: int) -> tuple[AssessedArea, shapely.Geometry]:
        return self._by_number.pop(number), self._regions.pop(number)

    def _put(self, area: AssessedArea, region: shapely.Geometry, **fields: Any) -> list[int]:
        """Nothing is put if no more than slivers are left of it."""
        parts = [part for part in shapely.get_parts(mended(region - self._excluded)) if part.area >= _LEAST_PX]
        polygons = polygons_of(shapely.MultiPolygon(parts))
        if not (region := region_of(polygons)).area:
            return []
        self._by_number[area.area_id] = area.model_copy(update={"polygons_px": polygons, **fields})
        self._regions[area.area_id] = region
        return [area.area_id]

    def _cut(self, numbers: list[int], region: shapely.Geometry, **fields: Any) -> list[int]:
        for area, own in map(self._take, numbers):
            self._put(area, own - region, **{} if area.review == "drawn" else fields)
        return numbers

    def _draw(self, kind: str, region: shapely.Geometry, area: AssessedArea | None = None) -> list[int]:
        """It becomes one with those of its kind that it overlaps, and the first of them keeps its number."""
        if not (met := [self._take(number) for number in self._counted_at(kind, region - self._excluded)]):
            return self._put(area or self._new(kind, "drawn"), region, kind=kind)
        parts = [*(each for each, _ in met), *filter(None, [area])]
        review = "drawn" if all(each.review == "drawn" for each in parts) else "reshaped"
        note = " ".join(each.note for each in parts if each.note)
        return self._put(parts[0], shapely.union_all([region, *(own for _, own in met)]), review=review, note=note)

    def _accept(self, kind: str, region: shapely.Geometry, same: list[int]) -> list[int]:
        """The outline that was vouched for stays, however little of it a later run finds."""
        taken = [self._take(number) for number in same]
        area = taken[0][0] if taken else self._new(kind, "accepted")
        is_drawn = area.review == "rejected" and area.confidence is None
        review = area.review if area.review in ("drawn", "reshaped") else "drawn" if is_drawn else "accepted"
        area = area.model_copy(update={"review": review, "note": " ".join(each.note for each, _ in taken if each.note)})
        return self._draw(kind, shapely.union_all([region, *(own for _, own in taken)]), area)

    def _new(self, kind: str, review: Literal["accepted", "drawn"]) -> AssessedArea:
        return AssessedArea(area_id=next(self._new_numbers), kind=kind, polygons_px=(), review=review)

"""The areas of two visits, laid over each other. Outlines are compared, and the pictures are not read again."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import networkx as nx
import numpy as np
import shapely

from crackline.changes.links import Link
from crackline.changes.model import AREA_VERDICTS, AreaChange, AreaVerdict
from crackline.changes.visits import Picture, Plate, Visit
from crackline.geometry import Points, project
from crackline.grade.assessed import AssessedArea
from crackline.results import ScaleRecord
from crackline.scale.flat import laid_flat, mended, region_of
from crackline.scale.stored import polygons_of

LEAST_RATIO = 1.5
"""A patch has no sharp edge, so a smaller change of size is put down to its outlines. Chosen, not measured."""
_LEAST_SHOWN = 0.5
_LEAST_MET = 0.1  # of the smaller of two outlines
_STEP_PX = 32


@dataclass(frozen=True, eq=False)
class _Passage:
    """From an earlier picture to a later one, by one link."""

    link: Link
    earlier: Plate
    later: Plate

    @property
    def back(self) -> "_Passage":
        return _Passage(self.link, self.later, self.earlier)

    def moved(self, region: shapely.Geometry | None = None) -> shapely.Geometry:
        """The part that both plates show, in the later picture. Without a region, all that they do."""
        shown = _shown(self.earlier)
        if region is not None:
            near = mended(region & _mapped(shown, self.earlier.to_picture))
            shown &= _mapped(near, self.earlier.from_picture)
        matrix = self.link.homography if self.earlier is self.link.fine else np.linalg.inv(self.link.homography)
        return _mapped(_mapped(shown, partial(project, matrix)) & _shown(self.later), self.later.to_picture)


def _shown(plate: Plate) -> shapely.Geometry:
    frame = shapely.box(-0.5, -0.5, *np.subtract(plate.size_px, 0.5))
    return mended(frame - plate.unseen) if plate.unseen else frame


def _mapped(region: shapely.Geometry, mapping: Callable[[Points], Points]) -> shapely.Geometry:
    """Empty if any of it lies beyond a horizon."""
    moved = shapely.transform(
        mended(region).segmentize(_STEP_PX), lambda points: mapping(points) if len(points) else points
    )
    return mended(moved) if np.isfinite(shapely.get_coordinates(moved)).all() else shapely.Polygon()


@dataclass(frozen=True, eq=False)
class _Mark:
    picture: Picture
    area: AssessedArea
    region: shapely.Geometry
    """In the later picture."""


def area_changes(
    before: Visit, after: Visit, links: Sequence[Link], lent_scales: Mapping[str, ScaleRecord]
) -> tuple[AreaChange, ...]:
    """Worst first."""
    if not any(picture.areas for visit in (before, after) for picture in visit.pictures):
        return ()
    passages = [
        _Passage(
            link, *((link.fine, link.coarse) if link.fine.picture in before.pictures else (link.coarse, link.fine))
        )
        for link in sorted(links, key=lambda link: -len(link.ties))
    ]
    kinds = _recorded(before), _recorded(after)
    unseen, changes = dict(_unseen(before, passages)), []
    for picture in after.pictures:
        own = [passage for passage in passages if passage.later.picture is picture]
        common, earlier = _brought_over(own)
        scale = picture.scale or lent_scales.get(picture.sha256)
        later = [_Mark(picture, area, region_of(area.polygons_px)) for area in picture.areas]
        for then, now in _groups(earlier, later):
            keys = {(mark.picture, mark.area.area_id) for mark in then}
            if now or keys - unseen.keys():
                changes.append(_change(picture, scale, common, then, now, kinds))
                unseen = {key: row for key, row in unseen.items() if key not in keys}
    return tuple(sorted([*changes, *unseen.values()], key=_worst_first))


def _recorded(visit: Visit) -> set[str]:
    """The kinds that a model looked for, or that someone drew anywhere."""
    return {kind for each in visit.pictures for kind in (*each.area_kinds, *(area.kind for area in each.areas))}


def _brought_over(passages: Sequence[_Passage]) -> tuple[shapely.Geometry, list[_Mark]]:
    """What both visits show, and the earlier areas in it. Each place comes from one earlier plate."""
    common, parts = shapely.Polygon(), defaultdict[tuple[Picture, int], list[shapely.Geometry]](list)
    pictures = {passage.earlier.picture for passage in passages}
    trees = {each: shapely.STRtree([region_of(area.polygons_px) for area in each.areas]) for each in pictures}
    for passage in passages:
        fresh, picture = mended(passage.moved() - common.buffer(-1)), passage.earlier.picture
        for index in sorted(trees[picture].query(passage.back.moved())) if fresh.area else ():
            if (part := mended(passage.moved(trees[picture].geometries[index]) & fresh)).area:
                parts[picture, index].append(part)
        common |= fresh
    return common, [
        _Mark(picture, picture.areas[index], shapely.union_all(own)) for (picture, index), own in parts.items()
    ]


def _groups(earlier: Sequence[_Mark], later: Sequence[_Mark]) -> Iterator[tuple[list[_Mark], list[_Mark]]]:
    graph = nx.Graph()
    graph.add_nodes_from([*later, *earlier])
    graph.add_edges_from(
        (one, other)
        for one in earlier
        for other in later
        if one.area.kind == other.area.kind
        and (one.region & other.region).area > _LEAST_MET * min(one.region.area, other.region.area)
    )
    for group in nx.connected_components(graph):
        yield [mark for mark in earlier if mark in group], [mark for mark in later if mark in group]


def _change(
    picture: Picture,
    scale: ScaleRecord | None,
    common: shapely.Geometry,
    earlier: Sequence[_Mark],
    later: Sequence[_Mark],
    kinds: tuple[set[str], set[str]],
) -> AreaChange:
    kind = (*later, *earlier)[0].area.kind
    then, whole = (shapely.union_all([shapely.Polygon(), *(mark.region for mark in own)]) for own in (earlier, later))
    now = mended(whole & common)
    first = max(earlier, key=lambda mark: mark.region.area).picture if earlier else None
    reason = ""
    if kind not in kinds[0] or kind not in kinds[1]:
        reason = f"the {'earlier' if kind not in kinds[0] else 'later'} visit did not look for {kind}"
    elif now.area < _LEAST_SHOWN * whole.area and not earlier:
        reason = "the earlier visit does not show the place"
    sizes: dict[str, float | None] = {}
    if not reason:
        for name, region in (("area", now), ("before_area", then)):
            flat = laid_flat(scale, region)
            sizes |= {f"{name}_px": round(region.area, 1), f"{name}_m2": round(flat.area / 1e6, 8) if flat else None}
        if any(sizes[f"{name}_m2"] for name in ("area", "before_area")):
            sizes |= {f"{name}_m2": 0.0 for name in ("area", "before_area") if not sizes[f"{name}_px"]}
    return AreaChange(
        kind=kind,
        change="not comparable" if reason else _verdict(then.area, now.area),
        reason=reason or "only part of it is shown by both visits" * (now.area < 0.9 * whole.area),
        source=picture.source,
        area_ids=[mark.area.area_id for mark in later],
        before_source=first.source if first else "",
        before_area_ids=[mark.area.area_id for mark in earlier if mark.picture is first],
        sha256=picture.sha256,
        polygons_px=polygons_of(whole),
        before_polygons_px=polygons_of(then.simplify(0.3)),
        **sizes,
    )


def _verdict(then: float, now: float) -> AreaVerdict:
    if not (then and now):
        return "new" if now else "gone"
    return "larger" if now > LEAST_RATIO * then else "smaller" if then > LEAST_RATIO * now else "unchanged"


def _unseen(before: Visit, passages: Sequence[_Passage]) -> Iterator[tuple[tuple[Picture, int], AreaChange]]:
    """A row for each earlier area that the later visit mostly does not show."""
    for picture in (picture for picture in before.pictures if picture.areas):
        own = [passage.back.moved() for passage in passages if passage.earlier.picture is picture]
        shown = shapely.union_all([shapely.Polygon(), *own])
        for area in picture.areas:
            if (region_of(area.polygons_px) & shown).area < _LEAST_SHOWN * area.area_px:
                row = AreaChange(
                    kind=area.kind,
                    change="not comparable",
                    reason="the later visit does not show the place",
                    before_source=picture.source,
                    before_area_ids=[area.area_id],
                    sha256=picture.sha256,
                    before_polygons_px=area.polygons_px,
                )
                yield (picture, area.area_id), row


def _worst_first(each: AreaChange) -> tuple[float, ...]:
    in_m2, in_px = (each.area_m2 or 0) - (each.before_area_m2 or 0), (each.area_px or 0) - (each.before_area_px or 0)
    return AREA_VERDICTS.index(each.change), -abs(in_m2), -abs(in_px)

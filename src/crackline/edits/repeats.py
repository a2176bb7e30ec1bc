"""Edits that kept two photos from counting one crack twice. Their wall counts it once, and must not lose it by them."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import shapely

from crackline.edits import model
from crackline.edits.matching import anchor, geometry
from crackline.edits.passage import Passage, alone, rings
from crackline.edits.replay import replay
from crackline.grade.choices import ReportSettings
from crackline.notices import some
from crackline.results import WallPhoto
from crackline.store.folder import Entry, ResultFolder

_HALF = 0.5
_TWICE = "to count an overlap once, which the wall does by itself"


class Repeats:
    """What counted in any of a wall's photos counts on the wall. `edits` are the photos' own, by their sources."""

    def __init__(
        self, folder: ResultFolder, wall: Entry, photos: Sequence[WallPhoto], edits: Mapping[str, Sequence[model.Edit]]
    ) -> None:
        self._folder, self._wall, self._photos, self._edits = folder, wall, photos, edits
        self._outlines = {photo.sha256: shapely.Polygon(photo.outline_px) for photo in photos}
        self._counted = cache(self._counted_in)

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return {entry.source: entry for entry in self._folder.read_index().inputs if entry.wall == self._wall.source}

    def without(self, source: str, moved: Sequence[model.Edit]) -> list[model.Edit]:
        """The pieces of one of this photo's edits, in the wall's pixels, less what the other photos left in."""
        match moved:
            case [model.Exclude() as edit, *_]:
                area = shapely.union_all([_area(each) for each in moved if isinstance(each, model.Exclude)])
                left = [edit.model_copy(update={"points_px": ring}) for ring in rings(self._excluded(source, area))]
                return [*left] or [model.with_origin(edit, needless=_TWICE)]
            case [model.Verdict(action="reject") as edit]:
                return [self._rejected(source, edit)]
        return list(moved)

    def _others(self, source: str, shape: shapely.Geometry) -> dict[str, shapely.Geometry]:
        """The outlines of those that show some of the shape."""
        outlines = {name: self._outlines[entry.sha256] for name, entry in self._entries.items() if name != source}
        return {name: outline for name, outline in outlines.items() if outline.intersects(shape)}

    def _passage(self, source: str, size_px: tuple[int, int]) -> Passage:
        return Passage.between(alone(source, self._entries[source].sha256, size_px), self._photos)

    def _excluded(self, source: str, area: shapely.Geometry) -> shapely.Geometry:
        """Excluding an overlap, or a copy, from one photo was the way to count it once. The other photo then holds."""
        held = []
        for other, outline in self._others(source, area).items():
            shared = outline.intersection(self._outlines[self._entries[source].sha256])
            if area.intersection(shared).area > _HALF * shared.area > 0:
                excluded = [
                    self._passage(other, edit.size_px).area(edit.points_px)
                    for edit in self._edits.get(other, ())
                    if isinstance(edit, model.Exclude)
                ]
                held.append(shared.buffer(3).difference(shapely.union_all(excluded)))
        return area.difference(shapely.union_all(held))

    def _counted_in(self, source: str) -> shapely.Geometry:
        """A band on the wall round the cracks that this photo has after its own edits."""
        result = self._folder.own_result(self._entries[source])
        cracks = replay(result, self._edits.get(source, ()), ReportSettings().units).cracks
        moved = (self._passage(source, result.size_px).anchor(anchor(crack)) for crack in cracks if result.size_px)
        return shapely.union_all([geometry(each.lines_px).buffer(each.reach_px) for each in moved if each])

    def _rejected(self, source: str, edit: model.Verdict) -> model.Edit:
        """A crack that other photos mostly left in was rejected as a duplicate. Of any other, their share stays."""
        lines, reach = geometry(edit.crack.lines_px), edit.crack.reach_px
        bands = {other: self._counted(other) for other in self._others(source, lines)}
        least = min(4 * reach, _HALF * lines.length)  # one that merely crosses it is another crack
        bands = {other: band for other, band in bands.items() if lines.intersection(band).length > least}
        if not bands:
            return edit
        left = shapely.line_merge(lines.difference(shapely.union_all(list(bands.values()))))
        if left.length < _HALF * lines.length:
            return model.with_origin(edit, needless=f"but it was left in by {some(sorted(bands))}")
        at_px = shapely.get_coordinates(shapely.shortest_line(left, shapely.Point(edit.crack.at_px)))[0]
        lines_px = [shapely.get_coordinates(line).round(2).tolist() for line in shapely.get_parts(left)]
        crack = model.Anchor(lines_px=lines_px, reach_px=reach, at_px=at_px.round(2).tolist())
        return edit.model_copy(update={"crack": crack})


def _area(edit: model.Exclude) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(edit.points_px))

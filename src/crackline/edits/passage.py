"""Moving an edit from one picture to another that is made of some of the same photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from crackline.branches import fresh_nodes, nodes_of_run, runs, stretch
from crackline.edits import model
from crackline.geometry import Floats, Ints, Points, resample, unit
from crackline.measure.cracks import rounded
from crackline.results import WIDTH_FIELDS, Branch, WallPhoto
from crackline.scale.flat import mended, region_of
from crackline.scale.placement import best_photos, to_photo, to_wall
from crackline.scale.stored import polygons_of

_STEP_PX = 8
_SLACK = 0.002  # of a photo's diagonal: how far its line may lie from the one that its wall took from another


def alone(source: str, sha256: str, size_px: tuple[int, int]) -> tuple[WallPhoto, ...]:
    """A photo as a wall of one."""
    outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.add(size_px, 2) - 1.5
    identity = np.eye(3).tolist()
    return (WallPhoto(source=source, sha256=sha256, size_px=size_px, homography=identity, outline_px=outline.tolist()),)


@dataclass(frozen=True)
class Passage:
    """Each point goes by way of the photo that shows it best. What no shared photo shows stays behind."""

    before: Sequence[WallPhoto]
    after: Sequence[WallPhoto]
    """The same photos, in their new places."""

    @classmethod
    def between(cls, before: Sequence[WallPhoto], after: Sequence[WallPhoto]) -> "Passage":
        by_content = {photo.sha256: photo for photo in after}
        shared = [photo for photo in before if photo.sha256 in by_content]
        return cls(shared, [by_content[photo.sha256] for photo in shared])

    def points(self, points: Points, photos: Ints | None = None) -> Points:
        """NaN for those that stay behind."""
        photos, moved = best_photos(self.before, points) if photos is None else photos, np.full(points.shape, np.nan)
        for index in set(photos.tolist()) - {-1}:
            moved[photos == index] = to_wall(self.after[index], to_photo(self.before[index], points[photos == index]))
        return moved

    def _steps(self, points: Points) -> Floats:
        photos = best_photos(self.before, points)
        here = self.points(points, photos)
        return np.stack([self.points(points + step, photos) - here for step in np.eye(2)], axis=2)

    def _zoom(self, points: Points) -> float:
        return float(np.sqrt(np.nanmedian(np.abs(np.linalg.det(np.nan_to_num(self._steps(points)))))))

    def branches(self, branches: Sequence[Branch]) -> Iterator[Branch]:
        fresh = fresh_nodes(branch.nodes for branch in branches)
        for branch in branches:
            points = np.array(branch.points_px)
            moved, steps = self.points(points), np.nan_to_num(self._steps(points))
            tangents = np.einsum("nij,nj->ni", steps, unit(np.gradient(points, axis=0) + 1e-9))
            across = np.abs(np.linalg.det(steps)) / np.maximum(np.linalg.norm(tangents, axis=1), 1e-9)
            widths = {name: rounded(across * own, 3) for name in WIDTH_FIELDS if (own := getattr(branch, name))}
            placed = branch.model_copy(update={"points_px": moved.round(2).tolist(), "photos": None, **widths})
            for run in (run for run in runs(np.isfinite(moved[:, 0])) if len(run) > 1):
                yield stretch(placed, run, nodes_of_run(run, branch.nodes, len(points), fresh))

    def anchor(self, anchor: model.Anchor) -> model.Anchor | None:
        dense = [resample(np.array(line), _STEP_PX / 4) for line in anchor.lines_px]
        points, moved = np.vstack(dense), [self.points(line) for line in dense]
        lines = [line[run] for line in moved for run in runs(np.isfinite(line[:, 0])) if len(run) > 1]
        if not lines:
            return None
        kept = points[np.isfinite(np.vstack(moved)[:, 0])]
        at_px = self.points(kept[[np.linalg.norm(kept - anchor.at_px, axis=1).argmin()]])[0]
        zoom, diagonal_px = self._zoom(kept), np.hypot(*self.before[0].size_px)
        simple = (shapely.LineString(line).simplify(0.5) for line in lines)
        return model.Anchor(
            lines_px=[shapely.get_coordinates(line).round(2).tolist() for line in simple],
            reach_px=round(max(anchor.reach_px, zoom * (anchor.reach_px + _SLACK * diagonal_px)), 1),
            at_px=at_px.round(2).tolist(),
        )

    def _at_its_place(self, anchor: model.Anchor) -> model.Anchor | None:
        """For an edit that belongs to one point, and stays behind with it."""
        return self.anchor(anchor) if best_photos(self.before, np.array([anchor.at_px]))[0] >= 0 else None

    def _close_together(self, points: Points) -> tuple[tuple[float, ...], ...]:
        """All by way of one photo, since a seam between them would change their distance."""
        photo = max(0, best_photos(self.before, points.mean(axis=0, keepdims=True))[0])
        return tuple(map(tuple, self.points(points, np.full(len(points), photo)).round(3).tolist()))

    def area(self, corners: Sequence[tuple[float, float]]) -> shapely.Geometry:
        return self._region(shapely.make_valid(shapely.Polygon(corners)), 1)

    def patch(self, patch: model.Patch) -> model.Patch | None:
        """Each part goes by way of one photo, since their union would be larger than any of them."""
        left, parts = region_of(patch.polygons_px), []
        outlines = [shapely.Polygon(photo.outline_px) for photo in self.before]
        for index in np.argsort(-shapely.area(shapely.intersection(outlines, left))):
            if left.area and (own := mended(left & outlines[index])).area:
                parts.append(Passage([self.before[index]], [self.after[index]])._region(own, 0))
                left = mended(left - outlines[index].buffer(-_STEP_PX))
        polygons = polygons_of(shapely.union_all(parts).simplify(0.1))
        return patch.model_copy(update={"polygons_px": polygons}) if polygons else None

    def _region(self, whole: shapely.Geometry, margin_px: float) -> shapely.Geometry:
        parts = []
        for before, after in zip(self.before, self.after, strict=True):
            part = whole.intersection(outline := shapely.Polygon(before.outline_px)).segmentize(outline.length / 40)
            moved = shapely.transform(part, lambda points, a=before, b=after: to_wall(b, to_photo(a, points)))
            parts.append(shapely.make_valid(moved).buffer(margin_px, join_style="mitre"))
        return shapely.union_all(parts)

    def edits(self, edit: model.Edit) -> list[model.Edit]:
        """None, if all of it stays behind; several, if it is cut into pieces."""
        changes: list[dict[str, object]] = [{}]
        match edit:
            case model.Verdict() | model.Cause() | model.OnPart() if edit.action != "split":
                changes = [{"crack": crack} for crack in [self.anchor(edit.crack)] if crack]
            case model.Gauge() | model.Note() | model.OnPart() if edit.crack:
                changes = [{"crack": crack} for crack in [self._at_its_place(edit.crack)] if crack]
            case model.Measure():
                edges = edit.edges_px and self._close_together(np.array(edit.edges_px))
                changes = [{"crack": crack, "edges_px": edges} for crack in [self._at_its_place(edit.crack)] if crack]
            case model.Join():
                crack, other = self._at_its_place(edit.crack), self._at_its_place(edit.other)
                changes = [{"crack": crack, "other": other}] if crack and other else []
            case model.Dismiss():
                changes = [{"candidate": each} for each in [self.anchor(edit.candidate)] if each]
            case model.Add():
                candidate, branches = self.anchor(edit.candidate), tuple(self.branches(edit.branches))
                changes = [{"candidate": candidate, "branches": branches}] if candidate and branches else []
            case model.Draw():
                changes = [{"branch": branch} for branch in self.branches([edit.branch])]
            case model.Rescale():
                ends = self.points(np.array(edit.points_px))
                changes = [{"points_px": tuple(map(tuple, ends.tolist()))}] if np.isfinite(ends).all() else []
            case model.Exclude():
                changes = [{"points_px": ring} for ring in rings(self.area(edit.points_px))]
            case model.Check():
                patches = tuple(filter(None, map(self.patch, edit.seen_areas)))
                changes = [{"seen": tuple(filter(None, map(self.anchor, edit.seen))), "seen_areas": patches}]
            case model.OnArea():
                changes = [{"area": patch} for patch in [self.patch(edit.area)] if patch]
        return [edit.model_copy(update=own) for own in changes]


def rings(area: shapely.Geometry) -> Iterator[tuple[tuple[float, float], ...]]:
    """An excluded area has no holes, so one that has is cut through them."""
    for part in (part for part in shapely.get_parts(shapely.get_parts(area)) if part.area > 4):
        holes = [hole for hole in map(shapely.Polygon, part.interiors) if hole.area > 4]
        if holes:
            (left, top, right, bottom), x = part.bounds, holes[0].representative_point().x
            for half in (shapely.box(left, top, x, bottom), shapely.box(x, top, right, bottom)):
                yield from rings(part.intersection(half))
        else:
            corners = shapely.get_coordinates(part.exterior.simplify(0.5))[:-1].round(1)
            if len(corners) >= 3:
                yield tuple(map(tuple, corners[:: 1 + len(corners) // model.MAX_POINTS].tolist()))

"""What the PDF draws over its pictures. It is SVG, so that it stays sharp at any zoom, and holds numbers only."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np
import shapely

from crackline.branches import runs
from crackline.geometry import Points
from crackline.grade.assessed import AssessedInput
from crackline.grade.classes import WidthClasses
from crackline.grade.kinds import Look
from crackline.grade.left_out import unread_runs
from crackline.grade.stretches import stretches
from crackline.report.export.tags import ring_of
from crackline.report.hatching import by_look, hatching
from crackline.scale.coverage import coverage, elsewhere, holes

Key = list[tuple[str, str, str | tuple[int, ...]]]
"""Labels, each with a colour and the kind of swatch that figures.typ gives it, or the angles of its hatching."""
Lines = Mapping[tuple[int, bool], Sequence[Points]]
"""By width class, and by whether they are dashed for having no width read."""
_INK, _PHOTO, _HOLE, _ELSEWHERE = "#17202e", "#0f766e", "#c026d3", "#7c5cd6"
_NOWHERE = shapely.Polygon()


def svg(size: Sequence[float], *parts: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-0.5 -0.5 {size[0]} {size[1]}" fill="none" '
        f'fill-rule="evenodd" stroke-linecap="round" stroke-linejoin="round">{"".join(parts)}</svg>'
    )


def path(lines: Iterable[shapely.Geometry], **look: object) -> str:
    """Of lines, or of the rings of areas."""
    parts = shapely.get_parts(np.array(list(lines), object))
    drawn = (*parts[shapely.get_dimensions(parts) == 1], *shapely.get_rings(parts))
    steps = ("M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in shapely.get_coordinates(line)) for line in drawn)
    attributes = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in look.items())
    return f'<path d="{"".join(steps)}"{attributes}/>'


def of_cracks(lines: Lines, classes: WidthClasses, pen: float) -> tuple[str, Key]:
    halos, strokes, key = [], [], {}
    for (index, is_unread), own in sorted(lines.items()):
        each, drawn = classes.listed[index], [shapely.LineString(points).simplify(pen / 6) for points in own]
        dashes = f"{pen} {2.5 * pen}" if each.is_dashed else f"{3 * pen} {4.5 * pen}" if is_unread else "none"
        halo = {"stroke": _INK if each.is_pale else "#fff", "stroke_dasharray": dashes if is_unread else "none"}
        halos.append(path(drawn, stroke_opacity=0.75, stroke_width=pen * (each.pen + 0.9), **halo))
        strokes.append(path(drawn, stroke=each.colour, stroke_width=pen * each.pen, stroke_dasharray=dashes))
        key[index] = each.label, each.colour, "dotted" if each.is_dashed else "line"
    unread = [("width not read", _INK, "dashed")] * any(is_unread for _, is_unread in lines)
    return "".join(halos + strokes), [*key.values(), *unread]


def of_areas(regions: Iterable[tuple[Look, shapely.Geometry]], pen: float) -> tuple[str, Key]:
    parts, key = [], Key()
    for look, region in regions:
        parts += [
            path(
                [region], fill=look.colour, fill_opacity=0.1, stroke="#fff", stroke_opacity=0.7, stroke_width=1.7 * pen
            ),
            path([hatching(region, look.angles_deg, 6 * pen)], stroke=look.colour, stroke_width=0.5 * pen),
            path([region], stroke=look.colour, stroke_width=0.9 * pen),
        ]
        key.append((look.kind, look.colour, look.angles_deg))
    return "".join(parts), key


def of_input(
    result: AssessedInput,
    classes: WidthClasses,
    pen: float,
    ringed: Container[int],
    leaders: Sequence[shapely.Geometry] = (),
    not_inspected: shapely.Geometry = _NOWHERE,
) -> tuple[str, Key]:
    """With a ring at the maximum of each crack whose number is in `ringed`, and `leaders` to their numbers."""
    lines = defaultdict(list)
    for crack in result.cracks:
        for branch, own in zip(crack.branches, stretches(crack, classes), strict=True):
            points, is_unread = np.array(branch.points_px), np.zeros(len(branch.stations) - 1, bool)
            for run in unread_runs(crack, branch):
                is_unread[run[:-1]] = True
            for stretch in own:
                for kind in (False, True):
                    for run in runs(is_unread[stretch.first : stretch.last] == kind):
                        lines[stretch.class_index, kind].append(points[stretch.points][run[0] : run[-1] + 2])
    cracks, key = of_cracks(lines, classes, pen)
    widest = [crack for crack in result.cracks if crack.max_width_at_px and crack.crack_id in ringed]
    rings = [ring_of(crack, pen) for crack in widest]
    marked = [*leaders, *rings]
    marks = path(marked, stroke="#fff", stroke_width=1.9 * pen) + path(marked, stroke=_INK, stroke_width=0.8 * pen)
    key += [("widest", _INK, "ring")] * bool(rings)
    excluded = []
    if not not_inspected.is_empty:
        excluded.append(path([not_inspected], fill="#fff", fill_opacity=0.6))
        excluded.append(
            path([not_inspected, hatching(not_inspected, [135], 7 * pen)], stroke=_INK, stroke_width=0.5 * pen)
        )
        key.append(("not inspected", _INK, (135,)))
    wall, wall_key = _of_wall(result, pen, 0.45) if result.photos else ("", [])
    areas, area_key = of_areas(by_look(result.areas), pen)
    return svg(result.size_px or (1, 1), *excluded, wall, areas, cracks, marks), key + area_key + wall_key


def of_photos(wall: AssessedInput, pen: float) -> str:
    veil = path([coverage(wall)], fill="#fff", fill_opacity=0.45)
    return svg(wall.size_px or (1, 1), veil, _of_wall(wall, pen * (2 if len(wall.photos) < 30 else 1), 1)[0])


def _of_wall(wall: AssessedInput, pen: float, opacity: float) -> tuple[str, Key]:
    covered = coverage(wall)
    outlines, other = [shapely.Polygon(photo.outline_px) for photo in wall.photos], elsewhere(wall)
    missing = shapely.union_all(holes(covered))
    parts = [
        path([other], fill=_ELSEWHERE, fill_opacity=0.35),
        path(outlines, stroke=_PHOTO, stroke_opacity=opacity, stroke_width=0.6 * pen),
        path([covered], stroke=_INK, stroke_width=0.6 * pen),
        path([missing, hatching(missing, [45], 5 * pen)], stroke=_HOLE, stroke_width=0.7 * pen),
    ]
    key: Key = [("photo", _PHOTO, "outline")]
    key += [("not photographed", _HOLE, (45,))] * (not missing.is_empty)
    return "".join(parts), key + [("another surface", f"{_ELSEWHERE}60", "shaded")] * (not other.is_empty)

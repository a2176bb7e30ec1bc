"""The lines over a picture, and the chart of two profiles, as SVG. They hold numbers and our own words alone."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby

import numpy as np
import shapely

from crackline.changes.model import AreaChange, Change, Drawing, Stretch
from crackline.changes.names import place_of
from crackline.changes.overruling import as_judged
from crackline.changes.show.areas import areas_svg
from crackline.grade.profile import MM_PER_UNIT
from crackline.grade.units import Units
from crackline.report.plan import round_step

COLOURS = {
    "new": "#d91e36",
    "wider": "#d96a00",
    "narrower": "#0e8aa8",
    "gone": "#7c3aed",
    "not comparable": "#6b7686",
    "unchanged": "#17864a",
}
_EARLIER, _LATER = "#8a94a3", "#1d5fd1"
_FONT = "font-family=\"Inter, 'Segoe UI', Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif\""
_MOST_LABELS = 150


def lines_svg(size_px: tuple[int, int], stretches: Sequence[Stretch]) -> str:
    """Beside the crack on either side, so that the crack itself stays in view."""
    return _svg(size_px, _beside(stretches, max(size_px) / 400))


def drawing_svg(drawing: Drawing, changes: Sequence[Change], areas: Sequence[AreaChange]) -> str:
    pen, labels = max(drawing.size_px) / 420, []
    for each in changes[:_MOST_LABELS]:
        labels.append(f'<a href="#{escape(each.name)}">{_label(each.name, place_of(each), drawing, pen)}</a>')
    for area in (area for area in areas[:_MOST_LABELS] if area.change != "unchanged"):
        if outline := area.polygons_px or area.before_polygons_px:
            labels.append(_label(area.change, (min if area.polygons_px else max)(outline[0][0]), drawing, pen))
    stretches = [stretch for each in reversed(changes) for stretch in as_judged(each, each.stretches)]
    halos = "".join(_line(each.points_px, "#fff", 1.9 * pen) for each in stretches)
    lines = "".join(_line(each.points_px, COLOURS[each.kind], pen, each.kind == "not comparable") for each in stretches)
    return _svg(
        drawing.size_px, areas_svg(areas, pen) + f'<g opacity=".7">{halos}</g>{lines}{"".join(reversed(labels))}'
    )


def _label(text: str, place_px: Sequence[float], drawing: Drawing, pen: float) -> str:
    last = np.subtract(drawing.size_px, (max(24, 5 * len(text)) * pen, pen))
    x, y = np.clip(np.add(place_px, (3 * pen, -3 * pen)), 8 * pen, last)
    look = f'x="{x:.0f}" y="{y:.0f}" font-size="{7 * pen:.1f}" font-weight="600" {_FONT}'
    halo = f'<text {look} stroke="#fff" stroke-width="{2 * pen:.1f}" stroke-linejoin="round">{escape(text)}</text>'
    return f'{halo}<text {look} fill="#17202e">{escape(text)}</text>'


def profile_svg(profile: Sequence[tuple[float, float | None, float | None]], units: Units | None) -> str:
    """Without `units`, it is in pixels."""
    unit = units.small if units else "px"
    table = np.array(profile, float) / (MM_PER_UNIT[unit] if units else 1)
    longest, widest = max(table[-1, 0], 1e-6), 1.1 * np.nanmax(table[:, 1:])
    (left, right), (top, bottom), parts = (46, 512), (26, 166), []
    xs, ys = left + table[:, 0] / longest * (right - left), bottom - table[:, 1:] / widest * (bottom - top)
    for value in np.arange(0, widest, round_step(widest / 2.2)):
        y = bottom - value / widest * (bottom - top)
        parts += [_line([(left, y), (right, y)], "#e2e6ec", 1), _text(f"{value:.4g}", left - 6, y + 4, "end")]
    for value in np.arange(0, longest, round_step(longest / 3)):
        parts.append(_text(f"{value:.6g}", left + value / longest * (right - left), bottom + 16, "middle"))
    for column, (label, colour) in enumerate((("earlier", _EARLIER), ("later", _LATER))):
        for is_read, run in groupby(zip(xs, ys[:, column], strict=True), lambda point: np.isfinite(point[1])):
            parts += [_line([*(points := list(run)), points[-1]], colour, 2)] if is_read else []
        x = right - 140 + 80 * column
        parts += [_line([(x, 8), (x + 16, 8)], colour, 3), _text(label, x + 22, 12, "start")]
    parts += [_text(f"Width, {unit}", 4, 12, "start"), _text(f"Along the crack, {unit}", right, bottom + 32, "end")]
    return _svg((520, 204), "".join(parts))


def _svg(size_px: tuple[int, int], body: str) -> str:
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-.5 -.5 {size_px[0]} {size_px[1]}">{body}</svg>'


def _beside(stretches: Sequence[Stretch], pen: float) -> str:
    parts = []
    for kind in reversed(COLOURS):
        lines = shapely.MultiLineString([each.points_px for each in stretches if each.kind == kind])
        outline = lines.buffer(9 * pen).simplify(0.4)
        rings = shapely.get_rings(shapely.get_parts(outline))
        parts += [_line(ring.coords, COLOURS[kind], pen, kind == "not comparable") for ring in rings]
    return "".join(parts)


def _line(points: Iterable[Sequence[float]], colour: str, width: float, is_dashed: bool = False) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    look = f'stroke="{colour}" stroke-width="{width:.2f}"' + f' stroke-dasharray="{2 * width:.1f}"' * is_dashed
    return f'<polyline points="{path}" fill="none" stroke-linejoin="round" stroke-linecap="round" {look}/>'


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="12" fill="#5b6778" {_FONT}>{text}</text>'

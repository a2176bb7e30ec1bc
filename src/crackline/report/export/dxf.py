"""cracks.dxf: true size in millimetres, y up. A stretch is a polyline on its class's layer, and an area a hatch."""

import hashlib
import io
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from ezdxf import colors, const, units, zoom
from ezdxf.document import Drawing
from ezdxf.filemanagement import new
from ezdxf.layouts.layout import Modelspace

from crackline.errors import InputError
from crackline.geometry import Floats, project
from crackline.grade.choices import ReportSettings
from crackline.grade.classes import WidthClass
from crackline.grade.kinds import Look, look_of
from crackline.grade.stretches import stretches
from crackline.io.pyramid import jpeg
from crackline.notices import counted
from crackline.report.content import title_data
from crackline.report.export.dxf_pen import LETTER_WIDTH, Pen, as_text
from crackline.report.export.dxf_sheets import MOST_SHEETS, TEXT_MM, Sheet, add_sheets, plot_scale
from crackline.report.export.layout import Frame, frames, is_in_mm, left_out_notes
from crackline.report.export.underlay import is_flat, lay, onto_canvas
from crackline.report.plan import Plan, round_step
from crackline.report.summary import Summary
from crackline.scale.coverage import coverage, holes

PICTURES, MOST_PICTURES = "cracks-pictures", 200
_APPLICATION = "CRACKLINE"
_LINE_HEIGHTS = 1.5
_STRAIGHTENING_PX = 0.05
_DASH = 4.0  # in the drawing's unit
_LINEWEIGHTS = (25, 30, 35, 50, 60, 70)
_PHOTO_MP, _WALL_MP, _LONGEST_PX = 3, 24, 16_000
_FADE_PERCENT = 45
Cells = set[tuple[int, int]]
"""The rows and columns, in text heights, that labels have taken."""


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    in_mm, settings, shown = is_in_mm(summary), summary.settings, summary.worst_inputs(MOST_PICTURES)
    classes = [each for each in settings.classes.listed if each.unit in ("", "mm" if in_mm else "px")]
    drawing = _new_drawing(classes, in_mm=in_mm)
    looks = [look_of(kind) for kind in summary.area_kinds if kind in summary.whole.totals.kind_areas]
    for layer, look in {look.layer: look for look in looks}.items():
        drawing.layers.add(layer, true_color=int(look.colour[1:], 16), lineweight=18)
    space, corners, heights, sheets = drawing.modelspace(), [], [], list[Sheet]()
    for frame in frames(summary):
        result, low, scale = frame.result, frame.corner - frame.size * (0, 1), plot_scale(frame.size)
        heights.append(TEXT_MM * scale)
        if result.source in shown:
            yield from _underlay(drawing, summary, frame)
            sheets += Sheet(result.source, _facts(frame), low, frame.size, scale, ("TITLES", "PLAN")).cut()
        _draw_frame(space, frame, settings, heights[-1])
        taken = Cells()
        _draw_areas(space, frame, settings, heights[-1], taken)
        _draw_cracks(space, frame, settings, heights[-1], taken)
        corners += [low, low + frame.size]
    if summary.plan:
        plan = _draw_plan(space, summary.plan)
        sheets[:0] = (each for each in plan.cut() if summary.plan.between(each.low[0], each.low[0] + each.size[0]))
        corners += [plan.low, plan.low + plan.size]
        heights.insert(0, TEXT_MM * plan.scale)
    notes += left_out_notes(summary, "cracks.dxf")
    if any(row["width_quality"] == "from mask" for row in summary.crack_rows()):
        notes.append("The stereo paper counts lengths in pixel steps, so cracks.csv's exceed cracks.dxf's by up to 8%.")
    if len(summary.inspected) > len(shown):
        notes.append(f"cracks.dxf has every crack, but pictures and sheets for the worst {len(shown):,} inputs only.")
    if len(sheets) > MOST_SHEETS:
        notes.append(f"cracks.dxf has the first {MOST_SHEETS} of {len(sheets):,} sheets. Its model holds everything.")
    add_sheets(drawing, summary, sheets[:MOST_SHEETS], classes, looks, in_mm=in_mm)
    _draw_heading(space, summary, classes, looks, np.array(corners or [np.zeros(2)]), 2 * heights[0] if heights else 10)
    stream = io.StringIO()
    drawing.write(stream)
    yield "cracks.dxf", stream.getvalue().encode()


def _new_drawing(classes: Sequence[WidthClass], *, in_mm: bool) -> Drawing:
    # ezdxf would default to metres. A drawing in pixels says that it has no unit.
    drawing = new("R2018", units=units.MM if in_mm else 0)
    drawing.header["$LWDISPLAY"] = 1
    drawing.set_raster_variables(frame=0, quality=1, units="mm" if in_mm else "none")
    drawing.appids.add(_APPLICATION)
    drawing.styles.get("Standard").dxf.font = "arial.ttf"
    for name in ("FRAMES", "TITLES", "LABELS", "LEGEND", "PICTURES", "PLAN", "TITLE_BLOCK"):
        drawing.layers.add(name, color=colors.GRAY if name in ("FRAMES", "PLAN") else colors.WHITE)
    drawing.layers.add("VIEWS", plot=False).off()
    drawing.layers.add("PHOTOS", true_color=0x0F766E, lineweight=9)
    drawing.layers.add("HOLES", true_color=0xC026D3, lineweight=13)
    drawing.linetypes.add("HIDDEN", [_DASH + _DASH / 2, _DASH, -_DASH / 2], description="Hidden __ __ __")
    for each in classes:
        weight = _LINEWEIGHTS[round((each.pen - 1) * (len(_LINEWEIGHTS) - 1))]
        linetype = "HIDDEN" if each.is_dashed else "Continuous"
        drawing.layers.add(each.layer, true_color=int(each.colour[1:], 16), lineweight=weight, linetype=linetype)
    return drawing


def _draw_heading(
    space: Modelspace,
    summary: Summary,
    classes: Sequence[WidthClass],
    looks: Sequence[Look],
    corners: Floats,
    height: float,
) -> None:
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    lines = [f"{label}: {text}" for label, text in title_data(summary)]
    lines += [note[0].upper() + note[1:] for note in left_out_notes(summary, "this drawing")]
    if summary.plan:
        lines.append(summary.plan.caption)
    if is_in_mm(summary):
        lines.append("True size, in millimetres. Frames are laid side by side, not where they lie on the structure.")
    titles, legend = Pen(space, "TITLES"), Pen(space, "LEGEND")
    for row, line in enumerate(reversed(lines)):
        titles.text(line, (left, top + height * (8 + 1.7 * row)), 0.8 * height)
    heading = top + height * (8.5 + 1.7 * len(lines))
    titles.text(summary.title, (left, heading), 1.6 * height)
    for column, each in enumerate(classes):
        x, y = left + 14 * height * column, top + 5.5 * height
        legend.block((x, y + 0.1 * height), (2 * height, 0.5 * height), true_color=int(each.colour[1:], 16))
        legend.text(each.label, (x + 2.6 * height, y), 0.7 * height)
    for column, look in enumerate(looks, len(classes)):
        x, y = left + 14 * height * column, top + 5.5 * height
        swatch = shapely.box(x, y - 0.1 * height, x + 2 * height, y + 0.9 * height)
        legend.hatch(swatch, look.angles_deg, height / 3, true_color=int(look.colour[1:], 16))
        legend.text(look.kind, (x + 2.6 * height, y), 0.7 * height)
    right = max(right, left + 14 * height * (len(classes) + len(looks)))
    zoom.window(space, (left - 2 * height, bottom - 6 * height), (right + 2 * height, heading + 5 * height))


def _underlay(drawing: Drawing, summary: Summary, frame: Frame) -> Iterator[tuple[str, bytes]]:
    """A DXF file holds no pixels, so they go into a folder beside it. A curved surface has none."""
    result, to_sheet, pitch = frame.result, frame.to_sheet, 1.0
    if frame.in_mm:
        if not (result.scale and is_flat(result)):
            return
        to_sheet, pitch = to_sheet @ np.array(result.scale.homography), result.scale.mm_per_px
    most_px = 1e6 * (_WALL_MP if result.pyramid else _PHOTO_MP)
    shrink = max(1, math.sqrt(frame.size.prod() / most_px) / pitch, frame.size.max() / _LONGEST_PX / pitch)
    pitch *= 2 ** math.ceil(math.log2(shrink)) if result.pyramid else shrink
    size_px = np.ceil(frame.size / pitch - 1e-6).astype(int)
    canvas, to_canvas = np.full((*size_px[::-1], 3), 255, np.uint8), onto_canvas(frame.corner, pitch)
    try:
        lay(summary.folder, result, to_canvas @ to_sheet, canvas)
    except InputError:
        summary.notes.append(f"cracks.dxf has no picture of {result.source}. Inspect it again to restore that.")
        return
    stem = re.sub(r"[^0-9A-Za-z]+", "-", result.source)[-60:].strip("-")
    name = f"{stem}-{hashlib.sha256(result.source.encode()).hexdigest()[:8]}".lstrip("-")
    definition = drawing.add_image_def(f"{PICTURES}/{name}.jpg", tuple(size_px.tolist()), name)
    low, look = frame.corner - size_px * (0, pitch), {"layer": "PICTURES", "fade": _FADE_PERCENT}
    image = drawing.modelspace().add_image(definition, low, tuple(size_px * pitch), dxfattribs=look)
    if result.photos and (covered := coverage(result).simplify(1)).geom_type == "Polygon":
        # So that on the plan its blank corners cover no neighbour.
        outline = project(to_canvas @ to_sheet, shapely.get_coordinates(covered.exterior))
        image.set_boundary_path(np.clip(outline, -0.5, size_px - 0.5).tolist())
    yield definition.dxf.filename, jpeg(canvas, 82)


def _facts(frame: Frame) -> str:
    result = frame.result
    chainage = "" if result.chainage_m is None else f"chainage {result.chainage_m:g} m"
    turned = "turned as on the plan" * bool(frame.is_on_plan and frame.to_sheet[0, 0] < 0.5)
    photos = counted(len(result.photos), "photo") * bool(result.photos)
    undrawn = len(result.cracks) - len(frame.cracks)
    cracks = counted(len(frame.cracks), "crack") + f" and {undrawn:,} not drawn" * bool(undrawn)
    areas = counted(len(frame.areas), "area") * bool(frame.areas)
    return ", ".join(filter(None, (result.element, chainage, photos, cracks, areas, turned)))


def _draw_frame(space: Modelspace, frame: Frame, settings: ReportSettings, height: float) -> None:
    result, titles, low = frame.result, Pen(space, "TITLES"), frame.corner - frame.size * (0, 1)
    titles.text(result.source, frame.corner + np.array([0, height]), 2 * height)
    titles.text(", ".join(filter(None, (_facts(frame), result.note))), low - (0, 2.5 * height), 1.3 * height)
    if frame.in_mm and not frame.is_on_plan:
        titles.scale_bar(low - (0, 6 * height), frame.size[0] / 3, height, settings.units)
    if not result.photos:
        Pen(space, "FRAMES").box(low, frame.size)
        return
    covered, photos = coverage(result), Pen(space, "PHOTOS")
    for ring in shapely.get_rings(shapely.get_parts(covered.simplify(1))):
        Pen(space, "FRAMES").lines(frame.of_wall(shapely.get_coordinates(ring)))
    for photo in result.photos:
        outline = shapely.Polygon(photo.outline_px).simplify(1)
        photos.lines(corners := frame.of_wall(shapely.get_coordinates(outline)))
        own_height = min(0.8 * height, float(np.ptp(corners[:, 0])) / 20)
        place = corners[(corners @ (-1, 1)).argmax()] + np.array([1.5, -2.5]) * own_height
        photos.text(photo.source.rpartition("/")[2], place, own_height)
    for hole in holes(covered):
        hatch = space.add_hatch(color=const.BYLAYER, dxfattribs={"layer": "HOLES"})
        hatch.set_pattern_fill("ANSI31", color=const.BYLAYER, scale=height / 5)
        for ring in shapely.get_rings(shapely.get_parts(hole)):
            hatch.paths.add_polyline_path(frame.of_wall(shapely.get_coordinates(ring)[:-1]).tolist())


def _draw_plan(space: Modelspace, plan: Plan) -> Sheet:
    (bottom, _), (top, _) = plan.hours[0], plan.hours[-1]
    start, end = plan.boxes[:, 0, 0].min(), plan.boxes[:, 1, 0].max()
    scale = plot_scale(1.2 * np.array([end - start, top - bottom]))
    pen, height, step = Pen(space, "PLAN"), TEXT_MM * scale, round_step(50 * scale)
    places = np.arange(math.floor(start / step), math.ceil(end / step) + 1) * step
    for y, _ in plan.hours:
        pen.lines([(places[0], y), (places[-1], y)], lineweight=9)
    # Pictures may lie kilometres apart, so only the chainages near one are ruled.
    for number, x in enumerate(places):
        if plan.between(x - 10 * step, x + 10 * step):
            pen.lines([(x, bottom), (x, top)], lineweight=9)
            pen.text(f"{x / 1000:.10g} m", (x, bottom - 1.8 * height), height, "CENTER")
            for y, name in plan.hours if number % 4 == 0 else ():
                pen.text(name, (x + 0.4 * height, y + 0.4 * height), height)
    for part, ((left, _), (_, above)) in zip(plan.parts, plan.boxes, strict=True):
        pen.text(part.source, (left, above + 0.5 * height), height)
    low = np.array([places[0], bottom - height])
    facts = f"{counted(len(plan.parts), 'picture')}, seen from {'inside' if plan.hour_mm > 0 else 'outside'}"
    return Sheet("Unrolled plan", facts, low, (places[-1], top) - low, scale, ("TITLES", "LABELS", "PHOTOS"))


def _draw_areas(space: Modelspace, frame: Frame, settings: ReportSettings, height: float, taken: Cells) -> None:
    for area in frame.areas:
        look, region = look_of(area.kind), frame.region(area)
        hatch = Pen(space, look.layer).hatch(region, look.angles_deg, height * len(look.angles_deg))
        hatch.set_xdata(_APPLICATION, [(1000, as_text(frame.result.source)[-250:]), (1071, area.area_id)])
        size = settings.units.area_or_px(area.area_m2, area.area_px)
        label = f"A{area.area_id}: {', '.join(filter(None, (area.kind, size, area.note)))}"
        _label(space, frame, label, shapely.get_coordinates(region.point_on_surface())[0], height, taken)


def _draw_cracks(space: Modelspace, frame: Frame, settings: ReportSettings, height: float, taken: Cells) -> None:
    result, listed = frame.result, settings.classes.listed
    tolerance = _STRAIGHTENING_PX * (result.scale.mm_per_px if result.scale else 1)
    for crack in frame.cracks:
        lines = [frame.line(branch) for branch in crack.branches]
        for whole, own in zip(lines, stretches(crack, settings.classes), strict=True):
            for stretch in own:
                points = shapely.get_coordinates(shapely.LineString(whole[stretch.points]).simplify(tolerance))
                line = space.add_lwpolyline((), dxfattribs={"layer": listed[stretch.class_index].layer})
                line.lwpoints.extend(np.pad(points.round(4), ((0, 0), (0, 3))))
                line.set_xdata(_APPLICATION, [(1000, as_text(result.source)[-250:]), (1071, crack.crack_id)])
        width = settings.units.width_or_px(crack.max_width_mm, crack.max_width_px) if crack.max_width_px else ""
        gauge = f"gauge {settings.units.width(crack.gauge_mm)}" if crack.width_from != "gauge" else ""
        width += {"gauge": " by gauge", "person": " by hand"}.get(crack.width_from, "")
        facts = width, gauge * bool(crack.gauge_mm), "wet" * crack.wet, crack.cause, crack.note
        label = f"{crack.crack_id}: {', '.join(filter(None, facts))}".removesuffix(": ")
        in_px = np.vstack([branch.points_px for branch in crack.branches])
        place = np.vstack(lines)[np.linalg.norm(in_px - crack.place_px, axis=1).argmin()]
        space.add_circle(place, height / 2, dxfattribs={"layer": "LABELS"})
        _label(space, frame, label, place, height, taken)


def _label(space: Modelspace, frame: Frame, label: str, place: Floats, height: float, taken: Cells) -> None:
    pen, across = Pen(space, "LABELS"), LETTER_WIDTH * min(len(label), 40)
    is_left = place[0] + height * across > frame.corner[0] + frame.size[0]  # or it would run off its sheet
    lift = _free_line(taken, place / height - (across * is_left, 0), across)
    corner = place + height * np.array([-0.7 if is_left else 0.7, 0.5 + lift])
    if abs(lift) > _LINE_HEIGHTS:
        pen.lines([place, corner])
    pen.text(label, corner, height, "RIGHT" if is_left else "LEFT")


def _free_line(taken: Cells, place: Floats, across: float) -> float:
    """How far up to move a label so that it covers no other, in text heights. Its cells are added to `taken`."""
    own_row, columns = round(place[1] / _LINE_HEIGHTS), range(int(place[0]), int(place[0] + across) + 2)
    rows = (own_row + step for step in sorted(range(-10, 11), key=abs))
    row = next((row for row in rows if taken.isdisjoint((row, column) for column in columns)), own_row)
    taken.update((row, column) for column in columns)
    return float(row * _LINE_HEIGHTS - place[1])

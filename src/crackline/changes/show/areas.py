"""The areas of a comparison: in words, in area-changes.csv, over the pictures and in the drawing."""

from collections.abc import Sequence
from typing import Any

import shapely
from ezdxf.document import Drawing

from crackline.changes.areas import LEAST_RATIO
from crackline.changes.model import AreaChange, Comparison
from crackline.grade.kinds import look_of
from crackline.grade.units import DASH, Units
from crackline.io.tables import table_text
from crackline.notices import counted
from crackline.report.export import linework
from crackline.report.export.dxf_pen import Pen
from crackline.scale.stored import shape_of

METHOD = (
    "Each visit's outlines are compared as they stand, within what both visits show. An area is larger or smaller if "
    f"one outline holds over {LEAST_RATIO:g} times as much as the other. Leakage also changes with the weather."
)
_COLUMNS = (
    *("source", "area_ids", "before_source", "before_area_ids", "kind", "change", "area_m2", "before_area_m2"),
    *("area_change_m2", "area_px", "before_area_px", "reason"),
)
_AS_FOR_CRACKS = {"larger": "wider", "smaller": "narrower"}
_EARLIER_LAYER, _LABEL_HEIGHTS = "AREA_EARLIER", 25


def area_changes_csv(comparison: Comparison) -> str:
    def row(each: AreaChange) -> dict[str, object]:
        numbers = {name: "; ".join(map(str, getattr(each, name))) for name in ("area_ids", "before_area_ids")}
        now, then = each.area_m2, each.before_area_m2
        return dict(each) | numbers | {"area_change_m2": None if now is None or then is None else round(now - then, 8)}

    return table_text(_COLUMNS, map(row, comparison.areas))


def area_headline(areas: Sequence[AreaChange]) -> str:
    grown = sum(each.change in ("new", "larger") for each in areas)
    said = f"{counted(grown, 'area')} of {len(areas):,} {'has' if grown == 1 else 'have'} grown or appeared"
    return said if grown else ""


def area_row(each: AreaChange, units: Units) -> dict[str, Any]:
    """Its colour is named by the like verdict on a crack."""
    sizes = (each.before_area_m2, each.before_area_px), (each.area_m2, each.area_px)
    earlier, later = (units.area_or_px(m2, px) if px else DASH for m2, px in sizes)
    source, numbers = (each.source, each.area_ids) if each.area_ids else (each.before_source, each.before_area_ids)
    return {
        "kind": each.kind,
        "change": each.change,
        "like": _AS_FOR_CRACKS.get(each.change, each.change),
        "earlier": earlier,
        "later": later,
        "place": f"{'' if each.area_ids else 'earlier '}{source}, {', '.join(f'A{number}' for number in numbers)}",
        "remark": each.reason.capitalize(),
    }


def areas_svg(areas: Sequence[AreaChange], pen: float) -> str:
    """The later outline is hatched, and the earlier one dashed."""
    hatched, _ = linework.of_areas(((look_of(each.kind), shape_of(each.polygons_px).buffer(0)) for each in areas), pen)
    earlier = [shape_of(each.before_polygons_px) for each in areas]
    dashed = linework.path(earlier, stroke="#fff", stroke_width=pen, stroke_opacity=0.8)
    dashed += linework.path(earlier, stroke="#17202e", stroke_width=0.6 * pen, stroke_dasharray=2 * pen)
    return f'<g fill="none" fill-rule="evenodd">{hatched}{dashed}</g>' if areas else ""


def draw_areas(drawing: Drawing, comparison: Comparison, labels_layer: str) -> None:
    space, units = drawing.modelspace(), Units(comparison.inches)
    for each in (each for each in comparison.areas if each.on_sheet or each.before_on_sheet):
        look, now, then = look_of(each.kind), shape_of(each.on_sheet), shape_of(each.before_on_sheet)
        for layer, colour in ((look.layer, look.colour), (_EARLIER_LAYER, "#6b7686")):
            if layer not in drawing.layers:
                drawing.layers.add(layer, true_color=int(colour[1:], 16))
        height, row = max(now.length, then.length) / 4 / _LABEL_HEIGHTS, area_row(each, units)
        if each.on_sheet:
            Pen(space, look.layer).hatch(now, look.angles_deg, height)
        for ring in shapely.get_rings(shapely.get_parts(then)):
            Pen(space, _EARLIER_LAYER).lines(shapely.get_coordinates(ring))
        sizes = f", {row['earlier']} to {row['later']}" * (each.change in _AS_FOR_CRACKS)
        place = shapely.get_coordinates((now or then).buffer(0).point_on_surface())[0]
        Pen(space, labels_layer).text(f"{each.kind}: {each.change}{sizes}", place, height, "MIDDLE_CENTER")

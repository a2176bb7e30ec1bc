"""A crack, an area and an input as rows. Every table and export takes its figures from here."""

from typing import Any

from crackline.grade.assessed import WIDTH_FROM_WORDS, AssessedArea, AssessedCrack, AssessedInput
from crackline.grade.left_out import REASONS, LeftOut, left_out
from crackline.grade.quantities import Totals
from crackline.grade.units import Units
from crackline.results import Capture, Station
from crackline.scale.lining import PLACE_COLUMNS, crack_place, place_on_lining
from crackline.scale.placement import widest_in
from crackline.scale.stored import shape_of

Row = dict[str, Any]

CRACK_COLUMNS = (
    *("source", "crack_id", "length_px", "length_mm", "median_width_px", "median_width_mm", "max_width_px"),
    *("max_width_mm", "max_width_low_mm", "max_width_high_mm", "angle_deg", "branches", "max_width_low_px"),
    *("max_width_high_px", "width_quality", "median_width_quality", "max_width_x_px", "max_width_y_px", "junctions"),
    *("bridged_px", "confidence", "time_s", "element", *PLACE_COLUMNS, "width_class", "orientation", "spacing_mm"),
    *("grade", "grade_low", "grade_high", "severity", "review", "gauge_mm", "gauge_disagrees", "note"),
    *("read_percent", "chipped_px", "chipped_mm", "max_width_photo", "wet"),
    *("width_from", "photo_width_px", "photo_width_mm", "cause"),
)
_BOX_COLUMNS = ("left_px", "top_px", "right_px", "bottom_px")
AREA_COLUMNS = (
    *("source", "area_id", "kind", "area_px", "area_m2", "length_px", "length_mm", "breadth_px", "breadth_mm"),
    *("x_px", "y_px", *_BOX_COLUMNS, "element", *PLACE_COLUMNS, "confidence", "cracks", "review", "note"),
)
LEFT_OUT_COLUMNS = ("source", "crack_id", *LeftOut._fields)
INPUT_COLUMNS = (
    *("source", "status", "message", "cracks", "threshold", "width_px", "height_px", "scale_source", "mm_per_px"),
    *("scale_sd_percent", "tilt_deg", *Capture.model_fields, "element", "chainage_m", "kind", "length_mm", "area_m2"),
    *("density_m_per_m2", "spacing_mm", "overlaps", "checked", "edits", "unmatched_edits", "rejected"),
    *("reference_threshold", "note", "taken", "method", "candidates", "wall", "photos", "clock"),
    "under_minimum",
)


def crack_row(result: AssessedInput, crack: AssessedCrack) -> Row:
    x, y = crack.max_width_at_px or (None, None)
    row = vars(crack) | {"source": result.source, "element": result.element, "chainage_m": result.chainage_m}
    row |= {"branches": len(crack.branches), "max_width_x_px": x, "max_width_y_px": y, **crack_place(result, crack)}
    row["gauge_disagrees"] = "yes" if crack.gauge_disagrees else ""
    row["width_from"] = crack.width_from
    row["wet"] = "yes" if crack.wet else ""
    if result.photos and crack.max_width_at_px and (photo := widest_in(result, crack)):
        row["max_width_photo"] = photo.source
    unread = left_out(crack)
    row["read_percent"] = max(0, round(100 - 100 * sum(each.length_px for each in unread) / (crack.length_px or 1)))
    if chips := [each for each in unread if each.reason == REASONS[Station.CHIPPED]]:
        row["chipped_px"] = round(sum(each.length_px for each in chips), 1)
        row["chipped_mm"] = crack.length_mm and round(sum(each.length_mm or 0 for each in chips), 1)
    return {column: row.get(column) for column in CRACK_COLUMNS}


def area_row(result: AssessedInput, area: AssessedArea) -> Row:
    row = vars(area) | {"source": result.source, "element": result.element, "chainage_m": result.chainage_m}
    row |= dict(zip(("x_px", "y_px", *_BOX_COLUMNS), (*area.place_px, *shape_of(area.polygons_px).bounds), strict=True))
    row |= place_on_lining(result, area.place_px, (rings[0] for rings in area.polygons_px))
    row["cracks"] = "; ".join(map(str, area.crack_ids))
    return {column: row.get(column) for column in AREA_COLUMNS}


def input_row(result: AssessedInput, totals: Totals) -> Row:
    row = vars(result) | dict(result.capture or {})
    row["taken"] = result.taken and result.taken.isoformat()
    row["cracks"] = None if result.status == "failed" else len(result.cracks)
    row["candidates"] = None if result.status == "failed" else len(result.candidates)
    row["photos"], row["overlaps"] = len(result.photos) or None, None
    row["width_px"], row["height_px"] = result.size_px or (None, None)
    if scale := result.scale:
        row |= {"scale_source": scale.source, "mm_per_px": float(f"{scale.mm_per_px:.6g}"), "tilt_deg": scale.tilt_deg}
        row["scale_sd_percent"] = round(100 * scale.relative_sd, 2)
        row["length_mm"] = None if result.wall else round(totals.length_mm, 3)
        row |= {"density_m_per_m2": rounded(totals.density_m_per_m2, 4), "spacing_mm": rounded(totals.spacing_mm, 1)}
    row |= {"checked": "yes" if result.checked else "", "rejected": len(result.rejected), "edits": len(result.edits)}
    row["under_minimum"] = len(result.under_minimum)
    row["unmatched_edits"] = sum(not edit.applied for edit in result.edits)
    return {column: row.get(column) for column in INPUT_COLUMNS}


def width_origin(row: Row, units: Units) -> str:
    """Such as "by gauge (photo 0.41 mm)". Empty for a width that is the photo's own."""
    if row["width_from"] in ("", "photo"):
        return ""
    photo = units.width_or_px(row["photo_width_mm"], row["photo_width_px"])
    said = "by gauge" if row["width_from"] == "gauge" else WIDTH_FROM_WORDS["person"]
    return said + f" (photo {photo})" * (row["photo_width_px"] is not None)


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def worst_first(row: Row) -> tuple[float, ...]:
    """By grade, then by width. Millimetres come before pixels, with which they cannot be compared."""
    severity = -1 if row["severity"] is None else row["severity"]
    return -severity, -(row["max_width_mm"] or 0), -(row["max_width_px"] or 0), -row["length_px"]


def largest_first(row: Row) -> tuple[float, ...]:
    """Of areas. Square metres come before pixels."""
    return -(row["area_m2"] or 0), -row["area_px"]

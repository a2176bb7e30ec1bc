"""The PDF's tables of cracks and of areas, and its words for a width."""

from collections.abc import Container
from typing import Any

from crackline.grade.kinds import look_of
from crackline.grade.profile import NOT_GRADED
from crackline.grade.units import DASH, Units
from crackline.report import content
from crackline.report.rows import Row, width_origin
from crackline.report.summary import Summary

_WELL_READ_PERCENT = 67
_LEAST_CHIP = 2  # in millimetres, or else pixels
_FROM = {"photo": "photo", "person": "by hand", "gauge": "gauge"}


def anchor(row: Row) -> str:
    """What links a crack's row to its close-up."""
    return f"crack {row['crack_id']} of {row['source']}"


def width(row: Row, units: Units) -> str:
    return units.width_or_px(row["max_width_mm"], row["max_width_px"])


def interval(row: Row, units: Units) -> str:
    low, high = row["max_width_low_mm"], row["max_width_high_mm"]
    from_low = "≤ " if low is None else f"{units.width_number(low)}{DASH}"
    return "" if high is None else f"{from_low}{units.width_number(high)}"


def origin(row: Row, units: Units, photo: str | None) -> str:
    """Where the width came from, below its close-up. `photo` is one of a wall's."""
    if by_person := width_origin(row, units):
        return by_person[0].upper() + by_person[1:] + f". Shown in {photo}" * bool(photo)
    if not row["width_from"]:
        return f"Shown in {photo}" * bool(photo)
    return f"{'Estimated' if _is_estimated(row) else 'Read'} from {photo or 'the photo'}"


def _is_estimated(row: Row) -> bool:
    return row["width_from"] == "photo" and row["width_quality"] in ("estimated", "below resolution")


def of_cracks(summary: Summary, rows: list[Row], pictured: Container[str] = ()) -> dict[str, Any]:
    """`pictured` are the anchors of those that have a close-up."""
    units, standard = summary.settings.units, summary.settings.standard
    by_spacing = standard and any(rule.spacing for rule in standard.case.rules)  # a hairline may owe its grade to it

    def cells(row: Row) -> dict[str, Any]:
        is_chipped = (row["chipped_mm"] or row["chipped_px"] or 0) >= _LEAST_CHIP
        chipped = f"chipped over {units.length_or_px(row['chipped_mm'], row['chipped_px'])}" if is_chipped else ""
        read = f"width read along {row['read_percent']}% of it" if row["read_percent"] else "no width read in the photo"
        read *= row["read_percent"] < _WELL_READ_PERCENT
        read += ", too much hidden to pass" * bool(read and row["grade"] == NOT_GRADED and row["max_width_high_mm"])
        gauge = f"gauge {units.width(row['gauge_mm'])}" if row["gauge_mm"] and row["width_from"] != "gauge" else ""
        gauge += " (outside the interval)" * bool(gauge and row["gauge_disagrees"])
        photo = units.width_or_px(row["photo_width_mm"], row["photo_width_px"])
        overruled = f"the photo gave {photo}" * (row["photo_width_px"] is not None)
        return {
            "Source": row["source"] * (len(summary.inspected) > 1),
            "Crack": str(row["crack_id"]),
            "Place": _place(row),
            "Widest": width(row, units),
            "90% interval": interval(row, units),
            "From": _FROM.get(row["width_from"], "") + ", est." * _is_estimated(row),
            "Length": units.length_or_px(row["length_mm"], row["length_px"]),
            "Spacing": units.length(row["spacing_mm"]) if by_spacing and row["spacing_mm"] else "",
            "Orientation": row["orientation"],
            "Wet": row["wet"],
            "Grade": row["grade"] or NOT_GRADED * bool(standard),
            "remark": "; ".join(filter(None, (overruled, gauge, read, chipped, row["cause"], row["note"]))),
            "Review": row["review"],
            "Page": anchor(row) * (anchor(row) in pictured),
            "colour": content.grade_colour(summary, row["grade"]),
        }

    return _table([cells(row) for row in rows])


def of_areas(summary: Summary, rows: list[Row]) -> dict[str, Any]:
    units = summary.settings.units

    def cells(row: Row) -> dict[str, Any]:
        sides = (units.length_or_px(row[f"{side}_mm"], row[f"{side}_px"]) for side in ("length", "breadth"))
        return {
            "Source": row["source"] * (len(summary.inspected) > 1),
            "Area": f"A{row['area_id']}",
            "Place": _place(row),
            "Kind": row["kind"],
            "Size": units.area_or_px(row["area_m2"], row["area_px"]),
            "Extent": " × ".join(sides),
            "Crossed by": row["cracks"] and f"crack{'s' * (';' in row['cracks'])} {row['cracks'].replace(';', ',')}",
            "remark": row["note"],
            "Review": row["review"],
            "colour": look_of(row["kind"]).colour,
        }

    return _table([cells(row) for row in rows])


def _place(row: Row) -> str:
    clock = f"{row['clock']:.1f} h" if row["clock"] else ""
    chainage = "" if row["chainage_m"] is None else f"{row['chainage_m']:.2f} m"
    return ", ".join(filter(None, (row["element"], chainage, clock)))


def _table(listed: list[dict[str, Any]]) -> dict[str, Any]:
    """Columns that no row has a value for are left out."""
    titles = [title for title in (listed[0] if listed else ()) if title not in ("remark", "colour")]
    return {"columns": [title for title in titles if any(row[title] for row in listed)], "rows": listed}

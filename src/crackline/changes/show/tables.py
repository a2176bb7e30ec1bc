"""changes.csv and history.csv."""

from crackline.changes.model import Change, Comparison, Sighting
from crackline.io.tables import table_text

_COLUMNS = (
    *("source", "crack_id", "before_source", "before_crack_id", "change", "length_change_mm", "width_change_mm"),
    *("smallest_width_change_mm", "length_change_px", "width_change_px", "smallest_width_change_px", "name", "joins"),
    *("reason", "compared_percent", "width_from", "length_mm_per_year", "width_mm_per_year", "found", "note"),
)


def changes_csv(comparison: Comparison) -> str:
    return table_text(_COLUMNS, map(_row, comparison.changes))


def _row(each: Change) -> dict[str, object]:
    rates = {"length_mm_per_year": each.rate("length"), "width_mm_per_year": each.rate("width")}
    note = each.overruled and each.overruled.note
    return dict(each) | rates | {"change": each.change, "joins": "; ".join(each.joins), "note": note}


def history_csv(comparison: Comparison) -> str:
    histories = {each.name: each.sightings for each in comparison.changes} | comparison.retired
    rows = (dict(seen) | {"name": name} for name, history in histories.items() for seen in history)
    return table_text(("name", *Sighting.model_fields), rows)

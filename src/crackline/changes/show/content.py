"""A comparison in words, which the page and the PDF share."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from crackline.changes.model import GROWTH, VERDICTS, Change, CloseUp, Comparison, Sighting, VisitRecord
from crackline.changes.overruling import as_judged
from crackline.changes.show import areas
from crackline.changes.show.figures import COLOURS, drawing_svg, lines_svg, profile_svg
from crackline.grade.kinds import look_of
from crackline.grade.units import DASH, Units
from crackline.notices import counted
from crackline.report.plan import round_step

METHOD = (
    "Both visits' pictures were read again at the same places along each crack, in the same pixels and at the same "
    "sharpness. A crack is new or longer only where the earlier picture shows the place well enough to have "
    "revealed it. A change of width under the smallest visible could not have been seen. "
    "A person must check each change."
)
SET_BY_A_PERSON = " (set by a person)"
_BY = {"gauge": "by gauge", "person": "by hand"}
_WORST_VERDICT_COLOURS = {"longer and wider": "new", "longer": "new"}


def content(comparison: Comparison, most_rows: int, most_cards: int, most_drawings: int) -> dict[str, Any]:
    units, changes = Units(comparison.inches), comparison.changes
    counts = Counter(each.change for each in changes)
    grown, unknown = sum(counts[each] for each in GROWTH), counts["not comparable"]
    of_areas = areas.area_headline(comparison.areas)
    headline = "No growth was found" + " in the cracks" * bool(comparison.areas)
    if grown:
        headline = f"{counted(grown, 'crack')} of {len(changes):,} {'has' if grown == 1 else 'have'} grown or appeared"
    if unknown:
        headline += f", {'and' if grown else 'but'} {unknown:,} of {len(changes):,} could not be compared"
    headline += f". {of_areas}" * bool(of_areas)
    area_rows = [areas.area_row(each, units) for each in comparison.areas[:most_rows]]
    cut = [f"This lists the worst {most_rows:,} of {len(changes):,} cracks. changes.csv has them all."]
    drawings = [
        {
            "title": each.source + " (the earlier visit)" * each.is_earlier,
            "picture": f"drawings/{number}.jpg",
            "aspect": each.size_px[0] / each.size_px[1],
            "lines": drawing_svg(
                each,
                [row for row in changes if row.sha256 == each.sha256],
                [row for row in comparison.areas if row.sha256 == each.sha256],
            ),
        }
        for number, each in enumerate(comparison.drawings[:most_drawings])
    ]
    return {
        "title": f"Changes from {comparison.before.name} to {comparison.after.name}",
        "before": _visit(comparison.before),
        "after": _visit(comparison.after),
        "headline": headline,
        "counts": [(verdict, counts[verdict], colour_of(verdict)) for verdict in VERDICTS if counts[verdict]],
        "warnings": [*comparison.missing[:20], *comparison.warnings, *cut * (len(changes) > most_rows)],
        "key": [(kind.replace("new", "new or longer"), colour) for kind, colour in COLOURS.items()],
        "rows": [_row(each, units) for each in changes[:most_rows]],
        "areas": [row | {"colour": colour_of(row["like"])} for row in area_rows],
        "area_looks": [asdict(look_of(kind)) for kind in sorted({each.kind for each in comparison.areas})],
        "area_method": areas.METHOD + " The drawings show the later outline hatched, and the earlier one dashed.",
        "cards": [_row(each, units) | _card(each, units) for each in changes[:most_cards]],
        "drawings": drawings,
        "method": METHOD,
    }


def colour_of(verdict: str) -> str:
    return COLOURS[_WORST_VERDICT_COLOURS.get(verdict, verdict)]


def _visit(visit: VisitRecord) -> str:
    return f"{visit.name}, {visit.date}" if visit.date else visit.name


def _signed(text: str, value: float | None) -> str:
    return text if not value or not text.strip("0. minpx") else f"{'+' if value > 0 else '-'}{text}"


def _width(units: Units, mm: float | None, px: float | None) -> str:
    return _signed(units.width_or_px(mm and abs(mm), px and abs(px)), px if mm is None else mm)


def _length(units: Units, mm: float | None, px: float | None) -> str:
    return _signed(units.length_or_px(mm and abs(mm), abs(px or 0)), px or mm) if mm or px else DASH


def _row(each: Change, units: Units) -> dict[str, Any]:
    places = [(each.source, each.crack_id), (each.before_source, each.before_crack_id)]
    now, then = (f"{source}, crack {number}" if number else "" for source, number in places)
    word = ""
    if each.overruled:
        word = f"set by a person; the pictures say {each.found}. {each.overruled.note}".removesuffix(". ")
    remarks = word, _BY.get(each.width_from, ""), f"joins {', '.join(each.joins)}" * bool(each.joins)
    remark = "; ".join(filter(None, (*remarks, each.reason)))
    return {
        "name": each.name,
        "place": now or (f"earlier {then}" if then else each.source),
        "earlier": then if now else "",
        "change": each.change,
        "colour": colour_of(each.change),
        "length": _length(units, each.length_change_mm, each.length_change_px),
        "width": _width(units, each.width_change_mm, each.width_change_px),
        "smallest": units.width_or_px(each.smallest_width_change_mm, each.smallest_width_change_px),
        "remark": remark[:1].upper() + remark[1:],
    }


def _card(each: Change, units: Units) -> dict[str, Any]:
    in_mm = each.in_mm
    widening, lengthening = each.rate("width"), each.rate("length")
    rates = [f"{_width(units, widening, None)} a year in width" * bool(widening)]
    rates += [f"{_length(units, lengthening, None)} a year in length" * bool(lengthening)]
    return {
        "overruled": each.overruled.change if each.overruled else "",
        "note": each.overruled.note if each.overruled else "",
        "found": each.found,
        "rate": ", ".join(filter(None, rates)),
        "profile": each.profile and profile_svg(each.profile, units if in_mm else None),
        "close_ups": [_close_up(each, shown, units if in_mm else None) for shown in each.close_ups],
        "history": [_sighting(seen, units) for seen in each.sightings],
    }


def _close_up(row: Change, shown: CloseUp, units: Units | None) -> dict[str, Any]:
    across = shown.per_px * shown.size_px[0]
    per_unit = 25.4 if units and units.inches else 1
    bar = round_step(across / per_unit / 4)
    return {
        "before": f"close-ups/{shown.number}-before.jpg",
        "after": f"close-ups/{shown.number}-after.jpg",
        "size": shown.size_px,
        "lines": lines_svg(shown.size_px, as_judged(row, shown.stretches)),
        "bar": {"share": bar * per_unit / across, "label": f"{bar:g} {units.small if units else 'px'}"},
    }


def _sighting(seen: Sighting, units: Units) -> list[str]:
    widest = f"{units.width_or_px(seen.max_width_mm, seen.max_width_px)} {_BY.get(seen.overruled_by, '')}".strip()
    widest += f" (gauge {units.width(seen.gauge_mm)})" * bool(seen.gauge_mm and seen.overruled_by != "gauge")
    length = units.length_or_px(seen.length_mm, seen.length_px) if seen.length_px else "not listed"
    change = (seen.change or "") + SET_BY_A_PERSON * bool(seen.change_by)
    return [f"{seen.visit}, {seen.date}" if seen.date else seen.visit, length, widest, change]


def figures_of(each: Change, units: Units) -> str:
    """Those of its verdict."""
    row = _row(each, units)
    length, width = ("longer", "new", "gone"), ("wider", "narrower")
    keys = (key for key, words in (("length", length), ("width", width)) if any(word in each.change for word in words))
    return ", ".join(row[key] for key in keys if row[key] != DASH)

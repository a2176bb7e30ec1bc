"""report.html: one file with its styles, scripts and tables, which loads pictures from the folder beside it."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from crackline.grade.kinds import look_of
from crackline.grade.left_out import REASONS
from crackline.report import content
from crackline.report.summary import Summary

ASSETS = Path(__file__).with_name("assets")
_SHARED_SCRIPTS = [
    ASSETS / f"{name}.js"
    for name in ("leaflet/leaflet", "dom", "common", "viewer", "wall", "areas", "pictures", "detail")
]
_SHARED_STYLES = [ASSETS / name for name in ("leaflet/leaflet.css", "common.css")]
_CRACK_COLUMNS = (
    *("crack_id", "length_mm", "length_px", "median_width_mm", "median_width_px", "max_width_mm", "max_width_px"),
    *("max_width_low_mm", "max_width_high_mm", "width_class", "grade", "severity", "orientation", "chainage_m"),
    *("confidence", "review", "gauge_mm", "note", "wet", "width_from", "cause"),
)
_AREA_COLUMNS = (
    *("area_id", "kind", "area_m2", "area_px", "length_mm", "length_px", "breadth_mm", "breadth_px", "chainage_m"),
    *("cracks", "confidence", "review", "note"),
)
_INPUT_COLUMNS = (
    *("source", "status", "message", "cracks", "element", "chainage_m", "scale_source", "mm_per_px", "length_mm"),
    *("scale_sd_percent", "density_m_per_m2", "finest_visible_mm", "finest_visible_px", "overlaps", "checked", "note"),
    *("wall", "photos"),
)


def report_page(summary: Summary) -> str:
    plan = summary.plan and [part.model_dump() for part in summary.plan.parts]
    columns = {"crack_columns": _CRACK_COLUMNS, "area_columns": _AREA_COLUMNS, "input_columns": _INPUT_COLUMNS}
    return render(
        ASSETS / "report.html.jinja",
        scripts=[ASSETS / "table.js", ASSETS / "plan.js", ASSETS / "report.js"],
        styles=[ASSETS / "report.css"],
        data=legend(summary) | columns | {"plan": plan},
        has_areas=bool(summary.whole.totals.kind_areas),
        plan_caption=summary.plan and summary.plan.caption,
        packed_inputs=_packed_inputs(summary),
        noun=summary.noun,
        **content.report_content(summary),
    )


def legend(summary: Summary) -> dict[str, Any]:
    """What the scripts need to colour and word a crack, and to find its picture."""
    return {
        "renamed": [(source, name) for name, source in summary.sources_by_views.items() if name != source],
        "inches": summary.settings.inches,
        "reasons": REASONS,
        "classes": [asdict(each) for each in summary.settings.classes.listed],
        "looks": [asdict(look_of(kind)) for kind in summary.area_kinds],
        "grades": [{"name": name, "colour": content.grade_colour(summary, name)} for name in summary.grade_names],
    }


def render(template: Path, scripts: Sequence[Path], styles: Sequence[Path], **fields: Any) -> str:
    """A page with the viewer that the report and the review share."""
    return framed(template, [*_SHARED_SCRIPTS, *scripts], [*_SHARED_STYLES, *styles], **fields)


def framed(template: Path, scripts: Sequence[Path], styles: Sequence[Path], **fields: Any) -> str:
    """Its policy lets only its own scripts run."""
    script, style = ("\n".join(file.read_text("utf-8") for file in files) for files in (scripts, styles))
    templates = Environment(
        loader=FileSystemLoader([template.parent, ASSETS]), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return templates.get_template(template.name).render(
        script=Markup(script),
        style=Markup(style),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **fields,
    )


def _packed_inputs(summary: Summary) -> Markup:
    """JSON, made one input at a time: its cells, the version of its page data, and its cracks' and areas' cells."""
    packed = []
    for digest, row in zip(summary.inputs, summary.input_rows(), strict=True):
        cracks = [[crack[column] for column in _CRACK_COLUMNS] for crack in digest.crack_rows()]
        areas = [[area[column] for column in _AREA_COLUMNS] for area in digest.area_rows()]
        cells = [row[column] for column in _INPUT_COLUMNS]
        packed.append(to_json([cells, digest.fingerprint[:8], cracks, areas]).decode())
    return Markup(f"[{','.join(packed)}]".replace("<", "\\u003c"))

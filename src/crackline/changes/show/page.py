"""changes.html: one file with its styles and script, which loads pictures from the folders beside it."""

from pathlib import Path

from crackline.changes.model import VERDICTS, Comparison
from crackline.changes.show.content import content
from crackline.report.page import ASSETS, framed

_OWN = Path(__file__).with_name("assets")
_MOST_ROWS, _MOST_CARDS, _MOST_DRAWINGS = 5000, 1000, 300


def changes_page(comparison: Comparison, *, is_editable: bool = False) -> str:
    fields = content(comparison, _MOST_ROWS, _MOST_CARDS, _MOST_DRAWINGS)
    styles = [ASSETS / "common.css", _OWN / "changes.css"]
    template, scripts = _OWN / "changes.html.jinja", [_OWN / "changes.js"]
    return framed(template, scripts, styles, data={}, verdicts=VERDICTS, is_editable=is_editable, **fields)

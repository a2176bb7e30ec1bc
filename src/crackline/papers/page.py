"""A study's notes, tables and figures as one HTML page that opens offline."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader

from crackline.io.atomic import write_atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[object, ...], ...]
    """As given, so that a caller can read the numbers."""
    note: str = ""
    digits: int = 3

    @property
    def text_rows(self) -> list[list[str]]:
        """Floats to `digits` decimals, and None as a dash."""
        return [[self._text(cell) for cell in row] for row in self.rows]

    def _text(self, cell: object) -> str:
        return "–" if cell is None else f"{cell:.{self.digits}f}" if isinstance(cell, float) else str(cell)

    def cell(self, row: object, column: str) -> object:
        """The value under `column` in the first row that starts with `row`."""
        return next(cells for cells in self.rows if cells[0] == row)[self.columns.index(column)]


def _inline(figure: "Figure", kind: str) -> str:
    figure.savefig(stream := io.BytesIO(), format=kind, dpi=110)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


@dataclass
class Page:
    """Parts appear in the order that they are added. All text is escaped.

    >>> page = Page("Widths")
    >>> page.table("Errors", ["Method", "MAE"], [("<ours>", 0.0312)]).text_rows
    [['<ours>', '0.031']]
    >>> "&lt;ours&gt;" in page.html()
    True
    """

    title: str
    parts: list[tuple[str, object]] = field(default_factory=list)

    def heading(self, text: str) -> None:
        self.parts.append(("heading", text))

    def note(self, text: str) -> None:
        self.parts.append(("note", text))

    def table(
        self, title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], note: str = "", digits: int = 3
    ) -> Table:
        table = Table(title, tuple(columns), tuple(map(tuple, rows)), note, digits)
        self.parts.append(("table", table))
        return table

    def figure(self, title: str, inches: tuple[float, float], note: str = "", kind: str = "png") -> "Figure":
        """An empty figure, to be drawn on before the page is next written."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=inches, layout="constrained")
        self.parts.append(("figure", {"title": title, "source": cache(partial(_inline, figure, kind)), "note": note}))
        return figure

    @property
    def tables(self) -> list[Table]:
        return [part for _, part in self.parts if isinstance(part, Table)]

    def html(self) -> str:
        templates = Environment(loader=PackageLoader("crackline.papers", "."), autoescape=True, trim_blocks=True)
        return templates.get_template("page.html.jinja").render(page=self)

    def write(self, path: Path) -> None:
        write_atomic(path, self.html())

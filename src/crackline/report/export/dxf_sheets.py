"""The drawing's layouts: sheets that are ready to plot, each with a view at a round scale and a title block."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from ezdxf.document import Drawing

from crackline.geometry import Floats
from crackline.grade.classes import WidthClass
from crackline.grade.kinds import Look
from crackline.report.content import title_data
from crackline.report.export.dxf_pen import LETTER_WIDTH, Pen
from crackline.report.plan import round_step
from crackline.report.summary import Summary

MOST_SHEETS = 250  # AutoCAD allows 255 layouts
TEXT_MM = 2.0
_A3, _TABLOID = (420.0, 297.0), (431.8, 279.4)
_MARGIN_MM, _BLOCK_MM = 10, 30
_VIEW_MM = np.array([376.0, 212.0])  # fits on either paper
_PADDING_MM = 6
_LONGEST_VIEWS = 3  # a longer picture is cut into several sheets, rather than shrunk further
_CELLS = np.array([0, 0.24, 0.5, 0.71, 0.86, 1])


@dataclass(frozen=True)
class Sheet:
    name: str
    facts: str
    low: Floats
    """The bottom left corner of what it shows."""
    size: Floats
    scale: float
    frozen_layers: Sequence[str]

    def cut(self) -> Iterator["Sheet"]:
        """From left to right, in as many parts as it needs."""
        parts = math.ceil(self.size[0] / self.scale / _VIEW_MM[0] - 1e-9)
        size = self.size / (parts, 1)
        for part in range(parts):
            name = self.name + f", part {part + 1} of {parts}" * (parts > 1)
            yield replace(self, name=name, low=self.low + size * (part, 0), size=size)


def plot_scale(size: Floats) -> float:
    """The n of 1:n.

    >>> [plot_scale(np.array(size)) for size in ((3000, 2000), (9000, 2000), (900_000, 2000))]
    [10.0, 25.0, 50.0]
    """
    across, up = size / _VIEW_MM
    least = max(up, min(across, _LONGEST_VIEWS * up))
    return round_step(least, upwards=True, steps=(1, 2, 2.5, 5))


def add_sheets(
    drawing: Drawing,
    summary: Summary,
    sheets: Sequence[Sheet],
    classes: Sequence[WidthClass],
    looks: Sequence[Look],
    *,
    in_mm: bool,
) -> None:
    paper, data = np.array(_TABLOID if summary.settings.inches else _A3), dict(title_data(summary))
    for number, sheet in enumerate(sheets, 1):
        space = drawing.layouts.new(f"{number} {re.sub(r'[^0-9A-Za-z_.-]+', ' ', sheet.name)[-40:]}".strip())
        space.page_setup(tuple(paper), name="ANSI_B" if summary.settings.inches else "ISO_A3")
        shown = sheet.size / sheet.scale + 2 * _PADDING_MM
        middle, seen = (paper + np.array([0, _BLOCK_MM])) / 2, sheet.low + sheet.size / 2
        view = space.add_viewport(middle, tuple(shown), seen, shown[1] * sheet.scale, dxfattribs={"layer": "VIEWS"})
        view.frozen_layers = sheet.frozen_layers

        pen, inside = Pen(space, "TITLE_BLOCK"), paper - 2 * _MARGIN_MM
        pen.box((_MARGIN_MM, _MARGIN_MM), inside, lineweight=50)
        edges, top = _MARGIN_MM + inside[0] * _CELLS, _MARGIN_MM + _BLOCK_MM
        pen.lines([(edges[0], top), (edges[-1], top)], lineweight=50)
        scale = f"1:{sheet.scale:g}" if sheet.scale >= 1 else f"{1 / sheet.scale:g}:1"
        scale = f"{scale} on {'11 x 17 in' if summary.settings.inches else 'A3'}" if in_mm else "not to scale"
        cells = [
            [("Survey", summary.title), ("Client", data.get("Client", "")), ("Standard", data["Standard"])],
            [("Drawing", sheet.name), ("Shows", sheet.facts), ("Review", data["Review"])],
            [(label, data.get(label, "")) for label in ("Inspector", "Date", "Photographed")],
            [("Sheet", f"{number} of {len(sheets)}"), ("Scale", scale), ("", "")],
        ]
        for fields, left, right in zip(cells, edges[1:], edges[2:], strict=False):
            pen.lines([(left, _MARGIN_MM), (left, top)])
            for row, (label, text) in enumerate(fields):
                _field(pen, label, text, np.array([left, top - 10 * (row + 1)]), right - left, 2.3 if row else 3.2)
        if in_mm:
            bar_mm = edges[-1] - edges[-2] - 8
            pen.scale_bar((edges[-2] + 4, _MARGIN_MM + 3), bar_mm, TEXT_MM, summary.settings.units, sheet.scale)
        _key(pen, classes, looks, np.array([edges[0] + 3, top - 4]), has_walls=bool(summary.members))
    if sheets:
        drawing.layouts.delete("Layout1")


def _field(pen: Pen, label: str, text: str, low: Floats, width: float, height: float) -> None:
    """A long text is set smaller, and then cut short."""
    pen.lines([low, low + np.array([width, 0])])
    letters = int((width - 4) / LETTER_WIDTH / 1.6)
    text = text if len(text) <= letters else f"{text[: letters - 3]}..."
    if label:
        pen.text(label.upper(), low + np.array([2, 7.2]), 1.4)
    if text:
        pen.text(text, low + 2, min(height, (width - 4) / LETTER_WIDTH / len(text)))


def _key(pen: Pen, classes: Sequence[WidthClass], looks: Sequence[Look], corner: Floats, *, has_walls: bool) -> None:
    pen.text("CRACK WIDTH" + ", AND AREAS" * bool(looks), corner + np.array([0, 1.2]), 1.4)
    entries = [(each.label, each.layer) for each in classes]
    entries += [("photo's outline", "PHOTOS"), ("not photographed", "HOLES")] * has_walls
    hatched = dict(enumerate(looks, len(entries)))
    entries += [(each.kind[:16], each.layer) for each in looks]
    rows = math.ceil(len(entries) / 3)
    for index, (label, layer) in enumerate(entries):
        place = corner + np.array([30 * (index // rows), -(index % rows + 1) * 23 / max(rows, 4)])
        look = pen.space.doc.layers.get(layer).dxf
        drawn = {"true_color": look.true_color, "lineweight": look.lineweight, "linetype": look.linetype}
        if index in hatched:
            pen.hatch(
                shapely.box(*place - (0, 0.3), *place + np.array([6, 2.1])), hatched[index].angles_deg, 1, **drawn
            )
        else:
            pen.lines([place + np.array([0, 0.8]), place + np.array([6, 0.8])], ltscale=0.4, **drawn)
        pen.text(label, place + np.array([7.5, 0]), 1.8)

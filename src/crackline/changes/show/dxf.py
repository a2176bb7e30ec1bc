"""changes.dxf: a layer for each kind of change, in the coordinates of the later visit's cracks.dxf."""

import io

import numpy as np
from ezdxf import units, zoom
from ezdxf.filemanagement import new

from crackline.changes.model import Comparison
from crackline.changes.overruling import as_judged
from crackline.changes.show.areas import draw_areas
from crackline.changes.show.content import SET_BY_A_PERSON, figures_of
from crackline.changes.show.figures import COLOURS
from crackline.grade.units import Units
from crackline.report.export.dxf_pen import Pen

_LABELS = "CHANGE_LABELS"
_HEIGHTS_ACROSS = 90


def changes_dxf(comparison: Comparison) -> str:
    drawing = new("R2018", units=units.MM if comparison.is_sheet_in_mm else 0)
    drawing.header["$LWDISPLAY"] = 1
    drawing.layers.add(_LABELS)
    for kind, colour in COLOURS.items():
        drawing.layers.add(
            _layer(kind), true_color=int(colour[1:], 16), lineweight=70 if kind in ("new", "wider") else 25
        )
    space, pictures = drawing.modelspace(), {each.sha256: each for each in comparison.drawings}
    for each in comparison.changes:
        if not (stretches := [stretch for stretch in as_judged(each, each.stretches) if stretch.on_sheet]):
            continue
        for stretch in stretches:
            space.add_lwpolyline(stretch.on_sheet, dxfattribs={"layer": _layer(stretch.kind)})
        longest = max(stretches, key=lambda stretch: np.ptp(stretch.points_px, axis=0).max())
        per_px = np.ptp(longest.on_sheet, axis=0).max() / max(np.ptp(longest.points_px, axis=0).max(), 1e-6)
        height = float(per_px * min(pictures[each.sha256].size_px) / _HEIGHTS_ACROSS)
        place = np.add(longest.on_sheet[len(longest.on_sheet) // 2], (height, -2 * height))
        label = f"{each.name}: {each.change} {figures_of(each, Units(comparison.inches))}".strip()
        Pen(space, _LABELS).text(label + SET_BY_A_PERSON * bool(each.overruled), place, height)
    draw_areas(drawing, comparison, _LABELS)
    if len(space):
        zoom.extents(space, 1.1)
    drawing.write(stream := io.StringIO())
    return stream.getvalue()


def _layer(kind: str) -> str:
    return f"CHANGE_{kind.upper().replace(' ', '_')}"

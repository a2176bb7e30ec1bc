"""Text, lines and scale bars, in a drawing's model or on one of its sheets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from ezdxf import const
from ezdxf.entities.hatch import Hatch
from ezdxf.enums import TextEntityAlignment
from ezdxf.layouts.layout import Layout

from crackline.geometry import Floats, heading
from crackline.grade.profile import MM_PER_UNIT
from crackline.grade.units import Units
from crackline.report.plan import round_step

Place = Floats | tuple[float, float]
LETTER_WIDTH = 0.8
"""In text heights, with some to spare."""


@dataclass(frozen=True)
class Pen:
    space: Layout
    layer: str

    def text(self, text: str, place: Place, height: float, align: str = "LEFT") -> None:
        made = self.space.add_text(as_text(text[:240]), height=height, dxfattribs={"layer": self.layer})
        made.set_placement(tuple(place), align=TextEntityAlignment[align])

    def lines(self, points: Iterable[Place], **look: object) -> None:
        """Not a polyline, so that every polyline in the drawing is a crack and a take-off can simply add them all."""
        for start, end in pairwise(points):
            self.space.add_line(start, end, dxfattribs={"layer": self.layer, **look})

    def box(self, low: Place, size: Place, **look: object) -> None:
        self.lines(np.add(low, np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * size), **look)

    def block(self, low: Place, size: Place, **look: object) -> None:
        corners = np.add(low, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size)
        self.space.add_solid(corners.tolist(), dxfattribs={"layer": self.layer, **look})

    def hatch(self, region: shapely.Geometry, angles_deg: Sequence[float], spacing: float, **look: object) -> Hatch:
        """With its outline. A CAD program reads the area off it."""
        made = self.space.add_hatch(color=const.BYLAYER, dxfattribs={"layer": self.layer, **look})
        lines = [[angle, (0, 0), tuple(spacing * heading(-angle - 90)), []] for angle in angles_deg]
        made.set_pattern_fill("CRACKLINE", const.BYLAYER, pattern_type=const.HATCH_TYPE_CUSTOM, definition=lines)
        for part in shapely.get_parts(region):
            for number, ring in enumerate(shapely.get_rings(part)):
                points = shapely.get_coordinates(ring).round(4)
                flags = const.BOUNDARY_PATH_OUTERMOST if number else const.BOUNDARY_PATH_EXTERNAL
                made.paths.add_polyline_path(points[:-1].tolist(), flags=flags)
                self.lines(points, **look)
        return made

    def scale_bar(self, place: Place, longest: float, height: float, units: Units, mm_per_unit: float = 1) -> None:
        """Of a round length, with its figures above it."""
        unit = units.large if longest * mm_per_unit >= MM_PER_UNIT[units.large] else units.small
        length = round_step(longest * mm_per_unit / MM_PER_UNIT[unit])
        across = length * MM_PER_UNIT[unit] / mm_per_unit
        self.box(place, (across, height / 2))
        for fifth in (0, 2, 4):
            self.block(np.add(place, (fifth * across / 5, 0)), (across / 5, height / 2))
        self.text("0", np.add(place, (0, height)), height)
        self.text(f"{length:g} {unit}", np.add(place, (across, height)), height, "RIGHT")


def as_text(text: str) -> str:
    r"""Defuse what a CAD program would read as a code: %%c, ^J, \U+2205 and line breaks.

    >>> print(as_text("50%%d ^J\n\\U+2205"))
    50%%%%%%d ^ J \U+005CU+2205
    """
    text = "".join(character if character.isprintable() else " " for character in text).replace("^", "^ ")
    text = text.replace("%", "%%%") if "%%" in text or "%<" in text else text
    return text.replace("\\", "\\U+005C")

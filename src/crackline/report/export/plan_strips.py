"""A tunnel's plan for the PDF, in strips of one scale. Stretches without a picture are passed over."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import shapely

from crackline.errors import InputError
from crackline.geometry import Floats, project
from crackline.grade.kinds import look_of
from crackline.io.pyramid import jpeg
from crackline.report.export import linework
from crackline.report.export.underlay import lay, onto_canvas
from crackline.report.plan import Plan, round_step
from crackline.report.summary import Summary
from crackline.scale.flat import region_of
from crackline.scale.stored import shape_of

_WIDTH_MM, _TALLEST_MM, _STACKED_MM = 165, 200, 100  # on the paper
_PX_PER_MM = 10
_MOST_STRIPS = 60
_NAME_MM = np.array([30, 3])
_STEPS = (1, 2, 2.5, 5)


def plan_strips(summary: Summary, plan: Plan, save: Callable[[bytes, str], str]) -> dict[str, Any]:
    """Places are shares of a strip, and its size is in millimetres of paper."""
    bottom, top = plan.hours[0][0], plan.hours[-1][0]
    in_one = max(1.15 * np.ptp(plan.boxes[..., 0]) / _WIDTH_MM, (top - bottom) / _TALLEST_MM)
    scale = round_step(min(in_one, (top - bottom) / _STACKED_MM), upwards=True, steps=_STEPS)
    while len(starts := _starts(plan, scale)) > _MOST_STRIPS:
        scale = round_step(1.01 * scale, upwards=True, steps=_STEPS)
    made = [_strip(summary, plan, np.array([start, top]), scale, save) for start in starts]
    return {
        "caption": f"{plan.caption} Scale 1:{scale:g}, if printed at full size.",
        "legend": list(dict.fromkeys(entry for _, key in made for entry in key)),
        "strips": [strip for strip, _ in made],
    }


def _rules(scale: float) -> tuple[float, int]:
    """The step between ruled chainages, and how many of them a strip spans."""
    step = round_step(25 * scale)
    return step, int(_WIDTH_MM * scale / step)


def _starts(plan: Plan, scale: float) -> list[float]:
    (step, steps), starts, reached = _rules(scale), [], -math.inf
    for start, end in sorted(plan.boxes[..., 0].round(1).tolist()):
        while end > reached:
            starts.append(max(reached, math.floor(start / step) * step))
            reached = starts[-1] + step * steps
    return starts


def _strip(
    summary: Summary, plan: Plan, corner: Floats, scale: float, save: Callable[[bytes, str], str]
) -> tuple[dict[str, Any], linework.Key]:
    step, steps = _rules(scale)
    size = np.array([step * steps, corner[1] - plan.hours[0][0]])
    width, height = size_px = np.maximum(1, size / scale * _PX_PER_MM).round().astype(int)
    canvas, to_canvas = np.full((height, width, 3), 250, np.uint8), onto_canvas(corner, scale / _PX_PER_MM)
    parts, lines, outlines = plan.between(corner[0], corner[0] + size[0]), defaultdict(list), []
    taken, names, regions = np.empty((0, 2)), [], []
    for part in parts:
        with suppress(InputError):
            result = summary.folder.result(summary.opened.entries[part.source])
            lay(summary.folder, result, to_canvas @ np.array(part.from_picture), canvas)
        for _, index, points in part.lines_mm:
            lines[index, False].append(project(to_canvas, np.array(points)))
        for _, kind, polygons in part.areas_mm:
            region = shapely.transform(region_of(polygons), lambda points: project(to_canvas, points))
            regions.append((look_of(kind), region))
        outlines.append(shapely.transform(shape_of(part.covered_mm), lambda points: project(to_canvas, points)))
        if not (np.abs(taken - (place := np.maximum(outlines[-1].bounds[:2], 0))) < _NAME_MM * _PX_PER_MM).all(1).any():
            taken = np.vstack([taken, place])
            names.append((part.source, *(place / size_px).tolist()))
    hours = [(name, (corner[1] - y) / size[1]) for y, name in plan.hours]
    chainages = [(f"{(corner[0] + number * step) / 1000:.10g} m", number / steps) for number in range(steps + 1)]
    rules = [[(0, y), (1, y)] for _, y in hours] + [[(x, 0), (x, 1)] for _, x in chainages]
    ruled = shapely.multilinestrings(np.array(rules) * size_px - 0.5)
    cracks, key = linework.of_cracks(lines, summary.settings.classes, 2)
    grid = linework.path([ruled], stroke="#5b6778", stroke_opacity=0.35, stroke_width=1.2)
    areas, area_key = linework.of_areas(regions, 2)
    key += area_key
    drawn = linework.svg(
        size_px.tolist(), grid, linework.path(outlines, stroke="#17202e", stroke_width=1.2), areas, cracks
    )
    shown = {"picture": save(jpeg(canvas, 78), "jpg"), "lines": save(drawn.encode(), "svg"), "names": names}
    return shown | {"width": size[0] / scale, "height": size[1] / scale, "hours": hours, "chainages": chainages}, key

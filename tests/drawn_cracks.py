"""Cracks and edits made of straight lines, whose figures have a closed form."""

import numpy as np

from crackline.edits import model
from crackline.geometry import resample
from crackline.grade.assess import assess
from crackline.grade.assessed import AssessedInput
from crackline.grade.choices import ReportSettings
from crackline.measure.cracks import assemble
from crackline.results import Branch, InputResult
from crackline.scale.plane import uniform

BIG = (1000, 1000)
SETTINGS = ReportSettings()
MM = uniform((1, 1), "given", 0.0)


def drawn(*lines, width_px=3.0, doubt_px=0.0, mm_per_px=1.0, number=1):
    """A crack of straight branches, each given by its two ends."""
    nodes = {end: node for node, end in enumerate(dict.fromkeys(end for line in lines for end in line))}
    branches = []
    for line in lines:
        points = resample(np.array(line, float), max(2.0, np.hypot(*np.subtract(*line)) / 200))
        widths = {
            f"widths_{name}px": (width_px + sign * doubt_px,) * len(points)
            for name, sign in (("", 0), ("low_", -1), ("high_", 1))
        }
        ends = tuple(nodes[end] for end in line)
        branches.append(Branch(nodes=ends, points_px=points.tolist(), stations="R" * len(points), **widths))
    return assemble(number, branches, mm_per_px and uniform((mm_per_px,) * 2, "given", 0.0))


def line(start, end, reach_px=0):
    return model.Draw(size_px=BIG, branch=drawn((start, end), mm_per_px=None).branches[0], reach_px=reach_px)


def box(left, top, right, bottom):
    return model.Exclude(size_px=BIG, points_px=[(left, top), (right, top), (right, bottom), (left, bottom)])


def lettered(stations, width_px=1.0, doubt_px=0.5, **changes):
    """A straight crack with a point every 2 px, at 0.1 mm a pixel."""
    (branch,) = drawn(((0, 0), (2 * len(stations) - 2, 0)), width_px=width_px, doubt_px=doubt_px).branches
    return assemble(1, [branch.model_copy(update={"stations": stations} | changes)], uniform((0.1, 0.1), "given", 0.0))


def assessed(*cracks, size_px=(2000, 1000), scale=MM.record, **fields):
    result = InputResult(source="a", size_px=size_px, scale=scale, cracks=cracks, **fields)
    return assess(AssessedInput.of(result), SETTINGS)

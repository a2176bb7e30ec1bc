"""Width accuracy on pictures that our own generator did not make. Prints two Markdown tables.

python benchmarks/widths.py DATA
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

import crackline
from crackline.io.colour import to_linear, to_srgb
from crackline.io.photos import read_photo
from crackline.results import COUNTED_STATIONS

# Top, left, height and width of three cracks in the upright slab photo, clear of its frame and its gauge.
SLAB_CRACKS = {"thin": (1360, 260, 200, 840), "plumb": (720, 1240, 1520, 200), "level": (2200, 640, 200, 1200)}
SLAB_SHRINKS = 1, 4, 8
_SAME_PLACE_PX = 12  # the smallest copy has a station every 16 full-size pixels


def rendered_errors(data):
    """For the thin and the wide cracks: mean absolute errors, and how the interval of the maximum does."""
    folder = data / "rendered/widths"
    truths = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    groups = {"0.5 to 2 px": [], "3 to 15 px": []}
    cracks = crackline.inspect(folder / "images", masks=folder / "masks", tone="srgb", merge=False).cracks
    for truth, crack in zip(truths, cracks, strict=True):
        errors = {
            f"{name} %": 100 * abs(getattr(crack, f"{name}_px") / float(truth[name]) - 1)
            for name in ("median_width", "max_width", "length")
        }
        errors["angle °"] = abs((crack.angle_deg - float(truth["angle"]) + 90) % 180 - 90)
        errors["held %"] = 100 * (crack.max_width_low_px <= float(truth["max_width"]) <= crack.max_width_high_px)
        errors["half-width %"] = 50 * (crack.max_width_high_px - crack.max_width_low_px) / crack.max_width_px
        groups["3 to 15 px" if float(truth["median_width"]) > 2.5 else "0.5 to 2 px"].append(errors)
    return {group: {name: np.mean([row[name] for row in rows]) for name in rows[0]} for group, rows in groups.items()}


def slab_widths_px(data):
    """Each crack's median width, in full-size pixels, as measured at full size and shrunk 4 and 8 times.

    The medians are over the same places, those that have a width at every size, however the pieces fall into rows.
    """
    photo = read_photo(data / "field/slab-with-gauge.JPG").rgb
    medians = {}
    for name, (top, left, height, width) in SLAB_CRACKS.items():
        rgb = photo[top : top + height, left : left + width]
        readings = [_counted_stations(rgb, shrink) for shrink in SLAB_SHRINKS]
        paired = [cKDTree(rows[:, :2]).query(readings[0][:, :2]) for rows in readings]
        is_shared = np.max([distances for distances, _ in paired], axis=0) <= _SAME_PLACE_PX
        medians[name] = {
            f"1/{shrink}": np.median(rows[nearest[is_shared], 2])
            for shrink, rows, (_, nearest) in zip(SLAB_SHRINKS, readings, paired, strict=True)
        }
        assert is_shared.mean() > 0.75, f"most of the {name} crack must have a width at every size"
    return medians


def _counted_stations(rgb, shrink):
    """Rows of x, y and width, in full-size pixels. The mask is all that is dark."""
    dark = cv2.dilate((rgb[..., 0] < 0.45 * np.median(rgb[..., 0])).astype(np.float32), np.ones((9, 9)))
    size = rgb.shape[1] // shrink, rgb.shape[0] // shrink
    light, mask = (cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (to_linear(rgb), dark))
    cracks = crackline.inspect(to_srgb(light), masks=mask > 0.3, tone="srgb").cracks
    return shrink * np.array(
        [
            (x + 0.5, y + 0.5, width_px)
            for branch in (branch for crack in cracks for branch in crack.branches if branch.widths_px)
            for (x, y), width_px, letter in zip(branch.points_px, branch.widths_px, branch.stations, strict=True)
            if letter in COUNTED_STATIONS
        ]
    )


if __name__ == "__main__":
    for table in (rendered_errors(Path(sys.argv[1])), slab_widths_px(Path(sys.argv[1]))):
        columns = list(next(iter(table.values())))
        print("\n| | " + " | ".join(columns) + " |\n|" + "---|" * (len(columns) + 1))
        for name, row in table.items():
            print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in row.values()) + " |")

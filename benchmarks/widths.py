"""Width accuracy on pictures that our own generator did not make. Prints two Markdown tables.

python benchmarks/widths.py DATA
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

import crackline
from crackline.io.colour import to_linear, to_srgb
from crackline.io.photos import read_photo

# Top, left, height and width of three cracks in the upright slab photo, clear of its frame and its gauge.
SLAB_CRACKS = {"thin": (1360, 260, 200, 840), "plumb": (720, 1240, 1520, 200), "level": (2200, 640, 200, 1200)}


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
    """Each crack's median width, in full-size pixels, as measured at full size and shrunk 4 and 8 times."""
    photo = read_photo(data / "field/slab-with-gauge.JPG").rgb
    widths = {name: {} for name in SLAB_CRACKS}
    for name, (top, left, height, width) in SLAB_CRACKS.items():
        rgb = photo[top : top + height, left : left + width]
        dark = cv2.dilate((rgb[..., 0] < 0.45 * np.median(rgb[..., 0])).astype(np.float32), np.ones((9, 9)))
        # Its thin end would be joined on at full size alone, and then other stretches would be compared.
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(dark.astype(np.uint8))
        dark *= pieces == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
        for shrink in (1, 4, 8):
            size = width // shrink, height // shrink
            light, mask = (cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (to_linear(rgb), dark))
            crack = crackline.inspect(to_srgb(light), masks=mask > 0.3, tone="srgb").cracks[0]
            widths[name][f"1/{shrink}"] = shrink * crack.median_width_px
    return widths


if __name__ == "__main__":
    for table in (rendered_errors(Path(sys.argv[1])), slab_widths_px(Path(sys.argv[1]))):
        columns = list(next(iter(table.values())))
        print("\n| | " + " | ".join(columns) + " |\n|" + "---|" * (len(columns) + 1))
        for name, row in table.items():
            print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in row.values()) + " |")

"""The accuracy figures of docs/stereo.md, and what the screening classifier costs and misses.

python benchmarks/stereo_accuracy.py DATA [boards] [middlebury] [rendered] [classifier] [screen]
"""

import csv
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from crackline.api import inspect
from crackline.errors import NoScaleError
from crackline.find.unet import UNetFinder
from crackline.io.pairs import read_eyes
from crackline.io.photos import Photo, read_photo
from crackline.papers.stereo.screen import Screen
from crackline.scale.stereo.boards import Board
from crackline.scale.stereo.calibration import calibrate, solve
from crackline.scale.stereo.depth import find_depth
from crackline.scale.stereo.disparity import match
from crackline.synth import crack_shape, render


def boards(data: Path) -> None:
    for square_mm, authors_mm in ((12, 49.30), (20, 60.01)):
        folder, board = data / f"stereo/board-{square_mm}mm/images", Board((8, 11), square_mm)
        whole = calibrate(folder, board)
        used = [view for view in whole.views if not view.rejected]
        errors, refused = [], 0
        for fold in range(3):
            rig = solve([replace(view, rejected="held out" * (i % 3 == fold)) for i, view in enumerate(used)], board)
            for view in used[fold::3]:
                (left, right), _ = read_eyes((folder / view.name, folder / view.name.replace("left", "right")))
                try:
                    scale = find_depth(rig.cameras, left.rgb, right.rgb).around(view.corners[0])
                except NoScaleError:
                    refused += 1
                    continue
                grid = scale.to_surface(view.corners[0]).reshape(11, 8, 2)
                sides = [np.linalg.norm(np.diff(grid, axis=axis), axis=2).mean() for axis in (0, 1)]
                errors.append(abs(np.mean(sides) / square_mm - 1))
        print(
            f"{square_mm} mm board: {len(used)} of {len(whole.views)} pairs, "
            f"baseline {whole.cameras.baseline_mm:.2f} mm "
            f"(author's {authors_mm}); squares of {len(errors)} held-out boards off by {np.mean(errors):.2%} on "
            f"average and {max(errors):.2%} at worst; {refused} refused"
        )


def middlebury(data: Path) -> None:
    folder = data / "stereo/middlebury-motorcycle"
    left, right, visible = (cv2.imread(str(folder / f"{name}.png"), 0) for name in ("im0", "im1", "mask0nocc"))
    samples = (folder / "disp0GT.pfm").read_bytes()[-4 * left.size :]  # OpenCV would divide them by the header's scale
    truth = np.frombuffer(samples, "<f4").reshape(left.shape)[::-1]
    errors = np.abs(match(left, right).shift_px - truth)[visible == 255]
    kept = errors[np.isfinite(errors)]
    print(
        f"Middlebury: {len(kept) / len(errors):.0%} of unoccluded pixels trusted; "
        f"their error is {np.median(kept):.2f} px "
        f"at the median and {kept.mean():.2f} px on average; {np.mean(kept > 1):.1%} are over 1 px"
    )


def rendered_stereo_errors(data: Path, name: str) -> tuple[int, np.ndarray]:
    """How many rows it gives; and by true crack, the errors of length, width and angle, and if the interval holds."""
    folder = data / "rendered/stereo"
    truth = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    errors, rows = [], 0
    for result in inspect(folder / name, stereo=folder / "rig.yml", tone="srgb").inputs:
        rows += len(result.cracks)
        for row in (row for row in truth if row["source"] == result.source):
            true = np.array([row["length"], row["max_width"], row["angle"]], float)
            crack = min(result.cracks, key=lambda crack: abs(crack.angle_deg - true[2]))
            ratios = np.array([crack.length_mm, crack.max_width_mm]) / true[:2]
            holds = crack.max_width_low_mm <= true[1] <= crack.max_width_high_mm
            errors.append([*np.abs(ratios - 1), abs(crack.angle_deg - true[2]), holds])
    return rows, np.transpose(errors)


def rendered(data: Path) -> None:
    for name in ("stills", "pan.mp4"):
        rows, (lengths, widths, angles, holds) = rendered_stereo_errors(data, name)
        print(
            f"{name}: {rows} rows for {len(lengths)} cracks; worst length {lengths.max():.2%}, worst angle "
            f"{angles.max():.2f}°, mean maximum width {widths.mean():.2%}; {holds.sum():.0f} intervals hold it"
        )


def classifier(data: Path) -> None:
    model = Screen()
    for name in ("ozgenel", "sdnet-walls"):
        files = sorted((data / "classification" / name / "test").glob("*/*.jpg"))
        cracked = np.array([file.parent.name == "crack" for file in files])
        called = np.array([model.patch_probability(read_photo(file).rgb) > 0.5 for file in files])
        print(
            f"{name}/test: accuracy {np.mean(called == cracked):.1%}; misses {1 - called[cracked].mean():.1%} of cracks"
        )


def screen(_: Path) -> None:
    model, finder, rng, size = Screen(), UNetFinder(), np.random.default_rng(0), (640, 480)
    sound = render(rng, size, []).rgb

    def cost_ms(work: Callable[[], object]) -> float:
        spent = []
        for _ in range(4):
            start = time.process_time()
            work()
            spent.append(time.process_time() - start)
        return 1000 * min(spent)

    costs = cost_ms(lambda: model.has_crack(sound)), cost_ms(lambda: finder.find(Photo(sound)))
    print("a crack-free 640x480 frame: {:.0f} CPU ms to screen, {:.0f} to segment".format(*costs))
    for width_px in (0.4, 0.8, 2.0):
        ends = rng.uniform((0, 0), size, (20, 2, 2))
        passed = [model.has_crack(render(rng, size, [crack_shape(rng, *pair, width_px)]).rgb) for pair in ends]
        print(f"rendered frames with a {width_px} px crack: {passed.count(False)} of {len(passed)} dropped")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (boards, middlebury, rendered, classifier, screen)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))

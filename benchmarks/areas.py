"""How well leakage and spalling are found, each figure beside its target. Prints one Markdown table.

python benchmarks/areas.py DATA [--model DIR] [lining] [sound] [tilted] [time]
"""

import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import cv2
import finding
import numpy as np

import crackline
from crackline.evaluate.areas import evaluate_areas
from crackline.find.areas import AreaNetwork
from crackline.geometry import project
from crackline.io.folders import files_below
from crackline.io.photos import read_photo
from crackline.synth import render
from crackline.synth.patches import PATCHES
from crackline.synth.surfaces import concrete

SOUND = ("segmentation/crack-free/test/images", "segmentation/sdnet-walls/test/images", "tunnel-backgrounds")
TILTED_SEED, TILTED_SCENES, TILTED_SIZE = 2033, 20, (900, 700)


def lining(data, model):
    scores = evaluate_areas(data / "segmentation/tongji-tunnel/test", AreaNetwork(model))
    yield (
        "tongji-tunnel: IoU of leakage; of spalling",
        "{leakage:.3f}; {spalling:.3f}".format(**scores.iou),
        "0.60; 0.50",
    )
    yield "Its photos with neither: share of the surface marked", f"{scores.sound_share_marked:.2%}", "1%"


def sound(data, model):
    """No label says that these are dry and whole, so the shares are a ceiling."""
    finder = AreaNetwork(model)
    for folder in SOUND:
        shares = [(finder.find(read_photo(file)).labels > 0).mean() for file in files_below(data / folder)]
        yield f"{folder}, {len(shares)} photos: share of the surface marked", f"{np.mean(shares):.2%}", "1%"


def patch_in_view(rng, draw):
    """A wall at a millimetre a pixel, with a patch of at least 2% of it that lies clear of its edges."""
    while True:
        wall = concrete(rng, TILTED_SIZE)
        share = draw(rng, wall)
        if share.mean() > 0.02 and share[130:-130, 90:-90].sum() > 0.999 * share.sum():
            scene = render(rng, TILTED_SIZE, [], wall=wall, tilt_deg=30)
            seen = project(
                np.linalg.inv(scene.wall_to_picture), np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * TILTED_SIZE
            )
            return scene, share.mean() * np.ptp(seen, axis=0).prod() / 1e6  # the wall is stretched over all that


def tilted(_, model):
    rng, (width, height) = np.random.default_rng(TILTED_SEED), TILTED_SIZE
    rectangle = np.array([[[100, 100], [width - 100, 100], [width - 100, height - 100], [100, height - 100]]], float)
    for kind, draw in PATCHES.items():
        errors = []
        for scene, true_m2 in (patch_in_view(rng, draw) for _ in range(TILTED_SCENES)):
            corners = cv2.perspectiveTransform(rectangle, scene.wall_to_picture).ravel()
            found = crackline.inspect(
                scene.rgb, area_model=model, areas=True, rectangle=(*corners, width - 200, height - 200)
            )
            errors.append(abs(sum(area.area_m2 for area in found.areas if area.kind == kind) / true_m2 - 1))
        yield (
            f"{TILTED_SCENES} rendered patches of {kind} at 30° of tilt: median error of area; those within 3%",
            f"{np.median(errors):.1%}; {np.sum(np.array(errors) <= 0.03)}",
            "3%",
        )


def added_time(data, model):
    def seconds(folder, *options):
        with TemporaryDirectory() as out:
            start = time.perf_counter()
            command = sys.executable, "-m", "crackline", "inspect", folder, "--out", out, *options
            subprocess.run(command, check=True, capture_output=True)
            return time.perf_counter() - start

    for name in ("tongji-tunnel", "cracksight-whole"):
        folder = data / "segmentation" / name / "test/images"
        ratios = [seconds(folder, "--areas", "--area-model", model) / seconds(folder) for _ in range(3)]
        yield f"{name}: the whole command's time with --areas, over that without", f"{np.median(ratios):.2f}", "2"


if __name__ == "__main__":
    finding.print_table({"lining": lining, "sound": sound, "tilted": tilted, "time": added_time}, __doc__)

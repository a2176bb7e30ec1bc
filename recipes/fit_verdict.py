"""Fit the weights that judge each piece of line, on held-out photos and rendered cracks, and print them.

    python recipes/fit_verdict.py DATA [MODEL]

Copy them into `thresholds.verdict` in the model's card.json.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from skimage.morphology import disk
from sklearn.linear_model import LogisticRegression

from crackline.evaluate.scores import CENTRE_LINE_TOLERANCE_PX
from crackline.find.decide import find_pieces
from crackline.find.pyramid import pyramid
from crackline.find.unet import UNetFinder
from crackline.geometry import heading
from crackline.synth import Camera, crack_shape, render
from crackline.train.examples import load_split
from crackline.train.recipe import read_recipe

NOT_CONCRETE = ("masonry", "painted-walls", "cfd", "crack500", "indoor-clutter")


def judged_pieces(finder, example):
    """Rows of evidence, then each piece's length on a labelled crack and off one."""
    levels = pyramid(example.rgb, finder.probabilities)
    near = levels[0][0] if example.doubtful is None else levels[0][0] * ~example.doubtful
    pieces = find_pieces(near, levels[1][0], finder.thresholds.follow)
    labelled = cv2.dilate(example.mask.astype(np.uint8), disk(CENTRE_LINE_TOLERANCE_PX))
    on_crack = np.bincount(pieces.piece_of_line, labelled[tuple(pieces.line.T[::-1])], len(pieces.lengths_px))
    return np.column_stack([pieces.evidence, on_crack, pieces.lengths_px - on_crack])[pieces.lengths_px >= 8]


def rendered(count=30):
    """The held-out photos hold few wide or smooth cracks and many joints, and alone would teach that wide is false."""
    rng = np.random.default_rng(1)
    for width_px in np.geomspace(4, 26, count):
        reach, roughness = 200 * heading(rng.uniform(0, 180)), rng.uniform(0.05, 0.16)
        crack = crack_shape(rng, 224 - reach, 224 + reach, width_px, roughness=roughness, grain=max(20, 2.5 * width_px))
        scene = render(rng, (448, 448), [crack], darkness=rng.uniform(0.7, 0.95), camera=Camera(jpeg_quality=90))
        yield SimpleNamespace(rgb=scene.rgb, mask=scene.mask(), doubtful=None)


def main(data, model="bundled"):
    finder, recipe = UNetFinder(model), read_recipe(Path(__file__).with_name("segmenter.toml"), Path(data))
    concrete = [entry for entry in recipe.sets if entry.name not in NOT_CONCRETE]
    held_out = (example for entry in concrete for example in load_split(entry, recipe.validation_share).validation)
    rows = np.vstack([judged_pieces(finder, example) for example in (*held_out, *rendered())])
    evidence, lengths = rows[:, 1:-2], rows[:, -2:]
    # Each piece counts by the root of its length, so that a few long cracks do not decide for the many short ones.
    weights = lengths / np.sqrt(lengths.sum(axis=1, keepdims=True)) / 5
    fit = LogisticRegression(C=3, max_iter=500)
    fit.fit(np.vstack([evidence, evidence]), np.repeat([1, 0], len(rows)), weights.T.ravel())
    print(len(rows), "pieces:", np.r_[fit.intercept_, fit.coef_[0]].round(2).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Our widths beside the stereo paper's two methods, on rendered cracks whose widths are exact (its Table 6)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import get_args

import numpy as np
from matplotlib.figure import Figure

from crackline.geometry import heading
from crackline.io.photos import Photo
from crackline.measure import measure
from crackline.papers.page import Page
from crackline.papers.stereo.measures import PaperMeasures, PaperWidth
from crackline.results import Crack
from crackline.synth import Camera, CrackShape, Scene, Stroke, crack_shape, render
from crackline.synth.noise import Rng, log_uniform
from crackline.trace import trace

KINDS = ("plain", "sharpened", "dust-filled", "jagged", "abrupt widening")
BANDS_PX = {"0.5 to 2 px": (0.5, 2.0), "3 to 15 px": (3.0, 15.0)}
METHODS = ("image", *get_args(PaperWidth))
_SIZE_PX = 420


@dataclass(frozen=True)
class Trial:
    truth: CrackShape
    measured: dict[str, Crack]

    def error_percent(self, method: str, figure: str) -> float:
        """A width that could not be read counts as wholly wrong."""
        return float(100 * abs((getattr(self.measured[method], f"{figure}_px") or 0) / getattr(self.truth, figure) - 1))


def study_scene(rng: Rng, kind: str, width_px: float) -> Scene:
    reach = heading(rng.uniform(0, 180)) * 0.45 * _SIZE_PX
    ends = _SIZE_PX / 2 - reach, _SIZE_PX / 2 + reach
    if kind == "jagged":
        crack = crack_shape(rng, *ends, width_px, roughness=0.22, grain=max(5, width_px), width_variation=0.25)
    else:
        crack = crack_shape(rng, *ends, width_px, roughness=0.1, grain=max(18, 2.5 * width_px))
    if kind == "abrupt widening":
        trunk, widened = crack.strokes[0], 2.2 * width_px
        inside = np.abs(np.arange(len(trunk.widths)) - len(trunk.widths) / 2) < max(10, 1.4 * widened)
        crack = CrackShape((Stroke(trunk.points, np.where(inside, widened, trunk.widths)),))
    camera = Camera(blur_px=rng.uniform(0.5, 1.1), noise=0.01, uneven_light=0.15, jpeg_quality=90)
    if kind == "sharpened":
        camera = replace(camera, sharpening=rng.uniform(0.5, 1.1), tone_curve=rng.uniform(0.1, 0.5))
    dust = 0.6 if kind == "dust-filled" else 0
    return render(rng, (_SIZE_PX, _SIZE_PX), [crack], darkness=rng.uniform(0.72, 0.95), dust=dust, camera=camera)


def run_trial(scene: Scene) -> Trial:
    """We get a fat brush's mask. The paper's methods get the best mask there can be: the crack's own outline."""
    tight = scene.mask(brush_px=1.5)
    networks = trace(tight)
    measured = {
        method: PaperMeasures(method)(tight, networks, [None] * len(networks))[0] for method in get_args(PaperWidth)
    }
    measured["image"] = measure(Photo(scene.rgb, tone=scene.tone), trace(scene.mask(brush_px=9, margin_px=4)))[0]
    return Trial(scene.cracks[0], measured)


def study_widths(cracks: int = 20, seed: int = 0, on_progress: Callable[[int, int], None] = lambda *_: None) -> Page:
    """`cracks` of each kind in each band of widths."""
    rng = np.random.default_rng(seed)
    groups = {}
    for kind, band in product(KINDS, BANDS_PX):
        scenes = (study_scene(rng, kind, log_uniform(rng, *BANDS_PX[band])) for _ in range(cracks))
        groups[kind, band] = [run_trial(scene) for scene in scenes]
        on_progress(len(groups), len(KINDS) * len(BANDS_PX))

    def mean_errors(trials: Sequence[Trial], figure: str) -> list[float]:
        return [float(np.mean([trial.error_percent(method, figure) for trial in trials])) for method in METHODS]

    page = Page("Crack widths: from the image, and by the stereo paper's two methods")
    page.note(
        f"{cracks} rendered cracks a row, seed {seed}. The paper's methods are given a perfect mask, and ours "
        "one drawn with a 9 px brush. The paper's Table 6 used real cracks 20 to 96 px wide, so its figures do not "
        "compare with these."
    )
    for title, figure in (("Maximum width", "max_width"), ("Median width", "median_width"), ("Length", "length")):
        rows = [(", ".join(group), *mean_errors(trials, figure)) for group, trials in groups.items()]
        page.table(f"{title}: mean absolute error, %", ("Cracks", *METHODS), rows, digits=1)
    rows = [(", ".join(group), *_interval_figures(trials)) for group, trials in groups.items()]
    columns = "Cracks", "Holds the truth, %", "Median half-width, %"
    page.table("The 90% interval of the maximum", columns, rows, digits=0)
    plot = page.figure("Measured against true maximum width", (10, 3.6))
    _scatter(plot, [trial for trials in groups.values() for trial in trials])
    return page


def _interval_figures(trials: Sequence[Trial]) -> tuple[float, float]:
    ours = [trial.measured["image"] for trial in trials]
    low, best, high = np.array([(c.max_width_low_px, c.max_width_px, c.max_width_high_px) for c in ours], float).T
    truth = np.array([trial.truth.max_width for trial in trials])
    return 100 * float(np.mean((low <= truth) & (truth <= high))), 50 * float(np.nanmedian((high - low) / best))


def _scatter(figure: Figure, trials: Sequence[Trial]) -> None:
    """As the paper's Figure 17."""
    for axes, method in zip(figure.subplots(1, len(METHODS), sharey=True), METHODS, strict=True):
        axes.plot([0.4, 40], [0.4, 40], color="grey", linewidth=1)
        measured = [trial.measured[method].max_width_px or np.nan for trial in trials]
        axes.loglog([trial.truth.max_width for trial in trials], measured, ".")
        axes.set(title=method, xlabel="true, px", ylabel="measured, px")

"""The stereo paper's own chain beside ours, on rendered cracks, as in its Tables 5 and 7."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from crackline.errors import NoScaleError
from crackline.find.unet import UNetFinder
from crackline.geometry import Floats, heading, normals
from crackline.io.photos import Photo
from crackline.io.rigs import Rig
from crackline.papers.page import Page
from crackline.papers.stereo.measures import PaperMeasures, find_mean_depth, to_mm
from crackline.papers.stereo.screen import Screen
from crackline.pipeline import Means, inspect_scene
from crackline.results import Crack
from crackline.scale.stereo.depth import FindDepth, find_depth
from crackline.scale.stereo.optics import pixels
from crackline.sources.scene import Given
from crackline.sources.stereo import pair_scene
from crackline.synth.cracks import CrackShape, crack_shape
from crackline.synth.noise import Rng
from crackline.synth.stereo import Pose, build_wall, paper_rig

_DISTANCE_MM = 500.0
_SIZE = (640, 480)
_TUNNEL_MM = 2700.0
VIEWS = {
    **{f"Flat, {tilt}°": (None, Pose(yaw_deg=tilt)) for tilt in (0, 20, 35)},
    **{f"Tunnel, {tilt}°": (_TUNNEL_MM, Pose(pitch_deg=tilt)) for tilt in (0, 20, 35)},
}
_CHAINS: dict[str, FindDepth] = {"ours": find_depth, "paper's": find_mean_depth}
_SUMMARY_COLUMNS = ("Depth %", "Length %", "Max width %", "Angle °", "Median length %")
_GAUGED_CRACKS, _GAUGED_POINTS = 4, 5


def study_stereo(count: int = 20, seed: int = 0, on_progress: Callable[[int, int], None] = lambda *_: None) -> Page:
    rig, finder = paper_rig(), UNetFinder()
    means = {"ours": Means(finder), "paper's": Means(finder, Screen(), PaperMeasures("plumb-line"))}
    errors, false_cracks = defaultdict(list), defaultdict[tuple[str, str], int](int)
    gauged: list[tuple[object, ...]] = []

    for number in range(count):
        on_progress(number, count)
        rng = np.random.default_rng([seed, number])
        shape = _shape(rng)
        flat = build_wall(rng, (800, 600), [shape])
        for view, (radius_mm, pose) in VIEWS.items():
            wall = replace(flat, radius_mm=radius_mm)
            left, right = (Photo(wall.view(rng, rig, pose, eye=eye), tone="srgb") for eye in (0, 1))
            eyes = left, right
            measured = {}
            for chain, model in _CHAINS.items():
                cracks = inspect_scene(pair_scene(Given(""), *eyes, rig, model), means[chain]).result.cracks
                false_cracks[view, chain] += max(0, len(cracks) - 1)
                if cracks and cracks[0].max_width_mm and (depth_mm := _depth_mm(rig, eyes, cracks[0], model)):
                    measured[chain] = cracks[0], depth_mm
                    errors[view, chain].append(_errors(cracks[0], depth_mm, shape))
            if pose == Pose() and radius_mm is None and number < _GAUGED_CRACKS and len(measured) == 2:
                gauged += _gauged(number + 1, rig, shape, measured["ours"][0], measured["paper's"][1])

    page = Page("The stereo paper's chain and ours")
    page.note(
        f"{count} rendered cracks, about 260 mm long and 3 to 8 mm wide, seen from {_DISTANCE_MM:g} mm by the rig "
        f"of the paper's Table 4. The tunnel has a radius of {_TUNNEL_MM / 1000:g} m and is tilted round its "
        "curve. Both chains use the bundled segmenter. The paper's are real cracks, read with a gauge, so its "
        "figures (depth 1%, length 2%, width 4.5%, angle 1%) are not comparable with these one to one."
    )
    page.table(
        "Mean absolute errors (Table 7)",
        ("View and chain", "Measured", "Extra rows", *_SUMMARY_COLUMNS),
        [
            (f"{view}, {chain}", len(rows := errors[view, chain]), false_cracks[view, chain], *_summary(rows))
            for view in VIEWS
            for chain in _CHAINS
        ],
        "Depth is taken at the middle of the view. Extra rows are false cracks, or pieces of the true one. A mean "
        "length error far above the median means that the segmenter missed part of a few cracks.",
        2,
    )
    page.table(
        "Widths at points, square-on (Table 5)",
        ("Point", "Z0 mm", "px across", "px down", "True mm", "Eq 7 mm", "Ours mm", "Eq 7 error", "Our error"),
        gauged,
        "As in the paper, Eq 7 is given the true edges, to the nearest pixel. Ours finds its own.",
        2,
    )
    return page


def _shape(rng: Rng) -> CrackShape:
    half = 125 * heading(rng.uniform(0, 180))
    return crack_shape(rng, -half, half, rng.uniform(3, 7), roughness=0.1, grain=25)


def _depth_mm(rig: Rig, eyes: tuple[Photo, Photo], crack: Crack, model: FindDepth) -> float | None:
    try:
        scale = model(rig, eyes[0].rgb, eyes[1].rgb).around(np.array(crack.branches[0].points_px)[::3])
    except NoScaleError:
        return None
    return float(scale.surface.reach(np.array([[0, 0, 1.0]]))[0])


def _errors(crack: Crack, depth_mm: float, shape: CrackShape) -> Floats:
    ratios = np.array([depth_mm, crack.length_mm, crack.max_width_mm]) / (_DISTANCE_MM, shape.length, shape.max_width)
    return np.asarray(np.abs(np.r_[100 * (ratios - 1), (crack.angle_deg - shape.angle_deg + 90) % 180 - 90]))


def _summary(errors: list[Floats]) -> list[float | None]:
    return [*np.mean(errors, axis=0).tolist(), float(np.median(errors, axis=0)[1])] if errors else [None] * 5


def _gauged(number: int, rig: Rig, shape: CrackShape, ours: Crack, depth_mm: float) -> Iterator[tuple[object, ...]]:
    stroke, branch = shape.strokes[0], max(ours.branches, key=lambda branch: branch.length_px)
    places = np.linspace(0, len(stroke.points), _GAUGED_POINTS + 2)[1:-1].astype(int)
    for count, place in enumerate(places, 1):
        true_mm = float(stroke.widths[place])
        edges = stroke.points[place] + np.outer([-0.5, 0.5], normals(stroke.points)[place] * true_mm)
        edges_px = pixels(rig.left, _SIZE, np.column_stack([edges, [_DISTANCE_MM] * 2]))
        step = np.abs(np.diff(edges_px.round(), axis=0))[0].astype(int)
        by_eq_7 = float(to_mm(step, depth_mm, *rig.left.matrix.diagonal()[:2]))
        nearest = np.linalg.norm(branch.points_px - edges_px.mean(axis=0), axis=1).argmin()
        by_us = (branch.widths_mm or [np.nan] * len(branch.points_px))[nearest]
        yield f"{number}.{count}", depth_mm, *step.tolist(), true_mm, by_eq_7, by_us, by_eq_7 - true_mm, by_us - true_mm

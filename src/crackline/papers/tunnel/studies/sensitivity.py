"""Which feature moves the predicted threshold most: RBD-FAST (the tunnel paper's section 6, Figure 15)."""

import numpy as np
from SALib.analyze import rbd_fast
from SALib.sample import latin

from crackline.geometry import Floats
from crackline.papers.page import Page
from crackline.papers.tunnel.studies.bench import Bench, Predictor, mean_and_sd
from crackline.papers.tunnel.studies.prediction import FEATURE_NAMES
from crackline.papers.tunnel.train_threshold.records import features_of

PAPER_RANGES = np.array([[0, 255], [0, 255], [0, 127.5], [0, 127.5], [0, 255]])


def first_order_indices(predict: Predictor, ranges: Floats, samples: int, runs: int) -> tuple[Floats, float]:
    """(runs, 5) indices (Eq 26) with the features uniform and independent, and the share of impossible samples."""
    problem = {"num_vars": len(FEATURE_NAMES), "names": list(FEATURE_NAMES), "bounds": ranges.tolist()}
    designs = [latin.sample(problem, samples, seed=run) for run in range(1, runs + 1)]
    indices = [rbd_fast.analyze(problem, design, predict(design), num_resamples=2, seed=1)["S1"] for design in designs]
    means, spreads = np.vstack(designs)[:, :2], np.vstack(designs)[:, 2:4]
    # Levels from 0 to 255 with a mean m have a variance of at most m (255 - m).
    return np.array(indices), float(np.mean((spreads**2 > means * (255 - means)).any(axis=1)))


def sensitivity(bench: Bench, page: Page) -> None:
    size, observed = bench.size, np.percentile(features_of(bench.training), [1, 99], axis=0).T
    observed[:, 1] = np.maximum(observed[:, 1], observed[:, 0] + 1e-6)
    results = {
        name: first_order_indices(bench.optimised(), ranges, size.sensitivity_samples, size.sensitivity_runs)
        for name, ranges in {"The paper's ranges": PAPER_RANGES, "Observed ranges": observed}.items()
    }
    page.table(
        f"First-order indices of WOO-DELM over {size.sensitivity_runs} designs of {size.sensitivity_samples} samples",
        ["Sampled from", *FEATURE_NAMES, "Samples that no 8-bit image could give"],
        [(name, *map(mean_and_sd, indices.T), f"{impossible:.0%}") for name, (indices, impossible) in results.items()],
        "Observed ranges run from the 1st to the 99th percentile of the training records: "
        + ", ".join(
            f"{name} {low:.0f} to {high:.0f}" for name, (low, high) in zip(FEATURE_NAMES, observed, strict=True)
        )
        + ". Both rows treat the features as independent, which they are not.",
    )
    figure = page.figure("Figure 15: RBD-FAST indices", (8, 3.2))
    axes, places = figure.subplots(), np.arange(len(FEATURE_NAMES))
    for offset, (name, (indices, _)) in zip((-0.2, 0.2), results.items(), strict=True):
        axes.bar(places + offset, indices.mean(axis=0), 0.4, label=name)
    axes.set(xticks=places, xticklabels=FEATURE_NAMES, ylabel="First-order index")
    axes.legend()

"""The records themselves (Figures 2 and 3), and the twelve models (Figures 11 and 12)."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import skew

from crackline.geometry import Floats
from crackline.papers.page import Page
from crackline.papers.tunnel.features import Features
from crackline.papers.tunnel.optimize import METHODS, POPULATION_METHODS
from crackline.papers.tunnel.studies.bench import COMPACT, Bench
from crackline.papers.tunnel.threshold_scores import composite_scores, score_thresholds
from crackline.papers.tunnel.train_threshold.records import Record, features_of

FEATURE_NAMES = tuple(name.upper() for name in Features._fields)
SCORE_NAMES = ("RMSE", "MAPE %", "R²", "a10")


def features(bench: Bench, page: Page) -> None:
    records = [*bench.training, *bench.test]
    names, columns = (*FEATURE_NAMES, "Threshold"), np.column_stack([features_of(records), bench.references(records)]).T
    copies, reviewed = sum(each.augmentation != "original" for each in records), sum(each.reviewed for each in records)
    place = "inside the annotated boxes" if bench.region == "boxes" else "over the whole image"
    page.note(
        f"{len(bench.training)} training records, of which {copies} are altered copies, and {len(bench.test)} test "
        f"records. {reviewed} references come from readings; the rest are the threshold with the best IoU {place}."
    )
    correlations = np.corrcoef(columns)
    page.table(
        "Distributions",
        ["Variable", "Least", "Median", "Greatest", "Mean", "SD", "Skew", "r with the threshold"],
        [
            (name, *np.percentile(column, [0, 50, 100]), column.mean(), column.std(ddof=1), skew(column), r)
            for name, column, r in zip(names, columns, correlations[-1], strict=True)
        ],
        digits=2,
    )
    figure = page.figure("Figure 2: distributions", (10, 4.6))
    for axes, name, column in zip(figure.subplots(2, 3).flat, names, columns, strict=True):
        axes.hist(column, 30)
        axes.set(xlabel=name, ylabel="Records")

    figure = page.figure("Figure 3: Pearson correlations", (6, 4.8))
    axes = figure.subplots()
    figure.colorbar(axes.imshow(correlations, cmap="RdBu_r", vmin=-1, vmax=1))
    axes.set(xticks=range(6), yticks=range(6), xticklabels=names, yticklabels=names)
    for (row, place_in_row), r in np.ndenumerate(correlations):
        axes.text(place_in_row, row, f"{r:.2f}", ha="center", va="center", color="white" if abs(r) > 0.6 else "black")


def _predictions(bench: Bench, records: Sequence[Record]) -> dict[str, Floats]:
    learnt = {name: predict(features_of(records)) for name, predict in bench.predictors.items()}
    return {"Otsu": np.array([record.otsu for record in records])} | learnt


def models(bench: Bench, page: Page) -> None:
    page.table(
        "What each optimiser selected",
        ["Optimiser", "Population", "Evaluations", "C", "Depth", "Five-fold RMSE"],
        [
            (
                method.label,
                method.population,
                method.population * bench.size.iterations,
                f"{choice.regularisation:.4g}",
                choice.depth,
                choice.validation_rmse,
            )
            for method, choice in ((METHODS[name], bench.choice(name)) for name in POPULATION_METHODS)
        ],
        f"{bench.size.iterations} iterations each, at the paper's population sizes. The paper runs 500.",
        digits=5,
    )
    sides = {"training": bench.training, "test": bench.test}
    predicted = {side: _predictions(bench, records) for side, records in sides.items()}
    scores = {
        side: {
            name: score_thresholds(values, bench.references(sides[side])) for name, values in predicted[side].items()
        }
        for side in sides
    }
    twelve = [name for name in scores["test"] if name not in ("Ridge", COMPACT)]
    composite = dict(
        zip(twelve, composite_scores(*([scores[side][name] for name in twelve] for side in sides)), strict=True)
    )
    page.table(
        "Threshold prediction from annotated boxes",
        ["Model", *(f"{score}, {side}" for side in sides for score in SCORE_NAMES), "Composite"],
        [(name, *scores["training"][name], *scores["test"][name], composite.get(name)) for name in scores["test"]],
        "DELM has C = 1 and depth 2, RF 100 trees with at least 5 records in a leaf, and BP one layer of 10 nodes. "
        "Otsu sees the whole image. Ridge and the compact preset are not of the paper's twelve, and have no composite.",
        digits=4,
    )
    figure = page.figure("Figure 11: predicted against reference thresholds", (11, 8.4))
    for axes, name in zip(figure.subplots(3, 4, sharex=True, sharey=True).flat, twelve, strict=True):
        for side, records in sides.items():
            axes.scatter(bench.references(records), predicted[side][name], 5, alpha=0.5, label=side)
        axes.axline((0, 0), slope=1, color="grey", linewidth=1)
        axes.set(title=f"{name}, test RMSE {scores['test'][name].rmse:.3f}", xlim=(0, 1), ylim=(0, 1))
    figure.axes[0].legend()
    figure.supxlabel("Reference threshold")
    figure.supylabel("Predicted threshold")

    figure = page.figure(
        "Figure 12: composite scores", (8, 3.8), "Half of the score is for fitting the training records."
    )
    axes, ranked = figure.subplots(), sorted(twelve, key=composite.__getitem__)
    axes.bar_label(axes.barh(ranked, [composite[name] for name in ranked]), fmt="%.2f", padding=3)
    axes.set(xlim=(0, 8.6), xlabel="Composite score")

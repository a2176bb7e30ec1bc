"""Scoring a finder, or masks made earlier, against a folder of labelled photos."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackline.errors import InputError, UsageError
from crackline.evaluate.scores import Counts, count
from crackline.find.protocol import Finder
from crackline.geometry import Mask, Pixels
from crackline.io.atomic import write_atomic
from crackline.io.folders import INDEX_FILE
from crackline.io.inputs import find_inputs
from crackline.io.masks import MaskSource, read_mask
from crackline.io.photos import read_photo, write_picture
from crackline.io.tables import write_table

SCORES = ("precision", "recall", "f1", "iou", "miou", "line_precision", "line_recall", "line_f1")
_SHARED, _EXTRA, _MISSED = (0, 170, 80), (255, 140, 0), (30, 110, 255)


@dataclass(frozen=True)
class Evaluation:
    images: dict[str, Counts]
    failed: dict[str, str]
    """The cause, for each photo that could not be scored."""

    @property
    def pooled(self) -> Counts:
        return sum(self.images.values(), Counts())

    def image_mean(self, score: str) -> tuple[float | None, float | None]:
        """Mean and sample standard deviation over the photos whose label holds a crack."""
        values = [getattr(counts, score) for counts in self.images.values() if counts.has_crack]
        return float(np.mean(values)) if values else None, float(np.std(values, ddof=1)) if len(values) > 1 else None

    @property
    def crack_free_line_px_per_mp(self) -> float | None:
        """False centre line on the photos whose label is empty."""
        crack_free = [counts for counts in self.images.values() if not counts.has_crack]
        return sum(crack_free, Counts()).false_line_px_per_mp if crack_free else None


def evaluate(
    folder: Path,
    finder: Finder | Path,
    out: Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """`folder` holds `images` and `masks`. In place of a finder, give a folder of masks or a result folder.

    `out` gets scores.csv, scores.json and an error overlay for each photo.
    """
    if not (folder / "images").is_dir():
        raise UsageError(f"{folder}: a labelled folder holds images/ and masks/")
    inputs = find_inputs([folder / "images"])
    sources = [item.source for item in inputs]
    labels = MaskSource(folder / "masks", sources)
    made = (
        MaskSource(finder / "masks" if (finder / INDEX_FILE).exists() else finder, sources)
        if isinstance(finder, Path)
        else finder
    )
    if out and out.exists() and not (out / "scores.json").exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty and holds no earlier scores. Choose another --out")
    images, failed = {}, {}
    for done, item in enumerate(inputs, 1):
        try:
            photo = read_photo(item.files[0])
            label = read_mask(labels.find(item.source), photo.size)
            predicted = (
                read_mask(made.find(item.source), photo.size) if isinstance(made, MaskSource) else made.find(photo).mask
            )
            images[item.source] = count(predicted, label)
            if out:
                write_picture(out / "errors" / f"{item.source}.png", error_overlay(photo.rgb, predicted, label))
        except InputError as error:
            failed[item.source] = str(error)
        on_progress(done, len(inputs))
    evaluation = Evaluation(images, failed)
    if out:
        _write_scores(evaluation, out)
    return evaluation


def error_overlay(rgb: Pixels, predicted: Mask, label: Mask) -> Pixels:
    """As the tunnel paper's Figure 13: green where both agree, orange for extra pixels and blue for missed ones."""
    picture = rgb.copy()
    for colour, where in ((_SHARED, predicted & label), (_EXTRA, predicted & ~label), (_MISSED, ~predicted & label)):
        picture[where] = colour
    return picture


def _write_scores(evaluation: Evaluation, out: Path) -> None:
    def scores(counts: Counts) -> dict[str, float]:
        return {name: round(getattr(counts, name), 5) for name in (*SCORES, "false_line_px_per_mp")}

    rows = [{"source": source, **scores(counts)} for source, counts in evaluation.images.items()]
    write_table(out / "scores.csv", ("source", *scores(Counts())), rows)
    summary = {
        "images": len(rows),
        "failed": evaluation.failed,
        "pooled": scores(evaluation.pooled) if rows else None,
        "image_mean_and_sd": {name: evaluation.image_mean(name) for name in SCORES},
        "crack_free_line_px_per_mp": evaluation.crack_free_line_px_per_mp,
    }
    write_atomic(out / "scores.json", json.dumps(summary, indent=1) + "\n")

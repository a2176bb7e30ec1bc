"""Scoring a finder, or masks made earlier, against a folder of labelled photos."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from crackline.errors import InputError, UsageError
from crackline.evaluate.scores import Counts, count
from crackline.find.protocol import Finder
from crackline.geometry import Mask, Pixels
from crackline.io.atomic import write_atomic
from crackline.io.folders import INDEX_FILE
from crackline.io.inputs import Input, find_inputs
from crackline.io.labels import Labelled, read_labels
from crackline.io.masks import MaskSource, read_mask
from crackline.io.names import portable
from crackline.io.photos import Photo, read_photo, write_picture
from crackline.io.tables import write_table

SCORES = ("precision", "recall", "f1", "iou", "miou", "line_precision", "line_recall", "line_f1")
_SHARED, _EXTRA, _MISSED = (0, 170, 80), (255, 140, 0), (30, 110, 255)


@dataclass(frozen=True)
class Evaluation:
    images: dict[str, Counts]
    failed: dict[str, str]
    """The cause, for each photo that could not be scored."""
    warnings: tuple[str, ...] = ()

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
    classes: Collection[str] = (),
) -> Evaluation:
    """`folder` holds `images` and `masks`, or label files. In place of a finder, give masks or a result folder.

    `out` gets scores.csv, scores.json and an error overlay for each photo. `classes` is as for `read_labels`.
    """
    loaders, warnings = _labelled_photos(folder, classes)
    made = (
        MaskSource(finder / "masks" if (finder / INDEX_FILE).exists() else finder, loaders)
        if isinstance(finder, Path)
        else finder
    )
    refuse_other_folder(out)
    images, failed = {}, {}
    for done, (source, load) in enumerate(loaders.items(), 1):
        try:
            photo, label = load()
            predicted = (
                read_mask(made.find(source), photo.size) if isinstance(made, MaskSource) else made.find(photo).mask
            )
            images[source] = count(predicted, label)
            if out:
                write_picture(out / "errors" / f"{portable(source)}.png", error_overlay(photo.rgb, predicted, label))
        except InputError as error:
            failed[source] = str(error)
        on_progress(done, len(loaders))
    evaluation = Evaluation(images, failed, warnings)
    if out:
        _write_scores(evaluation, out)
    return evaluation


def refuse_other_folder(out: Path | None) -> None:
    if out and out.exists() and not (out / "scores.json").exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty and holds no earlier scores. Choose another --out")


def _labelled_photos(
    folder: Path, classes: Collection[str]
) -> tuple[dict[str, Callable[[], tuple[Photo, Mask]]], tuple[str, ...]]:
    """What loads each photo with its label, by its name; and warnings. Among masks, a photo with none fails alone."""
    if not ((folder / "images").is_dir() and (folder / "masks").is_dir()):
        labels = read_labels(folder, classes)
        return {item.name: partial(_outlined, item) for item in labels.pictures}, labels.warnings
    inputs = find_inputs([folder / "images"])
    masks = MaskSource(folder / "masks", [item.source for item in inputs])

    def masked(item: Input) -> tuple[Photo, Mask]:
        photo = read_photo(item.files[0])
        return photo, read_mask(masks.find(item.source), photo.size)

    return {item.source: partial(masked, item) for item in inputs}, ()


def _outlined(item: Labelled) -> tuple[Photo, Mask]:
    sample = item.load()
    if sample.mask is None:
        raise InputError(item.picture, "a crack in it has only a box, and scores need outlines, lines or masks")
    return sample.photo, sample.mask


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

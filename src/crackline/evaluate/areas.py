"""Scoring a finder of areas against labelled photos."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crackline.errors import InputError
from crackline.evaluate.folder import error_overlay, refuse_other_folder
from crackline.find.protocol import AreaFinder
from crackline.geometry import Ints, Pixels
from crackline.io.atomic import write_atomic
from crackline.io.labels.areas import read_area_labels
from crackline.io.names import portable
from crackline.io.photos import write_picture


@dataclass
class AreaScores:
    """Pooled over the pixels of all photos."""

    kinds: Sequence[str]
    confusions: list[Ints] = field(default_factory=list)
    """For each photo, its pixels by what is true and by what was said."""
    failed: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def add(self, said: Pixels, true: Pixels) -> None:
        count = len(self.kinds) + 1
        pairs = true.astype(np.uint16) * count + said
        self.confusions.append(np.bincount(pairs.ravel(), minlength=count**2).reshape(count, count))

    @property
    def iou(self) -> dict[str, float]:
        """Of each kind that some label shows.

        >>> scores = AreaScores(["wet", "rusty"])
        >>> scores.add(np.array([0, 1, 1, 1]), np.array([1, 1, 1, 0]))
        >>> scores.iou
        {'wet': 0.5}
        """
        pooled = sum(self.confusions, np.zeros((len(self.kinds) + 1,) * 2, int))
        true, said, both = pooled.sum(axis=1), pooled.sum(axis=0), pooled.diagonal()
        return {kind: float(both[at] / (true + said - both)[at]) for at, kind in enumerate(self.kinds, 1) if true[at]}

    @property
    def sound_share_marked(self) -> float | None:
        """Of the photos whose label is empty."""
        sound = np.array([confusion[0] for confusion in self.confusions if not confusion[1:].any()])
        return float(sound[:, 1:].sum() / sound.sum()) if len(sound) else None


def evaluate_areas(
    folder: Path,
    finder: AreaFinder,
    out: Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> AreaScores:
    """`out` gets scores.json, and for each photo an error overlay, in which the wrong kind counts as extra."""
    labelled = read_area_labels(folder, finder.kinds)
    refuse_other_folder(out)
    scores = AreaScores(finder.kinds, warnings=labelled.warnings)
    for done, item in enumerate(labelled.pictures, 1):
        try:
            photo, true = labelled.load(item)
            scores.add(said := finder.find(photo).labels, true)
            if out:
                overlay = error_overlay(photo.rgb, said > 0, (true > 0) & ((said == true) | (said == 0)))
                write_picture(out / "errors" / f"{portable(item.name)}.png", overlay // 2 + photo.rgb // 2)
        except InputError as error:
            scores.failed[item.name] = str(error)
        on_progress(done, len(labelled.pictures))
    if out:
        summary = {"images": len(scores.confusions), "failed": scores.failed, "iou": scores.iou}
        summary["sound_share_marked"] = scores.sound_share_marked
        write_atomic(out / "scores.json", json.dumps(summary, indent=1) + "\n")
    return scores

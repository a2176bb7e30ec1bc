"""The stereo paper's Tables 2 and 3: the classifier's training choices, and its attention against SE."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch

from crackline.papers.page import Page
from crackline.papers.stereo.train_classifier.network import Attention, Classifier
from crackline.papers.stereo.train_classifier.patches import read_patches
from crackline.papers.stereo.train_classifier.settings import AttentionSettings, Schedule
from crackline.papers.stereo.train_classifier.trainer import ClassifierLog, ClassifierRun

_TIMED_SIDE_PX = 224


@dataclass(frozen=True)
class _Variant:
    schedule: Schedule
    attention: Attention = "dual"
    warm: bool = False


def study_attention(
    folder: Path, settings: AttentionSettings, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Page:
    """Train each variant on `folder`/train and score it on `folder`/test."""
    side_px, epochs, seeds = settings.side_px, settings.epochs, settings.seeds
    training, test = (read_patches(folder / split, side_px) for split in ("train", "test"))
    base = _Variant(Schedule(epochs=epochs))
    choices = {
        "Batch 1": (_Variant(replace(base.schedule, batch=1)), 94.80),
        "Batch 16, cosine rate, SGD": (base, 96.85),
        "Batch 32": (_Variant(replace(base.schedule, batch=32)), 96.95),
        "Static rate of 0.01": (_Variant(replace(base.schedule, cosine=False)), 95.74),
        "Adam": (_Variant(replace(base.schedule, optimiser="adam")), 87.60),
    }
    networks = {
        "SE": (replace(base, attention="se"), 95.3, 15.4),
        "Channel and spatial, Xavier start": (base, 96.9, 15.6),
        "Channel and spatial, started as SE": (replace(base, warm=True), None, None),
    }
    variants = list(dict.fromkeys([row[0] for row in choices.values()] + [row[0] for row in networks.values()]))
    scores: dict[_Variant, list[float]] = {variant: [] for variant in variants}
    milliseconds = {}
    for done, (variant, seed) in enumerate(product(variants, range(seeds))):
        on_progress(done, len(variants) * seeds)
        log = ClassifierLog(settings=settings.changed(seed=settings.seed + seed))
        network = Classifier(settings.preset, variant.attention, pretrained=log.begin(), warm=variant.warm)
        run = ClassifierRun(network, log, [training], variant.schedule)
        for batch in run.remaining_batches():
            run.learn(*batch)
        scores[variant].append(100 * run.accuracy(test))
        milliseconds[variant] = _milliseconds(network.cpu())

    def figures(variant: _Variant) -> tuple[float, float, float | None]:
        mean = float(np.mean(scores[variant]))
        sampling = float(np.sqrt(mean * (100 - mean) / len(test)))
        return mean, sampling, float(np.std(scores[variant], ddof=1)) if seeds > 1 else None

    page = Page("The screening classifier's attention and training")
    page.note(
        f"The {settings.preset} preset, from {log.started_from}: {len(training)} training and "
        f"{len(test)} test patches of {side_px} px, {epochs:g} epochs, {seeds} seed(s). The paper trains on 36,000 "
        "patches of 227 px for 50 epochs, so its figures stand beside ours for their order, not their size."
    )
    columns = ("Accuracy %", "Standard error", "SD over seeds", "Paper's %")
    rows = [(name, *figures(variant), paper) for name, (variant, paper) in choices.items()]
    page.table("Training choices (Table 2)", ("Setting", *columns), rows, "Each changes one thing from the second.", 2)
    page.table(
        "Attention (Table 3)",
        ("Block", *columns, "CPU ms", "Paper's GPU ms"),
        [(name, *figures(v), paper, milliseconds[v], paper_ms) for name, (v, paper, paper_ms) in networks.items()],
        f"Times are for one {_TIMED_SIDE_PX} px patch in PyTorch.",
        2,
    )
    return page


@torch.no_grad()
def _milliseconds(network: Classifier) -> float:
    patch, spent = torch.zeros(1, 3, _TIMED_SIDE_PX, _TIMED_SIDE_PX), []
    for _ in range(6):
        start = time.process_time()
        network(patch)
        spent.append(time.process_time() - start)
    return 1000 * min(spent)

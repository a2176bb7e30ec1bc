"""Training a detector from start to exported model."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from crackline.errors import UsageError
from crackline.models.card import WEIGHTS_FILE, model_folder, read_card
from crackline.papers.tunnel.box_scores import Matches, match_boxes
from crackline.papers.tunnel.cards import DataRecord, DetectorCard, DetectorProgress, open_model
from crackline.papers.tunnel.train_detector.anchors import cluster_anchors
from crackline.papers.tunnel.train_detector.batches import Batches, Example, load_example
from crackline.papers.tunnel.train_detector.export import export
from crackline.papers.tunnel.train_detector.network import Detector
from crackline.papers.tunnel.train_detector.run import Log, Run
from crackline.papers.tunnel.train_detector.settings import DetectorSettings
from crackline.train.labelled_sets import LabelledSet, refuse_used_folder, split_by_source
from crackline.train.run import CHECKPOINT_FILE

_CHECKS = 6
_SETTLED_STAGES = 2


@dataclass(frozen=True)
class _Split:
    entry: LabelledSet
    training: list[Example]
    validation: list[Example]

    @property
    def record(self) -> DataRecord:
        return self.entry.record(len(self.training), len(self.validation))


def train_detector(
    sets: Sequence[LabelledSet],
    out: Path,
    settings: DetectorSettings,
    *,
    start: str | Path | None = None,
    minutes: float | None = None,
    on_progress: Callable[[DetectorProgress], None] = lambda _: None,
    on_warning: Callable[[str], None] = lambda _: None,
) -> DetectorCard:
    """Train to the last step or for `minutes`, then export into `out`. A checkpoint in `out` is resumed.

    `start` is "bundled" (the compact preset's default), "imagenet" (the paper preset's), "random", a detector's
    folder, or "segmenter" or "segmenter:FOLDER" for a compact segmenter's encoder.
    """
    resuming = (out / CHECKPOINT_FILE).exists()
    if not resuming:
        refuse_used_folder(out)
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)
    splits = [_load(entry, settings, on_warning) for entry in sets]
    for side in ("training", "validation"):
        if not any(len(example.boxes) for split in splits for example in getattr(split, side)):
            raise UsageError(f"no crack is left for {side} once whole source photos are held out. Label more photos")
    start = start or ("imagenet" if settings.preset == "paper" else "bundled")
    run = _resume(splits, settings, out) if resuming else _begin(splits, settings, str(start))

    losses: list[float] = []
    began, minutes_before = time.monotonic(), run.log.history[-1].minutes if run.log.history else 0
    batches = Batches([split.training for split in splits], [split.entry.share for split in splits], settings)
    while run.log.step < run.log.steps:
        losses.append(run.learn(*batches[run.log.step]))
        spent = (time.monotonic() - began) / 60
        out_of_time = minutes is not None and spent > minutes
        if out_of_time or run.log.step % math.ceil(run.log.steps / _CHECKS) == 0 or run.log.step == run.log.steps:
            run.record(_progress(run, splits, minutes_before + spent, float(np.mean(losses))))
            run.save(out)
            losses.clear()
            on_progress(run.log.history[-1])
        if out_of_time:
            break

    matches = _matches(run, run.best, [example for split in splits for example in split.validation])
    sides = [max(example.rgb.shape) / example.shrink for example in batches.examples]
    card = DetectorCard(
        design=run.log.design,
        confidence=_best_confidence(matches) if settings.confidence is None else settings.confidence,
        tile_px=max(settings.input_px, round(np.median(sides))),
        weights=sum(weight.numel() for weight in run.best.parameters()),
        started_from=run.log.started_from,
        seed=settings.seed,
        sets=run.log.sets,
        chosen=run.chosen,
        history=tuple(run.log.history),
    )
    export(run.best, card, matches, out)
    return card


def _load(entry: LabelledSet, settings: DetectorSettings, on_warning: Callable[[str], None]) -> _Split:
    sides = split_by_source(entry.pictures(on_warning), settings.validation_share)
    return _Split(entry, *([load_example(item, settings.input_px) for item in side] for side in sides))


def _begin(splits: Sequence[_Split], settings: DetectorSettings, start: str) -> Run:
    examples = [example for split in splits for example in split.training]
    boxes = np.vstack([example.resized(settings.input_px)[1] for example in examples])
    sizes = boxes[:, 2:] - boxes[:, :2]
    if settings.preset == "compact":  # it sees each picture turned, too
        sizes = np.vstack([sizes, sizes[:, ::-1]])
    anchors = cluster_anchors(sizes, settings.anchors, np.random.default_rng(settings.seed))
    network, origin = _first_network(settings, tuple(map(tuple, anchors.round(1).tolist())), start)
    log = Log(
        settings=settings,
        design=network.design,
        sets=tuple(split.record for split in splits),
        started_from=origin,
        settled_stages=0 if start in ("imagenet", "random") else _SETTLED_STAGES,
        steps=settings.total_steps(len(examples)),
    )
    return Run(network, log)


def _resume(splits: Sequence[_Split], settings: DetectorSettings, out: Path) -> Run:
    """Only the length of the run may change."""
    run = Run.load(out)
    changed = [
        name for name, value in settings if name not in ("steps", "epochs") and value != getattr(run.log.settings, name)
    ]
    changed += ["pictures"] if run.log.sets != tuple(split.record for split in splits) else []
    if changed:
        raise UsageError(
            f"{out} holds a run with other {', '.join(changed)}. Repeat its command, or choose a new folder"
        )
    run.log.settings, run.log.steps = settings, settings.total_steps(sum(len(split.training) for split in splits))
    return run


def _first_network(
    settings: DetectorSettings, anchors: tuple[tuple[float, float], ...], start: str
) -> tuple[Detector, str]:
    """The network to train, and where its weights came from."""
    if start == "random":
        return Detector(settings.design(anchors)), "random weights"
    if start == "imagenet":
        try:
            return Detector(settings.design(anchors), pretrained=True), "an ImageNet encoder"
        except OSError as error:
            raise UsageError(f"the ImageNet encoder could not be downloaded: {error}") from error
    try:
        if start.partition(":")[0] == "segmenter":
            folder = model_folder(start.partition(":")[2] or "bundled")
            if {settings.preset, read_card(folder).preset} != {"compact"}:
                raise UsageError("only a compact segmenter can start a detector, and only a compact one")
            network, weights = Detector(settings.design(anchors)), load_file(folder / WEIGHTS_FILE)
            encoder = {key.removeprefix("encoder."): weights[key] for key in weights if key.startswith("encoder.")}
            network.rcnn.backbone.encoder.load_state_dict(encoder)
            return network, "the encoder of a crack segmenter, which had learnt from pixel labels"
        folder, card = open_model(start, DetectorCard)
        if card.design.preset != settings.preset:
            raise UsageError(f"{start} is a {card.design.preset} model, so it cannot start a {settings.preset} one")
        # Its heads have learnt offsets from its own anchors, so those stay.
        network = Detector(settings.design(card.design.anchors_px))
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (SafetensorError, RuntimeError) as error:
        raise UsageError(f"{start}: its weights are damaged, or do not fit these settings: {error}") from error
    return network, f"an earlier detector, and that from {card.started_from}"


def _matches(run: Run, network: Detector, examples: Sequence[Example]) -> Matches:
    resized = (example.resized(network.design.input_px) for example in examples)
    return match_boxes((*run.detect(network, rgb), boxes) for rgb, boxes in resized)


def _progress(run: Run, splits: Sequence[_Split], minutes: float, loss: float) -> DetectorProgress:
    scored = [split for split in splits if any(len(example.boxes) for example in split.validation)]
    scores = {split.entry.name: _matches(run, run.network, split.validation).average_precision for split in scored}
    return DetectorProgress(
        step=run.log.step,
        minutes=round(minutes, 2),
        loss=round(loss, 4),
        average_precision={name: round(score, 4) for name, score in scores.items()},
        score=round(float(np.average(list(scores.values()), weights=[split.entry.share for split in scored])), 4),
    )


def _best_confidence(matches: Matches) -> float:
    if not matches.correct.any():
        return 0.45
    f2 = 5 * matches.precision * matches.recall / np.maximum(4 * matches.precision + matches.recall, 1e-12)
    return math.floor(100 * float(matches.confidence[f2.argmax()])) / 100

"""Training a detector from start to exported model, with anchor shapes from its training boxes."""

import copy
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from crackline.errors import UsageError
from crackline.geometry import Floats
from crackline.models.card import SegmenterCard
from crackline.papers.tunnel.cards import DetectorCard, DetectorCheck, DetectorDesign
from crackline.papers.tunnel.scores import CURVES_INCHES, Matches, box_iou, draw_curves, match_boxes
from crackline.papers.tunnel.train_detector.batches import Batches, Example, Split, load_example
from crackline.papers.tunnel.train_detector.losses import compact_losses
from crackline.papers.tunnel.train_detector.network import Detector
from crackline.papers.tunnel.train_detector.settings import DetectorSettings
from crackline.train.checkpoint import Log
from crackline.train.folder import write_card
from crackline.train.labelled_sets import LabelledSet, OnWarning, source_groups, split_by_source
from crackline.train.loop import OnProgress, Run, chosen, decay_groups, has_bfloat16, ramp
from crackline.train.unet import STRIDE_PX
from crackline.train.weights import count_weights, load_weights, onnx_bytes, write_network

_CHECKS = 6
_CLUSTERED_BOXES = 2000
_SETTLED_STAGES = 2


class DetectorLog(Log):
    kind = "detector"
    settings: DetectorSettings
    design: DetectorDesign | None = None
    """Its anchors come from the pictures, so a new run has none yet."""
    settled_stages: int = 0
    history: tuple[DetectorCheck, ...] = ()


class DetectorRun(Run):
    """The network being trained, and the best that validation has seen of it."""

    log: DetectorLog

    def __init__(self, network: Detector, log: DetectorLog, splits: Sequence[Split]) -> None:
        super().__init__(network, log)
        self.network, self.splits, self.settings = network, splits, log.settings
        settings, momentum, decay = log.settings, log.settings.momentum, log.settings.weight_decay
        if settings.preset == "paper":
            self.optimiser = torch.optim.SGD(network.parameters(), momentum=momentum, weight_decay=decay, fused=True)
        else:
            network.settle(log.settled_stages)
            network.rcnn.backbone.mixed_precision = has_bfloat16(self.device)
            self.optimiser = torch.optim.AdamW(decay_groups(network, decay), betas=(momentum, 0.99), foreach=True)
            self.clip_norm = 3.0
        self.best = self.networks["best"] = copy.deepcopy(network)
        self.batches = Batches([each.training for each in splits], [each.entry.share for each in splits], self.settings)
        self.steps = settings.steps or math.ceil(settings.epochs * len(self.batches.examples) / settings.batch)
        self.check_every = math.ceil(self.steps / _CHECKS)

    def learning_rate(self, step: int) -> float:
        """The paper's falls tenfold after each third of the run (10 of its 30 epochs)."""
        factor = 0.1 ** (3 * step // self.steps) if self.settings.preset == "paper" else ramp(step, self.steps)
        return self.settings.learning_rate * factor

    def loss(self, pictures: Tensor, boxes: Tensor, cells: Tensor) -> Tensor:
        """Eq 4's sum."""
        pictures, boxes = pictures.to(self.device), boxes.float().to(self.device)
        if self.settings.preset == "paper":
            losses = self.network.losses(pictures, [each[each[:, 2] > 0] for each in boxes])
        else:
            losses = compact_losses(self.network, pictures, boxes, cells.to(self.device))
        return torch.stack(list(losses.values())).sum()

    @torch.no_grad()
    def matches(self, network: Detector, examples: Sequence[Example]) -> Matches:
        pictures = []
        for rgb, labels in (example.resized(self.settings.input_px) for example in examples):
            boxes, confidence = network.eval()(torch.tensor(rgb, device=self.device))
            pictures.append((boxes.cpu().numpy(), confidence.cpu().numpy(), labels))
        return match_boxes(pictures)

    def check(self, loss: float) -> float:
        scored = [split for split in self.splits if any(len(example.boxes) for example in split.validation)]
        scores = {split.entry.name: self.matches(self.network, split.validation).average_precision for split in scored}
        check = DetectorCheck(
            step=self.log.step,
            minutes=self.log.minutes,
            loss=round(loss, 4),
            average_precision={name: round(score, 4) for name, score in scores.items()},
            score=round(float(np.average(list(scores.values()), weights=[split.entry.share for split in scored])), 4),
        )
        self.log.history += (check,)
        if self.chosen is check:
            self.best.load_state_dict(self.network.state_dict())
        return check.score

    @property
    def chosen(self) -> DetectorCheck:
        """The paper keeps its last epoch."""
        return chosen(self.log.history, keep_last=self.settings.preset == "paper")


def train_detector(
    sets: Sequence[LabelledSet],
    out: Path,
    settings: DetectorSettings,
    *,
    on_progress: OnProgress = lambda _: None,
    on_warning: OnWarning = lambda _: None,
) -> DetectorCard:
    """Train, or resume the run in `out`, and export the chosen network there."""
    log = DetectorLog.opened(out, settings)
    splits = [_load(entry, settings, on_warning) for entry in sets]
    for side in ("training", "validation"):
        if not any(len(example.boxes) for split in splits for example in getattr(split, side)):
            raise UsageError(f"no crack is left for {side} once whole source photos are held out. Label more photos")
    log.note_pictures(out, [len(split.training) for split in splits])
    network = Detector(log.design) if log.design else _first_network(log, splits)
    log.design = network.design

    run = DetectorRun(network, log, splits)
    run.train(out, on_progress)
    matches = run.matches(run.best, [example for split in splits for example in split.validation])
    sides = [max(example.rgb.shape) / example.shrink for example in run.batches.examples]
    card = DetectorCard(
        design=network.design,
        confidence=_best_confidence(matches) if settings.confidence is None else settings.confidence,
        tile_px=max(settings.input_px, round(np.median(sides))),
        weights=count_weights(network),
        started_from=log.started_from,
        seed=settings.seed,
        rendered_share=settings.rendered_share,
        sets=tuple(split.entry.record(len(split.training), len(split.validation)) for split in splits),
        chosen=run.chosen,
        history=log.history,
    )
    _export(run.best, card, matches, out)
    return card


def _load(entry: LabelledSet, settings: DetectorSettings, on_warning: OnWarning) -> Split:
    pictures = entry.pictures(on_warning)
    sides = split_by_source(pictures, source_groups(pictures), settings.validation_share)
    return Split(entry, *([load_example(item, settings.input_px) for item in side] for side in sides))


def _first_network(log: DetectorLog, splits: Sequence[Split]) -> Detector:
    settings, pretrained = log.settings, log.begin()
    log.settled_stages = _SETTLED_STAGES if settings.is_fine_tuning else 0
    kind, _, segmenter = str(settings.start).partition(":")
    if kind != "segmenter" and (earlier := log.earlier_model(DetectorCard)):
        network = Detector(settings.design(earlier[1].design.anchors_px))  # its heads have learnt offsets from these
        load_weights(network, earlier[0])
        log.started_from += f", and that from {earlier[1].started_from}"
        return network
    network = Detector(_clustered_design(settings, splits), pretrained=pretrained)
    if kind == "segmenter" and settings.preset != "compact":
        raise UsageError("only a compact detector can start from a segmenter")
    if donor := log.earlier_model(SegmenterCard, segmenter or "bundled", "deep"):  # its first stages are compact
        load_weights(network.rcnn.backbone.encoder, donor[0], "encoder.")
        log.started_from = f"the encoder of {log.started_from}, which had learnt from pixel labels"
    return network


def _clustered_design(settings: DetectorSettings, splits: Sequence[Split]) -> DetectorDesign:
    """A set's boxes count as often as its pictures are drawn."""
    rng, boxes = np.random.default_rng(settings.seed), []
    odds: list[float] = []
    for split in splits:
        boxes += [box for example in split.training for box in example.boxes_at(settings.input_px)]
        odds += [split.entry.share / len(split.training)] * (len(boxes) - len(odds))
    drawn = rng.choice(np.array(boxes), _CLUSTERED_BOXES, p=np.array(odds) / sum(odds))
    sizes = drawn[:, 2:] - drawn[:, :2]
    if settings.preset == "compact":  # it sees each picture turned, too
        sizes = np.vstack([sizes, sizes[:, ::-1]]).clip(STRIDE_PX)
    anchors = cluster_anchors(sizes, settings.anchors, rng)
    return settings.design(tuple(map(tuple, anchors.round(1).tolist())))


def _best_confidence(matches: Matches) -> float:
    if not matches.correct.any():
        return 0.45
    f2 = 5 * matches.precision * matches.recall / np.maximum(4 * matches.precision + matches.recall, 1e-12)
    return math.floor(100 * float(matches.confidence[f2.argmax()])) / 100


def _export(network: Detector, card: DetectorCard, validation: Matches, out: Path) -> None:
    # Half precision halves the file. The graph takes the rounded values too, so the two hold one model.
    weights = {key: each.half() if each.ndim > 1 else each for key, each in network.state_dict().items()}
    network.load_state_dict(weights)
    example = torch.randint(256, (card.design.input_px, card.design.input_px, 3), dtype=torch.uint8)
    graph = onnx_bytes(network, example, {"rgb": {}, "boxes": {0: "count"}, "confidence": {0: "count"}})
    draw_curves(curves := Figure(CURVES_INCHES, layout="constrained"), {"validation": validation}, card.confidence)
    write_network(out, graph, weights, curves)
    write_card(card, out, __package__)


def _distances(sizes: Floats, anchors: Floats) -> Floats:
    """One minus the IoU of shapes that share a corner."""
    return 1 - box_iou(np.pad(sizes, ((0, 0), (2, 0))), np.pad(anchors, ((0, 0), (2, 0))))


def cluster_anchors(sizes: Floats, count: int, rng: np.random.Generator, restarts: int = 5) -> Floats:
    """(count, 2) widths and heights, smallest first: k-medians under the IoU distance, seeded as k-means++ is."""
    attempts = []
    for _ in range(restarts):
        anchors = sizes[rng.integers(len(sizes), size=1)].astype(float)
        while len(anchors) < count:
            odds = _distances(sizes, anchors).min(axis=1) ** 2 + 1e-12
            anchors = np.vstack([anchors, sizes[rng.choice(len(sizes), p=odds / odds.sum())]])
        for _ in range(100):
            nearest, before = _distances(sizes, anchors).argmin(axis=1), anchors.copy()
            for index in np.unique(nearest):
                anchors[index] = np.median(sizes[nearest == index], axis=0)
            if np.array_equal(anchors, before):
                break
        attempts.append(anchors)
    best = min(attempts, key=lambda anchors: float(_distances(sizes, anchors).min(axis=1).mean()))
    return np.asarray(best[np.argsort(best.prod(axis=1))])

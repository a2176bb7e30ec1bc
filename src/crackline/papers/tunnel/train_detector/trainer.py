"""Training a detector from start to exported model."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from crackline.errors import UsageError
from crackline.models.card import SegmenterCard
from crackline.papers.tunnel.box_scores import Matches
from crackline.papers.tunnel.cards import DetectorCard, DetectorDesign
from crackline.papers.tunnel.train_detector.anchors import cluster_anchors
from crackline.papers.tunnel.train_detector.batches import Split, load_example
from crackline.papers.tunnel.train_detector.curves import CURVES_INCHES, draw_curves
from crackline.papers.tunnel.train_detector.network import Detector
from crackline.papers.tunnel.train_detector.run import DetectorLog, DetectorRun
from crackline.papers.tunnel.train_detector.settings import DetectorSettings
from crackline.train.export import count_weights, onnx_bytes, write_network
from crackline.train.folder import write_card
from crackline.train.labelled_sets import LabelledSet, split_by_source
from crackline.train.loop import OnProgress
from crackline.train.start import begin, earlier_model, load_weights

_SETTLED_STAGES = 2


def train_detector(
    sets: Sequence[LabelledSet],
    out: Path,
    settings: DetectorSettings,
    *,
    on_progress: OnProgress = lambda _: None,
    on_warning: Callable[[str], None] = lambda _: None,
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
        sets=tuple(split.entry.record(len(split.training), len(split.validation)) for split in splits),
        chosen=run.chosen,
        history=log.history,
    )
    _export(run.best, card, matches, out)
    return card


def _load(entry: LabelledSet, settings: DetectorSettings, on_warning: Callable[[str], None]) -> Split:
    sides = split_by_source(entry.pictures(on_warning), settings.validation_share)
    return Split(entry, *([load_example(item, settings.input_px) for item in side] for side in sides))


def _first_network(log: DetectorLog, splits: Sequence[Split]) -> Detector:
    settings, pretrained = log.settings, begin(log)
    log.settled_stages = _SETTLED_STAGES if settings.is_fine_tuning else 0
    kind, _, segmenter = str(settings.start).partition(":")
    if kind != "segmenter" and (earlier := earlier_model(log, DetectorCard)):
        network = Detector(settings.design(earlier[1].design.anchors_px))  # its heads have learnt offsets from these
        load_weights(network, earlier[0])
        log.started_from += f", and that from {earlier[1].started_from}"
        return network
    network = Detector(_clustered_design(settings, splits), pretrained=pretrained)
    if kind == "segmenter" and settings.preset != "compact":
        raise UsageError("only a compact detector can start from a segmenter")
    if donor := earlier_model(log, SegmenterCard, segmenter or "bundled"):
        load_weights(network.rcnn.backbone.encoder, donor[0], "encoder.")
        log.started_from = f"the encoder of {log.started_from}, which had learnt from pixel labels"
    return network


def _clustered_design(settings: DetectorSettings, splits: Sequence[Split]) -> DetectorDesign:
    boxes = np.vstack([example.resized(settings.input_px)[1] for split in splits for example in split.training])
    sizes = boxes[:, 2:] - boxes[:, :2]
    if settings.preset == "compact":  # it sees each picture turned, too
        sizes = np.vstack([sizes, sizes[:, ::-1]])
    anchors = cluster_anchors(sizes, settings.anchors, np.random.default_rng(settings.seed))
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

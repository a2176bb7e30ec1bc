"""Training a segmenter from start to exported model, and scoring it on held-out photos as it goes."""

import copy
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import AliasChoices, Field
from torch import Tensor

from crackline.errors import UsageError
from crackline.evaluate.scores import Counts, count
from crackline.find.pyramid import Maps, cracks_in, pyramid
from crackline.geometry import Pixels
from crackline.models.card import SegmenterCard, SegmenterCheck, SetRecord, SetScore, Thresholds
from crackline.train import targets as planes
from crackline.train.checkpoint import Log
from crackline.train.crops import Batches
from crackline.train.examples import Example, SplitSet, load_split
from crackline.train.folder import write_card
from crackline.train.labelled_sets import OnWarning
from crackline.train.loop import OnProgress, Run, chosen, decay_groups, ramp
from crackline.train.recipe import Recipe
from crackline.train.steadiness import Move, disagreement
from crackline.train.unet import STRIDE_PX, CompactUNet, UNet
from crackline.train.weights import OnBytes, count_weights, load_weights, onnx_bytes, write_network

_MAX_IMAGES = 40  # of each set
_WINDOW_PX = 1024  # of a larger photo, the part round a crack
_FALSE_PX_PER_MP_THAT_HALVES = 2000


class SegmenterLog(Log):
    kind = "log"  # this name and "recipe" are in the checkpoints of 0.1.0
    settings: Recipe = Field(validation_alias=AliasChoices("settings", "recipe"))
    thresholds: Thresholds = Thresholds()
    history: tuple[SegmenterCheck, ...] = ()


class SegmenterRun(Run):
    """The network being trained, its running average (which is what gets validated) and the best average so far."""

    log: SegmenterLog
    clip_norm = 3.0

    def __init__(self, network: UNet, log: SegmenterLog, sets: Sequence[SplitSet]) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), log)
        self.network, self.average, self.best = network, copy.deepcopy(network), copy.deepcopy(network)
        self.networks |= {"average": self.average, "best": self.best}
        self.optimiser = torch.optim.AdamW(decay_groups(network, 0.04), betas=(0.9, 0.99), fused=True)
        self.recipe, self.sets, self.batches = log.settings, sets, Batches(sets, log.settings)
        self.steps, self.check_every = self.recipe.steps, self.recipe.validate_every

    def learning_rate(self, step: int) -> float:
        return self.recipe.learning_rate * ramp(step, self.steps)

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        """Of (n, h, w, 3) 8-bit pictures."""
        rgb, targets = pictures.to(self.device).permute(0, 3, 1, 2).float(), targets.to(self.device)
        if not self.recipe.steadiness:
            return self.network.loss(self._logits(rgb), targets)
        move = Move.drawn(np.random.default_rng([self.recipe.seed, self.log.step]))
        plain, moved = self._logits(torch.cat([rgb, move.applied(rgb)])).chunk(2)
        views = move.shared(plain), move.undone(moved)
        loss = self.network.loss(torch.cat(views), move.shared(targets).repeat(2, 1, 1, 1))
        return loss + self.recipe.steadiness * disagreement(*views)

    def _logits(self, rgb: Tensor) -> Tensor:
        with self.autocast():
            logits = self.network(rgb.contiguous(memory_format=torch.channels_last))
        return self.network.near_and_body(logits.float().contiguous())

    def learn(self, *batch: Tensor) -> float:
        share = max(0.003, 10 / (self.log.step + 10))
        loss = super().learn(*batch)
        for mean, latest in zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(latest, share)
        return loss

    def check(self, loss: float | None) -> float:
        check = _validate(self.average, self.sets, self.log, loss)
        self.log.history += (check,)
        if chosen(self.log.history, self.recipe.keep_last) is check:
            self.best.load_state_dict(self.average.state_dict())
        return check.score


def train_segmenter(
    recipe: Recipe,
    out: Path,
    *,
    design: type[UNet] = CompactUNet,
    on_progress: OnProgress = lambda _: None,
    on_warning: OnWarning = lambda _: None,
) -> SegmenterCard:
    """Train, or resume the run in `out`, and export the best network there.

    The paper preset's `design` is `crackline.papers.stereo.unet.PaperUNet`.
    """
    if design.preset != recipe.preset:
        raise UsageError(f"the recipe's preset is {recipe.preset}, so give that network as the design")
    if recipe.start == "imagenet" and not design.has_imagenet_weights:
        recipe = recipe.changed(start="random")
    log = SegmenterLog.opened(out, recipe)
    network = design(pretrained=log.begin())
    if earlier := log.earlier_model(SegmenterCard):
        load_weights(network, earlier[0])
        log.thresholds = earlier[1].thresholds
    sets = [load_split(entry, recipe.validation_share, on_warning) for entry in recipe.sets]
    if not any(split.validation for split in sets):
        raise UsageError("training needs pictures from at least two source photos, so that one can be held out")
    log.note_pictures(out, [len(split.training) for split in sets])

    run = SegmenterRun(network, log, sets)
    if earlier and not log.history:
        run.check(None)  # the model to beat
    run.train(out, on_progress)
    card = SegmenterCard(
        preset=recipe.preset,
        weights=count_weights(network),
        thresholds=log.thresholds,
        started_from=log.started_from,
        seed=recipe.seed,
        sets=tuple(
            SetRecord(labels=split.entry.labels, **dict(split.entry.record(len(split.training), len(split.validation))))
            for split in sets
        ),
        chosen=chosen(log.history, recipe.keep_last),
        history=log.history,
    )
    write_network(out, segmenter_onnx(run.best), run.best.state_dict(), _curves(card))
    write_card(card, out, __package__)
    return card


def segmenter_onnx(network: UNet) -> bytes:
    """It gives (1, 2, h, w) 8-bit probabilities."""
    deployed = OnBytes(network, lambda logits: (255 * network.near_and_body(logits).sigmoid()).to(torch.uint8))
    free_axes = {"rgb": {1: "height", 2: "width"}, "near_and_body": {2: "height", 3: "width"}}
    return onnx_bytes(deployed, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), free_axes)


def _curves(card: SegmenterCard) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    steps = [check.step for check in card.history]
    panels = {
        "Loss": {"training_loss": "training crops", "validation_loss": "validation photos"},
        "Validation": {"miou": "two-class mIoU", "score": "selection score"},
    }
    for axes, (title, curves) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for field, label in curves.items():
            axes.plot(steps, [getattr(check, field) for check in card.history], ".-", label=label)
        axes.axvline(card.chosen.step, color="grey", linestyle=":", label="chosen")
        axes.set(title=title, xlabel="step")
        axes.legend()
    return figure


@torch.no_grad()
def _validate(network: UNet, sets: Sequence[SplitSet], log: SegmenterLog, loss: float | None) -> SegmenterCheck:
    """The score is the mean over the sets of: centre-line F1 (averaged with pixel F1 where labels are tight), or, for
    a crack-free set, a figure that falls from 1 as false cracks grow.

    Before the first step there is no training `loss`, and the validation loss stands in.
    """
    network.eval()
    losses, scores, by_set, everything = [], [], {}, Counts()
    for split in (split for split in sets if split.validation):
        tight = split.entry.labels == "tight"
        counts = Counts()
        for example in split.validation[:: -(-len(split.validation) // _MAX_IMAGES)]:
            example_loss, example_counts = _score(network, example, log.thresholds, tight)
            losses.append(example_loss)
            counts += example_counts
        everything += counts
        if counts.has_crack:
            scores.append((counts.line_f1 + counts.f1) / 2 if tight else counts.line_f1)
        else:
            scores.append(1 / (1 + counts.false_line_px_per_mp / _FALSE_PX_PER_MP_THAT_HALVES))
        by_set[split.entry.name] = SetScore(
            f1=round(counts.f1, 4) if tight and counts.has_crack else None,
            line_f1=round(counts.line_f1, 4) if counts.has_crack else None,
            false_line_px_per_mp=round(counts.false_line_px_per_mp),
        )
    return SegmenterCheck(
        step=log.step,
        minutes=log.minutes,
        training_loss=round(fmean(losses) if loss is None else loss, 4),
        validation_loss=round(fmean(losses), 4),
        miou=round(everything.miou, 4),
        score=round(fmean(scores), 4),
        sets=by_set,
    )


def _logits(network: UNet, rgb: Pixels) -> torch.Tensor:
    height, width = rgb.shape[:2]
    padded = np.pad(rgb, ((0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0)), "symmetric")
    batch = torch.from_numpy(padded)[None].to(next(network.parameters()).device).permute(0, 3, 1, 2).float()
    return network.near_and_body(network(batch))[..., :height, :width].cpu()


def _score(network: UNet, example: Example, thresholds: Thresholds, tight: bool) -> tuple[float, Counts]:
    spots = example.crack_spots if len(example.crack_spots) else example.busy_spots
    farthest = np.maximum(np.array(example.mask.shape) - _WINDOW_PX, 0)
    corner = np.clip(spots[len(spots) // 2, ::-1] - _WINDOW_PX // 2, 0, farthest)
    window = tuple(slice(start, start + _WINDOW_PX) for start in corner)
    label = example.mask[window]
    seen: list[torch.Tensor] = []

    def segment(rgb: Pixels) -> Maps:
        seen.append(_logits(network, rgb))
        near, body = (255 * seen[-1][0].sigmoid()).byte().contiguous().numpy()
        return near, body

    picture = np.ascontiguousarray(example.rgb[window])
    predicted = cracks_in(picture, pyramid(picture, segment), thresholds).mask
    targets = planes.blank_targets(label.shape)
    if tight:
        planes.add_tight(targets, label.astype(np.float32))
    else:
        planes.add_loose(targets, np.ascontiguousarray(label))
    if example.doubtful is not None:
        predicted &= ~example.doubtful[window]
    loss = network.loss(seen[0], torch.from_numpy(targets)[None])
    return float(loss), count(predicted, label)

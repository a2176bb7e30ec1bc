"""Training a segmenter from start to exported model, and scoring it on held-out photos as it goes."""

import copy
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import AliasChoices, Field
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from crackline.errors import UsageError
from crackline.find.unet import UNetFinder
from crackline.models.card import (
    JUDGE_WEIGHTS_FILE,
    SegmenterCard,
    SegmenterCheck,
    SetRecord,
    Source,
    Thresholds,
    open_model,
    stride_px,
)
from crackline.train import manifest
from crackline.train.checkpoint import Log, write_checkpoint
from crackline.train.crops import Batches
from crackline.train.examples import SplitSet, load_split
from crackline.train.folder import write_card
from crackline.train.judge import JudgeLog, JudgeNetwork, JudgeRun, close_ups_for
from crackline.train.labelled_sets import OnWarning
from crackline.train.loop import OnProgress, Run, chosen, decay_groups, ramp
from crackline.train.pool import Pool
from crackline.train.recipe import Recipe
from crackline.train.teacher import TeacherUNet, taught
from crackline.train.unet import CompactUNet, DeepUNet, UNet
from crackline.train.validation import held_out_pictures, maps_of, validate
from crackline.train.weights import OnBytes, count_weights, halved, load_weights, onnx_bytes, write_network

_DESIGNS = {design.preset: design for design in (CompactUNet, DeepUNet, TeacherUNet)}
_LEAST_BATCH_FOR_NORMS = 16  # the statistics of fewer crops would unsettle a trained network


class SegmenterLog(Log):
    kind = "log"  # this name and "recipe" are in the checkpoints of 0.1.0
    settings: Recipe = Field(validation_alias=AliasChoices("settings", "recipe"))
    thresholds: Thresholds = Thresholds()
    history: tuple[SegmenterCheck, ...] = ()
    inherited: tuple[Source, ...] = ()
    """What its first weights had learnt from."""
    judge_steps: int = 0
    """That the judge which it holds has had, in all."""


class SegmenterRun(Run):
    """The network being trained, its running average (which is what gets validated) and the best average so far."""

    log: SegmenterLog
    clip_norm = 3.0

    def __init__(self, network: UNet, log: SegmenterLog, sets: Sequence[SplitSet], teacher: UNet | None = None) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), log)
        self.network, self.average, self.best = network, copy.deepcopy(network), copy.deepcopy(network)
        self.networks |= {"average": self.average, "best": self.best}
        self.judge: JudgeNetwork | None = None
        """That of the model which it started from, until `train_judge` has a better one."""
        if log.judge_steps and isinstance(network, CompactUNet):
            self.judge = self.networks["judge"] = JudgeNetwork(network).to(self.device)
        self.optimiser = torch.optim.AdamW(
            decay_groups(network, 0.04, network.slow_part), betas=(0.9, 0.99), fused=True
        )
        self.recipe, self.sets, self.batches = log.settings, sets, Batches(sets, log.settings)
        self.steps, self.check_every = self.recipe.steps, self.recipe.validate_every
        self.teacher = teacher and teacher.to(self.device).to(memory_format=torch.channels_last).eval()
        self._averaged = [
            [each for each in owner.state_dict().values() if each.is_floating_point()]
            for owner in (self.average, network)
        ]
        self.keeps_norms = self.recipe.is_fine_tuning and self.recipe.batch < _LEAST_BATCH_FOR_NORMS
        self.held_out = held_out_pictures(sets, self.recipe)
        self.pool = Pool(self.recipe.batch) if self.recipe.reuse > 1 else None

    def learning_rate(self, step: int) -> float:
        return self.recipe.learning_rate * ramp(step, self.steps)

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        """Of what `Batches` gives."""
        rgb, targets = pictures.to(self.device).permute(0, 3, 1, 2).float(), targets.to(self.device).float()
        if self.teacher:
            with torch.no_grad():
                targets = 255 * taught(targets / 255, self._logits(self.teacher, rgb).sigmoid())
        if self.pool:
            rng = np.random.default_rng([self.recipe.seed, self.log.step, 1])
            rgb, targets = self.pool.mixed_with(rng, rgb, targets)
        logits, targets = self._logits(self.network, rgb), targets / 255
        if self.pool:
            self.pool.note_false_marks(logits.detach().sigmoid(), targets)
        return self.network.loss(logits, targets)

    def _logits(self, network: UNet, rgb: Tensor) -> Tensor:
        with self.autocast():
            logits = network(rgb.contiguous(memory_format=torch.channels_last))
        return network.near_and_body(logits.float().contiguous())

    def learn(self, *batch: Tensor) -> float:
        share = max(0.003, 10 / (self.log.step + 10))
        loss = super().learn(*batch)
        get_ema_multi_avg_fn(1 - share)(*self._averaged, None)
        return loss

    def check(self, loss: float | None) -> float:
        """Before the first step there is no `loss`, and the starting model is scored as it came."""
        check = self._scored(self.average, self.judge, loss)
        self.log.history += (check,)
        if chosen(self.log.history, self.recipe.keep_last) is check:
            self.best.load_state_dict(self.average.state_dict())
        return check.score

    def train_judge(self, out: Path, on_progress: OnProgress) -> None:
        """On what the best U-Net marks. It is kept if the two together then score best."""
        recipe, history = self.recipe, self.log.history
        if self.log.step < self.steps or not isinstance(self.best, CompactUNet):
            return
        best = chosen(history, recipe.keep_last)
        if recipe.steps_of_judge <= max(check.judge_steps for check in history if check.step == best.step):
            return
        folder = out / "judge" / f"after-step-{best.step}"
        log = JudgeLog.opened(folder, recipe.changed(steps=recipe.steps_of_judge))
        log.earlier_steps = log.earlier_steps if log.step else self.log.judge_steps
        torch.manual_seed(recipe.seed)
        judge = copy.deepcopy(self.judge) or JudgeNetwork(self.best)
        close_ups = close_ups_for(log.settings, self.sets, partial(maps_of, self.best))
        JudgeRun(judge, log, close_ups).train(folder, lambda now: on_progress(now._replace(stage="Judge's step")))
        check = self._scored(self.best, judge, best.training_loss)
        self.log.history += (check.model_copy(update={"step": best.step, "judge_steps": log.step}),)
        if chosen(self.log.history, recipe.keep_last) is self.log.history[-1]:
            self.judge = self.networks["judge"] = judge
            self.log.judge_steps = log.earlier_steps + log.step
        write_checkpoint(out, self.log, self.networks, self.optimiser)

    def _scored(self, network: UNet, judge: JudgeNetwork | None, loss: float | None) -> SegmenterCheck:
        judged = judge.judged if judge else None
        found = validate(network, judged, self.held_out, self.log.thresholds, refit=loss is not None)
        return SegmenterCheck(
            step=self.log.step,
            minutes=self.log.minutes,
            training_loss=found.loss if loss is None else round(loss, 4),
            validation_loss=found.loss,
            miou=found.miou,
            score=found.score,
            sets=found.sets,
            verdict=found.thresholds.verdict,
        )


def train_segmenter(
    recipe: Recipe,
    out: Path,
    *,
    design: type[UNet] | None = None,
    on_progress: OnProgress = lambda _: None,
    on_warning: OnWarning = lambda _: None,
) -> SegmenterCard:
    """Train, or resume the run in `out`, and export the best network there.

    The paper preset's `design` is `crackline.papers.stereo.unet.PaperUNet`.
    """
    resumed = SegmenterLog.in_folder(out)
    given, recipe = recipe, recipe.settled(resumed.settings if resumed else None)
    if left_out := [entry.name for entry in given.sets if entry not in recipe.sets]:
        on_warning(f"left out, since there is no --labeller or --teacher: {', '.join(left_out)}")
    design = _DESIGNS.get(str(recipe.preset), design)
    if not design or design.preset != recipe.preset:
        raise UsageError(f"the recipe's preset is {recipe.preset}, so give that network as the design")
    if recipe.crop_px % (stride := stride_px(design.preset)):
        raise UsageError(f"a {design.preset} network needs a --crop-px that is a multiple of {stride}")
    if recipe.start == "imagenet" and not design.encoders:
        recipe = recipe.changed(start="random")
    if not recipe.steps and not recipe.is_fine_tuning:
        raise UsageError("--steps 0 trains the judge alone, so it needs --from a model")
    log = SegmenterLog.opened(out, recipe)
    network = design(pretrained=log.begin())
    if earlier := None if log.history else log.earlier_model(SegmenterCard):
        load_weights(network, earlier[0])
        log.thresholds, log.inherited = earlier[1].thresholds, manifest.of_model(*earlier)
        log.judge_steps = earlier[1].judge_steps
    elif recipe.start == "imagenet":
        log.inherited = manifest.of_encoders(design.encoders)
    teacher, labeller = _teacher(recipe), UNetFinder(recipe.labeller) if recipe.labeller else None
    models = [open_model(model, SegmenterCard) for model in (recipe.teacher, recipe.labeller) if model]
    their_sources = [source for folder, card in models for source in manifest.of_model(folder, card)]
    sets = [load_split(entry, recipe.validation_share, on_warning, labeller) for entry in recipe.sets]
    if not any(split.validation for split in sets):
        raise UsageError("training needs pictures from at least two source photos, so that one can be held out")
    log.note_pictures(out, [len(split.training) for split in sets])

    run = SegmenterRun(network, log, sets, teacher)
    if earlier and run.judge:
        load_weights(run.judge, earlier[0], file=JUDGE_WEIGHTS_FILE)
    if earlier:
        run.check(None)  # the model to beat
        write_checkpoint(out, log, run.networks, run.optimiser)
    run.train(out, on_progress)
    run.train_judge(out, on_progress)
    return _export(run, out, their_sources)


def _teacher(recipe: Recipe) -> UNet | None:
    if recipe.teacher is None:
        return None
    folder, card = open_model(recipe.teacher, SegmenterCard)
    if card.preset not in _DESIGNS:
        raise UsageError(f"{folder} is a {card.preset} model, which cannot teach")
    load_weights(teacher := _DESIGNS[card.preset](), folder)
    return teacher


def _export(run: SegmenterRun, out: Path, teachers_sources: Sequence[Source]) -> SegmenterCard:
    recipe, log, sets = run.recipe, run.log, run.sets
    best = chosen(log.history, recipe.keep_last)
    card = SegmenterCard(
        preset=run.best.preset,
        weights=count_weights(run.best),
        thresholds=log.thresholds.model_copy(update={"verdict": best.verdict or log.thresholds.verdict}),
        started_from=log.started_from,
        seed=recipe.seed,
        sets=tuple(
            SetRecord(labels=split.entry.labels, **dict(split.entry.record(len(split.training), len(split.validation))))
            for split in sets
        ),
        chosen=best,
        history=log.history,
        manifest=tuple(dict.fromkeys([*map(manifest.of_set, recipe.sets), *teachers_sources, *log.inherited])),
        judge_steps=log.judge_steps,
    )
    if run.judge:
        run.judge.write(out)
    weights = halved(run.best)
    write_network(out, None if recipe.preset == "teacher" else segmenter_onnx(run.best), weights, _curves(card))
    write_card(card, out, __package__)
    return card


def segmenter_onnx(network: UNet) -> bytes:
    """It gives (1, 2, h, w) 8-bit probabilities."""
    deployed = OnBytes(network, lambda logits: (255 * network.near_and_body(logits).sigmoid()).to(torch.uint8))
    free_axes = {"rgb": {1: "height", 2: "width"}, "near_and_body": {2: "height", 3: "width"}}
    return onnx_bytes(deployed, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), free_axes)


def _curves(card: SegmenterCard) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    history = [check for check in card.history if not check.judge_steps]
    steps = [check.step for check in history]
    panels = {
        "Loss": {"training_loss": "training crops", "validation_loss": "validation photos"},
        "Validation": {"miou": "two-class mIoU", "score": "selection score"},
    }
    for axes, (title, curves) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for field, label in curves.items():
            axes.plot(steps, [getattr(check, field) for check in history], ".-", label=label)
        axes.axvline(card.chosen.step, color="grey", linestyle=":", label="chosen")
        axes.set(title=title, xlabel="step")
        axes.legend()
    return figure

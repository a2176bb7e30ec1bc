"""Training a segmenter from start to exported model."""

from collections.abc import Callable
from pathlib import Path

import torch
from matplotlib.figure import Figure

from crackline.errors import UsageError
from crackline.models.card import SegmenterCard, SetRecord
from crackline.train.examples import load_split
from crackline.train.export import OnBytes, count_weights, onnx_bytes, write_network
from crackline.train.folder import write_card
from crackline.train.loop import OnProgress, chosen
from crackline.train.recipe import Recipe
from crackline.train.run import SegmenterLog, SegmenterRun
from crackline.train.start import begin, earlier_model, load_weights
from crackline.train.unet import CompactUNet, UNet


def train_segmenter(
    recipe: Recipe,
    out: Path,
    *,
    design: type[UNet] = CompactUNet,
    on_progress: OnProgress = lambda _: None,
    on_warning: Callable[[str], None] = lambda _: None,
) -> SegmenterCard:
    """Train, or resume the run in `out`, and export the best network there.

    The paper preset's `design` is `crackline.papers.stereo.unet.PaperUNet`.
    """
    if design.preset != recipe.preset:
        raise UsageError(f"the recipe's preset is {recipe.preset}, so give that network as the design")
    if recipe.start == "imagenet" and not design.has_imagenet_weights:
        recipe = recipe.changed(start="random")
    log = SegmenterLog.opened(out, recipe)
    network = design(pretrained=begin(log))
    if earlier := earlier_model(log, SegmenterCard):
        load_weights(network, earlier[0])
        log.thresholds = earlier[1].thresholds
    sets = [load_split(entry, recipe.validation_share) for entry in recipe.sets]
    for warning in (warning for split in sets for warning in split.warnings):
        on_warning(warning)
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
            SetRecord(
                training_images=len(split.training),
                validation_images=len(split.validation),
                **split.entry.model_dump(include={"name", "labels", "credit", "terms"}),
            )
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

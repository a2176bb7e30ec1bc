"""Training a screening classifier from start to exported model."""

import dataclasses
import io
import json
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from jinja2 import Environment, PackageLoader
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from crackline.errors import UsageError
from crackline.io.atomic import write_atomic
from crackline.models.card import CARD_FILE, NETWORK_FILE
from crackline.papers.stereo.screen import ClassifierCard, PatchSet
from crackline.papers.stereo.train_classifier.fit import SCHEDULES, accuracy, fit
from crackline.papers.stereo.train_classifier.network import Classifier, Preset
from crackline.papers.stereo.train_classifier.patches import read_patches
from crackline.train.run import CHECKPOINT_FILE

_CHECKPOINT_STEPS = 100
_VALIDATION_SHARE = 0.1


def train_classifier(
    folders: Sequence[Path],
    out: Path,
    *,
    preset: Preset = "compact",
    shares: Sequence[float] = (),
    credits: Sequence[str] = (),
    epochs: float | None = None,
    side_px: int = 224,
    pretrained: bool = True,
    seed: int = 0,
    minutes: float | None = None,
    on_progress: Callable[[int, int, float], None] = lambda *_: None,
) -> ClassifierCard:
    """Train on folders that hold `crack/` and `none/`, to the last epoch or for `minutes`, and export into `out`.

    `shares` says how often each folder is drawn from, and `credits` whose it is and on what terms. A checkpoint in
    `out` is resumed. `on_progress` gets the step, the last step and the recent mean loss.
    """
    if any(given and len(given) != len(folders) for given in (shares, credits)) or not all(s > 0 for s in shares):
        raise UsageError("give one positive share, and one credit, for each folder, or none at all")
    schedule = dataclasses.replace(SCHEDULES[preset], epochs=epochs or SCHEDULES[preset].epochs, seed=seed)
    if not pretrained:
        schedule = dataclasses.replace(schedule, frozen_stages=0)
    resumed = (out / CHECKPOINT_FILE).exists()
    if not resumed and out.exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty and holds no checkpoint. Choose a new folder for the model")
    # EfficientNetV2 is trained on smaller pictures than it is run on. Ours then sees a 256 px tile unshrunk.
    run_side_px = side_px * 8 // 7 if preset == "compact" else side_px
    training = [read_patches(folder, side_px).split(_VALIDATION_SHARE)[0] for folder in folders]
    run = json.dumps([preset, side_px, pretrained, seed, list(shares), [len(patches) for patches in training]])

    torch.manual_seed(seed)
    try:
        network = Classifier(preset, pretrained=pretrained and not resumed, warm=preset == "compact")
    except OSError as error:
        raise UsageError(f"the ImageNet weights could not be downloaded ({error}). Try --no-pretrained") from error
    step = _resume(network, run, out) if resumed else 0
    last_step, began, losses = schedule.steps(training), time.monotonic(), []
    for loss in fit(network, training, shares or [len(patches) for patches in training], schedule, step):
        step += 1
        losses.append(loss)
        out_of_time = minutes is not None and time.monotonic() - began > 60 * minutes
        if out_of_time or step % _CHECKPOINT_STEPS == 0 or step == last_step:
            tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
            write_atomic(out / CHECKPOINT_FILE, save(tensors, {"run": run, "step": str(step)}))
            on_progress(step, last_step, float(np.mean(losses[-_CHECKPOINT_STEPS:])))
        if out_of_time:
            break
    validation = [read_patches(folder, run_side_px).split(_VALIDATION_SHARE)[1] for folder in folders]
    card = ClassifierCard(
        preset=preset,
        side_px=run_side_px,
        weights=sum(weight.numel() for weight in network.parameters()),
        started_from="timm's ImageNet weights (Apache-2.0)" if pretrained else "random weights",
        seed=seed,
        steps=step,
        sets=tuple(
            PatchSet(
                name="/".join(folder.resolve().parts[-2:]),
                training_patches=len(learnt),
                validation_patches=len(held_out),
                validation_accuracy=round(accuracy(network, held_out), 4),
                credit=credit,
            )
            for folder, learnt, held_out, credit in zip(
                folders, training, validation, credits or ["not stated"] * len(folders), strict=True
            )
        ),
    )
    _export(network, card, out)
    return card


def _resume(network: Classifier, run: str, out: Path) -> int:
    try:
        with safe_open(out / CHECKPOINT_FILE, "pt") as file:
            if file.metadata().get("run") != run:
                raise UsageError(f"{out} holds a run with other settings. Repeat its command, or choose a new folder")
            network.load_state_dict({name: file.get_tensor(name) for name in list(file.keys())})
            return int(file.metadata()["step"])
    except SafetensorError as error:
        raise UsageError(f"{out / CHECKPOINT_FILE}: damaged checkpoint: {error}") from error


class _Deployed(nn.Module):
    """(1, side, side, 3) 8-bit RGB to the probability of a crack."""

    def __init__(self, network: Classifier) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.network(rgb.permute(0, 3, 1, 2).float())
        return logits.softmax(1)[:, 1]


def _export(network: Classifier, card: ClassifierCard, out: Path) -> None:
    stream = io.BytesIO()
    example = torch.zeros(1, card.side_px, card.side_px, 3, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(_Deployed(network).cpu().eval(), (example,), stream, opset_version=18, dynamo=False)  # type: ignore[arg-type]
    write_atomic(out / NETWORK_FILE, stream.getvalue())
    templates = Environment(loader=PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True)
    write_atomic(out / "MODEL_CARD.md", templates.get_template("model_card.md.jinja").render(card=card))
    write_atomic(out / CARD_FILE, card.model_dump_json(indent=1) + "\n")

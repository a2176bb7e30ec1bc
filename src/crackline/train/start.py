"""A network's first weights: what `--from` means, for every kind of network."""

from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from crackline.errors import UsageError
from crackline.models.card import WEIGHTS_FILE, CardT, open_model
from crackline.train.checkpoint import Log


def backbone(name: str, pretrained: bool, **options: Any) -> nn.Module:
    """One of timm's networks."""
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except OSError as error:
        raise UsageError(f"the ImageNet weights could not be downloaded ({error}). Choose another --from") from error


def begin(log: Log) -> bool:
    """Seed the network that is about to be built. Returns whether it must download its ImageNet weights."""
    torch.manual_seed(log.settings.seed)
    if log.settings.start == "imagenet":
        log.started_from = "timm's ImageNet weights (Apache-2.0)"
    return log.settings.start == "imagenet" and not log.step


def earlier_model(log: Log, card_type: type[CardT], model: str | Path | None = None) -> tuple[Path, CardT] | None:
    """The model that a new run starts from, if it does. A run that resumes needs it no longer."""
    if log.step or not log.settings.is_fine_tuning:
        return None
    model = model or log.settings.start
    folder, card = open_model(model, card_type)
    theirs, ours = getattr(card, "preset", None), getattr(log.settings, "preset", None)
    if theirs != ours:
        raise UsageError(f"{model} is a {theirs} model, so it cannot start a {ours} one")
    log.started_from = f"the bundled {card.kind}" if model == "bundled" else f"the model {folder.resolve().name}"
    return folder, card


def load_weights(network: nn.Module, folder: Path, prefix: str = "") -> None:
    """From a model's folder. With a prefix, `network` is that part of the stored one."""
    if not (path := folder / WEIGHTS_FILE).exists():
        raise UsageError(f"{folder} has no {WEIGHTS_FILE}, so it can be run but not trained further")
    try:
        weights = load_file(path)
        network.load_state_dict({key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)})
    except (SafetensorError, RuntimeError) as error:
        raise UsageError(f"{path}: damaged, or it does not fit these settings: {error}") from error

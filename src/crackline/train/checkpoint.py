"""A run's checkpoint: its log, its networks and its optimiser's state, in one file with no pickle."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from crackline.errors import UsageError
from crackline.io.atomic import write_atomic
from crackline.models.card import CardT, open_model
from crackline.train.folder import refuse_used_folder
from crackline.train.settings import RunSettings

CHECKPOINT_FILE = "checkpoint.safetensors"
_FREE_TO_CHANGE = {"steps", "judge_steps", "epochs", "minutes", "device"}


class Log(BaseModel):
    """All of a run's state but its tensors, and what `--from` means for every kind of network."""

    kind: ClassVar[str]
    settings: RunSettings
    started_from: str = "random weights"
    pictures: list[int] = []
    """How many it trains on, of each set."""
    step: int = 0
    minutes: float = 0
    losses: list[float] = []
    """Since the last check."""

    @classmethod
    def stored(cls, metadata: Mapping[str, str]) -> Self:
        return cls.model_validate_json(metadata[cls.kind])

    @classmethod
    def in_folder(cls, out: Path) -> Self | None:
        if not (path := out / CHECKPOINT_FILE).exists():
            return None
        try:
            with safe_open(path, "pt") as file:
                return cls.stored(file.metadata() or {})
        except KeyError as error:
            raise UsageError(f"{path}: this checkpoint is of another kind of model. Choose a new folder") from error
        except (SafetensorError, ValueError) as error:
            raise UsageError(f"{path}: damaged checkpoint: {error}") from error

    @classmethod
    def opened(cls, out: Path, settings: RunSettings) -> Self:
        """That of the checkpoint in `out`, if it has these settings; or a new one, if `out` is unused."""
        if not (log := cls.in_folder(out)):
            refuse_used_folder(out)
            return cls(settings=settings)
        before, now = log.settings.model_dump(mode="json"), settings.model_dump(mode="json")
        if changed := [name for name in log.settings.model_fields_set - _FREE_TO_CHANGE if before[name] != now[name]]:
            raise _another_run(out, ", ".join(sorted(changed)).replace("start", "first weights"))
        log.settings = settings
        return log

    def begin(self) -> bool:
        """Seed the network that is about to be built. Returns whether it must download its ImageNet weights."""
        torch.manual_seed(self.settings.seed)
        if self.settings.start == "imagenet":
            self.started_from = "timm's ImageNet weights (Apache-2.0)"
        return self.settings.start == "imagenet" and not self.step

    def earlier_model(
        self, card_type: type[CardT], model: str | Path | None = None, other_preset: str | None = None
    ) -> tuple[Path, CardT] | None:
        """The model that a new run starts from, if it does. A run that resumes needs it no longer."""
        if self.step or not self.settings.is_fine_tuning:
            return None
        model = model or self.settings.start
        folder, card = open_model(model, card_type)
        theirs, ours = getattr(card, "preset", None), getattr(self.settings, "preset", None)
        if theirs not in (ours, other_preset or ours):
            raise UsageError(f"{model} is a {theirs} model, so it cannot start a {ours} one")
        self.started_from = f"the bundled {card.kind}" if model == "bundled" else f"the model {folder.resolve().name}"
        return folder, card

    def note_pictures(self, out: Path, counts: list[int]) -> None:
        if self.pictures and self.pictures != counts:
            raise _another_run(out, "pictures")
        self.pictures = counts


def _another_run(out: Path, difference: str) -> UsageError:
    return UsageError(f"{out} holds a run with other {difference}. Repeat its command, or choose a new folder")


def write_checkpoint(out: Path, log: Log, networks: Mapping[str, nn.Module], optimiser: Optimizer) -> None:
    states = {name: network.state_dict() for name, network in networks.items()}
    states |= {str(index): state for index, state in optimiser.state_dict()["state"].items()}
    flat = {f"{owner}/{key}": value.cpu().contiguous() for owner in states for key, value in states[owner].items()}
    write_atomic(out / CHECKPOINT_FILE, save(flat, {log.kind: log.model_dump_json()}))


def restore(out: Path, networks: Mapping[str, nn.Module], optimiser: Optimizer) -> None:
    states: dict[str, dict[str, Tensor]] = defaultdict(dict)  # by a network's name, or a weight's number
    for name, tensor in load_file(out / CHECKPOINT_FILE).items():
        owner, _, key = name.rpartition("/")
        states[owner or "network"][key] = tensor.clone()  # a classifier's of 0.1.0 names no owner
    for name, network in networks.items():
        network.load_state_dict(states.pop(name))
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {int(index): each for index, each in states.items()}})
    for weight, state in optimiser.state.items():
        for key in state.keys() - {"step"}:  # a fused optimiser assumes the weight's memory layout
            state[key] = torch.empty_like(weight).copy_(state[key])

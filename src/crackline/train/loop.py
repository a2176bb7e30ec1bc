"""The one training loop. Each kind of network is a `Run`, which says what its batches, loss and checks are."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from crackline.errors import UsageError
from crackline.models.card import Checked
from crackline.train.checkpoint import CHECKPOINT_FILE, Log, restore, write_checkpoint

CheckT = TypeVar("CheckT", bound=Checked)
_SLOW_PACE = 0.03


class Progress(NamedTuple):
    step: int
    steps: int
    loss: float
    """The mean since the last report."""
    score: float | None
    """On held-out photos, for a network that is scored as it trains."""
    stage: str = "Step"


OnProgress = Callable[[Progress], None]


class Run(ABC):
    """A step may depend on the seed, its own number and what the checkpoint holds, and on nothing else.

    That is why a run that is stopped and resumed ends exactly where an unbroken one does.
    """

    optimiser: torch.optim.Optimizer
    batches: Any
    """Indexed by the step. Its arrays reach `loss` as tensors."""
    steps: int
    check_every: int
    clip_norm: float | None = None
    keeps_norms = False
    """Whether batch norms keep the statistics that they came with."""

    def __init__(self, network: nn.Module, log: Log) -> None:
        self.log = log
        self.device = choose_device(log.settings.device)
        self.networks = {"network": network.to(self.device)}
        """All that the checkpoint keeps."""
        torch.set_flush_denormal(True)

    @abstractmethod
    def loss(self, *batch: Any) -> Tensor: ...

    @abstractmethod
    def learning_rate(self, step: int) -> float: ...

    def check(self, loss: float) -> float | None:
        """Score the network on held-out photos, if the run does. `loss` is the mean since the last check."""
        return None

    def learn(self, *batch: Any) -> float:
        """One step. Returns its loss."""
        network, step = self.networks["network"].train(), self.log.step
        if self.keeps_norms:
            for layer in network.modules():
                layer.training &= not isinstance(layer, nn.BatchNorm2d)
        torch.manual_seed(self.log.settings.seed + step)  # for dropout, and a detector's sampling
        for group in self.optimiser.param_groups:
            group["lr"] = self.learning_rate(step) * group.get("pace", 1)
        loss = self.loss(*batch)
        if not loss.isfinite():
            raise UsageError(f"training diverged at step {step}. Lower the learning rate, and choose a new folder")
        self.optimiser.zero_grad()
        loss.backward()
        if self.clip_norm:
            nn.utils.clip_grad_norm_(network.parameters(), self.clip_norm, foreach=self.device.type != "mps")
        self.optimiser.step()
        self.log.step += 1
        return loss.item()

    def remaining_batches(self) -> Iterable[Sequence[Any]]:
        workers = max(1, torch.get_num_threads() - 1) if self.device.type != "cpu" else 0
        return DataLoader(self.batches, None, sampler=range(self.log.step, self.steps), num_workers=workers)

    def train(self, out: Path, on_progress: OnProgress) -> None:
        """From the checkpoint in `out`, if there is one, to the last step or for the settings' minutes."""
        log, limit = self.log, self.log.settings.minutes
        if (out / CHECKPOINT_FILE).exists():
            restore(out, self.networks, self.optimiser)
        began, minutes_before = time.monotonic(), log.minutes
        for batch in self.remaining_batches():
            log.losses.append(self.learn(*batch))
            spent = (time.monotonic() - began) / 60
            log.minutes = round(minutes_before + spent, 2)
            is_due, is_out_of_time = log.step % self.check_every == 0, limit is not None and spent >= limit
            progress = self._checked() if is_due or log.step == self.steps else None
            if progress or is_out_of_time:
                write_checkpoint(out, log, self.networks, self.optimiser)
            if progress:
                on_progress(progress)
            if is_out_of_time:
                break
        if log.losses:  # after the checkpoint, which must not hold a check that an unbroken run would not make
            on_progress(self._checked())

    def _checked(self) -> Progress:
        loss = fmean(self.log.losses)
        self.log.losses.clear()
        return Progress(self.log.step, self.steps, loss, self.check(loss))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device))


def choose_device(name: str | None) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [device for device in present if present[device]]
    if name and name not in usable:
        raise UsageError(f"torch finds no {name} device. Usable here: {', '.join(usable)}")
    return torch.device(name or usable[0])


def has_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks it, emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def ramp(step: int, steps: int) -> float:
    """A factor on the learning rate that rises over the first steps, and falls over the last 70%."""
    return min(1, (step + 1) / min(100, 0.1 * steps), (steps - step) / (0.7 * steps))


def decay_groups(network: nn.Module, decay: float, slow_part: str | None = None) -> list[dict[str, Any]]:
    """An optimiser's groups. Biases and norms do not decay, and weights whose names begin with `slow_part` creep."""
    groups: dict[tuple[bool, bool], list[Tensor]] = {(True, False): [], (False, False): []}
    for name, weight in network.named_parameters():
        groups.setdefault((weight.ndim > 1, bool(slow_part and name.startswith(slow_part))), []).append(weight)
    return [
        {"params": weights, "weight_decay": decay * decays, "pace": _SLOW_PACE if is_slow else 1}
        for (decays, is_slow), weights in groups.items()
    ]


def chosen(history: Sequence[CheckT], keep_last: bool) -> CheckT:
    """The check whose weights are exported. Of two that score alike, the later."""
    return history[-1] if keep_last else max(reversed(history), key=lambda check: check.score)

"""The state of a detector's training, and its checkpoint."""

import copy
from pathlib import Path

import torch
from pydantic import BaseModel

from crackline.errors import UsageError
from crackline.geometry import Floats, Pixels
from crackline.io.labels.shapes import Boxes
from crackline.papers.tunnel.cards import DataRecord, DetectorDesign, DetectorProgress
from crackline.papers.tunnel.train_detector.network import Detector
from crackline.papers.tunnel.train_detector.settings import DetectorSettings
from crackline.train.checkpoint import read_checkpoint, restore, write_checkpoint
from crackline.train.run import CHECKPOINT_FILE


class Log(BaseModel):
    settings: DetectorSettings
    design: DetectorDesign
    sets: tuple[DataRecord, ...]
    started_from: str
    settled_stages: int
    steps: int
    step: int = 0
    history: list[DetectorProgress] = []


def learning_rate(settings: DetectorSettings, step: int, steps: int) -> float:
    """The paper's falls tenfold after each third of the run (10 of its 30 epochs). The compact one ramps."""
    if settings.preset == "paper":
        return settings.learning_rate * 0.1 ** (3 * step // steps)
    return settings.learning_rate * min(1, (step + 1) / min(100, 0.1 * steps), (steps - step) / (0.7 * steps))


class Run:
    """The network being trained, and the best that validation has seen of it."""

    def __init__(self, network: Detector, log: Log) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network, self.log = network.to(self.device), log
        settings = log.settings
        self.optimiser: torch.optim.Optimizer
        if settings.preset == "paper":
            self.optimiser = torch.optim.SGD(
                network.parameters(), momentum=settings.momentum, weight_decay=settings.weight_decay, fused=True
            )
        else:
            network.settle(log.settled_stages)
            network.rcnn.backbone.mixed_precision = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
            groups = [
                {"params": [each for each in network.parameters() if (each.ndim > 1) == decays], "weight_decay": decay}
                for decays, decay in ((True, settings.weight_decay), (False, 0.0))
            ]
            self.optimiser = torch.optim.AdamW(groups, betas=(settings.momentum, 0.99), foreach=True)
        self.best: Detector = copy.deepcopy(network)

    def learn(self, pictures: Pixels, boxes: list[Boxes]) -> float:
        """One step. Returns Eq 4's sum."""
        torch.manual_seed(self.log.settings.seed + self.log.step)  # anchors and RoIs are sampled
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate(self.log.settings, self.log.step, self.log.steps)
        losses = self.network.train().losses(
            torch.from_numpy(pictures).to(self.device),
            [torch.tensor(each, dtype=torch.float32, device=self.device) for each in boxes],
        )
        loss = torch.stack(list(losses.values())).sum()
        if not loss.isfinite():
            raise UsageError(f"training diverged at step {self.log.step}. Lower the learning rate")
        self.optimiser.zero_grad()
        loss.backward()
        if self.log.settings.preset == "compact":
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 3.0, foreach=True)
        self.optimiser.step()
        self.log.step += 1
        return loss.item()

    @torch.no_grad()
    def detect(self, network: Detector, picture: Pixels) -> tuple[Boxes, Floats]:
        boxes, confidence = network.eval()(torch.tensor(picture, device=self.device))
        return boxes.cpu().numpy(), confidence.cpu().numpy()

    @property
    def chosen(self) -> DetectorProgress:
        """The paper keeps its last epoch."""
        if self.log.settings.preset == "paper":
            return self.log.history[-1]
        return max(reversed(self.log.history), key=lambda progress: progress.score)

    def record(self, progress: DetectorProgress) -> None:
        self.log.history.append(progress)
        if self.chosen is progress:
            self.best.load_state_dict(self.network.state_dict())

    @property
    def _networks(self) -> dict[str, Detector]:
        return {"network": self.network, "best": self.best}

    def save(self, folder: Path) -> None:
        write_checkpoint(folder / CHECKPOINT_FILE, self._networks, self.optimiser, "detector", self.log)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        log, states = read_checkpoint(folder / CHECKPOINT_FILE, "detector", Log)
        run = cls(Detector(log.design), log)
        restore(run._networks, run.optimiser, states)
        return run

"""Training a screening classifier from start to exported model. The attention study shares its run."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crackline.errors import UsageError
from crackline.papers.stereo.screen import ClassifierCard, PatchSet
from crackline.papers.stereo.train_classifier.network import Classifier
from crackline.papers.stereo.train_classifier.patches import Batches, Patches, read_patches
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings, Schedule
from crackline.train.checkpoint import Log
from crackline.train.folder import write_card
from crackline.train.loop import OnProgress, Run
from crackline.train.weights import OnBytes, count_weights, load_weights, onnx_bytes, write_network

_VALIDATION_SHARE = 0.1


class ClassifierLog(Log):
    kind = "classifier"
    settings: ClassifierSettings

    @classmethod
    def stored(cls, metadata: Mapping[str, str]) -> Self:
        if "run" not in metadata:
            return super().stored(metadata)
        preset, side_px, pretrained, seed, share, pictures = json.loads(metadata["run"])  # as 0.1.0 wrote it
        start = "imagenet" if pretrained else "random"
        settings = ClassifierSettings(start=start, preset=preset, side_px=side_px, seed=seed, share=share)
        return cls(settings=settings, pictures=pictures, step=int(metadata["step"]))


def cosine_factor(progress: float, floor: float = 0.01) -> float:
    """Eq 9, as a multiplier of the first learning rate. `progress` is its x / 50.

    >>> cosine_factor(0), round(cosine_factor(0.5), 3), cosine_factor(1)
    (1.0, 0.505, 0.01)
    """
    return (1 + math.cos(math.pi * progress)) / 2 * (1 - floor) + floor


class ClassifierRun(Run):
    check_every = 100

    def __init__(self, network: Classifier, log: ClassifierLog, sets: Sequence[Patches], schedule: Schedule) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), log)
        self.network, self.schedule = network, schedule
        self.frozen = network.stages[: schedule.frozen_stages].requires_grad_(False)
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        if schedule.optimiser == "sgd":
            self.optimiser = torch.optim.SGD(weights, momentum=0.9, weight_decay=1e-4, foreach=True)
        else:
            self.optimiser = torch.optim.AdamW(weights, weight_decay=0.02 * (schedule.optimiser == "adamw"), fused=True)
        sizes = [len(patches) for patches in sets]
        self.batches = Batches(sets, log.settings.share or sizes, schedule, log.settings.seed)
        self.steps = max(1, round(schedule.epochs * sum(sizes) / schedule.batch))

    def learning_rate(self, step: int) -> float:
        factor = cosine_factor(step / self.steps) if self.schedule.cosine else 1
        return self.schedule.learning_rate * factor * min(1, (step + 1) / (self.schedule.warm_up_steps + 1))

    def loss(self, rgb: Tensor, cracked: Tensor) -> Tensor:
        self.frozen.eval()
        return functional.cross_entropy(self._logits(rgb), cracked)

    def _logits(self, rgb: Tensor) -> Tensor:
        with self.autocast():
            logits: Tensor = self.network(rgb.to(self.device).permute(0, 3, 1, 2).float())
        return logits.float().cpu()

    @torch.no_grad()
    def accuracy(self, patches: Patches) -> float:
        """Eq 10."""
        self.network.eval()
        called = torch.cat([self._logits(part).argmax(1) for part in torch.from_numpy(patches.rgb).split(16)])
        return float(np.mean(called.numpy() == patches.cracked))


def train_classifier(
    folders: Sequence[Path],
    out: Path,
    settings: ClassifierSettings,
    *,
    credits: Sequence[str] = (),
    on_progress: OnProgress = lambda _: None,
) -> ClassifierCard:
    """Train on folders that hold `crack/` and `none/`, or resume the run in `out`, and export there.

    `credits` says whose each folder is, and on what terms.
    """
    if any(given and len(given) != len(folders) for given in (settings.share, credits)):
        raise UsageError("give one share, and one credit, for each folder, or none at all")
    log, is_compact = ClassifierLog.opened(out, settings), settings.preset == "compact"
    network = Classifier(settings.preset, pretrained=log.begin(), warm=is_compact)
    if earlier := log.earlier_model(ClassifierCard):
        load_weights(network, earlier[0])
    training = [read_patches(folder, settings.side_px).split(_VALIDATION_SHARE)[0] for folder in folders]
    log.note_pictures(out, [len(patches) for patches in training])

    run = ClassifierRun(network, log, training, settings.schedule)
    run.train(out, on_progress)
    # EfficientNetV2 is trained on smaller pictures than it is run on. Ours then sees a 256 px tile unshrunk.
    side_px = settings.side_px * 8 // 7 if is_compact else settings.side_px
    validation = [read_patches(folder, side_px).split(_VALIDATION_SHARE)[1] for folder in folders]
    sets = [
        PatchSet(
            name="/".join(folder.resolve().parts[-2:]),
            training_patches=len(training[index]),
            validation_patches=len(validation[index]),
            validation_accuracy=round(run.accuracy(validation[index]), 4),
            credit=credits[index] if credits else "not stated",
        )
        for index, folder in enumerate(folders)
    ]
    card = ClassifierCard(
        preset=settings.preset,
        side_px=side_px,
        weights=count_weights(network),
        started_from=log.started_from,
        seed=settings.seed,
        steps=log.step,
        sets=sets,
    )
    deployed = OnBytes(network, lambda logits: logits.softmax(1)[:, 1])
    example = torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8)
    write_network(out, onnx_bytes(deployed, example, {"rgb": {}, "crack": {}}), network.state_dict())
    write_card(card, out, __package__)
    return card

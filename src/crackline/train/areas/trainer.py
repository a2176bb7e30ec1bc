"""Training the area network from start to exported model."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from crackline.errors import UsageError
from crackline.evaluate.areas import AreaScores
from crackline.find.areas import areas_in
from crackline.geometry import Pixels
from crackline.io.photos import Photo
from crackline.models.area_card import AreaCard, AreaCheck
from crackline.models.card import Source
from crackline.train import manifest
from crackline.train.areas.crops import AreaBatches, AreaSplit, load_areas
from crackline.train.areas.network import AreaNet, area_loss, area_onnx, probabilities
from crackline.train.areas.recipe import AreaRecipe
from crackline.train.checkpoint import Log
from crackline.train.folder import write_card
from crackline.train.labelled_sets import OnWarning
from crackline.train.loop import OnProgress, Run, decay_groups, ramp
from crackline.train.teacher import CONTEXT_ENCODER
from crackline.train.weights import count_weights, load_weights, write_network


class AreaLog(Log):
    kind = "areas"
    settings: AreaRecipe
    latest: AreaCheck | None = None
    inherited: tuple[Source, ...] = ()


class AreaRun(Run):
    """The last step is kept: on a few dozen held-out photos, one patch decides which step scores best."""

    log: AreaLog
    clip_norm = 1.0

    def __init__(self, network: AreaNet, log: AreaLog, sets: Sequence[AreaSplit]) -> None:
        super().__init__(network, log)
        self.network, self.recipe, self.sets = network, log.settings, sets
        self.optimiser = torch.optim.AdamW(decay_groups(network, 0.05, "context."), fused=True)
        self.batches = AreaBatches(sets, self.recipe)
        self.steps, self.check_every = self.recipe.steps, self.recipe.validate_every

    def learning_rate(self, step: int) -> float:
        return self.recipe.learning_rate * ramp(step, self.steps)

    def loss(self, pictures: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        return area_loss(self._logits(pictures), labels.to(self.device), weights.to(self.device))

    def _logits(self, pictures: Tensor) -> Tensor:
        with self.autocast():
            logits: Tensor = self.network(pictures.to(self.device).permute(0, 3, 1, 2).float())
        return logits.float()

    def _maps(self, rgb: Pixels) -> Pixels:
        return probabilities(self._logits(torch.from_numpy(rgb)[None]))[0].contiguous().cpu().numpy()

    @torch.no_grad()
    def check(self, loss: float) -> float:
        self.network.eval()
        scores = AreaScores(self.recipe.kinds)
        for rgb, labels in (example for split in self.sets for example in split.validation):
            scores.add(areas_in(Photo(rgb), self.recipe.side_px, self.recipe.sure, self._maps).labels, labels)
        iou, marked = {kind: round(value, 4) for kind, value in scores.iou.items()}, scores.sound_share_marked
        self.log.latest = AreaCheck(
            step=self.log.step,
            minutes=self.log.minutes,
            score=round(fmean(iou.values() or [0]), 4),
            iou=iou,
            sound_share_marked=marked and round(marked, 5),
        )
        return self.log.latest.score


def train_areas(
    recipe: AreaRecipe, out: Path, *, on_progress: OnProgress = lambda _: None, on_warning: OnWarning = lambda _: None
) -> AreaCard:
    """Train, or resume the run in `out`, and export the network there."""
    log = AreaLog.opened(out, recipe)
    sets = [load_areas(entry, recipe, on_warning) for entry in recipe.sets]
    if not any(split.validation for split in sets):
        raise UsageError("training needs pictures from at least two source photos, so that one can be held out")
    log.note_pictures(out, [len(split.training) for split in sets])
    network = AreaNet(len(recipe.kinds), recipe.side_px, recipe.blocks, pretrained=log.begin())
    if earlier := log.earlier_model(AreaCard):
        if earlier[1].kinds != recipe.kinds:
            raise UsageError(
                f"{earlier[0]} finds {', '.join(earlier[1].kinds)}, so it cannot start a model of other kinds"
            )
        load_weights(network, earlier[0])
        log.inherited = earlier[1].manifest
    elif recipe.start == "imagenet":
        log.started_from, log.inherited = "DINOv2's weights (Apache-2.0)", manifest.of_encoders([CONTEXT_ENCODER])
    run = AreaRun(network, log, sets)
    run.train(out, on_progress)
    return export(run, out)


def export(run: AreaRun, out: Path) -> AreaCard:
    recipe, log = run.recipe, run.log
    assert log.latest
    card = AreaCard(
        kinds=recipe.kinds,
        side_px=recipe.side_px,
        sure=recipe.sure,
        weights=count_weights(run.network),
        started_from=log.started_from,
        seed=recipe.seed,
        sets=tuple(split.entry.record(len(split.training), len(split.validation)) for split in run.sets),
        chosen=log.latest,
        manifest=tuple(dict.fromkeys([*map(manifest.of_set, recipe.sets), *log.inherited])),
    )
    write_network(out, area_onnx(run.network, recipe.side_px), run.network.state_dict())
    write_card(card, out, __package__)
    return card

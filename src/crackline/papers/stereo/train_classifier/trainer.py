"""Training a screening classifier from start to exported model."""

from collections.abc import Sequence
from pathlib import Path

import torch

from crackline.errors import UsageError
from crackline.papers.stereo.screen import ClassifierCard, PatchSet
from crackline.papers.stereo.train_classifier.network import Classifier
from crackline.papers.stereo.train_classifier.patches import read_patches
from crackline.papers.stereo.train_classifier.run import ClassifierLog, ClassifierRun
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings
from crackline.train.export import OnBytes, count_weights, onnx_bytes, write_network
from crackline.train.folder import write_card
from crackline.train.loop import OnProgress
from crackline.train.start import begin, earlier_model, load_weights

_VALIDATION_SHARE = 0.1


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
    network = Classifier(settings.preset, pretrained=begin(log), warm=is_compact)
    if earlier := earlier_model(log, ClassifierCard):
        load_weights(network, earlier[0])
    training = [read_patches(folder, settings.side_px).split(_VALIDATION_SHARE)[0] for folder in folders]
    log.note_pictures(out, [len(patches) for patches in training])

    run = ClassifierRun(network, log, training, settings.schedule)
    run.train(out, on_progress)
    # EfficientNetV2 is trained on smaller pictures than it is run on. Ours then sees a 256 px tile unshrunk.
    side_px = settings.side_px * 8 // 7 if is_compact else settings.side_px
    validation = [read_patches(folder, side_px).split(_VALIDATION_SHARE)[1] for folder in folders]
    card = ClassifierCard(
        preset=settings.preset,
        side_px=side_px,
        weights=count_weights(network),
        started_from=log.started_from,
        seed=settings.seed,
        steps=log.step,
        sets=tuple(
            PatchSet(
                name="/".join(folder.resolve().parts[-2:]),
                training_patches=len(learnt),
                validation_patches=len(held_out),
                validation_accuracy=round(run.accuracy(held_out), 4),
                credit=credit,
            )
            for folder, learnt, held_out, credit in zip(
                folders, training, validation, credits or ["not stated"] * len(folders), strict=True
            )
        ),
    )
    deployed = OnBytes(network, lambda logits: logits.softmax(1)[:, 1])
    example = torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8)
    write_network(out, onnx_bytes(deployed, example, {"rgb": {}, "crack": {}}), network.state_dict())
    write_card(card, out, __package__)
    return card

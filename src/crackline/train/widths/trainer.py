"""Training the width network from start to calibrated model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from jinja2 import Environment, PackageLoader

from crackline.evaluate.gauge import calibrated, read_profiles
from crackline.io.atomic import write_atomic
from crackline.measure.reader import WidthReader
from crackline.models.card import CARD_FILE, NETWORK_FILE
from crackline.models.runtime import OnnxNetwork
from crackline.models.width_card import BackgroundRecord, Calibration, WidthCard
from crackline.train.labelled_sets import refuse_used_folder
from crackline.train.run import CHECKPOINT_FILE
from crackline.train.widths.examples import OPEN_BACKGROUNDS, read_backgrounds
from crackline.train.widths.network import onnx_bytes
from crackline.train.widths.run import Log, Run

PROFILES_FILE = "gauge-profiles.csv"
_STEPS_A_CHECKPOINT = 500


def train_widths(
    data: Path, out: Path, steps: int, seed: int = 0, on_progress: Callable[[int, float], None] = lambda *_: None
) -> WidthCard:
    """`data` is laid out as docs/data.md says. A checkpoint in `out` is resumed. Progress is the step and its loss."""
    if not (out / CHECKPOINT_FILE).exists():
        refuse_used_folder(out)
    profiles = read_profiles(data / PROFILES_FILE)
    backgrounds = {source: read_backgrounds(data, source) for source in OPEN_BACKGROUNDS}
    torch.set_flush_denormal(True)
    run = Run(out, [patch for patches in backgrounds.values() for patch in patches], Log(steps=steps, seed=seed))
    while run.log.step < steps:
        losses = [run.learn() for _ in range(min(_STEPS_A_CHECKPOINT, steps - run.log.step))]
        run.save()
        on_progress(run.log.step, float(np.mean(losses)))
    write_atomic(out / NETWORK_FILE, onnx_bytes(run.network))
    card = WidthCard(
        weights=sum(weight.numel() for weight in run.network.parameters()),
        steps=run.log.step,
        seed=seed,
        backgrounds=tuple(
            BackgroundRecord(folder=source.folder, patches=len(patches), credit=source.credit, terms=source.terms)
            for source, patches in backgrounds.items()
        ),
        validation=run.scores(),
        calibration=calibrated(profiles, WidthReader(OnnxNetwork(out / NETWORK_FILE), Calibration())).calibration,
    )
    templates = Environment(loader=PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True)
    write_atomic(out / "MODEL_CARD.md", templates.get_template("model_card.md.jinja").render(card=card))
    write_atomic(out / CARD_FILE, card.model_dump_json(indent=1) + "\n")
    return card

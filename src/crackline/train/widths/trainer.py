"""Training the width network from start to calibrated model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from crackline.errors import UsageError
from crackline.evaluate.gauge import Profile, calibrated, read_profiles
from crackline.geometry import Pixels
from crackline.io.photos import Photo
from crackline.measure import measure
from crackline.measure.reader import WidthReader
from crackline.measure.strips import OFFSETS, PLANES
from crackline.models.card import NETWORK_FILE
from crackline.models.runtime import OnnxNetwork
from crackline.models.width_card import (
    LOG_HIGH,
    LOG_LOW,
    LOG_WIDTH,
    BackgroundRecord,
    Calibration,
    WidthCard,
    WidthScores,
    unresolved_share,
)
from crackline.results import Sight
from crackline.synth import Camera, crack_shape, render
from crackline.trace import trace
from crackline.train.folder import write_card
from crackline.train.loop import OnProgress
from crackline.train.settings import WidthSettings
from crackline.train.weights import count_weights, load_weights, onnx_bytes, write_network
from crackline.train.widths.examples import OPEN_BACKGROUNDS, SIGHT, WIDTH, example, read_backgrounds
from crackline.train.widths.loss import at_stations
from crackline.train.widths.network import WidthNetwork
from crackline.train.widths.run import WidthLog, WidthRun

PROFILES_FILE = "gauge-profiles.csv"
_BANDS_PX = ((0.3, 1.5), (1.5, 4), (4, 12))
_VALIDATION_STRIPS, _STRIPS_A_CALL = 1000, 32
_PLAIN_HAIRLINES = 60


def train_widths(data: Path, out: Path, settings: WidthSettings, on_progress: OnProgress = lambda _: None) -> WidthCard:
    """Train, or resume the run in `out`, and export there. `data` is laid out as docs/data.md says."""
    log = WidthLog.opened(out, settings)
    if log.begin():
        raise UsageError("the width network has no ImageNet weights. Start from random, bundled or a model's folder")
    network = WidthNetwork()
    if earlier := log.earlier_model(WidthCard):
        load_weights(network, earlier[0])
        log.earlier_steps = earlier[1].earlier_steps + earlier[1].steps
    profiles = read_profiles(data / PROFILES_FILE)
    backgrounds = {source: read_backgrounds(data, source) for source in OPEN_BACKGROUNDS}
    log.note_pictures(out, [len(patches) for patches in backgrounds.values()])
    all_patches = [patch for patches in backgrounds.values() for patch in patches]

    run = WidthRun(network, log, all_patches)
    run.train(out, on_progress)
    run.settle()
    free_axes = {"strips": {0: "views", 1: "rows"}, "readings": {0: "views", 1: "stations"}}
    write_network(out, onnx_bytes(network, torch.zeros(2, 32, len(OFFSETS), PLANES), free_axes), network.state_dict())
    exported = OnnxNetwork(out / NETWORK_FILE)
    card = WidthCard(
        weights=count_weights(network),
        steps=log.step,
        earlier_steps=log.earlier_steps,
        batch=settings.batch,
        seed=settings.seed,
        backgrounds=tuple(
            BackgroundRecord(folder=source.folder, patches=len(patches), credit=source.credit, terms=source.terms)
            for source, patches in backgrounds.items()
        ),
        calibration=_calibration(exported, profiles, settings),
        validation=tuple(_scores(exported, all_patches, settings)),
    )
    write_card(card, out, __package__)
    return card


def _calibration(network: OnnxNetwork, profiles: Sequence[Profile], settings: WidthSettings) -> Calibration:
    raw = WidthReader(network, Calibration())
    on_gauges = calibrated(profiles, raw).calibration
    rng, log_gains = np.random.default_rng([settings.seed, 0, 2]), []
    for width_px in np.geomspace(0.5, 1.5, min(_PLAIN_HAIRLINES, settings.steps // 10)):
        truth = crack_shape(rng, (20, 40), (300, rng.uniform(40, 160)), width_px)
        camera = Camera(blur_px=rng.uniform(0.6, 1))
        scene, blur_px = render(rng, (320, 200), [truth], camera=camera), np.sqrt(camera.blur_px**2 + 1 / 12)
        if read_px := measure(Photo(scene.rgb, tone="srgb"), trace(scene.mask(5)), reader=raw)[0].median_width_px:
            log_gains.append(np.log(truth.median_width / read_px) / unresolved_share(read_px / blur_px))
    gain = float(np.exp(np.clip(np.median(log_gains or [0]), -1, 1)))
    return on_gauges.model_copy(update={"srgb_hairline_gain": round(gain, 2)})


def _scores(network: OnnxNetwork, backgrounds: Sequence[Pixels], settings: WidthSettings) -> Iterator[WidthScores]:
    rng = np.random.default_rng([settings.seed, 0, 1])
    drawn = [example(rng, backgrounds) for _ in range(min(_VALIDATION_STRIPS, 20 * settings.steps))]
    strips, truth = (np.stack(part) for part in zip(*drawn, strict=True))
    parts = np.split(strips, range(_STRIPS_A_CALL, len(strips), _STRIPS_A_CALL))
    said = np.concatenate([network(part.astype(np.float32))[0] for part in parts])
    truth = at_stations(torch.from_numpy(truth)).numpy()
    for low, high in _BANDS_PX:
        plain = (truth[:, SIGHT] == Sight.OPENING) & (low < truth[:, WIDTH]) & (truth[:, WIDTH] <= high)
        if plain.any():
            ratios = np.exp(said[plain]) / truth[:, WIDTH][plain][:, None]
            yield WidthScores(
                widths_px=(low, high),
                median_error_percent=round(100 * float(np.median(np.abs(ratios[:, LOG_WIDTH] - 1))), 1),
                held_percent=round(100 * float(np.mean((ratios[:, LOG_LOW] <= 1) & (ratios[:, LOG_HIGH] >= 1))), 1),
            )

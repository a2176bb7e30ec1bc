from dataclasses import replace

import numpy as np
import pytest

from crackline.evaluate.gauge import Profile, calibrated, gauged, held
from crackline.measure.reader import width_reader
from crackline.models.width_card import Calibration


def test_calibration_brings_hairlines_onto_their_references():
    across = np.arange(-15, 16)
    levels = [150 * (1 - depth * np.exp(-0.5 * (across / 0.8) ** 2)) for depth in np.linspace(0.2, 0.45, 8)]
    raw = replace(width_reader(), calibration=Calibration())
    readings_px = gauged([Profile("A", 1, 1, each) for each in levels], raw)[1]
    profiles = [Profile("A", 0.1, 0.08 * px, each) for px, each in zip(readings_px, levels, strict=True)]
    references, ours, *_ = readings = gauged(profiles, calibrated(profiles, raw))
    assert np.median(ours / references) == pytest.approx(1, abs=0.05)
    assert held(readings).all()

import cv2
import numpy as np
import pytest

from crackline.geometry import normals
from crackline.io.colour import to_linear
from crackline.results import Sight
from crackline.synth.close_up import close_up


def test_a_close_ups_truth_is_where_its_picture_is_dark():
    rng, misses = np.random.default_rng(0), []
    for scene in (close_up(rng, [], 160, 5) for _ in range(400)):
        plain = (scene.sights == Sight.OPENING) & (scene.widths_px > 4) & (scene.widths_px < 14)
        if plain.sum() > 90 and scene.blur_px < 1.2 and scene.photo.tone == "srgb":
            across = np.arange(-20, 20, 0.25)
            places = (
                scene.line[:, None] + (scene.offsets_px[:, None] + across)[..., None] * normals(scene.line)[:, None]
            )
            light = cv2.remap(to_linear(scene.photo.rgb)[..., 1], places.astype(np.float32), None, cv2.INTER_LINEAR)
            middle = np.percentile(light[:, 60:100], 10, axis=1, keepdims=True)
            is_dark = light < (middle + np.median(light[:, np.abs(across) > 12])) / 2
            misses.append(np.median((is_dark.sum(axis=1) / 4 / np.maximum(scene.widths_px, 1))[plain]))
    assert len(misses) >= 4
    assert np.median(misses) == pytest.approx(1, abs=0.12)

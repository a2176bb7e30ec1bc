import cv2
import numpy as np
import pytest

from crackline.changes.sharpness import blurred_by, extra_blur
from crackline.synth.noise import clouds


@pytest.mark.parametrize("covariance", [[[1, 0], [0, 1]], [[4, 2], [2, 1.2]], [[0.3, 0], [0, 0]]])
def test_a_known_blur_is_found(covariance):
    grain = clouds(np.random.default_rng(0), (256, 256), 12, 1.5, 0.9)
    blurred = blurred_by(grain, np.array(covariance, float))
    assert extra_blur(grain, blurred) == pytest.approx(np.array(covariance), rel=0.25, abs=0.12)
    assert extra_blur(blurred, grain) == pytest.approx(-extra_blur(grain, blurred), abs=1e-3)


def test_a_shadow_s_edge_that_runs_out_of_view_does_not_hide_a_blur():
    sharp = 0.02 * clouds(np.random.default_rng(0), (256, 256), 12, 1.5, 0.9)
    sharp[:, 100:116] -= 0.5
    is_seen = np.abs(np.subtract(*np.indices(sharp.shape))) > 10
    found = extra_blur(sharp * is_seen, cv2.GaussianBlur(sharp, (0, 0), 2) * is_seen)
    assert found == pytest.approx(4 * np.eye(2), abs=1)

import numpy as np
import pytest
from drawing import wavy_scene

import crackline
from crackline.synth import Camera


def checked(rgb, **options):
    return crackline.inspect(rgb, masks=np.zeros(rgb.shape[:2], bool), **options).inputs[0]


@pytest.mark.parametrize(("blur", "noise"), [(0.7, 0.004), (1.5, 0.004), (3.0, 0.004), (5.0, 0.012)])
def test_blur_is_measured(blur, noise):
    result = checked(wavy_scene(size=(600, 600), camera=Camera(blur_px=blur, noise=noise)).rgb)
    assert result.capture.blur_px == pytest.approx(blur, rel=0.35)
    assert any("Blurred" in warning for warning in result.warnings) == (blur > 2)


def test_clipping_is_measured():
    rgb = wavy_scene().rgb
    rgb[:60], rgb[-48:] = 255, 0
    result = checked(rgb)
    assert (result.capture.clipped_bright_share, result.capture.clipped_dark_share) == (0.25, 0.2)
    assert sum("clipped" in warning for warning in result.warnings) == 2


def test_no_crack_differs_from_could_not_have_seen_one():
    near, far = (checked(wavy_scene().rgb, mm_per_px=size) for size in (0.1, 2))
    assert far.capture.finest_visible_mm == pytest.approx(20 * near.capture.finest_visible_mm, rel=0.01)
    assert near.warnings == ()
    assert "too fine to see" in far.warnings[0]

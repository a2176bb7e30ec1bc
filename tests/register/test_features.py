import cv2
import numpy as np
import pytest
from drawing import wavy_scene

from crackline.geometry import frame_grid, project
from crackline.register.features import agreed_homography, even_contrast, features_of, matched

SIZE = (320, 240)


def features(rgb):
    return features_of(even_contrast(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 21), 500)


def homography(first, second):
    return agreed_homography(*matched(features(first), features(second), ratio=0.75), 3, 15)


@pytest.mark.parametrize(("turn_deg", "zoom"), [(0, 1), (100, 1.3)])
def test_a_wall_is_known_again_when_turned_zoomed_and_darker(turn_deg, zoom):
    wall = wavy_scene().rgb
    true = np.vstack([cv2.getRotationMatrix2D((150, 130), turn_deg, zoom), [0, 0, 1]])
    true[:2, 2] += (25, -10)
    again = cv2.warpPerspective(wall, true, SIZE, flags=cv2.INTER_CUBIC, borderValue=(150,) * 3) // 2
    spots = frame_grid(SIZE, 3, 0.3)
    np.testing.assert_allclose(project(homography(wall, again), spots), project(true, spots), atol=1)


def test_another_wall_and_a_blank_one_are_not():
    wall = wavy_scene().rgb
    assert homography(wall, wavy_scene(seed=1).rgb) is None
    assert homography(wall, np.full_like(wall, 150)) is None


def test_a_pattern_that_repeats_gives_no_matches():
    tiled = np.tile(wavy_scene().rgb[:64, :64], (6, 6, 1))
    assert len(matched(features(tiled[64:-64, 64:-64]), features(tiled), ratio=0.75)[0]) < 15

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stereo_scenes import RIG, pair, still_wall

from crackline.errors import NoScaleError
from crackline.scale.stereo.depth import find_depth
from crackline.scale.stereo.surface import Surface
from crackline.synth.stereo import Pose


@given(st.integers(-2500, 2500), st.integers(0, 6), st.integers(-150, 150), st.integers(-150, 150))
def test_a_surface_unrolls_without_stretching(curvature, turn, x, y):
    around, normal = np.array([np.cos(turn), np.sin(turn), 0]), np.array([0, 0, -1.0])
    surface = Surface(np.array([0, 0, 600.0]), np.array([around, np.cross(around, normal), normal]), curvature / 1e6)
    flat = np.array([[x, y], [x + 0.06, y + 0.08]])
    points = surface.lift(flat)
    assert np.linalg.norm(points[1] - points[0]) == pytest.approx(0.1, rel=1e-5)
    np.testing.assert_allclose(surface.flatten(points), flat, atol=1e-6)
    np.testing.assert_allclose(surface.reach(points), 1)


def test_a_tunnel_s_radius_is_found():
    depth = find_depth(RIG, *pair(replace(still_wall(), radius_mm=2700)))
    assert 1 / depth.main_surface.surface.curvature == pytest.approx(2700, rel=0.05)


def test_a_wall_too_far_for_the_rig_gives_no_millimetres():
    with pytest.raises(NoScaleError, match="Move closer"):
        _ = find_depth(RIG, *pair(replace(still_wall(), texel_mm=15), Pose(distance_mm=8000))).main_surface

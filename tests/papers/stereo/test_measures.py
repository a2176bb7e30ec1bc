import numpy as np
import pytest
from drawing import angle_between, mask_of, ray, scene_of, stroke

import crackline
from crackline.papers.stereo.measures import PaperMeasures, to_mm
from crackline.scale.plane import uniform
from crackline.trace import trace

# Depth in mm, pixels across, pixels down, and the paper's millimetres. Its focal length is 528.089 px.
TABLE_5 = [
    (27.38, 7, 9, 0.60),
    (27.38, 22, 27, 1.82),
    (74.96, 3, 2, 0.52),
    (74.96, 4, 4, 0.86),
    (25.51, 20, 8, 1.06),
    (37.88, 11, 12, 1.20),
]


def as_paper(mask, method="plumb-line", scale=None):
    networks = trace(mask)
    return PaperMeasures(method)(mask, networks, [scale] * len(networks))[0]


@pytest.mark.parametrize(("depth", "across", "down", "printed"), TABLE_5)
def test_eq_7_gives_the_papers_table_5(depth, across, down, printed):
    assert to_mm(np.array([across, down]), depth, 528.089, 528.089) == pytest.approx(printed, abs=0.06)


@pytest.mark.parametrize("angle", [0, 22.5, 45, 67.5, 90])
def test_step_length_overshoots_as_its_closed_form_says(angle):
    crack = as_paper(mask_of([ray(np.array([50.0, 450.0]), angle, 400, 3)]))
    short, long = sorted(400 * np.abs([np.cos(np.radians(angle)), np.sin(np.radians(angle))]))
    assert crack.length_px == pytest.approx(long - short + np.sqrt(2) * short, rel=0.012)
    assert angle_between(crack.angle_deg, angle) < 0.6


def test_millimetres_follow_eq_7_when_fx_is_not_fy():
    crack = as_paper(
        mask_of([ray(np.array([50.0, 450.0]), 45, 400, 1.4)]), scale=uniform((100 / 500, 100 / 250), "", 0)
    )
    assert crack.length_mm == pytest.approx(to_mm(np.array([1, 1]) * 400 / np.sqrt(2), 100, 500, 250), rel=0.01)


def test_a_branched_crack_is_not_measured_by_jumping_between_branches():
    crack = as_paper(mask_of([ray(np.array([250.0, 250.0]), angle, 200, 5) for angle in (45, 135, 270)]))
    assert crack.length_px == pytest.approx(600, rel=0.03)


def test_only_the_plumb_line_reaches_into_an_abrupt_widening():
    mask = mask_of([stroke((250, 50), (250, 450), width=11)])
    mask[240:249, 235:266] = True
    # Both run between the centres of edge pixels, one less than the pixels across.
    assert as_paper(mask, "plumb-line").max_width_px == 30
    assert as_paper(mask, "min-distance").max_width_px < 15


def test_the_papers_measures_can_be_chosen():
    scene = scene_of([stroke((250, 50), (250, 450), width=3)])
    (crack,) = crackline.inspect(scene.rgb, masks=scene.mask(9), measures="min-distance").cracks
    assert (crack.max_width_px, crack.width_quality, crack.max_width_low_px) == (8, "from mask", None)

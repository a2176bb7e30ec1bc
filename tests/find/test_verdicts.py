import cv2
import numpy as np
import pytest
from drawing import mask_of, stroke
from scipy.special import expit, logit

from crackline.find.decide import Level, decide, weighed_stretches
from crackline.find.marks import close_up
from crackline.find.pyramid import close_gaps, cracks_in, pyramid
from crackline.find.stretches import stretches_of
from crackline.geometry import heading
from crackline.models.card import Thresholds, Verdict
from crackline.trace import trace

BY_THE_JUDGE = Thresholds(verdict=Verdict(bias=0, near=0, coarse_near=0, log_length=0, judge=1))
RED, BLUE = (255, 0, 0), (0, 0, 255)


def likes_red(close_ups):
    middles = close_ups[:, 30:34, 54:74].mean(axis=(1, 2))
    return np.where(middles[:, 0] > middles[:, 2], 1.0, -1.0)


def decided_by_colour(*lines):
    rgb = np.zeros((700, 700, 3), np.uint8)
    for start, end, colour in lines:
        cv2.line(rgb, np.rint(start).astype(int).tolist(), np.rint(end).astype(int).tolist(), colour, 4)
    near = rgb.max(axis=2)
    return decide(Level(rgb, near, near), near[::4, ::4], BY_THE_JUDGE, likes_red), rgb


def test_a_faint_stretch_is_kept_only_where_it_carries_on_a_strong_one():
    near = np.zeros((40, 300), np.uint8)
    near[8:13] = near[28:33] = 90
    near[8:13, :220] = 250
    decided = decide(Level(near, near, 0 * near), near[2::4, ::4], Thresholds())
    assert decided.mask[10, 5:295].all()
    assert not decided.mask[13:].any()


def test_a_doubtful_line_is_a_candidate_with_its_probability():
    near = np.zeros((180, 300), np.uint8)
    near[8:13], near[68:73], near[128:133] = 240, 120, 70
    verdict = Verdict(bias=-5, near=10, coarse_near=0, log_length=0)
    decided = decide(Level(near, near, 0 * near), near[2::4, ::4], Thresholds(verdict=verdict))
    assert decided.mask[10::60, 150].tolist() == [True, False, False]
    assert decided.candidates[10::60, 150].tolist() == [False, True, False]
    assert decided.probability[10::60, 150] == pytest.approx([*255 * expit(np.array([240, 120]) / 25.5 - 5), 0], abs=1)


@pytest.mark.parametrize(("width_px", "coarse", "is_kept"), [(6, 0, True), (30, 0, False), (30, 255, True)])
def test_only_a_wide_mark_needs_the_coarser_view_to_see_it(width_px, coarse, is_kept):
    near = np.zeros((100, 400), np.uint8)
    near[30 : 30 + width_px] = 250
    verdict = Verdict(bias=0.5, near=0, coarse_near=0, log_length=0, unseen_width=-1)
    decided = decide(Level(near, near, near), np.full((25, 100), coarse, np.uint8), Thresholds(verdict=verdict))
    assert decided.mask.any() == is_kept


@pytest.mark.parametrize(("beyond", "grey", "is_closed"), [(250, 100, True), (100, 100, False), (250, 150, False)])
def test_the_coarser_view_closes_a_gap_but_not_to_a_faint_speck_or_across_sound_surface(beyond, grey, is_closed):
    def segment(rgb):
        near = np.zeros(rgb.shape[:2], np.uint8)
        if len(near) == 64:
            near[28:36, :100], near[28:36, 200:230] = 250, beyond
        else:
            near[len(near) // 2] = 250
        return near, near

    rgb = np.full((64, 256, 3), 150, np.uint8)
    rgb[28:36, 100:200] = grey
    fine, coarse, _ = pyramid(rgb, segment)
    close_gaps(fine.near, coarse)
    assert fine.near[:, 150].any() == is_closed


def test_waviness_is_the_distance_from_a_parabola():
    x = np.arange(20.0, 480)
    sag, wave = (np.column_stack([x, y]) for y in (60 + (x - 250) ** 2 / 2000, 300 + 0.3 * x + 3 * np.sin(x / 8)))
    near = 255 * mask_of([stroke(*sag, width=5), stroke(*wave, width=5)]).view(np.uint8)
    waviness = np.exp(weighed_stretches(Level(near, near, near), near[::4, ::4], 0.5, None)[1][[0, -1], -2])
    assert waviness == pytest.approx([0.3, 3 / np.sqrt(2) / np.hypot(1, 0.3) / (460 / 200)], abs=0.1)


@pytest.mark.parametrize("angle_deg", [0, 30, 90, 135])
def test_a_close_up_has_its_line_along_its_middle(angle_deg):
    mask = mask_of([stroke(*200 + np.outer([-180, 180], heading(angle_deg)), width=5)])
    places = stretches_of(mask).places()
    assert len(places) >= 3
    for place in places[1:-1]:
        rows = np.flatnonzero(close_up(255 * mask.view(np.uint8), place).mean(axis=1) > 127)
        assert rows == pytest.approx(31.5, abs=3)


def test_a_blank_picture_has_no_place_for_a_close_up():
    assert stretches_of(np.zeros((9, 9), bool)).places().shape == (0, 3)


@pytest.mark.parametrize("is_marked", [False, True])
def test_the_coarser_view_adds_a_soft_crack_only_if_the_full_size_missed_it(is_marked):
    near, coarse = np.zeros((403, 803), np.uint8), np.zeros((100, 200), np.uint8)  # three columns are left over
    near[204:209, 20:], coarse[50:53, 5:] = 255 * is_marked, 255
    levels = [Level(plane, plane, plane) for plane in (near, coarse, coarse[1::4, ::4])]
    assert cracks_in(levels, Thresholds(), None).mask[201, 400] != is_marked


def test_pooling_along_a_line_solves_the_gaussian_field():
    stretches = stretches_of(np.ones((1, 6 * 64), bool))
    values, steps = np.random.default_rng(0).normal(size=(6, 2)), np.diff(np.eye(6), axis=0)
    spread = np.linalg.inv(np.eye(6) + 40 * np.exp(-1 / 10) * steps.T @ steps)
    means, worth = stretches.pooled(values)
    assert means == pytest.approx(spread @ values)
    assert worth == pytest.approx(1 / np.diag(spread))


def test_the_judge_s_word_on_a_long_line_is_surer():
    decided, _ = decided_by_colour(
        ((20, 50), (680, 50), RED), ((20, 150), (84, 150), RED), ((9, 250), (680, 250), BLUE)
    )
    long, short, none = decided.probability[50:251:100, 50] / 255
    assert (logit(short), none) == pytest.approx((1, 0), abs=0.05)
    assert 2 < logit(long) < 10**0.5


@pytest.mark.parametrize("angle_deg", [40, 65, 90])
@pytest.mark.parametrize(("crack_px", "joint_px"), [(100, 330), (330, 100)])
def test_a_crack_and_a_joint_that_cross_each_get_their_own_verdict(angle_deg, crack_px, joint_px):
    joint, crack = (350 + np.outer([-px, px], heading(at)) for px, at in ((joint_px, 7), (crack_px, 7 + angle_deg)))
    decided, rgb = decided_by_colour((*joint, BLUE), (*crack, RED))
    assert decided.mask[rgb[..., 0] > 0].mean() > 0.93
    assert decided.mask[rgb[..., 2] > 0].mean() < 0.05
    assert [len(network) for network in trace(decided.mask)] == [1]


def test_one_adverse_close_up_does_not_cut_a_crack():
    decided, rgb = decided_by_colour(((20, 50), (680, 50), RED), ((330, 50), (400, 50), BLUE))
    assert np.array_equal(decided.mask, rgb.any(axis=2))

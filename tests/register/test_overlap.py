from dataclasses import replace

import cv2
import numpy as np
import pytest
from shoots import MM_PER_PX, OPTICS, card, face, overlaps_among, sample_of, sharing_a_target, shoot

from crackline.geometry import project
from crackline.io.colour import to_linear
from crackline.register.landmarks import landmarks_of
from crackline.register.overlap import overlap_of, without_islands
from crackline.register.pairs import likely_pairs
from crackline.synth import Camera
from crackline.synth.cracks import mesh_shape
from crackline.synth.hand_held import Optics, build_face
from crackline.synth.stereo import Pose
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete

NEAR = MM_PER_PX * OPTICS.focal_px


def between(*pictures):
    return overlaps_among(pictures, [(0, 1)]).get((0, 1))


@pytest.mark.parametrize(
    "poses",
    [
        (Pose((100, 80), NEAR), Pose((190, 80), NEAR)),
        (Pose((110, 80), NEAR, yaw_deg=30), Pose((165, 85), NEAR, pitch_deg=-30, roll_deg=130)),
    ],
    ids=["a quarter", "tilted and turned"],
)
def test_overlapping_shots_a_stop_apart_are_tied_at_the_same_spots(poses):
    rng = np.random.default_rng(0)
    overlap = between(*(face().photograph(rng, pose, OPTICS, stops=-stops)[0] for stops, pose in enumerate(poses)))
    spots = (np.array(overlap.first), np.array(overlap.second))
    here, there = (face().seen_at(pose, OPTICS, own) for pose, own in zip(poses, spots, strict=True))
    assert len(here) > 40
    assert np.quantile(np.linalg.norm(here - there, axis=1), 0.9) < MM_PER_PX / 2
    assert overlap.brighter == pytest.approx(-np.log(2) / 2.2, abs=0.04)


def test_a_close_up_is_found_in_an_overview_five_times_as_coarse():
    optics, wall = Optics((800, 600), 800), build_face(np.random.default_rng(0), (800, 600), [], 0.5)
    wall = replace(wall, light=cv2.resize(wall.light, None, fx=0.5, fy=0.5), texel_mm=0.5)
    poses = Pose((400, 300), 800), Pose((550, 200), 160, yaw_deg=10, roll_deg=70)
    overlap = between(*(shot.rgb for shot in shoot(wall, poses, optics)))
    assert overlap.first
    middle = project(np.linalg.inv(overlap.homography), np.array([[399.5, 299.5]]))
    assert wall.seen_at(poses[0], optics, middle)[0] == pytest.approx((550, 200), abs=1)


def panel(seed, texture=1, camera=None):
    """The same joints, tie holes and bolts on other concrete."""
    marks, places = np.zeros((360, 480), np.uint8), np.random.default_rng(0)
    for x in range(40, 480, 130):
        cv2.line(marks, (x, 0), (x, 360), 160, 3, cv2.LINE_AA)
        cv2.line(marks, (0, x), (480, x), 160, 3, cv2.LINE_AA)
    for x, y, radius in places.integers((20, 20, 5), (460, 340, 14), (30, 3)).tolist():
        cv2.circle(marks, (x, y), radius, 230, -1, cv2.LINE_AA)
    rng = np.random.default_rng(seed)
    light = concrete(rng, (480, 360), mottle=0.1 * texture, grit=0.05 * texture, pores_per_mp=150 * texture)
    return (camera or Camera()).photograph(rng, light * (1 - marks[..., None] / np.float32(255)))


def test_a_plain_overlap_is_flagged_from_landmarks_alone():
    samples = [sample_of(shot.rgb) for shot in shoot(face(), [Pose((100, 80), NEAR), Pose((130, 80), NEAR)])]
    marks = [landmarks_of(each.grey, each.size_px) for each in samples]
    flagged = overlap_of(*marks, [OPTICS.size_px] * 2, pytest.fail, needs_ties=False)
    tied = overlap_of(*marks, [OPTICS.size_px] * 2, lambda: samples)
    assert project(np.array(flagged.homography), np.array(tied.first)) == pytest.approx(np.array(tied.second), abs=1)


def test_a_repeating_pattern_is_only_flagged_and_its_own_concrete_is_merged():
    assert between(panel(1), panel(2)).first == ()
    assert between(panel(1), np.rot90(panel(1)[:, 150:]).copy()).first


def test_a_soft_photo_is_judged_by_the_detail_that_it_has_and_a_repeat_on_smooth_paint_is_still_not_merged():
    soft, rng = Camera(softening_px=2.5), np.random.default_rng(0)
    light = concrete(rng, (900, 500), mottle=0.04, grit=0.02, pores_per_mp=0)
    assert between(*(soft.photograph(rng, light[:, left : left + 700]) for left in (0, 200))).first
    assert not between(panel(1, 0.1, soft), panel(2, 0.1, soft)).first


def test_an_overlap_on_a_surface_with_no_grain_does_not_go_unnoticed():
    rng = np.random.default_rng(0)
    mesh, plain = mesh_shape(rng, (700, 360), 90, 2.0), np.full((360, 700, 3), 0.4, np.float32)
    light = plain * (1 - 0.8 * coverage(mesh.strokes, (700, 360))[..., None])
    assert between(*(Camera().photograph(rng, light[:, left : left + 480]) for left in (0, 220))) is not None


def test_one_printed_card_on_two_walls_joins_nothing():
    printed = np.where(np.random.default_rng(0).random((40, 40)) > 0.5, 255, 0)
    printed = to_linear(cv2.resize(printed.astype(np.uint8), (150, 150)))
    pictures = []
    for seed, left in enumerate((300, 40)):
        light = concrete(rng := np.random.default_rng(seed), (480, 360))
        light[100:250, left : left + 150] = 0.7 * printed[..., None]
        pictures.append(Camera().photograph(rng, light))
    assert not getattr(between(*pictures), "first", ())


def with_board(seed, left, rows=slice(50, 310), tone=0.6, width=160):
    """Concrete of its own, behind a board whose grain is the same in every shot."""
    light, columns = concrete(rng := np.random.default_rng(seed), (480, 360)), np.arange(480) - left
    board, is_on = concrete(np.random.default_rng(99), (width, 360)), (columns >= 0) & (columns < width)
    light[rows, is_on] = tone * board[rows, columns[is_on]]
    return Camera().photograph(rng, light)


@pytest.mark.parametrize("rows", [slice(50, 310), slice(80, 360)], ids=["inside", "held from below"])
def test_a_board_with_a_grain_joins_nothing_though_it_is_most_of_what_two_photos_share(rows):
    assert between(with_board(0, 285, rows), with_board(1, 35, rows)).first == ()


@pytest.mark.parametrize("rows", [slice(50, 310), slice(80, 360)], ids=["inside", "held from below"])
@pytest.mark.parametrize("cut_off", [0, 50])
def test_a_board_that_fills_the_shared_strip_is_seen_to_end_in_each_photo_and_a_beam_is_not(rows, cut_off):
    def pair(beyond):
        return between(*(with_board(seed, 320 * (1 - seed) - beyond, rows, width=160 + 2 * beyond) for seed in (0, 1)))

    assert pair(cut_off).first == ()
    assert pair(320 + cut_off).first


def test_a_board_of_the_walls_tone_and_grain_that_fills_the_shared_strip_is_not_seen_to_run_on():
    assert between(with_board(0, 320, tone=1), with_board(1, 0, tone=1)).first == ()


def with_card(seed, left, top, tone=1, grit=0.05):
    light = concrete(rng := np.random.default_rng(seed), (480, 360), grit=grit)
    light[top : top + 220, left : left + 200] = tone * concrete(np.random.default_rng(99), (200, 220))
    return Camera().photograph(rng, light)


@pytest.mark.parametrize("look", [{"tone": 1.6}, {"grit": 0.2}], ids=["lighter", "smoother"])
def test_a_card_that_is_all_that_two_corners_share_is_known_by_its_ends(look):
    assert between(with_card(0, 280, 140, **look), with_card(1, 0, 0, **look)).first == ()


def test_a_card_that_looks_like_the_wall_and_is_all_that_two_corners_share_is_known_from_another_pair():
    pictures = [with_card(seed, *place) for seed, place in enumerate([(280, 140), (0, 0), (140, 70)])]
    found = overlaps_among(pictures, [(0, 1), (0, 2), (1, 2)])
    assert found[0, 1].first
    assert not any(overlap.first for overlap in without_islands(found).values())


def test_what_runs_on_from_a_targets_margin_may_be_its_sheet_and_a_card_a_shade_lighter_lies_on_the_wall():
    assert between(*sharing_a_target(margin=1)).first == ()
    assert between(*sharing_a_target(margin=1.1)).first


def test_a_close_up_of_a_target_on_a_wall_as_white_as_its_paper_still_joins():
    light = concrete(rng := np.random.default_rng(0), (700, 500), mottle=0.03)
    light[200:296, 300:396] *= (0.08 + 0.92 * to_linear(card()[::4, ::4]))[..., None]
    assert between(*(Camera().photograph(rng, part) for part in (light, light[100:400, 150:550]))).first


def test_a_panel_under_a_coping_is_no_card():
    light = concrete(rng := np.random.default_rng(0), (800, 360))
    light[70:, 280:520] *= 0.7
    light[:70] *= 1.4
    assert between(*(Camera().photograph(rng, light[:, left : left + 480]) for left in (0, 320))).first


def test_a_pier_before_a_background_that_differs_is_merged():
    assert between(with_board(0, 285, slice(None)), with_board(1, 35, slice(None))).first


def test_many_shuffled_pictures_find_their_neighbours_without_trying_every_pair():
    rng = np.random.default_rng(0)
    strip, places = Camera().photograph(rng, concrete(rng, (4200, 160))), rng.permutation(30)
    samples = [sample_of(np.rot90(strip[:, 130 * place :][:, :200], place).copy()) for place in places]
    marks = [landmarks_of(each.grey, each.size_px) for each in samples]
    pairs = {tuple(sorted(places[list(pair)].tolist())) for pair in likely_pairs(len(marks), marks.__getitem__)}
    assert pairs >= {(place, place + 1) for place in range(29)}
    assert len(pairs) < 3 * len(places)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (300, 300)])
def test_a_blank_or_tiny_picture_overlaps_nothing(size):
    blank = np.full((*size, 3), 128, np.uint8)
    assert between(blank, blank) is None
    marks = landmarks_of(blank[..., 0], size[::-1])
    assert likely_pairs(20, lambda _: marks) == [(index, index + 1) for index in range(19)]

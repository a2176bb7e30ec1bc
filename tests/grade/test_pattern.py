"""Orientation and spacing of forks, twigs, specks and map cracking."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from drawing import rows, save
from drawn_cracks import MM, assessed, drawn

import crackline
from crackline.geometry import heading
from crackline.grade.assess import assess
from crackline.grade.assessed import AssessedInput
from crackline.grade.choices import ReportSettings
from crackline.grade.pattern import orientation, spacings_mm
from crackline.options import ReportOptions
from crackline.results import InputResult


def star(*arms):
    return drawn(*(((0, 0), tuple(length * heading(angle_deg))) for angle_deg, length in arms))


@pytest.mark.parametrize("spread_deg", [15, 30, 45])
def test_an_upright_fork_is_vertical_though_its_angle_runs_from_arm_to_arm(spread_deg):
    fork = star((270, 200), (90 - spread_deg, 300), (90 + spread_deg, 300))
    assert fork.angle_deg == 0
    assert [orientation(fork, axis) for axis in (None, 90, 45)] == ["vertical", "longitudinal", "oblique"]


@pytest.mark.parametrize(
    ("arms", "name"),
    [
        (((0, 600), (90, 400)), "horizontal"),
        (((75, 300), (105, 300)), "vertical"),
        (((45, 300), (135, 305), (225, 300), (316, 300)), "oblique"),
    ],
    ids=["L", "V", "X"],
)
def test_orientation_follows_the_length(arms, name):
    assert orientation(star(*arms), None) == name


def trunk_with_twigs(y, twig, every=100):
    ticks = range(0, 1001, every)
    twigs = [((x, y), (x + twig[0], y + twig[1])) for x in ticks[1:-1]]
    return [((a, y), (b, y)) for a, b in pairwise(ticks)] + twigs


def test_a_long_crack_is_no_mesh_even_where_its_twigs_rejoin_it():
    loops = [((x + 30, 60), (x + 130, 60)) for x in (100, 200, 500, 700)]
    assert orientation(drawn(*trunk_with_twigs(0, (30, 60)), *loops, width_px=2), None) == "horizontal"


@pytest.mark.parametrize(
    "speck",
    [
        [((500, 4), (506, 4))],
        [((500, 20), (530, 20))],
        [((x, y), (x + 8, y)) for x in (500, 508) for y in (10, 14, 18)]
        + [((x, y), (x, y + 4)) for x in (500, 508, 516) for y in (10, 14)],
    ],
    ids=["6 mm", "30 mm", "a knot"],
)
def test_a_speck_neither_has_a_spacing_nor_gives_one(speck):
    lines = [[((0, 0), (1000, 0))], speck, [((500, 9), (507, 9))]]
    cracks = [drawn(*own, width_px=0.1, number=number) for number, own in enumerate(lines, 1)]
    result = AssessedInput.of(InputResult(source="a", size_px=(1000, 1000), scale=MM.record, cracks=cracks))
    graded = assess(result, ReportSettings().updated(ReportOptions(standard="aashto:reinforced")))
    assert [(crack.spacing_mm, crack.grade) for crack in graded.cracks] == [(None, "state 1")] * 3


def test_cracks_that_a_close_up_cuts_short_still_have_a_spacing():
    cracks = [drawn(((0, y), (40, y)), width_px=0.1) for y in (5, 25)]
    assert [assessed(*cracks, size_px=(side, 30)).cracks[0].spacing_mm for side in (40, 400)] == [20, None]


@pytest.mark.parametrize(("twig", "every"), [((0, 30), 20), ((0, 70), 100)])
def test_twigs_are_no_pattern_and_do_not_hide_one(twig, every):
    cracks = [drawn(*trunk_with_twigs(y, twig, every), width_px=0.1) for y in (0, 400)]
    assert spacings_mm(cracks[:1]) + spacings_mm(cracks) == [None, 400, 400]


def test_a_mesh_of_wide_cracks_has_the_spacing_of_its_cells():
    lines = [((a, y), (b, y)) for y in range(0, 301, 30) for a, b in pairwise(range(0, 301, 30))]
    mesh = drawn(*lines, *((a[::-1], b[::-1]) for a, b in lines), width_px=6)
    assert (orientation(mesh, None), *spacings_mm([mesh])) == ("mesh", pytest.approx(30, abs=1))
    short = tuple(branch.model_copy(update={"points_px": branch.points_px[1:-1]}) for branch in mesh.branches)
    assert orientation(mesh.model_copy(update={"branches": short}), None) == "mesh"


def test_dense_map_cracking_is_measured_as_one_mesh(tmp_path):
    pitch, cells = 30, 24
    corners = np.mgrid[: cells + 1, : cells + 1].T * pitch + 20
    corners += np.random.default_rng(0).integers(-2, 3, corners.shape)
    lines = [np.int32(line) for line in (*corners, *corners.transpose(1, 0, 2))]
    mask = cv2.polylines(np.zeros((cells * pitch + 40,) * 2, np.uint8), lines, False, 255, 2)
    length_px = sum(cv2.arcLength(line, False) for line in lines)
    save(tmp_path / "photos" / "a.png", cv2.GaussianBlur(np.where(mask, 40, 160).astype(np.uint8), (0, 0), 0.7))
    save(tmp_path / "masks" / "a.png", mask)
    options = {"masks": tmp_path / "masks", "mm_per_px": 2, "standard": "aashto:reinforced", "workers": 1}
    crackline.inspect(tmp_path / "photos", out=tmp_path / "out", **options)
    (row,) = rows(tmp_path / "out" / "cracks.csv")
    assert (row["orientation"], row["grade"]) == ("mesh", "state 3")
    assert float(row["length_mm"]) == pytest.approx(2 * length_px, rel=0.02)
    assert float(row["spacing_mm"]) == pytest.approx(2 * pitch, rel=0.1)
    assert float(row["median_width_px"]) == pytest.approx(np.count_nonzero(mask) / length_px, rel=0.25)


@pytest.mark.parametrize("turn_deg", [0, 35, 90])
def test_spacing_is_square_to_the_cracks(turn_deg):
    turn = cv2.getRotationMatrix2D((0, 0), turn_deg, 1)[:, :2]
    lines = [((0, 0), (1000, 0)), ((90, 200), (1100, 200)), ((0, 700), (1000, 700))]
    lines += [((1500, -300), (1500, 900)), ((500, 400), (520, 400))]  # one square to them, and a speck between
    cracks = [drawn(tuple(tuple(turn @ end) for end in line)) for line in lines]
    assert spacings_mm(cracks) == [200, 200, 500, None, None]


@pytest.mark.parametrize(
    ("end", "axis_deg", "name"),
    [
        ((100, -20), 0, "longitudinal"),
        ((100, 20), 0, "longitudinal"),
        ((100, -20), 90, "circumferential"),
        ((100, -100), 0, "oblique"),
        ((100, -100), 45, "longitudinal"),
        ((100, 100), 45, "circumferential"),
        ((0, 100), None, "vertical"),
    ],
)
def test_orientation_is_against_the_axis(end, axis_deg, name):
    assert orientation(drawn(((0, 0), end)), axis_deg) == name


def test_a_grid_is_a_mesh_and_a_crack_round_stones_is_not():
    ticks = (0, 100, 200, 300)
    rows = [((a, y), (b, y)) for y in ticks[1:3] for a, b in pairwise(ticks)]
    assert orientation(drawn(*rows, *((a[::-1], b[::-1]) for a, b in rows)), 0) == "mesh"
    stones = [((x, 0), (x + 10, side)) for x in (100, 200) for side in (8, -8)]
    stones += [((x + 10, side), (x + 20, 0)) for x in (100, 200) for side in (8, -8)]
    assert (
        orientation(drawn(((0, 0), (100, 0)), ((120, 0), (200, 0)), ((220, 0), (400, 0)), *stones), 0) == "longitudinal"
    )


def test_a_fork_is_no_pattern_but_the_teeth_of_a_comb_are():
    fork = drawn(((0, 0), (50, 0)), ((50, 0), (900, 100)), ((50, 0), (900, -100)))
    back = [((0, y), (0, y + 200)) for y in (0, 200)]
    comb = drawn(*back, *(((0, y), (900, y)) for y in (0, 200, 400)))
    assert spacings_mm([fork]) + spacings_mm([comb]) == [None, 200]

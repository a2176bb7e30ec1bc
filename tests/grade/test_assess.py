import cv2
import numpy as np
import pytest
from drawn_cracks import SETTINGS, assessed, drawn, lettered

from crackline.grade.assess import assess, grade
from crackline.grade.profile import load_standard
from crackline.scale.plane import from_rectangle


def graded(standard, width_mm, doubt_mm=0.0, length_mm=1000, spacing_mm=None):
    crack = drawn(((0, 0), (length_mm, 0)), width_px=width_mm, doubt_px=doubt_mm)
    return grade(crack, spacing_mm, 0.0, load_standard(standard))["grade"]


@pytest.mark.parametrize(
    ("standard", "limit_mm"),
    [
        *((f"en1992:{name}", 0.4) for name in ("X0", "XC1")),
        *((f"en1992:{name}", 0.3) for name in ("XC2", "XC3", "XC4", "XD1", "XD2", "XS1", "XS2", "XS3")),
        *((f"en1992:prestressed-{name}", 0.2) for name in ("X0", "XC4")),
        *zip(
            (f"aci224r:{name}" for name in ("dry", "moist", "de-icing", "seawater", "water-retaining")),
            (0.41, 0.30, 0.18, 0.15, 0.10),
            strict=True,
        ),
    ],
)
def test_a_width_on_the_limit_is_within_it_and_an_interval_across_it_is_borderline(standard, limit_mm):
    assert graded(standard, limit_mm).startswith("within")
    assert graded(standard, limit_mm + 0.001).startswith("over")
    assert graded(standard, limit_mm + 0.02, 0.03) == graded(standard, limit_mm - 0.02, 0.03) == "borderline"


@pytest.mark.parametrize(
    ("case", "width_in", "spacing_ft", "state"),
    [
        *(("reinforced", *row) for row in [(0.011, None, 1), (0.012, None, 2), (0.05, None, 2), (0.051, None, 3)]),
        *(("prestressed", *row) for row in [(0.003, None, 1), (0.004, None, 2), (0.009, None, 2), (0.01, None, 3)]),
        *(("reinforced", *row) for row in [(0.005, 3.2, 1), (0.005, 2.8, 2), (0.005, 1.1, 2), (0.005, 0.9, 3)]),
        ("reinforced", 0.06, 2, 3),
    ],
)
def test_aashto_states_go_by_width_or_spacing(case, width_in, spacing_ft, state):
    assert graded(f"aashto:{case}", width_in * 25.4, spacing_mm=spacing_ft and spacing_ft * 304.8) == f"state {state}"


def test_the_tunnel_profile_crosses_width_with_length():
    table = [
        [graded("tunnel-lining", mm, length_mm=m * 1000).removeprefix("rating ") for m in (4, 7, 12)]
        for mm in (2, 4, 6)
    ]
    assert table == [["1 or 2"] * 3, ["2", "2 or 3", "3"], ["2 or 3", "2 or 3", "3 or 4"]]
    assert graded("tunnel-lining", 4, length_mm=10_050) == "borderline"


def test_without_a_scale_there_is_no_grade():
    assert grade(drawn(((0, 0), (90, 0)), mm_per_px=None), None, 0, load_standard("en1992:XC3")) == {}


@pytest.mark.parametrize(
    ("stations", "bound_mm", "expected"),
    [("U" * 40, 0.25, "within limit"), ("U" * 40, 0.45, "borderline"), ("U" * 15 + "H" * 25, 0.25, "not graded")],
)
def test_a_crack_with_no_width_is_within_the_limit_only_if_its_bound_is(stations, bound_mm, expected):
    crack = lettered(stations, doubt_px=10 * bound_mm - 1, widths_low_px=(0.2,) * 40)
    assert crack.max_width_mm is None
    assert crack.max_width_high_mm == (None if expected == "not graded" else pytest.approx(bound_mm))
    assert grade(crack, None, 0.0, load_standard("en1992:XC3"))["grade"] == expected


@pytest.mark.parametrize(
    ("stations", "width_px", "expected"),
    [
        ("E" * 30 + "N" * 10, 1, "within limit"),
        ("E" * 20 + "N" * 10 + "H" * 10, 1, "not graded"),
        ("R" * 20 + "N" * 20, 5, "over limit"),
        ("E" * 20 + "-" * 20, 1, "within limit"),  # as the first release stored its junctions
    ],
)
def test_a_largely_hidden_crack_is_never_within_the_limit(stations, width_px, expected):
    assert grade(lettered(stations, width_px), None, 0.0, load_standard("en1992:XC3"))["grade"] == expected


def test_a_stretch_that_may_be_a_true_widening_raises_the_interval_and_not_the_maximum():
    crack = lettered("R" * 15 + "C" * 10 + "R" * 15, widths_high_px=(1.5,) * 15 + (4,) * 10 + (1.5,) * 15)
    assert (crack.max_width_px, crack.max_width_high_px) == (1, 4)


def test_the_area_is_that_of_the_surface():
    assert assessed(surface_px=500_000).area_m2 == 0.5
    twice_excluded = assessed().model_copy(
        update={"excluded_px": (((100, 100), (600, 100), (600, 500), (100, 500)),) * 2}
    )
    assert assess(twice_excluded, SETTINGS).area_m2 == pytest.approx(1.8)
    tilted = from_rectangle(
        np.array([[100, 100], [900, 200], [900, 600], [100, 700]]), (500, 300), "", 0.1, (1000, 800)
    )
    outline = tilted.to_surface(np.array([[0, 0], [1000, 0], [1000, 800], [0, 800]]) - 0.5)
    true_m2 = cv2.contourArea(outline.astype(np.float32)) / 1e6
    assert assessed(size_px=(1000, 800), scale=tilted.record).area_m2 == pytest.approx(true_m2, rel=0.002)

"""Stretches without a width are listed, and a crack without one is graded by its bound or not at all."""

import numpy as np
import pytest
from deliver.jobs import drawn
from drawing import mask_of, rows, save, scene_of, stroke
from pypdf import PdfReader

import crackline
from crackline.grade.assess import grade
from crackline.grade.cautions import cautions
from crackline.grade.left_out import left_out
from crackline.grade.profile import load_standard
from crackline.measure.cracks import assemble
from crackline.notices import GoCloser
from crackline.results import Capture, InputResult
from crackline.scale.plane import uniform
from crackline.synth import Stroke
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete, shade

SHARP = Capture(
    blur_px=0.7,
    clipped_dark_share=0,
    clipped_bright_share=0,
    finest_visible_px=0.5,
    finest_visible_mm=None,
    finest_resolved_px=3.0,
    finest_resolved_mm=None,
)


def lettered(stations, width_px=1.0, doubt_px=0.5, **changes):
    """A straight crack with a point every 2 px, at 0.1 mm a pixel."""
    (branch,) = drawn(((0, 0), (2 * len(stations) - 2, 0)), width_px=width_px, doubt_px=doubt_px).branches
    return assemble(1, [branch.model_copy(update={"stations": stations} | changes)], uniform((0.1, 0.1), "given", 0.0))


def test_each_stretch_has_its_reason_place_and_length():
    listed = [(e.reason, e.start_px[0], e.end_px[0], e.length_mm) for e in left_out(lettered("NRRRCCCCCRRJJHHRR"))]
    assert listed == [
        ("no dark line", 0, 0, 0.1),
        ("chipped", 8, 16, 1.0),
        ("at another crack", 22, 24, 0.4),
        ("covered", 26, 28, 0.4),
    ]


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


def test_the_warning_says_how_close_to_go():
    blurred, clear = (
        InputResult(source="a", capture=SHARP, cracks=[lettered(letter * 40, width)])
        for letter, width in (("U", 0.5), ("R", 4))
    )
    assert list(cautions(blurred))[-1] == GoCloser(crack_id=1, times=6)
    assert list(cautions(clear)) == []


@pytest.fixture(scope="module")
def chipped(tmp_path_factory):
    """A result folder whose one crack is 0.3 mm wide, with a chip from x = 188 to 212."""
    folder, size = tmp_path_factory.mktemp("chipped"), (400, 200)
    wall, line = concrete(np.random.default_rng(2), size), stroke((40, 100), (360, 100), width=3)
    chip = Stroke(stroke((188, 104), (212, 104), width=1).points, 12 * np.hanning(25) ** 0.5)
    shade(wall, coverage([chip], size), 0.2)
    photo = save(folder / "wall.png", scene_of([line], size, wall=wall).rgb)
    mask = save(folder / "mask.png", mask_of([line], size))
    crackline.inspect(photo, masks=mask, mm_per_px=0.1, tone="srgb", out=folder / "out")
    return folder / "out"


def test_a_chip_is_in_the_tables_and_the_pdf(chipped):
    (crack,) = rows(chipped / "cracks.csv")
    (chip,) = (row for row in rows(chipped / "left-out.csv") if row["reason"] == "chipped")
    assert sorted(float(chip[f"{end}_x_px"]) for end in ("start", "end")) == pytest.approx([188, 212], abs=5)
    assert float(chip["length_mm"]) == pytest.approx(2.4, abs=0.7)
    assert float(crack["chipped_mm"]) == pytest.approx(float(chip["length_mm"]), abs=0.06)
    assert 85 <= int(crack["read_percent"]) <= 95
    assert float(crack["max_width_mm"]) == pytest.approx(0.3, rel=0.15)
    crackline.export(chipped, "pdf")
    assert "chipped over" in "".join(page.extract_text() for page in PdfReader(chipped / "report.pdf").pages)


def test_the_page_leads_to_a_chip(chipped, page):
    page.goto((chipped / "report.html").as_uri())
    page.locator(".left-out").filter(has_text="chipped").click()
    assert page.evaluate("viewer.marked[0]") == pytest.approx(200, abs=6)
    assert "chipped at" in page.locator(".detail h3").inner_text().lower()

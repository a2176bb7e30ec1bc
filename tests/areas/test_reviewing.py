"""Edits of areas, and what they come to after another run."""

import cv2
import numpy as np
import pytest
import shapely
from jobs import HOSTILE, MM_PER_PX, WALL
from pages import click, shows
from patches import LEAK, M2_PER_PX, SPALL, STAIN, ColourFinder, corners

import crackline
from crackline.find.protocol import FoundAreas


class BroaderFinder(ColourFinder):
    def find(self, photo):
        found = super().find(photo)
        return FoundAreas(cv2.dilate(found.labels, np.ones((7, 7), np.uint8)), found.probability)


def box(*bounds):
    return corners(shapely.box(*bounds))


def test_drawing_needs_no_model(job):
    job.edit("draw area", kind=" Exposed_Bars", points_px=box(600, 350, 700, 450))
    job.edit("draw area", kind="leakage", points_px=box(100, 150, 200, 250))
    bars, leak = job.rows("areas")
    assert (bars["kind"], bars["review"], float(bars["area_px"])) == (
        "exposed bars",
        "drawn",
        pytest.approx(39.5 * 49.5, abs=0.1),
    )
    assert (float(leak["area_m2"]), leak["cracks"]) == (pytest.approx(10_000 * M2_PER_PX), "2")
    job.edit("scale", points_px=[(0, 0), (100, 0)], distance_mm=20)
    assert job.result().areas[1].area_m2 == pytest.approx(40_000 * M2_PER_PX)


def test_a_triangle_has_one_extent_in_pixels_and_millimetres(job):
    """All three of its smallest rectangles are of one size."""
    for left in (10.3, 220.1, 430.7):
        job.edit("draw area", kind="spalling", points_px=[(left, 100.2), (left + 200, 100.2), (left + 100, 300.2)])
    for area in job.result().areas:
        assert (area.length_px, area.breadth_px) == (200, 200)
        assert (area.length_mm, area.breadth_mm) == pytest.approx((200 * MM_PER_PX,) * 2, abs=0.1)


def test_every_kind_of_edit_outlasts_another_model_and_none(patched):
    job, before = patched, patched.areas()
    job.edit("reject area", area_id=STAIN)
    job.edit("relabel area", area_id=SPALL, kind="earlier repair")
    job.edit("cut area", kind="leakage", points_px=box(0, 0, 199.5, 200))
    job.edit("draw area", kind="leakage", points_px=box(280, 20, 400, 60))
    job.edit("accept area", area_id=LEAK)
    job.edit("note area", area_id=LEAK, text="dripping")
    job.edit("exclude", points_px=box(400, 200, 459.5, 400))
    reshaped_px = 100 * 100 + 120 * 40 - 19.5 * 30.5
    assert job.areas()[SPALL].area_px == pytest.approx(before[SPALL].area_px / 2, rel=0.02)
    for options, slack in (({}, 0.02), ({"finder": BroaderFinder(name="broader")}, 0.2), ({"areas": False}, 0.02)):
        job.inspect(**options)
        leak, repair = sorted(job.result().areas, key=lambda area: -area.area_px)
        assert (leak.kind, leak.note, leak.area_px) == ("leakage", "dripping", pytest.approx(reshaped_px, rel=slack))
        assert (repair.kind, repair.review) == ("earlier repair", "accepted")
        assert repair.area_px == pytest.approx(4000, rel=slack)
    assert [edit.action for edit in job.result().edits if not edit.applied] == ["reject area", "cut area"]


def test_a_rejected_leak_wets_no_crack_until_it_is_taken_back(patched):
    patched.edit("reject area", area_id=LEAK)
    assert (list(patched.areas()), patched.rows(source=WALL)[0]["wet"]) == ([SPALL, STAIN], "")
    patched.edit("accept area", area_id=LEAK)
    assert (patched.areas()[LEAK].review, patched.rows(source=WALL)[0]["wet"]) == ("accepted", "yes")


def test_a_check_says_nothing_of_areas_that_are_found_later(patched):
    patched.edit("check")
    assert patched.result().checked
    patched.inspect(areas=False)
    patched.edit("check")
    patched.inspect()
    assert (patched.result().checked, "found areas 1, 2, 3" in patched.result().edits[-1].description) == (False, True)


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("draw area", {"kind": " ", "points_px": box(0, 0, 50, 50)}, "what kind"),
        ("draw area", {"kind": "leakage", "points_px": [(0, 0), (50, 50)]}, "Click round"),
        ("draw area", {"kind": "leakage", "points_px": box(700, 0, 800, 50)}, "Click round"),
        ("cut area", {"kind": "spalling", "points_px": box(0, 0, 50, 50)}, "cannot be applied"),
        ("accept area", {"area_id": 9}, "has no area 9"),
    ],
)
def test_a_senseless_edit_is_refused(pristine_patched, action, fields, cause):
    with pytest.raises(crackline.UsageError, match=cause):
        pristine_patched.edit(action, **fields)


def test_areas_on_the_review_page_and_in_the_report(patched, page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        page.locator("#status").filter(has_not_text="Working").wait_for()

    with crackline.reviewing(patched.out) as url:
        page.goto(f"{url}#north%2Fwall.png")
        shows(page, "#detail .chip", "wet")
        click(page, (130, 260))
        shows(page, "#detail h2", f"Area {STAIN}")
        press("r")
        click(page, (460, 280))
        press("w")
        click(page, (400, 280), (520, 350))
        press("Enter")
        shows(page, "#detail .chip", "reshaped")
        page.keyboard.type("cdeep\n")
        press("e")
        page.once("dialog", lambda dialog: dialog.accept(HOSTILE[:55]))
        page.select_option("#drawn-kind", "")
        click(page, (250, 220), (350, 220), (300, 290))
        press("Enter")
        shows(page, "#detail h2", "Area 4")
        click(page, (200, 110))
        shows(page, "#detail h2", f"Area {LEAK}")
        page.select_option("#kind", "efflorescence")
        shows(page, "#detail .chip", "efflorescence")
    stain, spall, own = patched.result().areas
    assert (stain.kind, spall.note, own.kind) == ("efflorescence", "deep", HOSTILE[:55].lower().strip())
    assert (spall.area_px, own.area_px) == pytest.approx((4000, 3500), rel=0.05)

    page.goto((patched.out / "report.html").as_uri())
    page.locator("#area-table tbody tr").filter(has_text="deep").click()
    shows(page, "#detail h2", f"Area {SPALL}")
    shows(page, "#viewer .legend", own.kind)

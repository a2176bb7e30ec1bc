"""The review page, in a real browser."""

from urllib.parse import urlsplit

import numpy as np
import pytest
from jobs import AWKWARD, FINE, HOSTILE, MM_PER_PX, WALL, WIDE, clicks_along, fill_disk, hold_open
from pages import click, colour_at, open_wall, press, shows

import crackline


def test_a_whole_review(job, page, wall):
    job.inspect(mm_per_px=None)
    crackline.export(job.out, "dxf")
    gauged_x, _ = job.result().cracks[0].max_width_at_px
    with crackline.reviewing(job.out) as url:
        page.goto(f"{url}#north%2Fwall.png")
        shows(page, "#detail h2", f"Crack {WIDE}")

        press(page, "s")
        click(page, (20, 20), (620, 20))
        press(page)
        page.keyboard.type("1,000")
        press(page, "Enter")
        shows(page, "#hint.fault", "thousands separator")
        page.fill("#distance", "6 cm")
        press(page, "Enter")
        shows(page, "#detail .chip", "over limit")

        # Typed without a pause: the letters of the note must not be taken for Accept, Reject and Draw.
        page.keyboard.type(f"g0,75\narcdark {HOSTILE}\n")
        press(page, "d")
        click(page, *clicks_along(wall.cracks[3]))
        press(page, "Enter")
        shows(page, "#detail .chip", "drawn")
        press(page, "r", "Control+z", "x")
        click(page, *([(500, 20), (630, 120)] if gauged_x < 320 else [(10, 20), (140, 120)]))  # the other end
        press(page, "Enter", "t")

        page.fill("#level", "99")
        press(page, "ArrowRight")
        assert np.ptp(colour_at(page, wall.cracks[0].strokes[0].points[290])) > 150  # marked in colour
        assert np.ptp(colour_at(page, (300, 130))) < 40
        press(page, "Enter")
        press(page, "Enter")
        shows(page, "#inputs [aria-current]", AWKWARD)

        # With no mouse at all: walk the cross round an area.
        press(
            page, "x", *["ArrowLeft"] * 5, *["ArrowUp"] * 3, " ", *["ArrowRight"] * 10, *["ArrowDown"] * 6, " ", "Enter"
        )
        page.reload()
        shows(page, "#history", "Excluded an area")

    rows = job.rows()
    assert [(row["crack_id"], row["review"], row["gauge_mm"]) for row in rows] == [
        ("1", "accepted", "0.75"),
        ("3", "", ""),
        ("4", "drawn", ""),
    ]
    assert rows[1]["note"] == f"dark {HOSTILE}"
    assert float(rows[0]["length_mm"]) == pytest.approx(wall.cracks[0].length * 470 / 580 * MM_PER_PX, rel=0.03)
    assert float(rows[2]["median_width_mm"]) == pytest.approx(wall.cracks[3].median_width * MM_PER_PX, rel=0.05)
    assert (job.result().checked, job.result().reference_threshold) == (True, 100 / 255)
    assert "0.75 mm" in (job.out / "cracks.dxf").read_text("utf-8")


def test_with_the_server_stopped_the_page_says_so_and_keeps_what_was_typed(job, page):
    for source in (WALL, AWKWARD):
        job.edit("check", source)
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
    page.keyboard.type(f"c{HOSTILE}\ng0.75\n")
    press(page, "j")
    assert (page.inner_text("#status"), page.input_value("#note")) == ("Not saved", "")
    assert all(text in page.inner_text("#troubles") for text in ("has stopped", HOSTILE, "0.75"))
    press(page, "k", "Enter")
    assert page.input_value("#note") == HOSTILE and "up to date" not in page.inner_text("#hint")
    with crackline.reviewing(job.out, urlsplit(url).port):
        page.once("dialog", lambda warning: warning.accept())
        page.reload()
        for _ in range(2):
            press(page, "n")
            page.locator("#troubles button:text-is('Save')").first.click()
        shows(page, "#status", "All edits saved")
        assert page.inner_text("#troubles") == ""
    assert [(crack.note, crack.gauge_mm) for crack in job.result().cracks] == [(HOSTILE, 0.75), ("", None), ("", None)]


def test_with_the_disk_full_the_page_says_so_and_keeps_what_was_typed(job, page, wall, monkeypatch):
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        with monkeypatch.context() as patch:
            fill_disk(patch)
            page.keyboard.type("cdamp\n")
            press(page, "d")
            click(page, *clicks_along(wall.cracks[3]))
            press(page, "Enter", "h")
            assert page.inner_text("#status") == "Not saved" and not job.result().edits
            assert "the disk is full" in page.inner_text("#troubles")
        press(page, "Enter")
        shows(page, "#detail .chip", "drawn")
        assert page.inner_text("#status") == "Not saved"
        page.click("#troubles button:text-is('Save')")
        shows(page, "#status", "All edits saved")
    assert [crack.note for crack in job.result().cracks] == ["damp", "", "", ""]


@pytest.mark.filterwarnings("ignore:.*cracks.csv")
def test_the_page_says_when_a_table_is_behind_or_was_kept_aside(job, page, monkeypatch):
    job.edit("check", AWKWARD)
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        (job.out / "cracks.csv").write_text("my remarks")
        with monkeypatch.context() as patch:
            hold_open(patch, job.out / "cracks.csv")
            press(page, "r")
            shows(page, "#status", "tables out of date")
            press(page, "Enter")
            assert "out of date" in page.inner_text("#hint")
            assert all(text in page.inner_text("#troubles") for text in ("open in another program", "is kept as"))
        press(page, "Enter")
        assert "are up to date" in page.inner_text("#hint") and len(job.rows(source=WALL)) == 2


def test_a_note_stays_with_its_crack_when_another_is_clicked(job, page, wall):
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        page.keyboard.type("cdamp")
        click(page, wall.cracks[2].strokes[0].points[60])
        shows(page, "#detail h2", f"Crack {FINE}")
        press(page)
    assert [crack.note for crack in job.result().cracks] == ["damp", "", ""]

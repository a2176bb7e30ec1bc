"""Overruling widths and judging in bulk: from the page, in a real browser, to every output."""

import json
from dataclasses import replace

import ezdxf
import numpy as np
import openpyxl
import pytest
from jobs import AWKWARD, BORDER, FINE, HOSTILE, MM_PER_PX, WALL, WIDE
from pages import ON_SCREEN, click, open_wall, press, shows

import crackline

AWAY = "(place) => Math.min(...viewer.selected.lines.flatMap(pointsOf).map((own) => distance(own, place)))"


def reviews(job):
    return {crack.crack_id: crack.review for crack in (*job.result().cracks, *job.result().rejected)}


def test_the_engineer_has_the_last_word(job, page, wall):
    wide, border, fine = (shape.strokes[0].points for shape in wall.cracks[:3])
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        press(page, "1")
        click(page, wide[300])
        page.wait_for_selector("#measuring[open]")
        before_mm = float(page.inner_text("#between").split()[0])
        x, y, width, _ = page.locator("#right-edge").bounding_box().values()
        page.mouse.move(x + width / 2, y + 50)
        page.mouse.down()
        page.mouse.move(x + width / 2 + 2 * page.evaluate("measuring.zoom"), y + 50)
        page.mouse.up()
        shown = page.inner_text("#between")
        assert float(shown.split()[0]) == pytest.approx(before_mm + 2 * MM_PER_PX, abs=0.011)
        press(page, "Enter")
        assert page.inner_text("#detail .width strong") == shown
        (spot,) = job.result().cracks[0].spots
        assert np.linalg.norm(np.subtract(spot.at_px, wide[300])) < 3

        press(page, "j", "1", "Enter")
        page.fill("#gauge-here", "0,1")
        assert not page.is_checked("#governs") and "wider than this along 100%" in page.inner_text("#wider")
        page.check("#governs")
        press(page, "Enter")
        shows(page, "#detail .chip", "within limit")
        press(page, "4")
        click(page, border[len(border) // 2])
        press(page, "Enter")
        assert len(job.result().cracks) == 4
        press(page, "5")
        click(page, max((border[20], border[-20]), key=lambda end: page.evaluate(AWAY, list(end))))
        press(page, "Enter")
        shows(page, "#hint", "Joined cracks")

        click(page, fine[100])
        press(page, "3")
        click(page, fine[0], fine[50])
        press(page, "Enter", "2")
        click(page, fine[150], fine[200])
        press(page, "Enter")
        shows(page, "#detail", "left out in review")
        for field in ("#cause", "#element"):
            page.fill(field, HOSTILE)
            press(page, "Enter")

        press(page, "s")
        page.click("#rectangle")
        press(page)
        click(page, (20, 20), (620, 20), (620, 380), (20, 380))
        press(page)
        page.keyboard.type("120\n")
        page.keyboard.type("72\n")
        shows(page, "#hint", "a rectangle set in review")
    rows, as_text = job.rows(source=WALL), f"'{HOSTILE}"
    assert [(row["width_from"], row["cause"], row["element"]) for row in rows] == [
        ("person", "", as_text),
        ("gauge", "", as_text),
        ("photo", as_text, as_text),
    ]
    widths_mm = [float(row["max_width_mm"]) for row in rows[:2]]
    assert widths_mm == pytest.approx([2 * float(shown.split()[0]), 0.1], rel=0.02)
    lengths_px = [wall.cracks[1].length, wall.cracks[2].length - 50]
    assert [float(row["length_px"]) for row in rows[1:]] == pytest.approx(lengths_px, rel=0.05)


def test_many_are_judged_at_once_and_undone_at_once(job, page):
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        press(page, "l")
        corners = [page.evaluate(ON_SCREEN, place) for place in ([20, 135], [630, 135], [630, 395], [20, 395])]
        page.mouse.move(*corners[0])
        page.mouse.down()
        for corner in corners[1:]:
            page.mouse.move(*corner)
        page.mouse.up()
        shows(page, "#many-count", "2 cracks")
        press(page, "r")
        assert reviews(job) == {WIDE: "", BORDER: "rejected", FINE: "rejected"}
        assert page.locator("#history li").all_inner_texts() == ["Rejected 2 cracks"]
        press(page, "u")
        assert not job.result().edits
        press(page, "y", "u", "l")
        page.fill("#under-length", "50")
        shows(page, "#many-count", "2 cracks")
        page.fill("#under-width", "0.2")
        shows(page, "#many-count", "1 crack chosen")
        press(page, "Escape", "Escape", "z")
        page.locator("#cards .card").filter(has=page.locator(f"strong:text-is('{FINE}')")).click()
        press(page, "Enter")
        assert reviews(job) == {WIDE: "accepted", BORDER: "accepted", FINE: "rejected"}

        press(page, "u")
        page.click("#minimum")
        page.fill("#min_length_mm", "3 cm")
        press(page, "Enter")
        shows(page, "#hint", "1 crack of this picture under the minimum")
    assert [row["crack_id"] for row in job.rows(source=WALL)] == ["1", "2"]
    assert "cracks shorter than 30 mm (1)" in (job.out / "report.html").read_text("utf-8")


def test_limits_judge_the_whole_job_as_one_step(job, page):
    def rejected():
        return [len(job.result(source).rejected) for source in (WALL, AWKWARD)]

    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        press(page, "l")
        page.fill("#under-length", "50")
        page.check("#everywhere")
        shows(page, "#many-count", "3 cracks chosen, in 2 pictures")
        shows(page, "#many-widest", AWKWARD)
        job.edit("note", AWKWARD, text="from another window")
        press(page, "r")
        shows(page, "#hint", f"{AWKWARD} was changed in another window")
        assert rejected() == [0, 0]
        press(page, "l")
        page.check("#everywhere")
        press(page, "r")
        assert rejected() == [2, 1]
        shows(page, "#inputs > :first-child", "edited")
        page.reload()
        shows(page, "#history", "Rejected 2 cracks, with those of other pictures")
        press(page, "n", "u")
        assert rejected() == [0, 0]
        shows(page, "#inputs", "3 cracks")
        press(page, "y")
    assert rejected() == [2, 1] and len(job.rows()) == 1
    job.edit("accept", crack_id=WIDE)
    job.edit("undo", AWKWARD)
    assert rejected() == [2, 0] and reviews(job)[WIDE] == "accepted"


def test_a_double_click_judges_once_a_reload_keeps_half_a_note_and_undo_goes_back_a_picture(job, page):
    with crackline.reviewing(job.out) as url:
        open_wall(page, url)
        page.dblclick("#reject")
        press(page)
        assert reviews(job) == {WIDE: "rejected", BORDER: "", FINE: ""}
        page.keyboard.type("cdam")
        page.reload()
        shows(page, "#troubles", f"crack {BORDER} of {WALL}: dam")
        page.click("#troubles button:text-is('Discard')")
        press(page, "a", "n", "u")
        shows(page, "#hint", f"Undone: Accepted crack {BORDER}")
        assert page.inner_text("#detail h2") == f"Crack {BORDER}"


def test_all_outputs_agree_after_every_kind_of_edit_and_after_another_run(job, wall):
    wide, border, fine = (shape.strokes[0].points.tolist() for shape in wall.cracks[:3])
    x, y = wide[300]
    job.edit("measure", crack_id=WIDE, edges_px=[(x, y - 4.5), (x, y + 4.5)], governs=True)
    job.edit("split", crack_id=WIDE, points_px=[wide[450]])
    job.edit("gauge", crack_id=BORDER, at_px=border[100], width_mm=0.25, governs=True)
    job.edit("delete", crack_id=BORDER, points_px=[border[350], border[-1]])
    job.edit("leave out", crack_id=FINE, points_px=[fine[20], fine[120]])
    job.edit("cause", crack_id=FINE, text=HOSTILE)
    job.edit("element", text=HOSTILE)
    job.edit("judge", verdicts={"accept": [WIDE, BORDER]})
    before = job.rows(source=WALL)
    assert [(row["width_from"], row["max_width_mm"]) for row in before[:2]] == [("person", "0.9"), ("gauge", "0.25")]

    job.find(np.roll(replace(wall, cracks=wall.cracks[:3]).mask(7), 1, axis=0), min_length_mm=15)
    crackline.export(job.out, "dxf,xlsx,geojson")
    rows, names = job.rows(source=WALL), ("crack_id", "width_from", "review", "cause", "element")
    assert all(edit.applied for edit in job.result().edits) and len(job.result().under_minimum) == 1
    assert [[row[name] for name in names] for row in rows] == [[row[name] for name in names] for row in before[:3]]

    listed = [(int(row["crack_id"]), float(row["max_width_mm"]), row["width_from"], row["grade"]) for row in rows]
    columns, *cells = openpyxl.load_workbook(job.out / "cracks.xlsx")["Cracks"].values
    features = json.loads((job.out / "cracks.geojson").read_text("utf-8"))["features"]
    for own in ([dict(zip(columns, row, strict=True)) for row in cells], [each["properties"] for each in features]):
        own = [row for row in own if row["source"] == WALL]
        assert [(row["crack_id"], row["max_width_mm"], row["width_from"], row["grade"]) for row in own] == listed
    (totals,) = (row for row in job.rows("quantities") if row["name"] == WALL)
    length_mm = sum(float(row["length_mm"]) for row in rows)
    assert (float(totals["max_width_mm"]), 1000 * float(totals["length_m"])) == pytest.approx(
        (0.9, length_mm), abs=0.02
    )
    labels = [each.dxf.text for each in ezdxf.readfile(job.out / "cracks.dxf").modelspace().query("TEXT")]
    assert {"1: 0.90 mm by hand", "2: 0.25 mm by gauge"} <= set(labels)
    assert "measured by hand (photo 0.7" in (job.out / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("measure", {"crack_id": WIDE, "edges_px": [(300, 250), (300, 255)]}, "do not lie on crack"),
        ("join", {"crack_id": WIDE, "other_id": WIDE}, "another crack"),
        ("judge", {"verdicts": {"reject": [WIDE, 99]}}, "no crack 99"),
        ("scale", {"points_px": [(0, 0), (99, 99), (99, 0), (0, 99)], "distance_mm": 9, "height_mm": 9}, "in order"),
    ],
)
def test_what_cannot_be_done_changes_nothing(job, action, fields, cause):
    with pytest.raises(crackline.UsageError, match=cause):
        job.edit(action, **fields)
    assert not job.result().edits

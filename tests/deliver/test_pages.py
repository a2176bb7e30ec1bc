"""The report and the review page, in a real browser."""

import shutil
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from deliver.jobs import AWKWARD, BORDER, FINE, HOSTILE, MM_PER_PX, WALL, WIDE, clicks_along, fill_disk, hold_open
from drawing import save

import crackline
from crackline.store.folder import Record, ResultFolder
from crackline.synth import crack_shape, render

_ON_SCREEN = """([x, y]) => {
    const point = viewer.map.latLngToContainerPoint([y, x]), frame = viewer.node.getBoundingClientRect();
    return [point.x + frame.left, point.y + frame.top];
}"""


def click(page, *points):
    for point in points:
        page.mouse.click(*page.evaluate(_ON_SCREEN, list(point)))


def colour_at(page, point):
    x, y = page.evaluate(_ON_SCREEN, list(point))
    shot = page.screenshot(clip={"x": round(x), "y": round(y), "width": 1, "height": 1})
    return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR_RGB)[0, 0].astype(int)


def shows(page, selector, text):
    page.locator(selector).filter(has_text=text).first.wait_for()


def column(page, number):
    return page.locator(f"#crack-table tbody td:nth-child({number})").all_inner_texts()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.locator("#status").filter(has_not_text="Working").wait_for()


def test_the_report_opens_from_disk_with_the_worst_crack_first(job, page, wall, tmp_path):
    job.edit("note", crack_id=FINE, text=HOSTILE)
    crackline.export(job.out, title=HOSTILE)
    sent = shutil.move(job.out, tmp_path / "sent to the client #1 100%")
    page.goto((sent / "report.html").as_uri())
    shows(page, "#detail h2", f"Crack {WIDE}")
    assert page.title() == page.inner_text("h1") == HOSTILE
    assert page.locator("#worst .chip").all_inner_texts() == ["over limit", "over limit", "borderline", "within limit"]

    middle = wall.cracks[2].strokes[0].points[60]
    assert np.abs(colour_at(page, middle) - (0x62, 0xBD, 0xF0)).max() < 60  # the blue of 0.1 to 0.2 mm, on the crack
    click(page, middle)
    shows(page, "#detail h2", f"Crack {FINE}")
    width_mm = crackline.load(sent).inputs[1].cracks[2].max_width_mm
    assert page.inner_text("#detail .width strong") == f"{width_mm:.2f} mm" and HOSTILE in page.inner_text("#detail")
    page.hover("#detail .profile", position={"x": 100, "y": 50})
    shows(page, "#detail h3", " mm at ")

    page.keyboard.press("n")
    shows(page, "#source", AWKWARD)
    page.wait_for_function("() => document.querySelector('#viewer img').naturalWidth === 640")
    close_up = cv2.imdecode(np.frombuffer(page.locator("#detail canvas").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert close_up[close_up.shape[0] // 2, close_up.shape[1] // 2] < 0.6 * np.median(close_up) > 50

    bar_px = page.locator("#viewer .scale i").bounding_box()["width"]
    ends = [page.evaluate(_ON_SCREEN, [x, 0])[0] for x in (0, 600)]
    assert float(page.inner_text("#viewer .scale").split()[0]) == pytest.approx(
        bar_px / np.ptp(ends) * 600 * MM_PER_PX, rel=0.02
    )

    page.click("#crack-table th button:text-is('Length')")
    assert column(page, 2) == ["1", "1", "2", "3"] and column(page, 1)[0] == WALL
    page.select_option("#crack-table select[aria-label=Grade]", "borderline")
    assert column(page, 2) == [str(BORDER)]
    page.click("#crack-table tbody tr")
    shows(page, "#detail h2", f"Crack {BORDER}")
    page.fill("#crack-table input", "隧道")
    assert column(page, 1) == []


def test_a_report_of_many_photos_loads_one_of_them_and_one_page_of_rows(job, page):
    folder = ResultFolder(job.out)
    index, record = folder.read_index(), folder.read_record(AWKWARD)
    copies = [index.inputs[0].model_copy(update={"source": f"{n}.png", "sha256": str(n)}) for n in range(120)]
    for entry in copies:
        result = record.result.model_copy(update={"source": entry.source})
        folder.write(Record(sha256=entry.sha256, recipe=record.recipe, result=result).files)
    folder.write_index(index.model_copy(update={"inputs": (*index.inputs, *copies)}))
    crackline.export(job.out)
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto((job.out / "report.html").as_uri())
    shows(page, "#detail h2", "Crack")
    assert all("/views/north/wall.png/" in url for url in loaded[1:] if url.startswith("file:"))
    assert len(column(page, 1)) == 20 and page.inner_text("#crack-table output") == "1–20 of 124 cracks"
    page.click("#crack-table button[aria-label='Next page']")
    assert page.inner_text("#crack-table output") == "21–40 of 124 cracks"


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


def test_both_pages_sort_by_confidence(page, tmp_path):
    rng = np.random.default_rng(0)
    shapes = [crack_shape(rng, (30, y), (370, y + 20), width) for y, width in ((50, 0.7), (140, 5), (230, 2))]
    photo = save(tmp_path / "a.png", render(rng, (400, 300), shapes).rgb)
    cracks = sorted(crackline.inspect(photo, out=tmp_path / "out").cracks, key=lambda crack: crack.confidence)
    ranked = [str(crack.crack_id) for crack in cracks]
    assert len({crack.confidence for crack in cracks}) == 3
    page.goto((tmp_path / "out/report.html").as_uri())
    orders = []
    for _ in range(2):
        page.click("#crack-table th button:text-is('Confidence')")
        orders.append(page.locator("#crack-table tbody td:nth-child(2)").all_inner_texts())
    assert sorted(orders) == sorted([ranked, ranked[::-1]])
    with crackline.reviewing(tmp_path / "out") as url:
        page.goto(url)
        page.wait_for_selector("#detail .width")
        page.keyboard.press("o")
        page.wait_for_selector("#hint:has-text('Least confident')")
        assert f"Crack {ranked[0]}" in page.inner_text("#detail")


def open_wall(page, url):
    page.goto(f"{url}#north%2Fwall.png")
    shows(page, "#detail h2", f"Crack {WIDE}")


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

"""The report, in a real browser."""

import shutil

import cv2
import numpy as np
import pytest
from drawing import save
from jobs import AWKWARD, BORDER, FINE, HOSTILE, MM_PER_PX, WALL, WIDE
from pages import ON_SCREEN, click, colour_at, shows

import crackline
from crackline.io.photos import write_picture
from crackline.store.folder import Record, ResultFolder
from crackline.synth import crack_shape, render


def column(page, number):
    return page.locator(f"#crack-table tbody td:nth-child({number})").all_inner_texts()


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
    ends = [page.evaluate(ON_SCREEN, [x, 0])[0] for x in (0, 600)]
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
    fetched = {url.partition("/views/")[2] for url in loaded[1:] if url.startswith("file:")}
    assert f"{WALL}/preview.jpg" in fetched and all(name.startswith(WALL) for name in fetched)
    assert len(column(page, 1)) == 20 and page.inner_text("#crack-table output") == "1–20 of 124 cracks"
    page.click("#crack-table button[aria-label='Next page']")
    assert page.inner_text("#crack-table output") == "21–40 of 124 cracks"
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(column(page, 1)) == 124
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.inner_text("#crack-table output") == "21–40 of 124 cracks"


def test_a_client_with_a_phone_finds_a_crack_by_its_number_or_its_link(job, page):
    ignored = np.zeros((400, 640), bool)
    ignored[260:, :400] = True
    write_picture(job.path / "ignore" / f"{WALL}.png", ignored)
    job.inspect(ignore=job.path / "ignore", standard="none")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((job.out / "report.html").as_uri())
    assert "not graded" in page.inner_text(".figures") and "--" not in page.text_content("main")
    page.fill("#crack-table input", f"crack {FINE}")
    assert column(page, 2) == [str(FINE)]
    page.click("#crack-table tbody tr")
    shows(page, "#detail h2", f"Crack {FINE}")
    x, y = page.evaluate(ON_SCREEN, list(job.result().cracks[2].place_px))
    assert 0 < x < 390 and 0 < y < 800 and page.evaluate("document.body.scrollWidth") <= 390
    link = page.locator("#detail header a").evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(link)
    shows(page, "#detail h2", f"Crack {FINE}")
    assert page.inner_text("#crack-table tr[aria-current] td:nth-child(2)") == str(FINE)
    assert "not inspected" in page.inner_text("#viewer .legend")


def test_both_pages_sort_by_confidence(page, tmp_path):
    rng = np.random.default_rng(0)
    shapes = [crack_shape(rng, (30, y), (370, y + 20), width) for y, width in ((50, 0.5), (140, 5), (230, 0.6))]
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

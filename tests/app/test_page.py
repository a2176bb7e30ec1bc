"""The app in a browser, with no terminal."""

import shutil

import cv2
import pytest
from jobs import AWKWARD, HOSTILE, MM_PER_PX, SIZE
from pages import shows
from pypdf import PdfReader

import crackline
from crackline.io.photos import picture_bytes, write_picture

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def chosen(name, content):
    return {"name": name, "mimeType": "", "buffer": content}


def click_photo(page, *points):
    box = page.locator("#picker .leaflet-image-layer").bounding_box()
    for x, y in points:
        zoom = box["width"] / SIZE[0]
        page.mouse.click(box["x"] + (x + 0.5) * zoom, box["y"] + (y + 0.5) * zoom)


def is_within_the_screen(page):
    return page.evaluate(
        "[document.body, ...document.querySelectorAll('.sheet')].every((each) => each.scrollWidth <= each.clientWidth)"
    )


def test_a_whole_job_from_photos_to_a_pdf(app, page, wall, tmp_path):
    page.goto(app.url)
    shows(page, "#empty", "Try the demo")
    page.fill("#new-job input", HOSTILE)
    page.keyboard.press("Enter")
    shows(page, "#job-title", HOSTILE)

    blurred = picture_bytes(cv2.GaussianBlur(wall.rgb, (0, 0), 4), ".jpg")
    photos = [chosen(AWKWARD, picture_bytes(wall.rgb, ".png")), chosen("blurred.jpg", blurred)]
    page.set_input_files("#files", [*photos, chosen("notes.txt", b"hello")])
    shows(page, "#refused", "notes.txt: not a photo")
    shows(page, "#retake", "blurred.jpg: Blurred")
    page.evaluate(DROP, ["cut.jpg", list(blurred[:900])])
    shows(page, "#retake", "1 file cannot be read")
    for name, left in (("cut.jpg", "2 photos"), ("blurred.jpg", "1 photo")):
        page.get_by_label(f"Remove {name}").click()
        shows(page, "#photos footer", left)

    page.click("text=Next: scale")
    page.get_by_label("A known length").check()
    page.click("#scale .cover")
    click_photo(page, (50, 300), (550, 300))
    page.fill("#picker [name=first]", "1,500")
    page.keyboard.press("Enter")
    shows(page, "#picker .hint", "could mean two sizes")
    page.fill("#picker [name=first]", "5,0")
    page.select_option("#picker select", label="cm")
    page.click("#picker .primary")
    shows(page, "#scale footer", "Scale set in 1 of 1")
    page.reload()
    shows(page, "#scale footer", "Scale set in 1 of 1")

    page.click("text=Next: inspect")
    page.select_option("[name=profile]", label="EN 1992-1-1:2004 Table 7.1N")
    page.select_option("[name=case]", "en1992:XC3")
    shows(page, "#criteria", "width > 0.3 mm")
    page.get_by_label("Also find leakage and spalling").check()
    page.click("#run")
    page.click("#cancel")
    page.locator("#run:enabled").wait_for()
    page.click("#run")
    shows(page, "#work", "Finding cracks")
    page.reload()
    shows(page, "#figures", "Over limit")
    (folder,) = app.jobs.iterdir()
    (result,) = crackline.load(folder).inputs
    assert result.area_kinds == ("leakage", "spalling")
    assert result.scale.mm_per_px == pytest.approx(MM_PER_PX, rel=0.005)
    assert result.cracks[0].length_mm == pytest.approx(wall.cracks[0].length * MM_PER_PX, rel=0.05)

    page.click("[data-step=download]")
    shows(page, "#draft", "DRAFT")
    page.click("text=Go to the review")
    review = page.frame_locator("#review iframe")
    review.locator("#reject:enabled").click()
    shows(review, "#history", "eject")
    review.locator("#finish").click()
    shows(review, "#progress", "1 of 1")
    assert len(crackline.load(folder).cracks) == len(result.cracks) - 1

    page.click("[data-step=download]")
    page.locator("#details:not([inert])").wait_for()
    page.fill("[name=firm]", "Smith & <b>Jones</b>")
    page.fill("[name=summary]", HOSTILE)
    shows(page, "#saved", "Saved")
    page.set_input_files("#logo", chosen("logo.jpg", blurred))
    page.locator("#logo-shown").wait_for()
    page.reload()
    page.locator("#logo-shown").wait_for()
    assert page.input_value("[name=summary]") == HOSTILE and page.inner_text("#draft") == ""
    page.fill("[name=client]", "County Council")  # and no pause before the download
    with page.expect_download() as download:
        page.click("[data-download=pdf]")
    text = PdfReader(download.value.path()).pages[0].extract_text()
    assert "County Council" in text and "DRAFT" not in text
    assert crackline.load_signing().firm == "Smith & <b>Jones</b>"

    page.set_viewport_size({"width": 360, "height": 700})
    for step in ("photos", "scale", "inspect", "compare", "download"):
        page.click(f"[data-step={step}]")
        page.locator(f"#{step}").wait_for()
        assert is_within_the_screen(page)
    page.click(".brand")
    shows(page, "#recent", HOSTILE)
    assert is_within_the_screen(page)
    page.click("#quit")
    shows(page, "#stopped", "has stopped")


def test_two_tabs_do_not_write_over_each_others_words(app, page, job):
    opened = app.open(job.out)
    page.goto(f"{app.url}#{opened.split('/')[1]}/download")
    page.locator("#details:not([inert])").wait_for()
    for name in ("summary", "client"):
        app.ask(opened + "detail", {"name": name, "text": "From the other tab", "before": ""})
    for text in ("Seal it. ", "Seal it. Soon."):
        page.fill("[name=recommendations]", text)
        shows(page, "#saved", "Saved")
    page.fill("[name=client]", "x")
    page.fill("[name=summary]", "y")
    shows(page, "#trouble", "Client is not saved: it was changed in another window")
    stored = app.ask(opened + "details")
    assert stored["summary"] == stored["client"] == "From the other tab" and page.input_value("[name=summary]") == "y"
    assert stored["recommendations"] == "Seal it. Soon."


def test_a_job_from_the_command_is_compared_with_an_earlier_one(app, page, wall, tmp_path):
    top = wall.rgb[:130], wall.mask(4)[:130]
    write_picture(tmp_path / "card/a.png", top[0])
    write_picture(tmp_path / "mask.png", top[1])
    options = {"masks": tmp_path / "mask.png", "mm_per_px": MM_PER_PX, "tone": "srgb"}
    crackline.inspect_into(tmp_path / "2025", tmp_path / "card", **options)
    shutil.copytree(tmp_path / "2025", tmp_path / "2026")

    def choose(name):
        page.fill("#folders [name=path]", str(tmp_path))
        page.keyboard.press("Enter")
        page.locator("#folders .list button", has_text=name).first.click()

    page.goto(app.url)
    page.click("#open-job")
    choose("2026")
    page.click("[data-step=compare][href]")
    page.click("#open-earlier")
    choose("2025")
    page.click("#earlier .primary:enabled")
    changes = page.frame_locator("#compare iframe")
    changes.locator("form select").select_option("wider")
    changes.locator("form button").click()
    shows(changes, "#changes .chip", "wider")
    page.click("[data-step=download]")
    with page.expect_download() as download:
        page.click("[data-download='changes.csv']")
    assert ",wider," in download.value.path().read_text("utf-8")

"""Makes the pictures beside it, by doing the job of docs/first-job.md on a rendered wall.

    python docs/images/first-job/make.py

It needs the dev extra, and Chromium and pdftoppm on the PATH.
"""

import io
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import crackline
from crackline.app.running import running
from crackline.io.photos import write_picture
from crackline.scale.marker import DICTIONARY
from crackline.synth import crack_shape
from crackline.synth.camera import Camera
from crackline.synth.hand_held import Optics, build_face, walk
from crackline.synth.revisit import shortened, widened

HERE = Path(__file__).parent
WALL_MM, MM_PER_PX, TARGET_MM = (440, 170), 0.12, 40
OPTICS = Optics((1600, 1200), 1400)
SCREEN = {"width": 1280, "height": 760}


def save(name, picture, width_px=1100):
    picture.thumbnail((width_px, width_px), Image.Resampling.LANCZOS)
    picture.convert("RGB").save(HERE / f"{name}.webp", quality=80, method=6)


def photograph(folder, *, is_later):
    """Three shots along the wall. By the later visit, one crack is longer and another wider."""
    rng = np.random.default_rng(5)
    long = crack_shape(rng, (75, 30), (410, 120), 0.5, roughness=0.12, grain=1, width_variation=0.15, taper=True)
    steep = crack_shape(rng, (190, 95), (130, 150), 0.4, roughness=0.14, grain=1)
    fine = crack_shape(rng, (290, 25), (395, 55), 0.18, roughness=0.12, grain=1)
    cracks = [long, steep, fine] if is_later else [shortened(long, 70), widened(steep, 0.55), fine]
    card = np.pad(
        cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 480), 80, constant_values=255
    )
    face = build_face(np.random.default_rng(1), WALL_MM, cracks, MM_PER_PX).with_sticker(
        card, (35, 80), TARGET_MM * 4 / 3
    )
    poses = walk(rng := np.random.default_rng(7 + is_later), WALL_MM, (3, 1), OPTICS, MM_PER_PX, tilt_deg=5, roll_deg=2)
    for number, pose in enumerate(poses, 1):
        write_picture(folder / f"IMG_010{number}.jpg", face.photograph(rng, pose, OPTICS)[0])
    if is_later:
        write_picture(folder / "IMG_0104.jpg", face.photograph(rng, poses[-1], OPTICS, Camera(blur_px=4))[0])
        draw_overlap(face, poses)


def draw_overlap(face, poses):
    zoom = 4
    wall = cv2.resize(face.light, (zoom * WALL_MM[0], zoom * WALL_MM[1]), interpolation=cv2.INTER_AREA)
    wall = (255 * wall.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * OPTICS.size_px
    for pose, colour in zip(poses, ((29, 95, 209), (251, 227, 77), (225, 29, 72)), strict=True):
        outline = (zoom * face.seen_at(pose, OPTICS, corners)).astype(np.int32)
        wall = cv2.addWeighted(wall, 0.9, cv2.fillPoly(wall.copy(), [outline], colour), 0.1, 0)
        cv2.polylines(wall, [outline], True, colour, 5, cv2.LINE_AA)
    save("overlap", Image.fromarray(wall), 900)


def do_the_job(page, scratch):
    def shows(selector, text, within=page):
        within.locator(selector).filter(has_text=text).first.wait_for()

    def shoot(name):
        page.mouse.move(0, 0)
        page.wait_for_timeout(1500)
        save(name, Image.open(io.BytesIO(page.screenshot())))

    page.fill("#new-job input", "Pier 3, 2026")
    page.keyboard.press("Enter")
    shows("#job-title", "Pier")
    page.set_input_files("#files", sorted((scratch / "later").iterdir()))
    shows("#retake", "Blurred")
    shoot("photos")
    page.get_by_label("Remove IMG_0104.jpg").click()
    shows("#photos footer", "3 photos")
    page.click("text=Next: scale")
    page.fill("[name=marker_mm]", str(TARGET_MM))
    page.keyboard.press("Enter")
    shows("#scale footer", "1 of 3")
    shoot("scale")
    page.click("text=Next: inspect")
    page.select_option("[name=profile]", label="EN 1992-1-1:2004 Table 7.1N")
    page.select_option("[name=case]", "en1992:XC3")
    page.click("#run")
    shows("#figures", "Cracks")
    shoot("inspect")
    page.click("text=Next: review")
    review = page.frame_locator("#review iframe")
    review.locator("#accept:enabled").wait_for()
    shoot("review")
    review.locator("#finish").click()
    shows("#progress", "1 of 1", review)
    page.click("[data-step=compare]")
    page.fill("[name=after]", "2026-03-25")
    page.click("#earlier .primary:enabled")
    page.frame_locator("#compare iframe").locator("#changes").wait_for()
    shoot("compare")
    page.click("[data-step=download]")
    page.locator("#details:not([inert])").wait_for()
    details = {"client": "Example County", "reference": "P3-014", "inspector": "A. Inspector", "date": "25 March 2026"}
    details |= {
        "prepared_by": "A. Inspector",
        "checked_by": "B. Engineer",
        "revision": "A",
        "firm": "Example Engineers",
    }
    details["summary"] = "Two cracks are over the limit, and both have grown since 2025."
    for name, text in details.items():
        page.fill(f"#details [name={name}]", text)
    with page.expect_download() as download:
        page.click("[data-download=pdf]")
    page.evaluate("document.activeElement.blur(); byId('job-path').hidden = true; $('#download .sheet').scrollTop = 0")
    shoot("download")
    subprocess.run(["pdftoppm", "-png", "-r", "70", "-l", "4", download.value.path(), scratch / "page"], check=True)
    sheets = [Image.open(file) for file in sorted(scratch.glob("page*.png")) if file.stem[-1] != "3"]
    spread = Image.new("RGB", (sum(sheet.width + 16 for sheet in sheets) + 16, sheets[0].height + 32), "#dde2ea")
    for index, sheet in enumerate(sheets):
        spread.paste(sheet, (16 + sum(each.width + 16 for each in sheets[:index]), 16))
    save("pdf", spread, 1400)


if __name__ == "__main__":
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        scratch = Path(name)
        os.environ["CRACKLINE_CONFIG"] = str(scratch / "settings")
        photograph(scratch / "Pier 3, 2025", is_later=False)
        photograph(scratch / "later", is_later=True)
        crackline.inspect_into(
            scratch / "jobs/Pier 3, 2025", scratch / "Pier 3, 2025", marker_mm=TARGET_MM, date="2025-03-20"
        )
        with running(scratch / "jobs", 0, print) as (address, _):
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=SCREEN)
            page.set_default_timeout(90_000)
            page.goto(address)
            do_the_job(page, scratch)

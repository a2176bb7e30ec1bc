"""A real browser, and ways to look at its page."""

import shutil

import cv2
import numpy as np
import pytest

_QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
ON_SCREEN = """([x, y]) => {
    const point = viewer.map.latLngToContainerPoint([y, x]), frame = viewer.node.getBoundingClientRect();
    return [point.x + frame.left, point.y + frame.top];
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("no Chromium on the PATH. On Debian: apt-get install chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in _QUIET)]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, breaks the page's policy, or asks for anything off this computer."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 760}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    local = ("file:", "data:", "http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    assert page.evaluate("window.hit") is None
    page.close()
    assert not faults


def click(page, *points):
    for point in points:
        page.mouse.click(*page.evaluate(ON_SCREEN, list(point)))


def press(page, *keys):
    """On the review page, and wait until it has done all that was asked."""
    for key in keys:
        page.keyboard.press(key)
    page.locator("#status").filter(has_not_text="Working").wait_for()


def open_wall(page, url):
    page.goto(f"{url}#north%2Fwall.png")
    shows(page, "#detail h2", "Crack 1")


def colour_at(page, point):
    x, y = page.evaluate(ON_SCREEN, list(point))
    shot = page.screenshot(clip={"x": round(x), "y": round(y), "width": 1, "height": 1})
    return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR_RGB)[0, 0].astype(int)


def shows(page, selector, text):
    page.locator(selector).filter(has_text=text).first.wait_for()

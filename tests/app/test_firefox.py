"""The pages in a second engine."""

import shutil

import cv2
import numpy as np
import pytest
from jobs import WALL


@pytest.fixture(scope="module")
def firefox():
    """Both programs are named, or Selenium would try to download them."""
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("no Firefox or no geckodriver on the PATH. .ci/run shows where to get them")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    for argument in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(argument)
    for name, value in {
        "network.dns.disabled": True,
        "fission.autostart": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as firefox:
        firefox.implicitly_wait(60)
        firefox.faults = []
        firefox.script.add_javascript_error_handler(lambda error: firefox.faults.append(error.text))
        yield firefox


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def test_the_report_opens_from_disk_and_draws_its_cracks(firefox, pristine):
    firefox.get((pristine.out / "report.html").as_uri())
    rows = firefox.find_elements("css selector", "#schedule tbody tr")
    assert len(rows) == len(pristine.rows())
    widest = max(pristine.rows(), key=lambda row: float(row["max_width_mm"]))
    assert WALL in rows[0].text and f"{float(widest['max_width_mm']):.2f}" in rows[0].text
    find(firefox, "#viewer img.leaflet-image-layer, #viewer img.leaflet-tile-loaded")
    assert f"{float(widest['max_width_mm']):.2f} mm" in find(firefox, "#detail .width").text
    shot = cv2.imdecode(np.frombuffer(find(firefox, "#viewer").screenshot_as_png, np.uint8), cv2.IMREAD_COLOR_RGB)
    middle = shot[: -len(shot) // 6].astype(int)  # above the legend
    assert (middle[..., 0] - middle[..., 1:].max(axis=2) > 100).sum() > 300  # the wide crack's red, on grey concrete
    assert firefox.execute_script("return window.hit") is None and not firefox.faults


def test_the_app_takes_a_photo_and_hosts_the_review(firefox, app, job):
    firefox.get(f"{app.url}#{app.open(job.out).split('/')[1]}/review")
    firefox.switch_to.frame(find(firefox, "#review iframe"))
    find(firefox, "#reject:enabled").click()
    assert "eject" in find(firefox, "#history li").text
    firefox.get(f"{app.url}#{app.new().split('/')[1]}/photos")
    find(firefox, "#drop.roomy")
    find(firefox, "#files").send_keys(str(job.path / "photos" / WALL))
    assert find(firefox, "#photos .chip").text == "Good" and not firefox.faults

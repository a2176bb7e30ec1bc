"""The totals and every drawing cut a branch into the same stretches."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import ezdxf
import numpy as np
import pytest
from drawing import rows, save, scene_of
from drawn_cracks import SETTINGS
from pages import colour_at, shows

import crackline
from crackline.geometry import polyline_length
from crackline.report.export import linework
from crackline.report.export.sheets import Sheets
from crackline.report.opened import OpenedFolder
from crackline.report.summary import Summary
from crackline.store.folder import ResultFolder
from crackline.synth import Stroke

MIDDLING, WIDE = "0.3–0.5 mm", "0.5–1 mm"


@pytest.fixture(scope="module")
def widening(tmp_path_factory):
    """60 mm long at 0.1 mm a pixel, and wide from x = 130 to 290. It rises, so the page reads it backwards."""
    path, x = tmp_path_factory.mktemp("widening"), np.arange(30.0, 631)
    widths = np.interp(x, (125, 135, 285, 295), (3.8, 7.5, 7.5, 3.8))
    scene = scene_of([Stroke(np.column_stack([x, 130 - x / 20]), widths)], (660, 220))
    save(path / "photos" / "a.png", scene.rgb)
    save(path / "masks" / "a.png", scene.mask(5))
    crackline.inspect(path / "photos", out=path / "out", masks=path / "masks", mm_per_px=0.1, workers=1)
    return path / "out"


def test_the_quantities_and_the_drawings_layers_agree(widening):
    total = rows(widening / "quantities.csv")[0]
    lengths_mm = [1000 * float(total[f"length_m {name} mm"]) for name in ("0.3 to 0.5", "0.5 to 1")]
    assert lengths_mm == pytest.approx([44, 16], abs=1.5)
    crackline.export(widening, "dxf")
    space = ezdxf.readfile(widening / "cracks.dxf").modelspace()
    lines = [(line.dxf.layer, np.array(line.get_points("xy"))) for line in space.query("LWPOLYLINE")]
    assert [layer for layer, _ in lines] == ["CRACK_4_0.3-0.5MM", "CRACK_5_0.5-1MM", "CRACK_4_0.3-0.5MM"]
    assert all((before[-1] == after[0]).all() for (_, before), (_, after) in pairwise(lines))
    first, wide, last = (polyline_length(points) for _, points in lines)
    assert [first + last, wide] == pytest.approx(lengths_mm, rel=0.002)


def test_the_pdfs_sheet_colours_each_stretch(widening, tmp_path):
    opened = OpenedFolder(ResultFolder(widening))
    sheet = Sheets(Summary(opened), tmp_path).sheet(next(opened.results()))
    assert [label for label, *_ in sheet["legend"]] == [MIDDLING, WIDE, "widest"]
    (path,) = re.findall(f'd="([^"]*)" stroke="{sheet["legend"][1][1]}"', (tmp_path / sheet["lines"]).read_text())
    x = [float(value) for value in re.findall(r"[ML]([\d.]+),", path)]
    assert (min(x), max(x)) == pytest.approx((130, 290), abs=8)


def test_the_pdf_dashes_what_has_no_width_and_rings_the_maximum(widening):
    result = next(OpenedFolder(ResultFolder(widening)).results())
    (crack,), (branch,) = result.cracks, result.cracks[0].branches
    stations = "".join("H" if 400 < x < 500 else "C" if 550 < x < 560 else "R" for x, _ in branch.points_px)
    covered = crack.model_copy(update={"branches": (branch.model_copy(update={"stations": stations}),)})
    drawn, _ = linework.of_input(result.model_copy(update={"cracks": (covered,)}), SETTINGS.classes, 1, {1})
    paths = list(ElementTree.fromstring(drawn))
    points = [np.array(re.findall(r"[ML]([\d.]+),([\d.]+)", path.get("d")), float) for path in paths]
    dashed = [own for path, own in zip(paths, points, strict=True) if path.get("stroke-dasharray", "none") != "none"]
    assert (np.vstack(dashed)[:, 0].min(), np.vstack(dashed)[:, 0].max()) == pytest.approx((400, 500), abs=2)
    assert points[-1][1:].mean(axis=0) == pytest.approx(crack.max_width_at_px, abs=0.2)


def test_the_page_colours_each_stretch(widening, page):
    page.goto((widening / "report.html").as_uri())
    shows(page, "#detail h2", "Crack 1")
    page.evaluate("viewer.selected = null; viewer.fit(); viewer.paint(); new Promise(requestAnimationFrame)")
    colours = np.array([list(bytes.fromhex(SETTINGS.classes.listed[index].colour[1:])) for index in (3, 4)])
    seen = [colour_at(page, (x, 130 - x / 20)) for x in (80, 160, 260, 400, 500)]
    assert [np.abs(colours - each).sum(axis=1).argmin() for each in seen] == [0, 1, 1, 0, 0]

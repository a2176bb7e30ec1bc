"""Stretches without a width are listed."""

import numpy as np
import pytest
from drawing import mask_of, rows, save, scene_of, stroke
from drawn_cracks import lettered
from pypdf import PdfReader

import crackline
from crackline.grade.left_out import left_out
from crackline.synth import Stroke
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete, shade


def test_each_stretch_has_its_reason_place_and_length():
    listed = [(e.reason, e.start_x_px, e.end_x_px, e.length_mm) for e in left_out(lettered("NRRRCCCCCRRJJHHRR"))]
    assert listed == [
        ("no dark line", 0, 0, 0.1),
        ("chipped", 8, 16, 1.0),
        ("at another crack", 22, 24, 0.4),
        ("covered or unclear", 26, 28, 0.4),
    ]


@pytest.fixture(scope="module")
def chipped(tmp_path_factory):
    """A result folder whose one crack is 0.3 mm wide, with a chip from x = 188 to 212."""
    folder, size = tmp_path_factory.mktemp("chipped"), (400, 200)
    wall, line = concrete(np.random.default_rng(2), size), stroke((40, 100), (360, 100), width=3)
    chip = Stroke(stroke((188, 104), (212, 104), width=1).points, 12 * np.hanning(25) ** 0.5)
    shade(wall, coverage([chip], size), 0.2)
    photo = save(folder / "wall.png", scene_of([line], size, wall=wall).rgb)
    mask = save(folder / "mask.png", mask_of([line], size))
    crackline.inspect(photo, masks=mask, mm_per_px=0.1, tone="srgb", out=folder / "out")
    return folder / "out"


def test_a_chip_is_in_the_tables_and_the_pdf(chipped):
    (crack,) = rows(chipped / "cracks.csv")
    (chip,) = (row for row in rows(chipped / "left-out.csv") if row["reason"] == "chipped")
    assert sorted(float(chip[f"{end}_x_px"]) for end in ("start", "end")) == pytest.approx([188, 212], abs=5)
    assert float(chip["length_mm"]) == pytest.approx(2.4, abs=0.7)
    assert float(crack["chipped_mm"]) == pytest.approx(float(chip["length_mm"]), abs=0.06)
    assert 85 <= int(crack["read_percent"]) <= 95
    assert float(crack["max_width_mm"]) == pytest.approx(0.3, rel=0.15)
    crackline.export(chipped, "pdf")
    assert "chipped over" in "".join(page.extract_text() for page in PdfReader(chipped / "report.pdf").pages)


def test_the_page_leads_to_a_chip(chipped, page):
    page.goto((chipped / "report.html").as_uri())
    page.locator(".left-out").filter(has_text="chipped").click()
    assert page.evaluate("viewer.marked[0]") == pytest.approx(200, abs=6)
    assert "chipped at" in page.locator(".detail h3").inner_text().lower()

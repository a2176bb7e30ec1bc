import json
import re
import shutil
import subprocess
from functools import partial

import ezdxf
import numpy as np
import openpyxl
import pytest
import typst
from jobs import AWKWARD, BORDER, FINE, HOSTILE, MM_PER_PX, SIZE, WALL, WIDE, Job, clicks_along, greys_under
from pypdf import PdfReader

import crackline
from crackline.geometry import polyline_length
from crackline.io.labels import read_labels
from crackline.means import means_for
from crackline.models.card import SegmenterCard, open_model
from crackline.notices import MayBeSideBySide
from crackline.options import InspectOptions, ReportOptions, checked
from crackline.papers.tunnel.train_threshold.records import read_thresholds
from crackline.report.content import key_figures
from crackline.report.export import pdf, schedules
from crackline.report.refresh import write_summaries
from crackline.store.folder import ResultFolder


@pytest.fixture(scope="module")
def edited(pristine, wall, tmp_path_factory):
    """Exported first and edited afterwards, so that every format has to be brought up to date."""
    job = Job(shutil.copytree(pristine.path, tmp_path_factory.mktemp("edited") / "job"))
    crackline.export(job.out, "dxf,geojson,xlsx,pdf")
    job.edit("reject", crack_id=BORDER)
    job.edit("draw", points_px=clicks_along(wall.cracks[3]))
    job.edit("exclude", points_px=[(500, 0), (640, 0), (640, 120), (500, 120)])
    job.edit("gauge", crack_id=WIDE, width_mm=1.25)
    job.edit("note", crack_id=FINE, text=HOSTILE)
    job.edit("threshold", threshold=0.35)
    crackline.export(job.out, "labels", title=HOSTILE, client="=cmd|'/c calc'!A1", inspector="<r><&</r>")
    return job


def lengths(job, unit="mm"):
    return {
        (row["source"].lstrip("'"), int(row["crack_id"])): float(row[f"length_{unit}"])
        for row in job.rows()
        if row[f"length_{unit}"]
    }


def drawing(job):
    """The document, and the length of each crack's polylines."""
    document, drawn = ezdxf.readfile(job.out / "cracks.dxf"), {}
    for line in document.modelspace().query("LWPOLYLINE"):
        key = tuple(tag.value for tag in line.get_xdata("CRACKLINE"))
        drawn[key] = drawn.get(key, 0) + polyline_length(np.array(line.get_points("xy")))
    return document, drawn


def pdf_text(job):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(job.out / "report.pdf").pages).split())


def test_the_drawing_passes_its_audit_and_agrees_with_the_tables(edited):
    document, drawn = drawing(edited)
    audit = document.audit()
    assert not audit.errors and not audit.fixes and document.units == ezdxf.units.MM
    assert drawn == pytest.approx(lengths(edited), rel=0.002) and (WALL, BORDER) not in drawn
    on_crack_layers = [entity for entity in document.modelspace() if entity.dxf.layer.startswith("CRACK_")]
    assert [entity.dxftype() for entity in on_crack_layers] == ["LWPOLYLINE"] * sum(
        int(r["branches"]) for r in edited.rows()
    )
    widest = document.modelspace().query('LWPOLYLINE[layer=="CRACK_5_0.4-1MM"]')
    total_m = sum(polyline_length(np.array(line.get_points("xy"))) for line in widest) / 1000
    assert total_m == pytest.approx(float(edited.rows("quantities")[0]["length_m 0.4 to 1 mm"]), rel=0.002)


def test_the_drawing_has_y_up_and_each_photo_in_its_own_frame(edited):
    space = drawing(edited)[0].modelspace()
    by_crack = {
        tuple(tag.value for tag in line.get_xdata("CRACKLINE")): np.array(line.get_points("xy"))
        for line in space.query("LWPOLYLINE")
    }
    rising = by_crack[AWKWARD, 1][np.argsort(by_crack[AWKWARD, 1][:, 0])]
    assert np.array([rising[0], rising[-1]]) == pytest.approx(np.array([[80, 60], [380, 340]]) * MM_PER_PX, abs=0.6)
    assert by_crack[WALL, WIDE][:, 0].min() > SIZE[0] * MM_PER_PX
    assert len(space.query('LINE[layer=="FRAMES"]')) == 8


def test_a_tilted_photo_is_laid_flat_under_its_cracks_and_a_missing_picture_is_named(job):
    (job.path / "scales.csv").write_text(f'source,rectangle\n{WALL},"60,40,600,10,620,390,40,330,60,35"\n')
    job.inspect(mm_per_px=None, scales=job.path / "scales.csv")
    crackline.export(job.out, "dxf")
    space = drawing(job)[0].modelspace()
    (image,), wide = space.query("IMAGE"), space.query("LWPOLYLINE")[0].get_points("xy")[2:-2]
    assert greys_under(job.out, image, wide).max() < 90 < greys_under(job.out, image, np.add(wide, (0, 2))).min()
    (job.out / "views" / WALL / "preview.jpg").unlink()
    assert f"no picture of {WALL}" in " ".join(crackline.export(job.out, "dxf").notes)
    assert len(drawing(job)[1]) == 3


def test_the_spreadsheet_and_the_geojson_hold_the_rows_of_the_csv(edited):
    book = openpyxl.load_workbook(edited.out / "cracks.xlsx")
    head, *cells = book["Cracks"].values
    features = json.loads((edited.out / "cracks.geojson").read_bytes())["features"]
    for rows in ([dict(zip(head, row, strict=True)) for row in cells], [feature["properties"] for feature in features]):
        assert {(row["source"], row["crack_id"]): row["length_mm"] for row in rows} == lengths(edited)
        assert [row["grade"] for row in rows] == [row["grade"] for row in edited.rows()]
        assert [row["gauge_mm"] for row in rows] == [None, 1.25, None, None]
    for feature in features:
        length = sum(polyline_length(np.array(line)) for line in feature["geometry"]["coordinates"])
        assert length == pytest.approx(feature["properties"]["length_mm"], rel=1e-3)
    assert book["Edits"].max_row == 7


def test_the_pdf_has_its_parts_and_the_same_figures(edited):
    text = pdf_text(edited)
    for part in ("Crack schedule", "Length by width class", "Method and limits", "secondary sources", "gauge 1.25 mm"):
        assert part in text
    for row in edited.rows(source=WALL):
        assert f"{WALL} {row['crack_id']} {float(row['max_width_mm']):.2f} mm" in text
    schedule = text.partition("Crack schedule")[2].partition(" in all")[0]
    assert [f"{WALL} {number} " in schedule for number in (WIDE, BORDER, FINE)] == [True, False, True]
    assert f"{sum(lengths(edited).values()):.0f} mm" in text and " 20 mm" in text
    assert not re.search(r"\bsafe", text + (edited.out / "report.html").read_text("utf-8"), re.IGNORECASE)


def test_users_text_stays_text(edited):
    assert {edited.rows()[0]["source"], edited.rows()[2]["note"]} == {f"'{AWKWARD}", f"'{HOSTILE}"}
    cells = [cell for sheet in openpyxl.load_workbook(edited.out / "cracks.xlsx") for row in sheet for cell in row]
    assert {HOSTILE, AWKWARD, "=cmd|'/c calc'!A1", "<r><&</r>"} <= {
        cell.value for cell in cells if cell.data_type == "s"
    }
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    texts = [text.dxf.text for text in drawing(edited)[0].modelspace().query("TEXT")]
    assert {AWKWARD, HOSTILE.replace("%", "%%%").replace("^", "^ ")} <= set(texts)
    assert all(word in pdf_text(edited) for word in ("=1+1 </script>", '#import "x"', "%%c", "隧道"))
    assert PdfReader(edited.out / "report.pdf").metadata.title == HOSTILE
    assert "<img src=x" not in (edited.out / "report.html").read_text("utf-8")


def test_a_script_that_no_font_has_is_reported_and_can_still_be_searched(job, monkeypatch):
    monkeypatch.setattr(typst, "Compiler", partial(typst.Compiler, ignore_system_fonts=True))
    (note,) = crackline.export(job.out, "pdf", title="Тоннель 隧道。").notes
    assert "No font here has 。道隧," in note and "Тоннель 隧道。" in pdf_text(job)


def test_chinese_is_set_in_an_installed_font(job):
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh-cn"])):
        pytest.skip("fc-list shows no Chinese font. On Debian: apt-get install fontconfig fonts-wqy-microhei")
    assert crackline.export(job.out, "pdf", title="隧道。").notes == ()
    assert "隧道。" in pdf_text(job) and b"Stand-in" not in (job.out / "report.pdf").read_bytes()


def test_labels_are_corrected_and_the_trainers_read_them(edited, wall):
    (picture,) = read_labels(edited.out / "labels").pictures  # the other photo was never looked at
    sample = picture.load()
    found = [
        sample.mask[tuple(shape.strokes[0].points[20:-20].round().astype(int).T[::-1])].mean() for shape in wall.cracks
    ]
    assert found == pytest.approx([0.84, 0, 1, 1], abs=0.03)
    assert sample.mask[280:360, 100:350].sum() == pytest.approx(wall.mask()[280:360, 100:350].sum(), rel=0.15)
    assert not sample.photo.surface[:119, 501:].any() and sample.photo.surface[125:].all()
    assert np.array_equal(sample.mask, crackline.load(edited.out).mask(WALL))
    assert read_thresholds(edited.out / "labels" / "thresholds.csv", [picture.name])[picture.name].threshold == 0.35


def test_pixels_are_never_written_as_millimetres(job, cli):
    job.inspect(mm_per_px=None)
    assert "in pixels" in cli("export", job.out, "--to", "dxf")[1]
    document, drawn = drawing(job)
    assert document.units == 0 and drawn == pytest.approx(lengths(job, "px"), rel=0.002)
    assert not any(layer.dxf.name.endswith("MM") for layer in document.layers)
    job.edit("scale", points_px=[(0, 0), (600, 0)], distance_mm=60)
    assert "have no scale are not drawn in it: 1" in cli("export", job.out, "--to", "dxf", "--to", "geojson")[1]
    document, drawn = drawing(job)
    assert document.units == ezdxf.units.MM and {source for source, _ in drawn} == {WALL}
    assert json.loads((job.out / "cracks.geojson").read_bytes())["features"][0]["geometry"] is None


def test_a_users_own_or_altered_file_is_never_lost(job, cli):
    (job.out / "cracks.dxf").write_text("mine")
    assert "is kept as" in cli("export", job.out, "--to", "dxf")[1]
    assert [file.read_text() for file in job.out.glob("superseded/*/cracks.dxf")] == ["mine"]
    (job.out / "cracks.dxf").write_text("worked on in CAD")
    job.edit("reject", crack_id=WIDE)
    assert "out of date" in cli("export", job.out)[1]
    assert (job.out / "cracks.dxf").read_text() == "worked on in CAD"
    (job.out / "labels").mkdir()
    assert cli("export", job.out, "--to", "labels")[0] == cli("export", job.out, "--to", "dwg")[0] == 2


def test_a_survey_with_no_cracks_or_too_many_still_exports(job, monkeypatch):
    monkeypatch.setattr(pdf, "MOST_SCHEDULED", 2)
    monkeypatch.setattr(pdf, "MOST_SHEETS", 1)
    assert sum("the worst" in note for note in crackline.export(job.out, "pdf", inches=True).notes) == 2
    assert "worst 2 of 4 cracks" in pdf_text(job) and " mm" not in pdf_text(job).partition("Worst first")[0]
    (job.path / "photos" / AWKWARD).write_bytes(b"broken")
    job.find(np.zeros(SIZE[::-1], bool))
    assert len(crackline.export(job.out, ["dxf", "geojson", "xlsx", "pdf"]).paths) == 4
    assert "No cracks are recorded" in pdf_text(job) and "1 input failed" in pdf_text(job)
    assert drawing(job)[1] == {}


def change_result(job, source, **fields):
    folder = ResultFolder(job.out)
    record = folder.read_record(source)
    folder.write_record(record.model_copy(update={"result": record.result.model_copy(update=fields)}))


def client_texts(job):
    crackline.export(job.out, "pdf,xlsx")
    cells = " ".join(str(row) for sheet in openpyxl.load_workbook(job.out / "cracks.xlsx") for row in sheet.values)
    return pdf_text(job), cells, (job.out / "report.html").read_text("utf-8")


def test_a_picture_with_tiles_and_a_georeference_is_edited_and_exported_by_them_whatever_its_kind(tmp_path, wall):
    rasterio = pytest.importorskip("rasterio")
    job, grid = Job(tmp_path), rasterio.Affine(0.001, 0, 500_000, 0, -0.001, 5_000_000)
    for folder, bands in (
        ("photos", wall.rgb),
        ("masks", np.uint8(255) * (wall.mask(4) & (np.arange(400) < 130)[:, None])[..., None]),
    ):
        (tmp_path / folder).mkdir()
        with rasterio.open(
            tmp_path / folder / "deck.tif", "w", "GTiff", *SIZE, bands.shape[2], "EPSG:32632", grid, "uint8"
        ) as file:
            file.write(bands.transpose(2, 0, 1))
    job.inspect(mm_per_px=None)
    change_result(job, "deck.tif", kind="video")
    (tmp_path / "photos/deck.tif").unlink()  # so that only the tiles can serve
    job.edit("draw", "deck.tif", points_px=clicks_along(wall.cracks[3]))
    assert "too large to train on" in " ".join(crackline.export(job.out, "geojson,pdf,dxf,labels").notes)
    found, added = json.loads((job.out / "cracks.geojson").read_bytes())["features"]
    assert added["properties"]["median_width_mm"] == pytest.approx(wall.cracks[3].median_width, rel=0.05)
    assert found["geometry"]["coordinates"][0][0] == pytest.approx([9.0, 45.15348], abs=1e-4)
    assert drawing(job)[1] == pytest.approx(lengths(job), rel=0.002)


def test_an_export_names_its_failed_inputs_and_the_pdf_shows_a_spacing_that_decides_a_grade(job):
    ResultFolder(job.out).part("record", AWKWARD).unlink()
    assert "Failed, and in no total or export: 1 input" in crackline.export(job.out, standard="None").notes[0]
    for standard, is_shown in (("aashto:reinforced", True), ("en1992:XC3", False)):
        summary = write_summaries(ResultFolder(job.out), ReportOptions(standard=standard))
        assert ("Spacing" in schedules.of_cracks(summary, list(summary.crack_rows()))["columns"]) == is_shown


def test_the_headline_counts_what_has_no_grade_and_one_picture_is_not_named_on_every_row(job):
    (job.path / "scales.csv").write_text(f"source,mm_per_px\n{WALL},0.1\n")
    job.inspect(mm_per_px=None, scales=job.path / "scales.csv")
    summary = write_summaries(ResultFolder(job.out))
    assert key_figures(summary)[1].remark == "and 1 borderline; 1 not graded"
    assert "Source" in schedules.of_cracks(summary, list(summary.crack_rows()))["columns"]
    del summary.inspected[0]
    assert "Source" not in schedules.of_cracks(summary, list(summary.inspected[0].crack_rows()))["columns"]


def test_advice_reaches_the_inspector_and_nothing_that_the_client_gets(job):
    change_result(job, WALL, notices=(notice := MayBeSideBySide(),))
    assert str(notice) in job.edit("check")["warnings"] and str(notice) in job.rows("inputs", WALL)[0]["message"]
    for text in client_texts(job):
        assert notice.finding in text and "--stereo" not in text


def test_the_client_is_told_why_an_input_failed_and_only_the_inspector_which_option_helps(job):
    job.find(np.random.default_rng(0).random(SIZE[::-1]) < 0.35)
    change_result(job, AWKWARD, status="partial", message="a window was left out. Mask it with --ignore")
    for text in client_texts(job):
        assert "its mask is noise" in text and "a window was left out" in text and "--ignore" not in text
    assert all("--ignore" in row["message"] for row in job.rows("inputs"))


def test_the_bundled_threshold_method_is_not_for_commercial_use():
    assert "not for commercial use" in means_for(checked(InspectOptions, {"method": "threshold"})).model


def test_every_report_names_the_model_and_its_terms(job):
    assert "learnt" not in (job.out / "report.html").read_text("utf-8")  # these cracks came from masks
    job.inspect(masks=None, model="research")
    crackline.export(job.out, ["xlsx", "pdf"])
    stated = f"research. {open_model('research', SegmenterCard)[1].terms}"
    assert stated in (job.out / "report.html").read_text("utf-8")
    assert ("Model", stated) in openpyxl.load_workbook(job.out / "cracks.xlsx")["Summary"].values
    assert stated in pdf_text(job)

"""The PDF as a document that a firm issues."""

import json
import shutil
from itertools import combinations

import cv2
import numpy as np
import pytest
import shapely
from jobs import AWKWARD, BORDER, FINE, HOSTILE, MM_PER_PX, SIZE, WALL, WIDE, Job, stale
from PIL import Image
from pypdf import PdfReader

import crackline
from crackline.io.photos import write_picture
from crackline.report.export.sheets import Sheets
from crackline.report.export.tags import placed, ring_of
from crackline.report.refresh import write_summaries
from crackline.store.folder import ResultFolder

WORDS = {
    "firm": "Harbeck & Søn",
    "firm_details": "14 Quay Street\nBristol",
    "reference": "HC-041",
    "revision": "P02",
    "issued": "20 March 2026",
    "prepared_by": "A. Okafor MEng",
    "checked_by": "J. Lindqvist CEng",
    "summary": f'{HOSTILE}\n\n#read("data.json") *bold* $x$ @ref <label>',
    "recommendations": "1. Seal it.\r\n7. Look again.",
}


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("CRACKLINE_CONFIG", str(tmp_path / "config"))
    return tmp_path / "config"


@pytest.fixture
def logo(tmp_path):
    Image.new("RGB", (301, 77), "navy").save(tmp_path / "logo.png")
    return tmp_path / "logo.png"


def pages(job):
    return [" ".join(page.extract_text().split()) for page in PdfReader(job.out / "report.pdf").pages]


def sheet_of(job, scratch, source=WALL):
    summary, every = write_summaries(ResultFolder(job.out)), [f"crack {n} of {source}" for n in range(9)]
    return Sheets(summary, scratch).sheet(job.result(source), every)


def test_the_pdf_has_the_firm_and_its_words_as_typed_and_is_the_same_elsewhere(job, logo, config):
    crackline.export(job.out, "pdf", logo=logo, paper="letter", **WORDS)
    cover, second, *others = made = pages(job)
    for words in (*list(WORDS.values())[:7], "Signature Date Signature Date"):
        assert " ".join(words.split()) in cover
    assert '#read("data.json") *bold* $x$ @ref <label>' in second and "</script>" in second
    assert "1. Seal it. 7. Look again." in second
    assert all("Reference HC-041 · Revision P02" in page for page in (second, *others))

    logo.unlink()
    shutil.rmtree(config)
    crackline.save_signing(firm="Another firm", paper="a4")
    moved = Job(job.path.with_name("moved"))
    shutil.move(job.out, moved.out)
    (moved.out / "report.pdf").unlink()
    crackline.export(moved.out, "pdf")
    first = PdfReader(moved.out / "report.pdf").pages[0]
    assert pages(moved) == made and (first.mediabox.width, first.mediabox.height) == (612, 792)
    assert (301, 77) in [each.image.size for each in first.images]


def test_the_firm_passes_to_the_next_job_and_the_rest_does_not(job, pristine, logo, tmp_path):
    crackline.save_signing(job.out, logo=logo.read_bytes(), **WORDS)
    later = Job(shutil.copytree(pristine.path, tmp_path / "later"))
    offered = crackline.load_signing(later.out)
    assert (offered.firm, offered.reference, offered.summary, offered.checked_by) == (WORDS["firm"], "", "", "")
    crackline.export(later.out, "pdf")
    assert WORDS["firm"] in pages(later)[0]
    assert PdfReader(later.out / "report.pdf").pages[0].mediabox.width == pytest.approx(595.28, abs=0.01)
    crackline.save_signing(firm="Renamed", logo="none")
    assert crackline.load_signing(later.out) == offered and offered.logo and not crackline.load_signing().logo


def test_every_page_says_draft_until_every_picture_is_checked(job, cli):
    job.edit("check")
    assert "DRAFT until every picture is checked" in cli("export", job.out, "--to", "pdf")[1]
    assert all("DRAFT" in page for page in pages(job)) and "1 of 2 photos" in pages(job)[0]
    job.edit("check", AWKWARD)
    assert crackline.export(job.out).unchecked == () and not any("DRAFT" in page for page in pages(job))
    crackline.save_signing(job.out, revision="B")
    assert "report.pdf" in stale(job)
    crackline.export(job.out)
    assert "Revision B" in pages(job)[0] and stale(job) == []


def test_each_governing_width_has_a_close_up_that_says_where_it_came_from(job):
    x, y = job.result().cracks[WIDE - 1].max_width_at_px
    job.edit("measure", crack_id=WIDE, at_px=(x, y), edges_px=((x, y - 4.5), (x, y + 4.5)), governs=True)
    job.edit("gauge", crack_id=BORDER, width_mm=0.55, governs=True)
    job.edit("cause", crack_id=BORDER, text="shrinkage")
    crackline.export(job.out, "pdf", min_length_mm=30)
    made = pages(job)
    (schedule,) = (page for page in made if "Worst first" in page)
    (sheet,) = (page for page in made if "governing width" in page and WALL in page)
    assert "shorter than 30 mm" in made[0] and f"Crack {FINE}" not in sheet
    assert "0.90 mm Measured by hand (photo 0.7" in sheet and "0.55 mm By gauge (photo 0." in sheet
    assert "0.90 mm by hand" in schedule and "0.55 mm gauge" in schedule and "; shrinkage" in schedule
    assert f"over limit {made.index(sheet) + 1} the photo gave 0.7" in schedule


def test_a_close_up_shows_the_true_width_by_its_own_scale_bar(job, wall, tmp_path):
    x, y = job.result().cracks[WIDE - 1].max_width_at_px
    job.edit("measure", crack_id=WIDE, at_px=(x, y), edges_px=((x, y - 4.5), (x, y + 4.5)), governs=True)
    shown = sheet_of(job, tmp_path)["close_ups"][0]
    grey = cv2.imread(str(tmp_path / shown["picture"]), cv2.IMREAD_GRAYSCALE)
    mm_per_px = float(shown["bar"]["label"].removesuffix(" mm")) / (shown["bar"]["share"] * grey.shape[1])
    light = (grey[:, round(shown["at"][0] * grey.shape[1])] / 255) ** 2.2
    dark_px = np.sum(light < (np.median(light) + light.min()) / 2)
    assert dark_px * mm_per_px == pytest.approx(wall.cracks[0].median_width * MM_PER_PX, rel=0.1)
    assert np.linalg.norm(np.subtract(*shown["edges"]) * grey.shape[::-1]) * mm_per_px == pytest.approx(0.9)


def test_what_was_ignored_or_excluded_is_hatched(job, tmp_path):
    write_picture(tmp_path / "ignore" / f"{WALL}.png", np.indices(SIZE[::-1])[0] >= 300)
    job.inspect(ignore=tmp_path / "ignore")
    job.edit("exclude", points_px=[(0, 0), (100, 0), (100, 30), (0, 30)])
    sheets = Sheets(write_summaries(ResultFolder(job.out)), tmp_path)
    assert sheets.not_inspected(job.result()).area == pytest.approx(640 * 100 + 100 * 30, rel=0.06)
    keys = [[label for label, *_ in sheets.sheet(job.result(source))["legend"]] for source in (WALL, AWKWARD)]
    assert ["not inspected" in key for key in keys] == [True, False]


def test_cracks_at_one_place_are_all_numbered_apart(pristine):
    crack = pristine.result().cracks[0].model_copy(update={"max_width_at_px": (630.0, 200.0)})
    tags = placed([(crack, "12")] * 6, np.array(SIZE), 1, 1)
    boxes = [shapely.box(*np.subtract(tag.middle_px, (9, 6)), *np.add(tag.middle_px, (9, 6))) for tag in tags]
    assert len(tags) == 6 and shapely.box(0, 0, *SIZE).contains(shapely.union_all(boxes))
    assert not any(one.intersects(other) for one, other in combinations([*boxes, ring_of(crack, 1)], 2))


def test_the_command_reads_a_text_from_a_file_as_it_was_saved(job, cli, tmp_path):
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        (file := tmp_path / "summary.txt").write_bytes("Der Riß ist größer.\r\n\r\nÜberwachen.\r\n".encode(encoding))
        assert cli("export", job.out, "--summary", f"@{file}")[0] == 0
        assert crackline.load_signing(job.out).summary == "Der Riß ist größer.\n\nÜberwachen."
    assert crackline.save_signing(job.out, summary=f"@{file}").summary == f"@{file}"


def test_a_bad_value_is_named_and_changes_nothing(job, cli, config, tmp_path):
    (tmp_path / "logo.png").write_text("no picture")
    before = job.files()
    for flag, value, cause in (
        ("--logo", tmp_path / "logo.png", "logo.png cannot be used: it is not a picture"),
        ("--logo", tmp_path, "no such file"),
        ("--summary", f"@{tmp_path / 'gone.txt'}", "gone.txt"),
        ("--reference", "x" * 61, "at most 60 characters"),
        ("--paper", "a3", "'a4' or 'letter'"),
        ("--standard", "unheard-of", "unheard-of"),
    ):
        status, printed = cli("export", job.out, "--to", "pdf", "--firm", "Harbeck", flag, value)
        assert status == 2 and "".join(cause.split()) in "".join(printed.split())
    assert job.files() == before and not config.exists()


def test_a_damaged_logo_in_a_folder_is_named_and_can_be_replaced(job):
    (job.out / "signing.json").write_text(json.dumps({"format_version": 2, "logo": "AAAA"}))
    with pytest.raises(crackline.UsageError, match=r"the logo in .*signing\.json is damaged"):
        crackline.export(job.out, "pdf")
    assert crackline.save_signing(job.out, logo="").logo == b""


def test_a_firm_that_cannot_be_kept_still_reaches_the_job(job, config):
    config.write_text("a file in the folder's place")
    (note,) = crackline.export(job.out, firm="Harbeck").notes
    assert "not kept for the next" in note and crackline.load_signing(job.out).firm == "Harbeck"

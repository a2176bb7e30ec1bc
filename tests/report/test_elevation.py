"""A wall in the tables, the pages, the PDF and the drawing."""

import json
import shutil

import cv2
import ezdxf
import numpy as np
import pytest
import shapely
from drawn_cracks import SETTINGS
from jobs import Job, greys_under
from pages import click, colour_at, shows
from pypdf import PdfReader
from shoots import MM_PER_PX, OPTICS, save_shots, shoot

import crackline
from crackline.errors import UsageError
from crackline.geometry import polyline_length
from crackline.grade.assess import assess
from crackline.io.labels import read_labels
from crackline.report import pictures
from crackline.report.export.sheets import Sheets
from crackline.report.refresh import write_summaries
from crackline.scale.coverage import coverage, holes
from crackline.scale.placement import to_photo
from crackline.scale.stored import polygons_of
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape
from crackline.synth.hand_held import Optics, build_face, walk

WALL, SIZE_MM, LENS = "pier wall 1", (305, 230), Optics(OPTICS.size_px, OPTICS.focal_px, barrel=0.04)
RADIUS_M = 6 / np.pi  # an hour is a metre


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Three rows of three shots, less the middle one, on a tunnel's left wall. The first is at 1200 m and 9:30."""
    path, rng = tmp_path_factory.mktemp("ring"), np.random.default_rng(3)
    shapes = crack_shape(rng, (25, 45), (280, 55), 1.1), crack_shape(rng, (50, 110), (60, 200), 0.8)
    poses = walk(rng, SIZE_MM, (3, 3), LENS, MM_PER_PX, tilt_deg=8, roll_deg=4)
    face, poses = build_face(rng, SIZE_MM, shapes, MM_PER_PX), poses[:4] + poses[5:]
    photos, options = save_shots(path, shots := shoot(face, poses, LENS))
    options["scales"].write_text(f"source,mm_per_px,chainage,clock\na.png,{shots[0].mm_per_px},1+200,9:30\n")
    crackline.inspect(photos, out=path / "out", tunnel_radius_m=RADIUS_M, **options)
    job = Job(path)
    job.shapes, job.shots = shapes, shots
    job.footprints = [face.seen_at(pose, LENS, _frame()) for pose in poses]
    return job


@pytest.fixture
def copy(ring, tmp_path):
    return Job(shutil.copytree(ring.path, tmp_path / "copy"))


def _frame():
    return shapely.get_coordinates(shapely.box(-0.5, -0.5, *np.subtract(LENS.size_px, 0.5)).segmentize(20))


def tinted(job, source):
    """Its stored picture loses its blue, so that whatever is cut from it can be told from the wall."""
    file = job.out / "views" / source / "preview.jpg"
    cv2.imwrite(str(file), cv2.imread(str(file)) * np.uint8([0, 1, 1]))


def is_of_tinted_crack(rgb, at=(0.5, 0.5)):
    x, y = (np.multiply(at, rgb.shape[1::-1]) - 0.5).round().astype(int)
    red, _, blue = np.median(rgb, axis=(0, 1))
    return blue < 20 and rgb[y, x, 0] < 0.6 * red


def test_a_wall_counts_once_with_the_area_that_was_photographed(ring):
    truth = shapely.union_all([shapely.Polygon(each) for each in ring.footprints])
    inputs, (total, *groups) = ring.rows("inputs"), ring.rows("quantities")
    assert [(row["wall"], row["photos"]) for row in inputs] == [(WALL, "")] * 8 + [("", "8")]
    assert sum(int(row["cracks"]) for row in inputs) == len(ring.rows()) == int(total["cracks"]) == 2
    assert sum(float(row["area_m2"] or 0) for row in inputs) == pytest.approx(truth.area / 1e6, rel=0.03)
    assert (total["inputs"], [row["name"] for row in groups]) == ("1", ["1190 to 1200 m", "1200 to 1210 m", WALL])
    before = shapely.clip_by_rect(truth, -99, -99, ring.shots[0].pose.at_mm[0], 999).area
    assert float(groups[0]["area_m2"]) == pytest.approx(before / 1e6, rel=0.06)
    (gap,) = (notice for notice in ring.result(WALL).notices if notice.code == "coverage_holes")
    hole = shapely.Polygon(truth.interiors[0]).area
    assert (gap.count, gap.percent) == (1, pytest.approx(100 * hole / (hole + truth.area), rel=0.1))


def test_edits_go_to_the_wall_and_excluding_bare_paper_takes_no_area(copy):
    wall = copy.result(WALL)
    with pytest.raises(UsageError, match=f"is part of {WALL}"):
        copy.edit("check", "a.png")
    copy.edit("exclude", WALL, points_px=shapely.get_coordinates(holes(coverage(wall))[0]).tolist())
    assert copy.result(WALL).area_m2 == pytest.approx(wall.area_m2, rel=1e-3)


def test_what_lies_on_another_surface_is_in_no_area(ring):
    wall = ring.result(WALL)
    shown = [shapely.Polygon(photo.outline_px) & shapely.box(0, 0, 300, 9999) for photo in wall.photos]
    photos = [
        photo.model_copy(update={"elsewhere_px": polygons_of(part)})
        for photo, part in zip(wall.photos, shown, strict=True)
    ]
    lost_m2 = shapely.union_all(shown).area * wall.scale.mm_per_px**2 / 1e6
    folded = assess(wall.model_copy(update={"photos": photos}), SETTINGS)
    assert folded.area_m2 == pytest.approx(wall.area_m2 - lost_m2, rel=0.01) and lost_m2 > 0.1 * wall.area_m2


def test_the_drawing_has_the_wall_at_its_chainage_over_its_picture_and_sheets_to_scale(ring):
    crackline.export(ring.out, "dxf,geojson", client="County Roads")
    document = ezdxf.readfile(ring.out / "cracks.dxf")
    audit, space = document.audit(), document.modelspace()
    assert not audit.errors and not audit.fixes
    lines = np.vstack([line.get_points("xy") for line in space.query("LWPOLYLINE")])
    truth = np.vstack([shape.strokes[0].points for shape in ring.shapes]) - ring.shots[0].pose.at_mm
    on_plan = shapely.multipoints(truth * (1, -1) + (1_200_000, -2500))
    assert shapely.distance(shapely.points(lines), on_plan).max() < 8  # upright is known to a degree or two
    drawn_mm = sum(polyline_length(np.array(line.get_points("xy"))) for line in space.query("LWPOLYLINE"))
    assert drawn_mm == pytest.approx(sum(float(row["length_mm"]) for row in ring.rows()), rel=0.002)
    feature = json.loads((ring.out / "cracks.geojson").read_bytes())["features"][0]
    assert np.linalg.norm(lines - feature["geometry"]["coordinates"][0][0], axis=1).min() < 1e-3

    (image,) = space.query("IMAGE")
    assert np.percentile(greys_under(ring.out, image, lines), 90) < 90
    assert shapely.Polygon(image.boundary_path_wcs()).contains(shapely.multipoints(lines))
    (hatch,) = space.query("HATCH")
    assert greys_under(ring.out, image, shapely.Polygon(np.array(hatch.paths[0].vertices)[:, :2]).centroid.coords) > 250
    assert len(space.query('TEXT[layer=="PHOTOS"]')) == 8

    assert document.layout_names_in_taborder()[1:] == ["1 Unrolled plan", f"2 {WALL}"]
    sheet = document.layout(f"2 {WALL}")
    (view,), texts = sheet.query('VIEWPORT[layer=="VIEWS"]'), {text.dxf.text for text in sheet.query("TEXT")}
    assert {f"1:{view.dxf.view_height / view.dxf.height:g} on A3", "County Roads", WALL, "2 of 2"} <= texts
    assert shapely.box(*view.get_modelspace_limits()).contains(shapely.multipoints(lines))


def test_the_pdf_has_the_plan_the_photos_and_close_ups_from_the_originals(copy, tmp_path):
    row = copy.rows()[0]
    tinted(copy, row["max_width_photo"])
    sheets = Sheets(write_summaries(ResultFolder(copy.out)), tmp_path)
    (shown,) = sheets.sheet(copy.result(WALL), {f"crack 1 of {WALL}"})["close_ups"]
    assert is_of_tinted_crack(cv2.imread(str(tmp_path / shown["picture"]), cv2.IMREAD_COLOR_RGB), shown["at"])
    crackline.export(copy.out, "pdf")
    pages = PdfReader(copy.out / "report.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    parts = (
        "1 wall of 8 photos",
        "Tunnel plan",
        "1200 m",
        "not photographed",
        f"from {row['max_width_photo']}",
        "8 h.png",
    )
    assert [part for part in parts if part not in text] == []
    links = [len(page.get("/Annots", ())) for page in pages[1:]]  # the cover's are its contents
    assert sum(links) == len(copy.rows()) + 1 + 8  # each crack's close-up, the wall's sheet and its photos


def test_the_tiles_of_large_originals_are_kept_where_widths_were_read(copy, monkeypatch):
    monkeypatch.setattr(pictures, "_PREVIEW_PX", 200)
    shutil.move(copy.path / "pier" / "a.png", copy.path)  # one that has gone stops no other
    copy.edit("check", WALL)
    wall = copy.result(WALL)
    read_in = {wall.photos[i].source for crack in wall.cracks for each in crack.branches for i in each.photos if i >= 0}
    assert {file.parts[-3] for file in copy.out.glob("views/*.png/0/0_0.jpg")} == read_in - {"a.png"} != read_in


def test_the_report_shows_the_gap_and_opens_the_originals_and_the_plan_leads_to_the_wall(ring, copy, page):
    wall, name = copy.result(WALL), copy.rows()[0]["max_width_photo"]
    tinted(copy, name)
    page.goto((copy.out / "report.html").as_uri())
    shows(page, "#detail .photo", f"Read in{name}")
    page.wait_for_load_state("networkidle")
    close_up = page.locator("#detail canvas").screenshot()
    assert is_of_tinted_crack(cv2.imdecode(np.frombuffer(close_up, np.uint8), cv2.IMREAD_COLOR_RGB))
    assert colour_at(page, holes(coverage(wall))[0].centroid.coords[0])[1] < 125  # dark, or hatched in magenta
    shows(page, "#viewer .legend", "not photographed")

    corners = np.array([photo.outline_px[0] for photo in wall.photos])
    mapped = page.evaluate(
        "points => viewer.view.photos.map((photo, i) => toPhoto(photo, ...points[i]))", corners.tolist()
    )
    assert wall.photos[0].lens and np.array(mapped) == pytest.approx(
        np.vstack([to_photo(photo, corner[None]) for photo, corner in zip(wall.photos, corners, strict=True)]), abs=1e-3
    )
    page.click("#detail .photo")
    shows(page, ".original .name", name)
    line = page.evaluate("original.viewer.view.cracks[0].lines[0]")
    found = copy.out / "masks" / f"{name}.png"
    assert cv2.imread(str(found))[np.round(line["y"]).astype(int), np.round(line["x"]).astype(int), 0].mean() > 240
    page.keyboard.press("Escape")

    click(page, shapely.Polygon(wall.photos[7].outline_px).centroid.coords[0])
    shows(page, "#detail h3", "Photos of this place")
    assert page.locator("#detail .photo .name").all_inner_texts() == ["h.png"]
    wall_row, *photo_rows = page.locator("#input-table tbody tr").all_inner_texts()
    assert wall_row.startswith(WALL) and wall.scale.source in wall_row
    assert all(" px" not in row and wall.scale.source not in row for row in photo_rows)
    page.click("#input-table td:text-is('c.png')")
    shows(page, ".original .name", "c.png")
    page.keyboard.press("Escape")

    points = ring.shapes[1].strokes[0].points
    x, y = points[len(points) // 2] - ring.shots[0].pose.at_mm + (1_200_000, 2500)
    page.evaluate("([x, y]) => plan.map.setView([y, x], 0).fire('click', { latlng: L.latLng(y, x) }) && 0", [x, y])
    shows(page, "#detail h2", "Crack 2")


def test_a_wall_is_reviewed_like_any_picture_and_its_verdicts_label_its_photos(ring, copy, page):
    with crackline.reviewing(copy.out) as url:
        page.goto(url)
        shows(page, "#detail h2", "Crack 1")
        assert page.locator("#inputs .name").all_inner_texts() == [WALL]
        page.keyboard.press("i")
        page.wait_for_function("() => document.querySelector('.original img')?.naturalWidth === 480")
        page.keyboard.press("r")  # must not reject what is out of sight
        page.keyboard.press("Escape")
        page.keyboard.press("j")
        shows(page, "#detail h2", "Crack 2")
        page.keyboard.press("r")
        shows(page, "#history li", "crack 2")
    assert [row["crack_id"] for row in copy.rows()] == ["1"]
    crackline.export(copy.out, "labels")
    labelled = [picture.load().mask for picture in read_labels(copy.out / "labels").pictures]
    assert ring.shots[3].mask.any() and not labelled[3].any()
    assert np.array_equal(labelled[1], ring.shots[1].mask) and len(labelled) == 8

"""Every output has the same areas."""

import json
import shlex
from functools import partial

import cv2
import ezdxf
import numpy as np
import openpyxl
import pypdf
import pytest
import shapely
from jobs import WALL
from patches import LEAK, M2_PER_PX, STAIN, corners, finding_by_colour, painted
from revisits import FOCAL_PX, MM_PER_PX, POSES, SIZE, edit, inspected, shot
from walls import rows

import crackline
from crackline.geometry import frame_grid, project
from crackline.io.labels.areas import read_area_labels
from crackline.io.labels.folder import read_labels
from crackline.synth.hand_held import Optics, build_face


def test_the_drawings_tables_and_document_agree_after_an_edit(patched):
    patched.edit("reject area", area_id=STAIN)
    patched.edit("cut area", kind="leakage", points_px=corners(shapely.box(150, 100, 200, 120)))
    crackline.export(patched.out, ["dxf", "geojson", "xlsx", "pdf"])
    sizes_mm2 = {area.kind: pytest.approx(area.area_m2 * 1e6, rel=0.01) for area in patched.result().areas}
    assert sizes_mm2["leakage"] == 19_000 * M2_PER_PX * 1e6

    drawing, hatched = ezdxf.readfile(patched.out / "cracks.dxf"), {}
    for hatch in drawing.modelspace().query("HATCH[layer ? 'AREA_.*']"):
        shell, *holes = ([vertex[:2] for vertex in path.vertices] for path in hatch.paths)
        hatched[hatch.dxf.layer.removeprefix("AREA_").lower()] = shapely.Polygon(shell, holes)
    assert ({kind: shape.area for kind, shape in hatched.items()}, drawing.audit().errors) == (sizes_mm2, [])
    wide = drawing.modelspace().query("LWPOLYLINE")
    assert any(shapely.LineString(line.vertices()).intersects(hatched["leakage"]) for line in wide)

    features = json.loads((patched.out / "cracks.geojson").read_text("utf-8"))["features"]
    shapes = {
        f["properties"]["kind"]: shapely.geometry.shape(f["geometry"]) for f in features if "kind" in f["properties"]
    }
    assert all((shapes[kind] ^ shape).area < 1e-3 for kind, shape in hatched.items())

    header, *cells = openpyxl.load_workbook(patched.out / "cracks.xlsx")["Areas"].values
    assert {row[header.index("kind")]: row[header.index("area_m2")] * 1e6 for row in cells} == sizes_mm2
    total = patched.rows("quantities")[0]
    assert {kind: float(total[f"area_m2 {kind}"]) * 1e6 for kind in sizes_mm2} == sizes_mm2
    assert float(total["wet_length_m"]) == pytest.approx(patched.result().cracks[0].length_mm / 1000, abs=1e-5)
    text = " ".join(page.extract_text() for page in pypdf.PdfReader(patched.out / "report.pdf").pages)
    assert all(words in text for words in ("Area schedule", "0.00019 m²", "1 wet crack", "A model found the areas"))


def test_labels_are_of_the_pictures_that_were_corrected(patched):
    patched.edit("reject area", area_id=STAIN)
    patched.edit("exclude", points_px=corners(shapely.box(400, 200, 460, 400)))
    patched.edit("draw area", kind=(own := '1" voids'), points_px=corners(shapely.box(0, 300, 50, 350)))
    (command,) = (note for note in crackline.export(patched.out, "labels").notes if "train areas" in note)
    kinds = (patched.out / "labels/of-areas/kinds.txt").read_text().splitlines()
    assert kinds == shlex.split(command)[-7:-2:2] == ["leakage", "spalling", own]
    taught = read_area_labels(patched.out / "labels/of-areas", kinds)
    ((photo, labels),) = map(taught.load, taught.pictures)
    assert [labels[y, x] for x, y in ((200, 80), (130, 260), (480, 280))] == [1, 0, 2]
    assert [photo.surface[280, x] for x in (440, 480)] == [False, True]
    assert [item.name for item in read_labels(patched.out / "labels", ()).pictures] == [f"{WALL}.png"]


def test_on_a_lining_an_area_is_shared_among_the_stretches(patched):
    (table := patched.path / "places.csv").write_text(f"source,chainage_m\n{WALL},100\n")
    patched.inspect(mm_per_px=10, tunnel_radius_m=3, chainage_step_m=2.5, scales=table)
    leak = patched.rows("areas")[LEAK - 1]
    assert [float(leak[f"chainage{end}_m"]) for end in ("_from", "", "_to")] == pytest.approx([101, 102, 103], abs=0.02)
    by_name = {row["name"]: row for row in patched.rows("quantities")}
    shares_m2 = [float(by_name[name]["area_m2 leakage"]) for name in ("100 to 102.5 m", "102.5 to 105 m")]
    assert shares_m2 == pytest.approx([1.5 + 0.24, 0.5], rel=0.03)


def test_two_visits(tmp_path):
    def visit(number, patches, **options):
        wall = build_face(np.random.default_rng(0), (8, 8), (), 1)
        grid = frame_grid(SIZE, 5)
        to_photo = cv2.findHomography(wall.seen_at(POSES[number], Optics(SIZE, FOCAL_PX), grid), grid)[0]
        seen = [(kind, shapely.transform(shape, partial(project, to_photo))) for kind, shape in patches]
        rgb, mask = shot(number)
        with finding_by_colour():
            return inspected(tmp_path / str(number), {"a.png": (painted(rgb, seen), mask)}, areas=True, **options)

    steady = "spalling", shapely.box(20, 40, 90, 120)
    earlier = [steady, ("leakage", shapely.box(200, 140, 260, 180)), ("leakage", shapely.box(470, 300, 520, 380))]
    later = [steady, ("leakage", shapely.box(180, 135, 300, 215)), ("spalling", shapely.box(470, 300, 520, 380))]
    before, after = visit(0, earlier, mm_per_px=MM_PER_PX), visit(1, later)
    edit(after, "a.png", "draw area", kind="delamination", points_px=corners(shapely.box(50, 250, 90, 300)))
    comparison = crackline.compare(before, after, out=tmp_path / "changes")
    listed = rows(tmp_path / "changes/area-changes.csv")
    assert [(row["kind"], row["change"]) for row in listed] == [
        ("spalling", "new"),
        ("leakage", "larger"),
        ("leakage", "gone"),
        ("delamination", "not comparable"),
        ("spalling", "unchanged"),
    ]
    grown = comparison.areas[1]  # in the scale that the earlier visit lends
    assert (grown.before_area_m2, grown.area_m2) == pytest.approx((2400 * M2_PER_PX, 9600 * M2_PER_PX), rel=0.04)
    assert "2 areas of 5 have grown or appeared" in (tmp_path / "changes/changes.html").read_text("utf-8")
    assert len(ezdxf.readfile(tmp_path / "changes/changes.dxf").query("HATCH")) == 4

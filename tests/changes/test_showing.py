import ezdxf
import numpy as np
import pytest
import shapely
from drawing import rows
from jobs import HOSTILE
from pages import shows
from pypdf import PdfReader
from revisits import LATER, MM_PER_PX, by_kind, inspected, shot

import crackline
from crackline import UsageError
from crackline.changes.folder import read_comparison
from crackline.changes.model import Change, Overruling, Stretch
from crackline.changes.overruling import as_judged, with_word
from crackline.changes.show.content import content
from crackline.changes.show.figures import COLOURS


def test_the_table_begins_with_its_fixed_columns_and_keeps_text_as_text(site):
    table = rows(site / "first/changes.csv")
    assert ",".join(table[0]).startswith(
        "source,crack_id,before_source,before_crack_id,change,length_change_mm,width_change_mm,smallest_width_change_mm,"
    )
    assert (table[0]["source"], table[0]["before_source"], table[0]["change"]) == (f"'{LATER}", "a.png", "wider")


def test_the_pdf_has_the_verdicts_and_both_pictures(site):
    pages = PdfReader(site / "first/changes.pdf").pages
    text = "".join(page.extract_text() for page in pages)
    assert "4 cracks of 6 have grown or appeared" in text
    assert "=b &lt; #x" in text
    assert sum(len(page.images) for page in pages) >= 3


def test_the_drawing_lies_on_the_later_visit_s_own(site, tmp_path):
    after = inspected(tmp_path, {"b.png": shot(1)}, mm_per_px=MM_PER_PX * 1.1)
    crackline.compare(site / "2024/out", after, out=tmp_path / "changes")
    crackline.export(after, "dxf")

    def lines(file, query):
        drawn = ezdxf.readfile(file).modelspace().query(query)
        return shapely.MultiLineString([np.array(each.get_points("xy")) for each in drawn])

    cracks, changes = lines(after / "cracks.dxf", "LWPOLYLINE"), tmp_path / "changes/changes.dxf"
    assert lines(changes, 'LWPOLYLINE[layer!="CHANGE_GONE"]').hausdorff_distance(cracks) < 0.1
    grown_mm = sum(row.length_change_mm for row in read_comparison(changes.parent).changes if row.length_change_mm > 0)
    assert lines(changes, 'LWPOLYLINE[layer=="CHANGE_NEW"]').length == pytest.approx(grown_mm, rel=0.03)


def test_an_overruling_reaches_every_file_and_outlasts_a_new_run(copy):
    folder, name = copy / "first", by_kind(read_comparison(copy / "first"), 1)["new"].name
    crackline.overrule(folder, name.lower(), "Unchanged", "a cobweb")
    assert not ezdxf.readfile(folder / "changes.dxf").modelspace().query('TEXT[text?".*: new.*"]')
    crackline.compare(copy / "2024/out", copy / "2025/out", out=folder)
    row = next(row for row in rows(folder / "changes.csv") if row["name"] == name)
    assert (row["change"], row["found"], row["note"], row["length_mm_per_year"]) == (
        "unchanged",
        "new",
        "a cobweb",
        "0.0",
    )
    assert "3 cracks of 6" in PdfReader(folder / "changes.pdf").pages[0].extract_text()
    assert by_kind(crackline.overrule(folder, name, None, "seen on site"), 1)["new"].overruled.note == "seen on site"
    assert by_kind(crackline.overrule(folder, name, None), 1)["new"].change == "new"
    for arguments, cause in ((("C99", "new"), "no crack named"), ((name, "bigger"), "no verdict")):
        with pytest.raises(UsageError, match=cause):
            crackline.overrule(folder, *arguments)


def test_an_overruled_row_s_figures_and_outlines_follow_it_and_come_back(copy):
    folder, found = copy / "first", read_comparison(copy / "first")
    grows, widens = (by_kind(found, 1)[kind] for kind in ("grows", "widens"))
    crackline.overrule(folder, grows.name, "not comparable")
    comparison = crackline.overrule(folder, widens.name, "unchanged")
    for file in ("changes.csv", "history.csv"):
        table = {row["name"]: (row["length_change_mm"], row["width_change_mm"]) for row in rows(folder / file)}
        assert (table[grows.name], table[widens.name]) == (("", ""), ("0.0", "0.0"))
    card = next(card for card in content(comparison, 9, 9, 0)["cards"] if card["name"] == grows.name)
    assert card["history"][-1][-1] == "not comparable (set by a person)"
    by_people = {(row["name"], row["change"]) for row in rows(folder / "history.csv") if row["change_by"] == "person"}
    assert by_people == {(grows.name, "not comparable"), (widens.name, "unchanged")}
    labels = [each.dxf.text for each in ezdxf.readfile(folder / "changes.dxf").modelspace().query("TEXT")]
    assert {label.split(":")[0] for label in labels if "set by a person" in label} == {grows.name, widens.name}
    (shown,) = card["close_ups"]
    assert COLOURS["new"] not in shown["lines"]
    assert shown["bar"]["label"].endswith(" mm")
    crackline.overrule(folder, grows.name, None)
    assert crackline.overrule(folder, widens.name, None).changes == found.changes


@pytest.mark.parametrize(
    ("verdict", "figures", "kinds"),
    [
        ("longer and wider", (6, 2), ["new", "wider"]),
        ("longer", (6, 0), ["new", "unchanged"]),
        ("wider", (0, 2), ["unchanged", "wider"]),
        ("narrower", (0, None), ["narrower"] * 2),
        ("new", (None, None), ["new"] * 2),
    ],
)
def test_a_figure_stands_only_where_a_person_agrees(verdict, figures, kinds):
    stretches = [Stretch(kind=kind, points_px=[(0, 0), (1, 1)]) for kind in ("new", "wider")]
    row = Change(found="longer and wider", length_change_px=6, width_change_px=2)
    row = with_word(row, Overruling(change=verdict, sha256="", place_px=(0, 0)))
    assert (row.length_change_px, row.width_change_px) == figures
    assert (row.length_change_mm, row.width_change_mm) == (None, None)
    assert [each.kind for each in as_judged(row, stretches)] == kinds


def test_adding_wider_to_longer_does_not_draw_the_old_length_as_new():
    stretches = [Stretch(kind=kind, points_px=[(0, 0), (1, 1)]) for kind in ("new", "unchanged")]
    word = Overruling(change="longer and wider", sha256="", place_px=(0, 0))
    row = with_word(Change(found="longer", length_change_px=6), word)
    assert (row.length_change_px, [each.kind for each in as_judged(row, stretches)]) == (6, ["new", "wider"])


def test_a_table_that_was_typed_into_is_kept(copy):
    (table := copy / "first/changes.csv").write_text("my remarks")
    assert "is kept as" in crackline.overrule(table.parent, "C1", "gone").warnings[-1]
    assert [file.read_text() for file in copy.glob("first/superseded/*/changes.csv")] == ["my remarks"]


def test_the_page_works_from_disk_and_its_slider_moves(site, page):
    page.goto((site / "first/changes.html").as_uri())
    shows(page, "#changes tr:nth-child(1) td", LATER)
    page.locator("#changes tr", has_text="new").get_by_role("link").click()
    slider = page.locator(".crack:target .slider").first
    slider.locator("img").evaluate_all("pictures => Promise.all(pictures.map(each => each.decode()))")
    seen = []
    for value in ("0", "100"):
        slider.get_by_role("slider").fill(value)
        seen.append(slider.locator("img.earlier").evaluate("each => getComputedStyle(each).clipPath"))
    assert seen == ["inset(0px 100% 0px 0px)", "inset(0px 0% 0px 0px)"]
    assert page.locator("form").count() == 0


def test_a_verdict_is_overruled_on_the_served_page(copy, page):
    with crackline.reviewing(copy / "first") as url:
        page.goto(url)
        name = page.locator(".crack").first.get_attribute("id")
        form = page.locator(".crack form").first
        form.get_by_label("Your verdict").select_option("unchanged")
        form.get_by_label("Why").fill(HOSTILE)
        form.get_by_role("button").click()
        shows(page, ".headline", "3 cracks of 6")
        shows(page, f"#{name} dd", HOSTILE)
        assert page.request.get(f"{url}comparison.json").status == 404
        assert page.request.post(f"{url}api/overrule", data={"name": name, "change": "new"}).status == 403
    page.locator(f"#{name}").get_by_role("button").click()
    shows(page, f"#{name} output", "Not saved")
    assert next(row for row in rows(copy / "first/changes.csv") if row["name"] == name)["note"] == f"'{HOSTILE}"

"""The bill, its table of rates, and the rating of elements."""

import re

import numpy as np
import openpyxl
import pytest
from jobs import AWKWARD, HOSTILE, WALL, WIDE
from patches import LEAK, SPALL

import crackline
from crackline.grade.profile import load_standard
from crackline.grade.quantities import Totals
from crackline.grade.rates import read_rates
from crackline.grade.rating import rating_of

HEADER = "defect,condition,width_over_mm,width_up_to_mm,treatment,rate\n"
RATES = (
    HEADER + "crack,dry,,0.2,Seal,1000\nCrack,dry,0.2,0.4,=1+1,2000\ncrack,wet,,,Inject,5000\nspalling,,,,Patch,1e6\n"
)
PROFILE = """
title = "Ours"
source = "A contract"
edition = "2026"
grades = ["fine", "medium", "wide"]
ratings = ["good", "fair", "poor"]
[[cases]]
names = ["deck"]
rules = [{ grade = "medium", width = "> 0.3 mm" }, { grade = "wide", width = "> 1 mm" }]
element_rules = [
    { rating = "fair", grade = "medium", extent = ">= 0.5 m/m2" },
    { rating = "fair", area = "Spalling" },
    { rating = "poor", grade = "wide", extent = "> 2 m" },
    { rating = "poor", area = "spalling", extent = "> 2 %" },
]
"""


def calculated(book, cell):
    """A cell of the first sheet, worked out from its formula as a spreadsheet would."""

    def read(reference):
        name, _, place = reference.replace("$", "").rpartition("!")
        cells = book[name or "Bill"][place]
        if isinstance(cells, tuple):
            return np.array([read(f"{name}!{each.coordinate}") for (each,) in cells], object)
        return calculated(book, cells) if cells.data_type == "f" else cells.value or 0

    formula = cell.value[1:].replace('""', "0")
    formula = re.sub(r"(?<![<>])=", "==", formula)
    formula = re.sub(r"(\w+!)?\$?[A-F]\$?\d+(:\$?[A-F]\$?\d+)?", lambda found: f"read('{found[0]}')", formula)
    functions = {"SUM": np.sum, "SUMPRODUCT": np.sum, "ROUND": round, "IF": lambda test, yes, no: yes if test else no}
    return eval(formula, {"read": read, **functions})


def lines_of(file):
    return [row for row in openpyxl.load_workbook(file, data_only=True)["Bill"].values if any(row)]


@pytest.fixture
def billed(patched):
    (patched.path / "rates.csv").write_text(RATES)
    (patched.path / "ours.toml").write_text(PROFILE)
    hostile = HOSTILE.replace('"', '""')
    (patched.path / "elements.csv").write_text(f'source,element\n{WALL},Pier\n{AWKWARD},"{hostile}"\n', "utf-8")
    patched.inspect(scales=patched.path / "elements.csv", standard=patched.path / "ours.toml")
    crackline.export(patched.out, "bill", rates=patched.path / "rates.csv")
    return patched


def test_the_bill_has_every_length_and_area_once_and_its_formulas_give_its_values(billed):
    lines, result = lines_of(billed.out / "bill.xlsx"), billed.result()
    names = [row[0] for row in lines]
    pier = {row[0]: row[1:] for row in lines[names.index("Pier, rated poor") : names.index("All elements together")]}
    wide, border, fine = (crack.length_mm / 1000 for crack in result.cracks)
    assert pier["wet crack"] == ("Inject", pytest.approx(wide), "m", 5000, pytest.approx(5000 * wide))
    assert pier["dry crack over 0.2 mm up to 0.4 mm"][:2] == ("=1+1", pytest.approx(border, rel=1e-4))
    assert pier["dry crack up to 0.2 mm"][1] == pytest.approx(fine, rel=1e-4)
    assert pier["spalling"][1:3] == (pytest.approx(billed.areas()[SPALL].area_m2), "m²")
    assert pier["leakage"][0].startswith("Not priced")
    together = lines[names.index("All elements together") :]
    total_m = float(billed.rows("quantities")[0]["length_m"])
    assert sum(row[2] for row in together if row[3] == "m") == pytest.approx(total_m, abs=1e-4)
    assert together[-1][5] == pytest.approx(sum(row[5] for row in lines if row[0] == "Subtotal"))

    book, values = (openpyxl.load_workbook(billed.out / "bill.xlsx", data_only=only) for only in (False, True))
    formulas = [cell for row in book["Bill"].iter_rows(min_col=2) for cell in row if cell.data_type == "f"]
    assert [calculated(book, cell) for cell in formulas] == [
        pytest.approx(values["Bill"][cell.coordinate].value) for cell in formulas
    ]
    assert not any(cell.data_type == "f" for name in ("Rates", "Measured") for row in book[name] for cell in row)
    assert not any("script" in cell.value for row in book["Bill"] for cell in row if cell.data_type == "f")
    book["Rates"]["D3"], book["Rates"]["F4"] = None, 0
    other = billed.result(AWKWARD).cracks[0].length_mm / 1000
    assert calculated(book, formulas[-1]) == pytest.approx(together[-1][5] - 5000 * wide + 2000 * other, rel=1e-4)


def test_the_folder_remembers_the_rates_and_the_bill_follows_an_edit(billed):
    (billed.path / "rates.csv").unlink()
    billed.edit("reject area", area_id=LEAK)
    billed.edit("reject area", area_id=SPALL)
    assert [path.name for path in crackline.export(billed.out).paths] == ["bill.xlsx"]
    lines = lines_of(billed.out / "bill.xlsx")
    assert {row[2] for row in lines if row[0] == "wet crack"} == {0}
    unpriced_m = [row[2] for row in lines if row[0] == "crack"]
    assert unpriced_m[1] == pytest.approx(billed.result().cracks[WIDE - 1].length_mm / 1000, rel=1e-4)
    assert {row["name"]: row["rating"] for row in billed.rows("quantities")}["Pier"] == "fair"


def test_the_example_says_that_it_is_one_even_as_a_copy(cli, job):
    (copy := job.path / "mine.csv").write_text(cli("rates")[1])
    job.inspect(mm_per_px=None)
    for options in ((), ("--rates", copy)):
        status, printed = cli("export", job.out, "--to", "bill", *options)
        said = " ".join(str(row[0]) for row in lines_of(job.out / "bill.xlsx"))
        assert (status, "an example" in printed, "an example" in said) == (0, True, True)
    assert "for want of a scale: 4 cracks" in said


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (HEADER + "crack,,,0.3,Seal,1\ncrack,wet,0.2,,Inject,2", "line 3: it covers some of what line 2 does"),
        (HEADER + "crack,,0.3,0.2,Seal,1", "must be above"),
        (HEADER + "crak,,0.3,,Seal,1", "only the defect crack has a band"),
        (HEADER + "crack,damp,,,Seal,1", "not wet, dry or empty"),
        (HEADER + "crack,,,,,1", "needs a treatment"),
        (HEADER + "crack,,,,Seal,£12", "not a plain number"),
        (HEADER + "crack,,,,Seal,-1", "negative"),
        (HEADER, "from 1 to 200 rows"),
        ("defect,from,to,treatment,rate\ncrack,0,1,Seal,2", "no column width_over_mm"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, table, cause):
    (tmp_path / "rates.csv").write_text(table, "utf-8")
    with pytest.raises(crackline.UsageError, match=f"rates.csv.*{cause}"):
        read_rates(tmp_path / "rates.csv")


@pytest.mark.parametrize(
    ("totals", "rating"),
    [
        ({"surely_mm": {"fine": 90_000, "medium": 4900}}, "good"),
        ({"surely_mm": {"medium": 3000, "wide": 2000}}, "fair"),
        ({"surely_mm": {"wide": 2100}}, "poor"),
        ({"surely_mm": {"medium": 2100}, "perhaps_mm": {"wide": 2100}}, "good to poor"),
        ({"kind_m2": {"spalling": 0.19, "leakage": 5}}, "fair"),
        ({"kind_m2": {"spalling": 0.21}}, "poor"),
        ({"kind_px": {"spalling": 900}, "kind_areas": {"spalling": 1}}, "fair or worse"),
        ({"grade_cracks": {"not graded": 1}}, "good or worse"),
        ({"area_m2": 0}, "not rated"),
    ],
)
def test_an_element_is_rated_by_severity_and_extent(tmp_path, totals, rating):
    (file := tmp_path / "ours.toml").write_text(PROFILE)
    totals = {"area_m2": 10, "perhaps_mm": totals.get("surely_mm", {})} | totals
    assert rating_of(Totals(**totals), load_standard(str(file))) == rating


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"> 2 m"', '"> 2 %"', "extent of cracks is in m or m/m2"),
        ('"> 2 %"', '"2"', "needs > or >="),
        ('"fair", area', '"bad", area', "not among the ratings"),
        ('grade = "wide", extent', 'grade = "huge", extent', "not among the grades"),
        (', area = "Spalling"', "", "either a grade of crack or a kind of area"),
    ],
)
def test_a_broken_element_rule_is_named(tmp_path, old, new, cause):
    (file := tmp_path / "ours.toml").write_text(PROFILE.replace(old, new))
    with pytest.raises(crackline.UsageError, match=cause):
        load_standard(str(file))

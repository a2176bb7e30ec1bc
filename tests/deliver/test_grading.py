import json
import tomllib

import pytest
from deliver.jobs import WALL, drawn

from crackline import UsageError
from crackline.grade.assess import grade
from crackline.grade.profile import bundled_profiles, load_standard
from crackline.options import ReportOptions
from crackline.pipeline.inspector import Inspector
from crackline.report import write_summaries
from crackline.report.content import Figure, key_figures
from crackline.store.folder import ResultFolder

OWN = """
title = "Owner's rule"
source = "Contract 17, clause 4"
edition = "2025"
grades = ["watch", "seal"]
[[cases]]
names = ["deck"]
rules = [{ grade = "seal", width = "> 0.5 mm" }]
"""


def graded(standard, width_mm, doubt_mm=0.0, length_mm=1000, spacing_mm=None):
    crack = drawn(((0, 0), (length_mm, 0)), width_px=width_mm, doubt_px=doubt_mm)
    return grade(crack, spacing_mm, 0.0, load_standard(standard))["grade"]


@pytest.mark.parametrize(
    ("standard", "limit_mm"),
    [
        *((f"en1992:{name}", 0.4) for name in ("X0", "XC1")),
        *((f"en1992:{name}", 0.3) for name in ("XC2", "XC3", "XC4", "XD1", "XD2", "XS1", "XS2", "XS3")),
        *((f"en1992:prestressed-{name}", 0.2) for name in ("X0", "XC4")),
        *zip(
            (f"aci224r:{name}" for name in ("dry", "moist", "de-icing", "seawater", "water-retaining")),
            (0.41, 0.30, 0.18, 0.15, 0.10),
            strict=True,
        ),
    ],
)
def test_a_width_on_the_limit_is_within_it_and_an_interval_across_it_is_borderline(standard, limit_mm):
    assert graded(standard, limit_mm).startswith("within")
    assert graded(standard, limit_mm + 0.001).startswith("over")
    assert graded(standard, limit_mm + 0.02, 0.03) == graded(standard, limit_mm - 0.02, 0.03) == "borderline"


@pytest.mark.parametrize(
    ("case", "width_in", "spacing_ft", "state"),
    [
        *(("reinforced", *row) for row in [(0.011, None, 1), (0.012, None, 2), (0.05, None, 2), (0.051, None, 3)]),
        *(("prestressed", *row) for row in [(0.003, None, 1), (0.004, None, 2), (0.009, None, 2), (0.01, None, 3)]),
        *(("reinforced", *row) for row in [(0.005, 3.2, 1), (0.005, 2.8, 2), (0.005, 1.1, 2), (0.005, 0.9, 3)]),
        ("reinforced", 0.06, 2, 3),
    ],
)
def test_aashto_states_go_by_width_or_spacing(case, width_in, spacing_ft, state):
    assert graded(f"aashto:{case}", width_in * 25.4, spacing_mm=spacing_ft and spacing_ft * 304.8) == f"state {state}"


def test_the_tunnel_profile_crosses_width_with_length():
    table = [
        [graded("tunnel-lining", mm, length_mm=m * 1000).removeprefix("rating ") for m in (4, 7, 12)]
        for mm in (2, 4, 6)
    ]
    assert table == [["1 or 2"] * 3, ["2", "2 or 3", "3"], ["2 or 3", "2 or 3", "3 or 4"]]
    assert graded("tunnel-lining", 4, length_mm=10_050) == "borderline"


def test_the_summary_says_how_bad_a_borderline_crack_may_be(job):
    limit = f"{job.result().cracks[0].max_width_mm} mm"
    rules = f'{{ grade = "seal", width = "> 0.62 mm" }}, {{ grade = "inject", width = "> {limit}" }}'
    profile = OWN.replace('"seal"]', '"seal", "inject"]').replace('{ grade = "seal", width = "> 0.5 mm" }', rules)
    (job.path / "own.toml").write_text(profile)
    summary = write_summaries(ResultFolder(job.out), ReportOptions(standard=job.path / "own.toml"))
    assert key_figures(summary)[1] == Figure("Seal", "0", "and 1 borderline, up to inject", is_alarming=True)


def test_without_a_scale_there_is_no_grade():
    assert grade(drawn(((0, 0), (90, 0)), mm_per_px=None), None, 0, load_standard("en1992:XC3")) == {}


def test_bundled_profiles_say_where_they_come_from(cli):
    status, listed = cli("standards")
    assert status == 0 and "en1992:X0 | XC1" in listed
    for name in bundled_profiles():
        assert "secondary source" in tomllib.loads(cli("standards", name)[1])["note"]


def test_another_standard_regrades_without_inspecting_and_is_remembered(job, cli, monkeypatch):
    assert [row["grade"] for row in job.rows(source=WALL)] == ["over limit", "borderline", "within limit"]
    monkeypatch.setattr(Inspector, "inspect", lambda *_: pytest.fail("inspected again"))
    profile = job.path / "own rule.toml"
    profile.write_bytes(b"\xef\xbb\xbf" + OWN.replace("\n", "\r\n").encode())
    assert [crack.grade for crack in job.inspect(standard=profile).inputs[1].cracks] == ["seal", "watch", "watch"]
    profile.unlink()
    assert cli("export", job.out, "--inches")[0] == 0
    row = job.rows(source=WALL)[0]
    assert (row["grade"], float(row["max_width_in"])) == (
        "seal",
        pytest.approx(float(row["max_width_mm"]) / 25.4, 1e-3),
    )
    assert cli("export", job.out, "--standard", "none")[0] == 0
    assert {row["grade"] for row in job.rows()} == {""}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"2025"', '"2025', "line 4"),
        ('edition = "2025"', "", "edition: is missing"),
        ("0.5 mm", "0.5", "needs a number with a decimal point and a unit"),
        ("0.5 mm", "0,5 mm", "decimal point"),
        ("> 0.5", "< 0.5", "must start with > or >="),
        ("width =", "widht =", "widht: is not a key"),
        ('grade = "seal"', 'grade = "inject"', "'inject', which is not among the grades"),
        ('"watch"', '"borderline"', "reserved"),
        ("[[cases]]", 'width_classes = ["1 mm", "0.2 mm"]\n[[cases]]', "must rise"),
        ("title", "format_version = 2\ntitle", "newer Crackline"),
    ],
)
def test_a_broken_profile_is_refused_and_nothing_changes(pristine, cli, tmp_path, old, new, cause):
    profile, before = tmp_path / "own.toml", pristine.files()
    profile.write_text(OWN.replace(old, new))
    for command in (
        ("export", pristine.out, "--to", "dxf"),
        ("inspect", pristine.path / "photos", "--out", pristine.out),
    ):
        status, printed = cli(*command, "--standard", profile)
        assert status == 2 and "own.toml" in printed and cause in printed
    assert pristine.files() == before


@pytest.mark.parametrize(
    ("wanted", "cause"), [("en1992", "XC3"), ("en1992:XD3", "no case 'XD3'"), ("bs8110", "aci224r")]
)
def test_a_case_is_never_guessed(wanted, cause):
    with pytest.raises(UsageError, match=cause):
        load_standard(wanted)


@pytest.mark.parametrize("stored", ["inspection.json", "report-settings.json", "edits/*.json"])
def test_a_newer_format_is_refused_and_nothing_changes(job, cli, stored):
    job.edit("check")
    file = next(job.out.glob(stored))
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format_version": 99}))
    before = job.files()
    for command in (("export", job.out, "--to", "xlsx", "--title", "T"), ("review", job.out, "--no-browser")):
        status, printed = cli(*command)
        assert status == 2 and "newer Crackline" in printed
    assert job.files() == before

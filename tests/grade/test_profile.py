import tomllib

import pytest
from jobs import WALL

from crackline import UsageError
from crackline.grade.profile import bundled_profiles, load_standard
from crackline.options import ReportOptions
from crackline.report.content import Figure, key_figures
from crackline.report.refresh import write_summaries
from crackline.store.folder import ResultFolder
from crackline.survey.inspector import Inspector

OWN = """
title = "Owner's rule"
source = "Contract 17, clause 4"
edition = "2025"
grades = ["watch", "seal"]
[[cases]]
names = ["deck"]
rules = [{ grade = "seal", width = "> 0.5 mm" }]
"""


def test_the_summary_says_how_bad_a_borderline_crack_may_be(job):
    limit = f"{job.result().cracks[0].max_width_mm} mm"
    rules = f'{{ grade = "seal", width = "> 0.62 mm" }}, {{ grade = "inject", width = "> {limit}" }}'
    profile = OWN.replace('"seal"]', '"seal", "inject"]').replace('{ grade = "seal", width = "> 0.5 mm" }', rules)
    (job.path / "own.toml").write_text(profile)
    summary = write_summaries(ResultFolder(job.out), ReportOptions(standard=job.path / "own.toml"))
    assert key_figures(summary)[1] == Figure("Seal", "0", "and 1 borderline, up to inject", is_alarming=True)


def test_bundled_profiles_say_where_they_come_from(cli):
    status, listed = cli("standards")
    assert status == 0 and "en1992:X0 | XC1" in listed
    for name in bundled_profiles():
        assert "secondary source" in tomllib.loads(cli("standards", name)[1])["note"]


def test_another_standard_regrades_without_inspecting_and_is_remembered(job, cli, monkeypatch):
    assert [row["grade"] for row in job.rows(source=WALL)] == ["over limit", "borderline", "within limit"]
    monkeypatch.setattr(Inspector, "open", lambda *_: pytest.fail("inspected again"))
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


def test_a_profile_as_powershell_saves_it_or_as_pasted_from_a_document(tmp_path):
    file, text = tmp_path / "own.toml", OWN.replace("Owner's", "Süd's")
    read = []
    for content in (text.encode(), text.encode("utf-16"), text.replace(" ", "\N{NO-BREAK SPACE}").encode()):
        file.write_bytes(content)
        read.append(load_standard(str(file)))
    assert read == [read[0]] * 3 and read[0].label == "Süd's rule"
    file.write_bytes(text.encode("cp1252"))
    with pytest.raises(UsageError, match=r"own\.toml.*Save it as UTF-8"):
        load_standard(str(file))


@pytest.mark.parametrize(
    ("wanted", "cause"), [("en1992", "XC3"), ("en1992:XD3", "no case 'XD3'"), ("bs8110", "aci224r")]
)
def test_a_case_is_never_guessed(wanted, cause):
    with pytest.raises(UsageError, match=cause):
        load_standard(wanted)

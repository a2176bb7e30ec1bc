"""Folders that the release of format 1 wrote (see make_format_1.py), against the tables that it wrote into them."""

import json
import os
import re
import shutil
import tarfile
from datetime import date
from pathlib import Path

import pytest
from drawing import rows

import crackline
from crackline import notices
from crackline.report.opened import OpenedFolder
from crackline.results import WIDTH_FIELDS
from crackline.review.session import Request, Session
from crackline.store import format_1
from crackline.store.folder import ResultFolder

FOLDERS = ("photos", "threshold", "plumb-line", "stereo", "video", "mosaic")
REDEFINED = re.compile(r"message|spacing_|length_(m|ft) .*\d")
"""Spacing now passes over short cracks, and each stretch of a crack is classed by its own width."""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("format-1")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(unpacked, filter="data")
    return unpacked


@pytest.fixture
def copy(released, tmp_path):
    return lambda name: shutil.copytree(released / name, tmp_path / name) / "out"


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def judged(out):
    """What a person made of the folder, by source. A drawn line's widths are the machine's."""
    measured = {"method": True, "branch": {"stations", *WIDTH_FIELDS}}
    opened = OpenedFolder(ResultFolder(out))
    logs = {entry.source: opened.edits.read(entry) for entry in opened.index.inputs}
    made = {
        source: [[edit.model_dump(exclude=measured) for edit in edits] for edits in (log.edits, log.undone)]
        for source, log in logs.items()
    }
    return made, opened.settings


@pytest.mark.parametrize("name", FOLDERS)
def test_the_tables_come_out_as_that_release_wrote_them(released, copy, name):
    crackline.export(out := copy(name))
    for table in ("cracks.csv", "inputs.csv", "quantities.csv"):
        then, now = rows(released / name / "out" / table), rows(out / table)
        assert then
        for old, new in zip(then, now, strict=True):
            if old.get("scope") != "chainage" or name != "mosaic":  # a crack is now cut exactly where a stretch ends
                kept = [column for column in old if not REDEFINED.match(column)]
                assert {column: new[column] for column in kept} == {column: old[column] for column in kept}
            lost = [each for each in old.get("message", "").split(". ") if each not in new.get("message", "")]
            assert [each[:20] for each in lost] in ([], ["It misses hairlines:"])  # which has been reworded
    assert "Fitted to the light" in (out / "report.html").read_text("utf-8") or name == "plumb-line"


@pytest.mark.parametrize("name", FOLDERS)
def test_opening_writes_nothing_so_a_read_only_folder_opens(copy, name):
    out = copy(name)
    before = contents(out), [folder.stat().st_mtime_ns for folder in out.glob("**/")]
    inspection = crackline.load(out)
    assert len(inspection.cracks) == len(rows(out / "cracks.csv"))
    assert (contents(out), [folder.stat().st_mtime_ns for folder in out.glob("**/")]) == before
    assert not any(isinstance(each, notices.Remark) for result in inspection.inputs for each in result.notices)


@pytest.mark.parametrize("name", FOLDERS)
def test_only_the_areas_of_pairs_and_videos_are_said_to_be_too_large(released, name):
    marked = {notices.AreaOverstated() in each.notices for each in crackline.load(released / name / "out").inputs}
    assert marked == {name in ("stereo", "video")}


def test_every_kind_of_edit_is_among_them_and_still_applies(released):
    edits = [edit for name in FOLDERS for each in crackline.load(released / name / "out").inputs for edit in each.edits]
    kinds = {"accept", "reject", "draw", "exclude", "scale", "gauge", "note", "threshold", "check"}
    assert {edit.action for edit in edits} == kinds and all(edit.applied for edit in edits)


@pytest.mark.parametrize(
    ("name", "text", "day"),
    [
        ("photos", "Spring 2026, wet", None),
        ("threshold", "12 March 2026", date(2026, 3, 12)),
        ("plumb-line", "03/04/2026", None),
    ],
)
def test_a_date_in_free_text_is_still_printed_and_is_a_date_only_if_plain(copy, name, text, day):
    crackline.export(out := copy(name), client="Another")
    assert json.loads((out / "report-settings.json").read_bytes())["format_version"] == 2
    assert (judged(out)[1].date, text in (out / "report.html").read_text("utf-8")) == (day, True)


def test_a_review_goes_on_where_it_stopped(copy):
    session = Session(ResultFolder(out := copy("photos")), None, lambda: None)
    session.act(Request(source="given.jpg", revision=session.state("given.jpg")["revision"], action="redo"))
    (result,) = (each for each in crackline.load(out).inputs if each.source == "given.jpg")
    assert ([crack.crack_id for crack in result.rejected], len(result.edits)) == ([1, 3], 8)


def test_resuming_keeps_the_edits_and_a_kill_at_any_step_loses_none(copy, tmp_path, monkeypatch):
    out = copy("photos")
    for file in (out.parent / "in").iterdir():
        if file.stem in ("points", "oblong", "marker"):
            file.unlink()
    expected, settings = judged(out)
    machine = (out / "records/points.jpg.json").read_bytes()
    left = []

    def before(change):
        def watched(*arguments, **options):
            if not left or left[-1] != contents(out):
                left.append(contents(out))  # all that a process killed here leaves
            return change(*arguments, **options)

        return watched

    with monkeypatch.context() as patched:
        for name in ("replace", "unlink"):
            patched.setattr(os, name, before(getattr(os, name)))
        resumed = crackline.inspect(out.parent / "in", out=out, scales=out.parent / "scales.csv", workers=1)
    (result,) = (each for each in resumed.inputs if each.source == "given.jpg")
    assert (result.note, result.cracks[0].gauge_mm, result.cracks[0].note) == ("north face", 0.45, "damp, 隧道")
    assert json.loads((out / "records/given.jpg.json").read_bytes())["format_version"] == 2
    opened = OpenedFolder(ResultFolder(out))
    log = opened.edits.read(next(entry for entry in opened.index.inputs if entry.source == "given.jpg"))
    assert [edit.method for edit in log.edits if edit.action == "draw"] == [result.method]
    assert any("another method" in note and "given.jpg" in note for note in resumed.warnings)
    assert len(left) > 50
    for number, files in enumerate(left):
        assert machine in files.values()  # its photo is gone, so it cannot be made again
        killed = ResultFolder(tmp_path / str(number))
        for name in (name for name in files if name.suffix == ".json"):
            killed.path.joinpath(name).parent.mkdir(parents=True, exist_ok=True)
            killed.path.joinpath(name).write_bytes(files[name])
        logs, kept = judged(killed.path)
        assert kept == settings and logs.items() <= expected.items() and len(logs) >= len(expected) - 3


def test_a_kill_while_old_results_are_exported_leaves_them_whole(copy, monkeypatch):
    out, replace, opened = copy("plumb-line"), os.replace, []
    expected = crackline.load(out).inputs
    monkeypatch.setattr(os, "replace", lambda *paths: opened.append(crackline.load(out).inputs) or replace(*paths))
    crackline.export(out, title="Another")
    assert len(opened) > 10 and all(each == expected for each in (*opened, crackline.load(out).inputs))


@pytest.mark.parametrize("pattern", ["inspection.json", "records/a.jpg.json", "edits/*", "report-settings.json"])
def test_a_file_of_a_later_format_is_refused_by_name_and_left_alone(copy, pattern):
    (file,) = (out := copy("threshold")).glob(pattern)
    file.write_text(later := json.dumps(json.loads(file.read_bytes()) | {"format_version": 3}))
    for opening in (crackline.load, crackline.export, lambda out: crackline.inspect(out.parent / "in", out=out)):
        with pytest.raises(crackline.UsageError, match=f"{file.name} has format version 3, from a newer Crackline"):
            opening(out)
        assert file.read_text() == later


@pytest.mark.parametrize(
    ("sentence", "notice"),
    [
        (
            "No scale, so sizes are in pixels only: it shows a target, but --marker-mm was not given.",
            notices.NoScale(cause="it shows a target", remedy="--marker-mm was not given"),
        ),
        (
            "No scale, so sizes are in pixels only: the file has coordinates, but does not say in what unit.",
            notices.NoScale(cause="the file has coordinates, but does not say in what unit"),
        ),
        (
            "No scale of their own in 2 of 9 keyframes: the two views are 1.5 px out of line. Calibrate again.",
            notices.UnscaledKeyframes(
                count=2, keyframes=9, cause="the two views are 1.5 px out of line", remedy="Calibrate again"
            ),
        ),
        (
            "Changed, renamed or gone since the last run: a and b.jpg and 3 more. Earlier results are in superseded/.",
            notices.Superseded(example="a and b.jpg", others=3),
        ),
        (
            "2 pictures, such as a.jpg, have no chainage in a --scales table. Each is taken to start at 0 m.",
            notices.NoChainage(count=2, example="a.jpg"),
        ),
        ("If these frames are side by side, each crack is counted twice: give --stereo.", notices.MayBeSideBySide()),
        ("A new stretch starts at 1.9 s: it cuts.", notices.Remark(text="A new stretch starts at 1.9 s: it cuts.")),
    ],
)
def test_sentences_that_those_folders_lack_become_notices_too(sentence, notice):
    format_1.index(stored := {"warnings": [sentence]})
    assert crackline.InputResult(source="a", **stored).notices == (notice,)


def test_each_pattern_gives_the_fields_of_its_code():
    for code, pattern in format_1._SENTENCES.items():
        fields = notices.CATALOGUE[code].model_fields
        required = {name for name, field in fields.items() if field.is_required()}
        assert required <= set(re.compile(pattern).groupindex) <= set(fields)

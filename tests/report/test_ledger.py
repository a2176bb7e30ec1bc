"""What a result folder keeps when its files are changed, moved or in use, or cannot be written."""

import errno
import io
import json
import os
from pathlib import Path

import pytest
from jobs import AWKWARD, BORDER, WALL, WIDE, fill_disk, hold_open, stale

import crackline
from crackline.io.atomic import write_atomic
from crackline.store.folder import ResultFolder

TABLES = ["cracks.csv", "inputs.csv", "left-out.csv", "quantities.csv", "report.html"]


def labels(job):
    return {file: content for file, content in job.files().items() if file.is_relative_to(job.out / "labels")}


def leftovers(job):
    return [*job.out.rglob("*.partial"), *job.out.glob(".staged")]


def inspect_again(job, cli, mm_per_px=0.1):
    options = ("--masks", job.path / "masks", "--mm-per-px", mm_per_px, "--workers", 1, "--tone", "srgb")
    return cli("inspect", job.path / "photos", "--out", job.out, *options)


def add_remarks(file):
    file.write_bytes(typed := file.read_bytes().replace(b"\r\n", b",seal it\r\n"))
    return typed


@pytest.fixture
def labelled(job):
    for source in (WALL, AWKWARD):
        job.edit("accept", source, crack_id=1)
    crackline.export(job.out, "labels")
    assert len(labels(job)) == 5
    return job


@pytest.mark.parametrize("gone", ["photos", f"photos/{WALL}", f"out/masks/{WALL}.png", f"out/records/{WALL}.json"])
def test_labels_stay_until_new_ones_are_whole(labelled, cli, gone):
    job, before = labelled, labels(labelled)
    job.edit("reject", crack_id=WIDE)
    (job.path / gone).rename(job.path / "away")
    for options in (("--to", "labels"), ()):
        assert "labels is left as it is" in cli("export", job.out, *options)[1]
        assert (labels(job), stale(job), leftovers(job)) == (before, ["labels"], [])
    (job.path / "away").rename(job.path / gone)
    crackline.export(job.out)
    assert [file.name for file in before if labels(job)[file] != before[file]] == ["wall.png.png"]
    assert stale(job) == []


def test_a_disk_that_fills_up_leaves_the_earlier_labels(labelled, monkeypatch):
    job, before = labelled, labels(labelled)
    for source in (WALL, AWKWARD):
        job.edit("reject", source, crack_id=1)
    fill_disk(monkeypatch, after_writes=2)  # the mark, and one of the two masks
    with pytest.raises(crackline.CracklineError, match=r"wall.png.png: cannot be written: the disk is full"):
        crackline.export(job.out, "labels")
    assert (labels(job), stale(job), leftovers(job)) == (before, ["labels"], [])


def test_the_labels_of_a_photo_that_left_the_survey_are_moved_and_not_deleted(labelled, cli):
    job, photo = labelled, labelled.path / "photos" / AWKWARD
    content = photo.read_bytes()
    photo.unlink()
    job.inspect()
    assert "No longer exported" in cli("export", job.out)[1] and len(labels(job)) == 3
    assert [file.read_bytes() for file in job.out.glob("superseded/*/labels/images/*")] == [content]


@pytest.mark.parametrize("table", TABLES[:-1])
@pytest.mark.parametrize("command", ["export", "inspect", "inspect from Python", "review"])
def test_a_table_with_remarks_is_kept_aside_and_the_user_is_told(job, cli, recwarn, table, command):
    ours, typed = (job.out / table).read_bytes(), add_remarks(job.out / table)

    def review():
        with crackline.reviewing(job.out):
            return " ".join(str(warning.message) for warning in recwarn)

    told = {
        "export": lambda: cli("export", job.out)[1],
        "inspect": lambda: inspect_again(job, cli)[1],
        "inspect from Python": lambda: " ".join(job.inspect().warnings),
        "review": review,
    }[command]()
    (kept,) = job.out.glob("superseded/*/*")
    assert (kept.read_bytes(), (job.out / table).read_bytes()) == (typed, ours)
    assert f"{table} was changed after Crackline wrote it, and is kept as {kept}" in told


def test_tables_that_nobody_changed_are_not_kept(job):
    job.edit("reject", crack_id=WIDE)
    job.inspect(mm_per_px=0.2)
    assert crackline.export(job.out, inches=True).notes == () and not (job.out / "superseded").exists()


def test_remarks_are_kept_in_a_folder_that_has_no_digests_of_its_tables(job):
    crackline.export(job.out, "dxf")
    ledger = json.loads((job.out / ".exports.json").read_text())
    (job.out / ".exports.json").write_text(json.dumps({"formats": {"dxf": ledger["formats"]["dxf"]}}))
    typed = add_remarks(job.out / "cracks.csv")
    assert crackline.export(job.out, title="Pier 2").paths == (job.out / "cracks.dxf",)
    assert [file.read_bytes() for file in job.out.glob("superseded/*/*")] == [typed]


def test_untouched_tables_that_have_no_digests_are_kept_without_a_word(job):
    (job.out / ".exports.json").unlink()
    (job.out / "inputs.csv").write_bytes(ours := (job.out / "inputs.csv").read_text("utf-8-sig").encode())
    (job.out / "report.html").touch()
    assert crackline.export(job.out).notes == ()
    assert ours in [file.read_bytes() for file in job.out.glob("superseded/*/inputs.csv")]


def test_remarks_that_cannot_be_kept_aside_are_not_written_over(job):
    typed = add_remarks(job.out / "cracks.csv")
    (job.out / "superseded").write_text("in the way")
    with pytest.raises(crackline.CracklineError, match=r"cracks\.csv: cannot be written"):
        crackline.export(job.out)
    assert (job.out / "cracks.csv").read_bytes() == typed


@pytest.mark.parametrize("held", ["cracks.csv", "cracks.xlsx", f"overlays/{WALL}.jpg"])
def test_a_file_that_is_open_elsewhere_is_named_and_the_rest_is_written(job, cli, monkeypatch, held):
    crackline.export(job.out, "xlsx")
    before = (job.out / held).read_bytes()
    with monkeypatch.context() as patch:
        hold_open(patch, job.out / held)
        job.edit("reject", crack_id=BORDER)
        status, printed = cli("export", job.out, "--to", "xlsx,geojson")
    assert status == 1 and f"{job.out / held}: cannot be written: it is open in another program" in printed
    assert "Errno" not in printed and not leftovers(job) and (job.out / held).read_bytes() == before
    assert job.rows("inputs", WALL)[0]["cracks"] == "2"
    assert len(json.loads((job.out / "cracks.geojson").read_bytes())["features"]) == 3
    assert stale(job) == [held] * ("/" not in held)
    assert cli("export", job.out)[0] == 0
    assert (job.out / held).read_bytes() != before and not stale(job) and not (job.out / "superseded").exists()


def test_an_inspection_goes_on_past_an_open_table_and_needs_none_closed_that_it_would_not_change(job, cli, monkeypatch):
    hold_open(monkeypatch, job.out / "cracks.csv")
    assert inspect_again(job, cli)[0] == 0
    status, printed = inspect_again(job, cli, mm_per_px=0.2)
    assert status == 1 and "cracks.csv: cannot be written: it is open in another program" in printed
    assert (job.rows("inputs")[0]["mm_per_px"], stale(job), leftovers(job)) == ("0.2", ["cracks.csv"], [])


@pytest.mark.parametrize("number", [errno.EACCES, errno.EROFS])
@pytest.mark.parametrize("command", ["export", "review", "inspect"])
def test_a_read_only_folder_is_called_so_and_can_still_be_loaded(job, cli, monkeypatch, command, number):
    before, open_file, access = job.files(), io.open, os.access

    def is_inside(file):
        return not isinstance(file, int) and Path(file).is_relative_to(job.out)

    def refuse(file, mode="r", *others, **named):  # permissions would not stop root
        if is_inside(file) and "r" not in mode:
            raise OSError(number, os.strerror(number), str(file))
        return open_file(file, mode, *others, **named)

    monkeypatch.setattr(io, "open", refuse)
    monkeypatch.setattr(
        os, "access", lambda file, mode: access(file, mode) and not (mode & os.W_OK and is_inside(file))
    )
    status, printed = inspect_again(job, cli) if command == "inspect" else cli(command, job.out)
    assert status != 0 and f"{job.out}: cannot be written: the folder is read-only" in printed
    assert job.files() == before and len(crackline.load(job.out).cracks) == 4


def test_what_a_killed_command_left_half_written_is_cleared_by_the_next(job):
    for folder in (".", "edits", f"views/{WALL}", ".staged/labels"):
        write_atomic(job.out / folder / f".{'0' * 32}.partial", "half")
    crackline.export(job.out)
    assert not leftovers(job)


def test_clearing_leftovers_does_not_break_a_write_that_is_under_way(tmp_path, monkeypatch):
    sweeps = [ResultFolder(tmp_path).sweep]
    monkeypatch.setattr(os, "fsync", lambda _: sweeps and sweeps.pop()())
    write_atomic(tmp_path / "cracks.csv", "whole")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("cracks.csv", "whole")]


def test_an_inspection_marks_what_it_leaves_out_of_date_even_if_it_is_stopped(job):
    crackline.export(job.out, "dxf")

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job.inspect(mm_per_px=0.2, on_progress=stop)
    assert stale(job) == sorted([*TABLES, "cracks.dxf", "cracks-pictures"])
    job.inspect(mm_per_px=0.2)
    assert stale(job) == ["cracks-pictures", "cracks.dxf"]
    crackline.export(job.out)
    assert not (job.out / "OUT-OF-DATE.txt").exists()

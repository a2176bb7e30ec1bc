"""What can be simulated of Windows: its code pages, its rules for names, and its open files."""

import codecs
import errno
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from jobs import AWKWARD, WIDE

import crackline
from crackline.cli import main
from crackline.errors import WriteError
from crackline.grade.profile import bundled_profiles
from crackline.io.atomic import write_atomic
from crackline.io.names import portable
from crackline.io.photos import write_picture
from crackline.io.tables import read_table, write_table
from crackline.store.folder import PARTS, ResultFolder


def piped(monkeypatch, code_page, *arguments):
    pipe = io.TextIOWrapper(io.BytesIO(), code_page, write_through=True)
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "stderr", pipe)
        main(list(map(str, arguments)))
    return stop.value.code, pipe.buffer.getvalue()


@pytest.mark.parametrize("code_page", ["cp1252", "cp1251", "cp932"])
def test_no_command_fails_on_a_code_page(monkeypatch, tmp_path, code_page):
    status, printed = piped(monkeypatch, code_page, "standards")
    assert (status, b">= " in printed) == (0, True)
    assert piped(monkeypatch, code_page, "inspect", "--help")[0] == 0
    assert piped(monkeypatch, code_page, "standards", "aashto") == (0, bundled_profiles()["aashto"].read_bytes())
    status, printed = piped(monkeypatch, code_page, "export", tmp_path / "רום")
    assert (status, rb"\u05e8\u05d5\u05dd" in printed) == (2, True)


def test_a_table_is_marked_as_utf_8_for_excel(tmp_path):
    write_table(tmp_path / "a.csv", ["source"], [{"source": "Riß.jpg"}])
    assert (tmp_path / "a.csv").read_bytes() == codecs.BOM_UTF8 + "source\r\nRiß.jpg\r\n".encode()
    assert read_table(tmp_path / "a.csv", ["source"])[0].text("source") == "Riß.jpg"


def forbidden(folder):
    def is_forbidden(name):
        return re.search(r'[<>:"\\|?*\x00-\x1f]|[ .]$', name) or name.partition(".")[0].upper() in ("AUX", "COM1")

    return [path for path in folder.rglob("*") if is_forbidden(path.name)]


@pytest.mark.skipif(os.name == "nt", reason="no photo can have such a name")
def test_results_have_only_names_that_windows_allows(tmp_path, out, wall):
    names = ["a:b?.png", "a?b:.png", "a_b_.png", "aux/COM1.2.png", "pier 3. /back\\slash\t.png"]
    for index, name in enumerate(names):
        write_picture(tmp_path / "in" / name, wall.rgb[40:110, index : 160 + index])
        write_picture(tmp_path / "masks" / name, wall.mask(4)[40:110, index : 160 + index])
    inspection = crackline.inspect(tmp_path / "in", out=out, masks=tmp_path / "masks", workers=1, merge=False)
    assert [(each.source, len(each.cracks)) for each in inspection.inputs] == [(name, 1) for name in names]
    assert len(forbidden(tmp_path / "in")) == 6 and not forbidden(out)
    assert len(list(out.rglob("preview.jpg"))) == len(names)
    assert (out / "masks/a_b_.png.png").exists()
    assert not crackline.inspect(tmp_path / "in", masks=out / "masks", workers=1).failed


@pytest.mark.skipif(os.name == "nt", reason="no file can have such a name")
def test_a_folder_that_has_forbidden_names_from_format_1_opens_and_loses_them_when_inspected_again(job):
    job.edit("accept", AWKWARD, crack_id=1)
    before = job.result(AWKWARD)
    for kind in ("record", "mask", "overlay", "views"):
        ResultFolder(job.out).part(kind, AWKWARD).rename(job.out / PARTS[kind].format(AWKWARD))
    crackline.export(job.out, "labels")
    assert job.result(AWKWARD) == before and len(forbidden(job.out)) == 4
    assert (job.out / f"labels/masks/{portable(AWKWARD)}.png").exists()
    job.inspect(mm_per_px=0.2)
    assert job.result(AWKWARD).cracks[0].review == "accepted" and not forbidden(job.out)


def test_a_write_outlasts_a_virus_scanner(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(errno.EACCES, "Access is denied")] * 2

    def scanned(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", scanned)
    write_atomic(tmp_path / "a.json", "whole")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"whole"]


def test_a_path_over_the_limit_is_called_too_long(tmp_path, monkeypatch):
    def refuse(source, target):
        raise FileNotFoundError(errno.ENOENT, "The system cannot find the path", str(source), None, str(target))

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(WriteError, match="its path is too long"):
        write_atomic(tmp_path / ("a" * 250), "")


def test_no_file_is_replaced_or_deleted_while_we_hold_it_open(job, monkeypatch):
    touched, held = [], []

    def watched(call):
        def change(*paths, **named):
            opened = {Path(file.path).name for file in psutil.Process().open_files()}
            touched.extend(names := [Path(path).name for path in paths])
            held.extend(opened.intersection(names))
            return call(*paths, **named)

        return change

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    job.edit("reject", crack_id=WIDE)
    job.inspect(mm_per_px=0.2)
    crackline.export(job.out, "xlsx,labels")
    assert {"cracks.csv", "cracks.xlsx", "wall.png.json"} <= set(touched)
    assert not held


def test_spawned_workers_do_not_run_an_unguarded_script_again(tmp_path, wall):
    for name in ("a.png", "b.png"):
        write_picture(tmp_path / "in" / name, wall.rgb[40:110, :160])
    lines = [
        "import multiprocessing, crackline",
        "multiprocessing.set_start_method('spawn')",
        "print([each.status for each in crackline.inspect('in', out='out', workers=2).inputs])",
    ]
    (tmp_path / "script.py").write_text("\n".join(lines), "utf-8")
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).strip() == b"['ok', 'ok']"

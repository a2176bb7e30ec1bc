"""The app without a browser."""

import configparser
import io
import os
import re
import shlex
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import quote

import numpy as np
import psutil
import pytest
from jobs import AWKWARD, HOSTILE, MM_PER_PX, WALL, WIDE
from PIL import Image

import crackline
from crackline.app import comparing, desk, inspecting
from crackline.app.job import Job
from crackline.app.launcher import launcher_for
from crackline.app.running import address_of_running
from crackline.io.photos import picture_bytes
from crackline.options import EXPORT_FORMATS


def strips(wall, count):
    """Different photos of the wide crack."""
    return {f"{index}.png": picture_bytes(wall.rgb[20:130, index : 300 + index], ".png") for index in range(count)}


def inspect_here(folder):
    """What the app's process for a run does, without the wait for it to start."""
    return inspecting.inspect(Job(folder), lambda *_: None)


def test_only_its_own_page_with_this_starts_secret_is_answered(app, client_at):
    root, secret = app.url.rstrip("/").rsplit("/", 1)
    assert root.startswith("http://127.0.0.1:") and len(secret) >= 32
    for url in (f"{root}/", f"{root}/{secret[:-1]}/", f"{root}/{secret}x/"):
        answers = [client_at(url).send(*call) for call in (("",), ("jobs",), ("new", {"name": "a"}), ("folders", {}))]
        assert all(status == 403 and secret.encode() not in content for status, content in answers)
    assert app.send("", Host="elsewhere.example")[0] == 403
    assert app.send("new", {"name": "a"}, Origin="http://elsewhere.example")[0] == 403
    assert app.send("new", {"name": "a"}, **{"Content-Type": "text/plain"})[0] == 415
    assert not app.jobs.exists()


def test_a_wrong_or_huge_file_is_refused_by_name_and_leaves_nothing(app):
    job = app.new()
    for name, size_bytes, cause in [
        ("notes.docx", 9, "not a photo"),
        ("a.CR2", 9, "camera raw"),
        ("a.jpg", 0, "empty"),
        ("a.tif", 5 * 10**9, "5.0 GB is too large"),
        ("../../a.jpg", 9, "outside the job"),
        ("/a.jpg", 9, "outside the job"),
    ]:
        said = app.ask(job + "admit", {"name": name, "size_bytes": size_bytes})
        assert said.startswith(name) and cause in said
        assert app.refusal(f"{job}photo?name={quote(name)}", b"", **{"Content-Length": str(size_bytes)}) == said
    assert "logo cannot be used" in app.refusal(job + "logo?name=a.png", b"no picture")
    assert "at most 20,000,000" in app.refusal(job + "logo?name=a.png", b"", **{"Content-Length": str(10**9)})
    assert app.refusal(job + "rates?name=my%20rates.csv", b"a,b\n1,2\n").startswith("my rates.csv: ")
    assert "there is no folder" in app.refusal(job + "folder", {"path": str(app.jobs / "nowhere")})
    assert "there are no photos in" in app.refusal(job + "folder", {"path": str(app.jobs), "is_copied": False})
    assert "above zero" in app.refusal(job + "scale", {"values": {"mm_per_px": -1}})
    assert app.sources(job) == [] and not list(app.jobs.rglob("*.partial"))


def test_no_photo_is_doubled_written_over_or_deleted(app, wall):
    first, second = strips(wall, 2).values()
    job = app.new("../..", {"IMG.png": first})
    for content in (first, second, second):
        app.ask(job + "photo?name=IMG.png", content)
    assert app.sources(job) == ["IMG (2).png", "IMG.png"]
    app.ask(job + "scale", {"source": "IMG.png", "values": {"two_points": [0, 0, 100, 0, 10]}})
    app.ask(job + "remove", {"source": "IMG.png"})
    app.ask(job + "photo?name=IMG.png", first)
    assert [photo["scale"] for photo in app.ask(job + "state")["photos"]] == [None, None]  # a retake has its own
    app.ask(job + "remove-all", {})
    assert app.sources(job) == []
    assert sorted(file.read_bytes() for file in app.jobs.glob("Job/removed/*")) == sorted([first, first, second])


def test_the_only_photo_of_an_inspected_job_can_be_taken_again(app, wall, dark_finder):
    first, second = strips(wall, 2).values()
    job = app.new(photos={"a.png": first})
    inspect_here(app.jobs / "Pier 3")
    assert not app.ask(job + "state")["needs_run"]
    app.ask(job + "remove", {"source": "a.png"})
    app.ask(job + "photo?name=b.png", second)
    assert app.ask(job + "state")["needs_run"]
    inspect_here(app.jobs / "Pier 3")
    assert [(each.source, each.status) for each in crackline.load(app.jobs / "Pier 3").inputs] == [("b.png", "ok")]


def test_points_are_clicked_on_the_upright_photo(app, wall):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(wall.rgb)).save(turned := io.BytesIO(), "JPEG", exif=exif, quality=95)
    job = app.new(photos={"a.jpg": turned.getvalue()})
    shown = np.asarray(Image.open(io.BytesIO(app.send(job + "picture?name=a.jpg")[1])), float)
    assert np.abs(shown - wall.rgb).mean() < 4
    app.ask(
        job + "scale", {"source": "a.jpg", "values": {"rectangle": [100, 100, 600, 100, 600, 300, 100, 300, 50, 20]}}
    )
    check = app.ask(job + "checks", {"sources": ["a.jpg"]})["a.jpg"]
    assert (check["size_px"], check["mm_per_px"]) == ([640, 400], pytest.approx(0.1))


def test_a_table_keeps_its_elements_when_the_scale_changes(app, wall, dark_finder):
    job = app.new(photos=strips(wall, 2))
    table = "Photo;mm_per_px;Element\n0.png;0,1;Pier ü\n1.png;0,2;-west\nlost.png;1;\n".encode("utf-16")
    assert "lost.png" in app.ask(job + "table?name=s.csv", table)["notes"][0]
    assert [photo["scale"]["mm_per_px"][0] for photo in app.ask(job + "state")["photos"]] == [0.1, 0.2]
    app.ask(job + "scale", {"values": {"mm_per_px": 0.5}})
    inspect_here(app.jobs / "Pier 3")
    results = crackline.load(app.jobs / "Pier 3").inputs
    assert [(each.element, each.scale.mm_per_px) for each in results] == [("Pier ü", 0.5), ("-west", 0.5)]


def test_the_page_and_the_command_take_turns(app, job):
    job.edit("reject", crack_id=WIDE)
    opened = app.open(job.out)
    state = app.ask(opened + "state")
    assert app.sources(opened) == [AWKWARD, WALL] and not state["needs_run"]
    assert state["scale"] == {"mm_per_px": [MM_PER_PX] * 2} and "XC3" in state["choices"]["standard"]["label"]
    app.ask(opened + "choices", {"values": {"standard": "aci224r:dry", "client": HOSTILE}})
    app.ask(opened + "scale", {"values": {"mm_per_px": 0.2}})
    inspect_here(job.out)
    result = job.result()  # still from the command's masks, and with its edit
    assert (result.scale.mm_per_px, len(result.cracks), len(result.rejected)) == (0.2, 2, 1)
    assert "ACI 224R" in (job.out / "report.html").read_text("utf-8")
    job.inspect(mm_per_px=0.3)
    state = app.ask(opened + "state")
    assert (state["scale"]["mm_per_px"][0], state["needs_run"]) == (0.3, False)
    assert app.ask(opened + "details")["client"] == HOSTILE
    (job.path / "photos").rename(job.path / "taken out")
    state = app.ask(opened + "state")
    assert "cannot be reached" in state["troubles"][0] and not state["needs_run"]


def test_photos_that_are_dropped_during_other_work_are_taken_or_named(app, wall, monkeypatch):
    monkeypatch.setattr(desk, "Work", lambda kind, _: Mock(kind=kind, is_running=True, state=dict))
    photos = strips(wall, 2)
    copying, inspecting = app.new("a"), app.new("b", photos)
    app.ask(copying + "folder", {"path": str(app.jobs)})
    app.ask(copying + "photo?name=0.png", photos["0.png"])
    assert app.sources(copying) == ["0.png"]
    app.ask(inspecting + "inspect", {})
    assert "2.png: this job is being worked on" in app.ask(inspecting + "admit", {"name": "2.png", "size_bytes": 9})


def test_every_export_can_be_downloaded_with_the_edits_in_it(app, job):
    opened, page = app.open(job.out), app.send("")[1].decode()
    job.edit("reject", crack_id=WIDE)
    offered = re.findall(r'data-download="(\w+)"', page)
    assert set(offered) >= set(EXPORT_FORMATS)
    for name in offered:
        made = app.ask(opened + "download", {"name": name})
        content = app.send(f"{opened}download?name={made['token']}")[1]
        assert not re.search(r"crackline \w+|--\w|bill.xlsx:", " ".join(made["notes"]))
        if made["name"].endswith(".zip"):
            packed = zipfile.ZipFile(io.BytesIO(content))
            assert all(packed.read(file) == (job.out / file).read_bytes() for file in packed.namelist())
            assert any(file.startswith(EXPORT_FORMATS.get(name, "cracks.csv")) for file in packed.namelist())
        else:
            assert content == (job.out / EXPORT_FORMATS[name]).read_bytes()
    assert len(job.rows(source=WALL)) == 2 and not (job.out / "OUT-OF-DATE.txt").exists()
    assert app.send(opened + "download?name=../inspection.json")[0] == 404


def test_a_comparison_that_an_edit_has_outdated_is_not_handed_out(app, wall, dark_finder):
    jobs = [app.new(year, strips(wall, 1)) for year in ("2025", "2026")]
    earlier, later = (Job(app.jobs / year) for year in ("2025", "2026"))
    for job in (earlier, later):
        inspect_here(job.path)
    comparing.compare(later, earlier, (None, None), lambda *_: None)
    app.ask(jobs[1] + "choices", {"values": {"client": "no change to a crack"}})
    assert app.ask(jobs[1] + "download", {"name": "changes.csv"})["name"] == "2026 - changes.csv"
    revision = app.ask(jobs[0] + "review/api/state?source=0.png")["revision"]
    app.ask(jobs[0] + "review/api/act", {"source": "0.png", "revision": revision, "action": "reject", "crack_id": 1})
    assert "Compare again" in app.refusal(jobs[1] + "download", {"name": "changes.csv"})


@contextmanager
def started(jobs):
    command = [sys.executable, "-m", "crackline", "app", "--no-browser", "--jobs", jobs]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.kill()


def test_killing_the_app_ends_its_run_and_loses_no_finished_photo(app, client_at, wall):
    job = app.new(photos=strips(wall, 24))
    app.ask(job + "options", {"values": {"merge": False}})
    folder = app.jobs / "Pier 3"
    with started(app.jobs) as (process, url):
        doomed = client_at(url)
        doomed.ask(job + "inspect", {})
        assert "being worked on" in doomed.refusal(job + "scale", {"values": {"mm_per_px": 1}})
        done = doomed.wait(job, lambda work: work["done"] > 0)["done"]
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    for child in children:
        while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([child], 0.05)
    finished = {file: file.stat().st_mtime_ns for file in folder.glob("records/*.json")}
    assert 0 < done <= len(finished) < 24 and url.split("/")[3] != app.url.split("/")[3]
    assert [each["status"] for each in app.ask("jobs")] == ["unfinished"]
    inspect_here(folder)
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    assert [each.status for each in crackline.load(folder).inputs] == ["ok"] * 24


def test_a_second_start_opens_the_app_that_is_running(app, cli, monkeypatch):
    monkeypatch.setattr("webbrowser.open", (opened := []).append)
    assert cli("app", "--jobs", app.jobs)[0] == 0 and opened == [app.url]
    assert address_of_running(app.jobs / "others") is None
    kept = Path(os.environ["CRACKLINE_CONFIG"], "app-address.txt")
    assert os.name == "nt" or kept.stat().st_mode & 0o077 == 0


def test_a_launcher_keeps_awkward_paths_whole(app, tmp_path, monkeypatch):
    command = ["/my python", "--jobs", "/a \"b\" 100% 'c'"]
    assert shlex.split(launcher_for("darwin", command)[1].splitlines()[1]) == ["exec", *command]
    assert '"C:\\100%% é"' in launcher_for("win32", ["python.exe", "C:\\100% é"])[1]
    entry = configparser.ConfigParser()  # which reads %% as a desktop does
    entry.read_string(launcher_for("linux", command)[1])
    assert shlex.split(entry["Desktop Entry"]["Exec"].replace("\\\\", "\\")) == command
    assert Path(entry["Desktop Entry"]["Icon"]).is_file()
    monkeypatch.setattr("crackline.app.launcher.user_desktop_path", lambda: tmp_path / "desktop")
    launcher = Path(app.ask("launcher", {}))
    assert launcher.parent == tmp_path / "desktop" and os.access(launcher, os.X_OK)

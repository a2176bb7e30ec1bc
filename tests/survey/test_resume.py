import errno
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import count

import psutil
import pytest
from jobs import AWKWARD, WALL
from PIL import Image
from walls import UTM, contents, identities, long_wall, rows, save_tiff, small_wall

import crackline
from crackline.models.card import BUNDLED
from crackline.survey import digests
from crackline.survey.windows import run as windows


class Killed(BaseException):
    pass


def fail_write(monkeypatch, number, error):
    """Every write ends in one fsync. The returned counter tells how many there were."""
    writes = count(1)

    def fsync(_):
        if next(writes) == number:
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    return writes


def test_the_same_command_does_only_what_is_missing(photos, out):
    crackline.inspect(photos, out=out)
    whole, before = contents(out), identities(out, "records/**/*")
    (out / "masks/a.png.png").unlink()
    (out / "records/b.png.json").write_text("{")
    crackline.inspect(photos, out=out)
    assert contents(out) == whole
    assert [file.name for file, _ in before.items() & identities(out, "records/**/*").items()] == ["c.png.json"]


def test_a_changed_setting_or_model_is_never_served_from_an_old_result(photos, out, tmp_path):
    lengths = [crackline.inspect(photos, out=out, mm_per_px=size).cracks[0].length_mm for size in (0.1, 0.2)]
    assert lengths[1] == pytest.approx(2 * lengths[0], rel=1e-3)

    model = shutil.copytree(BUNDLED, tmp_path / "model")
    assert crackline.inspect(photos, out=out, model=model).cracks
    card = json.loads((model / "card.json").read_text())
    (model / "card.json").write_text(json.dumps(card | {"thresholds": card["thresholds"] | {"accept": 1.0}}))
    assert not crackline.inspect(photos, out=out, model=model).cracks


def test_another_method_is_said_with_the_reviewed_inputs_and_the_earlier_tables_are_kept(job):
    job.edit("check")
    assert job.inspect(mm_per_px=0.2).warnings == ()
    earlier = {file.name: file.read_bytes() for file in job.out.glob("*.csv")}
    (note,) = job.inspect(measures="plumb-line").warnings
    (kept,) = job.out.glob("superseded/*")
    assert [part in note for part in ("2 inputs", f"reviewed: {WALL}.", AWKWARD, str(kept))] == [1, 1, 0, 1]
    assert {file.name: file.read_bytes() for file in kept.iterdir()} == earlier
    assert (job.out / "cracks.csv").read_bytes() != earlier["cracks.csv"]
    assert job.inspect(measures="plumb-line").warnings == ()


def test_a_broken_run_under_new_settings_shows_none_of_the_old_results(photos, out):
    crackline.inspect(photos, out=out, mm_per_px=0.1)

    def stop_after_one(done, _):
        if done:
            raise Killed

    with pytest.raises(Killed):
        crackline.inspect(photos, out=out, mm_per_px=0.2, on_progress=stop_after_one)
    assert [result.scale and result.scale.mm_per_px for result in crackline.load(out).inputs] == [0.2, None, None]


def test_unchanged_files_are_not_read_again_but_one_with_its_size_and_time_restored_is(tmp_path, out, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    for seed in range(3):
        Image.fromarray(small_wall(seed)).save(folder / f"{seed}.bmp")
    monkeypatch.setattr(digests, "SETTLED_NS", 0)
    crackline.inspect(folder, out=out)
    state = (folder / "0.bmp").stat()
    Image.fromarray(small_wall(4)).save(folder / "0.bmp")
    os.utime(folder / "0.bmp", ns=(state.st_atime_ns, state.st_mtime_ns))
    read, digest = [], digests.content_digest
    monkeypatch.setattr(digests, "content_digest", lambda file: read.append(file.name) or digest(file))
    assert crackline.inspect(folder, out=out).inputs[0].cracks == crackline.inspect(small_wall(4)).cracks
    assert read == ["0.bmp"] or os.name != "posix"


def test_a_file_that_changes_during_the_run_fails_and_is_not_stored_under_the_old_content(photos, out):
    def replace_b(*_):
        Image.fromarray(small_wall(4)).save(photos / "b.png")

    (failed,) = crackline.inspect(photos, out=out, on_progress=replace_b).failed
    assert (failed.source, "changed while" in failed.message) == ("b.png", True)
    assert crackline.inspect(photos, out=out).inputs[1].cracks == crackline.inspect(small_wall(4)).cracks


def test_a_stop_at_any_write_ends_in_the_same_folder_and_no_finished_window_is_done_again(tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    Image.fromarray(small_wall(0)[:64, :96]).save(folder / "a.png")
    save_tiff(folder / "b.tif", long_wall().rgb[400:480, 400:960], **UTM)
    writes = fail_write(monkeypatch, 0, None)
    crackline.inspect(folder, out=tmp_path / "out", window_px=512)
    whole, total = contents(tmp_path / "out"), next(writes) - 1
    assert total > 15
    find, searched = windows.find_in_window, []
    monkeypatch.setattr(windows, "find_in_window", lambda *given: searched.append(given) or find(*given))
    for number in range(1, total + 1):
        out = tmp_path / f"out{number}"
        fail_write(monkeypatch, number, Killed)
        with pytest.raises(Killed):
            crackline.inspect(folder, out=out, window_px=512)
        finished = 2 if (out / "records/b.tif.json").exists() else len(list(out.glob(".work/*/*/find-*/*")))
        searched.clear()
        crackline.inspect(folder, out=out, window_px=512)
        assert contents(out) == whole
        assert len(searched) == 2 - finished


def test_a_mistyped_option_or_an_unplugged_drive_keeps_a_mosaics_finished_windows(tmp_path, out):
    stored = save_tiff(tmp_path / "drive/a.tif", long_wall().rgb[400:480, 400:960], **UTM)
    (folder := tmp_path / "in").mkdir()
    (folder / "a.tif").symlink_to(stored)

    def unplug(done, _):
        if done == 1:
            stored.rename(tmp_path / "away")

    assert crackline.inspect(folder, out=out, window_px=512, on_progress=unplug).failed
    finished = identities(out, "views/a.tif/0/0_0.jpg")
    assert crackline.inspect(folder, out=out, window_px=512).failed
    (tmp_path / "away").rename(stored)
    assert "given twice" in crackline.inspect(folder, out=out, window_px=512, mm_per_px=2).failed[0].message
    inspection = crackline.inspect(folder, out=out, window_px=512)
    assert not inspection.failed
    assert inspection.cracks == crackline.inspect(folder, window_px=512).cracks
    assert identities(out, "views/a.tif/0/0_0.jpg") == finished != {}


def test_a_full_disk_is_named_and_loses_nothing_finished(cli, photos, out, monkeypatch):
    fail_write(monkeypatch, 9, OSError(errno.ENOSPC, "No space left on device"))
    status, printed = cli("inspect", photos, "--out", out)
    finished = identities(out, "records/**/*")
    assert (status, "the disk is full" in printed, len(finished)) == (1, True, 1)
    assert cli("inspect", photos, "--out", out)[0] == 0
    assert finished.items() < identities(out, "records/**/*").items()
    assert len(rows(out / "cracks.csv")) == 3


def test_after_sigkill_no_worker_lives_on_and_the_next_run_finishes_the_job(mixed):
    inputs, unbroken = mixed
    out = unbroken.with_name("killed")
    command = ["inspect", inputs, "--out", out, "--window-px", "512", "--workers", "2"]
    with subprocess.Popen([sys.executable, "-m", "crackline", *command], stderr=subprocess.DEVNULL) as run:
        while not list(out.glob(".work/*/*/find-*/[0-9]*")):
            assert run.poll() is None
            time.sleep(0.02)
        workers = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert len(workers) >= 2
    alive = psutil.wait_procs(workers, timeout=0)[1]
    deadline = time.monotonic() + 60
    while alive := [worker for worker in alive if _is_running(worker)]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    finished = identities(out, "records/*.json")
    (out / "masks" / f".{'0' * 32}.partial").write_text("half")
    crackline.inspect(inputs, out=out, window_px=512, workers=1)
    assert contents(out) == contents(unbroken)
    assert len(finished) >= 8
    assert finished.items() <= identities(out, "records/*").items()


def _is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

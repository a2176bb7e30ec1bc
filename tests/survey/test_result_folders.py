import json
import shutil

import pytest
from PIL import Image
from walls import contents, identities, rows, save_photos, small_wall

import crackline
from crackline.store.folder import ResultFolder
from crackline.survey.claim import locked

NAMES = ["a.png", "b.png", "north/c.png"]


@pytest.mark.parametrize("second_day", ["tuesday", "photos"])
def test_a_second_days_photos_of_the_same_names_leave_the_first_days_results_and_edits(cli, photos, out, second_day):
    cli("inspect", photos, "--out", out)
    (out / "edits").mkdir(exist_ok=True)
    (out / "edits" / "mine").write_text("an hour's work")
    before = contents(out)
    status, printed = cli("inspect", save_photos(photos.parent / second_day, NAMES, first_seed=3), "--out", out)
    assert status == 2
    assert "other inputs" in printed
    assert contents(out) == before


def test_the_result_of_one_replaced_photo_is_kept_apart_and_the_user_is_told(cli, photos, out):
    cli("inspect", photos, "--out", out)
    earlier = (out / "records/a.png.json").read_bytes()
    save_photos(photos, ["a.png"], first_seed=7)
    status, printed = cli("inspect", photos, "--out", out)
    assert status == 0
    assert "superseded" in printed
    assert [file.read_bytes() for file in out.glob("superseded/*/records/a.png.json")] == [earlier]
    assert crackline.load(out).inputs[0].cracks == crackline.inspect(small_wall(7)).cracks


def test_new_photos_are_added_and_a_moved_folder_is_still_the_same_inputs(cli, photos, out):
    cli("inspect", photos, "--out", out)
    done = identities(out, "masks/**/*")
    moved = save_photos(photos.rename(photos.with_name("moved")), ["d.png"], first_seed=3)
    assert cli("inspect", moved, "--out", out)[0] == 0
    assert [row["source"] for row in rows(out / "inputs.csv")] == ["a.png", "b.png", "d.png", "north/c.png"]
    assert done.items() < identities(out, "masks/**/*").items()


def test_users_own_files_outlast_a_new_setting_and_a_removed_photo(cli, photos, out):
    cli("inspect", photos, "--out", out)
    theirs = [folder / name for folder in [out, *out.glob("*/"), *out.glob("views/*/")] for name in ("n.txt", "p.jpg")]
    for file in theirs:
        file.write_text("mine")
    (photos / "a.png").unlink()
    assert cli("inspect", photos, "--out", out, "--mm-per-px", 0.1)[0] == 0
    assert {file.read_text() for file in theirs} == {"mine"}
    assert not (out / "masks/a.png.png").exists()


@pytest.mark.parametrize("name", ["cracks.csv", "inspection.json", "masks/a.png.png", "views/a.png/preview.jpg"])
def test_a_file_that_is_not_ours_is_never_written_over(cli, photos, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    status, printed = cli("inspect", photos, "--out", out)
    assert status == 2
    assert "not Crackline's" in printed
    assert contents(out) == {name: b"mine"}


def test_result_folders_inside_the_input_are_not_read_back_and_inputs_are_not_changed(cli, photos):
    before = contents(photos)
    for name in ("out", "out", "other"):
        assert cli("inspect", photos, "--out", photos / name)[0] == 0
        assert [row["source"] for row in rows(photos / name / "inputs.csv")] == NAMES
    assert before.items() <= contents(photos).items()
    assert cli("inspect", photos, "--out", photos)[0] == 2


def test_colliding_names_each_get_their_own_result(tmp_path, out):
    names = ["1/site/a.png", "2/site/a.png", "1/site/A.PNG", "1/site/a.bmp"]
    save_photos(tmp_path, names)
    inspection = crackline.inspect([tmp_path / "1/site", tmp_path / "2/site"], out=out)
    count = len(list(tmp_path.glob("[12]/site/*")))  # one fewer where the file system ignores case
    assert len({result.source.casefold() for result in inspection.inputs}) == count
    assert len({inspection.mask(result.source).tobytes() for result in inspection.inputs}) == count


def test_names_in_any_script_work_in_the_input_and_the_output(cli, tmp_path):
    folder = save_photos(tmp_path / "in", ["隧道/Riß é.JPG"])
    assert cli("inspect", folder, "--out", tmp_path / "Ergebnis ß 隧")[0] == 0
    assert rows(tmp_path / "Ergebnis ß 隧/cracks.csv")[0]["source"] == "隧道/Riß é.JPG"
    assert Image.open(tmp_path / "Ergebnis ß 隧/masks/隧道/Riß é.JPG.png").size == (192, 128)


def test_bad_files_fail_alone_by_name_and_succeed_once_mended(cli, photos, out):
    whole = (photos / "a.png").read_bytes()
    (photos / "cut.png").write_bytes(whole[: len(whole) // 2])
    (photos / "empty.jpg").touch()
    (photos / "lost.jpg").symlink_to(photos / "nowhere.jpg")
    (photos / "text.tif").write_text("II*\0 is not enough")
    (photos / "notes.txt").write_text("passed over")
    status, printed = cli("inspect", photos, "--out", out)
    messages = {row["source"]: row["message"] for row in rows(out / "inputs.csv") if row["status"] == "failed"}
    assert status == 1
    assert sorted(messages) == ["cut.png", "empty.jpg", "lost.jpg", "text.tif"]
    assert all(name in printed for name in messages)
    assert "truncated" in messages["cut.png"]
    assert "empty" in messages["empty.jpg"]
    assert {row["source"] for row in rows(out / "cracks.csv")} == set(NAMES)

    for name in messages:
        (photos / name).unlink()
        shutil.copy(photos / "a.png", photos / name)
    assert cli("inspect", photos, "--out", out)[0] == 0


def test_a_folder_in_use_or_of_a_newer_format_is_left_alone(cli, photos, out):
    cli("inspect", photos, "--out", out)
    index = json.loads((out / "inspection.json").read_text())
    (out / "inspection.json").write_text(json.dumps(index | {"format_version": 99}))
    before = contents(out)
    with locked(ResultFolder(out)):
        assert "in use by another run" in cli("inspect", photos, "--out", out, "--mm-per-px", 1)[1]
    status, printed = cli("inspect", photos, "--out", out, "--mm-per-px", 1)
    assert status == 2
    assert "newer Crackline" in printed
    assert contents(out) == before

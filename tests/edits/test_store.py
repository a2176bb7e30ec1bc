"""What becomes of edits when the folder is inspected again."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from jobs import BORDER, FINE, WALL, WIDE, clicks_along

import crackline
from crackline.io.photos import write_picture
from crackline.store.folder import ResultFolder


def test_edits_survive_another_model_and_nothing_counts_twice(job, wall):
    machine = {
        file: content for file, content in job.files().items() if file.parent.parent.name in ("records", "masks")
    }
    job.edit("reject", crack_id=BORDER)
    job.edit("gauge", crack_id=WIDE, width_mm=0.7)
    job.edit("note", crack_id=FINE, text="damp")
    job.edit("draw", points_px=clicks_along(wall.cracks[3]))
    assert [(row["crack_id"], row["review"]) for row in job.rows(source=WALL)] == [("1", ""), ("3", ""), ("4", "drawn")]
    assert machine and machine.items() <= job.files().items()

    # The next model finds the missed crack, loses the fine one, and paints with a wider brush.
    job.find(replace(wall, cracks=[wall.cracks[i] for i in (0, 1, 3)]).mask(9))
    rows = job.rows(source=WALL)
    assert [(row["gauge_mm"], row["review"]) for row in rows] == [("0.7", ""), ("", "accepted")]
    assert float(rows[1]["length_px"]) == pytest.approx(wall.cracks[3].length, rel=0.03)
    assert job.rows("inputs", WALL)[0]["unmatched_edits"] == "1"
    assert "Note on a crack: damp" in (job.out / "report.html").read_text("utf-8")


def test_edits_follow_a_renamed_photo_and_are_never_applied_to_another(job, wall):
    job.edit("reject", crack_id=WIDE)
    for folder, suffix in (("photos", ""), ("masks", ".png")):
        (job.path / folder / f"{WALL}{suffix}").rename(job.path / folder / f"moved.png{suffix}")
    job.inspect()
    assert len(job.result("moved.png").rejected) == 1
    write_picture(job.path / "photos" / "moved.png", wall.rgb // 10 * 9)
    job.inspect()
    assert len(job.result("moved.png").cracks) == 3
    assert "a file that has changed or gone: Rejected a crack" in (job.out / "report.html").read_text("utf-8")


def test_a_damaged_log_is_refused_and_not_passed_over(job):
    job.edit("reject", crack_id=WIDE)
    log = next((job.out / "edits").iterdir())
    log.write_bytes(log.read_bytes()[:-20])
    with pytest.raises(crackline.UsageError, match=f"{log.name} is damaged"):
        crackline.load(job.out)


def test_a_picture_stays_checked_only_until_a_new_crack_is_found_in_it(job, wall):
    job.edit("check")
    job.find(replace(wall, cracks=wall.cracks[:2]).mask(8))
    assert job.result().checked
    job.find(wall.mask(4))
    assert not job.result().checked and "a later run found crack" in job.result().edits[0].description
    assert not crackline.export(job.out, "labels").paths
    assert job.edit("check")["checked"]


def test_deleting_a_copy_that_was_left_out_does_not_leave_out_the_original(job):
    files = [(job.path / "photos" / WALL, "copy.png"), (job.path / "masks" / f"{WALL}.png", "copy.png.png")]
    copies = [shutil.copy(file, file.with_name(name)) for file, name in files]
    job.inspect()
    job.edit("exclude", "north/copy.png", points_px=[(-1, -1), (640, -1), (640, 400), (-1, 400)])
    for copy in copies:
        copy.unlink()
    job.inspect()
    assert len(job.rows(source=WALL)) == 3


@pytest.mark.parametrize("measures", [("image", "plumb-line"), ("image", "min-distance"), ("plumb-line", "image")])
def test_joins_and_notes_hold_under_other_measures(job, wall, measures):
    mask = wall.mask(4)
    mask[:130, 270:370] = False
    points = wall.cracks[0].strokes[0].points
    pieces = [
        crack for crack in job.find(mask, measures=measures[0]).inputs[1].cracks if crack.max_width_at_px[1] < 130
    ]
    job.edit("note", crack_id=pieces[1].crack_id, text="rust")
    job.edit("draw", points_px=points[np.abs(points[:, 0] - 320) < 60][::20].tolist())
    job.edit("gauge", crack_id=pieces[0].crack_id, width_mm=0.7)
    job.inspect(measures=measures[1])
    result, found = job.result(), ResultFolder(job.out).read_record(WALL).result.cracks
    (joined,) = (crack for crack in result.cracks if crack.review or crack.note or crack.gauge_mm)
    assert (joined.review, joined.note, joined.gauge_mm, len(result.cracks)) == ("extended", "rust", 0.7, 4)
    assert joined.length_px == pytest.approx(wall.cracks[0].length, rel=0.08)
    assert joined.max_width_mm >= max(crack.max_width_mm for crack in found) - 0.001
    assert all(edit.applied for edit in result.edits)

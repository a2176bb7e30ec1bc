"""Edits that meet one another, or a result that has changed under them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from deliver.jobs import MM_PER_PX, WALL, WIDE, drawn
from deliver.test_edits import BIG, box, line, replayed

import crackline
from crackline.edits import model, replay
from crackline.edits.matching import anchor
from crackline.measure.cracks import assemble
from crackline.results import Branch
from crackline.review import session
from crackline.scale.plane import uniform
from crackline.store.folder import ResultFolder


def verdict(action, crack):
    return model.Verdict(size_px=BIG, action=action, crack=anchor(crack))


def note(crack, text):
    return model.Note(size_px=BIG, crack=anchor(crack), text=text)


def gauge(crack, width_mm):
    return model.Gauge(size_px=BIG, crack=anchor(crack), width_mm=width_mm)


def test_a_drawn_crack_that_is_rejected_and_taken_back_is_still_drawn():
    crack = drawn(((0, 100), (300, 100)))
    edits = line((0, 100), (300, 100)), verdict("reject", crack), verdict("reject", crack), verdict("accept", crack)
    assert [each.review for each in replayed([], *edits).cracks] == ["drawn"]


def test_a_rejected_crack_that_is_taken_back_does_not_count_inside_an_excluded_area():
    crack = drawn(((0, 100), (900, 100)))
    (left,) = replayed([crack], verdict("reject", crack), box(301, 0, 999, 999), verdict("accept", crack)).cracks
    assert (left.review, left.length_mm) == ("accepted", pytest.approx(300, abs=5))


def test_accepting_a_redrawn_crack_leaves_the_rejected_one_under_it_rejected():
    found, redrawn = drawn(((0, 100), (300, 100))), drawn(((0, 100.6), (300, 100.6)))
    result = replayed([found], verdict("reject", found), line((0, 100.6), (300, 100.6)), verdict("accept", redrawn))
    assert [crack.review for crack in result.cracks] == ["drawn"]


def test_two_cracks_that_are_found_as_one_keep_both_notes_and_the_wider_reading():
    left, right, whole = (drawn(((start, 100), (end, 100))) for start, end in ((0, 300), (500, 900), (0, 900)))
    edits = note(left, "dry"), note(right, "rust"), note(left, "damp"), gauge(left, 0.6), gauge(right, 0.2)
    (crack,) = replayed([whole], *edits).cracks
    assert (crack.note, crack.gauge_mm) == ("rust damp", 0.6)
    (crack,) = replayed([whole], *edits, note(whole, "sealed"), gauge(whole, None)).cracks
    assert (crack.note, crack.gauge_mm) == ("sealed", None)


def test_a_picture_stays_checked_only_until_a_new_crack_is_found_in_it(job, wall):
    job.edit("check")
    job.find(replace(wall, cracks=wall.cracks[:2]).mask(8))
    assert job.result().checked
    job.find(wall.mask(4))
    assert not job.result().checked and "a later run found crack" in job.result().edits[0].description
    assert not crackline.export(job.out, "labels").paths
    assert job.edit("check")["checked"]


def test_a_picture_that_was_checked_as_sound_is_not_checked_once_it_has_a_crack():
    check = model.Check(size_px=BIG)
    assert replayed([], check).checked and not replayed([drawn(((0, 0), (90, 0)))], check).checked


def test_deleting_a_copy_that_was_left_out_does_not_leave_out_the_original(job):
    files = [(job.path / "photos" / WALL, "copy.png"), (job.path / "masks" / f"{WALL}.png", "copy.png.png")]
    copies = [shutil.copy(file, file.with_name(name)) for file, name in files]
    job.inspect()
    job.edit("exclude", "north/copy.png", points_px=[(-1, -1), (640, -1), (640, 400), (-1, 400)])
    for copy in copies:
        copy.unlink()
    job.inspect()
    assert len(job.rows(source=WALL)) == 3


def with_a_point_branch(crack, mm_per_px=MM_PER_PX):
    """As earlier versions traced a loop round nothing."""
    first = crack.branches[0]
    point = Branch(nodes=(first.nodes[0],) * 2, points_px=(first.points_px[0],) * 2, stations="--")
    return assemble(crack.crack_id, (*crack.branches, point), uniform((mm_per_px,) * 2, "given", 0.0))


def test_a_stored_branch_of_two_equal_points_takes_every_edit():
    crack = with_a_point_branch(drawn(((0, 100), (900, 100))), 1)
    stored = anchor(crack).model_copy(update={"lines_px": tuple(branch.points_px for branch in crack.branches)})
    edits = [
        model.Verdict(size_px=BIG, action="accept", crack=stored),
        model.Note(size_px=BIG, crack=stored, text="damp"),
        line((0, 100), (900, 100)),
        box(1, 0, 299, 200),
        model.Check(size_px=BIG, seen=[stored]),
    ]
    result = replayed([crack], *edits)
    assert all(edit.applied for edit in result.edits) and result.checked
    assert [(each.length_px, each.note) for each in result.cracks] == [(pytest.approx(600, abs=5), "damp")]


def test_a_folder_with_such_a_branch_and_an_edit_on_it_opens(job):
    job.edit("reject", crack_id=WIDE)
    folder = ResultFolder(job.out)
    record = folder.read_record(WALL)
    result = record.result.model_copy(update={"cracks": tuple(map(with_a_point_branch, record.result.cracks))})
    folder.write_record(record.model_copy(update={"result": result}))
    crackline.export(job.out, "dxf,geojson,pdf")
    assert [row["crack_id"] for row in job.rows(source=WALL)] == ["2", "3"]


def broken(*_):
    raise ValueError("unforeseen")


@pytest.mark.parametrize("fault", [(replay, "outside"), (session, "view")])
def test_an_edit_is_logged_only_once_it_has_replayed(job, monkeypatch, fault):
    job.edit("note", text="damp")
    review = session.Session(ResultFolder(job.out), None, lambda: None)
    before, revision = job.files(), review.state(WALL)["revision"]
    monkeypatch.setattr(*fault, broken)
    with pytest.raises(ValueError, match="unforeseen"):
        review.act(
            session.Request(source=WALL, revision=revision, action="exclude", points_px=box(0, 0, 99, 99).points_px)
        )
    assert job.files() == before


def test_a_logged_edit_that_cannot_be_replayed_is_shown_as_unmatched_and_the_others_hold(monkeypatch):
    crack = drawn(((0, 100), (900, 100)))
    monkeypatch.setattr(replay, "outside", broken)
    result = replayed([crack], note(crack, "damp"), box(200, 0, 300, 900), verdict("accept", crack))
    assert [edit.applied for edit in result.edits] == [True, False, True] and not result.excluded_px
    assert [(each.length_px, each.note, each.review) for each in result.cracks] == [(900, "damp", "accepted")]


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


def test_joined_cracks_keep_the_widest_of_their_mask_widths_and_the_drawn_stretch():
    def from_mask(start, end, width_px, number):
        (branch,) = drawn(((start, 100), (end, 100))).branches
        bare = Branch(nodes=branch.nodes, points_px=branch.points_px, stations="-" * len(branch.stations))
        figures = {f"{name}_width_px": width_px for name in ("median", "max")} | {"max_width_at_px": (start, 100)}
        qualities = {"width_quality": "from mask", "median_width_quality": "from mask"}
        return assemble(number, [bare], None).model_copy(update=figures | qualities)

    for widest_px, expected in ((5, (5, None, "from mask")), (2.5, (3, 3, "resolved"))):
        parts = [from_mask(0, 500, 2, 1), from_mask(700, 900, widest_px, 2)]
        (crack,) = replayed(parts, line((490, 100), (710, 100))).cracks
        assert (crack.max_width_mm, crack.max_width_high_mm, crack.width_quality) == expected
        assert (crack.median_width_mm, crack.length_mm) == (2, pytest.approx(900, abs=1))


def test_a_note_or_reading_never_moves_to_a_crack_that_merely_passes_its_place():
    gone, passing = drawn(((100, 100), (400, 100))), drawn(((100, 0), (100, 300)))
    result = replayed([passing], note(gone, "damp"), gauge(gone, 0.3))
    assert [(crack.note, crack.gauge_mm) for crack in result.cracks] == [("", None)]
    assert not any(edit.applied for edit in result.edits)
    near = drawn(((96, 0), (96, 300)), number=2)
    assert [crack.note for crack in replayed([gone, near], note(gone, "damp"), note(near, "dry")).cracks] == [
        "damp",
        "dry",
    ]

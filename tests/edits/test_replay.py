"""Edits alone, edits that meet one another, and a result that has changed under them."""

import pytest
from drawn_cracks import BIG, MM, box, drawn, lettered, line
from jobs import MM_PER_PX, WALL, WIDE, broken

import crackline
from crackline.edits import model
from crackline.edits.matching import anchor
from crackline.edits.replay import replay
from crackline.grade.units import Units
from crackline.measure.cracks import assemble
from crackline.results import Branch, InputResult
from crackline.scale.plane import uniform
from crackline.store.folder import ResultFolder


def replayed(cracks, *edits, scale=MM.record):
    return replay(InputResult(source="a", size_px=BIG, scale=scale, cracks=cracks), edits, Units())


@pytest.mark.parametrize(("letter", "bridged_px"), [("R", 0), ("-", 100)])
def test_a_line_drawn_over_a_hidden_stretch_takes_its_place_if_it_has_widths(letter, bridged_px):
    over = line((80, 0), (220, 0))
    over = over.model_copy(update={"branch": over.branch.model_copy(update={"stations": letter * 71})})
    (crack,) = replayed([lettered("R" * 50 + "~" * 50 + "R" * 51)], over).cracks
    assert (crack.crack_id, crack.junctions) == (1, 0)
    assert (crack.length_px, crack.bridged_px) == pytest.approx((300, bridged_px), abs=4)


def test_a_drawn_line_joins_what_it_meets():
    left, right = drawn(((0, 100), (300, 100))), drawn(((500, 100), (900, 100)), number=2)
    (bridged,) = replayed([left, right], line((250, 100), (490, 100), reach_px=8)).cracks
    assert (bridged.crack_id, bridged.review, bridged.junctions) == (1, "extended", 0)
    assert bridged.length_mm == pytest.approx(900, abs=1)
    (crossed,) = replayed([left], line((150, 0), (150, 300))).cracks
    assert (len(crossed.branches), crossed.junctions, crossed.length_mm) == (4, 1, pytest.approx(600, abs=1))
    assert [crack.review for crack in replayed([left], line((0, 200), (300, 200), reach_px=8)).cracks] == ["", "drawn"]


def test_an_excluded_area_cuts_cracks_and_a_gauge_reading_stays_at_its_place():
    long, inside = drawn(((0, 100), (900, 100))), drawn(((210, 150), (290, 150)), number=2)
    gauge = model.Gauge(size_px=BIG, crack=anchor(long).model_copy(update={"at_px": (50, 100)}), width_mm=2.5)
    result = replayed([long, inside], gauge, box(200, 0, 300, 900), line((0, 500), (260, 500)))
    assert [(crack.crack_id, crack.gauge_mm) for crack in result.cracks] == [(1, None), (3, 2.5), (4, None)]
    assert [crack.length_mm for crack in result.cracks] == pytest.approx([600, 200, 200], abs=2.1)


def test_a_verdict_finds_its_crack_in_pieces_but_never_takes_a_longer_one_or_a_neighbour():
    stain = drawn(((100, 100), (400, 100)))
    rejection = model.Verdict(size_px=BIG, action="reject", crack=anchor(stain))
    pieces = [drawn(((105, 102), (240, 102))), drawn(((260, 98), (410, 98)), number=2)]
    assert not replayed(pieces, rejection).cracks
    assert len(replayed([stain, drawn(((200, 105), (230, 105)), number=2)], rejection).cracks) == 1
    longer = replayed([drawn(((100, 100), (900, 100)))], rejection)
    assert len(longer.cracks) == 1 and not longer.edits[0].applied
    assert not replayed([stain], rejection.model_copy(update={"size_px": (1200, 1000)})).edits[0].applied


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


def test_a_picture_that_was_checked_as_sound_is_not_checked_once_it_has_a_crack():
    check = model.Check(size_px=BIG)
    assert replayed([], check).checked and not replayed([drawn(((0, 0), (90, 0)))], check).checked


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


def test_a_logged_edit_that_cannot_be_replayed_is_shown_as_unmatched_and_the_others_hold(monkeypatch):
    crack = drawn(((0, 100), (900, 100)))
    monkeypatch.setattr("crackline.edits.cracks.outside", broken)
    result = replayed([crack], note(crack, "damp"), box(200, 0, 300, 900), verdict("accept", crack))
    assert [edit.applied for edit in result.edits] == [True, False, True] and not result.excluded_px
    assert [(each.length_px, each.note, each.review) for each in result.cracks] == [(900, "damp", "accepted")]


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

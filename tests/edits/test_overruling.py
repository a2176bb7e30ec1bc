"""Widths that a person gives, and edits to parts of a crack, on straight lines whose figures have a closed form."""

import numpy as np
import pytest
from drawn_cracks import BIG, MM, box, drawn, lettered, line

from crackline.edits import model
from crackline.edits.matching import anchor
from crackline.edits.parts import stretch_of
from crackline.edits.passage import Passage, alone
from crackline.edits.replay import Replay, replay
from crackline.edits.surgery import SHORTEST_PX
from crackline.grade.assess import assess
from crackline.grade.choices import ReportSettings
from crackline.grade.units import Units
from crackline.measure.cracks import assemble
from crackline.results import InputResult
from crackline.scale.plane import uniform

TENTH = uniform((0.1, 0.1), "given", 0.0).record
LONG = drawn(((0, 100), (900, 100)))
FORK = drawn(((0, 100), (300, 100)), ((300, 100), (900, 100)), ((300, 100), (400, 150)))
TWIG_PX = np.hypot(100, 50)


def replayed(cracks, *edits, scale=MM.record, **options):
    result = replay(InputResult(source="a", size_px=BIG, scale=scale, cracks=cracks), edits, Units())
    return assess(result, ReportSettings().updated(options))


def at(crack, place):
    return anchor(crack).model_copy(update={"at_px": place})


def gauge(crack, x, width_mm, governs=True):
    return model.Gauge(size_px=BIG, crack=at(crack, (x, 100)), width_mm=width_mm, governs=governs, is_at_point=True)


def measure(crack, x, width_px, governs=True):
    edges = width_px and ((x, 100 - width_px / 2), (x, 100 + width_px / 2))
    return model.Measure(size_px=BIG, crack=at(crack, (x, 100)), edges_px=edges, governs=governs)


def part(action, crack, *clicks):
    return model.OnPart(size_px=BIG, action=action, crack=stretch_of(crack, np.array(clicks)))


def split(crack, place):
    return model.OnPart(size_px=BIG, action="split", crack=at(crack, place))


def join(crack, place, other, other_place):
    return model.Join(size_px=BIG, crack=at(crack, place), other=at(other, other_place))


def lengths(cracks):
    return [crack.length_mm for crack in cracks]


def test_a_join_that_is_undone_on_its_bridge_leaves_none_of_the_bridge():
    crack = lettered("R" * 101 + "~" * 49 + "R" * 51)
    for undoing in (split(crack, (250, 0)), box(240, -10, 260, 10)):
        pieces = replayed([crack], undoing).cracks
        assert [(piece.length_px, piece.bridged_px) for piece in pieces] == [(200, 0), (100, 0)]


def test_a_reading_decides_the_grade_only_if_it_governs():
    crack = drawn(((0, 100), (900, 100)), doubt_px=1, mm_per_px=0.1)
    seen = []
    for edit in (gauge(crack, 450, 0.25, False), gauge(crack, 450, 0.25), measure(crack, 450, 3.5)):
        (own,) = replayed([crack], edit, scale=TENTH, standard="en1992:XC3").cracks
        seen.append((own.max_width_mm, own.width_from, own.photo_width_mm, own.max_width_high_mm, own.grade))
    assert seen == [
        (0.3, "photo", None, 0.4, "borderline"),
        (0.25, "gauge", 0.3, None, "within limit"),
        (0.35, "person", 0.3, None, "over limit"),
    ]
    assert own.max_width_at_px == (450, 100)


def test_the_last_to_be_made_the_maximum_governs_and_the_others_stay_listed():
    edits = [measure(LONG, 90, 5), gauge(LONG, 450, 2), gauge(LONG, 810, 2.5, False)]
    (crack,) = replayed([LONG], *edits).cracks
    assert (crack.max_width_mm, crack.median_width_mm, crack.gauge_mm) == (2, 2, 2.5)
    assert [(spot.width_mm, spot.governs) for spot in crack.spots] == [(5, False), (2, True), (2.5, False)]
    (crack,) = replayed([LONG], *edits, gauge(LONG, 450, None, False), measure(LONG, 90, None, False)).cracks
    assert (crack.max_width_mm, crack.width_from, len(crack.spots)) == (3, "photo", 1)


def test_a_measurement_follows_a_new_scale_and_a_gauge_reading_does_not():
    doubled = model.Rescale(size_px=BIG, points_px=((0, 0), (100, 0)), distance_mm=200)
    widths = [replayed([LONG], edit(LONG, 450, 5), doubled).cracks[0].max_width_mm for edit in (measure, gauge)]
    assert widths == [10, 5]


def test_a_rectangle_corrects_a_tilt_and_a_measurement_is_taken_square_to_the_crack():
    corners = ((0, 0), (800, 0), (800, 400), (0, 400))
    rectangle = model.Rescale(size_px=BIG, points_px=corners, distance_mm=800, height_mm=800)
    result = replayed([LONG], measure(LONG, 450, 4), rectangle)
    assert (result.scale.tilt_deg, result.cracks[0].length_mm, result.cracks[0].max_width_mm) == (60, 900, 8)


def test_a_reading_overrules_nothing_that_the_person_did_not_see():
    seen, other = drawn(((0, 100), (300, 100))), drawn(((400, 100), (900, 100)), width_px=6, number=2)
    joining = join(seen, (300, 100), other, (400, 100))
    for width_mm, expected in ((2, (6, "photo")), (7, (7, "gauge"))):
        for result in (
            replayed([seen, other], gauge(seen, 150, width_mm), joining),
            replayed([drawn(((0, 100), (900, 100)), width_px=6)], gauge(seen, 150, width_mm)),
        ):
            assert [(crack.max_width_mm, crack.width_from) for crack in result.cracks] == [expected]


def test_a_reading_finds_its_place_on_a_crack_that_now_goes_another_way():
    turning = drawn(((0, 109), (200, 109)), ((200, 109), (200, 900)))
    assert replayed([turning], gauge(LONG, 90, 5)).cracks[0].max_width_mm == 5
    assert not replayed([drawn(((90, 0), (90, 900)))], gauge(LONG, 90, 5)).edits[0].applied


def test_a_gauge_reading_outlasts_the_exclusion_of_its_place_but_no_longer_governs():
    (crack,) = replayed([LONG], measure(LONG, 45, 9), gauge(LONG, 90, 8), box(-1, 0, 200, 200)).cracks
    assert (crack.gauge_mm, crack.max_width_mm, [spot.at_px for spot in crack.spots]) == (8, 3, [(90, 100)])


@pytest.mark.parametrize("moved_px", [0, 3])
def test_a_stretch_that_is_left_out_keeps_its_length(moved_px):
    widths = (1,) * 50 + (5,) * 20 + (2,) * 81
    crack = lettered("R" * 151, widths_px=widths, widths_low_px=widths, widths_high_px=widths)
    points = tuple((x + moved_px / 3, y + moved_px) for x, y in crack.branches[0].points_px)
    found = assemble(1, [crack.branches[0].model_copy(update={"points_px": points})], MM)
    (left,) = replayed([found], part("leave out", crack, (96, 0), (142, 0))).cracks
    assert (left.max_width_mm, left.max_width_high_mm, left.length_mm) == (2, 2, 300)


def test_a_deleted_branch_leaves_the_rest_whole_also_in_a_later_run():
    edit = part("delete", FORK, (350, 125))
    again = drawn(((0, 102), (303, 102)), ((303, 102), (900, 102)), ((303, 102), (402, 153)))
    for found in (FORK, again):
        result = replayed([found], edit)
        assert lengths(result.cracks) == [900]
        assert lengths(result.rejected) == pytest.approx([TWIG_PX], abs=0.01 if found is FORK else SHORTEST_PX)
        assert result.cracks[0].junctions == 0
    without = replayed([LONG], edit)
    assert lengths(without.cracks) == [900] and not without.edits[0].applied


def test_a_deleted_stretch_may_run_through_a_junction():
    result = replayed([FORK], part("delete", FORK, (100, 100), (600, 100)))
    assert lengths((*result.cracks, *result.rejected)) == pytest.approx([300, TWIG_PX, 100, 500], abs=0.01)


@pytest.mark.parametrize(
    ("place", "meeting", "expected"),
    [((600, 100), (600, 100), [600 + TWIG_PX, 300]), ((302, 101), (300, 100), [900, TWIG_PX])],
)
def test_splitting_loses_no_length_and_joining_takes_it_back(place, meeting, expected):
    cause = model.Cause(size_px=BIG, crack=anchor(FORK), text="shear")
    edits = cause, gauge(FORK, 50, 1), split(FORK, place)
    first, second = replayed([FORK], *edits).cracks
    assert lengths((first, second)) == pytest.approx(expected, abs=0.01)
    assert [(each.cause, each.gauge_mm) for each in (first, second)] == [("shear", 1), ("shear", None)]
    (whole,) = replayed([FORK], *edits, join(first, meeting, second, meeting)).cracks
    assert (whole.length_mm, whole.junctions, whole.cause) == (pytest.approx(FORK.length_mm), 1, "shear")


def test_a_ring_takes_two_cuts():
    corners = [(100, 100), (500, 100), (500, 500), (100, 500)]
    ring = drawn(*zip(corners, [*corners[1:], corners[0]], strict=True))
    cuts = split(ring, (300, 100)), split(ring, (300, 500))
    assert [lengths(replayed([ring], *cuts[:count]).cracks) for count in (1, 2)] == [[1600], [800, 800]]


@pytest.mark.parametrize("gap_px", [2, 6, 12, 19, 200])
@pytest.mark.parametrize("by", ["join", "draw"])
def test_pieces_are_joined_across_any_gap(gap_px, by):
    left, right = drawn(((0, 100), (300, 100))), drawn(((300 + gap_px, 100), (900, 100)), number=2)
    edit = (
        join(left, (300, 100), right, (300 + gap_px, 100)) if by == "join" else line((280, 100), (320 + gap_px, 100), 8)
    )
    (crack,) = replayed([left, right], edit).cracks
    assert (crack.length_mm, crack.max_width_mm, crack.junctions) == (pytest.approx(900, abs=1), 3, 0)
    assert len(replayed([LONG], edit).cracks) == 1 and replayed([LONG], edit).edits[0].applied


def test_what_lies_over_a_gap_does_not_become_the_width_of_a_line_drawn_across_it():
    left, right = drawn(((0, 100), (300, 100))), drawn(((340, 100), (900, 100)), number=2)
    cable = drawn(((280, 100), (360, 100)), width_px=30, mm_per_px=None).branches[0]
    (crack,) = replayed([left, right], model.Draw(size_px=BIG, branch=cable, reach_px=8)).cracks
    assert (crack.max_width_mm, crack.max_width_high_mm, crack.length_mm) == (3, 3, pytest.approx(900, abs=1))


def test_a_wide_crack_that_is_drawn_between_the_sides_of_two_hairlines_keeps_its_width():
    hairlines = [drawn(((0, y), (900, y)), number=y) for y in (100, 300)]
    rung = drawn(((450, 100), (450, 300)), width_px=9, mm_per_px=None).branches[0]
    assert [crack.max_width_mm for crack in replayed(hairlines, model.Draw(size_px=BIG, branch=rung)).cracks] == [9]


def test_a_crack_that_is_drawn_over_and_accepted_counts_once():
    over = drawn(((0, 101), (900, 101)))
    verdicts = [model.Verdict(size_px=BIG, action=action, crack=anchor(LONG)) for action in ("reject", "accept")]
    for edits in ([line((0, 101), (900, 101)), verdicts[1]], [verdicts[0], line((0, 101), (900, 101)), verdicts[1]]):
        result = replayed([LONG], *edits, model.Verdict(size_px=BIG, action="accept", crack=anchor(over)))
        assert lengths(result.cracks) == [900]


def test_a_replay_that_goes_on_from_an_earlier_state_equals_a_fresh_one():
    result = InputResult(source="a", size_px=BIG, scale=MM.record, cracks=[FORK])
    edits = [split(FORK, (600, 100)), line((0, 500), (90, 500)), box(100, 0, 200, 200), gauge(FORK, 50, 1)]
    going_on = Replay(result, Units())
    for log in (edits[:2], edits, edits[:1], [edits[0], *edits[2:]], [], edits):
        assert going_on.of(log) == replay(result, log, Units())


def test_a_minimum_leaves_out_only_what_is_known_to_be_under_it():
    sizes = [(900, 3, 1), (40, 3, 1), (900, 1, 1), (40, 1, None)]
    cracks = [
        drawn(((0, 100 * number), (length, 100 * number)), width_px=width, mm_per_px=scale, number=number)
        for number, (length, width, scale) in enumerate(sizes, 1)
    ]
    result = replayed(cracks, min_length_mm=50, min_width_mm=2)
    assert [[each.crack_id for each in own] for own in (result.cracks, result.under_minimum)] == [[1, 4], [2, 3]]


def test_a_minimum_never_hides_a_crack_that_a_person_read_wider():
    fine = drawn(((0, 100), (900, 100)), width_px=1)
    for edit in (gauge(fine, 300, 3, governs=False), measure(fine, 300, 3, governs=False)):
        assert replayed([fine], edit, min_width_mm=2).cracks
    assert not replayed([fine], gauge(fine, 300, 1.5, governs=False), min_width_mm=2).cracks


def test_each_edit_gives_the_same_millimetres_on_a_wall_of_another_size():
    other = drawn(((500, 300), (900, 300)), number=2)
    edits = [
        part("delete", FORK, (350, 125)),
        part("leave out", FORK, (700, 100), (800, 100)),
        join(LONG, (900, 100), other, (900, 300)),
        split(LONG, (200, 100)),
        measure(drawn(((0, 100), (200, 100))), 100, 5),
        model.Cause(size_px=BIG, crack=anchor(other), text="thermal"),
    ]
    (photo,) = alone("a", "", BIG)
    shrunk = {"homography": np.diag([0.5, 0.5, 1]).tolist(), "outline_px": (np.array(photo.outline_px) / 2).tolist()}
    passage, scale = Passage([photo], [photo.model_copy(update=shrunk)]), uniform((2, 2), "given", 0.0)
    on_wall = [assemble(each.crack_id, list(passage.branches(each.branches)), scale) for each in (FORK, other)]
    carried = [moved for edit in edits for moved in passage.edits(edit)]
    for result in (replayed([FORK, other], *edits), replayed(on_wall, *carried, scale=scale.record)):
        assert all(edit.applied for edit in result.edits)
        assert [(each.max_width_mm, each.cause) for each in result.cracks] == [(3, "thermal"), (5, "")]
        assert lengths(result.cracks) == pytest.approx([1300, 200], abs=4)

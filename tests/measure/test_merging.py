"""Drawn lines in photos that lie side by side, whose merged cracks have a closed form."""

import numpy as np
import pytest

from crackline.geometry import resample
from crackline.io.photos import Photo
from crackline.measure import assemble
from crackline.measure.walls.merging import merge
from crackline.measure.walls.tracings import Seen, Tracing, own_areas_px
from crackline.results import Branch, InputResult, WallPhoto
from crackline.synth import render
from crackline.trace.between import Surroundings

SIZE = np.array([400, 300])


def line(*corners, width=4.0, letter="R", nodes=(0, 1)):
    """On the wall."""
    return resample(np.array(corners, float), 2), width, letter, nodes


def photo(left, *cracks, pitch=1.0, off=(0, 0), confidence=0.9, spread=0.1, **facts):
    """It shows the part of each crack's lines that lies in it, `off` their true place."""
    measured = []
    for crack in cracks:
        branches = []
        for points, width, letter, nodes in crack:
            own = (points + off - (left, 0)) / pitch
            is_seen = ((own >= 0) & (own < SIZE)).all(axis=1)
            own, nodes = (
                own[is_seen],
                [
                    node if is_seen[end] else 9 + 2 * len(branches) + end
                    for end, node in zip((0, -1), nodes, strict=True)
                ],
            )
            widths = [(width / pitch * (1 + way * spread),) * len(own) for way in (0, -1, 1)]
            columns = dict(zip(("widths_px", "widths_low_px", "widths_high_px"), widths, strict=True))
            stations = letter(own * pitch + (left, 0)) if callable(letter) else letter * len(own)
            branches += (
                [Branch(nodes=nodes, points_px=own.tolist(), stations=stations, **columns)] if len(own) > 1 else []
            )
        measured += [assemble(1, branches, None, confidence=confidence)] if branches else []
    outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * SIZE * pitch + (left - 0.5, -0.5)
    homography = ((pitch, 0, left), (0, pitch, 0), (0, 0, 1))
    placed = WallPhoto(source=str(left), size_px=SIZE.tolist(), homography=homography, outline_px=outline.tolist())
    return Tracing(Seen(placed.model_copy(update=facts), 1, lambda: InputResult(source="", cracks=measured)))


def cracks_of(*tracings):
    return [assemble(1, each.branches, None, confidence=each.confidence) for each in merge(tracings)[0]]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
def test_a_crack_through_three_photos_that_lie_a_little_off_is_one_branch(order):
    crack = [line((20, 100), (880, 100))]
    photos = [photo(250 * index, crack, off=(0, 3 * (index % 2))) for index in order]
    (merged,) = cracks_of(*photos)
    assert (merged.length_px, len(merged.branches), merged.confidence) == (pytest.approx(860, abs=1.5), 1, 0.9)
    assert sum(area for _, area in own_areas_px(photos)) == pytest.approx(900 * 300)


def test_a_fork_and_a_closed_cell_that_lie_across_a_seam_are_kept():
    upper, lower = (line((300, 100), (400, y), (500, 100), nodes=(1, 2)) for y in (25, 175))
    crack = [line((100, 100), (300, 100)), upper, lower, line((500, 100), (600, 100), nodes=(2, 3))]
    (merged,) = cracks_of(photo(0, crack), photo(250, crack, off=(1, 2)))
    assert (merged.length_px, merged.junctions, len(merged.branches)) == (pytest.approx(800, abs=6), 2, 4)


def test_twin_cracks_stay_two():
    twins = [line((20, 100), (600, 100))], [line((20, 116), (600, 116))]
    lengths = [crack.length_px for crack in cracks_of(photo(0, *twins), photo(250, *twins, off=(0, 3)))]
    assert lengths == pytest.approx([580, 580], abs=1.5)


@pytest.mark.parametrize("gap_px", [8, 60])
def test_pieces_are_joined_by_a_photo_that_shows_the_crack_between_them(gap_px):
    pieces = [line((20, 100), (200, 100))], [line((200 + gap_px, 100), (380, 100))]
    (merged,) = cracks_of(photo(0, *pieces), photo(0, [line((20, 102), (380, 102))], pitch=1.1))
    assert merged.length_px == pytest.approx(360, abs=1.5)


def test_a_bridge_gives_way_to_a_photo_that_sees_behind_it():
    def hidden(points):
        return "".join(np.where(np.abs(points[:, 0] - 200) < 50, "~", "R"))

    bridged, seen = (
        [line((20, 100), (380, 100), letter=hidden)],
        [line((20, 100), (150, 100), (200, 137.5), (250, 100), (380, 100))],
    )
    (alone,) = cracks_of(photo(0, bridged), photo(390))
    (merged,) = cracks_of(photo(0, bridged), photo(0, seen, pitch=1.1))
    assert (alone.length_px, alone.bridged_px) == pytest.approx((360, 100), abs=3)
    assert (merged.length_px, merged.bridged_px, len(merged.branches)) == pytest.approx((385, 0, 1), abs=4)


def test_each_width_is_the_finest_views_and_a_coarse_view_does_not_read_over_a_chip():
    def chipped(points):
        return "".join(np.where(np.abs(points[:, 0] - 500) < 20, "C", "R"))

    far, near = (
        photo(0, [line((20, 100), (1100, 100), width=9)], pitch=3),
        [line((20, 100), (1100, 100), letter=chipped)],
    )
    ((branch,),) = (crack.branches for crack in cracks_of(far, photo(300, near)))
    x = np.array(branch.points_px)[:, 0]
    is_near, is_far = np.abs(x - 500) < 190, np.abs(x - 500) > 205
    for where, expected in ((is_near, (4, 1)), (is_far, (9, 0))):
        assert set(zip(np.array(branch.widths_px)[where], np.array(branch.photos)[where], strict=True)) == {expected}
    assert set(np.array(list(branch.stations))[np.abs(x - 500) < 18]) == {"C"}


def test_two_good_views_that_disagree_widen_the_interval_and_a_third_settles_it():
    wide, true = [line((100, 150), (300, 150), width=8)], [line((100, 150), (300, 150))]
    views = [photo(0, wide), photo(0, true, pitch=1.05), photo(0, true, pitch=1.1)]
    (two,), (three,) = cracks_of(*views[:2]), cracks_of(*views)
    assert (two.max_width_low_px, two.max_width_px) == (4, 8)
    assert two.max_width_at_px in merge(views[:2])[0][0].disputed_px
    assert (three.max_width_px, three.max_width_high_px) == (4, 4.4)


def test_a_mark_that_other_good_views_lack_loses_confidence_and_then_its_row():
    mark = [line((180, 150), (220, 150))]
    assert cracks_of(photo(0, mark), photo(0))[0].confidence == 0.45
    assert cracks_of(photo(0, mark), photo(0, pitch=3))[0].confidence == 0.9  # too coarse to have shown it
    cracks, (candidate,) = merge([photo(0, mark, confidence=0.6), photo(0), photo(0)])
    assert (cracks, candidate.confidence, candidate.length_px) == ([], 0.2, 40)
    assert len(cracks_of(photo(0, mark, confidence=None), photo(0), photo(0))) == 1  # a person's mask


def test_a_long_sure_crack_is_never_outvoted_and_its_photo_is_named():
    crack, older = [line((50, 150), (350, 150))], [photo(0), photo(0), photo(0)]
    (kept,), candidates = merge([photo(0, crack, source="new.jpg"), *older])
    assert (kept.length_px, kept.only_in, candidates) == (300, ("new.jpg",), [])
    (grown,), _ = merge([photo(0, crack, source="new.jpg"), *[photo(0, [line((50, 150), (120, 150))], pitch=0.95)] * 3])
    assert (grown.length_px, grown.only_in) == (pytest.approx(300, abs=1), ("new.jpg",))
    assert merge([photo(0, crack, confidence=0.6), *older])[0] == []


def test_undated_photos_of_another_folder_have_no_vote():
    mark, older = [line((180, 150), (220, 150))], [photo(0, source=f"2025/{name}.jpg") for name in "abc"]
    assert cracks_of(photo(0, mark, source="2026/a.jpg"), *older)[0].confidence == 0.9
    assert cracks_of(photo(0, mark, source="2025/d.jpg"), *older) == []


@pytest.mark.parametrize("off_px", [0, 15])
def test_a_line_that_one_photo_puts_on_another_surface_and_another_on_the_wall_counts_once(off_px):
    crack, beyond = [line((20, 100), (600, 100))], ((((300, 0), (650, 0), (650, 300), (300, 300)),),)
    cracks, _ = merge([photo(0, crack), photo(298, crack, off=(0, off_px), elsewhere_px=beyond)])
    lengths = {each.is_off_plane: each.length_px for each in cracks}
    assert lengths == pytest.approx({False: 380, True: 200}, abs=3)


def wall_with(cover_px=None):
    """The picture of a wall, with a dark plate across it between these two columns."""
    rgb = render(np.random.default_rng(0), (900, 300), []).rgb
    if cover_px:
        rgb[:, slice(*cover_px)] //= 4
    return Surroundings((900, 300), lambda window: Photo(rgb[window]))


def either_side(*lefts_px):
    pieces = [line((20, 90), (290, 100))], [line((440, 106), (690, 100))]
    return [photo(left_px, *pieces) for left_px in lefts_px]


def test_a_crack_is_joined_across_a_cover_that_no_one_photo_shows_both_sides_of():
    (merged,), _ = merge(either_side(0, 310), wall_with(cover_px=(292, 438)))
    crack = assemble(1, merged.branches, None)
    assert (crack.length_px, crack.bridged_px) == (pytest.approx(670, abs=2), pytest.approx(150, abs=5))
    assert (len(crack.branches), crack.max_width_px, merged.confidence) == (1, 4, 0.9)


@pytest.mark.parametrize(
    ("lefts_px", "cover_px"),
    [((0, 310), None), ((0, 420), (292, 438))],
    ids=["sound surface", "a strip that no photo shows"],
)
def test_two_cracks_in_line_stay_two_across(lefts_px, cover_px):
    assert len(merge(either_side(*lefts_px), wall_with(cover_px))[0]) == 2


def test_a_wall_does_not_join_what_a_photo_saw_whole_and_left_apart():
    pieces = [line((20, 100), (150, 100))], [line((230, 100), (390, 100))]
    around = wall_with(cover_px=(152, 228))
    assert len(merge([photo(0, *pieces), photo(300, *pieces)], around)[0]) == 2
    assert len(merge([photo(-200, *pieces), photo(180, *pieces)], around)[0]) == 1


def test_a_bridge_at_a_seam_does_not_vouch_for_a_mark_that_the_photos_outvote():
    mark, crack = [line((190, 100), (290, 100))], [line((442, 100), (690, 100))]
    photos = [photo(0, mark), photo(10), photo(-10), photo(310, crack)]
    (kept,), (candidate,) = merge(photos, wall_with(cover_px=(292, 440)))
    assert (kept.length_px, kept.only_in, candidate.length_px) == (pytest.approx(248), (), 100)

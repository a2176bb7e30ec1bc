import json
import shutil
from itertools import permutations

import cv2
import numpy as np
import pytest
from drawing import save
from revisits import LATER, MM_PER_PX, ROWS_PX, by_kind, edit, inspected, shapes, shot
from shoots import card

import crackline
from crackline.changes.folder import read_comparison
from crackline.changes.grafting import _with_line
from crackline.changes.model import GROWTH
from crackline.changes.presence import Presence, presence_along
from crackline.changes.sharpness import blurred_by, extra_blur
from crackline.changes.trails import Strand, Trail, View
from crackline.changes.verdicts import Judged
from crackline.models.card import BUNDLED, CARD_FILE
from crackline.store.folder import ResultFolder
from crackline.synth import CrackShape, Stroke, crack_shape
from crackline.synth.noise import blobs, clouds
from crackline.synth.revisit import shortened, visit, widened
from crackline.synth.surfaces import concrete


def test_each_kind_of_change_has_its_true_size_by_the_earlier_visit_s_scale(site):
    comparison = read_comparison(site / "first")
    rows = by_kind(comparison, 1)
    verdicts = {"steady": "unchanged", "widens": "wider", "grows": "longer", "new": "new", "goes": "gone"}
    assert {kind: row.change for kind, row in rows.items()} == verdicts | {"joins": "longer"}
    assert [row.change for row in comparison.changes] == ["wider", "new", "longer", "longer", "gone", "unchanged"]
    assert rows["widens"].width_change_mm == pytest.approx(0.4 * 5 * MM_PER_PX, rel=0.15)
    assert rows["grows"].length_change_mm == pytest.approx(60 * MM_PER_PX, rel=0.1)
    assert rows["joins"].length_change_mm == pytest.approx(shapes()["joins"].length / 3 * MM_PER_PX, rel=0.1)
    for kind, sign in (("new", 1), ("goes", -1)):
        assert rows[kind].length_change_mm == pytest.approx(sign * shapes()[kind].length * MM_PER_PX, rel=0.04)
    assert abs(rows["steady"].width_change_mm) < rows["steady"].smallest_width_change_mm < 0.2 * 5 * MM_PER_PX
    assert len(rows["joins"].joins) == 1
    assert not any("pen line" in row.reason for row in comparison.changes)
    assert (rows["new"].before_crack_id, rows["goes"].crack_id) == (None, None)


def test_the_other_way_round_is_the_opposite(site):
    comparison = crackline.compare(site / "2025/out", site / "2024/out", before_date="2020-01-01")
    rows = by_kind(comparison, 0)
    assert [rows[kind].change for kind in ("widens", "grows", "new", "goes")] == [
        "narrower",
        "unchanged",
        "gone",
        "new",
    ]
    assert "of the earlier crack is not seen now: gone" in rows["grows"].reason
    parts = [row for row in comparison.changes if row.before_crack_id == rows["joins"].before_crack_id]
    assert sorted(row.name for row in parts) == [parts[0].name.partition(".")[0] + end for end in ("", ".2")]


def earlier_changed(site, tmp_path, change, mask=None, **options):
    rgb = shot(0)[0].copy()
    change(rgb)
    before = inspected(tmp_path, {"a.png": (rgb, shot(0)[1] if mask is None else mask)}, **options)
    return crackline.compare(before, site / "2025/out")


def test_a_crack_that_the_earlier_visit_missed_is_not_news(site, tmp_path):
    mask = shot(0, without=("steady", "widens"))[1]
    rows = by_kind(earlier_changed(site, tmp_path, lambda _: None, mask), 1)
    assert [(rows[kind].change, rows[kind].before_crack_id) for kind in ("steady", "widens")] == [
        ("unchanged", None),
        ("wider", None),
    ]
    assert rows["widens"].width_change_mm is None  # neither visit has a scale
    assert rows["widens"].width_change_px == pytest.approx(2 * 900 / 990, rel=0.2)


def as_if_found(tmp_path, mask, rgb=None):
    """The later visit, with a mask that passes for the segmenter's."""
    folder = ResultFolder(inspected(tmp_path, {"b.png": (shot(1)[0] if rgb is None else rgb, mask)}))
    folder.write_index(folder.read_index().model_copy(update={"model": "any"}))
    return folder.path


def test_a_tip_and_a_crack_that_the_later_visit_missed_are_found_in_the_difference(site, tmp_path):
    mask = shot(1, without=("new",))[1].copy()
    mask[:, 310:] &= shot(1, without=("grows",))[1][:, 310:]
    comparison = crackline.compare(site / "2024/out", as_if_found(tmp_path, mask), out=tmp_path / "changes")
    rows = by_kind(comparison, 1)
    assert [row.change for row in comparison.changes] == ["wider", "new", "longer", "longer", "gone", "unchanged"]
    assert rows["grows"].length_change_mm == pytest.approx(60 * MM_PER_PX, rel=0.15)
    assert rows["new"].length_change_mm == pytest.approx(shapes()["new"].length * MM_PER_PX, rel=0.06)
    assert (rows["new"].source, rows["new"].crack_id, rows["new"].before_crack_id) == ("b.png", None, None)
    assert "Neither visit lists it" in (tmp_path / "changes/changes.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("width_px", "factor"), [(4, 1.3), (10, 1.3), (6, 1)])
def test_a_crack_that_neither_visit_lists_has_a_row_only_if_it_has_widened(tmp_path, width_px, factor):
    wall = concrete(np.random.default_rng(0), (340, 220), grit=0.09)
    crack = crack_shape(np.random.default_rng(0), (40, 100), (300, 120), width_px, grain=max(6, width_px))
    (earlier, mask), (later, _) = (
        visit(np.random.default_rng(number), wall, [each], is_first=True)
        for number, each in enumerate((crack, widened(crack, factor)))
    )
    nothing = np.zeros_like(mask)
    before, after = inspected(tmp_path / "a", {"a.png": (earlier, nothing)}), as_if_found(tmp_path, nothing, later)
    rows = crackline.compare(before, after, out=tmp_path / "changes" if width_px == 4 else None).changes
    truth = "wider", None, None, pytest.approx((factor - 1) * crack.median_width, rel=0.3)
    assert [(row.change, row.crack_id, row.before_crack_id, row.width_change_px) for row in rows] == [truth] * (
        factor > 1
    )


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_new_pen_line_is_left_out_of_the_search_and_doubted_if_it_is_listed(tmp_path, is_listed):
    wall, x = concrete(np.random.default_rng(0), (340, 220), grit=0.09), np.linspace(40, 300, 130)
    line = CrackShape((Stroke(np.column_stack([x, 110 + 20 * np.sin(x / 60)]), np.full(len(x), 3.0)),))
    earlier, later = (visit(np.random.default_rng(number), wall, [line] * number, is_first=True) for number in range(2))
    before, after = inspected(tmp_path / "a", {"a.png": earlier}), as_if_found(tmp_path, later[1] & is_listed, later[0])
    rows = crackline.compare(before, after).changes
    assert [(row.change, "pen line" in row.reason) for row in rows] == [("new", True)] * is_listed


@pytest.mark.parametrize(("tip_px", "expected"), [(0, []), (60, [("longer", None, pytest.approx(60, rel=0.15))])])
def test_a_candidate_has_a_row_only_if_it_has_grown(tmp_path, tip_px, expected):
    wall = concrete(np.random.default_rng(0), (340, 220), grit=0.09)
    crack = crack_shape(np.random.default_rng(0), (40, 100), (300, 120), 4)
    (earlier, mask), (later, _) = (
        visit(np.random.default_rng(number), wall, [each], is_first=True)
        for number, each in enumerate((shortened(crack, tip_px) if tip_px else crack, crack))
    )
    doubter = shutil.copytree(BUNDLED, tmp_path / "doubter")
    card = json.loads((doubter / CARD_FILE).read_bytes())
    card["thresholds"]["accept"] = 1
    (doubter / CARD_FILE).write_text(json.dumps(card))
    crackline.inspect_into(tmp_path / "after", save(tmp_path / "b.png", later), model=doubter)
    rows = crackline.compare(inspected(tmp_path / "a", {"a.png": (earlier, mask & False)}), tmp_path / "after").changes
    assert [(row.change, row.crack_id, row.length_change_px) for row in rows] == expected
    edit(tmp_path / "after", "b.png", "dismiss", candidate_id=1)
    assert not crackline.compare(tmp_path / "a/out", tmp_path / "after").changes


@pytest.mark.parametrize(
    ("length_px", "is_relit", "expected"), [(90, True, "not comparable"), (90, False, "new"), (240, True, "new")]
)
def test_a_short_new_mark_is_doubted_where_the_light_has_moved(tmp_path, length_px, is_relit, expected):
    wall = concrete(np.random.default_rng(0), (340, 220), grit=0.09)
    shading = np.exp(0.04 * is_relit * blobs(np.random.default_rng(1), (340, 220), 9))[..., None]
    crack = crack_shape(np.random.default_rng(0), (40, 100), (40 + length_px, 110), 4)
    row = pair_of(tmp_path, wall, [], [crack], change=lambda rgb: (rgb * shading).clip(0, 255).astype(np.uint8))
    assert (row.change, "shadow" in row.reason) == (expected, expected != "new")
    assert {each.kind for each in row.stretches} == {expected}
    assert (row.compared_percent == 0) == (row.length_change_px is None) == (expected != "new")


def test_a_crack_that_was_rejected_is_not_found_again_in_the_difference(site, tmp_path):
    after = as_if_found(tmp_path, shot(1)[1])
    edit(after, "b.png", "reject", crack_id=by_kind(read_comparison(site / "first"), 1)["new"].crack_id)
    assert "new" not in by_kind(crackline.compare(site / "2024/out", after), 1)


def pair_of(tmp_path, wall, earlier, later, listed=(), change=lambda rgb: rgb):
    """The one row of two square-on visits. Both list the `listed` as well, and the later photo gets the `change`."""
    folders = []
    for number, cracks in enumerate((earlier, later)):
        rgb, _ = visit(np.random.default_rng(number), wall, cracks, is_first=True)
        _, mask = visit(np.random.default_rng(number), wall, [*cracks, *listed] * bool(cracks), is_first=True)
        folders.append(inspected(tmp_path / str(number), {"a.png": (change(rgb) if number else rgb, mask)}))
    (row,) = crackline.compare(*folders).changes
    return row


def test_a_long_hairline_that_crosses_a_trunk_does_not_hide_its_widening(tmp_path):
    wall = concrete(np.random.default_rng(0), (620, 260), grit=0.09)
    trunk = crack_shape(np.random.default_rng(0), (300, 30), (320, 230), 10, grain=10)
    twig = crack_shape(np.random.default_rng(1), (20, 120), (600, 140), 1.2)
    row = pair_of(tmp_path, wall, [trunk, twig], [widened(trunk, 1.2), twig])
    assert (row.change, row.width_change_px) == ("wider", pytest.approx(0.2 * trunk.median_width, rel=0.3))


def test_a_broad_line_that_is_found_at_a_hairlines_tip_keeps_its_width():
    def line(start):
        return np.column_stack([np.arange(start, start + 60.0), np.zeros(60)])

    hairline = Trail([Strand((0, 1), line(0), np.full(60, "B"), 0.7)], None, None)
    for width_px, widths_px in ((16, [0.7, 16]), (1, [0.7])):
        assert [each.width_px for each in _with_line(hairline, 59, line(59), width_px)] == widths_px


@pytest.mark.parametrize("change", ["new", "longer"])
def test_a_pale_joint_that_a_finder_follows_past_a_tip_hides_no_growth(tmp_path, change):
    wall = concrete(np.random.default_rng(0), (420, 240), grit=0.09)
    wall[119:121] *= 0.65
    crack = CrackShape((Stroke(np.linspace((30, 120), (240, 120), 100), np.full(100, 6.0)),))
    joint = CrackShape((Stroke(np.linspace((100, 120), (390, 120), 100), np.full(100, 3.0)),))
    row = pair_of(tmp_path, wall, [shortened(crack, 60)] * (change == "longer"), [crack], [joint])
    assert (row.change, row.length_change_px) == (change, pytest.approx(60 if change == "longer" else 210, rel=0.15))


@pytest.mark.parametrize("joint_shade", [0.3, 1])
def test_a_new_crack_s_length_leaves_out_a_joint_or_bare_wall_that_the_finder_ran_on_to(tmp_path, joint_shade):
    wall = concrete(np.random.default_rng(0), (420, 300), grit=0.09)
    wall[:, 278:282] *= joint_shade
    crack = crack_shape(np.random.default_rng(0), (40, 80), (280, 80), 5)
    overrun = CrackShape((Stroke(np.linspace((280, 80), (280, 220), 100), np.full(100, 3.0)),))
    row = pair_of(tmp_path, wall, [], [crack], [overrun])
    assert (row.change, row.length_change_px) == ("new", pytest.approx(crack.length, rel=0.08))


@pytest.mark.parametrize("old_part", [slice(0, 40), slice(30, 70), slice(0, 20)])
def test_an_unlisted_crack_that_has_more_than_doubled_is_no_joint(tmp_path, old_part):
    wall = concrete(np.random.default_rng(0), (620, 260), grit=0.09)
    crack = crack_shape(np.random.default_rng(0), (30, 130), (590, 130), 4, roughness=0.15)
    (stroke,), folders = crack.strokes, []
    kept = np.array_split(np.arange(len(stroke.points)), 100)[old_part]
    old = CrackShape((Stroke(stroke.points[np.concatenate(kept)], stroke.widths[np.concatenate(kept)]),))
    for number, shape in enumerate((old, crack)):
        rgb, mask = visit(np.random.default_rng(number), wall, [shape], is_first=True)
        folders.append(inspected(tmp_path / str(number), {"a.png": (rgb, mask & bool(number))}))
    (row,), (back,) = (crackline.compare(*order).changes for order in (folders, folders[::-1]))
    assert (row.change, row.length_change_px) == ("longer", pytest.approx(crack.length - old.length, rel=0.08))
    assert "the earlier picture shows part of it" in row.reason
    assert back.change != "gone"
    assert "% of it is gone" in back.reason


def test_a_joint_that_a_new_crack_follows_on_its_way_is_left_out_of_its_length(tmp_path):
    wall = concrete(np.random.default_rng(0), (520, 300), grit=0.09)
    wall[:, 258:262] *= 0.3
    ends = ((30, 80), (260, 80)), ((260, 220), (490, 220))
    halves = [crack_shape(np.random.default_rng(0), *each, 5) for each in ends]
    joint = CrackShape((Stroke(np.linspace((260, 80), (260, 220), 100), np.full(100, 3.0)),))
    row = pair_of(tmp_path, wall, [], halves, [joint])
    assert (row.change, row.length_change_px) == ("new", pytest.approx(sum(each.length for each in halves), rel=0.08))


def test_a_smear_across_a_crack_is_not_growth(tmp_path):
    wall = concrete(np.random.default_rng(0), (420, 300), grit=0.09)
    crack = crack_shape(np.random.default_rng(0), (40, 150), (380, 150), 5)
    assert pair_of(tmp_path, wall, [crack], [crack], change=lambda rgb: cv2.blur(rgb, (1, 9))).change == "unchanged"


def new_crack_under(cover, site, tmp_path):
    def hide(rgb):
        reach = 20 if cover == "dark mortar" else 38
        band = rgb[ROWS_PX["new"] - reach : ROWS_PX["new"] + reach]
        other = (255 * concrete(np.random.default_rng(5), band.shape[1::-1], grit=0.09) ** 0.45).clip(0, 255)
        tints = {"mortar": 1, "dark mortar": 0.75, "board": 0.7, "green board": (0.65, 1.2, 0.65)}
        if cover in tints:
            band[:] = (other * tints[cover]).clip(0, 255)
        else:
            band[:] = 160 if cover == "sheet" else cv2.GaussianBlur(band, (0, 0), 12)

    return by_kind(earlier_changed(site, tmp_path, hide), 1)["new"]


@pytest.mark.parametrize("mortar", ["mortar", "dark mortar"])
def test_a_crack_where_there_was_sound_mortar_is_new(site, tmp_path, mortar):
    assert new_crack_under(mortar, site, tmp_path).change == "new"


@pytest.mark.parametrize("cover", ["sheet", "board", "green board", "blur"])
def test_a_place_that_was_not_seen_is_not_comparable(site, tmp_path, cover):
    row = new_crack_under(cover, site, tmp_path)
    assert (row.change, row.length_change_px) == ("not comparable", None)
    assert "earlier" in row.reason


def test_a_place_under_a_target_is_not_said_to_be_excluded(site, tmp_path):
    def lay_a_target(rgb):
        rgb[185:325, 210:350] = cv2.resize(card(), (140, 140), interpolation=cv2.INTER_AREA)[..., None]

    row = by_kind(earlier_changed(site, tmp_path, lay_a_target, marker_mm=10.5), 1)["new"]
    assert row.reason.endswith("not compared: at a scale target, or in a part that is ignored")


def test_a_place_out_of_frame_is_not_comparable(site, tmp_path):
    before = inspected(tmp_path, {"a.png": tuple(each[:225] for each in shot(0))})
    rows = by_kind(crackline.compare(before, site / "2025/out"), 1)
    assert (rows["widens"].change, rows["new"].change) == ("wider", "not comparable")
    assert rows["new"].reason == "out of frame at the earlier visit"


def test_a_wrong_scale_and_a_paler_crack_are_not_growth(site, tmp_path):
    def light_inside(rgb):
        rgb[shot(0)[1]] = rgb[shot(0)[1]] // 2 + 60

    rgb = shot(0)[0].copy()
    light_inside(rgb)
    before = inspected(tmp_path / "a", {"a.png": (rgb, shot(0)[1])}, mm_per_px=MM_PER_PX)
    after = inspected(tmp_path / "b", {"a.png": shot(0)}, mm_per_px=2 * MM_PER_PX)
    comparison = crackline.compare(before, after)
    assert not {row.change for row in comparison.changes} & set(GROWTH)
    assert any("0.50 times as large" in warning for warning in comparison.warnings)


def test_a_widening_of_one_stretch_is_found_with_its_own_size(tmp_path):
    (stroke,), folders = crack_shape(np.random.default_rng(0), (30, 150), (490, 150), 5).strokes, []
    for number in range(2):
        widths = stroke.widths + 3 * number * (np.abs(stroke.points[:, 0] - 300) < 55)
        wall = concrete(np.random.default_rng(0), (520, 300), grit=0.09)
        photo = visit(
            np.random.default_rng(number), wall, [CrackShape((Stroke(stroke.points, widths),))], is_first=True
        )
        folders.append(inspected(tmp_path / str(number), {"a.png": photo}))
    (row,) = crackline.compare(*folders).changes
    assert (row.change, row.width_change_px) == ("wider", pytest.approx(3, rel=0.25))


def test_more_contrast_is_not_growth(site, tmp_path):
    rgb, mask = shot(0)
    harsh = np.clip(rgb.mean() + 1.5 * (rgb - rgb.mean()), 0, 255).astype(np.uint8)
    rows = crackline.compare(site / "2024/out", inspected(tmp_path, {"a.png": (harsh, mask)})).changes
    assert {row.change for row in rows} == {"unchanged"}


def test_a_hairline_that_has_opened_unevenly_is_wider(tmp_path):
    folders = []
    for number, (width, variation) in enumerate([(0.6, 0.1), (6, 0.4)]):
        crack = crack_shape(np.random.default_rng(0), (40, 150), (360, 150), width, grain=12, width_variation=variation)
        wall = concrete(np.random.default_rng(0), (400, 300), grit=0.09)
        photo = visit(np.random.default_rng(number), wall, [crack], is_first=True)
        folders.append(inspected(tmp_path / str(number), {"a.png": photo}))
    (row,) = crackline.compare(*folders).changes
    assert (row.change, row.width_change_px) == ("wider", pytest.approx(crack.median_width - 0.6, rel=0.3))


def test_edits_and_gauges_are_honoured(copy):
    rows, before, after = by_kind(read_comparison(copy / "first"), 1), copy / "2024/out", copy / "2025/out"
    edit(before, "a.png", "gauge", crack_id=rows["steady"].before_crack_id, width_mm=0.4)
    edit(after, LATER, "gauge", crack_id=rows["steady"].crack_id, width_mm=0.55)
    edit(after, LATER, "reject", crack_id=rows["grows"].crack_id)
    edit(before, "a.png", "exclude", points_px=[(0, 225), (560, 225), (560, 285), (0, 285)])
    for out, source, number in (
        (before, "a.png", rows["widens"].before_crack_id),
        (after, LATER, rows["widens"].crack_id),
    ):
        edit(out, source, "scale", points_px=[(0, 0), (500, 0)], distance_mm=500 * MM_PER_PX)
        x, y = next(each for each in crackline.load(out).cracks if each.crack_id == number).place_px
        edit(out, source, "measure", crack_id=number, edges_px=[(x, y - 3), (x, y + 3)], governs=True)
    rows = by_kind(crackline.compare(before, after), 1)
    assert (rows["widens"].change, rows["widens"].width_from) == ("unchanged", "person")
    assert [(seen.max_width_mm, seen.overruled_by) for seen in rows["widens"].history] == [(0.6, "person")] * 2
    assert (rows["steady"].change, rows["steady"].width_change_mm, rows["steady"].width_from) == (
        "wider",
        0.15,
        "gauge",
    )
    assert (rows["grows"].change, rows["grows"].reason) == ("not comparable", "rejected in review at the later visit")
    assert (rows["new"].change, rows["new"].reason) == ("not comparable", "excluded in review")


def test_gauge_readings_from_two_places_are_not_subtracted(tmp_path):
    folders = [inspected(tmp_path / str(n), {"a.png": shot(n, tuple(ROWS_PX)[1:])}, mm_per_px=1) for n in range(2)]
    first, last = (min(crackline.load(out).cracks[0].branches[0].points_px) for out in folders)
    edit(folders[0], "a.png", "gauge", crack_id=1, width_mm=4, at_px=first)
    edit(folders[1], "a.png", "gauge", crack_id=1, width_mm=6, at_px=(last[0] + 200, last[1]))
    (row,) = crackline.compare(*folders).changes
    assert (row.change, row.width_from, "different places" in row.reason) == ("unchanged", "photos", True)
    edit(folders[1], "a.png", "gauge", crack_id=1, width_mm=4.5, at_px=last)
    (row,) = crackline.compare(*folders).changes
    assert (row.change, row.width_from, row.width_change_mm) == ("wider", "gauge", 0.5)


@pytest.mark.parametrize("covariance", [[[1, 0], [0, 1]], [[4, 2], [2, 1.2]], [[0.3, 0], [0, 0]]])
def test_a_known_blur_is_found(covariance):
    grain = clouds(np.random.default_rng(0), (256, 256), 12, 1.5, 0.9)
    blurred = blurred_by(grain, np.array(covariance, float))
    assert extra_blur(grain, blurred) == pytest.approx(np.array(covariance), rel=0.25, abs=0.12)
    assert extra_blur(blurred, grain) == pytest.approx(-extra_blur(grain, blurred), abs=1e-3)


def test_a_shadow_s_edge_that_runs_out_of_view_does_not_hide_a_blur():
    sharp = 0.02 * clouds(np.random.default_rng(0), (256, 256), 12, 1.5, 0.9)
    sharp[:, 100:116] -= 0.5
    is_seen = np.abs(np.subtract(*np.indices(sharp.shape))) > 10
    found = extra_blur(sharp * is_seen, cv2.GaussianBlur(sharp, (0, 0), 2) * is_seen)
    assert found == pytest.approx(4 * np.eye(2), abs=1)


def dark_crack():
    """300 px long, and alike at both visits."""
    line = np.column_stack([np.arange(300.0), np.zeros(300)])
    trail = Trail([Strand((0, 1), line, np.full(300, "B"), 4)], None, None)
    readings = trail.readings
    readings.shown, readings.step, readings.gain, readings.noise, readings.partner = View.OPEN, 1, 1, 0.01, 0
    readings.depth = 0.3
    return trail


def tip_of(**tip):
    """What is made of its last 60 px, where the other picture shows no line."""
    trail = dark_crack()
    for name, value in (tip | {"depth": (0.3, 0)}).items():
        trail.readings[name][240:] = value
    return Presence(presence_along(trail)[-1])


@pytest.mark.parametrize(
    ("relit", "cover_ends", "absent_px", "expected"),
    [(0.4, 240, 60, "HIDDEN"), (0.1, 240, 60, "ABSENT"), (0.4, 100, 60, "ABSENT"), (0.4, 130, 170, "ABSENT")],
    ids=["in other light", "in the same light", "far from it", "a long stretch"],
)
def test_a_short_tip_that_comes_out_from_under_a_cover_may_be_its_rim(relit, cover_ends, absent_px, expected):
    trail = dark_crack()
    readings, cover = trail.readings, slice(cover_ends - 40, cover_ends)
    readings.relit, readings.across_px = relit, 1
    readings.shown[cover], readings.partner[cover] = View.HIDDEN, -1
    readings.depth[-absent_px:], readings.partner[-absent_px:] = (0.15, 0), -1
    assert presence_along(trail)[-1] == Presence[expected]


@pytest.mark.parametrize(("relit", "expected"), [(0.1, "longer"), (0.4, "not comparable")])
def test_a_line_that_was_never_listed_is_not_called_longer_in_other_light(relit, expected):
    trail = dark_crack()
    trail.readings.relit, trail.readings.partner, trail.readings.other, trail.readings.depth[240:] = (
        relit,
        -1,
        -1,
        (0.3, 0),
    )
    assert Judged(None, trail, None, is_later=True).verdict == expected


@pytest.mark.parametrize(("beyond", "expected"), [(0.3, "FAINT"), (0.06, "ABSENT")])
def test_a_pale_old_mark_past_a_tip_does_not_make_a_gap_of_its_growth(beyond, expected):
    trail = dark_crack()
    trail.readings.depth[230:260], trail.readings.depth[260:], trail.readings.partner[230:260] = (0.3, 0), beyond, -1
    assert presence_along(trail)[245] == Presence[expected]


def test_a_patch_that_was_not_brought_to_one_sharpness_shows_no_growth():
    assert tip_of(partner=-1) == tip_of(partner=0) == Presence.ABSENT
    assert tip_of(partner=-1, log_contrast=0.5) == Presence.FAINT
    assert tip_of(partner=0, log_contrast=0.5) == Presence.THERE


@pytest.mark.parametrize(
    ("beside", "between", "expected"), [(0, -1, Presence.ABSENT), (0, 0, Presence.FAINT), (-1, -1, Presence.FAINT)]
)
def test_a_pale_stretch_is_a_join_only_between_two_listed_cracks(beside, between, expected):
    trail = dark_crack()
    trail.readings.partner[:] = beside
    trail.readings.partner[110:190], trail.readings.depth[110:190] = between, (0.3, 0)
    assert presence_along(trail)[150] == expected


def test_the_real_bridge_has_not_grown_between_daylight_and_a_flash(data, tmp_path):
    folder = data / "revisits/bridge"
    for name in ("659.jpg", "662.jpg"):
        crackline.inspect_into(tmp_path / name, folder / "images" / name, scales=folder / "scales.csv")
    for before, after in permutations(("659.jpg", "662.jpg")):
        rows = crackline.compare(tmp_path / before, tmp_path / after).changes
        main = next(row for row in rows if (row.crack_id, row.before_crack_id) == (1, 1))
        assert (main.change, abs(main.width_change_mm) < 0.2) == ("unchanged", True)
        assert not {row.change for row in rows} & set(GROWTH)

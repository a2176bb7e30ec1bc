from itertools import permutations

import cv2
import numpy as np
import pytest
from revisits import LATER, MM_PER_PX, ROWS_PX, by_kind, earlier_changed, edit, inspected, pair_of, shapes, shot
from shoots import card

import crackline
from crackline.changes.folder import read_comparison
from crackline.changes.model import GROWTH
from crackline.synth import CrackShape, Stroke, crack_shape
from crackline.synth.revisit import visit, widened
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


def test_a_long_hairline_that_crosses_a_trunk_does_not_hide_its_widening(tmp_path):
    wall = concrete(np.random.default_rng(0), (620, 260), grit=0.09)
    trunk = crack_shape(np.random.default_rng(0), (300, 30), (320, 230), 10, grain=10)
    twig = crack_shape(np.random.default_rng(1), (20, 120), (600, 140), 1.2)
    row = pair_of(tmp_path, wall, [trunk, twig], [widened(trunk, 1.2), twig])
    assert (row.change, row.width_change_px) == ("wider", pytest.approx(0.2 * trunk.median_width, rel=0.3))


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


def test_the_real_bridge_has_not_grown_between_daylight_and_a_flash(data, tmp_path):
    folder = data / "revisits/bridge"
    for name in ("659.jpg", "662.jpg"):
        crackline.inspect_into(tmp_path / name, folder / "images" / name, scales=folder / "scales.csv")
    for before, after in permutations(("659.jpg", "662.jpg")):
        rows = crackline.compare(tmp_path / before, tmp_path / after).changes
        main = next(row for row in rows if (row.crack_id, row.before_crack_id) == (1, 1))
        assert (main.change, abs(main.width_change_mm) < 0.2) == ("unchanged", True)
        assert not {row.change for row in rows} & set(GROWTH)

"""Cracks and marks that one visit, or both, did not list."""

import json
import shutil

import numpy as np
import pytest
from drawing import save
from revisits import MM_PER_PX, by_kind, earlier_changed, edit, inspected, pair_of, shapes, shot

import crackline
from crackline.changes.folder import read_comparison
from crackline.changes.grafting import _with_line
from crackline.changes.trails import Strand, Trail
from crackline.models.card import BUNDLED, CARD_FILE
from crackline.store.folder import ResultFolder
from crackline.synth import CrackShape, Stroke, crack_shape
from crackline.synth.noise import blobs
from crackline.synth.revisit import shortened, visit, widened
from crackline.synth.surfaces import concrete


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


def test_a_broad_line_that_is_found_at_a_hairlines_tip_keeps_its_width():
    def line(start):
        return np.column_stack([np.arange(start, start + 60.0), np.zeros(60)])

    hairline = Trail([Strand((0, 1), line(0), np.full(60, "B"), 0.7)], None, None)
    for width_px, widths_px in ((16, [0.7, 16]), (1, [0.7])):
        assert [each.width_px for each in _with_line(hairline, 59, line(59), width_px)] == widths_px

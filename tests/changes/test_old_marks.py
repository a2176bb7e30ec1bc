"""Telling a joint that a new crack runs into from an old crack that has grown."""

import numpy as np
import pytest
from revisits import inspected, pair_of

import crackline
from crackline.synth import CrackShape, Stroke, crack_shape
from crackline.synth.revisit import shortened, visit
from crackline.synth.surfaces import concrete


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

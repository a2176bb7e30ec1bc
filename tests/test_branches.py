import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crackline.branches import backwards, end_to_end, fresh_nodes, nodes_of_run, shifted, stretch
from crackline.results import Branch

WIDTHS = tuple(range(1, 9))
BRANCH = Branch(
    nodes=(4, 2),
    points_px=[(x, x * x) for x in range(8)],
    stations="RREB~JRU",
    widths_px=WIDTHS,
    widths_low_px=np.subtract(WIDTHS, 0.5).tolist(),
    widths_high_px=np.add(WIDTHS, 0.5).tolist(),
)


@given(st.integers(1, 6))
def test_a_branch_that_is_cut_and_joined_is_itself(at):
    fresh = fresh_nodes([BRANCH.nodes])
    pieces = [
        stretch(BRANCH, run, nodes_of_run(run, BRANCH.nodes, 8, fresh))
        for run in np.split(np.r_[: at + 1, at:8], [at + 1])
    ]
    assert [piece.nodes for piece in pieces] == [(4, 5), (6, 2)]
    assert end_to_end(pieces) == BRANCH


def test_turning_round_and_shifting_move_each_point_with_its_readings():
    turned = shifted(backwards(BRANCH), np.array([10, -1]))
    assert (turned.nodes, turned.points_px[0], turned.stations[0], turned.widths_high_px[0]) == (
        (2, 4),
        (17, 48),
        "U",
        8.5,
    )

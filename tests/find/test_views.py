from itertools import product

import numpy as np
import pytest

from crackline.find.views import View, own_view


@pytest.mark.parametrize("shape", [(1, 1), (1, 40, 3), (257, 5), (600, 530, 3)])
@pytest.mark.parametrize(("flips_x", "flips_y", "is_transposed"), list(product([False, True], repeat=3)))
def test_a_view_is_what_numpy_makes_of_its_steps_and_can_be_undone(shape, flips_x, flips_y, is_transposed):
    picture = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    turned = picture[:: -1 if flips_y else 1, :: -1 if flips_x else 1]
    turned = turned.swapaxes(0, 1) if is_transposed else turned
    view = View(flips_x, flips_y, is_transposed, right_px=7, down_px=3)
    held = view.applied(picture)
    assert np.array_equal(held, np.pad(turned, [(3, 0), (7, 0), (0, 0)][: len(shape)], "edge"))
    assert np.array_equal(view.undone(held), picture)


@pytest.mark.parametrize("row", [12, 255, 256, 267, 268, 269, 587])
def test_the_boldest_speck_goes_on_the_grid_in_whichever_row_it_lies(row):
    picture = np.random.default_rng(row).integers(150, 160, (600, 90, 3), np.uint8)
    picture[row, 41] = 0
    held = own_view(picture).applied(picture)
    assert (np.argwhere(held[..., 1] == 0) % 64).tolist() == [[0, 0]]

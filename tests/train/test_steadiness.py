import numpy as np
import pytest
import torch

from crackline.train.steadiness import Move, disagreement


@pytest.mark.parametrize("seed", range(8))
def test_a_moved_crop_is_laid_back_over_the_original(seed):
    planes, move = torch.randn(2, 2, 48, 48), Move.drawn(np.random.default_rng(seed))
    moved = move.applied(planes)
    assert torch.equal(move.undone(moved), move.shared(planes))
    assert disagreement(planes, planes) == 0 < disagreement(moved, planes)

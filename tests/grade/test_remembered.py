import gc

from crackline.grade import remembered as module
from crackline.results import Branch, Crack


def test_a_crack_is_worked_out_again_only_when_it_changes_and_is_forgotten_with_its_branches():
    asked = []
    size = module.remembered(lambda crack, factor: asked.append(factor) or factor * crack.length_px)
    one, other, third = (Branch(nodes=(0, 1), points_px=[(0, 0), (x, 0)], stations="RR") for x in (1, 2, 3))
    crack, known = Crack(crack_id=1, length_px=3, angle_deg=0, branches=(one, other)), id(one)
    changes = {}, {}, {"length_px": 4}, {"branches": (one, third)}
    assert [size(crack.model_copy(update=change), 2) for change in changes] + [size(crack, 5)] == [6, 6, 8, 6, 15]
    assert asked == [2, 2, 2, 5] and known in module._KNOWN
    del crack, one, changes
    gc.collect()
    assert known not in module._KNOWN

from pathlib import Path

import pytest

from crackline.io.pairs import pair_files


@pytest.mark.parametrize(
    "groups",
    [
        [("leftPic01.jpg", "rightPic01.jpg"), ("leftPic02.jpg", "rightPic02.jpg")],
        [("LEFT/a.png", "Right/a.PNG"), ("LEFT/b.png",)],
        [("left/a_left.mp4", "right/a_right.mov")],
        [("left-wall/left.png", "left-wall/right.png"), ("right-wall/left.png", "right-wall/right.png")],
        [("upright/a_left.jpg", "upright/a_right.jpg")],
        [("a_left.jpg",), ("a_right.mp4",)],
    ],
)
def test_files_are_paired_by_name_or_folder(groups):
    groups = [tuple(map(Path, group)) for group in groups]
    assert pair_files(file for group in groups for file in group[::-1]) == sorted(groups)

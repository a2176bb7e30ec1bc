import shutil

import cv2
import numpy as np
import pytest
from jobs import SIZE, WALL

from crackline.report.overlaps import find_overlaps, landmarks_file
from crackline.synth import render


def test_a_repeated_photo_is_flagged_until_it_is_left_out(job):
    for folder, suffix in (("photos", ""), ("masks", ".png")):
        shutil.copy(job.path / folder / f"{WALL}{suffix}", job.path / folder / f"repeat.png{suffix}")
    job.inspect()
    assert job.rows("inputs", "repeat.png")[0]["overlaps"] == WALL
    assert job.rows("quantities")[0]["may_count_twice"] == "yes"
    assert f"repeat.png is a copy of {WALL}" in (job.out / "report.html").read_text("utf-8")
    job.edit("exclude", "repeat.png", points_px=[(-1, -1), (SIZE[0], -1), SIZE, (-1, SIZE[1])])
    assert (len(job.rows(source=WALL)), len(job.rows(source="repeat.png"))) == (3, 0)
    assert not job.rows("quantities")[0]["may_count_twice"]


def test_overlaps_are_found_among_many_photos_and_a_shared_target_is_not_one(tmp_path):
    rng = np.random.default_rng(1)
    strip = render(rng, (2900, 900), []).rgb
    corners = [(x, y) for y in (0, 450) for x in range(0, 2800, 400)] + [(130, 60)]
    photos = [strip[y : y + 300, x : x + 400].copy() for x, y in corners]
    photos[-1] = cv2.warpAffine(photos[-1], cv2.getRotationMatrix2D((200, 150), 8, 1.15), (400, 300)) // 5 * 4
    target = cv2.resize(rng.integers(0, 2, (12, 12, 1), np.uint8) * 255, (110, 110), interpolation=cv2.INTER_NEAREST)
    photos[4][40:150, 40:150] = photos[5][60:170, 70:180] = target[..., None]
    files = [tmp_path / f"{number}.npz" for number in range(len(photos))]
    for file, photo in zip(files, photos, strict=True):
        file.write_bytes(landmarks_file(photo))
    found = find_overlaps([file.stem for file in files], files)
    assert {(pair.first, pair.second) for pair in found} - {("1", "14")} == {("0", "14")}
    assert found[0].share == pytest.approx(0.58, abs=0.08)

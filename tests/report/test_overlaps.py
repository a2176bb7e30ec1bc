import shutil

import cv2
import numpy as np
from jobs import SIZE, WALL, Job
from shoots import Shot, save_shots, six_shots

import crackline
from crackline.synth import crack_shape, render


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


def test_photos_that_overlap_and_are_not_merged_flag_their_totals_while_both_have_cracks(tmp_path):
    photos, options = save_shots(tmp_path, six_shots()[:2], scaled=(0, 1))
    crackline.inspect(photos, out=(job := Job(tmp_path)).out, merge=False, **options)
    assert [row["overlaps"] for row in job.rows("inputs")] == ["b.png", "a.png"]
    assert job.rows("quantities")[0]["may_count_twice"] == "yes"
    assert "a.png and b.png seem to overlap" in (job.out / "report.html").read_text("utf-8")
    job.edit("reject", "a.png", crack_id=1)
    assert not job.rows("quantities")[0]["may_count_twice"]


def test_the_coarser_search_of_many_unmerged_photos_flags_the_two_that_overlap(tmp_path):
    def enlarged(pixels):
        return cv2.resize(pixels.view(np.uint8), None, fx=3, fy=3).view(pixels.dtype)

    rng = np.random.default_rng(0)
    walls = [render(rng, (160, 120), [crack_shape(rng, (10, 60), (150, 60), 3.0)]) for _ in range(11)]
    first, last = (Shot(None, enlarged(shot.rgb), enlarged(shot.mask)) for shot in six_shots()[:2])
    photos, options = save_shots(
        tmp_path, [first, *(Shot(None, wall.rgb, wall.mask()) for wall in walls), last], scaled=()
    )
    crackline.inspect(photos, out=(job := Job(tmp_path)).out, merge=False, **options)
    assert [row["overlaps"] for row in job.rows("inputs")] == ["m.png", *[""] * 11, "a.png"]

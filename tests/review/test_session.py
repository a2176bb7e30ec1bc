import numpy as np
import pytest
from drawn_cracks import box
from jobs import MM_PER_PX, SIZE, WALL, WIDE, broken, clicks_along

import crackline
from crackline.io.photos import read_photo, write_picture
from crackline.report.pictures import close_up, tile_file
from crackline.review.session import Request, Session
from crackline.store.folder import ResultFolder


def test_two_clicks_give_an_unscaled_photo_millimetres_and_a_grade_and_undo_takes_them_back(job):
    scaled = job.rows(source=WALL)
    job.inspect(mm_per_px=None)
    unscaled, overlay = job.rows(), read_photo(job.out / "overlays" / f"{WALL}.jpg").rgb
    assert [notice.code for notice in job.result().notices] == ["no_scale"]
    job.edit("scale", points_px=[(20, 20), (620, 20)], distance_mm=600 * MM_PER_PX)
    for name in ("length_mm", "max_width_mm", "grade"):
        assert [row[name] for row in job.rows(source=WALL)] == [row[name] for row in scaled]
    assert "no_scale" not in [notice.code for notice in job.result().notices]
    job.edit("reject", crack_id=WIDE)
    assert np.abs(read_photo(job.out / "overlays" / f"{WALL}.jpg").rgb - overlay.astype(int))[40:110].max() > 100
    job.edit("undo")
    job.edit("undo")
    assert job.rows() == unscaled
    assert np.abs(read_photo(job.out / "overlays" / f"{WALL}.jpg").rgb - overlay.astype(int)).mean() < 2
    assert job.edit("redo")["scale"]["mm_per_px"] == pytest.approx(MM_PER_PX)


def test_two_clicks_cannot_replace_a_scale_that_corrects_a_tilt(job, tmp_path):
    (tmp_path / "scales.csv").write_text(f"source,rectangle\n{WALL},0 0 300 0 300 200 0 200 100 100\n")
    job.inspect(mm_per_px=None, scales=tmp_path / "scales.csv")
    with pytest.raises(crackline.UsageError, match="tilted"):
        job.edit("scale", points_px=[(0, 0), (100, 0)], distance_mm=20)


def test_widths_read_off_the_mask_survive_a_new_scale(job):
    job.inspect(measures="plumb-line")
    before = job.result().cracks[0]
    job.edit("scale", points_px=[(0, 0), (100, 0)], distance_mm=200 * MM_PER_PX)
    after = job.result().cracks[0]
    assert (after.max_width_mm, after.length_px) == pytest.approx((2 * before.max_width_mm, before.length_px), rel=1e-3)


def test_a_large_photo_keeps_its_own_pixels_under_found_and_drawn_cracks(job, wall):
    large, mask = np.full((700, 2600, 3), 150, np.uint8), np.zeros((700, 2600), bool)
    large[:400, :640] = large[300:, 1900:2540] = wall.rgb
    mask[: SIZE[1], : SIZE[0]] = wall.mask(4)
    write_picture(job.path / "photos" / WALL, large)
    job.find(mask)
    job.edit("draw", points_px=(np.array(clicks_along(wall.cracks[3])) + np.array([1900, 300])).tolist())
    assert not (job.out / "views" / WALL / "0" / "2_0.jpg").exists()
    for crack in job.result().cracks[::4]:
        part, (x, y) = close_up(ResultFolder(job.out), WALL, (2600, 700), crack.max_width_at_px, (160, 120))
        assert np.abs(part - large[y : y + 120, x : x + 160].astype(int)).mean() < 2
        assert tile_file(ResultFolder(job.out), WALL, (x // 512, y // 512)).exists()


@pytest.mark.parametrize("fault", ["crackline.edits.cracks.outside", "crackline.review.session.view"])
def test_an_edit_is_logged_only_once_it_has_replayed(job, monkeypatch, fault):
    job.edit("note", text="damp")
    review = Session(ResultFolder(job.out), None, lambda: None)
    before, revision = job.files(), review.state(WALL)["revision"]
    monkeypatch.setattr(fault, broken)
    with pytest.raises(ValueError, match="unforeseen"):
        review.act(Request(source=WALL, revision=revision, action="exclude", points_px=box(0, 0, 99, 99).points_px))
    assert job.files() == before

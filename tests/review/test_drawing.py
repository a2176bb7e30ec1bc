"""A crack that is drawn in review measures true through every kind of stored scale, and by the present method."""

from dataclasses import replace

import numpy as np
import pytest
from jobs import WALL, Job, clicks_along
from stereo_scenes import STILL_CRACK, film, pair, still_wall, write_rig, write_video
from walls import UTM, save_tiff

import crackline
from crackline.io.photos import write_picture
from crackline.measure.reader import WidthReader
from crackline.synth.stereo import Pose

pytestmark = pytest.mark.usefixtures("dark_finder")


def redrawn(job, source, number=1, **options):
    """The rows of a crack as it was found, and as it is drawn by clicks once the found one is rejected."""
    job.inspect(masks=None, mm_per_px=None, **options)
    found, points = job.rows()[number - 1], np.array(job.result(source).cracks[number - 1].branches[0].points_px)
    job.edit("reject", source, crack_id=number)
    job.edit("draw", source, points_px=points[np.linspace(0, len(points) - 1, 6).astype(int)].tolist())
    assert job.rows()[-1]["review"] == "drawn"
    return found, job.rows()[-1]


def assert_true(row):
    assert float(row["length_mm"]) == pytest.approx(STILL_CRACK.length, rel=0.03)
    assert float(row["max_width_mm"]) == pytest.approx(STILL_CRACK.max_width, rel=0.06)


@pytest.mark.parametrize(("radius_mm", "pose"), [(-300, Pose(pitch_deg=15)), (1000, Pose(pitch_deg=35))])
def test_on_a_column_and_in_a_tunnel(tmp_path, radius_mm, pose):
    write_picture(tmp_path / "photos/a.png", np.hstack(pair(replace(still_wall(), radius_mm=radius_mm), pose)))
    _, row = redrawn(job := Job(tmp_path), "a.png", stereo=write_rig(tmp_path))
    assert_true(row)
    assert "cylinder" in job.result("a.png").scale.source


def test_two_points_cannot_replace_a_curved_scale(tmp_path):
    write_picture(tmp_path / "photos/a.png", np.hstack(pair(replace(still_wall(), radius_mm=-400))))
    (job := Job(tmp_path)).inspect(masks=None, mm_per_px=None, stereo=write_rig(tmp_path))
    with pytest.raises(crackline.UsageError, match="curved"):
        job.edit("scale", "a.png", points_px=[(0, 0), (100, 0)], distance_mm=200)


def test_on_a_video_only_the_stretch_that_has_a_scale_gives_millimetres(tmp_path):
    near = film([Pose((12 * index - 30, 0)) for index in range(6)], still_wall())
    one_eyed = [np.hstack([frame[::-1, :320]] * 2) for frame in near]
    write_video(tmp_path / "photos/a.mkv", near + one_eyed)
    (job := Job(tmp_path)).inspect(masks=None, mm_per_px=None, stereo=write_rig(tmp_path))
    numbers = {crack.length_mm is None: crack.crack_id for crack in job.result("a.mkv").cracks}
    assert_true(redrawn(job, "a.mkv", numbers[False], stereo=tmp_path / "rig.yml")[1])
    job.edit("undo", "a.mkv")
    job.edit("undo", "a.mkv")
    assert redrawn(job, "a.mkv", numbers[True], stereo=tmp_path / "rig.yml")[1]["length_mm"] == ""


def test_on_a_later_frame_of_the_papers_contact_sheet(tmp_path):
    poses = [Pose((16 * index - 160, 0), 500 + 8 * index) for index in range(20)]
    write_video(tmp_path / "photos/a.mkv", film(poses, still_wall()))
    found, row = redrawn(Job(tmp_path), "a.mkv", 2, stereo=write_rig(tmp_path), paper_chain=True)
    assert float(found["time_s"]) > 0
    assert_true(row)


def test_on_a_georeferenced_lining(tmp_path, wall):
    save_tiff(tmp_path / "photos/a.tif", wall.rgb, **UTM)
    found, row = redrawn(Job(tmp_path), "a.tif", tunnel_radius_m=0.05, start_chainage_m=100)
    assert float(row["length_mm"]) == pytest.approx(0.2 * wall.cracks[0].length, rel=0.02)
    assert [float(row[f"chainage_{end}_m"]) for end in ("from", "to")] == pytest.approx([100.006, 100.122], abs=0.002)
    assert float(row["clock_from"]) == pytest.approx(float(found["clock_from"]), abs=0.03)


def as_another_method(monkeypatch):
    """One that reads every width as double."""
    read = WidthReader.read

    def doubled(*arguments, **options):
        readings = read(*arguments, **options)
        return replace(readings, log_widths=readings.log_widths + np.log(2))

    monkeypatch.setattr(WidthReader, "name", "doubling")
    monkeypatch.setattr(WidthReader, "read", doubled)


@pytest.mark.parametrize("window_px", [None, 512])
def test_inspecting_by_another_method_measures_drawn_lines_again(tmp_path, wall, monkeypatch, window_px):
    save_tiff(tmp_path / "photos/a.tif", wall.rgb, **UTM)
    write_picture(tmp_path / "masks/a.png", np.zeros(wall.rgb.shape[:2], bool))
    job, options = Job(tmp_path), {"window_px": window_px, "mm_per_px": None}
    with monkeypatch.context() as earlier:
        as_another_method(earlier)
        job.inspect(**options)
        job.edit("draw", "a.tif", points_px=clicks_along(wall.cracks[3]))
        job.edit("gauge", "a.tif", crack_id=1, width_mm=0.5)
        job.edit("draw", "a.tif", points_px=[(60, 260), (300, 260)])  # on sound concrete
        job.edit("draw", "a.tif", points_px=clicks_along(wall.cracks[0]))
        before = job.result("a.tif")
        job.edit("undo", "a.tif")
    job.inspect(**options)
    job.edit("redo", "a.tif")
    after = job.result("a.tif")
    truth = np.array([wall.cracks[3].max_width, 0, wall.cracks[0].max_width])
    for result, expected in ((before, 2 * truth), (after, truth)):
        assert [crack.max_width_px or 0 for crack in result.cracks] == pytest.approx(expected, rel=0.1)
    assert (after.edits, after.cracks[0].gauge_mm) == (before.edits, 0.5)
    assert [c.branches[0].points_px for c in after.cracks] == [c.branches[0].points_px for c in before.cracks]
    assert "another method" not in " ".join(after.warnings)


def test_another_tone_measures_a_drawn_line_as_if_it_were_drawn_now(job, wall):
    job.edit("draw", points_px=(clicks := clicks_along(wall.cracks[3])))
    before = job.result().cracks[-1].max_width_high_px
    job.inspect(tone="camera")
    after = job.result().cracks[-1].max_width_high_px
    job.edit("undo")
    job.edit("draw", points_px=clicks)
    assert before != after == pytest.approx(job.result().cracks[-1].max_width_high_px, rel=0.02)


def test_a_line_drawn_among_the_results_of_another_method_has_a_notice(job, wall, monkeypatch):
    as_another_method(monkeypatch)
    job.edit("draw", points_px=clicks_along(wall.cracks[3]))
    assert "another method than the rest: doubling" in job.rows("inputs", WALL)[0]["message"]
    job.edit("reject", crack_id=4)
    assert "another method" not in job.rows("inputs", WALL)[0]["message"]

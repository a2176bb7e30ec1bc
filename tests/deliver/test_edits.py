from dataclasses import replace

import numpy as np
import pytest
from deliver.jobs import BORDER, FINE, MM_PER_PX, SIZE, WALL, WIDE, clicks_along, drawn

import crackline
from crackline.edits import model
from crackline.edits.matching import anchor
from crackline.edits.replay import replay
from crackline.edits.snap import snap
from crackline.grade.units import Units
from crackline.io.photos import Photo, read_photo, write_picture
from crackline.measure.cracks import assemble
from crackline.report.pictures import close_up, tile_file
from crackline.results import InputResult
from crackline.scale.plane import uniform
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape, render

BIG = (1000, 1000)
MM = uniform((1, 1), "given", 0.0).record


def replayed(cracks, *edits, scale=MM):
    return replay(InputResult(source="a", size_px=BIG, scale=scale, cracks=cracks), edits, Units())


def line(start, end, reach_px=0):
    return model.Draw(size_px=BIG, branch=drawn((start, end), mm_per_px=None).branches[0], reach_px=reach_px)


def box(left, top, right, bottom):
    return model.Exclude(size_px=BIG, points_px=[(left, top), (right, top), (right, bottom), (left, bottom)])


@pytest.mark.parametrize("width_px", [1.0, 4.0, 30.0])
def test_a_drawn_line_snaps_to_the_crack_and_is_measured(width_px):
    rng = np.random.default_rng(2)
    shape = crack_shape(rng, (40, 110), (400, 140), width_px)
    photo = Photo(render(rng, (440, 250), [shape]).rgb, tone="srgb")
    crack = assemble(1, [snap(photo, np.array(clicks_along(shape)), 10)], None)
    assert crack.length_px == pytest.approx(shape.length, rel=0.02)
    assert crack.median_width_px == pytest.approx(shape.median_width, rel=0.03, abs=0.25)


@pytest.mark.parametrize("darkness", [0, -0.8])
def test_a_line_on_sound_or_whitened_concrete_gets_no_invented_width(darkness):
    for rng in map(np.random.default_rng, range(4)):
        shape = crack_shape(rng, (30, 70), (270, 90), 4.0)
        photo = Photo(render(rng, (300, 160), [shape], darkness=darkness).rgb)
        assert snap(photo, np.array(clicks_along(shape)), 10).widths_px is None


def test_a_drawn_line_joins_what_it_meets():
    left, right = drawn(((0, 100), (300, 100))), drawn(((500, 100), (900, 100)), number=2)
    (bridged,) = replayed([left, right], line((250, 100), (490, 100), reach_px=8)).cracks
    assert (bridged.crack_id, bridged.review, bridged.junctions) == (1, "extended", 0)
    assert bridged.length_mm == pytest.approx(900, abs=1)
    (crossed,) = replayed([left], line((150, 0), (150, 300))).cracks
    assert (len(crossed.branches), crossed.junctions, crossed.length_mm) == (4, 1, pytest.approx(600, abs=1))
    assert [crack.review for crack in replayed([left], line((0, 200), (300, 200), reach_px=8)).cracks] == ["", "drawn"]


def test_an_excluded_area_cuts_cracks_and_a_gauge_reading_stays_at_its_place():
    long, inside = drawn(((0, 100), (900, 100))), drawn(((210, 150), (290, 150)), number=2)
    gauge = model.Gauge(size_px=BIG, crack=anchor(long).model_copy(update={"at_px": (50, 100)}), width_mm=2.5)
    result = replayed([long, inside], gauge, box(200, 0, 300, 900), line((0, 500), (260, 500)))
    assert [(crack.crack_id, crack.gauge_mm) for crack in result.cracks] == [(1, None), (3, 2.5), (4, None)]
    assert [crack.length_mm for crack in result.cracks] == pytest.approx([600, 200, 200], abs=2.1)


def test_a_verdict_finds_its_crack_in_pieces_but_never_takes_a_longer_one_or_a_neighbour():
    stain = drawn(((100, 100), (400, 100)))
    rejection = model.Verdict(size_px=BIG, action="reject", crack=anchor(stain))
    pieces = [drawn(((105, 102), (240, 102))), drawn(((260, 98), (410, 98)), number=2)]
    assert not replayed(pieces, rejection).cracks
    assert len(replayed([stain, drawn(((200, 105), (230, 105)), number=2)], rejection).cracks) == 1
    longer = replayed([drawn(((100, 100), (900, 100)))], rejection)
    assert len(longer.cracks) == 1 and not longer.edits[0].applied
    assert not replayed([stain], rejection.model_copy(update={"size_px": (1200, 1000)})).edits[0].applied


def test_edits_survive_another_model_and_nothing_counts_twice(job, wall):
    machine = {
        file: content for file, content in job.files().items() if file.parent.parent.name in ("records", "masks")
    }
    job.edit("reject", crack_id=BORDER)
    job.edit("gauge", crack_id=WIDE, width_mm=0.7)
    job.edit("note", crack_id=FINE, text="damp")
    job.edit("draw", points_px=clicks_along(wall.cracks[3]))
    assert [(row["crack_id"], row["review"]) for row in job.rows(source=WALL)] == [("1", ""), ("3", ""), ("4", "drawn")]
    assert machine and machine.items() <= job.files().items()

    # The next model finds the missed crack, loses the fine one, and paints with a wider brush.
    job.find(replace(wall, cracks=[wall.cracks[i] for i in (0, 1, 3)]).mask(9))
    rows = job.rows(source=WALL)
    assert [(row["gauge_mm"], row["review"]) for row in rows] == [("0.7", ""), ("", "accepted")]
    assert float(rows[1]["length_px"]) == pytest.approx(wall.cracks[3].length, rel=0.03)
    assert job.rows("inputs", WALL)[0]["unmatched_edits"] == "1"
    assert "Note on a crack: damp" in (job.out / "report.html").read_text("utf-8")


def test_edits_follow_a_renamed_photo_and_are_never_applied_to_another(job, wall):
    job.edit("reject", crack_id=WIDE)
    for folder, suffix in (("photos", ""), ("masks", ".png")):
        (job.path / folder / f"{WALL}{suffix}").rename(job.path / folder / f"moved.png{suffix}")
    job.inspect()
    assert len(job.result("moved.png").rejected) == 1
    write_picture(job.path / "photos" / "moved.png", wall.rgb // 10 * 9)
    job.inspect()
    assert len(job.result("moved.png").cracks) == 3
    assert "a file that has changed or gone: Rejected a crack" in (job.out / "report.html").read_text("utf-8")


def test_two_clicks_give_an_unscaled_photo_millimetres_and_a_grade_and_undo_takes_them_back(job):
    scaled = job.rows(source=WALL)
    job.inspect(mm_per_px=None)
    unscaled, overlay = job.rows(), read_photo(job.out / "overlays" / f"{WALL}.jpg").rgb
    job.edit("scale", points_px=[(20, 20), (620, 20)], distance_mm=600 * MM_PER_PX)
    for name in ("length_mm", "max_width_mm", "grade"):
        assert [row[name] for row in job.rows(source=WALL)] == [row[name] for row in scaled]
    assert not any("No scale" in warning for warning in job.result().warnings)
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


def test_a_damaged_log_is_refused_and_not_passed_over(job):
    job.edit("reject", crack_id=WIDE)
    log = next((job.out / "edits").iterdir())
    log.write_bytes(log.read_bytes()[:-20])
    with pytest.raises(crackline.UsageError, match=f"{log.name} is damaged"):
        crackline.load(job.out)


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

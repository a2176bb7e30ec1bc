"""What lies on or beside a crack is not its width, and a crack that truly opens is."""

import csv

import numpy as np
import pytest
from drawing import mask_of, measured, ray, scene_of, stroke, wavy_scene
from hazards import KINDS, hazard_scene, is_right
from PIL import Image
from scipy.ndimage import gaussian_filter

import crackline
from crackline.geometry import heading
from crackline.grade.left_out import left_out
from crackline.io.photos import FLASH_TAG, Photo, read_photo
from crackline.measure import measure
from crackline.notices import MarksLeftOut
from crackline.synth import Camera, crack_shape, render
from crackline.synth.cracks import mesh_shape
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete, paint, shade
from crackline.trace import trace


def widest(cracks):
    return max(cracks, key=lambda crack: crack.max_width_px or 0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_maximum_is_the_opening(kind):
    rng = np.random.default_rng(11)
    scenes = [hazard_scene(rng, kind, width) for width in np.geomspace(1.5, 5, 8)]
    cracks = [widest(measure(Photo(scene.rgb, tone=scene.tone), trace(scene.mask(7)))) for scene in scenes]
    assert sum(map(is_right, [kind] * 8, scenes, cracks)) >= 7


def test_another_renderers_hazards(data):
    folder = data / "faults/widths"
    inputs = crackline.inspect(folder, tone="srgb", merge=False).inputs
    results = {result.source: result.cracks for result in inputs}
    for row in csv.DictReader((folder / "truth.csv").read_text().splitlines()):
        crack, truth = widest(results[row["source"]]), float(row["max_width_px"])
        if row["source"] == "smear.png":
            assert (crack.max_width_low_px or 0) <= truth <= (crack.max_width_high_px or np.inf)
        else:
            assert crack.max_width_px == pytest.approx(truth, rel=0.25), row["source"]
    assert sum(c.length_px for c in results["pen.png"]) == pytest.approx(results["plain.png"][0].length_px, rel=0.03)
    assert [each.source for each in inputs if MarksLeftOut(crack_ids="1") in each.notices] == ["pen.png"]


@pytest.mark.parametrize(("angle", "ink"), [(25, 0.3), (60, 0.4), (90, np.array([0.1, 0.2, 0.8]))])
def test_a_pen_stroke_under_the_mask_is_no_branch(angle, ink):
    rng = np.random.default_rng(angle)
    crack = crack_shape(rng, (40, 200), (460, 200), 2.5)
    pen = ray(crack.strokes[0].points[210] - 90 * heading(angle), angle, 180, 8)
    wall = concrete(rng, (500, 400))
    shade(wall, coverage([pen], (500, 400)), ink)
    scene = render(rng, (500, 400), [crack], wall=wall)
    (found,) = measured(scene.rgb, scene.mask(4) | mask_of([pen], (500, 400)))
    assert found.length_px == pytest.approx(crack.length, rel=0.02)
    assert (len(found.branches), found.junctions) == (1, 0)
    assert "pen or stain" in [stretch.reason for stretch in left_out(found)]
    assert found.max_width_px == pytest.approx(crack.max_width, rel=0.25)


@pytest.mark.parametrize("pen_px", [8, 16])
@pytest.mark.parametrize("marked_px", [(0, 30), (-25, 25)], ids=["one side", "both"])
def test_a_stub_on_a_black_tick_across_a_thin_crack_does_not_give_its_width(pen_px, marked_px):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        crack, angle = crack_shape(rng, (40, 200), (460, 200), 2), rng.uniform(50, 130)
        middle, wall = crack.strokes[0].points[210], concrete(rng, (500, 400))
        shade(wall, coverage([ray(middle - 55 * heading(angle), angle, 110, pen_px)], (500, 400)), 0.04)
        scene = render(rng, (500, 400), [crack], wall=wall)
        stub = stroke(*middle + np.outer(marked_px, heading(angle)), width=5)
        (found,) = measured(scene.rgb, scene.mask(4) | mask_of([stub], (500, 400)))
        assert found.max_width_px == pytest.approx(crack.max_width, rel=0.3)


def test_a_short_branch_that_is_truly_far_wider_than_its_crack_stays_inside_the_interval():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        trunk = crack_shape(rng, (40, 200), (460, 200), 2)
        root = trunk.strokes[0].points[210]
        branch = crack_shape(rng, root, root + 60 * heading(80), 8, taper=False)
        scene = render(rng, (500, 400), [trunk, branch])
        (found,) = measured(scene.rgb, scene.mask(4))
        assert found.max_width_high_px >= 0.9 * branch.median_width


def test_a_dark_blue_pen_that_skips_gives_no_width():
    ratios = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        crack, angle = crack_shape(rng, (40, 200), (460, 200), 1.5), rng.uniform(40, 140)
        pen = ray(crack.strokes[0].points[210] - 50 * heading(angle), angle, 100, 7)
        wall, inked = concrete(rng, (500, 400)), gaussian_filter(rng.normal(size=(400, 500)), 2) > -0.1
        shade(wall, coverage([pen], (500, 400)) * inked, np.array([0.06, 0.07, 0.25]))
        scene = render(rng, (500, 400), [crack], wall=wall)
        cracks = measured(scene.rgb, scene.mask(4) | mask_of([pen], (500, 400)))
        ratios.append(widest(cracks).max_width_px / crack.max_width)
    assert max(ratios) < 1.4


@pytest.mark.parametrize("past_px", [15, 40])
@pytest.mark.parametrize("width", [1.5, 5])
def test_the_line_ends_where_the_crack_does(past_px, width):
    scene = scene_of([ray(np.array([110.0, 300.0]), 20, 300, width)])
    (crack,) = measured(scene.rgb, mask_of([ray(np.array([110.0, 300.0]), 20, 300 + past_px, 6)]))
    assert crack.length_px == pytest.approx(300, abs=3)


@pytest.mark.parametrize("dark", [[(50, 110)], [(50, 110), (390, 450)]])
def test_a_crack_that_is_mostly_white_keeps_its_length_and_is_not_passed(dark):
    wall, whole = concrete(np.random.default_rng(1), (500, 200)), stroke((50, 100), (450, 100), width=6)
    shade(wall, coverage([stroke((110, 100), (390, 100), width=8)], (500, 200)), 1.8)
    scene = scene_of([stroke((a, 100), (b, 100), width=1) for a, b in dark], (500, 200), wall=wall)
    options = {"mm_per_px": 0.1, "standard": "en1992:XC3", "tone": "srgb"}
    (crack,) = crackline.inspect(scene.rgb, masks=mask_of([whole], (500, 200)), **options).cracks
    assert crack.length_px == pytest.approx(400, rel=0.02)
    assert crack.grade == "not graded"


@pytest.mark.parametrize("exposure", [3.5, 5])
def test_on_a_blown_out_wall_the_interval_reaches_the_truth(exposure):
    scene = wavy_scene(4, wall=exposure * concrete(np.random.default_rng(1), (320, 240)), darkness=0.93)
    (crack,) = measure(Photo(scene.rgb), trace(scene.mask(6)))
    assert crack.max_width_high_px >= scene.cracks[0].max_width


@pytest.mark.parametrize(("wide", "length"), [(6, 25), (12, 45), (12, 120)])
def test_a_hairline_that_opens_abruptly_is_as_wide_as_that(wide, length):
    line = stroke((50, 100), (450, 130), width=1.5)
    line.widths[180 : 180 + length] = wide
    scene = scene_of([line], (500, 230))
    assert measured(scene.rgb, scene.mask(5))[0].max_width_px == pytest.approx(wide, rel=0.15)


def test_a_grey_crack_in_a_coloured_wall_is_no_pen():
    rng = np.random.default_rng(6)
    crack, wall = crack_shape(rng, (30, 120), (370, 90), 9), concrete(rng, (400, 220)) * np.float32([1.6, 0.5, 0.08])
    paint(wall, coverage(crack.strokes, (400, 220)), 0.01)
    (found,) = measured(render(rng, (400, 220), [], wall=wall).rgb, mask_of(crack.strokes, (400, 220)))
    assert found.median_width_px == pytest.approx(crack.median_width, rel=0.08)


def test_a_bulge_grows_into_the_maximum_smoothly():
    maxima = []
    for length in range(4, 50, 2):
        line = stroke((50, 100), (350, 130), width=3)
        line.widths[140 : 140 + length] = 7
        scene = scene_of([line], (400, 230))
        maxima.append(measured(scene.rgb, scene.mask(9))[0].max_width_px)
    assert (maxima[0], maxima[-1]) == pytest.approx((3, 7), rel=0.12)
    assert np.abs(np.diff(np.log(maxima))).max() < 0.5 * np.log(7 / 3)


def test_the_widest_stretch_is_found_between_junctions():
    trunk = stroke((40, 200), (460, 200), width=3)
    trunk.widths[180:240] = 7
    twigs = [ray(np.array([x, 200.0]), angle, 90, 2) for x, angle in ((222, 80), (240, -70), (258, 100), (277, -95))]
    scene = scene_of([trunk, *twigs])
    (crack,) = measured(scene.rgb, scene.mask(4))
    assert crack.max_width_px == pytest.approx(7, rel=0.08)
    assert 220 < crack.max_width_at_px[0] < 280


def test_the_junctions_of_a_mesh_are_not_its_maximum():
    rng = np.random.default_rng(3)
    scene = render(rng, (400, 400), [mesh_shape(rng, (400, 400), 45, 3)])
    assert widest(measured(scene.rgb, scene.mask(4))).max_width_px == pytest.approx(3.6, rel=0.2)


def test_blur_is_judged_across_the_crack():
    line = stroke((50, 100), (350, 100), width=3)
    along, across = (
        measured(scene_of([line], (400, 200), camera=Camera(smear_px=smear)).rgb, mask_of([line], (400, 200)))[0]
        for smear in ((12.0, 0.0), (0.0, 12.0))
    )
    assert along.max_width_px == pytest.approx(3, rel=0.12)
    assert across.width_quality != "resolved"
    assert (across.max_width_low_px or 0) <= 3 <= (across.max_width_high_px or np.inf)


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.transpose, lambda plane: plane[3:, 3:]])
def test_a_turn_a_mirror_or_a_crop_changes_nothing(move):
    scene = hazard_scene(np.random.default_rng(4), "pores", 3)
    moved = np.dstack([move(plane) for plane in scene.rgb.transpose(2, 0, 1)])
    (before,), (after,) = measured(scene.rgb, scene.mask(7)), measured(moved, move(scene.mask(7)))
    for figure in ("length_px", "median_width_px", "max_width_px"):
        assert getattr(after, figure) == pytest.approx(getattr(before, figure), rel=0.02)


def test_a_cameras_contrast_is_not_taken_for_width():
    scene = wavy_scene(1.5, camera=Camera(contrast=1.8, sharpening=0.5))
    as_camera, as_srgb = (measure(Photo(scene.rgb, tone=tone), trace(scene.mask(5)))[0] for tone in ("camera", "srgb"))
    assert as_camera.max_width_low_px < scene.cracks[0].max_width < as_camera.max_width_high_px
    assert as_srgb.median_width_px > 1.15 * as_camera.median_width_px


def test_a_photo_whose_flash_fired_allows_for_a_pale_inside(tmp_path):
    scene = wavy_scene(2, darkness=0.35, camera=Camera(contrast=1.5))
    cracks = []
    for flash in (0x18, 0x19):  # automatic, and fired in the second
        exif = Image.Exif()
        exif.get_ifd(0x8769)[FLASH_TAG] = flash
        Image.fromarray(scene.rgb).save(file := tmp_path / f"{flash}.jpg", exif=exif, quality=95)
        cracks += measure(read_photo(file), trace(scene.mask(5)))
    unfired, fired = (crack.max_width_high_px for crack in cracks)
    assert unfired < scene.cracks[0].max_width < fired


def test_not_knowing_the_curve_widens_the_interval():
    scene = wavy_scene(1.5)
    unknown, known = (measure(Photo(scene.rgb, tone=tone), trace(scene.mask(5)))[0] for tone in ("camera", "srgb"))
    assert unknown.max_width_high_px / unknown.max_width_px > 1.1 * known.max_width_high_px / known.max_width_px

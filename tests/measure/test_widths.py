import cv2
import numpy as np
import pytest
from drawing import mask_of, measured, ray, scene_of, stroke, wavy_scene
from widths import rendered_errors, slab_widths_px

from crackline.io.colour import to_linear, to_srgb
from crackline.io.photos import Photo
from crackline.measure import measure
from crackline.papers.stereo.studies.widths import study_scene
from crackline.scale.plane import uniform
from crackline.synth import Camera, Stroke
from crackline.trace import trace

MIDDLE = np.array([250.0, 250.0])


def with_spots(rgb, spots, diameter):
    """Dark voids, blurred like the rest of the picture."""
    cover = np.zeros(rgb.shape[:2], np.float32)
    for spot in spots:
        cv2.circle(cover, np.round(spot).astype(int), diameter // 2, 1, -1)
    return to_srgb(to_linear(rgb) * (1 - 0.85 * cv2.GaussianBlur(cover, (0, 0), 0.7))[..., None]), cover > 0


@pytest.mark.parametrize(("width", "brush", "tolerance"), [(2.5, 10, 0.2), (6, 30, 0.15), (14, 3, 0.3), (80, 84, 2)])
def test_the_width_is_the_cracks_and_not_the_masks(width, brush, tolerance):
    line = ray(np.array([60.0, 350.0]), 25, 400, width)
    (crack,) = measured(scene_of([line]).rgb, mask_of([Stroke.uniform(line.points, brush)]))
    assert crack.median_width_px == pytest.approx(width, abs=tolerance)
    assert crack.max_width_low_px < width < crack.max_width_high_px
    assert crack.length_px == pytest.approx(400, rel=0.01)


def test_a_mask_that_lies_beside_the_crack_is_moved_onto_it():
    line = stroke((50, 200), (450, 200), width=3)
    (crack,) = measured(scene_of([line]).rgb, mask_of([line.shifted(np.array([0, 4]))]))
    assert np.abs(np.array(crack.branches[0].points_px)[:, 1] - 200).mean() < 0.15
    assert crack.median_width_px == pytest.approx(3, rel=0.06)


@pytest.mark.parametrize("void_on", [0, 1, 2])
def test_neither_a_void_nor_a_junction_is_the_maximum(void_on):
    arms = [ray(MIDDLE, angle, 200, width) for angle, width in ((40, 3), (130, 5), (270, 8))]
    rgb, void = with_spots(scene_of(arms).rgb, [arms[void_on].points[110]], 15)
    (crack,) = measured(rgb, mask_of([arm.widened(by=2) for arm in arms]) | void)
    assert sorted(branch.median_width_px for branch in crack.branches) == pytest.approx([3, 5, 8], rel=0.05, abs=0.2)
    assert crack.max_width_px == pytest.approx(8, rel=0.04)
    assert crack.max_width_at_px[1] > 255


@pytest.mark.parametrize(("narrow", "wide", "length"), [(4, 10, 30), (1.5, 4, 20), (10, 20, 50)])
def test_a_real_widening_is_kept_and_located(narrow, wide, length):
    line = stroke((50, 200), (450, 200), width=narrow)
    line.widths[250 : 250 + length] = wide
    scene = scene_of([line])
    (crack,) = measured(scene.rgb, scene.mask(9, 4))
    assert crack.max_width_px == pytest.approx(wide, rel=0.06, abs=0.3)
    assert 300 <= crack.max_width_at_px[0] <= 300 + length


def test_specks_near_a_crack_do_not_change_it():
    scene = wavy_scene(4, (500, 400))
    rng = np.random.default_rng(1)
    spots = rng.choice(scene.cracks[0].strokes[0].points, 50) + rng.uniform(-20, 20, (50, 2))
    (before,), (after,) = (measured(rgb, scene.mask(9)) for rgb in (scene.rgb, with_spots(scene.rgb, spots, 3)[0]))
    assert after.median_width_px == pytest.approx(before.median_width_px, rel=0.02)
    assert after.max_width_px == pytest.approx(before.max_width_px, rel=0.02)


@pytest.mark.parametrize("darkness", [-1.0, -0.4, 0.0])
def test_a_light_or_invisible_crack_gets_no_width(darkness):
    scene = wavy_scene(4, darkness=darkness, camera=Camera(sharpening=0.8 if darkness else 0))
    (crack,) = measured(scene.rgb, scene.mask(8), uniform((0.1, 0.1), "", 0))
    assert (crack.median_width_px, crack.max_width_mm, crack.width_quality) == (None, None, "not measurable")
    assert crack.length_px == pytest.approx(scene.cracks[0].length, rel=0.03)


@pytest.mark.parametrize(("width", "quality"), [(0.5, "below resolution"), (1.5, "estimated"), (6, "resolved")])
def test_each_width_says_how_it_was_had(width, quality):
    scene = scene_of([stroke((50, 200), (450, 260), width=width)])
    (crack,) = measured(scene.rgb, scene.mask(9))
    assert crack.width_quality == quality
    assert crack.max_width_low_px < width < crack.max_width_high_px
    assert (crack.max_width_high_px > 1.25 * crack.max_width_px) == (quality != "resolved")


def test_an_edge_and_a_stain_get_no_width():
    light = to_linear(scene_of([]).rgb)
    light[:100] *= 0.3
    rgb, _ = with_spots(to_srgb(light), [(250, 300)], 90)
    cracks = measured(rgb, mask_of([stroke((50, 100), (450, 100), width=9), stroke((210, 300), (290, 300), width=20)]))
    assert [crack.max_width_px for crack in cracks] == [None, None]


def test_what_is_not_surface_is_not_taken_for_background():
    scene = scene_of([stroke((50, 200), (450, 200), width=4)])
    surface = np.ones((500, 500), bool)
    surface[208:] = False
    (crack,) = measure(Photo(scene.rgb * surface[..., None], surface, tone="srgb"), trace(scene.mask(6)))
    assert crack.median_width_px == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("width", [1, 3, 8])
def test_a_dim_picture_reads_the_same(width):
    """As when 11 bits are taken for 12. Under the sRGB tone, halved levels are not quite halved light."""
    scene = wavy_scene(width)
    for tone, tolerance in (("camera", 0.02), ("srgb", 0.08)):
        bright, dim = (
            measure(Photo((gain * scene.rgb).round().astype(np.uint8), tone=tone), trace(scene.mask(5, 4)))[0]
            for gain in (1.0, 0.5)
        )
        assert dim.max_width_px == pytest.approx(bright.max_width_px, rel=tolerance)


def test_unequal_pixels_give_the_width_square_to_the_crack_on_the_surface():
    scene = scene_of([ray(np.array([100.0, 400.0]), 45, 400, 6)])
    (crack,) = measured(scene.rgb, scene.mask(8), uniform((0.1, 0.3), "", 0))
    per_px_along = np.hypot(0.1, 0.3) / np.sqrt(2)
    assert crack.length_mm == pytest.approx(400 * per_px_along, rel=0.005)
    assert crack.median_width_mm == pytest.approx(6 * 0.1 * 0.3 / per_px_along, rel=0.03)
    assert crack.angle_deg == pytest.approx(np.degrees(np.arctan(3)), abs=0.3)


def test_the_scales_uncertainty_widens_the_interval():
    scene = wavy_scene(8)
    exact, rough = (measured(scene.rgb, scene.mask(9), uniform((1, 1), "", sd))[0] for sd in (0, 0.1))
    own = exact.max_width_high_mm - exact.max_width_mm
    assert rough.max_width_high_mm - rough.max_width_mm == pytest.approx(
        np.hypot(own, 0.1645 * exact.max_width_mm), abs=1e-3
    )


@pytest.mark.parametrize("kind", ["plain", "sharpened", "dust-filled"])
def test_the_interval_mostly_holds_the_truth(kind):
    rng = np.random.default_rng(5)
    held = 0
    for width in np.geomspace(0.6, 14, 12):
        scene = study_scene(rng, kind, width)
        crack = measure(Photo(scene.rgb, tone=scene.tone), trace(scene.mask(9, 4)))[0]
        held += crack.max_width_low_px <= scene.cracks[0].max_width <= crack.max_width_high_px
    assert held >= 9  # a true 90% interval does worse 3 times in 100


def test_another_renderers_cracks(data):
    thin, wide = rendered_errors(data).values()
    for errors, median, maximum, half_width in ((wide, 3, 4, 15), (thin, 12, 25, 60)):
        assert errors["median_width %"] <= median
        assert errors["max_width %"] <= maximum
        assert errors["half-width %"] <= half_width
        assert errors["length %"] <= 1
        assert errors["angle °"] <= 0.5
    assert (thin["held %"] + wide["held %"]) / 2 >= 85


def test_real_cracks_keep_their_width_when_shrunk(data):
    for full_size, quarter, eighth in (widths.values() for widths in slab_widths_px(data).values()):
        assert [quarter, eighth] == pytest.approx([full_size] * 2, rel=0.1)


@pytest.mark.parametrize(("angle", "tolerance"), [(6, 0.15), (12, 0.07), (25, 0.07)])
def test_an_acute_fork_is_not_the_maximum(angle, tolerance):
    fork = np.array([200.0, 250.0])
    scene = scene_of([ray(fork, 180, 180, 4), ray(fork, angle / 2, 280, 4), ray(fork, -angle / 2, 280, 4)])
    assert measured(scene.rgb, scene.mask(7))[0].max_width_px == pytest.approx(4, rel=tolerance)


@pytest.mark.parametrize("shadow", ["edge", "band", "alongside"])
def test_a_shadow_does_not_widen_a_crack(shadow):
    scene = scene_of([stroke((50, 200), (450, 280), width=2)])
    y, x = np.mgrid[:500, :500]
    shaded = {"edge": y > 240, "band": abs(y - 240 + 0.3 * (x - 250)) < 15, "alongside": y > 194 + 0.2 * x}[shadow]
    (crack,) = measured(to_srgb(to_linear(scene.rgb) * np.where(shaded, 0.4, 1)[..., None]), scene.mask(5))
    assert crack.max_width_px == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(("width", "apart"), [(5, 12), (8, 14), (8, 20)])
def test_close_neighbours_keep_their_own_widths(width, apart):
    scene = scene_of([stroke((50, 200 + shift), (450, 270 + shift), width=width) for shift in (0, apart)])
    assert [crack.median_width_px for crack in measured(scene.rgb, scene.mask(margin_px=1))] == pytest.approx(
        [width] * 2, rel=0.08
    )


def test_a_trunk_between_close_side_cracks_is_still_the_maximum():
    scene = scene_of(
        [
            stroke((100, 200), (316, 200), width=8),
            *(stroke((x, 200), (x + 5, 245), width=2) for x in range(100, 317, 18)),
        ]
    )
    assert measured(scene.rgb, scene.mask(margin_px=3))[0].max_width_px == pytest.approx(8, rel=0.06)

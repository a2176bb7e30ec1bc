import cv2
import numpy as np
import pytest
from drawing import wavy_scene
from finding import straight_scene
from hypothesis import given
from hypothesis import strategies as st

import crackline
from crackline.evaluate.scores import count
from crackline.find.decide import Level
from crackline.find.marks import opinions
from crackline.find.second_look import look_again
from crackline.find.unet import UNetFinder
from crackline.find.views import own_view
from crackline.io.photos import Photo
from crackline.skeleton import thin
from crackline.synth import crack_shape, lookalikes, render
from crackline.synth.surfaces import concrete
from crackline.tiling import tiles
from crackline.trace import trace


@pytest.fixture(scope="module")
def finder():
    return UNetFinder()


@given(st.integers(1, 700), st.integers(1, 700), st.integers(16, 400))
def test_tile_cores_cover_each_pixel_once(width, height, core_px):
    covered = np.zeros((height, width), int)
    for tile in tiles((width, height), core_px, 32):
        covered[tile.window][tile.core_in_window] += 1
        assert tile.window[0].start % 16 == tile.window[1].start % 16 == 0
    assert (covered == 1).all()


@pytest.mark.parametrize(
    ("kind", "width_px"), [("alone", 1.5), ("alone", 5), ("grid", 1.5), ("grid", 5), ("shadow-edge", 5)]
)
def test_a_straight_rough_crack_is_found(finder, kind, width_px):
    scene = straight_scene(np.random.default_rng(0), kind, width_px)
    assert count(finder.find(Photo(scene.rgb)).mask, scene.mask()).line_recall >= 0.85


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.flipud, lambda plane: np.rot90(plane, 2).swapaxes(0, 1)])
def test_a_turned_picture_has_the_turned_mask(finder, move):
    """Even for a line so faint that it is only partly found."""
    rgb = wavy_scene(0.35, (333, 250)).rgb
    before, after = (finder.find(Photo(np.ascontiguousarray(picture))) for picture in (rgb, move(rgb)))
    assert before.mask.any()
    assert np.array_equal(move(before.mask), after.mask)
    assert np.array_equal(move(before.probability), after.probability)
    assert np.array_equal(move(before.candidates), after.candidates)


def test_a_cropped_picture_meets_the_network_on_the_same_grid():
    rgb = wavy_scene(3).rgb
    whole, cropped = (own_view(part).applied(part) for part in (rgb, np.ascontiguousarray(rgb[3:-5, 7:-2])))
    middle = cropped[100:140, 100:140]
    *_, corner, _ = cv2.minMaxLoc(cv2.matchTemplate(whole, middle, cv2.TM_SQDIFF))
    assert np.mod(corner, 64).tolist() == [100 % 64] * 2


def test_tiled_agrees_with_whole():
    rng = np.random.default_rng(0)
    cracks = [crack_shape(rng, (20, 90), (980, 330), 1.5), crack_shape(rng, (30, 700), (960, 480), 7)]
    photo = Photo(render(rng, (1000, 760), cracks).rgb)
    whole, tiled = (UNetFinder(tile_px=side).find(photo).mask for side in (2048, 256))
    assert count(tiled, whole).f1 >= 0.99
    assert len(trace(tiled)) == len(trace(whole)) == 2


@pytest.mark.parametrize("size", [(96, 96), (129, 257)])
def test_small_and_odd_sizes(finder, size):
    scene = wavy_scene(3, size)
    mask = finder.find(Photo(scene.rgb)).mask
    assert mask.shape == size[::-1]
    assert count(mask, scene.mask()).line_recall > 0.8


def test_a_2_px_crack_in_a_24_megapixel_photo():
    rng = np.random.default_rng(1)
    strip = render(rng, (6000, 800), [crack_shape(rng, (200, 500), (5800, 300), 2)])
    rgb = cv2.copyMakeBorder(strip.rgb, 1600, 1600, 0, 0, cv2.BORDER_REPLICATE)
    inspection = crackline.inspect(rgb)
    assert count(inspection.mask()[1600:2400], strip.mask()).line_recall >= 0.95
    assert inspection.cracks[0].length_px == pytest.approx(strip.cracks[0].length, rel=0.05)


def test_an_80_px_crack():
    scene = wavy_scene(80, (2600, 1600))
    (crack,) = crackline.inspect(scene.rgb, tone="srgb").cracks
    assert crack.length_px == pytest.approx(scene.cracks[0].length, rel=0.05)
    assert crack.median_width_px == pytest.approx(scene.cracks[0].median_width, rel=0.03)


def test_formwork_a_cable_a_shadow_and_chalk_are_seldom_cracks(finder):
    """Each wall holds over 1,500 px of such lines."""
    false_px = []
    for rng in map(np.random.default_rng, range(16)):
        wall = concrete(rng, (640, 480))
        for draw in (lookalikes.joint, lookalikes.cable, lookalikes.twig_shadow, lookalikes.chalk):
            draw(rng, wall)
        false_px.append(len(thin(finder.find(Photo(render(rng, (640, 480), [], wall=wall).rgb)).mask)))
    assert np.count_nonzero(false_px) <= 8
    assert np.mean(false_px) < 200


def test_a_doubtful_line_is_looked_at_from_four_sides_unless_its_verdict_is_settled():
    rgb, verdicts = np.zeros((200, 1300, 3), np.uint8), np.zeros((200, 1300), np.uint8)
    rgb[50:53, 20:120], rgb[150:153, 200:280], rgb[50:53, 400:500], rgb[90:93, 1100:1300] = 100, 250, 90, 100
    rgb[150:153, 600:700] = 80
    verdicts[rgb[..., 0] >= 100], verdicts[rgb[..., 0] == 80] = 128, 250
    seen = []

    def segment(view):
        seen.append(view.shape[:2])
        return view[..., 0] * 2, view[..., 0] * 2

    level = Level(rgb, rgb[..., 0].copy(), rgb[..., 0].copy())
    look_again(level, segment, verdicts)
    expected = np.where(rgb[..., 0] == 100, (100 + 3 * 200) / 4, rgb[..., 0])
    assert np.array_equal(level.near, expected) and np.array_equal(level.body, expected)
    assert len(seen) == 2 * 3


def test_no_close_up_is_judged_twice():
    rgb, counts, said = np.arange(4, dtype=np.uint8).repeat(2400).reshape(80, 40, 3), [], {}
    places = np.array([(20, row, 0.0) for row in (10, 30, 50, 70)])

    def judge(batch):
        counts.append(len(batch))
        return batch[:, 32, 64, 0] / 2

    answers = [opinions(rgb, places[chosen], judge, said).tolist() for chosen in ([0, 1], [3, 1, 2], [2])]
    assert answers == [[0, 0.5], [1.5, 0.5, 1], [1]]
    assert counts == [2, 2]


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(crackline.UsageError, match="not a model folder"):
        UNetFinder(tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_two_cracks_in_line_with_sound_concrete_between_are_not_drawn_as_one(finder, seed):
    rng = np.random.default_rng(seed)
    cracks = [crack_shape(rng, (30, 180), (420, 200), 3.0), crack_shape(rng, (480, 203), (870, 220), 6.0)]
    mask = finder.find(Photo(render(rng, (900, 400), cracks).rgb)).mask
    assert mask[:, 400].any() and mask[:, 500].any() and not mask[:, 440:460].any()

import re

import cv2
import numpy as np
import pytest
from drawing import angle_between
from scipy.spatial.distance import pdist

import crackline
from crackline.geometry import project
from crackline.io.photos import Photo, photo_from_array
from crackline.scale.choice import scale_for
from crackline.scale.marker import CARD, DICTIONARY, covered, find_markers, from_markers
from crackline.scale.marker_sheet import PX_PER_MM, marker_sheet
from crackline.synth import Camera, Sticker, crack_shape, render

MM_PER_PX = 0.5


@pytest.fixture(scope="module")
def page():
    return np.asarray(marker_sheet(60).reduce(4))


def card(page):
    left, top, right, bottom = (
        round(PX_PER_MM / 4 * (origin + 60 * edge)) for origin, edge in zip((75, 30) * 2, CARD, strict=True)
    )
    return page[top:bottom, left:right]


def photographed(grey, shrunk=1.0, **view):
    rng = np.random.default_rng(3)
    sticker = Sticker(grey, (90, 120), shrunk * grey.shape[1] * 4 / PX_PER_MM / MM_PER_PX)
    crack = crack_shape(rng, (580, 600), (840, 150), 5)
    return render(rng, (900, 760), [crack], stickers=[sticker], camera=Camera(jpeg_quality=90), **view)


@pytest.mark.parametrize(
    ("tilt", "axis", "turns"), [(0, 0, 0), (20, 90, 1), (40, 90, 0), (-40, 90, 2), (40, 0, 3), (40, 50, 0)]
)
def test_a_tilted_target_gives_true_millimetres(page, tilt, axis, turns):
    scene = photographed(np.rot90(card(page), turns).copy(), tilt_deg=tilt, tilt_axis_deg=axis)
    result = crackline.inspect(scene.rgb, masks=scene.mask(9), marker_mm=60, tone="srgb").inputs[0]
    (crack,), truth = result.cracks, scene.cracks[0]
    assert crack.length_mm == pytest.approx(truth.length * MM_PER_PX, rel=0.015)
    assert crack.median_width_mm == pytest.approx(truth.median_width * MM_PER_PX, rel=0.05)
    assert result.scale.source == "ArUco target"
    if axis in (0, 90):  # about any other axis, the wall's horizontal is not the picture's
        assert angle_between(crack.angle_deg, truth.angle_deg) < 1


def test_a_sheet_printed_small_is_corrected_by_its_ruler(page):
    scene = photographed(card(page), shrunk=0.94)
    (crack,) = crackline.inspect(scene.rgb, masks=scene.mask(9), marker_mm=60, ruler_mm=94).cracks
    assert crack.length_mm == pytest.approx(scene.cracks[0].length * MM_PER_PX, rel=0.01)


@pytest.mark.parametrize("cut_out", [True, False])
def test_a_target_is_never_a_crack_even_without_a_scale(page, cut_out):
    scene = photographed(card(page) if cut_out else page, tilt_deg=15)
    every_dark_pixel = (scene.rgb[..., 1] < 90) | scene.mask(5)
    result = crackline.inspect(scene.rgb, masks=every_dark_pixel).inputs[0]
    assert len(result.cracks) == 1
    assert "--marker-mm was not given" in result.warnings[0]


def test_a_white_panel_behind_the_target_is_still_inspected(page):
    panel = np.full((1500, 2000), 255, np.uint8)
    panel[50 : 50 + card(page).shape[0], 50 : 50 + card(page).shape[1]] = card(page)
    scene = photographed(panel)
    mask = np.zeros(scene.rgb.shape[:2], bool)
    mask[450:455, 150:600] = True
    assert crackline.inspect(scene.rgb, masks=mask).mask().sum() == mask.sum()


def test_the_sheet_prints_at_true_size(cli, tmp_path):
    assert cli("marker", "--out", tmp_path / "sheet.pdf")[0] == 0
    assert cli("marker", "--out", tmp_path / "sheet.pdf")[0] == 2
    box = (tmp_path / "sheet.pdf").read_bytes().split(b"/MediaBox [")[1].split(b"]")[0]
    assert [float(points) / 72 * 25.4 for points in box.split()] == pytest.approx([0, 0, 210, 279])
    ink = np.asarray(marker_sheet(50)) == 0
    assert np.ptp(np.flatnonzero(ink[40 * PX_PER_MM])) + 1 == 50 * PX_PER_MM
    assert np.ptp(np.flatnonzero(ink[237 * PX_PER_MM])) / PX_PER_MM == pytest.approx(100, abs=0.2)


@pytest.mark.parametrize(
    "family", [name for name in dir(cv2.aruco) if name.startswith("DICT_") and not re.search(r"_(100|250)$|\dH", name)]
)
def test_a_target_of_any_family(family):
    square = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, family)), 17, 504)
    grey = cv2.resize(np.pad(square, 216, constant_values=255), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    photo = photo_from_array(grey)
    markers = find_markers(photo)
    assert len(markers) == 1
    assert from_markers(photo, markers, 63, None).record.mm_per_px == pytest.approx(0.5, rel=0.005)


@pytest.mark.parametrize(("tilt", "axis"), [(0, 0), (35, 90), (-40, 30)])
def test_a_target_of_unknown_size_corrects_the_tilt_of_a_square_on_scale(page, tilt, axis):
    scene = photographed(card(page), tilt_deg=tilt, tilt_axis_deg=axis)
    photo, on_wall = Photo(scene.rgb), np.array([[300, 300], [600, 420], [250, 500], [500, 600]])
    seen, true_mm = project(scene.wall_to_picture, on_wall), pdist(on_wall) * MM_PER_PX
    for choice in ({"mm_per_px": (MM_PER_PX,) * 2}, {"two_points": (*seen[:2].ravel(), true_mm[0])}):
        scale = scale_for(choice, photo, find_markers(photo), None)
        np.testing.assert_allclose(pdist(scale.to_surface(seen)), true_mm, rtol=0.02)
        assert (scale.record.tilt_deg is None) == (tilt == 0)


def test_a_large_card_is_covered_out_to_its_corners():
    square = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 336)
    grey = np.pad(np.pad(square, 64, constant_values=235), 100, constant_values=140)
    photo = Photo(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    assert covered(photo, find_markers(photo))[97:-97, 97:-97].all()

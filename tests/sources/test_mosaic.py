"""A mosaic's layout, its odd samples, and masks beside it, must not change what is found."""

import sys

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image
from walls import UTM, long_wall, save_tiff

import crackline
from crackline.io import tiff
from crackline.notices import GeoExtraMissing, NoSurface
from crackline.scale.stored import shape_of

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def line_across():
    """1200 x 64, with a dark line from x 50 to 1150."""
    grey = np.full((64, 1200), 170, np.uint8)
    grey[30:33, 50:1150] = 40
    return grey


def test_a_crack_whose_core_is_as_black_as_no_data_is_one_crack_with_its_width(tmp_path):
    x = np.arange(0, 400, 4)
    line = np.column_stack([x, 60 + 20 * np.sin(x / 45) + 3 * np.sin(x**2)]).round().astype(np.int32)
    depth = cv2.GaussianBlur(cv2.polylines(np.zeros((128, 400), np.float32), [line], False, 190, 8), (0, 0), 1)
    grey = (170 - depth + np.random.default_rng(0).normal(0, 3, depth.shape)).clip(0, 255).astype(np.uint8)
    (plain,) = crackline.inspect(grey[:, 62:], mm_per_px=0.2).cracks
    grey[:, :60] = 0  # the crack runs into true no-data
    (result,) = crackline.inspect(save_tiff(tmp_path / "a.tif", grey, nodata=0, **UTM)).inputs
    (crack,) = result.cracks
    assert (crack.length_mm, crack.max_width_mm) == pytest.approx((plain.length_mm, plain.max_width_mm), rel=0.04)
    assert result.surface_px == pytest.approx(128 * 338, rel=0.002)


@pytest.mark.parametrize("saved_as", ["a layer of black paint", "0, 1 and no-data"])
def test_an_ignored_area_is_the_same_in_every_window(tmp_path, saved_as):
    marks = np.zeros((64, 1200), np.uint8)
    marks[:, :800] = 1  # all of the first window
    if saved_as == "0, 1 and no-data":
        marks[:4, 1100:] = 255
        ignore = save_tiff(tmp_path / "ignore.tif", marks, nodata=255)
    else:
        ignore = save_tiff(tmp_path / "ignore.tif", np.dstack([0 * marks] * 3 + [255 * marks]))
    (result,) = crackline.inspect(save_tiff(tmp_path / "a.tif", line_across()), ignore=ignore, window_px=512).inputs
    assert result.surface_px == 64 * 400
    assert shape_of(result.framing.off_surface_px).bounds == pytest.approx((0, 0, 800, 64), abs=1)  # to be hatched


def test_a_window_of_a_mask_that_is_mostly_no_data_is_not_all_crack(tmp_path):
    marks = (line_across() < 100).astype(np.uint8)
    marks[:, :500] = 255
    masks = save_tiff(tmp_path / "mask.tif", marks, nodata=255)
    inspection = crackline.inspect(save_tiff(tmp_path / "a.tif", line_across()), masks=masks, window_px=512)
    assert np.array_equal(inspection.mask(), marks == 1)


def test_a_given_scale_must_agree_with_both_sides_of_an_oblong_pixel(tmp_path):
    oblong = rasterio.Affine(5e-4, 0, 500_000, 0, -5.2e-4, 5_000_000)
    path = save_tiff(tmp_path / "a.tif", line_across(), crs=UTM["crs"], transform=oblong)
    with pytest.raises(crackline.InputError, match=r"says 0\.5 x 0\.52 mm"):
        crackline.inspect(path, mm_per_px=0.5)


@pytest.mark.parametrize("marking", ["value", "alpha", "mask band", "nan", "ignore"])
def test_no_data_is_not_surface_and_its_edges_and_seams_are_not_cracks(tmp_path, marking):
    rgb = long_wall().rgb[:160, :640].copy()
    valid = np.ones(rgb.shape[:2], np.uint8)
    cv2.fillPoly(valid, [np.array([[500, 0], [480, 70], [505, 160], [640, 160], [640, 0]])], 0)
    cv2.polylines(valid, [np.array([[380, 0], [400, 60], [385, 110], [410, 160]])], False, 0, 3)
    rgb *= valid[..., None]
    path, options = tmp_path / "a.tif", {}
    if marking == "value":
        save_tiff(path, rgb, nodata=0)
    elif marking == "alpha":
        save_tiff(path, np.dstack([rgb, 255 * valid]))
    elif marking == "nan":
        save_tiff(path, np.where(valid[..., None], rgb / 255, np.nan).astype(np.float32))
    elif marking == "ignore":
        save_tiff(path, rgb)
        Image.fromarray(255 - 255 * valid).save(tmp_path / "ignore.png")
        options = {"ignore": tmp_path / "ignore.png"}
    else:
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(save_tiff(path, rgb), "r+") as dataset:
            dataset.write_mask(255 * valid)
    (result,) = crackline.inspect(path, window_px=512, **options).inputs
    assert [crack.length_px for crack in result.cracks] == [pytest.approx(long_wall().cracks[1].length, rel=0.04)]
    assert result.surface_px == pytest.approx(valid.sum(), rel=0.02)


def test_a_mosaic_of_nothing_but_no_data_says_so_and_is_not_called_free_of_cracks(cli, tmp_path, out):
    path = save_tiff(tmp_path / "a.tif", np.zeros((64, 64, 3), np.uint8), nodata=0, **UTM)
    status, printed = cli("inspect", path, "--out", out)
    assert (status, "nothing was inspected" in " ".join(printed.split())) == (0, True)
    (result,) = crackline.load(out).inputs
    assert (result.notices, result.surface_px, result.area_m2) == ((NoSurface(),), 0, 0)


def test_a_mosaic_that_cannot_be_read_anywhere_fails(tmp_path):
    path = save_tiff(tmp_path / "a.tif", long_wall().rgb[:256, :256], compress="deflate", **UTM)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(crackline.InputError, match="cannot be read"):
        crackline.inspect(path)


def test_size_decides_what_is_a_mosaic_and_one_past_the_limit_is_refused_unread(cli, tmp_path, out):
    def sparse(name, width, height):
        layout = {"tiled": True, "blockxsize": 4096, "blockysize": 4096, "sparse_ok": True, "bigtiff": "yes"}
        rasterio.open(tmp_path / name, "w", width=width, height=height, count=1, dtype="uint8", **layout).close()
        return tmp_path / name

    assert not tiff.is_mosaic(sparse("photo.tif", 20_000, 10_000))
    assert tiff.is_mosaic(sparse("mosaic.tif", 20_001, 10_000))
    status, printed = cli("inspect", sparse("huge.tif", 300_000, 200_000), "--out", out)
    assert (status, "50 gigapixels" in printed) == (1, True)


def test_without_rasterio_a_small_geotiff_is_a_photo_until_it_is_installed(cli, tmp_path, out, monkeypatch):
    path = save_tiff(tmp_path / "a.tif", long_wall().rgb[:160, :400], **UTM)
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "rasterio", None)
        (result,) = crackline.inspect(path, out=out).inputs
        assert (result.kind, result.scale, GeoExtraMissing() in result.notices) == ("photo", None, True)
        status, printed = cli("inspect", path, "--out", tmp_path / "forced", "--window-px", 512)
        assert (status, ".[geo]" in printed) == (1, True)
    assert crackline.inspect(path, out=out).inputs[0].scale.mm_per_px == pytest.approx(0.2)

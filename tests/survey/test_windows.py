from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image
from stereo_scenes import PAN_CRACKS, assert_true_to, pan, write_rig, write_video
from walls import UTM, contents, long_wall, rows, save_tiff

import crackline
from crackline.io import mosaic
from crackline.io.pyramid import read_region
from crackline.means import means_for
from crackline.options import InspectOptions, checked
from crackline.scale.marker import DICTIONARY
from crackline.store.folder import ResultFolder
from crackline.survey.run import survey
from crackline.survey.windows import pieces
from crackline.synth import crack_shape, render

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def test_cracks_across_windows_are_one_and_measure_as_in_the_whole_picture(mixed):
    scene, inspection = long_wall(), crackline.load(mixed[1])
    whole, result = crackline.inspect(scene.rgb, mm_per_px=0.2), inspection.inputs[-1]
    assert (result.kind, len(result.cracks), len(whole.cracks)) == ("mosaic", 2, 2)
    for crack, same, truth in zip(result.cracks, whole.cracks, scene.cracks, strict=True):
        assert crack.length_mm == pytest.approx(0.2 * truth.length, rel=0.02)
        assert crack.length_mm == pytest.approx(same.length_mm, rel=0.01)  # the finder holds each window its own way
        assert crack.max_width_mm == pytest.approx(same.max_width_mm, rel=0.03)
        assert crack.confidence == pytest.approx(same.confidence, abs=0.05)
        assert (len(crack.branches), crack.bridged_px) == (len(same.branches), same.bridged_px)
    mask = inspection.mask("wall.tif")
    assert 2 * (mask & whole.mask()).sum() / (mask.sum() + whole.mask().sum()) > 0.98


def test_the_mask_is_a_tiled_geotiff_and_the_pyramid_shows_the_picture(mixed):
    out = mixed[1]
    with rasterio.open(out / "masks/wall.tif.tif") as stored:
        assert (stored.block_shapes, stored.crs, stored.transform) == ([(512, 512)], UTM["crs"], UTM["transform"])
        assert np.array_equal(stored.read(1), np.asarray(Image.open(out / "masks/wall.tif.png")))
    assert crackline.load(out).inputs[-1].pyramid.levels == 3
    assert [len(list(out.glob(f"views/wall.tif/{level}/*"))) for level in range(4)] == [6, 2, 1, 0]
    for level in range(3):
        expected = cv2.resize(long_wall().rgb, None, fx=0.5**level, fy=0.5**level, interpolation=cv2.INTER_AREA)[9:, 7:]
        shown = read_region(out / "views/wall.tif", (7, 9, 1200 >> level, 640 >> level), level)
        assert np.abs(shown.astype(int) - expected).mean() < 2.5


def test_a_mesh_with_junctions_and_a_gap_on_the_seams_is_traced_as_if_there_were_none(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_SLACK_PX", 64)  # so that a small picture is cut often
    rng = np.random.default_rng(1)
    ends = [((20, 512), (1080, 512)), ((512, 20), (512, 680)), ((20, 200), (1080, 230)), ((1010, 20), (1040, 680))]
    scene = render(rng, (1100, 700), [crack_shape(rng, *pair, 5.0, roughness=0.05, width_variation=0) for pair in ends])
    mask = scene.mask()
    mask[180:260, 1021:1026] &= False
    save_tiff(tmp_path / "mesh.tif", scene.rgb)
    save_tiff(tmp_path / "mask.tif", mask.astype(np.uint8), nodata=0)
    (whole,) = crackline.inspect(scene.rgb, masks=mask).cracks
    (crack,) = crackline.inspect(tmp_path / "mesh.tif", masks=tmp_path / "mask.tif", window_px=512).cracks
    assert [branch.nodes for branch in crack.branches] == [branch.nodes for branch in whole.branches]
    assert crack.length_px == pytest.approx(whole.length_px, rel=0.002)
    assert crack.max_width_px == pytest.approx(whole.max_width_px, rel=0.03)
    assert crack.max_width_px < 5.6
    for branch in crack.branches:
        assert len(branch.points_px) == len(branch.stations) == len(branch.widths_px)
        assert np.linalg.norm(np.diff(branch.points_px, axis=0), axis=1).max() < 3


def test_a_crack_beside_a_printed_target_is_read_without_it_as_in_a_photo(tmp_path):
    rng = np.random.default_rng(0)
    scene = render(rng, (1100, 400), [crack_shape(rng, (620, 98), (1000, 98), 4.0, roughness=0.01)])
    target = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 144)
    rgb = scene.rgb.copy()
    card = np.pad(target, 36, constant_values=255)  # so large that what is read round the crack cuts it off
    rgb[115:331, 700:916] = card[..., None]
    save_tiff(tmp_path / "mask.tif", scene.mask().astype(np.uint8), nodata=0)
    (whole,) = crackline.inspect(rgb, masks=scene.mask()).cracks
    (crack,) = crackline.inspect(save_tiff(tmp_path / "a.tif", rgb), masks=tmp_path / "mask.tif", window_px=512).cracks
    assert crack.branches[0].widths_px == pytest.approx(whole.branches[0].widths_px, abs=0.02)


def test_a_striped_file_is_read_through_a_tiled_copy_that_is_then_deleted(mixed, tmp_path, out, monkeypatch):
    monkeypatch.setattr(mosaic, "_STRIPED_PIXELS", 0)
    path = save_tiff(tmp_path / "in/wall.tif", long_wall().rgb, tiled=False, compress="deflate", **UTM)
    copies = set()
    inspection = crackline.inspect(
        path, out=out, window_px=512, on_progress=lambda *_: copies.update(out.glob(".work/**/*.tif"))
    )
    assert inspection.cracks == crackline.load(mixed[1]).inputs[-1].cracks
    assert [copy.exists() for copy in copies] == [False]
    assert list(contents(path.parent)) == ["wall.tif"]


def test_a_damaged_tile_costs_only_its_windows_and_the_run_says_so(cli, tmp_path, out):
    path = save_tiff(tmp_path / "a.tif", long_wall().rgb[:256], compress="deflate", **UTM)
    path.write_bytes(path.read_bytes()[:-5000])
    for _ in range(2):
        status, printed = cli("inspect", path, "--out", out, "--window-px", 512)
        assert (status, rows(out / "inputs.csv")[0]["status"]) == (1, "partial")
    assert "2 of its 3 windows were left out. The first, at x 512, y 0: cannot be read" in " ".join(printed.split())
    assert float(rows(out / "cracks.csv")[0]["length_px"]) == pytest.approx(long_wall().cracks[1].length, rel=0.04)
    assert len(list(out.glob("views/a.tif/0/*"))) == 3


def test_any_scene_can_be_taken_in_windows_and_a_stitched_one_keeps_its_views_and_scales(tmp_path, dark_finder):
    def in_windows(options):
        means = means_for(options)
        return replace(means, sources=[replace(source, in_windows=True) for source in means.sources])

    video = write_video(tmp_path / "walk.mkv", pan())
    options = {"stereo": write_rig(tmp_path), "tone": "srgb", "window_px": 512, "workers": 1}
    survey([video], checked(InspectOptions, options), in_windows, ResultFolder(tmp_path / "out"), lambda *_: None)
    (result,), (whole,) = crackline.load(tmp_path / "out").inputs, crackline.inspect(video, **options).inputs
    assert (result.pyramid.levels, whole.pyramid, result.area_m2) == (2, None, whole.area_m2)
    assert_true_to(result.cracks, PAN_CRACKS)
    assert [(crack.time_s, crack.scale) for crack in result.cracks] == [
        (crack.time_s, crack.scale) for crack in whole.cracks
    ]

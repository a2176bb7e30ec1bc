"""Each kind of input gives each patch once, at its true size."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from jobs import WALL
from patches import LEAK, M2_PER_PX, PATCHES_PX, ColourFinder, corners, finding_by_colour, painted, tinted
from revisits import edit
from shoots import MM_PER_PX, OPTICS, SIZE_MM, face, save_shots, shoot
from stereo_scenes import RIG, SIZE, long_wall, write_rig, write_video
from walls import UTM, rows, save_tiff

import crackline
from crackline.find.protocol import FoundAreas
from crackline.io.labels.areas import read_area_labels
from crackline.io.photos import Photo, write_picture
from crackline.io.rigs import Eye
from crackline.measure.areas.glances import Glances
from crackline.measure.areas.outlines import joined, label_map, outlined
from crackline.scale.flat import region_of
from crackline.synth.hand_held import walk
from crackline.synth.stereo import Pose
from crackline.tiling import whole

pytestmark = pytest.mark.usefixtures("dark_finder")
PINHOLE_RIG = replace(RIG, left=Eye(RIG.left.matrix, np.zeros(5)))


def labels_in(file):
    return cv2.imread(str(file), cv2.IMREAD_UNCHANGED)


def stereo_wall(*patches):
    wall = long_wall()
    middle = (np.array(wall.light.shape[1::-1]) - 1) / 2
    return replace(wall, light=tinted(wall.light, patches, lambda mm: mm / wall.texel_mm + middle))


def test_a_photo_has_a_row_for_each_patch_and_a_map(pristine_patched):
    job, labels = pristine_patched, labels_in(pristine_patched.out / "areas" / f"{WALL}.png")
    assert (labels.shape, labels[80, 200], labels[280, 460], labels[300, 300]) == ((400, 640), 1, 2, 0)
    for row, (kind, shape) in zip(job.rows("areas"), PATCHES_PX.values(), strict=True):
        assert (row["source"], row["kind"], row["confidence"]) == (WALL, kind, "0.8")
        assert float(row["area_m2"]) == pytest.approx(shape.area * M2_PER_PX, rel=0.03)
        assert (float(row["x_px"]), float(row["y_px"])) == pytest.approx(shape.centroid.coords[0], abs=1)
    leak = job.areas()[LEAK]
    assert (leak.length_mm, leak.breadth_mm) == pytest.approx((20, 10), abs=0.3)
    assert np.count_nonzero(labels) == pytest.approx(sum(area.area_px for area in job.areas().values()), rel=0.01)
    assert ([row["wet"] for row in job.rows(source=WALL)], leak.crack_ids) == (["yes", "", ""], (1,))


def test_without_the_option_nothing_is_loaded_or_written(patched):
    finder = ColourFinder()
    assert patched.inspect(finder, areas=False).areas == ()
    assert (finder.loaded, list(patched.out.glob("areas*/**/*.png"))) == ([], [])
    assert not (patched.out / "areas.csv").exists()
    assert "leakage" not in (patched.out / "quantities.csv").read_text("utf-8")


def test_only_other_weights_make_a_resumed_run_look_again(patched):
    same, other = ColourFinder(), ColourFinder(name="other")
    patched.inspect(same), patched.inspect(other, areas=False, area_model="mine")
    assert [str(model) for model in (*same.loaded, *other.loaded)] == ["bundled", "mine"]
    assert (len(same.sizes_px), len(other.sizes_px)) == (0, 2)


def test_outlines_keep_the_pixels_that_were_marked():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(300, 400)), (0, 0), 9)
    labels, kinds = np.select([noise > 0.01, noise < -0.02], [1, 2]).astype(np.uint8), ("a", "b")
    areas = joined(list(outlined(FoundAreas(labels, labels), kinds)), 1)
    for label, kind in enumerate(kinds, 1):
        own = [region_of(area.polygons_px).area for area in areas if area.kind == kind]
        assert sum(own) == pytest.approx(np.count_nonzero(labels == label), rel=0.01)
    assert np.mean(label_map(areas, kinds, whole((400, 300))) == labels) > 0.99


@pytest.mark.parametrize("photo_px", [300, 2100])
def test_views_of_any_size_give_the_patch_whole(photo_px):
    ring = shapely.Point(1450, 500).buffer(400) - shapely.Point(1400, 500).buffer(100)
    photo, finder = Photo(np.full((1401, 2903, 3), 150, np.uint8)), ColourFinder()
    photo.rgb[shapely.contains_xy(ring, *np.ogrid[:1401, :2903][::-1])] = 100, 150, 200
    glances = Glances(photo.size, photo_px)
    pieces = [piece for view in glances.views for piece in glances.pieces(finder, photo.cropped, view)]
    (area,) = joined(pieces, glances.least_px)
    assert len(pieces) > 1
    assert (region_of(area.polygons_px) ^ ring).area < 0.015 * ring.area
    assert np.max(finder.sizes_px) <= min(photo_px, 1100)


@pytest.mark.parametrize("kind", ["photo", "stereo pair"])
def test_a_patch_at_thirty_degrees_of_tilt(tmp_path, kind):
    """It lies off the middle, where a pixel covers less than it does there."""
    disc, pose = shapely.Point(-110, 40).buffer(70), Pose(yaw_deg=30)
    frame = stereo_wall(("spalling", disc)).photograph(np.random.default_rng(0), PINHOLE_RIG, pose)
    seen = (np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * 150) @ pose.rotation + (0, 0, 500)
    square_px = (seen / seen[:, 2:] @ RIG.left.matrix.T)[:, :2]
    is_photo = kind == "photo"
    scale = {"rectangle": (*square_px.ravel(), 300, 300)} if is_photo else {"stereo": write_rig(tmp_path, PINHOLE_RIG)}
    write_picture(tmp_path / "a.png", frame[:, : SIZE[0]] if is_photo else frame)
    with finding_by_colour():
        (area,) = crackline.inspect(tmp_path / "a.png", areas=True, **scale).areas
    assert area.area_m2 == pytest.approx(disc.area / 1e6, rel=0.03)
    assert (area.length_mm, area.breadth_mm) == pytest.approx((140, 140), rel=0.03)


def test_an_array_with_no_scale_has_pixels_only(wall):
    with finding_by_colour():
        (area,) = crackline.inspect(painted(wall.rgb, [PATCHES_PX[LEAK]]), areas=True).areas
    assert (area.area_m2, area.length_mm, area.area_px) == (None, None, pytest.approx(20_000, rel=0.03))


def test_a_patch_that_is_longer_than_a_videos_frames(tmp_path):
    band, rng = shapely.box(-350, -190, 350, -110), np.random.default_rng(0)
    wall = stereo_wall(("leakage", band))
    frames = [wall.view(rng, PINHOLE_RIG, Pose((x, 0))) for x in np.linspace(-400, 400, 21)]
    with finding_by_colour() as finder:
        video, mm_per_px = write_video(tmp_path / "pan.mkv", frames), 500 / RIG.left.matrix[0, 0]
        (area,) = crackline.inspect(video, areas=True, mm_per_px=mm_per_px).areas
    assert area.area_m2 == pytest.approx(band.area / 1e6, rel=0.03)
    assert np.max(finder.sizes_px) < 1.1 * SIZE[0]


def test_a_patch_across_a_mosaics_windows_and_views(tmp_path, out):
    band, rgb = shapely.box(99.5, 199.5, 1099.5, 319.5), np.full((600, 1200, 3), 170, np.uint8)
    placed = UTM | {"transform": rasterio.Affine(5e-3, 0, 500_000, 0, -5e-3, 5_000_000)}
    file = save_tiff(tmp_path / "deck.tif", painted(rgb, [("spalling", band)]), **placed)
    with finding_by_colour() as finder:
        (area,) = crackline.inspect(file, out=out, areas=True, window_px=512, workers=1).areas
    assert area.area_m2 == pytest.approx(3, rel=0.01)
    assert np.max(finder.sizes_px) <= 500 < 100 * len(finder.sizes_px)
    with rasterio.open(out / "areas/deck.tif.tif") as stored:
        assert stored.transform == placed["transform"]
        assert (stored.read(1) == labels_in(out / "areas/deck.tif.png")).all()
        assert stored.read(1).sum() == pytest.approx(2 * band.area, rel=0.01)


def test_a_wall_has_each_patch_once_and_takes_over_its_photos_edits(tmp_path, out):
    band = shapely.box(40, 92, 250, 112)
    wall = face()
    wall = replace(wall, light=tinted(wall.light, [("leakage", band)], lambda mm: mm / wall.texel_mm - 0.5))
    poses = [
        replace(pose, at_mm=(pose.at_mm[0], 80))
        for pose in walk(np.random.default_rng(4), SIZE_MM, (4, 1), OPTICS, MM_PER_PX)
    ]
    shots = shoot(wall, poses)
    photos, options = save_shots(tmp_path, shots)
    with finding_by_colour():
        assert len(crackline.inspect(photos, out=out, areas=True, merge=False, **options).areas) == 4
        edit(out, "a.png", "draw area", kind="delamination", points_px=corners(shapely.box(99.5, 99.5, 199.5, 179.5)))
        inspection = crackline.inspect(photos, out=out, areas=True, **options)
    leak, drawn = inspection.areas
    assert leak.area_m2 == pytest.approx(band.area / 1e6, rel=0.03)
    true_mm = shapely.Polygon(wall.seen_at(poses[0], OPTICS, np.array(corners(shapely.box(99.5, 99.5, 199.5, 179.5)))))
    assert (drawn.kind, drawn.area_m2) == ("delamination", pytest.approx(true_mm.area / 1e6, rel=0.03))
    assert [row["source"] for row in rows(out / "areas.csv")] == ["pier wall 1"] * 2
    assert [crack.wet for crack in inspection.cracks] == [False, True]
    crackline.export(out, "labels")
    taught = read_area_labels(out / "labels/of-areas", ("leakage", "spalling", "delamination"))
    first, found = taught.load(taught.pictures[0])[1], labels_in(out / "areas/a.png.png")
    assert (len(taught.pictures), np.count_nonzero(first == 3)) == (4, pytest.approx(8000, rel=0.02))
    assert np.mean((first == 1) == (found == 1)) > 0.99
    for result in inspection.inputs:
        assert labels_in(out / "areas" / f"{result.source}.png").shape == result.size_px[::-1]

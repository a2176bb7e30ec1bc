import cv2
import numpy as np
import pytest
from drawing import rows, save, scene_of, stroke, wavy_scene
from PIL import Image, ImageOps
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

import crackline
from crackline.geometry import project
from crackline.io.lens import lens_for, read_lens
from crackline.io.photos import Photo
from crackline.results import Lens
from crackline.scale.plane import undistort

LINE = stroke((100, 300), (400, 300), width=5)
MATRIX = np.array([[400.0, 0, 260], [0, 420, 240], [0, 0, 1]])
DISTORTION = np.array([-0.25, 0.05, 0.004, -0.003, 0])


@pytest.fixture(scope="module")
def scene():
    return scene_of([LINE])


def taken_at(width):
    return {Tag.ExifImageWidth: width, Tag.ExifImageHeight: width * 2 // 3}


def one(scene, **options):
    return crackline.inspect(scene.rgb, masks=scene.mask(8), **options).inputs[0]


def write_lens(path, matrix=MATRIX, size=(500, 500)):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in {"image_width": size[0], "image_height": size[1], "M1": matrix, "D1": DISTORTION}.items():
        storage.write(name, value)
    storage.release()
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"mm_per_px": 0.2},
        {"mm_per_px": "0,2"},
        {"mm_per_px": "0.2x0.7"},
        {"two_points": "10,20,70,100,20"},
        {"two_points": "0 0 62,5 0 12,5"},
    ],
)
def test_uniform_scales(scene, options):
    assert one(scene, **options).cracks[0].length_mm == pytest.approx(60, rel=0.004)


def test_no_scale_means_pixels_only(scene):
    result = one(scene)
    assert "pixels only" in result.warnings[0]
    assert {value for name, value in result.cracks[0] if name.endswith("_mm")} == {None}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 3, 0, 1), (1, 0, 3, 2)])
def test_a_rectangle_undoes_tilt_in_any_order_of_corners(order):
    scene = scene_of([stroke((120, 380), (380, 120), width=6)], tilt_deg=35)
    corners = project(scene.wall_to_picture, np.array([[100, 100], [400, 100], [400, 300], [100, 300]]))
    result = one(scene, rectangle=(*corners[list(order)].ravel(), 150, 100), tone="srgb")
    assert result.cracks[0].length_mm == pytest.approx(130 * np.sqrt(2), rel=0.005)
    assert result.cracks[0].median_width_mm == pytest.approx(3, rel=0.04)
    assert result.cracks[0].angle_deg == pytest.approx(45, abs=0.5)
    assert result.scale.tilt_deg == pytest.approx(35, abs=2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rectangle": "0,0,99,99,99,0,0,99,10,10"}, "in order"),
        ({"two_points": "0,0,900,0,10"}, "outside"),
        ({"marker_mm": 50}, "no target"),
        ({"distance_mm": 500}, "EXIF"),
        ({"rectangle": "10,10,22,10,22,22,10,22,10,10"}, "does not hold"),
    ],
)
def test_a_scale_that_cannot_be_had_gives_a_message_and_no_millimetres(scene, options, cause):
    result = one(scene, **options)
    assert cause in " ".join(result.warnings)
    assert result.cracks[0].length_mm is None


@pytest.mark.parametrize(
    "options",
    [
        *(f"--mm-per-px {value}" for value in ("0", "-1", "nan", "inf", "abc", "1x0", "1x2x3")),
        "--mm-per-px 0.1 --mm-per-px 0.2",
        "--mm-per-px 0.1 --marker-mm 50",
        "--two-points 5,5,5,5,10",
        "--two-points 1,2,3",
        "--distance-mm 1.5",
        "--ruler-mm 97",
        "--marker-mm 50 --scale-sd-percent 5",
    ],
)
def test_bad_scales_are_refused_before_anything_is_written(cli, tmp_path, scene, options):
    status, printed = cli("inspect", save(tmp_path / "a.png", scene.rgb), "--out", tmp_path / "out", *options.split())
    assert (status, printed[:6]) == (2, "Error:")
    assert not (tmp_path / "out").exists()


def test_points_picked_on_one_photo_are_not_lent_to_others(tmp_path, scene):
    photos = [save(tmp_path / name, scene.rgb) for name in ("a.png", "b.png")]
    with pytest.raises(crackline.UsageError, match="one photo"):
        crackline.inspect(photos, two_points="0,0,100,0,10")


@pytest.mark.parametrize(
    ("size", "tags", "focal_px"),
    [
        ((360, 240), {Tag.FocalLengthIn35mmFilm: 50}, 500),
        ((360, 240), {Tag.FocalPlaneXResolution: 254.0, **taken_at(360)}, 500),
        ((360, 240), {Tag.FocalPlaneXResolution: 381.0, **taken_at(540)}, 500),
        ((360, 240), {Tag.FocalPlaneXResolution: 389.0, **taken_at(360), Tag.Software: "an editor"}, None),
        ((300, 240), {Tag.FocalLengthIn35mmFilm: 50}, None),
        ((360, 240), {Tag.FocalPlaneXResolution: 4000.0, **taken_at(360)}, None),
        ((360, 240), {Tag.FocalLengthIn35mmFilm: 50, Tag.DigitalZoomRatio: 2.0}, None),
    ],
    ids=["equivalent", "focal plane", "resized", "rewritten", "cropped", "stale pitch", "zoomed"],
)
def test_distance_and_exif(tmp_path, size, tags, focal_px):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update({Tag.FocalLength: 50.0, **tags})
    scale = (
        crackline.inspect(save(tmp_path / "a.jpg", wavy_scene(size=size).rgb, exif=exif), distance_mm=1050)
        .inputs[0]
        .scale
    )
    assert (scale and scale.mm_per_px) == (focal_px and pytest.approx(1000 / focal_px, rel=1e-3))


def test_a_lens_calibration_straightens_lengths(tmp_path):
    on_wall = np.linspace((-270, 200, 500), (250, 200, 500), 200)
    seen = cv2.projectPoints(on_wall, np.zeros(3), np.zeros(3), MATRIX, DISTORTION)[0].reshape(-1, 2)
    scene = scene_of([stroke(*seen, width=4)])
    assert one(scene, distance_mm=500, lens=write_lens(tmp_path / "lens.yml")).cracks[0].length_mm == pytest.approx(
        520, rel=0.005
    )
    other_size = one(scene, distance_mm=500, lens=write_lens(tmp_path / "lens.yml", size=(640, 480)))
    assert other_size.scale is None
    assert "640 x 480" in other_size.warnings[0]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_lens_turns_with_the_photo(orientation):
    lens = Lens(size_px=(500, 400), matrix=MATRIX.tolist(), distortion=DISTORTION.tolist())
    stored = np.array([[30, 20], [450, 390]])
    marked = np.zeros((400, 500), np.uint8)
    marked[stored[:, 1], stored[:, 0]] = (1, 2)
    picture = Image.fromarray(marked)
    picture.getexif()[Tag.Orientation] = orientation
    upright = np.asarray(ImageOps.exif_transpose(picture))
    points = np.array([np.argwhere(upright == mark)[0, ::-1] for mark in (1, 2)])
    turned = lens_for(Photo(upright[..., None], orientation=orientation), lens)
    apart = [np.linalg.norm(np.diff(undistort(*pair), axis=0)) for pair in ((stored, lens), (points, turned))]
    assert apart[1] == pytest.approx(apart[0], abs=1e-6)


def test_bad_lens_files_name_the_cause(tmp_path):
    with pytest.raises(crackline.UsageError, match="transposed"):
        read_lens(write_lens(tmp_path / "lens.yml", MATRIX.T.copy()))
    (tmp_path / "notes.yml").write_text("hello")
    with pytest.raises(crackline.UsageError, match=r"notes\.yml"):
        read_lens(tmp_path / "notes.yml")


def test_a_table_gives_each_photo_its_own_scale(cli, tmp_path, scene):
    for name in ("a.png", "north/b.png", "c.png"):
        save(tmp_path / "in" / name, scene.rgb)
        save(tmp_path / "masks" / name, scene.mask(8))
    (tmp_path / "scales.csv").write_text("Photo;mm/px;Element;Chainage\nA.PNG;0,1;Pier 1;K2+030,5\nnorth\\b;0,2;;\n")
    status, _ = cli(
        "inspect",
        tmp_path / "in",
        "--masks",
        tmp_path / "masks",
        "--scales",
        tmp_path / "scales.csv",
        "--out",
        tmp_path / "out",
    )
    cracks = rows(tmp_path / "out/cracks.csv")
    assert status == 0
    assert [row["length_mm"] and round(float(row["length_mm"])) for row in cracks] == [30, "", 60]
    assert (cracks[0]["element"], cracks[0]["chainage_m"]) == ("Pier 1", "2030.5")
    with pytest.raises(crackline.UsageError, match="twice"):
        crackline.inspect(tmp_path / "in", scales=tmp_path / "scales.csv", mm_per_px=0.1)

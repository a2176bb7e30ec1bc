"""One scene, stored in many curves, reads as the same pixels."""

import base64
import struct

import av
import cv2
import numpy as np
import pytest
from curves import (
    LINEAR,
    PROFILE_CURVES,
    bt709,
    curv,
    grey_profile,
    hlg,
    light_of,
    lookup_profile,
    pack,
    para,
    pq,
    rgb_profile,
)
from PIL import Image, ImageCms

from crackline.errors import InputError
from crackline.io.icc import curve_of
from crackline.io.masks import read_ignored, read_mask
from crackline.io.mosaic import open_mosaic
from crackline.io.photos import read_photo
from crackline.io.video import Video

pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")

GREYS = np.arange(256, dtype=np.uint8).reshape(8, 32).repeat(4, axis=0).repeat(2, axis=1)
GREY_SCENE = np.dstack([GREYS] * 3)
SCENE = np.dstack([GREYS, GREYS[::-1], GREYS[:, ::-1]])
WHOLE = np.s_[0:32, 0:64]


def worst(pixels, expected):
    assert pixels.dtype == np.uint8
    assert pixels.shape == expected.shape
    return np.abs(pixels.astype(int) - expected).max()


def deep(signal, white=65535):
    return np.round(signal * white).astype(np.uint16)


def write_tiff(path, samples, profile, **options):
    rasterio = pytest.importorskip("rasterio")
    bands = np.atleast_3d(samples).transpose(2, 0, 1)
    options = {"photometric": "RGB" if len(bands) > 1 else "MINISBLACK", "dtype": samples.dtype} | options
    with rasterio.open(path, "w", "GTiff", samples.shape[1], samples.shape[0], len(bands), **options) as file:
        file.update_tags(ns="COLOR_PROFILE", SOURCE_ICC_PROFILE=base64.b64encode(profile).decode())
        file.write(bands)
    return path


def as_photo(path):
    return read_photo(path).rgb


def as_mosaic(path):
    with open_mosaic(path) as mosaic:
        return mosaic.read(WHOLE).rgb


def as_tiled_copy(path):
    with open_mosaic(path) as mosaic:
        mosaic.copy_as_tiles(path.with_name("copy.tif"))
    return as_mosaic(path.with_name("copy.tif"))


readers = pytest.mark.parametrize("read", [as_photo, as_mosaic, as_tiled_copy])


@readers
@pytest.mark.parametrize("name", PROFILE_CURVES)
def test_16_bits_in_any_curve_give_the_scene_exactly(tmp_path, read, name):
    curve, encode = PROFILE_CURVES[name]
    colour = write_tiff(tmp_path / "colour.tif", deep(encode(light_of(SCENE))), rgb_profile(curve))
    assert worst(read(colour), SCENE) == 0
    grey = write_tiff(tmp_path / "grey.tif", deep(encode(light_of(GREYS))), grey_profile(curve))
    assert worst(read(grey), GREY_SCENE) == 0


@readers
def test_each_channel_has_its_own_curve(tmp_path, read):
    samples = deep(light_of(SCENE) ** [1, 1 / 2, 1 / 3])
    path = write_tiff(tmp_path / "a.tif", samples, rgb_profile(para(0, 1), para(0, 2), para(0, 3)))
    assert worst(read(path), SCENE) == 0


@readers
def test_a_dim_linear_picture_keeps_its_levels_and_one_within_12_bits_is_brightened(tmp_path, read):
    assert worst(read(write_tiff(tmp_path / "a.tif", deep(light_of(SCENE // 2)), LINEAR)), SCENE // 2) == 0
    assert worst(read(write_tiff(tmp_path / "b.tif", deep(light_of(SCENE) * 4095 / 65535), LINEAR)), SCENE) <= 1


@readers
def test_floats_and_declared_12_bits(tmp_path, read):
    light, profile = light_of(GREYS), grey_profile(curv())
    assert worst(read(write_tiff(tmp_path / "a.tif", light.astype(np.float32), profile)), GREY_SCENE) == 0
    assert worst(read(write_tiff(tmp_path / "b.tif", deep(light, 4095), profile, nbits=12)), GREY_SCENE) == 0


@pytest.mark.parametrize("read", [as_mosaic, as_tiled_copy])
def test_a_negative_mosaic_is_turned_before_its_curve(tmp_path, read):
    path = write_tiff(tmp_path / "a.tif", deep(1 - light_of(GREYS)), grey_profile(curv()), photometric="MINISWHITE")
    assert worst(read(path), GREY_SCENE) == 0


@readers
def test_a_profile_of_look_up_tables(tmp_path, read):
    profile = lookup_profile(b"RGB ", [0, 0, 1, 1, 0, 0, 1, 1])
    assert worst(read(write_tiff(tmp_path / "a.tif", deep(light_of(GREY_SCENE)), profile)), GREY_SCENE) <= 1


def test_cmyk_goes_through_its_profile(tmp_path):
    inks = Image.new("CMYK", (8, 8), (0, 0, 0, 200))
    inks.save(tmp_path / "a.tif", icc_profile=lookup_profile(b"CMYK", [1, 0] * 8))
    assert light_of(as_photo(tmp_path / "a.tif")) == pytest.approx(55 / 255, abs=0.01)


@pytest.mark.parametrize(
    ("read", "name", "mode"),
    [
        (as_photo, "a.png", "L"),
        (as_photo, "a.png", "P"),
        (as_photo, "a.png", "RGBA"),
        (as_photo, "a.jpg", "RGB"),
        (as_photo, "a.tif", "RGB"),
        (as_mosaic, "a.tif", "RGB"),
        (as_tiled_copy, "a.tif", "P"),
    ],
)
def test_8_bits(tmp_path, read, name, mode):
    if read is not as_photo:
        pytest.importorskip("rasterio")
    picture = Image.fromarray(np.round(light_of(GREYS) ** (1 / 2.8) * 255).astype(np.uint8)).convert(mode)
    picture.save(tmp_path / name, icc_profile=rgb_profile(para(0, 2.8)), **{"quality": 100} if "jpg" in name else {})
    assert worst(read(tmp_path / name), GREY_SCENE) <= (2 if "jpg" in name else 1)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1)])
def test_16_bit_colour_keeps_its_orientation_and_transparency(tmp_path, orientation, turns):
    rgba = deep(np.dstack([light_of(SCENE), GREYS > 100]))
    png = cv2.imencode(".png", np.rot90(rgba[..., [2, 1, 0, 3]], turns))[1].tobytes()
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", (1, 1)).save(tmp_path / "tags.png", icc_profile=LINEAR, exif=exif)
    tags = (tmp_path / "tags.png").read_bytes()
    (tmp_path / "a.png").write_bytes(png[:33] + tags[33 : tags.index(b"IDAT") - 4] + png[33:])
    photo = read_photo(tmp_path / "a.png")
    assert worst(photo.rgb, SCENE) == 0
    assert np.array_equal(photo.surface, GREYS > 100)


@readers
@pytest.mark.parametrize("compress", ["none", "deflate"])
def test_16_bit_planes(tmp_path, read, compress):
    path = write_tiff(tmp_path / "a.tif", deep(light_of(SCENE)), LINEAR, interleave="band", compress=compress)
    assert worst(read(path), SCENE) == 0


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        rgb_profile(para(3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)),
        rgb_profile(curv(*light_of(np.linspace(0, 255, 26)) * 65535)),
    ],
    ids=["sRGB", "Display P3", "compact"],
)
def test_the_srgb_curve_needs_no_pass_over_the_pixels(tmp_path, profile):
    assert curve_of(profile) is None
    Image.fromarray(SCENE).save(tmp_path / "a.png", icc_profile=profile)
    assert worst(as_photo(tmp_path / "a.png"), SCENE) == 0


DAMAGED = {
    "noise": bytes(range(200)),
    "cut short": rgb_profile(para(0, 2.2))[:-8],
    "no curves": pack(b"RGB ", {}),
    "flat": rgb_profile(curv(500, 500)),
    "folded": rgb_profile(curv(0, 60000, 9000, 65535)),
    "infinite": rgb_profile(para(0, -1)),
    "unknown kind": rgb_profile(para(9, 1)),
    "bad table": pack(b"RGB ", {b"A2B0": b"mft2"}),
    "for inks": lookup_profile(b"CMYK", [1, 0] * 8),
}


@pytest.mark.parametrize("read", [as_photo, as_mosaic])
@pytest.mark.parametrize("name", DAMAGED)
def test_a_profile_that_cannot_be_undone_fails_with_the_cure(tmp_path, read, name):
    with pytest.raises(InputError, match=r"colour profile.*Export it again as sRGB"):
        read(write_tiff(tmp_path / "a.tif", SCENE, DAMAGED[name]))


def test_a_jpeg_that_lost_a_part_of_its_profile_fails(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(SCENE).save(path, icc_profile=LINEAR)
    path.write_bytes(path.read_bytes().replace(b"ICC_PROFILE\0\1\1", b"ICC_PROFILE\0\1\2"))
    with pytest.raises(InputError, match="profile is damaged"):
        read_photo(path)


@pytest.mark.parametrize("profile", [grey_profile(para(0, 2.2)), DAMAGED["noise"]], ids=["gamma", "damaged"])
def test_masks_ignore_their_profile(tmp_path, profile):
    marked = GREYS > 220
    Image.fromarray(marked.astype(np.uint8)).save(tmp_path / "a.tif", icc_profile=profile)
    assert np.array_equal(read_mask(tmp_path / "a.tif"), marked)
    assert np.array_equal(read_ignored(tmp_path / "a.tif", (64, 32)), marked)
    pytest.importorskip("rasterio")
    with open_mosaic(tmp_path / "a.tif", as_stored=True) as mosaic:
        assert np.array_equal(mosaic.read(WHOLE).rgb[..., 0], marked)


def write_video(path, signal, transfer, layout="yuv420p10le", is_full_range=False):
    """Two lossless frames of greys, with the planes written directly."""
    frame = av.VideoFrame(64, 32, layout)
    bits = frame.format.components[0].bits
    frame.color_range = 2 if is_full_range else 1
    luma = signal * (2**bits - 1) if is_full_range else (16 + 219 * signal) * 2 ** (bits - 8)
    for index, plane in enumerate(frame.planes):
        samples = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)
        samples[:, : plane.width] = np.round(luma) if index == 0 or frame.format.is_rgb else 2 ** (bits - 1)
    with av.open(path, "w") as container:
        is_mp4 = path.suffix == ".mp4"
        stream = container.add_stream("libx264" if is_mp4 else "ffv1", 30, options={"qp": "0"} if is_mp4 else {})
        stream.width, stream.height, stream.pix_fmt = 64, 32, layout
        stream.codec_context.color_trc, stream.codec_context.color_range = transfer, frame.color_range
        for frame.pts in range(2):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


TRANSFERS = {
    **dict.fromkeys((1, 6, 11, 12, 14, 15), bt709),
    **dict.fromkeys((2, 13), lambda _: GREYS / 255),
    4: lambda light: light ** (1 / 2.2),
    5: lambda light: light ** (1 / 2.8),
    7: lambda light: np.where(light < 0.0228, 4 * light, 1.1115 * light**0.45 - 0.1115),
    8: lambda light: light,
    16: pq,
    17: lambda light: (48 * light / 52.37) ** (1 / 2.6),
    18: hlg,
}


@pytest.mark.parametrize("transfer", TRANSFERS)
def test_video_in_any_transfer_gives_the_scene(tmp_path, transfer):
    layout = "yuv420p" if transfer in (2, 13) else "yuv420p12le"
    frames = list(Video(write_video(tmp_path / "a.mkv", TRANSFERS[transfer](light_of(GREYS)), transfer, layout)))
    assert len(frames) == 2
    for frame in frames:
        assert worst(frame.rgb(), GREY_SCENE) <= 1
        assert worst(frame.grey(), GREYS) <= 1
        assert worst(frame.halves()[1].rgb(), GREY_SCENE[:, 32:]) <= 1


@pytest.mark.parametrize(
    ("name", "transfer", "layout", "is_full_range", "levels"),
    [
        ("a.mp4", 1, "yuv420p", False, 3),  # FFmpeg's fast 8-bit RGB is up to 2 levels dark, in any transfer
        ("a.mp4", 16, "yuv420p10le", False, 1),
        ("a.mp4", 18, "yuv420p10le", False, 1),
        ("a.mkv", 16, "yuv444p10le", True, 2),
        ("a.mkv", 16, "yuv420p", True, 2),
        ("a.mkv", 16, "gbrp12le", True, 2),
        ("a.mkv", 16, "gray12le", True, 2),
        ("a.mkv", 8, "gray16le", True, 1),
    ],
)
def test_video_in_any_layout(tmp_path, name, transfer, layout, is_full_range, levels):
    path = write_video(tmp_path / name, TRANSFERS[transfer](light_of(GREYS)), transfer, layout, is_full_range)
    frame = next(iter(Video(path)))
    assert worst(frame.rgb(), GREY_SCENE) <= levels
    assert worst(frame.grey(), GREYS) <= levels


@pytest.mark.parametrize("transfer", [16, 18])
def test_a_wall_brighter_than_reference_white_keeps_its_contrast(tmp_path, transfer):
    signal = TRANSFERS[transfer](np.where(GREYS < 32, 0.6, 3.0))
    light = light_of(next(iter(Video(write_video(tmp_path / "a.mkv", signal, transfer)))).rgb())
    assert light.min() / light.max() == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("transfer", [9, 10])
def test_log_video_fails_with_the_cure(tmp_path, transfer):
    with pytest.raises(InputError, match=r"a log curve.*Convert it to BT\.709"):
        Video(write_video(tmp_path / "a.mp4", GREYS / 255, transfer))


def test_log_named_only_by_the_camera_fails(tmp_path):
    def box(kind, content):
        return struct.pack(">I4s", 8 + len(content), kind) + content

    def sony(curve):
        return plain + box(b"meta", bytes(4) + box(b"xml ", b'<Item name="CaptureGammaEquation" value="%s"/>' % curve))

    path = write_video(tmp_path / "a.mp4", GREYS / 255, 2)
    plain = path.read_bytes()
    movie = plain.rindex(b"moov")
    apple = plain[: movie - 4] + box(b"moov", plain[movie + 4 :] + box(b"logs", b"com.apple.rec2020.apple-log"))
    for name, content in (("Apple Log", apple), ("S-Log", sony(b"s-log3-cine"))):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"recorded in {name}"):
            Video(path)
    path.write_bytes(sony(b"rec709"))
    assert Video(path).size == (64, 32)


def test_files_from_other_writers(data):
    """They hold the red channel of plain.png as grey, each with its own noise."""
    folder = data / "faults/cameras"
    plain = as_photo(folder / "plain.png")[..., :1].astype(int)
    for rgb in (as_photo(folder / "linear-icc.tif"), next(iter(Video(folder / "hdr-pq.mp4"))).rgb()):
        assert abs(np.mean(rgb - plain)) < 0.2
        assert np.abs(rgb - plain).mean() < 2

"""One scene, stored in any layout, depth and orientation, reads as the same pixels, or is refused by name."""

import io

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from orientations import STORED
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile

from crackline.errors import InputError
from crackline.io.mosaic import open_mosaic
from crackline.io.photos import photo_from_array, read_photo, stored_size

COLOUR = np.random.default_rng(0).integers(20, 240, (40, 56, 3), np.uint8)
GREY = COLOUR[..., :1].repeat(3, axis=2)
OPAQUE = np.tri(40, 56, 30, dtype=bool)
DEPTHS = [("u1", 255), ("u2", 1023), ("u2", 4095), ("u2", 16383), ("u2", 65535)]
TIFF_DEPTHS = [*DEPTHS, ("i2", 4095), ("i2", 32767), ("u4", 65535), ("f2", 1), ("f4", 1), ("f4", 255), ("f8", 1)]


def pick(rng, options):
    return options[rng.integers(len(options))]


def samples_of(scene, dtype, white, alpha_top=0):
    """With an alpha channel, what is transparent holds the largest value there is, as fill often does."""
    samples = scene * (white / 255)
    if alpha_top:
        samples = np.dstack([np.where(OPAQUE[..., None], samples, alpha_top), OPAQUE * alpha_top])
    return (samples if dtype[0] == "f" else samples.round()).astype(dtype)


def as_mosaic(path):
    with open_mosaic(path) as mosaic:
        return mosaic.read(np.s_[0 : mosaic.size[1], 0 : mosaic.size[0]])


def assert_shows(photo, scene, has_alpha=False):
    surface = OPAQUE if has_alpha else np.ones_like(OPAQUE)
    assert np.array_equal(photo.surface, OPAQUE) if has_alpha else photo.surface is None
    np.testing.assert_array_equal(photo.rgb[surface], scene[surface], strict=True)


@pytest.mark.parametrize("seed", range(100))
def test_any_tiff(tmp_path, seed):
    rng = np.random.default_rng(seed)
    photometric = pick(rng, ["rgb", "rgb", "minisblack", "miniswhite"])
    dtype, white = pick(rng, [DEPTHS[0], DEPTHS[2], DEPTHS[4]] if photometric == "miniswhite" else TIFF_DEPTHS)
    scene = COLOUR if photometric == "rgb" else GREY[..., :1]
    extra = pick(rng, [None, "unassalpha", "unspecified"])
    alpha_top = extra == "unassalpha" and pick(rng, [white, 65535 if dtype == "u2" else white])
    samples = samples_of(255 - scene if photometric == "miniswhite" else scene, dtype, white, alpha_top)
    samples = np.dstack([samples, np.zeros_like(samples[..., 0])]) if extra == "unspecified" else samples
    orientation = pick(rng, [1, int(rng.integers(1, 9))])
    samples, is_planar = STORED[orientation](samples), samples.shape[2] > 1 and pick(rng, [False, True])
    compression = pick(rng, [None, "lzw", "zlib", "packbits", "zstd"])
    preview = pick(rng, [None, None, "before", "unmarked", "after", "parent"])
    with tifffile.TiffWriter(tmp_path / "a.tif", bigtiff=pick(rng, [False, True]), byteorder=pick(rng, "<>")) as tiff:
        if preview in ("before", "unmarked", "parent"):
            tiff.write(COLOUR[:9, :9], subfiletype=int(preview != "unmarked"), subifds=int(preview == "parent"))
        tiff.write(
            np.moveaxis(samples, 2, 0) if is_planar else samples.squeeze(),
            photometric=photometric,
            planarconfig="separate" if is_planar else "contig" if samples.shape[2] > 1 else None,
            extrasamples=extra and [extra],
            compression=compression,
            predictor=compression == "zlib",
            extratags=[(Tag.Orientation, "H", 1, orientation)],
            **pick(rng, [{}, {"rowsperstrip": 7}, {"tile": (16, 32)}]),
        )
        if preview == "after":
            tiff.write(COLOUR[:9, :9], subfiletype=1)
    photo = read_photo(tmp_path / "a.tif")
    assert_shows(photo, COLOUR if photometric == "rgb" else GREY, bool(alpha_top))
    assert (photo.orientation, len(photo.notices)) == (orientation, preview == "unmarked")
    assert stored_size(tmp_path / "a.tif") == samples.shape[1::-1]
    if orientation == 1:
        with open_mosaic(tmp_path / "a.tif") as mosaic:
            mosaic.copy_as_tiles(tmp_path / "copy.tif")
        for name in ("a.tif", "copy.tif"):
            assert_shows(as_mosaic(tmp_path / name), photo.rgb, bool(alpha_top))


@pytest.mark.parametrize("seed", range(60))
def test_any_png_ppm_or_jpeg_2000(tmp_path, seed):
    rng = np.random.default_rng(seed)
    suffix, (dtype, white), scene = pick(rng, [".png", ".ppm", ".jp2"]), pick(rng, DEPTHS), pick(rng, [COLOUR, GREY])
    alpha_top = suffix != ".ppm" and pick(rng, [0, white, np.iinfo(dtype).max])
    samples = samples_of(scene if scene is COLOUR else scene[..., :1], dtype, white, alpha_top)
    if suffix == ".png":
        exif = Image.Exif()
        exif[Tag.Orientation] = orientation = int(rng.integers(1, 9))
        Image.new("L", (1, 1)).save(tags := io.BytesIO(), "PNG", exif=exif)
        png, tags = imagecodecs.png_encode(STORED[orientation](samples).copy()), tags.getvalue()
        content = png[:33] + tags[33 : tags.index(b"IDAT") - 4] + png[33:]
    elif suffix == ".jp2":
        content = imagecodecs.jpeg2k_encode(samples.squeeze(), codecformat="jp2", planar=False)
    else:
        is_text, maxval = pick(rng, [False, True]), pick(rng, [white, np.iinfo(dtype).max])
        content = b"P%d\n# a remark\n56 40\n%d\n" % (5 + (scene is COLOUR) - 3 * is_text, maxval)
        content += (
            b"".join(b"%d\n" % each for each in samples.flat) if is_text else samples.astype(">" + dtype).tobytes()
        )
    (tmp_path / f"a{suffix}").write_bytes(content)
    assert_shows(read_photo(tmp_path / f"a{suffix}"), scene, bool(alpha_top))
    (tmp_path / f"a{suffix}").write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match=f"a{suffix}"):
        read_photo(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("read", [read_photo, as_mosaic])
def test_a_declared_depth_holds_for_a_dark_picture(tmp_path, read):
    tifffile.imwrite(tmp_path / "a.tif", samples_of(GREY[..., 0] // 8, "u2", 4095), bitspersample=12)
    assert_shows(read(tmp_path / "a.tif"), GREY // 8)


def test_premultiplied_colours_are_not_darkened(tmp_path):
    alpha = np.linspace(0.6, 1, 56)[:, None] * np.ones((40, 1, 1))
    samples = samples_of(np.dstack([COLOUR, 255 + 0 * alpha]) * alpha, "u2", 65535)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["assocalpha"])
    assert_shows(read_photo(tmp_path / "a.tif"), COLOUR)


def test_what_is_not_a_number_is_not_surface():
    assert_shows(photo_from_array(np.where(OPAQUE[..., None], COLOUR / 255, np.nan)), COLOUR, has_alpha=True)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *(("1", compression) for compression in ("raw", "group3", "group4", "tiff_ccitt")),
        *((mode, "tiff_lzw") for mode in ("P", "PA", "LA", "CMYK", "YCbCr", "LAB")),
        *((mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")),
    ],
)
def test_other_colour_spaces_and_codecs_read_as_libtiff_reads_them(tmp_path, mode, compression):
    Image.fromarray(cv2.blur(COLOUR, (5, 5))).convert(mode).save(tmp_path / "a.tif", compression=compression)
    with Image.open(tmp_path / "a.tif") as image:
        np.testing.assert_allclose(read_photo(tmp_path / "a.tif").rgb, np.asarray(image.convert("RGB"), int), atol=1)


@pytest.mark.parametrize("read", [read_photo, as_mosaic])
@pytest.mark.parametrize(("inverted_as", "bits"), [(16, 12), (11, 11), (13, 13), (14, 14), (15, 15)])
def test_a_negative_of_doubtful_depth_is_refused(tmp_path, read, inverted_as, bits):
    """One of 14 bits is, byte for byte, a pale wall's of 16."""
    samples = 2**inverted_as - 1 - samples_of(GREY[..., 0], "u2", 2**bits - 1)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="miniswhite")
    with pytest.raises(InputError, match="depth cannot be told"):
        read(tmp_path / "a.tif")


def test_premultiplied_colours_that_are_nowhere_opaque(tmp_path):
    samples = np.dstack([COLOUR // 3, np.full((40, 56), 85, np.uint8)])
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["assocalpha"])
    np.testing.assert_allclose(read_photo(tmp_path / "a.tif").rgb, COLOUR.astype(int), atol=3)


def test_16_bit_inks_in_planes(tmp_path):
    inks = samples_of(np.dstack([255 - COLOUR, 0 * GREY[..., 0]]), "u2", 65535)
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(inks, 2, 0), photometric="separated", planarconfig="separate")
    assert_shows(read_photo(tmp_path / "a.tif"), COLOUR)
    with pytest.raises(InputError, match="Save it as RGB"):
        as_mosaic(tmp_path / "a.tif")


def test_a_tiff_keeps_its_exif(tmp_path):
    exif = Image.Exif()
    exif[Tag.Software] = "an editor"
    exif[IFD.Exif] = wanted = {Tag.FocalLength: 4.25, Tag.FocalLengthIn35mmFilm: 26, Tag.ExifImageWidth: 56}
    Image.fromarray(COLOUR).save(tmp_path / "a.tif", exif=exif.tobytes())
    assert read_photo(tmp_path / "a.tif").exif.items() >= (wanted | {Tag.Software: "an editor"}).items()


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (GREY[..., 0], {"photometric": "cfa"}, "stored as CFA"),
        (GREY[..., 0].astype("c8"), {}, "not those of a flat picture"),
        (GREY[..., 0] * 1e4, {}, "outside 0 to 65535"),
    ],
)
def test_a_tiff_that_is_no_picture_is_refused(tmp_path, samples, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", samples, **options)
    with pytest.raises(InputError, match=rf"a\.tif.*{cause}"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg", "packbits"])
def test_a_cut_tiff_is_never_half_read(tmp_path, compression):
    tifffile.imwrite(path := tmp_path / "a.tif", COLOUR, compression=compression)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"a\.tif"):
        read_photo(path)


@pytest.mark.parametrize(
    "options",
    [{}, {"subsampling": 0, "optimize": True}, {"restart_marker_rows": 1}],
    ids=["4:2:0", "4:4:4", "restarts"],
)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_is_whole_if_its_rows_are(tmp_path, mode, options):
    picture = Image.fromarray(COLOUR).convert(mode)
    picture.paste("#808080", (32, 24, 56, 40))  # the colour that libjpeg gives to what is missing
    picture.save(path := tmp_path / "a.jpg", **options)
    whole, expected = path.read_bytes(), read_photo(path).rgb
    for content in (whole[:-2], whole[:-1], whole + b"a maker's trailer"):
        path.write_bytes(content)
        assert np.array_equal(read_photo(path).rgb, expected)
    for cut in (len(whole) - 200, whole.rindex(b"\xff\xd0") if "restart_marker_rows" in options else len(whole) - 400):
        for end in (b"", b"\xff\xd9", b"\xff\xd9" + bytes(64), b"\xff\xd9" + whole):
            path.write_bytes(whole[:cut] + end)
            with pytest.raises(InputError, match="truncated"):
                read_photo(path)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("kind", ["JPEG", "MPO"])
@pytest.mark.parametrize("corner", ["#808080", "#a06040"])
def test_a_jpeg_reads_alike_by_either_decoder_and_its_preview_cannot_hide_a_cut(tmp_path, corner, kind, progressive):
    picture = Image.fromarray(COLOUR)
    picture.paste(corner, (32, 24, 56, 40))
    picture.resize((8, 8)).save(path := tmp_path / "a.jpg")
    more = {"save_all": True, "append_images": [picture]} if kind == "MPO" else {}
    picture.save(path, kind, comment=path.read_bytes(), progressive=progressive, **more)
    with Image.open(path) as image:
        assert np.array_equal(read_photo(path).rgb, image)
        first_bytes = image.mpinfo[0xB002][0]["Size"] if more else path.stat().st_size
    path.write_bytes(path.read_bytes()[: first_bytes - 150])
    with pytest.raises(InputError, match="truncated"):
        read_photo(path)


def test_a_plain_jpeg_does_not_go_through_pillow_s_picture(tmp_path, monkeypatch):
    Image.fromarray(COLOUR).save(path := tmp_path / "a.jpg")
    monkeypatch.setattr(JpegImageFile, "load", pytest.fail)
    assert read_photo(path).rgb.shape == COLOUR.shape


@pytest.mark.parametrize(("marker", "cause"), [(b"\xff\xe1\xff\xff", "truncated"), (b"\xff\x54", "broken data")])
def test_a_jpeg_whose_later_scans_are_lost_to_damage_fails(tmp_path, marker, cause):
    Image.fromarray(COLOUR).save(path := tmp_path / "a.jpg", progressive=True)
    first, second, rest = path.read_bytes().split(b"\xff\xda", 2)
    path.write_bytes(b"\xff\xda".join([first, second + marker, rest]))
    with pytest.raises(InputError, match=cause):
        read_photo(path)


def test_files_from_other_writers(data):
    plain = read_photo(data / "faults/cameras/plain.png").rgb[..., :1].astype(int)
    names = ["planar-16.tif", "min-is-white-16.tif", "thumbnail-first.tif", "float.tif", "12-bits-in-16.ppm"]
    for name in [*names, "no-end-marker.jpg"]:
        photo = read_photo(data / "faults/cameras" / name, curve=None)
        assert (np.abs(photo.rgb[..., :1] - plain).mean() < 2, photo.notices) == (True, ()), name

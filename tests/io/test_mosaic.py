import numpy as np
import pytest
from PIL import Image
from walls import long_wall, save_tiff

from crackline.io import tiff
from crackline.io.mosaic import open_mosaic
from crackline.tiling import whole

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize(
    ("dtype", "white", "stray", "columns"),
    [("f4", 1, 1.03, 1), ("f4", 1, -0.01, 1), ("u2", 4095, 60_000, 1), ("u2", 4095, 65_535, 200)],
)
def test_stray_samples_and_white_fill_do_not_darken_the_picture(tmp_path, dtype, white, stray, columns):
    grey = long_wall().rgb[:100, :400, 1]
    samples = (grey * (white / 255)).astype(dtype)
    samples[0, :columns] = stray
    with open_mosaic(save_tiff(tmp_path / "a.tif", samples)) as opened:
        assert np.array_equal(opened.read((slice(1, 100), slice(0, 400))).rgb[..., 1], grey[1:])


LAYOUTS = {
    "striped": lambda rgb: (rgb, {"tiled": False, "compress": "lzw"}),
    "one strip": lambda rgb: (rgb, {"tiled": False, "compress": "deflate", "blockysize": len(rgb)}),
    "big-endian BigTIFF in planes": lambda rgb: (rgb, {"bigtiff": "yes", "endianness": "big", "interleave": "band"}),
    "16-bit": lambda rgb: (rgb.astype(np.uint16) * 257, {"photometric": "rgb"}),
    "12 bits in 16": lambda rgb: ((rgb * (4095 / 255)).round().astype(np.uint16), {}),
    "floats": lambda rgb: (rgb.astype(np.float32) / 255, {}),
    "a fourth, infrared band": lambda rgb: (np.dstack([rgb, 0 * rgb[..., 0]]), {"photometric": "minisblack"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_as_the_same_pixels(tmp_path, layout):
    rgb = long_wall().rgb.copy()
    rgb[:, :600] //= 8  # a dark window must not be given a range of its own
    pixels, profile = LAYOUTS[layout](rgb)
    path = save_tiff(tmp_path / "a.tif", pixels, **profile)
    assert tiff.tiff_size(path) == (1200, 640)
    with open_mosaic(path) as opened:
        photo = opened.read((slice(100, 300), slice(50, 550)))
    assert np.array_equal(photo.rgb, rgb[100:300, 50:550])
    assert photo.surface is None


def test_grey_palette_and_white_is_zero_read_as_the_same_grey(tmp_path):
    grey = long_wall().rgb[..., 1]
    save_tiff(tmp_path / "grey.tif", grey)
    save_tiff(tmp_path / "negative.tif", 255 - grey, photometric="miniswhite")
    indexed = Image.fromarray(255 - grey)
    indexed.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    indexed.save(tmp_path / "palette.tif")
    for path in list(tmp_path.iterdir()):
        with open_mosaic(path) as opened:
            opened.copy_as_tiles(path.with_stem(f"tiled {path.stem}"))
    for path in tmp_path.iterdir():
        with open_mosaic(path) as opened:
            assert np.array_equal(opened.read(whole((1200, 640))).rgb, np.dstack([grey] * 3)), path.name

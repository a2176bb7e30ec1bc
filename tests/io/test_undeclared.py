"""A file that declares too little gives the plain file's width, or is refused with the option that settles it."""

from functools import partial

import imagecodecs
import numpy as np
import pytest
import tifffile
from curves import PROFILE_CURVES, light_of, rgb_profile

import crackline
from crackline.errors import InputError
from crackline.io.photos import read_photo
from crackline.notices import TakenAsLinear
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape, render

RNG = np.random.default_rng(0)
SCENE = render(RNG, (200, 120), [crack_shape(RNG, (20, 30), (180, 90), 2.5)])
DEEP = (SCENE.rgb + RNG.uniform(-0.5, 0.5, SCENE.rgb.shape)).clip(0, 255)
write_tiff = partial(tifffile.imwrite, photometric="rgb")


def stored(signal, white):
    return (signal * white).round().astype(np.uint16) if white > 1 else signal.astype(np.float32)


def width_px(picture, **options):
    (crack,) = crackline.inspect(picture, **options).cracks
    return crack.max_width_px


@pytest.fixture(scope="module")
def plain_px():
    return width_px(SCENE.rgb)


@pytest.mark.parametrize("white", [1, 255, 1023, 4095, 65535])
@pytest.mark.parametrize("signal", [DEEP / 255, light_of(DEEP), light_of(SCENE.rgb)], ids=["gamma", "linear", "undone"])
def test_deep_samples_with_no_curve_are_refused(tmp_path, signal, white):
    write_tiff(tmp_path / "a.tif", stored(signal, white))
    with pytest.raises(InputError, match=r"a\.tif.*--curve linear.*--curve gamma"):
        read_photo(tmp_path / "a.tif", curve=None)


@pytest.mark.parametrize("step", [1 / 255, 4, 2047 / 255, 16, 4095 / 255, 32767 / 255, 256, 257])
def test_a_picture_that_was_widened_from_8_bits_needs_no_option(tmp_path, step):
    write_tiff(tmp_path / "a.tif", (SCENE.rgb * float(step)).astype(np.float16 if step < 1 else np.uint16))
    rgb = read_photo(tmp_path / "a.tif", curve=None).rgb
    np.testing.assert_allclose(rgb, SCENE.rgb * (rgb.mean() / SCENE.rgb.mean()), atol=1)


@pytest.mark.parametrize("bits", [11, 13, 15])
def test_an_odd_depth_gives_the_plain_width(tmp_path, plain_px, bits):
    write_tiff(tmp_path / "a.tif", stored(SCENE.rgb / 255, 2**bits - 1))
    assert width_px(tmp_path / "a.tif") == pytest.approx(plain_px, rel=0.03)


@pytest.mark.parametrize("options", [{}, {"window_px": 512}], ids=["photo", "mosaic"])
def test_the_option_settles_it(tmp_path, plain_px, options):
    write_tiff(path := tmp_path / "a.tif", stored(light_of(DEEP), 1))
    (failed,) = crackline.inspect(path, out=tmp_path / "out", **options).inputs
    assert (failed.status, "--curve linear" in failed.message) == ("failed", True)
    assert width_px(path, out=tmp_path / "out", curve="linear", **options) == pytest.approx(plain_px, rel=0.03)
    if not options:  # review draws on this picture
        folder = ResultFolder(tmp_path / "out")
        drawn_on = read_photo(folder.original_file(folder.read_index().inputs[0])).rgb
        np.testing.assert_allclose(drawn_on, SCENE.rgb.astype(int), atol=1)


def test_jpeg_2000_and_8_bits_may_be_linear_too(tmp_path):
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(stored(light_of(DEEP), 65535), codecformat="jp2"))
    with pytest.raises(InputError, match="--curve linear"):
        read_photo(tmp_path / "a.jp2", curve=None)
    np.testing.assert_allclose(read_photo(tmp_path / "a.jp2", curve="linear").rgb, SCENE.rgb.astype(int), atol=1)
    write_tiff(tmp_path / "a.tif", SCENE.rgb)
    assert read_photo(tmp_path / "a.tif", curve="linear").notices == (TakenAsLinear(),)


def test_the_option_leaves_a_declared_curve_alone(tmp_path):
    for curve, encode in PROFILE_CURVES.values():
        write_tiff(tmp_path / "a.tif", stored(encode(light_of(DEEP)), 65535), iccprofile=rgb_profile(curve))
        for given in (None, "linear"):
            np.testing.assert_allclose(read_photo(tmp_path / "a.tif", curve=given).rgb, SCENE.rgb.astype(int), atol=1)


@pytest.mark.parametrize("white", [1023, 4095])
def test_fewer_bits_than_16_under_a_profile(tmp_path, white):
    for curve, encode in PROFILE_CURVES.values():
        write_tiff(tmp_path / "a.tif", stored(encode(light_of(DEEP)), white), iccprofile=rgb_profile(curve))
        np.testing.assert_allclose(read_photo(tmp_path / "a.tif").rgb, SCENE.rgb.astype(int), atol=2)

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from crackline.io.colour import to_srgb
from crackline.io.photos import read_photo

CODES = np.tile(np.arange(256, dtype=np.uint8), (16, 1))


@pytest.mark.parametrize("exponent", [1.0, 1.8])
def test_a_tiff_s_transfer_function_is_used(tmp_path, exponent):
    table = np.rint(65535 * np.linspace(0, 1, 256) ** exponent).astype(int).tolist()
    tifffile.imwrite(file := tmp_path / "a.tif", CODES, extratags=[(301, "H", 256, table)])
    np.testing.assert_allclose(read_photo(file).rgb[..., 0], to_srgb((CODES / 255) ** exponent), atol=1)
    assert np.array_equal(read_photo(file, as_stored=True).rgb[..., 0], CODES)


@pytest.mark.parametrize(("gamma", "exponent"), [(1.0, 1.0), (1 / 1.8, 1.8), (2.2, None)])
def test_exif_s_gamma_is_used(tmp_path, gamma, exponent):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.ColorSpace: 65535, ExifTags.Base.Gamma: gamma})
    Image.fromarray(CODES).save(file := tmp_path / "a.webp", exif=exif, lossless=True)
    expected = to_srgb((CODES / 255) ** exponent) if exponent else CODES
    np.testing.assert_allclose(read_photo(file).rgb[..., 0], expected, atol=1)

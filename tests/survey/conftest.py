import pytest
from walls import UTM, long_wall, save_photos, save_tiff

import crackline


@pytest.fixture
def photos(tmp_path):
    return save_photos(tmp_path / "photos", ["a.png", "b.png", "north/c.png"])


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """Eight photos and a GeoTIFF of six windows, with their result from one unbroken run on one core."""
    base = tmp_path_factory.mktemp("mixed")
    folder = save_photos(base / "inputs", [f"{number}.png" for number in range(8)])
    save_tiff(folder / "wall.tif", long_wall().rgb, **UTM)
    crackline.inspect(folder, out=base / "out", window_px=512, workers=1)
    return folder, base / "out"

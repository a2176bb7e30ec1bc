import shutil

import pytest
from revisits import LATER, MM_PER_PX, inspected, shot

import crackline


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Only the first visit has a scale. Do not change it."""
    path = tmp_path_factory.mktemp("site")
    inspected(path / "2024", {"a.png": shot(0)}, mm_per_px=MM_PER_PX, date="2024-01-01")
    inspected(path / "2025", {LATER: shot(1)}, date="2025-01-01")
    crackline.compare(path / "2024/out", path / "2025/out", out=path / "first")
    return path


@pytest.fixture
def copy(site, tmp_path):
    return shutil.copytree(site, tmp_path / "site")

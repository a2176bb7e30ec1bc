import pytest
from training_sets import write_walls


@pytest.fixture(scope="session")
def walls(tmp_path_factory):
    """`train` and `test` folders of images and masks. Tests must leave them as they are."""
    root = tmp_path_factory.mktemp("walls")
    write_walls(root / "train", range(14), (256, 192))
    write_walls(root / "test", range(100, 106), (256, 192))
    return root

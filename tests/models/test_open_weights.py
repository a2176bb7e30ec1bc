"""The proof that the open segmenter has learnt from nothing else."""

from pathlib import Path

import pytest

from crackline.models.card import SegmenterCard, open_model
from crackline.train import manifest
from crackline.train.recipe import read_recipe

OPEN_WITH_LABELS = [f"segmentation/{name}/train" for name in ("tongji-tunnel", "crack-seg", "painted-walls")] + [
    f"classification/{name}/train/{kind}" for name in ("ozgenel", "sdnet-walls") for kind in ("crack", "none")
]
OPEN_PHOTOS = [f"segmentation/{name}/train/images" for name in ("sdnet-walls", "sdnet-decks")]
OPEN_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
RECIPES = Path(__file__).parents[2] / "recipes"


def card_of(name):
    return open_model(name, SegmenterCard)[1]


def test_its_manifest_is_its_recipe_and_an_open_encoder():
    recipe, sources = read_recipe(RECIPES / "open.toml", Path()), card_of("open").manifest
    entries = recipe.sets
    assert {entry.folder.as_posix() for entry in entries} == {*OPEN_WITH_LABELS, *OPEN_PHOTOS}
    assert {entry.labels for entry in entries if entry.folder.as_posix() in OPEN_PHOTOS} == {"unknown"}
    assert {entry.lines for entry in entries} == {None}
    expected = {(entry.name, entry.labels) for entry in entries} | {(OPEN_ENCODER, "weights")}
    assert {(source.name, source.labels) for source in sources} == expected
    assert "may be used commercially" in card_of("open").terms


@pytest.mark.parametrize(("name", "is_open"), [("open", True), ("research", False)])
def test_the_files_that_it_read_are_those_of_the_open_folders(data, name, is_open):
    allowed = {manifest.folder_digest(data / folder) for folder in OPEN_WITH_LABELS + OPEN_PHOTOS}
    read = {source.sha256 for source in card_of(name).manifest if source.labels != "weights"}
    assert len(read) >= 5
    assert (read <= allowed) is is_open


def test_a_model_with_no_manifest_taints_what_learns_from_it():
    card = card_of("open")
    inherited = manifest.of_model(Path("older"), card.model_copy(update={"manifest": ()}))
    assert "not for commercial use" in card.model_copy(update={"manifest": card.manifest + inherited}).terms


def test_a_digest_changes_with_any_file_but_not_with_its_name(tmp_path):
    (tmp_path / "a").write_bytes(b"1")
    before = manifest.folder_digest(tmp_path)
    (tmp_path / "a").rename(tmp_path / "b")
    assert manifest.folder_digest(tmp_path) == before
    (tmp_path / "c").write_bytes(b"2")
    assert manifest.folder_digest(tmp_path) != before

"""The bundled area network. The floors are a little under the figures in docs/areas.md."""

from pathlib import Path

import numpy as np
import pytest
from areas import patch_in_view
from drawing import save

import crackline
from crackline.evaluate.areas import evaluate_areas
from crackline.find.areas import AreaNetwork
from crackline.models.area_card import AreaCard
from crackline.models.card import open_model
from crackline.synth.patches import PATCHES
from crackline.train import manifest
from crackline.train.areas.recipe import area_recipe

OPEN = {
    "segmentation/tongji-tunnel/train",
    *(f"segmentation/{name}/train/images" for name in ("crack-seg", "painted-walls", "sdnet-decks")),
    *(f"classification/{name}/train/none" for name in ("ozgenel", "sdnet-walls")),
}


def test_each_worker_finds_its_photos_patch_and_names_its_kind(tmp_path):
    for seed, (kind, draw) in enumerate(PATCHES.items()):
        save(tmp_path / f"{kind}.png", patch_in_view(np.random.default_rng(seed), draw)[0].rgb)
    results = crackline.inspect(tmp_path, out=tmp_path.with_name(f"{tmp_path.name}-out"), areas=True, workers=2).inputs
    assert {result.source: [area.kind for area in result.areas] for result in results} == {
        f"{kind}.png": [kind] for kind in PATCHES
    }


def test_it_has_learnt_from_open_folders_alone(data):
    folder, card = open_model("bundled", AreaCard)
    recipe = area_recipe([data], Path(__file__).parents[2] / "recipes/areas.toml", ())
    assert {entry.folder for entry in recipe.sets} == {data / name for name in OPEN}
    assert {source.sha256 for source in card.manifest} == {
        None,
        *(manifest.folder_digest(data / name) for name in OPEN),
    }
    assert "may be used commercially" in card.terms
    assert sum(file.stat().st_size for file in folder.iterdir()) < 25e6


def test_real_leakage_and_spalling_are_found(data):
    scores = evaluate_areas(data / "segmentation/tongji-tunnel/test", AreaNetwork())
    assert scores.iou["leakage"] > 0.58
    assert scores.iou["spalling"] > 0.75
    assert scores.sound_share_marked == pytest.approx(0, abs=0.01)

import json

import numpy as np
import pytest
from drawing import save
from PIL import Image

from crackline.errors import InputError, UsageError
from crackline.evaluate.areas import AreaScores
from crackline.find.areas import AreaNetwork, likeliest, without_doubtful
from crackline.io.labels.areas import read_area_labels
from crackline.io.photos import Photo
from crackline.train.areas.crops import AreaBatches, AreaSplit
from crackline.train.areas.recipe import area_recipe

KINDS = ("rust stain", "moss")
COLOURS = np.array([(150, 150, 150), (170, 70, 20), (30, 130, 40)], np.uint8)


def painted(seed):
    """A picture, its labels, and the corners of its two patches."""
    labels, patches = np.zeros((60, 80), np.uint8), []
    for label, (left, top) in enumerate(np.random.default_rng(seed).integers((0, 0), (15, 30), (2, 2)).tolist(), 1):
        left += 40 * (label - 1)
        labels[top : top + 26, left : left + 22] = label
        patches.append([[left + 0.5 + x, top + 0.5 + y] for x, y in ((0, 0), (21, 0), (21, 25), (0, 25))])
    return COLOURS[labels], labels, patches


def write_numbered(folder, count=1, mode="L"):
    (folder / "areas").mkdir()
    for seed in range(count):
        rgb, labels, _ = painted(seed)
        save(folder / f"images/{seed}.png", rgb)
        picture = Image.fromarray(labels)
        if mode == "P":
            picture.putpalette(COLOURS.tobytes())
        picture.convert(mode).save(folder / f"areas/{seed}.png")


def loaded(folder):
    found = read_area_labels(folder, KINDS)
    return found.load(found.pictures[0])[1]


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "LA"])
def test_numbered_pixels_are_read_however_they_were_saved(tmp_path, mode):
    write_numbered(tmp_path, mode=mode)
    assert np.array_equal(loaded(tmp_path), painted(0)[1])


@pytest.mark.parametrize(
    ("wrong", "cause"), [(COLOURS[painted(0)[1]], "2 for moss"), (painted(0)[1][:30], "upright photo is 80 x 60")]
)
def test_other_pictures_are_refused_as_labels(tmp_path, wrong, cause):
    write_numbered(tmp_path)
    Image.fromarray(wrong).save(tmp_path / "areas/0.png")
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path)


def test_a_list_of_kinds_says_what_the_numbers_mean(tmp_path):
    write_numbered(tmp_path)
    (tmp_path / "kinds.txt").write_text("Moss\r\nsoot\r\n\r\n", "utf-8-sig")
    assert np.array_equal(loaded(tmp_path), 2 * (painted(0)[1] == 1))
    assert "sound surface: soot" in read_area_labels(tmp_path, KINDS).warnings[0]
    assert area_recipe([tmp_path], None, ()).kinds == ("moss", "soot")


def test_outlines_take_their_kind_from_their_name(tmp_path):
    rgb, labels, (rust, moss) = painted(0)
    save(tmp_path / "0.png", rgb)
    shapes = [
        {"label": name, "points": points, "shape_type": "polygon"}
        for name, points in (("MOSS", moss), ("rust stain", rust), ("crack", [[1, 1], [70, 2], [70, 50]]))
    ]
    (tmp_path / "0.json").write_text(json.dumps({"shapes": shapes, "imagePath": "0.png"}))
    assert np.array_equal(loaded(tmp_path), labels)
    with pytest.raises(UsageError, match="None of them is leakage or spalling"):
        read_area_labels(tmp_path, ("leakage", "spalling"))


@pytest.mark.parametrize("seed", range(4))
def test_labels_move_with_their_picture(tmp_path, seed):
    recipe = area_recipe([tmp_path], None, KINDS).changed(side_px=96)
    batches = AreaBatches([AreaSplit(recipe.sets[0], [painted(0)[:2]], [])], recipe)
    rng = np.random.default_rng(seed)
    light, labels = batches._view(rng, batches.sets[0].training)
    batches._transplant(rng, light, labels)
    by_colour = (light[..., 0] > 1.5 * light[..., 1]) + 2 * (light[..., 1] > 1.5 * light[..., 0])
    assert labels.any()
    assert np.mean(by_colour == labels) > 0.93


def test_a_kind_that_no_picture_shows_is_refused(tmp_path):
    recipe = area_recipe([tmp_path], None, (*KINDS, "soot"))
    with pytest.raises(UsageError, match="no training picture shows soot"):
        AreaBatches([AreaSplit(recipe.sets[0], [painted(0)[:2]], [])], recipe)


def test_an_outline_lies_where_two_probabilities_cross():
    ramp = np.tile(np.array([0, 0, 60, 255], np.uint8), (2, 1))
    found = likeliest(np.stack([255 - ramp, 0 * ramp, ramp]), (400, 3))
    assert np.unique(found.labels).tolist() == [0, 2]
    assert (found.labels[1] == 0).sum() == pytest.approx(250 + 100 * (127.5 - 60) / (255 - 60), abs=1)


def test_a_faint_stretch_is_kept_only_as_part_of_a_sure_patch():
    wet = np.array([[0, 250, 250, 140, 0, 140, 170, 0]], np.uint8)
    assert without_doubtful(np.stack([255 - wet, wet]), 0.75).argmax(axis=0).tolist() == [[0, 1, 1, 1, 0, 0, 0, 0]]
    assert without_doubtful(np.stack([255 + 0 * wet, 0 * wet]), 0.75)[0].all()


def test_only_sound_photos_count_towards_false_areas():
    scores = AreaScores(KINDS)
    scores.add(np.array([1, 1, 1, 1]), np.array([2, 0, 0, 0]))
    scores.add(np.array([0, 0, 0, 2]), np.zeros(4, int))
    assert (scores.iou, scores.sound_share_marked) == ({"moss": 0}, 0.25)


def test_it_learns_a_users_own_kinds_and_is_scored_on_them(cli, tmp_path):
    site, model = tmp_path / "site", tmp_path / "model"
    site.mkdir()
    write_numbered(site, 6)
    options = "--from", "random", "--blocks", 1, "--side-px", 48, "--steps", 60, "--learning-rate", 0.01
    assert cli("train", "areas", site, "--class", KINDS[0], "--class", KINDS[1], *options, "--out", model)[0] == 0
    assert cli("evaluate", site, "--areas", "--model", model, "--out", tmp_path / "scores")[0] == 0
    iou = json.loads((tmp_path / "scores/scores.json").read_text())["iou"]
    assert min(iou[kind] for kind in KINDS) > 0.6

    rgb, labels, _ = painted(9)
    found = AreaNetwork(model).find(Photo(rgb, surface=labels != 2))
    assert not found.labels[labels == 2].any()
    assert np.mean(found.labels[labels == 1] == 1) > 0.6

import pytest
import torch
from training_sets import write_walls

from crackline.errors import UsageError
from crackline.papers.stereo.unet import PaperUNet
from crackline.train.examples import load_split
from crackline.train.recipe import folder_recipe
from crackline.train.segmenter import SegmenterLog, SegmenterRun, train_segmenter


def test_it_has_the_papers_shapes():
    with torch.device("meta"):
        network, features, shapes = PaperUNet(), torch.zeros(1, 3, 512, 512), []
        assert network(features).shape == (1, 2, 512, 512)
        for stage in network.encoder:
            features = stage(features)
            shapes.append(features.shape[1:3])
    assert shapes == [(64, 512), (128, 256), (256, 128), (512, 64), (512, 32)]
    assert [step.mix[0].in_channels for step in network.decoder] == [1024, 768, 384, 192]


def test_it_learns(tmp_path):
    torch.manual_seed(0)
    sizes = {"crop_px": 32, "batch": 1, "steps": 14, "learning_rate": 1e-4, "rendered_share": 0}
    recipe = folder_recipe([write_walls(tmp_path)]).changed(preset="paper", **sizes)
    run = SegmenterRun(PaperUNet(), SegmenterLog(settings=recipe), [load_split(recipe.sets[0], 0.25)])
    batch = next(batch for batch in run.remaining_batches() if batch[1][:, 0].any())
    losses = [run.learn(*batch) for _ in range(recipe.steps)]
    assert losses[-1] < 0.5 * losses[0]


def test_its_preset_is_never_trained_as_the_compact_network(cli, tmp_path):
    with pytest.raises(UsageError, match="preset is paper"):
        train_segmenter(folder_recipe([tmp_path]).changed(preset="paper"), tmp_path)
    status, printed = cli("train", "segmenter", tmp_path, "--preset", "paper", "--from", "bundled", "--out", tmp_path)
    assert (status, "is a deep model, so it cannot start a paper one" in printed) == (2, True)

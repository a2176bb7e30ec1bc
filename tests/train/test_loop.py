import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from training_sets import write_backgrounds_and_profiles, write_patches, write_walls

from crackline.errors import UsageError
from crackline.models.card import WEIGHTS_FILE
from crackline.train.checkpoint import CHECKPOINT_FILE, Log
from crackline.train.loop import Run
from crackline.train.settings import RunSettings
from crackline.train.widths import trainer

COMMANDS = {
    "segmenter": (write_walls, "--from random --steps 4 --batch 2 --crop-px 64"),
    "detector": (write_walls, "--steps 7 --input-px 64"),
    "classifier": (write_patches, "--from random --epochs 3 --side-px 32"),
    "widths": (write_backgrounds_and_profiles, "--steps 3"),
}


class LineLog(Log):
    kind = "line"


class Line(Run):
    """Fits y = 2x, through dropout."""

    steps, check_every = 9, 4

    def __init__(self, out, slope=2.0, **settings):
        torch.manual_seed(0)
        self.network = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(1, 1))
        super().__init__(self.network, LineLog.opened(out, RunSettings(**settings)))
        self.optimiser = torch.optim.Adam(self.network.parameters())
        self.batches = [(x, slope * x) for x in torch.randn(self.steps, 8, 1)]
        self.reports = []
        self.train(out, self.reports.append)

    def loss(self, x, y):
        return (self.network(x.to(self.device)) - y.to(self.device)).square().mean()

    def learning_rate(self, step):
        return 0.3


def timeless(card):
    return json.loads(card.read_bytes(), object_hook=lambda part: part | {"minutes": 0})


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_run_that_is_stopped_and_resumed_equals_an_unbroken_one(cli, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(trainer, "calibrated", lambda _, reader: reader)  # it would take minutes to get that far
    monkeypatch.setattr(trainer, "_VALIDATION_STRIPS", 4)
    write, options = COMMANDS[kind]
    command = ("train", kind, write(tmp_path / "data"), *options.split(), "--device", "cpu", "--out")
    unbroken, resumed = tmp_path / "unbroken", tmp_path / "resumed"
    assert cli(*command, unbroken)[0] == 0
    status, printed = cli(*command, resumed, "--minutes", 0)
    assert (status, printed.count("Step "), "Step 1 of" in printed) == (0, 1, True)
    assert cli(*command, resumed)[0] == 0
    for name in (CHECKPOINT_FILE, WEIGHTS_FILE):
        torch.testing.assert_close(load_file(resumed / name), load_file(unbroken / name), rtol=0, atol=0)
    assert timeless(resumed / "card.json") == timeless(unbroken / "card.json")

    for out, change, cause in ((resumed, ("--seed", 1), "other seed"), (tmp_path / "data", (), "is not empty")):
        status, printed = cli(*command, out, *change)
        assert (status, cause in printed) == (2, True)


def test_a_stop_at_every_step_changes_no_weight_and_no_scheduled_report(tmp_path):
    unbroken = Line(tmp_path / "unbroken")
    sittings = [Line(tmp_path / "resumed", minutes=0) for _ in range(Line.steps)]
    assert [report.step for report in unbroken.reports] == [4, 8, 9]
    assert [sittings[step - 1].reports[0] for step in (4, 8, 9)] == unbroken.reports
    torch.testing.assert_close(sittings[-1].network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=0)
    assert unbroken.reports[-1].loss < 0.5 * unbroken.reports[0].loss
    assert Line(tmp_path / "resumed").reports == []


def test_other_first_weights_or_pictures_are_another_run(tmp_path):
    log = Line(tmp_path).log
    with pytest.raises(UsageError, match="other first weights"):
        Line(tmp_path, start="random")
    log.note_pictures(tmp_path, [20])
    with pytest.raises(UsageError, match="other pictures"):
        log.note_pictures(tmp_path, [21])


def test_what_a_killed_first_checkpoint_leaves_does_not_block_the_folder(tmp_path):
    (tmp_path / f".{'a' * 32}.partial").touch()
    assert Line(tmp_path).log.step == Line.steps


def test_a_run_that_diverges_keeps_its_last_checkpoint(tmp_path):
    Line(tmp_path, minutes=0)
    before = (tmp_path / CHECKPOINT_FILE).read_bytes()
    with pytest.raises(UsageError, match="diverged at step 1"):
        Line(tmp_path, slope=torch.inf)
    assert (tmp_path / CHECKPOINT_FILE).read_bytes() == before


def test_a_foreign_or_damaged_checkpoint_is_refused(tmp_path):
    save_file({"network/bias": torch.zeros(1)}, tmp_path / CHECKPOINT_FILE, {"detector": "{}"})
    with pytest.raises(UsageError, match="another kind of model"):
        Line(tmp_path)
    (tmp_path / CHECKPOINT_FILE).write_bytes((tmp_path / CHECKPOINT_FILE).read_bytes()[:-2])
    with pytest.raises(UsageError, match="damaged checkpoint"):
        Line(tmp_path)


def test_a_missing_device_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UsageError, match=r"no cuda device\. Usable here: .*cpu"):
        Line(tmp_path, device="cuda")

from training_sets import write_patches

from crackline.papers.stereo.studies.attention import study_attention
from crackline.papers.stereo.studies.chain import VIEWS, study_stereo
from crackline.papers.stereo.studies.widths import study_widths
from crackline.papers.stereo.train_classifier.settings import AttentionSettings
from crackline.papers.stereo.train_classifier.trainer import ClassifierRun


def test_each_row_of_the_attention_study_trains_what_it_names(tmp_path, monkeypatch):
    trained = []

    def number_the_run(run, _patches):
        attention = run.network.stages[4][0].se
        trained.append(
            {
                "batch": len(run.batches[0][0]),
                "steps": run.log.step,
                "optimiser": type(run.optimiser).__name__,
                "last rate": round(run.learning_rate(run.steps), 6),
                "attention": getattr(attention, "spatial_gain", "se"),
            }
        )
        return (len(trained) - 1) / 100

    monkeypatch.setattr(ClassifierRun, "accuracy", number_the_run)
    monkeypatch.setattr("crackline.papers.stereo.studies.attention._TIMED_SIDE_PX", 48)
    for split in ("train", "test"):
        write_patches(tmp_path / split, 2)
    tables = study_attention(tmp_path, AttentionSettings(side_px=48, epochs=0.5, start="random")).tables
    base = {"batch": 16, "steps": 1, "optimiser": "SGD", "last rate": 1e-4, "attention": 1}
    assert {row[0]: trained[round(row[1])] for table in tables for row in table.rows} == {
        "Batch 1": base | {"batch": 1, "steps": 2},
        "Batch 16, cosine rate, SGD": base,
        "Batch 32": base | {"batch": 32},
        "Static rate of 0.01": base | {"last rate": 0.01},
        "Adam": base | {"optimiser": "AdamW"},
        "SE": base | {"attention": "se"},
        "Channel and spatial, Xavier start": base,
        "Channel and spatial, started as SE": base | {"attention": 2},
    }


def test_a_page_must_be_named_as_one(cli, tmp_path):
    (tmp_path / "cracks.csv").write_text("mine")
    status, printed = cli("study", "widths", "--cracks", 1, "--out", tmp_path / "cracks.csv")
    assert (status, "must end in .html" in printed, (tmp_path / "cracks.csv").read_text()) == (2, True, "mine")


def test_the_stereo_study_shows_what_tilt_does_to_mean_depth(monkeypatch):
    monkeypatch.setattr(
        "crackline.papers.stereo.studies.chain.VIEWS", {name: VIEWS[name] for name in ("Flat, 0°", "Tunnel, 35°")}
    )
    errors, widths = study_stereo(1).tables
    assert errors.cell("Tunnel, 35°, ours", "Length %") < 2
    assert errors.cell("Tunnel, 35°, ours", "Angle °") < 1 < errors.cell("Tunnel, 35°, paper's", "Angle °")
    assert len(widths.rows) == 5
    assert max(abs(row[-2]) for row in widths.rows) < 1.4  # each edge is rounded to a pixel of 0.96 mm


def test_the_study_shows_what_masks_do_to_thin_cracks():
    maximum = study_widths(cracks=1).tables[0]
    assert maximum.cell("abrupt widening, 3 to 15 px", "image") < 6
    assert maximum.cell("plain, 0.5 to 2 px", "min-distance") > maximum.cell("plain, 0.5 to 2 px", "image")

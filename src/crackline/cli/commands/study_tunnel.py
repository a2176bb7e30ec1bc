from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crackline.cli.study_output import PageFile, publish
from crackline.cli.training import Classes, warn
from crackline.errors import needs_extra

_NAMES = "features, detection, populations, budget, models, boxes, pixels, pipeline, timing, sensitivity"


def command(
    train: Annotated[list[Path], Option(help="Labelled pictures to fit the threshold models to. May be repeated.")],
    test: Annotated[list[Path], Option(help="Pictures to score. May be repeated; thresholds are scored on the first.")],
    studies: Annotated[list[str] | None, Argument(help=_NAMES, show_default="all")] = None,
    out: PageFile = Path("tunnel-study.html"),
    paper_size: Annotated[
        bool, Option("--paper-size", help="The paper's search sizes. populations takes hours.")
    ] = False,
    region: Annotated[
        Literal["boxes", "whole"], Option(help="Where the threshold applies. The paper: whole.")
    ] = "boxes",
    train_thresholds: Annotated[Path | None, Option(help="A CSV of readings, in place of masks.")] = None,
    test_thresholds: Annotated[Path | None, Option(help="The same for the test folder.")] = None,
    classes: Classes = None,
    detector: Annotated[str, Option(help="bundled, or a detector's folder.")] = "bundled",
    threshold_model: Annotated[str, Option(help="For the pipeline and timing studies.")] = "bundled",
    model: Annotated[str, Option(help="The U-Net to set beside them.")] = "bundled",
) -> None:
    """Rerun the tunnel paper's tables and figures, into one HTML page."""
    with needs_extra("study"):
        from crackline.papers.tunnel.studies import PAPER_SIZE, QUICK_SIZE, Bench, run_studies
        from crackline.train.labelled_sets import labelled_sets

    bench = Bench(
        labelled_sets(train, None, classes or (), train_thresholds),
        labelled_sets(test, None, classes or (), test_thresholds),
        PAPER_SIZE if paper_size else QUICK_SIZE,
        region,
        detector,
        threshold_model,
        model,
        on_warning=warn,
    )
    shown = 0
    for page in run_studies(bench, studies or ()):
        publish(page, out, shown)
        shown = len(page.tables)

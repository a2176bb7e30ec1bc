"""`crackline study`: each study writes a page, and shows its tables in the terminal too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from crackline.cli.console import progress_bar, say, show_table, warn
from crackline.cli.flags import Classes
from crackline.errors import UsageError, needs_extra
from crackline.papers.stereo.train_classifier.settings import AttentionSettings

if TYPE_CHECKING:
    from crackline.papers.page import Page
_TUNNEL_STUDIES = "features, detection, populations, budget, models, boxes, pixels, pipeline, timing, sensitivity"


def _html_file(out: Path) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: the page's name must end in .html")
    return out


PageFile = Annotated[Path, Option(help="The page to write.", callback=_html_file)]
Seed = Annotated[int, Option(min=0)]


def _publish(page: "Page", out: Path, already_shown: int = 0) -> None:
    page.write(out)
    for table in page.tables[already_shown:]:
        say(table.title, "bold")
        show_table(table.columns, table.text_rows)
    say(f"Wrote {out}")


def attention(
    folder: Annotated[Path, Argument(help="Holds train/ and test/, each with crack/ and none/.")],
    out: PageFile = Path("study-attention.html"),
    **changes: Annotated[Any, AttentionSettings],
) -> None:
    """The classifier's training choices and its attention against SE (the stereo paper's Tables 2 and 3)."""
    with needs_extra("train"):
        from crackline.papers.stereo.studies.attention import study_attention

    with progress_bar("Training") as on_progress:
        page = study_attention(folder, AttentionSettings().changed(**changes), on_progress)
    _publish(page, out)


def stereo(
    out: PageFile = Path("study-stereo.html"),
    cracks: Annotated[int, Option(min=1, help="Each is seen in six views.")] = 20,
    seed: Seed = 0,
) -> None:
    """The stereo paper's whole chain beside ours, on rendered cracks (its Tables 5 and 7)."""
    from crackline.papers.stereo.studies.chain import study_stereo

    with progress_bar("Measuring") as on_progress:
        page = study_stereo(cracks, seed, on_progress)
    _publish(page, out)


def tunnel(
    train: Annotated[list[Path], Option(help="Labelled pictures to fit the threshold models to. May be repeated.")],
    test: Annotated[list[Path], Option(help="Pictures to score. May be repeated; thresholds are scored on the first.")],
    studies: Annotated[list[str] | None, Argument(help=_TUNNEL_STUDIES, show_default="all")] = None,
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
        from crackline.papers.tunnel.studies import run_studies
        from crackline.papers.tunnel.studies.bench import PAPER_SIZE, QUICK_SIZE, Bench
        from crackline.train.labelled_sets import labelled_sets

    training_sets = labelled_sets(train, None, classes or (), train_thresholds)
    test_sets = labelled_sets(test, None, classes or (), test_thresholds)
    size = PAPER_SIZE if paper_size else QUICK_SIZE
    bench = Bench(training_sets, test_sets, size, region, detector, threshold_model, model, warn)
    shown = 0
    for page in run_studies(bench, studies or ()):
        _publish(page, out, shown)
        shown = len(page.tables)


def widths(
    out: PageFile = Path("study-widths.html"),
    cracks: Annotated[int, Option(min=1, help="For each row of the tables.")] = 20,
    seed: Seed = 0,
) -> None:
    """Widths from the image beside the stereo paper's two methods (its Table 6)."""
    with needs_extra("study"):
        from crackline.papers.stereo.studies.widths import study_widths

    with progress_bar("Measuring") as on_progress:
        page = study_widths(cracks, seed, on_progress)
    _publish(page, out)


COMMANDS = (attention, stereo, tunnel, widths)

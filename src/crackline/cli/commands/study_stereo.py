from pathlib import Path
from typing import Annotated

from typer import Option

from crackline.cli.console import progress_bar
from crackline.cli.study_output import PageFile, publish


def command(
    out: PageFile = Path("study-stereo.html"),
    cracks: Annotated[int, Option(min=1, help="Each is seen in six views.")] = 20,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """The stereo paper's whole chain beside ours, on rendered cracks (its Tables 5 and 7)."""
    from crackline.papers.stereo.studies.chain import study_stereo

    with progress_bar("Measuring") as on_progress:
        page = study_stereo(cracks, seed, on_progress)
    publish(page, out)

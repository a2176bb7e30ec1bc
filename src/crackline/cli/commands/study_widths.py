from pathlib import Path
from typing import Annotated

import typer

from crackline.cli.console import progress_bar
from crackline.cli.study_output import PageFile, publish
from crackline.errors import needs_extra


def command(
    out: PageFile = Path("study-widths.html"),
    cracks: Annotated[int, typer.Option(min=1, help="For each row of the tables.")] = 20,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Widths from the image beside the stereo paper's two methods (its Table 6)."""
    with needs_extra("study"):
        from crackline.papers.stereo.studies.widths import study_widths

    with progress_bar("Measuring") as on_progress:
        page = study_widths(cracks, seed, on_progress)
    publish(page, out)

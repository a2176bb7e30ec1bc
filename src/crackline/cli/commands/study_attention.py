from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from crackline.cli.console import progress_bar
from crackline.cli.study_output import PageFile, publish
from crackline.errors import needs_extra
from crackline.papers.stereo.train_classifier.settings import AttentionSettings


def command(
    folder: Annotated[Path, Argument(help="Holds train/ and test/, each with crack/ and none/.")],
    out: PageFile = Path("study-attention.html"),
    **changes: Annotated[Any, AttentionSettings],
) -> None:
    """The classifier's training choices and its attention against SE (the stereo paper's Tables 2 and 3)."""
    with needs_extra("train"):
        from crackline.papers.stereo.studies.attention import study_attention

    with progress_bar("Training") as on_progress:
        page = study_attention(folder, AttentionSettings().changed(**changes), on_progress)
    publish(page, out)

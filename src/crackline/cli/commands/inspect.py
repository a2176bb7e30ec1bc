import os
from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

import typer

import crackline
from crackline.cli.console import progress_bar, say, warn
from crackline.cli.summary import show_summary
from crackline.options import InspectOptions
from crackline.survey.process import settle_in


def command(
    inputs: Annotated[list[Path], typer.Argument(help="Photos, videos, folders of them, or camera:0.", readable=False)],
    out: Annotated[Path, typer.Option(help="The result folder. The same command resumes it.")],
    **options: Unpack[InspectOptions],
) -> None:
    """Find and measure the cracks in photos, stereo pairs and videos."""
    # Inspecting shares out the cores by itself. OpenBLAS would start threads as it loads, which only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    settle_in("crackline.api")
    on_recording = partial(say, "Recording. Press Ctrl+C to stop and inspect.")
    with progress_bar("Inspecting") as on_progress:
        notes = crackline.inspect_into(out, inputs, on_progress=on_progress, on_recording=on_recording, **options)
    for note in notes:
        warn(note)
    if not show_summary(out):
        raise typer.Exit(1)

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from crackline.cli.console import say, show_table
from crackline.cli.training import ModelFolder, show_progress
from crackline.errors import needs_extra
from crackline.train.settings import WidthSettings


def command(
    data: Annotated[Path, Argument(help="The public data's root.", exists=True, file_okay=False)],
    out: ModelFolder,
    **changes: Annotated[Any, WidthSettings],
) -> None:
    """Rebuild the network that reads widths, from rendered cracks."""
    with needs_extra("train"):
        from crackline.train.widths.trainer import train_widths

    card = train_widths(data, out, WidthSettings().changed(**changes), show_progress)
    rows = [("{:g} to {:g}".format(*s.widths_px), s.median_error_percent, s.held_percent) for s in card.validation]
    show_table(("True width, px", "Median error, %", "The interval holds, %"), rows)
    say(f"The model is in {out}")

from pathlib import Path
from typing import Annotated, Unpack

import typer

import crackline
from crackline.cli.console import say, warn
from crackline.options import EXPORT_FORMATS, ReportOptions

_FORMATS = ", ".join(EXPORT_FORMATS)


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    to: Annotated[
        list[str] | None, typer.Option(metavar="FORMAT", help=f"Any of {_FORMATS}, with commas. None: regrade only.")
    ] = None,
    **options: Unpack[ReportOptions],
) -> None:
    """Write a drawing, a spreadsheet, a bill of quantities, a PDF or training labels, with every edit in them."""
    exported = crackline.export(folder, to or (), **options)
    for note in exported.notes:
        warn(note)
    for path in exported.paths:
        say(f"Wrote {path}")
    if not to:
        say(f"{folder / 'report.html'} and the tables are up to date. For more, add --to and any of {_FORMATS}")

from pathlib import Path
from typing import Annotated

import typer

from crackline.cli import report_options as options
from crackline.cli.console import say


def command(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    to: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FORMAT", help="dxf, geojson, xlsx, pdf or labels; several with commas. None: regrade only."
        ),
    ] = None,
    standard: options.Standard = None,
    axis_deg: options.Axis = None,
    chainage_step_m: options.ChainageStep = None,
    inches: options.Inches = None,
    title: options.Title = None,
    client: options.Client = None,
    inspector: options.Inspector = None,
    date: options.Date = None,
) -> None:
    """Write a drawing, a spreadsheet, a PDF or training labels, with every edit in them."""
    from crackline.report.export import export
    from crackline.store.folder import ResultFolder

    exported = export(ResultFolder(folder), to or (), options.given_choices(context))
    for note in exported.notes:
        say(note, "yellow")
    for path in exported.paths:
        say(f"Wrote {path}")
    if not to:
        say(f"{folder / 'report.html'} and the tables are up to date. For more, add --to dxf, geojson, xlsx or pdf")

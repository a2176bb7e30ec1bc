from pathlib import Path
from typing import Annotated, Unpack

import typer

import crackline
from crackline.cli.console import say, warn
from crackline.errors import UsageError
from crackline.options import EXPORT_FORMATS, ExportOptions

_FORMATS = ", ".join(EXPORT_FORMATS)


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    to: Annotated[
        list[str] | None, typer.Option(metavar="FORMAT", help=f"Any of {_FORMATS}, with commas. None: regrade only.")
    ] = None,
    **options: Unpack[ExportOptions],
) -> None:
    """Write a drawing, a spreadsheet, a bill of quantities, a PDF or training labels, with every edit in them."""
    for name in ("firm", "firm_details", "prepared_by", "checked_by", "summary", "recommendations"):
        if (typed := str(options.get(name))).startswith("@"):
            options[name] = _text_in(Path(typed[1:]).expanduser())
    exported = crackline.export(folder, to or (), **options)
    for note in exported.notes:
        warn(note)
    for path in exported.paths:
        say(f"Wrote {path}")
    if exported.unchecked and folder / EXPORT_FORMATS["pdf"] in exported.paths:
        say(f"It is marked DRAFT until every picture is checked in crackline review: {len(exported.unchecked):,} to go")
    if not to:
        say(f"{folder / 'report.html'} and the tables are up to date. For more, add --to and any of {_FORMATS}")


def _text_in(file: Path) -> str:
    from crackline.io.text import encoding_advice, read_text

    try:
        text = read_text(file, 1_000_000)
    except (OSError, ValueError) as error:
        raise UsageError(f"{file}: {getattr(error, 'strerror', None) or error}") from error
    if "\0" in text.content or text.content.startswith(r"{\rtf"):
        raise UsageError(f"{file}: it is not plain text. Save it as a .txt file")
    if text.assumed_encoding:
        warn(encoding_advice(file, text.assumed_encoding))
    return text.content

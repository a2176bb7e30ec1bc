import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Unpack

import typer

import crackline
from crackline.cli.console import say
from crackline.cli.serving import Browser, Port, end_by_interrupt, say_if_open
from crackline.options import ReportOptions


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder, or a comparison.")],
    port: Port = 0,
    browser: Browser = True,
    **options: Unpack[ReportOptions],
) -> None:
    """Accept, reject and draw cracks on a local page. Edits flow into every table and export."""
    end_by_interrupt()
    reviewing = crackline.reviewing(folder, port, on_note=lambda note: say_if_open(note, "yellow"), **options)
    with reviewing as url, suppress(KeyboardInterrupt):
        say(f"Review at {url} (this computer only). Every edit is saved at once. Press Ctrl+C to finish.")
        if browser:
            webbrowser.open(url)
        while True:
            time.sleep(3600)
    say_if_open(f"Up to date: the page, the tables and your exports in {folder}.")

import signal
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Unpack

import typer

import crackline
from crackline.cli.console import say
from crackline.options import ReportOptions


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder, or a comparison.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    **options: Unpack[ReportOptions],
) -> None:
    """Accept, reject and draw cracks on a local page. Edits flow into every table and export."""
    # A closed terminal sends SIGHUP, often twice.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def finish(*_: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    for ending in endings:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, finish)
    reviewing = crackline.reviewing(folder, port, on_note=lambda note: _say_if_open(note, "yellow"), **options)
    with reviewing as url, suppress(KeyboardInterrupt):
        say(f"Review at {url} (this computer only). Every edit is saved at once. Press Ctrl+C to finish.")
        if browser:
            webbrowser.open(url)
        while True:
            time.sleep(3600)
    _say_if_open(f"Up to date: the page, the tables and your exports in {folder}.")


def _say_if_open(message: str, style: str | None = None) -> None:
    with suppress(OSError, SystemExit):  # Rich exits on a broken pipe
        say(message, style)

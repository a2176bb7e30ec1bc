import signal
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crackline.cli import report_options as options
from crackline.cli.console import say


def command(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    standard: options.Standard = None,
    inches: options.Inches = None,
) -> None:
    """Accept, reject and draw cracks on a local page. Edits flow into every table and export."""
    from crackline.report.export import export
    from crackline.review.server import ReviewServer
    from crackline.store.folder import ResultFolder

    stored = ResultFolder(folder)
    server = ReviewServer(stored, port, options.given_choices(context), lambda trouble: _say_if_open(trouble, "red"))
    # A closed terminal sends SIGHUP, often twice.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def finish(*_: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    for ending in endings:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, finish)
    with server, suppress(KeyboardInterrupt):
        say(f"Review at {server.url} (this computer only). Every edit is saved at once. Press Ctrl+C to finish.")
        if browser:
            webbrowser.open(server.url)
        while True:
            time.sleep(3600)
    exported = export(stored, ())
    for note in exported.notes:
        _say_if_open(note, "yellow")
    _say_if_open(f"Up to date: {', '.join(map(str, (folder / 'report.html', *exported.paths)))}")


def _say_if_open(message: str, style: str | None = None) -> None:
    with suppress(OSError, SystemExit):  # Rich exits on a broken pipe
        say(message, style)

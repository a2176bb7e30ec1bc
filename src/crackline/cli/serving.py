"""What the commands that serve a page share."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from crackline.cli.console import say

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")]
Browser = Annotated[bool, typer.Option(help="Open the page in the default browser.")]


def end_by_interrupt() -> None:
    """Make a closed terminal, or a request to end, finish as Ctrl+C does. The first sends SIGHUP, often twice."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def finish(*_: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    for ending in endings:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, finish)


def say_if_open(message: str, style: str | None = None) -> None:
    with suppress(OSError, SystemExit):  # Rich exits on a broken pipe
        say(message, style)

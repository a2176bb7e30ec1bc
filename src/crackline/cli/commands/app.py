import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crackline.cli.console import say
from crackline.cli.serving import Browser, Port, end_by_interrupt, say_if_open


def command(
    port: Port = 0,
    browser: Browser = True,
    jobs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where new jobs go, if not Crackline in your home folder.")
    ] = None,
) -> None:
    """Do a whole job on a local page: photos, scale, inspection, review, comparison and report."""
    from crackline.app.running import address_of_running, running

    jobs = jobs or Path.home() / "Crackline"
    if browser and not port and (address := address_of_running(jobs)):
        say(f"Crackline is running already, at {address}")
        webbrowser.open(address)
        return
    end_by_interrupt()
    with running(jobs, port, lambda note: say_if_open(note, "yellow")) as (address, site), suppress(KeyboardInterrupt):
        say(f"Crackline is at {address} (this computer only). Press Quit there, or Ctrl+C here, to finish.")
        if browser:
            webbrowser.open(address)
        while not site.has_quit.wait(0.5):  # on Windows, Ctrl+C does not end a wait
            pass

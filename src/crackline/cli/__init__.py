"""The `crackline` command. Each module in `commands` is one command, and imports its heavy libraries when it runs."""

import atexit
import gc
import pkgutil
import sys
from collections.abc import Collection
from importlib import import_module

import typer

from crackline.cli import commands
from crackline.cli.console import say
from crackline.cli.flags import with_flags
from crackline.errors import CracklineError, UsageError

_GROUPS = {"train": "Train a model on your own pictures.", "study": "Rerun an experiment of the two papers."}


def build_app(arguments: Collection[str] = ()) -> typer.Typer:
    """`commands/train_segmenter.py` becomes `crackline train segmenter`, and so on.

    A group is filled only if the arguments name it, since its commands import their settings.
    """
    app = typer.Typer(
        help="Find and measure cracks in concrete and tunnel linings.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    groups = {name: typer.Typer(help=purpose, no_args_is_help=True) for name, purpose in _GROUPS.items()}
    for module in pkgutil.iter_modules(commands.__path__):
        group, _, name = module.name.partition("_")
        if group not in groups or group in arguments:
            command = with_flags(import_module(f"{commands.__name__}.{module.name}").command)
            groups.get(group, app).command((name if group in groups else module.name).replace("_", "-"))(command)
    for name, subcommands in groups.items():
        app.add_typer(subcommands, name=name)
    return app


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # at the default, a fifth of starting up goes on looking for garbage among the imports
    atexit.register(gc.freeze)  # nor is there any point in looking for it on the way out
    try:
        build_app(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="crackline")
    except (CracklineError, OSError) as error:
        say("\n".join([f"Error: {error}", *getattr(error, "__notes__", ())]), "red")
        sys.exit(2 if isinstance(error, UsageError) else 1)

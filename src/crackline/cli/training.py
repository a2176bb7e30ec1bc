"""What the training commands share. Their options are the fields of a settings class, which declares them once."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args, get_origin

from typer import Option

from crackline.cli.console import say
from crackline.train.settings import Settings

if TYPE_CHECKING:
    from crackline.train.loop import Progress

Command = Callable[..., None]
ModelFolder = Annotated[Path, Option(help="The model's folder. A run that stopped there is resumed.")]
Classes = Annotated[list[str] | None, Option("--class", help="A label class that is a crack. May be repeated.")]
Labels = Annotated[str, Option(help="tight masks follow the edges; loose ones only show where.")]
RecipeFile = Annotated[Path | None, Option(help="A TOML list of sets, which lie below the one folder.")]


def with_settings(settings: type[Settings], *names: str) -> Callable[[Command], Command]:
    """Put these fields, or all, in place of a command's `**changes`. One that is not given is None."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [_parameter(settings, name) for name in names or settings.model_fields]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(settings: type[Settings], name: str) -> inspect.Parameter:
    field = settings.model_fields[name]
    kind: object = field.annotation
    if get_origin(kind) is tuple:
        kind = list[float]
    elif Path in get_args(kind):
        kind = str
    flag = "--from" if name == "start" else f"--{name.replace('_', '-')}"
    option = Option(
        flag, help=field.description, show_default=False if field.default in (None, ()) else str(field.default)
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


def show_progress(now: "Progress") -> None:
    validation = "" if now.score is None else f", validation {now.score:.3f}"
    say(f"Step {now.step} of {now.steps}: loss {now.loss:.3f}{validation}")


def warn(warning: str) -> None:
    say(warning, "yellow")

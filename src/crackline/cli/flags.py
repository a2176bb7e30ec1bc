"""A command that ends in `**options: Unpack[Group]` gets a flag for each option that the group declares.

So does one that ends in `**changes: Annotated[Any, Settings]`, for a class of training settings.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer

from crackline.errors import UsageError
from crackline.options import Option, declarations

Classes = Annotated[list[str] | None, typer.Option("--class", help="A label class that is a crack. May be repeated.")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Values reach the command as they were typed. They are checked where Python's keywords are."""
    parameters = list(inspect.signature(command).parameters.values())
    if not parameters or parameters[-1].kind is not inspect.Parameter.VAR_KEYWORD:
        return command
    declared = declarations(get_args(parameters.pop().annotation)[-1])

    @wraps(command)
    def run(**given: Any) -> None:
        for name in (name for name, (_, option) in declared.items() if option.once):
            given[name], *again = given[name] or [None]
            if again:
                raise UsageError(f"{_flag(name)} is given twice")
        command(**given)

    parameters += [_parameter(name, *declaration) for name, declaration in declared.items()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _parameter(name: str, kind: Any, option: Option) -> inspect.Parameter:
    kinds = {kind, *get_args(kind)}
    is_whole = int in kinds or any(type(choice) is int for part in kinds for choice in get_args(part))
    is_repeated = option.once or get_origin(kind) is tuple
    typed = list[str] if is_repeated else bool if bool in kinds else int if is_whole else str
    flag = typer.Option(
        *option.flags or [_flag(name)], help=option.help, metavar=option.metavar, rich_help_panel=option.panel
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=Annotated[typed | None, flag]
    )

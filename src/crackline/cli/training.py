"""What the training commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crackline.cli.console import say

if TYPE_CHECKING:
    from crackline.train.loop import Progress

ModelFolder = Annotated[Path, Option(help="The model's folder. A run that stopped there is resumed.")]
Classes = Annotated[list[str] | None, Option("--class", help="A label class that is a crack. May be repeated.")]
Labels = Annotated[str, Option(help="tight masks follow the edges; loose ones only show where.")]
RecipeFile = Annotated[Path | None, Option(help="A TOML list of sets, which lie below the one folder.")]


def show_progress(now: "Progress") -> None:
    validation = "" if now.score is None else f", validation {now.score:.3f}"
    say(f"Step {now.step} of {now.steps}: loss {now.loss:.3f}{validation}")


def warn(warning: str) -> None:
    say(warning, "yellow")

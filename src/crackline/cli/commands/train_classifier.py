from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from crackline.cli.console import say, show_table
from crackline.cli.training import ModelFolder, show_progress
from crackline.errors import needs_extra
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings


def command(
    folders: Annotated[list[Path], Argument(help="Each holds crack/ and none/.", exists=True, file_okay=False)],
    out: ModelFolder,
    credit: Annotated[list[str] | None, Option(help="Each folder's authors and terms, for the model card.")] = None,
    **changes: Annotated[Any, ClassifierSettings],
) -> None:
    """Train the classifier that screens video frames."""
    with needs_extra("train"):
        from crackline.papers.stereo.train_classifier.trainer import train_classifier

    settings = ClassifierSettings().changed(**changes)
    card = train_classifier(folders, out, settings, credits=credit or (), on_progress=show_progress)
    show_table(
        ["Set", "Validation patches", "Accuracy"],
        [(entry.name, entry.validation_patches, f"{entry.validation_accuracy:.1%}") for entry in card.sets],
    )
    say(f"The model is in {out}")

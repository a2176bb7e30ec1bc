from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crackline.cli.console import say, show_table
from crackline.errors import needs_extra


def command(
    folders: Annotated[list[Path], Argument(help="Each holds crack/ and none/.", exists=True, file_okay=False)],
    out: Annotated[Path, Option(help="The model's folder. A checkpoint in it is resumed.")],
    preset: Annotated[Literal["compact", "paper"], Option(help="paper is meant for a GPU.")] = "compact",
    share: Annotated[
        list[float] | None, Option(help="How often to draw from each folder. By size if left out.")
    ] = None,
    credit: Annotated[list[str] | None, Option(help="Each folder's authors and terms, for the model card.")] = None,
    epochs: Annotated[float | None, Option(min=0.001, help="6 for compact and 50 for paper if left out.")] = None,
    side_px: Annotated[int, Option(min=32, max=1024, help="Patches are resized to this to train.")] = 224,
    pretrained: Annotated[bool, Option(help="Start from ImageNet weights, which are downloaded once.")] = True,
    seed: Annotated[int, Option(min=0)] = 0,
    minutes: Annotated[float | None, Option(min=0, help="Stop and export after this long.")] = None,
) -> None:
    """Train the classifier that screens video frames."""
    with needs_extra("train"):
        from crackline.papers.stereo.train_classifier.trainer import train_classifier

    card = train_classifier(
        folders,
        out,
        preset=preset,
        shares=share or (),
        credits=credit or (),
        epochs=epochs,
        side_px=side_px,
        pretrained=pretrained,
        seed=seed,
        minutes=minutes,
        on_progress=lambda step, last, loss: say(f"step {step} of {last}: loss {loss:.3f}"),
    )
    show_table(
        ["Set", "Validation patches", "Accuracy"],
        [(entry.name, entry.validation_patches, f"{entry.validation_accuracy:.1%}") for entry in card.sets],
    )
    say(f"The model is in {out}")

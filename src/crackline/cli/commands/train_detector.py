from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crackline.cli.console import say, show_table
from crackline.errors import needs_extra


def command(
    folders: Annotated[list[Path], Argument(help="Pictures with VOC, COCO, YOLO or LabelMe labels, or with masks.")],
    out: Annotated[Path, Option(help="The model's folder. A run that was stopped there is resumed.")],
    preset: Annotated[Literal["compact", "paper"], Option(help="paper is ResNet-50, and wants a GPU.")] = "compact",
    start: Annotated[
        str | None,
        Option(
            help="bundled, imagenet, random, a detector's folder, segmenter or segmenter:FOLDER.",
            show_default="bundled; imagenet for the paper preset",
        ),
    ] = None,
    classes: Annotated[list[str] | None, Option("--class", help="A class that is a crack. May be repeated.")] = None,
    recipe: Annotated[Path | None, Option(help="A TOML list of sets below the one folder, with shares.")] = None,
    epochs: Annotated[int | None, Option(show_default="30")] = None,
    steps: Annotated[int | None, Option(help="In place of --epochs.")] = None,
    input_px: Annotated[
        int | None, Option(help="Pictures are resized to this square.", show_default="384; 512")
    ] = None,
    learning_rate: Annotated[float | None, Option(show_default="0.0015; 0.001")] = None,
    minutes: Annotated[float | None, Option(min=0, help="Stop after this long, and export.")] = None,
    seed: Annotated[int | None, Option(show_default="2024")] = None,
) -> None:
    """Train the Faster R-CNN of --method threshold, from boxes alone."""
    with needs_extra("train"):
        from crackline.papers.tunnel.train_detector.settings import detector_settings
        from crackline.papers.tunnel.train_detector.trainer import train_detector
        from crackline.train.labelled_sets import labelled_sets

    card = train_detector(
        labelled_sets(folders, recipe, classes or ()),
        out,
        detector_settings(
            preset, epochs=epochs, steps=steps, input_px=input_px, learning_rate=learning_rate, seed=seed
        ),
        start=start,
        minutes=minutes,
        on_progress=lambda now: say(f"Step {now.step}: loss {now.loss:.3f}, validation AP {now.score:.3f}"),
        on_warning=lambda warning: say(warning, "yellow"),
    )
    held = {entry.name: entry.validation_images for entry in card.sets}
    show_table(
        ["Set", "Validation pictures", "AP"],
        [(name, held[name], f"{ap:.3f}") for name, ap in card.chosen.average_precision.items()],
    )
    say(f"Use it with: crackline inspect PHOTOS --method threshold --detector {out}")

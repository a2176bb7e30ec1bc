from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from crackline.cli.console import say, show_table
from crackline.cli.training import Classes, ModelFolder, RecipeFile, show_progress, warn
from crackline.errors import needs_extra
from crackline.papers.tunnel.train_detector.settings import DetectorSettings, detector_settings


def command(
    folders: Annotated[list[Path], Argument(help="Pictures with VOC, COCO, YOLO or LabelMe labels, or with masks.")],
    out: ModelFolder,
    classes: Classes = None,
    recipe: RecipeFile = None,
    **changes: Annotated[Any, DetectorSettings],
) -> None:
    """Train the Faster R-CNN of --method threshold, from boxes alone."""
    with needs_extra("train"):
        from crackline.papers.tunnel.train_detector.trainer import train_detector
        from crackline.train.labelled_sets import labelled_sets

    sets = labelled_sets(folders, recipe, classes or ())
    card = train_detector(sets, out, detector_settings(**changes), on_progress=show_progress, on_warning=warn)
    held = {entry.name: entry.validation_images for entry in card.sets}
    show_table(
        ["Set", "Validation pictures", "AP"],
        [(name, held[name], f"{ap:.3f}") for name, ap in card.chosen.average_precision.items()],
    )
    say(f"Use it with: crackline inspect PHOTOS --method threshold --detector {out}")

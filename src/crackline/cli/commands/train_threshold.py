from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from crackline.cli.console import say, show_table
from crackline.cli.training import Classes, RecipeFile, warn
from crackline.papers.tunnel.train_threshold.settings import ThresholdSettings


def command(
    folders: Annotated[list[Path], Argument(help="Pictures with boxes in any label format, or with masks.")],
    out: Annotated[Path, Option(help="A new folder for the model.")],
    thresholds: Annotated[Path | None, Option(help="A CSV of readings. Without it, masks give the references.")] = None,
    detector: Annotated[str, Option(help="The detector to validate behind: bundled, or a folder.")] = "bundled",
    classes: Classes = None,
    recipe: RecipeFile = None,
    **changes: Annotated[Any, ThresholdSettings],
) -> None:
    """Train the DELM of --method threshold, from boxes and one threshold for each picture."""
    from crackline.papers.tunnel.train_threshold.trainer import train_threshold
    from crackline.train.labelled_sets import labelled_sets

    sets = labelled_sets(folders, recipe, classes or (), thresholds)
    card = train_threshold(sets, out, ThresholdSettings().changed(**changes), detector=detector, on_warning=warn)
    fits = {"boxes": card.boxes, "whole": card.whole}
    show_table(
        ["Region", "C", "Depth", "Five-fold RMSE", "Validation IoU"],
        [
            (name, f"{fit.regularisation:.3g}", fit.depth, fit.validation_rmse, fit.validation_iou)
            for name, fit in fits.items()
        ],
    )
    say(f"{card.records} records; the default region is {card.region}.")
    own_detector = "" if detector == "bundled" else f" --detector {detector}"
    say(f"Use it with: crackline inspect PHOTOS --method threshold{own_detector} --threshold-model {out}")

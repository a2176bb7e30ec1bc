from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crackline.cli.console import say, show_table

Optimiser = Literal["woo", "gwo", "woa", "soa", "ssa", "aco", "abc", "ba", "grid", "random"]


def command(
    folders: Annotated[list[Path], Argument(help="Pictures with boxes in any label format, or with masks.")],
    out: Annotated[Path, Option(help="A new folder for the model.")],
    thresholds: Annotated[Path | None, Option(help="A CSV of readings. Without it, masks give the references.")] = None,
    preset: Annotated[Literal["compact", "paper"], Option(help="paper thresholds the whole picture.")] = "compact",
    detector: Annotated[str, Option(help="The detector to validate behind: bundled, or a folder.")] = "bundled",
    optimiser: Optimiser = "woo",
    evaluations: Annotated[int | None, Option(min=1, show_default="1,000; 25,000 for the paper preset")] = None,
    records: Annotated[int, Option(min=0, help="Add altered copies until there are this many records.")] = 800,
    classes: Annotated[list[str] | None, Option("--class", help="A class that is a crack. May be repeated.")] = None,
    recipe: Annotated[Path | None, Option(help="A TOML list of sets below the one folder.")] = None,
    seed: Annotated[int, Option(min=0)] = 2024,
) -> None:
    """Train the DELM of --method threshold, from boxes and one threshold for each picture."""
    from crackline.papers.tunnel.train_threshold.trainer import train_threshold
    from crackline.train.labelled_sets import labelled_sets

    card = train_threshold(
        labelled_sets(folders, recipe, classes or (), thresholds),
        out,
        preset=preset,
        detector=detector,
        optimiser=optimiser,
        evaluations=evaluations,
        records=records,
        seed=seed,
        on_warning=lambda warning: say(warning, "yellow"),
    )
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

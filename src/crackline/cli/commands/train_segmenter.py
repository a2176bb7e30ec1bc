from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from crackline.cli.console import say, show_table
from crackline.cli.training import Classes, Labels, ModelFolder, RecipeFile, show_progress, warn
from crackline.errors import needs_extra
from crackline.train.recipe import Recipe, recipe_for


def command(
    folders: Annotated[list[Path], Argument(help="Labelled folders; with --recipe, the data's root.")],
    out: ModelFolder,
    recipe: RecipeFile = None,
    labels: Labels = "tight",
    classes: Classes = None,
    **changes: Annotated[Any, Recipe],
) -> None:
    """Train the U-Net, or teach the bundled one your site with --from bundled."""
    with needs_extra("train"):
        from crackline.papers.stereo.unet import PaperUNet
        from crackline.train.segmenter import train_segmenter
        from crackline.train.unet import CompactUNet

    fine_tuning = changes["start"] not in (None, "imagenet", "random")
    plan = recipe_for(folders, recipe, labels, classes or (), fine_tuning=fine_tuning).changed(**changes)
    design = PaperUNet if plan.preset == "paper" else CompactUNet
    card = train_segmenter(plan, out, design=design, on_progress=show_progress, on_warning=warn)
    stages = {"before": card.history[0], "after": card.chosen} if card.history[0].step == 0 else {"": card.chosen}
    rows = [
        (f"{name} {stage}", *dict(check.sets[name]).values())
        for name in card.chosen.sets
        for stage, check in stages.items()
    ]
    show_table(("Held-out photos", "Pixel F1", "Centre-line F1", "False px per MP"), rows)
    if card.chosen.step == 0:
        warn("Training did not beat the model that it started from, so that one was kept.")
    say(f"Inspect with --model {out}")

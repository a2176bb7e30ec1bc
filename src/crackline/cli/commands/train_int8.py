from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from crackline.cli.console import say, show_table
from crackline.cli.training import Classes, Labels, RecipeFile, warn
from crackline.errors import needs_extra
from crackline.train.recipe import recipe_for


def command(
    folders: Annotated[list[Path], Argument(help="What the model was trained on; with --recipe, the root.")],
    model: Annotated[Path, Option(help="A folder from `crackline train segmenter`.")],
    recipe: RecipeFile = None,
    labels: Labels = "tight",
    classes: Classes = None,
) -> None:
    """Add an 8-bit network to a trained segmenter, for speed on a CPU, if it scores as well."""
    with needs_extra("train"):
        from crackline.train.speed_up import MOST_F1_LOST, speed_up

    plan = recipe_for(folders, recipe, labels, classes or (), fine_tuning=True)
    best = speed_up(model, plan, lambda attempt: say(f"Most F1 lost on a set: {attempt.worst_loss:.4f}"))
    rows = [(name, f"{before:.4f}", f"{best.after[name]:.4f}") for name, before in best.before.items()]
    show_table(("F1 on held-out photos", "Floats", "8-bit"), rows)
    if not best.is_kept:
        warn(f"Each attempt lost more than {MOST_F1_LOST} somewhere, so {model} is as it was.")
        raise Exit(1)
    say(f"--model {model} now runs in 8-bit integers on a CPU.")

"""`crackline train`: a command for each kind of model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from crackline.cli.console import say, show_table, warn
from crackline.cli.flags import Classes
from crackline.errors import needs_extra
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings
from crackline.papers.tunnel.train_detector.settings import DetectorSettings, detector_settings
from crackline.papers.tunnel.train_threshold.settings import ThresholdSettings
from crackline.train.areas.recipe import AreaRecipe, area_recipe
from crackline.train.recipe import Recipe, recipe_for
from crackline.train.settings import WidthSettings

if TYPE_CHECKING:
    from crackline.train.loop import Progress

ModelFolder = Annotated[Path, Option(help="The model's folder. A run that stopped there is resumed.")]
Labels = Annotated[str, Option(help="tight masks follow the edges; loose ones only show where.")]
RecipeFile = Annotated[Path | None, Option(help="A TOML list of sets, which lie below the one folder.")]


def _show_progress(now: "Progress") -> None:
    validation = "" if now.score is None else f", validation {now.score:.3f}"
    say(f"{now.stage} {now.step} of {now.steps}: loss {now.loss:.3f}{validation}")


def areas(
    folders: Annotated[list[Path], Argument(help="Each holds images/ and areas/, or pictures and label files.")],
    out: ModelFolder,
    recipe: RecipeFile = None,
    kinds: Annotated[list[str] | None, Option("--class", help="A kind to find, if not leakage and spalling.")] = None,
    **changes: Annotated[Any, AreaRecipe],
) -> None:
    """Train the network of --areas, on leakage and spalling or on kinds of your own."""
    with needs_extra("train"):
        from crackline.train.areas.trainer import train_areas

    plan = area_recipe(folders, recipe, kinds or ()).changed(**changes)
    card = train_areas(plan, out, on_progress=_show_progress, on_warning=warn)
    show_table(("Kind", "IoU on held-out photos"), [(kind, f"{iou:.3f}") for kind, iou in card.chosen.iou.items()])
    say(f"Inspect with --area-model {out}")


def classifier(
    folders: Annotated[list[Path], Argument(help="Each holds crack/ and none/.", exists=True, file_okay=False)],
    out: ModelFolder,
    credit: Annotated[list[str] | None, Option(help="Each folder's authors and terms, for the model card.")] = None,
    **changes: Annotated[Any, ClassifierSettings],
) -> None:
    """Train the classifier that screens video frames."""
    with needs_extra("train"):
        from crackline.papers.stereo.train_classifier.trainer import train_classifier

    settings = ClassifierSettings().changed(**changes)
    card = train_classifier(folders, out, settings, credits=credit or (), on_progress=_show_progress)
    rows = [(entry.name, entry.validation_patches, f"{entry.validation_accuracy:.1%}") for entry in card.sets]
    show_table(("Set", "Validation patches", "Accuracy"), rows)
    say(f"The model is in {out}")


def detector(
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
    card = train_detector(sets, out, detector_settings(**changes), on_progress=_show_progress, on_warning=warn)
    held = {entry.name: entry.validation_images for entry in card.sets}
    rows = [(name, held[name], f"{ap:.3f}") for name, ap in card.chosen.average_precision.items()]
    show_table(("Set", "Validation pictures", "AP"), rows)
    say(f"Use it with: crackline inspect PHOTOS --method threshold --detector {out}")


def int8(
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
    best = speed_up(model, plan, lambda attempt: say(f"F1 lost: {attempt.worst_loss:.4f}"))
    rows = [(name, f"{before:.4f}", f"{best.after[name]:.4f}") for name, before in best.before.items()]
    show_table(("F1 on held-out photos", "Floats", "8-bit"), rows)
    if not best.is_kept:
        warn(f"Each attempt lost more than {MOST_F1_LOST}, so {model} is as it was.")
        raise Exit(1)
    say(f"--model {model} now runs in 8-bit integers on a CPU.")


def segmenter(
    folders: Annotated[list[Path], Argument(help="Labelled folders; with --recipe, the data's root.")],
    out: ModelFolder,
    recipe: RecipeFile = None,
    labels: Labels = "tight",
    classes: Classes = None,
    **changes: Annotated[Any, Recipe],
) -> None:
    """Train the U-Net, or teach a bundled one your site with --from bundled, open or research."""
    with needs_extra("train"):
        from crackline.papers.stereo.unet import PaperUNet
        from crackline.train.segmenter import train_segmenter

    fine_tuning = changes["start"] not in (None, "imagenet", "random")
    plan = recipe_for(folders, recipe, labels, classes or (), fine_tuning=fine_tuning).changed(**changes)
    card = train_segmenter(plan, out, design=PaperUNet, on_progress=_show_progress, on_warning=warn)
    stages = {"before": card.history[0], "after": card.chosen} if card.history[0].step == 0 else {"": card.chosen}
    rows = [
        (f"{name} {stage}", *dict(check.sets[name]).values())
        for name in card.chosen.sets
        for stage, check in stages.items()
    ]
    show_table(("Held-out photos", "Pixel F1", "Centre-line F1", "False px per MP"), rows)
    if card.chosen.step == card.chosen.judge_steps == 0:
        warn("Training did not beat the model that it started from, so that one was kept.")
    for name, (before, after) in card.more_false_marks().items():
        warn(
            f"It makes more false marks on {name}: {after:.0f} px per MP, from {before:.0f}. Add photos of such marks."
        )
    say(f"Inspect with --model {out}")


def threshold(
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
    rows = [
        (
            region,
            f"{fit.regularisation:.3g}",
            fit.depth,
            fit.validation_rmse,
            fit.validation_iou,
            fit.validation_line_f1,
        )
        for region, fit in card.fits.items()
    ]
    show_table(("Region", "C", "Depth", "Five-fold RMSE", "Validation IoU", "Centre-line F1"), rows)
    say(f"{card.records} records; the default region is {card.region}.")
    own_detector = "" if detector == "bundled" else f" --detector {detector}"
    say(f"Use it with: crackline inspect PHOTOS --method threshold{own_detector} --threshold-model {out}")


def widths(
    data: Annotated[Path, Argument(help="The public data's root.", exists=True, file_okay=False)],
    out: ModelFolder,
    **changes: Annotated[Any, WidthSettings],
) -> None:
    """Rebuild the network that reads widths, from rendered cracks."""
    with needs_extra("train"):
        from crackline.train.widths.trainer import train_widths

    card = train_widths(data, out, WidthSettings().changed(**changes), _show_progress)
    rows = [("{:g} to {:g}".format(*s.widths_px), s.median_error_percent, s.held_percent) for s in card.validation]
    show_table(("True width, px", "Median error, %", "The interval holds, %"), rows)
    say(f"The model is in {out}")


COMMANDS = (areas, classifier, detector, int8, segmenter, threshold, widths)

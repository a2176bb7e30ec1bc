from pathlib import Path
from typing import Annotated

import typer

from crackline.cli.console import progress_bar, say, show_table, warn
from crackline.errors import UsageError

_NAMES = {"miou": "Two-class mIoU", "iou": "Crack IoU", "f1": "F1", "line_f1": "Centre-line F1"}


def command(
    folder: Annotated[Path, typer.Argument(help="Holds images/ and masks/, or pictures and label files.")],
    predictions: Annotated[Path | None, typer.Option(help="Score these masks, or this result folder's.")] = None,
    method: Annotated[str, typer.Option(help="unet, threshold or otsu.")] = "unet",
    model: Annotated[str, typer.Option(help="open, research, or a trained model's folder.")] = "bundled",
    out: Annotated[Path | None, typer.Option(help="For each photo's scores and error overlay.")] = None,
    classes: Annotated[list[str] | None, typer.Option("--class", help="A class that counts as a crack.")] = None,
    areas: Annotated[
        bool, typer.Option("--areas", help="Score areas, from areas/ or label files, not cracks.")
    ] = False,
) -> None:
    """Score the finding of cracks, or of areas, against labelled photos."""
    if areas:
        if predictions or classes or method != "unet":
            raise UsageError("--areas scores a --model on its own kinds, so it takes no other option but --out")
        return _score_areas(folder, model, out)

    from crackline.evaluate.folder import SCORES, evaluate
    from crackline.find.otsu import OtsuFinder
    from crackline.means import finder_for
    from crackline.options import InspectOptions, checked

    if predictions and (method, model) != ("unet", "bundled"):
        raise UsageError("--predictions takes the place of finding, so --method and --model cannot be given with it")
    finder = predictions or (
        OtsuFinder() if method == "otsu" else finder_for(checked(InspectOptions, {"method": method, "model": model}))
    )
    with progress_bar("Scoring") as on_progress:
        evaluation = evaluate(folder, finder, out, on_progress, classes or ())
    for warning in evaluation.warnings:
        warn(warning)
    rows = []
    for score in SCORES if evaluation.pooled.has_crack else ():
        spread = " ± ".join(f"{value:.3f}" for value in evaluation.image_mean(score) if value is not None)
        name = _NAMES.get(score, score.replace("line_", "Centre-line ").capitalize())
        rows.append((name, f"{getattr(evaluation.pooled, score):.3f}", spread))
    if (false_line := evaluation.crack_free_line_px_per_mp) is not None:
        rows.append(("False centre line on crack-free photos, px per MP", f"{false_line:.0f}", ""))
    show_table((f"{len(evaluation.images)} photos", "Pooled", "Image mean ± SD"), rows)
    return _end_with(evaluation.failed)


def _score_areas(folder: Path, model: str, out: Path | None) -> None:
    from crackline.evaluate.areas import evaluate_areas
    from crackline.find.areas import AreaNetwork

    with progress_bar("Scoring") as on_progress:
        scores = evaluate_areas(folder, AreaNetwork(model), out, on_progress)
    for warning in scores.warnings:
        warn(warning)
    rows = [(f"IoU of {kind}", f"{iou:.3f}") for kind, iou in scores.iou.items()]
    if (marked := scores.sound_share_marked) is not None:
        rows.append(("Surface marked on photos with no area", f"{marked:.2%}"))
    show_table((f"{len(scores.confusions)} photos", "Pooled"), rows)
    _end_with(scores.failed)


def _end_with(failed: dict[str, str]) -> None:
    for cause in failed.values():
        say(f"Not scored: {cause}", "red")
    if failed:
        raise typer.Exit(1)

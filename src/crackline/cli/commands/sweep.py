from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from crackline.cli.console import say


def command(
    photos: Annotated[Path, Argument(help="A photo or a folder of them.")],
    out: Annotated[Path, Option(help="A new folder for the sweeps and a thresholds.csv to fill in.")],
    first: Annotated[float, Option(help="The lowest threshold, from 0 to 1.")] = 0.22,
    last: Annotated[float, Option(help="The highest.")] = 0.60,
    step: float = 0.02,
    masks: Annotated[Path | None, Option(help="Score each threshold against these, and mark the best.")] = None,
) -> None:
    """Show each photo under a run of thresholds, to choose its reference threshold by eye."""
    from crackline.papers.tunnel.train_threshold.sweep import THRESHOLDS_FILE, threshold_steps, write_sweeps

    faults = write_sweeps(photos, out, threshold_steps(first, last, step), masks)
    for fault in faults:
        say(str(fault), "red")
    say(f"Enter each photo's best threshold in {out / THRESHOLDS_FILE}")
    raise Exit(1 if faults else 0)

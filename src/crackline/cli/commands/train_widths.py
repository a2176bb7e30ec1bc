from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackline.cli.console import say, show_table
from crackline.errors import needs_extra


def command(
    data: Annotated[Path, Argument(help="The public data's root.", exists=True, file_okay=False)],
    out: Annotated[Path, Option(help="The model's folder. A checkpoint in it is resumed.")],
    steps: Annotated[int, Option(min=1)] = 36_000,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Rebuild the network that reads widths, from rendered cracks."""
    with needs_extra("train"):
        from crackline.train.widths.trainer import train_widths

    card = train_widths(data, out, steps, seed, lambda step, loss: say(f"Step {step} of {steps}: loss {loss:.3f}"))
    rows = [("{:g} to {:g}".format(*s.widths_px), s.median_error_percent, s.held_percent) for s in card.validation]
    show_table(("True width, px", "Median error, %", "The interval holds, %"), rows)
    say(f"The model is in {out}")

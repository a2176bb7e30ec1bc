from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crackline.cli.console import progress_bar
from crackline.cli.study_output import publish
from crackline.errors import needs_extra


def command(
    folder: Annotated[Path, Argument(help="Holds train/ and test/, each with crack/ and none/.")],
    out: Annotated[Path, Option(help="The page to write.")] = Path("study-attention.html"),
    preset: Annotated[Literal["compact", "paper"], Option(help="paper is meant for a GPU.")] = "compact",
    side_px: Annotated[int, Option(min=48, max=1024, help="The paper's is 227.")] = 64,
    epochs: Annotated[float, Option(min=0.001, help="The paper's is 50.")] = 2,
    seeds: Annotated[int, Option(min=1, help="How often each variant is trained.")] = 1,
    pretrained: Annotated[bool, Option(help="Start from ImageNet weights, which are downloaded once.")] = True,
) -> None:
    """The classifier's training choices and its attention against SE (the stereo paper's Tables 2 and 3)."""
    with needs_extra("train"):
        from crackline.papers.stereo.studies.attention import study_attention

    with progress_bar("Training") as on_progress:
        page = study_attention(
            folder,
            preset=preset,
            side_px=side_px,
            epochs=epochs,
            seeds=seeds,
            pretrained=pretrained,
            on_progress=on_progress,
        )
    publish(page, out)

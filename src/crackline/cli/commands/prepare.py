from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crackline.cli.console import say, show_table, warn
from crackline.cli.flags import Classes


def command(
    folder: Annotated[Path, Argument(help="Pictures with masks, or with VOC, COCO, YOLO or LabelMe labels.")],
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    test_share: Annotated[float, Option(help="Of the source photos. 0 makes no test set.")] = 0.2,
    augment: Annotated[bool, Option(help="Add five altered copies of each picture.")] = True,
    classes: Classes = None,
    seed: Annotated[int, Option(min=0)] = 2024,
) -> None:
    """Split labelled pictures by source photo, augment them, and write Pascal VOC boxes and a manifest."""
    from crackline.papers.tunnel.prepare import prepare

    manifest = prepare(
        folder, out, test_share=test_share, augment=augment, classes=classes or (), seed=seed, on_warning=warn
    )
    counts = Counter((entry.subset, entry.status) for entry in manifest)
    show_table(["Subset", "Status", "Pictures"], [(*key, count) for key, count in sorted(counts.items())])
    say(f"The manifest is {out / 'manifest.csv'}")

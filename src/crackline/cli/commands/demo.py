from math import dist
from pathlib import Path
from typing import Annotated

import typer

from crackline.cli.console import say, show_table, warn
from crackline.errors import UsageError

_SAME_CRACK_PX = 10


def command(out: Annotated[Path, typer.Option(help="The result folder.")] = Path("crackline-demo")) -> None:
    """Render a cracked wall, inspect it, and set the measurements beside the truth."""
    import numpy as np

    from crackline.api import inspect
    from crackline.io.photos import read_photo, write_picture
    from crackline.synth.demo import MM_PER_PX, STANDARD, TITLE, demo_scene

    scene = demo_scene()
    photo = out / "demo-input" / "wall.png"
    if not photo.exists():
        if out.exists() and any(out.iterdir()):
            raise UsageError(f"{out} is not empty. Choose another --out")
        write_picture(photo, scene.rgb)
    elif not np.array_equal(read_photo(photo).rgb, scene.rgb):
        raise UsageError(f"{photo} is not this demo's wall. Choose another --out")
    inspection = inspect(photo, out=out, mm_per_px=MM_PER_PX, tone="srgb", standard=STANDARD, title=TITLE)
    cracks = inspection.cracks
    for warning in inspection.warnings:
        warn(warning)

    rows: list[tuple[object, ...]] = []
    matched = set()
    for truth in scene.cracks:
        middle = truth.strokes[0].points[len(truth.strokes[0].points) // 2]
        near = (c for c in cracks for b in c.branches for point in b.points_px if dist(point, middle) < _SAME_CRACK_PX)
        if crack := next(near, None):
            matched.add(crack.crack_id)
            interval = f"{crack.max_width_low_mm:.2f} to {crack.max_width_high_mm:.2f}"
            measured = _cells(crack.length_mm, crack.median_width_mm, crack.max_width_mm, crack.angle_deg)
            rows.append((f"{crack.crack_id} measured", *measured, interval))
        true_mm = (size_px * MM_PER_PX for size_px in (truth.length, truth.median_width, truth.max_width))
        rows.append(("  true" if crack else "  true (missed)", *_cells(*true_mm, truth.angle_deg), ""))
    show_table(("Crack", "Length mm", "Median mm", "Max mm", "Angle °", "90% of max"), rows)
    say(f"{len(matched)} of {len(scene.cracks)} cracks found, and {len(cracks) - len(matched)} others.")
    say(f"Open {out / 'report.html'}")


def _cells(*values: float | None) -> list[str | None]:
    return [
        None if value is None else f"{value:.{digits}f}" for value, digits in zip(values, (1, 3, 3, 1), strict=True)
    ]

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crackline.cli.console import progress_bar, say, show_table, warn
from crackline.errors import UsageError

if TYPE_CHECKING:
    from crackline.scale.stereo.calibration import Calibration


def command(
    source: Annotated[
        Path | None, Argument(help="A folder of pairs, side-by-side stills or one camera's photos; or a video.")
    ] = None,
    *,
    board: Annotated[str, Option(help="Inner corners, such as 9x6.")],
    square_mm: Annotated[float, Option(help="The side of one square.")],
    out: Annotated[Path, Option(help="The calibration to write.")] = Path("rig.yml"),
    single: Annotated[bool, Option("--single", help="One camera, whatever the files are called.")] = False,
    ruler_mm: Annotated[float, Option(help="What the printed sheet's 100 mm check ruler really measures.")] = 100,
    print_board: Annotated[Path | None, Option(help="Write the board as a PDF to print.")] = None,
) -> None:
    """Calibrate a stereo rig, or one camera, from pictures of a chessboard."""
    from crackline.scale.stereo.boards import Board, write_board
    from crackline.scale.stereo.calibration import calibrate

    if print_board:
        paper = write_board(print_board, Board.parse(board, square_mm))
        say(f"Print {print_board} on {paper} at 100%, fix it to something flat, and measure its check ruler.")
    if source is None:
        if not print_board:
            raise UsageError("name a folder or a video of the board, or ask for --print-board board.pdf")
        return
    if out.suffix.lower() not in (".yml", ".yaml", ".xml"):
        raise UsageError(f"{out}: a calibration's name ends in .yml, .yaml or .xml")
    with progress_bar("Finding the board") as on_progress:
        result = calibrate(source, Board.parse(board, square_mm, ruler_mm), single=single, on_progress=on_progress)
    result.write(out)
    _describe(result)
    say(f"Wrote {out}")


def _describe(result: "Calibration") -> None:
    from crackline.io.rigs import Rig

    rows = [(view.name, view.error_px and f"{view.error_px:.2f}", view.rejected or "used") for view in result.views]
    show_table(["View", "Error (px)", "Verdict"], rows)
    used = sum(not view.rejected for view in result.views)
    say(f"{used} of {len(result.views)} views used, with an error of {result.error_px:.2f} px.")
    say(f"The board covered {result.covered_share:.0%} of the frame (# often, + seldom, . never):")
    for row in result.coverage:
        say("  " + " ".join("#" if count >= 15 else "+" if count else "." for count in row))
    if result.covered_share < 0.6:
        warn("The lens is only guessed where no board was seen. Add views at the edges and corners.")
    if result.swapped:
        warn("The pictures given as left were taken by the right eye. The calibration has them right.")
    distances_mm = [500.0, 1000.0]
    if isinstance(result.cameras, Rig) and result.range_mm:
        nearest, farthest = result.range_mm
        distances_mm = [nearest, (nearest * farthest) ** 0.5, farthest]
        say(f"Baseline {result.cameras.baseline_mm:.2f} mm. Use it from {nearest / 1e3:.2f} to {farthest / 1e3:.1f} m.")
    else:
        say("This is one camera's lens. A rig needs left and right in the names, or side-by-side frames.")
    for distance_mm in distances_mm:
        estimated, resolved = result.finest_crack_mm(distance_mm)
        say(f"Finest crack at {distance_mm / 1e3:.2f} m: {estimated:.2f} mm estimated, {resolved:.2f} mm resolved.")

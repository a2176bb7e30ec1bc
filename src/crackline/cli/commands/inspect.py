from pathlib import Path
from typing import Annotated, Any

import typer

from crackline.cli import report_options as options
from crackline.cli.console import progress_bar, say
from crackline.cli.summary import show_summary
from crackline.errors import UsageError


def _scale(metavar: str, purpose: str) -> Any:
    return typer.Option(metavar=metavar, help=purpose, rich_help_panel="Scale (give one, or get pixels only)")


def _finding(purpose: str) -> Any:
    return typer.Option(help=purpose, rich_help_panel="Finding and measuring")


def _video(purpose: str, *names: str) -> Any:
    return typer.Option(*names, help=purpose, rich_help_panel="Stereo and video")


def _tunnel(purpose: str) -> Any:
    return typer.Option(help=purpose, rich_help_panel="Unrolled tunnels")


def _large(purpose: str) -> Any:
    return typer.Option(help=purpose, rich_help_panel="Large surveys")


def command(
    context: typer.Context,
    inputs: Annotated[list[Path], typer.Argument(help="Photos, videos, folders of them, or camera:0.", readable=False)],
    out: Annotated[Path, typer.Option(help="The result folder. The same command resumes it.")],
    mm_per_px: Annotated[list[str] | None, _scale("MM", "A pixel's size: 0.1, or 0.1x0.2 across and down.")] = None,
    two_points: Annotated[list[str] | None, _scale("LIST", "x1,y1,x2,y2,MM: two pixels and their distance.")] = None,
    rectangle: Annotated[
        list[str] | None, _scale("LIST", "x1,y1,...,x4,y4,W,H: corners in order, sides in mm.")
    ] = None,
    marker_mm: Annotated[list[str] | None, _scale("MM", "Side of the target from `crackline marker`.")] = None,
    distance_mm: Annotated[list[str] | None, _scale("MM", "Lens to surface; uses the EXIF focal length.")] = None,
    scales: Annotated[list[Path] | None, _scale("CSV", "A scale, element or chainage for each photo.")] = None,
    ruler_mm: Annotated[list[str] | None, _scale("MM", "What the target's 100 mm check ruler measures.")] = None,
    scale_sd_percent: Annotated[float | None, _scale("PERCENT", "Uncertainty of --mm-per-px, if not 1.")] = None,
    lens: Annotated[Path | None, _scale("FILE", "An OpenCV calibration, to undo the lens's distortion.")] = None,
    masks: Annotated[
        Path | None, _finding("Measure these masks (a file or a folder) instead of finding cracks.")
    ] = None,
    ignore: Annotated[Path | None, _finding("A mask or folder of masks, white where there is no surface.")] = None,
    method: Annotated[str, _finding("unet, or the tunnel paper's threshold.")] = "unet",
    model: Annotated[str, _finding("A folder from `crackline train segmenter`.")] = "bundled",
    detector: Annotated[str, _finding("For threshold: a folder from `crackline train detector`.")] = "bundled",
    threshold_model: Annotated[str, _finding("For threshold: a folder from `crackline train threshold`.")] = "bundled",
    threshold_region: Annotated[str | None, _finding("For threshold: boxes, or whole as in the paper.")] = None,
    measures: Annotated[str, _finding("image, or the stereo paper's plumb-line or min-distance.")] = "image",
    tone: Annotated[str, _finding("camera, or srgb for rendered scenes and calibrated cameras.")] = "camera",
    stereo: Annotated[list[Path] | None, _scale("RIG", "A stereo calibration: OpenCV, ROS, ZED or Kalibr.")] = None,
    depth: Annotated[str, _video("surface, or the stereo paper's mean.")] = "surface",
    paper_chain: Annotated[bool, _video("The stereo paper's own steps throughout.", "--paper-chain")] = False,
    screen: Annotated[str | None, _video("Skip frames that a classifier calls sound: bundled, or a folder.")] = None,
    annotate: Annotated[bool, _video("Also write each video with its cracks drawn in.", "--annotate")] = False,
    seconds: Annotated[float | None, _video("Record from a camera for this long, not until Ctrl+C.")] = None,
    tunnel_radius_m: Annotated[float | None, _tunnel("The lining's radius: adds chainage and clock position.")] = None,
    start_chainage_m: Annotated[float | None, _tunnel("At the edge where the picture starts, if not 0.")] = None,
    tunnel_direction: Annotated[str | None, _tunnel("Where chainage rises, if not right: left, down or up.")] = None,
    crown_px: Annotated[float | None, _tunnel("The crown's row or column, if not the middle.")] = None,
    seen_from_outside: Annotated[bool, _tunnel("The picture is mirrored, like a plan from above.")] = False,
    standard: options.Standard = None,
    axis_deg: options.Axis = None,
    chainage_step_m: options.ChainageStep = None,
    inches: options.Inches = None,
    title: options.Title = None,
    client: options.Client = None,
    inspector: options.Inspector = None,
    date: options.Date = None,
    workers: Annotated[int | None, _large("How many cores to use, if not all.")] = None,
    scheduler: Annotated[str | None, _large("The address of a Dask scheduler to run on.")] = None,
    device: Annotated[str, _large("cpu, cuda, directml, coreml, migraphx or openvino.")] = "cpu",
    window_px: Annotated[int | None, _large("Read every TIFF as a mosaic, in windows of 512 to 8192 px.")] = None,
) -> None:
    """Find and measure the cracks in photos, stereo pairs and videos."""
    from crackline.pipeline.live import recorded
    from crackline.pipeline.settings import Settings
    from crackline.store.folder import ResultFolder
    from crackline.survey.run import survey

    settings = Settings.checked(
        **{name: _once(name, value) for name, value in context.params.items() if name in Settings.model_fields}
    )
    inputs = recorded(inputs, settings, out, lambda: say("Recording. Press Ctrl+C to stop and inspect."))
    with progress_bar("Inspecting") as on_progress:
        notes = survey(inputs, settings, ResultFolder(out), on_progress, workers=workers, scheduler=scheduler)
    for note in notes:
        say(note, "yellow")
    if not show_summary(ResultFolder(out)):
        raise typer.Exit(1)


def _once(name: str, value: object) -> object:
    """Scales are declared as lists only so that a repeated one is noticed, where the last would silently win."""
    if not isinstance(value, list | tuple):
        return value
    if len(value) > 1:
        raise UsageError(f"--{name.replace('_', '-')} is given twice")
    return value[0] if value else None

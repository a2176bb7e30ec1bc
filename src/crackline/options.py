"""Every option, declared once. The Python keywords, their checks, and the command's flags and help all come from here.

It imports only the standard library, so that `crackline --help` stays quick.
"""

import datetime
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import dist, isfinite
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, TypedDict, TypeVar, cast, get_args, get_type_hints

from crackline.errors import UsageError

PathLike = str | os.PathLike[str]
Device = Literal["cpu", "cuda", "directml", "coreml", "migraphx", "openvino"]
Direction = Literal["right", "left", "down", "up"]
Paper = Literal["a4", "letter"]
Tone = Literal["camera", "srgb"]
"""How grey levels relate to light: by a camera's own, unknown curve, or exactly by sRGB's."""
Curve = Literal["gamma", "linear"]
"""How a file that does not say so stores light: as ordinary pictures do, or in proportion."""

BUNDLED = "bundled"
EXPORT_FORMATS = {
    "dxf": "cracks.dxf",
    "geojson": "cracks.geojson",
    "xlsx": "cracks.xlsx",
    "pdf": "report.pdf",
    "bill": "bill.xlsx",
    "labels": "labels",
}
"""What each writes. It is a module of `report/export`, whose `files(summary, notes)` yields names and contents."""
_SIZES = (1e-6, 1e7)
_SHORTEST_REFERENCE_PX = 10
_LONGEST_LINE = 300


class Array(Protocol):
    def __array__(self) -> Any: ...


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None = None
    panel: str | None = None
    default: Any = None
    limits: tuple[float, float] | None = None
    parse: Callable[[Any], Any] | None = None
    """Stands in for the check of the type. It also gets the command line's text, and raises ValueError or TypeError."""
    expected: str = ""
    """What to say of a bad value, where the type and the limits would not help."""
    flags: tuple[str, ...] = ()
    """If not the name, with hyphens."""
    once: bool = False
    """The command refuses it twice, where the last would silently win."""

    @property
    def names_file(self) -> bool:
        return self.parse in (Path, _model, _segmenter)


def _model(value: PathLike) -> PathLike:
    return BUNDLED if value == BUNDLED else Path(value)


def _segmenter(value: PathLike) -> PathLike:
    """A folder that has a bundled model's name is given as ./open, or as a Path."""
    return value if value in ("open", "research") else _model(value)


def _line(text: str) -> str:
    if not isinstance(text, str) or len(text) > _LONGEST_LINE:
        raise ValueError(f"expected text of at most {_LONGEST_LINE} characters")
    return text


def _prose(text: str, most: int = 20_000, most_lines: int = 2000) -> str:
    if not isinstance(text, str) or len(text) > most or len(lines := text.strip().splitlines()) > most_lines:
        raise ValueError(f"expected text of at most {most:,} characters and {most_lines:,} lines")
    return "\n".join(lines).encode(errors="replace").decode()  # a terminal can pass bytes that are no text


def _file_or_bytes(value: PathLike | bytes) -> PathLike | bytes:
    if not isinstance(value, str | os.PathLike | bytes):
        raise TypeError("expected a file, or its bytes")
    return value


def _day(value: str | datetime.date) -> str:
    return f"{value:%Y-%m-%d}" if isinstance(value, datetime.date) else _line(value).strip()


def _issued(value: str | datetime.date) -> str:
    return _prose(_day(value), most=40, most_lines=1)


def _numbers(value: str | Sequence[float], places: int, sizes: int) -> tuple[float, ...]:
    """Coordinates and then sizes. Commas separate them, unless spaces or semicolons do: then they are decimal marks."""
    parts: Sequence[Any] = value
    if isinstance(value, str):
        is_spaced = re.search(r"\d[;\s]+[-\d]", value)
        parts = re.split(r"[;\s]+", value.strip().replace(",", ".")) if is_spaced else value.split(",")
    numbers = tuple(map(float, parts))
    if len(numbers) != places + sizes or not all(map(isfinite, numbers)):
        raise ValueError
    if not all(_SIZES[0] <= size <= _SIZES[1] for size in numbers[places:]):
        raise ValueError
    return numbers


def _pixel_size(value: Any) -> tuple[float, ...]:
    """0.1, "0,1" and "0.1x0.2" are all pixel sizes."""
    if isinstance(value, str):
        value = value.lower().replace(",", ".").split("x")
    sides = value if isinstance(value, list | tuple) else [value]
    return _numbers(sides * 2 if len(sides) == 1 else sides, 0, 2)


_scale = partial(Option, panel="Scale (give one, or get pixels only)", once=True)
_finding = partial(Option, panel="Finding and measuring")
_video = partial(Option, panel="Stereo and video")
_tunnel = partial(Option, panel="Unrolled tunnels")
_report = partial(Option, panel="Grades and report (the folder remembers them)")
_signed = partial(Option, panel="The PDF (the folder remembers them; @FILE reads a text from a file)", metavar="TEXT")
_short = partial(_prose, most=_LONGEST_LINE, most_lines=3)
_large = partial(Option, panel="Large surveys")
_trained = partial(_finding, metavar="DIR", default=BUNDLED, parse=_model)


class ScaleChoice(TypedDict, total=False):
    """One picture's scale, which a row of a table may give too. Positions are pixels of the upright picture."""

    mm_per_px: Annotated[
        float | tuple[float, float] | None,
        _scale(
            "A pixel's size: 0.1, or 0.1x0.2 across and down.",
            "MM",
            parse=_pixel_size,
            expected="a number above zero, such as 0.1, or two, such as 0.1x0.2",
        ),
    ]
    two_points: Annotated[
        Sequence[float] | None,
        _scale(
            "x1,y1,x2,y2,MM: two pixels and their distance.",
            "LIST",
            parse=partial(_numbers, places=4, sizes=1),
            expected="x1,y1,x2,y2,MM with a distance above zero",
        ),
    ]
    rectangle: Annotated[
        Sequence[float] | None,
        _scale(
            "x1,y1,...,x4,y4,W,H: corners in order, sides in mm.",
            "LIST",
            parse=partial(_numbers, places=8, sizes=2),
            expected="x1,y1,x2,y2,x3,y3,x4,y4,W,H with sides above zero",
        ),
    ]
    marker_mm: Annotated[
        float | None,
        _scale("Side of the target from `crackline marker`.", "MM", limits=_SIZES, expected="a number above zero"),
    ]
    distance_mm: Annotated[
        float | None,
        _scale(
            "Lens to surface; uses the EXIF focal length.",
            "MM",
            limits=(20, 1e6),
            expected="millimetres, 20 or more. Is it in metres?",
        ),
    ]
    ruler_mm: Annotated[float | None, _scale("What the target's 100 mm check ruler measures.", "MM", limits=(50, 200))]
    scale_sd_percent: Annotated[
        float | None, _scale("Uncertainty of --mm-per-px, if not 1.", "PERCENT", limits=(0, 50))
    ]


class TunnelOptions(TypedDict, total=False):
    """How the pictures lie on an unrolled lining."""

    tunnel_radius_m: Annotated[
        float | None, _tunnel("The lining's radius: adds chainage and clock position.", "M", limits=(0.05, 50))
    ]
    start_chainage_m: Annotated[
        float | None, _tunnel("At the edge where the picture starts, if not 0.", "M", limits=(-1e7, 1e7))
    ]
    tunnel_direction: Annotated[Direction | None, _tunnel("Where chainage rises, if not right: left, down or up.")]
    crown_px: Annotated[float | None, _tunnel("The crown's row or column, if not the middle.", "PX")]
    seen_from_outside: Annotated[bool, _tunnel("The picture is mirrored, like a plan from above.", default=False)]


class ReportOptions(TypedDict, total=False):
    """None of these changes a measurement. A result folder remembers each, and None leaves it as it was."""

    standard: Annotated[
        PathLike | None, _report("Grade against this: see `crackline standards`.", "NAME[:CASE]", parse=os.fspath)
    ]
    rates: Annotated[
        PathLike | None,
        _report("For the bill: your treatments and rates. See `crackline rates`.", "CSV", parse=os.fspath),
    ]
    axis_deg: Annotated[
        float | None, _report("The structure's axis, counter-clockwise from the horizontal.", "DEG", limits=(-360, 360))
    ]
    chainage_step_m: Annotated[
        float | None, _report("Length of a stretch in totals by chainage, if not 10.", "M", limits=(0.01, 100_000))
    ]
    min_length_mm: Annotated[float | None, _report("Report no crack that is shorter.", "MM", limits=(0, 100_000))]
    min_width_mm: Annotated[float | None, _report("Report no crack that is finer.", "MM", limits=(0, 100))]
    inches: Annotated[bool | None, _report("Show inches and feet.", flags=("--inches/--metric",))]
    title: Annotated[str | None, _report("The report's title.", parse=_line)]
    client: Annotated[str | None, _report("Who the report is for.", parse=_line)]
    inspector: Annotated[str | None, _report("Who inspected.", parse=_line)]
    date: Annotated[str | datetime.date | None, _report("When it was inspected, such as 2026-03-25.", parse=_day)]


class FirmOptions(TypedDict, total=False):
    """Stored with the job, and kept for the user's next one. None leaves each as it was, and "" clears a text."""

    firm: Annotated[str | None, _signed("Your firm's name. It is kept for the next job.", parse=_short)]
    firm_details: Annotated[
        str | None, _signed("Its address and contacts. Kept too.", parse=partial(_prose, most=500, most_lines=8))
    ]
    logo: Annotated[
        PathLike | bytes | None, _signed("A PNG, JPEG or SVG, or none. Kept too.", metavar="FILE", parse=_file_or_bytes)
    ]
    paper: Annotated[Paper | None, _signed("a4 or letter. Kept too.", metavar="SIZE")]


class SigningOptions(FirmOptions, total=False):
    reference: Annotated[str | None, _signed("The report's number.", parse=partial(_prose, most=60, most_lines=1))]
    revision: Annotated[str | None, _signed("Such as A or P01.", parse=partial(_prose, most=20, most_lines=1))]
    issued: Annotated[str | datetime.date | None, _signed("The date of issue.", metavar="DATE", parse=_issued)]
    prepared_by: Annotated[str | None, _signed("Name and qualifications, above a line to sign.", parse=_short)]
    checked_by: Annotated[str | None, _signed("The same for the checker.", parse=_short)]
    summary: Annotated[str | None, _signed("The engineer's own summary.", parse=_prose)]
    recommendations: Annotated[str | None, _signed("The engineer's recommendations.", parse=_prose)]


class ExportOptions(ReportOptions, SigningOptions, total=False):
    """Those of `crackline export`."""


class RunOptions(TypedDict, total=False):
    """Where the work is done. A result folder is the same under any of these, and does not store them."""

    workers: Annotated[int | None, _large("How many cores to use, if not all.", "N", limits=(1, 1024))]
    scheduler: Annotated[str | None, _large("The address of a Dask scheduler to run on.", "ADDRESS")]


class _MethodOptions(ScaleChoice, total=False):
    scales: Annotated[PathLike | None, _scale("A scale, element or chainage for each photo.", "CSV", parse=Path)]
    lens: Annotated[
        PathLike | None, _scale("An OpenCV calibration, to undo the lens's distortion.", "FILE", parse=Path)
    ]
    stereo: Annotated[PathLike | None, _scale("A stereo calibration: OpenCV, ROS, ZED or Kalibr.", "RIG", parse=Path)]

    masks: Annotated[
        PathLike | Array | None,
        _finding("Measure these masks (a file or a folder) instead of finding cracks.", "PATH", parse=Path),
    ]
    ignore: Annotated[
        PathLike | None, _finding("A mask or folder of masks, white where there is no surface.", "PATH", parse=Path)
    ]
    method: Annotated[Literal["unet", "threshold"], _finding("unet, or the tunnel paper's threshold.", default="unet")]
    model: Annotated[
        str | Path,
        _trained(
            "open (fit for commercial use), research (not), or a folder from `crackline train segmenter`.",
            metavar="NAME",
            parse=_segmenter,
        ),
    ]
    detector: Annotated[str | Path, _trained("For threshold: a folder from `crackline train detector`.")]
    threshold_model: Annotated[str | Path, _trained("For threshold: a folder from `crackline train threshold`.")]
    threshold_region: Annotated[
        Literal["boxes", "whole"] | None, _finding("For threshold: boxes, or whole as in the paper.")
    ]
    areas: Annotated[bool, _finding("Also find leakage and spalling.", default=False)]
    area_model: Annotated[str | Path, _trained("Find areas with a folder from `crackline train areas`.")]
    measures: Annotated[
        Literal["image", "plumb-line", "min-distance"],
        _finding("image, or the stereo paper's plumb-line or min-distance.", default="image"),
    ]
    tone: Annotated[Tone, _finding("camera, or srgb for rendered scenes and calibrated cameras.", default="camera")]
    curve: Annotated[Curve | None, _finding("For files that declare none: gamma, as in ordinary pictures, or linear.")]

    merge: Annotated[
        bool, _finding("Make one wall of photos that overlap.", default=True, flags=("--merge/--no-merge",))
    ]

    depth: Annotated[Literal["surface", "mean"], _video("surface, or the stereo paper's mean.", default="surface")]
    paper_chain: Annotated[bool, _video("The stereo paper's own steps throughout.", default=False)]
    screen: Annotated[
        str | Path | None, _video("Skip what a classifier calls sound: bundled, or a folder.", "DIR", parse=_model)
    ]
    annotate: Annotated[bool, _video("Also write each video with its cracks drawn in.", default=False)]
    seconds: Annotated[
        float | None, _video("Record from a camera for this long, not until Ctrl+C.", "S", limits=(1e-3, 1e7))
    ]


class InspectOptions(_MethodOptions, TunnelOptions, ReportOptions, RunOptions, total=False):
    """Those of `crackline inspect`. Once checked, it has every key, and the run reads each value that is a Path."""

    device: Annotated[Device, _large("cpu, cuda, directml, coreml, migraphx or openvino.", default="cpu")]
    window_px: Annotated[
        Literal[512, 1024, 2048, 4096, 8192] | None,
        _large("Read every TIFF as a mosaic, in windows of 512 to 8192 px.", "PX"),
    ]


Declared = TypeVar("Declared")


@cache
def declarations(group: type) -> dict[str, tuple[Any, Option]]:
    """The type and the declaration of each of a group's options. Fields that declare none are left out."""
    hints = {name: get_args(hint) for name, hint in get_type_hints(group, include_extras=True).items()}
    return {name: parts for name, parts in hints.items() if parts and isinstance(parts[-1], Option)}


def checked(group: type[Declared], given: Mapping[str, Any]) -> Declared:
    """Every option of a group, with its default where it is left out or None. Raises UsageError for a bad one.

    >>> checked(ScaleChoice, {"mm_per_px": "0,1"})["mm_per_px"]
    (0.1, 0.1)
    """
    declared = declarations(cast(type, group))
    options = {name: option.default for name, (_, option) in declared.items()}
    for name, value in given.items():
        if name not in declared:
            raise UsageError(f"{name} {value!r:.60}: no such option")
        if value is not None:
            options[name] = _checked_value(name, value, *declared[name])
    for part, find_conflict in _CONFLICTS.items():
        if declarations(part).keys() <= declared.keys() and (conflict := find_conflict(options)):
            raise UsageError(conflict)
    return cast(Declared, options)


def _checked_value(name: str, value: Any, kind: Any, option: Option) -> Any:
    from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

    is_switch = bool in (kind, *get_args(kind))
    if option.limits:
        kind = Annotated[kind, Field(ge=option.limits[0], le=option.limits[1])]
    try:
        if not is_switch and bool in map(type, value if isinstance(value, list | tuple) else [value]):
            raise TypeError("it takes a value, not True or False")  # which Python would take for 1 or 0
        return (option.parse or TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)).validate_python)(value)
    except (ValueError, TypeError) as error:
        said = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        cause = f"expected {option.expected}" if option.expected else said[:1].lower() + said[1:]
        raise UsageError(f"{name} {value!r:.60}: {cause}") from error


def changed(options: Mapping[str, Any], *left_out: type) -> dict[str, Any]:
    """Those that differ from their defaults, and are in none of these groups."""
    skipped = {name for group in left_out for name in declarations(group)}
    declared = declarations(InspectOptions)
    return {
        name: value for name, value in options.items() if name not in skipped and value != declared[name][1].default
    }


def files_in(options: InspectOptions) -> dict[str, Path]:
    """The files and folders that checked options name, by option."""
    return {name: value for name, value in options.items() if isinstance(value, Path)}


def scales_in(choice: ScaleChoice) -> list[str]:
    """The names of the options that each give a scale by themselves. A checked choice has one at most."""
    return [name for name in ("mm_per_px", "two_points", "rectangle", "marker_mm", "distance_mm") if choice.get(name)]


def reference_points(choice: ScaleChoice) -> list[tuple[float, float]]:
    """The pixels that the scale is tied to, if any."""
    numbers = (choice.get("two_points") or ())[:4] or (choice.get("rectangle") or ())[:8]
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _scale_conflict(choice: ScaleChoice) -> str:
    if len(scales := scales_in(choice)) > 1:
        return f"the scale is given twice, as {' and '.join(scales)}"
    points = reference_points(choice)
    if any(dist(point, points[index - 1]) < _SHORTEST_REFERENCE_PX for index, point in enumerate(points)):
        return f"the scale's points must be at least {_SHORTEST_REFERENCE_PX} px apart"
    return ""


def _inspect_conflict(options: InspectOptions) -> str:
    given, scales = changed(options).keys(), scales_in(options) + ["lens"] * bool(options["lens"])
    if "stereo" in given and scales:
        return f"the scale is given twice, as stereo and {scales[0]}"
    if "masks" in given and given & {"method", "model"}:
        return "masks take the place of finding, so a method or model cannot be given with them"
    if "model" in given and options["method"] == "threshold":
        return "model is a U-Net. The method threshold takes detector and threshold_model"
    if given & {"detector", "threshold_model", "threshold_region"} and options["method"] != "threshold":
        return "detector, threshold_model and threshold_region need the method threshold"
    if "ruler_mm" in given and not given & {"marker_mm", "scales"}:
        return "ruler_mm corrects a printed target, so it needs marker_mm"
    if "scale_sd_percent" in given and not given & {"mm_per_px", "scales"}:
        return "scale_sd_percent is the uncertainty of mm_per_px. The other scales work out their own"
    if given & {"depth", "paper_chain"} and "stereo" not in given:
        return "depth and paper_chain need a stereo rig"
    if given & declarations(TunnelOptions).keys() and "tunnel_radius_m" not in given:
        return "a start chainage, direction, crown or side needs tunnel_radius_m"
    if given >= {"workers", "scheduler"}:
        return "workers cannot be given with a scheduler"
    return ""


_CONFLICTS: dict[type, Callable[[Any], str]] = {ScaleChoice: _scale_conflict, InspectOptions: _inspect_conflict}

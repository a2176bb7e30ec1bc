"""What a page needs to show one input: its pictures, its cracks' lines and widths, and its areas."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from PIL import Image

from crackline.geometry import Floats, Ints, Points, polyline_length
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.classes import WidthClasses
from crackline.grade.kinds import look_of
from crackline.grade.left_out import unread_runs
from crackline.grade.remembered import remembered
from crackline.grade.stretches import Stretch, counted_stations, stretches
from crackline.report.pictures import PREVIEW_FILE, Size, shrink_of
from crackline.report.rows import area_row, crack_row
from crackline.results import Branch, Crack, Pyramid, ScaleRecord, WallPhoto
from crackline.scale.coverage import coverage, elsewhere, holes
from crackline.scale.placement import pitches
from crackline.scale.stored import jacobians_at, polygons_of
from crackline.store.folder import ResultFolder

_MOST_POINTS = 120_000
_SCALE_SAMPLES_A_SIDE = 15
_BLANK_EDGE_PX = 3  # stitching leaves out the very edge of each photo


def view(
    folder: ResultFolder, result: AssessedInput, classes: WidthClasses, unreported: Sequence[AssessedCrack] = ()
) -> dict[str, Any]:
    cracks, small = (*result.cracks, *result.rejected, *unreported), {crack.crack_id for crack in unreported}
    step = max(2, sum(len(branch.stations) for crack in cracks for branch in crack.branches) // _MOST_POINTS)
    size = result.size_px or (1, 1)
    return {
        "source": result.source,
        "size": size,
        **_pictures(folder, result.source, size, result.pyramid),
        **(_wall(folder, result) if result.photos else {}),
        "scale": result.scale and _scale_grid(result.scale, size),
        "excluded": result.excluded_px,
        "ignored": result.framing.off_surface_px if result.framing else (),
        "unmatched": [edit.lines_px for edit in result.edits if edit.lines_px],
        "cracks": [
            {name: value for name, value in crack_row(result, crack).items() if value not in (None, "")}
            | {"lines": _lines(crack, step, classes)}
            | ({"spots": [spot.model_dump() for spot in crack.spots]} if crack.spots else {})
            | ({"is_small": True} if crack.crack_id in small else {})
            for crack in cracks
        ],
        "areas": [
            {name: value for name, value in area_row(result, area).items() if value not in (None, "")}
            | {"rings": [ring for rings in area.polygons_px for ring in rings], "look": look_of(area.kind)}
            for area in (*result.areas, *result.rejected_areas)
        ],
    }


def candidates(result: AssessedInput) -> list[dict[str, Any]]:
    """For the review page alone. Their millimetres are rough, and serve only to choose among them."""
    places = np.array([each.place_px for each in result.candidates]).reshape(-1, 2)
    sizes = mm_per_px_across(result.scale, places) if result.scale and len(places) else np.full(len(places), np.nan)
    return [
        each.model_dump(exclude={"branches"})
        | {"lines": [_unmeasured_line(branch) for branch in each.branches]}
        | {"length_mm": round(each.length_px * size, 1) if np.isfinite(size) else None}
        for each, size in zip(result.candidates, sizes.tolist(), strict=True)
    ]


def _unmeasured_line(branch: Branch) -> dict[str, Any]:
    points = np.array(branch.points_px)
    x, y = points.T.round(1).tolist()
    return {"x": x, "y": y, "stations": branch.stations, "length": polyline_length(points)}


def _wall(folder: ResultFolder, result: AssessedInput) -> dict[str, Any]:
    covered = coverage(result)
    return {
        "photos": [_photo(folder, photo, result.scale) for photo in result.photos],
        "covered": polygons_of(covered.buffer(-_BLANK_EDGE_PX, join_style="mitre")),
        "holes": [polygons_of(hole) for hole in holes(covered)],
        "elsewhere": polygons_of(elsewhere(result)),
    }


def _photo(folder: ResultFolder, photo: WallPhoto, scale: ScaleRecord | None) -> dict[str, Any]:
    """A view of its own, less the cracks, which the page brings over from the wall."""
    sizes = pitches(photo, _middles(photo.size_px, 5)).reshape(5, 5)
    return {
        "source": photo.source,
        "size": photo.size_px,
        **_pictures(folder, photo.source, photo.size_px),
        "scale": scale and {"mm_per_px": np.nan_to_num(sizes * scale.mm_per_px).round(5).tolist(), "even": False},
        "outline": shapely.get_coordinates(shapely.LineString(photo.outline_px).simplify(0.5)).round(1).tolist(),
        "from_wall": np.linalg.inv(photo.homography).tolist(),
        "lens": photo.lens,
        "bow": photo.bow,
        "facts": photo_facts(photo, scale),
    }


def photo_facts(photo: WallPhoto, scale: ScaleRecord | None) -> str:
    pitch = float(pitches(photo, _middles(photo.size_px, 1))[0])
    facts = (
        f"{photo.taken:%Y-%m-%d %H:%M}" if photo.taken else "",
        f"{pitch * scale.mm_per_px:.2g} mm per pixel" if scale else "",
        f"tilt {photo.tilt_deg:.0f}°" * (photo.tilt_deg >= 1),
    )
    return " · ".join(filter(None, facts))


def _pictures(folder: ResultFolder, source: str, size: Size, pyramid: Pyramid | None = None) -> dict[str, Any]:
    views = folder.part("views", source)
    if not (views / PREVIEW_FILE).exists():
        return {"preview": None, "shrink": 1, "levels": 0, "tiles": []}
    with Image.open(views / PREVIEW_FILE) as preview:
        shrink = shrink_of(preview.size, size)
        covered = [side * shrink for side in preview.size]
    tiles = None if pyramid else sorted(file.stem for file in (views / "0").glob("*.jpg"))
    levels = pyramid.levels if pyramid else int(shrink > 1)
    return {"preview": covered, "shrink": shrink, "levels": levels, "tiles": tiles}


def mm_per_px_across(record: ScaleRecord, points_px: Points) -> Floats:
    """What a level scale bar at each point must be drawn with. NaN where the scale does not hold."""
    return np.asarray(np.linalg.norm(jacobians_at(record, points_px)[:, :, 0], axis=1))


def is_even(record: ScaleRecord) -> bool:
    """Whether one scale bar holds everywhere in the picture."""
    return record.is_one_plane and record.lens is None and not np.array(record.homography)[2, :2].any()


def _scale_grid(record: ScaleRecord, size: tuple[int, int]) -> dict[str, Any]:
    samples = 1 if is_even(record) else _SCALE_SAMPLES_A_SIDE
    across = np.nan_to_num(mm_per_px_across(record, _middles(size, samples))).reshape(samples, samples)
    return {"mm_per_px": across.round(7).tolist(), "even": is_even(record)}


def _middles(size: Size, cells: int) -> Points:
    return np.stack(np.meshgrid(*((np.arange(cells) + 0.5) / cells * side for side in size)), axis=2).reshape(-1, 2)


def _walk(crack: Crack) -> Iterator[tuple[int, bool]]:
    """Each branch's number, and whether to read it backwards, so that a width profile follows the crack from a tip."""
    at: dict[int, list[int]] = defaultdict(list)
    for number, branch in sorted(enumerate(crack.branches), key=lambda pair: pair[1].length_px):
        for node in branch.nodes:
            at[node].append(number)
    # From the tip nearest the top left, so that the profile runs the way that the picture is read.
    places = {node: b.points_px[end] for b in crack.branches for node, end in zip(b.nodes, (0, -1), strict=True)}
    waiting = sorted(at, key=lambda node: (len(at[node]) == 1, -sum(places[node])))
    walked: set[int] = set()
    while waiting:
        if not at[node := waiting[-1]]:
            waiting.pop()
        elif (number := at[node].pop()) not in walked:
            walked.add(number)
            branch = crack.branches[number]
            yield number, branch.nodes[0] != node
            waiting.append(branch.nodes[branch.nodes[0] == node])


@remembered
def _lines(crack: Crack, step: int, classes: WidthClasses) -> list[dict[str, Any]]:
    cut = stretches(crack, classes)
    walk = ((crack.branches[number], cut[number], flipped) for number, flipped in _walk(crack))
    return [_line(branch, own, unread_runs(crack, branch), flipped, step) for branch, own, flipped in walk]


def _line(branch: Branch, cut: list[Stretch], unread: list[Ints], flipped: bool, step: int) -> dict[str, Any]:
    """Sizes are in millimetres if the crack has them. The widest place and the stretches' ends are among the points."""
    counted = counted_stations(branch)
    letters = np.array(list(branch.stations))
    kept = np.arange(len(counted)) % step == 0
    kept[1:] |= (letters[1:] != letters[:-1]) & ~counted[1:]
    kept[[stretch.last for stretch in cut] + [run[end] for run in unread for end in (0, -1)]] = True
    line: dict[str, Any] = {"length": branch.length_mm or branch.length_px}
    order = -1 if flipped else 1
    if branch.widths_px:
        in_px = np.array([branch.widths_px, branch.widths_low_px, branch.widths_high_px])
        widths = in_px * (np.array(branch.widths_mm) / np.maximum(in_px[0], 1e-6)) if branch.widths_mm else in_px
        kept[(widths[0] * counted).argmax()] = True
        line |= dict(zip(("width", "low", "high"), widths[:, kept][:, ::order].round(3).tolist(), strict=True))
    if branch.widths_px and branch.widths_mm:
        across = (np.array(branch.widths_mm) / np.maximum(branch.widths_px, 1e-6))[kept][::order]
        is_one = across.max() < 1.005 * across.min()
        line["mm_per_px"] = round(float(across.mean()), 6) if is_one else across.round(5).tolist()
    line["stations"] = "".join(letters[kept][::order])
    line["x"], line["y"] = np.array(branch.points_px)[kept][::order].T.round(1).tolist()
    shown_as = np.cumsum(kept[::order])[::order] - 1
    line["stretches"] = [(each.class_index, *shown_as[[each.first, each.last]][::order].tolist()) for each in cut]
    line["unread"] = [shown_as[run[[0, -1]]][::order].tolist() for run in unread]
    if branch.photos:
        line["photos"] = np.array(branch.photos)[kept][::order].tolist()
    return line

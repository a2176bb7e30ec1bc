"""From what the page asks for, by numbers and clicks, to edits, which name places."""

import math
from typing import Any, get_args

import cv2
import numpy as np
import shapely
from pydantic import TypeAdapter

from crackline.edits import model, parts
from crackline.edits.areas import patch_of
from crackline.edits.drawing import Canvas
from crackline.edits.matching import anchor, centre_lines, reach_px
from crackline.edits.spots import nearest_station
from crackline.errors import UsageError
from crackline.geometry import Points, polyline_length
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.results import Point
from crackline.review import areas
from crackline.review.request import Request

_SQUARE_ON_DEG = 15
_SHORTEST_LINE_PX, _LONGEST_LINE_PX = 10, 12_000
_NARROWEST_PX, _WIDEST_PX = 0.05, 1000
_EDIT: TypeAdapter[model.Edit] = TypeAdapter(model.Edit)
_VALUES = {"action", "distance_mm", "height_mm", "width_mm", "edges_px", "governs", "text", "threshold"}


def edits_for(request: Request, canvas: Canvas, batch: str) -> list[model.Edit]:
    """Raises UsageError, with its cause, for what cannot be done. Verdicts on many are marked with `batch`."""
    if request.action != "judge":
        return [_edit(request, canvas)]
    singly = [
        Request.model_validate(
            {"source": request.source, "revision": request.revision, "action": action}
            | {"candidate_id" if action in ("add", "dismiss") else "crack_id": number}
        )
        for action, numbers in request.verdicts.items()
        for number in dict.fromkeys(numbers)
    ]
    if not singly:
        raise UsageError("Nothing is chosen")
    return [_edit(each, canvas).model_copy(update={"batch": batch}) for each in singly]


def _edit(request: Request, canvas: Canvas) -> model.Edit:
    result, action = canvas.result, request.action
    assert isinstance(result, AssessedInput)
    if result.size_px is None:
        raise UsageError(f"{result.source}: {result.message}")
    fields = request.model_dump(include=_VALUES, exclude_unset=True) | {"size_px": result.size_px}
    points, size = np.array(request.points_px or ()).reshape(-1, 2), np.array(result.size_px)
    if action in ("draw", "scale"):
        if ((points < -1) | (points > size)).any():
            raise UsageError("Click inside the picture")
        if polyline_length(points) < _SHORTEST_LINE_PX:
            raise UsageError(f"Click points that are at least {_SHORTEST_LINE_PX} pixels apart")
    if action in get_args(model.AreaAction):
        fields |= _on_area(request, result)
    elif request.crack_id is not None:
        fields |= _on_crack(request, result, points)
    elif action in ("add", "dismiss"):
        candidate = next((each for each in result.candidates if each.candidate_id == request.candidate_id), None)
        if candidate is None:
            raise UsageError(f"{result.source} has no candidate {request.candidate_id}")
        if action == "add":
            return canvas.add(candidate)
        fields["candidate"] = anchor(candidate)
    elif action == "draw":
        if polyline_length(points) > _LONGEST_LINE_PX:
            raise UsageError(f"Draw at most {_LONGEST_LINE_PX:,} pixels at a time. Lines that meet are joined")
        return canvas.draw(points, request.reach_px)
    elif action == "scale":
        _check_scale(points, result)
        fields["points_px"] = request.points_px
    elif action == "exclude":
        fields["points_px"] = np.clip(points, -100 * size, 100 * size).tolist()
    elif action == "check":
        fields["seen"] = [anchor(crack) for crack in _all_cracks(result)]
        fields["seen_areas"] = [patch_of(area) for area in (*result.areas, *result.rejected_areas)]
    if action in ("cause", "element"):  # totals are grouped by these, so a stray space must not make another
        fields["text"] = " ".join((request.text or "").split())
    return _EDIT.validate_python(fields)


def _all_cracks(result: AssessedInput) -> tuple[AssessedCrack, ...]:
    return *result.cracks, *result.rejected, *result.under_minimum


def _crack(result: AssessedInput, number: int | None) -> AssessedCrack:
    for crack in _all_cracks(result):
        if crack.crack_id == number:
            return crack
    raise UsageError(f"{result.source} has no crack {number}")


def _anchor_at(crack: AssessedCrack, place: Point) -> model.Anchor:
    return anchor(crack).model_copy(update={"at_px": nearest_station(crack, place)})


def _on_crack(request: Request, result: AssessedInput, points: Points) -> dict[str, Any]:
    crack, action = _crack(result, request.crack_id), request.action
    if crack.review == "rejected" and action in ("join", *get_args(model.PartAction)):
        raise UsageError(f"Crack {crack.crack_id} is rejected. Accept it first")
    if action == "join":
        return _joining(crack, _crack(result, request.other_id))
    if action in get_args(model.PartAction):
        if not 0 < len(points) <= (1 if action == "split" else 2):
            raise UsageError("Click on the crack" + ", once for a branch or twice for a stretch" * (action != "split"))
        return {"crack": _anchor_at(crack, points[0]) if action == "split" else parts.stretch_of(crack, points)}
    if action == "gauge" and request.governs and crack.length_mm is None:
        raise UsageError("A gauge reading can be the maximum only of a crack that has a scale. Set the scale first")
    if edges := request.edges_px:
        if not _NARROWEST_PX <= math.dist(*edges) <= _WIDEST_PX:
            raise UsageError("Put the two lines on the crack's two edges")
        if centre_lines(crack).distance(shapely.LineString(edges)) > 2 * reach_px(crack):
            raise UsageError(f"These edges do not lie on crack {crack.crack_id}")
    place = request.at_px or (edges and tuple(np.mean(edges, axis=0).round(2).tolist()))
    if place and action in ("gauge", "measure"):
        there = anchor(crack).model_copy(update={"at_px": place})
        return {"crack": there} | ({"is_at_point": True} if action == "gauge" else {})
    return {"crack": anchor(crack)}


def _joining(crack: AssessedCrack, other: AssessedCrack) -> dict[str, Any]:
    """Where the two come closest."""
    if other is crack or other.review == "rejected":
        raise UsageError("Click another crack, which is not rejected")
    if (crack.length_mm is None) != (other.length_mm is None):
        raise UsageError("Only one of these two has a scale, so they cannot be measured as one")
    here, there = shapely.get_coordinates(shapely.shortest_line(centre_lines(crack), centre_lines(other)))
    return {"crack": _anchor_at(crack, here), "other": _anchor_at(other, there)}


def _check_scale(points: Points, result: AssessedInput) -> None:
    is_rectangle, scale = len(points) == 4, result.scale
    if is_rectangle and not cv2.isContourConvex(points.astype(np.float32)):
        raise UsageError("Click the four corners in order round the rectangle")
    if scale and not is_rectangle and (scale.tilt_deg or 0) > _SQUARE_ON_DEG:
        raise UsageError("This surface is tilted, and its scale corrects for that. Two points cannot: use a rectangle")
    if scale and not (scale.is_one_plane or result.photos):
        tool = "A rectangle" if is_rectangle else "Two points"
        raise UsageError(f"This surface is curved, or lies at several distances. {tool} cannot scale it")


def _on_area(request: Request, result: AssessedInput) -> dict[str, Any]:
    fields: dict[str, Any] = {"text": request.text or ""}
    if request.action in ("draw area", "cut area"):
        return fields | {"area": areas.clicked(result, request.kind, request.points_px or ())}
    if request.action == "relabel area":
        fields["new_kind"] = request.kind or ""
    return fields | {"area": areas.selected(result, request.area_id)}

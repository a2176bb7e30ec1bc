"""Chainage and clock position on a picture of an unrolled tunnel lining.

The clock is read looking towards rising chainage: 12 is the crown, 3 the right wall and 9 the left.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crackline.geometry import Floats, Points, project
from crackline.notices import LiningOverruns, NoClock, NoLining, Notice, PlacesDisagree
from crackline.options import Direction, TunnelOptions
from crackline.results import Crack, InputResult, Lining, Point
from crackline.scale.placement import to_wall
from crackline.scale.plane import PlaneScale

PLACE_COLUMNS = ("chainage_m", "chainage_from_m", "chainage_to_m", "clock", "clock_from", "clock_to")
_AHEAD: dict[Direction, complex] = {"right": 1, "left": -1, "down": 1j, "up": -1j}
"""As x + iy, in the picture."""
_UNROLLED_TURNS = 1 / 3  # an ordinary photo shows less, and its middle is not the crown
_MOST_TURNS = 1.25  # scanners overlap a little at the invert
_NOTED_SD_HOURS = 0.25  # how well a position is judged by eye


class _Anchor(NamedTuple):
    """A point of the picture whose place in the tunnel was given."""

    source: str
    point_px: Floats
    chainage_m: float
    hours: float


def placed(result: InputResult, tunnel: TunnelOptions) -> InputResult:
    """The result with its lining, or with a notice that says why it has none. Its own chainage comes first."""
    if tunnel["tunnel_radius_m"] is None or result.size_px is None:
        return result
    if not (result.scale and (result.scale.is_one_plane or result.photos)):
        return _with(result, NoLining())
    direction = tunnel["tunnel_direction"] or "right"
    lining = Lining(
        radius_m=tunnel["tunnel_radius_m"],
        start_chainage_m=(tunnel["start_chainage_m"] or 0) if result.chainage_m is None else result.chainage_m,
        direction=direction,
        crown_px=_crown_px(result.size_px, direction, tunnel),
        seen_from_outside=tunnel["seen_from_outside"],
    )
    on_lining = result.model_copy(update={"lining": lining})
    if anchors := _by_clock(result, lining):
        on_lining = _anchored(on_lining, anchors, tunnel["tunnel_direction"] or _upright(anchors, lining), tunnel)
    elif anchors := _by_chainage(result, direction, tunnel):
        on_lining = _anchored(on_lining, anchors, direction, tunnel)
    corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * result.size_px - 0.5
    turns = np.ptp(_unwrapped(on_lining, corners_px)[:, 1]) / 12
    if turns > _MOST_TURNS:
        return _with(result, LiningOverruns(turns=turns))
    is_unrolled = result.kind == "mosaic" or turns >= _UNROLLED_TURNS
    if is_unrolled or tunnel["crown_px"] is not None or _by_clock(result, lining):
        return on_lining
    unknown = (on_lining.lining or lining).model_copy(update={"has_clock": False})
    return _with(on_lining.model_copy(update={"lining": unknown}), NoClock())


def _with(result: InputResult, notice: Notice) -> InputResult:
    return result.model_copy(update={"notices": (*result.notices, notice)})


def _crown_px(size_px: tuple[int, int], direction: Direction, tunnel: TunnelOptions) -> float:
    return (size_px[direction in ("left", "right")] - 1) / 2 if tunnel["crown_px"] is None else tunnel["crown_px"]


def _start_px(size_px: tuple[int, int], direction: Direction, crown_px: float) -> Floats:
    """Where the crown meets the edge at which the picture starts."""
    ahead = np.array([_AHEAD[direction].real, _AHEAD[direction].imag])
    return np.where(ahead == 0, crown_px, np.where(ahead > 0, 0, size_px) - 0.5)


def _by_clock(result: InputResult, lining: Lining) -> list[_Anchor]:
    """A clock position, and the chainage beside it, are those of a photo's middle."""
    if not result.photos and result.clock is not None:
        return [_Anchor(result.source, (np.array(result.size_px) - 1) / 2, lining.start_chainage_m, result.clock)]
    clocked = [photo for photo in result.photos if photo.clock is not None]
    return [
        _Anchor(
            photo.source,
            to_wall(photo, (np.array([photo.size_px]) - 1) / 2)[0],
            lining.start_chainage_m if photo.chainage_m is None else photo.chainage_m,
            photo.clock or 0,
        )
        for photo in [photo for photo in clocked if photo.chainage_m is not None] or clocked[:1]
    ]


def _by_chainage(result: InputResult, direction: Direction, tunnel: TunnelOptions) -> list[_Anchor]:
    """A wall's photos, each where it would lie alone."""
    anchors = []
    for photo in result.photos:
        start_px = _start_px(photo.size_px, direction, _crown_px(photo.size_px, direction, tunnel))
        if photo.chainage_m is not None and np.isfinite(on_wall := to_wall(photo, start_px[None])[0]).all():
            anchors.append(_Anchor(photo.source, on_wall, photo.chainage_m, 0))
    return anchors


def _upright(anchors: list[_Anchor], lining: Lining) -> Direction:
    """Whoever faces the right wall has rising chainage on their left."""
    is_right_wall = np.sin(np.array([anchor.hours for anchor in anchors]) * np.pi / 6).mean() > 1e-6
    return "left" if is_right_wall != lining.seen_from_outside else "right"


def _anchored(result: InputResult, anchors: list[_Anchor], direction: Direction, tunnel: TunnelOptions) -> InputResult:
    """Shifted onto its anchors, and turned too if they lie far enough apart to show that it must be."""
    assert result.lining and result.scale
    hour_m, down = _hour_m(result.lining), 1 if result.lining.seen_from_outside else -1
    hours = np.array([anchor.hours for anchor in anchors])
    hours = hours[0] + (hours - hours[0] + 6) % 12 - 6
    given = np.array([anchor.chainage_m for anchor in anchors]) + 1j * down * hour_m * hours
    seen = PlaneScale(result.scale).to_surface(np.array([anchor.point_px for anchor in anchors])) @ (1, 1j) / 1000
    turn_deg, ahead = 0.0, complex(np.vdot(given - given.mean(), seen - seen.mean()))
    doubt_rad = 3 * _NOTED_SD_HOURS * hour_m / max(abs(ahead), 1e-12) ** 0.5
    if abs(np.angle(ahead / _AHEAD[direction])) > doubt_rad:
        direction = tunnel["tunnel_direction"] or min(_AHEAD, key=lambda way: abs(np.angle(ahead / _AHEAD[way])))
        if doubt_rad < abs(off_rad := np.angle(ahead / _AHEAD[direction])) <= np.pi / 4:
            turn_deg = -float(np.degrees(off_rad))
    lining = result.lining.model_copy(update={"direction": direction, "turn_deg": round(turn_deg, 2)})
    origins = given - (seen - seen[0]) / _ahead(lining)
    origin = complex(np.median(origins.real), np.median(origins.imag))
    changes = {"start_chainage_m": origin.real, "origin_clock": origin.imag / down / hour_m}
    lining = lining.model_copy(update={"origin_px": tuple(anchors[0].point_px.tolist()), **changes})
    result = result.model_copy(update={"lining": lining})
    if (off_m := np.abs(origins - origin)).max() > 2 * _NOTED_SD_HOURS * hour_m:
        return _with(result, PlacesDisagree(photo=anchors[off_m.argmax()].source, off_m=round(off_m.max(), 2)))
    return result


def _hour_m(lining: Lining) -> float:
    return np.pi * lining.radius_m / 6


def _ahead(lining: Lining) -> complex:
    return complex(_AHEAD[lining.direction] * np.exp(-1j * np.radians(lining.turn_deg)))


def _unrolling(result: InputResult) -> Floats:
    """3x3, from millimetres on the surface to chainage, and to hours from the crown that run past 12 and below 0."""
    lining, size_px = result.lining, result.size_px
    if lining is None or size_px is None or result.scale is None:
        raise ValueError(f"{result.source} is not an unrolled lining")
    ahead = _ahead(lining)
    # From inside, with chainage rising to the right, one faces the left wall, whose hours rise upwards.
    clockwise = ahead * (1j if lining.seen_from_outside else -1j) / _hour_m(lining)
    steps = np.array([[ahead.real, ahead.imag], [clockwise.real, clockwise.imag]]) / 1000
    origin_px = np.array(lining.origin_px or _start_px(size_px, lining.direction, lining.crown_px))
    origin_mm = PlaneScale(result.scale).to_surface(origin_px[None])[0]
    return np.vstack([np.c_[steps, (lining.start_chainage_m, lining.origin_clock) - steps @ origin_mm], [0, 0, 1]])


def _unwrapped(result: InputResult, points_px: Points) -> Floats:
    unrolling = _unrolling(result)
    assert result.scale
    return project(unrolling, PlaneScale(result.scale).to_surface(points_px))


def hour_on_plan_mm(lining: Lining) -> float:
    """How far up the plan one hour leads. The plan is seen from the side that the pictures are."""
    return 1000 * _hour_m(lining) * (-1 if lining.seen_from_outside else 1)


def to_plan(result: InputResult) -> Floats:
    """3x3, from millimetres on its surface to those of the plan, whose x is chainage and whose y is 0 at the crown."""
    assert result.lining
    unrolling = _unrolling(result)
    unrolling[1, 2] -= 12 * np.round(_unwrapped(result, (np.array([result.size_px]) - 1) / 2)[0, 1] / 12)
    return np.diag([1000, hour_on_plan_mm(result.lining), 1]) @ unrolling


def on_plan(result: InputResult, points_px: Points) -> Points:
    assert result.scale
    return project(to_plan(result), PlaneScale(result.scale).to_surface(points_px))


def _on_dial(hours: Floats) -> Floats:
    return np.asarray(12 - (-hours) % 12)


def locate(result: InputResult, points_px: Points) -> Floats:
    """(n, 2): chainage in metres, and clock position in hours above 0 and up to 12."""
    chainage_m, hours = _unwrapped(result, points_px).T
    return np.column_stack([chainage_m, _on_dial(hours)])


def crack_place(result: InputResult, crack: Crack) -> dict[str, float]:
    """`PLACE_COLUMNS`: where the crack is widest, and its extent, clockwise. Empty without a lining."""
    return place_on_lining(result, crack.place_px, (branch.points_px for branch in crack.branches))


def place_on_lining(result: InputResult, place_px: Point, lines_px: Iterable[Sequence[Point]]) -> dict[str, float]:
    """As `crack_place`, for anything."""
    if result.lining is None:
        return {}
    places = _unwrapped(result, np.vstack([place_px, *lines_px]))
    chainages_m, hours = np.array([places[0], places.min(axis=0), places.max(axis=0)]).T
    hours[2] = min(hours[2], hours[1] + 12)  # past a full turn, the two would read as a short arc
    values = [*chainages_m.round(3), *_on_dial(hours.round(2)).round(2)]
    placed = zip(PLACE_COLUMNS, map(float, values), strict=True)
    return {name: value for name, value in placed if result.lining.has_clock or "clock" not in name}

"""Chainage and clock position on a picture of an unrolled tunnel lining.

The clock is read looking towards rising chainage: 12 is the crown, 3 the right wall and 9 the left.
"""

import numpy as np

from crackline.geometry import Floats, Points
from crackline.notices import LiningOverruns, NoLining, Notice
from crackline.options import TunnelOptions
from crackline.results import Crack, InputResult, Lining
from crackline.scale.plane import PlaneScale

PLACE_COLUMNS = ("chainage_m", "chainage_from_m", "chainage_to_m", "clock", "clock_from", "clock_to")
_AHEAD = {"right": (1, 0), "left": (-1, 0), "down": (0, 1), "up": (0, -1)}
_MOST_TURNS = 1.25  # scanners overlap a little at the invert


def placed(result: InputResult, tunnel: TunnelOptions) -> InputResult:
    """The result with its lining, or with a notice that says why it has none. Its own chainage comes first."""
    if tunnel["tunnel_radius_m"] is None or result.size_px is None:
        return result
    direction = tunnel["tunnel_direction"] or "right"
    across_px = result.size_px[abs(_AHEAD[direction][0])]
    lining = Lining(
        radius_m=tunnel["tunnel_radius_m"],
        start_chainage_m=(tunnel["start_chainage_m"] or 0) if result.chainage_m is None else result.chainage_m,
        direction=direction,
        crown_px=(across_px - 1) / 2 if tunnel["crown_px"] is None else tunnel["crown_px"],
        seen_from_outside=tunnel["seen_from_outside"],
    )
    on_lining = result.model_copy(update={"lining": lining})
    corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * result.size_px - 0.5
    if not (result.scale and result.scale.is_one_plane):
        why: Notice = NoLining()
    elif not (turns := np.ptp(_unwrapped(on_lining, corners_px)[:, 1]) / 12) <= _MOST_TURNS:
        why = LiningOverruns(turns=turns)
    else:
        return on_lining
    return result.model_copy(update={"notices": (*result.notices, why)})


def _unwrapped(result: InputResult, points_px: Points) -> Floats:
    """Chainage, and hours from the crown that run on past 12 and below 0."""
    lining, size_px = result.lining, result.size_px
    if lining is None or size_px is None or result.scale is None:
        raise ValueError(f"{result.source} is not an unrolled lining")
    ahead = np.array(_AHEAD[lining.direction])
    # From inside, with chainage rising to the right, one faces the left wall, whose hours rise upwards.
    clockwise = np.array([ahead[1], -ahead[0]]) * (-1 if lining.seen_from_outside else 1)
    start_px = np.where(ahead == 0, lining.crown_px, np.where(ahead > 0, 0, size_px) - 0.5)
    surface_m = PlaneScale(result.scale).to_surface(np.vstack([start_px, points_px])) / 1000
    offsets_m = surface_m[1:] - surface_m[0]
    hours = offsets_m @ clockwise / (2 * np.pi * lining.radius_m) * 12
    return np.column_stack([lining.start_chainage_m + offsets_m @ ahead, hours])


def _on_dial(hours: Floats) -> Floats:
    return np.asarray(12 - (-hours) % 12)


def locate(result: InputResult, points_px: Points) -> Floats:
    """(n, 2): chainage in metres, and clock position in hours above 0 and up to 12."""
    chainage_m, hours = _unwrapped(result, points_px).T
    return np.column_stack([chainage_m, _on_dial(hours)])


def crack_place(result: InputResult, crack: Crack) -> dict[str, float]:
    """`PLACE_COLUMNS`: where the crack is widest, and its extent, clockwise. Empty without a lining."""
    if result.lining is None:
        return {}
    places = _unwrapped(result, np.vstack([crack.place_px, *(branch.points_px for branch in crack.branches)]))
    chainages_m, hours = np.array([places[0], places.min(axis=0), places.max(axis=0)]).T
    hours[2] = min(hours[2], hours[1] + 12)  # past a full turn, the two would read as a short arc
    values = [*chainages_m.round(3), *_on_dial(hours.round(2)).round(2)]
    return dict(zip(PLACE_COLUMNS, map(float, values), strict=True))

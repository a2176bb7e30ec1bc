"""From the overlaps of inspected photos to walls: where each photo lies, and what the wall's pixels measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import shapely

from crackline.geometry import Floats, Points, project
from crackline.notices import Notices, OtherSurface, TwoVisits, some
from crackline.register.overlap import Overlap
from crackline.register.placing import Placing, misses
from crackline.register.planes import Plane, planes
from crackline.results import ONE_VISIT_DAYS, Bow, ScaleRecord, WallPhoto
from crackline.scale.placement import given_at, to_wall, wall_scale
from crackline.scale.steps import step_doubts
from crackline.sources.wall.members import Member, ties_of
from crackline.sources.wall.sizes import drifts, size_of
from crackline.sources.wall.spans import Spans
from crackline.sources.wall.surfaces import Overlaps, Surfaces

MOST_PIXELS = 400_000_000
"""That its photos cover. A larger wall is drawn coarser, which costs its measurements nothing."""
_MOST_BOUNDING_PIXELS = 1_500_000_000
_MOST_ENLARGED = 3  # an overview is not blown up to the detail of its close-ups
_SAME_WAY_UP_DEG = 25
_SD_PER_MISS = 4  # a surface that is so curved as to leave such misses is foreshortened by about this much more
_DRAFT_PX = 10_000
_FLAT = 0.001  # a curvature that moves nothing by a pixel


@dataclass(frozen=True)
class Layout:
    members: tuple[int, ...]
    photos: tuple[WallPhoto, ...]
    size_px: tuple[int, int]
    scale: ScaleRecord | None
    scale_sds: tuple[float, ...]
    """Infinite for a photo that may lie beyond a step."""
    misses_px: tuple[float, ...]
    """For each photo, how far it may lie off its neighbours, in the wall's pixels."""
    gains: tuple[float, ...]
    """What evens out their grey levels."""
    notices: Notices
    held: frozenset[tuple[int, int]]
    """The overlaps that it bears out."""


def layouts(members: list[Member], overlaps: Overlaps) -> list[Layout]:
    ties = [ties_of(members, *pair, overlap) for pair, overlap in overlaps.items()]
    found, faces = planes({index: members[index].frame for pair in overlaps for index in pair}, ties)
    surfaces = Surfaces(found, faces, overlaps)
    return sorted((_layout(members, plane, overlaps, surfaces) for plane in found), key=lambda layout: layout.members)


def _layout(everyone: list[Member], plane: Plane, overlaps: Overlaps, surfaces: Surfaces) -> Layout:
    members, placing = [everyone[index] for index in plane.members], plane.placing
    held = [(plane.members[each.first], plane.members[each.second]) for each in plane.ties]
    sizes = np.sqrt(np.linalg.det(placing.steps))
    worst, typical = np.zeros((2, len(members)))
    for each in plane.ties:
        own, ends = misses(placing, each), [each.first, each.second]
        worst[ends] = np.maximum(worst[ends], np.quantile(own, 0.9) * sizes[each.second])
        typical[ends] = np.maximum(typical[ends], np.median(own) - each.sd)
    upright = _upright(placing.steps)
    outlines = [
        shapely.Polygon(_placed(each, placing, place, upright).outline_px) for place, each in enumerate(members)
    ]
    low, high = shapely.total_bounds(outlines).reshape(2, 2)
    pitches = _DRAFT_PX * sizes / [member.radius_px for member in members]
    most_pixels = min(MOST_PIXELS, _MOST_ENLARGED * sum(np.prod(member.size_px) for member in members))
    coarsest = max(shapely.union_all(outlines).area / most_pixels, (high - low).prod() / _MOST_BOUNDING_PIXELS)
    pitch = max(pitches.min(), np.median(pitches) / 2, np.sqrt(coarsest))
    onto_wall = np.array([[1 / pitch, 0, -low[0] / pitch - 0.5], [0, 1 / pitch, -low[1] / pitch - 0.5], [0, 0, 1]])
    off_wall = [surfaces.off_wall(index, everyone[index].size_px) for index in plane.members]
    size, order, photos = size_of(members, plane, off_wall), np.argsort(plane.members), []
    shape_sds, sds = (np.hypot(each, _SD_PER_MISS * typical) for each in (drifts(plane), size.sds))
    placed = [_placed(member, placing, place, onto_wall @ upright) for place, member in enumerate(members)]
    spots = (np.array(overlaps[pair].first) for pair in held)
    spans = Spans((placed[each.first], placed[each.second], own) for each, own in zip(plane.ties, spots, strict=True))
    for place in order:
        member, photo = members[place], placed[place]
        known: dict[str, object] = {"shape_sd": round(float(shape_sds[place]), 5)}
        known["edges_px"] = tuple(spans.unspanned(photo, member.edges_px))
        if own_scale := size.given.get(place):
            known["given_scale"] = float(f"{own_scale[0] * pitch / _DRAFT_PX:.7g}"), round(own_scale[1], 5)
            known["given_at_px"] = tuple(to_wall(photo, member.scale_at_px[None])[0].round(1).tolist())
        photo = photo.model_copy(update=known)
        photos.append(surfaces.with_elsewhere(plane.members[place], photo, off_wall[place]))
    width, height = np.ceil((high - low) / pitch).astype(int).tolist()
    scale, sds, notices = None, sds[order], size.notices
    if size.mm_per_unit:
        ranks = np.argsort(order).tolist()
        gaps = {ranks[place]: gap for place, gap in size.gaps.items()}
        kept = (ranks[place] for place in size.given.keys() - size.gaps)
        doubts = step_doubts(photos, [(rank, given_at(photos[rank])) for rank in kept], gaps)
        scale = wall_scale(photos, size.mm_per_unit * pitch / _DRAFT_PX, size.source, sds, doubts)
        is_cut_off = shapely.intersects_xy(doubts.cut_off, [np.mean(photo.outline_px, axis=0) for photo in photos])
        sds, notices = np.where(is_cut_off, np.inf, np.hypot(sds, doubts.sds)), (*notices, *doubts.notices)
    return Layout(
        members=tuple(sorted(plane.members)),
        photos=tuple(photos),
        size_px=(width, height),
        scale=scale,
        scale_sds=tuple(sds.round(5).tolist()),
        misses_px=tuple((worst[order] * _DRAFT_PX / pitch).round(1).tolist()),
        gains=tuple(_gains(plane, [overlaps[pair] for pair in held])[order].round(3).tolist()),
        notices=(*notices, *_notices(photos)),
        held=frozenset(held),
    )


def _placed(member: Member, placing: Placing, place: int, onto_wall: Floats) -> WallPhoto:
    """`onto_wall` turns, enlarges and shifts the fit's wall."""
    result, own, bow = member.result, placing.of(np.array([place])), None
    homography = onto_wall @ own.homographies[0] @ member.to_frame
    homography /= homography[2] @ (*np.divide(member.size_px, 2), 1)
    (middle, foot, (height,)), zoom = own.stances(), float(np.hypot(*onto_wall[0, :2]))
    middle_px, foot_px = project(onto_wall, np.vstack([middle, foot])).round(2).tolist()
    height_px = round(zoom * height, 2)
    if np.abs(own.curvature).max() > _FLAT:
        (xx, xy, yy), back = own.curvature, np.linalg.inv(onto_wall[:2, :2])
        terms = (zoom * back.T @ [[xx, xy], [xy, yy]] @ back)[[0, 0, 1], [0, 1, 1]]
        bow = Bow(middle_px=middle_px, foot_px=foot_px, height_px=height_px, curvature=_short(terms))
    photo = WallPhoto(
        source=result.source,
        sha256=member.sha256,
        size_px=member.size_px,
        homography=list(map(_short, homography)),
        lens=member.lens_with(own.lenses[0, 1:]),
        bow=bow,
        outline_px=(),
        camera_px=(*foot_px, height_px),
        tilt_deg=round(own.tilts_deg[0], 1),
        taken=result.taken,
        chainage_m=result.chainage_m,
        clock=result.clock,
    )
    outline = to_wall(photo, _border(member.size_px)).round(1)
    return photo.model_copy(update={"outline_px": tuple(map(tuple, outline.tolist()))})


def _short(values: Floats) -> list[float]:
    return [float(f"{value:.9g}") for value in values]


def _border(size_px: tuple[int, int]) -> Points:
    """Clockwise, with points between the corners, since a lens bends the sides."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * size_px - 0.5
    return np.linspace(corners[:-1], corners[1:], 4, endpoint=False, axis=1).reshape(-1, 2)


def _upright(steps: Floats) -> Floats:
    """The turn that stands the wall up as most of its photos were held, and makes its unit `_DRAFT_PX`."""
    across = steps[:, 0, 0] + steps[:, 1, 1] + 1j * (steps[:, 1, 0] - steps[:, 0, 1])
    across /= np.abs(across)
    alike = np.abs(np.angle(across / across[:, None], deg=True)) < _SAME_WAY_UP_DEG
    turn = _DRAFT_PX * np.exp(-1j * np.angle(across[alike[alike.sum(axis=1).argmax()]].sum()))
    return np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, 1]])


def _gains(plane: Plane, overlaps: Sequence[Overlap]) -> Floats:
    count = len(plane.members)
    normal, pulls = 0.02 * np.eye(count), np.zeros(count)  # each leans a little to its own, or a row would drift
    for ties, overlap in zip(plane.ties, overlaps, strict=True):
        ends = [ties.first, ties.second]
        normal[np.ix_(ends, ends)] += [[1, -1], [-1, 1]]
        pulls[ends] += overlap.brighter, -overlap.brighter
    return np.asarray(np.exp(np.linalg.solve(normal, pulls)))


def _notices(photos: Sequence[WallPhoto]) -> Iterator[OtherSurface | TwoVisits]:
    if bent := [photo.source for photo in photos if photo.elsewhere_px]:
        yield OtherSurface(photos=some(bent))
    days = sorted(photo.taken.date() for photo in photos if photo.taken)
    if days and days[-1] - days[0] > timedelta(ONE_VISIT_DAYS):
        yield TwoVisits(first=days[0].isoformat(), last=days[-1].isoformat())

"""What all the photos say of each point of a wall's lines: its width, and whether it is a crack at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import shapely

from crackline.geometry import Floats, Ints, Mask, Points
from crackline.measure.walls.tracings import Tracing
from crackline.results import COUNTED_STATIONS, ONE_VISIT_DAYS, Station

_VIEWS = 4
_SAME_WAY = 0.6  # the cosine between two lines, below which one only crosses the other
_STANDS_IN, _CHECKS, _DENIES = 0.5, 0.6, 0.7  # of the merit of the view that it replaces, checks or contradicts
_SETTLED = [*COUNTED_STATIONS, Station.CHIPPED, Station.CROWDED, Station.MARK]
"""What a coarser view may not overrule: it would read a chip or a second crack as width."""


@dataclass(frozen=True)
class Readings:
    """A row for each point."""

    photos: Ints
    letters: np.ndarray
    widths: Floats
    confidences: Floats
    is_disputed: Mask
    """Another good view's interval does not meet this one's."""


@dataclass(frozen=True)
class _Views:
    """A row for each point, and a column for each of its best views, the best first."""

    photos: Ints
    merits: Floats
    letters: np.ndarray
    """Empty where that photo has no line."""
    widths: Floats
    confidences: Floats
    """NaN where it has no say."""


def read_points(tracings: Sequence[Tracing], points: Points, photos: Ints, rows: Ints) -> Readings:
    """Each point was traced in one of `photos`, as one of its `rows`."""
    views, each = _views(tracings, points, photos, rows), np.arange(len(points))
    is_counted, has_line = np.isin(views.letters, list(COUNTED_STATIONS)), views.letters != ""
    chosen = has_line.argmax(axis=1)
    stand_ins = is_counted & (views.merits >= _STANDS_IN * views.merits[each, chosen, None])
    is_replaced = ~np.isin(views.letters[each, chosen], _SETTLED) & stand_ins.any(axis=1)
    chosen = np.where(is_replaced, stand_ins.argmax(axis=1), chosen)

    peers = is_counted & is_counted[each, chosen, None] & (views.merits >= _CHECKS * views.merits[each, chosen, None])
    middle, low, high = views.widths.transpose(2, 0, 1)
    differ = (low[:, None] > high[..., None]) | (high[:, None] < low[..., None])
    disputes = np.where(peers, (differ & peers[:, None]).sum(axis=2), _VIEWS)
    is_outvoted = disputes[each, chosen] > np.maximum(disputes.min(axis=1), 1)
    chosen = np.where(is_outvoted, disputes.argmin(axis=1), chosen)
    against = differ[each, chosen] & peers & (disputes <= disputes[each, chosen, None])
    widths = views.widths[each, chosen]
    widths[:, 1] = np.minimum(widths[:, 1], np.where(against, middle, np.inf).min(axis=1))
    widths[:, 2] = np.maximum(widths[:, 2], np.where(against, middle, 0).max(axis=1))

    least = _DENIES * views.merits[each, has_line.argmax(axis=1), None]
    weights = views.merits**2 * (views.merits >= least) * np.isfinite(views.confidences)
    with np.errstate(invalid="ignore"):
        confidences = (weights * np.nan_to_num(views.confidences)).sum(axis=1) / weights.sum(axis=1)
    letters = np.where(has_line.any(axis=1), views.letters[each, chosen], Station.SKIPPED)
    return Readings(views.photos[each, chosen], letters, widths, confidences, against.any(axis=1))


def _views(tracings: Sequence[Tracing], points: Points, photos: Ints, rows: Ints) -> _Views:
    shape = len(points), _VIEWS
    views = _Views(
        np.full(shape, -1), np.zeros(shape), np.full(shape, ""), np.full((*shape, 3), np.nan), np.full(shape, np.nan)
    )
    tangents, sure = np.zeros((len(points), 2)), np.zeros(len(points))
    for photo, tracing in enumerate(tracings):
        own = photos == photo
        tangents[own], sure[own] = tracing.cracks.tangents[rows[own]], tracing.cracks.confidences[rows[own]]
    reaches = np.array([tracing.reach_px for tracing in tracings])[photos]
    days = np.array([each.photo.taken.toordinal() if each.photo.taken else np.nan for each in tracings])
    folders = np.array([str(PurePosixPath(each.photo.source).parent) for each in tracings])
    ranks = np.zeros(shape)
    for photo, tracing in enumerate(tracings):
        near = tracing.rows_near(points)
        is_own, merits = photos[near] == photo, tracing.merits(points[near])
        merits = np.where(is_own, merits + 1e-6, merits * shapely.intersects_xy(tracing.surface, points[near]))
        near, is_own, merits = near[merits > 0], is_own[merits > 0], merits[merits > 0]
        letters, widths, confidences = np.full(len(near), ""), np.full((len(near), 3), np.nan), np.zeros(len(near))
        for lines in (each for each in (tracing.candidates, tracing.cracks) if len(each.points)):
            distances, nearest = lines.tree.query(points[near])
            shows = (
                distances < np.maximum(reaches[near], tracing.reach_px) + np.nan_to_num(lines.widths[nearest, 0]) / 2
            )
            if lines is tracing.cracks:
                nearest, shows = np.where(is_own, rows[near], nearest), shows | is_own
                reads = shows & (np.abs((lines.tangents[nearest] * tangents[near]).sum(axis=1)) > _SAME_WAY)
                letters[reads], widths[reads] = lines.letters[nearest[reads]], lines.widths[nearest[reads]]
            confidences[shows] = lines.confidences[nearest[shows]]
        # A crack may be new since another visit, and a person's mask is not put to the vote.
        is_other_visit = np.where(
            np.isnan(days - days[photo]), folders != folders[photo], np.abs(days - days[photo]) > ONE_VISIT_DAYS
        )
        is_silent = is_other_visit[photos[near]] & (confidences == 0)
        confidences[is_silent | np.isnan(sure[near])] = np.nan
        worst, rank = ranks[near].argmin(axis=1), np.where(is_own, np.inf, merits)  # its own photo always stays
        wins = rank > ranks[near, worst]
        place = near[wins], worst[wins]
        ranks[place], views.photos[place], views.merits[place] = rank[wins], photo, merits[wins]
        views.letters[place], views.widths[place], views.confidences[place] = (
            letters[wins],
            widths[wins],
            confidences[wins],
        )
    order = np.arange(len(points))[:, None], np.argsort(-views.merits, axis=1, kind="stable")
    return _Views(*(column[order] for column in vars(views).values()))

"""Whether two pictures show the same surface, and how they lie. Landmarks make guesses, and the texture judges them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import cv2
import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Floats, Ints, Points, project
from crackline.register.islands import is_island, lie_on
from crackline.register.landmarks import Landmarks, largest_accord, matches
from crackline.register.texture import Cells, Sample, compare, is_plain, zoom_at
from crackline.results import Frozen, Matrix, Point

_GUESSES, _LEAST_MATCHES = 3, 4
_MATCH_MISS = 0.006  # of the diagonal
_COARSE_PIXELS, _FINE_PIXELS, _ROUNDS = 70_000, 300_000, 4
_LEAST_CELLS, _LEAST_SHARE, _LEAST_SOFT_SHARE, _LEAST_AREA = 10, 0.4, 0.5, 0.05
_SEEMING_MATCHES, _MANY_MATCHES, _SEEMING_AREA = 10, 30, 0.06
_OTHER_SURFACE = 0.012  # of the diagonal. No lens puts one plane this far off its homography
_FOLD_PX, _MOST_TIES = 12, 80
_LIKE_ZOOM = 1.8

Sizes = Sequence[tuple[int, int]]


class Overlap(Frozen):
    """In the two pictures' full-size pixels."""

    homography: Matrix
    first: tuple[Point, ...] = ()
    second: tuple[Point, ...] = ()
    """The same spots in each. Empty if the two only seem to overlap: their fine texture does not bear it out."""
    sd_px: float = 1
    """Of a spot in the second."""
    area: float = 0
    """Where the texture agrees, as a share of the picture that is covered more."""
    brighter: float = 0
    """The logarithm of the second's grey levels over the first's."""
    first_apart: tuple[Point, ...] = ()
    second_apart: tuple[Point, ...] = ()
    """Spots that both show on another surface: beyond a corner, or behind."""
    folded_area: float = 0
    """Of such surfaces as run on from the main one with no step, as round a corner or a curve."""
    first_island: tuple[Point, ...] = ()
    second_island: tuple[Point, ...] = ()
    """Spots of a patch that is all that the two share, such as a card."""


@dataclass(frozen=True)
class _Surface:
    homography: Floats
    cells: Cells
    area: float
    centrality: float
    """Its area, with more weight in the pictures' middles, which is what they were taken for."""
    is_island: bool


def overlap_of(
    first: Landmarks,
    second: Landmarks,
    sizes_px: Sizes,
    samples: Callable[[], tuple[Sample, Sample]],
    least_share: float = _LEAST_SHARE,
    *,
    needs_ties: bool = True,
) -> Overlap | None:
    """`samples` is called only if the landmarks suggest something, and may be called again.

    Unless it `needs_ties`, two that will seem to overlap whatever their texture says are not looked at.
    """
    surfaces, seeming = list[_Surface](), None
    lists = takewhile(lambda _: not surfaces, matches(first, second))
    for homography, spots in (guess for pairs in lists for guess in _guesses(first, second, pairs)):
        if any(_miss(each.homography, *spots, sizes_px[1]) < _OTHER_SURFACE for each in surfaces):
            continue
        is_spread = len(spots[0]) >= _SEEMING_MATCHES and _spread(spots, sizes_px) >= _SEEMING_AREA
        if not needs_ties and is_spread and len(spots[0]) >= _MANY_MATCHES and _is_as_near(homography, spots[0]):
            return Overlap(homography=homography.tolist())
        one, other = samples()
        if surface := _borne_out(one, other, homography):
            surfaces.append(surface)
        if seeming is None and is_spread:
            is_repeat = not surface and len(spots[0]) < _MANY_MATCHES and not (is_plain(one) or is_plain(other))
            seeming = None if is_repeat else Overlap(homography=homography.tolist())
    return _judged(surfaces, least_share) or _island(surfaces) or seeming


def without_islands(overlaps: Mapping[tuple[int, int], Overlap]) -> dict[tuple[int, int], Overlap]:
    """A card may fill all that two photos share. They only seem to overlap, if another pair has shown it up."""
    islands: dict[int, list[Points]] = defaultdict(list)
    for pair, overlap in overlaps.items():
        for photo, spots in zip(pair, (overlap.first_island, overlap.second_island), strict=True):
            islands[photo] += [np.array(spots)] * bool(spots)

    def is_on_one(pair: tuple[int, int], overlap: Overlap) -> bool:
        ends = zip(pair, (overlap.first, overlap.second), strict=True)
        return any(lie_on(np.array(spots), island) for photo, spots in ends if spots for island in islands[photo])

    return {
        pair: Overlap(homography=overlap.homography) if is_on_one(pair, overlap) else overlap
        for pair, overlap in overlaps.items()
    }


def _guesses(first: Landmarks, second: Landmarks, pairs: Ints) -> Iterator[tuple[Floats, tuple[Points, Points]]]:
    """Homographies with the matches that follow them. The first may be that of a card, or of the background."""
    for _ in range(_GUESSES):
        accord = largest_accord(first, second, pairs)
        if len(accord) < _LEAST_MATCHES:
            return
        here, there = first.points[pairs[:, 0]].astype(float), second.points[pairs[:, 1]].astype(float)
        tolerance_px = _MATCH_MISS * float(np.hypot(*np.ptp(second.points, axis=0)))
        homography, follows = _through(here[accord], there[accord], tolerance_px), np.zeros(len(pairs), bool)
        if homography is not None:
            follows = np.linalg.norm(project(homography, here) - there, axis=1) < 1.5 * tolerance_px
            if len(np.unique(there[follows], axis=0)) >= _LEAST_MATCHES:
                yield homography, (here[follows], there[follows])
        pairs = pairs[~follows] if follows.sum() >= _LEAST_MATCHES else np.delete(pairs, accord, axis=0)


def _through(here: Points, there: Points, tolerance_px: float) -> Floats | None:
    """Affine if the points are few, since a homography through them would run wild farther out."""
    if len(here) >= 16:
        homography = cv2.findHomography(here, there, cv2.USAC_MAGSAC, tolerance_px)[0]
    else:
        affine = cv2.estimateAffine2D(here, there, ransacReprojThreshold=tolerance_px)[0]
        homography = None if affine is None else np.vstack([affine, (0, 0, 1)])
    if homography is None:
        return None
    homography = homography * np.sign(homography[2] @ (*here.mean(axis=0), 1))
    return np.asarray(homography) if 0.05 < zoom_at(homography, here.mean(axis=0)) < 20 else None


def _borne_out(first: Sample, second: Sample, homography: Floats) -> _Surface | None:
    """The part that agrees grows from the guess, in coarse pixels, and is judged in the finest that show anything."""
    agreed = 0
    for _ in range(_ROUNDS):
        if (coarse := compare(first, second, homography, _COARSE_PIXELS)) is None or (
            better := _fitted(coarse)
        ) is None:
            return None
        homography, agreed, before = better, int(coarse.agrees.sum()), agreed
        if agreed < 1.15 * before or coarse.agrees.mean() > 0.7:
            break
    cells = compare(first, second, homography, _FINE_PIXELS)
    if cells and cells.is_soft and coarse and coarse.agrees.mean() > _LEAST_SOFT_SHARE:
        cells = max(cells, coarse, key=lambda each: each.agrees.sum() * each.step_px**2)
    if cells is None or (better := _fitted(cells)) is None:
        return None
    homography, here, there = better, cells.first[cells.agrees], cells.second[cells.agrees]
    count = len(here)
    zoom = zoom_at(homography, here.mean(axis=0))
    area = count * cells.step_px**2 / min(np.prod(second.size_px), np.prod(first.size_px) * zoom**2)
    offsets = np.hstack([2 * here / first.size_px - 1, 2 * there / second.size_px - 1])
    centrality = area * float(np.exp(-(offsets**2).sum(axis=1)).mean())
    if count < _LEAST_CELLS:
        return None
    return _Surface(homography, cells, area, centrality, is_island(cells, coarse, homography, (first, second)))


def _fitted(cells: Cells) -> Floats | None:
    if cells.agrees.sum() < _LEAST_MATCHES:
        return None
    return _through(cells.first[cells.agrees], cells.second[cells.agrees], 3 * cells.px_each)


def _island(surfaces: list[_Surface]) -> Overlap | None:
    for each in (each for each in surfaces if each.is_island and each.area >= _LEAST_AREA):
        here, there = (_thinned(spots[each.cells.agrees]) for spots in (each.cells.first, each.cells.second))
        return Overlap(homography=each.homography.tolist(), first_island=here, second_island=there)
    return None


def _judged(surfaces: list[_Surface], least_share: float) -> Overlap | None:
    main = max((each for each in surfaces if not each.is_island), key=lambda each: each.centrality, default=None)
    if main is None:
        return None
    cells, first_apart, second_apart = main.cells, [np.empty((0, 2))], [np.empty((0, 2))]
    folded_area = 0.0
    for other in (each for each in surfaces if each is not main and each.area >= _LEAST_AREA):
        here, there = other.cells.first[other.cells.agrees], other.cells.second[other.cells.agrees]
        steps = np.nan_to_num(np.linalg.norm(project(main.homography, here) - there, axis=1), nan=np.inf)
        is_apart = steps > 4 * cells.px_each
        folded_area += other.area * is_apart.mean() * (steps.min() < _FOLD_PX * cells.px_each)
        first_apart.append(here[is_apart])
        second_apart.append(there[is_apart])
    is_apart = cKDTree(np.vstack(second_apart)).query(cells.second)[0] < cells.step_px
    is_judged = cells.agrees | ~is_apart
    if main.area < _LEAST_AREA or cells.agrees[is_judged].mean() < least_share:
        return None
    return Overlap(
        homography=main.homography.tolist(),
        first=_thinned(cells.first[cells.agrees]),
        second=_thinned(cells.second[cells.agrees]),
        sd_px=round(0.3 * cells.px_each, 3),
        area=round(main.area, 3),
        brighter=round(cells.brighter, 3),
        first_apart=_thinned(np.vstack(first_apart)),
        second_apart=_thinned(np.vstack(second_apart)),
        folded_area=round(folded_area, 3),
    )


def _thinned(points: Points) -> list[list[float]]:
    kept = np.linspace(0, len(points) - 1, min(len(points), _MOST_TIES)).round().astype(int)
    return [[round(x, 2), round(y, 2)] for x, y in points[kept].tolist()]


def _is_as_near(homography: Floats, spots: Points) -> bool:
    """An overview is always looked at in full, since its ties lead the search to its other close-ups."""
    return 1 / _LIKE_ZOOM < zoom_at(homography, spots.mean(axis=0)) < _LIKE_ZOOM


def _miss(homography: Floats, here: Points, there: Points, size_px: tuple[int, int]) -> float:
    misses = np.nan_to_num(np.linalg.norm(project(homography, here) - there, axis=1), nan=np.inf)
    return float(np.median(misses) / np.hypot(*size_px))


def _spread(spots: tuple[Points, Points], sizes_px: Sizes) -> float:
    """The share of a picture that the matches cover, less those far out, which may be there by chance."""
    sizes = np.prod(sizes_px, axis=1)
    inner = (np.linalg.det(np.cov(points.T)) for points in spots)
    return float(max(12 * np.sqrt(max(each, 0)) / size for each, size in zip(inner, sizes, strict=True)))

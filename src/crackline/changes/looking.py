"""Reading every station of both visits' cracks in the pair of plates that shows it best."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from crackline.changes.laid import Laid, laid_on, pitches_of
from crackline.changes.links import Link
from crackline.changes.reading import LinkReader, tiles_of
from crackline.changes.trails import Trail, View
from crackline.changes.visits import Plate, Visit
from crackline.geometry import Floats, Ints, Mask, Pixels, project
from crackline.tiling import in_parallel

TRIES = 2  # where the best pair of plates does not show a place, another may

OnPatch = Callable[[Pixels, Pixels], int]
"""Is given the earlier and the later close-up, and returns the number by which it keeps them."""


def look(before: Visit, after: Visit, links: Sequence[Link], on_patch: OnPatch, on_step: Callable[[], None]) -> None:
    """Fills in the trails' readings."""
    numbers = {picture: number for visit in (before, after) for number, picture in enumerate(visit.pictures)}
    is_later, laid, photo = set(after.pictures).__contains__, lru_cache(64)(laid_on), lru_cache(4)(Plate.photo)
    ranked = _ranked(links, laid)
    for attempt in range(TRIES):
        for number, link in enumerate(links):
            wanted: dict[tuple[Plate, int], Mask] = {}
            for plate in (link.coarse, link.fine):
                for each in laid(plate):
                    is_wanted = (ranked[each.trail][attempt] == number) & (each.trail.readings.shown < View.OPEN)
                    wanted |= {(plate, each.index): is_wanted} if is_wanted.any() else {}
            if wanted:
                reader = LinkReader(link, (photo(link.coarse), photo(link.fine)), laid, wanted, numbers)
                for patch, found in filter(None, in_parallel(reader.read, tiles_of(link))):
                    close_ups = patch if is_later(link.fine.picture) else patch[::-1]
                    _keep(found, on_patch(*close_ups))
            on_step()


def _keep(found: Sequence[tuple[Trail, Ints, np.recarray]], patch: int) -> None:
    for trail, stations, readings in found:
        readings.patch = patch
        is_better = (readings.shown > trail.readings.shown[stations]) | (trail.readings.patch[stations] < 0)
        trail.readings[stations[is_better]] = readings[is_better]


def _ranked(links: Sequence[Link], laid: Callable[[Plate], list[Laid]]) -> dict[Trail, Ints]:
    """For each station, the numbers of the links that show it best, or -1."""
    merits: dict[Trail, Floats] = {}
    numbers: dict[Trail, Ints] = {}
    for number, link in enumerate(links):
        for trail, merit in (*_merits(link, link.coarse, laid), *_merits(link, link.fine, laid)):
            shape = TRIES, len(merit)
            stacked = np.vstack([merits.get(trail, np.zeros(shape)), merit])
            listed = np.vstack([numbers.get(trail, np.full(shape, -1)), np.full(len(merit), number)])
            order = np.argsort(-stacked, axis=0, kind="stable")[:TRIES]
            merits[trail], numbers[trail] = (np.take_along_axis(rows, order, 0) for rows in (stacked, listed))
    return numbers


def _merits(link: Link, plate: Plate, laid: Callable[[Plate], list[Laid]]) -> Iterator[tuple[Trail, Floats]]:
    """How well a link shows each station of one of its plates: finely, and away from the edges of both."""
    to_coarse = np.eye(3) if plate is link.coarse else link.homography
    pitch = pitches_of(lambda points: plate.to_picture(project(np.linalg.inv(to_coarse), points)), link.ties[:1])
    for each in laid(plate):
        coarse = project(to_coarse, each.points_px)
        places = (coarse, link.coarse), (project(np.linalg.inv(link.homography), coarse), link.fine)
        offsets = np.hstack([2 * (points + 1) / np.add(own.size_px, 1) - 1 for points, own in places])
        central = np.clip(1 - np.nan_to_num(offsets, nan=1) ** 2, 0, 1).prod(axis=1) ** 0.15
        yield each.trail, central / np.nan_to_num(pitch, nan=1e6)

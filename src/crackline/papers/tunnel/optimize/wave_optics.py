"""The Wave Optics Optimizer, reconstructed.

The tunnel paper's Eqs 5 to 8 leave the step, the mask, the direction and the displacement undefined, and their source
(Peng et al., doi 10.1016/j.cnsns.2025.109337) was not to be had. Those terms follow a third party's implementation,
less its moves towards the origin. docs/tunnel-paper.md lists which part comes from where.
"""

import numpy as np

from crackline.geometry import Floats
from crackline.papers.tunnel.optimize.search import Search, best_first

WAVELENGTH_MM, SLIT_MM = 5e-4, 1e-2
_ORDERS_IN_BOUNDS = 3
_STRAY_LIGHT = 0.1  # else the outer lobes, at under 2% of the centre's intensity, would stay empty
_COLLAPSED = 1e-3


def intensity(sine: Floats) -> Floats:
    """Eq 5, with I0 = 1. With the displacement d sin(theta), it is Eq 7 too."""
    return np.asarray(np.sinc(SLIT_MM * sine / WAVELENGTH_MM) ** 2)


def fringe_sines(count: int) -> Floats:
    """Eq 6: the centre, then the dark and the bright fringe of each order in turn."""
    rank = np.arange(count)
    return np.asarray(np.where(rank == 0, 0, (rank + 1) / 2) * WAVELENGTH_MM / SLIT_MM)


def diffracted_start(search: Search, size: int) -> Floats:
    """Each coordinate falls as light does, with the pattern's middle orders stretched over its bounds."""
    across = np.linspace(0, 1, 601)
    light = np.cumsum(intensity((2 * across - 1) * _ORDERS_IN_BOUNDS * WAVELENGTH_MM / SLIT_MM) + _STRAY_LIGHT)
    strata = search.rng.permuted(np.tile(np.arange(size)[:, None], search.dimensions), axis=0)
    shares = (strata + search.rng.random(strata.shape)) / size
    return np.asarray(search.low + search.span * np.interp(shares, light / light[-1], across))


def wave_optics(search: Search, size: int) -> None:
    points, values = search.evaluate(diffracted_start(search, size))
    brightness = intensity(fringe_sines(size))[:, None]
    while True:
        points, values = best_first(points, values)
        points, values = search.keep_better(points, values, points + _moves(search, points, values, brightness))


def _moves(search: Search, points: Floats, values: Floats, brightness: Floats) -> Floats:
    """Eq 8's product of step, mask and direction, for a population sorted best first."""
    rng, shape, size = search.rng, points.shape, len(points)
    remaining = 1 - search.progress  # Eq 7's C
    column, rank = (size, 1), np.arange(1, size + 1)[:, None]

    pairs = np.column_stack([first := rng.integers(size, size=size), (first + rng.integers(1, size, size)) % size])
    if remaining < 0.5:
        pairs.sort(axis=1)  # a better member less a worse one
    difference = points[pairs[:, 0]] - points[pairs[:, 1]]
    guide = points[rng.integers(size // 4, size // 2 + 1, size)]
    leader = points[rng.integers(max(2, size // 10), size=size)]
    guide = np.where(rng.random(column) > remaining, leader, guide)
    lag = np.abs(values - values[0])[:, None] / (abs(values[0]) + 1e-12)
    # Capped, as the relative lag has no bound when the best value nears zero.
    weight = np.exp(np.minimum(brightness * lag, 1)) * np.exp(-(rng.random(shape) ** (remaining + 3)))
    direction = (1 - weight) * (guide - points) + weight * difference

    step = np.full(shape, (1 + remaining) / 2)
    if search.progress < 1 / 15:
        scatter = (rng.random(shape) * np.abs(rng.normal(size=shape))) ** (remaining + 3)
        step *= scatter + rng.normal(size=column) / (size // 2)  # over the number of fringes
    draw = rng.random(column)
    mask = rng.random(shape) < np.exp(-2 * draw * (1 - draw))
    mask[np.arange(size), rng.integers(search.dimensions, size=size)] = True

    interference = rng.random(column) * np.exp(-rng.normal(size=column) / rank) * difference
    drift = (points[0] + points) / 2 - points[rng.integers(size, size=size)]
    interference += (rng.random(column) < 0.5) * 0.1 * rng.random(column) * drift
    moves = np.where(rng.random(column) < 0.1 + 0.15 * remaining, interference, step * mask * direction)

    collapsed = points.std(axis=0) < _COLLAPSED * search.span
    moves[size // 2 :] += (collapsed * 0.25 * remaining * search.span * rng.normal(size=shape))[size // 2 :]
    return np.asarray(moves)

"""Ants, bees and bats."""

import numpy as np

from crackline.papers.tunnel.optimize.search import Search, best_first

_LOCALITY, _EVAPORATION = 0.2, 0.85  # Socha and Dorigo's q and xi
_QUIETENING, _PULSE_GROWTH, _TOP_FREQUENCY = 0.9, 0.9, 2  # Yang's alpha, gamma and f max


def ants(search: Search, size: int) -> None:
    """ACO_R, the form for continuous spaces (Socha and Dorigo 2008): sample Gaussians round a ranked archive."""
    archive, values = best_first(*search.evaluate(search.uniform(size)))
    pheromone = np.exp(-0.5 * (np.arange(size) / (_LOCALITY * size)) ** 2)
    while True:
        guides = archive[search.rng.choice(size, size, p=pheromone / pheromone.sum())]
        spread = _EVAPORATION * np.abs(archive - guides[:, None]).sum(axis=1) / (size - 1)
        trails, trail_values = search.evaluate(search.rng.normal(guides, spread))
        archive, values = best_first(np.vstack([archive, trails]), np.concatenate([values, trail_values]))
        archive, values = archive[:size], values[:size]


def bees(search: Search, size: int) -> None:
    """Karaboga and Basturk 2007: half work a source each, half look on, and a scout replaces a spent source."""
    rng, count = search.rng, size // 2
    sources, values = search.evaluate(search.uniform(count))
    failures = np.zeros(count, int)

    def visit(index: int) -> None:
        other, axis = (index + rng.integers(1, count)) % count, rng.integers(search.dimensions)
        trial = sources[index].copy()
        trial[axis] += rng.uniform(-1, 1) * (trial[axis] - sources[other, axis])
        (trial,), (value,) = search.evaluate(trial[None])
        failures[index] += 1
        if value < values[index]:
            sources[index], values[index], failures[index] = trial, value, 0

    while True:
        for index in range(count):
            visit(index)
        nectar = np.where(values >= 0, 1 / (1 + np.abs(values)), 1 + np.abs(values))
        for index in rng.choice(count, size - count, p=nectar / nectar.sum()):
            visit(index)
        if failures[spent := failures.argmax()] > count * search.dimensions:
            (sources[spent],), (values[spent],) = search.evaluate(search.uniform(1))
            failures[spent] = 0


def bats(search: Search, size: int) -> None:
    """Yang 2010: fly at a random frequency, or walk round the best. A gain quietens a bat and quickens its pulses."""
    rng = search.rng
    colony, values = search.evaluate(search.uniform(size))
    velocity, loudness = np.zeros_like(colony), rng.uniform(1, 2, size)
    final_pulse, pulse = rng.random(size), np.zeros(size)
    for iteration in range(1, search.budget):
        velocity += (colony - search.best) * rng.uniform(0, _TOP_FREQUENCY, (size, 1))
        # The published walk has no unit; here a loudness of 1 reaches a tenth of the bounds.
        walk = search.best + rng.uniform(-1, 1, colony.shape) * loudness.mean() * search.span / 10
        trials, trial_values = search.evaluate(np.where((rng.random(size) > pulse)[:, None], walk, colony + velocity))
        gained = (trial_values < values) & (rng.random(size) < loudness)
        colony[gained], values[gained] = trials[gained], trial_values[gained]
        loudness[gained] *= _QUIETENING
        pulse[gained] = final_pulse[gained] * (1 - np.exp(-_PULSE_GROWTH * iteration))

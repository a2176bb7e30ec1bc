"""The optimisers that WOO is compared with: four hunters, three colonies, and two that learn nothing as they go.

The hunters close in on the best point found. As published, all four take steps that grow with the distance from the
origin, so they do best on an optimum there.
"""

from itertools import product

import numpy as np

from crackline.papers.tunnel.optimize.search import Search, best_first

_LOCALITY, _EVAPORATION = 0.2, 0.85  # Socha and Dorigo's q and xi
_QUIETENING, _PULSE_GROWTH, _TOP_FREQUENCY = 0.9, 0.9, 2  # Yang's alpha, gamma and f max


def grey_wolves(search: Search, size: int) -> None:
    """Mirjalili, Mirjalili and Lewis 2014: each wolf moves to the mean of a step round each of the three best."""
    wolves, values = search.evaluate(search.uniform(size))
    leaders, leader_values = wolves[:0], values[:0]
    while True:
        ranked = best_first(np.vstack([leaders, wolves]), np.concatenate([leader_values, values]))
        leaders, leader_values = ranked[0][:3], ranked[1][:3]
        reach, shape = 2 * (1 - search.progress), (3, *wolves.shape)
        distance = np.abs(search.rng.uniform(0, 2, shape) * leaders[:, None] - wolves)
        steps = search.rng.uniform(-reach, reach, shape) * distance
        wolves, values = search.evaluate((leaders[:, None] - steps).mean(axis=0))


def whales(search: Search, size: int) -> None:
    """Mirjalili and Lewis 2016: encircle the best or a random whale, or spiral onto the best."""
    pod, _ = search.evaluate(search.uniform(size))
    rng, column = search.rng, (size, 1)
    while True:
        pull = 2 * (1 - search.progress) * rng.uniform(-1, 1, column)
        prey = np.where(np.abs(pull) < 1, search.best, pod[rng.integers(size, size=size)])
        encircling = prey - pull * np.abs(rng.uniform(0, 2, column) * prey - pod)
        turn = rng.uniform(-1, 1, column)
        spiralling = search.best + np.abs(search.best - pod) * np.exp(turn) * np.cos(2 * np.pi * turn)
        pod, _ = search.evaluate(np.where(rng.random(column) < 0.5, encircling, spiralling))


def seagulls(search: Search, size: int) -> None:
    """Dhiman and Kumar 2019, with fc = 2: migrate towards the best, then attack along a spiral.

    The spiral is that of the usual MATLAB code. The one in print cubes a radius of up to 535, which throws nearly every
    bird onto the bounds.
    """
    flock, _ = search.evaluate(search.uniform(size))
    while True:
        spacing = 2 * (1 - search.progress)
        distance = spacing * (flock + search.rng.uniform(-1, 1, flock.shape) * (search.best - flock))
        turns = 1 + (spacing - 1) * search.rng.random(flock.shape)
        flock, _ = search.evaluate(search.best + distance * np.exp(turns) * np.cos(2 * np.pi * turns))


def sparrows(search: Search, size: int) -> None:
    """Xue and Shen 2020: a fifth produce, the rest scrounge, and a tenth watch for danger. The alarm is at 0.8."""
    flock, values = search.evaluate(search.uniform(size))
    rng, producers, watchers = search.rng, max(1, size // 5), max(1, size // 10)
    rank, iterations = np.arange(1, size + 1)[:, None], max(1, search.budget // size)
    while True:
        flock, values = best_first(flock, values)
        worst, worst_value = flock[-1].copy(), values[-1]
        lead, rest = slice(producers), slice(producers, None)
        if rng.random() < 0.8:
            trials = flock[lead] * np.exp(-rank[lead] / ((1 - rng.random((producers, 1))) * iterations))
        else:
            trials = flock[lead] + rng.normal(size=(producers, 1))
        flock[lead], values[lead] = search.keep_better(flock[lead], values[lead], trials)

        food = flock[values[lead].argmin()]
        # The pseudo-inverse of a row of signs is its transpose over its length.
        signs = rng.choice([-1, 1], flock.shape)
        following = food + (np.abs(flock - food) * signs).mean(axis=1, keepdims=True)
        starving = rng.normal(size=(size, 1)) * np.exp(np.minimum((worst - flock) / rank**2, 50))
        trials = np.where(rank > size / 2, starving, following)
        flock[rest], values[rest] = search.keep_better(flock[rest], values[rest], trials[rest])

        alert = rng.choice(size, watchers, replace=False)
        birds, standing = flock[alert], values[alert, None]
        to_centre = search.best + rng.normal(size=birds.shape) * np.abs(birds - search.best)
        away = birds + rng.uniform(-1, 1, (watchers, 1)) * np.abs(birds - worst) / (standing - worst_value - 1e-50)
        trials = np.where(standing > search.best_value, to_centre, away)
        flock[alert], values[alert] = search.keep_better(birds, values[alert], trials)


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


def random(search: Search, _population: int) -> None:
    """Uniform, with every whole number as likely as the next."""
    reach = 0.5 * search.whole
    while True:
        search.evaluate(search.rng.uniform(search.low - reach, search.high + reach, (1024, search.dimensions)))


def grid(search: Search, population: int) -> None:
    """The finest even grid that the budget holds, with every whole number on it. What is left over goes at random.

    1,000 evaluations of the tunnel paper's space are its 250 values of C by 4 depths.
    """
    most = np.where(search.whole, search.span + 1, np.inf)
    counts = np.ones(search.dimensions)
    for axis in np.flatnonzero(search.whole):
        counts[axis] = max(1, min(most[axis], search.budget // counts.prod()))
    growing = list(np.flatnonzero(~search.whole))
    while growing:
        axis = growing.pop(0)
        if counts.prod() / counts[axis] * (counts[axis] + 1) <= search.budget:
            counts[axis] += 1
            growing.append(axis)
    axes = [
        np.linspace(low, high, int(count)) if count > 1 else [(low + high) / 2]
        for low, high, count in zip(search.low, search.high, counts, strict=True)
    ]
    search.evaluate(np.array(list(product(*axes))))
    random(search, population)

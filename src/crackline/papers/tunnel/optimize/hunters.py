"""Optimisers whose members close in on the best point found.

As published, all four take steps that grow with the distance from the origin, so they do best on an optimum there.
"""

import numpy as np

from crackline.papers.tunnel.optimize.search import Search, best_first


def grey_wolves(search: Search, size: int) -> None:
    """Mirjalili, Mirjalili and Lewis 2014: each wolf moves to the mean of a step round each of the three best."""
    wolves, values = search.evaluate(search.uniform(size))
    leaders, leader_values = wolves[:0], values[:0]
    while True:
        ranked = best_first(np.vstack([leaders, wolves]), np.concatenate([leader_values, values]))
        leaders, leader_values = ranked[0][:3], ranked[1][:3]
        reach, shape = 2 * (1 - search.progress), (3, *wolves.shape)
        distance = np.abs(search.rng.uniform(0, 2, shape) * leaders[:, None] - wolves)
        wolves, values = search.evaluate(
            (leaders[:, None] - search.rng.uniform(-reach, reach, shape) * distance).mean(0)
        )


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
        signs = rng.choice(
            [-1, 1], flock.shape
        )  # the pseudo-inverse of a row of signs is its transpose over its length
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

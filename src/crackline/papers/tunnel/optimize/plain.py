"""The two searches that learn nothing as they go."""

from itertools import product

import numpy as np

from crackline.papers.tunnel.optimize.search import Search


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

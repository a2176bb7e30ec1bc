"""Ten ways to minimise a function within bounds, behind one seeded call with an exact budget of evaluations."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from crackline.errors import UsageError
from crackline.geometry import Floats
from crackline.papers.tunnel.optimize import rivals, wave_optics
from crackline.papers.tunnel.optimize.search import PENALTY, BudgetSpent, Search

__all__ = ["METHODS", "PENALTY", "POPULATION_METHODS", "Minimum", "minimise"]

SMALLEST_POPULATION = 4


@dataclass(frozen=True)
class Method:
    label: str
    run: Callable[[Search, int], None]
    population: int = 0
    """The size that the tunnel paper selects (its section 5.3). Zero for a method that has no population."""


METHODS = {
    "woo": Method("WOO", wave_optics.wave_optics, 50),
    "gwo": Method("GWO", rivals.grey_wolves, 70),
    "woa": Method("WOA", rivals.whales, 60),
    "soa": Method("SOA", rivals.seagulls, 80),
    "ssa": Method("SSA", rivals.sparrows, 50),
    "aco": Method("ACO", rivals.ants, 30),
    "abc": Method("ABC", rivals.bees, 70),
    "ba": Method("BA", rivals.bats, 20),
    "grid": Method("Grid search", rivals.grid),
    "random": Method("Random search", rivals.random),
}
POPULATION_METHODS = tuple(name for name, method in METHODS.items() if method.population)


@dataclass(frozen=True)
class Minimum:
    point: Floats
    value: float
    history: Floats
    """The best value so far, after each evaluation."""


def minimise(
    function: Callable[[Floats], float],
    bounds: Sequence[tuple[float, float]],
    method: str = "woo",
    *,
    budget: int,
    rng: np.random.Generator,
    population: int | None = None,
    integers: Collection[int] = (),
) -> Minimum:
    """Call `function` exactly `budget` times, the first population included, and return the best point.

    It is only ever called within the bounds, with whole numbers in the dimensions that `integers` lists. A point where
    it is not finite, or raises an arithmetic or linear-algebra error, gets `PENALTY`.

    >>> found = minimise(lambda x: (x[0] - 2) ** 2, [(-5, 5)], budget=600, population=10, rng=np.random.default_rng(0))
    >>> round(float(found.point[0]), 3), len(found.history)
    (2.0, 600)
    """
    if method not in METHODS:
        raise UsageError(f"no optimiser is named {method!r}. Choose from {', '.join(METHODS)}")
    if budget < 1 or (population is not None and population < SMALLEST_POPULATION):
        raise UsageError(f"a search needs a budget of at least 1 and a population of at least {SMALLEST_POPULATION}")
    if not bounds or not all(np.isfinite([low, high]).all() and low <= high for low, high in bounds):
        raise UsageError("each bound must be a pair of finite numbers, the lower one first")
    search = Search(function, bounds, integers, budget, rng)
    with suppress(BudgetSpent):
        METHODS[method].run(search, population or METHODS[method].population)
    return Minimum(search.rounded(search.best), search.best_value, np.minimum.accumulate(search.values))

"""What every optimiser shares: the bounds, the budget, the penalty and the best point so far."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

from crackline.geometry import Floats

# The tunnel paper penalises what cannot be trained (its section 5.2), and gives no value.
PENALTY = 1e12


class BudgetSpent(Exception):
    """Ends an optimiser's loop, wherever in an iteration it is."""


class Search:
    def __init__(
        self,
        function: Callable[[Floats], float],
        bounds: Sequence[tuple[float, float]],
        integers: Collection[int],
        budget: int,
        rng: np.random.Generator,
    ) -> None:
        self._function, self.budget, self.rng = function, budget, rng
        self.low, self.high = np.array(bounds, float).T
        self.span, self.dimensions = self.high - self.low, len(bounds)
        self.whole = np.array([index in integers for index in range(len(bounds))])
        self.best: Floats = self.low
        self.best_value = math.inf
        self.values: list[float] = []

    @property
    def progress(self) -> float:
        """The papers' t/T, counted in evaluations so that every schedule ends with the budget."""
        return len(self.values) / self.budget

    def uniform(self, count: int) -> Floats:
        return np.asarray(self.rng.uniform(self.low, self.high, (count, self.dimensions)))

    def rounded(self, points: Floats) -> Floats:
        return np.where(self.whole, np.round(points), points)

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        """The (n, dimensions) points projected onto the bounds, and their values."""
        points = np.clip(points, self.low, self.high)
        first = len(self.values)
        for index, point in enumerate(self.rounded(points)):
            try:
                value = float(self._function(point))
            except (ArithmeticError, np.linalg.LinAlgError):
                value = PENALTY
            self.values.append(value if math.isfinite(value) else PENALTY)
            if self.values[-1] < self.best_value:
                self.best, self.best_value = points[index].copy(), self.values[-1]
            if len(self.values) == self.budget:
                raise BudgetSpent
        return points, np.array(self.values[first:])

    def keep_better(self, points: Floats, values: Floats, trials: Floats) -> tuple[Floats, Floats]:
        """Greedy acceptance: each point gives way to its trial only if that is better."""
        trials, trial_values = self.evaluate(trials)
        better = trial_values < values
        return np.where(better[:, None], trials, points), np.where(better, trial_values, values)


def best_first(points: Floats, values: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(values, kind="stable")
    return points[order], values[order]

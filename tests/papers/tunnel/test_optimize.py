from functools import cache

import numpy as np
import pytest

from crackline.errors import UsageError
from crackline.papers.tunnel.delm import SEARCH_BOUNDS
from crackline.papers.tunnel.optimize import METHODS, PENALTY, POPULATION_METHODS, minimise
from crackline.papers.tunnel.optimize.search import Search
from crackline.papers.tunnel.optimize.wave_optics import diffracted_start, fringe_sines, intensity

SHIFT = np.array([1.7, -2.3, 3.1])
BOUNDS = [(-5, 5)] * 3


def sphere(x):
    return ((x - SHIFT) ** 2).sum()


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(sphere(x) / 3)) - np.exp(np.cos(2 * np.pi * (x - SHIFT)).mean())


def search(function, method, seed=0, bounds=BOUNDS, **options):
    return minimise(function, bounds, method, rng=np.random.default_rng(seed), **options)


@cache
def typical(function, method):
    return np.median([search(function, method, seed, budget=2000, population=20).value for seed in range(3)])


@pytest.mark.parametrize("function", [sphere, ackley])
@pytest.mark.parametrize("method", POPULATION_METHODS)
def test_it_beats_chance_on_a_shifted_function(method, function):
    margin = 1 if method == "soa" else 0.5  # seagulls settle only at the very end, unless at the origin
    assert typical(function, method) < margin * typical(function, "random")


def test_woo_has_no_pull_towards_the_origin():
    moved = search(lambda x: sphere(x - 1000), "woo", bounds=[(995, 1005)] * 3, budget=300, population=10)
    assert moved.point - 1000 == pytest.approx(search(sphere, "woo", budget=300, population=10).point, abs=1e-6)


@pytest.mark.parametrize("budget", [1, 7, 333])
@pytest.mark.parametrize("method", METHODS)
def test_the_budget_is_exact_and_every_point_is_allowed(method, budget):
    seen = []
    found = search(
        lambda x: seen.append(x) or (x[0] - 1) ** 2 + x[1],
        method,
        0,
        SEARCH_BOUNDS,
        budget=budget,
        integers=[1],
        population=12,
    )
    log_cs, depths = np.transpose(seen)
    assert len(seen) == len(found.history) == budget
    assert np.abs(log_cs).max() <= 3
    assert set(depths) <= {1, 2, 3, 4}
    assert found.value == ((log_cs - 1) ** 2 + depths).min() == (found.point[0] - 1) ** 2 + found.point[1]


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_repeats_and_failures_are_penalised(method):
    def fragile(x):
        if x[1] > 0:
            raise np.linalg.LinAlgError
        return np.nan if x[0] < 0 else sphere(x)

    first, second = (search(fragile, method, budget=200, population=20) for _ in range(2))
    assert np.array_equal(first.history, second.history)
    assert first.value == sphere(first.point) < PENALTY
    assert search(lambda _: np.inf, method, budget=60, population=5).value == PENALTY


def test_the_grid_is_the_papers():
    seen = []
    search(lambda x: seen.append(tuple(x)) or 0, "grid", 0, SEARCH_BOUNDS, budget=1000, integers=[1])
    assert set(seen) == {(log_c, depth) for log_c in np.linspace(-3, 3, 250) for depth in (1, 2, 3, 4)}


def test_random_search_favours_no_depth():
    seen = []
    search(lambda x: seen.append(int(x[1])) or 0, "random", 0, SEARCH_BOUNDS, budget=2000, integers=[1])
    assert np.bincount(seen)[1:] == pytest.approx([500] * 4, abs=60)


def test_fringes_are_where_eqs_5_and_6_put_them():
    assert intensity(fringe_sines(5)) == pytest.approx([1, 0, (2 / 3 / np.pi) ** 2, 0, (2 / 5 / np.pi) ** 2])


def test_woo_starts_densest_in_the_middle_and_leaves_no_lobe_empty():
    start = diffracted_start(Search(sphere, [(-3, 3)], (), 1, np.random.default_rng(0)), 50)
    counts = np.histogram(start, range(-3, 4))[0]
    assert counts[2:4].sum() > 30
    assert counts.min() >= 2


@pytest.mark.parametrize("options", [{"method": "pso"}, {"budget": 0}, {"population": 2}, {"bounds": [(1, 0)]}])
def test_impossible_requests_are_refused(options):
    with pytest.raises(UsageError):
        search(sphere, **{"method": "woo", "budget": 10} | options)

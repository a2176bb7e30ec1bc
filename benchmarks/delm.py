"""1,000 five-fold evaluations on 800 records: `Fitness` against refitting everything at each call.

Run: python benchmarks/delm.py
"""

import time
from collections import Counter, defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

from crackline.papers.tunnel.delm import BASE_SEED, SEARCH_BOUNDS, Fitness, fit_delm, grouped_folds, random_bank
from crackline.papers.tunnel.optimize import minimise

RECORDS, EVALUATIONS = 800, 1000


def records(rng):
    """Features with the ranges and correlations of real ones, four records to a source photo."""
    mean, spread = rng.normal(135, 35, RECORDS), rng.lognormal(3.2, 0.4, RECORDS)
    scatter = rng.normal(size=(4, RECORDS))
    features = np.column_stack(
        [mean, mean + 8 + 8 * scatter[0], spread, spread * 0.6 * np.exp(0.3 * scatter[1]), 5 * spread + 20 * scatter[2]]
    )
    return features, (0.8 * mean - 0.9 * spread) / 255 + 0.05 * scatter[3], [str(i // 4) for i in range(RECORDS)]


def plain_fitness(features, targets, folds):
    """Eqs 9, 10 and 22 as written, with the quickest sigmoid and no stored model. It shares no code with `Fitness`."""
    bank = random_bank(features.shape[1], BASE_SEED)

    def fold_error(held, regularisation, depth):
        low, centre, high = np.percentile(features[~held], [25, 50, 75], axis=0)
        seen, unseen = (features[~held] - centre) / (high - low), (features[held] - centre) / (high - low)
        for weights, biases in bank[:depth]:
            hidden = 1 / (1 + np.exp(-(seen @ weights + biases)))
            layer = np.linalg.solve(hidden.T @ hidden + np.eye(len(biases)) / regularisation, hidden.T @ seen)
            seen, unseen = (1 / (1 + np.exp(-codes @ layer.T)) for codes in (seen, unseen))
        mean, level = seen.mean(axis=0), targets[~held].mean()
        seen = seen - mean
        output = np.linalg.solve(seen.T @ seen + np.eye(len(mean)) / regularisation, seen.T @ (targets[~held] - level))
        return np.sqrt(np.mean(((unseen - mean) @ output + level - targets[held]) ** 2))

    return lambda point: np.mean([fold_error(folds == fold, 10 ** point[0], int(point[1])) for fold in range(5)])


def refitting_fitness(features, targets, folds):
    """The product's own `fit_delm`, called anew for each fold."""

    def fold_error(held, regularisation, depth):
        model = fit_delm(features[~held], targets[~held], regularisation, depth)
        return np.sqrt(np.mean((model.predict(features[held]) - targets[held]) ** 2))

    return lambda point: np.mean([fold_error(folds == fold, 10 ** point[0], int(point[1])) for fold in range(5)])


def main():
    features, targets, groups = records(np.random.default_rng(0))
    folds = grouped_folds(groups)
    for method in ("woo", "random"):
        points, search = [], Fitness(features, targets, folds)

        def noted(point, points=points, search=search):
            points.append(point)
            return search(point)

        minimise(noted, SEARCH_BOUNDS, method, budget=EVALUATIONS, rng=np.random.default_rng(1), integers=[1])
        began = time.process_time()
        versions = {"Fitness": Fitness(features, targets, folds)}
        seconds, values = Counter(Fitness=time.process_time() - began), defaultdict(list)
        versions["fit_delm in each fold"] = refitting_fitness(features, targets, folds)
        versions["the equations in NumPy"] = plain_fitness(features, targets, folds)
        for start in range(0, EVALUATIONS, 50):  # in turns, so that a busy spell slows all alike
            for name, fitness in versions.items():
                began = time.process_time()
                values[name] += [fitness(point) for point in points[start : start + 50]]
                seconds[name] += time.process_time() - began
        print(f"The {len(points)} points of a {method} search, {len({tuple(point) for point in points})} distinct:")
        for name in versions:
            ratio, difference = seconds[name] / seconds["Fitness"], np.subtract(values[name], values["Fitness"])
            print(f"  {name:24}{seconds[name]:6.2f} s{ratio:6.1f} times   differs by {np.abs(difference).max():.0e}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

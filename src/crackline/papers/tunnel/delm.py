"""The tunnel paper's deep extreme learning machine (its section 3.3) and its cross-validated fitness (Eq 22)."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from crackline.errors import UsageError
from crackline.geometry import Floats, Ints, Mask

WIDTHS = (64, 32, 16, 8)
SEARCH_BOUNDS = ((-3.0, 3.0), (1.0, float(len(WIDTHS))))  # log10 C, depth
BASE_SEED = 2024
FOLDS = 5


def _solve(gram: Floats, penalty: float, right: Floats) -> Floats:
    """(gram + penalty I)⁻¹ right, by Cholesky. Changes `gram`."""
    gram.flat[:: len(gram) + 1] += penalty
    _, solution, failed = dposv(gram.T, right, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the regularised system is not positive definite")
    return np.asarray(solution)


def _ridge(inputs: Floats, targets: Floats, regularisation: float) -> Floats:
    """The minimum of Eq 9, and of Eq 10."""
    return _solve(inputs.T @ inputs, 1 / regularisation, inputs.T @ targets)


def random_bank(inputs: int, seed: int) -> list[tuple[Floats, Floats]]:
    """Each layer's input weights and biases, from U(-1, 1). They depend on the seed alone, not on C or the depth."""
    rng = np.random.default_rng(seed)
    shapes = zip((inputs, *WIDTHS), WIDTHS, strict=False)
    return [(rng.uniform(-1, 1, shape), rng.uniform(-1, 1, shape[1])) for shape in shapes]


@dataclass(frozen=True)
class Delm:
    centre: Floats
    spread: Floats
    """The training records' medians and interquartile ranges."""
    layers: tuple[Floats, ...]
    """Each autoencoder's B, as (nodes, inputs). The next layer's input is sigmoid(X Bᵀ)."""
    weights: Floats
    intercept: float
    """Eq 10 has none. Without one, a small C would shrink every threshold towards black instead of towards the mean."""

    def predict(self, features: Floats) -> Floats:
        """(n, inputs) to (n,)."""
        codes = (features - self.centre) / self.spread
        for layer in self.layers:
            codes = expit(codes @ layer.T)
        return np.asarray(codes @ self.weights + self.intercept)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=np.ndarray.tolist) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> "Delm":
        """Raises ValueError unless the text holds a model that predicts."""
        try:
            stored = json.loads(text)
            arrays = {name: np.array(stored[name], float) for name in ("centre", "spread", "weights")}
            layers = tuple(np.array(layer, float) for layer in stored["layers"])
            model = cls(layers=layers, intercept=float(stored["intercept"]), **arrays)
            if not ((model.spread > 0).all() and np.isfinite(model.predict(model.centre[None])).all()):
                raise ValueError("its numbers are not finite")
        except (KeyError, TypeError) as error:
            raise ValueError(f"a part is missing or malformed: {error}") from error
        return model


def robust_scale(features: Floats) -> tuple[Floats, Floats]:
    """Medians and interquartile ranges. A feature with no range is left unscaled."""
    low, centre, high = np.percentile(features, [25, 50, 75], axis=0)
    return centre, np.where(high - low > 1e-12, high - low, 1)


def fit_delm(features: Floats, targets: Floats, regularisation: float, depth: int, seed: int = BASE_SEED) -> Delm:
    """Fit to (n, inputs) features and (n,) targets, with the paper's C and L.

    >>> features = np.random.default_rng(0).uniform(0, 255, (200, 5))
    >>> model = fit_delm(features, features[:, 0] / 510, regularisation=100, depth=1)
    >>> round(float(model.predict(np.full((1, 5), 102))[0]), 2)
    0.2
    """
    if not (regularisation > 0 and 1 <= depth <= len(WIDTHS)):
        raise UsageError(f"a DELM needs a positive C and a depth of 1 to {len(WIDTHS)}")
    centre, spread = robust_scale(features)
    codes, layers = (features - centre) / spread, []
    for weights, biases in random_bank(features.shape[1], seed)[:depth]:
        layers.append(_ridge(expit(codes @ weights + biases), codes, regularisation))
        codes = expit(codes @ layers[-1].T)
    mean = codes.mean(axis=0)
    output = _ridge(codes - mean, targets - targets.mean(), regularisation)
    return Delm(centre, spread, tuple(layers), output, float(targets.mean() - mean @ output))


def grouped_folds(groups: Sequence[str], seed: int = BASE_SEED) -> Ints:
    """Each record's fold. Records of one source photo share one, and the folds are as even as that allows."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < FOLDS:
        raise UsageError(f"five-fold validation needs cracks from at least {FOLDS} source photos, not {len(sizes)}")
    order = np.random.default_rng(seed).permutation(len(sizes))
    fold_of, filled = np.zeros(len(sizes), int), np.zeros(FOLDS, int)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return np.asarray(fold_of[group_of])


class _Fold:
    """All of one fold that does not depend on C. Records are columns, the training ones first."""

    def __init__(
        self, features: Floats, targets: Floats, units: Floats, held: Mask, first_layer: tuple[Floats, Floats]
    ) -> None:
        centre, spread = robust_scale(features[~held])
        order = np.argsort(held, kind="stable")
        self.seen = int(np.count_nonzero(~held))
        self.inputs = np.ascontiguousarray(((features[order] - centre) / spread).T)
        self.targets = targets[order] - targets[~held].mean()
        self.held_units = units[held]
        training = self.inputs[:, : self.seen].T
        hidden = expit(training @ first_layer[0] + first_layer[1])
        # In the eigenvectors of HᵀH, the first layer's Eq 9 is a division for any C.
        self.eigenvalues, self.eigenvectors = np.linalg.eigh(hidden.T @ hidden)
        self.projected = self.eigenvectors.T @ (hidden.T @ training)


class Fitness:
    """Eq 22, the mean validation RMSE over the folds, as a function of the point (log10 C, depth). For one thread.

    It equals refitting with `fit_delm`, to rounding. Scalers and the first hidden layer are worked out once. Each
    sigmoid is (1 + tanh(x / 2)) / 2, and only the tanh is taken over the records, in place: a layer is held as its
    tanh values above a row of ones, and the rest is folded into the small matrices that multiply it.
    """

    def __init__(
        self, features: Floats, targets: Floats, folds: Ints, seed: int = BASE_SEED, units: Floats | None = None
    ) -> None:
        """Each record's error is multiplied by its entry in `units`, for targets that were divided by it."""
        units = np.ones(len(targets)) if units is None else units
        bank = random_bank(features.shape[1], seed)
        self._folds = [_Fold(features, targets, units, folds == fold, bank[0]) for fold in np.unique(folds)]
        self._hidden_maps = [_half_map(weights.T, biases) for weights, biases in bank[1:]]
        self._codes = [np.ones((width + 1, len(targets))) for width in WIDTHS]
        self._hidden = [np.ones((width + 1, len(targets))) for width in WIDTHS[1:]]
        self._known: dict[tuple[float, int], float] = {}

    def __call__(self, point: Floats) -> float:
        key = float(point[0]), round(float(point[1]))
        if key not in self._known:  # searches return again and again to points on the bounds
            errors = [self._error(fold, 10.0 ** -key[0], key[1]) for fold in self._folds]
            self._known[key] = sum(errors) / len(errors)
        return self._known[key]

    def _error(self, fold: _Fold, penalty: float, depth: int) -> float:
        seen, codes = fold.seen, self._codes[0]
        layer = fold.eigenvectors @ (fold.projected / (fold.eigenvalues + penalty)[:, None])
        _tanh_into(codes[:-1], layer / 2, fold.inputs)
        for index in range(depth - 1):
            hidden, training = self._hidden[index][:, :seen], codes[:, :seen]
            _tanh_into(hidden[:-1], self._hidden_maps[index], training)
            layer = _solve(_of_sigmoids(hidden @ hidden.T), penalty, _of_sigmoids(hidden @ training.T))
            _tanh_into(self._codes[index + 1][:-1], _half_map(layer, 0), codes)
            codes = self._codes[index + 1]
        # Centred, the sigmoids are half of the centred tanh values: the same regression with four times the penalty.
        moments = codes[:, :seen] @ codes[:, :seen].T
        mean = moments[-1, :-1] / seen
        scatter = moments[:-1, :-1] - np.outer(mean, moments[-1, :-1])
        output = _solve(scatter, 4 * penalty, codes[:-1, :seen] @ fold.targets[:seen])
        misses = (output @ codes[:-1, seen:] - output @ mean - fold.targets[seen:]) * fold.held_units
        return math.sqrt(misses @ misses / len(misses))


def _half_map(weights: Floats, biases: Floats | float) -> Floats:
    """The matrix that takes a layer as it is held to (weights @ sigmoids + biases) / 2."""
    return np.column_stack([weights / 4, weights.sum(axis=1) / 4 + biases / 2])


def _tanh_into(out: Floats, matrix: Floats, columns: Floats) -> None:
    np.tanh(np.matmul(matrix, columns, out=out), out=out)


def _of_sigmoids(products: Floats) -> Floats:
    """Sums of products of two layers' sigmoids, from those of the layers as they are held."""
    rows = products[:-1] + products[-1]
    return np.asarray((rows[:, :-1] + rows[:, -1:]) / 4)

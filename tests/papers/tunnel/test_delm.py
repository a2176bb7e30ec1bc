import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import RobustScaler

from crackline.errors import UsageError
from crackline.papers.tunnel.delm import Delm, Fitness, fit_delm, grouped_folds, random_bank

RNG = np.random.default_rng(0)
FEATURES = RNG.uniform(0, 255, (150, 5))
TARGETS = 0.4 + 0.25 * np.tanh(FEATURES[:, 0] / 32 - 4) + FEATURES[:, 2] / 2000
FOLDS = grouped_folds([str(index // 3) for index in range(150)])


def by_scikit_learn(features, targets, unseen, regularisation, depth):
    """Eqs 9 and 10 as ridge regressions with alpha = 1 / C."""
    codes, count = RobustScaler().fit(features).transform(np.vstack([features, unseen])), len(features)
    for weights, biases in random_bank(5, 2024)[:depth]:
        hidden = 1 / (1 + np.exp(-codes[:count] @ weights - biases))
        layer = Ridge(1 / regularisation, fit_intercept=False).fit(hidden, codes[:count])
        codes = 1 / (1 + np.exp(-codes @ layer.coef_))
    return Ridge(1 / regularisation).fit(codes[:count], targets).predict(codes[count:])


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("log_c", [-3, 0.37, 3])
def test_fit_and_fitness_equal_an_outside_refit_of_every_fold(log_c, depth):
    errors = []
    for held in (fold == FOLDS for fold in range(5)):
        expected = by_scikit_learn(FEATURES[~held], TARGETS[~held], FEATURES[held], 10.0**log_c, depth)
        model = fit_delm(FEATURES[~held], TARGETS[~held], 10.0**log_c, depth)
        assert model.predict(FEATURES[held]) == pytest.approx(expected, abs=1e-7)
        errors.append(np.sqrt(np.mean((expected - TARGETS[held]) ** 2)))
    assert Fitness(FEATURES, TARGETS, FOLDS)(np.array([log_c, depth])) == pytest.approx(np.mean(errors), abs=1e-8)


def test_errors_are_counted_in_each_records_unit():
    units, errors = FEATURES[:, 4] / 100, []
    for held in (fold == FOLDS for fold in range(5)):
        misses = fit_delm(FEATURES[~held], TARGETS[~held], 10, 2).predict(FEATURES[held]) - TARGETS[held]
        errors.append(np.sqrt(np.mean((misses * units[held]) ** 2)))
    assert Fitness(FEATURES, TARGETS, FOLDS, units=units)(np.array([1, 2])) == pytest.approx(np.mean(errors))


def test_fitness_does_not_depend_on_earlier_calls():
    points = [np.array([1.0, 4]), np.array([2.0, 1]), np.array([1.0, 2])]
    used = Fitness(FEATURES, TARGETS, FOLDS)
    assert [used(point) for point in points] == [Fitness(FEATURES, TARGETS, FOLDS)(point) for point in points]


def test_the_papers_model_has_its_shape():
    assert [layer.shape for layer in fit_delm(FEATURES, TARGETS, 100, 3).layers] == [(64, 5), (32, 64), (16, 32)]


def test_it_learns_a_curve_that_a_line_cannot():
    line = Ridge().fit(FEATURES[:120, :3], TARGETS[:120]).predict(FEATURES[120:, :3])
    curve = fit_delm(FEATURES[:120, :3], TARGETS[:120], 1000, 1).predict(FEATURES[120:, :3])
    assert np.std(curve - TARGETS[120:]) < 0.8 * np.std(line - TARGETS[120:])


def test_with_the_intercept_a_small_c_shrinks_to_the_mean():
    assert fit_delm(FEATURES, TARGETS, 1e-6, 2).predict(FEATURES) == pytest.approx(TARGETS.mean(), abs=1e-4)


def test_a_constant_feature_does_no_harm():
    features = FEATURES * [1, 0, 1, 1, 1]
    assert np.std(fit_delm(features, TARGETS, 100, 1).predict(features) - TARGETS) < 0.5 * TARGETS.std()


def test_json_keeps_every_digit():
    model = fit_delm(FEATURES, TARGETS, 100, 3)
    assert Delm.from_json(model.to_json()).predict(FEATURES) == pytest.approx(model.predict(FEATURES), abs=1e-13)


def test_folds_keep_source_photos_whole_and_are_even():
    assert (FOLDS.reshape(-1, 3) == FOLDS[::3, None]).all()
    assert np.bincount(FOLDS).tolist() == [30] * 5
    with pytest.raises(UsageError, match="at least 5 source photos, not 4"):
        grouped_folds(list("abcdabcd"))

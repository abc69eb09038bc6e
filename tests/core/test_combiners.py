import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outfold.core import meta_models
from outfold.core.metrics import METRICS, Truth
from outfold.core.selection import greedy_selection

seeds = st.integers(0, 10_000)
ROWS = 60
NO_COLUMNS = np.empty((ROWS, 0))


def problem(seed, n_classes=0, n_rows=ROWS):
    random = np.random.default_rng(seed)
    weights = random.uniform(0.2, 3, n_rows)
    if not n_classes:
        target = random.normal(5, 2, n_rows)
        return target + random.normal(size=(4, n_rows)) * random.uniform(0.3, 2, (4, 1)), Truth(
            target, weights
        )
    target = np.append(np.arange(n_classes), random.integers(n_classes, size=n_rows - n_classes))
    scores = random.normal(size=(4, n_rows, n_classes)) + np.eye(n_classes)[target]
    return np.exp(scores) / np.exp(scores).sum(axis=2, keepdims=True), Truth(target, weights, n_classes)


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [("rmse", 0), ("mae", 0), ("log_loss", 3), ("brier", 2), ("brier", 3), ("roc_auc", 2)],
)
@settings(max_examples=15)
@given(seed=seeds)
def test_every_greedy_step_adds_the_model_that_brute_force_would(name, n_classes, seed):
    oof, truth = problem(seed, n_classes)
    metric = METRICS[name]
    order = greedy_selection(oof, truth, metric, steps=6).order.tolist()
    for size, added in enumerate(order):
        losses = [metric.training_loss(truth, oof[[*order[:size], k]].mean(axis=0)) for k in range(len(oof))]
        assert losses[added] == pytest.approx(min(losses))


@pytest.mark.parametrize(("name", "n_classes"), [("mse", 0), ("log_loss", 3)])
@settings(max_examples=15)
@given(seed=seeds)
def test_convex_weights_equal_a_general_solvers(name, n_classes, seed):
    oof, truth = problem(seed, n_classes)
    expected = minimize(
        lambda weights: METRICS[name].score(truth, np.tensordot(weights, oof, 1)),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-13,
    ).x
    assert meta_models.fit_convex(oof, truth, NO_COLUMNS).weights == pytest.approx(expected, abs=1e-3)


@given(seed=seeds)
def test_nonnegative_and_ridge_equal_scikit_learns(seed):
    oof, truth = problem(seed)
    positive = LinearRegression(positive=True, fit_intercept=False).fit(oof.T, truth.target, truth.weights)
    assert meta_models.fit_nonnegative(oof, truth, NO_COLUMNS).weights == pytest.approx(positive.coef_)
    columns = np.random.default_rng(seed + 1).normal(size=(ROWS, 2))
    table, weights = np.hstack([oof.T, columns]), truth.weights / truth.weights.mean()
    ridge = make_pipeline(StandardScaler(), Ridge())
    ridge.fit(table, truth.target, standardscaler__sample_weight=weights, ridge__sample_weight=weights)
    assert meta_models.fit_ridge(oof, truth, columns).predict(oof, columns) == pytest.approx(
        ridge.predict(table)
    )


@pytest.mark.parametrize("fit", [meta_models.fit_convex, meta_models.fit_nonnegative])
def test_an_original_column_supplies_what_the_models_miss(fit):
    oof, _ = problem(0)
    columns = np.random.default_rng(1).normal(size=(ROWS, 1))
    blend = fit(oof, Truth(0.3 * oof[0] + 0.7 * oof[2] + 4 * columns[:, 0] + 1), columns)
    assert [*blend.weights, *blend.slopes, blend.intercept] == pytest.approx([0.3, 0, 0.7, 0, 4, 1], abs=1e-5)


def test_the_log_odds_pool_is_a_logistic_regression():
    oof, truth = problem(0, 2, n_rows=20_000)
    log_odds = np.log(oof[:, :, 1] / oof[:, :, 0]).T
    expected = LogisticRegression(C=1e6, tol=1e-8).fit(log_odds, truth.target, truth.weights)
    pool = meta_models.fit_log_odds_pool(oof, truth)
    assert pool.predict(oof, NO_COLUMNS) == pytest.approx(expected.predict_proba(log_odds), abs=0.01)

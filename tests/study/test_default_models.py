"""What the built-in models must get right without tuning."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, root_mean_squared_error

import outfold


def shipped(frame, model):
    return outfold.compare(frame, "y", models=[model], ensembles=[], repeats=1, track=False)


def normal_columns(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def test_the_forest_keeps_up_with_scikit_learns_where_few_columns_decide():
    X = normal_columns(1600, 12)
    y = np.sin(2 * X.x0) + X.x1.abs()
    ours = shipped(X[:600].assign(y=y), "forest").predict(X[600:])
    theirs = RandomForestRegressor(random_state=0).fit(X[:600], y[:600]).predict(X[600:])
    assert root_mean_squared_error(y[600:], ours) < 1.05 * root_mean_squared_error(y[600:], theirs)


def test_linear_leaves_do_not_run_away_on_an_outlier():
    X = normal_columns(400, 3)
    model = shipped(X.assign(y=X.x0 + X.x1), "boosting_random")
    edge, beyond = model.predict(pd.DataFrame({"x0": [X.x0.max(), 1e9], "x1": 0.0, "x2": 0.0}))
    assert edge == beyond > 1


def test_logistic_regression_converges_on_a_rare_class():
    X = normal_columns(20_000, 4)
    y = np.random.default_rng(1).random(len(X)) < 1 / (1 + np.exp(9 - 2 * X.x0))
    ours = shipped(X.assign(y=y), "linear").predict_proba(X)
    exact = LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y).predict_proba(X)
    assert y.mean() < 0.002
    assert log_loss(y, ours) < 1.01 * log_loss(y, exact)

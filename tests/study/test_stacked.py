import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator
from spies import mixed_table, quick

from outfold import StackedClassifier, StackedRegressor

FOLDS = KFold(4, shuffle=True, random_state=0)


@pytest.mark.parametrize("estimator", [StackedRegressor(cv=2), StackedClassifier(cv=2)])
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("meta", "theirs", "passthrough"),
    [("nonnegative", LinearRegression(positive=True, fit_intercept=False), False), (Ridge(), Ridge(), True)],
)
def test_the_regressor_matches_scikit_learns_stack(meta, theirs, passthrough):
    X, y = load_diabetes(return_X_y=True)
    members = [("ridge", Ridge(0.1)), ("near", KNeighborsRegressor())]
    expected = StackingRegressor(members, theirs, cv=FOLDS, passthrough=passthrough).fit(X, y).predict(X)
    stack = StackedRegressor(members, meta=meta, cv=FOLDS, passthrough=passthrough)
    assert stack.fit(X, y).predict(X) == pytest.approx(expected)


def test_row_weights_match_scikit_learns_stack():
    X, y = load_diabetes(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    members = [("ridge", Ridge(0.1)), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]
    expected = StackingRegressor(members, Ridge(), cv=FOLDS).fit(X, y, sample_weight=weights).predict(X)
    stack = StackedRegressor(members, meta=Ridge(), cv=FOLDS).fit(X, y, sample_weight=weights)
    assert stack.predict(X) == pytest.approx(expected)


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
def test_the_classifier_matches_scikit_learns_stack(load):
    X, y = load(return_X_y=True)
    members = [("bayes", GaussianNB()), ("near", KNeighborsClassifier())]
    expected = StackingClassifier(members, LogisticRegression(), cv=FOLDS).fit(X, y).predict_proba(X)
    stack = StackedClassifier(members, meta="logistic", meta_inputs="probabilities", cv=FOLDS)
    assert stack.fit(X, y).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "labels"), [(StackedRegressor, None), (StackedClassifier, ["a", "b", "c"])])
def test_the_estimator_is_the_studys_final_stack(kind, labels):
    frame, new = mixed_table(labels=labels), mixed_table(seed=1).drop(columns="y")
    models = ["linear", "forest", "boosting"]
    result = quick(frame, models=models, inner_folds=4, outer_folds=2, ship="stack", seed=7)
    stack = kind(models, cv=4, random_state=7, n_jobs=2).fit(frame.drop(columns="y"), frame.y)
    assert {name: weight for name, weight in stack.weights_.items() if weight} == result.weights
    assert np.array_equal(stack.predict(new), result.predict(new))

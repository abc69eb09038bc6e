import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from outfold import ForestClassifier, ForestRegressor, OrderedBaggingClassifier, OrderedBaggingRegressor
from outfold.core.ordering import order_predictions
from outfold.errors import InputError
from outfold.estimators.fitted_pools import prune_ensemble

ESTIMATORS = [ForestClassifier, ForestRegressor, OrderedBaggingClassifier, OrderedBaggingRegressor]


@pytest.fixture
def shops():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": random.choice(["Ayr", "Bath", "Cork", None], size=300),
            "size": pd.Categorical(random.choice(["S", "M", "L"], size=300)),
            "zone": random.integers(6, size=300),
            "staff": pd.array(random.choice([1, 2, None], size=300), dtype="Int64"),
            "open": random.random(300) < 0.5,
        }
    )
    return frame, (frame["town"].isin(["Ayr", "Cork"]) & (frame["zone"] % 2 == 0)).astype(int)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_scikit_learns_checks_all_pass(kind):
    results = check_estimator(kind(n_estimators=15), on_fail=None)
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}
    check_dataframe_column_names_consistency(kind.__name__, kind(n_estimators=3))


def test_forests_are_as_accurate_as_scikit_learns():
    X, y = make_friedman1(2500, noise=1, random_state=0)
    labels = np.digitize(y, [11, 17])
    pairs = (
        (ForestRegressor, ensemble.RandomForestRegressor, y),
        (ForestClassifier, ensemble.RandomForestClassifier, labels),
    )
    for *kinds, target in pairs:
        ours, peer = (
            kind(60, max_features=3, random_state=0).fit(X[:800], target[:800]).score(X[800:], target[800:])
            for kind in kinds
        )
        assert ours == pytest.approx(peer, abs=0.02)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_frame_of_text_blanks_and_codes_is_learned(kind, shops):
    frame, target = shops
    model = pickle.loads(
        pickle.dumps(kind(30, categorical_features=["zone"], random_state=0).fit(frame, target))
    )
    assert model.columns_.n_levels.tolist() == [3, 3, 6, 0, 0]
    assert model.score(frame, target) > 0.98
    assert np.isfinite(model.predict(frame.assign(town="Derry", zone=np.nan))).all()
    assert (model.predict(frame.astype({"zone": float, "size": str})) == model.predict(frame)).all()


@pytest.mark.parametrize("marked", [[0], [True, False]])
def test_an_array_can_name_its_categories(marked):
    X = np.array([["a", 1], ["b", 1], ["c", 1]] * 20, dtype=object)
    model = ForestClassifier(5, max_depth=1, categorical_features=marked, random_state=0).fit(
        X, X[:, 0] == "b"
    )
    assert model.predict([["b", 1], ["c", 1], ["new", 1]]).tolist() == [True, False, False]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_threads_and_row_order_change_no_tree(kind, shops):
    frame, target = shops
    first = kind(12, random_state=0).fit(frame, target)
    second = kind(12, random_state=0, n_jobs=3).fit(frame[::-1], target[::-1])
    assert pickle.dumps(first.trees_) == pickle.dumps(second.trees_)


def test_ordered_bagging_holds_only_the_kept_trees():
    X, y = make_classification(300, flip_y=0.1, random_state=0)
    model = OrderedBaggingClassifier(60, voting="hard", random_state=0).fit(X, y, groups=np.arange(300) // 3)
    assert 3 < len(model.trees_) == model.ordering_.n_kept < 30
    assert np.allclose(model.predict_proba(X)[:, 1], model.trees_.predict_each(X).mean(axis=0))


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (ForestRegressor(), {"zone": np.inf}, "Column 'zone' is infinite in row 0"),
        (ForestRegressor(), {"zone": pd.Timestamp("2020")}, "Column 'zone' has the type datetime"),
        (ForestRegressor(categorical_features=["zome"]), {}, "Did you mean 'zone'"),
        (ForestRegressor(max_features="sqr"), {}, "Did you mean 'sqrt'"),
        (ForestRegressor(max_samples=1.5), {}, "max_samples is 1.5"),
        (ForestRegressor(max_samples=5, bootstrap=False), {}, "bootstrap is off"),
        (OrderedBaggingClassifier(voting="loud"), {}, "voting is 'loud'"),
        (OrderedBaggingRegressor(method="orientation"), {}, "needs classes"),
    ],
)
def test_mistakes_are_named(model, change, message, shops):
    with pytest.raises(InputError, match=message):
        model.fit(shops[0].assign(**change), shops[1])


def test_a_bagging_classifier_is_ordered_through_its_feature_subsets():
    X, codes = make_classification(300, n_informative=6, n_classes=3, random_state=0)
    y = np.array(["ant", "bee", "cat"])[codes]
    pool = ensemble.BaggingClassifier(
        DecisionTreeClassifier(max_depth=3), 40, max_features=0.5, random_state=0
    )
    members = zip(pool.fit(X, y).estimators_, pool.estimators_features_, strict=True)
    votes = np.array([member.predict(X[:, subset]) for member, subset in members])

    small, ordering = prune_ensemble(pool, X, y)
    assert (ordering.order == order_predictions(votes, codes, 3, None).order).all()
    assert (len(small.estimators_), len(pool.estimators_)) == (ordering.n_kept, 40)
    shares = [pool.estimators_[i].predict_proba(X[:, pool.estimators_features_[i]]) for i in ordering.kept]
    assert np.allclose(small.predict_proba(X), np.mean(shares, axis=0))


@pytest.mark.parametrize(
    "kind", [ensemble.RandomForestClassifier, ensemble.ExtraTreesRegressor, ForestClassifier, ForestRegressor]
)
def test_a_pruned_forest_fits_better_than_as_many_trees_taken_as_grown(kind):
    X, y = make_classification(400, n_informative=8, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x")
    forest = kind(80, max_depth=2, max_features=2, random_state=0).fit(frame, y * 5)
    small, _ = prune_ensemble(forest, frame, y * 5, method="reduce_error", cut=15)
    assert small.n_estimators == 15
    as_grown = kind(15, max_depth=2, max_features=2, random_state=0).fit(frame, y * 5)
    assert small.score(frame, y * 5) > as_grown.score(frame, y * 5) + 0.01


def test_a_list_of_estimators_is_a_pool_and_boosting_is_not():
    X, y = make_classification(200, flip_y=0.2, random_state=0)
    members = [DecisionTreeClassifier(max_depth=depth).fit(X, y + 7) for depth in (1, 50, 2)]
    assert prune_ensemble(members, X, y + 7, method="reduce_error", cut=1)[0] == [members[1]]
    with pytest.raises(InputError, match="never saw the class"):
        prune_ensemble(members, X, y)
    with pytest.raises(InputError, match="AdaBoostClassifier is not a pool"):
        prune_ensemble(ensemble.AdaBoostClassifier(n_estimators=2).fit(X, y), X, y)

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from trees.brute_force import Case, children, impurity, lowest_impurity, random_case, rows_by_node

from outfold.core.trees.forest import grow_forest


def one_tree(matrix, n_levels, target, n_classes, weights=None, **limits):
    matrix = np.asarray(matrix, dtype=float).reshape(len(target), -1)
    limits = {"max_features": matrix.shape[1], "seed": 0} | limits
    return grow_forest(
        matrix, np.array(n_levels), target, n_classes, weights, n_trees=1, bootstrap=False, **limits
    )


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(("seed", "n_rows"), list(enumerate([3, 9, 17, 33, 50, 65, 90, 140])))
def test_every_split_is_the_best_that_brute_force_finds(seed, n_rows, n_classes):
    case = random_case(seed, n_rows, n_classes)
    tree = one_tree(*case.arrays)[0]
    for index, rows in (reached := rows_by_node(tree, case.matrix, np.arange(n_rows))).items():
        if halves := children(tree, index):
            left_over = sum(impurity(case, reached[half]) for half in halves)
            assert left_over == pytest.approx(lowest_impurity(case, rows, 1), abs=1e-9)
        else:
            assert impurity(case, rows) < 1e-12 or lowest_impurity(case, rows, 1) is None


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("feature", range(7))
@pytest.mark.parametrize("min_leaf", [1, 40])
def test_each_kind_of_column_splits_best_when_sorted_afresh_or_tallied(feature, n_classes, min_leaf):
    full = random_case(feature, 400, n_classes)
    # Beside constant columns, the one that varies is drawn too rarely to be kept sorted.
    matrix = np.column_stack([full.matrix[:, feature], np.zeros((400, 3))])
    case = Case(matrix, np.array([full.n_levels[feature], 0, 0, 0]), full.target, n_classes, full.weights)
    tree = one_tree(*case.arrays, max_features=1, max_depth=1, min_samples_leaf=min_leaf)[0]
    reached = rows_by_node(tree, matrix, np.arange(400))
    left_over = impurity(case, reached[1]) + impurity(case, reached[2])
    assert left_over == pytest.approx(lowest_impurity(case, reached[0], min_leaf))
    assert min(len(reached[1]), len(reached[2])) >= min_leaf


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_leaf_predicts_the_weighted_mean_or_shares_of_its_rows(n_classes):
    case = random_case(1, 200, n_classes)
    trees = one_tree(*case.arrays, min_samples_leaf=7)
    predictions, votes = trees.predict(case.matrix), trees.predict_each(case.matrix)[0]
    for index, rows in rows_by_node(trees[0], case.matrix, np.arange(200)).items():
        if not children(trees[0], index):
            values = np.eye(n_classes)[case.target[rows]] if n_classes else case.target[rows]
            expected = np.average(values, axis=0, weights=case.weights[rows])
            assert np.allclose(predictions[rows], expected)
            assert np.allclose(votes[rows], expected.argmax() if n_classes else expected)


@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_a_tree_on_numbers_predicts_as_scikit_learn_does(n_classes):
    random = np.random.default_rng(0)
    matrix, fresh = random.normal(size=(2, 6000, 4)).astype(np.float32).astype(float)
    target = np.sin(2 * matrix[:, 0]) + matrix[:, 1] * matrix[:, 2] + random.normal(size=6000)
    target = target.argsort().argsort() * n_classes // 6000 if n_classes else target
    weights, limits = random.uniform(0.5, 2, size=6000), {"max_depth": 5, "min_samples_leaf": 50}
    peer = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(**limits).fit(
        matrix, target, weights
    )
    expected = peer.predict_proba(fresh) if n_classes else peer.predict(fresh)
    assert np.allclose(
        one_tree(matrix, [0] * 4, target, n_classes, weights, **limits).predict(fresh), expected
    )


def test_many_levels_of_many_classes_are_separated():
    levels = np.random.default_rng(0).integers(300, size=3000)
    trees = one_tree(levels, [300], levels % 5, 5)
    assert (trees.predict_each(levels[:, None])[0] == levels % 5).all()
    assert trees.n_leaves[0] == 5


@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize("heavy", [0, 1])
def test_unseen_levels_and_blanks_follow_the_heavier_child(heavy, offset):
    levels = np.array([0, 1, heavy, heavy])
    trees = one_tree(levels + offset, [500], levels * 1.0, 0)
    strangers = np.array([[-1], [2], [52], [499], [1e300], [-np.inf], [np.inf], [np.nan]])
    assert (trees.predict(strangers) == heavy).all()
    assert one_tree(levels, [0], levels * 1.0, 0).predict(np.array([[np.nan]])) == heavy


def test_an_identifier_does_not_crowd_out_a_real_feature():
    random = np.random.default_rng(0)
    matrix = np.column_stack([np.arange(2000), random.normal(size=2000)])
    target = matrix[:, 1] + 0.5 * random.normal(size=2000)
    trees = one_tree(matrix, [2000, 0], target, 0, max_depth=3)
    assert np.allclose(trees.predict(np.array([[-1, -1.0], [-1, 1.0]])), [-1, 1], atol=0.4)


@pytest.mark.parametrize(
    "values",
    [
        [-np.inf, np.inf],
        [1.0, np.inf, np.nan],
        [1.0, np.nextafter(1, 2)],
        [-1e308, 0, 1e308, 1.7e308],
        [0, 5e-324],
    ],
)
def test_extreme_and_neighbouring_values_are_told_apart(values):
    target = np.arange(len(values), dtype=float)
    assert (one_tree(values, [0], target, 0).predict(np.array(values)[:, None]) == target).all()


def test_a_split_that_gains_nothing_is_made_for_the_sake_of_the_next():
    matrix, target = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([0, 1, 1, 0])
    assert (one_tree(matrix, [0, 0], target, 2).predict_each(matrix)[0] == target).all()

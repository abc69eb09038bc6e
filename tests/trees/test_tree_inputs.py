import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from trees.brute_force import random_case

from outfold.core.ordering import order_pool
from outfold.core.structure import Structure
from outfold.core.trees import ensemble, fitting, ranks
from outfold.core.trees.forest import grow_forest
from outfold.core.trees.pool import grow_pool
from outfold.errors import InputError

GROWERS = ["forest", "cv", "oob", "none"]


def grow(how, matrix, n_levels, target, n_classes, weights=None, structure=None, **settings):
    arrays = matrix, np.asarray(n_levels), target, n_classes, weights
    settings = {"seed": 0, "n_trees": 6} | settings
    if how == "forest":
        return grow_forest(*arrays, **{"max_features": 2} | settings)
    return grow_pool(*arrays, structure or Structure(len(matrix)), pruning=how, **settings)


@pytest.mark.parametrize("how", GROWERS)
@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("n_rows", [1, 2, 3, 11, 70, 700])
def test_any_size_of_table_gives_finite_predictions_and_an_order(how, n_classes, n_rows):
    case = random_case(n_rows, n_rows, n_classes)
    trees = grow(how, *case.arrays)
    predictions = trees.predict(case.matrix)
    assert np.isfinite(predictions).all()
    assert not n_classes or np.allclose(predictions.sum(axis=1), 1)
    assert sorted(order_pool(trees, case.matrix, *case.arrays[2:]).order) == list(range(6))


@pytest.mark.parametrize("how", GROWERS)
def test_constant_and_blank_columns_give_single_leaves(how):
    matrix = np.tile([1.0, np.nan, 0.0, np.nan], (40, 1))
    trees = grow(how, matrix, [0, 0, 3, 3], np.arange(40.0), 0, n_trees=50)
    assert (trees.n_leaves == 1).all()
    assert trees.predict(matrix) == pytest.approx(19.5, abs=1)


@pytest.mark.parametrize("how", GROWERS)
def test_an_absent_class_keeps_its_column(how):
    target = np.repeat([0, 3], 30)
    shares = grow(how, target[:, None] * 1.0, [0], target, 5).predict(np.array([[0.0], [3.0]]))
    assert shares.tolist() == [[1, 0, 0, 0, 0], [0, 0, 0, 1, 0]]


@pytest.mark.parametrize("how", GROWERS)
@pytest.mark.parametrize("n_classes", [0, 2, 40])
def test_thousands_of_levels_cost_in_proportion_to_the_rows(how, n_classes):
    random = np.random.default_rng(0)
    levels = random.integers(5000, size=12_000)
    target = levels % n_classes if n_classes else np.sin(levels)
    trees = grow(how, levels[:, None] * 100.0, [500_000], target, n_classes, n_trees=1)
    guesses = trees.predict_each(levels[:, None] * 100.0)[0]
    assert np.mean(guesses != target if n_classes else (guesses - target) ** 2 / target.var()) < 0.6
    assert trees.nbytes < 60 * len(levels)


@pytest.mark.parametrize("how", GROWERS)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1000])
def test_the_scale_of_targets_and_weights_changes_no_split(how, scale):
    case = random_case(1, 120, 0)
    scaled = grow(how, case.matrix, case.n_levels, case.target * scale, 0, case.weights * scale)
    plain = grow(how, *case.arrays)
    assert np.allclose(scaled.predict(case.matrix) / scale, plain.predict(case.matrix))
    order = order_pool(scaled, case.matrix, case.target * scale, 0, None).order
    assert (order == order_pool(plain, case.matrix, case.target, 0, None).order).all()


@pytest.mark.parametrize("how", GROWERS)
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_weights_of_wildly_different_sizes_give_finite_predictions(how, n_classes):
    case = random_case(0, 200, n_classes)
    weights = 10.0 ** np.random.default_rng(0).integers(-300, 5, size=200)
    assert np.isfinite(grow(how, *case.arrays[:4], weights).predict(case.matrix)).all()


@pytest.mark.parametrize("how", GROWERS)
def test_targets_of_weight_zero_change_nothing(how):
    case = random_case(0, 100, 0)
    weights = np.arange(100) % 2.0
    absurd = np.where(weights > 0, case.target, 1e300)
    first, second = (grow(how, case.matrix, case.n_levels, y, 0, weights) for y in (case.target, absurd))
    assert (first.predict(case.matrix) == second.predict(case.matrix)).all()


@pytest.mark.parametrize("how", ["cv", "oob"])
@pytest.mark.parametrize("tie", ["groups", "times"])
def test_with_nothing_to_hold_out_trees_stay_whole(how, tie):
    case = random_case(0, 60, 0)
    trees = grow(how, *case.arrays, Structure(60, **{tie: np.zeros(60, int)}))
    assert (trees.n_leaves == grow("none", *case.arrays).n_leaves).all()


@pytest.mark.parametrize("how", GROWERS)
def test_threads_and_array_layouts_change_no_byte_and_compile_nothing_new(how):
    case = random_case(3, 150, 3)
    expected = pickle.dumps(grow(how, *case.arrays))
    awkward = np.asfortranarray(case.matrix)
    awkward.flags.writeable = False
    arrays = awkward, case.n_levels.astype(np.int16), case.target.astype(np.uint8), np.int32(3), case.weights
    with ThreadPoolExecutor(3) as threads:
        grown = list(threads.map(lambda n_threads: grow(how, *arrays, n_threads=n_threads), [1, 2, 9]))
    assert [pickle.dumps(trees) for trees in grown] == [expected] * 3
    assert (pickle.loads(expected).predict(awkward) == grown[0].predict(case.matrix)).all()
    assert pickle.dumps(pickle.loads(expected)) == expected
    assert len(fitting._fit_tree.signatures) == len(ensemble._add_leaves.signatures) == 1


@pytest.mark.parametrize("how", GROWERS)
def test_the_layout_for_large_tables_grows_the_same_trees(how, monkeypatch):
    case = random_case(1, 700, 3)
    expected = pickle.dumps(grow(how, *case.arrays))
    monkeypatch.setattr(ranks, "CACHE_BYTES", 0)
    monkeypatch.setattr(ranks, "BY_ROW_SIZE", 100)
    assert pickle.dumps(grow(how, *case.arrays)) == expected


@pytest.mark.parametrize("how", GROWERS)
def test_a_tree_that_outgrows_its_memory_is_grown_again_the_same(how, monkeypatch):
    case = random_case(1, 300, 5)
    expected = pickle.dumps(grow(how, *case.arrays, min_samples_leaf=2))
    monkeypatch.setattr(fitting, "EXTRAS_PER_ROW", 0)
    assert pickle.dumps(grow(how, *case.arrays, min_samples_leaf=2)) == expected


def test_equally_good_features_are_taken_at_random_or_the_first():
    target = np.arange(40) % 2
    twins, disagreeing = np.column_stack([target, target]) * 1.0, np.array([[1.0, 0.0]])
    assert 0.3 < grow("none", twins, [0, 0], target, 2, n_trees=100).predict(disagreeing)[0, 1] < 0.7
    assert grow("none", twins, [0, 0], target, 2, random_ties=False).predict(disagreeing)[0, 1] == 1


def test_a_selection_holds_and_averages_only_its_trees():
    case = random_case(0, 300, 0)
    trees = grow("forest", *case.arrays)
    few = trees.select(np.array([4, 1]))
    assert np.allclose(few.predict(case.matrix), trees.predict_each(case.matrix)[[4, 1]].mean(axis=0))
    assert few.nbytes < 0.4 * trees.nbytes
    assert few.predict(case.matrix[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": np.array([0, np.inf, 1]), "n_classes": 0}, "target is inf in row 1"),
        ({"target": np.array([0, 1, 2])}, "target is 2.0 in row 2. Pass class codes from 0 to 1"),
        ({"target": np.array([0, 1])}, r"shape \(2,\) for 3 rows"),
        ({"weights": np.array([1, -1, 1])}, "weight is -1.0 in row 1"),
        ({"weights": np.zeros(3)}, "Every weight is zero"),
        ({"n_levels": [2]}, "category of 2 levels but holds 2.0"),
        ({"n_levels": [0, 0]}, "a level count for each feature"),
        ({"n_trees": 0}, "n_trees is 0"),
        ({"max_samples": 0}, "max_samples is 0"),
        ({"max_depth": 2.5}, "max_depth is 2.5"),
        ({"how": "vc"}, "pruning is 'vc'"),
        ({"structure": Structure(4)}, "structure has 4 rows and the matrix 3"),
    ],
)
def test_bad_input_is_refused_before_compiled_code_runs(change, message):
    given = {"how": "cv", "matrix": np.arange(3.0)[:, None], "n_levels": [0], "target": np.array([0, 1, 1])}
    with pytest.raises(InputError, match=message):
        grow(**given | {"n_classes": 2} | change)


def test_a_matrix_of_the_wrong_width_is_refused():
    case = random_case(0, 20, 0)
    with pytest.raises(InputError, match=r"7 features but the matrix has shape \(20, 6\)"):
        grow("forest", *case.arrays).predict(case.matrix[:, 1:])

import numpy as np
import pytest

from outfold.core import ordering as ordering_module
from outfold.core.ordering import order_predictions
from outfold.core.orientation import reference_vector, signature_steps
from outfold.errors import InputError


def random_votes(seed, n_classes, n_trees=25, n_rows=43):
    random = np.random.default_rng(seed)
    target = random.integers(n_classes, size=n_rows)
    right = random.random((n_trees, n_rows)) < random.random(n_rows)
    return np.where(right, target, random.integers(n_classes, size=right.shape)), target


def order_hits(hits, **settings):
    return order_predictions(np.array(hits), np.ones(len(hits[0]), int), 2, None, **settings)


def test_the_papers_example_gives_its_reference_vector():
    multiplier, reference = reference_vector(np.array([1, 0.5, -0.5]), np.ones(3))
    assert multiplier == pytest.approx(-2 / 3)
    assert reference == pytest.approx([1 / 3, 2 / 3, 4 / 3])


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("seed", range(10))
def test_orientation_is_a_direct_reading_of_the_formulas(seed, n_classes):
    votes, target = random_votes(seed, n_classes)
    signatures = 2.0 * (votes == target) - 1
    mean = signatures.mean(axis=0)
    reference = 1 - mean.sum() / (mean @ mean) * mean
    angles = np.arccos(
        signatures @ reference / np.linalg.norm(signatures, axis=1) / np.linalg.norm(reference)
    )
    acute = angles < np.pi / 2

    ordering = order_predictions(votes, target, n_classes, None)
    assert ordering.angles == pytest.approx(angles)
    assert (ordering.order == np.argsort(angles.round(10), kind="stable")).all()
    assert set(ordering.kept) == set(np.flatnonzero(angles < angles[acute].mean()))
    assert set(order_predictions(votes, target, n_classes, None, cut="right_angle").kept) == set(
        np.flatnonzero(acute)
    )
    assert ordering.fallback is None


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_reduce_error_adds_the_member_that_helps_most(seed, n_classes, monkeypatch):
    monkeypatch.setattr(ordering_module, "GRAM_ROWS", 10)
    each, target = random_votes(seed, n_classes or 3)
    random = np.random.default_rng(seed)
    each = each if n_classes else each + random.normal(size=each.shape)
    weights = random.integers(4, size=len(target)) * 1.0

    def loss(members):
        if n_classes:
            return weights @ (np.eye(n_classes)[each[members]].sum(axis=0).argmax(axis=1) != target)
        return weights @ (each[members].mean(axis=0) - target) ** 2

    expected = []
    while left := [member for member in range(25) if member not in expected]:
        expected.append(min(left, key=lambda member: loss([*expected, member])))
    assert (
        order_predictions(each, target, n_classes, weights, method="reduce_error").order.tolist() == expected
    )


def test_reduce_error_keeps_41_of_200_and_21_of_100():
    votes, target = random_votes(0, 2, n_trees=200)
    kept = [order_predictions(votes[:n], target, 2, None, method="reduce_error").n_kept for n in (200, 100)]
    assert kept == [41, 21]


def test_a_weight_counts_as_copies_of_its_row():
    votes, target = random_votes(0, 3)
    counts = np.arange(len(target)) % 4
    weighted = order_predictions(votes, target, 3, counts * 1.0)
    copied = order_predictions(votes.repeat(counts, axis=1), target.repeat(counts), 3, None)
    assert weighted.angles == pytest.approx(copied.angles)


@pytest.mark.parametrize("method", ["orientation", "reduce_error"])
@pytest.mark.parametrize(("cut", "size"), [(1, 1), (7, 7), (99, 25), (0.2, 5), (0.001, 1), (1.0, 25)])
def test_selecting_the_best_few_agrees_with_the_whole_order(method, cut, size):
    votes, target = random_votes(0, 2, n_rows=6)
    few = order_predictions(votes, target, 2, None, method=method, cut=cut, complete=False)
    assert few.n_kept == size
    assert (
        few.order.tolist() == order_predictions(votes, target, 2, None, method=method).order[:size].tolist()
    )


@pytest.mark.parametrize(
    ("hits", "reason", "n_kept"),
    [
        ([[1, 1], [1, 1], [1, 1]], "Every tree is right on every training row", 3),
        ([[0, 0], [0, 0]], "same margin", 2),
        ([[1, 1, 0], [1, 0, 1], [0, 1, 1]], "same margin", 3),
        ([[1, 0], [0, 1]], "mean signature is zero", 2),
        ([[1, 1, 0]] * 4, "Every signature is perpendicular", 4),
        ([[1, 1, 0], [1, 1, 0], [1, 1, 1]], "acute angles are all equal", 1),
    ],
)
def test_a_degenerate_pool_has_a_declared_result(hits, reason, n_kept):
    ordering = order_hits(hits)
    assert reason in ordering.fallback
    assert ordering.n_kept == n_kept
    assert np.isfinite(ordering.angles).all()
    assert np.isfinite(signature_steps(np.array(hits, dtype=bool), np.ones(len(hits[0])))).all()


def test_without_a_reference_vector_a_fixed_cut_keeps_the_most_accurate():
    assert order_hits([[0, 0], [1, 0], [1, 1], [0, 1]], cut=1).kept.tolist() == [2]


def test_the_signature_walk_ends_at_the_pool_size_times_the_mean_signature():
    votes, target = random_votes(0, 3)
    steps = signature_steps(votes == target, np.ones(len(target)))
    length = np.linalg.norm((2 * (votes == target) - 1).sum(axis=0))
    assert steps.sum(axis=0) == pytest.approx([0, 0, length], abs=1e-9)
    assert np.linalg.norm(steps[0]) == pytest.approx(np.sqrt(len(target)))


@pytest.mark.parametrize(
    ("n_classes", "settings", "message"),
    [
        (0, {"method": "orientation"}, "needs classes"),
        (0, {"cut": "mean_angle"}, "needs angles"),
        (2, {"method": "orient"}, "Did you mean 'orientation'"),
        (2, {"cut": "mean"}, "The cut is 'mean'"),
        (2, {"cut": 0}, "The cut is 0"),
        (2, {"cut": 1.5}, "The cut is 1.5"),
    ],
)
def test_settings_that_cannot_work_are_refused(n_classes, settings, message):
    with pytest.raises(InputError, match=message):
        order_predictions(*random_votes(0, 2), n_classes, None, **settings)


def test_a_member_that_predicts_nan_is_named():
    with pytest.raises(InputError, match="Member 1 predicts NaN"):
        order_predictions(np.array([[0, 1], [np.nan, 1]]), np.zeros(2), 0, None)

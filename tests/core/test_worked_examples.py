"""Constructed examples whose answers were worked out by hand, outside this code."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsRegressor
from spies import Spy, marked, quick, regression_table

from outfold import StackedRegressor
from outfold.core.greedy import SquaredError
from outfold.core.meta_models import Blend, fit_convex
from outfold.core.metrics import METRICS, Truth, mse
from outfold.core.paired import disagreements
from outfold.core.selection import error_gram, greedy_selection
from outfold.core.verdict import Contest, Cost

A, B, C = np.array([[1, -1, 1, -1], [-1.5, 1.5, -0.5, 0.5], [1.1, -1.1, 1.1, -1.1]])
ZERO = Truth(np.zeros(4))
NO_COLUMNS = np.empty((4, 0))


@pytest.mark.parametrize(
    ("ridge", "other", "means", "per_fold", "sd", "se", "interval"),
    [
        ([4.0, 4.4, 3.6, 4.8, 4.2], [3.7, 4.5, 3.4, 4.5, 4.4], (4.2, 4.1),
         [0.3, -0.1, 0.2, 0.3, -0.2], 0.23, 0.15732, (-0.3368, 0.5368)),
        ([3.9, 4.6, 4.1, 3.7, 4.2], [3.8, 4.7, 3.9, 3.8, 4.0], (4.1, 4.04),
         [0.1, -0.1, 0.2, -0.1, 0.2], 0.15, 0.10173, (-0.2225, 0.3425)),
    ],
)  # fmt: skip
def test_both_fold_tables_ship_the_ridge_regression(ridge, other, means, per_fold, sd, se, interval):
    contest = Contest({"ridge": np.array(ridge), "other": np.array(other)}, 0.25, margin=0.01)
    gain = contest.gain("other", over="ridge")
    assert tuple(contest.means.values()) == approx(means)
    assert gain.per_fold == approx(per_fold)
    assert (gain.mean, gain.wins) == approx((means[0] - means[1], 3))
    assert gain.sd == approx(sd, abs=0.005)
    assert gain.se == approx(se, abs=5e-6)
    assert (gain.low, gain.high) == approx(interval, abs=5e-5)
    verdict = contest.verdict({"ridge": Cost(1, 10), "other": Cost(2, 1000)}, ["ridge", "other"])
    assert (verdict.chosen, verdict.leader, verdict.evidence) == ("ridge", "other", "tie")


def test_averaging_helps_exactly_when_disagreement_exceeds_twice_the_gap():
    gram = error_gram(np.stack([A, B, C]), ZERO)
    with_b, with_c, _ = disagreements("ABC", gram)
    assert np.diag(gram) == approx([1, 1.25, 1.21])
    assert (with_b.disagreement, with_b.averaging_helps) == (approx(4.25), True)
    assert (with_c.disagreement, with_c.twice_gap, with_c.averaging_helps) == (
        approx(0.01),
        approx(0.42),
        False,
    )
    assert mse(ZERO, (A + B) / 2) == approx(0.0625) == 0.5 * 1 + 0.5 * 1.25 - with_b.disagreement / 4
    assert mse(ZERO, (A + C) / 2) == approx(1.1025)


def test_greedy_selection_keeps_a_and_b_though_it_went_on():
    path = greedy_selection(np.stack([A, B, C]), ZERO, METRICS["mse"], steps=3)
    assert path.order.tolist() == [0, 1, 0]
    assert path.training_losses == approx([1, 0.0625, 0.1389], abs=5e-5)
    assert path.best_weights(3).tolist() == [0.5, 0.5, 0]


def test_each_third_addition_is_worse():

    objective = SquaredError(error_gram(np.stack([A, B, C]), ZERO))
    objective.add(0)
    objective.add(1)
    assert objective.losses_with_each() == approx([0.1389, 0.2222, 0.1622], abs=5e-5)


def test_out_of_fold_the_neighbour_is_no_better_than_the_mean():
    X, y = np.array([[0.0], [1], [3], [6]]), np.array([2.0, 4, 3, 7])
    stack = StackedRegressor([KNeighborsRegressor(1), DummyRegressor()], cv=LeaveOneOut()).fit(X, y)
    assert stack.oof_[:, 0].tolist() == [4, 2, 4, 3]
    assert stack.oof_[:, 1] == approx([14 / 3, 4, 13 / 3, 3])
    assert [mse(Truth(y), column) for column in stack.oof_.T] == approx([6.25, 56 / 9])
    assert mse(Truth(y), Truth(y).constant()) == 3.5


@pytest.mark.parametrize(
    ("target", "a", "b", "weight", "loss"),
    [
        ([2, 4, 6, 8], [1, 5, 5, 9], [3, 3, 7, 7], 0.5, 0),
        ([6, 6, 4, 6], [7, 4, 6, 5], [5, 6, 4, 7], 0.25, 0.25),
        ([6, 6, 4, 6], [6, 6, 4, 6], [5, 6, 4, 7], 1, 0),  # A is in sample
        ([6, 6, 4, 6], [5, 6, 4, 7], [5, 6, 4, 7], 0.5, 0.5),  # identical members
        ([0, 0, 0, 0], [1, 1, 1, 1], [2, 2, 2, 2], 1, 1),  # the unrestricted weight, 2, is clipped
    ],
)
def test_convex_weight(target, a, b, weight, loss):
    truth, oof = Truth(np.array(target, dtype=float)), np.array([a, b], dtype=float)
    blend = fit_convex(oof, truth, NO_COLUMNS)
    assert blend.weights == approx([weight, 1 - weight])
    assert mse(truth, blend.predict(oof[blend.weights > 0], NO_COLUMNS)) == approx(loss)


@pytest.mark.parametrize(
    ("weights", "target", "a", "b", "loss"),
    [
        ([0.5, 0.5], [5, 9], [4, 10], [8, 8], 0.5),
        ([0.5, 0.5], [5, 9], [4, 10], [4, 10], 1),
        ([0.5, 0.5], [5, 9], [4, 10], [12, 12], 6.5),
        ([0.2, 0.8], [9], [12], [7], 1),
    ],
)
def test_frozen_stack(weights, target, a, b, loss):
    predictions = Blend(np.array(weights)).predict(np.array([a, b], dtype=float), NO_COLUMNS)
    assert mse(Truth(np.array(target)), predictions) == approx(loss)


@pytest.mark.parametrize(("inner_folds", "stack_fits", "each_model"), [(5, 65, 36), (None, 35, 16)])
def test_a_two_member_stack_costs_65_fits_against_5(calls, inner_folds, stack_fits, each_model):
    models = {"one": Spy("one"), "two": Spy("two", alpha=50)}
    result = quick(marked(regression_table()), models=models, inner_folds=inner_folds)
    fits = [(name, tuple(rows)) for event, name, rows, _ in calls if event == "fit"]
    assert len(fits) == len(set(fits)) == result.fits.executed == 2 * each_model
    assert {name: c.fits for name, c in result.candidates.items()} == {
        "one": 5,
        "two": 5,
        "average": 10,
        "greedy": stack_fits,
        "stack": stack_fits,
    }
    # What the spies made, less the final model's fits, plus one meta-model an outer fold.
    assert len(fits) - 2 * (1 + (inner_folds or 0)) + 5 == stack_fits

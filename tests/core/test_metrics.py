from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from outfold.core.metrics import METRICS, Truth

seeds = st.integers(0, 10_000)


def classes(seed, n_classes):
    random = np.random.default_rng(seed)
    target = np.append(np.arange(n_classes), random.integers(n_classes, size=30))
    counts = random.integers(1, 5, (len(target), n_classes))  # few values, so there are ties
    weights = random.uniform(0.1, 3, len(target)) if seed % 2 else None
    return Truth(target, weights, n_classes), counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("rmse", metrics.root_mean_squared_error),
        ("mse", metrics.mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ],
)
@given(seed=seeds)
def test_regression_metrics_equal_scikit_learns(name, oracle, seed):
    target, predictions, weights = np.random.default_rng(seed).uniform(0.1, 3, (3, 20))
    expected = oracle(target, predictions, sample_weight=weights)
    assert METRICS[name].score(Truth(target, weights), predictions) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 4])
@given(seed=seeds)
def test_classification_metrics_equal_scikit_learns(n_classes, seed):
    truth, probabilities = classes(seed, n_classes)
    labels, two = probabilities.argmax(axis=1), n_classes == 2
    scores = probabilities[:, 1] if two else probabilities
    oracles = {
        "log_loss": (metrics.log_loss, probabilities),
        "brier": (metrics.brier_score_loss, scores),
        "accuracy": (metrics.accuracy_score, labels),
        "balanced_accuracy": (metrics.balanced_accuracy_score, labels),
        "f1": (partial(metrics.f1_score, average="binary" if two else "macro"), labels),
        "roc_auc": (partial(metrics.roc_auc_score, multi_class="ovr"), scores),
        "average_precision": (metrics.average_precision_score, scores),
    }
    for name, (oracle, given_values) in oracles.items():
        expected = oracle(truth.target, given_values, sample_weight=truth.weights)
        assert METRICS[name].score(truth, probabilities) == pytest.approx(expected), name


@pytest.mark.parametrize("name", ["f1", "balanced_accuracy"])
@given(seed=seeds, positive=st.integers(0, 1))
def test_the_fitted_threshold_is_as_good_as_any(name, seed, positive):
    truth, probabilities = classes(seed, 2)
    truth, metric = Truth(truth.target, truth.weights, 2, positive), METRICS[name]
    best = max(metric.score(truth, probabilities, cut) for cut in np.unique(probabilities))
    assert metric.score(truth, probabilities, metric.fit_threshold(truth, probabilities)) == pytest.approx(
        best
    )

"""Metrics on predictions: numbers of shape (n_rows,), or probabilities of shape (n_rows, n_classes)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Truth:
    """Targets to fit a combiner on or to score against. `positive` is a class code, for two classes."""

    target: AnyArray
    weights: FloatArray | None = None
    n_classes: int = 0
    positive: int = 1

    def take(self, rows: IntArray) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, target=self.target[rows], weights=weights)

    @property
    def row_weights(self) -> FloatArray:
        return np.ones(len(self.target)) if self.weights is None else self.weights

    def mean(self, values: AnyArray) -> float:
        return float(np.average(values, weights=self.weights))

    def class_totals(self, codes: AnyArray, scale: AnyArray | float = 1.0) -> FloatArray:
        return np.asarray(np.bincount(codes, self.row_weights * scale, minlength=self.n_classes), dtype=float)

    def constant(self) -> FloatArray:
        """Return the prediction that ignores every feature: the mean, or the smoothed class shares."""
        if not self.n_classes:
            return np.array(self.mean(self.target))
        totals = self.class_totals(self.target) + 0.5 * self.row_weights.mean()
        return np.asarray(totals / totals.sum())

    def residuals(self, predictions: FloatArray) -> FloatArray:
        """Subtract the target, one-hot for classes, from the predictions of one model or a stack of them."""
        if not self.n_classes:
            return np.asarray(predictions - self.target)
        return np.asarray(predictions - (self.target[:, None] == np.arange(self.n_classes)))

    def true_class(self, probabilities: FloatArray) -> FloatArray:
        return probabilities[..., np.arange(len(self.target)), self.target]


def decide(probabilities: FloatArray, positive: int, threshold: float | None) -> IntArray:
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


@dataclass(frozen=True)
class Metric:
    """`function` gets predicted labels if `reads` says so, else the predictions as they are."""

    name: str
    function: Callable[[Truth, AnyArray], float]
    reads: Literal["numbers", "probabilities", "labels"]
    best: float | None = None
    """The perfect score where greater is better (0 if unknown). None where the score is itself a loss."""
    from_counts: Callable[[FloatArray, FloatArray, float, float], FloatArray] | None = None
    """The two-class score from true and false positives and the class totals, if it takes a threshold."""

    @property
    def greater_is_better(self) -> bool:
        return self.best is not None

    def loss(self, score: float) -> float:
        return score if self.best is None else self.best - score

    def takes_threshold(self, n_classes: int) -> bool:
        return self.from_counts is not None and n_classes == 2

    def score(self, truth: Truth, predictions: FloatArray, threshold: float | None = None) -> float:
        if self.reads == "labels":
            return self.function(truth, decide(predictions, truth.positive, threshold))
        return self.function(truth, predictions)

    def fit_threshold(self, truth: Truth, probabilities: FloatArray) -> float | None:
        """Return the best-scoring threshold on these rows, midway between two of their probabilities."""
        if self.from_counts is None or truth.n_classes != 2:
            return None
        values, hits, false_alarms = _cumulative_counts(truth, probabilities, truth.positive)
        if hits[-1] == 0 or false_alarms[-1] == 0:
            return 0.5
        best = int(np.argmax(self.from_counts(hits, false_alarms, hits[-1], false_alarms[-1])))
        return float(values[best] + np.append(values, 0.0)[best + 1]) / 2

    def training_loss(self, truth: Truth, predictions: FloatArray) -> float:
        """Return the loss with the threshold fitted on the same rows."""
        return self.loss(self.score(truth, predictions, self.fit_threshold(truth, predictions)))


def _cumulative_counts(truth: Truth, probabilities: FloatArray, code: int) -> tuple[FloatArray, ...]:
    """Return each distinct probability, falling, with the positive and negative weight at or above it."""
    order = np.argsort(-probabilities[:, code])
    values, weights = probabilities[order, code], truth.row_weights[order]
    positive = truth.target[order] == code
    ends = np.append(np.flatnonzero(np.diff(values)), len(values) - 1)
    return values[ends], np.cumsum(weights * positive)[ends], np.cumsum(weights * ~positive)[ends]


def mse(truth: Truth, predictions: AnyArray) -> float:
    """For two classes, the squared error of one probability; for more, the sum over classes."""
    squares = truth.residuals(predictions) ** 2
    if truth.n_classes:
        squares = squares[:, 1] if truth.n_classes == 2 else squares.sum(axis=1)
    return truth.mean(squares)


def _rmse(truth: Truth, predictions: AnyArray) -> float:
    return float(np.sqrt(mse(truth, predictions)))


def _mae(truth: Truth, predictions: AnyArray) -> float:
    return truth.mean(np.abs(truth.residuals(predictions)))


def _r2(truth: Truth, predictions: AnyArray) -> float:
    if np.ptp(truth.target) == 0:
        return np.nan
    return 1 - mse(truth, predictions) / mse(truth, truth.constant())


def _log_loss(truth: Truth, probabilities: AnyArray) -> float:
    return truth.mean(-np.log(np.maximum(truth.true_class(probabilities), SMALLEST_PROBABILITY)))


def _accuracy(truth: Truth, labels: AnyArray) -> float:
    return truth.mean(labels == truth.target)


def _balanced_accuracy(truth: Truth, labels: AnyArray) -> float:
    totals = truth.class_totals(truth.target)
    hits = truth.class_totals(truth.target, labels == truth.target)
    return float(np.mean(hits[totals > 0] / totals[totals > 0]))


def _f1(truth: Truth, labels: AnyArray) -> float:
    hits = truth.class_totals(truth.target, labels == truth.target)
    mentions = truth.class_totals(truth.target) + truth.class_totals(labels)
    if truth.n_classes == 2:
        return float(2 * hits[truth.positive] / mentions[truth.positive]) if mentions[truth.positive] else 0.0
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def _ranked(truth: Truth, probabilities: AnyArray, area: Callable[[FloatArray, FloatArray], float]) -> float:
    """Score the positive class, or average over the classes present, each against the rest."""
    present = np.flatnonzero(truth.class_totals(truth.target))
    if len(present) < 2:
        return np.nan
    codes = [truth.positive] if truth.n_classes == 2 else present.tolist()
    return float(np.mean([area(*_cumulative_counts(truth, probabilities, code)[1:]) for code in codes]))


def _roc_auc(truth: Truth, probabilities: AnyArray) -> float:
    def area(hits: FloatArray, false_alarms: FloatArray) -> float:
        return float(
            np.trapezoid(np.append(0, hits / hits[-1]), np.append(0, false_alarms / false_alarms[-1]))
        )

    return _ranked(truth, probabilities, area)


def _average_precision(truth: Truth, probabilities: AnyArray) -> float:
    def area(hits: FloatArray, false_alarms: FloatArray) -> float:
        precision = hits / np.maximum(hits + false_alarms, np.finfo(float).tiny)
        return float(np.diff(hits, prepend=0) @ precision / hits[-1])

    return _ranked(truth, probabilities, area)


def _f1_from_counts(hits: FloatArray, false_alarms: FloatArray, positives: float, _: float) -> FloatArray:
    return 2 * hits / (hits + false_alarms + positives)


def _balance_from_counts(
    hits: FloatArray, false_alarms: FloatArray, positives: float, negatives: float
) -> FloatArray:
    return (hits / positives + 1 - false_alarms / negatives) / 2


METRICS = {
    metric.name: metric
    for metric in (
        Metric("rmse", _rmse, "numbers"),
        Metric("mse", mse, "numbers"),
        Metric("mae", _mae, "numbers"),
        Metric("r2", _r2, "numbers", best=1.0),
        Metric("log_loss", _log_loss, "probabilities"),
        Metric("brier", mse, "probabilities"),
        Metric("accuracy", _accuracy, "labels", best=1.0),
        Metric("balanced_accuracy", _balanced_accuracy, "labels", 1.0, _balance_from_counts),
        Metric("roc_auc", _roc_auc, "probabilities", best=1.0),
        Metric("average_precision", _average_precision, "probabilities", best=1.0),
        Metric("f1", _f1, "labels", 1.0, _f1_from_counts),
    )
}


def usual_metrics(n_classes: int) -> tuple[Metric, ...]:
    """Return the metrics shown beside a study's own. The first is the default."""
    names = ("log_loss", "accuracy", "roc_auc") if n_classes else ("rmse", "mae", "r2")
    return tuple(METRICS[name] for name in names)

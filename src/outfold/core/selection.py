"""Choosing among models on their OOF predictions, given as (n_models, n_rows[, n_classes])."""

import numpy as np

from outfold.core.arrays import FloatArray
from outfold.core.greedy import GreedyPath, Objective, SquaredError, greedy_path, residual_gram
from outfold.core.metrics import METRICS, SMALLEST_PROBABILITY, Metric, Truth

_SQUARED = tuple(METRICS[name] for name in ("rmse", "mse", "r2", "brier"))
_CACHE_CELLS = 1 << 16


def best_single(oof: FloatArray, truth: Truth, metric: Metric) -> FloatArray:
    """Return weight 1 for the model with the lowest loss, 0 for the rest."""
    best = int(np.argmin([metric.training_loss(truth, column) for column in oof]))
    return np.eye(1, len(oof), best).ravel()


def greedy_selection(oof: FloatArray, truth: Truth, metric: Metric, steps: int) -> GreedyPath:
    """Select with replacement. For rmse and r2 the path's losses are mean squared errors."""
    objective: Objective
    if metric in _SQUARED:
        objective = SquaredError(error_gram(oof, truth))
    elif metric == METRICS["log_loss"]:
        objective = _LogLoss(oof, truth)
    else:
        objective = _AnyMetric(oof, truth, metric)
    return greedy_path(objective, steps)


def error_gram(oof: FloatArray, truth: Truth) -> FloatArray:
    """Return the mean product of each pair of models' errors. Its diagonal is their mse or Brier score."""
    residuals = truth.residuals(oof)
    if truth.n_classes == 2:
        residuals = residuals[:, :, 1]
    if residuals.ndim == 2:
        return residual_gram(residuals, truth.weights)
    weights = None if truth.weights is None else np.repeat(truth.weights, truth.n_classes)
    return truth.n_classes * residual_gram(residuals.reshape(len(oof), -1), weights)


class _LogLoss:
    """Needs only the true class's probability, and takes logarithms in blocks that fit the cache."""

    def __init__(self, oof: FloatArray, truth: Truth) -> None:
        self.probabilities = np.maximum(truth.true_class(oof), SMALLEST_PROBABILITY, order="C")
        self.shares = truth.row_weights / truth.row_weights.sum()
        self.total = np.zeros(len(self.shares))
        self.size = 0

    def losses_with_each(self) -> FloatArray:
        losses = np.full(len(self.probabilities), np.log(self.size + 1))
        block = max(_CACHE_CELLS // len(self.total), 1)
        for start in range(0, len(losses), block):
            sums = self.probabilities[start : start + block] + self.total
            losses[start : start + block] -= np.log(sums, out=sums) @ self.shares
        return losses

    def add(self, model: int) -> None:
        self.total += self.probabilities[model]
        self.size += 1


class _AnyMetric:
    def __init__(self, oof: FloatArray, truth: Truth, metric: Metric) -> None:
        self.oof, self.truth, self.metric = oof, truth, metric
        self.total = np.zeros_like(oof[0])
        self.size = 0

    def losses_with_each(self) -> FloatArray:
        blends = ((self.total + column) / (self.size + 1) for column in self.oof)
        return np.array([self.metric.training_loss(self.truth, blend) for blend in blends])

    def add(self, model: int) -> None:
        self.total += self.oof[model]
        self.size += 1

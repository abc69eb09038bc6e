"""Greedy forward selection: with replacement for ensembles of models, without for ordering a pool."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray


class Objective(Protocol):
    """The loss of an equally weighted ensemble that grows by one member at a time."""

    def losses_with_each(self) -> FloatArray:
        """Return the loss if each model were added next, shape (n_models,)."""

    def add(self, model: int) -> None: ...


@dataclass(frozen=True)
class GreedyPath:
    """The model added at each step, and the training loss after it."""

    order: IntArray
    training_losses: FloatArray

    def best_weights(self, n_models: int) -> FloatArray:
        """Return the weights of the best ensemble seen; the smallest one where losses differ by rounding."""
        lowest = self.training_losses.min()
        size = int(np.argmax(self.training_losses <= lowest + 1e-12 * abs(lowest))) + 1
        return np.bincount(self.order[:size], minlength=n_models) / np.float64(size)


def greedy_path(objective: Objective, steps: int, *, replace: bool = True) -> GreedyPath:
    order = np.empty(steps, dtype=np.int64)
    losses = np.empty(steps)
    for step in range(steps):
        trial = objective.losses_with_each()
        if not replace:
            trial[order[:step]] = np.inf
        order[step] = np.argmin(trial)
        losses[step] = trial[order[step]]
        objective.add(int(order[step]))
    return GreedyPath(order, losses)


def residual_gram(residuals: AnyArray, weights: FloatArray | None) -> FloatArray:
    """Return the weighted mean product of each pair of models' residuals, given as (n_models, n_rows)."""
    if weights is None:
        return np.asarray(residuals @ residuals.T / residuals.shape[1], dtype=np.float64)
    scaled = residuals * np.sqrt(weights / weights.sum())
    return np.asarray(scaled @ scaled.T)


class SquaredError:
    """Mean squared error from `residual_gram`, so that a step does not depend on the number of rows."""

    def __init__(self, gram: FloatArray) -> None:
        self.gram = gram
        self.size = 0
        self.total = 0.0
        self.overlap = np.zeros(len(gram))

    def losses_with_each(self) -> FloatArray:
        return np.asarray((self.total + 2 * self.overlap + np.diag(self.gram)) / (self.size + 1) ** 2)

    def add(self, model: int) -> None:
        self.total += 2 * self.overlap[model] + self.gram[model, model]
        self.overlap += self.gram[model]
        self.size += 1

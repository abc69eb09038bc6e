"""Meta-models, fitted on OOF predictions of shape (n_models, n_rows[, n_classes]).

`columns` are original columns, standardised, of shape (n_rows, n_columns); there may be none.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.optimize import minimize, nnls

from outfold.core.arrays import FloatArray
from outfold.core.metrics import SMALLEST_PROBABILITY, Truth
from outfold.core.selection import error_gram

_NEGLIGIBLE_WEIGHT = 1e-6
_LOG_ODDS_FLOOR = 1e-6


class MetaModel(Protocol):
    @property
    def weights(self) -> FloatArray:
        """One number a model. A model with weight 0 is not a member, and is left out of `predict`'s input."""

    def predict(self, members: FloatArray, columns: FloatArray) -> FloatArray: ...


@dataclass(frozen=True)
class Blend:
    """A weighted sum of the members' predictions, plus a linear term in the original columns."""

    weights: FloatArray
    intercept: float = 0.0
    slopes: FloatArray = field(default_factory=lambda: np.empty(0))

    def predict(self, members: FloatArray, columns: FloatArray) -> FloatArray:
        # Summed member by member, so that a row's result does not depend on the rows around it.
        blend = np.full(members.shape[1:], self.intercept)
        for weight, member in zip(self.weights[self.weights != 0], members, strict=True):
            blend += weight * member
        return blend + columns @ self.slopes if len(self.slopes) else blend


@dataclass(frozen=True)
class LogOddsPool:
    """A logistic regression with one weight a model on its log-probabilities, and one bias a class."""

    weights: FloatArray
    biases: FloatArray

    def predict(self, members: FloatArray, columns: FloatArray) -> FloatArray:
        return softmax(Blend(self.weights).predict(log_probabilities(members), columns) + self.biases)


def softmax(scores: FloatArray) -> FloatArray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def log_probabilities(probabilities: FloatArray) -> FloatArray:
    return np.log(np.maximum(probabilities, _LOG_ODDS_FLOOR))


def fit_convex(oof: FloatArray, truth: Truth, columns: FloatArray) -> Blend:
    """Nonnegative weights that sum to 1, minimising squared error for numbers and log loss for classes."""
    if truth.n_classes:
        return Blend(_share_equally(oof, _likeliest_mixture(oof, truth)))
    residuals = _without_columns(truth.residuals(oof), truth, columns)
    gram = error_gram(residuals + truth.target if columns.size else oof, truth)
    # Least squares against (0, ..., 0, 1) with a row of ones appended has the simplex's solution, rescaled.
    system = np.vstack([_square_root(gram / (np.diag(gram).min() or 1.0)), np.ones(len(oof))])
    weights = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(oof))[0]
    return _with_columns(_share_equally(oof, _normalised(weights)), oof, truth, columns)


def fit_nonnegative(oof: FloatArray, truth: Truth, columns: FloatArray) -> Blend:
    """Nonnegative least squares with no intercept. For classes the weights are rescaled to sum to 1."""
    root = np.sqrt(truth.row_weights)
    if truth.n_classes:
        design = (oof * root[:, None]).reshape(len(oof), -1)
        goal = (np.eye(truth.n_classes)[truth.target] * root[:, None]).ravel()
    else:
        design = _without_columns(oof, truth, columns) * root
        goal = _without_columns(truth.target[None], truth, columns)[0] * root
    weights = _share_equally(oof, nnls(design.T, goal, maxiter=100 * len(oof))[0])
    if truth.n_classes:
        return Blend(_normalised(weights) if weights.any() else np.full(len(oof), 1 / len(oof)))
    return _with_columns(weights, oof, truth, columns)


def fit_ridge(oof: FloatArray, truth: Truth, columns: FloatArray) -> Blend:
    """Ridge regression with an intercept, and a penalty of 1 on inputs scaled to unit variance."""
    weights = truth.row_weights / truth.row_weights.mean()
    inputs = np.hstack([oof.T, columns])
    centre = np.average(inputs, axis=0, weights=weights)
    spread = np.sqrt(np.average((inputs - centre) ** 2, axis=0, weights=weights))
    spread[np.ptp(inputs, axis=0) == 0] = np.inf
    scaled = (inputs - centre) / spread
    gram = scaled.T @ (scaled * weights[:, None]) + np.eye(scaled.shape[1])
    mean = truth.mean(truth.target)
    slopes = np.linalg.solve(gram, scaled.T @ (weights * (truth.target - mean))) / spread
    return Blend(slopes[: len(oof)], float(mean - centre @ slopes), slopes[len(oof) :])


def fit_log_odds_pool(oof: FloatArray, truth: Truth) -> LogOddsPool:
    """Minimise log loss with nonnegative weights, under a mild pull toward the plain average."""
    n_models, n_rows, n_classes = oof.shape
    # Classes first: sums over a short last axis are slow.
    logs = np.ascontiguousarray(log_probabilities(oof).transpose(0, 2, 1))
    logs -= logs.mean(axis=1, keepdims=True)
    flat = logs.reshape(n_models, -1)
    shares = truth.row_weights / truth.row_weights.sum()
    observed = (truth.target == np.arange(n_classes)[:, None]) * shares
    prior = np.append(np.full(n_models, 1 / n_models), np.zeros(n_classes))

    def loss_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
        scores = (point[:n_models] @ flat).reshape(n_classes, n_rows) + point[n_models:, None]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        errors = odds * (shares / totals) - observed
        pull = 4 * (point - prior) / n_rows
        loss = shares @ np.log(totals) - np.vdot(observed, scores) + pull @ (point - prior) / 2
        return float(loss), np.append(flat @ errors.ravel(), errors.sum(axis=1)) + pull

    bounds = [(0, None)] * n_models + [(None, None)] * n_classes
    point = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10).x
    return LogOddsPool(_share_equally(oof, point[:n_models]), point[n_models:])


def _likeliest_mixture(oof: FloatArray, truth: Truth) -> FloatArray:
    hits = np.maximum(truth.true_class(oof), SMALLEST_PROBABILITY)
    shares = truth.row_weights / truth.row_weights.sum()

    # Adding the weights' sum makes the unconstrained minimum sum to 1.
    def loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
        mixture = np.maximum(weights @ hits, SMALLEST_PROBABILITY)
        return float(weights.sum() - shares @ np.log(mixture)), 1 - hits @ (shares / mixture)

    start, bounds = np.full(len(oof), 1 / len(oof)), [(1e-9, None)] * len(oof)
    return _normalised(minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).x)


def _normalised(weights: FloatArray) -> FloatArray:
    kept = np.where(weights > _NEGLIGIBLE_WEIGHT * weights.sum(), weights, 0.0)
    return np.asarray(kept / kept.sum())


def _share_equally(oof: FloatArray, weights: FloatArray) -> FloatArray:
    """Give models with identical predictions equal shares of their joint weight."""
    twin = np.arange(len(oof))
    heads = oof[:, :8].reshape(len(oof), -1)
    for model in range(len(oof)):
        alike = np.flatnonzero((heads[:model] == heads[model]).all(axis=1))
        twin[model] = next((other for other in alike if np.array_equal(oof[other], oof[model])), model)
    return np.asarray(np.bincount(twin, weights)[twin] / np.bincount(twin)[twin])


def _square_root(gram: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(gram)
    return np.asarray(np.sqrt(np.maximum(values, 0))[:, None] * vectors.T)


def _column_fit(values: FloatArray, truth: Truth, columns: FloatArray) -> tuple[FloatArray, FloatArray]:
    design = np.column_stack([np.ones(len(columns)), columns])
    root = np.sqrt(truth.row_weights)[:, None]
    return design, np.asarray(np.linalg.lstsq(design * root, values.T * root)[0], dtype=float)


def _without_columns(values: FloatArray, truth: Truth, columns: FloatArray) -> FloatArray:
    """The columns' slopes are unconstrained, so they can be regressed out before the weights are fitted."""
    if not columns.size:
        return values
    design, slopes = _column_fit(values, truth, columns)
    return values - (design @ slopes).T


def _with_columns(weights: FloatArray, oof: FloatArray, truth: Truth, columns: FloatArray) -> Blend:
    if not columns.size:
        return Blend(weights)
    slopes = _column_fit((truth.target - weights @ oof)[None], truth, columns)[1][:, 0]
    return Blend(weights, float(slopes[0]), slopes[1:])

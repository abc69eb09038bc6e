"""A scikit-learn estimator as a stack's meta-model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from outfold.core.arrays import FloatArray
from outfold.core.features import Feature
from outfold.core.meta_models import log_probabilities
from outfold.core.metrics import Truth
from outfold.core.structure import Structure
from outfold.models.dataset import Dataset, Inputs
from outfold.models.external import External
from outfold.models.model import FittedModel, fit_learner


@dataclass(frozen=True)
class MetaEstimator:
    """`weights` are a linear estimator's coefficients. With none to show, every model has an equal share."""

    weights: FloatArray
    model: FittedModel
    log_odds: bool

    def predict(self, members: FloatArray, columns: FloatArray) -> FloatArray:
        every_model = np.zeros((len(self.weights), *members.shape[1:]))
        every_model[self.weights != 0] = members
        return self.model.predict(_table(every_model, columns, self.log_odds))


def fit_meta_estimator(
    estimator: Any, oof: FloatArray, columns: FloatArray, truth: Truth, seed: int, log_odds: bool
) -> MetaEstimator:
    """With no `estimator`, fit a logistic regression."""
    learner = External(LogisticRegression(max_iter=1000) if estimator is None else estimator, "numeric")
    data = Dataset(_table(oof, columns, log_odds), truth, Structure(len(truth.target)))
    model = fit_learner(learner, data, seed)
    coefficients = np.ravel(getattr(getattr(model.fitted, "estimator", None), "coef_", []))
    one_each = truth.n_classes <= 2 and len(coefficients) == len(data.inputs.features)
    return MetaEstimator(
        coefficients[: len(oof)] if one_each else np.full(len(oof), 1 / len(oof)), model, log_odds
    )


def _table(predictions: FloatArray, columns: FloatArray, log_odds: bool) -> Inputs:
    """One column a model, or a model and class where there are more than two."""
    if predictions.ndim == 3:
        if log_odds:
            predictions = log_probabilities(predictions)
            predictions -= predictions.mean(axis=2, keepdims=True)
        if predictions.shape[2] == 2:
            predictions = predictions[:, :, 1] * (2 if log_odds else 1)
    matrix = np.hstack([np.swapaxes(predictions, 0, 1).reshape(len(columns), -1), columns])
    return Inputs(matrix, tuple(Feature(str(k), str(k)) for k in range(matrix.shape[1])))

"""A user's scikit-learn scorer as a study's metric."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator

from outfold.core.arrays import AnyArray
from outfold.core.metrics import Metric, Truth
from outfold.errors import InputError


class _Recorded(BaseEstimator):  # type: ignore[misc]
    """Stands in for an estimator, and answers with predictions that were already made."""

    def __init__(self, predictions: AnyArray, labels: AnyArray) -> None:
        self.predictions = predictions
        self.labels = labels
        self.classes_ = labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if len(self.labels) else "regressor"
        return tags

    def predict(self, _: object) -> AnyArray:
        return self.labels[self.predictions.argmax(axis=1)] if len(self.labels) else self.predictions

    def predict_proba(self, _: object) -> AnyArray:
        return self.predictions


@dataclass(frozen=True)
class _Scoring:
    scorer: Any
    classes: tuple[Any, ...]

    def __call__(self, truth: Truth, predictions: AnyArray) -> float:
        labels = np.array(self.classes)
        target = labels[truth.target] if self.classes else truth.target
        weights = {} if truth.weights is None else {"sample_weight": truth.weights}
        return float(
            self.scorer(_Recorded(predictions, labels), np.zeros((len(target), 1)), target, **weights)
        )


def scorer_metric(scorer: Any, classes: tuple[Any, ...], truth: Truth) -> Metric:
    """Wrap a scorer, for which greater is better, and try it on constant predictions before any fit."""
    if not callable(scorer) or next(iter(inspect.signature(scorer).parameters), "").startswith("y"):
        raise InputError(
            f"metric={scorer!r} does not say whether greater is better. "
            "Wrap it in sklearn.metrics.make_scorer."
        )
    name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "scorer").strip("<>")
    reads_labels = getattr(scorer, "_response_method", None) == "predict"
    reads: Literal["numbers", "probabilities"] = (
        "probabilities" if classes and not reads_labels else "numbers"
    )
    metric = Metric(f"custom_{name}", _Scoring(scorer, classes), reads, best=0.0)
    constant = truth.constant()
    try:
        metric.score(truth, np.full((len(truth.target), *constant.shape), constant))
    except Exception as error:
        raise InputError(f"The scorer {name} fails on this target: {error}") from error
    return metric

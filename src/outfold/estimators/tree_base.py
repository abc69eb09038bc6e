"""What the forest and ordered bagging share as scikit-learn estimators."""

import math
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.training import checked_weights
from outfold.errors import InputError
from outfold.estimators.tree_columns import TreeColumns

MAX_MEAN_REPEATS = 5


class Encoded(NamedTuple):
    """The leading arguments of `grow_forest` and `grow_pool`."""

    matrix: FloatArray
    n_levels: IntArray
    target: AnyArray
    n_classes: int
    weights: FloatArray | None


class TreeEnsemble(BaseEstimator):  # type: ignore[misc]
    categorical_features: Any
    n_jobs: int | None
    random_state: Any
    trees_: Trees

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _encode_training(self, table: Any, y: Any, sample_weight: Any) -> tuple[Encoded, IntArray]:
        """Learn the columns and classes. Returns the rows to train on, and their positions in `table`."""
        self.columns_ = TreeColumns.learn(table, self.categorical_features)
        matrix = self.columns_.encode(table)
        validate_data(self, table, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(matrix, y)
        if is_classifier(self):
            check_classification_targets(y)
            self.classes_, target = np.unique(y, return_inverse=True)
            n_classes = len(self.classes_)
        else:
            target, n_classes = y.astype(np.float64), 0
        rows, weights = _training_rows(matrix, target, sample_weight)
        return Encoded(matrix[rows], self.columns_.n_levels, target[rows], n_classes, weights), rows

    def _encode(self, table: Any) -> FloatArray:
        check_is_fitted(self, "trees_")
        # Columns in the wrong order should be reported by name, before their cells fail to convert.
        if hasattr(table, "columns"):
            validate_data(self, table, reset=False, skip_check_array=True)
            return self.columns_.encode(table)
        matrix = self.columns_.encode(table)
        validate_data(self, matrix, reset=False, skip_check_array=True)
        return matrix

    def _seed_and_threads(self) -> dict[str, Any]:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return {"seed": seed, "n_threads": effective_n_jobs(self.n_jobs)}


class TreeRegressor(RegressorMixin, TreeEnsemble):  # type: ignore[misc]
    def predict(self, X: Any) -> FloatArray:
        """Return the mean of the trees' estimates, shape (n_rows,)."""
        matrix = self._encode(X)
        return self.trees_.predict(matrix)


class TreeClassifier(ClassifierMixin, TreeEnsemble):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> FloatArray:
        """Return each class's share, shape (n_rows, n_classes), in the order of `classes_`."""
        matrix = self._encode(X)
        return self.trees_.predict(matrix, vote=self._votes())

    def predict(self, X: Any) -> AnyArray:
        """Return the class with the largest share; on a tie, the first in `classes_`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _votes(self) -> bool:
        return False


def count_or_share(name: str, value: Any, total: int, lowest: int = 1, *, up: bool = False) -> Any:
    """Turn a float into that share of `total`. Anything else is left for the grower to check."""
    if not isinstance(value, float | np.floating):
        return value
    if not 0 < value <= 1:
        raise InputError(f"{name} is {value!r}. Pass a whole number, or a fraction above 0 and up to 1.")
    return max(lowest, math.ceil(value * total) if up else int(value * total))


def _training_rows(
    matrix: FloatArray, target: AnyArray, sample_weight: Any
) -> tuple[IntArray, FloatArray | None]:
    """Put rows in an order that follows their content, so that shuffling a table changes no tree.

    Small whole weights are counts: they fit exactly as repeated rows do.
    """
    rows, weights = np.arange(len(matrix)), None
    if sample_weight is not None:
        weights = np.asarray(sample_weight, dtype=np.float64)
        checked_weights(weights, len(matrix))
        if (weights % 1 == 0).all() and weights[weights > 0].mean() <= MAX_MEAN_REPEATS:
            rows, weights = np.repeat(rows, weights.astype(np.int64)), None
    hashes = np.zeros(len(matrix), dtype=np.uint64)
    for column in (*matrix.T, target.astype(np.float64), *(() if weights is None else (weights,))):
        hashes = (hashes ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    rows = rows[np.argsort(hashes[rows], kind="stable")]
    return rows, None if weights is None else weights[rows]

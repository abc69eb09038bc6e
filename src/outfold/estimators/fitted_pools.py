"""Order and cut a pool that is already fitted, such as a scikit-learn bagging ensemble or forest."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from outfold.core.arrays import AnyArray, IntArray
from outfold.core.ordering import Cut, Method, Ordering, order_predictions
from outfold.errors import InputError, cell
from outfold.estimators.forest import Forest

EQUAL_VOTES = (
    Forest,
    ensemble.BaggingClassifier,
    ensemble.BaggingRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)


def prune_ensemble(
    pool: Any, X: Any, y: Any, sample_weight: Any = None, *, method: Method | None = None, cut: Cut = None
) -> tuple[Any, Ordering]:
    """Return a copy of `pool` that holds only its best members, and the ordering behind it.

    `pool` is a fitted scikit-learn bagging ensemble, random forest or extra-trees ensemble, an Outfold
    forest, or a list of fitted estimators. It is left as it was. `method` and `cut` are those of
    `OrderedBaggingClassifier`. Pass the training rows, or rows set aside for this, and never the rows that
    will score the result. Unpruned trees are nearly always right on their training rows, so they gain more
    from rows set aside.
    """
    each, classes = _listed_predictions(pool, X) if isinstance(pool, Sequence) else _predictions(pool, X)
    target = column_or_1d(y) if classes is None else _codes(column_or_1d(y), classes)
    n_classes = 0 if classes is None else len(classes)
    ordering = order_predictions(each, target, n_classes, sample_weight, method=method, cut=cut)
    return _keep(pool, ordering.kept), ordering


def _predictions(pool: Any, table: Any) -> tuple[AnyArray, AnyArray | None]:
    if not isinstance(pool, EQUAL_VOTES):
        raise InputError(
            f"A {type(pool).__name__} is not a pool of members with equal votes. "
            "Pass a bagging ensemble, a forest, or a list of fitted estimators."
        )
    check_is_fitted(pool)
    if getattr(pool, "n_outputs_", 1) != 1:
        raise InputError(f"The pool predicts {pool.n_outputs_} targets. Fit it on one.")
    classes = pool.classes_ if is_classifier(pool) else None
    if isinstance(pool, Forest):
        return pool.trees_.predict_each(pool._encode(table)), classes
    matrix = validate_data(pool, table, reset=False, dtype=None, accept_sparse="csr", ensure_all_finite=False)
    subsets = getattr(pool, "estimators_features_", [slice(None)] * len(pool.estimators_))
    # These ensembles fit their members on class codes, not on labels.
    dtype = np.float64 if classes is None else np.min_scalar_type(len(classes))
    members = zip(pool.estimators_, subsets, strict=True)
    return np.array([member.predict(matrix[:, subset]).astype(dtype) for member, subset in members]), classes


def _listed_predictions(members: Sequence[Any], table: Any) -> tuple[AnyArray, AnyArray | None]:
    if len({is_classifier(member) for member in members}) != 1:
        raise InputError("The list is empty, or mixes classifiers and regressors. Pass one kind.")
    each = [member.predict(table) for member in members]
    if not is_classifier(members[0]):
        return np.array(each, dtype=np.float64), None
    classes = np.unique(np.concatenate([member.classes_ for member in members]))
    return np.array([_codes(labels, classes) for labels in each]), classes


def _codes(labels: AnyArray, classes: AnyArray) -> IntArray:
    codes = pd.Index(classes).get_indexer(pd.Index(labels)).astype(np.int64)
    if (codes < 0).any():
        row = int(codes.argmin())
        raise InputError(f"The pool never saw the class {cell(labels[row])} of row {row}. Drop those rows.")
    return codes


def _keep(pool: Any, kept: IntArray) -> Any:
    if isinstance(pool, Sequence):
        return [pool[index] for index in kept]
    small = copy(pool)
    small.n_estimators = len(kept)
    if isinstance(pool, Forest):
        small.trees_ = pool.trees_.select(kept)
    for name in ("estimators_", "estimators_features_", "_seeds"):
        if hasattr(pool, name):
            setattr(small, name, [getattr(pool, name)[index] for index in kept])
    for name in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
        vars(small).pop(name, None)  # they describe the whole pool
    return small

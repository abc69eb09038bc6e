"""Stacking as scikit-learn estimators, on the same steps as a study's final fit."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.metrics import Truth, usual_metrics
from outfold.core.plan import FINAL, final_only_plan, own_inner_splits
from outfold.core.structure import Split, Structure
from outfold.errors import InputError, OutfoldError
from outfold.models.dataset import Dataset, Inputs
from outfold.models.library import build_models, named_models
from outfold.schemas.study import EnsembleSettings, Study, validated
from outfold.study.choices import ensemble_recipe
from outfold.study.conclusion import final_predictor
from outfold.study.design import StudyDesign
from outfold.study.fits import queued_fits
from outfold.study.prepare import check_abilities
from outfold.study.steps import on_threads, walk
from outfold.study.work import Work
from outfold.study.workers import core_count
from outfold.tables.encoding import Encoding


class _Stack(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        estimators: Any = None,
        *,
        meta: Any = None,
        meta_inputs: str = "log_odds",
        passthrough: bool | Sequence[str | int] = False,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimators = estimators
        self.meta = meta
        self.meta_inputs = meta_inputs
        self.passthrough = passthrough
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, **per_row: Any) -> Self:
        """Fill the OOF matrix, fit the meta-model on it, and refit the models on all rows.

        `per_row` may hold `sample_weight`, and `groups` or `times`, which every split then respects.
        """
        if unknown := set(per_row) - {"sample_weight", "groups", "times"}:
            raise TypeError(f"fit got {min(unknown)!r}. It takes sample_weight, groups and times.")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame = self._frame(X, reset=True)
        target, classes = self._target(column_or_1d(y, warn=True))
        check_consistent_length(frame, target, *per_row.values())
        weights = per_row.get("sample_weight")
        weights = None if weights is None else _check_sample_weight(weights, target, ensure_non_negative=True)
        groups, times = (_codes(per_row.get(name), name) for name in ("groups", "times"))
        rows = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)

        encoding = Encoding.learn(frame.iloc[rows])
        names, estimators, aliases = (
            ([], {}, {}) if self.estimators is None else named_models(self.estimators)
        )
        study = validated(Study, {"models": names or None, "model": aliases})
        families = build_models(study, estimators, encoding.columns, classify=bool(classes))
        models = {name: model for name, (model,) in families.items()}
        typed = encoding.typed(frame) if any(model.reads_frame for model in models.values()) else None
        data = Dataset(
            Inputs(encoding.encode(frame), encoding.features, typed),
            Truth(target, weights, len(classes)),
            Structure(len(frame), target if classes else None, groups, times),
        )
        work = self._walk(data.take(rows), models, self._splits(data, rows))
        self.model_ = final_predictor(work, "stack", encoding, classes)
        final = work.folds[FINAL]
        self.weights_ = {name: final.choices["stack"].weights.get(name, 0.0) for name in models}
        self.oof_rows_ = rows[final.fold.oof_rows]
        self.oof_ = np.stack([final.oof[name] for name in models], axis=1)
        return self

    def _walk(self, data: Dataset, models: dict[str, Any], splits: list[Split]) -> Work:
        metric = usual_metrics(data.truth.n_classes)[0]
        check_abilities(models, data.truth, metric)
        columns = data.inputs.columns
        chosen = columns if self.passthrough is True else self.passthrough or ()
        named = isinstance(self.meta, str | None)
        settings = {
            "meta": self.meta if named else None,
            "meta_inputs": self.meta_inputs,
            "columns": [column if isinstance(column, str) else columns[column] for column in chosen],
        }
        stack = validated(EnsembleSettings, settings)
        recipe = ensemble_recipe("stack", stack, tuple(models), None, data.inputs, data.truth.n_classes)
        recipes = {"stack": recipe if named else recipe.model_copy(update={"meta": "estimator"})}
        wanted = self.n_jobs or 1
        jobs = wanted if wanted > 0 else max(core_count() + 1 + wanted, 1)
        plan = final_only_plan(len(data.inputs), splits)
        design = StudyDesign(data, plan, recipes, metric, models, self._seed, jobs, None, self.meta)
        with queued_fits(design) as fits:
            work = Work(design, fits)
            walk(work, on_threads(jobs))
        for name, cause in work.failures.items():
            raise OutfoldError(f"The model {name!r} failed: {cause}")
        return work

    def _splits(self, data: Dataset, rows: IntArray) -> list[Split]:
        """Return the inner splits as positions among `rows`, the rows with a weight."""
        state = self.random_state
        self._seed = int(
            state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1)
        )
        if isinstance(self.cv, Integral):
            splits = own_inner_splits(data.structure.take(rows), int(self.cv), self._seed, FINAL)
        else:
            splitter = check_cv(self.cv, data.truth.target, classifier=bool(data.truth.n_classes))
            given = splitter.split(data.inputs.matrix, data.truth.target, data.structure.groups)
            splits = [Split(*(np.flatnonzero(np.isin(rows, side)) for side in split)) for split in given]
        if not splits:
            raise InputError(
                f"cv={self.cv!r} gives no split of {len(rows)} samples. Use 2 or more folds and rows."
            )
        predicted = np.concatenate([split.test for split in splits])
        if len(np.unique(predicted)) < len(predicted) or any(np.isin(s.test, s.train).any() for s in splits):
            raise InputError(
                "cv predicts a row twice, or one that it trains on. Use disjoint folds, such as KFold."
            )
        return splits

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A DataFrame keeps its text and dates. Anything else must be numbers."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            names = getattr(self, "feature_names_in_", None)
            return X.set_axis(_positions(X.shape[1]) if names is None else names, axis=1)
        matrix = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
        return pd.DataFrame(matrix, columns=getattr(self, "feature_names_in_", _positions(matrix.shape[1])))

    def _target(self, y: AnyArray) -> tuple[AnyArray, tuple[Any, ...]]:
        return check_array(y, ensure_2d=False, dtype=float, input_name="y"), ()


def _positions(count: int) -> list[str]:
    return [f"x{k}" for k in range(count)]


def _codes(values: Any, name: str) -> IntArray | None:
    if values is None:
        return None
    codes = pd.factorize(pd.Series(values), sort=True)[0]
    if codes.min() < 0:
        raise InputError(f"{name} is blank at position {codes.argmin()}. Give every row a value.")
    return codes.astype(np.int64)


_PARAMETERS = """

    Parameters
    ----------
    estimators : list or dict, default=None
        Built-in models' names, estimators, or (name, estimator) pairs. By default the five standard models.
    meta : {"convex", "nonnegative", "ridge", "logistic"} or estimator, default=None
        The meta-model. By default convex for numbers and logistic for classes.
    meta_inputs : {"log_odds", "probabilities"}, default="log_odds"
        What the logistic meta-model reads.
    passthrough : bool or list of columns, default=False
        Original columns that the meta-model also reads.
    cv : int, splitter or iterable of splits, default=5
        An integer draws shuffled folds that respect classes, `groups` and `times`.
    n_jobs : int, default=None
        Fits at a time, on threads. Results do not depend on it.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    weights_ : dict of model name to its weight in the meta-model
    oof_ : ndarray of shape (n_oof_rows, n_models) or (n_oof_rows, n_models, n_classes)
    oof_rows_ : ndarray of shape (n_oof_rows,), the positions of the rows with an OOF prediction
    model_ : Predictor, with the members alone
    """


class StackedRegressor(RegressorMixin, _Stack):  # type: ignore[misc]
    __doc__ = "A stack of regressors whose meta-model is fitted on out-of-fold predictions." + _PARAMETERS

    def predict(self, X: Any) -> AnyArray:
        check_is_fitted(self)
        return self.model_.predict(self._frame(X, reset=False))


class StackedClassifier(ClassifierMixin, _Stack):  # type: ignore[misc]
    __doc__ = "A stack of classifiers whose meta-model is fitted on out-of-fold probabilities." + _PARAMETERS

    def predict_proba(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        return self.model_.predict_proba(self._frame(X, reset=False))

    def predict(self, X: Any) -> AnyArray:
        codes = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[codes])

    def _target(self, y: AnyArray) -> tuple[AnyArray, tuple[Any, ...]]:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds {len(self.classes_)} class. A classifier needs at least 2 classes.")
        return codes, tuple(self.classes_.tolist())

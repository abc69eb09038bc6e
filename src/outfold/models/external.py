"""Any scikit-learn-compatible estimator as a model."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from outfold.core.arrays import FloatArray
from outfold.core.metrics import Metric, Truth
from outfold.errors import InputError, near_match
from outfold.models.dataset import Dataset, Inputs
from outfold.models.design import Design, fit_design
from outfold.models.provenance import code_identity
from outfold.schemas.study import Inputs as InputKind


@dataclass(frozen=True)
class FittedExternal:
    design: Design | None
    estimator: Any
    n_classes: int

    def predict(self, inputs: Inputs) -> FloatArray:
        given = _given(self.design, inputs)
        if not self.n_classes:
            return np.asarray(self.estimator.predict(given), dtype=float).reshape(len(inputs))
        if hasattr(self.estimator, "predict_proba"):
            probabilities = self.estimator.predict_proba(given)
            return np.asarray(probabilities, dtype=float).reshape(len(inputs), self.n_classes)
        return np.eye(self.n_classes).take(
            np.asarray(self.estimator.predict(given), dtype=int).ravel(), axis=0
        )


def _given(design: Design | None, inputs: Inputs) -> Any:
    if design is not None:
        return design.transform(inputs)
    assert inputs.frame is not None
    return inputs.frame.copy()


@dataclass(frozen=True)
class External:
    estimator: Any
    inputs: InputKind

    @classmethod
    def wrap(cls, estimator: Any, inputs: InputKind | None = None) -> Self:
        """A pipeline that picks or encodes columns itself gets the frame. Others get numbers."""
        handles_columns = any(
            isinstance(step, ColumnTransformer) or type(step).__name__.endswith(("Encoder", "Vectorizer"))
            for step in (estimator, *estimator.get_params(deep=True).values())
        )
        return cls(estimator, inputs or ("frame" if handles_columns else "numeric"))

    @property
    def reads_frame(self) -> bool:
        return self.inputs == "frame"

    def identity(self) -> str:
        return f"{self.inputs} {code_identity(clone(self.estimator))}"

    def with_params(self, params: Mapping[str, Any], within: str) -> Self:
        estimator = clone(self.estimator)
        prefix = "regressor__" if isinstance(estimator, TransformedTargetRegressor) else ""
        known = estimator.get_params(deep=True)
        accepted = inspect.signature(type(estimator)).parameters
        open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        for name in params:
            if not (open_ended or name in known or prefix + name in known or name in accepted):
                raise InputError(
                    f"Unknown setting {within + name!r}. {near_match(name, {*known, *accepted})}"
                )
        estimator.set_params(**{n if n in known else prefix + n: value for n, value in params.items()})
        return replace(self, estimator=estimator)

    def inability(self, truth: Truth, metric: Metric) -> str | None:
        kind = type(self.estimator).__name__
        wanted, other = ("classifier", "regressor") if truth.n_classes else ("regressor", "classifier")
        if hasattr(self.estimator, "__sklearn_tags__") and get_tags(self.estimator).estimator_type == other:
            return f"{kind} is a {other}, and this target needs a {wanted}. Replace it, or set --task"
        if metric.reads == "probabilities" and not hasattr(self.estimator, "predict_proba"):
            return (
                f"{kind} gives no probabilities, which {metric.name} needs. "
                "Wrap it in CalibratedClassifierCV, or use --metric accuracy"
            )
        if truth.weights is not None and weight_keyword(self.estimator) is None:
            return f"{kind} takes no sample_weight. Leave out the model, or the weight column"
        return None

    def fit(self, data: Dataset, seed: int) -> FittedExternal:
        design = None
        if not self.reads_frame:
            impute = not _handles_blanks(self.estimator)
            design = fit_design(data.inputs, scaled=self.inputs == "scaled", impute=impute)
        estimator = _configured(self.estimator, data, seed)
        weights = data.truth.weights
        keywords = {} if weights is None else {str(weight_keyword(estimator)): weights.copy()}
        estimator.fit(_given(design, data.inputs), data.truth.target.copy(), **keywords)
        return FittedExternal(design, estimator, data.truth.n_classes)


def is_estimator(thing: object) -> bool:
    return all(
        callable(getattr(thing, name, None)) for name in ("fit", "predict", "get_params", "set_params")
    )


def estimator_named(path: str, within: str) -> Any:
    """Instantiate a class by its dotted name. Anything but an estimator class is refused uncalled."""
    module, _, name = path.rpartition(".")
    try:
        kind = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot import {within}class = {path!r}: {error}. Install it or fix the name."
        ) from None
    if not (inspect.isclass(kind) and is_estimator(kind)):
        raise InputError(
            f"{within}class = {path!r} is not an estimator class. "
            "Name a class with fit, predict, get_params and set_params."
        )
    return kind


def weight_keyword(estimator: Any) -> str | None:
    """Return the keyword by which `fit` takes row weights, looking through pipelines and searches."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := weight_keyword(last)) and f"{name}__{keyword}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    inner = getattr(estimator, "estimator", None) or getattr(estimator, "regressor", None)
    return None if inner is None else weight_keyword(inner)


def _handles_blanks(estimator: Any) -> bool:
    for step in [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]:
        if type(step).__name__.endswith("Imputer"):
            return True
        if not (hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan):
            return False
    return True


def _configured(estimator: Any, data: Dataset, seed: int) -> Any:
    """Clone, and fill what the user left unset: the seed, one thread, and folds that fit the data."""
    estimator = clone(estimator)
    given = estimator.get_params(deep=True)
    changes: dict[str, Any] = {}
    for key, value in given.items():
        name = key.rpartition("__")[2]
        if name == "random_state" and value is None:
            changes[key] = seed
        elif name == "n_jobs" and (
            value is not None or type(estimator).__module__.startswith(("xgb", "lightgbm"))
        ):
            changes[key] = 1
        elif name == "early_stopping" and value == "auto" and not data.structure.independent:
            changes[key] = False
    if type(estimator).__module__.startswith("catboost"):
        # CatBoost lists only the parameters that were set, and by default prints and writes a folder.
        if not given.keys() & {"random_seed", "random_state"}:
            changes["random_seed"] = seed
        if not given.keys() & {"verbose", "silent", "logging_level"}:
            changes["verbose"] = False
        changes |= {"thread_count": 1, "allow_writing_files": given.get("allow_writing_files", False)}
    estimator.set_params(**changes)
    searcher = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    folds = getattr(searcher, "cv", "none")
    # An estimator with its own members needs folds that cover every row, which time folds do not.
    coverable = data.structure.times is None or not hasattr(searcher, "estimators")
    if not data.structure.independent and coverable and (folds is None or isinstance(folds, int)):
        searcher.set_params(cv=data.structure.splits(folds or 5, seed) or folds)
    return estimator

"""`outfold.compare`: a study from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import PrivateAttr

from outfold.core.arrays import AnyArray, FloatArray
from outfold.errors import InputError
from outfold.models.library import named_models
from outfold.models.predictor import Predictor
from outfold.report.summary import comparison_frame, comparison_text
from outfold.schemas.result import StudyResult
from outfold.schemas.study import Study, load_study
from outfold.servers.tuning import borrowed_interpreter
from outfold.study.conclusion import Outcome, conclude
from outfold.study.fits import queued_fits
from outfold.study.prepare import PythonObjects, prepare
from outfold.study.steps import on_threads, walk
from outfold.study.work import Work


class Comparison(StudyResult):
    """A study's result, with the chosen model ready to predict."""

    _model: Predictor = PrivateAttr()

    @classmethod
    def of(cls, outcome: Outcome) -> "Comparison":
        comparison = cls(**dict(outcome.result))
        comparison._model = outcome.model
        return comparison

    @property
    def model(self) -> Predictor:
        return self._model

    def predict(self, frame: pd.DataFrame) -> AnyArray:
        return self._model.predict(frame)

    def predict_proba(self, frame: pd.DataFrame) -> FloatArray:
        return self._model.predict_proba(frame)

    def table(self) -> pd.DataFrame:
        """Return one row a candidate, best first, with its gain over the chosen one."""
        return comparison_frame(self)

    def __str__(self) -> str:
        return comparison_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from outfold.report.study import study_fragment

        return study_fragment(self)


def compare(
    data: pd.DataFrame | str | Path | None = None,
    target: str | None = None,
    *,
    models: Sequence[Any] | Mapping[str, Any] | None = None,
    track: bool = True,
    config: str | Path | None = None,
    **settings: Any,
) -> Comparison:
    """Compare models and their ensembles by nested cross-validation, and fit the one to ship.

    Parameters
    ----------
    data
        A DataFrame or a file. With neither this nor a `config` that names one, the built-in example.
    target
        The column to predict.
    models
        Names of built-in models, scikit-learn estimators, (name, estimator) pairs, or a dict of those.
    track
        If False, run the same steps without Prefect, MLflow or any file.
    config
        A TOML study file. Keyword arguments override it.
    **settings
        Any key of a study file. From Python, `metric` may also be a scikit-learn scorer, `meta` an
        estimator, and `test` a DataFrame.
    """
    values = {"data": data, "target": None if target is None else str(target), **settings}
    study, objects = _separate(
        config, {key: value for key, value in values.items() if value is not None}, models
    )
    if not track and study.register_as:
        raise InputError("register needs MLflow, which track=False leaves out. Remove one of them.")
    prepared = prepare(study, objects)
    if track:
        from outfold.flows.launch import launch_compare

        with borrowed_interpreter():
            outcome = launch_compare(prepared).output.outcome
        assert outcome is not None
        return Comparison.of(outcome)
    with queued_fits(prepared.design) as fits:
        work = Work(prepared.design, fits)
        walk(work, on_threads(prepared.design.jobs))
        return Comparison.of(conclude(prepared, work))


def _separate(config: str | Path | None, values: dict[str, Any], models: Any) -> tuple[Study, PythonObjects]:
    """Split the arguments into settings, which may be logged, and objects, which stay in this process."""

    def taken(key: str) -> Any:
        if isinstance(values.get(key), Path):
            values[key] = str(values[key])
        return None if isinstance(values.get(key, ""), str) else values.pop(key)

    frame, test_frame, scorer, meta = map(taken, ("data", "test", "metric", "meta"))
    for key, given in (("data", frame), ("test", test_frame)):
        if not isinstance(given, pd.DataFrame | None):
            raise InputError(f"{key} is a {type(given).__name__}. Pass a pandas DataFrame or a file's path.")
    if "positive" in values:
        values["positive"] = str(values["positive"])
    for key in ("drop", "keep", "ensembles"):
        if isinstance(values.get(key), str):
            values[key] = [values[key]]
    estimators: dict[str, Any] = {}
    if models is not None:
        values["models"], estimators, aliases = named_models(models)
        if aliases:
            values["model"] = {**aliases, **values.get("model", {})}
    return load_study(config, values), PythonObjects(frame, test_frame, estimators, scorer, meta)

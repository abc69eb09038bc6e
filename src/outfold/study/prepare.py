"""From settings and a table to a study that is ready to fit. Every mistake of the user's is found here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.core.metrics import Metric, Truth
from outfold.errors import InputError, cell
from outfold.models.boosting import Boosting, lightgbm_loads
from outfold.models.dataset import Dataset, Inputs
from outfold.models.library import build_models
from outfold.models.model import Model
from outfold.models.trees import Pool
from outfold.schemas.notice import Notice
from outfold.schemas.result import PlanSummary
from outfold.schemas.study import ContestSettings, Study
from outfold.study import choices
from outfold.study.design import POOL, POOL_CANDIDATES, StudyDesign
from outfold.study.source import Source, find_source
from outfold.study.test_set import SealedTestSet, set_test_rows_aside
from outfold.study.workers import core_count
from outfold.tables.loading import load_table
from outfold.tables.table import Table


@dataclass(frozen=True)
class PythonObjects:
    """What a Python caller can give that settings cannot hold. None of it goes through Prefect."""

    frame: pd.DataFrame | None = None
    test_frame: pd.DataFrame | None = None
    estimators: Mapping[str, Any] = field(default_factory=dict)
    scorer: Any = None
    meta_estimator: Any = None


@dataclass(frozen=True)
class Prepared:
    name: str
    settings: ContestSettings
    table: Table
    design: StudyDesign
    plan: PlanSummary
    notices: tuple[Notice, ...]
    test: SealedTestSet | None = None


def dataset(table: Table, positive: int = 1, with_frame: bool = False) -> Dataset:
    inputs = Inputs(
        table.encoding.encode(table.frame), table.encoding.features, table.frame if with_frame else None
    )
    return Dataset(inputs, Truth(table.target, table.weights, len(table.classes), positive), table.structure)


def prepare(study: Study, objects: PythonObjects | None = None) -> Prepared:
    objects = objects or PythonObjects()
    source, study = find_source(study, objects.frame)
    table = load_table(source.content, study)
    table, test = set_test_rows_aside(study, source, table, objects.test_frame)
    n_classes = len(table.classes)

    families = build_models(study, objects.estimators, table.encoding.columns, classify=bool(n_classes))
    models = {model.name: model for family in families.values() for model in family}
    positive = choices.choose_positive(study.positive, table.classes)
    data = dataset(table, positive, with_frame=any(model.reads_frame for model in models.values()))
    metric = choices.choose_metric(study.metric, n_classes)
    if objects.scorer is not None:
        from outfold.models.scorer import scorer_metric

        metric = scorer_metric(objects.scorer, table.classes, data.truth)
    check_abilities(models, data.truth, metric)
    if test is not None:
        test.check(metric)

    notices = [*source.notices, *table.notices, *_model_notices(models)]
    if n_classes == 2 and metric.name in ("f1", "average_precision") and study.positive is None:
        text = f"{metric.name} takes {cell(table.classes[1])} as the positive label. --positive sets another."
        notices.append(Notice(code="positive_label", text=text))
    names = {name: [model.name for model in family] for name, family in families.items()}
    wanted = _default_ensembles(study, len(models)) if study.ensembles is None else study.ensembles
    recipes = choices.choose_recipes(wanted, study.ensemble, names, study.meta, data.inputs, n_classes)
    if objects.meta_estimator is not None:
        stacks = {name: recipe for name, recipe in recipes.items() if recipe.kind == "stack"}
        recipes |= {name: recipe.model_copy(update={"meta": "estimator"}) for name, recipe in stacks.items()}
    choices.check_ship(study.ship, recipes)
    if any(name in recipes for name in POOL_CANDIDATES):
        models[POOL] = Model(POOL, {"": Pool(**study.pool.model_dump())}, table.encoding.columns)

    plan, summary = choices.choose_plan(study, study.inner_folds, data.structure, data.truth, metric)
    jobs = study.jobs or core_count()
    design = StudyDesign(
        data, plan, recipes, metric, models, study.seed, jobs, study.dask, objects.meta_estimator
    )
    return Prepared(run_name(study.name, source, table), study, table, design, summary, tuple(notices), test)


def check_abilities(models: Mapping[str, Model], truth: Truth, metric: Metric) -> None:
    for model in models.values():
        for learner in model.points.values():
            if inability := learner.inability(truth, metric):
                raise InputError(f"Model {model.name!r} cannot take part: {inability}.")


def run_name(given: str | None, source: Source, table: Table) -> str:
    return given or f"{Path(source.name).name}: {table.target_name}"


def _default_ensembles(study: Study, n_models: int) -> list[str]:
    combined = choices.OOF_ENSEMBLES if n_models > 1 else ()
    return list(
        dict.fromkeys([*combined, *study.ensemble, *(POOL_CANDIDATES if study.effort != "quick" else ())])
    )


def _model_notices(models: Mapping[str, Model]) -> list[Notice]:
    notices = []
    if len(models) == 1:
        notices.append(Notice(code="one_model", text="Nothing to combine: the study has one model."))
    boosts = any(
        isinstance(learner, Boosting) for model in models.values() for learner in model.points.values()
    )
    if boosts and not lightgbm_loads():
        text = (
            "LightGBM found no OpenMP library, so scikit-learn's slower histogram boosting stands in. "
            "Install libgomp1 (Debian) or libomp (macOS) to use LightGBM."
        )
        notices.append(Notice(code="no_lightgbm", text=text))
    return notices

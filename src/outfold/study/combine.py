"""A study of combiners alone, on OOF predictions that the user made elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outfold import limits
from outfold.core.arrays import FloatArray
from outfold.core.metrics import Truth
from outfold.core.selection import error_gram
from outfold.errors import InputError, cell
from outfold.models.given import ROUNDING, GivenColumns
from outfold.models.model import FittedModel
from outfold.schemas.jobs import Combination
from outfold.schemas.notice import Notice
from outfold.study import choices
from outfold.study.conclusion import Outcome, final_predictor, summarise
from outfold.study.design import POOL_CANDIDATES, StudyDesign
from outfold.study.fits import Fit
from outfold.study.judgement import Footprint
from outfold.study.prepare import Prepared, dataset, run_name
from outfold.study.source import find_source
from outfold.study.steps import on_threads, predict_with
from outfold.study.work import Work
from outfold.study.workers import core_count
from outfold.tables.loading import load_table
from outfold.tables.reading import read_chunks
from outfold.tables.roles import Roles
from outfold.tables.table import Table
from outfold.tables.writing import check_output

_CANNOT_KNOW = Notice(
    code="given_predictions",
    text="Outfold cannot know whether these columns are truly out of fold. The base fits were not nested, so "
    "a held-out row's target helped to make the predictions that the combiners trained on; the ensembles' "
    "scores may be slightly optimistic.",
)


@dataclass(frozen=True)
class Given:
    prepared: Prepared
    readers: dict[str, FittedModel]
    predictions: dict[str, FloatArray]

    def work(self) -> Work:
        plan = self.prepared.design.plan

        def fit(model: str, training: str) -> Fit:
            return Fit(self.predictions[model][plan.predicted[training]], model=self.readers[model])

        work = Work(self.prepared.design, fit)
        predict_with(work, on_threads(1), list(self.readers))
        return work


def prepare_combination(settings: Combination) -> Given:
    if not settings.data:
        raise InputError("Name the file of OOF predictions.")
    source, settings = find_source(settings, None)
    table = load_table(source.content, settings)
    if settings.time:
        times = Roles.find(
            settings.model_copy(update={"weight": None}), [table.target_name, *table.frame]
        ).time
        table = replace(
            table, encoding=table.encoding.select([c for c in table.encoding.columns if c not in times])
        )
    if text := [name for name, kind in table.encoding.kinds.items() if kind != "number"]:
        raise InputError(
            f"Column {text[0]!r} holds no predictions. Name it in --drop, --fold, --group or --time."
        )
    positive = choices.choose_positive(settings.positive, table.classes)
    data = dataset(table, positive)
    n_classes, n_rows = len(table.classes), len(table.target)
    readers = {
        f"{name} (given)" if name in choices.RESERVED else name: FittedModel(
            given.read, None, given, False, n_classes, np.arange(n_classes), n_rows
        )
        for name, given in _models(table, positive).items()
    }
    if not 2 <= len(readers) <= limits.MAX_MODELS:
        raise InputError(
            f"Nothing to combine: the file has {len(readers)} models. Give 2 to {limits.MAX_MODELS}."
        )
    predictions = {name: reader.predict(data.inputs) for name, reader in readers.items()}

    wanted = choices.OOF_ENSEMBLES if settings.ensembles is None else settings.ensembles
    if set(wanted) & set(POOL_CANDIDATES):
        raise InputError(
            "bagging needs the features, which a file of predictions lacks. Use outfold compare."
        )
    families = {name: [name] for name in readers}
    recipes = choices.choose_recipes(wanted, {}, families, settings.meta, data.inputs, n_classes)
    choices.check_ship(settings.ship, recipes)
    metric = choices.choose_metric(settings.metric, n_classes)
    plan, summary = choices.choose_plan(settings, None, data.structure, data.truth, metric)
    if settings.test and settings.output:
        for given_file in (settings.data, settings.test):
            check_output(settings.output, source=given_file)
        next(read_chunks(settings.test, settings, table.encoding, settings.carry), None)

    design = StudyDesign(data, plan, recipes, metric, seed=settings.seed, jobs=settings.jobs or core_count())
    # Predictions are meant to track the target, and often repeat.
    kept = [notice for notice in table.notices if notice.code not in ("target_leak", "duplicate_rows")]
    notices = (_CANNOT_KNOW, *kept, *in_sample_notices(predictions, data.truth))
    prepared = Prepared(run_name(settings.name, source, table), settings, table, design, summary, notices)
    return Given(prepared, readers, predictions)


def conclude_combination(prepared: Prepared, work: Work) -> Outcome:
    table = prepared.table
    predictors = {name: final_predictor(work, name, table.encoding, table.classes) for name in work.recipes}
    result = summarise(
        prepared, work, {name: Footprint(0, None, list(p.columns)) for name, p in predictors.items()}
    )
    result.kind = "combine"
    return Outcome(prepared, work, result, predictors[result.chosen])


def _models(table: Table, positive: int) -> dict[str, GivenColumns]:
    """Group the columns by model. With two classes, a column without a label is the positive class's."""
    classes, columns = table.classes, table.encoding.columns
    if not classes:
        return {column: GivenColumns((column,)) for column in columns}
    by_model: dict[str, dict[int, str]] = {}
    for column in columns:
        model, code = _model_and_class(column, classes)
        model = model if code is not None else f"{column}:"
        by_model.setdefault(model, {})[positive if code is None else code] = column
        if code is None and len(classes) > 2:
            raise InputError(
                f"Column {column!r} names no class. Name it like 'model:{cell(classes[0])}', or --drop it."
            )
    models = {}
    for model, found in by_model.items():
        paired = len(found) == 2 and np.allclose(
            table.frame[list(found.values())].sum(axis=1), 1, atol=ROUNDING
        )
        if len(classes) > 2 or paired:
            models[model] = GivenColumns(tuple(found.get(code) for code in range(len(classes))))
            continue
        for code, column in found.items():
            # "model_0" and "model_1" that do not sum to 1 are two models. Only a colon marks a label there.
            shown = code if ":" in column or not column[-1].isdigit() else positive
            models[column] = GivenColumns((None, column) if shown else (column, None))
    return models


def _model_and_class(column: str, classes: Sequence[Any]) -> tuple[str, int | None]:
    for code, label in sorted(enumerate(map(str, classes)), key=lambda pair: -len(pair[1])):
        if found := re.fullmatch(
            rf"(.+?)(?:[:_. -]+(?:proba|prob|class))?[:_. -]+{re.escape(label)}", column
        ):
            return found[1], code
    return column, None


def in_sample_notices(predictions: dict[str, FloatArray], truth: Truth) -> list[Notice]:
    """Flag a column that is nearly perfect, or that the target lies well beyond, as seen from a worse column.

    Against an honest column, another honest one earns an unrestricted weight of at most about 1. A column
    that has seen the targets is already pulled toward them, so going further the same way helps.
    """
    gram = error_gram(np.stack(list(predictions.values())), truth)
    errors, notices = np.diag(gram), []
    for a, name in enumerate(predictions):
        worse = np.flatnonzero(errors > 2 * errors[a])
        if len(worse):
            b = worse[np.argmin(errors[worse])]
            weight = (errors[b] - gram[a, b]) / (errors[a] + errors[b] - 2 * gram[a, b])
            if weight > 1.25 or errors[a] < 1e-3 * errors[b]:
                text = (
                    f"{name!r} looks in-sample: its squared error is {errors[a] / errors[b]:.0%} of "
                    f"{list(predictions)[b]!r}'s, and it leans toward each row's own target. "
                    "Check how it was made."
                )
                notices.append(Notice(code="looks_in_sample", text=text, warning=True))
    return notices

"""The end of a study: final models and their costs, the result, and then the one look at the test set."""

import time
from dataclasses import dataclass, replace

import numpy as np

from outfold.core.metrics import METRICS, usual_metrics
from outfold.core.paired import corrected_se
from outfold.core.plan import FINAL
from outfold.errors import cell, hide_passwords
from outfold.models.predictor import Expectation, Predictor
from outfold.models.provenance import library_versions
from outfold.schemas.notice import Notice
from outfold.schemas.result import PoolSummary, StudyResult
from outfold.study.judgement import Footprint, judge
from outfold.study.pool_steps import curve_sizes
from outfold.study.prepare import Prepared
from outfold.study.work import Work
from outfold.tables.encoding import Encoding

_LATENCY_CALLS = 5


@dataclass(frozen=True)
class Outcome:
    prepared: Prepared
    work: Work
    result: StudyResult
    model: Predictor


def final_predictor(work: Work, candidate: str, encoding: Encoding, classes: tuple[object, ...]) -> Predictor:
    """Return the candidate as fitted on all development rows, with its members and columns alone."""
    combiner = work.folds[FINAL].combiners[candidate]
    members = {name: model for name in combiner.members if (model := work.fit(name, FINAL).model)}
    needed = {*combiner.columns, *(column for member in members.values() for column in member.columns)}
    columns = [column for column in encoding.columns if column in needed]
    return Predictor(encoding.select(columns), members, combiner, classes, work.design.data.truth.positive)


def conclude(prepared: Prepared, work: Work) -> Outcome:
    table = prepared.table
    predictors = {name: final_predictor(work, name, table.encoding, table.classes) for name in work.recipes}
    footprints = {name: _footprint(prepared, work, predictor) for name, predictor in predictors.items()}
    result = summarise(prepared, work, footprints)
    model = replace(predictors[result.chosen], expectation=_expectation(prepared, work, result))
    if prepared.test is not None:
        result.test, notices = prepared.test.score(model, work.design.metric, work.design.seed)
        result.notices += notices
    return Outcome(prepared, work, result, model)


def summarise(prepared: Prepared, work: Work, footprints: dict[str, Footprint]) -> StudyResult:
    table, design = prepared.table, work.design
    settings = prepared.settings.model_dump(mode="json")
    if settings.get("dask"):
        settings["dask"] = hide_passwords(settings["dask"])
    result = StudyResult(
        name=prepared.name,
        task="classification" if table.classes else "regression",
        target=table.target_name,
        classes=list(table.classes),
        positive=design.data.truth.positive,
        metric=design.metric.name,
        greater_is_better=design.metric.greater_is_better,
        rows=len(table.target),
        features=list(table.encoding.columns),
        plan=prepared.plan,
        margin=prepared.settings.margin,
        pool=_pool_summary(work),
        notices=list(prepared.notices),
        meta_features=list(design.meta_inputs.features),
        data_fingerprint=design.data_fingerprint,
        settings=settings,
        versions=library_versions(),
        **judge(work, work.ledger, footprints, settings),
    )
    result.notices += _findings(work, result)
    return result


def _footprint(prepared: Prepared, work: Work, predictor: Predictor) -> Footprint:
    row = prepared.table.frame.iloc[:1]
    seconds = []
    for _ in range(_LATENCY_CALLS):
        started = time.perf_counter()
        predictor.predict(row)
        seconds.append(time.perf_counter() - started)
    size = sum(work.fit(member, FINAL).size_bytes for member in predictor.members)
    return Footprint(size, 1000 * min(seconds), list(predictor.columns))


def _expectation(prepared: Prepared, work: Work, result: StudyResult) -> Expectation:
    # A user's scorer is code, and stays out of the model.
    metric = result.metric if result.metric in METRICS else usual_metrics(len(result.classes))[0].name

    def fold_scores(name: str) -> list[float]:
        return [state.scores[name][metric] for state in work.outer]

    return Expectation(
        candidate=result.chosen,
        metric=metric,
        fold_scores=fold_scores(result.chosen),
        member_fold_scores={name: fold_scores(name) for name in result.weights},
        member_thresholds={name: result.candidates[name].final.threshold for name in result.weights},
        test_train_ratio=result.plan.test_train_ratio,
        roles={"target": result.target, **prepared.settings.model_dump(include={"group", "time", "weight"})},
    )


def _pool_summary(work: Work) -> PoolSummary | None:
    if FINAL not in work.orderings:
        return None
    n_trees = len(work.orderings[FINAL].order)
    curves = np.mean([state.pool_curves for state in work.outer if state.pool_curves is not None], axis=0)
    return PoolSummary(
        trees=n_trees,
        fold_kept=[work.orderings[state.fold.name].n_kept for state in work.outer],
        kept=work.orderings[FINAL].n_kept,
        sizes=curve_sizes(n_trees),
        random_order_scores=curves[0].tolist(),
        ordered_scores=curves[1].tolist(),
    )


def _findings(work: Work, result: StudyResult) -> list[Notice]:
    notices = [
        Notice(
            code="model_failed",
            text=f"{name} failed and is left out of the study: {cell(cause, 300)}",
            warning=True,
        )
        for name, cause in sorted(work.failures.items())
    ]
    loss = work.design.metric.loss
    gains = [
        loss(state.constant_score) - loss(state.scores[result.leader][result.metric]) for state in work.outer
    ]
    # Two standard errors, since the leader is the luckiest of several candidates.
    if np.mean(gains) <= 2 * corrected_se(gains, result.plan.test_train_ratio):
        text = (
            f"Nothing clearly beats a constant: the leader's {result.metric} is "
            f"{result.candidates[result.leader].score:.4g}, and a constant's {result.constant_score:.4g}. "
            "The features may say nothing about the target."
        )
        notices.append(Notice(code="no_better_than_constant", text=text, warning=True))
    if FINAL in work.orderings and (fallback := work.orderings[FINAL].fallback):
        notices.append(Notice(code="ordering_fallback", text=f"pruned_bagging: {fallback}"))
    if (limit := result.settings.get("max_latency_ms")) is not None:
        slow = [name for name, candidate in result.candidates.items() if (candidate.latency_ms or 0) > limit]
        text = f"Slower than {limit:g} ms for one row, and so not eligible: {', '.join(slow)}."
        notices += [Notice(code="too_slow", text=text)] if slow else []
    return notices

"""The steps of a study and their order. Estimators walk them, and the flow submits them as tasks."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from outfold.core.arrays import derive_seed
from outfold.core.metrics import usual_metrics
from outfold.core.plan import Part
from outfold.errors import OutfoldError, cell
from outfold.models.combiner import equal_weights, fit_combiner
from outfold.study.design import POOL, POOL_CANDIDATES, PRUNED_BAGGING
from outfold.study.pool_steps import grow_pool, order_pool, prune_pool, staged_predictions
from outfold.study.work import Work
from outfold.study.workers import threads

Step = Callable[..., object]


class Runner(Protocol):
    def __call__(self, step: Step, work: object, calls: Sequence[tuple[str, ...]]) -> None:
        """Run `step(work, *call)` for each call, in any order, and wait. A call's last name is its fold."""


def on_threads(jobs: int) -> Runner:
    def run(step: Step, work: object, calls: Sequence[tuple[str, ...]]) -> None:
        with threads(jobs) as pool:
            list(pool.map(lambda call: step(work, *call), calls))

    return run


def walk(work: Work, run: Runner) -> None:
    design = work.design
    if POOL in design.models:
        pools = [(training,) for training in design.trainings(POOL)]
        run(grow_pool, work, pools)
    predict_with(work, run, [source for source in design.sources if source not in POOL_CANDIDATES])
    if not work.models:
        causes = "; ".join(f"{name}: {cell(cause, 300)}" for name, cause in work.failures.items())
        raise OutfoldError(f"Every model failed, so there is nothing to compare. {causes}")
    if POOL in design.models and POOL not in work.failures:
        if PRUNED_BAGGING in design.sources:
            run(order_pool, work, pools)
            run(prune_pool, work, pools)
        predict_with(work, run, [source for source in design.sources if source in POOL_CANDIDATES])
    combine_and_score(work, run)


def predict_with(work: Work, run: Runner, sources: list[str]) -> None:
    design = work.design
    run(refit_base, work, [(source, fold.name) for fold in design.plan.folds for source in sources])
    run(fill_oof, work, [(source, fold.name) for source in sources for fold in design.oof_folds(source)])


def combine_and_score(work: Work, run: Runner) -> None:
    run(fit_meta, work, [(fold.name,) for fold in work.design.plan.folds])
    run(score_outer, work, [(fold.name,) for fold in work.design.plan.outer])


def fill_oof(work: Work, model: str, fold: str) -> None:
    """Fill one column of a fold's OOF matrix from the fits on its inner folds."""
    state = work.folds[fold]
    parts = [work.predictions(model, part) for part in state.fold.inner]
    finished = [part for part in parts if part is not None]
    if len(finished) == len(parts):
        rows = np.concatenate([part.rows for part in state.fold.inner])
        state.oof[model] = np.concatenate(finished)[np.argsort(rows)]


def refit_base(work: Work, model: str, fold: str) -> None:
    """Fit on all of a fold's training rows, and predict its held-out rows."""
    state = work.folds[fold]
    predictions = work.predictions(model, Part(fold, state.fold.held_out))
    if predictions is not None:
        state.held_out[model] = predictions


def fit_meta(work: Work, fold: str) -> None:
    """Fit every candidate's weights and threshold on the fold's OOF matrix."""
    design, state = work.design, work.folds[fold]
    rows = state.fold.oof_rows
    inputs, truth = design.meta_inputs.take(rows), design.data.truth.take(rows)
    for name, recipe in work.recipes.items():
        if not design.is_fitted(recipe):
            state.combiners[name], state.choices[name] = equal_weights(recipe)
            continue
        started = time.perf_counter()
        state.combiners[name], state.choices[name] = fit_combiner(
            recipe,
            state.oof,
            inputs,
            truth,
            design.metric,
            derive_seed(design.seed, fold),
            design.meta_estimator,
        )
        work.records["meta", name, fold] = (design.record("meta", name, fold, time.perf_counter() - started),)


def score_outer(work: Work, fold: str) -> None:
    """Score every frozen candidate. No other step reads the fold's held-out targets."""
    design, state = work.design, work.folds[fold]
    rows, metric = state.fold.held_out, design.metric
    inputs, truth = design.meta_inputs.take(rows), design.data.truth.take(rows)
    metrics = {m.name: m for m in (metric, *usual_metrics(truth.n_classes))}
    for name, combiner in state.combiners.items():
        predictions = state.predictions[name] = combiner.predict(state.held_out, inputs)
        state.scores[name] = {
            key: m.score(truth, predictions, combiner.threshold) for key, m in metrics.items()
        }

    training = design.data.truth.take(design.plan.training[fold])
    guess = training.constant()
    threshold = metric.fit_threshold(training, np.full((len(training.target), *guess.shape), guess))
    state.constant_score = metric.score(truth, np.full((len(rows), *guess.shape), guess), threshold)
    if fold in work.orderings:
        threshold = state.combiners[PRUNED_BAGGING].threshold
        curves = [
            [metric.score(truth, p, threshold) for p in stages] for stages in staged_predictions(work, fold)
        ]
        state.pool_curves = np.array(curves)

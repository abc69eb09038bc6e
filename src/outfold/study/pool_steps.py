"""The steps behind `bagging` and `pruned_bagging`. Each sees one training set's targets and no others."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from outfold.core import ordering
from outfold.core.arrays import FloatArray, IntArray
from outfold.models.model import FittedModel, with_seen_classes
from outfold.models.size import learnt_bytes
from outfold.models.trees import FittedTrees
from outfold.study.design import BAGGING, POOL, PRUNED_BAGGING
from outfold.study.fits import Fit
from outfold.study.work import Work


def grow_pool(work: Work, fold: str) -> None:
    model = work.fit(BAGGING, fold).model
    if model is not None and not isinstance(model.fitted, FittedTrees):
        work.failures[POOL] = f"the training rows of {fold} hold one class, so there are no trees to grow"


def order_pool(work: Work, fold: str) -> None:
    model, pool = pool_of(work, fold)
    design, started = work.design, time.perf_counter()
    data = with_seen_classes(design.data.take(design.plan.training[fold]))[0]
    truth = data.truth
    matrix = model.prepare(data.inputs).matrix
    work.orderings[fold] = ordering.order_pool(
        pool.trees, matrix, truth.target, truth.n_classes, truth.weights
    )
    record = design.record("order", PRUNED_BAGGING, fold, time.perf_counter() - started)
    work.records["order", PRUNED_BAGGING, fold] = (record,)


def prune_pool(work: Work, fold: str) -> None:
    """Keep the first trees of the order, and predict with them alone."""
    model, pool = pool_of(work, fold)
    pruned = replace(model, fitted=replace(pool, trees=pool.trees.select(work.orderings[fold].kept)))
    inputs = work.design.data.inputs.take(work.design.plan.predicted[fold])
    work.pruned[fold] = Fit(pruned.predict(inputs), model=pruned, size_bytes=learnt_bytes(pruned))


def pool_of(work: Work, fold: str) -> tuple[FittedModel, FittedTrees]:
    model = work.fit(BAGGING, fold).model
    assert model is not None
    assert isinstance(model.fitted, FittedTrees)
    return model, model.fitted


def curve_sizes(n_trees: int) -> list[int]:
    return [int(size) for size in np.unique(np.geomspace(1, n_trees, 14).round())]


def staged_predictions(work: Work, fold: str) -> list[Iterator[FloatArray]]:
    """Return the held-out predictions at each of `curve_sizes`, in random and in chosen order."""
    model, pool = pool_of(work, fold)
    matrix = model.prepare(work.design.data.inputs.take(work.folds[fold].fold.held_out)).matrix

    def stages(order: IntArray) -> Iterator[FloatArray]:
        total, done = np.zeros(1), 0
        for size in curve_sizes(len(order)):
            total = total + (size - done) * pool.trees.select(order[done:size]).predict(matrix)
            done = size
            yield model.with_every_class(pool.smoothed(total / size, size))

    return [stages(np.arange(len(pool.trees))), stages(work.orderings[fold].order)]

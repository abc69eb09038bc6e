"""The paper's figures on a user's table: error against ensemble size, the signature walk, and the savings.

For each held-out split call `grow_pools`, `order_pools` and `measure`, then `summarise` them all. Only
`measure` sees held-out rows.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from outfold.core.arrays import FloatArray, IntArray
from outfold.core.ordering import Cut, Method, Ordering, checked_method
from outfold.core.orientation import signature_steps
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.sampling import PruningMethod
from outfold.core.trees.training import checked_weights, power_of_two
from outfold.errors import InputError
from outfold.paper.problem import Problem as Problem
from outfold.schemas.paper import Curve, PoolCost, PruneResult, PruneSplit, Walk

LATENCY_ROWS = 51
Record = TypeVar("Record", Curve, PoolCost)


@dataclass(frozen=True)
class Pools:
    """The pool to order, and unpruned trees on the same bootstrap samples: what scikit-learn would grow."""

    full: Trees
    unpruned: Trees


@dataclass(frozen=True)
class Orders:
    """Every ordering that applies, by method, and the one that makes the small model."""

    by_method: dict[Method, Ordering]
    chosen: Ordering


def grow_pools(
    train: Problem,
    *,
    seed: int,
    n_trees: int = 200,
    pruning: PruningMethod = "cv",
    max_samples: int | None = None,
) -> Pools:
    full = train.grow(seed, n_trees, pruning, max_samples)
    return Pools(full, full if pruning == "none" else train.grow(seed, n_trees, "none", max_samples))


def order_pools(pools: Pools, train: Problem, *, method: Method | None = None, cut: Cut = None) -> Orders:
    chosen = checked_method(method, cut, train.n_classes)
    methods: tuple[Method, ...] = ("orientation", "reduce_error") if train.n_classes else ("reduce_error",)
    by_method = {name: train.order(pools.full, name, cut if name == chosen else None) for name in methods}
    return Orders(by_method, by_method[chosen])


def measure(pools: Pools, orders: Orders, train: Problem, test: Problem, *, vote: bool = False) -> PruneSplit:
    """Score every size of every order. `vote` is that of `Trees.predict`, as the model will use it."""
    as_grown = np.arange(len(pools.full))
    sequences: dict[str, tuple[Trees, IntArray]] = {
        "random": (pools.full, as_grown),
        **{str(name): (pools.full, ordering.order) for name, ordering in orders.by_method.items()},
        "unpruned": (pools.unpruned, as_grown),
    }
    curves = {
        name: Curve(
            held_out_error=_errors_by_size(trees, order, test, vote),
            training_error=_errors_by_size(trees, order, train, vote),
        )
        for name, (trees, order) in sequences.items()
    }
    shipped = {
        "full": pools.full,
        "pruned": pools.full.select(orders.chosen.kept),
        "unpruned": pools.unpruned,
    }
    return PruneSplit(
        metric="error_rate" if train.n_classes else "rmse",
        curves=curves,
        pools={name: _cost(trees, train, test, vote) for name, trees in shipped.items()},
        walks=_walks(pools.full, orders.by_method["orientation"].order, train) if train.n_classes else {},
        fallback=orders.chosen.fallback,
    )


def summarise(splits: Sequence[PruneSplit]) -> PruneResult:
    if not splits:
        raise InputError("The rows give no held-out split. Pass more rows, groups or dates.")
    first = splits[0]
    return PruneResult(
        metric=first.metric,
        n_trees=len(first.curves["random"].held_out_error),
        n_splits=len(splits),
        curves={name: _mean([split.curves[name] for split in splits]) for name in first.curves},
        pools={name: _mean([split.pools[name] for split in splits]) for name in first.pools},
        split_errors={name: [split.pools[name].held_out_error for split in splits] for name in first.pools},
        walks=first.walks,
        fallbacks=sorted({split.fallback for split in splits if split.fallback}),
    )


def _mean(records: Sequence[Record]) -> Record:
    kind = type(records[0])
    columns = {field: [getattr(record, field) for record in records] for field in kind.model_fields}
    return kind(**{field: np.mean(values, axis=0).tolist() for field, values in columns.items()})


def _error(predictions: FloatArray, rows: Problem) -> float:
    if rows.n_classes:
        return float(np.average(predictions.argmax(axis=1) != rows.target, weights=rows.weights))
    residuals = predictions - rows.target
    scale = power_of_two(residuals)
    return scale * float(np.sqrt(np.average((residuals / scale) ** 2, weights=rows.weights)))


def _errors_by_size(trees: Trees, order: Iterable[int], rows: Problem, vote: bool) -> list[float]:
    total, errors = np.zeros(1), []
    for size, index in enumerate(order, start=1):
        total = total + trees.select([index]).predict(rows.matrix, vote=vote)
        errors.append(_error(total / size, rows))
    return errors


def _cost(trees: Trees, train: Problem, test: Problem, vote: bool) -> PoolCost:
    def seconds(matrix: FloatArray) -> float:
        # This thread's own time, so that tasks running beside it do not count.
        start = time.thread_time()
        trees.predict(matrix, vote=vote)
        return time.thread_time() - start

    return PoolCost(
        held_out_error=_error(trees.predict(test.matrix, vote=vote), test),
        training_error=_error(trees.predict(train.matrix, vote=vote), train),
        trees=len(trees),
        leaves=int(trees.n_leaves.sum()),
        bytes=trees.nbytes,
        latency_ms=1e3 * float(np.median([seconds(row[np.newaxis]) for row in test.matrix[:LATENCY_ROWS]])),
        batch_us_per_row=1e6 * seconds(test.matrix) / len(test.matrix),
    )


def _walks(pool: Trees, order: IntArray, train: Problem) -> dict[str, Walk]:
    hits = pool.predict_each(train.matrix) == train.target
    steps = signature_steps(hits, checked_weights(train.weights, len(train.target)))

    def walk(path: FloatArray) -> Walk:
        x, y, z = np.vstack([np.zeros(3), path.cumsum(axis=0)]).T.tolist()
        return Walk(x=x, y=y, z=z)

    return {"random": walk(steps), "orientation": walk(steps[order])}

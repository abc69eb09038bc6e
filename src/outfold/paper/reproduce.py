"""Run the experiments behind the paper's Tables 2 and 3. One protocol serves every dataset.

Call `check_datasets`, then `run_dataset` for each dataset or batch of runs, on any threads, then
`time_ordering` while nothing else runs, and last `assemble`.
"""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from outfold.core.arrays import FloatArray, derive_seed
from outfold.core.ordering import order_predictions
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.training import check_count
from outfold.errors import InputError
from outfold.paper.datasets import GENERATED, is_available, partitioner
from outfold.paper.datasets import check_datasets as check_datasets
from outfold.paper.problem import Problem
from outfold.paper.published import ORDERING_SECONDS, POOL_SIZES, SPLIT_SIZES, published_figures
from outfold.schemas.paper import (
    Agreement,
    OrderingTime,
    OrderingTimes,
    PairedTest,
    Reproduced,
    ReproduceResult,
)

FAR_OFF = 1.5


class Run(NamedTuple):
    """One execution with one pool size. Errors are in percent, of the majority vote on the test rows."""

    dataset: str
    run: int
    n_trees: int
    full: float
    ordered: float
    size: int
    reduce_error: float
    fallback: str | None


def run_dataset(name: str, folder: Path | None, runs: Iterable[int], seed: int = 0) -> list[Run]:
    """Execute the numbered `runs`. Each depends on its number and `seed` alone, however they are batched."""
    partition = partitioner(name, folder)
    results = []
    for run in runs:
        train, test = partition(np.random.default_rng(derive_seed(seed, name, int(run), "rows")))
        pool = train.grow(derive_seed(seed, name, int(run), "pool"), max(POOL_SIZES), random_ties=False)
        votes = pool.predict_each(train.matrix)
        for n_trees in POOL_SIZES:
            order = partial(order_predictions, votes[:n_trees], train.target, train.n_classes, None)
            oriented, greedy = order(complete=False), order(method="reduce_error", complete=False)
            full, ordered, reduced = (
                _percent_wrong(pool.select(kept), test)
                for kept in (range(n_trees), oriented.kept, greedy.kept)
            )
            results.append(
                Run(name, int(run), n_trees, full, ordered, oriented.n_kept, reduced, oriented.fallback)
            )
    return results


def time_ordering(folder: Path | None, seed: int = 0, repeats: int = 10) -> OrderingTimes:
    """Time both orderings for Table 3: on Diabetes as in the paper, or without its file on Waveform."""
    check_count("repeats", repeats)
    name = "diabetes" if is_available("diabetes", folder) else "waveform"
    train, _ = partitioner(name, folder)(np.random.default_rng(derive_seed(seed, "times")))
    largest = train.grow(derive_seed(seed, "timed pool"), max(ORDERING_SECONDS))
    sizes = []
    for n_trees, (orientation, reduce_error) in ORDERING_SECONDS.items():
        vote = partial(largest.select(range(n_trees)).predict_each, train.matrix)
        order = partial(order_predictions, vote(), train.target, train.n_classes, None)
        sizes.append(
            OrderingTime(
                n_trees=n_trees,
                orientation=_mean_seconds(order, repeats),
                reduce_error=_mean_seconds(partial(order, method="reduce_error"), repeats),
                voting=_mean_seconds(vote, repeats),
                published_orientation=orientation,
                published_reduce_error=reduce_error,
            )
        )
    return OrderingTimes(dataset=name, repeats=repeats, sizes=sizes)


def assemble(runs: Iterable[Run], seed: int = 0, times: OrderingTimes | None = None) -> ReproduceResult:
    """Average the runs, given in any order, and set them beside the published figures."""
    grouped: dict[str, dict[int, list[Run]]] = {}
    for run in sorted(runs, key=lambda run: (run.dataset, -run.n_trees, run.run)):
        grouped.setdefault(run.dataset, {}).setdefault(run.n_trees, []).append(run)
    if not grouped:
        raise InputError("There are 0 runs to report. Ask for at least one.")
    datasets = {
        name: {str(n_trees): _average(batch) for n_trees, batch in by_size.items()}
        for name, by_size in grouped.items()
    }
    agreement = {
        str(n_trees): _agreement({name: rows[str(n_trees)] for name, rows in datasets.items()}, n_trees)
        for n_trees in POOL_SIZES
    }
    return ReproduceResult(seed=seed, datasets=datasets, agreement=agreement, ordering_times=times)


def paired_test(differences: FloatArray, overlap: float) -> PairedTest:
    """`overlap` is test rows over training rows where runs share a table, or 0 for independent runs."""
    count, mean, spread = len(differences), float(differences.mean()), _sd(differences)

    def p_value(extra: float) -> float | None:
        if spread < 1e-9:
            return None
        return float(2 * stats.t.sf(abs(mean) / (spread * np.sqrt(1 / count + extra)), count - 1))

    return PairedTest(
        mean=mean,
        wins=int((differences > 0).sum()),
        losses=int((differences < 0).sum()),
        p_value=p_value(0.0),
        corrected_p_value=p_value(overlap),
    )


def _percent_wrong(trees: Trees, test: Problem) -> float:
    return float(100 * np.mean(trees.predict(test.matrix, vote=True).argmax(axis=1) != test.target))


def _mean_seconds(work: Callable[[], object], repeats: int) -> float:
    work()  # loads the compiled code
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


def _sd(values: FloatArray) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else 0.0


def _average(runs: list[Run]) -> Reproduced:
    name, n_trees = runs[0].dataset, runs[0].n_trees
    full, ordered, size, reduced = np.array([(r.full, r.ordered, r.size, r.reduce_error) for r in runs]).T
    n_train, n_test = SPLIT_SIZES[name]
    overlap = 0.0 if name in GENERATED else n_test / n_train
    return Reproduced(
        full=full.mean(),
        ordered=ordered.mean(),
        size=size.mean(),
        reduce_error=reduced.mean(),
        full_sd=_sd(full),
        ordered_sd=_sd(ordered),
        size_sd=_sd(size),
        reduce_error_sd=_sd(reduced),
        runs=len(runs),
        fallbacks=sum(run.fallback is not None for run in runs),
        against_full=paired_test(full - ordered, overlap),
        against_reduce_error=paired_test(reduced - ordered, overlap),
        published=published_figures(name, n_trees),
    )


def _agreement(rows: dict[str, Reproduced], n_trees: int) -> Agreement:
    gaps = {name: row.ordered - row.published.ordered for name, row in rows.items()}
    return Agreement(
        n_datasets=len(rows),
        mean_gap=sum(gaps.values()) / len(rows),
        mean_absolute_gap=sum(map(abs, gaps.values())) / len(rows),
        ordered_beats_full=sum(row.ordered < row.full for row in rows.values()),
        mean_kept_share=sum(row.size for row in rows.values()) / len(rows) / n_trees,
        far_off=[name for name, gap in gaps.items() if abs(gap) > FAR_OFF],
    )

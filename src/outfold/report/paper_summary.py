"""The results of `outfold prune` and `outfold reproduce` as tables and sentences."""

from outfold.phrases import counted, listed, number, sentences
from outfold.report.summary import Rows, size_text
from outfold.schemas.paper import PairedTest, PruneResult, ReproduceResult

POOL_NAMES = {"full": "full pool", "pruned": "ordered and cut", "unpruned": "unpruned trees"}


def error_name(result: PruneResult) -> str:
    return "error" if result.metric == "error_rate" else result.metric


def error_text(result: PruneResult, error: float) -> str:
    return f"{error:.2%}" if result.metric == "error_rate" else number(error)


def prune_rows(result: PruneResult) -> Rows:
    error = error_name(result)
    rows = [
        [
            "ensemble",
            f"held-out {error}",
            f"training {error}",
            "trees",
            "leaves",
            "size",
            "one row",
            "in a batch",
        ]
    ]
    for key, pool in result.pools.items():
        errors = [error_text(result, value) for value in (pool.held_out_error, pool.training_error)]
        sizes = [number(pool.trees, 3), f"{pool.leaves:,.0f}", size_text(pool.bytes)]
        times = [f"{pool.latency_ms:.3f} ms", f"{pool.batch_us_per_row:.2f} µs/row"]
        rows.append([POOL_NAMES[key], *errors, *sizes, *times])
    return rows


def prune_sentence(result: PruneResult) -> str:
    full, pruned, unpruned = (error_text(result, result.pools[key].held_out_error) for key in POOL_NAMES)
    return (
        f"Over {counted(result.n_splits, 'split')}, ordering keeps {result.pools['pruned'].trees:.0f} of "
        f"{result.n_trees} trees on average. Their held-out {error_name(result)} is {pruned}, against {full} "
        f"for the full pool and {unpruned} for {result.n_trees} unpruned trees."
    )


def pool_sizes(result: ReproduceResult) -> list[str]:
    """Return the keys of the pool sizes, largest first."""
    return sorted(result.agreement, key=int, reverse=True)


def reproduce_rows(result: ReproduceResult) -> Rows:
    """Return Table 2: errors in percent, each with the published figure in brackets."""
    rows = [["dataset", "trees", "full (paper)", "ordered (paper)", "size (paper)", "reduce-error (paper)"]]
    for size in pool_sizes(result):
        for name, by_size in result.datasets.items():
            ours = by_size[size]
            fields = ("full", "ordered", "size", "reduce_error")
            rows.append(
                [name, size, *(f"{getattr(ours, f):.1f} ({getattr(ours.published, f):.1f})" for f in fields)]
            )
    return rows


def paired_test_rows(result: ReproduceResult) -> Rows:
    """Return the tests of ordering against the other two ensembles. A positive gain favours ordering."""

    def cells(test: PairedTest) -> list[str]:
        p_values = ["-" if p is None else f"{p:.2g}" for p in (test.p_value, test.corrected_p_value)]
        return [f"{test.mean:+z.2f}", f"{test.wins}-{test.losses}", *p_values]

    tests = ["won-lost", "p", "corrected p"]
    return [["dataset", "trees", "gain over full", *tests, "gain over reduce-error", *tests]] + [
        [name, size, *cells(by_size[size].against_full), *cells(by_size[size].against_reduce_error)]
        for size in pool_sizes(result)
        for name, by_size in result.datasets.items()
    ]


def timing_rows(result: ReproduceResult) -> Rows:
    """Return Table 3, in milliseconds. It is a header alone where nothing was timed."""
    rows = [["trees", "orientation ms (paper)", "reduce-error ms (paper)", "voting ms"]]
    for one in result.ordering_times.sizes if result.ordering_times else []:
        pairs = ((one.orientation, one.published_orientation), (one.reduce_error, one.published_reduce_error))
        times = [f"{number(1e3 * ours, 3)} ({number(1e3 * paper, 3)})" for ours, paper in pairs]
        rows.append([str(one.n_trees), *times, number(1e3 * one.voting, 3)])
    return rows


def reproduce_sentence(result: ReproduceResult) -> str:
    size = pool_sizes(result)[0]
    agreement = result.agreement[size]
    return sentences(
        f"With {size} trees, ordering beats the full pool on {agreement.ordered_beats_full} of "
        f"{counted(agreement.n_datasets, 'dataset')} and keeps {agreement.mean_kept_share:.0%} of the trees.",
        f"Its error differs from the published one by {agreement.mean_absolute_gap:.2f} points on average.",
        f"Far from the paper: {listed(agreement.far_off, 6)}." if agreement.far_off else "",
    )

"""Results of `outfold reproduce` and `outfold prune`."""

from typing import Literal

from pydantic import BaseModel


class Figures(BaseModel, frozen=True):
    """Half a row of the paper's Table 2: mean test errors in percent, and the mean number of trees kept."""

    full: float
    ordered: float
    size: float
    reduce_error: float
    full_sd: float
    ordered_sd: float
    reduce_error_sd: float


class PairedTest(BaseModel, frozen=True):
    """Another ensemble's error minus the ordered one's, in points: positive favours ordering.

    `p_value` is the paper's two-tailed paired t-test. `corrected_p_value` allows for runs that share rows
    (Nadeau and Bengio). Both are None where the differences do not vary.
    """

    mean: float
    wins: int
    losses: int
    p_value: float | None
    corrected_p_value: float | None


class Reproduced(Figures, frozen=True):
    size_sd: float
    runs: int
    fallbacks: int
    against_full: PairedTest
    against_reduce_error: PairedTest
    published: Figures


class Agreement(BaseModel, frozen=True):
    """One pool size over all datasets. Gaps are ordered errors minus the published ones, in points."""

    n_datasets: int
    mean_gap: float
    mean_absolute_gap: float
    ordered_beats_full: int
    mean_kept_share: float
    far_off: list[str]


class OrderingTime(BaseModel, frozen=True):
    """A column of Table 3: mean seconds to order a whole pool, given its votes, and to get those votes."""

    n_trees: int
    orientation: float
    reduce_error: float
    voting: float
    published_orientation: float
    published_reduce_error: float


class OrderingTimes(BaseModel, frozen=True):
    dataset: str
    repeats: int
    sizes: list[OrderingTime]


class ReproduceResult(BaseModel, frozen=True):
    """`datasets[name]` and `agreement` are keyed by pool size: "200" and "100"."""

    format_version: int = 1
    seed: int
    datasets: dict[str, dict[str, Reproduced]]
    agreement: dict[str, Agreement]
    ordering_times: OrderingTimes | None = None


class Curve(BaseModel, frozen=True):
    """Errors of the first 1, 2, 3... trees of an order."""

    held_out_error: list[float]
    training_error: list[float]


class PoolCost(BaseModel, frozen=True):
    """`latency_ms` is for one row alone, and `batch_us_per_row` for the held-out rows together."""

    held_out_error: float
    training_error: float
    trees: float
    leaves: float
    bytes: float
    latency_ms: float
    batch_us_per_row: float


class Walk(BaseModel, frozen=True):
    """The running sum of signatures from the origin: x along the reference vector, z along their mean."""

    x: list[float]
    y: list[float]
    z: list[float]


class PruneSplit(BaseModel, frozen=True):
    """What one held-out split measured. The fields are those of `PruneResult`."""

    metric: Literal["error_rate", "rmse"]
    curves: dict[str, Curve]
    pools: dict[str, PoolCost]
    walks: dict[str, Walk]
    fallback: str | None


class PruneResult(BaseModel, frozen=True):
    """Means over the held-out splits. An `error_rate` is a fraction.

    `curves` has "random", "reduce_error", "unpruned" (unpruned trees in random order) and, for classes,
    "orientation". `pools` has "full", "pruned" (ordered and cut) and "unpruned". `walks` has "random" and
    "orientation", from the first split, and is empty for numbers.
    """

    format_version: int = 1
    metric: Literal["error_rate", "rmse"]
    n_trees: int
    n_splits: int
    curves: dict[str, Curve]
    pools: dict[str, PoolCost]
    split_errors: dict[str, list[float]]
    walks: dict[str, Walk]
    fallbacks: list[str]

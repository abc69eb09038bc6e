"""The training table as the grower reads it: checked, and ranked once for all trees."""

from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, BoolArray, FloatArray, IntArray
from outfold.core.trees.compiled import inlined, read_only
from outfold.core.trees.ranks import Ranks, lay_out, rank_column
from outfold.core.trees.sorting import MAX_RANKS
from outfold.errors import InputError


class Training(NamedTuple):
    """A feature's `ranks` number its distinct values, which begin at `values[offsets[feature]]`.

    A blank ranks last. `target` is divided by `scale`, a power of two, so that no square overflows.
    """

    matrix: FloatArray
    ranks: Ranks
    values: FloatArray
    offsets: IntArray
    is_category: BoolArray
    target: FloatArray
    weights: FloatArray
    scale: float
    n_classes: int

    def unweighted(self) -> "Training":
        """For samples that are already drawn by weight."""
        return self._replace(weights=np.sign(self.weights))


def rank_table(
    matrix: FloatArray, n_levels: IntArray, target: AnyArray, n_classes: int, weights: FloatArray | None
) -> Training:
    matrix = read_only(matrix, np.float64)
    if matrix.ndim != 2 or 0 in matrix.shape or np.shape(n_levels) != matrix.shape[1:]:
        raise InputError(
            f"The matrix has shape {matrix.shape} and n_levels has shape {np.shape(n_levels)}. "
            "Pass at least one row and one feature, and a level count for each feature."
        )
    weights = checked_weights(weights, len(matrix))
    target = np.where(weights > 0, checked_target(target, len(matrix), n_classes), 0.0)
    ranks = np.empty(matrix.shape[::-1], dtype=np.uint32)
    distinct = []
    for feature, levels in enumerate(n_levels):
        values = rank_column(matrix[:, feature].copy(), ranks[feature])
        _check_values(feature, values, levels)
        distinct.append(values)
    offsets = np.cumsum([0, *map(len, distinct)], dtype=np.int64)
    scale = 1.0 if n_classes else power_of_two(target)
    is_category = np.asarray(n_levels) > 0
    return Training(
        matrix,
        lay_out(ranks, np.diff(offsets)),
        np.concatenate(distinct),
        offsets,
        is_category,
        target / scale,
        weights,
        scale,
        int(n_classes),
    )


@inlined
def count_ranks(training: Training, feature: int) -> int:
    return int(training.offsets[np.uintp(feature + 1)] - training.offsets[np.uintp(feature)])


def power_of_two(values: FloatArray) -> float:
    """Return the power of two just under the largest magnitude. Dividing by it rounds nothing."""
    return float(np.ldexp(0.5, np.frexp(np.abs(values).max())[1]))


def checked_target(target: AnyArray, n_rows: int, n_classes: int) -> FloatArray:
    numbers = np.asarray(target, dtype=np.float64)
    if numbers.shape != (n_rows,):
        raise InputError(f"The target has shape {numbers.shape} for {n_rows} rows. Pass one value a row.")
    valid = np.isin(numbers, np.arange(n_classes)) if n_classes else np.isfinite(numbers)
    if not valid.all():
        row = int(np.argmin(valid))
        wanted = f"class codes from 0 to {n_classes - 1}" if n_classes else "finite numbers"
        raise InputError(f"The target is {numbers[row]} in row {row}. Pass {wanted}.")
    return numbers


def checked_weights(weights: FloatArray | None, n_rows: int) -> FloatArray:
    """Return one weight a row, the largest from 1 to 2."""
    if weights is None:
        return np.ones(n_rows)
    weights = np.asarray(weights, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise InputError(f"The weights have shape {weights.shape} for {n_rows} rows. Pass one weight a row.")
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(np.argmin(valid))
        raise InputError(f"The weight is {weights[row]} in row {row}. Pass finite weights of 0 or more.")
    if not weights.any():
        raise InputError("Every weight is zero. Give at least one row a positive weight.")
    return weights / power_of_two(weights)


def check_count(name: str, value: object, lowest: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < lowest:
        raise InputError(f"{name} is {value!r}. Pass a whole number of {lowest} or more.")


def _check_values(feature: int, values: FloatArray, n_levels: int) -> None:
    if len(values) > MAX_RANKS:
        raise InputError(
            f"Feature {feature} has {len(values):,} distinct values, and trees take {MAX_RANKS:,}. Round it."
        )
    if n_levels > 0:
        stray = values[(values < -1) | (values >= n_levels) | (np.floor(values) < values)]
        if len(stray):
            raise InputError(
                f"Feature {feature} is a category of {n_levels} levels but holds {stray[0]}. "
                f"Pass codes from 0 to {n_levels - 1}, -1 for an unseen level, or NaN for a blank."
            )

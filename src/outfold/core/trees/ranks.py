"""Each cell's rank in its column, laid out so that reading a node's ranks seldom misses the cache."""

from typing import NamedTuple

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.core.trees.compiled import inlined
from outfold.core.trees.sorting import gather

BYTE_RANKS = 256
CACHE_BYTES = 2**22
BY_ROW_SIZE = 2048
TRANSPOSE_ROWS = 256


class Ranks(NamedTuple):
    """Three copies. A feature of few values is read from `narrow`, a quarter the size of `by_feature`.

    In a large table, nodes of up to `by_row_size` rows read `by_row`, where their subtree lies together.
    """

    by_feature: AnyArray
    narrow: AnyArray
    by_row: AnyArray
    by_row_size: int


def rank_column(column: FloatArray, ranks: AnyArray) -> FloatArray:
    """Fill `ranks` and return the distinct values. Blanks are set aside: one NaN slows a sort fivefold."""
    blank = np.isnan(column)
    if has_blank := blank.any():
        filled = np.flatnonzero(~blank)
        order = filled[column[filled].argsort()]
    else:
        order = column.argsort()
    ascending = column[order]
    is_new = np.ones(len(order), dtype=np.bool_)
    np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:])
    values = ascending[is_new]
    ranks[:] = len(values)
    ranks[order] = is_new.cumsum(dtype=np.uint32) - 1
    return np.append(values, np.nan) if has_blank else values


def lay_out(by_feature: AnyArray, n_ranks: IntArray) -> Ranks:
    n_features, n_rows = by_feature.shape
    is_large = n_rows * np.where(n_ranks <= BYTE_RANKS, 1, 4).sum() > CACHE_BYTES
    by_row = np.empty((n_rows if is_large else 0, n_features), dtype=np.uint32)
    for first in range(0, len(by_row), TRANSPOSE_ROWS):
        by_row[first : first + TRANSPOSE_ROWS] = by_feature[:, first : first + TRANSPOSE_ROWS].T
    return Ranks(by_feature, by_feature.astype(np.uint8), by_row, BY_ROW_SIZE if is_large else 0)


@inlined
def read_ranks(ranks: Ranks, feature: int, n_ranks: int, rows: AnyArray, found: AnyArray) -> None:
    if len(rows) <= ranks.by_row_size:
        gather(ranks.by_row[:, feature], rows, found)
    elif n_ranks <= BYTE_RANKS:
        gather(ranks.narrow[feature], rows, found)
    else:
        gather(ranks.by_feature[feature], rows, found)

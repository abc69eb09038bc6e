"""Turn a frame or an array into the matrix that trees read: numbers as floats, categories as codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from outfold.core.arrays import FloatArray, IntArray
from outfold.errors import InputError, near_match


@dataclass(frozen=True)
class TreeColumns:
    """`levels` holds the training levels of each category, by column position."""

    n_columns: int
    levels: dict[int, "pd.Index[Any]"]

    @classmethod
    def learn(cls, table: Any, categorical: Any = None) -> "TreeColumns":
        """A frame's text and categorical columns are categories, and so are those named in `categorical`."""
        is_frame = isinstance(table, pd.DataFrame)
        if not is_frame and categorical is None:
            return cls(_numbers(table).shape[1], {})
        frame = _as_frame(table)
        chosen = _positions(categorical, frame)
        for position, (name, dtype) in enumerate(frame.dtypes.items() if is_frame else ()):
            if dtype.kind in "mM" and position not in chosen:
                raise InputError(
                    f"Column {name!r} has the type {dtype}. Convert it to a number, such as days."
                )
            if not pd.api.types.is_numeric_dtype(dtype):
                chosen.add(position)
        levels = {position: _sorted_levels(frame.iloc[:, position]) for position in sorted(chosen)}
        return cls(frame.shape[1], levels)

    @property
    def n_levels(self) -> IntArray:
        counts = np.zeros(self.n_columns, dtype=np.int64)
        for position, levels in self.levels.items():
            counts[position] = max(len(levels), 1)
        return counts

    def encode(self, table: Any) -> FloatArray:
        """Return floats of shape (n_rows, n_columns): NaN for a blank, and -1 for a new level."""
        if self.levels:
            table = _as_frame(table).copy(deep=False)
            # The estimator reports a wrong number of columns, in scikit-learn's words.
            for position, levels in self.levels.items() if table.shape[1] == self.n_columns else ():
                column = table.iloc[:, position]
                codes = levels.get_indexer(pd.Index(column.to_numpy(object), dtype=object))
                table.isetitem(position, np.where(column.isna(), np.nan, codes))
        return _numbers(table)


def _numbers(table: Any) -> FloatArray:
    matrix: FloatArray = check_array(table, dtype=np.float64, order="C", ensure_all_finite=False)
    infinite = np.isinf(matrix)
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        name = table.columns[column] if isinstance(table, pd.DataFrame) else int(column)
        raise InputError(f"Column {name!r} is infinite in row {row}. Make it a finite number or a blank.")
    return matrix


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    dtype = object if isinstance(table, list | tuple) else None
    return pd.DataFrame(check_array(table, dtype=dtype, ensure_all_finite=False))


def _sorted_levels(column: "pd.Series[Any]") -> "pd.Index[Any]":
    levels: pd.Index[Any] = pd.Index(sorted(column.dropna().unique().tolist(), key=str), dtype=object)
    return levels


def _positions(categorical: Any, frame: pd.DataFrame) -> set[int]:
    """Read names, positions or a mask."""
    wanted = [] if categorical is None else np.atleast_1d(np.asarray(categorical, dtype=object)).tolist()
    names = list(frame.columns)
    if len(wanted) == len(names) and all(isinstance(item, bool | np.bool_) for item in wanted):
        return {position for position, flag in enumerate(wanted) if flag}
    positions = set()
    for item in wanted:
        if isinstance(item, str) and item in names:
            positions.add(names.index(item))
        elif isinstance(item, int | np.integer) and not isinstance(item, bool) and 0 <= item < len(names):
            positions.add(int(item))
        else:
            remedy = f"Pass names, positions from 0 to {len(names) - 1}, or a mask of {len(names)} flags."
            if isinstance(item, str):
                remedy = near_match(item, map(str, names))
            raise InputError(f"categorical_features holds {item!r}, which is no column. {remedy}")
    return positions

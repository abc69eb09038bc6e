"""Cells as text: what counts as blank, and how a message points at one.

Throughout this package a column's index holds its rows' positions among the data rows, from 0.
"""

import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold.core.arrays import AnyArray, BoolArray, IntArray
from outfold.errors import cell
from outfold.tables.names import shortened

Column: TypeAlias = "pd.Series[Any]"

_BLOCK_ROWS = 1 << 15
_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
BLANKS = frozenset({"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"}).union(
    _SPREADSHEET_ERRORS
)
# Among numbers or dates these mean a blank, in any case. Among words they are words like any other.
PLACEHOLDERS = ["none", "na", "n/a", "n.a.", "nan", "null", "missing", "unknown", "-", "--", "–", "—", "."]


class Distinct(NamedTuple):
    """A column as its distinct tidy texts, and each row's position among them; -1 is a blank."""

    codes: IntArray
    texts: Column
    untouched: bool = False
    """Whether the column was tidy text to begin with."""

    def spread(self, values: AnyArray, blank: object) -> AnyArray:
        """Turn one value a distinct text into one value a row."""
        return np.append(values, np.array([blank], dtype=values.dtype))[self.codes]

    def renamed(self, texts: Column) -> "Distinct":
        """Replace the texts one for one, merging those that become equal or blank."""
        codes, merged = pd.factorize(texts)
        return Distinct(self.spread(codes, -1), pd.Series(merged, dtype="str"))

    def without_placeholders(self) -> "Distinct":
        placeholders = self.texts.str.lower().isin(PLACEHOLDERS)
        return self.renamed(self.texts.mask(placeholders)) if placeholders.any() else self

    def counts(self) -> IntArray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def column(self, like: Column) -> Column:
        """Return the rows as text. `like` is the column that they came from."""
        if self.untouched:
            return like
        return pd.Series(self.texts.array.take(self.codes, allow_fill=True), index=like.index, name=like.name)


def tidy_text(value: object) -> str:
    """Spell a value one way: 3.0 as 3, accents composed, spaces single and none at the ends."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(unicodedata.normalize("NFC", str(value)).replace("\0", "").replace("\ufeff", "").split())


def distinct(column: Column) -> Distinct:
    if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        as_text = column.astype(object).map(tidy_text, na_action="ignore").astype("str")
        return distinct(as_text)._replace(untouched=False)
    codes, values = pd.factorize(column)
    if isinstance(values.dtype, pd.StringDtype):
        found = texts = pd.Series(values, dtype="str")
        # Most text is tidy already, and a million identifiers should not pass through Python.
        untidy = found.str.contains(r"[^ -~]|^ | $|  ")
        if untidy.any():
            texts = found.mask(untidy, found[untidy].map(tidy_text))
        elif not found.isin(BLANKS).any():
            return Distinct(codes, found, untouched=column.dtype == found.dtype)
    else:
        texts = pd.Series([tidy_text(value) for value in values], dtype="str")
    return Distinct(codes, texts).renamed(texts.mask(texts.isin(BLANKS)))


def native(column: Column) -> Column:
    """Give a column of Python objects or pandas categories the type of its values, if they share one."""
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype) or (
        isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "biufMm"
    ):
        column = column.astype(object)
    if column.dtype != object:
        return column
    held = pd.api.types.infer_dtype(column.dropna())
    if held == "string":
        return column.astype("str")
    if held == "boolean":
        return column.astype("boolean")
    if held in ("integer", "floating", "mixed-integer-float", "decimal"):
        numbers = column.infer_objects()
        return column.where(column.notna(), np.nan).astype(float) if numbers.dtype == object else numbers
    return column


def sample_of(column: Column) -> Column:
    """Return about a thousand cells from all over a column. Slices, because picking rows would copy it."""
    if len(column) <= 1000:
        return column
    return pd.concat(
        [column.iloc[start : start + 200] for start in np.linspace(0, len(column) - 200, 5, dtype=int)]
    )


def blocks(values: AnyArray) -> Iterator[AnyArray]:
    """Cut a long array so that what is computed from it stays in the cache, and a search can stop early."""
    return (values[start : start + _BLOCK_ROWS] for start in range(0, len(values), _BLOCK_ROWS))


def is_text(column: Column) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def cast_text(texts: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> AnyArray | None:
    """Convert every cell as it stands, if all allow it."""
    try:
        # Arrow words an error for every bad cell, so a column of words must fail on a few of them.
        texts[:200].cast(kind)
        return np.asarray(texts.cast(kind).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def holds(column: Column, characters: str) -> bool:
    """Whether any cell has one of these ASCII characters. The joined bytes mostly rule it out at once."""
    texts = column.astype("str")
    joined = map(_joined_bytes, pa.chunked_array(pa.array(texts)).chunks)
    if not any(byte in data for data in joined for byte in characters.encode()):
        return False
    # Arrow may keep bytes under a null.
    return bool(texts.str.contains(f"[{characters}]").any())


def _joined_bytes(texts: pa.LargeStringArray) -> bytes:
    if not len(texts):
        return b""
    _, offsets, data = texts.buffers()
    first, last = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return bytes(data[first:last])


def rows_named(column: Column, where: BoolArray) -> str:
    """Name rows as a user counts them: from 1, below the header."""
    rows = column.index[where]
    named = shortened([str(row + 1) for row in rows[:5]])
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"data row{'s' * (len(rows) > 1)} {named}{more}"


def culprit(column: Column, where: BoolArray) -> str:
    """Begin a message with the first cell that `where` marks."""
    first = int(np.argmax(where))
    others = int(where.sum()) - 1
    more = f" (and {others:,} more such cell{'s' * (others > 1)})" if others else ""
    return (
        f"Column {column.name!r} holds {cell(column.iloc[first])} in data row {column.index[first] + 1}{more}"
    )

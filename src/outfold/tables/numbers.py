"""Numbers from text, as spreadsheets and people write them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.core.arrays import AnyArray, BoolArray, FloatArray
from outfold.errors import InputError
from outfold.tables.cells import BLANKS, Column, culprit, distinct, is_text
from outfold.tables.dialect import (
    ANY_NUMBER,
    EITHER_MARK,
    NUMBER,
    Dialect,
    Spelling,
    bare_numbers,
    shown_decimal,
)

_INFINITY = r"(?i)[-+]?inf(?:inity)?"
_FRACTION = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")
_DECIMAL_POINTS = Spelling(r"[^,]*", "point")


class Parsed(NamedTuple):
    """One value a row, blank where the cell is blank or `failed`."""

    values: AnyArray
    failed: BoolArray
    spelling: Spelling | None = None


def parse_numbers(column: Column, dialect: Dialect, known: Spelling | None = None) -> Parsed:
    """Read a column as float64. `known` is the spelling that training met."""
    values = plain_numbers(column)
    if values is None:
        return _written_numbers(column, dialect, known)
    return Parsed(values, np.zeros(len(values), dtype=bool), None if all_whole(values) else _DECIMAL_POINTS)


def all_whole(values: FloatArray) -> bool:
    return not any((np.floor(part) < part).any() for part in (values[:100], values))


def has_leading_zeros(column: Column) -> bool:
    """Whether a column of whole numbers holds codes, such as 00501."""
    if not is_text(column):
        return False
    text = pa.array(column.astype("str"))
    # Only text that sorts below 1 and has a second character can be such a code.
    suspects = text.filter(pc.and_(pc.less(text, "1"), pc.greater(pc.binary_length(text), 1)))
    return bool(pc.any(pc.match_substring_regex(suspects, r"^\s*0\d+\s*$")).as_py())


def refuse_infinity(column: Column, values: FloatArray) -> None:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{culprit(column, infinite)}, which is infinite. Correct the cell or leave it blank."
        )


def plain_numbers(column: Column) -> FloatArray | None:
    """The fast path: real numbers, or text that is a number as it stands and in only one way."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype.kind == "m":
        return plain_numbers(column.dt.total_seconds())
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    head = column.iloc[:200].dropna().tolist()
    values = _cast(column) if BLANKS.isdisjoint(head) else None
    if values is None:
        values = _cast(column.mask(column.isin(BLANKS)))
    if values is None or any(
        _FRACTION.fullmatch(text) and not re.fullmatch(EITHER_MARK, text) for text in head
    ):
        return values
    return None if column.str.contains(".", regex=False).any() else values


def _cast(texts: Column) -> FloatArray | None:
    try:
        # Arrow words an error for every bad cell, so a column of words must fail on a few of them.
        pa.array(texts.iloc[:200]).cast(pa.float64())
        return np.asarray(pa.array(texts).cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _written_numbers(column: Column, dialect: Dialect, known: Spelling | None) -> Parsed:
    cells = distinct(column).without_placeholders()
    bare = bare_numbers(cells.texts)
    doubtful = bare.str.fullmatch(EITHER_MARK)
    numeric = bare.str.fullmatch(ANY_NUMBER)
    mark = shown_decimal(bare[numeric])
    if mark is None and doubtful.any() and 2 * numeric.sum() > len(bare):
        mark = dialect.decimal(column.name) or (known.reading_of(bare[doubtful]) if known else None)
        if mark is None and (dialect.semicolons or bare[doubtful].str.contains(",").any()):
            raise InputError(
                f"{culprit(column, cells.spread(doubtful.to_numpy(), False))}, where the mark may set off "
                "decimals or thousands. Give --decimal point or --decimal comma."
            )
    mark = mark or "point"
    readable = bare.str.fullmatch(NUMBER[mark]) | bare.str.fullmatch(_INFINITY)
    percent = cells.texts.str.endswith("%")
    if percent.any():
        # Beside 12%, a bare 12 may be 12 or 0.12. Zero is zero either way.
        readable &= (percent == (2 * percent.sum() > len(bare))) | bare.str.fullmatch("[0.,]+")
        readable &= ~(percent & bare.str.contains("[a-zA-Z]"))
    plain = bare.where(readable).str.replace("," if mark == "point" else ".", "", regex=False)
    # Moving the point in the text gives exactly the float that 0.123 would; dividing may not.
    plain = plain.mask(percent, plain + "e-2")
    values = pa.array(plain.str.replace(",", ".")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    marks = "".join(sign for sign in ".," if bare.str.contains(sign, regex=False).any())
    return Parsed(
        cells.spread(values, np.nan),
        cells.spread(~readable.to_numpy(), False),
        Spelling(rf"[-+\d{marks}]+", mark, bool(percent.any())),
    )

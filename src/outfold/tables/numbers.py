"""Numbers from text, as spreadsheets and people write them."""

import re
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.core.arrays import AnyArray, BoolArray, FloatArray
from outfold.errors import InputError
from outfold.tables.cells import BLANKS, Column, blocks, cast_text, culprit, distinct, holds, is_text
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
_DECIMAL_COMMAS = Spelling(r"[-+\d,]+", "comma")


class Parsed(NamedTuple):
    """One value a row, blank where the cell is blank or `failed`."""

    values: AnyArray
    failed: BoolArray
    spelling: Spelling | None = None


def parse_numbers(column: Column, dialect: Dialect, known: Spelling | None = None) -> Parsed:
    """Read a column as float64. `known` is the spelling that training met."""
    none_failed = np.zeros(len(column), dtype=bool)
    if (values := plain_numbers(column)) is not None:
        return Parsed(values, none_failed, None if all_whole(values) else _DECIMAL_POINTS)
    if (values := _plain_with_commas(column)) is not None:
        return Parsed(values, none_failed, _DECIMAL_COMMAS)
    return _written_numbers(column, dialect, known)


def all_whole(values: FloatArray) -> bool:
    return not any((np.floor(part) < part).any() for part in blocks(values))


def has_leading_zeros(column: Column, parsed: Parsed) -> bool:
    """Whether whole numbers are codes, such as 00501."""
    if not is_text(column) or (parsed.spelling and not all_whole(parsed.values)):
        return False
    text = pa.array(column.astype("str"))
    lengths = pc.binary_length(text)
    # No cell is padded if all together are as short as can be. 1e9 and inf are shorter still.
    if not holds(column, "eEfF") and pc.sum(lengths).as_py() == _least_characters(parsed.values):
        return False
    # Only text that sorts below 1 and has a second character can be such a code.
    suspects = text.filter(pc.and_(pc.less(text, "1"), pc.greater(lengths, 1)))
    return bool(pc.any(pc.match_substring_regex(suspects, r"^\s*0\d+\s*$")).as_py())


def _least_characters(whole: FloatArray) -> int:
    """Count the minus signs, and the digits up to the 16 that a float is sure to keep."""
    n_signs = np.count_nonzero(whole < 0)
    sizes = np.abs(whole) if n_signs else whole
    reaching = (np.count_nonzero(sizes >= least) for least in (0, *10.0 ** np.arange(1, 16)))
    return int(n_signs + sum(takewhile(bool, reaching)))


def plainly_fractions(texts: list[str]) -> bool:
    """Whether cells are numbers as they stand, and one of them settles that points set off decimals."""
    values = cast_text(pa.array(filter(None, texts), pa.string()), pa.float64())
    return values is not None and not all_whole(values) and any(map(_settles_point, texts))


def _settles_point(text: str) -> bool:
    return bool(_FRACTION.fullmatch(text)) and not re.fullmatch(EITHER_MARK, text)


def refuse_infinity(column: Column, values: FloatArray) -> None:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{culprit(column, infinite)}, which is infinite. Correct the cell or leave it blank."
        )


def plain_numbers(column: Column) -> FloatArray | None:
    """The fast path: real numbers, or text that is a number as it stands and in only one way."""
    if column.dtype == pd.ArrowDtype(pa.float64()):
        # Without nulls the pieces are joined by plain copies, in a third of the time.
        return np.asarray(pa.array(column).fill_null(np.nan))
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype.kind == "m":
        return plain_numbers(column.dt.total_seconds())
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    head = column.iloc[:200].dropna().tolist()
    values = _cast(pa.array(column), head)
    if values is None or any(map(_settles_point, head)):
        return values
    return None if holds(column, ".") else values


def _plain_with_commas(column: Column) -> FloatArray | None:
    """The fast path for 12,5: no points anywhere, and an early cell that cannot be thousands."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    head = column.iloc[:200].dropna().tolist()
    if not any(_settles_point(text.replace(",", ".")) for text in head) or holds(column, "."):
        return None
    # Replacing in the joined bytes is many times as fast as replacing cell by cell.
    texts = pa.concat_arrays(pa.chunked_array(pa.array(column)).chunks)
    nulls, offsets, data = texts.buffers()
    pointed = pa.py_buffer(bytes(data).replace(b",", b"."))
    return _cast(pa.Array.from_buffers(texts.type, len(texts), [nulls, offsets, pointed]), head)


def _cast(texts: pa.Array | pa.ChunkedArray, head: list[str]) -> FloatArray | None:
    if BLANKS.isdisjoint(head) and (values := cast_text(texts, pa.float64())) is not None:
        return values
    if cast_text(_without_blanks(texts[:200]), pa.float64()) is None:
        return None
    return cast_text(_without_blanks(texts), pa.float64())


def _without_blanks(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.if_else(pc.is_in(texts, pa.array(BLANKS)), None, texts)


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

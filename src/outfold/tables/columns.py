"""One column's type: found once from its cells, then applied and never guessed again."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from outfold.errors import InputError
from outfold.tables.categories import merge_cases
from outfold.tables.cells import BLANKS, PLACEHOLDERS, Column, culprit, distinct, is_text, native, sample_of
from outfold.tables.dates import DATE_WORDS, look_like_dates, parse_dates
from outfold.tables.dialect import ANY_NUMBER, Dialect, Spelling, bare_numbers
from outfold.tables.numbers import Parsed, all_whole, has_leading_zeros, parse_numbers, plain_numbers

Kind = Literal["number", "category", "date"]

# A scale such as 1, 2, 3, 4+ is a category. With more values than this, the words are the mistake.
_MOST_STEPS = 12
_NEARLY_ALL = 0.9
# How the dates, numbers and blanks that begin with a letter begin.
_MORE_THAN_WORDS = {text[:3].lower() for text in (*DATE_WORDS, *BLANKS, *PLACEHOLDERS, "inf")}
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,][^\d]{0,9})")


class Typed(NamedTuple):
    """`values` are float64, text or timestamps."""

    kind: Kind
    values: Column
    spelling: Spelling | None = None
    doubt: str = ""
    """For a category that is mostly numbers or dates: the cell that kept it from being read so."""
    spoiled: bool = False
    """Whether that cell is more likely a mistake than a level."""
    levels: tuple[str, ...] = ()
    merged_cases: bool = False


def infer(column: Column, dialect: Dialect) -> Typed:
    """Find a column's type from all of its cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return as_category(column)
    column = native(column)
    kind = _likely_kind(column)
    if kind == "category":
        return _with_unit_doubt(as_category(column))
    parsed = _parse(column, kind, dialect, None)
    if parsed.failed.any():
        read = parsed.values[~np.isnan(parsed.values)]
        nearly_all = parsed.failed.sum() <= max(1, (1 - _NEARLY_ALL) * len(read))
        return as_category(column)._replace(
            doubt=_complaint(column, kind, parsed),
            spoiled=bool(nearly_all)
            and (kind == "date" or not all_whole(read) or len(set(read)) > _MOST_STEPS),
        )
    if kind == "number" and has_leading_zeros(column, parsed):
        return as_category(column)
    return Typed(kind, pd.Series(parsed.values, column.index, name=column.name, copy=False), parsed.spelling)


def infer_feature(column: Column, dialect: Dialect) -> Typed:
    """Like `infer`, but one mistyped cell may not turn a column of numbers into categories."""
    typed = infer(column, dialect)
    if typed.spoiled:
        raise InputError(f"{typed.doubt}. Correct it, or name the column in --categories or in --drop.")
    return typed


def as_category(column: Column) -> Typed:
    if isinstance(column.dtype, pd.StringDtype):
        # Levels that need no tidying spare the rows their codes, which are half of the work.
        levels = distinct(pd.Series(column.unique()))
        if levels.untouched and merge_cases(levels) is levels:
            return Typed("category", column, levels=tuple(levels.texts.tolist()))
        # `unique` and `factorize` both go by first appearance, so the levels need not be tidied again.
        cells = levels._replace(codes=levels.codes[pd.factorize(column, use_na_sentinel=False)[0]])
    else:
        cells = distinct(column)
    merged = merge_cases(cells)
    return Typed(
        "category",
        merged.column(column),
        levels=tuple(merged.texts.tolist()),
        merged_cases=len(merged.texts) < len(cells.texts),
    )


def convert(
    column: Column, kind: Kind, dialect: Dialect, known: Spelling | None = None, takes_percent: bool = True
) -> Column:
    """Read a column that must hold numbers, or dates."""
    parsed = _parse(native(column), kind, dialect, known)
    if parsed.failed.any():
        raise InputError(f"{_complaint(column, kind, parsed)}. Correct the cell or leave it blank.")
    if parsed.spelling and parsed.spelling.percent and not takes_percent:
        raise InputError(
            f"{culprit(column, column.astype('str').str.contains('%').to_numpy())}, but training met plain "
            "numbers there, not shares. Remove the percent sign."
        )
    return pd.Series(parsed.values, column.index, name=column.name, copy=False)


def _parse(column: Column, kind: Kind, dialect: Dialect, known: Spelling | None) -> Parsed:
    return (parse_dates if kind == "date" else parse_numbers)(column, dialect, known)


def _complaint(column: Column, kind: Kind, parsed: Parsed) -> str:
    order = f"{parsed.spelling.reading} " if kind == "date" and parsed.spelling else ""
    return f"{culprit(column, parsed.failed)}, which is not a {order}{kind}"


def _with_unit_doubt(category: Typed) -> Typed:
    """Amounts written 12.5 kg must not pass for categories, or for identifiers."""
    if len(category.levels) <= _MOST_STEPS or not (first := _WITH_UNIT.fullmatch(category.levels[0])):
        return category
    if not all((other := _WITH_UNIT.fullmatch(text)) and other[1] == first[1] for text in category.levels):
        return category
    where = culprit(category.values, category.values.notna().to_numpy())
    return category._replace(doubt=f"{where}, which is a number with a unit", spoiled=True)


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value[:1].isalpha() and value[:3].lower() not in _MORE_THAN_WORDS


def _likely_kind(column: Column) -> Kind:
    """Judge by most cells of a sample. Parsing then checks every cell."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return "date"
    if not is_text(column):
        return "number" if column.dtype.kind in "iufm" else "category"
    sample = sample_of(column)
    if 2 * sum(map(_is_word, sample.tolist())) > len(sample):
        return "category"
    if (numbers := plain_numbers(sample)) is not None and not np.isnan(numbers).all():
        return "number"
    cells = distinct(sample).without_placeholders()
    if 2 * cells.counts().sum() < len(sample):
        cells = distinct(column).without_placeholders()
    if cells.texts.empty:
        return "category" if len(distinct(column).texts) else "number"
    counts = cells.counts()
    numeric = bare_numbers(cells.texts).str.fullmatch(ANY_NUMBER)
    if 2 * counts[numeric].sum() > counts.sum():
        return "number"
    return "date" if 2 * counts[look_like_dates(cells.texts)].sum() > counts.sum() else "category"

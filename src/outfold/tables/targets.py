"""The target column: which task it poses, and its values as floats or class codes."""

from typing import Any

import numpy as np
import pandas as pd

from outfold import limits
from outfold.core.arrays import AnyArray, BoolArray, FloatArray, IntArray
from outfold.errors import InputError, cell
from outfold.schemas.table import Task
from outfold.tables.categories import Levels
from outfold.tables.cells import Column, culprit, distinct, is_text, native, tidy_text
from outfold.tables.columns import Typed, convert, infer
from outfold.tables.dialect import Dialect
from outfold.tables.names import shortened
from outfold.tables.numbers import all_whole, refuse_infinity

_HANDFUL = 10


def blank_targets(column: Column, typed: Typed | None) -> BoolArray:
    """Among numbers a dash or `None` is a blank too. `typed` is None where numbers are said to be classes."""
    if typed and typed.kind == "number":
        return typed.values.isna().to_numpy()
    return distinct(column).codes < 0


def learn_target(
    column: Column, task: Task | None, dialect: Dialect, typed: Typed | None
) -> tuple[AnyArray, tuple[Any, ...]]:
    """Return the target and its sorted classes, none for regression.

    The column holds no blanks. `typed` is the column as `infer` reads it, if that is at hand.
    """
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    column = native(column)
    typed = typed if typed and not declared else infer(column, dialect)
    if typed.kind == "date" and task != "classification":
        raise InputError(f"The target {column.name!r} holds dates. Predict a number, such as days elapsed.")
    if typed.spoiled and task is None and not declared:
        raise InputError(f"{typed.doubt}. Correct it, or give --task classification.")
    if task == "regression" or typed.kind == "number":
        values = typed.values.to_numpy() if typed.kind == "number" else numeric_target(column, dialect)
        refuse_infinity(column, values)
        _refuse_constant(column, values)
        if (task or ("classification" if declared else _task_of(column, values))) == "regression":
            return values, ()
        if not np.isnan(values).any():
            codes, numbers = pd.factorize(values, sort=True)
            _refuse_many_classes(column, len(numbers))
            return codes, _numeric_labels(column, codes, numbers)
    cells = distinct(column)
    _refuse_constant(column, cells.codes)
    _refuse_many_classes(column, len(cells.texts))
    texts = sorted(cells.texts)
    codes = cells.spread(Levels(tuple(texts)).codes(cells.texts), -1)
    return codes, (False, True) if texts == ["False", "True"] else tuple(texts)


def numeric_target(column: Column, dialect: Dialect) -> FloatArray:
    values: FloatArray = convert(column, "number", dialect).to_numpy()
    refuse_infinity(column, values)
    return values


def known_classes(column: Column, classes: tuple[Any, ...]) -> IntArray:
    """Return each label's position in the classes that training met."""
    cells = distinct(column)
    codes = cells.spread(Levels(tuple(map(tidy_text, classes))).codes(cells.texts), -1)
    if (codes < 0).any():
        raise InputError(
            f"{culprit(column, codes < 0)}, which is none of the model's classes "
            f"({shortened([cell(label) for label in classes])}). Correct the label or remove the row."
        )
    return codes


def blank_spellings(blanks: Column) -> list[str]:
    """Return the words that were read as a blank, since NA may also be somebody's class."""
    return sorted({tidy_text(value) for value in blanks.dropna().unique()} - {""})


def _task_of(column: Column, values: FloatArray) -> Task:
    if len(np.unique(values[:1000])) > _HANDFUL:
        return "regression"
    n_values = len(pd.unique(values))
    if n_values == 2:
        return "classification"
    if n_values <= _HANDFUL and all_whole(values):
        raise InputError(
            f"The target {column.name!r} holds {n_values} distinct whole numbers, which may be classes or "
            "amounts. Give --task classification or --task regression."
        )
    return "regression"


def _numeric_labels(column: Column, codes: IntArray, numbers: FloatArray) -> tuple[Any, ...]:
    """Labels written 1 come back as 1, and labels written 1.0 as 1.0."""
    examples = column.iloc[np.unique(codes, return_index=True)[1]]
    if not is_text(column):
        return tuple(examples.tolist()) if column.dtype.kind in "iuf" else tuple(numbers.tolist())
    whole = all_whole(numbers) and not examples.astype("str").str.contains(r"[.,]0+\s*$").all()
    return tuple(int(number) if whole else float(number) for number in numbers)


def _refuse_constant(column: Column, values: AnyArray) -> None:
    if (values == values[0]).all():
        raise InputError(
            f"The target {column.name!r} is constant: {cell(column.iloc[0])} in every labelled row. "
            "Name another column with --target."
        )


def _refuse_many_classes(column: Column, n_classes: int) -> None:
    if n_classes > limits.MAX_CLASSES:
        raise InputError(
            f"The target {column.name!r} has {n_classes:,} classes; the limit is {limits.MAX_CLASSES:,}. "
            "Merge rare ones, or give --task regression if they are amounts."
        )

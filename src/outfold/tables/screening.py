"""Columns that cannot help a model: empty, constant or identifiers. The target is not consulted."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from outfold.core.arrays import FloatArray
from outfold.schemas.notice import Notice
from outfold.tables.columns import Typed
from outfold.tables.names import is_unnamed, listed
from outfold.tables.numbers import all_whole

_REASONS = {
    "empty_columns": "Left out as empty: {}.",
    "constant_columns": "Left out as constant: {}.",
    "identifier_columns": "Left out as row numbers, identifiers or free text: {}. --keep overrides this.",
}
_RECORD = (
    "row|record|sample|case|serial|order|invoice|ticket|account|customer|patient|subject|phone|obs|s|sl|sr"
)
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id( .*)?|index|idx|key|row|row ?names?|level 0"
    rf"|(({_RECORD}) ?)?(no|nr|num|number|#|id)"
)
# In fewer rows, distinct values are no sign of anything.
_LEAST_ROWS = 20


def screen(columns: Mapping[str, Typed], keep: Collection[str]) -> tuple[dict[str, Typed], list[Notice]]:
    """Return the columns worth using, and notices that name the others."""
    reasons = {name: _reason(name, column, name in keep) for name, column in columns.items()}
    useful = [name for name, reason in reasons.items() if reason is None]
    counters = [name for name in useful if name not in keep and _counts_rows(columns[name])]
    # If nothing else is left, 1, 2, 3 is the variable under study.
    if len(counters) < len(useful):
        reasons.update(dict.fromkeys(counters, "identifier_columns"))
    notices = [
        Notice(code=code, text=text.format(listed(names, 30)))
        for code, text in _REASONS.items()
        if (names := [name for name, reason in reasons.items() if reason == code])
    ]
    return {name: columns[name] for name, reason in reasons.items() if reason is None}, notices


def named_like_identifier(name: str) -> bool:
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return _IDENTIFIER_NAME.fullmatch(" ".join(words)) is not None


def _reason(name: str, column: Typed, kept: bool) -> str | None:
    values = column.values
    # A blank counts as a value: a column of `x` and blanks is a flag.
    if (
        len(column.levels) < 2
        and values.iloc[:1000].nunique(dropna=False) == 1
        and values.nunique(dropna=False) == 1
    ):
        return "empty_columns" if values.isna().all() else "constant_columns"
    return "identifier_columns" if not kept and _is_identifier(name, column) else None


def _is_identifier(name: str, column: Typed) -> bool:
    values = column.values
    if column.kind == "date":
        return False
    named = named_like_identifier(name)
    if column.kind == "number" and not ((named or is_unnamed(name)) and all_whole(values.to_numpy())):
        return False
    share = (len(column.levels) or _n_distinct(values.to_numpy())) / len(values)
    if len(values) < _LEAST_ROWS:
        return share == 1 and (named or is_unnamed(name))
    return share > (0.4 if named else 0.9)


def _n_distinct(numbers: FloatArray) -> int:
    """Sorting is several times as fast as hashing, and row numbers come sorted."""
    ordered = numbers if (numbers[1:] >= numbers[:-1]).all() else np.sort(numbers)
    return 1 + int(np.count_nonzero(ordered[1:] > ordered[:-1]))


def _counts_rows(column: Typed) -> bool:
    if column.kind != "number" or len(column.values) < _LEAST_ROWS:
        return False
    values, places = column.values.to_numpy(), column.values.index
    start = values[0] - places[0]
    return bool(start in (0, 1) and np.array_equal(values - start, places))

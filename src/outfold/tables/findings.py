"""What the data says before any fit: leaks, duplicates, rare classes and doubtful columns."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from outfold.core.arrays import AnyArray, FloatArray, IntArray
from outfold.errors import cell
from outfold.schemas.notice import Notice
from outfold.tables.cells import blocks
from outfold.tables.columns import Typed
from outfold.tables.names import listed, shortened
from outfold.tables.numbers import all_whole
from outfold.tables.screening import named_like_identifier
from outfold.tables.table import Table
from outfold.tables.threads import side_by_side

_SAMPLE_ROWS = 3000
_LEAK_SHARE_LEFT = 0.025
_MANY_DUPLICATES = 0.05
_RARE_ROWS = 10
_DATE_NAME = re.compile(r"(?i)date|day\b")
_SERIALS = (25_569, 55_000)  # 1970 to 2050
_RECENT_SERIALS = (36_526, 49_309)  # 2000 to 2034


def findings(table: Table, columns: Mapping[str, Typed]) -> list[Notice]:
    checks = [_leaks(table), _duplicates(table), _doubtful_classes(table), _doubtful_columns(table, columns)]
    return [notice for found in side_by_side(list, checks, len(table.target)) for notice in found]


def _leaks(table: Table) -> Iterator[Notice]:
    """Sort the rows by each column: if neighbours then agree on the target, the column predicts it."""
    rows = _shuffled_sample(table)
    target = table.target[rows]
    if table.classes:
        counts = np.bincount(target)
        by_chance = len(rows) - (counts**2).sum() / len(rows)
    else:
        target = pd.Series(target).rank().to_numpy()
        by_chance = 2 * target.var() * len(rows)

    def disagreement(order: IntArray) -> float:
        steps = np.diff(target[order])
        return float(np.count_nonzero(steps) if table.classes else (steps**2).sum())

    least = disagreement(np.argsort(target))
    # With a handful of rows, or of rows outside one class, some column would do it by luck.
    if len(rows) - np.unique(target, return_counts=True)[1].max() < 15 or by_chance < 2 * least:
        return
    leaks = [
        str(name)
        for name, column in table.frame.iloc[rows].items()
        if disagreement(np.argsort(pd.factorize(column, sort=True)[0], kind="stable")) - least
        <= _LEAK_SHARE_LEFT * (by_chance - least)
    ]
    if leaks:
        text = (
            f"{listed(leaks)} alone predicts {table.target_name!r} almost perfectly. If that is not known "
            "at prediction time, the scores flatter: leave it out with --drop."
        )
        yield Notice(code="target_leak", text=text, warning=True)


def _shuffled_sample(table: Table) -> IntArray:
    """Draw alike from each class, so that a rare one is not missed."""
    rng = np.random.default_rng(0)
    strata = [np.flatnonzero(table.target == code) for code in range(len(table.classes))]
    strata = strata or [np.arange(len(table.target))]
    most = max(_SAMPLE_ROWS // len(strata), 20)
    return rng.permutation(np.concatenate([rng.choice(rows, min(len(rows), most), False) for rows in strata]))


def _duplicates(table: Table) -> Iterator[Notice]:
    n_rows = len(table.target)
    hashes: AnyArray = pd.util.hash_array(table.target)
    n_copies = 0
    # Numbers hash fastest, and tell the most rows apart.
    names = sorted(table.frame.columns, key=lambda name: table.frame[name].dtype.kind != "f")
    for done, name in enumerate(names, start=1):
        hashes *= np.uint64(1_000_003)
        hashes += pd.util.hash_pandas_object(table.frame[name], index=False).to_numpy()
        # More columns can only tell more rows apart, so most tables are cleared after a few.
        if done in (1, 4, 16, table.frame.shape[1]):
            ordered = np.sort(hashes)
            n_copies = int(np.count_nonzero(ordered[1:] == ordered[:-1]))
            if n_copies < _MANY_DUPLICATES * n_rows:
                return
    text = (
        f"{n_copies:,} of {n_rows:,} rows repeat another row in every feature and the target. Copies on both "
        "sides of a fold flatter flexible models: remove them, or tie them with --group, unless they are "
        "separate cases."
    )
    yield Notice(code="duplicate_rows", text=text, warning=True)


def _doubtful_classes(table: Table) -> Iterator[Notice]:
    if not table.classes:
        return
    counts = zip(table.classes, np.bincount(table.target), strict=True)
    if rare := [
        f"{cell(label)} ({count} row{'s' * int(count > 1)})" for label, count in counts if count < _RARE_ROWS
    ]:
        text = f"Rare classes, which some fits will barely see: {shortened(rare)}. Merge them or add rows."
        yield Notice(code="rare_classes", text=text, warning=True)
    labels = pd.Series([str(label) for label in table.classes])
    alike = labels[labels.str.casefold().str.rstrip(".").duplicated(keep=False)]
    if len(alike):
        text = (
            f"Labels that differ only in case or a full stop are separate classes: "
            f"{shortened([cell(label) for label in alike])}. Spell them alike if they mean the same."
        )
        yield Notice(code="similar_classes", text=text)


def _like_day_numbers(name: str, values: FloatArray) -> bool:
    """Without a telling name the sign must be stronger: whole numbers, all of them recent days."""
    named = _DATE_NAME.search(name)
    first, last = _SERIALS if named else _RECENT_SERIALS
    if any(((some < first) | (some > last)).any() for some in blocks(values)):
        return False
    return bool(named) or all_whole(values)


def _doubtful_columns(table: Table, columns: Mapping[str, Typed]) -> Iterator[Notice]:
    for name, column in columns.items():
        if column.doubt:
            yield Notice(code="mixed_column", text=f"{column.doubt}, so the column is read as categories.")
        elif column.kind == "number" and _like_day_numbers(name, column.values.to_numpy()):
            text = (
                f"{name!r} looks like a spreadsheet's day numbers, and is read as numbers. If they are "
                "dates, format the cells as dates to add the month and the weekday."
            )
            yield Notice(code="serial_dates", text=text)
    if merged := [name for name, column in columns.items() if column.merged_cases]:
        text = f"Words that differ only in case or a full stop are read as one category in {listed(merged)}."
        yield Notice(code="merged_cases", text=text)
    if table.structure.independent and (repeated := list(filter(named_like_identifier, columns))):
        text = (
            f"Kept as a feature though named like an identifier: {listed(repeated)}. If the model will meet "
            "new ones, name the column in --group."
        )
        yield Notice(code="possible_groups", text=text)

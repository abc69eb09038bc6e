"""From a file or DataFrame to a `Table`: for a study, or for scoring a model on new labelled rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outfold.core.arrays import AnyArray, FloatArray
from outfold.errors import InputError, cell
from outfold.schemas.notice import Notice
from outfold.schemas.table import TableSettings, Task
from outfold.tables.cells import Column
from outfold.tables.columns import Typed, as_category, convert, infer, infer_feature
from outfold.tables.dialect import Dialect
from outfold.tables.encoding import Encoding
from outfold.tables.findings import findings
from outfold.tables.names import find_column, shortened
from outfold.tables.numbers import refuse_infinity
from outfold.tables.roles import Roles, check_weights
from outfold.tables.screening import screen
from outfold.tables.sources import RawTable, Source, real_columns
from outfold.tables.table import Table
from outfold.tables.targets import blank_spellings, blank_targets, known_classes, learn_target, numeric_target
from outfold.tables.threads import side_by_side


class _Usable(NamedTuple):
    """The rows with a target and a positive weight."""

    cells: pd.DataFrame
    weights: FloatArray | None
    notices: list[Notice]
    dialect: Dialect
    typed_target: Typed | None
    """Where finding the blanks has typed these very rows."""


def load_table(source: Source, settings: TableSettings) -> Table:
    """Find the task and the features' types, and note what the data says before any fit."""
    raw = RawTable(source, settings)
    roles = Roles.find(settings, raw.names)
    drop, keep, categories = (
        {find_column(name, raw.names, option) for name in getattr(settings, option)}
        for option in ("drop", "keep", "categories")
    )
    if clash := keep & (drop | roles.never_features):
        raise InputError(
            f"--keep names {min(clash)!r}, which another option rules out as a feature. Choose one."
        )
    as_text = {roles.weight, roles.group, roles.fold, *roles.time, *categories}
    if settings.task == "classification":
        as_text.add(roles.target)
    rows = _usable_rows(raw, roles, settings.task, set(raw.names) - as_text)
    target, classes = learn_target(rows.cells[roles.target], settings.task, rows.dialect, rows.typed_target)
    names = [name for name in real_columns(rows.cells) if name not in drop | roles.never_features]
    columns = _typed_columns(rows, names, categories)
    features, left_out = screen(columns, keep | set(roles.time))
    _check_features(features, left_out, len(target))
    frame = pd.DataFrame({name: column.values for name, column in features.items()}, copy=False)
    table = _table(rows, roles, frame, Encoding.of(features), target, classes)
    return replace(table, notices=(*table.notices, *left_out, *findings(table, features)))


def load_labelled(
    source: Source, settings: TableSettings, encoding: Encoding, target_name: str, classes: Sequence[Any]
) -> Table:
    """Read new labelled rows under the types and classes that training found."""
    raw = RawTable(source, settings)
    roles = Roles.present(settings, target_name, raw.names)
    labels = tuple(classes)
    words = any(isinstance(label, str) for label in labels)
    rows = _usable_rows(raw, roles, "classification" if words else None)
    column = rows.cells[roles.target]
    target = known_classes(column, labels) if labels else numeric_target(column, rows.dialect)
    frame = encoding.typed_rows(rows.cells, rows.dialect)
    return replace(_table(rows, roles, frame, encoding, target, labels), target_name=target_name)


def _typed_columns(rows: _Usable, names: list[str], categories: set[str]) -> dict[str, Typed]:
    def typed(column: Column) -> Typed:
        return as_category(column) if column.name in categories else infer_feature(column, rows.dialect)

    columns = side_by_side(typed, [rows.cells[name] for name in names], len(rows.cells))
    return dict(zip(names, columns, strict=True))


def _usable_rows(raw: RawTable, roles: Roles, task: Task | None, as_numbers: Collection[str] = ()) -> _Usable:
    cells = raw.whole(as_numbers)
    dialect = raw.dialect(cells)
    notices = []
    weights = convert(cells[roles.weight], "number", dialect) if roles.weight else None
    # Weights go first, so that nothing is ever concluded from the targets of weightless rows.
    if weights is not None and (weightless := weights == 0).any():
        cells = cells[~weightless]
        text = f"Set aside {_count(weightless.sum())} with weight 0 in {roles.weight!r}."
        notices.append(Notice(code="zero_weights", text=text))
    target = None if task == "classification" else infer(cells[roles.target], dialect)
    if (blank := blank_targets(cells[roles.target], target)).any():
        words = [cell(word) for word in blank_spellings(cells[roles.target][blank])]
        written = f" (written {shortened(words)})" if words else ""
        text = f"Set aside {_count(blank.sum())} with a blank {roles.target!r}{written}."
        notices.append(Notice(code="blank_targets", text=text))
        cells, target = cells[~blank], None
    if not len(cells):
        needed = f" and a weight above 0 in {roles.weight!r}" if roles.weight else ""
        raise InputError(f"No row has a value in {roles.target!r}{needed}. Use a table with labelled rows.")
    return _Usable(
        cells, None if weights is None else check_weights(weights.loc[cells.index]), notices, dialect, target
    )


def _count(n_rows: int) -> str:
    return "1 row" if n_rows == 1 else f"{n_rows:,} rows"


def _check_features(features: dict[str, Typed], left_out: list[Notice], n_rows: int) -> None:
    if not features:
        why = " ".join(notice.text for notice in left_out) or "Add a column, or name fewer in --drop."
        raise InputError(f"No feature is left to predict from. {why}")
    numbers = [column.values for column in features.values() if column.kind == "number"]
    side_by_side(lambda values: refuse_infinity(values, values.to_numpy()), numbers, n_rows)


def _table(
    rows: _Usable,
    roles: Roles,
    frame: pd.DataFrame,
    encoding: Encoding,
    target: AnyArray,
    classes: tuple[Any, ...],
) -> Table:
    ordered = {name: frame[name] for name, kind in encoding.kinds.items() if kind != "category"}
    return Table(
        frame=frame.reset_index(drop=True),
        encoding=encoding,
        target_name=roles.target,
        target=np.array(target),
        classes=classes,
        weights=None if rows.weights is None else np.array(rows.weights),
        structure=roles.structure(rows.cells, ordered, target if classes else None, rows.dialect),
        source_rows=rows.cells.index.to_numpy(dtype=np.int64),
        notices=tuple(rows.notices),
    )

"""A study's parquet tables, from which the audit recomputes it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.ordering import Ordering
from outfold.core.plan import FINAL, Fold, Part, Plan
from outfold.core.trees.ensemble import Trees
from outfold.schemas.result import FitRecord
from outfold.study.conclusion import Outcome
from outfold.study.pool_steps import pool_of


def study_tables(outcome: Outcome) -> Iterator[tuple[str, pa.Table]]:
    work, result = outcome.work, outcome.result
    yield "plan", _plan_table(work.design.plan)
    yield "rows", _rows_table(outcome)
    yield "ledger", pa.Table.from_pylist([record.model_dump() for record in work.ledger])
    yield "paired_differences", pa.Table.from_pylist([asdict(pair) for pair in result.differences])
    yield (
        "outer_predictions",
        pa.concat_tables(
            _prediction_table(state.fold.name, state.fold.held_out, state.predictions, result.classes)
            for state in work.outer
        ),
    )
    for name, state in work.folds.items():
        matrix = {
            source: state.oof[source]
            for source in work.design.sources
            if source in state.oof and source in result.candidates
        }
        # Given predictions are the same in every fold, so they are stored once.
        if matrix and (result.kind == "compare" or name == FINAL):
            yield f"oof_{name}", _prediction_table(name, state.fold.oof_rows, matrix, result.classes)
    if work.orderings:
        yield (
            "pool_order",
            pa.concat_tables(
                order_table(name, work.orderings[name], pool_of(work, name)[1].trees)
                for name in sorted(work.orderings)
            ),
        )


def _column_names(source: str, classes: Sequence[Any]) -> list[str]:
    return [f"{source}:{label}" for label in classes] or [source]


def _prediction_table(
    fold: str, rows: AnyArray, predictions: Mapping[str, FloatArray], classes: Sequence[Any]
) -> pa.Table:
    columns = {
        name: column
        for source, values in predictions.items()
        for name, column in zip(_column_names(source, classes), values.reshape(len(rows), -1).T, strict=True)
    }
    return pa.table({"fold": pa.repeat(fold, len(rows)), "row": rows, **columns})


def read_predictions(
    table: pa.Table, sources: Sequence[str], classes: Sequence[Any]
) -> dict[str, FloatArray]:
    """Return the predictions of those of `sources` that the table holds."""
    held, predictions = set(table.column_names), {}
    for source in sources:
        if held.issuperset(names := _column_names(source, classes)):
            values = np.column_stack([table[name].to_numpy() for name in names])
            predictions[source] = values if classes else values[:, 0]
    return predictions


def _plan_table(plan: Plan) -> pa.Table:
    parts = [(fold, part) for fold in plan.folds for part in fold.parts]
    positions = pa.list_(pa.int32())
    return pa.table(
        {
            "fold": [fold.name for fold, _ in parts],
            "level": ["outer" if part.training == fold.name else "inner" for fold, part in parts],
            "training": [part.training for _, part in parts],
            "train_rows": pa.array(
                [plan.training[part.training].astype(np.int32) for _, part in parts], positions
            ),
            "predicted_rows": pa.array([part.rows.astype(np.int32) for _, part in parts], positions),
        }
    )


def read_splits(table: pa.Table) -> Iterator[tuple[str, str, AnyArray, Part]]:
    """Yield each line of a plan's table: its fold, its level, its training rows and the part predicted."""
    for fold, level, training, train, predicted in zip(*table.columns, strict=True):
        train_rows, rows = (positions.values.to_numpy().astype(np.int64) for positions in (train, predicted))
        yield fold.as_py(), level.as_py(), train_rows, Part(training.as_py(), rows)


def read_plan(table: pa.Table) -> Plan:
    training, held_out = {}, {}
    inner: dict[str, list[Part]] = {}
    for fold, level, train_rows, part in read_splits(table):
        training[part.training] = train_rows
        if level == "outer":
            held_out[fold] = part.rows
        else:
            inner.setdefault(fold, []).append(part)
    folds = [Fold(name, rows, tuple(inner.get(name, ()))) for name, rows in held_out.items()]
    return Plan(training, tuple(folds[:-1]), folds[-1])


def read_ledger(table: pa.Table) -> list[FitRecord]:
    return [FitRecord.model_validate(line) for line in table.to_pylist()]


def _rows_table(outcome: Outcome) -> pa.Table:
    design, table = outcome.work.design, outcome.prepared.table
    structure, meta = design.data.structure, design.meta_inputs
    columns = {
        "row": np.arange(structure.n_rows),
        "source_row": table.source_rows,
        "target": design.data.truth.target,
        "weight": design.data.truth.weights,
        "group": structure.groups,
        "time": structure.times,
        "given_fold": structure.folds,
        **{f"column:{feature.name}": meta.matrix[:, k] for k, feature in enumerate(meta.features)},
    }
    return pa.table({name: values for name, values in columns.items() if values is not None})


def order_table(training: str, ordering: Ordering, trees: Trees) -> pa.Table:
    ranks = np.arange(len(ordering.order))
    angles = (
        pa.nulls(len(ranks), pa.float64()) if ordering.angles is None else ordering.angles[ordering.order]
    )
    return pa.table(
        {
            "training": pa.repeat(training, len(ranks)),
            "rank": ranks,
            "tree": ordering.order,
            "angle": angles,
            "kept": ranks < ordering.n_kept,
            "size_bytes": [trees.select(ordering.order[k : k + 1]).nbytes for k in ranks],
        }
    )

"""A study recomputed from its run folder alone. No model is loaded, and no stored code is run."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfold.core.arrays import AnyArray, fingerprint
from outfold.core.metrics import METRICS, Truth
from outfold.core.plan import FINAL, Plan
from outfold.core.structure import Structure
from outfold.core.verdict import Contest, Cost
from outfold.errors import OutfoldError
from outfold.models.dataset import Dataset, Inputs
from outfold.schemas.result import FitRecord, StudyResult
from outfold.store.run_folder import checksum, read_result
from outfold.study import records
from outfold.study.design import StudyDesign, fitted_by
from outfold.study.fits import Fit
from outfold.study.judgement import Footprint, judge
from outfold.study.steps import combine_and_score, on_threads
from outfold.study.work import Work
from outfold.study.workers import core_count, single_threaded_libraries


class AuditMismatch(OutfoldError):
    """The first thing that does not hold."""


def audit_folder(folder: Path) -> tuple[StudyResult, list[str]]:
    """Return the stored result and what was checked, or raise at the first mismatch."""
    result = read_result(folder, StudyResult)
    data = _dataset(_table(folder, "rows"), result)
    splits = _table(folder, "plan")
    _check_plan(splits, data.structure)
    plan = records.read_plan(splits)
    ledger = records.read_ledger(_table(folder, "ledger"))
    recipes = {name: candidate.recipe for name, candidate in result.candidates.items()}
    metric = METRICS.get(result.metric)
    design = StudyDesign(data, plan, recipes, metric or METRICS["mse"], seed=result.settings["seed"])
    _check_ledger(ledger, design, result)
    checked = [
        f"No fit's training rows meet the rows, groups or later times it predicted ({len(splits)} splits).",
        f"The ledger's {len(ledger)} fits are those that the plan needs, on the plan's rows.",
    ]
    if metric is None or any(recipe.meta == "estimator" for recipe in recipes.values()):
        _check_verdict_alone(result)
        checked.append("Paired differences and the verdict follow from the stored scores.")
        checked.append(
            "NOT recomputed: weights and scores, which need the study's own Python scorer or meta-model."
        )
    else:
        _recompute(folder, design, ledger, result)
        checked.append(
            "Weights, predictions, scores, paired differences, fit counts and the verdict recompute."
        )
    same("plan fingerprint", result.plan.fingerprint, plan.fingerprint)
    for name, expected in result.checksums.items():
        same(f"checksum of {name}", expected, checksum(folder / name) if (folder / name).is_file() else None)
    return result, [
        *checked,
        f"The {len(result.checksums)} tables are byte for byte those that were written.",
    ]


def same(what: str, logged: Any, recomputed: Any) -> None:
    for place, stored, found in _differences(what, logged, recomputed):
        raise AuditMismatch(f"Mismatch in {place}: logged {stored!r}, recomputed {found!r}.")


def _differences(place: str, logged: Any, recomputed: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(logged, Mapping) and isinstance(recomputed, Mapping):
        for key in {**recomputed, **logged}:
            yield from _differences(f"{place}.{key}", logged.get(key), recomputed.get(key))
    elif (
        isinstance(logged, list | tuple)
        and isinstance(recomputed, list | tuple)
        and len(logged) == len(recomputed)
    ):
        for k, pair in enumerate(zip(logged, recomputed, strict=True)):
            yield from _differences(f"{place}[{k}]", *pair)
    elif isinstance(logged, float) and isinstance(recomputed, float):
        # Another machine's libraries may round differently.
        if not math.isclose(logged, recomputed, rel_tol=1e-6, abs_tol=1e-10):
            yield place, logged, recomputed
    elif logged != recomputed:
        yield place, logged, recomputed


def _table(folder: Path, name: str) -> pa.Table:
    try:
        return pq.read_table(folder / f"{name}.parquet")
    except (OSError, pa.ArrowInvalid):
        raise AuditMismatch(f"Mismatch in the artifacts: {name}.parquet is missing or damaged.") from None


def _dataset(rows: pa.Table, result: StudyResult) -> Dataset:
    def column(name: str) -> Any:
        return rows[name].to_numpy() if name in rows.column_names else None

    matrix = np.column_stack(
        [np.empty((len(rows), 0)), *(column(f"column:{f.name}") for f in result.meta_features)]
    )
    return Dataset(
        Inputs(matrix, tuple(result.meta_features)),
        Truth(column("target"), column("weight"), len(result.classes), result.positive),
        Structure(len(rows), None, column("group"), column("time"), column("given_fold"), result.plan.gap),
    )


def _check_plan(splits: pa.Table, structure: Structure) -> None:
    outer_training: AnyArray = np.empty(0)
    for fold, level, train, part in records.read_splits(splits):
        leak = None
        if level == "outer":
            outer_training = train
        elif not np.isin(np.concatenate([train, part.rows]), outer_training).all():
            leak = "uses rows from outside its outer training part"
        if len(shared := part.rows[np.isin(part.rows, train)]):
            leak = f"trains on row {shared[0]}, which it predicts"
        elif (
            structure.groups is not None
            and np.isin(structure.groups[part.rows], structure.groups[train]).any()
        ):
            leak = "trains on a group that it predicts"
        elif (times := structure.times) is not None and len(part.rows):
            too_late = times[train].max() + structure.gap >= times[part.rows].min()
            leak = "trains on times that do not precede those it predicts" if too_late else leak
        if leak:
            raise AuditMismatch(f"The plan leaks: the {level} fit {part.training} of fold {fold} {leak}.")


def _check_ledger(ledger: list[FitRecord], design: StudyDesign, result: StudyResult) -> None:
    plan: Plan = design.plan
    rows = {name: fingerprint(positions) for name, positions in plan.training.items()}
    for record in ledger:
        same(
            f"the ledger's rows of {record.name} on {record.training}",
            record.rows_fingerprint,
            rows.get(record.training),
        )
    entered = {(record.kind, record.name, record.training) for record in ledger}
    models = {fitted_by(source) for source in design.sources} if result.kind == "compare" else set()
    needed = {("base", model, training) for model in models for training in design.trainings(model)}
    needed |= {
        ("meta", n, fold.name)
        for n, r in design.recipes.items()
        if design.is_fitted(r)
        for fold in plan.folds
    }
    for kind, name, training in sorted(needed - entered):
        raise AuditMismatch(f"Mismatch in the ledger: it lacks the {kind} fit of {name} on {training}.")


def _recompute(folder: Path, design: StudyDesign, ledger: list[FitRecord], result: StudyResult) -> None:
    work = Work(design, lambda model, training: Fit(np.empty(0)))
    outer = _table(folder, "outer_predictions")
    stored = {}
    for name, state in work.folds.items():
        table = outer.filter(pc.equal(outer["fold"], name))
        same(
            f"the rows of outer fold {name}",
            fingerprint(table["row"].to_numpy()),
            fingerprint(state.fold.held_out),
        )
        stored[name] = state.held_out = records.read_predictions(
            table, list(result.candidates), result.classes
        )
        if any(
            state.fold.name == fold.name for source in design.sources for fold in design.oof_folds(source)
        ):
            oof = _table(folder, f"oof_{name if result.kind == 'compare' else FINAL}")
            if result.kind == "combine":
                oof = _given_rows(oof, state.fold.oof_rows)
            same(
                f"the rows of oof_{name}",
                fingerprint(oof["row"].to_numpy()),
                fingerprint(state.fold.oof_rows),
            )
            state.oof = records.read_predictions(oof, design.sources, result.classes)
    with single_threaded_libraries():
        combine_and_score(work, on_threads(core_count()))
        footprints = {
            n: Footprint(c.size_bytes, c.latency_ms, c.columns) for n, c in result.candidates.items()
        }
        judged = judge(work, ledger, footprints, result.settings)
    fields = ["candidates", *(name for name in judged if name != "candidates")]
    logged, recomputed = result.model_dump(), result.model_copy(update=judged).model_dump()
    for name in fields:
        same(name, logged[name], recomputed[name])
    for state in work.outer:
        for name, predictions in state.predictions.items():
            if not np.allclose(predictions, stored[state.fold.name][name], rtol=1e-6, atol=1e-9):
                raise AuditMismatch(f"Mismatch in the outer predictions of {name} on fold {state.fold.name}.")


def _given_rows(oof: pa.Table, rows: AnyArray) -> pa.Table:
    return oof.filter(np.isin(oof["row"].to_numpy(), rows))


def _check_verdict_alone(result: StudyResult) -> None:
    sign = -1 if result.greater_is_better else 1
    best = METRICS[result.metric].best if result.metric in METRICS else 0.0
    losses = {name: (best or 0.0) + sign * np.array(c.fold_scores) for name, c in result.candidates.items()}
    contest = Contest(losses, result.plan.test_train_ratio, result.margin)
    same("differences", [vars(d) for d in result.differences], [vars(d) for d in contest.differences])
    limit = result.settings.get("max_latency_ms") or math.inf
    verdict = contest.verdict(
        {name: Cost(c.pipelines, c.size_bytes) for name, c in result.candidates.items()},
        [name for name, c in result.candidates.items() if (c.latency_ms or 0) <= limit],
        result.settings["ship"],
    )
    same("verdict", result.model_dump(include=set(vars(verdict))), vars(verdict))

"""A study's settings turned into a metric, a plan and recipes, or refused with the cause."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from outfold import limits
from outfold.core.metrics import METRICS, Metric, Truth, usual_metrics
from outfold.core.plan import Plan, draw_plan
from outfold.core.structure import Structure
from outfold.errors import InputError, cell, near_match
from outfold.models.dataset import Inputs
from outfold.models.target_encoding import MANY_LEVELS
from outfold.schemas.result import PlanSummary, Recipe
from outfold.schemas.study import ContestSettings, EnsembleSettings, MetaName
from outfold.study.design import POOL, POOL_CANDIDATES
from outfold.tables.names import find_column

OOF_ENSEMBLES = ("best_single", "average", "greedy", "stack")
RESERVED = (*OOF_ENSEMBLES, *POOL_CANDIDATES, POOL, "row", "fold", "verdict", "leader")
_SMALL_TABLE_ROWS = 1_000


def choose_positive(label: str | None, classes: Sequence[Any]) -> int:
    if label is None:
        return 1
    if len(classes) != 2:
        raise InputError(
            f"--positive needs a target with two classes, and this has {len(classes)}. Leave it out."
        )
    names = [str(name) for name in classes]
    for known, wanted in ((names, label), ([name.lower() for name in names], label.lower())):
        if known.count(wanted) == 1:
            return known.index(wanted)
    raise InputError(
        f"--positive {cell(label)} is no label of the target. Use {' or '.join(map(cell, names))}."
    )


def choose_metric(name: str | None, n_classes: int) -> Metric:
    metric = usual_metrics(n_classes)[0] if name is None else METRICS[name]
    if (metric.reads == "numbers") == bool(n_classes):
        fitting = [m.name for m in METRICS.values() if (m.reads == "numbers") != bool(n_classes)]
        task = "classification" if n_classes else "regression"
        raise InputError(
            f"--metric {name} does not score {task}. Use one of {', '.join(fitting)}, or set --task."
        )
    return metric


def choose_plan(
    settings: ContestSettings, inner_folds: int | None, structure: Structure, truth: Truth, metric: Metric
) -> tuple[Plan, PlanSummary]:
    n_folds = settings.outer_folds if structure.folds is None else len(np.unique(structure.folds))
    _check_units(settings, structure, n_folds)
    fixed = structure.times is not None or structure.folds is not None or structure.units().max() < n_folds
    if fixed and (settings.repeats or 1) > 1:
        raise InputError(
            f"--repeats {settings.repeats} would repeat the same folds, which are fixed. Leave it out."
        )
    repeats = settings.repeats or (3 if structure.n_rows <= _SMALL_TABLE_ROWS and not fixed else 1)
    if inner_folds is None and n_folds == 2 and structure.times is None:
        inner_folds = 5  # The one other outer fold cannot both train and be predicted.
    plan = draw_plan(structure, n_folds, repeats, inner_folds, settings.seed)
    smallest = min(len(rows) for rows in plan.training.values())
    if len(plan.outer) < n_folds * repeats or smallest < 2 or not all(fold.inner for fold in plan.folds):
        remedy = "Lower --gap or --outer-folds" if structure.gap else "Use fewer folds, or more rows"
        raise InputError(
            f"Too few rows for {n_folds} outer folds with inner folds: {structure.n_rows}. {remedy}."
        )
    _check_scorable(plan, truth, metric)
    codes = {
        "given": structure.folds,
        "time": structure.times,
        "grouped": structure.groups,
        "stratified": structure.strata,
    }
    summary = PlanSummary.model_validate(
        {
            "kind": next((kind for kind, values in codes.items() if values is not None), "shuffled"),
            "folds": [fold.name for fold in plan.outer],
            "repeats": repeats,
            "inner_folds": inner_folds,
            "test_train_ratio": plan.test_train_ratio,
            "gap": structure.gap,
            "fingerprint": plan.fingerprint,
        }
    )
    return plan, summary


def _check_units(settings: ContestSettings, structure: Structure, n_folds: int) -> None:
    if not 2 <= n_folds <= limits.MAX_FOLDS:
        raise InputError(
            f"Column {settings.fold!r} gives {n_folds} folds. Give 2 to {limits.MAX_FOLDS}, or use --group."
        )
    if structure.n_rows < 2 * n_folds:
        raise InputError(
            f"Too few rows for {n_folds} folds: {structure.n_rows}, and {2 * n_folds} are needed. "
            "Lower --outer-folds, or add rows."
        )
    if (
        structure.times is not None
        and (count := len(np.unique(structure.times))) < n_folds + 2 + structure.gap
    ):
        raise InputError(
            f"Column {settings.time!r} has {count} distinct times, and {n_folds} folds with a gap of "
            f"{structure.gap} need {n_folds + 2 + structure.gap}. Lower --outer-folds or --gap."
        )
    if structure.groups is None:
        return
    if (count := len(np.unique(structure.groups))) < n_folds:
        raise InputError(
            f"Column {settings.group!r} has {count} groups for {n_folds} folds. Lower --outer-folds."
        )
    if (
        structure.folds is not None
        and len(np.unique(structure.groups * limits.MAX_FOLDS + structure.folds)) > count
    ):
        raise InputError(
            f"Column {settings.fold!r} puts rows of one {settings.group!r} into different folds. "
            "Mend the folds, or leave out --fold."
        )


def _check_scorable(plan: Plan, truth: Truth, metric: Metric) -> None:
    guess = truth.constant()
    for fold in plan.outer:
        held_out = truth.take(fold.held_out)
        no_positive = metric.name == "f1" and truth.n_classes == 2 and truth.positive not in held_out.target
        if no_positive or not np.isfinite(
            metric.score(held_out, np.full((len(fold.held_out), *guess.shape), guess))
        ):
            raise InputError(
                f"{metric.name} is undefined on outer fold {fold.name}, whose rows all have the same target. "
                f"Lower --outer-folds, or use --metric {usual_metrics(truth.n_classes)[0].name}."
            )


def choose_recipes(
    wanted: Sequence[str],
    definitions: Mapping[str, EnsembleSettings],
    families: Mapping[str, Sequence[str]],
    meta: MetaName | None,
    inputs: Inputs,
    n_classes: int,
) -> dict[str, Recipe]:
    """`families` maps each listed model to the models it stands for. Every model is a candidate too."""
    models = [name for family in families.values() for name in family]
    for name in [*models, *(name for name in definitions if name not in OOF_ENSEMBLES)]:
        if name in RESERVED or [*models, *definitions].count(name) > 1:
            raise InputError(f"The name {name!r} is taken. Give that model or ensemble another name.")
    recipes = {name: Recipe(kind="single", members=(name,)) for name in models}
    members_of = {**{name: [name] for name in models}, **families}
    for name in wanted:
        if name in POOL_CANDIDATES:
            recipes[name] = Recipe(kind="single", members=(name,))
            continue
        if name not in (*OOF_ENSEMBLES, *definitions):
            known = [*OOF_ENSEMBLES, *POOL_CANDIDATES, *definitions]
            raise InputError(f"Unknown ensemble {name!r}. {near_match(name, known)}")
        settings = definitions.get(name, EnsembleSettings())
        if unknown := [member for member in settings.members or () if member not in members_of]:
            raise InputError(
                f"ensemble.{name}.members names {unknown[0]!r}. {near_match(unknown[0], members_of)}"
            )
        members = tuple(
            dict.fromkeys(m for family in settings.members or families for m in members_of[family])
        )
        if len(members) < 2:
            raise InputError(
                f"Nothing to combine: {name} has the one model {members[0]!r}. Add a model, or leave it out."
            )
        recipes[name] = ensemble_recipe(name, settings, members, meta, inputs, n_classes)
    return recipes


def ensemble_recipe(
    name: str,
    settings: EnsembleSettings,
    members: tuple[str, ...],
    meta: MetaName | None,
    inputs: Inputs,
    n_classes: int,
) -> Recipe:
    kind = settings.kind or (name if name in OOF_ENSEMBLES else None)
    if kind is None:
        raise InputError(f"ensemble.{name}.kind is missing. Set it to one of {', '.join(OOF_ENSEMBLES)}.")
    if kind != "stack":
        if settings.meta or settings.columns:
            raise InputError(f"ensemble.{name} sets meta or columns, which only a stack has. Remove them.")
        return Recipe.model_validate({"kind": kind, "members": members, "steps": settings.steps})
    meta = settings.meta or meta or ("logistic" if n_classes else "convex")
    if meta == ("ridge" if n_classes else "logistic") or (
        n_classes and settings.columns and meta != "logistic"
    ):
        task = ("classes" if n_classes else "numbers") + (" with columns" if settings.columns else "")
        raise InputError(
            f"The meta-model {meta} of {name} does not fit {task}. "
            f"Use {'logistic' if n_classes else 'convex, nonnegative or ridge'}."
        )
    columns = tuple(
        find_column(column, inputs.columns, f"ensemble.{name}.columns") for column in settings.columns
    )
    if wide := [f for f in inputs.features if f.column in columns and f.n_levels > MANY_LEVELS]:
        raise InputError(
            f"ensemble.{name}.columns names {wide[0].column!r}, with {wide[0].n_levels} levels. "
            f"A meta-model takes at most {MANY_LEVELS}; leave it out."
        )
    return Recipe(kind="stack", members=members, meta=meta, meta_inputs=settings.meta_inputs, columns=columns)


def check_ship(ship: str, recipes: Mapping[str, Recipe]) -> None:
    if ship not in (known := ["verdict", "leader", *recipes]):
        raise InputError(f"--ship {ship!r} is no candidate of this study. {near_match(ship, known)}")

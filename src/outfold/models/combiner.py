"""A candidate's fitted way of turning its members' predictions into one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outfold.core import meta_models
from outfold.core.arrays import FloatArray
from outfold.core.meta_models import Blend, MetaModel
from outfold.core.metrics import Metric, Truth
from outfold.core.selection import best_single, greedy_selection
from outfold.models.dataset import Inputs
from outfold.models.design import Design, fit_design
from outfold.schemas.result import Choice, Recipe


@dataclass(frozen=True)
class Combiner:
    members: tuple[str, ...]
    meta_model: MetaModel
    threshold: float | None = None
    columns: tuple[str, ...] = ()
    design: Design | None = None

    def predict(self, predictions: Mapping[str, FloatArray], inputs: Inputs) -> FloatArray:
        """`predictions` holds at least the members, for the rows of `inputs`."""
        members = np.stack([predictions[name] for name in self.members])
        return self.meta_model.predict(members, _original_columns(self.design, self.columns, inputs))


def fits_something(recipe: Recipe, metric: Metric, n_classes: int) -> bool:
    """Whether the candidate needs an OOF matrix: for weights, a choice of model, or a threshold."""
    return recipe.kind not in ("single", "average") or metric.takes_threshold(n_classes)


def equal_weights(recipe: Recipe) -> tuple[Combiner, Choice]:
    share = 1 / len(recipe.members)
    blend = Blend(np.full(len(recipe.members), share))
    return Combiner(recipe.members, blend), Choice(weights=dict.fromkeys(recipe.members, share))


def fit_combiner(
    recipe: Recipe,
    oof: Mapping[str, FloatArray],
    inputs: Inputs,
    truth: Truth,
    metric: Metric,
    seed: int,
    meta_estimator: Any = None,
) -> tuple[Combiner, Choice]:
    """`oof`, `inputs` and `truth` hold the same rows: those of one outer training part."""
    matrix = np.stack([oof[name] for name in recipe.members])
    design, path = None, None
    meta_model: MetaModel
    if recipe.kind == "stack":
        if recipe.columns:
            design = fit_design(inputs.select(recipe.columns), scaled=recipe.meta != "estimator")
        columns = _original_columns(design, recipe.columns, inputs)
        meta_model = _fit_stack(recipe, matrix, columns, truth, seed, meta_estimator)
    elif recipe.kind == "greedy":
        path = greedy_selection(matrix, truth, metric, recipe.steps)
        meta_model = Blend(path.best_weights(len(matrix)))
    elif recipe.kind == "best_single":
        meta_model = Blend(best_single(matrix, truth, metric))
    else:
        meta_model = equal_weights(recipe)[0].meta_model
    if not meta_model.weights.any():
        # No model helps. The best one stays, with a vanishing weight, so that there is a pipeline to ship.
        meta_model = replace(meta_model, weights=best_single(matrix, truth, metric) * 1e-12)  # type: ignore[type-var]

    weights = {name: float(w) for name, w in zip(recipe.members, meta_model.weights, strict=True) if w}
    combiner = Combiner(tuple(weights), meta_model, None, recipe.columns, design)
    fitted = combiner.predict(oof, inputs)
    threshold = metric.fit_threshold(truth, fitted)
    score = metric.score(truth, fitted, threshold)
    choice = Choice(
        weights=weights, threshold=threshold, meta_training_score=score if np.isfinite(score) else None
    )
    if path is not None:
        choice.greedy_order = [recipe.members[k] for k in path.order]
        choice.greedy_training_losses = np.nan_to_num(path.training_losses).tolist()
    return replace(combiner, threshold=threshold), choice


def _original_columns(design: Design | None, columns: tuple[str, ...], inputs: Inputs) -> FloatArray:
    return np.empty((len(inputs), 0)) if design is None else design.transform(inputs.select(columns))


def _fit_stack(
    recipe: Recipe, oof: FloatArray, columns: FloatArray, truth: Truth, seed: int, estimator: Any
) -> MetaModel:
    if recipe.meta == "convex":
        return meta_models.fit_convex(oof, truth, columns)
    if recipe.meta == "nonnegative":
        return meta_models.fit_nonnegative(oof, truth, columns)
    if recipe.meta == "ridge":
        return meta_models.fit_ridge(oof, truth, columns)
    log_odds = recipe.meta == "logistic" and recipe.meta_inputs == "log_odds"
    if log_odds and not columns.size:
        return meta_models.fit_log_odds_pool(oof, truth)

    from outfold.models.meta_estimator import fit_meta_estimator

    return fit_meta_estimator(
        estimator if recipe.meta == "estimator" else None, oof, columns, truth, seed, log_odds
    )

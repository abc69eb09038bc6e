"""Everything that is fixed before the first fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from outfold.core.arrays import derive_seed, fingerprint
from outfold.core.metrics import Metric
from outfold.core.plan import Fold, Plan
from outfold.models.combiner import fits_something
from outfold.models.dataset import Dataset, Inputs
from outfold.models.model import Model
from outfold.schemas.result import FitRecord, Recipe

POOL = "pool"
BAGGING = "bagging"
PRUNED_BAGGING = "pruned_bagging"
POOL_CANDIDATES = (BAGGING, PRUNED_BAGGING)


def fitted_by(source: str) -> str:
    """Return the name of the fit behind a column of predictions."""
    return POOL if source in POOL_CANDIDATES else source


@dataclass(frozen=True)
class StudyDesign:
    """A *source* is what a recipe reads predictions from: a model, or the full or pruned pool."""

    data: Dataset
    plan: Plan
    recipes: Mapping[str, Recipe]
    metric: Metric
    models: Mapping[str, Model] = field(default_factory=dict)
    seed: int = 0
    jobs: int = 1
    dask: str | None = None
    meta_estimator: Any = None

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for recipe in self.recipes.values() for name in recipe.members))

    @cached_property
    def meta_inputs(self) -> Inputs:
        """The original columns that any stack reads."""
        return self.data.inputs.select(
            [column for recipe in self.recipes.values() for column in recipe.columns]
        )

    def is_fitted(self, recipe: Recipe) -> bool:
        return fits_something(recipe, self.metric, self.data.truth.n_classes)

    def oof_folds(self, source: str) -> tuple[Fold, ...]:
        """Return the folds with an OOF column of this source: those that need one, or get it for free."""
        if any(source in recipe.members and self.is_fitted(recipe) for recipe in self.recipes.values()):
            return self.plan.folds
        outer = {fold.name for fold in self.plan.outer}
        return (self.plan.final,) if all(part.training in outer for part in self.plan.final.inner) else ()

    def trainings(self, model: str) -> list[str]:
        """Return the names of the training sets on which a model, or the pool, is fitted."""
        sources = [source for source in self.sources if fitted_by(source) == model]
        return trainings_of(self.plan.folds, (fold for source in sources for fold in self.oof_folds(source)))

    def record(
        self, kind: Literal["base", "order", "meta"], name: str, training: str, seconds: float = 0.0
    ) -> FitRecord:
        return FitRecord(
            kind=kind,
            name=name,
            training=training,
            n_rows=len(self.plan.training[training]),
            rows_fingerprint=self._rows_fingerprints[training],
            seed=derive_seed(self.seed, training),
            seconds=seconds,
        )

    @cached_property
    def _rows_fingerprints(self) -> dict[str, str]:
        return {name: fingerprint(rows) for name, rows in self.plan.training.items()}

    @cached_property
    def data_fingerprint(self) -> str:
        inputs, truth, structure = self.data.inputs, self.data.truth, self.data.structure
        # The matrix holds a category's codes, but a model that reads the frame sees its text.
        frame = None if inputs.frame is None else pd.util.hash_pandas_object(inputs.frame).to_numpy()
        return fingerprint(
            *(inputs.matrix, inputs.features, frame),
            *(truth.target, truth.weights, truth.n_classes),
            *(structure.groups, structure.times, structure.folds, structure.gap),
        )


def trainings_of(refitted: Iterable[Fold], filled: Iterable[Fold]) -> list[str]:
    """Return the distinct training sets of some folds' refits and of other folds' OOF columns."""
    inner = (part.training for fold in filled for part in fold.inner)
    return list(dict.fromkeys([*(fold.name for fold in refitted), *inner]))

"""The forest and the bagging pool as models, on Outfold's own tree grower."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from outfold.core.arrays import FloatArray
from outfold.core.trees.ensemble import Trees
from outfold.core.trees.forest import grow_forest
from outfold.core.trees.pool import grow_pool
from outfold.models.dataset import Dataset, Inputs
from outfold.models.learner import BuiltIn


@dataclass(frozen=True)
class FittedTrees:
    trees: Trees
    prior: FloatArray | None
    """Class shares that get half a tree's vote, so that no class is ever impossible."""
    vote: bool = False

    def predict(self, inputs: Inputs) -> FloatArray:
        return self.smoothed(
            np.asarray(self.trees.predict(inputs.matrix, vote=self.vote), dtype=float), len(self.trees)
        )

    def smoothed(self, mean: FloatArray, n_trees: int) -> FloatArray:
        if self.prior is None:
            return mean
        votes = mean * n_trees + 0.5 * self.prior
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _fitted(trees: Trees, data: Dataset) -> FittedTrees:
    return FittedTrees(trees, data.truth.constant() if data.truth.n_classes else None)


class Forest(BuiltIn):
    n_estimators: int = Field(100, ge=1, le=100_000)
    max_features: float | None = Field(None, gt=0, le=1)
    min_samples_leaf: int | None = Field(None, ge=1)
    max_depth: int | None = Field(None, ge=1)
    max_samples: int = Field(100_000, ge=10)

    def fit(self, data: Dataset, seed: int) -> FittedTrees:
        inputs, truth = data.inputs, data.truth
        n_rows, n_features = inputs.matrix.shape
        usual = np.sqrt(n_features) if truth.n_classes else n_features / 3
        trees = grow_forest(
            inputs.matrix,
            inputs.n_levels,
            truth.target,
            truth.n_classes,
            data.unit_weights,
            seed=seed,
            n_trees=self.n_estimators,
            max_features=int(np.ceil(self.max_features * n_features if self.max_features else usual)),
            min_samples_leaf=self.min_samples_leaf or int(np.clip(n_rows // 4_000, 1, 5)),
            max_depth=self.max_depth,
            max_samples=min(self.max_samples, n_rows),
        )
        return _fitted(trees, data)


class Pool(BuiltIn):
    trees: int
    pruning: Literal["oob", "cv"]
    max_samples: int

    def fit(self, data: Dataset, seed: int) -> FittedTrees:
        inputs, truth = data.inputs, data.truth
        trees = grow_pool(
            inputs.matrix,
            inputs.n_levels,
            truth.target,
            truth.n_classes,
            data.unit_weights,
            data.structure,
            seed=seed,
            n_trees=self.trees,
            pruning=self.pruning,
            max_samples=min(self.max_samples, len(inputs)),
        )
        return _fitted(trees, data)

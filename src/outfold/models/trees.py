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

_TRIAL_ROWS = 3_000
_FEWEST_TRIAL_ROWS = 100
_TRIAL_TREES = 8
# Trying every feature is slower, and leaves the forest more like the other models.
_WORTH_ALL = 0.9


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
        return _fitted(self._grow(data, seed, self.n_estimators, self._features_to_try(data, seed)), data)

    def _grow(self, data: Dataset, seed: int, n_trees: int, max_features: float) -> Trees:
        inputs, truth = data.inputs, data.truth
        n_rows = len(inputs)
        return grow_forest(
            inputs.matrix,
            inputs.n_levels,
            truth.target,
            truth.n_classes,
            data.unit_weights,
            seed=seed,
            n_trees=n_trees,
            max_features=int(np.ceil(max_features)),
            min_samples_leaf=self.min_samples_leaf or int(np.clip(n_rows // 4_000, 1, 5)),
            max_depth=self.max_depth,
            max_samples=min(self.max_samples, n_rows),
        )

    def _features_to_try(self, data: Dataset, seed: int) -> float:
        """A third of the features suits noisy numbers. Where a few decide the target, all do far better."""
        n_rows, n_features = len(data.inputs), len(data.inputs.features)
        if self.max_features:
            return self.max_features * n_features
        if data.truth.n_classes:
            return float(np.sqrt(n_features))
        sample = data.take(np.sort(np.random.default_rng(seed).permutation(n_rows)[:_TRIAL_ROWS]))
        split = sample.structure.holdout(1 / 3, seed) if n_rows >= _FEWEST_TRIAL_ROWS else None
        if split is None:
            return n_features / 3
        training, held_out = sample.take(split.train), sample.take(split.test)

        def error_of_a_large_forest(tried: float) -> float:
            each = self._grow(training, seed, _TRIAL_TREES, tried).predict_each(held_out.inputs.matrix)
            errors = (each.mean(axis=0) - held_out.truth.target) ** 2
            # More trees would average this part of the error away.
            return held_out.truth.mean(errors - each.var(axis=0, ddof=1) / _TRIAL_TREES)

        with_all, with_a_third = map(error_of_a_large_forest, (n_features, n_features / 3))
        return n_features if with_all < _WORTH_ALL * with_a_third else n_features / 3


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

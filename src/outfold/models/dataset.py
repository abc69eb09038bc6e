"""What a model is given: features alone to predict, features and targets to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from outfold.core.arrays import FloatArray, IntArray
from outfold.core.features import Feature
from outfold.core.metrics import Truth
from outfold.core.structure import Structure


@dataclass(frozen=True)
class Inputs:
    """`frame` holds the same rows as typed columns, and is there only if a model reads it."""

    matrix: FloatArray
    features: tuple[Feature, ...]
    frame: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(feature.column for feature in self.features))

    @property
    def n_levels(self) -> IntArray:
        return np.array([feature.n_levels for feature in self.features], dtype=np.int64)

    def take(self, rows: IntArray) -> "Inputs":
        """Copy the rows, so that a model that writes in place harms no other fit."""
        frame = None if self.frame is None else self.frame.iloc[rows].reset_index(drop=True)
        return Inputs(self.matrix[rows], self.features, frame)

    def select(self, columns: Sequence[str]) -> "Inputs":
        wanted = set(columns)
        kept = [k for k, feature in enumerate(self.features) if feature.column in wanted]
        if len(kept) == len(self.features):
            return self
        frame = None if self.frame is None else self.frame[[c for c in self.frame if c in wanted]]
        return Inputs(self.matrix.take(kept, axis=1), tuple(self.features[k] for k in kept), frame)


@dataclass(frozen=True)
class Dataset:
    inputs: Inputs
    truth: Truth
    structure: Structure

    def take(self, rows: IntArray) -> "Dataset":
        return Dataset(self.inputs.take(rows), self.truth.take(rows), self.structure.take(rows))

    def with_inputs(self, inputs: Inputs) -> "Dataset":
        return replace(self, inputs=inputs)

    @property
    def unit_weights(self) -> FloatArray | None:
        """Weights with mean 1, so that penalties and leaf sizes mean the same in any unit."""
        weights = self.truth.weights
        return None if weights is None else weights / weights.mean()


class Fitted(Protocol):
    def predict(self, inputs: Inputs) -> FloatArray:
        """Return numbers of shape (n_rows,), or probabilities of shape (n_rows, n_classes)."""


@dataclass(frozen=True)
class Constant:
    value: FloatArray

    def predict(self, inputs: Inputs) -> FloatArray:
        return np.full((len(inputs), *self.value.shape), self.value)
